//! Shortens the lives of values that would otherwise cross calls.
//!
//! Only four registers survive a call. Cranelift's allocator tends to leave a value that is live across
//! one in the frame for good, and loads it at every use, however hot. So a *quiet* loop, one that calls
//! nothing, gets its own copies of the words that it only reads and of the variables that it changes:
//!
//! ```text
//! s := load()                            s := load()
//! work()                                 work()
//!                                        s1 := s               // an input
//! for _, x := range s { sum += x }       for _, x := range s1 { sum += x }
//!                                        sum1 := sum           // a result
//! work()                                 work()
//! use(s, sum)                            use(s, sum1)
//! ```
//!
//! Elsewhere the globals are found afresh after each call, which is one load from the G.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{makes_call, opaque_zero, rename};
use crate::ir::{
    Block, Builder, Edge, Exit, Flow, Function, Inst, LoopId, Op, PerBlock, PerValue, Value, tidy,
};

/// More would leave the loop's own values no registers.
const MAX_COPIES: usize = 8;
/// How many blocks above a use are searched for the way out of a loop.
const SEARCHED: usize = 200;

/// `float_loops` count as quiet although they call, since their floats are copied around the calls.
pub fn shorten(function: &mut Function, flow: &Flow, float_loops: &[LoopId]) {
    let has_call = loops_with_calls(function, flow);
    let mut is_quiet: Vec<bool> = has_call.iter().map(|&has_call| !has_call).collect();
    for &id in float_loops {
        is_quiet[id] = true;
    }
    if !flow.irreducible && is_quiet.contains(&true) {
        split_at_loops(function, flow, &is_quiet, &has_call);
    }

    if function.has_inst(is_in_globals) {
        let mut b = Builder::over(function);
        for &block in flow.order.iter().filter(|&&block| has_call[flow.innermost(block)]) {
            find_globals_afresh(&mut b, block);
        }
        *function = b.function;
        tidy::remove_dead_code(function);
    }
}

/// For each loop, whether it or one within it makes a call.
fn loops_with_calls(function: &Function, flow: &Flow) -> Vec<bool> {
    let mut has_call = vec![false; flow.loops.len()];
    for &block in &flow.order {
        has_call[flow.innermost(block)] |= makes_call(function, block);
    }
    for id in (1..has_call.len()).rev() {
        has_call[flow.loops[id].parent] |= has_call[id];
    }
    has_call
}

fn is_in_globals(op: Op) -> bool {
    matches!(op, Op::Globals | Op::Variable(..))
}

#[allow(clippy::mutable_key_type, reason = "an op hashes only the addresses of what it points at")]
fn find_globals_afresh(b: &mut Builder, block: Block) {
    b.block = block;
    let mut since_last_call = FxHashMap::default();
    for value in std::mem::take(&mut b.function[block].insts) {
        for (index, arg) in b.function[value].args.clone().into_iter().enumerate() {
            let (base, offset) = b.function.split_address(arg);
            let op = b.function[base].op;
            if is_in_globals(op) {
                let found = *since_last_call.entry(op).or_insert_with(|| b.pointer(op, &[]));
                b.function[value].args[index] = b.offset(found, offset);
            }
        }
        b.keep(value);
        if b.function[value].op.clobbers_registers() {
            since_last_call.clear();
        }
    }
}

fn split_at_loops(function: &mut Function, flow: &Flow, is_quiet: &[bool], has_call: &[bool]) {
    let mut quiet_loop = function.per_block(None);
    let mut hot_blocks = vec![Vec::new(); flow.loops.len()];
    for &block in &flow.order {
        let around = flow.enclosing(flow.innermost(block));
        let Some(outermost) = around.take_while(|&id| is_quiet[id]).last() else { continue };
        quiet_loop[block] = Some(outermost);
        if !function[block].cold {
            hot_blocks[outermost].push(block);
        }
    }

    let homes = function.homes();
    let mut splitter = Splitter {
        crosses_call: live_across_calls(function, flow, &homes),
        is_carried: carried_values(function, flow, &homes, &quiet_loop, has_call),
        b: Builder::over(function),
        flow,
        homes,
        quiet_loop,
    };
    for (id, mut blocks) in hot_blocks.into_iter().enumerate() {
        if blocks.is_empty() {
            continue;
        }
        // Copies of words would have to cross the loop's own calls.
        if has_call[id] {
            blocks.clear();
        }
        // The deepest loops have the first pick of the copies.
        blocks.sort_by_key(|&block| Reverse(flow.innermost(block)));
        splitter.copy_inputs(id, &blocks);
    }
    splitter.copy_results();
    *function = splitter.b.function;
}

