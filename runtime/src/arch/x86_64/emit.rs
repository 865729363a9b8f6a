//! The few instructions that surround Cranelift's output, and what the compiler must know of the processor.
//!
//! A *reference* is the part of a call, a jump or a `lea` that says where in the program's code it leads.
//! Here that is a 32-bit displacement from the end of the instruction, which it ends.

use std::ops::Range;

use crate::abi::G_GUARD;

/// Code addresses are aligned to this.
pub const ALIGNMENT: usize = 16;
/// The size of a [`trampoline`].
pub const STUB_SIZE: usize = 16;
pub const THUNK_SIZE: usize = 18;
/// Where a thunk keeps the reference of its jump, which is aligned and so can be rewritten while other
/// threads run it.
pub const THUNK_TARGET: usize = 4;
/// Where that jump leads until the function is compiled.
pub const THUNK_FIRST_CALL: usize = 8;
pub const THUNK_ALIGNMENT: usize = 8;
/// Where in a [`prologue`] the function is entered.
pub const PROLOGUE_ENTRY: usize = 16;
pub const PROLOGUE_SIZE: usize = 32;

pub const REFERENCE_SIZE: usize = 4;
/// What Cranelift adds to the target of a reference that [`link`] can fill in.
pub const REFERENCE_ADDEND: i64 = -(REFERENCE_SIZE as i64);

/// How many values of each kind a function takes or returns in registers: see [`crate::abi`].
pub const INTEGER_ARGUMENTS: usize = 6;
pub const INTEGER_RESULTS: usize = 8;
pub const FLOAT_VALUES: usize = 8;

/// Whether every load acquires and every store releases, so that plain ones can publish data.
pub const ORDERS_PLAIN_ACCESSES: bool = true;

const CACHE_LINE: usize = 64;
/// `int3`, which fills gaps.
const TRAP: u8 = 0xcc;

// A profile knows each piece of code by its first instruction.
const TRAMPOLINE_START: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0]; // jmp [rip]
const THUNK_START: [u8; 3] = [0x0f, 0x1f, 0x00]; // nop
const PROLOGUE_START: [u8; 7] = [0x4c, 0x8d, 0x1d, 25, 0, 0, 0]; // lea r11, [body]

/// The displacement that leads a jump or call which ends at `from` to `to`.
fn displacement(from: usize, to: usize) -> i32 {
    i32::try_from(to.wrapping_sub(from) as isize).expect("a program's code spans less than 2 GB")
}

/// Points the reference that begins `code`, which will run at `at`, at `target`.
pub fn link(code: &mut [u8], at: usize, target: usize) {
    code[..REFERENCE_SIZE]
        .copy_from_slice(&displacement(at + REFERENCE_SIZE, target).to_le_bytes());
}

/// The same for a reference that other threads may be running, and that can be written at `alias`. They
/// fetch a cache line at once, so one that straddles two is left as it is.
///
/// # Safety
/// The [`REFERENCE_SIZE`] bytes at `alias` are writable.
pub unsafe fn relink(alias: *mut u8, at: usize, target: usize) {
    let displacement = displacement(at + REFERENCE_SIZE, target);
    if alias as usize % CACHE_LINE + REFERENCE_SIZE <= CACHE_LINE {
        // SAFETY: the instruction writes just those four bytes. Rust has no unaligned atomic store,
        // but within a cache line this is one.
        unsafe {
            std::arch::asm!("mov dword ptr [{}], {:e}", in(reg) alias, in(reg) displacement, options(nostack))
        }
    }
}

/// Lets every thread fetch the instructions that have been written there. Here the processor sees to it.
pub fn flush(_code: Range<usize>) {}

/// The stack that a body takes, given the distance from its frame pointer to its stack pointer.
pub fn stack_needed(frame_size: u32) -> u32 {
    // It pushes the caller's frame pointer first.
    frame_size + 8
}

/// A jump to any address.
pub fn trampoline(target: usize) -> [u8; STUB_SIZE] {
    assemble(&[&TRAMPOLINE_START, &target.to_le_bytes()])
}

pub(super) fn is_trampoline(code: [u8; 8]) -> bool {
    code.starts_with(&TRAMPOLINE_START)
}

/// What stands at `at` for a function that is not compiled yet. Its jump falls through until it is
/// pointed at the code.
pub fn thunk(at: usize, function: u32, first_call: usize) -> [u8; THUNK_SIZE] {
    assemble(&[
        &THUNK_START,
        &[0xe9, 0, 0, 0, 0], // jmp next
        &[0xb8],             // mov eax, function
        &function.to_le_bytes(),
        &[0xe9], // jmp first_call
        &displacement(at + 18, first_call).to_le_bytes(),
    ])
}

/// The stack check that stands at `at`, directly before a body that needs `frame` bytes.
pub fn prologue(at: usize, frame: u32, morestack: usize) -> [u8; PROLOGUE_SIZE] {
    const { assert!(G_GUARD < 128) };
    assemble(&[
        &PROLOGUE_START, // grow:
        &[0xe9],         //       jmp morestack
        &displacement(at + 12, morestack).to_le_bytes(),
        &[TRAP; 4],
        &[0x48, 0x8d, 0x84, 0x24], // entry: lea rax, [rsp - frame]
        &frame.wrapping_neg().to_le_bytes(),
        &[0x49, 0x3b, 0x47, G_GUARD as u8], //        cmp rax, [r15 + guard]
        &[0x76, 0xe2],                      //        jbe grow
        &[0x66, 0x90],                      //        nop
    ])
}

/// Whether `pc` is in a [`thunk`] or a [`prologue`], given a way to read code. Each starts with its own
/// instruction and then a jump.
pub(super) fn is_before_body(pc: usize, read: impl Fn(usize) -> [u8; 8]) -> bool {
    let is_within = |start: &[u8], size| {
        let starts_at = |address| matches!(read(address).strip_prefix(start), Some([0xe9, ..]));
        (pc + 1 - size..=pc).any(starts_at)
    };
    is_within(&THUNK_START, THUNK_SIZE) || is_within(&PROLOGUE_START, PROLOGUE_SIZE)
}

fn assemble<const SIZE: usize>(parts: &[&[u8]]) -> [u8; SIZE] {
    let mut code = [TRAP; SIZE];
    let mut end = 0;
    for part in parts {
        code[end..end + part.len()].copy_from_slice(part);
        end += part.len();
    }
    code
}
