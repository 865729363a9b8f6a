//! Stopping the world, and what the collector may ask of it meanwhile.
//!
//! The stopper raises `STOP`, freezes the idle Ps, and waits until every other P is idle or away.
//! An M at a safepoint goes away in place: it keeps its P and its goroutine, so a collection changes
//! no one's turn. An M that comes back checks for `STOP` before it touches anything; that check and
//! the stopper's look at the P are both SeqCst, so one of them sees the other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU8};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{hint, iter, thread};

use super::absence::Absence;
use super::{Goroutine, MAX_PROCS, Machine, Processor, Scheduler, Seam};
use crate::Instance;
use crate::heap::Caches;
use crate::trace::{Queue, What};

const STOP: u8 = 1;
const COLLECT: u8 = 2;
const END: u8 = 4;
/// A host has posted an errand.
const ERRAND: u8 = 8;
/// How often to test a condition before giving up the core. Most stops are over in microseconds.
const SPINS: u32 = 1_000;

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Stops {
    requests: AtomicU8,
    /// Held to change `STOP`. It counts the Ms that wait for `restarted`.
    waiting: Mutex<usize>,
    restarted: Condvar,
    /// Nanoseconds spent stopped.
    total: AtomicI64,
}

impl Stops {
    #[inline]
    pub fn pending(&self) -> bool {
        self.requests.load(SeqCst) != 0
    }

    pub fn request_errand(&self) {
        self.requests.fetch_or(ERRAND, SeqCst);
    }

    pub fn has_errand(&self) -> bool {
        self.requests.load(SeqCst) & ERRAND != 0
    }

    pub fn end(&self) {
        self.requests.fetch_or(END, SeqCst);
        let _waiting = self.waiting.lock().unwrap();
        self.restarted.notify_all();
    }

    /// A clock that stands still while the world does, and gives no reading then.
    pub fn running_time(&self, seam: &Seam) -> Option<i64> {
        let now = seam.now();
        (self.requests.load(SeqCst) & STOP == 0).then(|| now - self.total.load(Relaxed))
    }

    /// Waits until the world runs, and keeps it from stopping until the guard is dropped. The M holds
    /// no P, or is away from it.
    pub fn hold_off(&self, m: &Machine) -> MutexGuard<'_, usize> {
        let stopped = || self.requests.load(SeqCst) & (STOP | END) == STOP;
        (0..SPINS).take_while(|_| stopped()).for_each(|_| hint::spin_loop());
        let mut waiting = self.waiting.lock().unwrap();
        *waiting += 1;
        waiting = self.restarted.wait_while(waiting, |_| stopped()).unwrap();
        *waiting -= 1;
        if self.requests.load(SeqCst) & END != 0 {
            drop(waiting);
            m.forget_processor();
            m.leave();
        }
        waiting
    }
}

impl Scheduler {
    /// Asks every M to stop, unless someone else has.
    pub(super) fn begin_stop(&self) -> bool {
        let waiting = self.stops.waiting.lock().unwrap();
        let is_first = self.stops.requests.fetch_or(STOP, SeqCst) & STOP == 0;
        drop(waiting);
        if is_first {
            self.idle.set_frozen(true);
        }
        is_first
    }

    /// Has `Heap::collect` called at the next safepoint.
    pub fn request_collection(&self) {
        self.stops.requests.fetch_or(COLLECT, SeqCst);
    }

    /// Takes a P from an M that is away, and says whether it got there first.
    pub(super) fn handoffp(&self, p: &Processor, absence: Absence) -> bool {
        self.idle.retake(p.id, || {
            let won = p.away.end(absence);
            if won {
                p.vacate();
            }
            won
        })
    }
}

impl Machine {
    /// Lets the world stop, collects garbage or leaves the instance, as requested. `g` is the
    /// goroutine that the M is in a native for. The M may hold another P afterwards.
    #[inline]
    pub(super) fn safepoint(&self, g: Option<&Goroutine>) {
        let (scheduler, p) = (self.scheduler(), self.processor());
        if scheduler.stops.pending() || scheduler.loan.is_with(p.id) != p.solo.get() {
            self.serve_requests(g);
        }
    }

