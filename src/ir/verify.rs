//! Checks what every pass relies on and must leave true:
//!
//! - Each value is defined once, where that dominates all its uses.
//! - An edge passes what its block takes, and none leads to the entry.
//! - Each operation has the number and kinds of arguments that [`Op`] gives it.
//! - A call is followed at once by its results.
//!
//! Unreachable blocks may hold anything.

use super::{
    Atomic, Binary, Block, Callee, Exit, Flow, Function, Op, PerValue, Region, Scalar, Unary, Value,
};

/// Where a value is defined: its block, and 0 for a parameter or its position counted from 1.
type Definition = (Block, usize);

struct Verifier<'a> {
    function: &'a Function,
    flow: Flow,
    definitions: PerValue<Option<Definition>>,
}

/// The error says what the first fault is, and where.
pub fn verify(function: &Function) -> Result<(), String> {
    let flow = Flow::of(function);
    if !flow.predecessors(Function::ENTRY).is_empty() {
        return Err("an edge leads to the entry".into());
    }

    let definitions = find_definitions(function, &flow)?;
    let verifier = Verifier { function, flow, definitions };
    for &block in &verifier.flow.order {
        for (index, &value) in function[block].insts.iter().enumerate() {
            verifier.instruction(block, index).map_err(|fault| {
                let types = verifier.types(&function[value].args);
                format!("{fault}: {value:?} in {block:?} is {:?} of {types:?}", function[value])
            })?;
        }
        let exit = &function[block].exit;
        verifier.exit(block).map_err(|fault| format!("{fault}: {block:?} ends in {exit:?}"))?;
    }
    Ok(())
}

fn find_definitions(
    function: &Function,
    flow: &Flow,
) -> Result<PerValue<Option<Definition>>, String> {
    let mut definitions = function.per_value(None);
    for &block in &flow.order {
        let params = function[block].params.iter().map(|&param| (param, 0));
        let insts = function[block].insts.iter().copied().zip(1..);
        for (value, position) in params.chain(insts) {
            if definitions[value].replace((block, position)).is_some() {
                return Err(format!("{value:?} is defined twice"));
            }
            if matches!(function[value].op, Op::Param | Op::LengthParam) != (position == 0) {
                return Err(format!("{value:?} is in the wrong list of {block:?}"));
            }
        }
    }
    Ok(definitions)
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

impl Verifier<'_> {
    fn instruction(&self, block: Block, index: usize) -> Result<(), &'static str> {
        let insts = &self.function[block].insts;
        let inst = &self.function[insts[index]];
        for &arg in &inst.args {
            self.is_available(arg, block, index)?;
        }
        require(self.function.sites.is_valid(inst.site), "no such site")?;

        if inst.op == Op::Result {
            let before = insts[..index].iter().rfind(|&&value| self.function[value].op != inst.op);
            let call = before.filter(|&&call| matches!(self.function[call].op, Op::Call(_)));
            return require(
                call.is_some() && call == inst.args.first(),
                "a result without its call",
            );
        }
        require(self.is_well_typed(inst.op, &self.types(&inst.args), inst.ty), "wrong types")
    }

    fn exit(&self, block: Block) -> Result<(), &'static str> {
        let data = &self.function[block];
        for value in data.exit.uses() {
            self.is_available(value, block, data.insts.len())?;
        }
        for edge in data.exit.edges() {
            let params = &self.function[edge.to].params;
            require(self.types(&edge.args) == self.types(params), "an edge that does not fit")?;
        }

        match &data.exit {
            Exit::Branch(condition, _) => require(
                self.function[*condition].ty == Scalar::I8,
                "a condition that is no boolean",
            ),
            Exit::Switch(_, keys, edges) => {
                require(keys.is_sorted_by(|a, b| a < b), "keys out of order")?;
                require(edges.len() == keys.len() + 1, "keys and edges that do not match")
            }
            Exit::Return(values) => {
                require(self.types(values) == self.function.results, "wrong results")
            }
            Exit::Unreachable | Exit::Jump(_) | Exit::Recoverable(_) => Ok(()),
        }
    }

    /// Whether the value can be used after the block's first `count` instructions.
    fn is_available(&self, value: Value, block: Block, count: usize) -> Result<(), &'static str> {
        let (home, position) = self.definitions[value].ok_or("an undefined value")?;
        let dominates =
            if home == block { position <= count } else { self.flow.dominates(home, block) };
        require(dominates, "a use that its definition does not dominate")
    }

    fn types(&self, values: &[Value]) -> Vec<Scalar> {
        values.iter().map(|&value| self.function[value].ty).collect()
    }

    fn is_well_typed(&self, op: Op, args: &[Scalar], result: Scalar) -> bool {
        use Scalar::{I8, I64, Ptr, Void};
        let function = self.function;
        if args.contains(&Void) {
            return false;
        }
        match (op, args, result) {
            (Op::Const(bits), [], ty) => ty != Void && ty.truncate(bits) == bits,
            (Op::Address(_), [], Ptr | I64) => true,
            (Op::Unary(op), &[from], to) => converts(op, from, to),
            (
                Op::Binary(Binary::Shl | Binary::Shr | Binary::UnsignedShr | Binary::RotateLeft),
                &[left, count],
                ty,
            ) => left == ty && !count.is_float(),
            (Op::Binary(_), &[left, right], ty) | (Op::Select, &[I8, left, right], ty) => {
                left == ty && right == ty
            }
            (Op::Compare(_), [left, right], I8) => left == right,
            (Op::Offset(_), [Ptr], Ptr) | (Op::Index { .. }, [Ptr, I64], Ptr) => true,

            (Op::Get(var), [], ty) | (Op::Set(var), &[ty], Void) => {
                function.vars.get(var) == Some(&ty)
            }

            (Op::Slot(slot), [], Ptr) => function.slots.is_valid(slot),
            (Op::Goroutine | Op::Globals | Op::Variable(..) | Op::Frame | Op::Code(_), [], Ptr) => {
                true
            }
            (Op::Elements(_) | Op::Alloc(_), [], Ptr) => true,
            (Op::Funcval { layout, .. }, captures, Ptr) => 8 * (1 + captures.len()) <= layout.size,

            (Op::Capture(_), [Ptr], ty) => ty != Void,
            (Op::Load(access), [Ptr], ty) => ty != Void && access.region != Region::Mirror,
            (Op::Store(access), [Ptr, _], Void) => access.region != Region::Constant,
            (Op::Copy(_), [Ptr, Ptr], Void) | (Op::Zero(_), [Ptr], Void) => true,
            (Op::Atomic(op), [Ptr, operands @ ..], ty) => {
                let count = match op {
                    Atomic::Load => 0,
                    Atomic::CompareAndSwap => 2,
                    _ => 1,
                };
                operands == vec![ty; count]
            }

            (Op::Watch(_), [Ptr] | [Ptr, I64], Void) => true,
            (Op::NilCheck, [Ptr], Void) | (Op::Check(_), [I8] | [I8, I64, I64], Void) => true,
            (Op::Pin, [_], Void) | (Op::Poll, [], Void) => true,
            (Op::Rename, &[value, _], ty) => value == ty,

            (Op::Call(Callee::Direct(_)), _, Void) => true,
            (Op::Call(Callee::Funcval | Callee::Indirect), [Ptr, ..], Void) => true,
            (Op::Call(Callee::Native(native)), words, Void) => {
                words.len() == native.argument_words()
                    && words.iter().all(|word| matches!(word, I64 | Ptr))
            }
            _ => false,
        }
    }
}

