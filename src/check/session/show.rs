//! Printing the values of an entry's top-level expressions.

use std::mem;
use std::sync::Arc;

use crate::check::expr::{Operand, Usage};
use crate::check::{Checker, Mode, ObjectId, ObjectKind};
use crate::syntax::ast::{Expr, ExprKind, Ident, StmtKind};
use crate::types::TypeId;

impl Checker {
    /// Says whether a statement's expression is one whose value the entry shows.
    pub(crate) fn shows(&mut self, operand: &Operand) -> bool {
        if self.session.shown.is_none()
            || !self.context.is_at_script_level()
            || operand.mode == Mode::NoValue
            || self.is_printing(operand.expr)
        {
            return false;
        }
        self.session.shown.get_or_insert_default().insert(operand.expr.id);
        if self.unpack(operand).is_none()
            && let Some(mut value) = self.as_value(operand.clone(), None)
        {
            self.assign(&mut value, TypeId::ANY, Usage::In("entry"));
        }
        true
    }

    /// Whether it calls one of `fmt`'s printing functions, whose count of bytes nobody wants to see.
    fn is_printing(&self, expr: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &expr.kind else { return false };
        self.info.object(callee.id).map(|function| self.object(function)).is_some_and(|function| {
            function.package.is_some_and(|package| self.package(package).path == "fmt")
                && ["Print", "Fprint"].iter().any(|stem| function.name.as_str().starts_with(stem))
        })
    }

    /// Makes each shown expression the argument of a call that prints it.
    pub(super) fn show_values(&mut self, script: ObjectId) {
        let Some(shown) = self.session.shown.take().filter(|shown| !shown.is_empty()) else {
            return;
        };
        let show = self.show_function();
        let name = self.object(show).name;
        let ty = self.object(show).ty;
        let ObjectKind::Func(func) = &mut self.objects[script.index()].kind else { return };
        let decl = Arc::get_mut(&mut func.decl).expect("nothing has compiled the entry yet");
        for stmt in decl.body.iter_mut().flat_map(|body| &mut body.stmts) {
            let StmtKind::Expr(expr) = &mut stmt.kind else { continue };
            if !shown.contains(&expr.id) {
                continue;
            }

            // The call is made up after checking, so its nodes get their facts here.
            let span = expr.span;
            let callee = self.node_ids.fresh();
            let call = self.node_ids.fresh();
            let node = self.info.node_mut(callee);
            node.mode = Mode::Value;
            node.ty = ty;
            node.object = Some(show);
            let node = self.info.node_mut(call);
            node.mode = Mode::NoValue;
            node.ty = TypeId::UNIT;
            let callee = || Expr::from(Ident { id: callee, span, name });
            let args = vec![mem::replace(expr, callee())];
            let kind = ExprKind::Call { callee: Box::new(callee()), args, spread: None };
            *expr = Expr { id: call, span, kind };
        }
    }

    /// The library's function that prints an entry's values.
    pub fn show_function(&mut self) -> ObjectId {
        self.library_object("internal/prompt", "Show").expect("the library declares it")
    }
}
