//! Type inference: from typed arguments, then from constraints, then from untyped constants.
//!
//! ```text
//! func Fill[S ~[]E, E, N any](s S, n N)        Fill(names, 3)
//!
//! typed arguments      S = Names                 the type of `names`
//! constraints          E = string                what lies under Names must match []E
//! untyped constants    N = int                   the default type of 3
//! ```
//!
//! An argument that is itself a generic function adds its own parameters to the unknowns.

use std::ops::Range;

use super::unify::{Strictness, Unifier};
use crate::check::Checker;
use crate::check::expr::{Operand, wider_untyped};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::types::{Term, TypeId, bind};

impl Checker {
    /// Instantiates the callee and the arguments, whichever are generic functions.
    pub(crate) fn infer_call(
        &mut self,
        call: Span,
        callee: &mut Operand,
        args: &mut [Operand],
        is_spread: bool,
    ) -> Option<()> {
        if let Some(generic) = args.iter().find(|arg| arg.generic.is_some()) {
            self.require_version(generic.expr.span, 21, "implicitly instantiated function");
        }
        let mut unifier = Unifier::default();
        let callee_params = self.add_unknowns(&mut unifier, callee);
        let arg_params: Vec<_> =
            args.iter_mut().map(|arg| self.add_unknowns(&mut unifier, arg)).collect();
        let signature = self.signature(callee.ty)?;
        let mut untyped = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            let param = self.parameter_type(&signature, index, is_spread);
            if arg.ty.is_untyped() {
                // A constant speaks only for a bare type parameter, and only if nothing else does.
                if let Some(slot) = unifier.position(param)
                    && arg.ty != TypeId::UNTYPED_NIL
                {
                    untyped.push((slot, arg));
                }
            } else if self.mentions(&unifier, param) || self.mentions(&unifier, arg.ty) {
                self.unify_argument(&mut unifier, param, arg)?;
            }
        }
        self.infer_from_constraints(&mut unifier, call)?;
        self.infer_from_untyped(&mut unifier, &untyped)?;
        let solution = self.solution(&unifier, call)?;
        self.instantiate(callee, &solution[callee_params]);
        for (arg, params) in args.iter_mut().zip(arg_params) {
            self.instantiate(arg, &solution[params]);
        }
        Some(())
    }

    /// Instantiates a generic function that is not called, from the function type that it is assigned to.
    pub(crate) fn infer_value(
        &mut self,
        function: &mut Operand,
        target: Option<TypeId>,
    ) -> Option<()> {
        let mut unifier = Unifier::default();
        self.add_unknowns(&mut unifier, function);
        if let Some(target) = target {
            self.unify_argument(&mut unifier, target, function)?;
        }
        self.infer_from_constraints(&mut unifier, function.expr.span)?;
        let solution = self.solution(&unifier, function.expr.span)?;
        self.instantiate(function, &solution);
        Some(())
    }

    /// Makes a generic operand's type parameters unknowns, and returns their slots.
    fn add_unknowns(&mut self, unifier: &mut Unifier, operand: &mut Operand) -> Range<usize> {
        let Some(generic) = &operand.generic else { return 0..0 };
        let declared = generic.params.clone();
        let mut params = declared.to_vec();

        // In a recursive call, or with one function used twice, the parameters already mean something.
        if params.iter().any(|param| {
            self.context.type_params.contains(param) || unifier.position(*param).is_some()
        }) {
            params = self.fresh_params(&declared, &[]);
        }

        let first = unifier.params.len();
        let mut bindings = bind(&declared, &params);
        for (index, binding) in bindings.iter_mut().enumerate() {
            let written = generic.written.get(index).map(|written| written.1);
            unifier.add(binding.1, written);
            binding.1 = written.unwrap_or(binding.1);
        }
        operand.ty = self.types.substitute(operand.ty, &bindings);
        first..unifier.params.len()
    }

    fn mentions(&self, unifier: &Unifier, ty: TypeId) -> bool {
        self.types.has_params(ty)
            && self.types.params_in(ty).into_iter().any(|param| unifier.position(param).is_some())
    }

    fn unify_argument(
        &mut self,
        unifier: &mut Unifier,
        param: TypeId,
        arg: &Operand,
    ) -> Option<()> {
        let known = unifier.known();
        if self.unify(unifier, [param, arg.ty], Strictness::Assignable) {
            return Some(());
        }

        let inferred = self.types.substitute(param, &known);
        let mut expected = self.type_string(param);
        if inferred != param {
            expected = format!("inferred type {} for {expected}", self.type_string(inferred));
        }

        let ty = self.type_string(arg.ty);
        let text = self.quote(arg.expr.span);
        self.fail(arg.expr.span, format!("type {ty} of {text} does not match {expected}"))
    }

    fn infer_from_constraints(&mut self, unifier: &mut Unifier, span: Span) -> Option<()> {
        // What one constraint tells may let another be used, so go round until nothing is learnt.
        loop {
            let before = unifier.known().len();
            for slot in 0..unifier.params.len() {
                let param = unifier.params[slot];
                self.constraint(param);
                self.valid(param)?;
                match (unifier.get(slot), self.core_term(param)) {
                    (Some(known), core) => {
                        self.unify_with_constraint(unifier, param, known, core, span)?
                    }
                    (None, Some(Term { ty, tilde: false })) => unifier.set(slot, ty),
                    (None, _) => {}
                }
            }
            if unifier.known().len() == before {
                return Some(());
            }
        }
    }

    /// The parameter's only term, or else its core type with a tilde.
    fn core_term(&mut self, param: TypeId) -> Option<Term> {
        match *self.terms(param)? {
            [only] => Some(only),
            _ => self.core_type(param).map(|ty| Term { ty, tilde: true }),
        }
    }

    fn unify_with_constraint(
        &mut self,
        unifier: &mut Unifier,
        param: TypeId,
        known: TypeId,
        core: Option<Term>,
        span: Span,
    ) -> Option<()> {
        let constraint = self.constraint(param);
        if let Some(core) = core {
            let compared = if core.tilde { self.underlying(known) } else { known };
            if !self.unify(unifier, [compared, core.ty], Strictness::Loose) {
                let [param, known, constraint] =
                    [param, known, constraint].map(|ty| self.type_string(ty));
                return self
                    .fail(span, format!("{param} (type {known}) does not satisfy {constraint}"));
            }
        }

        // A method that is missing or does not fit is reported once the instance is known.
        for method in self.interface(constraint).iter().flat_map(|interface| &interface.methods) {
            if let Some(found) = self.lookup_field_or_method(known, method.name) {
                self.unify(unifier, [method.ty, found.ty], Strictness::Exact);
            }
        }
        Some(())
    }

    fn infer_from_untyped(
        &mut self,
        unifier: &mut Unifier,
        untyped: &[(usize, &Operand)],
    ) -> Option<()> {
        let mut kinds = vec![None; unifier.params.len()];
        for &(slot, arg) in untyped.iter().filter(|untyped| unifier.get(untyped.0).is_none()) {
            let earlier = kinds[slot].unwrap_or(arg.ty);
            kinds[slot] = wider_untyped(earlier, arg.ty);
            if kinds[slot].is_none() {
                let [a, b, param] =
                    [earlier, arg.ty, unifier.params[slot]].map(|ty| self.type_string(ty));
                return self.fail(
                    arg.expr.span,
                    format!("mismatched types {a} and {b} (cannot infer {param})"),
                );
            }
        }

        for (slot, kind) in kinds.into_iter().enumerate() {
            if let Some(kind) = kind {
                unifier.set(slot, kind.defaulted());
            }
        }
        Some(())
    }

    /// The type for each unknown, with no unknown left in it.
    fn solution(&mut self, unifier: &Unifier, span: Span) -> Option<Vec<TypeId>> {
        let known = unifier.known();
        let mut solution = Vec::new();
        for &param in &unifier.params {
            // A chain of unknowns that is longer than their number is a cycle.
            let ty = (0..known.len()).fold(param, |ty, _| self.types.substitute(ty, &known));
            if self.mentions(unifier, ty) {
                let unknown = self
                    .types
                    .params_in(ty)
                    .into_iter()
                    .find(|&part| unifier.position(part).is_some());
                let declared = self.param_decl(unknown.unwrap_or(param)).object;
                let name = self.object(declared).name;
                let mut error = Diagnostic::new(span, format!("cannot infer {name}"));
                if self.is_in_program(declared) {
                    error = error.with_secondary(
                        self.object(declared).span,
                        format!("{name} is declared here"),
                    );
                }
                return self.fail_with(
                    error.with_hint(
                        "write the type arguments in brackets after the function's name",
                    ),
                );
            }
            solution.push(ty);
        }
        Some(solution)
    }
}