    #[cold]
    fn serve_requests(&self, g: Option<&Goroutine>) {
        let stops = &self.scheduler().stops;
        loop {
            match stops.requests.load(SeqCst) {
                0 => return self.settle_solo(g),
                requests if requests & (STOP | END) == 0 => {
                    self.try_stop_the_world(|world| {
                        let taken = stops.requests.fetch_and(!(COLLECT | ERRAND), SeqCst);
                        if taken & COLLECT != 0 {
                            self.instance.heap().collect(world);
                        }
                        if let Some(hosting) = self.instance.hosting.get() {
                            hosting.run_errands(world);
                        }
                    });
                }
                _ => {
                    let absence = self.processor().away.begin(false);
                    drop(stops.hold_off(self));
                    self.come_back(absence, g);
                }
            }
        }
    }

    /// `g` is the goroutine that the M is in a native for.
    pub(super) fn stop_the_world<T>(
        &self,
        g: Option<&Goroutine>,
        action: impl FnOnce(&mut World) -> T,
    ) -> T {
        let mut action = Some(action);
        loop {
            self.safepoint(g);
            let once = |world: &mut World| action.take().expect("it succeeds once")(world);
            if let Some(result) = self.try_stop_the_world(once) {
                self.settle_solo(g);
                return result;
            }
        }
    }

    /// Fails if another M is first.
    fn try_stop_the_world<T>(&self, action: impl FnOnce(&mut World) -> T) -> Option<T> {
        let (scheduler, seam) = (self.scheduler(), &self.instance.seam);
        let stops = &scheduler.stops;
        if !scheduler.begin_stop() {
            return None;
        }
        let start = seam.now();
        self.processor().solo.stop();
        self.wait_for_others(|| scheduler.processors().filter_map(|p| p.away.current()).count());

        let result =
            crate::bind::abort_on_panic(|| action(&mut World { instance: self.instance, m: self }));

        stops.total.fetch_add(seam.now() - start, Relaxed);
        scheduler.idle.set_frozen(false);
        let waiting = stops.waiting.lock().unwrap();
        stops.requests.fetch_and(!STOP, SeqCst);
        if *waiting != 0 {
            stops.restarted.notify_all();
        }
        drop(waiting);
        self.instance.wakep_if_needed();
        Some(result)
    }

    /// Waits until each other P is idle or among those that `excused` counts.
    fn wait_for_others(&self, excused: impl Fn() -> usize) {
        if self.instance.simulation().is_some() {
            return;
        }
        let scheduler = self.scheduler();
        // Idle Ps first: they stay idle, so none is counted twice.
        self.prod_others_until(|| {
            scheduler.idle.idle_processors() + excused() + 1 == scheduler.procs()
        });
    }

    /// Keeps asking the other Ps' goroutines to come to a safepoint.
    pub(super) fn prod_others_until(&self, done: impl Fn() -> bool) {
        let scheduler = self.scheduler();
        for attempt in (0u32..).take_while(|_| !done()) {
            if self.instance.has_ended() {
                self.leave();
            }
            if attempt.is_multiple_of(SPINS / 10) || attempt > SPINS {
                let others = scheduler.processors().filter(|p| p.id != self.processor().id);
                others.filter_map(Processor::current).for_each(Goroutine::poison);
            }
            if attempt < SPINS {
                hint::spin_loop()
            } else {
                thread::sleep(Duration::from_micros(10))
            }
        }
    }