/// For each value, whether a quiet loop hands it from one turn to the next in a register.
fn carried_values(
    function: &Function,
    flow: &Flow,
    homes: &PerValue<Block>,
    quiet_loop: &PerBlock<Option<LoopId>>,
    has_call: &[bool],
) -> PerValue<bool> {
    let mut is_carried = function.per_value(false);
    for &block in flow.order.iter().filter(|&&block| quiet_loop[block].is_some()) {
        let edges = function[block].exit.edges().iter();
        for edge in edges.filter(|edge| flow.is_back_edge(block, edge.to)) {
            for &value in edge.args.iter().chain(&function[edge.to].params) {
                let home = homes[value];
                let is_inside = quiet_loop[home] == quiet_loop[edge.to];
                let keeps_register =
                    function[value].ty.is_float() || !has_call[flow.innermost(block)];
                is_carried[value] |= is_inside && keeps_register;
            }
        }
    }
    is_carried
}

/// The tables know only the values and blocks that were there at the start.
struct Splitter<'a> {
    b: Builder,
    flow: &'a Flow,
    homes: PerValue<Block>,
    /// For each block, the outermost quiet loop around it.
    quiet_loop: PerBlock<Option<LoopId>>,
    crosses_call: PerValue<bool>,
    is_carried: PerValue<bool>,
}

/// The copy of each value that is made on each way out of its loop.
type Results = FxHashMap<(Value, Block), Value>;

