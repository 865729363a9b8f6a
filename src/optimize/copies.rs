//! Spares the copies of large values. A slot that is filled by one copy and then only read gives way to
//! what it was copied from, if that cannot change before the last read.

use gol_runtime::abi::entries;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Aliases;
use super::simplify::written_classes;
use crate::ir::{Block, Callee, Flow, Function, Op, Value};

/// How many instructions are searched for a change to the source.
const SEARCHED: usize = 400;

/// A block, and an index into its instructions.
type Position = (Block, usize);

/// Of a slot whose address only loads, stores and copies see.
#[derive(Default)]
struct Accesses {
    reads: Vec<Position>,
    writes: usize,
    /// Where an address within it is computed.
    offsets: Vec<Position>,
}

/// Tells whether it found any.
pub fn forward(function: &mut Function) -> bool {
    if !function.listed().any(|value| matches!(function[value].op, Op::Copy(_))) {
        return false;
    }
    drop_overwritten_zeros(function);
    let flow = Flow::of(function);
    let mut private = private_slots(function, &flow);
    let (mut aliases, mut spared, mut freed) = (Aliases::new(function), FxHashSet::default(), 0);
    // Backwards, so that the reads of a copy's copy become the first copy's before its turn comes.
    for &block in flow.order.iter().rev() {
        for (index, &copy) in function[block].insts.iter().enumerate().rev() {
            let (Op::Copy(size), &[to, from]) = (function[copy].op, &function[copy].args[..])
            else {
                continue;
            };
            let (Op::Slot(slot), Some(accesses)) = (function[to].op, private.get(&to)) else {
                continue;
            };
            let source = function.base(from);
            let follows = |&(at, position): &Position| {
                if at == block { position > index } else { flow.dominates(block, at) }
            };
            let changes_source = |value| may_write(function, &private, value, source);
            if accesses.writes == 1
                && size == function[slot].size
                && accesses.reads.iter().chain(&accesses.offsets).all(follows)
                && (function.constant(source).is_some()
                    || !any_between(function, &flow, copy, &accesses.reads, changes_source))
            {
                let reads = accesses.reads.clone();
                private.entry(source).and_modify(|source| source.reads.extend(reads));
                freed += size;
                aliases.set(to, from);
                spared.extend([copy, to]);
            }
        }
    }
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|it| !spared.contains(it)));
    function.frame_size -= freed;
    function.map_uses(|value| aliases.resolve(value));
    !spared.is_empty()
}

/// A new slot is zeroed, and often filled at once.
fn drop_overwritten_zeros(function: &mut Function) {
    for block in function.block_ids() {
        let insts = function[block].insts.iter().copied();
        let effects: Vec<Value> = insts.filter(|&value| !function[value].op.is_pure()).collect();
        let needless = effects.array_windows().filter_map(|&[slot, zero, copy]| {
            let (Op::Slot(_), Op::Zero(size)) = (function[slot].op, function[zero].op) else {
                return None;
            };
            let fills = function[copy].op == Op::Copy(size)
                && [function[zero].args[0], function[copy].args[0]] == [slot; 2]
                && function.base(function[copy].args[1]) != slot;
            fills.then_some(zero)
        });
        let needless: FxHashSet<Value> = needless.collect();
        function[block].insts.retain(|value| !needless.contains(value));
    }
}

fn private_slots(function: &Function, flow: &Flow) -> FxHashMap<Value, Accesses> {
    let mut slots: FxHashMap<Value, Accesses> =
        function.unpinned_slots().map(|slot| (slot, Accesses::default())).collect();
    for &block in &flow.order {
        for (index, &value) in function[block].insts.iter().enumerate() {
            for (position, &arg) in function[value].args.iter().enumerate() {
                let base = function.base(arg);
                let Some(accesses) = slots.get_mut(&base) else { continue };
                match (function[value].op, position) {
                    (Op::Offset(_) | Op::Index { .. }, 0) => accesses.offsets.push((block, index)),
                    (Op::Load(_), 0) | (Op::Copy(_), 1) => accesses.reads.push((block, index)),
                    (Op::Call(Callee::Native(native)), _) if entries::only_reads(native.0) => {
                        accesses.reads.push((block, index))
                    }
                    (Op::Store(_) | Op::Copy(_) | Op::Zero(_), 0) => accesses.writes += 1,
                    _ => _ = slots.remove(&base),
                }
            }
        }
        function[block].exit.uses().for_each(|used| _ = slots.remove(&function.base(used)));
    }
    slots
}

/// Whether the instruction can change the object that `source` points into.
fn may_write(
    function: &Function,
    private: &FxHashMap<Value, Accesses>,
    value: Value,
    source: Value,
) -> bool {
    let inst = &function[value];
    let target = matches!(inst.op, Op::Store(_) | Op::Copy(_) | Op::Zero(_))
        .then(|| function.base(inst.args[0]));
    if private.contains_key(&source) || target.is_some_and(|target| private.contains_key(&target)) {
        return target == Some(source);
    }
    written_classes(function, value) != 0
}

/// Whether a way from `start` to any of `ends`, which it dominates, may pass an instruction that `matches`.
fn any_between(
    function: &Function,
    flow: &Flow,
    start: Value,
    ends: &[Position],
    matches: impl Fn(Value) -> bool,
) -> bool {
    let (mut pending, mut seen, mut searched) = (ends.to_vec(), FxHashSet::default(), 0);
    'ways: while let Some((block, end)) = pending.pop() {
        for (index, &value) in function[block].insts[..end].iter().enumerate().rev() {
            if value == start || !seen.insert((block, index)) {
                continue 'ways;
            }
            searched += 1;
            if searched > SEARCHED || matches(value) {
                return true;
            }
        }
        if seen.insert((block, usize::MAX)) {
            pending
                .extend(flow.predecessors(block).iter().map(|&it| (it, function[it].insts.len())));
        }
    }
    false
}
