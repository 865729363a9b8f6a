//! Where a quotient and its remainder are both wanted, one division serves: `x % d` is `x - x/d*d`.

use rustc_hash::FxHashMap;

use crate::ir::{Binary, Block, Builder, Flow, Function, Op, Value};

/// The operation that gives the quotient, and its operands.
type Division = (Binary, Value, Value);

pub fn share_divisions(function: &mut Function) {
    if function.listed().filter_map(|value| division(function, value)).nth(1).is_none() {
        return;
    }
    let flow = Flow::of(function);
    let mut firsts: FxHashMap<Division, (Value, Block)> = FxHashMap::default();
    // From each instruction that shares a division to the first of them.
    let mut sharers = FxHashMap::default();
    for block in flow.dominator_order() {
        for &value in &function[block].insts {
            let Some(division) = division(function, value) else { continue };
            match firsts.get(&division) {
                Some(&(first, from)) if flow.dominates(from, block) => {
                    sharers.extend([(first, first), (value, first)])
                }
                _ => _ = firsts.insert(division, (value, block)),
            }
        }
    }
    let mut b = Builder::over(function);
    let mut quotients = FxHashMap::default();
    for &block in &flow.order {
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            if let (Some(first), Some((op, x, d))) =
                (sharers.get(&value), division(&b.function, value))
            {
                let quotient = *quotients.entry(first).or_insert_with(|| b.binary(op, x, d));
                let (op, args) = if b.function[value].op == Op::Binary(op) {
                    // A copy, which Cranelift sees through.
                    (Binary::Or, [quotient, quotient])
                } else {
                    (Binary::Sub, [x, b.binary(Binary::Mul, quotient, d)])
                };
                (b.function[value].op, b.function[value].args) = (Op::Binary(op), args[..].into());
            }
            b.function[block].insts.push(value);
        }
    }
    *function = b.function;
}

/// Cranelift needs no help with a constant divisor.
fn division(function: &Function, value: Value) -> Option<Division> {
    let inst = &function[value];
    let op = match inst.op {
        Op::Binary(Binary::Div | Binary::Rem) if !inst.ty.is_float() => Binary::Div,
        Op::Binary(Binary::UnsignedDiv | Binary::UnsignedRem) => Binary::UnsignedDiv,
        _ => return None,
    };
    function.constant(inst.args[1]).is_none().then_some((op, inst.args[0], inst.args[1]))
}
