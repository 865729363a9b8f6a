//! Constant data, as lowering writes it.

use crate::ir::{Immediate, Scalar, Symbol};

/// Bytes that may hold the addresses of symbols.
#[derive(Default)]
pub struct Data {
    /// Zero where an address goes.
    pub bytes: Vec<u8>,
    /// The offset of each address.
    pub relocations: Vec<(usize, Symbol)>,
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
