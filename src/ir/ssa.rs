//! Replaces mutable variables with block parameters.
//!
//! Every variable is set where it is declared, and that dominates all its uses. So it needs a
//! parameter only at the joins below its declaration that its assignments reach.

use smallvec::SmallVec;

use super::{Block, BlockData, Flow, Function, Op, Replacements, Value, Var};

/// Returns the function's flow, which it does not change.
pub fn construct(function: &mut Function) -> Flow {
    let flow = Flow::of(function);
    for index in 0..function.blocks.len() {
        if !flow.is_reachable(Block::at(index)) {
            function.blocks[index] = BlockData::default();
        }
    }
    if !function.vars.is_empty() {
        let joins = place_parameters(function, &flow);
        rename(function, &flow, &joins);
        function.vars.clear();
    }
    flow
}

/// For each block, the variables that its last parameters stand for.
fn place_parameters(function: &mut Function, flow: &Flow) -> Vec<SmallVec<[Var; 4]>> {
    let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); function.blocks.len()];
    let mut assignments = vec![SmallVec::<[Block; 2]>::new(); function.vars.len()];
    for &block in &flow.order {
        for &(mut above) in flow.predecessors(block) {
            while above != flow.dominator(block) && frontiers[above.index()].last() != Some(&block)
            {
                frontiers[above.index()].push(block);
                above = flow.dominator(above);
            }
        }
        for &value in &function[block].insts {
            if let Op::Set(var) = function[value].op {
                assignments[var.index()].push(block);
            }
        }
    }

    let mut joins = vec![SmallVec::new(); function.blocks.len()];
    for (index, mut pending) in assignments.into_iter().enumerate() {
        let (var, Some(&declaration)) = (Var::at(index), pending.first()) else { continue };
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                if join != declaration
                    && flow.dominates(declaration, join)
                    && joins[join.index()].last() != Some(&var)
                {
                    joins[join.index()].push(var);
                    function.add_param(join, function.vars[index]);
                    pending.push(join);
                }
            }
        }
    }
    joins
}

fn rename(function: &mut Function, flow: &Flow, joins: &[SmallVec<[Var; 4]>]) {
    let mut replacements = Replacements::new(function);
    let mut current = vec![Value::default(); function.vars.len()];
    // What to restore on leaving the part of the dominator tree below each assignment.
    let mut shadowed: Vec<(Block, Var, Value)> = Vec::new();
    for block in flow.dominator_order() {
        while let Some((_, var, old)) = shadowed.pop_if(|(at, ..)| !flow.dominates(*at, block)) {
            current[var.index()] = old;
        }
        let BlockData { params, insts, exit, .. } = &mut function.blocks[block.index()];
        let mut assign = |current: &mut [Value], var: Var, value| {
            shadowed.push((block, var, std::mem::replace(&mut current[var.index()], value)));
        };
        for (&var, &param) in joins[block.index()].iter().rev().zip(params.iter().rev()) {
            assign(&mut current, var, param);
        }
        insts.retain(|&value| {
            let inst = &mut function.insts[value.index()];
            inst.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
            match inst.op {
                Op::Get(var) => replacements.set(value, current[var.index()]),
                Op::Set(var) => assign(&mut current, var, inst.args[0]),
                _ => return true,
            }
            false
        });
        exit.map_uses(|value| replacements.resolve(value));
        for edge in exit.edges_mut() {
            edge.args.extend(joins[edge.to.index()].iter().map(|var| current[var.index()]));
        }
    }
}
