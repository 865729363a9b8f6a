//! The coroutines behind `iter.Pull`. A slot holds whichever of the two sides is not running.

use std::cell::Cell;

use crate::natives;
use crate::scheduler::{Goroutine, Switch};
use crate::value::{BorrowedMut, Pointer};

natives! {
    [bounded]
    fn newcoro(g: &Goroutine, slot: BorrowedMut, body: Pointer) {
        // SAFETY: `Pull` passes a function literal of its own.
        let coroutine = unsafe { g.newcoro(body) };
        // SAFETY: `Pull` passes the coroutine's slot.
        unsafe { cell_of(slot) }.set(Some(coroutine));
    }

    [bounded]
    fn coroswitch(g: &Goroutine, slot: BorrowedMut) -> Switch {
        // SAFETY: `Pull` passes the coroutine's slot.
        let other = unsafe { other_side(g, slot, Some(g.handle())) };
        // SAFETY: the slot holds `g`, which keeps it alive while it waits.
        unsafe { g.coroswitch(slot.0, other) }
    }

    [bounded]
    fn coroexit(g: &Goroutine, slot: BorrowedMut) -> Switch {
        // SAFETY: `Pull` passes the coroutine's slot.
        g.coroexit(unsafe { other_side(g, slot, None) })
    }
}

/// # Safety
/// `slot` is the `uintptr` that `Pull` keeps for a coroutine, which only these natives write.
unsafe fn other_side(
    g: &Goroutine,
    slot: BorrowedMut,
    this: Option<&'static Goroutine>,
) -> &'static Goroutine {
    // SAFETY: `slot` is a coroutine's.
    let other = unsafe { cell_of(slot) }.replace(this);
    let other = other.unwrap_or_else(|| g.fatal("coroswitch on exited coro"));
    if g.witness.is_present() {
        other.follow(g);
    }
    other
}

/// # Safety
/// `slot` is the `uintptr` that `Pull` keeps for a coroutine, which only these natives write.
unsafe fn cell_of<'a>(slot: BorrowedMut) -> &'a Cell<Option<&'static Goroutine>> {
    // SAFETY: the slot is a `uintptr` that only these natives write, and one side runs at a time.
    unsafe { &*slot.0.cast() }
}
