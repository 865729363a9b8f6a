//! Gives an edge its own copy of the small block that it leads to, so that the copy's test can be
//! folded, or a loop's can move to its end.

use rustc_hash::FxHashMap;

use crate::ir::{
    Block, BlockData, Builder, Edge, Exit, Flow, Function, LoopId, Op, PerBlock, Value, Values,
    Var, ssa, tidy,
};

/// The most instructions that are copied to spare an edge a test, and to rotate a loop.
const THREADED_SIZE: usize = 4;
const ROTATED_SIZE: usize = 12;

/// A block, and the index of one of its edges.
type EdgeAt = (Block, usize);

/// For an edge that passes a constant to a block that tests it, as when a predicate has been inlined into
/// an `if`. Tells whether there are now such tests to fold.
///
/// ```text
/// b1: jump b3(true)                 b1: jump b4()
/// b3(ok): branch ok, yes, no        b4: branch true, yes, no
/// ```
pub fn thread_jumps(function: &mut Function) -> bool {
    let decides = |edge: &Edge| decides_branch(function, edge);
    if !function.blocks.values().any(|block| block.exit.edges().iter().any(decides)) {
        return false;
    }

    let flow = Flow::of(function);
    let mut edges = Vec::new();
    for &block in &flow.order {
        for (index, edge) in function[block].exit.edges().iter().enumerate() {
            // A copy of a header would be a second way into its loop.
            if decides(edge) && !flow.is_header(edge.to) {
                edges.push((block, index));
            }
        }
    }
    copy_targets(function, &flow, &edges);
    !edges.is_empty()
}

fn decides_branch(function: &Function, edge: &Edge) -> bool {
    let BlockData { params, insts, exit: Exit::Branch(condition, _), .. } = &function[edge.to]
    else {
        return false;
    };
    let is_known = |value: &Value| {
        let passed = match params.iter().position(|param| param == value) {
            Some(index) => edge.args[index],
            None => *value,
        };
        matches!(
            function[passed].op,
            Op::Const(_) | Op::Address(_) | Op::Alloc(_) | Op::Funcval { .. }
        )
    };
    !params.is_empty()
        && insts.len() <= THREADED_SIZE
        && insts.iter().all(|&value| {
            matches!(function[value].op, Op::Const(_) | Op::Address(_) | Op::Compare(_))
        })
        && match function[*condition].op {
            Op::Compare(_) => function[*condition].args.iter().all(is_known),
            _ => params.contains(condition),
        }
}

/// Gives the entry of each innermost loop a copy of the header's test. The header is then reached only
/// from the loop's end, and a turn takes one branch, not two.
///
/// ```text
/// for i < n { body }        if i < n { do { body } while i < n }
/// ```
pub fn rotate_loops(function: &mut Function, flow: &Flow) {
    let is_plain = |&value: &Value| {
        let op = function[value].op;
        op.is_pure()
            || matches!(op, Op::Load(_) | Op::NilCheck | Op::Check(_) | Op::Poll | Op::Watch(_))
    };
    let entry_edge = |id: LoopId| {
        let header = flow.loops[id].header;
        let BlockData { insts, exit: Exit::Branch(_, edges), .. } = &function[header] else {
            return None;
        };
        let rotates = edges.iter().any(|edge| !flow.contains(id, edge.to))
            && edges.iter().all(|edge| !flow.is_header(edge.to))
            && insts.len() <= ROTATED_SIZE
            && insts.iter().all(is_plain);
        let entry = flow.only_entry(header).filter(|_| rotates)?;
        Some((entry, function[entry].exit.edges().iter().position(|edge| edge.to == header)?))
    };
    let edges: Vec<EdgeAt> = flow.innermost_loops().into_iter().filter_map(entry_edge).collect();
    if !edges.is_empty() {
        copy_targets(function, flow, &edges);
        tidy::straighten(function);
        tidy::remove_dead_code(function);
    }
}

fn copy_targets(function: &mut Function, flow: &Flow, edges: &[EdgeAt]) {
    let mut is_copied = function.per_block(false);
    for &(block, index) in edges {
        is_copied[function[block].exit.edges()[index].to] = true;
    }

    let has_variables = pass_through_variables(function, flow, &is_copied);
    for &(block, index) in edges {
        let edge = function[block].exit.edges()[index].clone();
        function[block].exit.edges_mut()[index] = copy_block(function, &edge).into();
    }
    if has_variables {
        ssa::construct(function);
    }
}

/// What a copied block defines will have several definitions, so other blocks get it from a variable.
fn pass_through_variables(
    function: &mut Function,
    flow: &Flow,
    is_copied: &PerBlock<bool>,
) -> bool {
    let homes = function.homes();
    let mut b = Builder::over(function);
    let mut vars: FxHashMap<Value, Var> = FxHashMap::default();
    let mut read = |b: &mut Builder, value: Value| {
        let home = homes[value];
        if home == b.block || !is_copied[home] {
            return value;
        }
        let ty = b.type_of(value);
        if let Some(immediate) = b.function.immediate(value) {
            return b.immediate(ty, immediate);
        }
        let var = *vars.entry(value).or_insert_with(|| b.function.add_var(ty));
        b.get(var)
    };
    for &block in &flow.order {
        b.replace_uses(block, &mut read);
    }

    let mut vars: Vec<(Value, Var)> = vars.into_iter().collect();
    vars.sort_unstable();
    for &(value, var) in &vars {
        // It is declared where that dominates the block and all its copies.
        let home = homes[value];
        b.block = flow.dominators(home).find(|&block| !is_copied[block]).unwrap_or_default();
        let unset = b.constant(b.type_of(value), 0);
        b.set(var, unset);

        b.block = home;
        b.set(var, value);
    }
    *function = b.function;
    !vars.is_empty()
}

/// A new block that does what the edge's target does with the edge's arguments.
fn copy_block(function: &mut Function, edge: &Edge) -> Block {
    let original = function[edge.to].clone();
    let mut copies: Vec<(Value, Value)> =
        original.params.iter().copied().zip(edge.args.iter().copied()).collect();
    let copy_of = |copies: &[(Value, Value)], value| {
        copies.iter().find(|(original, _)| *original == value).map_or(value, |&(_, copy)| copy)
    };

    let block = function.add_block();
    for value in original.insts {
        let inst = function[value].clone();
        let args: Values = inst.args.iter().map(|&arg| copy_of(&copies, arg)).collect();
        let copy = function.add_inst(inst.op, &args, inst.ty, inst.site);
        function[block].insts.push(copy);
        copies.push((value, copy));
    }
    function[block].exit = original.exit;
    function[block].exit.map_uses(|value| copy_of(&copies, value));
    block
}
