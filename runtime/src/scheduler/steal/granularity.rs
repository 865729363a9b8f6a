//! Whether goroutines do enough work between their dealings with each other to gain from more cores.
//!
//! A switch or an operation on a channel takes some ten nanoseconds on one core, and a few cache misses
//! across two. Only work that is *coarse* beside those is worth spreading eagerly. Locks are taken in
//! generated code and cannot be counted, so a recent wait for one is taken to mean that there are many.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::policy::{
    COARSE_OPERATION, LOCK_WAIT_MEMORY, LONGEST_MEASUREMENT, SHORTEST_MEASUREMENT,
};
use crate::scheduler::Scheduler;

/// One M's running measurement.
#[derive(Default)]
pub struct Granularity {
    /// Each P's count of switches and operations, and when they were read.
    counts: Vec<u32>,
    since: i64,
    /// What the last measurement found.
    is_coarse: bool,
    /// Whether a goroutine has waited for a lock on this M since it last asked.
    has_met_lock: bool,
    /// Until then, such a wait overrules the measurement.
    fine_until: i64,
}

impl Granularity {
    pub fn note_lock_wait(&mut self) {
        self.has_met_lock = true;
    }

    pub fn is_coarse(&mut self, scheduler: &Scheduler, now: i64) -> bool {
        if mem::take(&mut self.has_met_lock) {
            self.fine_until = now + LOCK_WAIT_MEMORY;
        }

        let span = now - self.since;
        if span >= SHORTEST_MEASUREMENT {
            let most = self.recount(scheduler);
            if span <= LONGEST_MEASUREMENT {
                self.is_coarse = i64::from(most) * COARSE_OPERATION < span;
            }
            self.since = now;
        }
        self.is_coarse && now >= self.fine_until
    }

    /// Returns the most that any P's count has grown by.
    fn recount(&mut self, scheduler: &Scheduler) -> u32 {
        self.counts.resize(scheduler.procs(), 0);
        let growth = scheduler.processors().map(|p| {
            let count = p.switches.load(Relaxed).wrapping_add(p.operations.load(Relaxed));
            count.wrapping_sub(mem::replace(&mut self.counts[p.id], count))
        });
        growth.max().unwrap_or(0)
    }
}
