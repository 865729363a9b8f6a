//! Leaves the race detector only the watches that can tell it something new.
//!
//! ```text
//! watch_read p; watch_write p        watch_write p        a write races with all that a read does
//! watch_read p; ...; watch_read p    watch_read p; ...    if nothing between can end the epoch
//! p = alloc; watch_write p           p = alloc            whoever races on it has raced for its address
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};

use gol_runtime::abi::G_CONTEXT;
use gol_runtime::bind::Time;

use crate::ir::{Binary, Block, Builder, Callee, Flow, Function, Op, Region, Scalar, Value, Watch};

/// How many watches are remembered.
const HISTORY: usize = 32;

/// Whether it is a watch of nothing, or of memory that only one goroutine can write.
pub fn is_needless(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    let base = function[function.base(inst.args[0])].op;
    matches!(base, Op::Slot(_) | Op::Address(_) | Op::Const(_))
        || inst.args.get(1).is_some_and(|&count| function.constant(count) == Some(0))
}

/// Whether another goroutine may learn of the accesses so far, so that later ones count anew.
pub fn may_end_epoch(op: Op) -> bool {
    match op {
        Op::Call(Callee::Native(native)) => {
            let effects = native.effects;
            let only_computes = effects.only_reads || effects.is_rare || op.makes_array();
            !only_computes && !matches!(effects.time, Time::Long | Time::Pauses)
        }
        _ => matches!(op, Op::Call(_) | Op::Atomic(_)),
    }
}

pub fn remove_redundant(function: &mut Function) {
    let flow = Flow::of(function);
    let mut ends_epoch = vec![false; flow.loops.len()];
    for &block in &flow.order {
        if function[block].insts.iter().any(|&value| may_end_epoch(function[value].op)) {
            flow.enclosing(flow.innermost(block)).for_each(|id| ends_epoch[id] = true);
        }
    }

    // For each block, the watches of the present epoch that every way to its end has passed.
    let mut passed = function.per_block(Vec::<Value>::new());
    for &block in &flow.order {
        let mut earlier =
            flow.predecessors(block).iter().filter(|&&from| !flow.is_back_edge(from, block));
        let is_new_epoch =
            flow.irreducible || flow.is_header(block) && ends_epoch[flow.innermost(block)];
        let first = earlier.next().filter(|_| !is_new_epoch);
        let mut known = first.map(|&from| passed[from].clone()).unwrap_or_default();
        for &from in earlier {
            known.retain(|watch| passed[from].contains(watch));
        }
        thin_out(function, block, &mut known);
        passed[block] = known;
    }
}

fn thin_out(function: &mut Function, block: Block, known: &mut Vec<Value>) {
    let mut kept: Vec<Value> = Vec::new();
    // The allocations whose addresses have gone nowhere yet.
    let mut fresh: Vec<Value> = Vec::new();
    for value in std::mem::take(&mut function[block].insts) {
        fix_size(function, value);
        let inst = &function[value];
        match inst.op {
            Op::Watch(_) if fresh.contains(&function.base(inst.args[0])) => continue,
            Op::Watch(_) if known.iter().any(|&earlier| implies(function, earlier, value)) => {
                continue;
            }
            Op::Watch(_) => {
                let weaker = known.iter().position(|&earlier| implies(function, value, earlier));
                if let Some(weaker) = weaker.map(|index| known.remove(index))
                    && let Some(distance) =
                        kept.iter().rev().take(HISTORY).position(|&near| near == weaker)
                {
                    kept.remove(kept.len() - 1 - distance);
                }
                remember(known, value);
            }
            Op::Alloc(_) => remember(&mut fresh, value),
            op => {
                let is_access =
                    matches!(op, Op::Load(_) | Op::Store(_) | Op::Zero(_) | Op::Copy(_));
                let addresses =
                    usize::from(is_access || matches!(op, Op::Offset(_) | Op::Index { .. }));
                for &arg in &inst.args[addresses..] {
                    fresh.retain(|&object| object != function.base(arg));
                }
                if may_end_epoch(op) {
                    known.clear();
                }
            }
        }
        kept.push(value);
    }
    function[block].insts = kept;
}

fn remember(list: &mut Vec<Value>, value: Value) {
    if list.len() == HISTORY {
        list.remove(0);
    }
    list.push(value);
}

/// Folds a constant number of elements into a watch's size.
fn fix_size(function: &mut Function, value: Value) {
    if let (Op::Watch(watch), &[address, count]) = (function[value].op, &function[value].args[..])
        && let Some(count) = function.constant(count)
        && let Some(size @ 1..) = watch.size.checked_mul(count as usize)
    {
        function[value].rewrite(Op::Watch(Watch { size, ..watch }), &[address]);
    }
}

/// Whether the first watch finds every race that the second does, in one epoch.
fn implies(function: &Function, first: Value, second: Value) -> bool {
    let [first, second] = [&function[first], &function[second]];
    let (Op::Watch(strong), Op::Watch(weak)) = (first.op, second.op) else { return false };
    first.args == second.args && strong.size >= weak.size && (strong.is_write || !weak.is_write)
}

/// Has each call add a constant of its own to [`G_CONTEXT`] for as long as it lasts.
///
/// ```text
/// f()        outer = g.context; g.context = outer + constant; f(); g.context = outer
/// ```
pub fn track_context(function: &mut Function, name: &str) {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);

    let mut b = Builder::over(function);
    for block in b.function.block_ids() {
        b.block = block;
        let mut insts = std::mem::take(&mut b.function[block].insts).into_iter().peekable();
        while let Some(value) = insts.next() {
            if !matches!(
                b.function[value].op,
                Op::Call(Callee::Direct(_) | Callee::Funcval | Callee::Indirect)
            ) {
                b.keep(value);
                continue;
            }
            b.site = b.function[value].site;
            let g = b.pointer(Op::Goroutine, &[]);
            let outer = b.load(Scalar::I64, g, G_CONTEXT, Region::Volatile);
            hasher.write_u8(0);
            let inner = b.binary_with(Binary::Add, outer, hasher.finish());
            b.store(inner, g, G_CONTEXT, Region::Volatile);

            b.keep(value);
            while let Some(result) = insts.next_if(|&next| b.function[next].op == Op::Result) {
                b.keep(result);
            }
            let g = b.pointer(Op::Goroutine, &[]);
            b.store(outer, g, G_CONTEXT, Region::Volatile);
        }
    }
    *function = b.function;
}