fn converts(op: Unary, from: Scalar, to: Scalar) -> bool {
    let are_integers = !from.is_float() && !to.is_float();
    match op {
        Unary::ZeroExtend | Unary::SignExtend => are_integers && from.size() < to.size(),
        Unary::Truncate => are_integers && from.size() > to.size(),
        Unary::Bitcast => from.size() == to.size(),
        Unary::ResizeFloat => from.is_float() && to.is_float() && from != to,
        Unary::SignedToFloat | Unary::UnsignedToFloat => !from.is_float() && to.is_float(),
        Unary::FloatToSigned | Unary::FloatToUnsigned => from.is_float() && !to.is_float(),
        _ => from == to,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Edge, FuncId};

    fn fault(build: impl FnOnce(&mut Builder)) -> String {
        let mut b = Builder::new(FuncId(0), 0);
        build(&mut b);
        verify(&b.function).expect_err("it is malformed")
    }

    #[test]
    fn a_value_from_one_side_of_a_branch_is_not_available_after_it() {
        let fault = fault(|b| {
            let join = b.new_block();
            let condition = b.bool(true);
            b.guard(condition, join);
            let one = b.int(1);
            b.enter(join);
            b.binary(Binary::Add, one, one);
        });
        assert!(fault.starts_with("a use that its definition does not dominate"), "{fault}");
    }

    #[test]
    fn operands_have_one_type() {
        let fault = fault(|b| {
            let one = b.int(1);
            let truth = b.bool(true);
            b.binary(Binary::Add, one, truth);
        });
        assert!(fault.starts_with("wrong types"), "{fault}");
    }

    #[test]
    fn an_edge_passes_what_its_block_takes() {
        let fault = fault(|b| {
            let next = b.new_block();
            b.function.add_param(next, Scalar::I64);
            b.exit(Exit::Jump(Edge::from(next)));
        });
        assert!(fault.starts_with("an edge that does not fit"), "{fault}");
    }

    #[test]
    fn nothing_comes_between_a_call_and_its_result() {
        let fault = fault(|b| {
            b.call(Callee::Direct(FuncId(1)), &[], &[Scalar::I64]);
            b.int(1);
            b.function[Function::ENTRY].insts.swap(1, 2);
        });
        assert!(fault.starts_with("a result without its call"), "{fault}");
    }
}
