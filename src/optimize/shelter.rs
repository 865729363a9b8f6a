//! Keeps a loop's floats in registers although some turns make a call.
//!
//! No float register survives a call, so Cranelift's allocator would pass such a value through the frame in
//! every turn. Here a copy crosses the call in its place, and only the turns that call pay for it.

use rustc_hash::FxHashMap;

use super::live_ranges::{calls, copy, opaque_zero};
use super::{ssa, tidy};
use crate::ir::{Block, Builder, Flow, Function, LoopId, Value, Var};

/// The most values, and blocks with calls, in one loop.
const MAX_VALUES: usize = 8;
const MAX_CALLERS: usize = 16;

/// Returns the loops that it has helped.
pub fn floats(function: &mut Function, flow: &Flow) -> Vec<LoopId> {
    let homes = function.homes();
    let (mut callers, mut values) =
        (vec![Vec::new(); flow.loops.len()], vec![Vec::new(); flow.loops.len()]);
    for &block in flow.order.iter().filter(|&&block| flow.innermost(block) != 0) {
        let id = flow.innermost(block);
        callers[id].extend((calls(function, block) != 0).then_some(block));
        for value in function.uses(block) {
            let home = homes[value.index()];
            if function[value].ty.is_float()
                && function.constant(value).is_none()
                && home != block
                && flow.innermost(home) == id
                && values[id].len() < MAX_VALUES
                && !values[id].contains(&value)
            {
                values[id].push(value);
            }
        }
    }
    let mut helped = flow.innermost_loops();
    helped.retain(|&id| {
        (1..=MAX_CALLERS).contains(&callers[id].len())
            && !values[id].is_empty()
            && !flow.spine(flow.loops[id].header).iter().any(|it| callers[id].contains(it))
    });
    if helped.is_empty() {
        return helped;
    }

    let mut b = Builder::over(function);
    let all = helped.iter().flat_map(|&id| &values[id]);
    let vars: FxHashMap<Value, Var> =
        all.map(|&it| (it, b.function.add_var(b.type_of(it)))).collect();
    for &block in &flow.order {
        b.replace_uses(block, |b, value| match vars.get(&value) {
            Some(&var) if homes[value.index()] != block => b.get(var),
            _ => value,
        });
    }
    for &id in &helped {
        for value in &values[id] {
            b.block = homes[value.index()];
            b.set(vars[value], *value);
        }
        for &caller in &callers[id] {
            let is_above = |home: Block| home != caller && flow.dominates(home, caller);
            let crossing = values[id].iter().filter(|it| is_above(homes[it.index()]));
            copy_around(&mut b, caller, &Vec::from_iter(crossing.map(|value| vars[value])));
        }
    }
    *function = b.function;
    ssa::construct(function);
    tidy::remove_dead_code(function);
    helped
}

fn copy_around(b: &mut Builder, block: Block, vars: &[Var]) {
    let renew = |b: &mut Builder| {
        let zero = opaque_zero(b);
        for &var in vars {
            let old = b.get(var);
            let new = copy(b, old, zero);
            b.set(var, new);
        }
    };
    let function = &mut b.function;
    let last_call =
        function[block].insts.iter().rposition(|&it| function[it].op.clobbers_registers());
    let end = last_call.map_or(0, |call| call + 1 + function.call_results(block, call).len());
    let rest = function[block].insts.split_off(end);
    b.prepend(block, renew);
    renew(b);
    b.function[block].insts.extend(rest);
}
