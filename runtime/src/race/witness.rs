//! A goroutine's own part of the detector.
//!
//! It is used by the goroutine's owner, and by whoever completes a parked goroutine's channel operation.

use std::cell::{Cell, RefCell, RefMut};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::AtomicU64;

use super::clock::{Clock, Past};
use super::lanes::Tenant;
use super::shadow::{ATOMIC, Access, Manner, Record};
use super::{Detector, is_watched};
use crate::scheduler::Goroutine;

/// In place of an epoch, while the last has ended and no access has needed the next.
const BETWEEN_EPOCHS: u64 = u64::MAX;
/// In place of an epoch, while nothing that the goroutine does counts.
pub const UNWATCHED: u64 = u64::MAX - 1;

/// All zero in an instance without a detector.
#[derive(Default)]
#[repr(C)]
pub struct Witness {
    /// See [`crate::abi::G_EPOCH`].
    pub epoch: Cell<u64>,
    /// See [`crate::abi::G_CONTEXT`].
    pub context: Cell<u64>,
    /// What the stubs read, inside the box that `state` is.
    view: Cell<*const View>,
}

/// It starts a [`State`].
#[repr(C)]
pub struct View {
    pub past: *const Past,
    pub stacks: *const AtomicU64,
}

pub const VIEW: usize = offset_of!(Witness, view);

#[repr(C)]
struct State {
    view: View,
    past: RefCell<Past>,
    /// Its latest epoch, or zero.
    last: Cell<Record>,
    /// The stack of its `go` statement.
    birth: Cell<u32>,
    /// How many calls of `unwatch` are still to be undone.
    unwatched: Cell<u32>,
}

impl Witness {
    /// Whether the instance has a detector.
    #[inline(always)]
    pub fn is_present(&self) -> bool {
        !self.view.get().is_null()
    }

    #[inline(always)]
    fn state(&self) -> &State {
        // SAFETY: it is null or the box that `begin_watching` made, which lasts as long as the G.
        unsafe { self.view.get().cast::<State>().as_ref() }.expect("the instance has a detector")
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if self.is_present() {
            // SAFETY: `begin_watching` leaked the box, and only this G points at it.
            drop(unsafe { Box::from_raw(self.view.get().cast::<State>().cast_mut()) });
        }
    }
}

