//! Giving values to variables, parameters and elements.

use super::Operand;
use crate::check::constant::Unrepresentable;
use crate::check::report::counted;
use crate::check::{Checker, Mode};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, UnaryOp};
use crate::types::TypeId;

/// Where a value is used, for messages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    In(&'static str),
    ArgumentTo(Span),
    Return,
}

impl Checker {
    pub(crate) fn assign(
        &mut self,
        operand: &mut Operand,
        target: TypeId,
        usage: Usage,
    ) -> Option<()> {
        self.valid(target)?;
        let unconverted = operand.ty;
        match self.convert_untyped(operand, target) {
            Ok(()) if self.assignable_to(operand.ty, target) => {
                self.note_conversion(operand.ty, target);
                Some(())
            }
            outcome => self.report_unassignable(
                &Operand { ty: unconverted, ..operand.clone() },
                target,
                usage,
                outcome.err(),
            ),
        }
    }

    pub(super) fn note_conversion(&mut self, from: TypeId, to: TypeId) {
        if from != to && self.is_interface(to) {
            self.note_dynamic_use(from);
        }
    }

    /// Assigns to something new that takes the operand's own type, which is returned.
    pub(crate) fn assign_default(&mut self, operand: &mut Operand, usage: Usage) -> Option<TypeId> {
        if operand.ty == TypeId::UNTYPED_NIL {
            return self.fail(
                operand.expr.span,
                format!("use of untyped nil in {}", self.usage_string(usage)),
            );
        }
        self.assign(operand, operand.ty.defaulted(), usage)?;
        Some(operand.ty)
    }

    /// Checks an expression and assigns it.
    pub(crate) fn assign_expr<'a>(
        &mut self,
        expr: &'a Expr,
        target: TypeId,
        usage: Usage,
    ) -> Option<Operand<'a>> {
        let operand = self.any_expr(expr, Some(target))?;
        let mut operand = self.as_value_of(operand, target)?;
        self.assign(&mut operand, target, usage).map(|()| operand)
    }

    /// Assigns `values` to targets of the `wanted` types, and returns the targets' types. A target of no
    /// type takes its value's.
    pub(crate) fn assign_values(
        &mut self,
        wanted: &[Option<TypeId>],
        values: &[Expr],
        span: Span,
        usage: Usage,
    ) -> Vec<TypeId> {
        let mut operands = self.values_for(wanted, values, span, usage).into_iter();
        let assign = |&target: &Option<TypeId>| {
            let operand = operands.next().flatten();
            let assigned = operand.and_then(|mut operand| match target {
                Some(target) => self.assign(&mut operand, target, usage).map(|()| target),
                None => self.assign_default(&mut operand, usage),
            });
            target.or(assigned).unwrap_or(TypeId::INVALID)
        };
        wanted.iter().map(assign).collect()
    }

    /// One operand for each target, or none at all if their numbers differ.
    fn values_for<'a>(
        &mut self,
        wanted: &[Option<TypeId>],
        values: &'a [Expr],
        span: Span,
        usage: Usage,
    ) -> Vec<Option<Operand<'a>>> {
        let checked: Vec<_> = values.iter().map(|value| self.any_expr(value, None)).collect();

        // A lone value may stand for several: the results of a call, or a value and its `ok`.
        let unpacked = match &checked[..] {
            [Some(only)] => self
                .unpack(only)
                .or_else(|| self.with_ok(only, wanted.len() == 2 && usage != Usage::Return)),
            _ => None,
        };

        let is_call = unpacked.is_some();
        let operands =
            unpacked.map_or(checked, |unpacked| unpacked.into_iter().map(Some).collect());
        if operands.len() == wanted.len() {
            return operands
                .into_iter()
                .zip(wanted)
                .map(|(operand, &target)| self.as_value(operand?, target))
                .collect();
        }

        // The counts are wrong, which is worth saying only if each value is otherwise right.
        let singles = operands
            .into_iter()
            .map(|operand| operand.filter(|operand| self.demand_single(operand).is_some()));
        let Some(have) = singles.collect::<Option<Vec<_>>>() else { return Vec::new() };
        if usage == Usage::Return {
            let want: Vec<TypeId> = wanted.iter().flatten().copied().collect();
            let (span, amount) = have
                .get(want.len())
                .map_or((span, "not enough"), |extra| (extra.expr.span, "too many"));
            self.report(
                Diagnostic::new(span, format!("{amount} return values"))
                    .with_label(self.have_and_want(&have, &want, false)),
            );
        } else {
            let source = if is_call {
                format!("{} returns ", self.quote(values[0].span))
            } else {
                String::new()
            };
            let variables = counted(wanted.len(), "variable");
            let values = counted(have.len(), "value");
            self.error(span, format!("assignment mismatch: {variables} but {source}{values}"));
        }
        Vec::new()
    }

    /// The value and the boolean of a comma-ok expression, if two are asked for.
    fn with_ok<'a>(&mut self, operand: &Operand<'a>, is_wanted: bool) -> Option<Vec<Operand<'a>>> {
        let has_ok = matches!(
            operand.expr.unparen().kind,
            ExprKind::TypeAssert { .. } | ExprKind::Unary { op: UnaryOp::Recv, .. }
        );
        if !is_wanted || !has_ok && operand.mode != Mode::MapIndex {
            return None;
        }

        let wrappers = std::iter::successors(Some(operand.expr), |expr| match &expr.kind {
            ExprKind::Paren(inner) => Some(inner),
            _ => None,
        });
        for expr in wrappers {
            self.info.node_mut(expr.id).mode = Mode::CommaOk;
        }
        Some(vec![operand.clone(), Operand::value(operand.expr, TypeId::UNTYPED_BOOL)])
    }

    #[cold]
    fn report_unassignable(
        &mut self,
        operand: &Operand,
        target: TypeId,
        usage: Usage,
        why: Option<Unrepresentable>,
    ) -> Option<()> {
        let to = self.type_string(target);
        let detail = match why {
            Some(Unrepresentable::Overflows) => " (overflows)",
            Some(Unrepresentable::Truncated) => " (truncated)",
            _ => "",
        };

        let title = format!(
            "cannot use {} as {to} value in {}{detail}",
            self.describe(operand),
            self.usage_string(usage)
        );
        let error = Diagnostic::new(operand.expr.span, title);
        if matches!(why, Some(Unrepresentable::Overflows | Unrepresentable::Truncated)) {
            return self.fail_with(error);
        }

        let error = self.explain_missing_method(error, operand.ty.defaulted(), target);
        let hint = self.advice_on_value(operand, target);
        self.fail_with(error.or_hint(hint))
    }

    fn usage_string(&self, usage: Usage) -> String {
        match usage {
            Usage::In(place) => place.to_owned(),
            Usage::ArgumentTo(callee) => format!("argument to {}", self.quote(callee)),
            Usage::Return => "return statement".to_owned(),
        }
    }
}
