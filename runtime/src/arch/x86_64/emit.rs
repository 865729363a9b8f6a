//! The few instructions that surround Cranelift's output.

use crate::abi::G_GUARD;

/// Code addresses are aligned to this.
pub const ALIGNMENT: usize = 16;
/// The size of a [`trampoline`].
pub const STUB_SIZE: usize = 16;
pub const THUNK_SIZE: usize = 18;
/// Where a thunk keeps the 32-bit displacement of its jump, which is aligned and so can be rewritten
/// while other threads run it.
pub const THUNK_TARGET: usize = 4;
/// Where in a [`prologue`] the function is entered.
pub const PROLOGUE_ENTRY: usize = 16;
pub const PROLOGUE_SIZE: usize = 32;

const CACHE_LINE: usize = 64;
/// `int3`, which fills gaps.
const TRAP: u8 = 0xcc;

/// The displacement that leads a jump or call which ends at `from` to `to`.
pub fn displacement(from: usize, to: usize) -> i32 {
    i32::try_from(to.wrapping_sub(from) as isize).expect("a program's code spans less than 2 GB")
}

/// Rewrites a displacement that other threads may be running. They fetch a cache line at once, so one
/// that straddles two is left as it is.
///
/// # Safety
/// The four bytes at `at` are writable.
pub unsafe fn patch(at: *mut u8, displacement: i32) {
    if at as usize % CACHE_LINE + size_of::<i32>() <= CACHE_LINE {
        // SAFETY: the instruction writes just those four bytes. Rust has no unaligned atomic store,
        // but within a cache line this is one.
        unsafe {
            std::arch::asm!("mov dword ptr [{}], {:e}", in(reg) at, in(reg) displacement, options(nostack))
        }
    }
}

/// A jump to any address.
pub fn trampoline(target: usize) -> [u8; STUB_SIZE] {
    assemble(&[&[0xff, 0x25, 0, 0, 0, 0], &target.to_le_bytes()]) // jmp [rip]
}

/// What stands at `at` for a function that is not compiled yet. Its jump falls through until it is
/// pointed at the code.
pub fn thunk(at: usize, function: u32, first_call: usize) -> [u8; THUNK_SIZE] {
    assemble(&[
        &[0x0f, 0x1f, 0x00], // nop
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
        &[0x4c, 0x8d, 0x1d, 25, 0, 0, 0], // grow: lea r11, [body]
        &[0xe9],                          //       jmp morestack
        &displacement(at + 12, morestack).to_le_bytes(),
        &[TRAP; 4],
        &[0x48, 0x8d, 0x84, 0x24], // entry: lea rax, [rsp - frame]
        &frame.wrapping_neg().to_le_bytes(),
        &[0x49, 0x3b, 0x47, G_GUARD as u8], //        cmp rax, [r15 + guard]
        &[0x76, 0xe2],                      //        jbe grow
        &[0x66, 0x90],                      //        nop
    ])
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