impl Goroutine {
    #[inline(always)]
    pub(super) fn detector(&self) -> &'static Detector {
        self.instance().detector.as_deref().expect("the instance has a detector")
    }

    /// Gives a new goroutine an empty past.
    #[cold]
    pub(crate) fn begin_watching(&self) {
        if !self.witness.is_present() {
            let state = Box::leak(Box::new(State {
                view: View { past: ptr::null(), stacks: self.detector().stacks.cache() },
                past: RefCell::new(Past::EMPTY),
                last: Cell::default(),
                birth: Cell::new(0),
                unwatched: Cell::new(0),
            }));
            state.view.past = state.past.as_ptr();
            self.witness.view.set(ptr::from_mut(state).cast());
        }

        let state = self.witness.state();
        state.past.borrow_mut().clear();
        state.last.take();
        state.birth.set(0);
        state.unwatched.set(0);
        self.witness.epoch.set(BETWEEN_EPOCHS);
        self.witness.context.set(0);
    }

    #[cold]
    pub(crate) fn end_watching(&self) {
        self.detector().lanes.leave(self.witness.state().last.get());
        if let Some(bubble) = self.bubble() {
            self.release_to(&mut bubble.departed.lock().unwrap());
        }
    }

    /// The edge of a `go` statement.
    #[cold]
    pub(crate) fn fork(&self, child: &Goroutine) {
        child.set_birth(self.native_stack());
        // What a variable's initialiser starts has to see what it has made.
        child.past().learn(self.past().known());
        self.end_epoch();
    }

    pub(super) fn set_birth(&self, stack: u32) {
        self.witness.state().birth.set(stack);
    }

    /// The calls that have led to the native that it is in.
    pub(super) fn native_stack(&self) -> u32 {
        self.detector().stacks.with_number(self, self.context().frame.return_address, |stack| stack)
    }

    pub(super) fn tenant(&self) -> Tenant {
        Tenant { id: self.id.get(), birth: self.witness.state().birth.get() }
    }

    #[inline(always)]
    pub(super) fn past(&self) -> RefMut<'_, Past> {
        self.witness.state().past.borrow_mut()
    }

    #[inline(always)]
    pub(super) fn is_unwatched(&self) -> bool {
        self.witness.epoch.get() == UNWATCHED
    }

    /// Until as many calls of [`Goroutine::rewatch`], its accesses and its edges do not count.
    pub(super) fn unwatch(&self) {
        self.witness.state().unwatched.update(|count| count.saturating_add(1));
        self.witness.epoch.set(UNWATCHED);
    }

    pub(super) fn rewatch(&self) {
        let count = &self.witness.state().unwatched;
        count.update(|count| count.saturating_sub(1));
        if count.get() == 0 {
            self.witness.epoch.set(BETWEEN_EPOCHS);
        }
    }

    /// Follows the passing on of its past, of which its later accesses are no part.
    #[inline(always)]
    pub(super) fn end_epoch(&self) {
        if !self.is_unwatched() {
            self.witness.epoch.set(BETWEEN_EPOCHS);
        }
    }

    #[inline]
    pub(crate) fn acquire_from(&self, clock: &Clock) {
        if !self.is_unwatched() {
            self.past().learn(clock.known());
        }
    }

    #[inline]
    pub(crate) fn release_to(&self, clock: &mut Clock) {
        if !self.is_unwatched() {
            clock.learn(self.past().known());
            self.end_epoch();
        }
    }

    /// Puts all that `other` has done so far in its past.
    #[inline]
    pub(crate) fn follow(&self, other: &Goroutine) {
        if !ptr::eq(self, other) && !self.is_unwatched() && !other.is_unwatched() {
            self.past().learn(other.past().known());
            other.end_epoch();
        }
    }

    /// A finalizer follows all that any goroutine has done. A cleanup follows only what came before the
    /// last collection, since Go may run several at once.
    #[cold]
    pub(crate) fn begin_finalizer(&self, is_cleanup: bool) {
        let detector = self.detector();
        if is_cleanup {
            self.end_watching();
            self.begin_watching();
            self.past().learn(&detector.at_collection.lock().unwrap());
        } else {
            self.past().learn(&detector.lanes.present());
        }
    }

    /// Records an access by the instruction before `pc`, and reports any race.
    #[inline]
    pub(super) fn access(&self, address: usize, size: usize, manner: Manner, pc: usize) {
        let is_inside = is_watched(address) && is_watched(address.saturating_add(size));
        if size == 0 || !is_inside || self.is_unwatched() {
            return;
        }

        let detector = self.detector();
        let atomic = if manner.is_atomic { ATOMIC } else { 0 };
        let (record, rival) = detector.stacks.with_number(self, pc, |stack| {
            let record = Record(self.open_epoch(detector) | atomic | u64::from(stack));
            (record, Access { record, manner, past: &self.past() }.record(address, size))
        });
        if let Some(rival) = rival {
            self.report_race(record, manner.kind, rival);
        }
    }

    #[inline(always)]
    fn open_epoch(&self, detector: &Detector) -> u64 {
        if self.witness.epoch.get() == BETWEEN_EPOCHS {
            let last = &self.witness.state().last;
            let mut past = self.past();
            let next = detector.lanes.follow(last.get());
            let epoch = next.unwrap_or_else(|| detector.lanes.take(self.tenant(), &past));
            past.set(epoch.lane(), epoch.time());
            last.set(epoch);
            self.witness.epoch.set(epoch.0);
        }
        self.witness.epoch.get()
    }
}
