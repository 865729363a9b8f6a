//! Loops: their counters, their polls, and the shape in which they run fastest.

use gol_runtime::abi::Fault;
use rustc_hash::FxHashMap;

use super::simplify::{self, Classes};
use super::{ssa, tidy};
use crate::ir::{
    Access, Binary, Block, Compare, Edge, Exit, Flow, Function, LoopId, Op, Region, Scalar, Value,
    Values, Var,
};

/// A loop that is known to run no more often than this needs no poll.
const SHORT: u64 = 1 << 16;
/// The longest loop test that is copied to the loop's entry.
const ROTATED_SIZE: usize = 12;

/// A parameter of a loop's header that the header tests, and that moves by one towards failing the test.
/// So it never wraps around.
#[derive(Clone, Copy)]
pub struct Counter {
    pub value: Value,
    pub start: Value,
    pub limit: Value,
    pub rises: bool,
    /// Where the test has passed.
    pub body: Block,
}

impl Counter {
    pub fn of(function: &Function, flow: &Flow, header: Block) -> Option<Counter> {
        let Exit::Branch(condition, [stay, leave]) = &function[header].exit else { return None };
        let (Op::Compare(op), &[left, right]) =
            (function[*condition].op, &function[*condition].args[..])
        else {
            return None;
        };
        if flow.contains(flow.innermost(header), leave.to)
            || flow.predecessors(stay.to).len() != 1
            || function[left].ty.is_float()
        {
            return None;
        }
        let position = |value| function[header].params.iter().position(|&param| param == value);
        let (index, limit, rises) = match (op, position(left), position(right)) {
            (Compare::Lt, Some(index), _) => (index, right, true),
            (Compare::Lt, _, Some(index)) => (index, left, false),
            (Compare::Le, _, Some(index)) if function.constant(left) == Some(0) => {
                (index, left, false)
            }
            _ => return None,
        };
        let value = function[header].params[index];
        let step = Op::Binary(if rises { Binary::Add } else { Binary::Sub });
        let mut start = None;
        for &from in flow.predecessors(header) {
            for arg in function[from]
                .exit
                .edges()
                .iter()
                .filter(|edge| edge.to == header)
                .map(|edge| edge.args[index])
            {
                let inst = &function[arg];
                let is_regular = match flow.is_back_edge(from, header) {
                    true => {
                        inst.op == step
                            && inst.args[0] == value
                            && function.constant(inst.args[1]) == Some(1)
                    }
                    false => start.replace(arg).is_none(),
                };
                if !is_regular {
                    return None;
                }
            }
        }
        Some(Counter { value, start: start?, limit, rises, body: stay.to })
    }

    /// Whether it falls from `length - 1` or less. A length is never negative.
    pub fn starts_below(&self, function: &Function, length: Value) -> bool {
        let start = &function[self.start];
        !self.rises
            && start.op == Op::Binary(Binary::Sub)
            && start.args[0] == length
            && is_length(function, length)
            && function.constant(start.args[1]).is_some_and(|less| (1..SHORT).contains(&less))
    }
}

fn is_length(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::LengthParam | Op::Load(Access { region: Region::Header, .. }))
}

/// For each loop, the memory that it may write.
pub fn written_classes(function: &Function, flow: &Flow) -> Vec<Classes> {
    let mut written = vec![0; flow.loops.len()];
    for &block in flow.order.iter().filter(|&&block| flow.innermost(block) != 0) {
        let classes =
            function[block].insts.iter().map(|&value| simplify::written_classes(function, value));
        written[flow.innermost(block)] |= classes.fold(0, |all, classes| all | classes);
    }
    (1..written.len()).rev().for_each(|id| written[flow.loops[id].parent] |= written[id]);
    written
}

/// Which loops `prepare` gives a poll.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polls {
    LongLoops,
    EveryLoop,
    /// They have theirs from [`poll_source_loops`].
    None,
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

/// Adds polls, then moves the tests of innermost loops to their ends, and what they keep computing
/// to before their starts.
pub fn prepare(function: &mut Function, polls: Polls) {
    let flow = Flow::of(function);
    if flow.loops.len() == 1 && !flow.irreducible {
        return;
    }
    let innermost = innermost_loops(&flow);
    let mut polled = vec![polls != Polls::None; flow.loops.len()];
    if polls == Polls::LongLoops {
        innermost.iter().for_each(|&id| polled[id] = !is_short(function, &flow, id));
        // A collection that an allocation asks for starts at the next poll.
        let may_allocate = |&value: &Value| {
            matches!(function[value].op, Op::Call(_) | Op::Alloc(_) | Op::Funcval { .. })
        };
        flow.order.iter().for_each(|&block| {
            polled[flow.innermost(block)] |= function[block].insts.iter().any(may_allocate)
        });
    }
    for &block in &flow.order {
        let closes =
            |edge: &Edge| flow.is_back_edge(block, edge.to) && polled[flow.innermost(edge.to)];
        if function[block].exit.edges().iter().any(closes) {
            let site =
                function[block].insts.last().map(|&last| function[last].site).unwrap_or_default();
            let poll = function.add_inst(Op::Poll, &[], Scalar::Void, site);
            function[block].insts.push(poll);
        }
    }
    rotate(function, &flow, &innermost);
    hoist_invariants(function);
}

pub fn innermost_loops(flow: &Flow) -> Vec<LoopId> {
    let mut is_outer = vec![flow.irreducible; flow.loops.len()];
    flow.loops.iter().for_each(|inner| is_outer[inner.parent] = true);
    (0..flow.loops.len()).filter(|&id| !is_outer[id]).collect()
}

