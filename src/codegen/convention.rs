//! Which arguments and results travel in registers.
//!
//! Nothing is passed on the stack, which may change segment between caller and callee. What does not fit
//! goes through a buffer in the caller's frame, whose address is then the last argument.

use cranelift_codegen::ir::{AbiParam, Signature, Type, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use crate::ir::Scalar;

const INTEGER_ARGUMENTS: usize = 6;
const INTEGER_RESULTS: usize = 8;
const FLOATS: usize = 8;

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
        let floats = params.iter().filter(|ty| ty.is_float()).count();
        let has_buffer =
            buffer_size != 0 || floats > FLOATS || params.len() - floats > INTEGER_ARGUMENTS;
        let param_places = assign(
            params,
            INTEGER_ARGUMENTS - usize::from(has_buffer),
            &mut signature.params,
            &mut buffer_size,
        );
        signature.params.extend(has_buffer.then_some(AbiParam::new(types::I64)));
        Convention { signature, params: param_places, results: result_places, buffer_size }
    }
}

fn assign(
    values: &[Scalar],
    integers: usize,
    registers: &mut Vec<AbiParam>,
    buffer_size: &mut usize,
) -> Places {
    let mut left = [integers, FLOATS];
    let place = |&ty: &Scalar| {
        let left = &mut left[usize::from(ty.is_float())];
        if *left == 0 {
            *buffer_size += 8;
            return Some(*buffer_size as i32 - 8);
        }
        *left -= 1;
        registers.push(AbiParam::new(machine_type(ty)));
        None
    };
    values.iter().map(place).collect()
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
