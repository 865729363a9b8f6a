//! One walk over a function that folds constants and branches, reuses values and loads that are
//! already at hand, and drops checks that cannot fail.

use gol_runtime::abi::entries;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::{Aliases, Context, duplicate, fold, loops, tidy};
use crate::ir::{
    Access, Binary, Block, Callee, Compare, Exit, Flow, Function, Op, Region, Scalar, Value, Values,
};

const ROUNDS: usize = 3;
/// How many stores a load looks past.
const HISTORY: usize = 12;

pub fn simplify(function: &mut Function, context: &dyn Context) {
    tidy::straighten(function);
    for round in 1..=ROUNDS {
        let flow = Flow::of(function);
        Simplifier::new(function, &flow, context).run();
        let invariant_found = tidy::straighten(function);
        tidy::remove_dead_code(function);
        if round == ROUNDS || !(duplicate::thread_jumps(function) || invariant_found) {
            break;
        }
    }
}

/// A set of the classes of memory that cannot overlap: one for each scalar, and one for headers.
pub type Classes = u8;

pub fn class(access: Access, ty: Scalar) -> usize {
    if access.region == Region::Header { Scalar::Void as usize } else { ty as usize }
}

pub fn written_classes(function: &Function, value: Value) -> Classes {
    let inst = &function[value];
    match inst.op {
        Op::Store(Access { region: Region::Mirror, .. }) => 0,
        Op::Store(Access { region: Region::Volatile, .. })
            if function[inst.args[0]].op == Op::Goroutine =>
        {
            0
        }
        Op::Store(access) if access.region != Region::Volatile => {
            1 << class(access, function[inst.args[1]].ty)
        }
        Op::Call(Callee::Native(native)) if entries::only_reads(native.0) => 0,
        Op::Store(_) | Op::Copy(_) | Op::Zero(_) | Op::Atomic(_) | Op::Call(_) | Op::Poll => {
            Classes::MAX
        }
        _ => 0,
    }
}

/// Of two addresses in slots, allocations or the globals. One slot can be named by several instructions.
fn is_other_object(function: &Function, a: Value, b: Value) -> bool {
    let (a, b) = (function.base(a), function.base(b));
    a != b && (function[a].op != function[b].op || matches!(function[a].op, Op::Alloc(_)))
}

/// For each class, a number that changes whenever it may have been written.
type Memory = [u32; 8];

struct Simplifier<'a> {
    function: &'a mut Function,
    flow: &'a Flow,
    context: &'a dyn Context,
    aliases: Aliases,
    facts: Facts<'a>,
    /// Computations, by the version of the memory that they read, and where their values are.
    available: FxHashMap<(Op, Scalar, Values, u32), (Value, Block)>,
    /// For each block that an edge has reached so far, what those edges agree on.
    arrivals: Vec<Option<Arrival>>,
    /// For each version of memory, the store that made it, if that is all that did.
    versions: Vec<Option<Change>>,
}

#[derive(Clone, Copy)]
struct Change {
    previous: u32,
    store: Value,
}

struct Arrival {
    memory: Memory,
    args: Vec<Option<Value>>,
    /// The condition that the only edge depends on.
    condition: Option<(Value, bool)>,
}

