//! Finds function literals, in source order. One within another is left for the search of that one's body.

use std::sync::Arc;

use crate::syntax::ast::{Decl, Expr, ExprKind, FuncLit, Stmt, StmtKind, ValueSpec};

/// Those outside the statement's own braces.
pub fn of_statement(statement: &Stmt) -> Vec<&FuncLit> {
    match &statement.kind {
        StmtKind::Decl(Decl::Var(specs)) => of_variables(specs),
        StmtKind::Expr(only) | StmtKind::Go(only) | StmtKind::Defer(only) => of_expressions([only]),
        StmtKind::IncDec { target, .. } => of_expressions([target]),
        StmtKind::Send { channel: left, value }
        | StmtKind::OpAssign { target: left, value, .. } => of_expressions([left, value]),
        StmtKind::Assign { targets, values } => of_expressions(targets.iter().chain(values)),
        StmtKind::Define { values, .. } | StmtKind::Return(values) => of_expressions(values),
        StmtKind::If(it) => [of_optional(&it.init), of_expressions([&it.cond])].concat(),
        StmtKind::Switch(it) => [of_optional(&it.init), of_expressions(&it.tag)].concat(),
        StmtKind::TypeSwitch(it) => [of_optional(&it.init), of_expressions([&it.subject])].concat(),
        StmtKind::For(it) => {
            [of_optional(&it.init), of_expressions(&it.cond), of_optional(&it.post)].concat()
        }
        StmtKind::Range(it) => of_expressions(it.key.iter().chain(&it.value).chain([&it.subject])),
        _ => Vec::new(),
    }
}

fn of_optional(statement: &Option<Stmt>) -> Vec<&FuncLit> {
    statement.iter().flat_map(of_statement).collect()
}

pub fn of_variables(specs: &[Arc<ValueSpec>]) -> Vec<&FuncLit> {
    of_expressions(specs.iter().flat_map(|spec| &spec.values))
}

pub fn of_expressions<'a>(list: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a FuncLit> {
    let mut found = Vec::new();
    list.into_iter().for_each(|expr| search(expr, &mut found));
    found
}

/// Nothing in a type is ever run.
fn search<'a>(expr: &'a Expr, found: &mut Vec<&'a FuncLit>) {
    let operands: Vec<&Expr> = match &expr.kind {
        ExprKind::Func(literal) => return found.push(literal),
        ExprKind::Paren(base)
        | ExprKind::Star(base)
        | ExprKind::Selector { base, .. }
        | ExprKind::TypeAssert { base, .. }
        | ExprKind::Unary { operand: base, .. } => vec![base],
        ExprKind::Binary { left, right, .. } => vec![left, right],
        ExprKind::Index { base, indices: rest, .. }
        | ExprKind::Call { callee: base, args: rest, .. } => {
            [&**base].into_iter().chain(rest).collect()
        }
        ExprKind::Slice { base, low, high, max, .. } => {
            [Some(base), low.as_ref(), high.as_ref(), max.as_ref()]
                .into_iter()
                .flatten()
                .map(|it| &**it)
                .collect()
        }
        ExprKind::Composite { elements, .. } => elements
            .iter()
            .flat_map(|it| it.key.as_deref().into_iter().chain([&it.value]))
            .collect(),
        _ => return,
    };
    operands.into_iter().for_each(|operand| search(operand, found));
}
