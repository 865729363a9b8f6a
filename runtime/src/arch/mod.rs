//! Everything that depends on the processor. The rest of the runtime names only what is listed here,
//! so another processor is another folder that provides the same.
//!
//! | Part | Provides |
//! |---|---|
//! | `context` | The shapes of saved registers, and the registers that a signal handler sees. |
//! | `switch` | The stubs between a goroutine's stack and g0. [`crate::abi`] has their contracts. |
//! | `interrupt` | The stubs that grow a stack, or that save every register. |
//! | `shortcuts` | The easy cases of some natives, in assembly. Each may be just the stub that it stands in for. |
//! | `watch` | The race detector's stubs, which do its easy cases. |
//! | [`emit`] | The instructions that the linker puts around Cranelift's. |
//! | [`decode`] | What each of Cranelift's instructions does to the registers and the frame. |
//! | `unwind` | The calls in progress at any instruction, for a profile. |
//! | `instructions` | Vectors of bytes, prefetching, wide division, and what the processor has. |
//!
//! Elsewhere the runtime assumes 64-bit little-endian words and a stack that grows down. It does not
//! rely on x86's order of loads and stores: where it needs an order, it asks for one.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
use x86_64 as target;

pub(crate) use target::context::{Context, FrameRecord, Registers, Trap};
pub use target::instructions::{
    ByteFinder, PairFinder, check_processor, divide_wide, processor_features, processor_name,
    saved_register_kinds, with_fused_multiply_add,
};
pub(crate) use target::instructions::{Bytes16, prefetch};
pub use target::interrupt::{first_call, morestack, preempt, refill};
pub(crate) use target::interrupt::{recheck_stack, restore_registers};
pub use target::shortcuts::{Stub, detour_for, find_byte, order_strings, stub_for};
pub(crate) use target::shortcuts::{
    clear_bytes, decode_rune, equal_bytes, equal_words, find_itab, move_bytes,
};
pub(crate) use target::switch::{abandon_native, abandoned, leave, mstart, no_code};
pub use target::switch::{detour, fail, mcall, systemstack};
pub(crate) use target::unwind::{calls_from, calls_of_stopped, peek};
pub use target::watch::{watch_read, watch_write};
pub(crate) use target::{HUGE_PAGE, SYSTEM_PAGE};
pub use target::{decode, emit};
