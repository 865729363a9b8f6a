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
//! The context is complete before any Rust runs, so a native may publish its goroutine and another
//! thread may resume it at once. g0 holds nothing between natives, and nothing of a thread survives a
//! switch but `r15`'s `machine`, which `execute` rewrites.
//!
//! On the way back a stub tests `g.divert`. If it is set, the stub jumps there in place of returning,
//! as if its caller had called that address: this is how a native panics, and how
//! [`restore_registers`] gets its turn.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::Registers;
use crate::abi::{G_GUARD, G_PREEMPT, G_RESULT};
use crate::scheduler::{self, Goroutine, Machine, Switch};
use crate::stack::Segment;

const G_SP: usize = offset_of!(Goroutine, sp);
const G_DIVERT: usize = offset_of!(Goroutine, divert);
const G_MACHINE: usize = offset_of!(Goroutine, machine);
const G_SEGMENT: usize = offset_of!(Goroutine, stack.current);
const M_G0: usize = offset_of!(Machine, g0);
const M_REGISTERS: usize = offset_of!(Machine, registers);

macro_rules! push_context {
    () => {
        "push rbp; push rbx; push r12; push r13; push r14"
    };
}

/// With a context pushed, calls `rax(g, ..)` on g0.
macro_rules! call_on_g0 {
    () => {
        "mov [r15 + {sp}], rsp; mov rdi, r15; mov r11, [r15 + {machine}]; mov rsp, [r11 + {g0}]; call rax"
    };
}

