//! What an M does when its own P has nothing to run.
//!
//! Moving a goroutine to another core costs microseconds of cache misses, and most woken goroutines
//! run where they are in far less. So a thief takes only what it has seen waiting on two looks in a
//! row. While other Ps keep switching, one searcher stays on, napping between looks: as long as it
//! counts as searching, a `goready` costs them one load and never a system call.
//!
//! Go steals at first sight and then sleeps, so a pair of goroutines that pass a value back and forth
//! keep waking a thread that finds nothing.

use std::hint;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::run_queue::Glimpse;
use super::{Goroutine, Machine, Processor};

/// Nanoseconds between the first looks, which spin.
const PATIENCE: i64 = 4_000;
const SPINNING_LOOKS: u32 = 4;
/// Between later looks. The kernel's timer slack adds 50 µs.
const NAP: Duration = Duration::from_micros(5);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Sighting {
    queue: Glimpse,
    switches: u32,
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
        self.processor().set_current(None);
        if self.netpoll() {
            return None;
        }
        match self.search() {
            Outcome::Found(g) => return Some(g),
            Outcome::Return => {}
            Outcome::Nothing => self.stopm(),
        }
        None
    }

    pub(super) fn stop_searching(&self) {
        self.searching.set(false);
        self.scheduler().idle.stop_searching();
        self.instance.wakep_if_needed();
    }

    fn search(&self) -> Outcome {
        let (scheduler, own) = (self.scheduler(), self.processor());
        let (idle, procs) = (&scheduler.idle, scheduler.procs());
        if !self.searching.get() {
            // More searchers than half the busy Ps would only get in each other's way.
            if 2 * idle.searching() >= procs - idle.idle_processors() {
                return Outcome::Nothing;
            }
            self.searching.set(true);
            idle.start_searching();
        }
        let mut seen: SmallVec<[Option<Sighting>; 16]> = smallvec![None; procs];
        for look in 1.. {
            let now = self.instance.seam.now();
            let first = own.dice.below(procs);
            let mut lively = false;
            for id in (first..procs).chain(0..first) {
                let Some(p) = scheduler.processors[id].get() else { continue };
                if p.timers.earliest() <= now {
                    self.fire_timers(p);
                    return Outcome::Return;
                }
                let sighting =
                    Sighting { queue: p.queue.glimpse(), switches: p.switches.load(Relaxed) };
                let earlier = seen[id].replace(sighting);
                if let Some(g) = earlier.and_then(|earlier| self.runqsteal(p, earlier, sighting)) {
                    return Outcome::Found(g);
                }
                lively |= !sighting.queue.is_empty() || earlier.is_some_and(|was| was != sighting);
            }
            let alone = idle.idle_processors() + idle.searching() >= procs;
            if look < SPINNING_LOOKS && (lively || !alone) {
                while self.instance.seam.now() < now + PATIENCE {
                    hint::spin_loop();
                }
            } else if lively && idle.searching() == 1 {
                idle.nap(NAP);
            } else {
                break;
            }
            if scheduler.stops.pending() || self.netpoll() {
                return Outcome::Return;
            }
            if let Some(g) = self.globrunqget(usize::MAX) {
                return Outcome::Found(g);
            }
        }
        Outcome::Nothing
    }

    /// Steals from `victim` if some goroutine has waited there from one sighting to the next.
    fn runqsteal(
        &self,
        victim: &Processor,
        earlier: Sighting,
        now: Sighting,
    ) -> Option<&'static Goroutine> {
        if now.queue.lingers_since(earlier.queue) {
            self.processor().queue.steal(&victim.queue)
        } else if now.switches == earlier.switches && earlier.queue.runnext != 0 {
            victim.queue.take_next(false)
        } else {
            None
        }
    }
}
