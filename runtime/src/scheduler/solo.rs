//! Running *solo*: without atomic instructions, because no other M can touch what goroutines share.
//!
//! That always holds with one P. With more, it holds while one P runs goroutines, one M watches it
//! (see [`super::search`]) and the rest are idle, which is how fine-grained programs spend their time.
//! The watcher then *lends* the busy P the right to run solo. Any M that is about to do more than look,
//! the watcher or one that has taken an idle P, first recalls the loan and waits for the borrower's
//! next safepoint:
//!
//! ```text
//!     borrower: set `p.solo`, or end an absence     is the loan still there?
//!     recaller: clear the loan                      is any P solo, and not away?
//! ```
//!
//! All of these are SeqCst, so one side sees the other. No new loan can come between a recall and the
//! recaller's work: one is granted only under the lock of the idle Ps, while just two are held.
//!
//! A long native does hold up the recall, so only a P that has just been switching quickly gets a loan,
//! and only for as long as it is watched.

use super::absence::Away;
use super::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use super::sync::atomic::{AtomicBool, AtomicUsize};

const NOBODY: usize = usize::MAX;

/// The id of the P that may run solo. It starts as P0.
#[derive(Default)]
pub struct Loan(AtomicUsize);

impl Loan {
    pub fn grant(&self, p: usize) {
        self.0.store(p, SeqCst);
    }

    /// The caller then waits until no P [holds up the recall](Solo::holds_up_recall).
    pub fn recall(&self) {
        self.0.store(NOBODY, SeqCst);
    }

    #[inline]
    pub fn is_with(&self, p: usize) -> bool {
        self.0.load(SeqCst) == p
    }
}

/// Whether a P runs solo. Only its holder changes it.
#[derive(Default)]
pub struct Solo(AtomicBool);

impl Solo {
    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Takes up or gives back the loan, at a safepoint of P `p`.
    pub fn settle(&self, loan: &Loan, p: usize) {
        if loan.is_with(p) {
            self.0.store(true, SeqCst);
        }
        if !loan.is_with(p) {
            self.stop();
        }
    }

    /// Comes before waiting for another M. Release hands over what was written without locks.
    pub fn stop(&self) {
        self.0.store(false, Release);
    }

    /// A P that is away need not be waited for, since its M passes a safepoint on its return.
    pub fn holds_up_recall(&self, away: &Away) -> bool {
        self.0.load(SeqCst) && away.current().is_none()
    }
}
