//! Compares a few bytes in line, where their number has turned out to be constant.

use gol_runtime::abi::entries;

use super::Context;
use crate::ir::{
    Binary, Builder, Callee, Compare, Function, Op, Region, Scalar, Shared, Unary, Value,
};

const MAX_BYTES: u64 = 64;

pub fn expand(function: &mut Function, context: &dyn Context) {
    let size = |function: &Function, call: Value| {
        let is_memequal = function[call].op == Op::Call(Callee::Native(Shared(&entries::memequal)));
        is_memequal
            .then(|| function.constant(function[call].args[2]))?
            .filter(|&size| size <= MAX_BYTES)
    };
    if !function.listed().any(|value| size(function, value).is_some()) {
        return;
    }
    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        let mut insts = std::mem::take(&mut b.function[block].insts).into_iter();
        while let Some(mut value) = insts.next() {
            if let Some(size) = size(&b.function, value) {
                let operands = [0, 1].map(|index| b.function[value].args[index]);
                let are_equal = compare(&mut b, operands, size as usize, context);
                value = insts.next().expect("the call has a result");
                b.function[value].op = Op::Unary(Unary::ZeroExtend);
                b.function[value].args[0] = are_equal;
            }
            b.function[block].insts.push(value);
        }
    }
    *function = b.function;
}

/// The last piece may overlap the one before.
fn compare(b: &mut Builder, operands: [Value; 2], size: usize, context: &dyn Context) -> Value {
    let ty = Scalar::integer(1 << size.clamp(1, 8).ilog2());
    let mut differences = b.constant(ty, 0);
    for offset in (0..size).step_by(ty.size()).map(|offset| offset.min(size - ty.size())) {
        let [left, right] = operands.map(|address| {
            let symbol = b.function.symbol(address);
            match symbol.and_then(|symbol| context.bytes_at(symbol, offset, ty.size())) {
                Some(bits) => b.constant(ty, bits),
                None => b.load(ty, address, offset, Region::Data),
            }
        });
        let difference = b.binary(Binary::Xor, left, right);
        differences = b.binary(Binary::Or, differences, difference);
    }
    b.compare_with(Compare::Eq, differences, 0)
}
