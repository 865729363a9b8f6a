//! Turns a branch that only chooses between cheap values into selects, which cannot be mispredicted.
//!
//! ```text
//! if x > best { best = x }        best = select(x > best, x, best)
//! ```

use crate::ir::{Block, Builder, Edge, Exit, Flow, Function, Op, PerValue, Value, Values, tidy};

/// The most that is computed in vain on either side, and the most values chosen.
const SPECULATED: usize = 2;
const CHOSEN: usize = 2;
/// How deeply such branches may be nested.
const ROUNDS: usize = 3;

pub fn replace_branches(function: &mut Function) {
    for _ in 0..ROUNDS {
        let flow = Flow::of(function);
        let addresses = address_operands(function, &flow);
        let mut changed = false;
        for &block in &flow.order {
            changed |= replace(function, &flow, &addresses, block);
        }
        if !changed {
            break;
        }
        tidy::straighten(function);
    }
}

/// The values from which the address of a load is computed. A branch lets the processor start that load
/// early, as in a search.
fn address_operands(function: &Function, flow: &Flow) -> PerValue<bool> {
    let mut marked = function.per_value(false);
    // Twice, to carry marks around loops.
    for &block in flow.order.iter().rev().cycle().take(2 * flow.order.len()) {
        for edge in function[block].exit.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                marked[arg] |= marked[param];
            }
        }
        for &value in function[block].insts.iter().rev() {
            let inst = &function[value];
            if matches!(inst.op, Op::Load(_)) || (marked[value] && inst.op.is_pure()) {
                inst.args.iter().for_each(|&arg| marked[arg] = true);
            }
        }
    }
    marked
}

/// Tells whether the block's exit was such a branch.
fn replace(function: &mut Function, flow: &Flow, addresses: &PerValue<bool>, block: Block) -> bool {
    let &Exit::Branch(condition, [ref yes, ref no]) = &function[block].exit else { return false };
    let (yes_side, yes) = look_through(function, flow, yes);
    let (no_side, no) = look_through(function, flow, no);
    if yes.to != no.to {
        return false;
    }

    let params = function[yes.to].params.iter().enumerate();
    let differing = params.filter(|&(index, _)| yes.args[index] != no.args[index]);
    let chosen: Values = differing.map(|(_, &param)| param).collect();
    let suits = |&param: &Value| !function[param].ty.is_float() && !addresses[param];
    if chosen.len() > CHOSEN || !chosen.iter().all(suits) {
        return false;
    }

    // Both sides are computed, and then one is chosen.
    for side in yes_side.into_iter().chain(no_side) {
        let insts = std::mem::take(&mut function[side]).insts;
        function[block].insts.extend(insts);
    }
    let mut b = Builder::over(function);
    b.block = block;
    b.site = b.function[condition].site;
    let select = |(&yes, &no)| if yes == no { yes } else { b.select(condition, yes, no) };
    let args = yes.args.iter().zip(&no.args).map(select).collect();
    b.function[block].exit = Exit::Jump(Edge { to: yes.to, args });
    *function = b.function;
    true
}

/// Where an edge leads after the block, if there is one, that would be cheap to run regardless.
fn look_through(function: &Function, flow: &Flow, edge: &Edge) -> (Option<Block>, Edge) {
    let side = &function[edge.to];
    let cost = |&value: &Value| match function[value].op {
        Op::Const(_) | Op::Address(_) => 0,
        // By a power of two it is a few shifts. Any other may be slow, or trap.
        Op::Binary(op) if op.divides() => match function.constant(function[value].args[1]) {
            Some(divisor) if divisor.is_power_of_two() => SPECULATED,
            _ => SPECULATED + 1,
        },
        Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Select
            if !function[value].ty.is_float() =>
        {
            1
        }
        _ => SPECULATED + 1,
    };
    match &side.exit {
        Exit::Jump(next)
            if flow.predecessors(edge.to).len() == 1
                && side.params.is_empty()
                && side.insts.iter().map(cost).sum::<usize>() <= SPECULATED =>
        {
            (Some(edge.to), next.clone())
        }
        _ => (None, edge.clone()),
    }
}
