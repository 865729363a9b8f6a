//! `for b.Loop() { ... }`, whose work must be done even if nothing uses the outcome.
//!
//! ```text
//! for b.Loop() {                v1 = hash(key)
//!     hash(key)                 volatile store v1 to the sink
//! }
//! ```

use crate::ir::{Region, Scalar};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{self, Expr, ExprKind};

impl Lowerer<'_> {
    pub(super) fn is_benchmark_loop(&mut self, header: &ast::For) -> bool {
        let Some(ExprKind::Call { callee, .. }) = header.cond.as_ref().map(|cond| &cond.kind)
        else {
            return false;
        };
        let ExprKind::Selector { base, name } = &callee.kind else { return false };
        if name.name != "Loop" || self.m.checker.info.selection(callee.id).is_none() {
            return false;
        }

        let receiver = self.type_of(base.id);
        let checker = &self.m.checker;
        let named = checker.types.pointee(receiver).and_then(|ty| checker.type_name_object(ty));
        let package = named.and_then(|named| checker.object(named).package);
        package.is_some_and(|package| checker.package(package).path == "testing")
    }

    /// In such a loop, has the values computed. A pointer is left out, since storing it would make its
    /// object escape, and the benchmark would then count an allocation.
    pub(super) fn keep_if_measured(&mut self, values: &[Operand]) {
        if !self.is_measured {
            return;
        }
        for &part in values.iter().flat_map(|value| &value.parts) {
            if self.b.type_of(part) != Scalar::Ptr {
                let sink = self.m.sink();
                let sink = self.in_globals(sink);
                self.b.store(part, sink, 0, Region::Volatile);
            }
        }
    }

    /// The same for the target of `x += y` or `x++`, if it is a variable.
    pub(super) fn keep_target_if_measured(&mut self, target: &Expr) {
        if self.is_measured && matches!(target.kind, ExprKind::Ident(_)) {
            let value = self.expr(target);
            self.keep_if_measured(&[value]);
        }
    }
}
