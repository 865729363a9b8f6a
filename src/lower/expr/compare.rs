//! Comparisons.

use gol_runtime::abi::entries;

use crate::check::Mode;
use crate::ir::{Binary, Block, Compare, Op, Scalar, Value};
use crate::lower::{Lowerer, Operand};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr};
use crate::types::{Basic, TypeKind};

/// A larger struct is compared by the runtime, and not field by field.
const INLINE_STRUCT: usize = 256;

impl Lowerer<'_> {
    pub fn comparison(&mut self, op: BinaryOp, at: Span, left: &Expr, right: &Expr) -> Value {
        let is_nil = |expr: &Expr| self.m.checker.info.mode(expr.id) == Mode::Nil;
        if let Some(other) = is_nil(right).then_some(left).or(is_nil(left).then_some(right)) {
            let first_word = self.expr(other).scalar();
            return self.b.compare_with(
                if op == BinaryOp::Eq { Compare::Eq } else { Compare::Ne },
                first_word,
                0,
            );
        }
        let (left, right) = (self.lookup_key(left), self.lookup_key(right));
        self.at(at);
        match op {
            BinaryOp::Eq => self.equal(left, right),
            BinaryOp::Ne => {
                let equal = self.equal(left, right);
                self.b.not(equal)
            }
            BinaryOp::Lt | BinaryOp::Le => self.less(&left, &right, op == BinaryOp::Le),
            _ => self.less(&right, &left, op == BinaryOp::Ge),
        }
    }

    pub fn less(&mut self, left: &Operand, right: &Operand, or_equal: bool) -> Value {
        let (mut a, mut b) = (left.scalar(), right.scalar());
        if self.is_string(left.ty) {
            a = self.native(
                &entries::cmpstring,
                &[&left.parts[..], &right.parts].concat(),
                &[Scalar::I64],
            )[0];
            b = self.b.int(0);
        }
        let op = match (self.basic(left.ty).is_some_and(Basic::is_unsigned), or_equal) {
            (true, true) => Compare::UnsignedLe,
            (true, false) => Compare::UnsignedLt,
            (false, true) => Compare::Le,
            (false, false) => Compare::Lt,
        };
        self.b.compare(op, a, b)
    }

    pub fn equal(&mut self, left: Operand, right: Operand) -> Value {
        let is_scalar = matches!(
            self.kind(left.ty),
            TypeKind::Basic(_) | TypeKind::Pointer(_) | TypeKind::Chan(..)
        );
        if let (true, &[a], &[b]) = (is_scalar, &left.parts[..], &right.parts[..]) {
            let a = self.remainder_as_mask(a, b).unwrap_or(a);
            return self.b.compare(Compare::Eq, a, b);
        }
        let (differ, done) = (self.b.new_block(), self.b.new_block());
        self.require_equal(left, right, differ);
        self.boolean_from(differ, done)[0]
    }

    /// `x % 2 == 0` needs only the low bits, whatever the sign.
    fn remainder_as_mask(&mut self, remainder: Value, compared: Value) -> Option<Value> {
        let function = &self.b.function;
        let (Op::Binary(Binary::Rem), &[x, divisor], Some(0)) =
            (function[remainder].op, &function[remainder].args[..], function.constant(compared))
        else {
            return None;
        };
        let divisor = function.constant(divisor).filter(|divisor| divisor.is_power_of_two())?;
        Some(self.b.binary_with(Binary::And, x, divisor - 1))
    }

    /// Goes on if the values are equal, and to `differ` if not.
    pub fn require_equal(&mut self, left: Operand, right: Operand, differ: Block) {
        match (self.is_interface(left.ty), self.is_interface(right.ty)) {
            (true, true) => return self.require_equal_interfaces(left, right, differ),
            (false, true) => return self.require_equal(right, left, differ),
            (true, false) => {
                let held = self.require_type(&left, right.ty, differ);
                return self.require_equal(held, right, differ);
            }
            (false, false) => {}
        }
        let (ty, repr) = (left.ty, self.m.repr(left.ty));
        let (left, right) = match self.kind(ty) {
            _ if repr.in_memory() && repr.is_plain => {
                let size = self.b.int(repr.size as i64);
                return self.require_native(
                    &entries::memequal,
                    &[left.scalar(), right.scalar(), size],
                    differ,
                );
            }
            TypeKind::Struct(_) if repr.size <= INLINE_STRUCT => {
                (self.place_of(left), self.place_of(right))
            }
            _ if repr.in_memory() => {
                let descriptor = self.descriptor(ty);
                return self.require_native(
                    &entries::equal,
                    &[descriptor, left.scalar(), right.scalar()],
                    differ,
                );
            }
            TypeKind::Basic(Basic::String) => {
                return self.require_equal_strings(&left.parts, &right.parts, differ);
            }
            TypeKind::Struct(_) | TypeKind::Array(..) => {
                (self.place_of(left), self.place_of(right))
            }
            _ => {
                return left
                    .parts
                    .iter()
                    .zip(&right.parts)
                    .for_each(|(&a, &b)| self.require_same(a, b, differ));
            }
        };
        let mut members: Vec<_> = match self.kind(ty) {
            TypeKind::Struct(fields) => {
                let offsets = self.m.checker.field_offsets(ty);
                let named = fields
                    .iter()
                    .zip(offsets.iter())
                    .filter(|(field, _)| !field.name.symbol.is_blank());
                named.map(|(field, &offset)| (offset as usize, field.ty)).collect()
            }
            _ => {
                let elem = self.elem(ty);
                (0..repr.size)
                    .step_by(self.size_of(elem).max(1))
                    .map(|offset| (offset, elem))
                    .collect()
            }
        };
        // Where no comparison can panic, their order does not show, and strings can wait.
        if members.iter().all(|&(_, ty)| self.basic(ty).is_some() || self.m.repr(ty).is_plain) {
            members.sort_by_key(|&(_, ty)| self.is_string(ty));
        }
        for (offset, ty) in members {
            let (left, right) = (self.member(&left, offset, ty), self.member(&right, offset, ty));
            let (left, right) = (self.load(&left), self.load(&right));
            self.require_equal(left, right, differ);
        }
    }

    pub fn require_same(&mut self, left: Value, right: Value, differ: Block) {
        let same = self.b.compare(Compare::Eq, left, right);
        self.b.guard(same, differ);
    }

    fn require_native(
        &mut self,
        test: &'static gol_runtime::bind::Native,
        args: &[Value],
        differ: Block,
    ) {
        let holds = self.native(test, args, &[Scalar::I8])[0];
        self.b.guard(holds, differ);
    }

    fn require_equal_interfaces(&mut self, left: Operand, right: Operand, differ: Block) {
        let holds_known_word = |value: &Operand| {
            let tab = self.b.function.constant(value.scalar());
            let held = tab.and_then(|tab| self.m.statics.type_at(tab as usize));
            held.is_some_and(|held| held.direct && held.plain)
        };
        if left.ty == right.ty && (holds_known_word(&left) || holds_known_word(&right)) {
            return (0..2).for_each(|i| self.require_same(left.parts[i], right.parts[i], differ));
        }
        let equal = self.b.new_block();
        let ty = self.dynamic_type(&left);
        let (a, b) = if left.ty == right.ty {
            (left.scalar(), right.scalar())
        } else {
            (ty, self.dynamic_type(&right))
        };
        self.require_same(a, b, differ);
        let holds_value = self.b.compare_with(Compare::Ne, ty, 0);
        self.b.guard(holds_value, equal);
        self.require_native(&entries::ifaceeq, &[ty, left.parts[1], right.parts[1]], differ);
        self.b.enter(equal);
    }

    fn require_equal_strings(&mut self, left: &[Value], right: &[Value], differ: Block) {
        self.require_same(left[1], right[1], differ);
        let (equal, function) = (self.b.new_block(), &self.b.function);
        let constant =
            [left[1], right[1]].into_iter().find(|&len| function.constant(len).is_some());
        if constant.is_some_and(|len| function.constant(len) == Some(0)) {
            return;
        }
        if constant.is_none() {
            let is_elsewhere = self.b.compare(Compare::Ne, left[0], right[0]);
            self.b.guard(is_elsewhere, equal);
        }
        let len = constant.unwrap_or(right[1]);
        self.require_native(&entries::memequal, &[left[0], right[0], len], differ);
        self.b.enter(equal);
    }
}