impl Splitter<'_> {
    /// Cranelift remakes a constant or a slot's address wherever it is needed.
    fn is_worth_a_copy(&self, value: Value) -> bool {
        let Inst { op, ty, .. } = self.b.function[value];
        self.crosses_call.get(value) == Some(&true)
            && (ty.size() == 8 || ty.is_float())
            && !matches!(
                op,
                Op::Const(_) | Op::Address(_) | Op::Elements(_) | Op::Slot(_) | Op::Goroutine
            )
    }

    /// Has `blocks` use copies of what they read from outside the loop, and the loop's variables start
    /// as copies.
    fn copy_inputs(&mut self, id: LoopId, blocks: &[Block]) {
        let header = self.flow.loops[id].header;
        let Some(entry) = self.flow.only_entry(header) else { return };

        let mut copies = FxHashMap::default();
        // It starts a new block before the loop, which is made for the first copy.
        let mut zero = None;
        let insts = blocks.iter().flat_map(|&block| self.b.function[block].insts.clone());
        for inst in insts.collect::<Vec<Value>>() {
            for (index, arg) in self.b.function[inst].args.clone().into_iter().enumerate() {
                if copies.len() < MAX_COPIES
                    && self.is_worth_a_copy(arg)
                    && !self.b.type_of(arg).is_float()
                    && !self.flow.contains(id, self.homes[arg])
                {
                    let zero = *zero.get_or_insert_with(|| {
                        self.b.block = self.b.function.split_edge(entry, header);
                        opaque_zero(&mut self.b)
                    });
                    copies.entry(arg).or_insert_with(|| rename(&mut self.b, arg, zero));
                }
                if let Some(&copy) = copies.get(&arg) {
                    self.b.function[inst].args[index] = copy;
                }
            }
        }

        let before_loop = if zero.is_some() { self.b.block } else { entry };
        let mut exit = std::mem::take(&mut self.b.function[before_loop].exit);
        for edge in exit.edges_mut().iter_mut().filter(|edge| edge.to == header) {
            self.copy_on_edge(edge, Self::is_worth_a_copy);
        }
        self.b.function[before_loop].exit = exit;
    }

    /// Has the code after a loop use copies of its variables, made on the way out.
    fn copy_results(&mut self) {
        let mut results = Results::default();
        for &block in &self.flow.order {
            for inst in self.b.function[block].insts.clone() {
                if self.b.function[inst].op != Op::Rename {
                    let args = self.b.function[inst].args.clone().into_iter();
                    let args = args.map(|arg| self.result(arg, block, &mut results)).collect();
                    self.b.function[inst].args = args;
                }
            }

            let mut exit = std::mem::take(&mut self.b.function[block].exit);
            exit.map_uses(|value| self.result(value, block, &mut results));
            // An edge that itself leaves the loop has no block yet in which to copy.
            for edge in exit.edges_mut() {
                let to = edge.to;
                self.copy_on_edge(edge, |this, arg| this.loop_left(arg, to).is_some());
            }
            self.b.function[block].exit = exit;
        }
    }

    /// What `block` should use for the value.
    fn result(&mut self, value: Value, block: Block, results: &mut Results) -> Value {
        let flow = self.flow;
        let Some(id) = self.loop_left(value, block) else { return value };
        let mut above = flow.dominators(block).take(SEARCHED);
        let Some(way_out) = above.find(|&above| flow.contains(id, flow.dominator(above))) else {
            return value;
        };
        *results.entry((value, way_out)).or_insert_with(|| {
            self.b.prepend(way_out, |b| {
                let zero = opaque_zero(b);
                rename(b, value, zero)
            })
        })
    }

    /// The loop whose variable the value is, if `block` is outside it.
    fn loop_left(&self, value: Value, block: Block) -> Option<LoopId> {
        if !self.is_worth_a_copy(value) || !self.is_carried[value] {
            return None;
        }
        let home = self.homes[value];
        self.quiet_loop[home].filter(|&id| !self.flow.contains(id, block))
    }

    /// Leads the edge through a new block that copies the wanted arguments, if there are any.
    fn copy_on_edge(&mut self, edge: &mut Edge, is_wanted: impl Fn(&Self, Value) -> bool) {
        if !edge.args.iter().any(|&arg| is_wanted(self, arg)) {
            return;
        }
        self.b.block = self.b.new_block();
        let zero = opaque_zero(&mut self.b);
        for arg in &mut edge.args {
            if is_wanted(self, *arg) {
                *arg = rename(&mut self.b, *arg, zero);
            }
        }
        let onward = std::mem::replace(edge, self.b.block.into());
        self.b.function[self.b.block].exit = Exit::Jump(onward);
    }
}

/// An estimate for each value: whether a call lies between its definition and the end of its last use's
/// loop, in the order of the blocks.
fn live_across_calls(function: &Function, flow: &Flow, homes: &PerValue<Block>) -> PerValue<bool> {
    // Count the calls up to each value, to the end of each block and to the end of each loop.
    let mut calls_before = function.per_value(0);
    let mut calls_through_block = function.per_block(0);
    let mut calls_through_loop = vec![0; flow.loops.len()];
    let mut count = 0;
    for &block in &flow.order {
        let returns = makes_call(function, block);
        for &value in function[block].params.iter().chain(&function[block].insts) {
            count += usize::from(returns && function[value].op.clobbers_registers());
            calls_before[value] = count;
        }
        calls_through_block[block] = count;
        for id in flow.enclosing(flow.innermost(block)) {
            calls_through_loop[id] = count;
        }
    }

    // A value that is used in a loop, and defined outside it, lives until that loop ends.
    let mut crosses = function.per_value(false);
    for &block in &flow.order {
        let innermost = flow.innermost(block);
        for used in function.uses(block) {
            let shared = flow.common_loop(innermost, flow.innermost(homes[used]));
            let end = match flow.enclosing(innermost).take_while(|&id| id != shared).last() {
                Some(id) => calls_through_loop[id],
                None => calls_through_block[block],
            };
            crosses[used] |= end > calls_before[used];
        }
    }

    // The allocator gives an edge's argument and its parameter one place.
    for &block in flow.order.iter().rev().chain(&flow.order) {
        for edge in function[block].exit.edges() {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.to].params) {
                if !function[arg].op.is_immediate() {
                    let either = crosses[arg] || crosses[param];
                    crosses[arg] = either;
                    crosses[param] = either;
                }
            }
        }
    }
    crosses
}
