//! Everything that is particular to x86-64.

mod context;
pub mod emit;
mod shortcuts;
mod switch;

pub(crate) use context::{Context, FrameRecord, Registers, Trap};
pub use shortcuts::{Stub, detour_for, stub_for};
pub(crate) use switch::{
    abandon_native, abandoned, leave, mstart, no_code, recheck_stack, restore_registers,
};
pub use switch::{detour, fail, first_call, mcall, morestack, preempt, refill, systemstack};