/// Whether a loop ends within the time that it takes to walk one array.
fn is_short(function: &Function, flow: &Flow, id: LoopId) -> bool {
    let header = flow.loops[id].header;
    let Some(counter) = Counter::of(function, flow, header) else { return false };
    let is_small = |value| function.constant(value).is_some_and(|bits| bits <= SHORT);
    let latches =
        || flow.predecessors(header).iter().filter(|&&from| flow.is_back_edge(from, header));
    let indexes = |value: &Value| {
        matches!(function[*value].op, Op::Index { stride: 1.., .. })
            && function[*value].args[1] == counter.value
    };
    // Blocks that dominate every latch run in every iteration.
    let mut always = std::iter::successors(latches().next().copied(), |&block| {
        (block != header).then(|| flow.dominator(block))
    })
    .filter(|&block| latches().all(|&latch| flow.dominates(block, latch)));
    (is_small(counter.start) && is_small(counter.limit))
        || always.any(|block| function[block].insts.iter().any(indexes))
}

/// Gives the entry of each loop a copy of the header's test. The header is then reached only from the
/// loop's end, and an iteration takes one branch, not two.
fn rotate(function: &mut Function, flow: &Flow, loops: &[LoopId]) {
    let homes = function.homes();
    let mut vars: FxHashMap<Value, Var> = FxHashMap::default();
    let mut rotated = Vec::new();
    for &id in loops {
        let header = flow.loops[id].header;
        let data = &function[header];
        let is_plain = |&value: &Value| {
            function[value].op.is_pure()
                || matches!(function[value].op, Op::Load(_) | Op::NilCheck | Op::Check(_))
        };
        if let (Some(entry), Exit::Branch(_, edges)) = (flow.only_entry(header), &data.exit)
            && edges.iter().any(|edge| !flow.contains(id, edge.to))
            && edges.iter().all(|edge| !flow.is_header(edge.to))
            && data.insts.len() <= ROTATED_SIZE
            && data.insts.iter().all(is_plain)
        {
            // What the header defines will have two definitions, so it goes through variables.
            let defined: Values = data.params.iter().chain(&data.insts).copied().collect();
            for value in defined {
                let (ty, site) = (function[value].ty, function[value].site);
                if ty != Scalar::Void {
                    let var = function.add_var(ty);
                    vars.insert(value, var);
                    let set = function.add_inst(Op::Set(var), &[value], Scalar::Void, site);
                    function[header].insts.push(set);
                }
            }
            rotated.push((entry, header));
        }
    }
    if rotated.is_empty() {
        return;
    }
    for &block in &flow.order {
        let mut insts = Vec::new();
        let read = |function: &mut Function, insts: &mut Vec<Value>, value: Value| match vars
            .get(&value)
        {
            Some(&var) if homes[value.index()] != block => {
                let (ty, site) = (function[value].ty, function[value].site);
                let op = function.constant(value).map_or(Op::Get(var), Op::Const);
                insts.push(function.add_inst(op, &[], ty, site));
                insts[insts.len() - 1]
            }
            _ => value,
        };
        for value in std::mem::take(&mut function[block].insts) {
            let args = function[value].args.clone();
            function[value].args =
                args.into_iter().map(|arg| read(function, &mut insts, arg)).collect();
            insts.push(value);
        }
        let mut exit = std::mem::take(&mut function[block].exit);
        exit.map_uses(|value| read(function, &mut insts, value));
        (function[block].insts, function[block].exit) = (insts, exit);
    }
    for (entry, header) in rotated {
        let index = function[entry]
            .exit
            .edges()
            .iter()
            .position(|edge| edge.to == header)
            .expect("it is a predecessor");
        let edge = function[entry].exit.edges()[index].clone();
        function[entry].exit.edges_mut()[index] = tidy::copy_block(function, &edge).into();
    }
    ssa::construct(function);
    tidy::straighten(function);
    tidy::remove_dead_code(function);
}

/// Moves out of an innermost loop the loads and checks with which each iteration begins, where the loop
/// cannot change their outcome. Cranelift moves only arithmetic.
fn hoist_invariants(function: &mut Function) {
    let flow = Flow::of(function);
    let written = written_classes(function, &flow);
    let mut homes = function.homes();
    for id in innermost_loops(&flow) {
        let header = flow.loops[id].header;
        let Some(entry) = flow.only_entry(header) else { continue };
        if written[id] == Classes::MAX {
            continue;
        }
        let mut hoisted = Vec::new();
        // Once something that can fail or has an effect stays, later checks must stay behind it, and so
        // must the loads that rely on any check: all but those of globals and slots.
        let mut in_order = true;
        let mut insts = std::mem::take(&mut function[header].insts);
        insts.retain(|&value| {
            let inst = &function[value];
            let is_invariant = inst.args.iter().all(|arg| !flow.contains(id, homes[arg.index()]));
            let moves = is_invariant
                && match inst.op {
                    Op::Load(access) => {
                        access.region != Region::Volatile
                            && written[id] & 1 << simplify::class(access, inst.ty) == 0
                            && (in_order
                                || matches!(function[inst.args[0]].op, Op::Globals | Op::Slot(_)))
                    }
                    Op::Binary(
                        Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem,
                    )
                    | Op::Capture(_)
                    | Op::NilCheck
                    | Op::Check(Fault::Bounds { .. } | Fault::Divide) => in_order,
                    op => op.is_pure(),
                };
            if moves {
                homes[value.index()] = entry;
                hoisted.push(value);
            }
            in_order &= moves || inst.op.is_removable();
            !moves
        });
        function[header].insts = insts;
        let preheader = function.split_edge(entry, header);
        function[preheader].insts = hoisted;
    }
}
