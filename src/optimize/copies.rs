//! Spares the copies of large values. A slot that is filled by one copy and then only read gives way to
//! what it was copied from, if that cannot change before the last read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Classes;
use crate::ir::{Block, Callee, Flow, Function, Op, Replacements, Value};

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
    if !function.has_inst(|op| matches!(op, Op::Copy(_))) {
        return false;
    }
    drop_overwritten_zeros(function);

    let flow = Flow::of(function);
    let mut private = private_slots(function, &flow);
    let mut replacements = Replacements::new(function);
    let mut spared = FxHashSet::default();
    // Backwards, so that the reads of a copy's copy become the first copy's before its turn comes.
    for &block in flow.order.iter().rev() {
        for index in (0..function[block].insts.len()).rev() {
            let Some(reads) = reads_to_forward(function, &flow, &private, (block, index)) else {
                continue;
            };
            let copy = function[block].insts[index];
            let (Op::Copy(size), &[slot, source]) = (function[copy].op, &function[copy].args[..])
            else {
                unreachable!("only a copy has reads to forward")
            };

            make_untyped(function, &reads);
            if let Some(accesses) = private.get_mut(&function.base(source)) {
                accesses.reads.extend(reads);
            }
            function.frame_size -= size;
            replacements.set(slot, source);
            spared.extend([copy, slot]);
        }
    }

    for block in function.blocks.values_mut() {
        block.insts.retain(|value| !spared.contains(value));
    }
    function.map_uses(|value| replacements.resolve(value));
    !spared.is_empty()
}

/// The reads of the slot that the instruction fills, if it is a copy whose source would serve as well.
fn reads_to_forward(
    function: &Function,
    flow: &Flow,
    private: &FxHashMap<Value, Accesses>,
    (block, index): Position,
) -> Option<Vec<Position>> {
    let copy = function[block].insts[index];
    let (Op::Copy(size), &[to, from]) = (function[copy].op, &function[copy].args[..]) else {
        return None;
    };
    let Op::Slot(slot) = function[to].op else { return None };
    let accesses = private.get(&to)?;

    let follows_copy = |&(other_block, other_index): &Position| {
        if other_block == block { other_index > index } else { flow.dominates(block, other_block) }
    };
    let is_only_filled_here = accesses.writes == 1
        && size == function[slot].layout.size
        && accesses.reads.iter().chain(&accesses.offsets).all(follows_copy);

    let source = function.base(from);
    let changes_source = |value| may_write(function, private, value, source);
    let source_stays = || {
        function[source].op.is_immediate()
            || !any_between(function, flow, copy, &accesses.reads, changes_source)
    };
    (is_only_filled_here && source_stays()).then(|| accesses.reads.clone())
}

/// A copy may be what turns bytes of one type into another, so its source has no known type.
fn make_untyped(function: &mut Function, reads: &[Position]) {
    for &(block, index) in reads {
        let read = function[block].insts[index];
        if let Op::Load(access) = &mut function[read].op {
            *access = access.untyped();
        }
    }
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
                    (Op::Call(Callee::Native(native)), _) if native.effects.only_reads => {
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
    Classes::written_by(function, value) != Classes::NONE
}

/// Whether a way from `start` to any of `ends`, which it dominates, may pass an instruction that `matches`.
fn any_between(
    function: &Function,
    flow: &Flow,
    start: Value,
    ends: &[Position],
    matches: impl Fn(Value) -> bool,
) -> bool {
    let mut pending = ends.to_vec();
    let mut seen = FxHashSet::default();
    let mut searched = 0;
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
            pending.extend(
                flow.predecessors(block).iter().map(|&from| (from, function[from].insts.len())),
            );
        }
    }
    false
}
