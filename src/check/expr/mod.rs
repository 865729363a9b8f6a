//! Expressions. Checking one yields an [`Operand`], or nothing if an error has been reported in it.

mod assign;
mod builtin;
mod call;
mod composite;
mod index;
mod interface;
mod names;
mod operators;
mod qualified;
mod selector;
mod types;
mod unsafe_package;
mod untyped;
mod variables;

use std::sync::Arc;

pub(crate) use assign::Usage;
pub(crate) use untyped::wider_untyped;

use super::generic::Generic;
use super::{Checker, Constant, Mode, ObjectId};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, FuncLit, Literal};
use crate::types::{TypeId, TypeKind};

/// An expression that has been checked, or one of the values of a call that has several.
#[derive(Clone)]
pub(crate) struct Operand<'a> {
    pub expr: &'a Expr,
    pub mode: Mode,
    pub ty: TypeId,
    /// Of a constant.
    pub value: Option<Constant>,
    pub generic: Option<Box<Generic>>,
}

impl<'a> Operand<'a> {
    pub fn new(expr: &'a Expr, mode: Mode, ty: TypeId) -> Operand<'a> {
        Operand { expr, mode, ty, value: None, generic: None }
    }

    pub fn value(expr: &'a Expr, ty: TypeId) -> Operand<'a> {
        Operand::new(expr, Mode::Value, ty)
    }

    pub fn constant(expr: &'a Expr, ty: TypeId, value: Constant) -> Operand<'a> {
        Operand { value: Some(value), ..Operand::new(expr, Mode::Constant, ty) }
    }

    /// Makes it a use of a generic `object`, whose type mentions `params`.
    fn await_type_args(&mut self, object: ObjectId, params: Arc<[TypeId]>) {
        let generic =
            Generic { object, name: self.expr.id, params, ty: self.ty, written: Vec::new() };
        self.generic = Some(Box::new(generic));
    }
}

impl Checker {
    /// Checks an expression that must have exactly one value.
    pub(crate) fn value<'a>(&mut self, expr: &'a Expr) -> Option<Operand<'a>> {
        let operand = self.any_expr(expr, None)?;
        self.as_value(operand, None)
    }

    /// Checks an expression of any kind. `implied` is the type of a composite literal that omits its own.
    pub(crate) fn any_expr<'a>(
        &mut self,
        expr: &'a Expr,
        implied: Option<TypeId>,
    ) -> Option<Operand<'a>> {
        self.depth += 1;
        let operand = self.expr_by_kind(expr, implied);
        self.depth -= 1;
        let operand = operand.filter(|operand| self.is_usable(expr.span, operand));

