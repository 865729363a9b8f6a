//! Reads generated code back, as what each instruction does to the registers and the frame.
//!
//! It knows only what Cranelift emits: the stack pointer stands still after the prologue, the frame is
//! addressed from it, and a register that is written at all has no other use for its old value.

use iced_x86::{
    DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
    Register as Machine,
};
use smallvec::SmallVec;

use crate::stack::{Need, Place, Register};

const RAX: Register = Register(0);
const RCX: Register = Register(1);
const RDX: Register = Register(2);
const RBX: Register = Register(3);
const RSI: Register = Register(6);
const RDI: Register = Register(7);
const R8: Register = Register(8);
const R9: Register = Register(9);
const R10: Register = Register(10);
const R11: Register = Register(11);

/// One more than the greatest register's number.
pub const REGISTERS: usize = 16;
/// Those that carry integers and pointers into a call and out of it, in order.
pub const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const RESULTS: [Register; 8] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10];
/// Those that a call leaves as they were, in the order of a [`Context`](super::context::Context).
pub const PRESERVED: [Register; 4] = [Register(14), Register(13), Register(12), RBX];
/// The others, in the order of [`Registers`](super::context::Registers).
pub const CLOBBERED: [Register; 9] = [RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11];

pub struct Instruction {
    /// The offset of the next one.
    pub end: u32,
    /// If it copies a whole word and does nothing else: where to, and where from.
    pub copy: Option<(Place, Place)>,
    /// Otherwise, what it reads and what it overwrites whole.
    pub reads: SmallVec<[(Place, Need); 3]>,
    pub writes: SmallVec<[Place; 2]>,
    pub next: Next,
}

#[derive(Clone, Copy)]
pub enum Next {
    Following,
    /// The following instruction, once the callee returns.
    Call,
    Jump(u32),
    /// That offset, or the following instruction.
    Branch(u32),
    /// One of [`Decoder::table`].
    Table,
    Return,
    Trap,
}

/// Offsets count from the start of the function's body.
pub struct Decoder<'a> {
    code: &'a [u8],
    decoder: iced_x86::Decoder<'a>,
    analyser: InstructionInfoFactory,
}

impl<'a> Decoder<'a> {
    pub fn new(code: &'a [u8]) -> Decoder<'a> {
        let decoder = iced_x86::Decoder::new(64, code, DecoderOptions::NONE);
        Decoder { code, decoder, analyser: InstructionInfoFactory::new() }
    }

    pub fn instruction(&mut self, offset: u32) -> Instruction {
        let raw = self.decode(offset);
        let mut instruction = Instruction {
            end: raw.next_ip() as u32,
            copy: copy(&raw),
            reads: SmallVec::new(),
            writes: SmallVec::new(),
            next: next(&raw),
        };
        if instruction.copy.is_none() {
            self.add_effects(&raw, &mut instruction);
        }
        instruction
    }

    /// Where the jump that ends at `start` may lead. Its table follows it, and counts from there.
    pub fn table(&self, start: u32, entries: usize) -> impl Iterator<Item = u32> {
        let (words, _) = self.code[start as usize..].as_chunks();
        words[..entries].iter().map(move |&word| start.wrapping_add(u32::from_le_bytes(word)))
    }

    /// The registers of its caller's that the function saves, and their offsets in its frame.
    ///
    /// ```text
    /// push rbp; mov rbp, rsp; sub rsp, size; mov [rsp + offset], rbx; ...
    /// ```
    pub fn saved_registers(&mut self) -> Vec<(Register, u32)> {
        let mut offset = 0;
        for mnemonic in [Mnemonic::Push, Mnemonic::Mov, Mnemonic::Sub] {
            let raw = self.decode(offset);
            if raw.mnemonic() != mnemonic {
                return Vec::new();
            }
            offset = raw.next_ip() as u32;
        }

        let mut saved = Vec::new();
        while let Instruction {
            copy: Some((Place::Word(at), Place::Register(register))), end, ..
        } = self.instruction(offset)
            && PRESERVED.contains(&register)
        {
            saved.push((register, at));
            offset = end;
        }
        saved
    }

    fn decode(&mut self, offset: u32) -> iced_x86::Instruction {
        self.decoder.set_position(offset as usize).expect("code leads only to its own function");
        self.decoder.set_ip(offset.into());
        self.decoder.decode()
    }

    fn add_effects(&mut self, raw: &iced_x86::Instruction, instruction: &mut Instruction) {
        let info = self.analyser.info(raw);
        // To compare a word with a constant, or with itself, follows no pointer.
        let only_tests = matches!(raw.mnemonic(), Mnemonic::Cmp | Mnemonic::Test)
            && raw.op0_kind() == OpKind::Register
            && raw.op1_kind() != OpKind::Memory
            && [Machine::None, raw.op0_register()].contains(&raw.op1_register());
        let need = |size| if size < 8 || only_tests { Need::Bits } else { Need::Pointer };

        for used in info.used_registers() {
            let Some(register) = tracked(used.register()) else { continue };
            if used.access() == OpAccess::Write {
                instruction.writes.push(Place::Register(register));
            } else {
                instruction.reads.push((Place::Register(register), need(used.register().size())));
            }
        }

        // The memory that `push` and `call` use is below the frame.
        if raw.is_stack_instruction() {
            return;
        }
        for used in info.used_memory().iter().filter(|used| used.base() == Machine::RSP) {
            let start = used.displacement() as u32;
            let size = used.memory_size().size();
            let end = start + size as u32;
            for word in (start & !7..end).step_by(8) {
                if used.access() != OpAccess::Write {
                    instruction.reads.push((Place::Word(word), need(size)));
                } else if start <= word && word + 8 <= end {
                    instruction.writes.push(Place::Word(word));
                }
            }
        }
    }
}

/// The whole register, unless it is one that never holds the program's pointers.
fn tracked(part: Machine) -> Option<Register> {
    let whole = part.full_register();
    let is_reserved = matches!(whole, Machine::RSP | Machine::RBP | Machine::R15);
    (whole.is_gpr64() && !is_reserved).then(|| Register(whole.number() as u8))
}

fn copy(raw: &iced_x86::Instruction) -> Option<(Place, Place)> {
    let place = |operand| match raw.op_kind(operand) {
        OpKind::Register if raw.op_register(operand).is_gpr64() => {
            tracked(raw.op_register(operand)).map(Place::Register)
        }
        OpKind::Memory if raw.memory_base() == Machine::RSP => {
            let offset = raw.memory_displacement32();
            offset.is_multiple_of(8).then_some(Place::Word(offset))
        }
        _ => None,
    };
    if raw.mnemonic() == Mnemonic::Mov { place(0).zip(place(1)) } else { None }
}

fn next(raw: &iced_x86::Instruction) -> Next {
    match raw.flow_control() {
        FlowControl::Next => Next::Following,
        FlowControl::Call | FlowControl::IndirectCall => Next::Call,
        FlowControl::UnconditionalBranch => Next::Jump(raw.near_branch_target() as u32),
        FlowControl::ConditionalBranch => Next::Branch(raw.near_branch_target() as u32),
        FlowControl::IndirectBranch => Next::Table,
        FlowControl::Return => Next::Return,
        FlowControl::Exception | FlowControl::Interrupt | FlowControl::XbeginXabortXend => {
            assert!(!raw.is_invalid(), "generated code cannot be decoded");
            Next::Trap
        }
    }
}
