//! One walk over a function that folds constants and branches, reuses values and loads that are
//! already at hand, and drops checks that cannot fail.
//!
//! Blocks are met in reverse postorder, so outside loops every edge into a block has been seen before
//! the block. One that no edge has reached, since its branch was folded, is skipped.

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::memory::{Classes, History, Memory, Version};
use super::{Context, duplicate, fold, loops, watches};
use crate::ir::{
    Access, Binary, Block, Compare, Exit, Flow, Function, Op, PerBlock, Region, Replacements,
    Scalar, Value, Values, tidy,
};

const ROUNDS: usize = 3;

pub fn simplify(function: &mut Function, context: &dyn Context) {
    tidy::straighten(function);
    for round in 1..=ROUNDS {
        let flow = Flow::of(function);
        Simplifier::new(function, &flow, context).run();
        let invariant_found = tidy::straighten(function);
        tidy::remove_dead_code(function);

        // Either of these leaves more to fold.
        if round == ROUNDS || !(duplicate::thread_jumps(function) || invariant_found) {
            break;
        }
    }
}

struct Simplifier<'a> {
    function: &'a mut Function,
    flow: &'a Flow,
    context: &'a dyn Context,
    replacements: Replacements,
    facts: Facts<'a>,
    history: History,
    /// Where each computation has been done. It can be reused in the blocks that this one dominates.
    available: FxHashMap<Computation, (Value, Block)>,
    /// For each block that an edge has reached so far, what those edges agree on.
    arrivals: PerBlock<Option<Arrival>>,
}

/// Equal computations have equal values.
#[derive(PartialEq, Eq, Hash)]
struct Computation {
    op: Op,
    ty: Scalar,
    args: Values,
    /// The memory that it reads, if it does.
    version: Version,
}

impl Computation {
    fn load(access: Access, ty: Scalar, address: Value, version: Version) -> Computation {
        // Whether it is typed has decided the version, and makes no other difference.
        let op = Op::Load(access.untyped());
        Computation { op, ty, args: Values::from_slice(&[address]), version }
    }
}

struct Arrival {
    memory: Memory,
    /// Each parameter's value, if all edges pass the same.
    args: Vec<Option<Value>>,
    /// The condition that the only edge depends on, and its outcome.
    condition: Option<(Value, bool)>,
}

