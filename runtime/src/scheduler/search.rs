//! What an M does when its own P has nothing to run.
//!
//! Moving a goroutine to another core costs microseconds of cache misses, and most woken goroutines
//! run where they are in far less. So a thief takes only what it has seen waiting on two looks in a
//! row. While other Ps keep switching, one searcher stays on, napping between looks: as long as it
//! counts as searching, a `goready` costs them one load and never a system call.
//!
//! Where the work is [coarse](super::grain), even a short wait for a core is a loss, and a nap would hide
//! every goroutine that waits for less. So the searcher first *stalks*: it looks in quick succession.
//!
//! Go steals at first sight and then sleeps, so a pair of goroutines that pass a value back and forth
//! keep waking a thread that finds nothing.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{hint, thread};

use smallvec::{SmallVec, smallvec};

use super::grain::Grain;
use super::run_queue::Glimpse;
use super::{Goroutine, Machine, Processor};
use crate::trace::What;

/// Between the first looks, which spin. Times are in nanoseconds.
const PATIENCE: i64 = 4_000;
const SPINNING_LOOKS: u64 = 4;
/// Between later looks. The kernel's timer slack adds 50 µs.
const NAP: Duration = Duration::from_micros(5);
/// While work is coarse: between looks, and how long they go on at first and after each nap.
const GLANCE: i64 = 400;
const FIRST_STALK: i64 = 30_000;
const LATER_STALK: i64 = 3_000;
/// A P that switches more often than this spends much of its time on atomic instructions.
const HECTIC: i64 = 5_000;
/// A theft that keeps its M busy for less was not worth it.
const WORTHWHILE: i64 = 10_000;
/// A collision at a mutex scores a point if it comes this soon after the M's last one. A later one
/// takes a quarter of the points away.
const RAPID: i64 = 3_000;
const SATURATED: u32 = 12;

/// How an M has fared beside the others.
#[derive(Default)]
pub struct Record {
    last_theft: Cell<i64>,
    last_collision: Cell<i64>,
    collisions: Cell<u32>,
    grain: RefCell<Grain>,
}

impl Record {
    fn collided_lately(&self, now: i64) -> bool {
        now - self.last_collision.get() < RAPID
    }
}

#[derive(Clone, Copy)]
struct Sighting {
    queue: Glimpse,
    switches: u32,
    when: i64,
}

enum Outcome {
    Found(&'static Goroutine),
    /// Something needs the attention of `find_runnable`.
    Return,
    Nothing,
}

impl Machine {
    /// Looks at the global queue, the poller and other Ps, and then sleeps. If it returns a goroutine, the M
    /// holds the P that it came with.
    #[inline(never)]
    pub(super) fn find_elsewhere(&self) -> Option<&'static Goroutine> {
        if let Some(g) = self.globrunqget(usize::MAX) {
            return Some(g);
        }
        if self.instance.simulation().is_some() {
            return self.steal_at_once();
        }
        self.processor().set_current(None);
        if self.netpoll() || self.await_next_call() {
            return None;
        }
        let heap = self.instance.heap();
        if self.instance.seam.reached(heap.next_scavenge()) {
            self.stop_the_world(None, |world| heap.scavenge(world));
            return None;
        }
        match self.search() {
            Outcome::Found(g) => return Some(g),
            Outcome::Return => {}
            Outcome::Nothing => self.stopm(),
        }
        None
    }

    /// This P's ring, which was empty, holds the rest of what came with `g`.
    pub(super) fn trace_theft(&self, g: &'static Goroutine, victim: usize) {
        self.trace_all(|note| {
            let stolen = self.processor().queue.entries().chain([g]);
            stolen.for_each(|g| note(g, What::Steal { victim }));
        });
    }

    pub(super) fn stop_searching(&self) {
        self.searching.set(false);
        self.scheduler().idle.stop_searching();
        self.instance.wakep_if_needed();
    }

    /// Notes that a goroutine met a locked mutex. Says whether that happens so often here that the
    /// program would be faster on one P, in which case the goroutine should park without spinning.
    pub(crate) fn collide(&self) -> bool {
        let record = &self.record;
        let (soon, score) =
            (record.collided_lately(self.instance.seam.now()), record.collisions.get());
        record.collisions.set(if soon { (score + 1).min(2 * SATURATED) } else { score * 3 / 4 });
        record.collisions.get() >= SATURATED
    }

    #[inline]
    pub(crate) fn note_lock_wait(&self) {
        self.record.grain.borrow_mut().note_lock_wait();
    }

    pub(crate) fn end_collision(&self) {
        self.record.last_collision.set(self.instance.seam.now());
    }

    fn search(&self) -> Outcome {
        let scheduler = self.scheduler();
        let (idle, procs) = (&scheduler.idle, scheduler.procs());
        if procs == 1 {
            return Outcome::Nothing;
        }
        if !self.searching.get() {
            // More searchers than half the busy Ps would only get in each other's way.
            if 2 * idle.searching() >= procs - idle.idle_processors() {
                return Outcome::Nothing;
            }
            self.searching.set(true);
            idle.start_searching();
        }
        self.processor().solo.stop();
        let (seam, record) = (&self.instance.seam, &self.record);
        let now = seam.now();
        let saturated = record.collided_lately(now) && record.collisions.get() >= SATURATED;
        let wary = saturated || now - record.last_theft.get() < WORTHWHILE;
        let mut search = Search { m: self, seen: smallvec![None; procs], wary, has_lent: false };
        let outcome = search.run().break_value().unwrap_or(Outcome::Nothing);
        search.recall();
        if let Outcome::Found(_) = outcome {
            record.last_theft.set(seam.now());
        }
        outcome
    }
}

