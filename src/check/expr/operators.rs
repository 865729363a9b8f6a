//! Unary and binary operators.

use super::{Operand, wider_untyped};
use crate::check::constant::{TooLarge, Unrepresentable};
use crate::check::limits::MAX_CONCATENATED_BYTES;
use crate::check::{Checker, Constant, Mode};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::types::{Basic, ChanDir, TypeId, TypeKind};

impl Checker {
    pub(super) fn unary<'a>(
        &mut self,
        expr: &'a Expr,
        op: UnaryOp,
        operand: &'a Expr,
    ) -> Option<Operand<'a>> {
        let operand = self.value(operand)?;
        let is_defined = match op {
            UnaryOp::Address => return self.address_of(expr, &operand),
            UnaryOp::Recv => {
                self.context.has_effects = true;
                return self
                    .channel_elem(&operand, ChanDir::Recv, "receive from")
                    .map(|elem| Operand::value(expr, elem));
            }
            UnaryOp::Tilde => {
                let error = Diagnostic::new(
                    expr.span,
                    "cannot use ~ outside of interface or type constraint",
                );
                return self.fail_with(error.with_hint("the bitwise complement is ^"));
            }
            UnaryOp::Plus | UnaryOp::Neg => Basic::is_numeric,
            UnaryOp::Not => Basic::is_boolean,
            UnaryOp::Complement => Basic::is_integer,
        };
        if !self.all_basic(operand.ty, is_defined) {
            return self.reject(
                &operand,
                &format!("invalid operation: operator {op} not defined on {{}}"),
            );
        }

        match (&operand.value, self.basic(operand.ty)) {
            (Some(value), Some(basic)) => self.folded(expr, operand.ty, value.unary(op, basic)),
            _ => Some(Operand::value(expr, operand.ty)),
        }
    }

    fn address_of<'a>(&mut self, expr: &'a Expr, operand: &Operand) -> Option<Operand<'a>> {
        if operand.mode != Mode::Variable
            && !matches!(operand.expr.unparen().kind, ExprKind::Composite { .. })
        {
            return self.reject(operand, "invalid operation: cannot take address of {}");
        }
        self.note_address_taken(operand.expr);
        Some(Operand::value(expr, self.types.pointer_to(operand.ty)))
    }

    /// The element type of a channel that allows the direction `needed`.
    pub(crate) fn channel_elem(
        &mut self,
        channel: &Operand,
        needed: ChanDir,
        action: &str,
    ) -> Option<TypeId> {
        let problem = match self.core_kind(channel.ty) {
            TypeKind::Chan(dir, elem) if dir == needed || dir == ChanDir::Both => {
                return Some(elem);
            }
            TypeKind::Chan(ChanDir::Send, _) => "send-only channel",
            TypeKind::Chan(..) => "receive-only channel",
            _ => "non-channel",
        };
        self.reject(channel, &format!("invalid operation: cannot {action} {problem} {{}}"))
    }

    /// `expr` is the whole operation or, in an assignment such as `x += y`, its target.
    pub(crate) fn binary<'a>(
        &mut self,
        expr: &'a Expr,
        op: BinaryOp,
        mut left: Operand<'a>,
        mut right: Operand<'a>,
    ) -> Option<Operand<'a>> {
        if op.is_shift() {
            return self.shift(expr, op, left, right);
        }
        let span = left.expr.span.to(right.expr.span);
        if op.is_comparison() {
            self.check_comparison(span, op, &mut left, &mut right)?;
            return Some(match (&left.value, &right.value) {
                (Some(a), Some(b)) => {
                    Operand::constant(expr, TypeId::UNTYPED_BOOL, Constant::Bool(a.compare(op, b)))
                }
                _ => Operand::value(expr, TypeId::UNTYPED_BOOL),
            });
        }
        self.match_types(span, &mut left, &mut right, |_, a, b| a == b)?;
        let is_defined: fn(Basic) -> bool = match op {
            BinaryOp::Add => |basic| basic.is_numeric() || basic.is_string(),
            BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => Basic::is_numeric,
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr => Basic::is_boolean,
            _ => Basic::is_integer,
        };
        if !self.all_basic(left.ty, is_defined) {
            return self
                .reject(&left, &format!("invalid operation: operator {op} not defined on {{}}"));
        }

        let divides_by_zero = matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && right.value.as_ref().is_some_and(Constant::is_zero);
        if divides_by_zero && (left.value.is_some() || self.all_basic(left.ty, Basic::is_integer)) {
            return self.fail(right.expr.span, "invalid operation: division by zero");
        }

        let (Some(a), Some(b)) = (&left.value, &right.value) else {
            return Some(Operand::value(expr, left.ty));
        };
        if let (Some(a), Some(b)) = (a.as_bytes(), b.as_bytes()) {
            self.account_for_concatenation(span, [left.expr, right.expr], a.len() + b.len())?;
        }
        self.folded(expr, left.ty, a.binary(op, b))
    }

    /// Forgets the parts, which would make a long concatenation take quadratic space.
    fn account_for_concatenation(
        &mut self,
        span: Span,
        parts: [&Expr; 2],
        length: usize,
    ) -> Option<()> {
        for part in parts.into_iter().flat_map(|part| [part, part.unparen()]) {
            let forgotten = self
                .info
                .take_constant(part.id)
                .filter(|_| matches!(part.kind, ExprKind::Binary { .. }));
            self.limits_used.concatenated_bytes -=
                forgotten.as_ref().and_then(Constant::as_bytes).map_or(0, |bytes| bytes.len());
        }

        let was_within = self.limits_used.concatenated_bytes <= MAX_CONCATENATED_BYTES;
        self.limits_used.concatenated_bytes += length;
        if self.limits_used.concatenated_bytes <= MAX_CONCATENATED_BYTES {
            return Some(());
        }
        if was_within {
            let limit = MAX_CONCATENATED_BYTES >> 20;
            self.error(span, format!("the program's string constants take more than {limit} MiB"));
        }
        None
    }

    /// The result of an operation on constants, which must be a value of `ty`.
    pub(super) fn folded<'a>(
        &mut self,
        expr: &'a Expr,
        ty: TypeId,
        value: Result<Constant, TooLarge>,
    ) -> Option<Operand<'a>> {
        match value.map(|value| (self.represent(&value, ty), value)) {
            Ok((Ok(value), _)) => Some(Operand::constant(expr, ty, value)),
            Ok((Err(_), value)) => {
                self.fail(expr.span, format!("constant {value} overflows {}", self.type_string(ty)))
            }
            Err(limit) => self.fail(expr.span, limit.to_string()),
        }
    }

    /// Gives an untyped operand the other's type, and then demands that the two types `agree`.
    pub(super) fn match_types<'a>(
        &mut self,
        span: Span,
        left: &mut Operand<'a>,
        right: &mut Operand<'a>,
        agree: fn(&mut Checker, TypeId, TypeId) -> bool,
    ) -> Option<()> {
        let types = [left.ty, right.ty];
        let target = match types.map(TypeId::is_untyped) {
            [true, true] => {
                wider_untyped(left.ty, right.ty).filter(|&kind| kind != TypeId::UNTYPED_NIL)
            }
            [true, false] => Some(right.ty),
            _ => Some(left.ty),
        };
        if let Some(target) = target {
            for operand in [&mut *left, &mut *right] {
                match self.convert_untyped(operand, target) {
                    Ok(()) | Err(Unrepresentable::WrongKind) => {}
                    Err(why) => return self.report_unrepresentable(operand, target, why),
                }
            }
        }
        if left.ty == right.ty
            || !left.ty.is_untyped() && !right.ty.is_untyped() && agree(self, left.ty, right.ty)
        {
            return Some(());
        }

        // The error names the types that the operands came with.
        let left = Operand { ty: types[0], ..left.clone() };
        let right = Operand { ty: types[1], ..right.clone() };
        self.report_mismatch(span, &left, &right)
    }

    /// `span` is the whole operation, or else a switch's case, which is the right operand.
    #[cold]
    fn report_mismatch(&mut self, span: Span, left: &Operand, right: &Operand) -> Option<()> {
        let text = self.quote(span);
        let a = self.type_string(left.ty);
        let b = self.type_string(right.ty);
        let error = if span == right.expr.span {
            let title = format!("invalid case {text} in switch (mismatched types {b} and {a})");
            Diagnostic::new(span, title)
        } else {
            let title = format!("invalid operation: {text} (mismatched types {a} and {b})");
            Diagnostic::new(left.expr.span, title)
                .with_label(a)
                .with_secondary(right.expr.span, b)
                .or_hint(self.advice_on_operands(left, right))
        };
        self.fail_with(error)
    }

    pub(crate) fn check_comparison<'a>(
        &mut self,
        span: Span,
        op: BinaryOp,
        left: &mut Operand<'a>,
        right: &mut Operand<'a>,
    ) -> Option<()> {
        self.match_types(span, left, right, |this, a, b| {
            this.assignable_to(a, b) || this.assignable_to(b, a)
        })?;
        let is_equality = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        let with_nil = (left.mode == Mode::Nil) != (right.mode == Mode::Nil);
        for operand in [&*left, &*right] {
            let is_defined = if is_equality {
                with_nil || self.comparable(operand.ty)
            } else {
                self.all_basic(operand.ty, Basic::is_ordered)
            };
            if is_defined {
                continue;
            }
            let is_incomparable = is_equality && operand.mode != Mode::Nil;
            let undefined =
                format!("operator {op} not defined on {}", self.type_string(operand.ty));
            let reason =
                if is_incomparable { self.why_incomparable(operand.ty) } else { undefined };
            return self.fail(span, format!("invalid operation: {} ({reason})", self.quote(span)));
        }

        // A comparison that is made at run time needs typed operands.
        if left.value.is_none() || right.value.is_none() {
            for operand in [left, right] {
                self.demand_type(operand, operand.ty.defaulted())?;
            }
        }
        Some(())
    }

    fn shift<'a>(
        &mut self,
        expr: &'a Expr,
        op: BinaryOp,
        left: Operand,
        mut count: Operand,
    ) -> Option<Operand<'a>> {
        // An untyped shift within a shift is judged when it is settled.
        let is_untyped_number = left.ty.is_untyped() && self.all_basic(left.ty, Basic::is_numeric);
        let is_whole = is_untyped_number
            && left.value.as_ref().is_none_or(|value| value.to_integer().is_some());
        if !is_whole && !self.all_basic(left.ty, Basic::is_integer) {
            return self.reject(&left, "invalid operation: shifted operand {} must be integer");
        }
        if count.value.as_ref().is_some_and(Constant::is_negative) {
            return self.reject(&count, "invalid operation: negative shift count {}");
        }
        self.demand_type(&mut count, TypeId::UINT)?;
        let is_whole = count.value.as_ref().is_some_and(|count| count.to_integer().is_some());
        if !(is_whole && left.value.is_some() || self.all_basic(count.ty, Basic::is_integer)) {
            return self.reject(&count, "invalid operation: shift count {} must be integer");
        }
        if count.value.is_none()
            && self.is_older(count.expr.span, 13)
            && self.all_basic(count.ty, Basic::is_signed)
        {
            self.require_version(count.expr.span, 13, "signed shift count");
        }

        // In `1 << n` the 1 stays untyped, until its context settles the type of the whole shift.
        let (Some(value), Some(count)) = (&left.value, &count.value) else {
            return Some(Operand::value(expr, left.ty));
        };

        let ty =
            if self.all_basic(left.ty, Basic::is_integer) { left.ty } else { TypeId::UNTYPED_INT };
        self.folded(expr, ty, value.shift(op, count))
    }
}