impl<'a> Simplifier<'a> {
    fn new(function: &'a mut Function, flow: &'a Flow, context: &'a dyn Context) -> Simplifier<'a> {
        let capacity = function.insts.len().min(1024);
        Simplifier {
            replacements: Replacements::new(function),
            facts: Facts::new(flow),
            history: History::default(),
            available: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
            arrivals: function.blocks.values().map(|_| None).collect(),
            function,
            flow,
            context,
        }
    }

    fn run(mut self) {
        let written_in_loops = loops::written_by_each(self.function, self.flow);
        for &block in &self.flow.order {
            let Some(mut memory) = self.enter(block, &written_in_loops) else { continue };

            let mut insts = std::mem::take(&mut self.function[block].insts);
            insts.retain(|&value| self.keeps(value, block, &mut memory));
            self.function[block].insts = insts;

            self.leave(block, memory);
        }
    }

    /// Takes on what is known at the start of a block, unless it has become unreachable.
    fn enter(&mut self, block: Block, written_in_loops: &[Classes]) -> Option<Memory> {
        let arrival = self.arrivals[block].take();
        if arrival.is_none() && block != Function::ENTRY && !self.flow.irreducible {
            return None;
        }

        let mut memory = arrival.as_ref().map_or_else(Memory::default, |arrival| arrival.memory);
        if self.flow.irreducible && self.flow.predecessors(block).len() != 1 {
            // Some of its edges may be yet to come.
            self.history.write(&mut memory, Classes::ALL);
        } else if self.flow.is_header(block) {
            self.history.write(&mut memory, written_in_loops[self.flow.innermost(block)]);
            if let Some(mut counter) = loops::Counter::of(self.function, self.flow, block) {
                counter.start = self.replacements.resolve(counter.start);
                self.facts.add_counter(counter);
            }
        } else if let Some(arrival) = arrival {
            self.arrive(block, arrival);
        } else {
            self.history.write(&mut memory, Classes::ALL);
        }
        Some(memory)
    }

    fn arrive(&mut self, block: Block, arrival: Arrival) {
        for (&param, arg) in self.function[block].params.iter().zip(arrival.args) {
            if let Some(arg) = arg {
                self.replacements.set(param, arg);
            }
        }
        if let Some((condition, truth)) = arrival.condition {
            self.facts.assume(self.function, condition, truth, block);
        }
    }

    /// Simplifies an instruction, and tells whether it is still needed.
    fn keeps(&mut self, value: Value, block: Block, memory: &mut Memory) -> bool {
        for arg in &mut self.function[value].args {
            *arg = self.replacements.resolve(*arg);
        }
        if let Some(equal) = fold::fold(self.function, value, self.context) {
            self.replacements.set(value, equal);
            return false;
        }
        self.apply_facts(value, block);

        let inst = &self.function[value];
        let computation = match inst.op {
            Op::NilCheck => return self.keeps_nil_check(inst.args[0], block),
            Op::Watch(_) => return !watches::is_needless(self.function, value),
            Op::Check(_) => return self.keeps_check(inst.args[0], block),
            Op::Store(access @ Access { region: Region::Data | Region::Header, .. }) => {
                return self.keeps_store(value, access, block, memory);
            }
            Op::Load(access @ Access { region: Region::Data | Region::Header, .. }) => {
                self.load(access, inst.ty, inst.args[0], memory)
            }
            Op::Load(access @ Access { region: Region::Constant, .. }) => {
                Computation::load(access, inst.ty, inst.args[0], Version::default())
            }
            op if op.is_pure() => {
                let args = Values::from_slice(&inst.args);
                Computation { op, ty: inst.ty, args, version: Version::default() }
            }
            _ => {
                let written = Classes::written_by(self.function, value);
                if written != Classes::NONE {
                    self.history.write(memory, written);
                }
                return true;
            }
        };
        self.is_first(computation, value, block)
    }

    /// Notes that `value` does the computation, unless an earlier value can take its place.
    fn is_first(&mut self, computation: Computation, value: Value, block: Block) -> bool {
        let known = self.available.entry(computation).or_insert((value, block));
        let (earlier, earlier_block) = *known;
        if earlier != value && self.flow.dominates(earlier_block, block) {
            self.replacements.set(value, earlier);
            return false;
        }
        *known = (value, block);
        true
    }

    fn load(&self, access: Access, ty: Scalar, address: Value, memory: &Memory) -> Computation {
        let version = self.history.last_write(self.function, memory, address, access, ty);
        Computation::load(access, ty, address, version)
    }

    fn keeps_nil_check(&mut self, pointer: Value, block: Block) -> bool {
        let can_fail = !self.facts.is_non_zero(self.function, pointer, block);
        if can_fail {
            self.facts.assume_non_zero(pointer, block);
        }
        can_fail
    }

    fn keeps_check(&mut self, condition: Value, block: Block) -> bool {
        let can_fail = self.facts.decide(self.function, condition, block) != Some(true);
        if can_fail {
            self.facts.assume(self.function, condition, true, block);
        }
        can_fail
    }

    /// A store is needless if the value is there already. Otherwise, later loads can have the value.
    fn keeps_store(
        &mut self,
        store: Value,
        access: Access,
        block: Block,
        memory: &mut Memory,
    ) -> bool {
        let address = self.function[store].args[0];
        let stored = self.function[store].args[1];
        let ty = self.function[stored].ty;
        if let Some(&(present, from)) = self.available.get(&self.load(access, ty, address, memory))
            && present == stored
            && self.flow.dominates(from, block)
        {
            return false;
        }

        if access.region == Region::Header && ty == Scalar::I64 {
            self.facts.assume_natural(stored, block);
        }
        let version = self.history.store(self.function, memory, store);
        self.available.insert(Computation::load(access, ty, address, version), (stored, block));
        true
    }

    /// Decides a comparison, or gives operands that cannot be negative the cheaper, unsigned operation.
    fn apply_facts(&mut self, value: Value, block: Block) {
        let inst = &self.function[value];
        let is_natural = |index: usize| {
            !inst.ty.is_float() && self.facts.is_natural(self.function, inst.args[index], block)
        };
        let cheaper = match inst.op {
            Op::Compare(_) => {
                if let Some(truth) = self.facts.decide(self.function, value, block) {
                    self.function[value].rewrite(Op::Const(truth.into()), &[]);
                }
                return;
            }
            Op::Binary(Binary::Div) if is_natural(1) && is_natural(0) => Binary::UnsignedDiv,
            Op::Binary(Binary::Rem) if is_natural(1) && is_natural(0) => Binary::UnsignedRem,
            Op::Binary(Binary::Shr) if is_natural(0) => Binary::UnsignedShr,
            _ => return,
        };
        self.function[value].op = Op::Binary(cheaper);
    }

    /// Simplifies the block's exit, and passes what is known along the edges that are left.
    fn leave(&mut self, block: Block, memory: Memory) {
        let mut exit = std::mem::take(&mut self.function[block].exit);
        exit.map_uses(|value| self.replacements.resolve(value));
        if let Some(index) = self.certain_edge(&mut exit, block) {
            exit = Exit::Jump(exit.edges()[index].clone());
        }

        for (index, edge) in exit.edges().iter().enumerate() {
            let condition = match exit {
                Exit::Branch(condition, _) => Some((condition, index == 0)),
                _ => None,
            };
            let args = edge.args.iter().copied().map(Some).collect();
            self.add_arrival(edge.to, Arrival { memory, args, condition });
        }
        self.function[block].exit = exit;
    }

    /// The index of the edge that is always taken. A branch on `!x` becomes one on `x`.
    fn certain_edge(&self, exit: &mut Exit, block: Block) -> Option<usize> {
        match exit {
            Exit::Branch(condition, edges) => {
                while let Some(negated) = self.negation(*condition) {
                    *condition = negated;
                    edges.reverse();
                }
                let truth = self.facts.decide(self.function, *condition, block)?;
                Some(if truth { 0 } else { 1 })
            }
            Exit::Switch(value, keys, _) => {
                let key = self.function.constant(*value)?;
                Some(keys.binary_search(&key).unwrap_or(keys.len()))
            }
            _ => None,
        }
    }

    /// Keeps only what the block's earlier edges agree with.
    fn add_arrival(&mut self, block: Block, mut arrival: Arrival) {
        if let Some(earlier) = self.arrivals[block].take() {
            self.history.join(&mut arrival.memory, &earlier.memory);
            for (arg, earlier_arg) in arrival.args.iter_mut().zip(earlier.args) {
                if *arg != earlier_arg {
                    *arg = None;
                }
            }
            arrival.condition = None;
        }
        self.arrivals[block] = Some(arrival);
    }

    /// The boolean that `condition` is the opposite of.
    fn negation(&self, condition: Value) -> Option<Value> {
        let inst = &self.function[condition];
        let right = inst.args.get(1).and_then(|&right| self.function.constant(right));
        match (inst.op, right) {
            (Op::Binary(Binary::Xor), Some(1)) => Some(inst.args[0]),
            (Op::Compare(Compare::Eq), Some(0))
                if matches!(self.function[inst.args[0]].op, Op::Compare(_)) =>
            {
                Some(inst.args[0])
            }
            _ => None,
        }
    }
}
