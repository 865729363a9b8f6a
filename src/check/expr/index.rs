//! Index and slice expressions.

use super::{Operand, Usage};
use crate::check::{Checker, Constant, Mode};
use crate::syntax::ast::Expr;
use crate::types::{Basic, TypeId, TypeKind};

impl Checker {
    pub(super) fn index<'a>(
        &mut self,
        expr: &'a Expr,
        base: &'a Expr,
        indices: &[Expr],
    ) -> Option<Operand<'a>> {
        let base = match self.any_expr(base, None) {
            Some(base) if base.generic.is_some() => {
                return self.apply_type_args(expr, base, indices);
            }
            Some(base) if base.mode == Mode::Type => {
                self.valid(base.ty).and_then(|_| self.reject(&base, "{} is not a generic type"))
            }
            base => base.and_then(|base| self.as_value(base, None)),
        };

        let map_parts = |_: &mut Checker, kind| {
            if let TypeKind::Map(key, elem) = kind { Some((key, elem)) } else { None }
        };
        let (Some(mut base), [index]) = (base.clone(), indices) else {
            self.check_anyway(indices);
            return base.and_then(|_| {
                self.fail(indices[1].span, "invalid operation: more than one index")
            });
        };
        if let Some((key, elem)) = self.common(base.ty, map_parts) {
            self.assign_expr(index, key, Usage::In("map index"));
            return Some(Operand::new(expr, Mode::MapIndex, elem));
        }

        // A type parameter may stand for several kinds of list, and the most restrictive one counts.
        let mut is_addressable = base.mode == Mode::Variable || !self.may_be_array(base.ty);
        let mut shortest = string_length(&base);
        let elem = self.common(base.ty, |this, kind| match kind {
            TypeKind::Basic(basic) if basic.is_string() => {
                is_addressable = false;
                Some(TypeId::BYTE)
            }
            TypeKind::Slice(elem) => Some(elem),
            _ => this.array_or_pointee(&kind).map(|(elem, len)| {
                shortest = Some(shortest.unwrap_or(len).min(len));
                elem
            }),
        });
        let Some(elem) = elem else {
            self.check_anyway(indices);
            return self.reject(&base, "invalid operation: cannot index {}");
        };
        self.demand_type(&mut base, TypeId::STRING)?;
        self.index_value(index, shortest);
        Some(Operand::new(expr, if is_addressable { Mode::Variable } else { Mode::Value }, elem))
    }

    /// Checks an index or size, which must be below `limit` if it is constant. Yields the constant.
    pub(super) fn index_value(&mut self, expr: &Expr, limit: Option<u64>) -> Option<Option<u64>> {
        let mut index = self.value(expr)?;
        self.as_index(&mut index, limit)
    }

    pub(super) fn as_index(
        &mut self,
        index: &mut Operand,
        limit: Option<u64>,
    ) -> Option<Option<u64>> {
        self.demand_type(index, TypeId::INT)?;
        if !self.all_basic(index.ty, Basic::is_integer) {
            return self.reject(index, "invalid argument: index {} must be integer");
        }

        let Some(value) = index.value.as_ref().and_then(Constant::as_i128) else {
            return Some(None);
        };
        match limit {
            _ if value < 0 => self.reject(index, "invalid argument: index {} must not be negative"),
            _ if value > i64::MAX.into() => {
                self.reject(index, "invalid argument: index {} overflows int")
            }
            Some(limit) if value >= limit.into() => self.fail(
                index.expr.span,
                format!("invalid argument: index {value} out of bounds [0:{limit}]"),
            ),
            _ => Some(Some(value as u64)),
        }
    }

    pub(super) fn slice<'a>(
        &mut self,
        expr: &'a Expr,
        base: &Expr,
        bounds: [Option<&Expr>; 3],
    ) -> Option<Operand<'a>> {
        let sliced = self.value(base).and_then(|base| self.slice_result(base, bounds[2]));
        let limit = sliced.and_then(|sliced| sliced.1).map(|length| length + 1);
        let mut highest = 0;
        for bound in bounds.into_iter().flatten() {
            match self.index_value(bound, limit).flatten() {
                Some(value) if value < highest => {
                    self.error(bound.span, format!("invalid slice indices: {value} < {highest}"))
                }
                Some(value) => highest = value,
                None => {}
            }
        }
        Some(Operand::value(expr, sliced?.0))
    }

    /// The type of a slice of `base`, and the length of `base` if it is constant.
    fn slice_result(
        &mut self,
        mut base: Operand,
        max: Option<&Expr>,
    ) -> Option<(TypeId, Option<u64>)> {
        let kind = self.core_kind(base.ty);
        if let TypeKind::Slice(_) = kind {
            return Some((base.ty, None));
        }
        if self.is_string_or_bytes(base.ty) {
            self.demand_type(&mut base, TypeId::STRING)?;
            return match max {
                Some(max) => self.fail(max.span, "invalid operation: 3-index slice of string"),
                None => Some((base.ty, string_length(&base))),
            };
        }

        let Some((elem, len)) = self.array_or_pointee(&kind) else {
            return self.reject(&base, "cannot slice {}");
        };
        if let TypeKind::Array(..) = kind {
            if base.mode != Mode::Variable {
                return self
                    .reject(&base, "invalid operation: cannot slice unaddressable value {}");
            }
            self.note_address_taken(base.expr);
        }
        Some((self.types.slice_of(elem), Some(len)))
    }
}

fn string_length(operand: &Operand) -> Option<u64> {
    Some(operand.value.as_ref()?.as_bytes()?.len() as u64)
}
