//! Where loops let the scheduler in. One that is sure to end soon need not.

use super::loops::Induction;
use crate::ir::{
    Binary, Block, Compare, Edge, Exit, Flow, Function, LoopId, Op, PerValue, Scalar, Value,
};

/// A nest of loops that is known to turn no more often than this needs no poll.
const SHORT: u64 = 1 << 16;
/// To copy or zero more is too much work for one of those turns.
const QUICK_BYTES: usize = 1024;

/// Which loops end up with a poll.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polls {
    /// Those of the optimised function that may be long.
    Long,
    /// Those that have one from [`poll_source_loops`].
    Source,
    /// The same, less those that have turned out to be short.
    LongSource,
}

/// Starts each loop of a function that has just been lowered with a poll. A seeded run counts these,
/// so how many it meets must not depend on what the optimiser makes of the loop. The optimiser then
/// also sees each place where another goroutine can write.
pub fn poll_source_loops(function: &mut Function) {
    let flow = Flow::of(function);
    for &header in flow.order.iter().filter(|&&block| flow.is_header(block)) {
        let site = function[header].insts.first().map(|&first| function[first].site);
        let poll = function.add_inst(Op::Poll, &[], Scalar::Void, site.unwrap_or_default());
        function[header].insts.insert(0, poll);
    }
}

/// Puts a poll before each jump back to the start of a loop.
pub fn insert(function: &mut Function, flow: &Flow, spares_short_loops: bool) {
    let polled = if spares_short_loops && !flow.irreducible {
        long_loops(function, flow)
    } else {
        vec![true; flow.loops.len()]
    };
    for &block in &flow.order {
        let closes =
            |edge: &Edge| flow.is_back_edge(block, edge.to) && polled[flow.innermost(edge.to)];
        if function[block].exit.edges().iter().any(closes) {
            let site = function[block].insts.last().map(|&last| function[last].site);
            let poll = function.add_inst(Op::Poll, &[], Scalar::Void, site.unwrap_or_default());
            function[block].insts.push(poll);
        }
    }
}

/// Tells whether it found any.
pub fn remove_from_short_loops(function: &mut Function) -> bool {
    let flow = Flow::of(function);
    if flow.irreducible {
        return false;
    }

    let is_long = long_loops(function, &flow);
    let before = function.listed().count();
    for &block in flow.order.iter().filter(|&&block| !is_long[flow.innermost(block)]) {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| function[value].op != Op::Poll);
        function[block].insts = insts;
    }
    function.listed().count() != before
}

/// For each loop, whether it may run for long without a poll of its own.
fn long_loops(function: &Function, flow: &Flow) -> Vec<bool> {
    // For each loop, how many turns the loops within it take in one of its own.
    let mut inner_turns = vec![0u64; flow.loops.len()];
    let needs_poll = |&value: &Value| match function[value].op {
        // A collection that an allocation asks for starts at the next poll.
        Op::Call(_) | Op::Alloc(_) | Op::Funcval { .. } => true,
        Op::Copy(size) | Op::Zero(size) => size > QUICK_BYTES,
        _ => false,
    };
    for &block in &flow.order {
        if function[block].insts.iter().any(needs_poll) {
            inner_turns[flow.innermost(block)] = u64::MAX;
        }
    }

    let homes = function.homes();
    let mut is_long = vec![true; flow.loops.len()];
    for id in (1..flow.loops.len()).rev() {
        let own = constant_turns(function, flow, id).unwrap_or(u64::MAX);
        let turns = own.saturating_mul(inner_turns[id].saturating_add(1));
        let only_walks = || inner_turns[id] == 0 && walks_array(function, flow, &homes, id);
        is_long[id] = turns > SHORT && !only_walks();

        let outer = &mut inner_turns[flow.loops[id].parent];
        *outer = outer.saturating_add(turns);
    }
    is_long
}

/// At most how often a loop turns that counts from one constant to another.
fn constant_turns(function: &Function, flow: &Flow, id: LoopId) -> Option<u64> {
    let header = flow.loops[id].header;
    let Exit::Branch(condition, [_, leave]) = &function[header].exit else { return None };
    let (Op::Compare(Compare::Lt | Compare::Le), &[left, right]) =
        (function[*condition].op, &function[*condition].args[..])
    else {
        return None;
    };
    let rises = function.constant(left).is_none();
    let (counter, limit) = if rises { (left, right) } else { (right, left) };
    let Induction { start, step } = Induction::of(function, flow, header, counter)?;

    // Numbers this small cannot wrap around, in 32 bits or more.
    let ty = function[counter].ty;
    let start = ty.sign_extend(function.constant(start)?);
    let limit = ty.sign_extend(function.constant(limit)?);
    let are_small = [start, limit, step].iter().all(|number| number.unsigned_abs() <= SHORT);

    let ends = are_small && ty.bits() >= 32 && (step > 0) == rises && !flow.contains(id, leave.to);
    ends.then(|| limit.abs_diff(start) / step.unsigned_abs() + 1)
}

/// Whether each turn goes to a new element of an array, so that there are no more turns than elements.
fn walks_array(function: &Function, flow: &Flow, homes: &PerValue<Block>, id: LoopId) -> bool {
    let header = flow.loops[id].header;
    let moves = |value: Value| {
        function[value].ty == Scalar::I64
            && Induction::of(function, flow, header, value)
                .is_some_and(|induction| induction.step.unsigned_abs() <= SHORT)
    };
    let stays =
        |value: Value| function[value].op.is_immediate() || !flow.contains(id, homes[value]);
    let is_step = |&value: &Value| {
        let Op::Index { stride: 1.., .. } = function[value].op else { return false };
        let index = function[value].args[1];
        match (function[index].op, &function[index].args[..]) {
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => {
                (moves(a) && stays(b)) || (stays(a) && moves(b))
            }
            _ => moves(index),
        }
    };
    flow.spine(header).into_iter().any(|block| function[block].insts.iter().any(is_step))
}
