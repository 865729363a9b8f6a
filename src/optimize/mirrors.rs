//! A variable of the REPL's lives in registers, and is also stored so that it outlasts its entry, however
//! that ends. In a loop that calls nothing, the stores wait for the ways out: its exits, a failed check
//! and a poll that has been answered.

use gol_runtime::abi::G_PREEMPT;

use crate::ir::{
    Block, Builder, Compare, Exit, Flow, Function, Inst, LoopId, Op, Region, Scalar, Value, Var,
    ssa,
};

/// A scalar of a variable whose store is put off.
struct Pending {
    /// Where in the globals it belongs.
    offset: usize,
    /// What holds it meanwhile.
    var: Var,
}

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
    for id in flow.innermost_loops() {
        sink(&mut b, &flow, id);
    }
    *function = b.function;
    ssa::construct(function);
}

fn sink(b: &mut Builder, flow: &Flow, id: LoopId) {
    let Some(entry) = flow.only_entry(flow.loops[id].header) else { return };
    let blocks: Vec<Block> =
        flow.order.iter().copied().filter(|&block| flow.innermost(block) == id).collect();
    let stores = stores_to_sink(&b.function, &blocks);
    if stores.is_empty() || flow.innermost(entry) != flow.loops[id].parent {
        return;
    }

    // A way out may come before the first assignment, and then stores what was there.
    b.block = entry;
    let globals = b.pointer(Op::Globals, &[]);
    let hold = |(offset, ty)| {
        let stored = b.load(ty, globals, offset, Region::Volatile);
        Pending { offset, var: b.var(stored) }
    };
    let pending: Vec<Pending> = stores.into_iter().map(hold).collect();

    for block in blocks {
        let mut exit = std::mem::take(&mut b.function[block].exit);
        for edge in exit.edges_mut().iter_mut().filter(|edge| !flow.contains(id, edge.to)) {
            b.block = b.new_block();
            flush(b, &pending);
            b.function[b.block].exit = Exit::Jump(std::mem::replace(edge, b.block.into()));
        }

        b.block = block;
        for value in std::mem::take(&mut b.function[block].insts) {
            rewrite(b, value, &pending);
        }
        b.function[b.block].exit = exit;
    }
}

/// The offsets and types of a loop's stores, unless it has a way out that [`rewrite`] cannot see.
fn stores_to_sink(function: &Function, blocks: &[Block]) -> Vec<(usize, Scalar)> {
    let mut stores = Vec::new();
    for &value in blocks.iter().flat_map(|&block| &function[block].insts) {
        let inst = &function[value];
        if let Some(offset) = mirrored_offset(function, value) {
            stores.push((offset, function[inst.args[1]].ty));
        } else if !inst.op.is_pure()
            && !matches!(
                inst.op,
                Op::Load(_) | Op::Store(_) | Op::Check(_) | Op::NilCheck | Op::Poll
            )
        {
            return Vec::new();
        }
    }
    stores.sort_by_key(|&(offset, _)| offset);
    stores.dedup();
    stores
}

/// A store becomes an assignment, and what may stop becomes `if !passes { flush; the instruction }`.
fn rewrite(b: &mut Builder, value: Value, pending: &[Pending]) {
    let Inst { op, args, .. } = b.function[value].clone();
    if let Some(offset) = mirrored_offset(&b.function, value) {
        for held in pending.iter().filter(|held| held.offset == offset) {
            b.set(held.var, args[1]);
        }
        return;
    }

    let passes = match op {
        Op::Check(_) => args[0],
        Op::NilCheck => b.compare_with(Compare::Ne, args[0], 0),
        Op::Poll => {
            let g = b.pointer(Op::Goroutine, &[]);
            let asked = b.load(Scalar::I8, g, G_PREEMPT, Region::Volatile);
            b.compare_with(Compare::Eq, asked, 0)
        }
        _ => return b.keep(value),
    };
    let next = b.new_block();
    let stops = b.cold_block();
    b.exit_to(Exit::Branch(passes, [next.into(), stops.into()]), stops);

    flush(b, pending);
    b.keep(value);
    b.exit_to(if op == Op::Poll { Exit::Jump(next.into()) } else { Exit::Unreachable }, next);
}

fn flush(b: &mut Builder, pending: &[Pending]) {
    let globals = b.pointer(Op::Globals, &[]);
    for held in pending {
        let value = b.get(held.var);
        b.store(value, globals, held.offset, Region::Mirror);
    }
}
