//! Shortens the lives of values that would otherwise cross calls.
//!
//! Only four registers survive a call. Cranelift's allocator tends to leave a value that is live across
//! one in the frame for good, and loads it at every use, however hot. So a loop that calls nothing gets
//! its own copies of the words that it only reads, and elsewhere the globals are found afresh.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::tidy;
use crate::ir::{Binary, Block, Builder, Exit, Flow, Function, LoopId, Op, Scalar, Value};

/// More would leave the loop's own values no registers.
const MAX_COPIES: usize = 8;

pub fn shorten(function: &mut Function) {
    if function.block_ids().all(|block| calls(function, block) == 0) {
        return;
    }
    let flow = Flow::of(function);
    let mut has_call = vec![false; flow.loops.len()];
    for &block in &flow.order {
        has_call[flow.innermost(block)] |= calls(function, block) != 0;
    }
    (1..has_call.len()).rev().for_each(|id| has_call[flow.loops[id].parent] |= has_call[id]);
    if !flow.irreducible && has_call.contains(&false) {
        split_at_loops(function, &flow, &has_call);
    }
    if function.listed().any(|value| function[value].op == Op::Globals) {
        let blocks = flow.order.iter().filter(|&&block| has_call[flow.innermost(block)]);
        let mut b = Builder::over(function);
        blocks.for_each(|&block| find_globals_afresh(&mut b, block));
        *function = b.function;
        tidy::remove_dead_code(function);
    }
}

fn find_globals_afresh(b: &mut Builder, block: Block) {
    b.block = block;
    let mut found = None;
    for inst in std::mem::take(&mut b.function[block].insts) {
        for (index, arg) in b.function[inst].args.clone().into_iter().enumerate() {
            let (base, offset) = b.function.split_address(arg);
            if b.function[base].op == Op::Globals {
                let globals = *found.get_or_insert_with(|| b.pointer(Op::Globals, &[]));
                b.function[inst].args[index] = b.offset(globals, offset);
            }
        }
        b.function[block].insts.push(inst);
        found = found.filter(|_| !b.function[inst].op.clobbers_registers());
    }
}

fn split_at_loops(function: &mut Function, flow: &Flow, has_call: &[bool]) {
    let mut quiet_loops = vec![Vec::new(); flow.loops.len()];
    for &block in flow.order.iter().filter(|&&block| !function[block].cold) {
        let around = flow.enclosing(flow.innermost(block));
        if let Some(outermost) = around.take_while(|&id| !has_call[id]).last() {
            quiet_loops[outermost].push(block);
        }
    }
    let homes = function.homes();
    let crosses_call = live_across_calls(function, flow, &homes);
    let mut b = Builder::over(function);
    for (id, mut blocks) in quiet_loops.into_iter().enumerate() {
        blocks.sort_by_key(|&block| Reverse(flow.innermost(block)));
        let is_worth_a_copy = |function: &Function, value: Value| {
            matches!(function[value].ty, Scalar::I64 | Scalar::Ptr)
                && !matches!(
                    function[value].op,
                    Op::Const(_) | Op::Elements(_) | Op::Slot(_) | Op::Goroutine
                )
                && crosses_call.get(value.index()) == Some(&true)
                && !flow.contains(id, homes[value.index()])
        };
        copy_into(&mut b, flow, id, &blocks, is_worth_a_copy);
    }
    *function = b.function;
}

fn copy_into(
    b: &mut Builder,
    flow: &Flow,
    id: LoopId,
    blocks: &[Block],
    is_worth_a_copy: impl Fn(&Function, Value) -> bool,
) {
    let header = flow.loops[id].header;
    let Some(entry) = flow.only_entry(header) else { return };
    let (mut copies, mut zero) = (FxHashMap::default(), None);
    let insts: Vec<Value> = blocks.iter().flat_map(|&it| b.function[it].insts.clone()).collect();
    for inst in insts {
        for (index, arg) in b.function[inst].args.clone().into_iter().enumerate() {
            if copies.len() < MAX_COPIES && is_worth_a_copy(&b.function, arg) {
                let zero = *zero.get_or_insert_with(|| {
                    b.block = b.function.split_edge(entry, header);
                    opaque_zero(b)
                });
                copies.entry(arg).or_insert_with(|| {
                    let copy = b.emit(Op::Rename, &[arg, zero], b.type_of(arg));
                    b.effect(Op::Pin, &[copy]);
                    copy
                });
            }
            b.function[inst].args[index] = copies.get(&arg).copied().unwrap_or(arg);
        }
    }
}

/// Cranelift can neither see through this nor move it.
fn opaque_zero(b: &mut Builder) -> Value {
    let [g, again] = [(); 2].map(|()| b.pointer(Op::Goroutine, &[]));
    b.binary(Binary::Xor, g, again)
}

/// How many of the block's calls return, and may have changed registers.
fn calls(function: &Function, block: Block) -> usize {
    let clobbers = |&&value: &&Value| function[value].op.clobbers_registers();
    match function[block].exit {
        Exit::Unreachable => 0,
        _ => function[block].insts.iter().filter(clobbers).count(),
    }
}

/// An estimate for each value: whether a call lies between its definition and the end of its last use's
/// loop, in the order of the blocks.
fn live_across_calls(function: &Function, flow: &Flow, homes: &[Block]) -> Vec<bool> {
    let mut calls_before = vec![0; function.insts.len()];
    let (mut calls_through_block, mut calls_through_loop) =
        (vec![0; function.blocks.len()], vec![0; flow.loops.len()]);
    let mut count = 0;
    for &block in &flow.order {
        let (data, returns) = (&function[block], calls(function, block) != 0);
        for &value in data.params.iter().chain(&data.insts) {
            count += usize::from(returns && function[value].op.clobbers_registers());
            calls_before[value.index()] = count;
        }
        calls_through_block[block.index()] = count;
        flow.enclosing(flow.innermost(block)).for_each(|id| calls_through_loop[id] = count);
    }
    let mut crosses = vec![false; function.insts.len()];
    for &block in &flow.order {
        let args = function[block].insts.iter().flat_map(|&inst| function[inst].args.clone());
        for used in args.chain(function[block].exit.uses()) {
            let shared =
                flow.common_loop(flow.innermost(block), flow.innermost(homes[used.index()]));
            let repeats = flow.enclosing(flow.innermost(block)).take_while(|&id| id != shared);
            let end = repeats
                .last()
                .map_or(calls_through_block[block.index()], |id| calls_through_loop[id]);
            crosses[used.index()] |= end > calls_before[used.index()];
        }
    }
    crosses
}
