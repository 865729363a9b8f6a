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
    let sharers = find_sharers(function, &flow);

    let mut b = Builder::over(function);
    let mut quotients = FxHashMap::default();
    for &block in &flow.order {
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            if let Some(first) = sharers.get(&value)
                && let Some((op, dividend, divisor)) = division(&b.function, value)
            {
                let quotient =
                    *quotients.entry(first).or_insert_with(|| b.binary(op, dividend, divisor));
                if b.function[value].op == Op::Binary(op) {
                    // A copy, which Cranelift sees through.
                    b.function[value].rewrite(Op::Binary(Binary::Or), &[quotient, quotient]);
                } else {
                    let multiple = b.binary(Binary::Mul, quotient, divisor);
                    b.function[value].rewrite(Op::Binary(Binary::Sub), &[dividend, multiple]);
                }
            }
            b.keep(value);
        }
    }
    *function = b.function;
}

/// From each instruction that shares a division to the first of them, which dominates the others.
fn find_sharers(function: &Function, flow: &Flow) -> FxHashMap<Value, Value> {
    let mut firsts: FxHashMap<Division, (Value, Block)> = FxHashMap::default();
    let mut sharers = FxHashMap::default();
    for block in flow.dominator_order() {
        for &value in &function[block].insts {
            let Some(division) = division(function, value) else { continue };
            if let Some(&(first, first_block)) = firsts.get(&division)
                && flow.dominates(first_block, block)
            {
                sharers.insert(first, first);
                sharers.insert(value, first);
            } else {
                firsts.insert(division, (value, block));
            }
        }
    }
    sharers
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