        let node = self.info.node_mut(expr.id);
        let Some(operand) = operand else {
            node.mode = Mode::Invalid;
            node.ty = TypeId::INVALID;
            return None;
        };
        node.mode = operand.mode;
        node.ty = operand.ty;
        if let Some(value) = &operand.value {
            self.info.set_constant(expr.id, value.clone());
        }
        Some(operand)
    }

    /// Whether the code around an operand is worth checking. If not, an error has been reported.
    fn is_usable(&mut self, span: Span, operand: &Operand) -> bool {
        self.is_within_type_limits(span, operand.ty)
            && operand.value.as_ref().is_none_or(|value| self.is_within_string_limit(span, value))
            && (self.valid(operand.ty).is_some() || self.is_usable_though_invalid(operand))
    }

    /// A type keeps its shape around an error, and a function can still have its calls checked, and
    /// a call its other results.
    fn is_usable_though_invalid(&self, operand: &Operand) -> bool {
        operand.mode == Mode::Type
            || operand.generic.is_none()
                && matches!(self.types.kind(operand.ty), TypeKind::Func(_) | TypeKind::Tuple(_))
    }

    fn expr_by_kind<'a>(&mut self, expr: &'a Expr, implied: Option<TypeId>) -> Option<Operand<'a>> {
        match &expr.kind {
            ExprKind::Ident(ident) => self.identifier(expr, *ident),
            ExprKind::Literal(literal) => self.literal(expr, literal),
            ExprKind::Composite { ty, elements } => {
                self.composite(expr, ty.as_deref(), elements, implied)
            }
            ExprKind::Func(literal) => self.func_literal(expr, literal),
            ExprKind::Paren(inner) => {
                let mut inner = self.any_expr(inner, None)?;
                // Type arguments are not inferred through parentheses.
                if inner.mode == Mode::Value && inner.generic.is_some() {
                    inner = self.as_value(inner, None)?;
                }
                Some(Operand { expr, ..inner })
            }
            ExprKind::Selector { base, name } => self.selector(expr, base, *name),
            ExprKind::Index { base, indices, .. } => self.index(expr, base, indices),
            ExprKind::Slice { base, low, high, max, .. } => {
                self.slice(expr, base, [low, high, max].map(Option::as_deref))
            }
            ExprKind::TypeAssert { base, ty } => self.type_assertion(expr, base, ty),
            ExprKind::Call { callee, args, spread } => self.call(expr, callee, args, *spread),
            ExprKind::Star(base) => self.star(expr, base),
            ExprKind::Unary { op, operand } => self.unary(expr, *op, operand),
            ExprKind::Binary { op, left, right, .. } => {
                let left = self.value(left);
                let right = self.value(right);
                self.binary(expr, *op, left?, right?)
            }
            _ => self.type_literal(expr).map(|ty| Operand::new(expr, Mode::Type, ty)),
        }
    }

    fn literal<'a>(&mut self, expr: &'a Expr, literal: &Literal) -> Option<Operand<'a>> {
        match literal {
            Literal::String(_) => {}
            Literal::Rune(_) => self.spellings.note_rune(),
            _ => self.require_version_of_number(expr.span),
        }
        match Constant::from_literal(literal) {
            Ok((value, ty)) => Some(Operand::constant(expr, ty, value)),
            Err(limit) => self.fail(expr.span, limit.to_string()),
        }
    }

    /// Checks expressions whose context has an error, for their own errors and the names that they use.
    pub(crate) fn check_anyway<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            self.any_expr(expr, Some(TypeId::INVALID));
        }
    }

    /// Demands one value. A generic function is instantiated to suit `target`, if that is a function type.
    pub(crate) fn as_value<'a>(
        &mut self,
        mut operand: Operand<'a>,
        target: Option<TypeId>,
    ) -> Option<Operand<'a>> {
        self.demand_single(&operand)?;
        self.valid(operand.ty)?;
        if let Some(generic) = &operand.generic {
            self.valid(target.unwrap_or(TypeId::ANY))?;
            let target = target.filter(|&target| self.signature(target).is_some());
            if target.is_none() && generic.written.is_empty() {
                let span = operand.expr.span;
                return self.fail(
                    span,
                    format!(
                        "cannot use generic function {} without instantiation",
                        self.quote(span)
                    ),
                );
            }
            if target.is_some() {
                self.require_version(operand.expr.span, 21, "implicitly instantiated function");
            }
            self.infer_value(&mut operand, target)?;
        }
        Some(operand)
    }

    /// The same where the `target` is no variable, parameter or result, but an element or a conversion's.
    pub(crate) fn as_value_of<'a>(
        &mut self,
        operand: Operand<'a>,
        target: TypeId,
    ) -> Option<Operand<'a>> {
        let Some(generic) = &operand.generic else { return self.as_value(operand, None) };
        if !self.is_older(operand.expr.span, 27) {
            return self.as_value(operand, Some(target));
        }
        if generic.written.is_empty() && self.signature(target).is_some() {
            self.require_version(operand.expr.span, 27, "implicitly instantiated function here");
            return None;
        }
        self.as_value(operand, None)
    }

    /// Demands one value, which may be a generic function.
    fn demand_single(&mut self, operand: &Operand) -> Option<()> {
        match (operand.mode, self.types.kind(operand.ty)) {
            (Mode::NoValue, _) => self.reject(operand, "{} used as value"),
            (Mode::Builtin(_), _) => self.reject(operand, "{} must be called"),
            (Mode::Type, _) => {
                self.valid(operand.ty).and_then(|_| self.reject(operand, "{} is not an expression"))
            }
            (_, TypeKind::Tuple(_)) => {
                self.valid(operand.ty)?;
                self.reject(operand, "multiple-value {} in single-value context")
            }
            _ => Some(()),
        }
    }

    /// The values of a call that has several.
    pub(crate) fn unpack<'a>(&self, operand: &Operand<'a>) -> Option<Vec<Operand<'a>>> {
        match self.types.kind(operand.ty) {
            TypeKind::Tuple(members) if !members.is_empty() => {
                Some(members.iter().map(|&ty| Operand::value(operand.expr, ty)).collect())
            }
            _ => None,
        }
    }

    fn func_literal<'a>(&mut self, expr: &'a Expr, literal: &FuncLit) -> Option<Operand<'a>> {
        let ty = self.signature_type(&literal.signature);
        let had_effects = self.context.has_effects;
        let closure =
            self.in_block(|this| this.function(None, &literal.signature, ty, Some(&literal.body)));
        self.context.has_effects = had_effects;
        self.info.closures.insert(expr.id, closure);
        Some(Operand::value(expr, ty))
    }

    fn star<'a>(&mut self, expr: &'a Expr, base: &'a Expr) -> Option<Operand<'a>> {
        let base = self.any_expr(base, None)?;
        if base.mode == Mode::Type {
            let base = self.as_value_type(&base)?;
            return Some(Operand::new(expr, Mode::Type, self.types.pointer_to(base)));
        }
        let base = self.as_value(base, None)?;
        match self.core_kind(base.ty) {
            TypeKind::Pointer(pointee) => Some(Operand::new(expr, Mode::Variable, pointee)),
            _ => self.reject(&base, "invalid operation: cannot indirect {}"),
        }
    }

    fn type_assertion<'a>(
        &mut self,
        expr: &'a Expr,
        base: &Expr,
        asserted: &Expr,
    ) -> Option<Operand<'a>> {
        let interface = self.interface_value(base);
        let ty = self.type_expr(asserted);
        self.check_possible(&interface?, asserted, ty, "impossible type assertion")?;
        Some(Operand::value(expr, ty))
    }

    /// Checks the operand of a type assertion or type switch.
    pub(crate) fn interface_value<'a>(&mut self, expr: &'a Expr) -> Option<Operand<'a>> {
        let operand = self.value(expr)?;
        if self.is_interface(operand.ty) {
            return Some(operand);
        }
        let error =
            Diagnostic::new(expr.span, format!("{} is not an interface", self.describe(&operand)));
        let hint = format!("convert it first: any({})", self.quote(expr.span));
        self.fail_with(if self.types.is_param(operand.ty) { error.with_hint(hint) } else { error })
    }

    /// Sees that `interface` could hold a `ty`.
    pub(crate) fn check_possible(
        &mut self,
        interface: &Operand,
        written: &Expr,
        ty: TypeId,
        title: &str,
    ) -> Option<()> {
        self.valid(ty)?;
        if self.types.is_param(ty)
            || self.is_interface(ty)
            || self.missing_method(ty, interface.ty).is_none()
        {
            return Some(());
        }

        let title = format!(
            "{title}: {} cannot have dynamic type {}",
            self.describe(interface),
            self.type_string(ty)
        );
        let error =
            self.explain_missing_method(Diagnostic::new(written.span, title), ty, interface.ty);
        self.fail_with(error)
    }
}
