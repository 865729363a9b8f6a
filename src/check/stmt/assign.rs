//! Assignments and variable declarations.

use rustc_hash::FxHashSet;

use crate::check::expr::{Operand, Usage};
use crate::check::{Checker, Mode, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Ident, ValueSpec};
use crate::types::{Basic, TypeId};

impl Checker {
    pub(super) fn assignment(&mut self, span: Span, targets: &[Expr], values: &[Expr]) {
        let wanted: Vec<_> = targets.iter().map(|target| self.target_type(target)).collect();
        self.assign_values(&wanted, values, span, Usage::In("assignment"));

        if let ([target], [value]) = (targets, values)
            && let Some(variable) = target.as_ident().and_then(|name| self.info.object(name.id))
            && let Some(closure) = self.info.closures.get_mut(&value.id)
        {
            closure.assigned_to = Some(variable);
        }
    }

    /// Checks what is assigned to. `_` has no type.
    pub(super) fn target_type(&mut self, target: &Expr) -> Option<TypeId> {
        let ident = target.unparen().as_ident();
        if ident.is_some_and(|ident| ident.name.is_blank()) {
            return None;
        }

        let object = ident.and_then(|ident| {
            let hint = || Some("to declare it, write := in place of =".to_owned());
            self.lookup(ident.name).or_else(|| self.report_undefined(ident, hint()))
        });

        // To be assigned to is not to be used.
        let unused = object.filter(|&object| !self.object(object).is_used);
        let operand = self.updated_value(target);
        if let Some(variable) = unused.filter(|&object| self.object(object).is_variable()) {
            self.object_mut(variable).is_used = false;
        }
        Some(operand.map_or(TypeId::INVALID, |operand| operand.ty))
    }

    /// Checks an expression that is written to.
    fn updated_value<'a>(&mut self, target: &'a Expr) -> Option<Operand<'a>> {
        let operand = self.value(target)?;
        if matches!(operand.mode, Mode::Variable | Mode::MapIndex) {
            self.note_reassigned(target);
            return Some(operand);
        }

        match &target.unparen().kind {
            ExprKind::Selector { base, .. } if self.info.mode(base.id) == Mode::MapIndex => {
                let error = Diagnostic::new(
                    target.span,
                    format!("cannot assign to struct field {} in map", self.quote(target.span)),
                );
                self.fail_with(
                    error.with_hint("change a copy and store it back, or keep pointers in the map"),
                )
            }
            ExprKind::Index { base, .. }
                if self.all_basic(self.info.type_of(base.id), Basic::is_string) =>
            {
                let title =
                    format!("cannot assign to {}: a string cannot change", self.quote(target.span));
                let hint = "convert it to a []byte or []rune, change that, and convert it back";
                self.fail_with(Diagnostic::new(target.span, title).with_hint(hint))
            }
            _ => self.reject(
                &operand,
                "cannot assign to {}: it is neither addressable nor a map index expression",
            ),
        }
    }

    pub(super) fn inc_dec(&mut self, span: Span, target: &Expr) {
        if let Some(operand) = self
            .updated_value(target)
            .filter(|operand| !self.all_basic(operand.ty, Basic::is_numeric))
        {
            self.error(
                span,
                format!(
                    "invalid operation: {} (non-numeric type {})",
                    self.quote(span),
                    self.type_string(operand.ty)
                ),
            );
        }
    }

    pub(super) fn op_assignment(&mut self, target: &Expr, op: BinaryOp, value: &Expr) {
        if let (Some(left), Some(right)) = (self.updated_value(target), self.value(value)) {
            self.binary(target, op, left, right);
        }
    }

    pub(super) fn var_declaration(&mut self, spec: &ValueSpec) {
        let wanted = vec![spec.ty.as_ref().map(|ty| self.type_expr(ty)); spec.names.len()];
        let errors = self.diagnostics.len();
        let types = match spec.values[..] {
            [] => wanted.into_iter().flatten().collect(),
            _ => self.assign_values(
                &wanted,
                &spec.values,
                spec.span,
                Usage::In("variable declaration"),
            ),
        };

        // A variable whose value has an error is not reported as unused too.
        let has_error = self.diagnostics.len() > errors;
        for (&name, ty) in spec.names.iter().zip(types) {
            let variable = self.declare_variable(name, ty);
            self.object_mut(variable).is_used |= has_error;
        }
    }

    pub(super) fn short_declaration(&mut self, span: Span, names: &[Ident], values: &[Expr]) {
        // A name that this block has already is assigned to, and keeps its type.
        let existing: Vec<_> = names.iter().map(|name| self.lookup_in_block(name.name)).collect();
        let reassign = |(&name, existing): (&Ident, &Option<ObjectId>)| {
            existing.and_then(|_| self.target_type(&name.into()))
        };
        let wanted: Vec<_> = names.iter().zip(&existing).map(reassign).collect();
        let types = self.assign_values(&wanted, values, span, Usage::In("assignment"));

        let mut seen = FxHashSet::default();
        for ((&name, existing), ty) in names.iter().zip(&existing).zip(types) {
            if names.len() > 1 && !name.name.is_blank() && !seen.insert(name.name) {
                self.error(name.span, format!("{} repeated on left side of :=", name.name));
            } else if existing.is_none() {
                self.declare_variable(name, ty);
            }
        }

        let is_new = |(name, existing): (&Ident, &Option<ObjectId>)| {
            !name.name.is_blank() && existing.is_none()
        };
        if !names.iter().zip(&existing).any(is_new) {
            let mut error = Diagnostic::new(span, "no new variables on left side of :=")
                .with_hint("assign with =");
            if let Some(&earlier) = existing.iter().flatten().next() {
                error = error.with_secondary(self.object(earlier).span, "declared here");
            }
            self.report(error);
        }
    }

    pub(super) fn declare_variable(&mut self, name: Ident, ty: TypeId) -> ObjectId {
        let variable = if self.context.is_at_script_level() {
            self.define(name, ty, ObjectKind::Global(None))
        } else {
            self.define_local(name, ty)
        };
        self.declare(variable);
        self.body_mut().locals.push(variable);
        variable
    }
}
