//! How a goroutine stops running of its own accord. `Machine::goready` is the way back.
//!
//! A wake-up must not be lost between "the channel is empty" and "I am asleep". So a goroutine tests
//! its condition and joins a wait queue under one lock, and [`Goroutine::gopark`] releases that lock
//! only when the goroutine is fit to be woken:
//!
//! ```text
//!     sleeper:  lock   test   enqueue   Waiting   unlock   schedule
//!     waker:                                      lock   dequeue   unlock   goready
//! ```
//!
//! The waker may resume it on another thread before the sleeper's M has even found its next
//! goroutine. That is sound because the M has been on g0 all along, and needs nothing more of it.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{Goroutine, Status, Switch, WaitReason};
use crate::scheduler::Machine;
use crate::scheduler::wait::{Waiter, Waiters};
use crate::trace::{Queue, What};

impl Goroutine {
    /// Blocks the goroutine, and picks another. `publish` makes it known to its waker, typically by
    /// unlocking; from then on it may run elsewhere.
    #[inline]
    pub(crate) fn gopark(&self, reason: WaitReason, publish: impl FnOnce()) -> Switch {
        let m = self.machine();
        self.reason.set(reason);
        self.change_status(Status::Running, Status::Waiting);
        m.trace_park(self);
        publish();
        m.schedule()
    }

    /// Yields. It goes to the global queue, since in this P's own it could be next again at once.
    pub(crate) fn gosched(&self) -> Switch {
        let m = self.machine();
        self.change_status(Status::Running, Status::Runnable);
        m.trace(self, || What::Put(Queue::Global));
        m.scheduler().global.globrunqput(self.handle());

        // Help is called only after the pick, which often takes the same goroutine back.
        let next = m.schedule();
        if !m.scheduler().global.is_empty() {
            m.offer_work();
        }
        next
    }

    /// Parks, and runs the coroutine `to` without a visit to any queue, as `iter.Pull` does.
    /// `slot` is where the other side finds this goroutine in order to switch back.
    ///
    /// # Safety
    /// `slot` is an `Option<&Goroutine>` that lasts until then. A host that abandons this goroutine
    /// clears it.
    #[inline]
    pub(crate) unsafe fn coroswitch(&self, slot: *mut u8, to: &'static Goroutine) -> Switch {
        self.reason.set(WaitReason::Coroutine);
        self.waiter.object.set(slot);
        self.waiter.element.set(ptr::from_ref(to).cast_mut().cast());
        self.change_status(Status::Running, Status::Waiting);
        self.machine().trace_park(self);
        hand_over(self.machine(), to)
    }

    /// Fills in its own waiter, ready for the queue of `object`.
    #[inline]
    pub(crate) fn waiter_for(&self, object: *mut u8, element: *mut u8) -> &'static Waiter {
        let g = self.handle();
        g.waiter.object.set(object);
        g.waiter.element.set(element);
        g.waiter.goroutine.set(Some(g));
        &g.waiter
    }

    /// Locks the queue of the goroutines that wait at this word.
    pub(crate) fn waiters_at<T>(&self, word: &T) -> Waiters {
        self.machine().waiters_at(word)
    }
}

/// Runs a parked goroutine in the place of one that has just stopped running on `m`.
#[inline]
pub(super) fn hand_over(m: &Machine, to: &'static Goroutine) -> Switch {
    to.change_status(Status::Waiting, Status::Running);
    m.pass_lock(to);
    let switch = m.execute(to);

    // A request to preempt the other side is lost in the switch, which passes no safepoint.
    if m.processor().slice_over.load(Relaxed) || m.scheduler().requests.any() {
        to.request_preemption();
    }
    switch
}
