//! Cranelift sinks arithmetic to its first use, even into a loop. A pin keeps it where it is.

use crate::ir::{Builder, Flow, Function, Op, PerValue, Value};

pub fn pin_outside_loops(function: &mut Function, flow: &Flow) {
    let is_pinned = arithmetic_used_by_loops(function, flow);
    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            b.keep(value);
            if is_pinned[value] {
                b.effect(Op::Pin, &[value]);
            }
        }
    }
    *function = b.function;
}

/// For each value, whether it is arithmetic that a loop uses and does not compute.
fn arithmetic_used_by_loops(function: &Function, flow: &Flow) -> PerValue<bool> {
    let homes = function.homes();
    let is_comparison = |value: Value| matches!(function[value].op, Op::Compare(_));
    let mut is_used = function.per_value(false);
    for &block in &flow.order {
        let id = flow.innermost(block);
        if id == 0 || function[block].cold {
            continue;
        }
        let mut pending: Vec<Value> = function.uses(block).collect();
        while let Some(value) = pending.pop() {
            if flow.contains(id, homes[value]) {
                continue;
            }
            let inst = &function[value];
            match inst.op {
                // Offsets fuse with their accesses, and comparisons with their branches.
                Op::Offset(_) => pending.push(inst.args[0]),
                Op::Compare(_) => {
                    pending.extend(inst.args.iter().filter(|&&arg| !is_comparison(arg)));
                }
                Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Index { .. } => {
                    is_used[value] = true;
                }
                _ => {}
            }
        }
    }
    is_used
}
