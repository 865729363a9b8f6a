//! Constants.
//!
//! ```text
//! "text"        (&data "text", 4)
//! ""            (nil, 0)
//! 1 + 2i        (1.0, 2.0)
//! ```

use crate::check::Constant;
use crate::ir::{Immediate, Symbol, Value};
use crate::lower::{Lowerer, Operand};
use crate::module::Data;
use crate::types::{Basic, TypeId};

impl Lowerer<'_> {
    pub fn constant(&mut self, constant: &Constant, ty: TypeId) -> Operand {
        let scalars = self.m.repr(ty).scalars().into_iter().zip(self.immediates(constant, ty));
        Operand {
            ty,
            parts: scalars.map(|(scalar, value)| self.b.immediate(scalar, value)).collect(),
        }
    }

    pub fn string(&mut self, text: &str) -> Operand {
        self.constant(&Constant::String(text.as_bytes().into()), TypeId::STRING)
    }

    /// Each of its scalars. If it has only one, the second is zero.
    pub fn immediates(&mut self, constant: &Constant, ty: TypeId) -> [Immediate; 2] {
        let bits = match (self.basic(ty), constant) {
            (_, Constant::Bool(truth)) => Some([u64::from(*truth), 0]),
            (_, Constant::String(bytes)) if bytes.is_empty() => Some([0, 0]),
            (_, Constant::String(bytes)) => {
                let text = Immediate::Address(self.m.statics.string(bytes));
                return [text, Immediate::Bits(bytes.len() as u64)];
            }
            (Some(Basic::Float32 | Basic::Complex64), _) => {
                constant.as_complex64().map(|(re, im)| [re.to_bits().into(), im.to_bits().into()])
            }
            (Some(Basic::Float64 | Basic::Complex128), _) => {
                constant.as_complex128().map(|(re, im)| [re.to_bits(), im.to_bits()])
            }
            _ => constant.as_i128().map(|value| [value as u64, 0]),
        };
        bits.expect("the checker has seen that the type can represent the constant")
            .map(Immediate::Bits)
    }

    /// Writes the constant where a variable of its type would begin at `offset`.
    pub fn write_constant(
        &mut self,
        constant: &Constant,
        ty: TypeId,
        data: &mut Data,
        offset: usize,
    ) {
        let repr = self.m.repr(ty);
        for (part, value) in repr.parts.iter().flatten().zip(self.immediates(constant, ty)) {
            data.write(offset + part.offset, part.scalar, value);
        }
    }

    /// The address of read-only memory that holds the value, if that is constant.
    pub fn constant_memory(&mut self, value: &Operand) -> Option<Value> {
        let repr = self.m.repr(value.ty);
        let parts = repr.parts.as_ref()?;
        let mut data = Data::zeroed(repr.size);
        for (part, &scalar) in parts.iter().zip(&value.parts) {
            data.write(part.offset, part.scalar, self.b.function.immediate(scalar)?);
        }
        let symbol = self.m.statics.data(data);
        Some(self.b.address(symbol))
    }

    /// The address of read-only memory that holds a number below 256, as an integer of any size.
    pub fn small_number(&mut self, number: Value) -> Value {
        let table = self.b.address(Symbol::SmallNumbers);
        self.b.index(table, number, size_of::<u64>())
    }
}
