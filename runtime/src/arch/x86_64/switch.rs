//! The switches between a goroutine's stack and g0. [`crate::abi`] has each stub's contract.
//!
//! ```text
//!     goroutine's stack                  g0 (the thread's stack)
//!     | caller's frame |                 | Machine::run         |
//!     | return address | \               | mstart's saves       |
//!     | rbp            | |  Context      +----------------------+ <- m.g0
//!     | rbx r12 r13    | |               | one native's frames  |
//!     | r14            | / <- g.sp
//! ```
//!
//! A goroutine switch is [`mcall`], which pushes a context and calls a native on g0, and then
//! [`gogo`], which pops the context of whichever goroutine the native returns. [`systemstack`] is the
//! same for a native that always comes back to its caller.
//!
//! Rust could run on the goroutine's own stack and save the trip, but its frames have no stack check
//! and no known size, so every stack would have to be large.
//!
//! The context is complete before any Rust runs, so a native may publish its goroutine and another
//! thread may resume it at once. g0 holds nothing between natives, and nothing of a thread survives a
//! switch but the goroutine's `machine`, which `Machine::gogo` rewrites.
//!
//! On the way back a stub tests `g.divert`. If it is set, the stub jumps there in place of returning,
//! as if its caller had called that address: this is how a native panics, and how
//! `restore_registers` gets its turn.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::{G_DIVERT, G_MACHINE, G_SP, M_G0};
use crate::abi::G_RESULT;
use crate::scheduler::{self, Goroutine, Machine, Switch};

/// With a context pushed, calls `rax(g, ..)` on g0.
macro_rules! call_on_g0 {
    () => {
        "mov [r15 + {sp}], rsp
        mov rdi, r15
        mov r11, [r15 + {machine}]
        mov rsp, [r11 + {g0}]
        call rax"
    };
}

/// Calls the native in `rdi` on g0, with the goroutine in that register's place, and returns its
/// results to the same goroutine.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn systemstack() {
    naked_asm!(
        push_context!(),
        "mov rax, rdi",
        call_on_g0!(),
        // Rust has preserved what the context holds, so it is dropped and not popped.
        "mov rsp, [r15 + {sp}]",
        "add rsp, 40",
        "mov r11, [r15 + {divert}]",
        "test r11, r11",
        "jnz {diverted}",
        "ret",
        sp = const G_SP,
        machine = const G_MACHINE,
        g0 = const M_G0,
        divert = const G_DIVERT,
        diverted = sym diverted,
    )
}

/// For a rare call in a hot loop, whose variables can then stay in their registers. These rest on g0,
/// where the collector does not look.
///
/// # Safety
/// Only generated code may call it, and the native neither blocks nor switches.
#[unsafe(naked)]
pub unsafe extern "C" fn detour() {
    naked_asm!(
        push_context!(),
        "mov [r15 + {sp}], rsp",
        "mov rbx, [r15 + {machine}]",
        "mov rsp, [rbx + {g0}]",
        // Save on g0 all that Rust may change. The odd word aligns the stack.
        "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
        "sub rsp, 264",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        // `rdi` points at the native and its arguments, and the results go back there.
        "mov rbx, rdi",
        "mov rdi, r15",
        "mov rsi, [rbx + 8]; mov rdx, [rbx + 16]; mov rcx, [rbx + 24]",
        "mov r8, [rbx + 32]; mov r9, [rbx + 40]",
        "call [rbx]",
        "mov [rbx], rax; mov [rbx + 8], rdx",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 264",
        "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
        "mov rsp, [r15 + {sp}]",
        // Of the context's registers, only this one was changed.
        "mov rbx, [rsp + 24]",
        "add rsp, 40",
        "cmp qword ptr [r15 + {divert}], 0",
        "jne 2f",
        "ret",
        "2: mov r11, [r15 + {divert}]",
        "jmp {diverted}",
        sp = const G_SP,
        machine = const G_MACHINE,
        g0 = const M_G0,
        divert = const G_DIVERT,
        diverted = sym diverted,
    )
}

/// Calls the native in `rdi` on g0, with the goroutine in that register's place, and resumes the
/// goroutine that it returns.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn mcall() {
    naked_asm!(push_context!(), "mov rax, rdi", "jmp {}", sym switch)
}

/// Does what the `ud2` that follows its call would, without the signal's microseconds.
///
/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn fail() {
    naked_asm!(
        // The return address is the `ud2`. One byte in, it is what the signal handler would push.
        "inc qword ptr [rsp]",
        "mov rdi, [rip + {trapped} + {shim}]",
        "mov esi, {signal}",
        "jmp {mcall}",
        trapped = sym crate::panic::trapped,
        shim = const offset_of!(crate::bind::Native, shim),
        signal = const libc::SIGILL,
        mcall = sym mcall,
    )
}

