//! Conversions, implicit and written.

use gol_runtime::abi::{Bounds, Fault, entries};
use gol_runtime::heap::Layout;
use smallvec::smallvec;

use crate::check::Mode;
use crate::ir::{Compare, Op, Region, Scalar, Shared, Unary, Value, Values};
use crate::lower::place::Place;
use crate::lower::{Lowerer, Operand};
use crate::module::Repr;
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Basic, TypeId, TypeKind};

const TWO_WORDS: &[Scalar] = &[Scalar::Ptr, Scalar::I64];
/// The bytes of a constant up to this long are a plain array, which can stay in the frame.
const SHORT_STRING: u64 = 32;

impl Lowerer<'_> {
    /// The conversion that assignment to a `to` makes.
    pub fn coerce(&mut self, value: Operand, to: TypeId) -> Operand {
        if value.ty != to && self.is_interface(to) {
            self.make_interface(value, to)
        } else {
            Operand { ty: to, ..value }
        }
    }

    /// `T(value)`
    pub fn convert(&mut self, value: Operand, to: TypeId) -> Operand {
        let is_bytes = |this: &mut Self, elem| this.basic(elem) == Some(Basic::Uint8);
        let parts: Values = match (self.kind(value.ty), self.kind(to)) {
            (TypeKind::Basic(Basic::UnsafePointer), TypeKind::Basic(Basic::Uintptr)) => {
                return self.reinterpret(&value, to);
            }
            (TypeKind::Basic(Basic::Uintptr), TypeKind::Basic(Basic::UnsafePointer)) => {
                smallvec![self.pointer_at(value.scalar())]
            }
            (TypeKind::Basic(from), TypeKind::Basic(Basic::String)) if from.is_integer() => {
                let rune = self.word(&value).value;
                self.rune_to_string(rune)
            }
            (TypeKind::Basic(from), TypeKind::Basic(into)) if from.is_numeric() => {
                let scalars = self.m.repr(to).scalars();
                let mut parts: Values = value
                    .parts
                    .iter()
                    .map(|&part| self.convert_number(part, from, scalars[0], into))
                    .collect();
                // Only a constant of a type parameter's type changes between real and complex.
                parts.resize(scalars.len(), self.b.constant(scalars[0], 0));
                parts
            }
            // `string(bytes)` and `string(runes)`
            (TypeKind::Slice(elem), TypeKind::Basic(_)) => {
                let native = if is_bytes(self, elem) {
                    &entries::bytestostring
                } else {
                    &entries::runestostring
                };
                self.native(native, &value.parts[..2], TWO_WORDS)
            }
            // `[]byte(s)`
            (TypeKind::Basic(_), TypeKind::Slice(elem)) if is_bytes(self, elem) => {
                self.string_to_bytes(&value)
            }
            // `[]rune(s)`
            (TypeKind::Basic(_), TypeKind::Slice(_)) => {
                let made = self.native(&entries::stringtorunes, &value.parts, TWO_WORDS);
                smallvec![made[0], made[1], made[1]]
            }
            // `[4]T(slice)`
            (TypeKind::Slice(_), TypeKind::Array(..)) => {
                self.check_length(&value, to);
                self.load(&Place::memory(to, value.scalar())).parts
            }
            // `(*[4]T)(slice)`
            (TypeKind::Slice(_), TypeKind::Pointer(array)) => {
                self.check_length(&value, array);
                value.parts[..1].into()
            }
            _ => return self.coerce(value, to),
        };
        Operand { ty: to, parts }
    }

    /// ```text
    /// string(r)        r < 0x80 ? (&small_numbers[r], 1) : runetostring(r)
    /// ```
    fn rune_to_string(&mut self, rune: Value) -> Values {
        let [multibyte, done] = [(); 2].map(|()| self.b.new_block());
        let is_ascii = self.b.compare_with(Compare::UnsignedLt, rune, 0x80);
        self.b.guard(is_ascii, multibyte);
        let single = [self.small_number(rune), self.b.int(1)];
        self.b.join(done, &single);

        self.b.block = multibyte;
        let encoded = self.native(&entries::runetostring, &[rune], TWO_WORDS);
        self.b.join(done, &encoded)
    }

    fn string_to_bytes(&mut self, string: &Operand) -> Values {
        let len = string.parts[1];
        let Some(size @ 1..=SHORT_STRING) = self.b.function.constant(len) else {
            // The runtime gives the array and its capacity.
            let made = self.native(&entries::stringtobytes, &string.parts, TWO_WORDS);
            return smallvec![made[0], len, made[1]];
        };

        let size = size as usize;
        let layout = self.m.statics.layouts.get(size, size, &[]);
        let array = self.b.pointer(Op::Alloc(Shared(layout)), &[]);
        self.b.effect(Op::Copy(size), &[array, string.parts[0]]);
        smallvec![array, len, len]
    }

    fn check_length(&mut self, slice: &Operand, array: TypeId) {
        let TypeKind::Array(_, len) = self.kind(array) else {
            unreachable!("a slice converts to an array")
        };
        let len = self.b.int(len as i64);
        let fits = self.b.compare(Compare::UnsignedLe, len, slice.parts[1]);
        self.b.effect(
            Op::Check(Fault::Bounds { kind: Bounds::Convert, signed: true }),
            &[fits, len, slice.parts[1]],
        );
    }

    fn convert_number(&mut self, value: Value, from: Basic, scalar: Scalar, to: Basic) -> Value {
        match (from.is_integer(), to.is_integer()) {
            (true, true) => self.b.resize(value, scalar, from.is_signed()),
            (false, false) => self.resize_float(value, scalar),
            (true, false) => {
                let word = self.b.resize(value, Scalar::I64, from.is_signed());
                let op = if from.is_unsigned() && from.size() == 8 {
                    Unary::UnsignedToFloat
                } else {
                    Unary::SignedToFloat
                };
                self.b.convert(op, word, scalar)
            }
            (false, true) => self.float_to_integer(value, scalar, to),
        }
    }

    /// Out of range, the result is the one that Go gives on x86-64: the least integer of 32 or 64 bits,
    /// cut to size. The IR's conversions saturate, which agrees only below the range.
    ///
    /// ```text
    /// int64(f)         f < 2^63 ? signed(f) : 1 << 63
    /// uint64(f)        f < 2^63 ? signed(f) : f < 2^64 ? unsigned(f) : 1 << 63
    /// ```
    fn float_to_integer(&mut self, float: Value, scalar: Scalar, to: Basic) -> Value {
        let float = self.resize_float(float, Scalar::F64);
        let wide = if to.size() == 8 || to == Basic::Uint32 { Scalar::I64 } else { Scalar::I32 };
        let below = |this: &mut Self, bits: u32| {
            let limit = this.b.constant(Scalar::F64, 2f64.powi(bits as i32).to_bits());
            this.b.compare(Compare::Lt, float, limit)
        };

        let fits = below(self, wide.bits() - 1);
        let signed = self.b.convert(Unary::FloatToSigned, float, wide);
        let mut otherwise = self.b.constant(wide, 1 << (wide.bits() - 1));
        if to.is_unsigned() && to.size() == 8 {
            let fits = below(self, 64);
            let unsigned = self.b.convert(Unary::FloatToUnsigned, float, wide);
            otherwise = self.b.select(fits, unsigned, otherwise);
        }
        let integer = self.b.select(fits, signed, otherwise);
        self.b.resize(integer, scalar, false)
    }

    pub fn resize_float(&mut self, float: Value, to: Scalar) -> Value {
        if self.b.type_of(float) == to {
            float
        } else {
            self.b.convert(Unary::ResizeFloat, float, to)
        }
    }

    /// The same bytes as a value of another type. If that is the larger, the rest are zero.
    pub fn reinterpret(&mut self, value: &Operand, to: TypeId) -> Operand {
        let from = self.m.repr(value.ty);
        let into = self.m.repr(to);
        if scalars_line_up(&from, &into) {
            let pairs = value.parts.iter().zip(into.scalars());
            let parts = pairs.map(|(&part, scalar)| self.b.reinterpret(part, scalar)).collect();
            return Operand { ty: to, parts };
        }

        // Otherwise it is stored as one type and loaded as the other.
        let size = from.size.max(into.size);
        let memory = self.b.slot(Layout::conservative(size));
        self.b.effect(Op::Zero(size), &[memory]);
        self.store_at(memory, value);
        let parts = match &into.parts {
            Some(parts) => parts
                .iter()
                .map(|part| self.b.load(part.scalar, memory, part.offset, Region::Data))
                .collect(),
            None => {
                let copy = self.temporary(to);
                self.b.effect(Op::Copy(into.size), &[copy, memory]);
                smallvec![copy]
            }
        };
        Operand { ty: to, parts }
    }

    /// A value that is only looked at, and at once. So `string(bytes)` needs no copy.
    pub fn borrowed_value(&mut self, expr: &Expr) -> Operand {
        let to = self.type_of(expr.id);
        if let Some((operand, from)) = self.conversion(expr)
            && self.is_string(to)
            && self.kind(from) == TypeKind::Slice(TypeId::BYTE)
        {
            let bytes = self.expr(operand);
            self.watch_elements(bytes.scalar(), bytes.parts[1], 1, false);
            return Operand::new(to, &bytes.parts[..2]);
        }
        self.expr(expr)
    }

    /// The `s` of `[]elem(s)`, if that is a string. Some uses of the slice can do without it.
    pub fn string_as_slice<'a>(&mut self, expr: &'a Expr, elem: TypeId) -> Option<&'a Expr> {
        let (operand, from) = self.conversion(expr)?;
        let to = self.type_of(expr.id);
        (self.is_string(from) && self.kind(to) == TypeKind::Slice(elem)).then_some(operand)
    }

    /// The operand of a conversion that has yet to be evaluated, and its type.
    fn conversion<'a>(&mut self, expr: &'a Expr) -> Option<(&'a Expr, TypeId)> {
        let ExprKind::Call { callee, args, .. } = &expr.kind else { return None };
        if self.m.checker.info.mode(callee.id) != Mode::Type
            || self.evaluated.contains_key(&expr.id)
        {
            return None;
        }
        Some((&args[0], self.type_of(args[0].id)))
    }
}

/// Whether each scalar of `into` can be made from the scalar of `from` that has its index.
fn scalars_line_up(from: &Repr, into: &Repr) -> bool {
    let (Some(have), Some(want)) = (&from.parts, &into.parts) else { return false };
    // A lone scalar can be cut or padded, but several have to match.
    let do_match = have.len() == 1
        || have.iter().zip(want).all(|(have, want)| {
            have.offset == want.offset && have.scalar.size() == want.scalar.size()
        });
    let has_enough =
        have.len() == want.len() || (want.len() < have.len() && into.size <= from.size);
    do_match && has_enough && have.first().is_none_or(|first| first.offset == 0)
}
