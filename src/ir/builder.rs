//! Appends instructions to a function.

use gol_runtime::abi::Fault;

use super::*;

#[derive(Default)]
pub struct Builder {
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    pub site: SiteId,
    /// Whether its loads and stores are [typed](Access::is_typed).
    pub is_typed: bool,
}

impl Builder {
    pub fn new(id: FuncId, position: u32) -> Builder {
        let mut builder = Builder::default();
        builder.function.add_block();
        builder.function.sites.push(Site { function: id, position, caller: None });
        builder
    }

    /// Takes a function to add to. The caller puts it back.
    pub fn over(function: &mut Function) -> Builder {
        Builder { function: std::mem::take(function), ..Builder::default() }
    }

    /// Attributes what follows to a place in the source.
    pub fn at(&mut self, position: u32) {
        let sites = &mut self.function.sites;
        if sites[self.site].position != position {
            self.site = sites.push(Site { position, ..sites[SiteId(0)] });
        }
    }

    pub fn emit(&mut self, op: Op, args: &[Value], ty: Scalar) -> Value {
        let value = self.function.add_inst(op, args, ty, self.site);
        self.function[self.block].insts.push(value);
        value
    }

    /// Puts back an instruction that was taken out of its block.
    pub fn keep(&mut self, value: Value) {
        self.function[self.block].insts.push(value);
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, Scalar::Void);
    }

    pub fn pointer(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit(op, args, Scalar::Ptr)
    }

    pub fn type_of(&self, value: Value) -> Scalar {
        self.function[value].ty
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.emit(Op::Const(ty.truncate(bits)), &[], ty)
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(Scalar::I64, value as u64)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Scalar::I8, value.into())
    }

    pub fn nil(&mut self) -> Value {
        self.constant(Scalar::Ptr, 0)
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.pointer(Op::Address(symbol), &[])
    }

    pub fn immediate(&mut self, ty: Scalar, immediate: Immediate) -> Value {
        match immediate {
            Immediate::Bits(bits) => self.constant(ty, bits),
            Immediate::Address(symbol) => self.emit(Op::Address(symbol), &[], ty),
        }
    }

    pub fn unary(&mut self, op: Unary, value: Value) -> Value {
        self.convert(op, value, self.type_of(value))
    }

    pub fn convert(&mut self, op: Unary, value: Value, to: Scalar) -> Value {
        self.emit(Op::Unary(op), &[value], to)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), &[left, right], self.type_of(left))
    }

    pub fn binary_with(&mut self, op: Binary, left: Value, right: u64) -> Value {
        let right = self.constant(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.emit(Op::Compare(op), &[left, right], Scalar::I8)
    }

    pub fn compare_with(&mut self, op: Compare, left: Value, right: u64) -> Value {
        let right = self.constant(self.type_of(left), right);
        self.compare(op, left, right)
    }

    pub fn not(&mut self, condition: Value) -> Value {
        self.binary_with(Binary::Xor, condition, 1)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, &[condition, yes, no], self.type_of(yes))
    }

    /// An integer at another width.
    pub fn resize(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        match self.type_of(value).size().cmp(&to.size()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.convert(Unary::Truncate, value, to),
            std::cmp::Ordering::Less => {
                self.convert(if signed { Unary::SignExtend } else { Unary::ZeroExtend }, value, to)
            }
        }
    }

    /// The same bits as another scalar, cut or padded with zeros.
    pub fn reinterpret(&mut self, value: Value, to: Scalar) -> Value {
        let from = self.type_of(value);
        if from == to {
            return value;
        }
        if from.size() == to.size() {
            return self.convert(Unary::Bitcast, value, to);
        }
        let bits = self.reinterpret(value, Scalar::integer(from.size()));
        let resized = self.resize(bits, Scalar::integer(to.size()), false);
        self.reinterpret(resized, to)
    }

    pub fn offset(&mut self, pointer: Value, bytes: usize) -> Value {
        if bytes == 0 { pointer } else { self.pointer(Op::Offset(bytes as u64), &[pointer]) }
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: usize) -> Value {
        self.pointer(Op::Index { stride: stride as u64, exists: false }, &[pointer, index])
    }

    /// The address of an element that is within bounds.
    pub fn element(&mut self, pointer: Value, index: Value, stride: usize) -> Value {
        self.pointer(Op::Index { stride: stride as u64, exists: true }, &[pointer, index])
    }

    pub fn load(&mut self, ty: Scalar, address: Value, offset: usize, region: Region) -> Value {
        self.emit(Op::Load(self.access(offset, region)), &[address], ty)
    }

    pub fn store(&mut self, value: Value, address: Value, offset: usize, region: Region) {
        self.effect(Op::Store(self.access(offset, region)), &[address, value]);
    }

    fn access(&self, offset: usize, region: Region) -> Access {
        Access { offset: offset as i32, region, checks_nil: false, is_typed: self.is_typed }
    }

    pub fn check(&mut self, condition: Value, fault: Fault) {
        self.effect(Op::Check(fault), &[condition]);
    }

    /// The address of new, uninitialised memory in the frame.
    pub fn slot(&mut self, layout: Layout) -> Value {
        let slot = self.function.add_slot(layout, false);
        self.pointer(Op::Slot(slot), &[])
    }

    pub fn var(&mut self, initial: Value) -> Var {
        let var = self.function.add_var(self.type_of(initial));
        self.set(var, initial);
        var
    }

    pub fn get(&mut self, var: Var) -> Value {
        self.emit(Op::Get(var), &[], self.function.vars[var])
    }

    pub fn set(&mut self, var: Var, value: Value) {
        self.effect(Op::Set(var), &[value]);
    }

    pub fn call(&mut self, callee: Callee, args: &[Value], results: &[Scalar]) -> Values {
        let call = self.emit(Op::Call(callee), args, Scalar::Void);
        results.iter().map(|&ty| self.emit(Op::Result, &[call], ty)).collect()
    }

    /// Emits at the start of a block.
    pub fn prepend<T>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.block = block;
        let rest = std::mem::take(&mut self.function[block].insts);
        let emitted = emit(self);
        self.function[block].insts.extend(rest);
        emitted
    }

    /// Has a block use other values, each of which `replace` may emit just before the use.
    pub fn replace_uses(
        &mut self,
        block: Block,
        mut replace: impl FnMut(&mut Self, Value) -> Value,
    ) {
        self.block = block;
        for value in std::mem::take(&mut self.function[block].insts) {
            let args = self.function[value].args.clone();
            self.function[value].args = args.into_iter().map(|arg| replace(self, arg)).collect();
            self.keep(value);
        }

        let mut exit = std::mem::take(&mut self.function[block].exit);
        exit.map_uses(|value| replace(self, value));
        self.function[block].exit = exit;
    }

    pub fn new_block(&mut self) -> Block {
        self.function.add_block()
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.new_block();
        self.function[block].cold = true;
        block
    }

    /// Ends the current block, and goes on in `next`.
    pub fn exit_to(&mut self, exit: Exit, next: Block) {
        self.function[self.block].exit = exit;
        self.block = next;
    }

    /// Ends the current block. Whatever follows is unreachable.
    pub fn exit(&mut self, exit: Exit) {
        let next = self.new_block();
        self.exit_to(exit, next);
    }

    pub fn jump(&mut self, to: Block) {
        self.exit(Exit::Jump(to.into()));
    }

    /// Falls into `next`.
    pub fn enter(&mut self, next: Block) {
        self.exit_to(Exit::Jump(next.into()), next);
    }

    /// Goes on where the condition holds, and to `otherwise` where it does not.
    pub fn guard(&mut self, condition: Value, otherwise: impl Into<Edge>) {
        let next = self.new_block();
        self.exit_to(Exit::Branch(condition, [next.into(), otherwise.into()]), next);
    }

    /// An edge that hands `values` to `join`, whose parameters the first such edge decides.
    pub fn edge(&mut self, join: Block, values: &[Value]) -> Edge {
        if self.function[join].params.len() != values.len() {
            for &value in values {
                self.function.add_param(join, self.type_of(value));
            }
        }
        Edge { to: join, args: values.into() }
    }

    /// Falls into `join` with `values`, and yields whichever values arrived there.
    pub fn join(&mut self, join: Block, values: &[Value]) -> Values {
        let edge = self.edge(join, values);
        self.exit_to(Exit::Jump(edge), join);
        self.function[join].params.clone()
    }
}
