//! System calls: Go's `entersyscall` and `exitsyscall`.
//!
//! Most calls return in microseconds, so the M does not give up its P. It marks the P *away*, and
//! only if the call lasts does `sysmon` take it for another M. On its return the M finds one of three
//! things (see `Machine::come_back`):
//!
//! 1. Its P is still there. That costs one atomic exchange.
//! 2. It is gone, but another is idle.
//! 3. None is. The goroutine then joins the global queue, and the M sleeps.
//!
//! The native's frames are on this thread's g0, so unlike in Go the goroutine cannot finish it on
//! another M. In the third case, therefore, the M that picks it from the queue does not run it, but
//! hands its own P to the one that sleeps.
//!
//! A long computation in Rust goes away likewise, but `sysmon` leaves it the P for the rest of its time slice.
//! Where goroutines must take turns, it keeps the P to the end, unless no race can harm it.

use std::sync::atomic::Ordering::Relaxed;

use super::{Goroutine, Status};
use crate::scheduler::processor::away::{Away, Ticket};
use crate::trace::{Place, What};

/// A native's time away from its P. Dropping it comes back, so a Rust panic does too.
pub(crate) struct Excursion<'g> {
    g: &'g Goroutine,
    ticket: Ticket,
}

impl Goroutine {
    #[inline]
    pub(super) fn begin_syscall(&self) -> Excursion<'_> {
        self.go_away(Away::begin_syscall)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn begin_computing(&self) -> Excursion<'_> {
        if self.instance.forbids_parallelism() {
            return self.go_away(Away::begin);
        }
        self.begin_computing_in_parallel()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn begin_computing_apart(&self) -> Excursion<'_> {
        self.machine().computes_apart.set(true);
        self.begin_computing_in_parallel()
    }

    fn begin_computing_in_parallel(&self) -> Excursion<'_> {
        self.instance.scheduler.sysmon.computations.fetch_add(1, Relaxed);
        self.go_away(Away::begin_computing)
    }

    #[inline]
    fn go_away(&self, issue: impl FnOnce(&Away) -> Ticket) -> Excursion<'_> {
        let m = self.machine();
        self.change_status(Status::Running, Status::Syscall);
        m.absent.set(Some(self.handle()));
        m.trace(self, move || What::Syscall { place: Place::of(self) });
        Excursion { g: self, ticket: issue(&m.processor().away) }
    }

    #[inline(never)]
    fn come_back(&self, ticket: Ticket) {
        let m = self.machine();
        if self.instance.has_ended() {
            m.forget_processor();
            m.leave();
        }

        m.come_back(ticket, Some(self));
        m.safepoint(Some(self));
        m.new_object.set(0);
        m.absent.set(None);
        if ticket.is_computing() {
            m.computes_apart.set(false);
            m.scheduler().sysmon.computations.fetch_sub(1, Relaxed);
        }
        self.change_status(Status::Syscall, Status::Running);
        m.trace(self, || What::Return);
    }
}

impl Excursion<'_> {
    /// Runs `task`, and then ends the excursion if there is one. Either way the task's code is there once.
    #[inline(always)]
    pub(crate) fn run<T>(excursion: Option<Self>, task: impl FnOnce() -> T) -> T {
        let result = task();
        let Some(excursion) = excursion else { return result };

        if excursion.g.instance.has_ended() {
            // `leave` runs no destructor.
            drop(result);
            drop(excursion);
            unreachable!("the M has left the instance");
        }
        drop(excursion);
        result
    }
}

impl Drop for Excursion<'_> {
    #[inline]
    fn drop(&mut self) {
        self.g.come_back(self.ticket);
    }
}