impl<'a> Simplifier<'a> {
    fn new(function: &'a mut Function, flow: &'a Flow, context: &'a dyn Context) -> Simplifier<'a> {
        Simplifier {
            aliases: Aliases::new(function),
            facts: Facts::new(flow),
            available: FxHashMap::with_capacity_and_hasher(
                function.insts.len().min(1024),
                Default::default(),
            ),
            arrivals: function.blocks.iter().map(|_| None).collect(),
            versions: vec![None],
            function,
            flow,
            context,
        }
    }

    fn run(mut self) {
        let written_in_loops = loops::written_by_each(self.function, self.flow);
        for &block in &self.flow.order {
            let arrival = self.arrivals[block.index()].take();
            if arrival.is_none() && block != Function::ENTRY && !self.flow.irreducible {
                continue;
            }
            let mut memory =
                arrival.as_ref().map_or_else(Memory::default, |arrival| arrival.memory);
            if self.flow.irreducible && self.flow.predecessors(block).len() != 1 {
                self.write(&mut memory, Classes::MAX);
            } else if self.flow.is_header(block) {
                self.write(&mut memory, written_in_loops[self.flow.innermost(block)]);
                if let Some(mut counter) = loops::Counter::of(self.function, self.flow, block) {
                    counter.start = self.aliases.resolve(counter.start);
                    self.facts.add_counter(counter);
                }
            } else if let Some(arrival) = arrival {
                self.arrive(block, arrival);
            } else {
                self.write(&mut memory, Classes::MAX);
            }
            let mut insts = std::mem::take(&mut self.function[block].insts);
            insts.retain(|&value| self.keeps(value, block, &mut memory));
            self.function[block].insts = insts;
            self.leave(block, memory);
        }
    }

    fn arrive(&mut self, block: Block, arrival: Arrival) {
        for (&param, arg) in self.function[block].params.iter().zip(arrival.args) {
            arg.inspect(|&arg| self.aliases.set(param, arg));
        }
        if let Some((condition, truth)) = arrival.condition {
            self.facts.assume(self.function, condition, truth, block);
        }
    }

    fn write(&mut self, memory: &mut Memory, classes: Classes) {
        let version = self.versions.len() as u32;
        self.versions.push(None);
        (0..memory.len())
            .filter(|class| classes & 1 << class != 0)
            .for_each(|class| memory[class] = version);
    }

    /// Simplifies an instruction, and tells whether it is still needed.
    fn keeps(&mut self, value: Value, block: Block, memory: &mut Memory) -> bool {
        self.function[value].args.iter_mut().for_each(|arg| *arg = self.aliases.resolve(*arg));
        if let Some(equal) = fold::fold(self.function, value, self.context) {
            self.aliases.set(value, equal);
            return false;
        }
        self.apply_facts(value, block);
        if let Op::Store(access) = self.function[value].op
            && matches!(access.region, Region::Data | Region::Header)
        {
            return self.keeps_store(value, access, block, memory);
        }
        let classes = written_classes(self.function, value);
        if classes != 0 {
            self.write(memory, classes);
        }
        let inst = &self.function[value];
        let version = match inst.op {
            Op::NilCheck => {
                let needed = !self.facts.is_non_zero(self.function, inst.args[0], block);
                if needed {
                    self.facts.assume_non_zero(inst.args[0], block);
                }
                return needed;
            }
            Op::Check(_) => {
                let needed = self.facts.decide(self.function, inst.args[0], block) != Some(true);
                if needed {
                    self.facts.assume(self.function, inst.args[0], true, block);
                }
                return needed;
            }
            Op::Load(Access { region: Region::Constant, .. }) => 0,
            Op::Load(access) if access.region != Region::Volatile => {
                self.last_change(inst.args[0], access, inst.ty, memory)
            }
            op if op.is_pure() => 0,
            _ => return true,
        };
        let known = self
            .available
            .entry((inst.op, inst.ty, Values::from_slice(&inst.args), version))
            .or_insert((value, block));
        if known.0 != value && self.flow.dominates(known.1, block) {
            self.aliases.set(value, known.0);
            return false;
        }
        *known = (value, block);
        true
    }

    /// A store is needless if the value is there already. Otherwise, later loads can have the value.
    fn keeps_store(
        &mut self,
        store: Value,
        access: Access,
        block: Block,
        memory: &mut Memory,
    ) -> bool {
        let (address, stored) = (self.function[store].args[0], self.function[store].args[1]);
        let ty = self.function[stored].ty;
        let load = |version| (Op::Load(access), ty, Values::from_slice(&[address]), version);
        let known = self.available.get(&load(self.last_change(address, access, ty, memory)));
        if known.is_some_and(|&(value, from)| value == stored && self.flow.dominates(from, block)) {
            return false;
        }
        if access.region == Region::Header && ty == Scalar::I64 {
            self.facts.assume_natural(stored, block);
        }
        let version = self.versions.len() as u32;
        let previous = std::mem::replace(&mut memory[class(access, ty)], version);
        self.versions.push(Some(Change { previous, store }));
        self.available.insert(load(version), (stored, block));
        true
    }

    /// The version of memory since which an access would have found the same.
    fn last_change(&self, address: Value, access: Access, ty: Scalar, memory: &Memory) -> u32 {
        let function = &*self.function;
        let is_own_object = |address| {
            matches!(function[function.base(address)].op, Op::Slot(_) | Op::Alloc(_) | Op::Globals)
        };
        let mut version = memory[class(access, ty)];
        for _ in 0..HISTORY {
            let Some(Change { previous, store }) = self.versions[version as usize] else { break };
            let (Op::Store(other), at) = (function[store].op, function[store].args[0]) else {
                break;
            };
            // Within one class, scalars either coincide or are apart.
            let is_apart = match at == address {
                true => other.offset != access.offset,
                false => {
                    is_own_object(at)
                        && is_own_object(address)
                        && is_other_object(function, at, address)
                }
            };
            if !is_apart {
                break;
            }
            version = previous;
        }
        version
    }

    fn apply_facts(&mut self, value: Value, block: Block) {
        let inst = &self.function[value];
        let is_natural = |index: usize| {
            !inst.ty.is_float() && self.facts.is_natural(self.function, inst.args[index], block)
        };
        let cheaper = match inst.op {
            Op::Compare(_) => {
                if let Some(truth) = self.facts.decide(self.function, value, block) {
                    self.function[value].op = Op::Const(truth.into());
                    self.function[value].args.clear();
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

    fn leave(&mut self, block: Block, memory: Memory) {
        let mut exit = std::mem::take(&mut self.function[block].exit);
        exit.map_uses(|value| self.aliases.resolve(value));
        let taken = match &mut exit {
            Exit::Branch(condition, edges) => {
                while let Some(negated) = self.negation(*condition) {
                    *condition = negated;
                    edges.reverse();
                }
                self.facts.decide(self.function, *condition, block).map(|truth| usize::from(!truth))
            }
            Exit::Switch(value, keys, _) => self
                .function
                .constant(*value)
                .map(|key| keys.binary_search(&key).unwrap_or(keys.len())),
            _ => None,
        };
        if let Some(index) = taken {
            exit = Exit::Jump(exit.edges()[index].clone());
        }
        for (index, edge) in exit.edges().iter().enumerate() {
            let args = edge.args.iter().copied().map(Some).collect();
            let condition = if let Exit::Branch(condition, _) = exit {
                Some((condition, index == 0))
            } else {
                None
            };
            let mut arrival = Arrival { memory, args, condition };
            if let Some(earlier) = self.arrivals[edge.to.index()].take() {
                let differing =
                    (0..memory.len()).filter(|&class| memory[class] != earlier.memory[class]);
                self.write(
                    &mut arrival.memory,
                    differing.fold(0, |classes, class| classes | 1 << class),
                );
                arrival
                    .args
                    .iter_mut()
                    .zip(earlier.args)
                    .for_each(|(arg, other)| *arg = arg.filter(|_| *arg == other));
                arrival.condition = None;
            }
            self.arrivals[edge.to.index()] = Some(arrival);
        }
        self.function[block].exit = exit;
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
