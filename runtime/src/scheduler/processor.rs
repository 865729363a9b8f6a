//! P: the right to run Go code, and the state that goes with it.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicU64};

use super::run_queue::RunQueue;
use super::seam::Dice;
use super::{Goroutine, Seam};
use crate::heap::{Caches, CachesBox};
use crate::timer::Timers;

pub const RING_SIZE: usize = 256;

/// Its holder writes everything but `slice_over`. Thieves and `sysmon` read the atomics.
#[repr(C, align(64))]
pub struct Processor {
    pub id: usize,
    pub(super) solo: AtomicBool,
    /// Set by `sysmon` when the time slice has run out.
    pub(super) slice_over: AtomicBool,
    pub(super) schedtick: Cell<u32>,
    /// `schedtick` when a slice last ran out.
    pub(super) expired_at: Cell<Option<u32>>,
    /// Counts time slices.
    pub(super) slices: AtomicU32,
    /// Counts the goroutines that have been resumed here.
    pub(super) switches: AtomicU32,
    current: AtomicPtr<Goroutine>,
    pub(super) caches: CachesBox,
    pub(crate) dice: Dice,
    /// Goroutines started here, less those that ended here.
    pub(super) live: AtomicIsize,
    pub(super) last_id: Cell<u64>,
    pub(super) queue: RunQueue<Goroutine, RING_SIZE>,
    pub(super) free: RefCell<Vec<&'static Goroutine>>,
    pub timers: Timers,
    /// The [`Absence`] of its M, or zero.
    away: AtomicU64,
    absences: Cell<u64>,
}

// SAFETY: only the holder uses the cells, and a P changes hands under a lock or through `away`.
unsafe impl Sync for Processor {}
// SAFETY: as above.
unsafe impl Send for Processor {}

/// One spell during which an M keeps off the heap. No two of a P's are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Absence(u64);

impl Absence {
    pub fn in_syscall(self) -> bool {
        self.0 & 1 != 0
    }
}

impl Processor {
    pub(super) fn new(id: usize, seam: &Seam) -> Processor {
        Processor {
            id,
            solo: AtomicBool::new(false),
            slice_over: AtomicBool::new(false),
            schedtick: Cell::new(0),
            expired_at: Cell::new(None),
            slices: AtomicU32::new(0),
            switches: AtomicU32::new(0),
            current: AtomicPtr::default(),
            caches: Caches::new(),
            dice: seam.dice(),
            live: AtomicIsize::new(0),
            last_id: Cell::new(0),
            queue: RunQueue::new(),
            free: RefCell::default(),
            timers: Timers::new(),
            away: AtomicU64::new(0),
            absences: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn solo(&self) -> bool {
        self.solo.load(Relaxed)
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
        self.stop_solo();
    }

    #[inline]
    pub(super) fn start_slice(&self) {
        self.slices.store(self.slices.load(Relaxed).wrapping_add(1), Relaxed);
        self.slice_over.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn count_goroutines(&self, change: isize) {
        self.live.store(self.live.load(Relaxed) + change, Relaxed);
    }

    /// From here on the world can stop, and the P can be taken, without the M's help.
    pub(super) fn go_away(&self, in_syscall: bool) -> Absence {
        self.absences.set(self.absences.get() + 2);
        let absence = self.absences.get() + u64::from(in_syscall);
        self.away.store(absence, Release);
        Absence(absence)
    }

    pub(super) fn absence(&self) -> Option<Absence> {
        Some(self.away.load(SeqCst)).filter(|&away| away != 0).map(Absence)
    }

    /// The M and whoever would take its P race to end an absence. The winner holds the P.
    pub(super) fn end_absence(&self, absence: Absence) -> bool {
        self.away.compare_exchange(absence.0, 0, SeqCst, SeqCst).is_ok()
    }
}
