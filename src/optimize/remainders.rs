//! Where a block wants both a quotient and its remainder, one division serves: `x % d` is `x - x/d*d`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binary, Function, Op, Value};

pub fn share_divisions(function: &mut Function) {
    for index in 0..function.blocks.len() {
        let insts = &function.blocks[index].insts;
        let (remainders, quotients): (Vec<_>, Vec<_>) =
            insts.iter().filter_map(|&value| division(function, value)).partition(|found| found.1);
        let quotients: FxHashSet<Division> = quotients.into_iter().map(|found| found.0).collect();
        let shared: FxHashSet<Division> = remainders
            .into_iter()
            .map(|found| found.0)
            .filter(|it| quotients.contains(it))
            .collect();
        if shared.is_empty() {
            continue;
        }
        let (mut insts, mut made) = (Vec::new(), FxHashMap::default());
        for value in std::mem::take(&mut function.blocks[index].insts) {
            if let Some((key @ (op, dividend, divisor), is_remainder)) =
                division(function, value).filter(|found| shared.contains(&found.0))
            {
                let (ty, site) = (function[value].ty, function[value].site);
                let mut emit = |op, args: [Value; 2]| {
                    insts.push(function.add_inst(Op::Binary(op), &args, ty, site));
                    insts[insts.len() - 1]
                };
                let quotient = *made.entry(key).or_insert_with(|| emit(op, [dividend, divisor]));
                let (op, args) = match is_remainder {
                    true => (Binary::Sub, [dividend, emit(Binary::Mul, [quotient, divisor])]),
                    // A copy, which Cranelift sees through.
                    false => (Binary::Or, [quotient, quotient]),
                };
                (function[value].op, function[value].args) = (Op::Binary(op), args[..].into());
            }
            insts.push(value);
        }
        function.blocks[index].insts = insts;
    }
}

/// The operation that gives the quotient, and its operands.
type Division = (Binary, Value, Value);

/// Also tells whether the instruction wants the remainder. Cranelift needs no help with a constant divisor.
fn division(function: &Function, value: Value) -> Option<(Division, bool)> {
    let inst = &function[value];
    let (op, is_remainder) = match inst.op {
        Op::Binary(op @ (Binary::Div | Binary::UnsignedDiv)) => (op, false),
        Op::Binary(Binary::Rem) => (Binary::Div, true),
        Op::Binary(Binary::UnsignedRem) => (Binary::UnsignedDiv, true),
        _ => return None,
    };
    function
        .constant(inst.args[1])
        .is_none()
        .then_some(((op, inst.args[0], inst.args[1]), is_remainder))
}