struct Search<'a> {
    m: &'a Machine,
    seen: SmallVec<[Option<Sighting>; 16]>,
    /// The last theft did not pay, so this time a goroutine has to wait through a nap.
    wary: bool,
    has_lent: bool,
}

/// What one look at every P showed.
#[derive(Default)]
struct Survey<'a> {
    /// Some P has a queue, or has switched.
    lively: bool,
    /// One that could use the right to run solo.
    hectic: Option<&'a Processor>,
}

impl<'a> Search<'a> {
    fn run(&mut self) -> ControlFlow<Outcome> {
        let (m, scheduler) = (self.m, self.m.scheduler());
        let (idle, seam) = (&scheduler.idle, &m.instance.seam);
        for look in 1_u64.. {
            let now = seam.now();
            let Survey { mut lively, hectic } = self.look(now)?;
            let is_coarse = m.record.grain.borrow_mut().is_coarse(scheduler, now);
            if is_coarse {
                lively |= self.stalk(now, look == 1)?;
            }
            let watches = lively && idle.searching() == 1;
            let spins = !is_coarse && look < SPINNING_LOOKS && !(self.wary && watches);
            if spins && (lively || !self.is_alone()) {
                self.spin_until(now + PATIENCE);
            } else if watches {
                match hectic {
                    Some(p) if scheduler.loan.is_with(p.id) => {}
                    Some(p) => self.lend(p),
                    None => self.recall(),
                }
                idle.nap(NAP);
            } else {
                break;
            }
            self.look_elsewhere()?;
        }
        ControlFlow::Continue(())
    }

    /// Looks in quick succession for a while, and says whether any P was lively.
    fn stalk(&mut self, mut now: i64, is_first: bool) -> ControlFlow<Outcome, bool> {
        let (mut lively, end) = (false, now + if is_first { FIRST_STALK } else { LATER_STALK });
        while now < end && !self.is_alone() {
            // If the victim's thread shares this core, a long spin would only hold it up.
            if is_first {
                thread::yield_now();
            }
            self.spin_until(now + GLANCE);
            now = self.m.instance.seam.now();
            self.look_elsewhere()?;
            lively |= self.look(now)?.lively;
        }
        ControlFlow::Continue(lively)
    }

    /// Whether no P runs a goroutine.
    fn is_alone(&self) -> bool {
        let scheduler = self.m.scheduler();
        scheduler.idle.idle_processors() + scheduler.idle.searching() >= scheduler.procs()
    }

    fn spin_until(&self, end: i64) {
        while self.m.instance.seam.now() < end {
            hint::spin_loop();
        }
    }

    /// Looks at requests to stop, the poller and the global queue.
    fn look_elsewhere(&mut self) -> ControlFlow<Outcome> {
        let (m, scheduler) = (self.m, self.m.scheduler());
        if scheduler.stops.pending() || m.netpoll() {
            return ControlFlow::Break(Outcome::Return);
        }
        if scheduler.global.is_empty() {
            return ControlFlow::Continue(());
        }
        self.recall();
        ControlFlow::Break(m.globrunqget(usize::MAX).map_or(Outcome::Return, Outcome::Found))
    }

    fn look(&mut self, now: i64) -> ControlFlow<Outcome, Survey<'a>> {
        let (m, mut survey) = (self.m, Survey::default());
        for id in m.processor().dice.round(self.seen.len()) {
            let Some(p) = m.scheduler().processors[id].get() else { continue };
            if p.timers.earliest() <= now {
                self.recall();
                m.fire_timers(p);
                return ControlFlow::Break(Outcome::Return);
            }
            let sighting = Sighting {
                queue: p.queue.glimpse(),
                switches: p.switches.load(Relaxed),
                when: now,
            };
            let earlier = self.seen[id].replace(sighting);
            if let Some(g) = earlier.and_then(|earlier| self.runqsteal(p, earlier, sighting)) {
                m.trace_theft(g, id);
                return ControlFlow::Break(Outcome::Found(g));
            }
            let earlier = earlier.unwrap_or(sighting);
            let switches = i64::from(sighting.switches.wrapping_sub(earlier.switches));
            let lively = switches > 0 || !sighting.queue.is_empty();
            survey.lively |= lively;
            if lively
                && (self.wary || switches * HECTIC > now - earlier.when)
                && p.current().is_some()
            {
                survey.hectic = Some(p);
            }
        }
        ControlFlow::Continue(survey)
    }

    /// Steals from `victim` if some goroutine has waited there from one sighting to the next.
    fn runqsteal(
        &mut self,
        victim: &Processor,
        earlier: Sighting,
        now: Sighting,
    ) -> Option<&'static Goroutine> {
        if now.queue.lingers_since(earlier.queue) {
            self.recall();
            self.m.processor().queue.steal(&victim.queue)
        } else if now.switches == earlier.switches && earlier.queue.runnext != 0 {
            self.recall();
            victim.queue.take_next(false)
        } else {
            None
        }
    }

    /// Lets `p` run solo if no other P is held but this M's, which from now on only looks.
    fn lend(&mut self, p: &Processor) {
        let scheduler = self.m.scheduler();
        if scheduler.idle.if_idle(scheduler.procs() - 2, || scheduler.loan.grant(p.id)) {
            self.has_lent = true;
            p.current().inspect(|g| g.poison());
        }
    }

    /// Comes before anything but looking.
    fn recall(&mut self) {
        if std::mem::take(&mut self.has_lent) {
            self.m.recall_solo();
        }
    }
}
