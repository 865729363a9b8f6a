//! Writes a function in Cranelift's IR: the walk over its blocks, and the arithmetic.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, SourceLoc};
use gol_runtime::abi::{Fault, G_GLOBALS};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Mode;
use super::address::{External, Far, Locate, Near};
use super::calls::ResultBuffer;
use super::convention::{Convention, machine_type};
use super::notes::{Note, Object};
use crate::ir::{
    Binary, Block, Compare, Exit, Flow, Function, Op, PerBlock, PerSlot, PerValue, Scalar, SiteId,
    Symbol, Unary, Value,
};

pub type Values = SmallVec<[clif::Value; 4]>;

/// Cranelift sinks arithmetic to its first use, and so keeps every term of a long sum alive until then.
/// Allocating registers for that takes quadratic time, so a chain is pinned after this many steps.
const MAX_CHAIN: u8 = 64;

/// What the Cranelift function's numbers mean.
#[derive(Default)]
pub struct Translated {
    /// By the index of an external name.
    pub externals: Vec<External>,
    /// By trap code, less one.
    pub faults: Vec<Fault>,
    /// By number, each with the site that it stands for.
    pub notes: Vec<(SiteId, Note)>,
    pub objects: Vec<Object>,
    pub is_leaf: bool,
    /// Whether it runs once and has no loop, so that optimising it cannot pay.
    pub is_brief: bool,
}

pub struct Translator<'a> {
    pub function: &'a Function,
    pub cursor: FuncCursor<'a>,
    pub out: Translated,
    /// Cranelift's block for each of the function's, and its value for each value.
    pub blocks: PerBlock<clif::Block>,
    pub values: PerValue<clif::Value>,
    /// For each value, how many steps of arithmetic lead to it since the last that was pinned.
    chains: PerValue<u8>,
    pub slots: PerSlot<Option<clif::StackSlot>>,
    pub imports: FxHashMap<Near, clif::FuncRef>,
    pub convention: Convention,
    /// The flags of an access that may fault.
    pub memory: MemFlagsData,
    pub result_buffer: Option<ResultBuffer>,
    /// Of the last instruction that a traceback can point at.
    pub site: SiteId,
    /// Whether the block being written is cold.
    pub cold: bool,
    pub in_loop: bool,
    pub mode: Mode,
    pub locate: Locate<'a>,
    /// The buffer of every call through `detour`.
    pub detour: Option<clif::StackSlot>,
}

pub fn translate(
    function: &Function,
    mode: Mode,
    locate: Locate,
    into: &mut clif::Function,
) -> Translated {
    let params: Vec<Scalar> = function.params().iter().map(|&param| function[param].ty).collect();
    let convention = Convention::new(&params, &function.results);
    into.signature = convention.signature.clone();
    into.params.ensure_base_srcloc(SourceLoc::new(0));
    let mut translator = Translator {
        function,
        memory: super::memory::flags(into),
        cursor: FuncCursor::new(into),
        out: Translated { is_leaf: true, ..Default::default() },
        blocks: function.per_block(clif::Block::from_u32(0)),
        values: function.per_value(clif::Value::from_u32(0)),
        chains: function.per_value(0),
        slots: function.per_slot(None),
        imports: FxHashMap::default(),
        convention,
        result_buffer: None,
        site: SiteId::default(),
        cold: false,
        in_loop: false,
        mode,
        locate,
        detour: None,
    };

    // In this order a value is written before its uses, but a jump can come before its target.
    let flow = Flow::of(function);
    for &block in &flow.order {
        translator.declare(block);
    }
    translator.out.is_brief = function.runs_once && !flow.has_loops();
    translator.receive_parameters();
    for &block in &flow.order {
        translator.in_loop = flow.innermost(block) != 0;
        translator.block(block);
    }
    translator.out
}

