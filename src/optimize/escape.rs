//! Escape analysis: moves to the frame the allocations that nothing outlives.
//!
//! Each pointer has a [`Need`]: how long its referent must last, and how long whatever can be reached
//! from there. Needs flow backwards, from uses to definitions, until nothing changes. An allocation
//! can be a slot if it is needed no longer than one iteration of the loop that makes it.
//!
//! | Use of `p` | `p`'s referent | What is reached from it |
//! |---|---|---|
//! | `*p = 1` | brief | brief |
//! | `return p.next` | brief | returned |
//! | `return p` | returned | returned |
//! | `global = p`, or a call of unknown code | for ever | for ever |

use std::cell::OnceCell;

use gol_runtime::abi::entries;
use gol_runtime::bind::Escape;

use super::Context;
use super::inline::{IN_LOOP, SMALL};
use super::leaks::{Leaks, Lifetime, Need};
use crate::ir::{
    Access, Block, Callee, Exit, Flow, FuncId, Function, LoopId, Op, PerValue, Region, Scalar,
    Symbol, Value, fits_frame,
};

/// A round carries a need past one link of a chain such as `a.next = b; b.next = c`. To follow a long
/// chain would take quadratic time, so after this many rounds everything escapes.
const MAX_ROUNDS: usize = 64;

pub fn analyse(function: &mut Function, id: FuncId, context: &mut dyn Context) -> Leaks {
    let flow = Flow::of(function);
    let Some(analysis) = Analysis::run(function, &flow, id, context) else {
        return Leaks::default();
    };
    let leaks = analysis.leaks();
    let local: Vec<Value> =
        analysis.function.listed().filter(|&value| analysis.stays(value)).collect();
    make_slots(function, &local);
    leaks
}

/// For each pointer, the loop (or the call) within one turn of which it is last needed, if there is one.
pub fn scopes(
    function: &Function,
    flow: &Flow,
    id: FuncId,
    context: &mut dyn Context,
    pointers: impl Iterator<Item = Value>,
) -> Vec<Option<LoopId>> {
    let analysis = Analysis::run(function, flow, id, context);
    pointers.map(|pointer| analysis.as_ref()?.scope(pointer)).collect()
}

/// The pointers that may lead to a caller's or this function's allocations. Only for those is it worth
/// looking into a callee, and not for an allocation that happens once.
fn relevant_pointers(function: &Function, flow: &Flow) -> PerValue<bool> {
    let mut relevant = function.per_value(false);
    for &block in &flow.order {
        let repeats = !function.runs_once || flow.innermost(block) != 0;
        for &value in function[block].params.iter().chain(&function[block].insts) {
            let inst = &function[value];
            let is_root =
                matches!(inst.op, Op::Param | Op::Slot(_) | Op::Alloc(_) | Op::Funcval { .. })
                    || inst.op.makes_array();
            relevant[value] = (is_root && repeats) || inst.args.iter().any(|&arg| relevant[arg]);
            relevant[value] &= inst.ty == Scalar::Ptr || matches!(inst.op, Op::Call(_));
        }
    }
    relevant
}

/// The allocations that the frame would have no room for, if none before them escaped.
fn too_large(function: &Function) -> PerValue<bool> {
    let mut too_large = function.per_value(false);
    let mut frame = function.frame_size;
    for value in function.listed() {
        if let Op::Alloc(layout) | Op::Funcval { layout, .. } = function[value].op {
            if fits_frame(layout.size, frame) {
                frame += layout.size;
            } else {
                too_large[value] = true;
            }
        }
    }
    too_large
}

/// The values that are put to some use other than comparison, themselves or after arithmetic.
fn kept_values(function: &Function, flow: &Flow) -> PerValue<bool> {
    let mut kept = function.per_value(false);
    // In this order every use comes before its definition.
    for &block in flow.order.iter().rev() {
        for value in function[block].exit.uses() {
            kept[value] = true;
        }
        for &value in function[block].insts.iter().rev() {
            let keeps_args = match function[value].op {
                Op::Compare(_) => false,
                Op::Binary(_) | Op::Unary(_) => kept[value],
                _ => true,
            };
            for &arg in &function[value].args {
                kept[arg] |= keeps_args;
            }
        }
    }
    kept
}

struct Analysis<'a> {
    function: &'a Function,
    flow: &'a Flow,
    id: FuncId,
    context: &'a mut dyn Context,
    homes: PerValue<Block>,
    relevant: PerValue<bool>,
    too_large: PerValue<bool>,
    /// Few functions turn a pointer into an integer, so this waits for the first.
    kept: OnceCell<PerValue<bool>>,
    needs: PerValue<Need>,
    changed: bool,
}

