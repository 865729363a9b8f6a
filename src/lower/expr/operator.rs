//! Unary and arithmetic operators.

use gol_runtime::abi::{Fault, entries};
use smallvec::smallvec;

use crate::check::Mode;
use crate::ir::{Binary, Compare, Scalar, Unary, Value, Values};
use crate::lower::{Lowerer, Operand};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::types::{Basic, TypeId};

impl Lowerer<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Expr, whole: &Expr) -> Values {
        let value = match (op, &operand.unparen().kind) {
            (UnaryOp::Address, ExprKind::Composite { elements, .. }) => {
                // A map may have been hoisted.
                if let Some(map) = self.evaluated.remove(&operand.unparen().id) {
                    return smallvec![self.allocate_copy(&map)];
                }
                let ty = self.type_of(operand.id);
                return smallvec![self.new_composite(ty, elements)];
            }
            (UnaryOp::Address, _) => {
                let place = self.place(operand);
                return smallvec![self.address(&place)];
            }
            (UnaryOp::Recv, _) => {
                let channel = self.evaluate(operand);
                self.at(whole.span);
                return self.receive(operand, &channel).0.parts;
            }
            _ => self.expr(operand),
        };

        // A complex number has two parts.
        let apply = |part| match op {
            UnaryOp::Neg => self.b.unary(Unary::Neg, part),
            UnaryOp::Complement => self.b.unary(Unary::Not, part),
            UnaryOp::Not => self.b.not(part),
            _ => part,
        };
        value.parts.into_iter().map(apply).collect()
    }

    pub fn binary(
        &mut self,
        op: BinaryOp,
        at: Span,
        left: &Expr,
        right: &Expr,
        ty: TypeId,
    ) -> Values {
        if op.is_comparison() {
            return smallvec![self.comparison(op, at, left, right)];
        }
        if self.is_string(ty) {
            return self.concatenation(left, right);
        }
        let left = self.expr(left);
        // A constant count need not fit any type.
        let right = match self.m.checker.info.constant(right.id).filter(|_| op.is_shift()) {
            Some(count) => {
                let count = count.as_i128().map_or(64, |count| count.min(64) as i64);
                Operand::new(TypeId::UINT, &[self.b.int(count)])
            }
            None => self.expr(right),
        };
        self.at(at);
        self.arithmetic(op, left, right).parts
    }

    /// Joins all the strings of `a + b + c` at once.
    fn concatenation(&mut self, left: &Expr, right: &Expr) -> Values {
        let mut pending = vec![right, left];
        let mut strings = Vec::new();
        while let Some(expr) = pending.pop() {
            match &expr.unparen().kind {
                ExprKind::Binary { left, right, .. }
                    if self.m.checker.info.mode(expr.id) != Mode::Constant =>
                {
                    pending.extend([&**right, left])
                }
                _ => strings.push(self.expr(expr)),
            }
        }
        self.concatenate(strings)
    }

    /// ```text
    /// a + b            concat2(a, b)
    /// a + b + c        list = [a, b, c], in the frame; concat(list, 3)
    /// ```
    fn concatenate(&mut self, strings: Vec<Operand>) -> Values {
        const STRING: &[Scalar] = &[Scalar::Ptr, Scalar::I64];
        if let [left, right] = &strings[..] {
            let args = [&left.parts[..], &right.parts].concat();
            return self.native(&entries::concat2, &args, STRING);
        }
        let list = self.b.slot(self.m.layout(TypeId::STRING).resized(16 * strings.len()));
        let count = self.b.int(strings.len() as i64);
        self.store_elements(list, TypeId::STRING, strings);
        self.native(&entries::concat, &[list, count], STRING)
    }

    pub fn arithmetic(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        let ty = left.ty;
        let basic = self.basic(ty).expect("arithmetic is on basic types");
        if basic.is_string() {
            return Operand { ty, parts: self.concatenate(vec![left, right]) };
        }
        if basic.is_complex() {
            return Operand { ty, parts: self.complex_arithmetic(op, &left.parts, &right.parts) };
        }

        let a = left.scalar();
        let b = right.scalar();
        let op = match op {
            BinaryOp::Shl | BinaryOp::Shr => {
                return Operand::new(ty, &[self.shift(op, a, basic, &right)]);
            }
            BinaryOp::Div | BinaryOp::Rem if basic.is_integer() => {
                return Operand::new(ty, &[self.divide(op, a, b, basic)]);
            }
            BinaryOp::Div if let Some(factor) = self.exact_reciprocal(b) => {
                return Operand::new(ty, &[self.b.binary(Binary::Mul, a, factor)]);
            }
            BinaryOp::AndNot => {
                let kept = self.b.unary(Unary::Not, b);
                return Operand::new(ty, &[self.b.binary(Binary::And, a, kept)]);
            }
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
            _ => unreachable!("{op} is no arithmetic"),
        };
        Operand::new(ty, &[self.b.binary(op, a, b)])
    }

    /// Multiplying is quicker than dividing, and for a power of two gives the same.
    fn exact_reciprocal(&mut self, divisor: Value) -> Option<Value> {
        let bits =
            self.b.function.constant(divisor).filter(|_| self.b.type_of(divisor) == Scalar::F64)?;
        let reciprocal = f64::from_bits(bits).recip();
        // Its mantissa, the low 52 bits, is zero.
        let is_power_of_two = bits << 12 == 0 && reciprocal.is_normal();
        is_power_of_two.then(|| self.b.constant(Scalar::F64, reciprocal.to_bits()))
    }

    fn divide(&mut self, op: BinaryOp, dividend: Value, divisor: Value, basic: Basic) -> Value {
        let is_valid = self.b.compare_with(Compare::Ne, divisor, 0);
        self.b.check(is_valid, Fault::Divide);
        match (op, basic.is_signed()) {
            (BinaryOp::Rem, true) => self.b.binary(Binary::Rem, dividend, divisor),
            (BinaryOp::Rem, false) => self.b.binary(Binary::UnsignedRem, dividend, divisor),
            (_, false) => self.b.binary(Binary::UnsignedDiv, dividend, divisor),
            (_, true) => self.b.binary(Binary::Div, dividend, divisor),
        }
    }

    /// A machine's shift wraps its count, where Go's shifts everything out.
    ///
    /// ```text
    /// x << n                n < 64 ? x << n : 0
    /// x >> n, x signed      x >> (n < 64 ? n : 63)
    /// ```
    fn shift(&mut self, op: BinaryOp, value: Value, basic: Basic, count: &Operand) -> Value {
        let ty = self.b.type_of(value);
        let count = self.word(count);
        if count.signed {
            let zero = self.b.int(0);
            let is_valid = self.b.compare(Compare::Le, zero, count.value);
            self.b.check(is_valid, Fault::NegativeShift);
        }

        let is_within = self.b.compare_with(Compare::UnsignedLt, count.value, ty.bits().into());
        if op == BinaryOp::Shr && basic.is_signed() {
            let most = self.b.int(i64::from(ty.bits()) - 1);
            let count = self.b.select(is_within, count.value, most);
            return self.b.binary(Binary::Shr, value, count);
        }
        let op = if op == BinaryOp::Shl { Binary::Shl } else { Binary::UnsignedShr };
        let shifted = self.b.binary(op, value, count.value);
        let zero = self.b.constant(ty, 0);
        self.b.select(is_within, shifted, zero)
    }

    fn complex_arithmetic(&mut self, op: BinaryOp, left: &[Value], right: &[Value]) -> Values {
        if let BinaryOp::Add | BinaryOp::Sub = op {
            let op = if op == BinaryOp::Add { Binary::Add } else { Binary::Sub };
            return left
                .iter()
                .zip(right)
                .map(|(&left, &right)| self.b.binary(op, left, right))
                .collect();
        }

        // As in Go, a complex64 is multiplied and divided at double precision.
        let ty = self.b.type_of(left[0]);
        let [a, b, c, d] =
            [left[0], left[1], right[0], right[1]].map(|part| self.resize_float(part, Scalar::F64));
        let parts = if op == BinaryOp::Div {
            self.native(&entries::complexdiv, &[a, b, c, d], &[Scalar::F64; 2])
        } else {
            // (a + bi)(c + di) = (ac - bd) + (ad + bc)i
            let [ac, bd, ad, bc] =
                [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.b.binary(Binary::Mul, x, y));
            smallvec![self.b.binary(Binary::Sub, ac, bd), self.b.binary(Binary::Add, ad, bc)]
        };
        parts.into_iter().map(|part| self.resize_float(part, ty)).collect()
    }
}