    /// Puts `procs` Ps in service, and leaves this M with P0. No other M may hold one.
    pub(super) fn procresize(&self, procs: usize) {
        let (scheduler, procs) = (self.scheduler(), procs.min(MAX_PROCS));
        let simulated = self.instance.simulation().is_some();
        if simulated {
            self.vacate_others();
        }
        let g = self.processor().current();
        self.releasep();
        scheduler.procs.store(procs, SeqCst);
        scheduler.idle.resize(if simulated { 1 } else { procs });
        self.acquirep(0);
        if simulated {
            self.hop(0);
        }
        for retired in scheduler.all_processors().filter(|p| p.id >= procs) {
            let queued = iter::from_fn(|| {
                retired.queue.take_next(true).or_else(|| retired.queue.take(true))
            });
            let queued = queued.inspect(|g| self.trace(g, || What::Put(Queue::Global)));
            scheduler.global.with(|queue| queue.extend(queued));
            self.processor().timers.adopt(&retired.timers);
        }
        self.processor().set_current(g);
        self.settle_solo(g);
    }
}

impl Instance {
    pub(crate) fn gomaxprocs(&self) -> usize {
        let wanted = &self.scheduler.wanted_procs;
        if wanted.load(Relaxed) == 0 {
            let set = std::env::var("GOMAXPROCS").ok().and_then(|text| text.parse().ok());
            wanted.store(set.filter(|&procs| procs > 0).unwrap_or_else(|| self.cpus()), Relaxed);
        }
        wanted.load(Relaxed)
    }
}

impl Goroutine {
    /// Has `Heap::collect` called at the next poll, prologue or switch.
    pub fn request_collection(&self) {
        self.instance().scheduler.request_collection();
        self.poison();
    }

    /// Runs `action` with the world stopped. The native's arguments stay alive.
    pub fn stop_the_world<T>(&self, action: impl FnOnce(&mut World) -> T) -> T {
        self.machine().stop_the_world(Some(self), action)
    }

    pub(crate) fn set_gomaxprocs(&self, procs: usize) {
        let (m, scheduler) = (self.machine(), &self.instance().scheduler);
        if !scheduler.sysmon.has_started() {
            return scheduler.wanted_procs.store(procs, Relaxed);
        }
        self.stop_the_world(|_| {
            m.wait_for_others(|| {
                for p in scheduler.processors() {
                    p.away.current().map(|absence| scheduler.handoffp(p, absence));
                }
                0
            });
            scheduler.wanted_procs.store(procs, Relaxed);
            m.procresize(procs);
        });
    }
}

/// Proof that no other M runs Go code or touches the heap.
pub struct World<'a> {
    pub instance: &'a Instance,
    m: &'a Machine,
}

impl World<'_> {
    pub(super) fn machine(&self) -> &Machine {
        self.m
    }

    /// Every P's allocation caches.
    pub fn caches(&mut self) -> impl Iterator<Item = &mut Caches> {
        // SAFETY: their Ms are stopped, and each is lent once.
        self.instance.scheduler.all_processors().map(|p| unsafe { &mut *p.caches.as_ptr() })
    }

    /// How many parts the scheduler's roots come in.
    pub fn root_jobs(&self) -> usize {
        self.instance.scheduler.pool.slabs() + 1
    }

    /// Shows `visit` every word that may be a pointer in one part. Any one thread may take a part.
    pub fn scan_roots(&self, job: usize, mut visit: impl FnMut(&[usize])) {
        let scheduler = &self.instance.scheduler;
        match job.checked_sub(1) {
            // SAFETY: the world is stopped.
            Some(slab) => scheduler.pool.slab(slab).for_each(|g| unsafe { g.scan(&mut visit) }),
            None => scheduler.processors().for_each(|p| p.timers.scan(&mut visit)),
        }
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
        self.instance.scheduler.crew.run(self.instance, self.workers() - 1, work);
    }

    /// Records a collection that began at `start` on the scheduler's clock.
    pub(crate) fn trace_collection(&self, start: i64) {
        let pause = self.instance.seam.now() - start;
        self.instance.trace_runtime(self.m.processor_id(), What::Collect { pause });
    }

    /// Starts a goroutine on a `func()` of package runtime.
    pub fn spawn(&self, function: &str) {
        self.m.start_function(self.instance.program().library_function("runtime", function));
    }
}
