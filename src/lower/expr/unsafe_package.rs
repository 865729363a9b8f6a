//! Package `unsafe`.

use gol_runtime::abi::{Fault, Made};
use smallvec::smallvec;

use crate::check::Builtin;
use crate::ir::{Binary, Compare, Op, Scalar, Unary, Value, Values};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::TypeId;

impl Lowerer<'_> {
    /// A `Sizeof`, `Alignof` or `Offsetof` that only an instance of generic code can answer.
    pub fn measure(&mut self, builtin: Builtin, operand: &Expr) -> Value {
        let operand = operand.unparen();
        let ty = self.type_of(operand.id);
        let bytes = match (builtin, &operand.kind) {
            (Builtin::Offsetof, ExprKind::Selector { base, .. }) => {
                let whole = self.type_of(base.id);
                let selection = self.m.checker.info.selection(operand.id);
                let field = selection.expect("the checker demands a field").member.clone();
                self.m.checker.offset_of(whole, &field)
            }
            (Builtin::Alignof, _) => self.m.checker.align_of(ty),
            _ => self.m.checker.size_of(ty),
        };
        self.b.int(bytes as i64)
    }

    /// `unsafe.Pointer(address)`. Where the expression only moves one pointer, that stays a pointer
    /// throughout: its variable need not escape, and no collection meets just a sum that is out of bounds.
    ///
    /// ```text
    /// unsafe.Pointer(uintptr(p) + a - b)        p + (0 + a - b)
    /// ```
    pub fn pointer_at(&mut self, address: Value) -> Value {
        let mut pointers = Vec::new();
        let mut numbers = Vec::new();
        let mut pending = vec![(address, Binary::Add)];
        while let Some((term, sign)) = pending.pop() {
            let opposite = if sign == Binary::Add { Binary::Sub } else { Binary::Add };
            match (self.b.function[term].op, &self.b.function[term].args[..]) {
                (Op::Binary(Binary::Add), &[a, b]) => pending.extend([(a, sign), (b, sign)]),
                (Op::Binary(Binary::Sub), &[a, b]) => pending.extend([(a, sign), (b, opposite)]),
                (Op::Unary(Unary::Bitcast), &[source]) if self.is_pointer_operand(source) => {
                    pointers.push((source, sign))
                }
                _ => numbers.push((term, sign)),
            }
        }

        let [(pointer, Binary::Add)] = pointers[..] else {
            return self.b.reinterpret(address, Scalar::Ptr);
        };
        let zero = self.b.int(0);
        let distance =
            numbers.into_iter().fold(zero, |sum, (term, sign)| self.b.binary(sign, sum, term));
        self.b.index(pointer, distance, 1)
    }

    /// The `p` of an operand that is `uintptr(p)`.
    pub fn pointer_behind(&self, operand: &Operand) -> Option<Operand> {
        let &[address] = &operand.parts[..] else { return None };
        let inst = &self.b.function[address];
        let is_conversion =
            inst.op == Op::Unary(Unary::Bitcast) && self.is_pointer_operand(inst.args[0]);
        is_conversion.then(|| Operand::new(TypeId::UNSAFE_POINTER, &inst.args))
    }

    /// Whether it is the `p` of a `uintptr(p)`, and not the word of a `uintptr` that was in memory.
    fn is_pointer_operand(&self, value: Value) -> bool {
        self.b.type_of(value) == Scalar::Ptr && self.loaded_addresses.binary_search(&value).is_err()
    }

    /// `unsafe.Slice(first, len)` or `unsafe.String(first, len)`
    pub fn sequence_at(&mut self, made: Made, first: &Operand, len: &Operand) -> Values {
        let elem = self.elem(first.ty);
        let size = self.size_of(elem);
        let data = first.scalar();
        let len = self.word(len).value;

        let is_natural = self.b.compare_with(Compare::UnsignedLe, len, i64::MAX as u64);
        self.b.check(is_natural, Fault::Length(made));

        let is_empty = self.b.compare_with(Compare::Eq, len, 0);
        let has_data = self.b.compare_with(Compare::Ne, data, 0);
        let is_backed = self.b.binary(Binary::Or, is_empty, has_data);
        self.b.check(is_backed, Fault::NilData(made));

        // The elements must end before memory does. The test is of the last byte's address.
        if let Some(most) = u64::MAX.checked_div(size as u64) {
            let has_size = self.b.compare_with(Compare::UnsignedLe, len, most);
            self.b.check(has_size, Fault::Length(made));

            let bytes = self.b.binary_with(Binary::Mul, len, size as u64);
            let distance = self.b.binary_with(Binary::Sub, bytes, 1);
            let last = self.b.index(data, distance, 1);
            let ascends = self.b.compare(Compare::UnsignedLe, data, last);
            let fits = self.b.binary(Binary::Or, is_empty, ascends);
            self.b.check(fits, Fault::Length(made));
        }

        match made {
            Made::Slice => smallvec![data, len, len],
            Made::String => smallvec![data, len],
        }
    }
}
