//! Moves out of an innermost loop what each turn computes, loads or checks with the same outcome.
//!
//! Cranelift moves only arithmetic, and gives up at the first way out of the loop that it meets, such as
//! a bounds check. It also sinks arithmetic to its first use, even into a loop, unless that is pinned.

use gol_runtime::abi::{Fault, GLOBALS_SIZE};

use super::loops::written_by_each;
use super::simplify::{Classes, class};
use crate::ir::{Access, Block, Builder, Flow, Function, LoopId, Op, Region, Value};

pub fn hoist(function: &mut Function) {
    let flow = Flow::of(function);
    let (written, mut homes) = (written_by_each(function, &flow), function.homes());
    for id in flow.innermost_loops() {
        let header = flow.loops[id].header;
        let Some(entry) = flow.only_entry(header) else { continue };
        let hoisted = take_invariants(function, &flow, id, entry, written[id], &mut homes);
        let preheader = function.split_edge(entry, header);
        function[preheader].insts = hoisted;
    }
    pin_outside_loops(function, &flow, &homes);
}

/// Pins the arithmetic that a loop uses and does not compute.
fn pin_outside_loops(function: &mut Function, flow: &Flow, homes: &[Block]) {
    let mut is_pinned = vec![false; function.insts.len()];
    for &block in &flow.order {
        let id = flow.innermost(block);
        if id == 0 || function[block].cold {
            continue;
        }
        let mut used: Vec<Value> = function.uses(block).collect();
        while let Some(value) = used.pop() {
            match function[value].op {
                _ if flow.contains(id, homes[value.index()]) => {}
                // Comparisons fuse with their branches, and offsets with their accesses.
                Op::Offset(_) => used.push(function[value].args[0]),
                Op::Compare(_) => used.extend(
                    function[value]
                        .args
                        .iter()
                        .filter(|&&arg| !matches!(function[arg].op, Op::Compare(_))),
                ),
                Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Index { .. } => {
                    is_pinned[value.index()] = true
                }
                _ => {}
            }
        }
    }
    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            b.function[block].insts.push(value);
            if is_pinned[value.index()] {
                b.effect(Op::Pin, &[value]);
            }
        }
    }
    *function = b.function;
}

fn take_invariants(
    function: &mut Function,
    flow: &Flow,
    id: LoopId,
    entry: Block,
    written: Classes,
    homes: &mut [Block],
) -> Vec<Value> {
    // Around a call, what is kept would only be spilled.
    let spine = flow.spine(flow.loops[id].header);
    let mut insts = spine.iter().flat_map(|&block| &function[block].insts);
    if insts.any(|&value| function[value].op.clobbers_registers()) {
        return Vec::new();
    }
    // Once something that can fail or has an effect stays, later checks must stay behind it, and so
    // must the loads that rely on any check.
    let (mut hoisted, mut in_order) = (Vec::new(), true);
    for block in spine {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let inst = &function[value];
            let moves = inst.args.iter().all(|arg| !flow.contains(id, homes[arg.index()]))
                && may_move(function, value, written, in_order);
            if moves {
                homes[value.index()] = entry;
                hoisted.push(value);
            }
            in_order &= moves || inst.op.is_removable();
            !moves
        });
        function[block].insts = insts;
        in_order = false;
    }
    hoisted
}

fn may_move(function: &Function, value: Value, written: Classes, in_order: bool) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load(access) => {
            access.region != Region::Volatile
                && written & 1 << class(access, inst.ty) == 0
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
        Op::Slot(slot) => function[slot].size,
        _ => 0,
    };
    (access.offset as usize) < size
}
