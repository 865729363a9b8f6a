//! Stopping the world, and what may be done meanwhile.
//!
//! ```text
//!     stopper:   raise STOP, freeze   preempt the others until   work   thaw, clear STOP
//!                the idle list        each P is idle or away
//!     running M:        poll -> safepoint -> away ................................ come back
//!     M in a system call:   away all along ...... returns -> safepoint -> away ... come back
//! ```
//!
//! An M at a safepoint goes away in place: it keeps its P and its goroutine. Go takes every P away
//! and deals them out again, and so shuffles the goroutines; here a collection changes no one's turn.
//!
//! An M that comes back checks for `STOP` before it touches anything. That check and the stopper's
//! look at the P are both SeqCst, so one of them sees the other.
//!
//! `machine::safepoint` has both sides' code, and [`requests`] the word that they share.

pub(crate) mod leaks;
pub(super) mod requests;
pub(super) mod resize;
mod stuck;
pub(super) mod workers;

use super::goroutine::{roots, spawn};
use super::{Machine, Solo, Status};
use crate::heap::Caches;
use crate::stack::Scanner;
use crate::trace::What;
use crate::{EntryPoint, Instance};

/// Proof that no other M runs Go code or touches the heap.
pub struct World<'a> {
    pub instance: &'a Instance,
    m: &'a Machine,
}

impl<'a> World<'a> {
    /// # Safety
    /// Every P but `m`'s is idle or away, and stays so while the result lives.
    pub(super) unsafe fn assume_stopped(m: &'a Machine) -> World<'a> {
        World { instance: m.instance, m }
    }

    /// The M that has stopped it.
    pub(crate) fn machine(&self) -> &Machine {
        self.m
    }

    pub(super) fn solo(&self) -> Solo {
        // SAFETY: no other M holds a P, and only those that do touch what goroutines share.
        unsafe { Solo::assume() }
    }

    /// Every P's allocation caches.
    pub fn caches(&mut self) -> impl Iterator<Item = &mut Caches> {
        // SAFETY: their Ms are stopped, and each is lent once while the world is borrowed.
        self.instance.scheduler.all_processors().map(|p| unsafe { &mut *p.caches.as_ptr() })
    }

    /// How many parts the scheduler's roots come in: the timers, and each slab of goroutines.
    pub fn root_jobs(&self) -> usize {
        self.instance.scheduler.pool.slabs() + 1
    }

    /// Shows `mark` every word that may be a pointer in one part, and frees some of its spare stack.
    /// Returns how many bytes of stack the part has in use.
    ///
    /// # Safety
    /// No other thread scans the same part meanwhile.
    pub unsafe fn scan_roots(
        &self,
        job: usize,
        scanner: &mut Scanner,
        mut mark: impl FnMut(usize),
    ) -> usize {
        let Some(slab) = job.checked_sub(1) else {
            self.scan_timers(|timers| timers.iter().copied().for_each(&mut mark));
            return 0;
        };
        let mut bytes = 0;
        for g in self.instance.scheduler.pool.slab(slab) {
            g.stack.trim(matches!(g.status(), Status::Idle | Status::Dead));
            // SAFETY: a goroutine is in one slab, and this thread alone has that.
            bytes += unsafe { roots::scan(g, self, scanner, &mut mark) };
        }
        bytes
    }

    /// Whether many more goroutines have ended than are starting.
    pub(crate) fn has_surplus_goroutines(&self) -> bool {
        self.instance.scheduler.pool.has_surplus()
    }

    /// Returns the memory of `all` ended goroutines, or of those not reused since the last call.
    pub(crate) fn release_goroutines(&self, all: bool) {
        self.instance.scheduler.pool.release(self, all);
    }

    fn scan_timers(&self, mut visit: impl FnMut(&[usize])) {
        for p in self.instance.scheduler.processors() {
            p.timers.scan(self.solo(), &mut visit);
        }
        self.instance.scan_bubbles(self.solo(), visit);
    }

    /// The most threads that [`World::parallel`] uses.
    pub fn workers(&self) -> usize {
        match self.instance.simulation() {
            None => self.instance.gomaxprocs().min(self.instance.cpus()),
            Some(_) => 1,
        }
    }

    /// Runs `work(0)` here, and `work(n)` on each other thread that joins before that returns.
    pub fn parallel(&self, work: &(dyn Fn(usize) + Sync)) {
        self.instance.scheduler.workers.run(self.instance, self.workers() - 1, work);
    }

    /// Records a collection that began at `start` on the scheduler's clock.
    pub(crate) fn trace_collection(&self, start: i64) {
        let pause = self.instance.clock.now() - start;
        self.instance.trace_runtime(self.m.processor_id(), What::Collect { pause });
    }

    /// Starts the goroutine that runs finalizers.
    pub(crate) fn start_finalizer_runner(&self) {
        let program = self.instance.program();
        let code = program.library_function("runtime", "runFinalizers");
        // SAFETY: package runtime declares it as a plain `func()`.
        spawn::start_function(self.m, unsafe { EntryPoint::new(program, code) });
    }
}
