//! The stubs that come between two instructions of generated code, which expects every register to
//! be as it was: a stack that has to grow, a preemption, a first call and an empty allocation cache.
//!
//! ```text
//!     stub:  push a context, save the other registers in the M, set `g.divert`
//!     g0:    the handler in `scheduler::interrupt`, which may run other goroutines first
//!     gogo:  pop the context, and jump to `g.divert`
//!     restore_registers:  load the other registers, and jump to their `continuation`
//! ```
//!
//! Those registers take 336 bytes, most of a new stack. So they go in the M, and move to the
//! goroutine only if it is about to lose that M.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::context::Registers;
use super::switch::switch;
use super::{G_DIVERT, G_MACHINE, G_SEGMENT, M_REGISTERS};
use crate::abi::{G_GUARD, G_PREEMPT};
use crate::scheduler;
use crate::stack::Segment;

/// Runs the body in `r11` on the spare segment, if there is one that it fits, without leaving
/// assembly. Otherwise it asks `newstack` for one. `rax` is where the body's frame would end.
///
/// ```text
///     the full segment                  the spare
///     | caller's frame      |           | Segment              | <- r10
///     | return into caller  |           | return into here     |
///     | rbp                 | <- rbp    | the body's frame     |
/// ```
///
/// # Safety
/// Only a prologue may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn morestack() {
    naked_asm!(
        // The guard may have been a request to preempt.
        "cmp byte ptr [r15 + {preempt}], 0",
        "jne 3f",
        // Is there a spare?
        "mov r10, [r15 + {segment}]",
        "mov r10, [r10 + {next}]",
        "test r10, r10",
        "jz 3f",
        // Repeat the prologue's test as if it were made there.
        "sub rax, rsp",
        "lea rax, [rax + r10 - 8]",
        "cmp rax, [r10 + {limit}]",
        "jbe 2f",
        // Move to it. The arguments are all in registers, so nothing is copied.
        "push rbp",
        "mov rbp, rsp",
        "mov [r10 + {caller_sp}], rsp",
        "mov [r15 + {segment}], r10",
        "mov rax, [r10 + {limit}]",
        "mov [r15 + {guard}], rax",
        "mov rsp, r10",
        "call r11",
        // Move back, touching no register that holds a result. `rsp` is the spare's header.
        "mov r11, [rsp + {previous}]",
        "mov [r15 + {segment}], r11",
        "mov r11, [r11 + {limit}]",
        "mov [r15 + {guard}], r11",
        "leave",
        "ret",
        // The spare is too small. Put `rax` back as it came.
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
///
/// # Safety
/// It is only the continuation of `newstack`.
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

/// With a context pushed, saves the other registers and calls the handler in `r12`.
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
        // Unless the handler says otherwise, the stub goes on to return.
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
///
/// # Safety
/// Only `g.divert` may lead here.
#[unsafe(naked)]
pub unsafe extern "C" fn restore_registers() {
    naked_asm!(
        "mov r11, [r15 + {machine}]",
        "add r11, {registers}",
        // No register will be left for the jump. Signals use another stack, so this word is safe.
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
