//! Comparisons.
//!
//! Equality of anything larger than a scalar is a chain of tests, each of which leaves at a difference:
//!
//! ```text
//! a == b, of struct{ name string; n int }        unless len(a.name) == len(b.name) goto differ
//!                                                unless a.n == b.n goto differ
//!                                                unless memequal(a.name, b.name) goto differ
//! ```

use gol_runtime::abi::entries;
use gol_runtime::bind::Native;

use crate::check::Mode;
use crate::ir::{Binary, Block, Compare, Op, Scalar, Value};
use crate::lower::{Lowerer, Operand};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr};
use crate::types::{Basic, TypeId, TypeKind};

/// A larger struct is compared by the runtime, and not field by field.
const INLINE_STRUCT: usize = 256;

impl Lowerer<'_> {
    pub fn comparison(&mut self, op: BinaryOp, at: Span, left: &Expr, right: &Expr) -> Value {
        let is_nil = |expr: &Expr| self.m.checker.info.mode(expr.id) == Mode::Nil;
        if is_nil(left) || is_nil(right) {
            // Whatever can be nil is so when its first word is.
            let other = if is_nil(right) { left } else { right };
            let first_word = self.expr(other).scalar();
            let op = if op == BinaryOp::Eq { Compare::Eq } else { Compare::Ne };
            return self.b.compare_with(op, first_word, 0);
        }

        let left = self.borrowed_value(left);
        let right = self.borrowed_value(right);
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
        let op = match (self.basic(left.ty).is_some_and(Basic::is_unsigned), or_equal) {
            (true, true) => Compare::UnsignedLe,
            (true, false) => Compare::UnsignedLt,
            (false, true) => Compare::Le,
            (false, false) => Compare::Lt,
        };
        if !self.is_string(left.ty) {
            return self.b.compare(op, left.scalar(), right.scalar());
        }

        // `a < b` is `cmpstring(a, b) < 0`.
        let args = [&left.parts[..], &right.parts].concat();
        let order = self.native(&entries::cmpstring, &args, &[Scalar::I64])[0];
        self.b.compare_with(op, order, 0)
    }

    pub fn equal(&mut self, left: Operand, right: Operand) -> Value {
        let is_scalar = matches!(
            self.kind(left.ty),
            TypeKind::Basic(_) | TypeKind::Pointer(_) | TypeKind::Chan(..)
        );
        if is_scalar && let (&[a], &[b]) = (&left.parts[..], &right.parts[..]) {
            let a = self.remainder_as_mask(a, b).unwrap_or(a);
            return self.b.compare(Compare::Eq, a, b);
        }

        let differ = self.b.new_block();
        let done = self.b.new_block();
        self.require_equal(left, right, differ);
        self.boolean_from(differ, done)[0]
    }

    /// `x % 2 == 0` needs only the low bits, whatever the sign.
    fn remainder_as_mask(&mut self, remainder: Value, compared: Value) -> Option<Value> {
        let function = &self.b.function;
        let inst = &function[remainder];
        if inst.op != Op::Binary(Binary::Rem) || function.constant(compared) != Some(0) {
            return None;
        }
        let x = inst.args[0];
        let divisor =
            function.constant(inst.args[1]).filter(|divisor| divisor.is_power_of_two())?;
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

        let ty = left.ty;
        let repr = self.m.repr(ty);
        match self.kind(ty) {
            _ if repr.in_memory() && repr.is_plain => {
                let args = [left.scalar(), right.scalar(), self.b.int(repr.size as i64)];
                self.require_native(&entries::memequal, &args, differ);
            }
            TypeKind::Struct(_) if repr.size <= INLINE_STRUCT => {
                self.require_equal_members(left, right, differ)
            }
            _ if repr.in_memory() => {
                let args = [self.descriptor(ty), left.scalar(), right.scalar()];
                self.require_native(&entries::equal, &args, differ);
            }
            TypeKind::Basic(Basic::String) => {
                self.require_same(left.parts[1], right.parts[1], differ);
                self.require_equal_bytes(&left.parts, &right.parts, differ)
            }
            TypeKind::Struct(_) | TypeKind::Array(..) => {
                self.require_equal_members(left, right, differ)
            }
            _ => {
                for (&a, &b) in left.parts.iter().zip(&right.parts) {
                    self.require_same(a, b, differ);
                }
            }
        }
    }

    /// The offset and type of each field or element that counts in a comparison.
    fn compared_members(&mut self, ty: TypeId) -> Vec<(usize, TypeId)> {
        if let TypeKind::Struct(fields) = self.kind(ty) {
            let offsets = self.m.checker.field_offsets(ty);
            let fields = fields.iter().zip(offsets.iter());
            let named = fields.filter(|(field, _)| !field.name.symbol.is_blank());
            return named.map(|(field, &offset)| (offset as usize, field.ty)).collect();
        }
        let elem = self.elem(ty);
        let offsets = (0..self.size_of(ty)).step_by(self.size_of(elem).max(1));
        offsets.map(|offset| (offset, elem)).collect()
    }

    fn require_equal_members(&mut self, left: Operand, right: Operand, differ: Block) {
        let members = self.compared_members(left.ty);
        // Where no comparison can panic, their order does not show, and the bytes of strings can wait.
        let may_reorder =
            members.iter().all(|&(_, ty)| self.basic(ty).is_some() || self.m.repr(ty).is_plain);

        let left = self.place_of(left);
        let right = self.place_of(right);
        let mut strings = Vec::new();
        for (offset, ty) in members {
            let places = [&left, &right].map(|whole| self.member(whole, offset, ty));
            let [left, right] = places.map(|place| self.load(&place));
            if may_reorder && self.is_string(ty) {
                self.require_same(left.parts[1], right.parts[1], differ);
                strings.push((left, right));
            } else {
                self.require_equal(left, right, differ);
            }
        }
        for (left, right) in strings {
            self.require_equal_bytes(&left.parts, &right.parts, differ);
        }
    }

    /// Goes on if two scalars are equal.
    pub fn require_same(&mut self, left: Value, right: Value, differ: Block) {
        let same = self.b.compare(Compare::Eq, left, right);
        self.b.guard(same, differ);
    }

    fn require_native(&mut self, test: &'static Native, args: &[Value], differ: Block) {
        let holds = self.native(test, args, &[Scalar::I8])[0];
        self.b.guard(holds, differ);
    }

    /// ```text
    /// unless type(a) == type(b) goto differ
    /// if type(a) != nil { unless ifaceeq(type(a), a.data, b.data) goto differ }
    /// ```
    fn require_equal_interfaces(&mut self, left: Operand, right: Operand, differ: Block) {
        // Against a known pointer or integer, as in `err == io.EOF`, the two words say it all.
        let holds_known_word = |value: &Operand| {
            let tab = self.b.function.symbol(value.scalar());
            let held = tab.and_then(|tab| self.m.statics.type_of_tab(tab));
            held.is_some_and(|held| held.direct && held.plain)
        };
        if left.ty == right.ty && (holds_known_word(&left) || holds_known_word(&right)) {
            self.require_same(left.parts[0], right.parts[0], differ);
            return self.require_same(left.parts[1], right.parts[1], differ);
        }

        let equal = self.b.new_block();
        let ty = self.dynamic_type(&left);
        if left.ty == right.ty {
            self.require_same(left.scalar(), right.scalar(), differ);
        } else {
            let other = self.dynamic_type(&right);
            self.require_same(ty, other, differ);
        }
        let holds_value = self.b.compare_with(Compare::Ne, ty, 0);
        self.b.guard(holds_value, equal);
        self.require_native(&entries::ifaceeq, &[ty, left.parts[1], right.parts[1]], differ);
        self.b.enter(equal);
    }

    /// For two strings of the same length.
    fn require_equal_bytes(&mut self, left: &[Value], right: &[Value], differ: Block) {
        // The optimiser compares a constant number of bytes in line.
        let equal = self.b.new_block();
        let function = &self.b.function;
        let constant =
            [left[1], right[1]].into_iter().find(|&len| function.constant(len).is_some());
        if constant.is_some_and(|len| function.constant(len) == Some(0)) {
            return;
        }
        if constant.is_none() {
            // Strings that share their bytes need no look at them.
            let is_elsewhere = self.b.compare(Compare::Ne, left[0], right[0]);
            self.b.guard(is_elsewhere, equal);
        }
        let len = constant.unwrap_or(right[1]);
        self.require_native(&entries::memequal, &[left[0], right[0], len], differ);
        self.b.enter(equal);
    }
}
