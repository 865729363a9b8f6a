//! Shortens the lives of values that would otherwise cross calls.
//!
//! Only four registers survive a call. Cranelift's allocator tends to leave a value that is live across
//! one in the frame for good, and loads it at every use, however hot. So a loop that calls nothing gets
//! its own copies of the words that it only reads and of the variables that it changes. Elsewhere the
//! globals are found afresh.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{shelter, tidy};
use crate::ir::{Binary, Block, Builder, Edge, Exit, Flow, Function, Inst, LoopId, Op, Value};

/// More would leave the loop's own values no registers.
const MAX_COPIES: usize = 8;
/// How many blocks above a use are searched for the way out of a loop.
const SEARCHED: usize = 200;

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
    let mut is_quiet: Vec<bool> = has_call.iter().map(|&has_call| !has_call).collect();
    shelter::floats(function, &flow).into_iter().for_each(|id| is_quiet[id] = true);
    if !flow.irreducible && is_quiet.contains(&true) {
        split_at_loops(function, &flow, &is_quiet, &has_call);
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

/// A quiet loop that has a call all the same is one whose floats are sheltered from it.
fn split_at_loops(function: &mut Function, flow: &Flow, is_quiet: &[bool], has_call: &[bool]) {
    let mut quiet_loop = vec![None; function.blocks.len()];
    let mut members = vec![Vec::new(); flow.loops.len()];
    for &block in &flow.order {
        let around = flow.enclosing(flow.innermost(block));
        if let Some(outermost) = around.take_while(|&id| is_quiet[id]).last() {
            quiet_loop[block.index()] = Some(outermost);
            members[outermost].extend((!function[block].cold).then_some(block));
        }
    }
    let homes = function.homes();
    let crosses_call = live_across_calls(function, flow, &homes);
    let mut is_carried = vec![false; function.insts.len()];
    for &block in flow.order.iter().filter(|block| quiet_loop[block.index()].is_some()) {
        for edge in function[block].exit.edges().iter().filter(|it| flow.is_back_edge(block, it.to))
        {
            let values = edge.args.iter().chain(&function[edge.to].params);
            let inside = values
                .filter(|it| quiet_loop[homes[it.index()].index()] == quiet_loop[edge.to.index()]);
            let helped = inside
                .filter(|&&it| function[it].ty.is_float() || !has_call[flow.innermost(block)]);
            helped.for_each(|value| is_carried[value.index()] = true);
        }
    }
    let b = Builder::over(function);
    let mut splitter = Splitter { b, flow, homes, quiet_loop, crosses_call, is_carried };
    for (id, mut blocks) in members.into_iter().enumerate().filter(|(_, it)| !it.is_empty()) {
        blocks.retain(|_| !has_call[id]);
        blocks.sort_by_key(|&block| Reverse(flow.innermost(block)));
        splitter.copy_inputs(id, &blocks);
    }
    splitter.copy_results();
    *function = splitter.b.function;
}

/// The tables know only the values and blocks that were there at the start.
struct Splitter<'a> {
    b: Builder,
    flow: &'a Flow,
    homes: Vec<Block>,
    /// For each block, the outermost quiet loop around it.
    quiet_loop: Vec<Option<LoopId>>,
    crosses_call: Vec<bool>,
    /// Whether such a loop hands the value from one turn to the next.
    is_carried: Vec<bool>,
}

