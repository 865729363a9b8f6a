//! Replaces calls with the callee's optimised body.

use std::sync::Arc;

use super::{Context, Optimized};
use crate::ir::{
    Block, BlockData, Callee, Edge, Exit, Flow, FuncId, Function, Op, Site, SiteId, Slot, Symbol,
    Value,
};

/// The largest callees that are inlined: anywhere, in a loop, and where the call is to or passes a
/// known closure, which inlining may dissolve.
pub const SMALL: usize = 30;
pub const IN_LOOP: usize = 90;
const WITH_CLOSURE: usize = 250;
/// A recursive function up to this size is inlined into itself once.
const RECURSIVE: usize = 40;
/// Once inlining has added this much to a function, only callees no larger than a call follow.
const GROWTH: usize = 2500;
const CALL: usize = 5;
/// Inlining a larger frame would make every call of the caller pay for it.
const FRAME: usize = 1024;

pub struct Inliner {
    id: FuncId,
    is_wrapper: bool,
    growth: usize,
    unrolled: bool,
}

impl Inliner {
    pub fn new(id: FuncId, is_wrapper: bool) -> Inliner {
        Inliner { id, is_wrapper, growth: 0, unrolled: false }
    }

    /// Tells whether it found any.
    pub fn inline_calls(&mut self, function: &mut Function, context: &mut dyn Context) -> bool {
        if !function.listed().any(|value| matches!(function[value].op, Op::Call(Callee::Direct(_))))
        {
            return false;
        }
        let flow = Flow::of(function);
        let mut chosen = Vec::new();
        let mut recursive = Vec::new();
        for &block in &flow.order {
            for (index, &call) in function[block].insts.iter().enumerate() {
                let Op::Call(Callee::Direct(id)) = function[call].op else { continue };
                if id == self.id {
                    recursive.push((block, index));
                } else if let Some(callee) = self.choose(function, &flow, block, call, id, context)
                {
                    chosen.push((block, index, callee));
                }
            }
        }
        if chosen.is_empty()
            && !recursive.is_empty()
            && !std::mem::replace(&mut self.unrolled, true)
        {
            let size = size(function);
            if size <= RECURSIVE && !function.defers && function.frame_size == 0 {
                let itself = Arc::new(Optimized {
                    function: function.clone(),
                    leaks: Default::default(),
                    size,
                });
                chosen.extend(
                    recursive.into_iter().map(|(block, index)| (block, index, itself.clone())),
                );
            }
        }
        // Last first, so that splitting a block leaves the indices of its earlier calls alone.
        for (block, index, callee) in chosen.iter().rev() {
            splice(function, *block, *index, &callee.function);
        }
        !chosen.is_empty()
    }

    fn choose(
        &mut self,
        function: &Function,
        flow: &Flow,
        block: Block,
        call: Value,
        id: FuncId,
        context: &mut dyn Context,
    ) -> Option<Arc<Optimized>> {
        let is_closure = |&arg: &Value| {
            matches!(function[arg].op, Op::Funcval { .. } | Op::Address(Symbol::Funcval(_)))
        };
        let is_cold = function[block].cold || matches!(function[block].exit, Exit::Unreachable);
        let is_wrapped = self.is_wrapper && function.sites[function[call].site].caller.is_none();
        let limit = if is_cold || self.growth > GROWTH {
            CALL
        } else if is_wrapped || function[call].args.iter().any(is_closure) {
            WITH_CLOSURE
        } else if flow.innermost(block) != 0 {
            IN_LOOP
        } else {
            SMALL
        };
        // A callee that recurs would otherwise be unrolled once more in every round.
        let mut sites =
            std::iter::successors(Some(function[call].site), |&site| function.sites[site].caller);
        if sites.any(|site| function.sites[site].function == id) {
            return None;
        }
        let callee = context.callee(id, limit)?;
        let fits = callee.size <= limit + function[call].args.len()
            && callee.function.frame_size <= FRAME
            && !callee.function.defers;
        fits.then(|| {
            self.growth += callee.size;
            callee
        })
    }
}

pub fn size(function: &Function) -> usize {
    let cost = |value: Value| match function[value].op {
        Op::Const(_)
        | Op::Address(_)
        | Op::Elements(_)
        | Op::Offset(_)
        | Op::Result
        | Op::NilCheck
        | Op::Watch(_)
        | Op::Capture(_)
        | Op::Goroutine
        | Op::Globals
        | Op::Variable(..) => 0,
        Op::Call(_) | Op::Alloc(_) | Op::Funcval { .. } => CALL,
        _ => 1,
    };
    let branches = function.blocks.values().map(|block| block.exit.edges().len().saturating_sub(1));
    function.listed().map(cost).chain(branches).sum()
}

fn splice(function: &mut Function, block: Block, index: usize, callee: &Function) {
    let (call, after) = function.cut_out_call(block, index);
    let cold = function[block].cold;

    let first_site = function.sites.len() as u32;
    let first_slot = function.slots.len() as u32;
    let site = |site: SiteId| SiteId(site.0 + first_site);
    let slot = |slot: Slot| Slot(slot.0 + first_slot);
    let sites = callee
        .sites
        .values()
        .map(|inner| Site { caller: Some(inner.caller.map_or(call.site, site)), ..*inner });
    function.sites.extend(sites);
    function.slots.extend(callee.slots.values().copied());
    function.frame_size += callee.frame_size;

    let mut values = callee.per_value(Value::default());
    for &value in callee.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts)) {
        let inst = &callee[value];
        let op = match inst.op {
            Op::Slot(inner) => Op::Slot(slot(inner)),
            Op::Funcval { code, layout, slot: inner } => {
                Op::Funcval { code, layout, slot: inner.map(slot) }
            }
            op => op,
        };
        values[value] = function.add_inst(op, &inst.args, inst.ty, site(inst.site));
    }
    let first_block = function.blocks.len() as u32;
    for inner in callee.blocks.values() {
        let mut copy = BlockData { cold: cold || inner.cold, ..inner.clone() };
        copy.params.iter_mut().chain(&mut copy.insts).for_each(|value| *value = values[*value]);
        for &value in &copy.insts {
            function[value].args.iter_mut().for_each(|arg| *arg = values[*arg]);
        }
        copy.exit.map_uses(|value| values[value]);
        copy.exit.edges_mut().iter_mut().for_each(|edge| edge.to.0 += first_block);
        if let Exit::Return(args) = copy.exit {
            copy.exit = Exit::Jump(Edge { to: after, args });
        }
        function.blocks.push(copy);
    }
    function[block].exit = Exit::Jump(Edge { to: Block(first_block), args: call.args });
}
