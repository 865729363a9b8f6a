//! Constant data, as lowering writes it.

use gol_runtime::heap::Layout;

use crate::ir::{Immediate, Scalar, Symbol};

/// Bytes that may hold the addresses of symbols.
#[derive(Clone, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// The offset of each address.
    pub relocations: Vec<(usize, Symbol)>,
}

/// One of the objects that a large composite literal leads to. Each comes after the one that points at it.
pub struct LiteralPart {
    pub layout: &'static Layout,
    pub data: Data,
    /// The part that points at it, or none for the literal's own bytes.
    pub parent: Option<usize>,
    /// Where in the parent the pointer is.
    pub offset: usize,
}

impl Data {
    pub fn zeroed(size: usize) -> Data {
        Data { bytes: vec![0; size], relocations: Vec::new() }
    }

    pub fn write(&mut self, offset: usize, scalar: Scalar, value: Immediate) {
        match value {
            Immediate::Bits(bits) => {
                let size = scalar.size();
                self.bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
            }
            Immediate::Address(symbol) => self.relocations.push((offset, symbol)),
        }
    }
}
