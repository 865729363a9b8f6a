//! The intermediate representation: functions of basic blocks over typed scalars, in SSA form.
//!
//! Lowering has already made everything explicit: evaluation order, checks, conversions, closures,
//! `go`, `defer` and `select`. A Go value is a few scalars, or the address of a copy in memory.
//! Only fresh from lowering does a function have mutable [`Var`]s.

mod builder;
mod flow;
mod op;
mod passes;
mod print;
mod replacements;
pub mod ssa;
mod symbol;
pub mod tidy;
mod verify;

use std::ops::{Index, IndexMut};

pub use builder::Builder;
use cranelift_entity::{EntityRef, PrimaryMap};
pub use flow::{Flow, LoopId};
use gol_runtime::heap::Layout;
pub use op::*;
pub use passes::{Pass, Passes};
pub use print::Names;
pub use replacements::Replacements;
use smallvec::SmallVec;
pub use symbol::{Immediate, Symbol};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn at(index: usize) -> $name {
                $name(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl EntityRef for $name {
            fn new(index: usize) -> $name {
                $name::at(index)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    FuncId,
    Block,
    /// An instruction, and the value that it yields.
    Value,
    Var,
    Slot,
    SiteId,
    DataId,
    ItabId,
    LiteralId,
}

/// Anything larger is on the heap.
pub const MAX_SLOT: usize = 64 << 10;

/// Whether to add a slot to those that a frame has. Past a megabyte, only small ones are.
pub fn fits_frame(size: usize, frame_size: usize) -> bool {
    size <= 512 || (size <= MAX_SLOT && frame_size <= 1 << 20)
}

/// A table that only its own kind of id can index. It has an entry for each id there was when it was made,
/// and panics for a newer one, where a `SecondaryMap` would answer with a default.
pub type PerValue<T> = PrimaryMap<Value, T>;
pub type PerBlock<T> = PrimaryMap<Block, T>;
pub type PerVar<T> = PrimaryMap<Var, T>;
pub type PerSlot<T> = PrimaryMap<Slot, T>;

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The first is the entry, whose parameters are the function's. Some may be unreachable.
    pub blocks: PerBlock<BlockData>,
    /// Only those that a block lists are in use.
    pub insts: PerValue<Inst>,
    pub results: Vec<Scalar>,
    pub vars: PerVar<Scalar>,
    pub slots: PerSlot<SlotData>,
    /// The sum of the slots' sizes.
    pub frame_size: usize,
    pub sites: PrimaryMap<SiteId, Site>,
    /// Whether its frame's address identifies deferred calls, which rules out inlining it.
    pub defers: bool,
    /// Whether it is `main`, a script or an initialiser.
    pub runs_once: bool,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Values,
    pub insts: Vec<Value>,
    pub exit: Exit,
    /// Seldom runs: laid out last, and not worth inlining into.
    pub cold: bool,
}

#[derive(Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub ty: Scalar,
    pub site: SiteId,
}

impl Inst {
    /// Makes it another operation with the same value.
    pub fn rewrite(&mut self, op: Op, args: &[Value]) {
        self.op = op;
        self.args = Values::from_slice(args);
    }
}

/// The derived one would copy the arguments one by one, which shows in start-up time.
impl Clone for Inst {
    fn clone(&self) -> Inst {
        Inst { args: Values::from_slice(&self.args), ..*self }
    }
}

/// Memory in the function's frame.
#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub layout: Layout,
    /// Read after a `recover`, so it has to stay in memory.
    pub pinned: bool,
}

/// A place in the source, and the inlined calls that lead to it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub function: FuncId,
    /// An offset in the source map.
    pub position: u32,
    pub caller: Option<SiteId>,
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub enum Exit {
    #[default]
    Unreachable,
    Jump(Edge),
    /// To the first edge if the boolean is true.
    Branch(Value, [Edge; 2]),
    /// Each key, in unsigned order, has its edge. One more edge is the default.
    Switch(Value, Vec<u64>, Vec<Edge>),
    /// Takes the first edge. A `recover` later resumes the frame at the second, which uses no value
    /// from outside it.
    Recoverable([Edge; 2]),
    Return(Values),
}

