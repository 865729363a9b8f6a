//! P: the right to run Go code, and the state that goes with it.
//!
//! There are `GOMAXPROCS` of them. Whatever a running goroutine needs often is in its P, where no
//! lock is needed: a run queue, allocation caches, free Gs, ids and timers. A P is always one of:
//!
//! - **held** by an M, which runs a goroutine or searches for one;
//! - [`away`]: its M is in a system call or the like, and another thread may take it;
//! - [`idle`]: on a list, with an empty run queue, until there is work.

pub(super) mod away;
pub(super) mod global_queue;
pub(super) mod idle;
pub(super) mod run_queue;
pub(super) mod solo;

/// What the model-checked modules build on. Their tests put loom's versions here.
mod sync {
    pub use std::sync::{Arc, Condvar, Mutex, MutexGuard, atomic};
}

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32};

use away::Away;
use run_queue::RunQueue;
use solo::SoloFlag;

use super::Goroutine;
use super::dice::Dice;
use crate::heap::{Caches, CachesBox};
use crate::timer::Timers;

pub const RING_SIZE: usize = 256;

/// Its holder writes everything, but that `sysmon` sets `slice_over`, thieves take from `queue`, and
/// any M may change `timers` under their lock.
///
/// The counters are atomic only so that thieves and `sysmon` can read them. With one writer, a
/// Relaxed load and store will do to advance one, and nothing is published through them.
#[repr(C, align(64))]
pub struct Processor {
    pub id: usize,
    pub(super) solo: SoloFlag,
    /// Set by `sysmon` when the time slice has run out.
    pub(super) slice_over: AtomicBool,
    /// Counts the goroutines that have been picked here, other than from `runnext`.
    pub(super) schedtick: Cell<u32>,
    /// `schedtick` when a slice last ran out.
    pub(super) expired_at: Cell<Option<u32>>,
    /// Counts time slices, for `sysmon`.
    pub(super) slices: AtomicU32,
    /// Counts the goroutines that have been resumed here, for thieves.
    pub(super) switches: AtomicU32,
    /// Counts the operations on channels here, for thieves.
    pub(super) operations: AtomicU32,
    /// Counts the atomic operations that succeed here while it is not solo, for `sysmon`.
    pub(crate) atomics: AtomicU32,
    current: AtomicPtr<Goroutine>,
    pub(super) caches: CachesBox,
    pub(crate) dice: Dice,
    /// Goroutines started here, less those that ended here.
    pub(super) live: AtomicIsize,
    /// The last goroutine id that was given out here.
    pub(super) last_id: Cell<u64>,
    pub(super) queue: RunQueue<Goroutine, RING_SIZE>,
    /// Unused Gs, with their stacks.
    pub(super) free: RefCell<Vec<&'static Goroutine>>,
    pub timers: Timers,
    pub(super) away: Away,
}

// SAFETY: only the holder uses the cells, and a P changes hands under a lock or through `away`.
unsafe impl Sync for Processor {}
// SAFETY: its pointers lead into the instance, and none to anything of one thread's.
unsafe impl Send for Processor {}

impl Processor {
    pub(super) fn new(id: usize, dice: Dice) -> Processor {
        Processor {
            id,
            solo: SoloFlag::default(),
            slice_over: AtomicBool::new(false),
            schedtick: Cell::new(0),
            expired_at: Cell::new(None),
            slices: AtomicU32::new(0),
            switches: AtomicU32::new(0),
            operations: AtomicU32::new(0),
            atomics: AtomicU32::new(0),
            current: AtomicPtr::default(),
            caches: Caches::new(),
            dice,
            live: AtomicIsize::new(0),
            last_id: Cell::new(0),
            queue: RunQueue::new(),
            free: RefCell::default(),
            timers: Timers::new(),
            away: Away::default(),
        }
    }

    /// The goroutine that runs here, or did a moment ago. The load pairs with the Release in
    /// `set_current`, so that another thread finds the G fully made.
    pub(crate) fn current(&self) -> Option<&'static Goroutine> {
        // SAFETY: goroutines live as long as their instance.
        unsafe { self.current.load(SeqCst).as_ref() }
    }

    #[inline]
    pub(super) fn set_current(&self, g: Option<&Goroutine>) {
        self.current.store(g.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
        if g.is_some() {
            advance(&self.switches);
        }
    }

    /// Whether a goroutine had it a moment ago, and was not away.
    pub(super) fn is_running(&self) -> bool {
        self.current().is_some() && self.away.current().is_none()
    }

    /// For whoever is about to part with it.
    pub(super) fn vacate(&self) {
        self.set_current(None);
        self.solo.clear();
    }

    #[inline]
    pub(super) fn start_slice(&self) {
        advance(&self.slices);
        self.slice_over.store(false, Relaxed);
    }

    /// For `sysmon`: has the goroutine that runs here make way.
    pub(super) fn end_slice(&self) {
        if let Some(g) = self.current() {
            self.slice_over.store(true, Relaxed);
            g.request_preemption();
        }
    }

    #[inline]
    pub(crate) fn count_atomic(&self) {
        advance(&self.atomics);
    }

    #[inline]
    pub(crate) fn count_operation(&self) {
        advance(&self.operations);
    }

    #[inline]
    pub(super) fn count_goroutines(&self, change: isize) {
        self.live.store(self.live.load(Relaxed) + change, Relaxed);
    }
}

/// Adds one to a counter that only the caller writes, without the bus lock of `fetch_add`.
#[inline(always)]
fn advance(counter: &AtomicU32) {
    counter.store(counter.load(Relaxed).wrapping_add(1), Relaxed);
}
