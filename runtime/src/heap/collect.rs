//! One collection, from the stopped world to the next goal.
//!
//! 1. Every P gives up its spans and pages.
//! 2. *Mark* all that the package-level variables, the stacks and the timers lead to.
//! 3. Find the objects whose finalizers are due, and mark what those will need.
//! 4. *Sweep*: free the spans without a mark, and list those that have free slots.
//! 5. Set the next goal, and give back the memory that it will not need.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use super::Heap;
use super::arena::Index;
use super::caches::{Census, Tally};
use super::classes::{PAGE, class_of};
use super::mark::{Marker, Pool};
use super::pacer::Basis;
use super::pages::Pages;
use super::scavenger::Watch;
use crate::profile::Activity;
use crate::scheduler::World;
use crate::stack::Scanner;

/// With less than this to scan, waking other threads costs more than they save.
const PARALLEL_BYTES: usize = 256 << 10;
pub const REMEMBERED_PAUSES: usize = 256;

/// What collections leave for the next one, and for `runtime.ReadMemStats`.
#[derive(Default)]
pub struct History {
    pub basis: Basis,
    /// All that was allocated before the last collection, and what of it survived.
    pub allocated: Tally,
    pub survived: Tally,
    pub allocated_by_class: Census,
    pub survived_by_class: Census,
    /// The surviving bytes that can hold pointers.
    scanned: usize,
    /// How many collections the program has asked for.
    pub forced: u32,
    pub paused: Duration,
    /// The length and end of recent pauses. Collection n is at n modulo [`REMEMBERED_PAUSES`].
    pub pauses: Vec<(Duration, SystemTime)>,
    pub watch: Watch,
}

impl Heap {
    pub fn collect(&self, world: &mut World) {
        // When the pacer collects is no part of a seeded run's schedule, so it must not show.
        let holds_weak = world.instance.simulation().is_some();
        self.run_collection(world, holds_weak);
    }

    pub(super) fn run_collection(&self, world: &mut World, holds_weak: bool) {
        assert!(std::ptr::eq(self, world.instance.heap()), "another instance's world is stopped");

        // The pause is real time, even in a seeded run. The trace goes by the instance's clock.
        let start = Instant::now();
        let began = world.instance.clock.now();
        let mut history = self.history();
        for caches in world.caches() {
            history.allocated_by_class += caches.allocated_by_class();
            history.allocated += caches.flush();
        }

        let before = self.pacer.size.load(Relaxed);
        let likely_work = (history.scanned + history.basis.stacks).max(before / 64);
        let parallel = world.workers() > 1 && (likely_work >= PARALLEL_BYTES || self.pacer.stress);
        let mark_all = |index: &Index| {
            if holds_weak {
                self.finalizers().weak.hold(Marker::new(index, None));
            }
            let stacks = mark(world, index, parallel);
            if let Some(detector) = &world.instance.detector {
                detector.note_collection(|object| index.is_unmarked(object));
            }
            world.instance.trace_deaths(|object| index.is_unmarked(object));
            stacks
        };
        // SAFETY: the world is stopped, and every cache is flushed.
        Activity::Collect.during(|| unsafe { self.mark_and_sweep(&mut history, mark_all) });

        let pause = start.elapsed();
        history.record(pause);
        world.trace_collection(began);
        self.collections.fetch_add(1, Relaxed);
        if self.pacer.trace {
            let Basis { live, stacks, collections, .. } = history.basis;
            let line = format!(
                "gc {collections}: {:.3} ms, {}->{} KB, {} KB goal, {} KB stacks, {} P\n",
                pause.as_secs_f64() * 1e3,
                before >> 10,
                live >> 10,
                self.pacer.goal.load(Relaxed) >> 10,
                stacks >> 10,
                if parallel { world.workers() } else { 1 },
            );
            // A closed standard error is no reason to stop the program.
            let _ = world.instance.write(2, line.as_bytes());
        }

        world.enforce_heap_limit(history.basis.live + history.basis.stacks);
        // When the pacer collects is no part of a seeded run's schedule.
        if world.instance.simulation().is_none() {
            self.plan_scavenge(world, &mut history, pause);
            self.start_finalizers(world);
        }
    }

    pub(super) fn start_finalizers(&self, world: &World) {
        if self.finalizers().needs_runner() {
            world.start_finalizer_runner();
        }
    }

