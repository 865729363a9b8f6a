//! Running *solo*: without atomic instructions, because no other M can touch what goroutines share.
//!
//! An atomic exchange is dear beside the rest of a channel operation, and Go pays for it even with one
//! P. Here locks and run queues skip it for a caller that shows a [`Solo`].
//!
//! With one P, that P is always solo. With more, it can be while it alone runs goroutines, one M
//! watches it (see `steal`) and the rest are idle, which is how fine-grained programs spend their
//! time. The watcher then *lends* the busy P the right to run solo. Any M that is about to do more
//! than look, the watcher or one that has taken an idle P, first recalls the loan and waits for the
//! borrower's next safepoint:
//!
//! ```text
//!                 first writes                       then reads
//!     borrower:   its flag, or that it is back       is the loan still there?
//!     recaller:   that the loan is gone              is any P solo, and not away?
//! ```
//!
//! All of these are SeqCst, so one side sees the other. No new loan can come between a recall and the
//! recaller's work: one is granted only under the lock of the idle Ps, while just two are held.
//!
//! A long native does hold up the recall, so only a P that has just been switching quickly gets a loan,
//! and only for as long as it is watched.

use std::marker::PhantomData;

use super::away::Away;
use super::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use super::sync::atomic::{AtomicBool, AtomicUsize};

const NOBODY: usize = usize::MAX;

/// Proof that no other thread touches channels, timers, wait queues or run queues. It comes from a
/// goroutine or an M whose P is solo, or from a stopped world. It is good until this M's next
/// safepoint, so it is passed down and never stored, and it cannot leave its thread.
///
/// An `Option<Solo>` is one byte, and costs what a `bool` would.
#[derive(Clone, Copy)]
pub struct Solo(PhantomData<*const ()>);

impl Solo {
    /// # Safety
    /// No other thread touches what goroutines share until this one's next safepoint.
    #[inline(always)]
    pub unsafe fn assume() -> Solo {
        Solo(PhantomData)
    }

    /// # Safety
    /// As for [`Solo::assume`], if `is_solo`.
    #[inline(always)]
    pub unsafe fn assume_if(is_solo: bool) -> Option<Solo> {
        is_solo.then_some(Solo(PhantomData))
    }
}

/// The id of the P that may run solo. It starts as P0. Any M that holds a P may write it.
#[derive(Default)]
pub struct Loan(AtomicUsize);

impl Loan {
    pub fn grant(&self, p: usize) {
        self.0.store(p, SeqCst);
    }

    /// The caller then waits until no P [holds up the recall](SoloFlag::holds_up_recall).
    pub fn recall(&self) {
        self.0.store(NOBODY, SeqCst);
    }

    #[inline]
    pub fn is_with(&self, p: usize) -> bool {
        self.0.load(SeqCst) == p
    }
}

/// Whether a P runs solo. Only its holder writes it.
#[derive(Default)]
pub struct SoloFlag(AtomicBool);

impl SoloFlag {
    /// For the holder, which reads its own write.
    #[inline]
    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Takes up or gives back the loan, at a safepoint of P `p`.
    pub fn settle(&self, loan: &Loan, p: usize) {
        if loan.is_with(p) {
            self.0.store(true, SeqCst);
        }
        // This is no `else`: a recall may have come just before the flag was set, and missed it.
        if !loan.is_with(p) {
            self.clear();
        }
    }

    /// Comes before waiting for another M. Release pairs with the load in `holds_up_recall`, and
    /// hands over what was written without locks.
    pub fn clear(&self) {
        self.0.store(false, Release);
    }

    /// A P that is away need not be waited for, since its M passes a safepoint on its return.
    pub fn holds_up_recall(&self, away: &Away) -> bool {
        self.0.load(SeqCst) && away.current().is_none()
    }
}