impl Splitter<'_> {
    fn is_worth_a_copy(&self, value: Value) -> bool {
        let Inst { op, ty, .. } = self.b.function[value];
        self.crosses_call.get(value.index()) == Some(&true)
            && (ty.size() == 8 || ty.is_float())
            && !matches!(op, Op::Const(_) | Op::Elements(_) | Op::Slot(_) | Op::Goroutine)
    }

    /// The loop whose variable the value is, if `block` is outside it.
    fn loop_left(&self, value: Value, block: Block) -> Option<LoopId> {
        let is_variable = self.is_worth_a_copy(value) && self.is_carried[value.index()];
        let id = is_variable.then(|| self.quiet_loop[self.homes[value.index()].index()])??;
        (!self.flow.contains(id, block)).then_some(id)
    }

    /// Has the code after a loop use copies of its variables, made on the way out.
    fn copy_results(&mut self) {
        let (flow, mut copies) = (self.flow, FxHashMap::default());
        for &block in &flow.order {
            let mut copy_for_block = |this: &mut Self, value: Value| {
                let Some(id) = this.loop_left(value, block) else { return value };
                let above = std::iter::successors(Some(block), |&it| Some(flow.dominator(it)));
                let way_out =
                    above.take(SEARCHED).find(|&it| flow.contains(id, flow.dominator(it)));
                way_out.map_or(value, |way_out| {
                    *copies
                        .entry((value, way_out))
                        .or_insert_with(|| this.copy_first(value, way_out))
                })
            };
            for inst in self.b.function[block].insts.clone() {
                if self.b.function[inst].op != Op::Rename {
                    let args = self.b.function[inst].args.clone().into_iter();
                    self.b.function[inst].args =
                        args.map(|arg| copy_for_block(self, arg)).collect();
                }
            }
            let mut exit = std::mem::take(&mut self.b.function[block].exit);
            exit.map_uses(|value| copy_for_block(self, value));
            for edge in exit.edges_mut().iter_mut().filter(|edge| !edge.args.is_empty()) {
                let to = edge.to;
                self.copy_on_edge(edge, |this, arg| this.loop_left(arg, to).is_some());
            }
            self.b.function[block].exit = exit;
        }
    }

    fn copy_first(&mut self, value: Value, block: Block) -> Value {
        self.b.prepend(block, |b| {
            let zero = opaque_zero(b);
            copy(b, value, zero)
        })
    }

    fn copy_on_edge(&mut self, edge: &mut Edge, is_wanted: impl Fn(&Self, Value) -> bool) {
        if edge.args.iter().any(|&arg| is_wanted(self, arg)) {
            self.b.block = self.b.new_block();
            let zero = opaque_zero(&mut self.b);
            for arg in &mut edge.args {
                *arg = if is_wanted(self, *arg) { copy(&mut self.b, *arg, zero) } else { *arg };
            }
            let onward = std::mem::replace(edge, self.b.block.into());
            self.b.function[self.b.block].exit = Exit::Jump(onward);
        }
    }

    fn copy_inputs(&mut self, id: LoopId, blocks: &[Block]) {
        let header = self.flow.loops[id].header;
        let Some(entry) = self.flow.only_entry(header) else { return };
        let (mut copies, mut zero) = (FxHashMap::default(), None);
        let insts = blocks.iter().flat_map(|&block| self.b.function[block].insts.clone());
        for inst in insts.collect::<Vec<Value>>() {
            for (index, arg) in self.b.function[inst].args.clone().into_iter().enumerate() {
                if copies.len() < MAX_COPIES
                    && self.is_worth_a_copy(arg)
                    && !self.b.type_of(arg).is_float()
                    && !self.flow.contains(id, self.homes[arg.index()])
                {
                    let zero = *zero.get_or_insert_with(|| {
                        self.b.block = self.b.function.split_edge(entry, header);
                        opaque_zero(&mut self.b)
                    });
                    copies.entry(arg).or_insert_with(|| copy(&mut self.b, arg, zero));
                }
                self.b.function[inst].args[index] = copies.get(&arg).copied().unwrap_or(arg);
            }
        }
        let before = if zero.is_some() { self.b.block } else { entry };
        let mut exit = std::mem::take(&mut self.b.function[before].exit);
        for edge in exit.edges_mut().iter_mut().filter(|edge| edge.to == header) {
            self.copy_on_edge(edge, Self::is_worth_a_copy);
        }
        self.b.function[before].exit = exit;
    }
}

/// The value, in a register of its own.
pub fn copy(b: &mut Builder, value: Value, zero: Value) -> Value {
    b.emit(Op::Rename, &[value, zero], b.type_of(value))
}

/// Cranelift can neither see through this nor move it.
pub fn opaque_zero(b: &mut Builder) -> Value {
    let [g, again] = [(); 2].map(|()| b.pointer(Op::Goroutine, &[]));
    b.binary(Binary::Xor, g, again)
}

/// How many of the block's calls return, and may have changed registers.
pub fn calls(function: &Function, block: Block) -> usize {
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
        for used in function.uses(block) {
            let shared =
                flow.common_loop(flow.innermost(block), flow.innermost(homes[used.index()]));
            let repeats = flow.enclosing(flow.innermost(block)).take_while(|&id| id != shared);
            let end = repeats
                .last()
                .map_or(calls_through_block[block.index()], |id| calls_through_loop[id]);
            crosses[used.index()] |= end > calls_before[used.index()];
        }
    }
    // The allocator gives an edge's argument and its parameter one place.
    for &block in flow.order.iter().rev().chain(&flow.order) {
        for edge in function[block].exit.edges() {
            let pairs = edge.args.iter().zip(&function[edge.to].params);
            for (arg, param) in pairs.filter(|(arg, _)| function.constant(**arg).is_none()) {
                let either = crosses[arg.index()] || crosses[param.index()];
                (crosses[arg.index()], crosses[param.index()]) = (either, either);
            }
        }
    }
    crosses
}