impl<'a> Analysis<'a> {
    /// Nothing, if it cannot tell what escapes.
    fn run(
        function: &'a Function,
        flow: &'a Flow,
        id: FuncId,
        context: &'a mut dyn Context,
    ) -> Option<Self> {
        if flow.irreducible {
            return None;
        }
        let mut analysis = Analysis {
            needs: function.per_value(Need::default()),
            homes: function.homes(),
            relevant: relevant_pointers(function, flow),
            too_large: too_large(function),
            kept: OnceCell::new(),
            changed: false,
            function,
            flow,
            id,
            context,
        };
        for _ in 0..MAX_ROUNDS {
            for &block in flow.order.iter().rev() {
                analysis.visit_exit(block);
                analysis.visit_instructions(block);
            }
            if !std::mem::take(&mut analysis.changed) {
                return Some(analysis);
            }
        }
        None
    }

    fn visit_exit(&mut self, block: Block) {
        let function = self.function;
        if let Exit::Return(values) = &function[block].exit {
            self.require_all(values, Need::all(Lifetime::Returned));
        }
        for edge in function[block].exit.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                self.require(arg, self.needs[param]);
                // What passes to the next turn outlasts this one.
                if self.flow.is_back_edge(block, edge.to) {
                    let outer = self.flow.loops[self.flow.innermost(edge.to)].parent;
                    self.require(arg, Need::all(Lifetime::Within(outer)));
                }
            }
        }
    }

    fn visit_instructions(&mut self, block: Block) {
        let function = self.function;
        for (index, &value) in function[block].insts.iter().enumerate().rev() {
            let args = &function[value].args;
            let need = self.needs[value];
            match function[value].op {
                Op::Offset(_) | Op::Index { .. } | Op::Select => self.require_all(args, need),
                Op::Load(_) | Op::Capture(_) => self.require(args[0], Need::beyond(need.beyond)),
                // A pinned pointer to a result is read only by this call, after a `recover`.
                Op::Store(Access { region: Region::Volatile, .. })
                    if matches!(function[args[0]].op, Op::Slot(_)) =>
                {
                    self.require(
                        args[1],
                        Need { referent: Lifetime::Within(0), beyond: Lifetime::Forever },
                    );
                }
                Op::Store(_) => self.require(args[1], Need::all(self.contents(args[0]))),
                Op::Copy(_) => self.require(args[1], Need::beyond(self.contents(args[0]))),
                Op::Atomic(_) => {
                    self.require(args[0], Need::beyond(need.beyond));
                    self.require_all(&args[1..], Need::FOREVER);
                }
                // A pointer that becomes an integer is lost sight of, unless that is only compared.
                Op::Unary(_) if function[args[0]].ty == Scalar::Ptr && self.is_kept(value) => {
                    self.require(args[0], Need::FOREVER)
                }
                Op::Funcval { code, .. } => self.visit_funcval(value, code),
                Op::Call(callee) => {
                    self.visit_call(value, callee, function.call_results(block, index))
                }
                _ => {}
            }
        }
    }

    /// Whoever calls a funcval cannot know its code, so its maker answers for what the code does.
    fn visit_funcval(&mut self, funcval: Value, code: FuncId) {
        let captures = &self.function[funcval].args;
        let is_relevant = captures.iter().any(|&capture| self.relevant[capture]);
        let held = Need::all(self.contents(funcval));
        let callee = if is_relevant && held != Need::FOREVER {
            self.context.leaks(code, self.limit(funcval))
        } else {
            None
        };

        for (index, &capture) in captures.iter().enumerate() {
            let need = callee.as_ref().map_or(Need::FOREVER, |callee| callee.of_capture(index));
            self.require(capture, held);
            self.require(capture, need.in_caller(Need::FOREVER));
        }
    }

    fn visit_call(&mut self, call: Value, callee: Callee, results: &[Value]) {
        let args = &self.function[call].args;
        match callee {
            Callee::Native(native) => {
                let escapes = native
                    .parameters
                    .iter()
                    .flat_map(|&(words, escape)| std::iter::repeat_n(escape, words));
                // Growing a slice copies its elements, but bytes and numbers lead nowhere.
                let copies_no_pointers = std::ptr::eq(native.0, &entries::growslice)
                    && matches!(
                        self.function[args[0]].op,
                        Op::Elements(elem) | Op::Address(Symbol::Layout(elem)) if !elem.has_pointers()
                    );

                for (&arg, escape) in args.iter().zip(escapes) {
                    match escape {
                        Escape::Nothing => {}
                        Escape::Contents if copies_no_pointers => {}
                        Escape::Contents => self.require(arg, Need::beyond(Lifetime::Forever)),
                        Escape::Everything => self.require(arg, Need::FOREVER),
                    }
                }
            }
            Callee::Funcval | Callee::Indirect => self.require_all(&args[1..], Need::FOREVER),
            Callee::Direct(id) => self.visit_direct_call(call, id, results),
        }
    }

    fn visit_direct_call(&mut self, call: Value, id: FuncId, results: &[Value]) {
        let args = &self.function[call].args;
        let returned =
            results.iter().fold(Need::default(), |all, &result| self.both(all, self.needs[result]));

        // Looking at the callee costs time, so only an argument that may yet stay is reason to.
        let may_stay = |&arg: &Value| self.relevant[arg] && self.needs[arg] != Need::FOREVER;
        let callee = if id != self.id && args.iter().any(may_stay) {
            self.context.leaks(id, self.limit(call))
        } else {
            None
        };

        for (index, &arg) in args.iter().enumerate() {
            let need = match &callee {
                Some(callee) => callee.of_param(index),
                None if id == self.id => self.needs[self.function.params()[index]],
                None => Need::FOREVER,
            };
            self.require(arg, need.in_caller(returned));
        }
    }

    fn is_kept(&self, value: Value) -> bool {
        self.kept.get_or_init(|| kept_values(self.function, self.flow))[value]
    }

    fn limit(&self, call: Value) -> usize {
        if self.flow.innermost(self.homes[call]) != 0 { IN_LOOP } else { SMALL }
    }

    /// How long what is stored at an address has to last.
    fn contents(&self, address: Value) -> Lifetime {
        let base = self.function.base(address);
        let in_frame = match self.function[base].op {
            // A deferred call's record is unlinked before its frame ends.
            Op::Goroutine => return Lifetime::Brief,
            Op::Slot(slot) => !self.function[slot].pinned,
            Op::Funcval { slot: Some(_), .. } => true,
            _ => self.stays(base),
        };
        let scope = Lifetime::Within(self.flow.innermost(self.homes[base]));
        if in_frame { self.longer(scope, self.needs[base].beyond) } else { Lifetime::Forever }
    }

    /// Whether it is an allocation that can be a slot.
    fn stays(&self, value: Value) -> bool {
        let (Op::Alloc(_) | Op::Funcval { slot: None, .. }) = self.function[value].op else {
            return false;
        };
        !self.too_large[value] && self.scope(value) == Some(self.flow.innermost(self.homes[value]))
    }

    /// The loop within one turn of which the pointer's referent is last needed.
    fn scope(&self, pointer: Value) -> Option<LoopId> {
        let own = Lifetime::Within(self.flow.innermost(self.homes[pointer]));
        match self.longer(own, self.needs[pointer].referent) {
            Lifetime::Within(scope) => Some(scope),
            _ => None,
        }
    }

    fn require_all(&mut self, values: &[Value], need: Need) {
        for &value in values {
            self.require(value, need);
        }
    }

    fn require(&mut self, value: Value, need: Need) {
        if self.function[value].ty == Scalar::Ptr {
            let both = self.both(self.needs[value], need);
            self.changed |= self.needs[value] != both;
            self.needs[value] = both;
        }
    }

    fn both(&self, a: Need, b: Need) -> Need {
        Need {
            referent: self.longer(a.referent, b.referent),
            beyond: self.longer(a.beyond, b.beyond),
        }
    }

    fn longer(&self, a: Lifetime, b: Lifetime) -> Lifetime {
        use Lifetime::*;
        match (a, b) {
            (Forever, _) | (_, Forever) => Forever,
            (Returned, _) | (_, Returned) => Returned,
            (Within(a), Within(b)) => Within(self.flow.common_loop(a, b)),
            (Brief, other) | (other, Brief) => other,
        }
    }

    fn leaks(&self) -> Leaks {
        let params = self.function.params();
        let mut captures = Vec::new();
        for value in self.function.listed() {
            if let Op::Capture(index) = self.function[value].op
                && params.first() == Some(&self.function[value].args[0])
            {
                captures.resize(captures.len().max(index as usize + 1), Need::default());
                captures[index as usize] = self.both(captures[index as usize], self.needs[value]);
            }
        }
        Leaks {
            params: params.iter().map(|&param| self.needs[param]).collect(),
            captures: Some(captures),
        }
    }
}

fn make_slots(function: &mut Function, local: &[Value]) {
    // New memory is zero, and a slot is not.
    let mut zeroing = function.per_value(None);
    for &value in local {
        function[value].op = match function[value].op {
            Op::Funcval { code, layout, .. } => {
                Op::Funcval { code, layout, slot: Some(function.add_slot(*layout, false)) }
            }
            Op::Alloc(layout) => {
                let site = function[value].site;
                zeroing[value] =
                    Some(function.add_inst(Op::Zero(layout.size), &[value], Scalar::Void, site));
                Op::Slot(function.add_slot(*layout, false))
            }
            _ => unreachable!("only allocations fit the frame"),
        };
    }

    if !local.is_empty() {
        for block in function.blocks.values_mut() {
            block.insts = block
                .insts
                .iter()
                .flat_map(|&value| [Some(value), zeroing[value]])
                .flatten()
                .collect();
        }
    }
}
