//! What is done to each variable, which decides whether it can stay in registers.

use crate::check::{Checker, ObjectId, ObjectKind};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{TypeId, TypeKind};

impl Checker {
    pub(crate) fn note_address_taken(&mut self, expr: &Expr) {
        let Some(variable) = self.variable_holding(expr) else { return };
        match &mut self.object_mut(variable).kind {
            ObjectKind::Local(local) => local.address_taken = true,
            _ => {
                self.shared_globals.insert(variable);
                self.changed_globals.insert(variable);
            }
        }
    }

    pub(crate) fn note_reassigned(&mut self, expr: &Expr) {
        let Some(variable) = self.variable_holding(expr) else { return };
        match &mut self.object_mut(variable).kind {
            ObjectKind::Local(local) => local.reassigned = true,
            _ => _ = self.changed_globals.insert(variable),
        }
    }

    /// The variable, if any, of whose storage the checked expression is a part.
    fn variable_holding(&mut self, mut expr: &Expr) -> Option<ObjectId> {
        loop {
            expr = match &expr.kind {
                ExprKind::Paren(inner) => inner,
                ExprKind::Selector { base, .. }
                    if self.info.selection(expr.id).is_some_and(|found| !found.member.indirect) =>
                {
                    base
                }
                ExprKind::Index { base, .. } if self.may_be_array(self.info.type_of(base.id)) => {
                    base
                }
                _ => return self.info.object(expr.id),
            };
        }
    }

    pub(super) fn may_be_array(&mut self, ty: TypeId) -> bool {
        self.underlying_types(ty)
            .into_iter()
            .any(|ty| matches!(self.types.kind(ty), TypeKind::Array(..)))
    }
}
