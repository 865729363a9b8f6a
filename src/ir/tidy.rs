//! Clean-ups of the control flow graph.

use rustc_hash::FxHashMap;

use super::{Block, BlockData, Edge, Exit, Flow, Function, PerValue, Replacements, Value, Values};

/// Drops unreachable blocks, parameters that only ever get one value, and jumps that a block's only
/// predecessor makes to it. Tells whether a parameter of a loop went.
pub fn straighten(function: &mut Function) -> bool {
    if function[Function::ENTRY].exit.edges().is_empty() {
        let entry = std::mem::take(&mut function[Function::ENTRY]);
        function.blocks.clear();
        function.blocks.push(entry);
        return false;
    }

    let flow = Flow::of(function);
    empty_unreachable_blocks(function, &flow);
    let has_params = flow.order[1..].iter().any(|&block| !function[block].params.is_empty());
    let invariant_found = has_params && drop_uniform_params(function, &flow);

    for &block in &flow.order {
        while let Exit::Jump(Edge { to, .. }) = function[block].exit
            && flow.predecessors(to).len() == 1
        {
            let next = std::mem::take(&mut function[to]);
            let data = &mut function[block];
            data.insts.extend(next.insts);
            data.exit = next.exit;
        }
    }
    invariant_found
}

pub(super) fn empty_unreachable_blocks(function: &mut Function, flow: &Flow) {
    for block in function.block_ids().filter(|&block| !flow.is_reachable(block)) {
        function[block] = BlockData::default();
    }
}

/// What the edges into a block pass to a parameter, apart from the parameter itself.
#[derive(Clone, Copy, PartialEq)]
enum Incoming {
    Nothing,
    Only(Value),
    Several,
}

/// Tells whether a parameter of a loop went.
fn drop_uniform_params(function: &mut Function, flow: &Flow) -> bool {
    let mut replacements = Replacements::new(function);
    let mut any_went = false;
    let mut any_in_loop = false;
    // One that goes can make another's arguments equal.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let incoming = incoming_values(function, flow, &replacements);
        for &block in &flow.order {
            for &param in &function[block].params {
                if let Incoming::Only(value) = incoming[param]
                    && replacements.resolve(param) == param
                    && replacements.resolve(value) != param
                {
                    replacements.set(param, replacements.resolve(value));
                    changed = true;
                    any_in_loop |= flow.is_header(block);
                }
            }
        }
        any_went |= changed;
    }

    if any_went {
        retain_params(function, |param| replacements.resolve(param) == param);
        function.map_uses(|value| replacements.resolve(value));
    }
    any_in_loop
}

fn incoming_values(
    function: &Function,
    flow: &Flow,
    replacements: &Replacements,
) -> PerValue<Incoming> {
    let mut incoming = function.per_value(Incoming::Nothing);
    for edge in flow.order.iter().flat_map(|&block| function[block].exit.edges()) {
        for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
            let arg = replacements.resolve(arg);
            if arg != param {
                incoming[param] = match incoming[param] {
                    Incoming::Nothing => Incoming::Only(arg),
                    Incoming::Only(other) if other == arg => Incoming::Only(arg),
                    _ => Incoming::Several,
                };
            }
        }
    }
    incoming
}

/// The function's own parameters all stay.
fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in function.block_ids() {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            let mut params = function[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function[block].exit = exit;
    }
    for block in function.blocks.values_mut().skip(1) {
        block.params.retain(|param| keep(*param));
    }
}

/// Marks the blocks from which every way leads to a cold block or a panic.
pub fn spread_cold(function: &mut Function, flow: &Flow) {
    for &block in flow.order[1..].iter().rev() {
        let exit = &function[block].exit;
        let leads_to_cold = exit.edges().iter().all(|edge| function[edge.to].cold);
        function[block].cold |= leads_to_cold && !matches!(exit, Exit::Return(_));
    }
}

/// Forgets the blocks and instructions that are no longer in use.
pub fn compact(function: &mut Function) {
    let order = Flow::of(function).order;
    // The new number of each.
    let mut blocks = function.per_block(Block::default());
    let mut values = function.per_value(Value::default());
    let mut insts = PerValue::new();
    for (index, &block) in order.iter().enumerate() {
        blocks[block] = Block::at(index);
        let data = &mut function.blocks[block];
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let renumbered = insts.push(function.insts[*value].clone());
            values[*value] = renumbered;
            *value = renumbered;
        }
    }

    function.insts = insts;
    function.blocks = order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
    function.map_uses(|value| values[value]);
    for edge in function.blocks.values_mut().flat_map(|block| block.exit.edges_mut()) {
        edge.to = blocks[edge.to];
    }
}

/// Leads each edge past the blocks that only jump on. Until the end they are useful, as places where a
/// condition is known.
pub fn skip_empty_blocks(function: &mut Function) {
    // Backwards, so that a chain has been shortened before an edge into it is looked at.
    for block in Flow::of(function).order.into_iter().rev() {
        let mut exit = std::mem::take(&mut function[block].exit);
        for edge in exit.edges_mut() {
            if let BlockData { params, insts, exit: Exit::Jump(next), .. } = &function[edge.to]
                && params.is_empty()
                && insts.is_empty()
            {
                *edge = next.clone();
            }
        }
        function[block].exit = exit;
    }
}

/// Removes the instructions and parameters that no effect depends on.
pub fn remove_dead_code(function: &mut Function) {
    let mut incoming: FxHashMap<Value, Values> = FxHashMap::default();
    let mut pending: Vec<Value> =
        function.listed().filter(|&value| !function[value].op.is_removable()).collect();
    for block in function.blocks.values() {
        pending.extend(block.exit.operands());
        for edge in block.exit.edges() {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                incoming.entry(param).or_default().push(arg);
            }
        }
    }

    let mut live = function.per_value(false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            pending.extend(&function[value].args);
            pending.extend(incoming.get(&value).into_iter().flatten());
        }
    }

    retain_params(function, |param| live[param]);
    for block in function.blocks.values_mut() {
        block.insts.retain(|&value| live[value]);
    }
}
