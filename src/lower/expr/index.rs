//! Indexing and slicing, and their bounds.

use gol_runtime::abi::{Bounds, Fault};
use smallvec::smallvec;

use crate::ir::{Binary, Compare, Op, Scalar, Value, Values};
use crate::lower::place::{Location, Place};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{TypeId, TypeKind};

/// An integer of any type, as a word.
#[derive(Clone, Copy)]
pub struct Index {
    pub value: Value,
    pub signed: bool,
}

/// The elements of an array, slice or string.
pub struct Sequence {
    pub data: Value,
    pub len: Value,
    /// Only a slice has one.
    pub cap: Option<Value>,
    pub elem: TypeId,
}

impl Lowerer<'_> {
    pub fn word(&mut self, integer: &Operand) -> Index {
        let signed = self.is_signed(integer.ty);
        Index { value: self.b.resize(integer.scalar(), Scalar::I64, signed), signed }
    }

    pub fn index(&mut self, expr: &Expr) -> Index {
        let integer = self.expr(expr);
        self.word(&integer)
    }

    /// Looks through a pointer to an array.
    pub fn sequence(&mut self, place: Place) -> Sequence {
        let place = self.follow(place);
        let elem = self.elem(place.ty);
        if let TypeKind::Array(_, len) = self.kind(place.ty) {
            return Sequence {
                data: self.address(&place),
                len: self.b.int(len as i64),
                cap: None,
                elem,
            };
        }
        let parts = self.load(&place).parts;
        Sequence { data: parts[0], len: parts[1], cap: parts.get(2).copied(), elem }
    }

    /// ```text
    /// s[i]        check i < len(s), unsigned, which rules out a negative too
    ///             the place at s.data + i * size
    /// ```
    pub fn element(&mut self, base: &Expr, bracket: u32, index: &Expr) -> Place {
        let whole = self.place(base);
        match (self.kind(whole.ty), &whole.location) {
            (TypeKind::Map(..), _) => {
                let map = self.load(&whole);
                self.name_contents(&map, base);
                let key = self.borrowed_value(index);
                self.b.at(bracket);
                return self.map_lookup(&map, key).0;
            }
            // A small array in registers can stay there if the index is constant.
            (TypeKind::Array(elem, len), Location::Scalars(_))
                if let Some(index) =
                    self.m.checker.info.constant(index.id).and_then(|index| index.as_i128())
                    && index < len.into() =>
            {
                let offset = index as usize * self.size_of(elem);
                return self.member(&whole, offset, elem);
            }
            _ => {}
        }

        let index = self.index(index);
        self.b.at(bracket);
        let sequence = self.sequence(whole);
        self.check_bounds(Bounds::Index, index, sequence.len);
        self.element_at(sequence.data, index.value, sequence.elem)
    }

    pub fn element_at(&mut self, data: Value, index: Value, elem: TypeId) -> Place {
        let size = self.size_of(elem);
        Place::memory(elem, self.b.element(data, index, size))
    }

    pub fn check_bounds(&mut self, kind: Bounds, Index { value, signed }: Index, limit: Value) {
        let op = if kind == Bounds::Index { Compare::UnsignedLt } else { Compare::UnsignedLe };
        let holds = self.b.compare(op, value, limit);
        self.b.effect(Op::Check(Fault::Bounds { kind, signed }), &[holds, value, limit]);
    }

    /// ```text
    /// s[low:high:max]        check max <= cap(s), then high <= max, then low <= high
    ///                        (s.data + low * size, high - low, max - low)
    /// ```
    ///
    /// Each check names its kind, since Go has a message for each.
    pub fn slice(&mut self, base: &Expr, bracket: u32, bounds: [Option<&Expr>; 3]) -> Values {
        self.hoist(base);
        for bound in bounds.into_iter().flatten() {
            self.hoist_bound(bound);
        }
        let whole = self.place(base);
        let is_string = self.is_string(whole.ty);
        let [low, high, max] = bounds.map(|bound| bound.map(|bound| self.index(bound)));
        self.b.at(bracket);
        let Sequence { data, len, cap, elem } = self.sequence(whole);

        let mut end = cap.unwrap_or(len);
        if let Some(max) = max {
            let kind = if cap.is_some() { Bounds::MaxCapacity } else { Bounds::MaxLength };
            self.check_bounds(kind, max, end);
            end = max.value;
        }
        if let Some(high) = high {
            let kind = match (max, cap) {
                (Some(_), _) => Bounds::HighOfThree,
                (None, Some(_)) => Bounds::HighCapacity,
                (None, None) => Bounds::HighLength,
            };
            self.check_bounds(kind, high, end);
        }

        let mut parts: Values = smallvec![data, high.map_or(len, |high| high.value)];
        if !is_string {
            parts.push(end);
        }
        let Some(low) = low else { return parts };
        let kind = if max.is_some() { Bounds::LowOfThree } else { Bounds::Low };
        self.check_bounds(kind, low, parts[1]);
        for count in &mut parts[1..] {
            *count = self.b.binary(Binary::Sub, *count, low.value);
        }

        // An empty tail must not point past its array, at what the collector would take for another object.
        let is_empty = self.b.compare_with(Compare::Eq, parts[parts.len() - 1], 0);
        let zero = self.b.int(0);
        let start = self.b.select(is_empty, zero, low.value);
        let size = self.size_of(elem);
        parts[0] = self.b.index(data, start, size);
        parts
    }

    /// Go's compiler works out each bound in its turn, unless it is a mere name. Lexers rely on that in
    /// `l.text[l.offset:l.scan()]`.
    fn hoist_bound(&mut self, bound: &Expr) {
        let is_name = match bound.unparen().kind {
            ExprKind::Ident(_) => true,
            ExprKind::Selector { .. } => {
                self.m.checker.info.selection(bound.unparen().id).is_none()
            }
            _ => false,
        };
        if !is_name {
            let value = self.evaluate(bound);
            self.evaluated.insert(bound.id, value);
        }
    }
}
