//! What is done to each variable, which decides whether it can stay in registers.

use crate::check::scope::Unordered;
use crate::check::{Checker, ObjectId, ObjectKind};
use crate::syntax::ast::{Expr, ExprKind, Stmt, StmtKind};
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
        let until = self.reach_of_assignment(self.object(variable).span.start);
        match &mut self.object_mut(variable).kind {
            ObjectKind::Local(local) => {
                local.assigned_until = local.assigned_until.max(until);
                local.assignments = local.assignments.saturating_add(1);
            }
            _ => _ = self.changed_globals.insert(variable),
        }
    }

    /// For a local that is assigned where the source does not name it.
    pub(crate) fn note_assigned_unseen(&mut self, variable: ObjectId) {
        if let ObjectKind::Local(local) = &mut self.object_mut(variable).kind {
            local.assigned_until = u32::MAX;
            local.assignments = u8::MAX;
        }
    }

    /// The place in the source past which the present assignment cannot happen to a variable that is
    /// declared at `declared`.
    fn reach_of_assignment(&self, declared: u32) -> u32 {
        // A `goto` could come back to the label from anywhere.
        if declared < self.context.last_label {
            return u32::MAX;
        }
        let outermost = self.context.unordered.iter().find(|around| declared < around.own_from);
        outermost.map_or(u32::MAX, |around| around.end)
    }

    /// Runs `check` on a statement, noting in what order the assignments in it can run.
    pub(crate) fn noting_order(&mut self, stmt: &Stmt, check: impl FnOnce(&mut Self)) {
        let own_from = match &stmt.kind {
            StmtKind::Block(_) | StmtKind::If(_) | StmtKind::TypeSwitch(_) => return check(self),
            StmtKind::Labeled { .. } => {
                self.context.last_label = stmt.span.start;
                return check(self);
            }
            StmtKind::For(looped) => looped.body.span.start,
            StmtKind::Range(range) => range.body.span.start,
            // The expressions of a later case are evaluated before the body of an earlier one.
            StmtKind::Switch(_) | StmtKind::Select(_) => stmt.span.end,
            _ => stmt.span.start,
        };
        self.context.unordered.push(Unordered { own_from, end: stmt.span.end });
        check(self);
        self.context.unordered.pop();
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
