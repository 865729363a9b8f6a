//! The specification's terminating statements.

use rustc_hash::FxHashSet;

use crate::check::{Builtin, Info, Mode};
use crate::syntax::NodeId;
use crate::syntax::ast::{CaseClause, ExprKind, Stmt, StmtKind};

pub(super) struct Analysis<'a> {
    info: &'a Info,
    /// The statements that some `break` leaves.
    broken: FxHashSet<NodeId>,
}

impl Analysis<'_> {
    pub fn new(info: &Info, broken: FxHashSet<NodeId>) -> Analysis<'_> {
        Analysis { info, broken }
    }

    pub fn list_terminates(&self, stmts: &[Stmt]) -> bool {
        stmts.last().is_some_and(|last| self.terminates(last))
    }

    fn terminates(&self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            _ if self.broken.contains(&stmt.id) => false,
            StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Fallthrough => true,
            StmtKind::Expr(expr) => match &expr.unparen().kind {
                ExprKind::Call { callee, .. } => {
                    self.info.mode(callee.id) == Mode::Builtin(Builtin::Panic)
                }
                _ => false,
            },
            StmtKind::Labeled { stmt, .. } => self.terminates(stmt),
            StmtKind::Block(block) => self.list_terminates(&block.stmts),
            StmtKind::If(chain) => {
                self.list_terminates(&chain.then.stmts)
                    && chain.otherwise.as_ref().is_some_and(|otherwise| self.terminates(otherwise))
            }
            StmtKind::For(looped) => looped.cond.is_none(),
            StmtKind::Switch(switch) => self.clauses_terminate(&switch.clauses),
            StmtKind::TypeSwitch(switch) => self.clauses_terminate(&switch.clauses),
            StmtKind::Select(clauses) => {
                clauses.iter().all(|clause| self.list_terminates(&clause.body))
            }
            _ => false,
        }
    }

    fn clauses_terminate(&self, clauses: &[CaseClause]) -> bool {
        clauses.iter().any(|clause| clause.values.is_empty())
            && clauses.iter().all(|clause| self.list_terminates(&clause.body))
    }
}
