//! Replaces mutable variables with block parameters.
//!
//! Every variable is set where it is declared, and that dominates all its uses. So it needs a
//! parameter only at the joins below its declaration that its assignments reach.
//!
//! ```text
//! x := 1; if c { x = 2 }; use(x)        branch c, b1(), b2(1)
//!                                   b1(): jump b2(2)
//!                                   b2(x): use(x)
//! ```

use smallvec::SmallVec;

use super::{
    Block, BlockData, Flow, Function, Op, PerBlock, PerVar, Replacements, Value, Var, tidy,
};

/// Returns the function's flow, which it does not change.
pub fn construct(function: &mut Function) -> Flow {
    let flow = Flow::of(function);
    tidy::empty_unreachable_blocks(function, &flow);
    if !function.vars.is_empty() {
        let joins = place_parameters(function, &flow);
        rename(function, &flow, &joins);
        function.vars.clear();
    }
    flow
}

/// For each block, the variables that its last parameters stand for.
fn place_parameters(function: &mut Function, flow: &Flow) -> PerBlock<SmallVec<[Var; 4]>> {
    let frontiers = dominance_frontiers(function, flow);
    let mut assignments = function.per_var(SmallVec::<[Block; 2]>::new());
    for &block in &flow.order {
        for &value in &function[block].insts {
            if let Op::Set(var) = function[value].op {
                assignments[var].push(block);
            }
        }
    }

    let mut joins = function.per_block(SmallVec::new());
    for (var, mut pending) in assignments {
        let Some(&declaration) = pending.first() else { continue };
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if join != declaration
                    && flow.dominates(declaration, join)
                    && joins[join].last() != Some(&var)
                {
                    joins[join].push(var);
                    function.add_param(join, function.vars[var]);
                    // The parameter is one more assignment.
                    pending.push(join);
                }
            }
        }
    }
    joins
}

/// For each block, the joins where a way through it first meets one that need not pass it.
fn dominance_frontiers(function: &Function, flow: &Flow) -> PerBlock<SmallVec<[Block; 2]>> {
    let mut frontiers = function.per_block(SmallVec::new());
    for &join in &flow.order {
        for &predecessor in flow.predecessors(join) {
            let mut above = predecessor;
            while above != flow.dominator(join) && frontiers[above].last() != Some(&join) {
                frontiers[above].push(join);
                above = flow.dominator(above);
            }
        }
    }
    frontiers
}

/// Walks down the dominator tree with each variable's current value, which replaces its reads.
fn rename(function: &mut Function, flow: &Flow, joins: &PerBlock<SmallVec<[Var; 4]>>) {
    let mut replacements = Replacements::new(function);
    let mut current = function.per_var(Value::default());
    // What to restore on leaving the part of the dominator tree below each assignment.
    let mut shadowed: Vec<(Block, Var, Value)> = Vec::new();
    for block in flow.dominator_order() {
        while let Some((_, var, old)) = shadowed.pop_if(|(at, ..)| !flow.dominates(*at, block)) {
            current[var] = old;
        }

        let BlockData { params, insts, exit, .. } = &mut function.blocks[block];
        let mut assign = |current: &mut PerVar<Value>, var: Var, value| {
            shadowed.push((block, var, std::mem::replace(&mut current[var], value)));
        };
        for (&var, &param) in joins[block].iter().rev().zip(params.iter().rev()) {
            assign(&mut current, var, param);
        }
        insts.retain(|&value| {
            let inst = &mut function.insts[value];
            inst.args.iter_mut().for_each(|arg| *arg = replacements.resolve(*arg));
            match inst.op {
                Op::Get(var) => replacements.set(value, current[var]),
                Op::Set(var) => assign(&mut current, var, inst.args[0]),
                _ => return true,
            }
            false
        });

        exit.map_uses(|value| replacements.resolve(value));
        for edge in exit.edges_mut() {
            edge.args.extend(joins[edge.to].iter().map(|&var| current[var]));
        }
    }
}
