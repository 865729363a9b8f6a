//! Package `unsafe`.

use gol_runtime::abi::{Fault, Made};
use smallvec::smallvec;

use crate::check::Builtin;
use crate::ir::{Binary, Compare, Value, Values};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{Expr, ExprKind};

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
