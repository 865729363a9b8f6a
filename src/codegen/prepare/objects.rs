//! The collector scans a slot whenever a live register or word points at it. So its pointer words must be
//! written before the goroutine can next stop, or they would hold what an earlier call or turn left there.
//!
//! Most slots are filled at once. This zeroes the rest, such as the one that a receive waits to fill.

use std::ops::Range;

use gol_runtime::heap::Layout;

use crate::ir::{Builder, Function, Op, Value};

/// How many instructions after a slot's making are searched for what fills it.
const SEARCHED: usize = 200;

pub fn zero_unfilled(function: &mut Function) {
    if !function.slots.values().any(|slot| slot.layout.has_pointers()) {
        return;
    }
    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        let insts = std::mem::take(&mut b.function[block].insts);
        for (index, &value) in insts.iter().enumerate() {
            b.keep(value);
            if let Some(layout) = object_made_by(&b.function, value)
                && !is_filled(&b.function, value, layout, &insts[index + 1..])
            {
                b.site = b.function[value].site;
                b.effect(Op::Zero(layout.size), &[value]);
            }
        }
    }
    *function = b.function;
}

/// A slot that a `recover` reads is always live, and lowering fills it.
fn object_made_by(function: &Function, value: Value) -> Option<Layout> {
    let Op::Slot(slot) = function[value].op else { return None };
    Some(function[slot].layout).filter(|layout| layout.has_pointers() && !function[slot].pinned)
}

/// Whether the instructions write all the slot's pointers before the first that may let a collection in.
fn is_filled(function: &Function, slot: Value, layout: Layout, following: &[Value]) -> bool {
    let mut written: Vec<Range<usize>> = Vec::new();
    for inst in following.iter().take(SEARCHED).map(|&value| &function[value]) {
        let (offset, size) = match inst.op {
            Op::Call(_) | Op::Poll => break,
            Op::Store(access) => (access.offset as usize, function[inst.args[1]].ty.size()),
            Op::Copy(size) | Op::Zero(size) => (0, size),
            _ => continue,
        };
        let (base, displacement) = function.split_address(inst.args[0]);
        if base != slot {
            continue;
        }
        if size == layout.size {
            return true;
        }
        let start = displacement.wrapping_add(offset);
        written.push(start..start.saturating_add(size));
    }
    let is_written =
        |word| written.iter().any(|bytes| bytes.start <= word && word + 8 <= bytes.end);
    layout.pointer_offsets().all(is_written)
}
