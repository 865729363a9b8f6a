//! What an M does when its own P has nothing to run: work stealing.
//!
//! Go steals at first sight and then sleeps, so a pair of goroutines that pass a value back and forth
//! keep waking a thread that finds nothing, or that separates them.
//!
//! Moving a goroutine to another core costs microseconds of cache misses, and most woken goroutines
//! run where they are in far less. So here a thief takes only what it has seen waiting on two looks
//! in a row. While other Ps keep switching, one searcher stays on as the *watcher*, napping between
//! looks: as long as it counts as searching, a `goready` costs them one load and never a system call.
//!
//! Where the work is [coarse](granularity), even a short wait for a core is a loss, and a nap would
//! hide every goroutine that waits for less. So there each look is followed by a *burst* of quick ones.
//!
//! ```text
//!     fine work:     look spin look spin look spin look  nap  look  nap  look ...
//!     coarse work:   look |||||||||||||||||||||||||||||  nap  look|||  nap  look||| ...
//! ```
//!
//! The search ends with a theft, or when no P is active any more. While the program is
//! [narrowed](narrowing) to one P, the watcher only stands by. [`policy`] has the numbers.

mod granularity;
mod history;
mod narrowing;
mod policy;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::Ordering::Relaxed;
use std::{hint, mem, thread};

pub use history::History;
pub use narrowing::{Experiment, Narrowing};
use smallvec::{SmallVec, smallvec};

use super::processor::run_queue::Sample;
use super::simulation::processors;
use super::{Goroutine, Machine, Processor};
use crate::trace::What;

/// Looks at the global queue, the poller and other Ps, and then sleeps. If it returns a goroutine, the
/// M still holds the same P. If not, the caller starts its round again.
#[inline(never)]
pub(super) fn find_elsewhere(m: &Machine) -> Option<&'static Goroutine> {
    if let Some(g) = m.globrunqget(usize::MAX) {
        return Some(g);
    }
    if m.instance.simulation().is_some() {
        return processors::steal_at_once(m);
    }

    m.processor().set_current(None);
    if m.netpoll() {
        return None;
    }
    if let Some(hosting) = m.instance.hosting.get()
        && hosting.await_next_call(m)
    {
        return None;
    }

    // A P with nothing to do is the one to return memory to the system.
    let heap = m.instance.heap();
    if m.instance.clock.reached(heap.next_scavenge()) {
        m.stop_the_world(None, |world| heap.scavenge(world));
        return None;
    }

    match search(m) {
        Outcome::Found(g) => return Some(g),
        Outcome::StartOver => {}
        Outcome::Nothing => m.stopm(),
    }
    None
}

/// Records the theft of `g`. This P's ring, which was empty, holds the rest of what came with it.
pub(super) fn trace_theft(m: &Machine, g: &'static Goroutine, victim: usize) {
    m.trace_all(|note| {
        for stolen in m.processor().queue.entries().chain([g]) {
            note(stolen, What::Steal { victim });
        }
    });
}

enum Outcome {
    Found(&'static Goroutine),
    /// Something needs the attention of `find_runnable`.
    StartOver,
    Nothing,
}

fn search(m: &Machine) -> Outcome {
    let idle = &m.scheduler().idle;
    let procs = m.scheduler().procs();
    if procs == 1 {
        return Outcome::Nothing;
    }
    if !m.searching.get() {
        // More searchers than half the busy Ps would only get in each other's way.
        if 2 * idle.searching() >= procs - idle.idle_processors() {
            return Outcome::Nothing;
        }
        m.searching.set(true);
        idle.start_searching();
    }
    m.processor().solo.clear();

    let clock = &m.instance.clock;
    let is_cautious = m.history.advises_caution(clock.now());
    let mut search = Search { m, last_seen: smallvec![None; procs], is_cautious, has_lent: false };
    let outcome = search.run().break_value().unwrap_or(Outcome::Nothing);
    search.recall_loan();

    if let Outcome::Found(_) = outcome {
        m.history.note_theft(clock.now());
    }
    outcome
}

/// One M's search. Its methods `Break` with the outcome as soon as there is one.
struct Search<'a> {
    m: &'a Machine,
    /// By the id of the P.
    last_seen: SmallVec<[Option<Sighting>; 16]>,
    /// The last theft did not pay, so this time a goroutine has to wait through a nap.
    is_cautious: bool,
    /// Whether this M has let another P run solo, and so may only look.
    has_lent: bool,
}

/// What one look at one P showed.
#[derive(Clone, Copy)]
struct Sighting {
    queue: Sample,
    switches: u32,
    when: i64,
}

/// What one look at every P showed.
#[derive(Default)]
struct Survey<'a> {
    /// Whether some P has a queue, or has switched since the last look.
    is_active: bool,
    /// A P that would gain from running solo.
    borrower: Option<&'a Processor>,
}

impl<'a> Search<'a> {
    fn run(&mut self) -> ControlFlow<Outcome> {
        let m = self.m;
        let scheduler = m.scheduler();
        for look in 1_u64.. {
            self.stand_by()?;
            let now = m.instance.clock.now();
            let Survey { mut is_active, borrower } = self.look(now)?;
            let is_coarse = m.history.is_work_coarse(scheduler, now);
            if is_coarse {
                is_active |= self.burst(now, look == 1)?;
            }

            // Wait for the next look: in a spin at first, and later, as the one watcher, in a nap.
            let is_watcher = is_active && scheduler.idle.searching() == 1;
            let may_spin =
                !is_coarse && look < policy::SPINNING_LOOKS && !(self.is_cautious && is_watcher);
            if may_spin && (is_active || !self.is_alone()) {
                self.spin_until(now + policy::SPIN_INTERVAL);
            } else if is_watcher {
                match borrower {
                    Some(p) => self.lend(p),
                    None => self.recall_loan(),
                }
                scheduler.idle.nap(policy::NAP);
            } else {
                break;
            }

            self.look_elsewhere()?;
        }
        Continue(())
    }