#[derive(Clone, Debug, Default)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Values::new() }
    }
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Unreachable | Exit::Return(_) => &[],
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) | Exit::Recoverable(edges) => edges,
            Exit::Switch(_, _, edges) => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Unreachable | Exit::Return(_) => &mut [],
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) | Exit::Recoverable(edges) => edges,
            Exit::Switch(_, _, edges) => edges,
        }
    }

    /// The values that it reads itself, rather than passing along an edge.
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Branch(value, _) | Exit::Switch(value, ..) => std::slice::from_ref(value),
            Exit::Return(values) => values,
            _ => &[],
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Exit::Branch(value, _) | Exit::Switch(value, ..) => *value = map(*value),
            Exit::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            _ => {}
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = map(*value);
        }
    }
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn params(&self) -> &[Value] {
        &self[Function::ENTRY].params
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        self.blocks.keys()
    }

    pub fn per_value<T: Clone>(&self, initial: T) -> PerValue<T> {
        vec![initial; self.insts.len()].into()
    }

    pub fn per_block<T: Clone>(&self, initial: T) -> PerBlock<T> {
        vec![initial; self.blocks.len()].into()
    }

    pub fn per_var<T: Clone>(&self, initial: T) -> PerVar<T> {
        vec![initial; self.vars.len()].into()
    }

    pub fn per_slot<T: Clone>(&self, initial: T) -> PerSlot<T> {
        vec![initial; self.slots.len()].into()
    }

    /// Puts a new, empty block on the edge between two blocks.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let between = self.add_block();
        let edge = self[from].exit.edges_mut().iter_mut().find(|edge| edge.to == to);
        let edge = std::mem::replace(edge.expect("it is a predecessor"), between.into());
        self[between].exit = Exit::Jump(edge);
        between
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Makes an instruction that no block lists yet.
    pub fn add_inst(&mut self, op: Op, args: &[Value], ty: Scalar, site: SiteId) -> Value {
        self.insts.push(Inst { op, args: Values::from_slice(args), ty, site })
    }

    pub fn add_param(&mut self, block: Block, ty: Scalar) -> Value {
        let param = self.add_inst(Op::Param, &[], ty, SiteId(0));
        self[block].params.push(param);
        param
    }

    pub fn add_var(&mut self, ty: Scalar) -> Var {
        self.vars.push(ty)
    }

    pub fn add_slot(&mut self, layout: Layout, pinned: bool) -> Slot {
        self.frame_size += layout.size;
        self.slots.push(SlotData { layout, pinned })
    }

    /// The bits of a constant, zero-extended.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The symbol that a value is the address of.
    pub fn symbol(&self, value: Value) -> Option<Symbol> {
        match self[value].op {
            Op::Address(symbol) => Some(symbol),
            _ => None,
        }
    }

    pub fn immediate(&self, value: Value) -> Option<Immediate> {
        self.constant(value).map(Immediate::Bits).or(self.symbol(value).map(Immediate::Address))
    }

    /// The pointer that an address was computed from.
    pub fn base(&self, mut address: Value) -> Value {
        while let Op::Offset(_) | Op::Index { .. } = self[address].op {
            address = self[address].args[0];
        }
        address
    }

    /// A pointer, and the constant that an address adds to it.
    pub fn split_address(&self, address: Value) -> (Value, usize) {
        match self[address].op {
            Op::Offset(bytes) => (self[address].args[0], bytes as usize),
            _ => (address, 0),
        }
    }

    /// The instructions that yield the results of the call at `index` in `block`. They follow it.
    pub fn call_results(&self, block: Block, index: usize) -> &[Value] {
        let after = &self[block].insts[index + 1..];
        &after[..after.iter().take_while(|&&value| self[value].op == Op::Result).count()]
    }

    /// Removes the call at `index` in `block`, which then has no exit. What followed is in a new block,
    /// whose parameters are the call's results.
    pub fn cut_out_call(&mut self, block: Block, index: usize) -> (Inst, Block) {
        let params: Values = self.call_results(block, index).into();
        for &result in &params {
            self[result].rewrite(Op::Param, &[]);
        }

        let call = self[self[block].insts[index]].clone();
        let after = self.add_block();
        let BlockData { insts: before, exit, cold, .. } = &mut self[block];
        let insts = before.split_off(index + 1 + params.len());
        before.truncate(index);
        self[after] = BlockData { params, insts, exit: std::mem::take(exit), cold: *cold };
        (call, after)
    }

    /// The values that a block's instructions and its exit use, once for each use.
    pub fn uses(&self, block: Block) -> impl Iterator<Item = Value> {
        let args = self[block].insts.iter().flat_map(|&inst| &self[inst].args);
        args.copied().chain(self[block].exit.uses())
    }

    /// The addresses of the slots that need not stay in memory.
    pub fn unpinned_slots(&self) -> impl Iterator<Item = Value> {
        self.listed()
            .filter(|&value| matches!(self[value].op, Op::Slot(slot) if !self[slot].pinned))
    }

    /// The instructions that are in use. Unreachable blocks count until they are emptied.
    pub fn listed(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| &block.insts).copied()
    }

    pub fn has_inst(&self, matches: impl Fn(Op) -> bool) -> bool {
        self.listed().any(|value| matches(self[value].op))
    }

    /// The block that defines each value.
    pub fn homes(&self) -> PerValue<Block> {
        let mut homes = self.per_value(Function::ENTRY);
        for block in self.block_ids() {
            for &value in self[block].params.iter().chain(&self[block].insts) {
                homes[value] = block;
            }
        }
        homes
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &value in &block.insts {
                self.insts[value].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.exit.map_uses(&mut map);
        }
    }
}

macro_rules! index {
    ($id:ty => $field:ident: $item:ty) => {
        impl Index<$id> for Function {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id]
            }
        }

        impl IndexMut<$id> for Function {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id]
            }
        }
    };
}

index!(Value => insts: Inst);
index!(Block => blocks: BlockData);
index!(Slot => slots: SlotData);
