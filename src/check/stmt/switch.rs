//! `switch` and `select`.

use rustc_hash::FxHashMap;

use crate::check::expr::{Operand, Usage};
use crate::check::{Checker, Constant, Mode};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{
    BinaryOp, CaseClause, CommClause, Expr, ExprKind, Ident, StmtKind, Switch, TypeSwitch, UnaryOp,
};
use crate::types::TypeId;

impl Checker {
    pub(super) fn switch(&mut self, Switch { init, tag, clauses }: &Switch) {
        self.stmts(init);
        self.check_defaults(default_spans(clauses), "switch");
        let subject = tag.as_ref().map(|tag| self.switch_tag(tag));
        let mut seen = FxHashMap::default();
        for clause in clauses {
            for value in &clause.values {
                // Without a tag, each case is compared with `true`.
                let subject = subject.clone().unwrap_or(Some(Operand::value(value, TypeId::BOOL)));
                if let Some(key) = self.case_value(subject, value) {
                    self.note_duplicate(
                        seen.insert(key, value.span),
                        value.span,
                        "case",
                        "expression switch",
                    );
                }
            }
            self.block(&clause.body);
        }
    }

    fn switch_tag<'a>(&mut self, tag: &'a Expr) -> Option<Operand<'a>> {
        let mut subject = self.value(tag)?;
        let ty = self.assign_default(&mut subject, Usage::In("switch expression"))?;
        if self.comparable(ty) || self.has_nil(ty) {
            Some(Operand::value(tag, ty))
        } else {
            self.reject(&subject, "cannot switch on {}")
        }
    }

    /// Checks a case, and yields it if it is a constant that may not be repeated.
    fn case_value(&mut self, subject: Option<Operand>, value: &Expr) -> Option<(TypeId, Constant)> {
        let mut case = self.value(value)?;
        self.check_comparison(value.span, BinaryOp::Eq, &mut subject?, &mut case)?;
        match case.value? {
            // Go lets these repeat.
            Constant::Bool(_) | Constant::Complex(_) => None,
            constant => Some((case.ty, constant)),
        }
    }

    pub(super) fn type_switch(
        &mut self,
        TypeSwitch { init, binding, subject, clauses }: &TypeSwitch,
    ) {
        self.stmts(init);
        self.check_defaults(default_spans(clauses), "switch");
        if let Some(blank) = binding.filter(|binding| binding.name.is_blank()) {
            self.error(blank.span, "no new variable on left side of :=");
        }

        let subject = self.interface_value(subject);
        let interface = subject.as_ref().map_or(TypeId::INVALID, |subject| subject.ty);
        let mut seen = FxHashMap::default();
        let mut is_used = subject.is_none();
        for clause in clauses {
            let mut narrowed = interface;
            for value in &clause.values {
                let ty = self.case_type(subject.as_ref(), value);
                if let Some(ty) = ty {
                    self.note_duplicate(
                        seen.insert(ty, value.span),
                        value.span,
                        "case",
                        "type switch",
                    );
                }
                if clause.values.len() == 1 && ty != Some(TypeId::UNTYPED_NIL) {
                    narrowed = ty.unwrap_or(TypeId::INVALID);
                }
            }

            // Each clause has a variable of its own, and it is enough that one of them is used.
            let variable = binding
                .map(|binding| self.define_local(Ident { id: clause.id, ..binding }, narrowed));
            self.in_block(|this| {
                if let Some(variable) = variable {
                    this.declare(variable);
                }
                this.stmts(&clause.body);
            });
            is_used |= variable.is_some_and(|variable| self.object(variable).is_used);
        }
        if let Some(binding) = binding.filter(|_| !is_used) {
            self.report_unused(binding.name, binding.span);
        }
    }

    /// The type that a case names, which for `nil` is the untyped one.
    fn case_type(&mut self, subject: Option<&Operand>, value: &Expr) -> Option<TypeId> {
        let mut case = self.any_expr(value, None)?;
        if case.mode == Mode::Nil {
            return self.convert_untyped(&mut case, subject?.ty).ok().map(|()| TypeId::UNTYPED_NIL);
        }
        let ty = self.as_value_type(&case)?;
        self.check_possible(subject?, value, ty, "impossible type switch case").map(|()| ty)
    }

    pub(super) fn select_stmt(&mut self, clauses: &[CommClause]) {
        self.check_defaults(
            clauses.iter().filter(|clause| clause.comm.is_none()).map(|clause| clause.span),
            "select",
        );
        let is_receive =
            |expr: &Expr| matches!(expr.unparen().kind, ExprKind::Unary { op: UnaryOp::Recv, .. });
        for CommClause { comm, body, span } in clauses {
            let communicates = comm.as_ref().is_none_or(|comm| match &comm.kind {
                StmtKind::Send { .. } => true,
                StmtKind::Expr(expr) => is_receive(expr),
                StmtKind::Assign { values, .. } | StmtKind::Define { values, .. } => {
                    matches!(&values[..], [value] if is_receive(value))
                }
                _ => false,
            });
            if !communicates {
                self.error(*span, "select case must be receive, send or assign recv");
            }
            self.in_block(|this| {
                match comm.as_ref().map(|comm| &comm.kind) {
                    Some(StmtKind::Expr(expr)) => this.check_anyway([expr]),
                    _ => this.stmts(comm),
                }
                this.stmts(body);
            });
        }
    }

    fn check_defaults(&mut self, mut defaults: impl Iterator<Item = Span>, statement: &str) {
        let Some(first) = defaults.next() else { return };
        for other in defaults {
            self.report(
                Diagnostic::new(other, format!("multiple defaults in {statement}"))
                    .with_secondary(first, "the first"),
            );
        }
    }
}

fn default_spans(clauses: &[CaseClause]) -> impl Iterator<Item = Span> {
    clauses.iter().filter(|clause| clause.values.is_empty()).map(|clause| clause.span)
}