impl Translator<'_> {
    fn declare(&mut self, block: Block) {
        let dfg = &mut self.cursor.func.dfg;
        self.blocks[block] = dfg.make_block();
        if block == Function::ENTRY {
            // Its parameters follow the calling convention.
            return;
        }
        for &param in &self.function[block].params {
            self.values[param] =
                dfg.append_block_param(self.blocks[block], machine_type(self.function[param].ty));
        }
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        // A block that has no way out ends in a panic.
        self.cold = function[block].cold
            || (block != Function::ENTRY && matches!(function[block].exit, Exit::Unreachable));
        if block != Function::ENTRY {
            self.start(self.blocks[block], false);
        }

        for (index, &value) in function[block].insts.iter().enumerate() {
            // Other instructions keep the last such place, since a load that faults may be fused into one.
            if function[value].op.can_stop() {
                self.set_site(function[value].site);
            } else if self.mode.is_profiled {
                self.set_site_for_profile(value);
            }
            let args = self.operands(&function[value].args);
            if let Op::Call(callee) = function[value].op {
                self.call(callee, value, args, function.call_results(block, index));
            } else if let Some(result) = self.instruction(value, &args) {
                self.values[value] = result;
                self.extend_chain(value);
            }
        }
        if let Exit::Branch(value, _) | Exit::Switch(value, ..) = function[block].exit
            && self.mode.is_profiled
        {
            self.set_site_for_profile(value);
        }
        self.exit(&function[block].exit);
    }

    pub fn operands(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.values[value]).collect()
    }

    /// The running goroutine.
    pub fn g(&mut self) -> clif::Value {
        self.cursor.ins().get_pinned_reg(I64)
    }

    pub fn word(&mut self, bits: usize) -> clif::Value {
        self.cursor.ins().iconst(I64, bits as i64)
    }

    /// Gives its value, unless it has only an effect.
    fn instruction(&mut self, value: Value, args: &[clif::Value]) -> Option<clif::Value> {
        let inst = &self.function[value];
        let ty = machine_type(inst.ty);
        let operand = inst.args.first().map_or(Scalar::Void, |&arg| self.function[arg].ty);
        Some(match inst.op {
            Op::Const(bits) => match inst.ty {
                Scalar::F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
                Scalar::F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
                _ => self.cursor.ins().iconst(ty, bits as i64),
            },
            Op::Unary(op) => self.unary(op, args[0], machine_type(operand), ty),
            Op::Binary(Binary::Div)
                if ty.is_int()
                    && self
                        .function
                        .constant(inst.args[1])
                        .is_none_or(|bits| inst.ty.sign_extend(bits) == -1) =>
            {
                self.wrapping_divide(args[0], args[1], ty)
            }
            Op::Binary(Binary::Mul)
                if ty.is_int()
                    && let Some(factor) = self.function.constant(inst.args[1])
                    && let Some(product) = self.multiply_by_shift(args[0], factor) =>
            {
                product
            }
            Op::Binary(op) => self.binary(op, args[0], args[1], ty),
            Op::Compare(op) => self.compare(op, args[0], args[1], operand),
            Op::Select => self.cursor.ins().select(args[0], args[1], args[2]),
            Op::Offset(bytes) => self.cursor.ins().iadd_imm_s(args[0], bytes as i64),
            Op::Index { stride, .. } => {
                // Given `p + (i - k)`, Cranelift may keep only `p + i`, which the collector would not know
                // for a pointer to the object.
                let index = self.opaque(args[1]);
                let bytes = self.cursor.ins().imul_imm_s(index, stride as i64);
                self.cursor.ins().iadd(args[0], bytes)
            }
            Op::Rename => self.rename(args[0], args[1], ty),
            Op::Address(symbol) => self.address(Far::Symbol(symbol)),
            Op::Elements(layout) => self.address(Far::Symbol(Symbol::Layout(layout))),
            Op::Goroutine => self.g(),
            Op::Globals => self.load_from_g(I64, G_GLOBALS),
            Op::Variable(offset, layout) => {
                let globals = self.load_from_g(I64, G_GLOBALS);
                let offset = self.address(Far::Variable(offset, layout));
                self.cursor.ins().iadd(globals, offset)
            }
            Op::Frame => self.cursor.ins().get_frame_pointer(I64),
            Op::Slot(slot) => self.slot_address(slot),
            Op::Code(function) => self.code_address(function),
            Op::Alloc(layout) => self.allocate(layout.0),
            Op::Funcval { code, layout, slot } => self.funcval(code, layout.0, slot, args),
            Op::Capture(index) => self.load(ty, args[0], 8 * (index as i32 + 1)),
            Op::Load(access) => {
                let flags = self.flags_for(access);
                self.cursor.ins().load(ty, flags, args[0], access.offset)
            }
            Op::Atomic(op) => self.atomic(op, ty, args),
            op => {
                self.effect(op, args);
                return None;
            }
        })
    }

    fn effect(&mut self, op: Op, args: &[clif::Value]) {
        match op {
            Op::Store(access) => {
                let flags = self.flags_for(access);
                self.cursor.ins().store(flags, args[1], args[0], access.offset);
            }
            Op::Copy(size) => self.copy(args[0], args[1], size),
            Op::Zero(size) => self.zero(args[0], size),
            Op::NilCheck => self.check(Fault::Nil, args),
            Op::Check(fault) => self.check(fault, args),
            Op::Watch(watch) => self.watch(watch, args),
            Op::Pin => self.pin(args[0]),
            Op::Poll => self.poll(),
            Op::Result => {}
            _ => unreachable!("{op:?} is gone by now"),
        }
    }

    /// A copy in a register of its own, made as `value + zero`, or `value | zero` for a float.
    /// These operations have three operands. With two, the allocator would give the result the value's place.
    fn rename(&mut self, value: clif::Value, zero: clif::Value, ty: clif::Type) -> clif::Value {
        let copy = if ty.is_float() {
            let zero =
                if ty.bits() == 64 { zero } else { self.cursor.ins().ireduce(ty.as_int(), zero) };
            let zero = self.cursor.ins().bitcast(ty, MemFlagsData::new(), zero);
            self.cursor.ins().bor(value, zero)
        } else {
            let sum = self.cursor.ins().iadd(value, zero);
            self.opaque(sum)
        };
        self.pin(copy);
        copy
    }

    /// The same word, at no cost. Cranelift does not look through a bitcast.
    fn opaque(&mut self, word: clif::Value) -> clif::Value {
        self.cursor.ins().bitcast(I64, MemFlagsData::new(), word)
    }

    /// See [`MAX_CHAIN`].
    fn extend_chain(&mut self, value: Value) {
        let inst = &self.function[value];
        if let Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select = inst.op {
            match inst.args.iter().map(|&arg| self.chains[arg]).max().unwrap_or(0) {
                MAX_CHAIN => self.pin(self.values[value]),
                steps => self.chains[value] = steps + 1,
            }
        }
    }

    /// Has the value computed here, at no cost.
    /// Cranelift leaves an instruction with two results where it is, and emits nothing if neither is used.
    pub fn pin(&mut self, mut value: clif::Value) {
        let ty = self.cursor.func.dfg.value_type(value);
        if ty.is_float() {
            value = self.cursor.ins().bitcast(ty.as_int(), MemFlagsData::new(), value);
        }
        self.cursor.ins().uadd_overflow(value, value);
    }

    fn unary(
        &mut self,
        op: Unary,
        x: clif::Value,
        from: clif::Type,
        to: clif::Type,
    ) -> clif::Value {
        let ins = self.cursor.ins();
        match op {
            Unary::Neg if to.is_float() => ins.fneg(x),
            Unary::Neg => ins.ineg(x),
            Unary::Not => ins.bnot(x),
            Unary::LeadingZeros => ins.clz(x),
            Unary::TrailingZeros => ins.ctz(x),
            Unary::OnesCount => ins.popcnt(x),
            Unary::ReverseBytes => ins.bswap(x),
            Unary::ReverseBits => ins.bitrev(x),
            Unary::Abs => ins.fabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Trunc => ins.trunc(x),
            Unary::Nearest => ins.nearest(x),
            Unary::ZeroExtend => ins.uextend(to, x),
            Unary::SignExtend => ins.sextend(to, x),
            Unary::Truncate => ins.ireduce(to, x),
            Unary::Bitcast if from == to => x,
            Unary::Bitcast => ins.bitcast(to, MemFlagsData::new(), x),
            Unary::ResizeFloat if to.bits() > from.bits() => ins.fpromote(to, x),
            Unary::ResizeFloat => ins.fdemote(to, x),
            Unary::SignedToFloat => ins.fcvt_from_sint(to, x),
            Unary::UnsignedToFloat => ins.fcvt_from_uint(to, x),
            Unary::FloatToSigned => ins.fcvt_to_sint_sat(to, x),
            Unary::FloatToUnsigned => ins.fcvt_to_uint_sat(to, x),
        }
    }

    fn binary(
        &mut self,
        op: Binary,
        x: clif::Value,
        y: clif::Value,
        ty: clif::Type,
    ) -> clif::Value {
        let ins = self.cursor.ins();
        match op {
            Binary::Add if ty.is_float() => ins.fadd(x, y),
            Binary::Sub if ty.is_float() => ins.fsub(x, y),
            Binary::Mul if ty.is_float() => ins.fmul(x, y),
            Binary::Div if ty.is_float() => ins.fdiv(x, y),
            Binary::Min => ins.fmin(x, y),
            Binary::Max => ins.fmax(x, y),
            Binary::CopySign => ins.fcopysign(x, y),
            Binary::Add => ins.iadd(x, y),
            Binary::Sub => ins.isub(x, y),
            Binary::Mul => ins.imul(x, y),
            Binary::Div => ins.sdiv(x, y),
            Binary::Rem => ins.srem(x, y),
            Binary::UnsignedDiv => ins.udiv(x, y),
            Binary::UnsignedRem => ins.urem(x, y),
            Binary::UnsignedMulHigh => ins.umulhi(x, y),
            Binary::And => ins.band(x, y),
            Binary::Or => ins.bor(x, y),
            Binary::Xor => ins.bxor(x, y),
            Binary::Shl => ins.ishl(x, y),
            Binary::Shr => ins.sshr(x, y),
            Binary::UnsignedShr => ins.ushr(x, y),
            Binary::RotateLeft => ins.rotl(x, y),
        }
    }

    /// For a factor next to a power of two, as hashes have, this takes a cycle or two less.
    ///
    /// ```text
    /// x * 31        x << 5 - x
    /// x * 33        x << 5 + x
    /// ```
    fn multiply_by_shift(&mut self, x: clif::Value, factor: u64) -> Option<clif::Value> {
        let near = [factor.checked_sub(1)?, factor.checked_add(1)?];
        let power = near.into_iter().find(|power| power.is_power_of_two())?;
        if factor <= 2 || power.ilog2() >= self.cursor.func.dfg.value_type(x).bits() {
            return None;
        }
        let shifted = self.cursor.ins().ishl_imm_u(x, i64::from(power.ilog2()));
        let ins = self.cursor.ins();
        Some(if power < factor { ins.iadd(shifted, x) } else { ins.isub(shifted, x) })
    }

    /// The least integer over -1 wraps around in Go, where the processor would trap.
    ///
    /// ```text
    /// x / y        y == -1 ? -x : x / y
    /// ```
    fn wrapping_divide(&mut self, x: clif::Value, y: clif::Value, ty: clif::Type) -> clif::Value {
        let [negates, divides, done] = [(); 3].map(|()| self.new_block());
        let is_minus_one = self.cursor.ins().icmp_imm_s(IntCC::Equal, y, -1);
        self.cursor.ins().brif(is_minus_one, negates, &[], divides, &[]);

        self.start(negates, true);
        let negated = self.cursor.ins().ineg(x);
        self.cursor.ins().jump(done, &[negated.into()]);

        self.start(divides, false);
        let quotient = self.cursor.ins().sdiv(x, y);
        self.cursor.ins().jump(done, &[quotient.into()]);

        self.start(done, false);
        self.cursor.func.dfg.append_block_param(done, ty)
    }

    fn compare(&mut self, op: Compare, x: clif::Value, y: clif::Value, ty: Scalar) -> clif::Value {
        let (integer, float) = match op {
            Compare::Eq => (IntCC::Equal, FloatCC::Equal),
            Compare::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            Compare::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Compare::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Compare::UnsignedLt => (IntCC::UnsignedLessThan, FloatCC::LessThan),
            Compare::UnsignedLe => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        };
        if ty.is_float() {
            self.cursor.ins().fcmp(float, x, y)
        } else {
            self.cursor.ins().icmp(integer, x, y)
        }
    }
}
