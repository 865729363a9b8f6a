//! A poll for a native that goes in steps, because it moves pointers and so cannot do without its P.
//!
//! The native's frames are on this thread's g0, so its M cannot run another goroutine meanwhile. It
//! passes its P to another M, and waits in the global queue as if back from a system call.

use std::sync::atomic::Ordering::Relaxed;

use super::{Goroutine, Status};
use crate::arch;

impl Goroutine {
    /// Whether [`Goroutine::pause`] has anything to do.
    #[inline(always)]
    pub(crate) fn is_asked_to_pause(&self) -> bool {
        self.preempt.load(Relaxed)
    }

    /// Lets the world stop, and other goroutines run if the time slice is over. Only the native's
    /// arguments and what is `held` stay alive. If a host ends the goroutine meanwhile, this calls
    /// `clean_up` and forgets the native's frames, which must hold no lock.
    ///
    /// It starts no collection by itself, since the native is likely to let go of much when it ends.
    /// One that has allocated calls [`Goroutine::collect_if_due`] then.
    #[cold]
    pub(crate) fn pause(&self, held: &[usize], clean_up: impl FnOnce()) {
        // A seeded run has only one M, and counts its time slices in polls.
        if self.instance.simulation().is_some() {
            return;
        }

        let m = self.machine();
        self.clear_preemption();
        let is_slice_over = m.processor().slice_over.load(Relaxed);
        let must_yield = is_slice_over && m.has_other_work();
        if is_slice_over && !must_yield {
            m.processor().start_slice();
        }
        if !must_yield && !m.is_awaited() {
            return;
        }

        self.rare().held.extend(held);
        self.change_status(Status::Running, Status::Syscall);
        m.safepoint(Some(self));
        if must_yield && !self.is_abandoned() {
            m.yield_in_native(self);
            m.safepoint(Some(self));
        }
        self.change_status(Status::Syscall, Status::Running);
        self.rare().held.clear();

        if self.is_abandoned() {
            clean_up();
            // SAFETY: Rust runs only on g0, and a native holds no lock where it pauses.
            unsafe { arch::abandon_native(self) }
        }
    }

    fn is_abandoned(&self) -> bool {
        self.divert.get() == arch::abandoned as *const () as usize
    }
}
