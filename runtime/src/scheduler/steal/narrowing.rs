//! Running on one P, when that is faster than running on several.
//!
//! Goroutines that keep taking the same locks, or adding to the same counters, pull a cache line from
//! core to core each time. That can cost many times their own work, and since they seldom block, a
//! patient thief does not help. Nor can one tell from outside whether they share their locks, so
//! `sysmon` tries it out. It compares the *pace*, which is how many atomic operations succeed in a given
//! time, on all Ps and on one, the *leader*:
//!
//! ```text
//!                 all are dense                            no slower
//!     Wide  ---------------------->  Settling  -->  Trial  --------->  Narrow
//!      ^ ^                                            |                  |
//!      | +--------- slower: wait twice as long -------+                  |
//!      +----------------- time is up, or the leader has stopped ---------+
//! ```
//!
//! Meanwhile the other Ps put their goroutines in the global queue, and take none from there or from
//! the leader. They still run what timers and the poller wake. One of their Ms stands by as the watcher,
//! and after the trial lets the leader run solo.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use super::policy::{
    DENSE_ATOMIC, LONGEST_WIDE, NARROW_TIME, SETTLING_TIME, SHORTEST_WIDE, TRIAL_TIME,
};
use crate::scheduler::{MAX_PROCS, Processor, Scheduler};

const NOBODY: usize = usize::MAX;

/// What the Ms see of it. They may act on a stale value, which costs only time: a watcher looks again
/// after each nap, and an M that sleeps while there is work leaves one searching.
pub struct Narrowing {
    /// The id of the leader. `sysmon` sets it, and it or the watcher takes it back.
    leader: AtomicUsize,
    /// A solo P counts no atomic operations, so it gets no loan during the trial.
    is_on_trial: AtomicBool,
}

impl Default for Narrowing {
    fn default() -> Narrowing {
        Narrowing { leader: AtomicUsize::new(NOBODY), is_on_trial: AtomicBool::new(false) }
    }
}

impl Narrowing {
    /// The id of the leader, if there is one and it is not `p`.
    #[inline]
    pub fn leader_beside(&self, p: &Processor) -> Option<usize> {
        let leader = self.leader.load(Relaxed);
        (leader != NOBODY && leader != p.id).then_some(leader)
    }

    pub(super) fn is_on_trial(&self) -> bool {
        self.is_on_trial.load(Relaxed)
    }

    pub fn end(&self) {
        self.leader.store(NOBODY, Relaxed);
    }

    fn has_ended(&self) -> bool {
        self.leader.load(Relaxed) == NOBODY
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Wide,
    /// The other Ps are stepping aside.
    Settling,
    Trial,
    Narrow,
}

/// `sysmon`'s side.
pub struct Experiment {
    phase: Phase,
    /// When the phase is over.
    until: i64,
    /// Each P's count of atomic operations, and when they were read.
    counts: [u32; MAX_PROCS],
    counted_at: i64,
    /// The pace just before the trial, in operations for each nanosecond.
    wide_pace: f64,
    /// How long the last wide phase lasted at least.
    wide_time: i64,
}

/// What the Ps have done since `sysmon`'s last look.
struct Pace {
    total: f64,
    /// That of the slowest P that is running a goroutine.
    least: f64,
}

impl Experiment {
    pub fn new() -> Experiment {
        Experiment {
            phase: Phase::Wide,
            until: 0,
            counts: [0; MAX_PROCS],
            counted_at: 0,
            wide_pace: 0.0,
            wide_time: SHORTEST_WIDE,
        }
    }

    /// Takes the next step if it is due, and says how soon to be called again at the latest.
    pub fn advance(&mut self, scheduler: &Scheduler, now: i64) -> Duration {
        let narrowing = &scheduler.narrowing;
        let pace = self.recount(scheduler, now);
        match self.phase {
            Phase::Wide if now >= self.until => {
                let mut running = scheduler.processors().filter(|p| p.is_running());
                let (Some(leader), Some(_)) = (running.next(), running.next()) else {
                    return Duration::MAX;
                };
                if pace.least * DENSE_ATOMIC < 1.0 {
                    return Duration::MAX;
                }
                self.wide_pace = pace.total;
                narrowing.is_on_trial.store(true, Relaxed);
                narrowing.leader.store(leader.id, Relaxed);
                self.enter(Phase::Settling, now + SETTLING_TIME);
            }
            Phase::Wide => {}
            _ if narrowing.has_ended() => self.widen(narrowing, now),
            _ if now < self.until => {}
            Phase::Settling => self.enter(Phase::Trial, now + TRIAL_TIME),
            Phase::Trial if pace.total >= self.wide_pace => {
                narrowing.is_on_trial.store(false, Relaxed);
                self.enter(Phase::Narrow, now + NARROW_TIME);
            }
            Phase::Trial | Phase::Narrow => self.widen(narrowing, now),
        }

        // A request to preempt can be lost, so it is made at every look.
        for p in scheduler.processors().filter(|p| narrowing.leader_beside(p).is_some()) {
            p.end_slice();
        }
        Duration::from_nanos((self.until - now) as u64)
    }

    fn enter(&mut self, phase: Phase, until: i64) {
        (self.phase, self.until) = (phase, until);
    }

    fn widen(&mut self, narrowing: &Narrowing, now: i64) {
        narrowing.end();
        self.wide_time = match self.phase {
            Phase::Narrow => SHORTEST_WIDE,
            _ => (2 * self.wide_time).min(LONGEST_WIDE),
        };
        self.enter(Phase::Wide, now + self.wide_time);
    }

    fn recount(&mut self, scheduler: &Scheduler, now: i64) -> Pace {
        let span = (now - mem::replace(&mut self.counted_at, now)).max(1) as f64;

        let mut pace = Pace { total: 0.0, least: f64::INFINITY };
        for p in scheduler.processors() {
            let count = p.atomics.load(Relaxed);
            let earlier = mem::replace(&mut self.counts[p.id], count);
            let own = f64::from(count.wrapping_sub(earlier)) / span;
            pace.total += own;
            if p.is_running() {
                pace.least = pace.least.min(own);
            }
        }
        pace
    }
}
