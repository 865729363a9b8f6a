//! Statements whose header the grammar reads more loosely than Go allows.

use super::Builder;
use crate::source::Span;
use crate::syntax::ast::{
    Block, CaseClause, CommClause, Expr, ExprKind, For, Ident, If, Range, Stmt, StmtKind, Switch,
    TypeSwitch,
};
use crate::syntax::errors::{SAME_LINE_HINT, syntax_error};

/// What stands between `if` or `switch` and the brace.
pub struct Header {
    pub init: Option<Box<Stmt>>,
    pub semicolon: Option<Span>,
    pub last: Option<Box<Stmt>>,
}

pub struct RangeClause {
    pub targets: Vec<Expr>,
    pub defines: bool,
    pub subject: Expr,
}

/// A clause of a `switch` or `select`. The default clause has no case.
pub struct Clause<T> {
    pub span: Span,
    pub case: Option<T>,
    pub body: Vec<Stmt>,
}

impl Builder<'_> {
    pub fn if_else(&mut self, header: Header, then: Block, otherwise: Option<Stmt>) -> StmtKind {
        let cond = match header.last {
            Some(last) => self.must_be_value(*last),
            None => {
                let span =
                    header.semicolon.unwrap_or(Span::new(then.span.start, then.span.start + 1));
                self.report(if span.start == span.end {
                    syntax_error(span, "unexpected newline, expected { after if clause")
                        .with_hint(SAME_LINE_HINT)
                } else {
                    syntax_error(span, "missing condition in if statement")
                });
                self.placeholder(span)
            }
        };
        StmtKind::If(Box::new(If { init: header.init.map(|init| *init), cond, then, otherwise }))
    }

    pub fn switch(&mut self, header: Header, clauses: Vec<Clause<Vec<Expr>>>) -> StmtKind {
        let init = header.init.map(|init| *init);
        let number = |Clause::<_> { span, case, body }| CaseClause {
            id: self.ids.fresh(),
            span,
            values: Option::unwrap_or_default(case),
            body,
        };

        let clauses = clauses.into_iter().map(number).collect();
        let (binding, tag) = match header.last.map(|last| *last) {
            Some(Stmt { kind: StmtKind::Define { names, mut values }, .. })
                if names.len() == 1 && values.len() == 1 && self.guard(&values[0]).is_some() =>
            {
                (Some(names[0]), values.pop())
            }
            last => (None, last.map(|last| self.must_be_value(last))),
        };

        match (tag.as_ref().and_then(|tag| self.guard(tag)), tag) {
            (Some(guard), Some(Expr { kind: ExprKind::TypeAssert { base, .. }, .. })) => {
                self.guards.remove(guard);
                StmtKind::TypeSwitch(Box::new(TypeSwitch {
                    init,
                    binding,
                    subject: *base,
                    clauses,
                }))
            }
            (_, tag) => StmtKind::Switch(Box::new(Switch { init, tag, clauses })),
        }
    }

    /// The index in `guards` of `expr`, if it is an `x.(type)`.
    fn guard(&self, expr: &Expr) -> Option<usize> {
        match &expr.kind {
            ExprKind::TypeAssert { ty, .. } => self.guards.binary_search(&ty.span).ok(),
            _ => None,
        }
    }

    pub fn select(&self, clauses: Vec<Clause<Box<Stmt>>>) -> StmtKind {
        let clauses = clauses.into_iter().map(|Clause { span, case, body }| CommClause {
            span,
            comm: case.map(|comm| *comm),
            body,
        });
        StmtKind::Select(clauses.collect())
    }

    pub fn for_loop(&mut self, header: [Option<Box<Stmt>>; 3], body: Block) -> StmtKind {
        let [init, cond, post] = header.map(|part| part.map(|stmt| *stmt));
        if let Some(Stmt { kind: StmtKind::Define { .. }, span, .. }) = post {
            self.error(span, "cannot declare in post statement of for loop");
        }
        StmtKind::For(Box::new(For {
            init,
            cond: cond.map(|cond| self.must_be_value(cond)),
            post,
            body,
        }))
    }

    pub fn range_loop(
        &mut self,
        RangeClause { targets, defines, subject }: RangeClause,
        body: Block,
    ) -> StmtKind {
        if defines {
            self.must_be_names(&targets);
        }
        let mut targets = targets.into_iter();
        let key = targets.next();
        let value = targets.next();
        if let Some(third) = targets.next() {
            self.error(third.span, "range clause permits at most two iteration variables");
        }
        StmtKind::Range(Box::new(Range { key, value, defines, subject, body }))
    }

    pub fn must_be_call(&mut self, keyword: &str, expr: Expr) -> Expr {
        match expr.unparen().kind {
            ExprKind::Call { .. } if matches!(expr.kind, ExprKind::Paren(_)) => {
                self.error(
                    expr.span,
                    format_args!("expression in {keyword} must not be parenthesized"),
                );
            }
            ExprKind::Call { .. } => {}
            _ => {
                let error = syntax_error(
                    expr.span,
                    format_args!("expression in {keyword} must be function call"),
                );
                self.report(error.with_hint("to call a function, add () after it"));
            }
        }
        expr
    }

    pub fn must_be_names(&mut self, targets: &[Expr]) -> Vec<Ident> {
        if let Some(other) = targets.iter().find(|target| target.as_ident().is_none()) {
            let error = syntax_error(other.span, "non-name on left side of :=");
            self.report(
                error.with_hint(":= declares variables; to assign to a field or an element, use ="),
            );
        }
        targets.iter().filter_map(Expr::as_ident).collect()
    }

    fn must_be_value(&mut self, stmt: Stmt) -> Expr {
        let misused = |what| syntax_error(stmt.span, format_args!("cannot use {what} as value"));
        self.report(match stmt.kind {
            StmtKind::Expr(expr) => return expr,
            StmtKind::Assign { .. } => misused("assignment").with_hint("to compare, use =="),
            StmtKind::Send { .. } => misused("send statement"),
            StmtKind::Define { .. } => misused("declaration"),
            _ => misused("statement"),
        });
        self.placeholder(stmt.span)
    }
}
