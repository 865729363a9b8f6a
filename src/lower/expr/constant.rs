//! Constants.

use std::sync::Arc;

use crate::check::Constant;
use crate::ir::{Scalar, Value};
use crate::lower::{Lowerer, Operand};
use crate::types::{Basic, TypeId};

impl Lowerer<'_> {
    pub fn constant(&mut self, constant: &Constant, ty: TypeId) -> Operand {
        let scalars = self.m.repr(ty).scalars().into_iter().zip(self.constant_bits(constant, ty));
        Operand { ty, parts: scalars.map(|(scalar, bits)| self.b.constant(scalar, bits)).collect() }
    }

    pub fn string(&mut self, text: &str) -> Operand {
        self.constant(&Constant::String(text.as_bytes().into()), TypeId::STRING)
    }

    /// The bits of each of its scalars.
    pub fn constant_bits(&mut self, constant: &Constant, ty: TypeId) -> [u64; 2] {
        let bits = match (self.basic(ty), constant) {
            (_, Constant::Bool(truth)) => Some([u64::from(*truth), 0]),
            (_, Constant::String(bytes)) if bytes.is_empty() => Some([0, 0]),
            (_, Constant::String(bytes)) => {
                Some([self.m.statics.bytes(bytes) as u64, bytes.len() as u64])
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
    }

    /// The address of read-only memory that holds the value, if that is constant.
    pub fn constant_memory(&mut self, value: &Operand) -> Option<Value> {
        let repr = self.m.repr(value.ty);
        let (parts, mut bytes) = (repr.parts.as_ref()?, vec![0; repr.size]);
        for (part, &scalar) in parts.iter().zip(&value.parts) {
            write(&mut bytes[part.offset..], part.scalar, self.b.function.constant(scalar)?);
        }
        Some(self.constant_data(bytes))
    }

    pub fn constant_data(&mut self, bytes: Vec<u8>) -> Value {
        let address = self.m.statics.bytes(&Arc::from(bytes));
        self.b.address(address)
    }
}

pub fn write(bytes: &mut [u8], scalar: Scalar, bits: u64) {
    bytes[..scalar.size()].copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
}
