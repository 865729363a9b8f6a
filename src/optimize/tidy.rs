//! Clean-ups of the control flow graph.

use rustc_hash::FxHashMap;

use super::Aliases;
use crate::ir::{Block, BlockData, Edge, Exit, Flow, Function, Op, Value, Values};

/// The most instructions that are copied to spare an edge a test.
const THREADED_SIZE: usize = 4;

/// Drops unreachable blocks, parameters that only ever get one value, and jumps that a block's only
/// predecessor makes to it. Tells whether a parameter of a loop went.
pub fn straighten(function: &mut Function) -> bool {
    if function[Function::ENTRY].exit.edges().is_empty() {
        function.blocks.truncate(1);
        return false;
    }
    let flow = Flow::of(function);
    for index in (0..function.blocks.len()).filter(|&index| !flow.is_reachable(Block::at(index))) {
        function.blocks[index] = BlockData::default();
    }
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

fn drop_uniform_params(function: &mut Function, flow: &Flow) -> bool {
    #[derive(Clone, Copy, PartialEq)]
    enum Incoming {
        Nothing,
        Only(Value),
        Several,
    }

    let mut aliases = Aliases::new(function);
    let (mut any, mut in_loop) = (false, false);
    loop {
        let mut incoming = vec![Incoming::Nothing; function.insts.len()];
        for edge in flow.order.iter().flat_map(|&block| function[block].exit.edges()) {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                let (arg, seen) = (aliases.resolve(arg), &mut incoming[param.index()]);
                if arg != param && *seen != Incoming::Only(arg) {
                    *seen = if *seen == Incoming::Nothing {
                        Incoming::Only(arg)
                    } else {
                        Incoming::Several
                    };
                }
            }
        }
        let mut changed = false;
        for &block in &flow.order {
            for &param in &function[block].params {
                if let Incoming::Only(value) = incoming[param.index()]
                    && aliases.resolve(param) == param
                    && aliases.resolve(value) != param
                {
                    aliases.set(param, aliases.resolve(value));
                    changed = true;
                    in_loop |= flow.is_header(block);
                }
            }
        }
        if !changed {
            break;
        }
        any = true;
    }
    if any {
        retain_params(function, |param| aliases.resolve(param) == param);
        function.map_uses(|value| aliases.resolve(value));
    }
    in_loop
}

fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    for index in 0..function.blocks.len() {
        let mut exit = std::mem::take(&mut function.blocks[index].exit);
        for edge in exit.edges_mut() {
            let mut params = function[edge.to].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function.blocks[index].exit = exit;
    }
    function.blocks[1..].iter_mut().for_each(|block| block.params.retain(|param| keep(*param)));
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
    let (mut blocks, mut values) = (
        vec![Block::default(); function.blocks.len()],
        vec![Value::default(); function.insts.len()],
    );
    let mut insts = Vec::new();
    for (index, &block) in order.iter().enumerate() {
        blocks[block.index()] = Block::at(index);
        let data = &mut function.blocks[block.index()];
        for value in data.params.iter_mut().chain(&mut data.insts) {
            values[value.index()] = Value::at(insts.len());
            insts.push(function.insts[value.index()].clone());
            *value = values[value.index()];
        }
    }
    function.insts = insts;
    function.blocks = order.iter().map(|&block| std::mem::take(&mut function[block])).collect();
    function.map_uses(|value| values[value.index()]);
    for edge in function.blocks.iter_mut().flat_map(|block| block.exit.edges_mut()) {
        edge.to = blocks[edge.to.index()];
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
    for block in &function.blocks {
        pending.extend(block.exit.operands());
        for edge in block.exit.edges() {
            function[edge.to]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(param, &arg)| incoming.entry(*param).or_default().push(arg));
        }
    }
    let mut live = vec![false; function.insts.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            pending.extend(
                function[value].args.iter().chain(incoming.get(&value).into_iter().flatten()),
            );
        }
    }
    retain_params(function, |param| live[param.index()]);
    function.blocks.iter_mut().for_each(|block| block.insts.retain(|value| live[value.index()]));
}

/// Gives an edge its own copy of a small block that tests a constant which the edge passes, as when a
/// predicate has been inlined into an `if`. Tells whether there are now such tests to fold.
pub fn thread_jumps(function: &mut Function) -> bool {
    let tests_param = |block: &BlockData| {
        !block.params.is_empty()
            && matches!(block.exit, Exit::Branch(..))
            && block.insts.len() <= THREADED_SIZE
            && block
                .insts
                .iter()
                .all(|&value| matches!(function[value].op, Op::Const(_) | Op::Compare(_)))
    };
    let mut candidates: Vec<bool> = function.blocks.iter().map(tests_param).collect();
    candidates[0] = false;
    if !candidates.contains(&true) {
        return false;
    }
    // A copy would not dominate what follows, so constants that are used there move to the entry.
    let (flow, homes) = (Flow::of(function), function.homes());
    let mut shared_constants = Vec::new();
    for &block in &flow.order {
        candidates[block.index()] &= !flow.is_header(block);
        let args =
            function[block].insts.iter().flat_map(|&value| function[value].args.iter().copied());
        for used in
            args.chain(function[block].exit.uses()).filter(|used| homes[used.index()] != block)
        {
            match function.constant(used) {
                Some(_) => shared_constants.push(used),
                None => candidates[homes[used.index()].index()] = false,
            }
        }
    }
    for constant in shared_constants {
        let home = homes[constant.index()];
        if candidates[home.index()]
            && let Some(index) = function[home].insts.iter().position(|&value| value == constant)
        {
            function[home].insts.remove(index);
            function[Function::ENTRY].insts.insert(0, constant);
        }
    }

    let mut changed = false;
    for &block in &flow.order {
        for index in 0..function[block].exit.edges().len() {
            let edge = function[block].exit.edges()[index].clone();
            if candidates[edge.to.index()] && decides_branch(function, &edge) {
                function[block].exit.edges_mut()[index] = copy_block(function, &edge).into();
                changed = true;
            }
        }
    }
    changed
}

fn decides_branch(function: &Function, edge: &Edge) -> bool {
    let target = &function[edge.to];
    let is_known = |value: &Value| {
        let passed = target
            .params
            .iter()
            .position(|param| param == value)
            .map_or(*value, |index| edge.args[index]);
        matches!(function[passed].op, Op::Const(_) | Op::Alloc(_) | Op::Funcval { .. })
    };
    let condition = target.exit.operands()[0];
    target.params.contains(&condition)
        || (matches!(function[condition].op, Op::Compare(_))
            && function[condition].args.iter().all(is_known))
}

/// A new block that does what the edge's target does with the edge's arguments.
pub fn copy_block(function: &mut Function, edge: &Edge) -> Block {
    let original = function[edge.to].clone();
    let mut copies: Vec<(Value, Value)> =
        original.params.iter().copied().zip(edge.args.iter().copied()).collect();
    let copy_of = |copies: &[(Value, Value)], value| {
        copies.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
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