/// With a context pushed, calls `rax` on g0 and resumes the goroutine that it returns.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch() {
    naked_asm!(
        // The return address, for `gogo`. Rust preserves `r12`.
        "mov r12, [rsp + 40]",
        call_on_g0!(),
        "jmp {gogo}",
        sp = const G_SP,
        machine = const G_MACHINE,
        g0 = const M_G0,
        gogo = sym gogo,
    )
}

/// Resumes the goroutine in `rax`. `r12` is where the processor expects the next `ret` to lead:
/// any other address is better predicted as a jump.
#[unsafe(naked)]
unsafe extern "C" fn gogo() {
    naked_asm!(
        "mov r15, rax",
        "mov rcx, r12",
        // From here on this is the other goroutine, returning from its own `mcall`.
        "mov rsp, [r15 + {sp}]",
        "mov rax, [r15 + {result}]",
        "mov rdx, [r15 + {result} + 8]",
        "pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "mov r11, [r15 + {divert}]",
        "test r11, r11",
        "jnz {diverted}",
        // Return if it stopped at the same place as the last one, and otherwise jump.
        "cmp rcx, [rsp]",
        "jne 2f",
        "ret",
        "2: pop rcx",
        "jmp rcx",
        sp = const G_SP,
        result = const G_RESULT,
        divert = const G_DIVERT,
        diverted = sym diverted,
    )
}

/// Clears `g.divert`, and jumps to what it held, in `r11`.
#[unsafe(naked)]
unsafe extern "C" fn diverted() {
    naked_asm!("mov qword ptr [r15 + {}], 0", "jmp r11", const G_DIVERT)
}

/// The bottom of every goroutine. `gogo` "returns" here when it first runs one, having popped the
/// code into `r12` and the funcval into `rbx` (see `Context::gostartcall`). It calls the one with the
/// other, and then `goexit`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn gostart() {
    naked_asm!(
        "mov rdi, rbx",
        "call r12",
        "lea rdi, [rip + {goexit}]",
        "call {mcall}",
        // Nothing resumes a dead goroutine.
        "ud2",
        goexit = sym scheduler::goexit,
        mcall = sym mcall,
    )
}

/// Where a goroutine is diverted to end it.
///
/// # Safety
/// Only `g.divert` may lead here.
#[unsafe(naked)]
pub unsafe extern "C" fn abandoned() {
    naked_asm!("lea rdi, [rip + {}]", "jmp {}", sym scheduler::discard, sym mcall)
}

/// Ends `g` from anywhere in one of its natives, and resumes another goroutine.
///
/// # Safety
/// As for [`leave`].
#[unsafe(naked)]
pub unsafe extern "C" fn abandon_native(g: &Goroutine) -> ! {
    naked_asm!(
        "mov r11, [rdi + {machine}]",
        "mov rsp, [r11 + {g0}]",
        "call {discard}",
        "xor r12d, r12d",
        "jmp {gogo}",
        machine = const G_MACHINE,
        g0 = const M_G0,
        discard = sym scheduler::discard,
        gogo = sym gogo,
    )
}

/// A function of generated code that does nothing.
#[unsafe(naked)]
pub extern "C" fn no_code() {
    naked_asm!("ret")
}

/// Makes the calling thread's stack the g0 of `m`, and resumes the goroutine that `first` picks.
/// It returns when the M calls [`leave`].
///
/// # Safety
/// `m` belongs to this thread.
#[unsafe(naked)]
pub unsafe extern "C" fn mstart(m: &Machine, first: extern "C" fn(&Machine) -> Switch) {
    naked_asm!(
        push_context!(),
        "push r15",
        "push rax", // aligns the stack
        // All below here is g0.
        "mov [rdi + {g0}], rsp",
        "call rsi",
        // No return is expected.
        "xor r12d, r12d",
        "jmp {gogo}",
        g0 = const M_G0,
        gogo = sym gogo,
    )
}

/// Returns from [`mstart`].
///
/// # Safety
/// This is `m`'s g0. The frames on it are forgotten, so none may hold a lock that others need.
#[unsafe(naked)]
pub unsafe extern "C" fn leave(m: &Machine) -> ! {
    naked_asm!(
        "mov rsp, [rdi + {g0}]",
        "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
        g0 = const M_G0,
    )
}
