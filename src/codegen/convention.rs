//! Which arguments and results travel in registers.
//!
//! Nothing is passed on the stack, which may change segment between caller and callee. What does not fit
//! goes through a buffer in the caller's frame, whose address is then the last argument.
//!
//! ```text
//! func f(a, b, c, d, e, x, y int)        f(a, b, c, d, e, &buffer), with x and y in the buffer
//! ```

use cranelift_codegen::ir::{AbiParam, Signature, Type, types};
use cranelift_codegen::isa::CallConv;
use gol_runtime::arch::emit::{FLOAT_VALUES, INTEGER_ARGUMENTS, INTEGER_RESULTS};
use smallvec::SmallVec;

use crate::ir::Scalar;

/// For each value, its offset in the buffer if it has no register.
pub type Places = SmallVec<[Option<i32>; 8]>;

pub struct Convention {
    pub signature: Signature,
    pub params: Places,
    pub results: Places,
    pub buffer_size: usize,
}

impl Convention {
    pub fn new(params: &[Scalar], results: &[Scalar]) -> Convention {
        let mut signature = Signature::new(CallConv::Tail);
        let mut buffer_size = 0;
        let result_places =
            assign(results, INTEGER_RESULTS, &mut signature.returns, &mut buffer_size);

        // The buffer's address takes one of the registers.
        let floats = params.iter().filter(|ty| ty.is_float()).count();
        let has_buffer =
            buffer_size != 0 || floats > FLOAT_VALUES || params.len() - floats > INTEGER_ARGUMENTS;
        let param_places = assign(
            params,
            INTEGER_ARGUMENTS - usize::from(has_buffer),
            &mut signature.params,
            &mut buffer_size,
        );
        if has_buffer {
            signature.params.push(AbiParam::new(types::I64));
        }
        Convention { signature, params: param_places, results: result_places, buffer_size }
    }
}

/// Gives each value a register of its kind while those last, and then a word of the buffer.
fn assign(
    values: &[Scalar],
    integers: usize,
    registers: &mut Vec<AbiParam>,
    buffer_size: &mut usize,
) -> Places {
    let mut integers_left = integers;
    let mut floats_left = FLOAT_VALUES;
    let mut places = Places::new();
    for &ty in values {
        let left = if ty.is_float() { &mut floats_left } else { &mut integers_left };
        if *left > 0 {
            *left -= 1;
            registers.push(AbiParam::new(machine_type(ty)));
            places.push(None);
        } else {
            places.push(Some(*buffer_size as i32));
            *buffer_size += 8;
        }
    }
    places
}

pub fn machine_type(ty: Scalar) -> Type {
    match ty {
        Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
        Scalar::Void => types::INVALID,
    }
}
