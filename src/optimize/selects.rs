//! Turns a branch that only chooses between cheap values into selects, which cannot be mispredicted.

use crate::ir::{Block, Edge, Exit, Flow, Function, Op, Value, Values, tidy};

/// The most that is computed in vain on either side, and the most values chosen.
const SPECULATED: usize = 2;
const CHOSEN: usize = 2;
/// How deeply such branches may be nested.
const ROUNDS: usize = 3;

pub fn replace_branches(function: &mut Function) {
    for _ in 0..ROUNDS {
        let flow = Flow::of(function);
        let addresses = address_operands(function, &flow);
        let replaced =
            flow.order.iter().filter_map(|&block| replace(function, &flow, &addresses, block));
        if replaced.count() == 0 {
            break;
        }
        tidy::straighten(function);
    }
}

/// The values from which the address of a load is computed. A branch lets the processor start that load
/// early, as in a search.
fn address_operands(function: &Function, flow: &Flow) -> Vec<bool> {
    let mut marked = vec![false; function.insts.len()];
    // Twice, to carry marks around loops.
    for &block in flow.order.iter().rev().cycle().take(2 * flow.order.len()) {
        for edge in function[block].exit.edges() {
            for (param, arg) in function[edge.to].params.iter().zip(&edge.args) {
                marked[arg.index()] |= marked[param.index()];
            }
        }
        for &value in function[block].insts.iter().rev() {
            let inst = &function[value];
            if matches!(inst.op, Op::Load(_)) || (marked[value.index()] && inst.op.is_pure()) {
                inst.args.iter().for_each(|arg| marked[arg.index()] = true);
            }
        }
    }
    marked
}

fn replace(function: &mut Function, flow: &Flow, addresses: &[bool], block: Block) -> Option<()> {
    let Exit::Branch(condition, edges) = &function[block].exit else { return None };
    let [(yes_side, yes), (no_side, no)] =
        edges.each_ref().map(|edge| look_through(function, flow, edge));
    let (condition, params) = (*condition, &function[yes.to].params);
    let chosen: Values = params
        .iter()
        .zip(yes.args.iter().zip(&no.args))
        .filter(|(_, (yes, no))| yes != no)
        .map(|(&param, _)| param)
        .collect();
    let suits = |param: &Value| !function[*param].ty.is_float() && !addresses[param.index()];
    if yes.to != no.to || chosen.len() > CHOSEN || !chosen.iter().all(suits) {
        return None;
    }
    for side in yes_side.into_iter().chain(no_side) {
        let insts = std::mem::take(&mut function[side]).insts;
        function[block].insts.extend(insts);
    }
    let select = |(&yes, &no): (&Value, &Value)| {
        if yes == no {
            return yes;
        }
        let select = function.add_inst(
            Op::Select,
            &[condition, yes, no],
            function[yes].ty,
            function[condition].site,
        );
        function[block].insts.push(select);
        select
    };
    let args = yes.args.iter().zip(&no.args).map(select).collect();
    function[block].exit = Exit::Jump(Edge { to: yes.to, args });
    Some(())
}

/// Where an edge leads after the block, if there is one, that would be cheap to run regardless.
fn look_through(function: &Function, flow: &Flow, edge: &Edge) -> (Option<Block>, Edge) {
    let side = &function[edge.to];
    let cost = |&value: &Value| match function[value].op {
        Op::Const(_) => 0,
        Op::Binary(op) if op.divides() => SPECULATED + 1,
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
