//! Constants, and literals made of nothing else.

use std::sync::Arc;

use super::{Lowerer, Operand};
use crate::check::{Constant, Mode};
use crate::ir::{Scalar, Value};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::{Basic, TypeId, TypeKind};

impl Lowerer<'_> {
    pub(super) fn constant(&mut self, constant: &Constant, ty: TypeId) -> Operand {
        let scalars = self.m.repr(ty).scalars().into_iter().zip(self.constant_bits(constant, ty));
        Operand { ty, parts: scalars.map(|(scalar, bits)| self.b.constant(scalar, bits)).collect() }
    }

    pub(super) fn string(&mut self, text: &str) -> Operand {
        self.constant(&Constant::String(text.as_bytes().into()), TypeId::STRING)
    }

    /// The bits of each of its scalars.
    fn constant_bits(&mut self, constant: &Constant, ty: TypeId) -> [u64; 2] {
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
    pub(super) fn constant_memory(&mut self, value: &Operand) -> Option<Value> {
        let repr = self.m.repr(value.ty);
        let (parts, mut bytes) = (repr.parts.as_ref()?, vec![0; repr.size]);
        for (part, &scalar) in parts.iter().zip(&value.parts) {
            write(&mut bytes[part.offset..], part.scalar, self.b.function.constant(scalar)?);
        }
        Some(self.constant_data(bytes))
    }

    pub(super) fn constant_data(&mut self, bytes: Vec<u8>) -> Value {
        let address = self.m.statics.bytes(&Arc::from(bytes));
        self.b.address(address)
    }

    /// Writes the value of an expression over zeros, or fails if computing it takes code.
    pub(super) fn encode(&mut self, expr: &Expr, ty: TypeId, bytes: &mut [u8]) -> Option<()> {
        if self.m.checker.info.mode(expr.id) == Mode::Nil {
            return Some(());
        }
        if let Some(constant) = self.m.checker.info.constant(expr.id).cloned() {
            self.basic(ty)?;
            for (part, bits) in
                self.m.repr(ty).parts.iter().flatten().zip(self.constant_bits(&constant, ty))
            {
                write(&mut bytes[part.offset..], part.scalar, bits);
            }
            return Some(());
        }
        let (ExprKind::Composite { elements, .. }, TypeKind::Array(..) | TypeKind::Struct(_)) =
            (&expr.kind, self.kind(ty))
        else {
            return None;
        };
        let members = self.members(ty, elements);
        members.into_iter().try_for_each(|member| {
            self.encode(member.value, member.ty, &mut bytes[member.offset?..])
        })
    }
}

fn write(bytes: &mut [u8], scalar: Scalar, bits: u64) {
    bytes[..scalar.size()].copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
}
