//! P: the right to run Go code, and the state that goes with it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32};

use super::absence::Away;
use super::run_queue::RunQueue;
use super::seam::Dice;
use super::solo::Solo;
use super::{Goroutine, Seam};
use crate::heap::{Caches, CachesBox};
use crate::timer::Timers;

pub const RING_SIZE: usize = 256;

/// Its holder writes everything but `slice_over`. Thieves and `sysmon` read the atomics.
#[repr(C, align(64))]
pub struct Processor {
    pub id: usize,
    pub(super) solo: Solo,
    /// Set by `sysmon` when the time slice has run out.
    pub(super) slice_over: AtomicBool,
    pub(super) schedtick: Cell<u32>,
    /// `schedtick` when a slice last ran out.
    pub(super) expired_at: Cell<Option<u32>>,
    /// Counts time slices.
    pub(super) slices: AtomicU32,
    /// Counts the goroutines that have been resumed here.
    pub(super) switches: AtomicU32,
    /// Counts the operations on channels here.
    pub(super) operations: AtomicU32,
    current: AtomicPtr<Goroutine>,
    pub(super) caches: CachesBox,
    pub(crate) dice: Dice,
    /// Goroutines started here, less those that ended here.
    pub(super) live: AtomicIsize,
    pub(super) last_id: Cell<u64>,
    pub(super) queue: RunQueue<Goroutine, RING_SIZE>,
    pub(super) free: RefCell<Vec<&'static Goroutine>>,
    pub timers: Timers,
    pub(super) away: Away,
}

// SAFETY: only the holder uses the cells, and a P changes hands under a lock or through `away`.
unsafe impl Sync for Processor {}
// SAFETY: as above.
unsafe impl Send for Processor {}

impl Processor {
    pub(super) fn new(id: usize, seam: &Seam) -> Processor {
        Processor {
            id,
            solo: Solo::default(),
            slice_over: AtomicBool::new(false),
            schedtick: Cell::new(0),
            expired_at: Cell::new(None),
            slices: AtomicU32::new(0),
            switches: AtomicU32::new(0),
            operations: AtomicU32::new(0),
            current: AtomicPtr::default(),
            caches: Caches::new(),
            dice: seam.dice(),
            live: AtomicIsize::new(0),
            last_id: Cell::new(0),
            queue: RunQueue::new(),
            free: RefCell::default(),
            timers: Timers::new(),
            away: Away::default(),
        }
    }

    /// The goroutine that runs here, or did a moment ago.
    pub(super) fn current(&self) -> Option<&'static Goroutine> {
        // SAFETY: goroutines live as long as their instance.
        unsafe { self.current.load(SeqCst).as_ref() }
    }

    #[inline]
    pub(super) fn set_current(&self, g: Option<&Goroutine>) {
        self.current.store(g.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
        self.switches.store(self.switches.load(Relaxed).wrapping_add(g.is_some().into()), Relaxed);
    }

    /// For whoever is about to part with it.
    pub(super) fn vacate(&self) {
        self.set_current(None);
        self.solo.stop();
    }

    #[inline]
    pub(super) fn start_slice(&self) {
        self.slices.store(self.slices.load(Relaxed).wrapping_add(1), Relaxed);
        self.slice_over.store(false, Relaxed);
    }

    #[inline]
    pub(crate) fn count_operation(&self) {
        self.operations.store(self.operations.load(Relaxed).wrapping_add(1), Relaxed);
    }

    #[inline]
    pub(super) fn count_goroutines(&self, change: isize) {
        self.live.store(self.live.load(Relaxed) + change, Relaxed);
    }
}
