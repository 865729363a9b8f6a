//! Printing the values of top-level expressions, and keeping the last as `_`.
//!
//! ```text
//! x + 1          result := x + 1; prompt.Show(result)
//! f()            result, second := f(); prompt.ShowResults(result, second)
//! ```
//!
//! These statements are made up after checking, so their nodes get their facts here.

use std::mem;
use std::sync::Arc;

use super::Binding;
use crate::check::expr::{Operand, Usage};
use crate::check::{Checker, Constant, Local, Mode, ObjectId, ObjectKind};
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{Expr, ExprKind, Ident, Stmt, StmtKind, UnaryOp};
use crate::types::{TypeId, TypeKind};

/// Which of a script's top-level expressions have their values printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Showing {
    #[default]
    Nothing,
    /// As at the REPL. The last value becomes `_`.
    All,
    /// Each cut to a line.
    Briefly,
    /// The last statement, unless that is there for its effect.
    Last,
}

impl Checker {
    /// Has the program that is checked next print its last value, if it is a script.
    pub fn show_last_value(&mut self) {
        self.session.showing = Showing::Last;
    }

    /// Says whether a statement's expression is one whose value is shown.
    pub(crate) fn shows(&mut self, operand: &Operand) -> bool {
        if self.session.showing == Showing::Nothing || !self.file().is_script {
            return false;
        }
        if self.is_printing(operand.expr) {
            self.session.prints = true;
            return false;
        }
        let is_wanted = self.session.showing != Showing::Last
            || self.session.is_at_last_statement && !self.is_action(operand);
        if !is_wanted || !self.context.is_at_script_level() || operand.mode == Mode::NoValue {
            return false;
        }
        self.session.shown.insert(operand.expr.id);
        if self.unpack(operand).is_none()
            && let Some(mut value) = self.as_value(operand.clone(), None)
        {
            // Such as math.MaxUint64, which is too large for its default type.
            let number = value.value.as_ref().and_then(Constant::as_i128);
            let needs_uint = value.ty == TypeId::UNTYPED_INT && number > Some(i64::MAX.into());
            let target = if needs_uint { TypeId::UINT64 } else { TypeId::ANY };
            self.assign(&mut value, target, Usage::In("entry"));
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

    /// Whether it is a receive, a write, a copy, or a call that yields only an error.
    fn is_action(&self, operand: &Operand) -> bool {
        let callee = match &operand.expr.unparen().kind {
            ExprKind::Call { callee, .. } => callee,
            kind => return matches!(kind, ExprKind::Unary { op: UnaryOp::Recv, .. }),
        };
        let name = match callee.kind {
            ExprKind::Ident(name) | ExprKind::Selector { name, .. } => name.name.as_str(),
            _ => "",
        };
        let is_conversion = self.info.mode(callee.id) == Mode::Type;
        let moves_bytes = ["Write", "Copy", "ReadFrom"].iter().any(|stem| name.starts_with(stem))
            && matches!(self.types.kind(operand.ty), TypeKind::Tuple(_));
        !is_conversion && (operand.ty == TypeId::ERROR || moves_bytes || name == "copy")
    }

    /// Whether it is a function's call at the end of a script that has output of its own.
    fn speaks_for_itself(&self, expr: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &expr.unparen().kind else { return false };
        let is_function = !matches!(self.info.mode(callee.id), Mode::Type | Mode::Builtin(_));
        self.session.showing == Showing::Last && self.session.prints && is_function
    }

    /// Makes each shown expression the argument of a call that prints it.
    pub(crate) fn show_values(&mut self, script: ObjectId) {
        let mut shown = mem::take(&mut self.session.shown);
        if shown.is_empty() {
            return;
        }

        let mut stmts = Vec::new();
        for stmt in mem::take(self.statements_of(script)) {
            match stmt.kind {
                StmtKind::Expr(expr)
                    if shown.remove(&expr.id) && !self.speaks_for_itself(&expr) =>
                {
                    let is_kept = shown.is_empty() && self.session.showing == Showing::All;
                    self.show(expr, is_kept, &mut stmts);
                }
                _ => stmts.push(stmt),
            }
        }
        *self.statements_of(script) = stmts;
    }

    fn statements_of(&mut self, script: ObjectId) -> &mut Vec<Stmt> {
        let ObjectKind::Func(func) = &mut self.object_mut(script).kind else {
            unreachable!("a script is a function")
        };
        let decl = Arc::get_mut(&mut func.decl).expect("nothing has compiled the script yet");
        &mut decl.body.as_mut().expect("a script has a body").stmts
    }

    fn show(&mut self, expr: Expr, is_kept: bool, stmts: &mut Vec<Stmt>) {
        let span = expr.span;
        let function = self.show_function(match &expr.unparen().kind {
            _ if self.session.showing == Showing::Briefly => "ShowBriefly",
            ExprKind::Call { .. } => "ShowResults",
            _ => "Show",
        });

        let mut kinds = Vec::new();
        let args = if is_kept && self.info.mode(expr.id) != Mode::Nil {
            let (names, variables): (Vec<_>, Vec<_>) =
                self.declare_results(&expr).into_iter().unzip();
            kinds.push(StmtKind::Define { names, values: vec![expr] });
            variables.into_iter().map(|variable| self.mention(variable, span)).collect()
        } else {
            vec![expr]
        };

        let callee = Box::new(self.mention(function, span));
        let id = self.node_ids.fresh();
        let node = self.info.node_mut(id);
        node.mode = Mode::NoValue;
        node.ty = TypeId::UNIT;
        let kind = ExprKind::Call { callee, args, spread: None };
        kinds.push(StmtKind::Expr(Expr { id, span, kind }));
        stmts.extend(kinds.into_iter().map(|kind| Stmt { id: self.node_ids.fresh(), span, kind }));
    }

    /// A variable for each of an expression's values. The first outlasts the entry, as `_`.
    fn declare_results(&mut self, expr: &Expr) -> Vec<(Ident, ObjectId)> {
        let ty = self.info.type_of(expr.id);
        let types = match self.types.kind(ty) {
            TypeKind::Tuple(members) => members.to_vec(),
            _ => vec![ty.defaulted()],
        };

        let mut results = Vec::new();
        for ty in types {
            let name = Ident { id: self.node_ids.fresh(), span: expr.span, name: "result".into() };
            let kind = match results.is_empty() {
                true => ObjectKind::Global(None),
                false => ObjectKind::Local(Local::default()),
            };
            results
                .push((name, self.in_file(self.session.file, |this| this.define(name, ty, kind))));
        }

        let binding = Binding::Name(Symbol::BLANK);
        let before = self.rebind(binding, Some(results[0].1));
        self.session.log(binding, before, results[0].1);
        results
    }

    /// What `_` stands for as a value in the code being checked: the REPL's last result.
    pub(crate) fn last_result(&self) -> Option<ObjectId> {
        self.package(self.file().package).scope.get(&Symbol::BLANK).copied()
    }

    fn mention(&mut self, id: ObjectId, span: Span) -> Expr {
        let object = self.object(id);
        let (name, ty) = (object.name, object.ty);
        let mode = if object.is_variable() { Mode::Variable } else { Mode::Value };

        let ident = Ident { id: self.node_ids.fresh(), span, name };
        let node = self.info.node_mut(ident.id);
        node.mode = mode;
        node.ty = ty;
        node.object = Some(id);
        ident.into()
    }

    /// One of the library's functions that print values.
    pub fn show_function(&mut self, name: &str) -> ObjectId {
        self.library_object("internal/prompt", name).expect("the library declares it")
    }
}
