//! x86-64. Generated code gives its registers these parts:
//!
//! | Register | Holds |
//! |---|---|
//! | `r15` | The running goroutine. |
//! | `rbp` | The newest frame record. |
//! | `rbx r12 r13 r14` | The caller's values, so they are all that a switch at a call has to save. |
//! | The rest | Arguments, results and scratch. Only an interruption saves them. |

use std::mem::offset_of;

use crate::scheduler::{Goroutine, Machine};

/// The unit in which the kernel maps memory, and the large page that it may use in place of many.
pub const SYSTEM_PAGE: usize = 4 << 10;
pub const HUGE_PAGE: usize = 2 << 20;

// The fields that only the stubs use. Those that generated code uses too are in `abi`.
const G_SP: usize = offset_of!(Goroutine, sp);
const G_DIVERT: usize = offset_of!(Goroutine, divert);
const G_MACHINE: usize = offset_of!(Goroutine, machine);
const G_SEGMENT: usize = offset_of!(Goroutine, stack.current);
const M_G0: usize = offset_of!(Machine, g0);
const M_REGISTERS: usize = offset_of!(Machine, registers);

/// Completes a [`context::Context`] below the return address that a call has pushed.
macro_rules! push_context {
    () => {
        "push rbp; push rbx; push r12; push r13; push r14"
    };
}

pub mod context;
pub mod decode;
pub mod emit;
pub mod instructions;
pub mod interrupt;
pub mod shortcuts;
pub mod switch;
pub mod unwind;
pub mod watch;
