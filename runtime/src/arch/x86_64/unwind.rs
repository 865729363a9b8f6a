//! Reads the calls in progress from a signal handler, which may have come between any two instructions.
//!
//! The chain of `rbp` has them all, but for the caller of a function that has not yet pushed its frame record or
//! has already popped it. That one's return address is still on top of the stack.

use std::arch::naked_asm;
use std::ffi::c_int;
use std::iter;
use std::mem::offset_of;
use std::ops::Range;

use super::context::{Context, FrameRecord, Trap};
use super::{G_SP, emit};

const WORD: usize = size_of::<usize>();
/// A stub's return address is among this many words on top of the stack.
const STUB_WORDS: usize = 16;

/// The word at any address, or on an M zero if it cannot be read.
pub fn peek(address: usize) -> usize {
    // SAFETY: it only reads, and `Trap::fail_peek` deals with a fault.
    unsafe { load(address) }
}

/// # Safety
/// The runtime's handler of faults is installed.
#[unsafe(naked)]
unsafe extern "C" fn load(address: usize) -> usize {
    naked_asm!("mov rax, [rdi]", "ret")
}

#[unsafe(naked)]
extern "C" fn zero() -> usize {
    naked_asm!("xor eax, eax", "ret")
}

impl Trap<'_> {
    /// If the fault is that of a [`peek`], has that return zero.
    pub fn fail_peek(&mut self) -> bool {
        let is_peek = self.pc() == load as *const () as usize;
        if is_peek {
            self.0.uc_mcontext.gregs[libc::REG_RIP as usize] = zero as *const () as i64;
        }
        is_peek
    }

    pub fn sp(&self) -> usize {
        self.register(libc::REG_RSP)
    }

    fn frame(&self) -> usize {
        self.register(libc::REG_RBP)
    }

    fn register(&self, number: c_int) -> usize {
        self.0.uc_mcontext.gregs[number as usize] as usize
    }
}

/// Return addresses, newest first: up to two, and then those of a chain of frame records.
pub struct Calls {
    first: iter::Flatten<std::array::IntoIter<Option<usize>, 2>>,
    record: usize,
}

impl Calls {
    fn new(first: [Option<usize>; 2], record: usize) -> Calls {
        Calls { first: first.into_iter().flatten(), record }
    }
}

impl Iterator for Calls {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.first.next().or_else(|| {
            let record = Some(self.record).filter(|&record| record != 0)?;
            self.record = peek(record);
            Some(peek(record.wrapping_add(offset_of!(FrameRecord, return_address))))
        })
    }
}

/// Those of a goroutine whose [`Context`] is at this address.
pub fn calls_of_stopped(context: usize) -> Calls {
    Calls::new([None; 2], context.wrapping_add(offset_of!(Context, frame)))
}

/// Those of the goroutine on whose stack the signal came, whose program has this `code`. The first is one byte
/// into the instruction that was running, since whoever looks up a return address steps back by one.
pub fn calls_from(trap: &Trap, code: &Range<usize>) -> Calls {
    let (pc, sp) = (trap.pc(), trap.sp());
    let bytes_at = |address| peek(address).to_le_bytes();

    if !code.contains(&pc) || emit::is_trampoline(bytes_at(pc)) {
        // A stub of the runtime's. While it switches goroutines, `rbp` may still be the last one's.
        let mut words = (0..STUB_WORDS).map(|index| sp + index * WORD);
        let Some(word) = words.find(|&word| code.contains(&peek(word))) else {
            return Calls::new([None; 2], trap.frame());
        };
        let context = peek(trap.register(libc::REG_R15).wrapping_add(G_SP));
        let is_switching = word > sp && word + WORD - size_of::<Context>() == context;
        if is_switching {
            return calls_of_stopped(context);
        }
        return Calls::new([Some(peek(word)), None], trap.frame());
    }

    let caller = match bytes_at(pc) {
        [0x55 | 0xc3, ..] => Some(peek(sp)), // push rbp, or ret
        [0x48, 0x89, 0xe5, ..] => Some(peek(sp + WORD)), // mov rbp, rsp
        _ => emit::is_before_body(pc, bytes_at).then(|| peek(sp)),
    };
    Calls::new([Some(pc + 1), caller], trap.frame())
}
