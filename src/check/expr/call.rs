//! Calls and conversions.

use super::{Operand, Usage};
use crate::check::constant::Unrepresentable;
use crate::check::{Checker, Constant, Mode};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::Expr;
use crate::types::{Basic, Signature, TypeId, TypeKind};

impl Checker {
    pub(super) fn call<'a>(
        &mut self,
        expr: &'a Expr,
        callee: &'a Expr,
        args: &'a [Expr],
        spread: Option<Span>,
    ) -> Option<Operand<'a>> {
        let Some(callee) = self.any_expr(callee, None) else {
            self.check_anyway(args);
            return None;
        };

        let result = match callee.mode {
            Mode::Type => return self.conversion(expr, &callee, args, spread),
            Mode::Builtin(builtin) => self.builtin(expr, callee.expr.span, builtin, args, spread),
            _ => self.function_call(expr, callee, args, spread),
        };
        self.context.has_effects |=
            result.as_ref().is_none_or(|result| result.mode != Mode::Constant);
        result
    }

    fn function_call<'a>(
        &mut self,
        expr: &'a Expr,
        mut callee: Operand,
        args: &[Expr],
        spread: Option<Span>,
    ) -> Option<Operand<'a>> {
        let Some(mut signature) = self.signature(callee.ty) else {
            self.check_anyway(args);
            self.demand_single(&callee)?;
            return self.reject(&callee, "invalid operation: cannot call non-function {}");
        };

        let mut operands = self.arguments(args)?;
        if let Some(spread) = spread {
            if !signature.is_variadic {
                return self.fail(
                    spread,
                    format!(
                        "cannot use ... in call to non-variadic {}",
                        self.quote(callee.expr.span)
                    ),
                );
            }
            if operands.len() != args.len() {
                return self.fail(spread, "cannot use ... with a call that has several values");
            }
        }
        self.check_argument_count(expr, &callee, &signature, &operands, spread.is_some())?;
        if callee.generic.is_some() || operands.iter().any(|operand| operand.generic.is_some()) {
            self.infer_call(expr.span, &mut callee, &mut operands, spread.is_some())?;
            signature = self.signature(callee.ty)?;
        }

        for (index, operand) in operands.iter_mut().enumerate() {
            let param = self.parameter_type(&signature, index, spread.is_some());
            self.assign(operand, param, Usage::ArgumentTo(callee.expr.span));
        }
        let mode = if signature.results.is_empty() { Mode::NoValue } else { Mode::Value };
        Some(Operand::new(expr, mode, self.types.tuple(&signature.results)))
    }

    /// The values passed, among which may be generic functions. A lone call passes all of its own.
    pub(super) fn arguments<'a>(&mut self, args: &'a [Expr]) -> Option<Vec<Operand<'a>>> {
        let mut operands = Vec::with_capacity(args.len());
        for arg in args {
            let Some(operand) = self.any_expr(arg, None) else { continue };
            if let Some(unpacked) = self.unpack(&operand).filter(|_| args.len() == 1) {
                return self.valid(operand.ty).map(|_| unpacked);
            }
            operands
                .extend(self.demand_single(&operand).and(self.valid(operand.ty)).map(|_| operand));
        }
        (operands.len() == args.len()).then_some(operands)
    }

    fn check_argument_count(
        &mut self,
        call: &Expr,
        callee: &Operand,
        signature: &Signature,
        args: &[Operand],
        is_spread: bool,
    ) -> Option<()> {
        let is_open = signature.is_variadic && !is_spread;
        let needed = signature.params.len() - usize::from(is_open);
        let (span, amount) = match args.get(needed) {
            Some(extra) if !is_open => (extra.expr.span, "too many"),
            None if args.len() < needed => (call.span.last_byte(), "not enough"),
            _ => return Some(()),
        };

        let error = Diagnostic::new(
            span,
            format!("{amount} arguments in call to {}", self.quote(callee.expr.span)),
        );
        let error =
            error.with_label(self.have_and_want(args, &signature.params, signature.is_variadic));
        self.fail_with(
            match self.info.object(callee.expr.id).filter(|&object| self.is_in_program(object)) {
                Some(object) => error.with_secondary(self.object(object).span, "declared here"),
                None => error,
            },
        )
    }

    /// The type that the argument at `index` is assigned to.
    pub(crate) fn parameter_type(
        &self,
        signature: &Signature,
        index: usize,
        is_spread: bool,
    ) -> TypeId {
        let last = signature.params.len() - 1;
        let param = signature.params[index.min(last)];
        match *self.types.kind(param) {
            TypeKind::Slice(elem) if signature.is_variadic && !is_spread && index >= last => elem,
            _ => param,
        }
    }

    fn conversion<'a>(
        &mut self,
        expr: &'a Expr,
        callee: &Operand,
        args: &[Expr],
        spread: Option<Span>,
    ) -> Option<Operand<'a>> {
        let (Some(target), [arg], None) = (self.as_value_type(callee), args, spread) else {
            self.check_anyway(args);
            self.valid(callee.ty).filter(|_| callee.generic.is_none())?;
            let problem = match args.len() {
                0 => "missing argument",
                1 => "invalid use of ...",
                _ => "too many arguments",
            };
            return self.fail(
                expr.span,
                format!("{problem} in conversion to {}", self.type_string(callee.ty)),
            );
        };

        let operand = self.any_expr(arg, None)?;
        let mut operand = self.as_value_of(operand, target)?;
        let constant_type = self.basic(target).filter(|&basic| basic != Basic::UnsafePointer);
        if let (Some(value), Some(basic)) = (&operand.value, constant_type) {
            return match self.convert_constant(value, operand.ty, basic) {
                Ok(value) => Some(Operand::constant(expr, target, value)),
                Err(why) => self.report_unrepresentable(&operand, target, why),
            };
        }

        // A constant becomes a type parameter only if it can become each of its types.
        if let Some(value) = operand.value.clone().filter(|_| self.types.is_param(target)) {
            let basics = self.underlying_types(target).into_iter().filter_map(TypeId::as_basic);
            for basic in basics.filter(|&basic| basic != Basic::UnsafePointer) {
                if let Err(why) = self.convert_constant(&value, operand.ty, basic) {
                    return self.report_unrepresentable(&operand, target, why);
                }
            }
        }

        // A constant that is no value of the target, like the string in `[]byte("a")`, has its default type.
        let takes_default =
            operand.value.as_ref().is_some_and(|value| self.represent(value, target).is_err());
        let untyped_target = if takes_default { operand.ty.defaulted() } else { target };
        let is_constant_of_target = operand.value.is_some() && !takes_default;
        self.demand_type(&mut operand, untyped_target)?;
        if is_constant_of_target || self.convertible_to(operand.ty, target) {
            self.note_conversion(operand.ty, target);
            self.note_if_cast(expr.span, operand.ty, target);
            self.note_layout_use(expr.span, arg, operand.ty, target);
            self.require_version_of_conversion(expr.span, operand.ty, target);
            return Some(Operand::value(expr, target));
        }

        let title = format!(
            "cannot convert {} to type {}",
            self.describe(&operand),
            self.type_string(target)
        );
        let error =
            self.explain_missing_method(Diagnostic::new(arg.span, title), operand.ty, target);
        let hint = self.advice_on_value(&operand, target);
        self.fail_with(error.or_hint(hint))
    }

    fn require_version_of_conversion(&mut self, span: Span, from: TypeId, to: TypeId) {
        if !self.is_older(span, 20) || !matches!(self.core_kind(from), TypeKind::Slice(_)) {
            return;
        }
        match self.core_kind(to) {
            TypeKind::Array(..) => self.require_version(span, 20, "conversion of slice to array"),
            TypeKind::Pointer(_) => {
                self.require_version(span, 17, "conversion of slice to array pointer")
            }
            _ => {}
        }
    }

    fn convert_constant(
        &mut self,
        value: &Constant,
        from: TypeId,
        to: Basic,
    ) -> Result<Constant, Unrepresentable> {
        if to.is_string() && self.all_basic(from, Basic::is_integer) {
            let code = value.as_i128().and_then(|code| u32::try_from(code).ok());
            let rune = code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
            return Ok(Constant::String(rune.to_string().as_bytes().into()));
        }
        value.represent(to)
    }
}
