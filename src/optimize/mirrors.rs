//! A variable of the REPL's lives in registers, and is also stored so that it outlasts its entry, however
//! that ends. In a loop that calls nothing, the stores wait for the ways out: its exits, a failed check
//! and a poll that has been answered.

use gol_runtime::abi::G_PREEMPT;

use crate::ir::{
    Block, Builder, Compare, Exit, Flow, Function, LoopId, Op, Region, Scalar, Value, Var, ssa,
};

/// Where in the globals a variable's scalar belongs, and what holds it meanwhile.
type Pending = Vec<(usize, Var)>;

/// Where the instruction stores, if it is such a store.
fn mirrored_offset(function: &Function, value: Value) -> Option<usize> {
    let Op::Store(access) = function[value].op else { return None };
    (access.region == Region::Mirror && function[function[value].args[0]].op == Op::Globals)
        .then_some(access.offset as usize)
}

pub fn sink_stores(function: &mut Function) {
    if !function.listed().any(|value| mirrored_offset(function, value).is_some()) {
        return;
    }
    let flow = Flow::of(function);
    let mut b = Builder::over(function);
    flow.innermost_loops().into_iter().for_each(|id| sink(&mut b, &flow, id));
    *function = b.function;
    ssa::construct(function);
}

fn sink(b: &mut Builder, flow: &Flow, id: LoopId) {
    let (header, function) = (flow.loops[id].header, &b.function);
    let blocks: Vec<Block> =
        flow.order.iter().copied().filter(|&block| flow.innermost(block) == id).collect();
    let insts: Vec<Value> =
        blocks.iter().flat_map(|&block| function[block].insts.clone()).collect();
    let is_plain = |&value: &Value| {
        let op = function[value].op;
        op.is_pure()
            || matches!(op, Op::Load(_) | Op::Store(_) | Op::Check(_) | Op::NilCheck | Op::Poll)
    };
    let mut stores: Vec<(usize, Scalar)> = insts
        .iter()
        .filter_map(|&value| {
            Some((mirrored_offset(function, value)?, function[function[value].args[1]].ty))
        })
        .collect();
    stores.sort_by_key(|store| store.0);
    stores.dedup();
    let Some(entry) = flow.only_entry(header) else { return };
    if stores.is_empty()
        || !insts.iter().all(is_plain)
        || flow.innermost(entry) != flow.loops[id].parent
    {
        return;
    }

    b.block = entry;
    let globals = b.pointer(Op::Globals, &[]);
    let hold = |(offset, ty)| {
        let stored = b.load(ty, globals, offset, Region::Volatile);
        (offset, b.var(stored))
    };
    let pending: Pending = stores.into_iter().map(hold).collect();
    for block in blocks {
        let (insts, mut exit) = (
            std::mem::take(&mut b.function[block].insts),
            std::mem::take(&mut b.function[block].exit),
        );
        for edge in exit.edges_mut().iter_mut().filter(|edge| !flow.contains(id, edge.to)) {
            b.block = b.new_block();
            flush(b, &pending);
            b.function[b.block].exit = Exit::Jump(std::mem::replace(edge, b.block.into()));
        }
        b.block = block;
        insts.into_iter().for_each(|value| rewrite(b, value, &pending));
        b.function[b.block].exit = exit;
    }
}

fn rewrite(b: &mut Builder, value: Value, pending: &Pending) {
    let (op, args) = (b.function[value].op, b.function[value].args.clone());
    if let Some(offset) = mirrored_offset(&b.function, value) {
        return pending
            .iter()
            .filter(|held| held.0 == offset)
            .for_each(|held| b.set(held.1, args[1]));
    }
    let passes = match op {
        Op::Check(_) => args[0],
        Op::NilCheck => b.compare_with(Compare::Ne, args[0], 0),
        Op::Poll => {
            let g = b.pointer(Op::Goroutine, &[]);
            let asked = b.load(Scalar::I8, g, G_PREEMPT, Region::Volatile);
            b.compare_with(Compare::Eq, asked, 0)
        }
        _ => return b.function[b.block].insts.push(value),
    };
    let (next, stops) = (b.new_block(), b.cold_block());
    b.exit_to(Exit::Branch(passes, [next.into(), stops.into()]), stops);
    flush(b, pending);
    b.function[stops].insts.push(value);
    b.exit_to(if op == Op::Poll { Exit::Jump(next.into()) } else { Exit::Unreachable }, next);
}

fn flush(b: &mut Builder, pending: &Pending) {
    let globals = b.pointer(Op::Globals, &[]);
    for &(offset, var) in pending {
        let value = b.get(var);
        b.store(value, globals, offset, Region::Mirror);
    }
}
