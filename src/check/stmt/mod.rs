//! Function bodies and statements.

mod assign;
mod jumps;
mod range;
mod switch;
mod terminating;

use super::decl::const_sources;
use super::expr::Usage;
use super::scope::Body;
use super::{Checker, Closure, FuncVariables, Mode, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::Symbol;
use crate::syntax::ast::{
    Block, Decl, Expr, ExprKind, Field, For, Ident, If, Signature, Stmt, StmtKind, UnaryOp,
};
use crate::types::{Basic, ChanDir, TypeId};

impl Checker {
    /// Checks a function of type `ty`, whose block the caller has opened.
    pub(crate) fn function(
        &mut self,
        receiver: Option<(&Field, TypeId)>,
        written: &Signature,
        ty: TypeId,
        body: Option<&Block>,
    ) -> Closure {
        let signature = self.signature(ty).unwrap_or_default();
        let has_named_results =
            written.results.first().is_some_and(|result| !result.names.is_empty());
        self.context.bodies.push(Body { has_named_results, ..Body::default() });
        let variables = FuncVariables {
            receiver: receiver.and_then(|(field, ty)| {
                self.declare_params(std::slice::from_ref(field), &[ty]).pop()
            }),
            params: self.declare_params(&written.params, &signature.params),
            results: self.declare_params(&written.results, &signature.results),
        };
        self.context.receiver = self.context.receiver.or(variables.receiver);

        // A `return` assigns to the results without naming them.
        for &result in &variables.results {
            self.note_assigned_unseen(result);
        }
        self.body_mut().results = variables.results.clone();
        if let Some(body) = body {
            if self.context.is_at_script_level() {
                self.script_stmts(&body.stmts);
            } else {
                self.stmts(&body.stmts);
            }
            let broken = self.check_jumps(body);
            if !signature.results.is_empty()
                && !terminating::Analysis::new(&self.info, broken).list_terminates(&body.stmts)
            {
                self.error(body.span.last_byte(), "missing return");
            }
        }
        Closure { variables, captures: self.finish_body(), assigned_to: None }
    }

    fn declare_params(&mut self, fields: &[Field], types: &[TypeId]) -> Vec<ObjectId> {
        let mut params = Vec::with_capacity(types.len());
        for field in fields {
            let unnamed = field.names.is_empty().then(|| Ident {
                id: self.node_ids.fresh(),
                span: field.span,
                name: Symbol::BLANK,
            });
            for name in field.names.iter().copied().chain(unnamed) {
                let param = self.define_local(
                    name,
                    types.get(params.len()).copied().unwrap_or(TypeId::INVALID),
                );
                self.declare(param);
                params.push(param);
            }
        }
        params
    }

    fn body_mut(&mut self) -> &mut Body {
        self.context.bodies.last_mut().expect("a statement is in a function")
    }

    /// Leaves the innermost body, and returns what it captures.
    fn finish_body(&mut self) -> Vec<ObjectId> {
        let body = self.context.bodies.pop().unwrap_or_default();
        for local in body.locals {
            let local = self.object(local);
            if !local.is_used && self.valid(local.ty).is_some() {
                self.report_unused(local.name, local.span);
            }
        }
        let mut captures = Vec::from_iter(body.captures);
        captures.sort();
        captures
    }

    fn report_unused(&mut self, name: Symbol, span: Span) {
        if !name.is_blank() && !self.file().is_script {
            self.error(span, format!("declared and not used: {name}"));
        }
    }

    fn block(&mut self, stmts: &[Stmt]) {
        self.in_block(|this| this.stmts(stmts));
    }

    fn stmts<'a>(&mut self, stmts: impl IntoIterator<Item = &'a Stmt>) {
        self.depth += 1;
        for stmt in stmts {
            self.noting_order(stmt, |this| this.stmt(stmt));
        }
        self.depth -= 1;
    }

    /// Keeps the references of each statement apart, since the `init` functions run between them.
    fn script_stmts(&mut self, stmts: &[Stmt]) {
        for (index, stmt) in stmts.iter().enumerate() {
            self.session.is_at_last_statement = index + 1 == stmts.len();
            self.stmts([stmt]);
            let references = std::mem::take(&mut self.context.references);
            self.script_statements.push((stmt.span, references));
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Empty
            | StmtKind::Break(_)
            | StmtKind::Continue(_)
            | StmtKind::Goto(_)
            | StmtKind::Fallthrough => {}
            StmtKind::Decl(decl) => self.local_decl(decl),
            StmtKind::Labeled { stmt, .. } => self.stmts([&**stmt]),
            StmtKind::Expr(expr) => self.expr_stmt(expr, None),
            StmtKind::Go(call) => self.expr_stmt(call, Some("go")),
            StmtKind::Defer(call) => self.expr_stmt(call, Some("defer")),
            StmtKind::Send { channel, value } => {
                let elem = self
                    .value(channel)
                    .and_then(|channel| self.channel_elem(&channel, ChanDir::Send, "send to"));
                self.assign_expr(value, elem.unwrap_or(TypeId::INVALID), Usage::In("send"));
            }
            StmtKind::IncDec { target, .. } => self.inc_dec(stmt.span, target),
            StmtKind::Assign { targets, values } => self.assignment(stmt.span, targets, values),
            StmtKind::OpAssign { target, op, value } => self.op_assignment(target, *op, value),
            StmtKind::Define { names, values } => self.short_declaration(stmt.span, names, values),
            StmtKind::Return(values) => self.return_stmt(stmt.span, values),
            StmtKind::Block(block) => self.block(&block.stmts),
            StmtKind::If(chain) => self.in_block(|this| this.if_stmt(chain)),
            StmtKind::For(looped) => self.in_block(|this| this.for_stmt(looped)),
            StmtKind::Range(range) => self.in_block(|this| this.range(stmt.id, range)),
            StmtKind::Switch(switch) => self.in_block(|this| this.switch(switch)),
            StmtKind::TypeSwitch(switch) => self.in_block(|this| this.type_switch(switch)),
            StmtKind::Select(clauses) => self.select_stmt(clauses),
        }
    }

    fn local_decl(&mut self, decl: &Decl) {
        match decl {
            Decl::Var(specs) => {
                for spec in specs {
                    self.var_declaration(spec);
                }
            }
            Decl::Type(specs) => {
                for spec in specs {
                    self.declare_local_type(spec);
                }
            }
            Decl::Const(specs) => {
                // A spec's names come into scope together, at its end.
                let mut defined = Vec::new();
                for source in const_sources(specs) {
                    let object = self.define(
                        source.spec.names[source.index],
                        TypeId::INVALID,
                        ObjectKind::Const(None),
                    );
                    self.resolve_const(object, &source);
                    defined.push(object);
                    if defined.len() == source.spec.names.len() {
                        for object in defined.drain(..) {
                            self.declare(object);
                        }
                    }
                }
            }
        }
    }

    /// An expression statement, or the call after the `keyword` `go` or `defer`.
    fn expr_stmt(&mut self, expr: &Expr, keyword: Option<&str>) {
        let Some(operand) = self.any_expr(expr, None) else { return };
        if keyword.is_none() && self.shows(&operand) {
            return;
        }

        let is_allowed = match &expr.unparen().kind {
            ExprKind::Call { callee, .. } => match self.info.mode(callee.id) {
                Mode::Builtin(builtin) => builtin.has_effect(),
                mode => mode != Mode::Type,
            },
            kind => matches!(kind, ExprKind::Unary { op: UnaryOp::Recv, .. }),
        };
        if !is_allowed && let Some(operand) = self.as_value(operand, None) {
            let title = match keyword {
                Some(keyword) => {
                    format!("{keyword} discards result of {}", self.describe(&operand))
                }
                None => format!("{} is not used", self.describe(&operand)),
            };
            let hint = self.advice_on_unused(expr);
            self.report(Diagnostic::new(expr.span, title).or_hint(hint));
        }
    }

    fn return_stmt(&mut self, span: Span, values: &[Expr]) {
        let Body { ref results, has_named_results, .. } = *self.body_mut();
        let results = results.clone();
        for &result in &results {
            self.capture(result, span);
        }
        if !values.is_empty() || !has_named_results {
            let wanted: Vec<_> =
                results.iter().map(|&result| Some(self.object(result).ty)).collect();
            self.assign_values(&wanted, values, span, Usage::Return);
            return;
        }

        // A bare `return` is an error where a later declaration hides a result.
        for result in results {
            let name = self.object(result).name;
            if let Some(inner) = self.lookup(name).filter(|&visible| visible > result) {
                let error = Diagnostic::new(
                    span,
                    format!("result parameter {name} not in scope at return"),
                );
                self.report(error.with_secondary(
                    self.object(inner).span,
                    format!("inner declaration of {name}"),
                ));
            }
        }
    }

    fn condition(&mut self, expr: &Expr, statement: &str) {
        let Some(mut condition) = self.value(expr) else { return };
        if self.all_basic(condition.ty, Basic::is_boolean) {
            self.assign_default(&mut condition, Usage::In("condition"));
        } else {
            self.reject::<()>(
                &condition,
                &format!("non-boolean condition in {statement} statement: {{}}"),
            );
        }
    }

    fn if_stmt(&mut self, If { init, cond, then, otherwise }: &If) {
        self.stmts(init);
        self.condition(cond, "if");
        self.block(&then.stmts);
        self.stmts(otherwise);
    }

    fn for_stmt(&mut self, For { init, cond, post, body }: &For) {
        self.stmts(init);
        if let Some(cond) = cond {
            self.condition(cond, "for");
        }
        self.stmts(post);
        self.block(&body.stmts);
    }
}
