//! Everything that is particular to x86-64.

mod bytes;
mod context;
pub mod emit;
mod switch;

pub use bytes::{compare_bytes, move_bytes};
pub(crate) use context::{Context, FrameRecord, Registers, Trap};
pub(crate) use switch::{
    abandon_native, abandoned, leave, mstart, no_code, recheck_stack, restore_registers,
};
pub use switch::{detour, fail, first_call, mcall, morestack, preempt, refill, systemstack};
