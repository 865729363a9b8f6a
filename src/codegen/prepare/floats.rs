//! Keeps a loop's floats in registers although some turns make a call.
//!
//! No float register survives a call, so Cranelift's allocator would pass such a value through the frame in
//! every turn. Here a copy crosses the call in its place, and only the turns that call pay for it.
//!
//! ```text
//! for … {                         for … {
//!     sum += x                        sum += x
//!     if rare { report() }            if rare { saved := sum; report(); sum = saved }
//! }                               }
//! ```

use rustc_hash::FxHashMap;

use super::{makes_call, opaque_zero, rename};
use crate::ir::{Block, Builder, Flow, Function, LoopId, PerValue, Value, Var, ssa, tidy};

/// The most values, and blocks with calls, in one loop.
const MAX_VALUES: usize = 8;
const MAX_CALLERS: usize = 16;

#[derive(Clone, Default)]
struct Survey {
    /// The loop's own blocks that make calls.
    callers: Vec<Block>,
    /// The floats that one of its blocks computes and another uses.
    floats: Vec<Value>,
}

/// Returns the loops that it has helped. Blocks and edges stay as they are.
pub fn copy_around_calls(function: &mut Function, flow: &Flow) -> Vec<LoopId> {
    let homes = function.homes();
    let surveys = survey_loops(function, flow, &homes);
    let mut helped = flow.innermost_loops();
    helped.retain(|&id| {
        let Survey { callers, floats } = &surveys[id];
        let every_turn_calls =
            || flow.spine(flow.loops[id].header).iter().any(|block| callers.contains(block));
        (1..=MAX_CALLERS).contains(&callers.len()) && !floats.is_empty() && !every_turn_calls()
    });
    if helped.is_empty() {
        return helped;
    }

    // Each float becomes a variable, so that SSA construction decides which copy a use gets.
    let mut b = Builder::over(function);
    let mut vars: FxHashMap<Value, Var> = FxHashMap::default();
    for &float in helped.iter().flat_map(|&id| &surveys[id].floats) {
        vars.insert(float, b.function.add_var(b.type_of(float)));
    }
    for &block in &flow.order {
        b.replace_uses(block, |b, value| match vars.get(&value) {
            Some(&var) if homes[value] != block => b.get(var),
            _ => value,
        });
    }

    for Survey { callers, floats } in helped.iter().map(|&id| &surveys[id]) {
        for float in floats {
            b.block = homes[*float];
            b.set(vars[float], *float);
        }
        for &caller in callers {
            let is_above = |home: Block| home != caller && flow.dominates(home, caller);
            let crossing = floats.iter().filter(|&&float| is_above(homes[float]));
            let crossing: Vec<Var> = crossing.map(|float| vars[float]).collect();
            rename_around_calls(&mut b, caller, &crossing);
        }
    }

    *function = b.function;
    ssa::construct(function);
    tidy::remove_dead_code(function);
    helped
}

fn survey_loops(function: &Function, flow: &Flow, homes: &PerValue<Block>) -> Vec<Survey> {
    let mut surveys = vec![Survey::default(); flow.loops.len()];
    for &block in flow.order.iter().filter(|&&block| flow.innermost(block) != 0) {
        let id = flow.innermost(block);
        let Survey { callers, floats } = &mut surveys[id];
        if makes_call(function, block) {
            callers.push(block);
        }
        for value in function.uses(block) {
            let home = homes[value];
            if function[value].ty.is_float()
                && function.constant(value).is_none()
                && home != block
                && flow.innermost(home) == id
                && floats.len() < MAX_VALUES
                && !floats.contains(&value)
            {
                floats.push(value);
            }
        }
    }
    surveys
}

/// Gives the variables new registers at the start of the block, and again after its last call.
fn rename_around_calls(b: &mut Builder, block: Block, vars: &[Var]) {
    let rename_all = |b: &mut Builder| {
        let zero = opaque_zero(b);
        for &var in vars {
            let old = b.get(var);
            let new = rename(b, old, zero);
            b.set(var, new);
        }
    };

    let function = &mut b.function;
    let insts = &function[block].insts;
    let last_call = insts.iter().rposition(|&value| function[value].op.clobbers_registers());
    let end = last_call.map_or(0, |call| call + 1 + function.call_results(block, call).len());
    let rest = function[block].insts.split_off(end);

    b.prepend(block, rename_all);
    rename_all(b);
    b.function[block].insts.extend(rest);
}