    /// `mark` marks from the program's roots, and returns how many bytes of stack it saw.
    ///
    /// # Safety
    /// Nobody else uses the heap, and every P's caches are flushed.
    pub(super) unsafe fn mark_and_sweep(
        &self,
        history: &mut History,
        mark: impl FnOnce(&Index) -> usize,
    ) {
        let mut pages = self.pages();
        let used_before = pages.used;
        // SAFETY: nobody else uses the heap, and the index is not used after the sweep.
        let index = unsafe { pages.prepare_to_mark() };
        let stacks = mark(&index);

        let mut finalizers = self.finalizers();
        drop(finalizers.settle(&index));
        let foreign: usize = finalizers.foreign.iter().map(|foreign| foreign.size).sum();

        // SAFETY: marking is over, nobody else uses the heap, and no cache has a span or a run.
        let statics = unsafe { self.sweep(&mut pages, history) };

        let live = history.survived.bytes + foreign;
        history.basis = Basis { live, statics, stacks, collections: history.basis.collections + 1 };
        self.pacer.size.store(live, Relaxed);
        self.pacer.set_goal(history.basis);

        // Memory that was needed lately is likely to be needed again, and faulting it back in is
        // dear, so what is kept shrinks over several collections.
        let goal = self.pacer.goal.load(Relaxed) / PAGE;
        let wanted =
            (goal + goal / 8).max(pages.likely_need(used_before)).max(pages.retained / 8 * 7);
        pages.retained = wanted.min(self.pacer.ceiling(stacks) / PAGE);
        pages.release_excess();
    }

    /// Returns how many bytes survive in static spans.
    ///
    /// # Safety
    /// As for [`Self::mark_and_sweep`], and marking has just ended.
    unsafe fn sweep(&self, pages: &mut Pages, history: &mut History) -> usize {
        let mut statics = 0;
        history.survived = Tally::default();
        history.survived_by_class = Census::default();
        history.scanned = 0;
        // SAFETY: only an allocating P reads the lists, and none runs.
        let partial = unsafe { &mut *self.partial.get() };
        partial.clear();

        let keep = |span: &mut super::Span| {
            // SAFETY: every span was lent marks for this collection, and marking is over.
            let objects = unsafe { span.sweep(self.pacer.stress) };
            let class = class_of(span.slot_size);
            let bytes =
                objects * if class.is_some() { span.slot_size } else { span.pages() * PAGE };
            history.survived += Tally { objects, bytes };
            if let Some(class) = class {
                history.survived_by_class.0[class] += objects;
            }
            history.scanned += if span.has_pointers { bytes } else { 0 };
            statics += if span.is_static { bytes } else { 0 };

            let is_partial = 0 < objects && objects < span.slots();
            if is_partial && let Some(class) = class {
                let kind = span.pattern.kind(class);
                partial.resize_with(partial.len().max(kind + 1), AtomicPtr::default);
                span.next = *partial[kind].get_mut();
                *partial[kind].get_mut() = span;
            }
            objects > 0
        };
        // SAFETY: nobody else uses the heap, and the flush has taken every P's run.
        unsafe { pages.sweep(keep) };
        statics
    }
}

/// Marks from the globals and the scheduler's roots, and returns the size of the latter.
fn mark(world: &World, index: &Index, parallel: bool) -> usize {
    let pool = Pool::default();
    // Both are Relaxed: one only deals out numbers, and the other is read after the workers have left.
    let next_job = AtomicUsize::new(0);
    let stacks = AtomicUsize::new(0);

    let work = |worker: usize| {
        let mut marker = Marker::new(index, parallel.then_some(&pool));
        if worker == 0 {
            for (offset, layout) in world.instance.program().globals() {
                // SAFETY: the program keeps a variable with this layout there.
                unsafe { marker.variable(world.instance.globals() as usize + offset, layout) };
            }
        }

        let is_stressed = world.instance.heap().pacer.stress;
        let mut scanner = Scanner::new(world.instance.program(), is_stressed);
        loop {
            let job = next_job.fetch_add(1, Relaxed);
            if job >= world.root_jobs() {
                break;
            }
            // SAFETY: the counter gives each job to one worker.
            let bytes = unsafe { world.scan_roots(job, &mut scanner, |word| marker.root(word)) };
            stacks.fetch_add(bytes, Relaxed);
            marker.drain();
        }
        marker.finish();
    };

    if parallel {
        world.parallel(&work)
    } else {
        work(0)
    }
    stacks.load(Relaxed)
}

impl History {
    fn record(&mut self, pause: Duration) {
        self.paused += pause;
        let entry = (pause, SystemTime::now());
        match self.pauses.get_mut((self.basis.collections - 1) % REMEMBERED_PAUSES) {
            Some(oldest) => *oldest = entry,
            None => self.pauses.push(entry),
        }
    }
}
