//! Calls. One is prepared and emitted in two steps, between which `go` and `defer` put a closure.
//!
//! ```text
//! f(x)              call main.f(x)
//! value.m(x)        call main.T.m(value, x)
//! iface.m(x)        code = iface.tab.methods[i]; call code(iface.data, x)
//! closure(x)        call closure.code(closure, x)
//! ```

use gol_runtime::types::Itab;

use crate::check::{Builtin, Member, MemberKind, Mode, ObjectKind, Selection};
use crate::ir::{Callee, FuncId, Op, Region, Scalar, Values};
use crate::lower::place::Place;
use crate::lower::{Lowerer, Operand};
use crate::module::{FunctionInfo, Key};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Method, TypeId, TypeKind};

/// A call whose operands have been evaluated.
pub struct Call {
    pub target: Target,
    pub args: Vec<Operand>,
    pub results: Vec<TypeId>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Direct(FuncId),
    /// The same, but that this many last arguments are only kept alive until the call returns.
    Keeping(FuncId, usize),
    /// The first argument is the func value.
    Funcval,
    /// The first argument is an interface value, and this is the method's index.
    Interface(usize),
    Builtin(Builtin),
}

impl Lowerer<'_> {
    /// The results of a call that is no conversion.
    pub fn call(&mut self, expr: &Expr) -> Vec<Operand> {
        if let Some(result) = self.special_builtin(expr) {
            return vec![result];
        }
        let mut call = self.prepare_call(expr);
        if self.calls_own_variable(expr) {
            call.target = Target::Direct(self.id);
        }
        self.emit_call(call)
    }

    /// ```text
    /// var visit func(n *node)
    /// visit = func(n *node) { visit(n.next) }        call main.func1(visit, n.next)
    /// ```
    fn calls_own_variable(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &call.unparen().kind else { return false };
        let named = || self.m.checker.info.object(callee.as_ident()?.id);
        self.own_variable.is_some_and(|own| named() == Some(own))
    }

    /// Evaluates the callee and the arguments, and converts those to the parameters' types.
    pub fn prepare_call(&mut self, expr: &Expr) -> Call {
        let ExprKind::Call { callee, args, spread } = &expr.unparen().kind else {
            unreachable!("not a call")
        };
        let ty = self.type_of(expr.id);
        let results = if let TypeKind::Tuple(members) = self.m.checker.types.kind(ty) {
            members.to_vec()
        } else {
            vec![ty]
        };
        if let Mode::Builtin(builtin) = self.m.checker.info.mode(callee.unparen().id) {
            let args = self.values(args);
            self.b.at(callee.span.end);
            return Call { target: Target::Builtin(builtin), args, results };
        }

        self.hoist(callee);
        let tuple = self.hoist_list(args);
        let (mut target, first) = self.callee(callee.unparen());
        let mut values = tuple.unwrap_or_else(|| args.iter().map(|arg| self.expr(arg)).collect());

        let mut kept = Vec::new();
        if let Target::Direct(function) = target
            && self.m.functions[function].directives.uintptr_escapes
        {
            kept.extend(values.iter().filter_map(|value| self.pointer_behind(value)));
            target = Target::Keeping(function, kept.len());
        }

        let ty = self.type_of(callee.id);
        let signature = self.signature(ty);
        if signature.is_variadic && spread.is_none() {
            // `f(a, b, c)` is `f(a, []T{b, c}...)`.
            let last = signature.params.len() - 1;
            let rest = values.split_off(last);
            values.push(self.slice_of(signature.params[last], rest));
        }
        let values =
            values.into_iter().zip(&signature.params).map(|(value, &ty)| self.coerce(value, ty));
        let args = first.into_iter().chain(values).chain(kept).collect();
        self.b.at(callee.span.end);
        Call { target, args, results }
    }

    /// What is called, and the receiver or func value that goes before the arguments.
    fn callee(&mut self, callee: &Expr) -> (Target, Option<Operand>) {
        let callee = self.m.checker.info.without_type_args(callee);
        if let Some(function) = self.named_function(callee) {
            return (Target::Direct(function), None);
        }
        if let ExprKind::Selector { base, .. } = &callee.kind
            && let Some(selection) = self.m.checker.info.selection(callee.id).cloned()
            && !selection.is_method_expr
            && !matches!(selection.member.kind, MemberKind::Field(_))
        {
            let member = self.selected_method(base, &selection);
            let place = self.place(base);
            self.b.at(callee.span.end);
            let (target, receiver) = self.receiver(place, &member);
            self.trace_receiver(base, &member, &receiver);
            return (target, Some(receiver));
        }
        (Target::Funcval, Some(self.expr(callee)))
    }

    /// The function that `f`, `pkg.F` or `f[T]` names.
    pub fn named_function(&mut self, expr: &Expr) -> Option<FuncId> {
        let name =
            if let ExprKind::Index { base, .. } = &expr.kind { base.unparen() } else { expr };
        let info = &self.m.checker.info;
        let object = info.object(name.id).filter(|_| info.selection(name.id).is_none())?;
        let ObjectKind::Func(_) = self.m.checker.object(object).kind else { return None };
        let type_args = info.type_args(name.id).cloned().unwrap_or_default();
        let type_args = type_args.iter().map(|&ty| self.concrete(ty)).collect();
        Some(self.m.function(Key::Declared(object, type_args)))
    }

    /// The method that a selection means in this instance of the function.
    pub fn selected_method(&mut self, base: &Expr, selection: &Selection) -> Member {
        if selection.member.is_generic {
            // It is a declared method, so all that an instance changes is its type arguments.
            let mut member = selection.member.clone();
            if let MemberKind::Method { type_args, .. } = &mut member.kind {
                *type_args = type_args.iter().map(|&ty| self.concrete(ty)).collect();
            }
            return member;
        }

        let generic = self.m.checker.info.type_of(base.id);
        if !self.m.checker.types.has_params(generic) {
            return selection.member.clone();
        }
        let ty = self.concrete(generic);
        let wanted = Method { name: selection.member.name, ty: self.concrete(selection.member.ty) };
        self.m
            .checker
            .method_as_checked(ty, wanted, selection.member.needs_address())
            .expect("an instance has its constraint's methods")
    }

    /// The embedded field that a [path](Member::path) leads to.
    pub fn embedded(&mut self, mut place: Place, path: &[u32]) -> Place {
        for &index in path {
            place = self.follow(place);
            place = self.field(&place, index as usize);
        }
        place
    }

    /// What a method of the value in `place` is called on.
    pub fn receiver(&mut self, place: Place, member: &Member) -> (Target, Operand) {
        let place = self.embedded(place, &member.path);
        match &member.kind {
            MemberKind::Method { func, type_args, has_pointer_receiver } => {
                let is_pointer = matches!(self.kind(place.ty), TypeKind::Pointer(_));
                let receiver = if !has_pointer_receiver {
                    // `p.m()` is `(*p).m()`.
                    let place = self.follow(place);
                    self.load(&place)
                } else if is_pointer {
                    self.load(&place)
                } else {
                    // `v.m()` is `(&v).m()`.
                    let pointer = self.m.checker.types.pointer_to(place.ty);
                    Operand::new(pointer, &[self.address(&place)])
                };
                (Target::Direct(self.m.function(Key::Declared(*func, type_args.clone()))), receiver)
            }
            MemberKind::InterfaceMethod(index) => {
                (Target::Interface(*index as usize), self.load(&place))
            }
            MemberKind::Field(_) => unreachable!("a field has no receiver"),
        }
    }

    pub fn emit_call(&mut self, Call { target, mut args, results }: Call) -> Vec<Operand> {
        if let Target::Keeping(function, count) = target {
            let kept = args.split_off(args.len() - count);
            let results = self.emit_call(Call { target: Target::Direct(function), args, results });
            for pointer in kept {
                let boxed = self.coerce(pointer, TypeId::ANY);
                self.call_runtime("KeepAlive", &boxed.parts);
            }
            return results;
        }
        if let Target::Builtin(builtin) = target {
            return Vec::from_iter(self.builtin(builtin, args, results.first().copied()));
        }
        if let Target::Direct(function) = target {
            let FunctionInfo { directives, bodiless, .. } = &self.m.functions[function];
            self.b.function[self.b.block].cold |= directives.cold;
            if let Some(instance) = bodiless.clone().filter(|_| !directives.noinline) {
                return self.call_bodiless(function, instance, &args, &results);
            }
        }

        let lock_call = self.begin_lock_call(target, &args);
        // The callee may change an argument that is in memory, so it gets a copy.
        let mut scalars: Values =
            args.into_iter().flat_map(|arg| self.snapshot(arg).parts).collect();
        let callee = match target {
            Target::Direct(function) => Callee::Direct(function),
            Target::Interface(index) => {
                // The tab gives way to the method's code, and the data word is its receiver.
                let tab = scalars[0];
                self.b.effect(Op::NilCheck, &[tab]);
                let method = size_of::<Itab>() + 8 * index;
                scalars[0] = self.b.load(Scalar::Ptr, tab, method, Region::Constant);
                Callee::Indirect
            }
            _ => {
                self.b.effect(Op::NilCheck, &scalars[..1]);
                Callee::Funcval
            }
        };

        // A result that stays in memory is written to a temporary, whose address is one more argument.
        let mut results: Vec<Operand> =
            results.into_iter().map(|ty| Operand::new(ty, &[])).collect();
        let mut result_scalars = Vec::new();
        for result in &mut results {
            let repr = self.m.repr(result.ty);
            if repr.in_memory() {
                let temporary = self.temporary(result.ty);
                result.parts.push(temporary);
                scalars.push(temporary);
            } else {
                result_scalars.extend(repr.scalars());
            }
        }

        let returned = self.b.call(callee, &scalars, &result_scalars);
        self.distribute(returned, results.iter_mut().filter(|result| result.parts.is_empty()));
        if let Some(call) = lock_call {
            self.end_lock_call(&call, &results);
        }
        results
    }

    /// Deals out scalars to operands that have only their types so far.
    pub fn distribute<'a>(
        &mut self,
        scalars: Values,
        operands: impl Iterator<Item = &'a mut Operand>,
    ) {
        let mut scalars = scalars.into_iter();
        for operand in operands {
            operand.parts.extend(scalars.by_ref().take(self.m.repr(operand.ty).scalars().len()));
        }
    }
}
