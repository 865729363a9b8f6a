//! What generated code may assume about the runtime.
//!
//! # Registers and calls
//!
//! `r15` always holds the running [`Goroutine`], and `rbp` chains every frame. Functions use
//! Cranelift's `Tail` convention and never pass anything on the stack: arguments travel in
//! `rdi rsi rdx rcx r8 r9 xmm0-7`, results in `rax rcx rdx rsi rdi r8 r9 r10 xmm0-7`, and
//! `rbx r12 r13 r14` belong to the caller. What does not fit goes through a pointer into the
//! caller's frame, so a switch of stack segment copies nothing.
//!
//! A func value points at a *funcval*: a code address followed by captured data. The code takes
//! the funcval as its first argument. A method in an itab takes the interface's data word first.
//!
//! # Ways into the runtime
//!
//! | Stub in [`crate::arch`] | Entered by | Contract |
//! |---|---|---|
//! | `systemstack` | System V call `(shim, w0..w4) -> (rax, rdx)` | Runs a [`Native`] on g0 and returns to the same goroutine. |
//! | [`stub_for`](crate::arch::stub_for) a native | the same | `systemstack`, `mcall`, or a shortcut for the native's easy cases. |
//! | `detour` | call with the address of `[shim, w0..w4]` in `rdi` | Like `systemstack` for a native that never blocks, but the results replace the first two words. Preserves every register. |
//! | `mcall` | the same | The native picks the goroutine to resume, which gets its `result` in `rax, rdx`. |
//! | `fail` | call, just before a `ud2` | Has that trap's effect. A leaf function may call it. |
//! | `morestack` | jump from a prologue; `rax` = `rsp` less the frame, `r11` = the body | Preempts if asked, and runs the body where it fits. |
//! | `first_call` | jump from a function's thunk; `eax` = its number | Compiles it, and jumps there with the arguments intact. |
//! | `preempt` | call from a loop that saw [`G_PREEMPT`] set | Yields. Preserves every register. |
//! | `refill` | call with a cache offset in `rdi` | Refills that allocation cache, and never switches. Preserves every register. |
//! | `watch_read`, `watch_write` | call with an address in `rdi` and its [`extent`](crate::race::shadow::extent) in `rsi` | Shows the race detector an access. Preserves every register. |
//!
//! A failed check traps (`ud2`, or a fault in the first [`NIL_PAGE`] bytes). The signal handler makes
//! it look as if the instruction had called `runtime.sigpanic`, and so does a native that fails.
//!
//! [`Native`]: crate::bind::Native

use std::mem::offset_of;

use serde::{Deserialize, Serialize};

pub use crate::operations::literals::{Literal, Object as LiteralObject};
pub use crate::scheduler::simulation::points as steps;
use crate::scheduler::{Goroutine, Machine, Processor};

/// `usize`: a prologue calls `morestack` when its frame would reach down to this address.
pub const G_GUARD: usize = offset_of!(Goroutine, guard);
/// `u8`: not zero when the goroutine should yield.
pub const G_PREEMPT: usize = offset_of!(Goroutine, preempt);
/// `u8`: not zero while no other goroutine can run, so that atomic operations need no bus lock.
/// It can change at any call or poll.
pub const G_SOLO: usize = offset_of!(Goroutine, runs_solo);
/// `i16`: in a seeded run each turn of a loop takes one, and calls `preempt` if that leaves less than none.
pub const G_FUEL: usize = offset_of!(Goroutine, fuel);
/// Pointer to the current P's allocation caches: pairs of (cursor, limit) over zeroed memory.
pub const G_CACHES: usize = offset_of!(Goroutine, caches);
/// The way from a G to its M, to that one's P, and to the `u32` there that counts the atomic operations
/// which took a bus lock and succeeded.
pub const G_MACHINE: usize = offset_of!(Goroutine, machine);
pub const M_PROCESSOR: usize = offset_of!(Machine, processor);
pub const P_ATOMICS: usize = offset_of!(Processor, atomics);
/// Pointer to the instance's package-level variables, [`GLOBALS_SIZE`] bytes that start as zero.
pub const G_GLOBALS: usize = offset_of!(Goroutine, globals);
/// Pointer to the newest [`Defer`].
pub const G_DEFER: usize = offset_of!(Goroutine, defer);
/// Two words: an `mcall`'s results, or the operands of a failed bounds check.
pub const G_RESULT: usize = offset_of!(Goroutine, result);
/// `u64`: for the race detector, [the record](crate::race::shadow) that a word's access would leave now,
/// without its stack.
pub const G_EPOCH: usize = offset_of!(Goroutine, witness.epoch);
/// `u64`: for the race detector, the sum of a random constant for each call in progress.
pub const G_CONTEXT: usize = offset_of!(Goroutine, witness.context);

/// The zeroed bytes that a `range` over a map keeps in its frame.
pub const MAP_ITERATOR_SIZE: usize = 40;
pub const GLOBALS_SIZE: usize = 16 << 20;
/// An access this close to nil is left to fault.
pub const NIL_PAGE: usize = 4096;
/// A function that calls nothing and whose frame is no larger has no stack check.
pub const LEAF_FRAME: usize = 56;
/// The collector may forget an object that only out-of-bounds pointers lead to, so empty things
/// point here. It is not nil, and is mapped only once a program reaches it through `unsafe`.
pub const ZERO_BASE: usize = 0x1_0000;
/// One case of a `select`: channel, element address, whether it sends, and scratch words.
pub const SELECT_CASE_SIZE: usize = 48;

/// The natives that generated code calls by name.
#[allow(ambiguous_glob_reexports, reason = "each module has a list called NATIVES")]
pub mod entries {
    pub use crate::channel::entries::*;
    pub use crate::map::entries::*;
    pub use crate::operations::{
        complex::*, interfaces::*, literals::*, print::*, slices::*, strings::*,
    };
    pub use crate::panic::gorecover;
    pub use crate::scheduler::newproc;
    pub use crate::trace::natives::*;
}

/// One pending deferred call, in its function's frame or on the heap.
#[repr(C)]
pub struct Defer {
    pub link: *mut Defer,
    /// A `func()`.
    pub funcval: *const usize,
    /// The `rbp` of the function that deferred it.
    pub frame: usize,
}

/// A check that generated code makes by trapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fault {
    Nil,
    Divide,
    NegativeShift,
    /// The offending number and its limit are in [`G_RESULT`]; the first is read as `signed` says.
    Bounds {
        kind: Bounds,
        signed: bool,
    },
    /// Package `unsafe` was given a length that is negative, or more than memory has room for.
    Length(Made),
    /// Package `unsafe` was given a length other than zero, and nil.
    NilData(Made),
}

/// What package `unsafe` makes of a pointer and a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Made {
    Slice,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Bounds {
    /// `s[x]`, with `y` the length.
    Index,
    /// `s[:x]` of a string or array, with `y` the length.
    HighLength,
    /// `s[:x]` of a slice, with `y` the capacity.
    HighCapacity,
    /// `s[x:y]`.
    Low,
    /// `s[::x]` of an array, with `y` the length.
    MaxLength,
    /// `s[::x]` of a slice, with `y` the capacity.
    MaxCapacity,
    /// `s[:x:y]`.
    HighOfThree,
    /// `s[x:y:]`.
    LowOfThree,
    /// `[x]T(s)`, with `y` the slice's length.
    Convert,
}
