//! M: a thread that runs goroutines.
//!
//! An M has no loop of its own. It is always either in a goroutine's generated code, or on g0 in a
//! native that the goroutine has called. When that goroutine cannot go on, the native calls
//! `schedule`, and returns the next. Even an M that sleeps does so inside such a call.
//!
//! | File | Methods |
//! |---|---|
//! | this one | Taking and releasing a P, and its right to run solo. |
//! | `start` | The thread's start and end: `rt0`, `wakep`, `leave`. |
//! | `schedule` | Picking a goroutine and running it: `schedule`, `find_runnable`, `execute`. |
//! | `ready` | Queueing a goroutine: `goready`, `runqput`. |
//! | `sleep` | Going without a P: `stopm`, `come_back`. |
//! | `locked` | Running one goroutine alone: `stoplockedm`. |
//! | `safepoint` | Stopping the world, and letting another M stop it. |
//! | `timer`, `netpoll` | Waking the goroutines whose time or input has come. |
//! | `trace::hooks` | Recording events. |

mod locked;
mod ready;
mod safepoint;
mod schedule;
mod sleep;
mod start;

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

pub use start::{G0_STACK, rt0};

use super::dice::Dice;
use super::monitor::sysmon;
use super::processor::idle::Sleeper;
use super::steal::History;
use super::wait::Waiters;
use super::world::resize;
use super::{Goroutine, Processor, Scheduler, Solo};
use crate::Instance;
use crate::arch::{Registers, peek};
use crate::bind::ARGUMENT_REGISTERS;
use crate::panic::Sites;

/// Only its own thread writes it. The collector reads `arguments`, `new_object` and `registers`.
#[repr(C, align(64))]
pub struct Machine {
    /// Where natives start on this thread's stack.
    pub(crate) g0: Cell<usize>,
    pub(crate) processor: Cell<Option<&'static Processor>>,
    pub instance: &'static Instance,
    /// Those of the native in progress.
    pub(super) arguments: Cell<[usize; ARGUMENT_REGISTERS]>,
    /// What that native is filling in while it is away from its P, or zero.
    pub(super) new_object: Cell<usize>,
    /// Whether its native is in [`Running::compute_apart`](super::Running::compute_apart). Others read it
    /// while the world is stopped.
    pub(in crate::scheduler) computes_apart: Cell<bool>,
    /// The goroutine whose native is away from its P, which may by now be running another.
    pub(in crate::scheduler) absent: Cell<Option<&'static Goroutine>>,
    /// Whether it is counted among the Ms that look for work. See `processor::idle`.
    pub(super) searching: Cell<bool>,
    pub(crate) history: History,
    /// Whether the instance records events. It is copied here so that the test is one load.
    pub(crate) traced: bool,
    /// While it is `traced`, the id of the goroutine that it runs, or zero.
    pub(crate) runner: Cell<u64>,
    /// The goroutine that it runs, or last did. Unlike its P's, it stays while the M is away.
    running: Cell<Option<&'static Goroutine>>,
    sleeper: Arc<Sleeper>,
    /// Present while a goroutine is locked to it.
    lock: Cell<Option<locked::ThreadLock>>,
    /// Whether it runs on the thread that started the instance.
    is_first: Cell<bool>,
    pub(super) thread: Cell<libc::pthread_t>,
    /// Those of the interrupted goroutine.
    pub(crate) registers: Cell<Registers>,
    pub(crate) sites: Sites,
}

// SAFETY: another thread reads the cells only while the world is stopped.
unsafe impl Sync for Machine {}

thread_local! {
    /// The M that this thread is, while it is one.
    static CURRENT: Cell<Option<&'static Machine>> = const { Cell::new(None) };
}

impl Machine {
    /// Lends the goroutine whose native this thread is in, to code that was not given it.
    pub(crate) fn with_running(action: impl FnOnce(&Goroutine)) {
        if let Some(g) = CURRENT.get().and_then(|m| m.running.get()) {
            action(g);
        }
    }

