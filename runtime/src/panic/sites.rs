//! What an M remembers of the code that its goroutines have panicked in.
//!
//! The program answers under the compiler's lock, and slowly. Code never changes, so each question is
//! asked once, and a loop that panics and recovers does without the compiler.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::abi::Fault;
use crate::program::Recovery;
use crate::scheduler::Goroutine;

/// The function of `panic.gol` that runs deferred calls.
pub const DRIVER: &str = "runtime.unwind";

#[derive(Default)]
pub struct Sites {
    calls: Memo<Calls>,
    faults: Memo<Fault>,
    recoveries: Memo<Recovery>,
}

/// The calls that are active at one instruction.
#[derive(Clone, Copy)]
pub(super) struct Calls {
    /// How many are not wrappers.
    pub written: usize,
    pub is_in_driver: bool,
}

/// Answers by pc.
type Memo<T> = RefCell<FxHashMap<usize, T>>;

/// The calls at `pc`. Like the rest, it is for a goroutine in its own native.
pub(super) fn calls_at(g: &Goroutine, pc: usize) -> Calls {
    recall(&g.machine().sites.calls, pc, || {
        let frames = g.program().frames(pc);
        Calls {
            written: frames.iter().filter(|frame| !frame.wrapper).count(),
            is_in_driver: frames.last().is_some_and(|frame| frame.function == DRIVER),
        }
    })
}

pub(super) fn fault_at(g: &Goroutine, pc: usize) -> Fault {
    recall(&g.machine().sites.faults, pc, || g.program().fault(pc))
}

pub(super) fn recovery_at(g: &Goroutine, pc: usize) -> Recovery {
    recall(&g.machine().sites.recoveries, pc, || g.program().recovery(pc))
}

fn recall<T: Copy>(memo: &Memo<T>, pc: usize, ask: impl FnOnce() -> T) -> T {
    *memo.borrow_mut().entry(pc).or_insert_with(ask)
}
