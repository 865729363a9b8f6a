//! Untyped values, and how they come by a type.
//!
//! An untyped expression is first recorded as such. Once its context is known, [`Checker::settle`] walks
//! down it and records the final type, which reaches the left operand of a shift that is not constant.

use super::Operand;
use crate::check::constant::Unrepresentable;
use crate::check::{Checker, Constant, Mode};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Basic, TypeId};

/// The kind that two untyped operands have together, if they can be mixed.
pub(crate) fn wider_untyped(a: TypeId, b: TypeId) -> Option<TypeId> {
    let are_numbers = a.as_basic()?.is_numeric() && b.as_basic()?.is_numeric();
    (a == b || are_numbers).then(|| a.max(b))
}

impl Checker {
    /// Gives an untyped operand the type `target`, or its default type if that is an interface.
    pub(crate) fn convert_untyped(
        &mut self,
        operand: &mut Operand,
        target: TypeId,
    ) -> Result<(), Unrepresentable> {
        let Some(kind) = operand.ty.as_basic().filter(|kind| kind.is_untyped()) else {
            return Ok(());
        };
        let is_nil = kind == Basic::UntypedNil;
        let target =
            if !is_nil && self.is_interface(target) { operand.ty.defaulted() } else { target };
        let fits = match &operand.value {
            Some(value) => {
                operand.value = Some(self.represent(value, target)?);
                true
            }
            None if is_nil => self.has_nil(target),
            None => self.all_basic(
                target,
                if kind.is_boolean() { Basic::is_boolean } else { Basic::is_numeric },
            ),
        };
        if !fits {
            return Err(Unrepresentable::WrongKind);
        }
        operand.ty = target;
        match &operand.value {
            _ if target.is_untyped() => {}
            Some(value) => {
                self.info.node_mut(operand.expr.id).ty = target;
                self.info.set_constant(operand.expr.id, value.clone());
            }
            None => self.settle(operand.expr, target),
        }
        Ok(())
    }

    /// The constant as a value of `ty`. For a type parameter it must suit each type, and is left as it is.
    pub(super) fn represent(
        &mut self,
        value: &Constant,
        ty: TypeId,
    ) -> Result<Constant, Unrepresentable> {
        if let Some(basic) = self.basic(ty) {
            return value.represent(basic);
        }
        let types = self.underlying_types(ty);
        for ty in &types {
            value.represent(ty.as_basic().ok_or(Unrepresentable::WrongKind)?)?;
        }
        if types.is_empty() { Err(Unrepresentable::WrongKind) } else { Ok(value.clone()) }
    }

    pub(super) fn settle(&mut self, expr: &Expr, ty: TypeId) {
        let untyped = self.info.type_of(expr.id);
        let mode = self.info.mode(expr.id);
        if !untyped.is_untyped() {
            return;
        }
        self.info.node_mut(expr.id).ty = ty;
        if let Some(value) = self.info.constant(expr.id).cloned() {
            match self.represent(&value, ty) {
                Ok(value) => self.info.set_constant(expr.id, value),
                Err(why) => {
                    _ = self.report_unrepresentable::<()>(
                        &Operand::constant(expr, untyped, value),
                        ty,
                        why,
                    )
                }
            }
            return;
        }

        match &expr.kind {
            ExprKind::Paren(inner) => self.settle(inner, ty),
            ExprKind::Unary { operand, .. } if mode == Mode::Value => self.settle(operand, ty),
            ExprKind::Binary { op, left, .. }
                if op.is_shift() && !self.all_basic(ty, Basic::is_integer) =>
            {
                let operand = self.quote(left.span);
                let ty = self.type_string(ty);
                self.error(
                    left.span,
                    format!(
                        "invalid operation: shifted operand {operand} (type {ty}) must be integer"
                    ),
                );
            }
            // Operands that have their types already, as those of a comparison do, are left alone.
            ExprKind::Binary { left, right, .. } => {
                self.settle(left, ty);
                self.settle(right, ty);
            }
            _ => {}
        }
    }

    /// Gives an untyped operand the type `target`, or says why it cannot have it.
    pub(super) fn demand_type(&mut self, operand: &mut Operand, target: TypeId) -> Option<()> {
        match self.convert_untyped(operand, target) {
            Ok(()) => Some(()),
            Err(why) => self.report_unrepresentable(operand, target, why),
        }
    }

    pub(super) fn report_unrepresentable<T>(
        &mut self,
        operand: &Operand,
        target: TypeId,
        why: Unrepresentable,
    ) -> Option<T> {
        let target = if self.is_interface(target) { operand.ty.defaulted() } else { target };
        let described = self.describe(operand);
        let target = self.type_string(target);
        let title = match why {
            Unrepresentable::Overflows => format!("{described} overflows {target}"),
            Unrepresentable::Truncated => format!("{described} truncated to {target}"),
            Unrepresentable::WrongKind => format!("cannot convert {described} to type {target}"),
        };
        self.fail(operand.expr.span, title)
    }
}
