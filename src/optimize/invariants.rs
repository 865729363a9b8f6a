//! Moves out of an innermost loop what each turn computes, loads or checks with the same outcome.
//!
//! Cranelift moves only arithmetic, and gives up at the first way out of the loop that it meets, such as
//! a bounds check.
//!
//! ```text
//! for j := range n { sum += grid[i][j] }    check i < len(grid); row := grid[i]
//!                                           for j := range n { sum += row[j] }
//! ```
//!
//! The loop has been rotated, so what is moved runs only if there is a first turn.

use gol_runtime::abi::{Fault, GLOBALS_SIZE};

use super::loops::written_by_each;
use super::memory::Classes;
use super::watches::may_end_epoch;
use crate::ir::{Access, Block, Flow, Function, LoopId, Op, PerValue, Region, Value};

pub fn hoist(function: &mut Function) {
    let flow = Flow::of(function);
    let written = written_by_each(function, &flow);
    let mut homes = function.homes();
    for id in flow.innermost_loops() {
        let header = flow.loops[id].header;
        let Some(entry) = flow.only_entry(header) else { continue };
        let hoisted = take_invariants(function, &flow, id, entry, written[id], &mut homes);
        let preheader = function.split_edge(entry, header);
        function[preheader].insts = hoisted;
    }
}

fn take_invariants(
    function: &mut Function,
    flow: &Flow,
    id: LoopId,
    entry: Block,
    written: Classes,
    homes: &mut PerValue<Block>,
) -> Vec<Value> {
    // Around a call, what is kept would only be spilled.
    let spine = flow.spine(flow.loops[id].header);
    let mut insts = spine.iter().flat_map(|&block| &function[block].insts);
    if insts.any(|&value| function[value].op.clobbers_registers()) {
        return Vec::new();
    }

    let blocks = flow.order.iter().filter(|&&block| flow.contains(id, block));
    let mut insts = blocks.flat_map(|&block| &function[block].insts);
    let has_watch = |&block: &Block| {
        function[block].insts.iter().any(|&value| matches!(function[value].op, Op::Watch(_)))
    };
    let moves_watches =
        spine.iter().any(has_watch) && !insts.any(|&value| may_end_epoch(function[value].op));

    let mut hoisted = Vec::new();
    // Once something that can fail or has an effect stays, later checks must stay behind it, and so
    // must the loads that rely on any check.
    let mut in_order = true;
    for block in spine {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let inst = &function[value];
            let moves = inst.args.iter().all(|&arg| !flow.contains(id, homes[arg]))
                && match inst.op {
                    Op::Watch(_) => moves_watches && in_order,
                    _ => may_move(function, value, written, in_order),
                };
            if moves {
                homes[value] = entry;
                hoisted.push(value);
            }
            in_order &= moves || inst.op.is_removable() || matches!(inst.op, Op::Watch(_));
            !moves
        });
        function[block].insts = insts;
        // The block's exit may leave the loop.
        in_order = false;
    }
    hoisted
}

/// `in_order` says that nothing which could prevent the instruction stays ahead of it.
fn may_move(function: &Function, value: Value, written: Classes, in_order: bool) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load(access) => {
            access.region != Region::Volatile
                && !written.affect(access, inst.ty)
                && (in_order || cannot_fault(function, inst.args[0], access))
        }
        Op::Binary(op) if op.divides() && !inst.ty.is_float() => {
            in_order || function.constant(inst.args[1]).is_some_and(|divisor| divisor != 0)
        }
        Op::Capture(_) | Op::NilCheck | Op::Check(Fault::Bounds { .. } | Fault::Divide) => in_order,
        op => op.is_pure(),
    }
}

/// An index that has turned out to be constant may still be out of range.
fn cannot_fault(function: &Function, address: Value, access: Access) -> bool {
    let size = match function[address].op {
        Op::Globals => GLOBALS_SIZE,
        Op::Variable(_, layout) => layout.size,
        Op::Slot(slot) => function[slot].layout.size,
        _ => 0,
    };
    (access.offset as usize) < size
}