    #[inline]
    pub fn processor(&self) -> &'static Processor {
        self.processor.get().expect("an M that runs Go code holds a P")
    }

    pub(crate) fn processor_id(&self) -> Option<usize> {
        self.processor.get().map(|p| p.id)
    }

    /// For a signal handler that has found this M on g0: the address of the context of the goroutine that it is
    /// there for. Another M may be taking that goroutine up, so its fields are read as if they were no cells.
    pub(crate) fn stopped_context(&self) -> Option<usize> {
        let g = self.absent.get().or_else(|| self.processor.get()?.current())?;
        let is_own = peek(g.machine.as_ptr().addr()) == ptr::from_ref(self).addr();
        is_own.then(|| peek(g.sp.as_ptr().addr()))
    }

    #[inline]
    pub(super) fn scheduler(&self) -> &'static Scheduler {
        &self.instance.scheduler
    }

    /// Locks the queue of the goroutines that wait at this word.
    pub(crate) fn waiters_at<T>(&self, word: *const T) -> Waiters {
        self.scheduler().wait_table.lock(word as usize, self.solo())
    }

    /// Brings in `sysmon` and the other Ps, which a program with one goroutine does without.
    #[inline]
    pub fn enable_concurrency(&self) {
        #[cold]
        fn enable(m: &Machine) {
            m.scheduler().sysmon.note_start();
            resize::procresize(m, m.instance.gomaxprocs());
            if m.instance.simulation().is_none() {
                sysmon::start(m.instance);
            }
        }
        if !self.scheduler().sysmon.has_started() {
            enable(self);
        }
    }

    /// Takes up a P that has been taken off the idle list for this M.
    pub(super) fn acquirep(&self, id: usize) {
        self.set_processor(id);
        self.processor().start_slice();
        self.scheduler().sysmon.wake_if_asleep();
        self.recall_solo();
    }

    /// Makes the P, if this is its first use.
    pub(super) fn set_processor(&self, id: usize) {
        let new = || {
            let seed = match self.instance.simulation() {
                Some(simulation) => simulation.dice.roll(),
                None => fastrand::u64(..),
            };
            Box::new(Processor::new(id, Dice::seeded(seed)))
        };
        self.processor.set(Some(self.scheduler().processors[id].get_or_init(new)));
    }

    /// Lets go of the P, if there is one, and returns its id for the caller to pass on.
    pub(super) fn releasep(&self) -> Option<usize> {
        let p = self.processor.take()?;
        p.vacate();
        Some(p.id)
    }

    /// Notes that the P was taken while the M was away.
    pub(super) fn forget_processor(&self) {
        self.processor.set(None);
    }

    /// Whether no other M can touch what goroutines share.
    #[inline]
    pub(crate) fn solo(&self) -> Option<Solo> {
        // SAFETY: this M holds the P, and whoever recalls its loan waits until the flag is clear.
        unsafe { Solo::assume_if(self.processor().solo.is_set()) }
    }

    /// Returns once no other P runs [solo](super::processor::solo). An M calls it before it touches
    /// anything shared, whenever a loan may have been made without its knowledge.
    pub(crate) fn recall_solo(&self) {
        let scheduler = self.scheduler();
        let own = self.processor().id;
        if scheduler.procs() == 1 {
            scheduler.loan.grant(own);
            return;
        }

        scheduler.loan.recall();
        let holds_up = |p: &Processor| p.id != own && p.solo.holds_up_recall(&p.away);
        self.preempt_others_until(|| !scheduler.processors().any(holds_up));
    }

    /// Takes up or gives back the loan, and tells `g`, the goroutine that the M is in a native for.
    pub(super) fn settle_solo(&self, g: Option<&Goroutine>) {
        let p = self.processor();
        p.solo.settle(&self.scheduler().loan, p.id);
        if let Some(g) = g {
            g.attach(p);
        }
    }
}