/// # Safety
/// Only generated code may call it.
#[unsafe(naked)]
pub unsafe extern "C" fn systemstack() {
    naked_asm!(
        push_context!(),
        "mov rax, rdi",
        call_on_g0!(),
        // Rust has preserved what the context holds.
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
        "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
        "sub rsp, 264",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rbx, rdi",
        "mov rdi, r15",
        "mov rsi, [rbx + 8]; mov rdx, [rbx + 16]; mov rcx, [rbx + 24]",
        "mov r8, [rbx + 32]; mov r9, [rbx + 40]",
        "call [rbx]",
        "mov [rbx], rax; mov [rbx + 8], rdx",
        // Left in the frame, `growslice`'s old array would outlive the slice that had it.
        "mov qword ptr [rbx + 16], 0",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 264",
        "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
        "mov rsp, [r15 + {sp}]",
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
unsafe extern "C" fn switch() {
    naked_asm!(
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
        "mov rsp, [r15 + {sp}]",
        "mov rax, [r15 + {result}]",
        "mov rdx, [r15 + {result} + 8]",
        "pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "mov r11, [r15 + {divert}]",
        "test r11, r11",
        "jnz {diverted}",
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

#[unsafe(naked)]
unsafe extern "C" fn diverted() {
    naked_asm!("mov qword ptr [r15 + {}], 0", "jmp r11", const G_DIVERT)
}

/// The bottom of every goroutine: calls `r12(rbx)`, then `goexit`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn gostart() {
    naked_asm!(
        "mov rdi, rbx",
        "xor ebx, ebx",
        "call r12",
        "lea rdi, [rip + {goexit}]",
        "call {mcall}",
        "ud2",
        goexit = sym scheduler::goexit,
        mcall = sym mcall,
    )
}

/// Where a goroutine is diverted to end it.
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
        "mov [rdi + {g0}], rsp",
        "call rsi",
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

/// Runs the body in `r11` on the spare segment, if there is one that it fits, without leaving
/// assembly. Otherwise it asks `newstack` for one.
///
/// # Safety
/// Only a prologue may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn morestack() {
    naked_asm!(
        "cmp byte ptr [r15 + {preempt}], 0",
        "jne 3f",
        "mov r10, [r15 + {segment}]",
        "mov r10, [r10 + {next}]",
        "test r10, r10",
        "jz 3f",
        "sub rax, rsp",
        "lea rax, [rax + r10 - 8]",
        "cmp rax, [r10 + {limit}]",
        "jbe 2f",
        "push rbp",
        "mov rbp, rsp",
        "mov [r10 + {caller_sp}], rsp",
        "mov [r15 + {segment}], r10",
        "mov rax, [r10 + {limit}]",
        "mov [r15 + {guard}], rax",
        "mov rsp, r10",
        "call r11",
        "mov r11, [rsp + {previous}]",
        "mov [r15 + {segment}], r11",
        "mov r11, [r11 + {limit}]",
        "mov [r15 + {guard}], r11",
        "leave",
        "ret",
        "2: sub rax, r10",
        "lea rax, [rax + rsp + 8]",
        "3: jmp {newstack}",
        preempt = const G_PREEMPT,
        guard = const G_GUARD,
        segment = const G_SEGMENT,
        next = const offset_of!(Segment, next),
        previous = const offset_of!(Segment, previous),
        limit = const offset_of!(Segment, guard),
        caller_sp = const offset_of!(Segment, caller_sp),
        newstack = sym newstack,
    )
}

/// Repeats a prologue's test, with the registers that it gave `morestack`.
#[unsafe(naked)]
pub unsafe extern "C" fn recheck_stack() {
    naked_asm!(
        "cmp rax, [r15 + {guard}]",
        "jbe {morestack}",
        "jmp r11",
        guard = const G_GUARD,
        morestack = sym morestack,
    )
}

/// Defines stubs that save every register in the M's [`Registers`] and call a handler on g0.
macro_rules! interruptions {
    ($($visibility:vis $name:ident => $handler:path;)*) => {$(
        /// # Safety
        /// Only generated code may enter it.
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            naked_asm!(
                push_context!(),
                "lea r12, [rip + {handler}]",
                "jmp {interrupt}",
                handler = sym $handler,
                interrupt = sym interrupt,
            )
        }
    )*};
}

interruptions! {
    newstack => scheduler::interrupt::newstack;
    pub first_call => scheduler::interrupt::first_call;
    pub preempt => scheduler::interrupt::preempt;
    pub refill => scheduler::interrupt::refill;
}

#[unsafe(naked)]
unsafe extern "C" fn interrupt() {
    naked_asm!(
        "mov rbx, [r15 + {machine}]",
        "add rbx, {registers}",
        "mov [rbx], rax; mov [rbx + 8], rcx; mov [rbx + 16], rdx",
        "mov [rbx + 24], rsi; mov [rbx + 32], rdi; mov [rbx + 40], r8",
        "mov [rbx + 48], r9; mov [rbx + 56], r10; mov [rbx + 64], r11",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups [rbx + 80 + 16 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rip + 2f]",
        "mov [rbx + {continuation}], rax",
        "lea rax, [rip + {restore}]",
        "mov [r15 + {divert}], rax",
        "mov rax, r12",
        "jmp {switch}",
        "2: ret",
        machine = const G_MACHINE,
        registers = const M_REGISTERS,
        continuation = const offset_of!(Registers, continuation),
        divert = const G_DIVERT,
        restore = sym restore_registers,
        switch = sym switch,
    )
}

/// Where an interrupted goroutine is diverted: loads the M's [`Registers`] and continues.
#[unsafe(naked)]
pub unsafe extern "C" fn restore_registers() {
    naked_asm!(
        "mov r11, [r15 + {machine}]",
        "add r11, {registers}",
        "mov rax, [r11 + {continuation}]",
        "mov [rsp - 8], rax",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "movups xmm\\n, [r11 + 80 + 16 * \\n]",
        ".endr",
        "mov rax, [r11]; mov rcx, [r11 + 8]; mov rdx, [r11 + 16]",
        "mov rsi, [r11 + 24]; mov rdi, [r11 + 32]; mov r8, [r11 + 40]",
        "mov r9, [r11 + 48]; mov r10, [r11 + 56]; mov r11, [r11 + 64]",
        "jmp [rsp - 8]",
        machine = const G_MACHINE,
        registers = const M_REGISTERS,
        continuation = const offset_of!(Registers, continuation),
    )
}
