//! Running *solo*: without atomic instructions, because no other M can touch what goroutines share.
//!
//! That always holds with one P. With more, it holds while one P runs goroutines, one M watches it
//! (see [`super::search`]) and the rest are idle, which is how fine-grained programs spend their time.
//! The watcher then *lends* the busy P the right to run solo. Any M that is about to do more than look,
//! the watcher or one that has taken an idle P, first recalls the loan and waits for the borrower's
//! next safepoint:
//!
//! ```text
//!     borrower: set `p.solo`      is the loan still there?
//!     recaller: clear the loan    is any `p.solo` set?
//! ```
//!
//! All four are SeqCst, so one side sees the other. A P that is away need not be waited for, since its
//! M passes a safepoint on its return. A long native does hold up the recall, so only a P that has just
//! been switching quickly gets a loan, and only for as long as it is watched.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Release, SeqCst};

use super::{Goroutine, Machine, Processor};

const NOBODY: usize = usize::MAX;

/// The id of the P that may run solo. It starts as P0.
#[derive(Default)]
pub struct Loan(AtomicUsize);

impl Loan {
    pub fn grant(&self, p: &Processor) {
        self.0.store(p.id, SeqCst);
    }

    #[inline]
    pub fn is_with(&self, p: &Processor) -> bool {
        self.0.load(SeqCst) == p.id
    }
}

impl Machine {
    /// Lets `p` run solo if no other P is held but this M's, which from now on only looks.
    pub(super) fn lend_solo(&self, p: &Processor) -> bool {
        let scheduler = self.scheduler();
        let lend = || scheduler.loan.grant(p);
        let lent = scheduler.idle.if_idle(scheduler.procs() - 2, lend);
        p.current().filter(|_| lent).inspect(|g| g.poison());
        lent
    }

    /// Returns once no other P runs solo.
    pub(crate) fn recall_solo(&self) {
        let scheduler = self.scheduler();
        scheduler.loan.0.store(if scheduler.procs() == 1 { 0 } else { NOBODY }, SeqCst);
        let own = self.processor().id;
        let runs_solo = |p: &Processor| p.id != own && p.solo.load(SeqCst) && p.absence().is_none();
        self.prod_others_until(|| !scheduler.processors().any(runs_solo));
    }

    /// Takes up or gives back the loan, and tells the goroutine that the M is in a native for.
    pub(super) fn settle_solo(&self, g: Option<&Goroutine>) {
        let (p, loan) = (self.processor(), &self.scheduler().loan);
        if loan.is_with(p) {
            p.solo.store(true, SeqCst);
        }
        if !loan.is_with(p) {
            p.stop_solo();
        }
        g.inspect(|g| g.attach(p));
    }
}

impl Processor {
    /// For its holder, before it waits for another M. Release hands over what it wrote without locks.
    pub(super) fn stop_solo(&self) {
        self.solo.store(false, Release);
    }
}