    /// Watches the leader for as long as the program is narrowed to it.
    fn stand_by(&mut self) -> ControlFlow<Outcome> {
        let m = self.m;
        let scheduler = m.scheduler();
        let narrowing = &scheduler.narrowing;
        while let Some(id) = narrowing.leader_beside(m.processor()) {
            let Some(leader) = scheduler.processors[id].get().filter(|p| p.is_running()) else {
                narrowing.end();
                break;
            };
            if scheduler.idle.searching() > 1 {
                return Break(Outcome::Nothing);
            }

            match narrowing.is_on_trial() {
                true => self.recall_loan(),
                false => self.lend(leader),
            }
            scheduler.idle.nap(policy::NAP);

            self.look_for_events()?;
            let now = m.instance.clock.now();
            scheduler.processors().try_for_each(|p| self.look_at_timers(p, now))?;
        }
        Continue(())
    }

    /// Looks in quick succession for a while, and says whether any P was active.
    fn burst(&mut self, mut now: i64, is_first: bool) -> ControlFlow<Outcome, bool> {
        let end = now + if is_first { policy::FIRST_BURST } else { policy::LATER_BURST };
        let mut is_active = false;
        while now < end && !self.is_alone() {
            // If the victim's thread shares this core, a long spin would only hold it up.
            if is_first {
                thread::yield_now();
            }
            self.spin_until(now + policy::BURST_INTERVAL);

            now = self.m.instance.clock.now();
            self.look_elsewhere()?;
            is_active |= self.look(now)?.is_active;
        }
        Continue(is_active)
    }

    /// Whether no P runs a goroutine.
    fn is_alone(&self) -> bool {
        let scheduler = self.m.scheduler();
        scheduler.idle.idle_processors() + scheduler.idle.searching() >= scheduler.procs()
    }

    fn spin_until(&self, end: i64) {
        while self.m.instance.clock.now() < end {
            hint::spin_loop();
        }
    }

    /// Looks at requests to stop, the poller and the global queue.
    fn look_elsewhere(&mut self) -> ControlFlow<Outcome> {
        let m = self.m;
        self.look_for_events()?;
        if m.scheduler().global.is_empty() {
            return Continue(());
        }
        self.recall_loan();
        Break(m.globrunqget(usize::MAX).map_or(Outcome::StartOver, Outcome::Found))
    }

    /// Looks at requests to stop and the poller.
    fn look_for_events(&self) -> ControlFlow<Outcome> {
        if self.m.scheduler().requests.any() || self.m.netpoll() {
            return Break(Outcome::StartOver);
        }
        Continue(())
    }

    /// Fires the timers of `p` that are due. Its holder may be busy, or it may have none.
    fn look_at_timers(&mut self, p: &'a Processor, now: i64) -> ControlFlow<Outcome> {
        if p.timers.earliest() > now {
            return Continue(());
        }
        self.recall_loan();
        self.m.fire_timers(p);
        Break(Outcome::StartOver)
    }

    /// Looks at each P once, starting at a random one so that thieves spread out.
    fn look(&mut self, now: i64) -> ControlFlow<Outcome, Survey<'a>> {
        let m = self.m;
        let mut survey = Survey::default();
        for id in m.processor().dice.round(self.last_seen.len()) {
            let Some(p) = m.scheduler().processors[id].get() else { continue };
            self.look_at_timers(p, now)?;

            let latest =
                Sighting { queue: p.queue.sample(), switches: p.switches.load(Relaxed), when: now };
            let earlier = self.last_seen[id].replace(latest);
            if let Some(earlier) = earlier
                && let Some(g) = self.runqsteal(p, earlier, latest)
            {
                trace_theft(m, g, id);
                return Break(Outcome::Found(g));
            }

            let earlier = earlier.unwrap_or(latest);
            let switches = i64::from(latest.switches.wrapping_sub(earlier.switches));
            if switches > 0 || !latest.queue.is_empty() {
                survey.is_active = true;
                let switches_fast = switches * policy::FAST_SWITCH_INTERVAL > now - earlier.when;
                if (self.is_cautious || switches_fast) && p.current().is_some() {
                    survey.borrower = Some(p);
                }
            }
        }
        Continue(survey)
    }

    /// Steals from `victim` if some goroutine has waited there from one sighting to the next.
    fn runqsteal(
        &mut self,
        victim: &Processor,
        earlier: Sighting,
        latest: Sighting,
    ) -> Option<&'static Goroutine> {
        if latest.queue.still_holds_some_of(earlier.queue) {
            self.recall_loan();
            self.m.processor().queue.steal(&victim.queue)
        } else if latest.switches == earlier.switches && earlier.queue.has_next() {
            self.recall_loan();
            victim.queue.take_next(None)
        } else {
            None
        }
    }

    /// Lets `p` run solo if no other P is held but this M's, which from now on only looks.
    fn lend(&mut self, p: &Processor) {
        let scheduler = self.m.scheduler();
        if !scheduler.loan.is_with(p.id)
            && scheduler.idle.if_idle(scheduler.procs() - 2, || scheduler.loan.grant(p.id))
        {
            self.has_lent = true;
            // It takes up the loan at a safepoint.
            if let Some(g) = p.current() {
                g.request_preemption();
            }
        }
    }

    /// Comes before anything but looking.
    fn recall_loan(&mut self) {
        if mem::take(&mut self.has_lent) {
            self.m.recall_solo();
        }
    }
}
