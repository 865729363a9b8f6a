//! Returning the memory of a program that has gone quiet.
//!
//! Only allocation starts a collection, so a large heap would keep its garbage and its idle pages for as
//! long as the program rests. Each collection therefore sets a time, for which a sleeping M keeps watch
//! as for a timer. If the heap has hardly grown by then, that M collects, and releases every idle page.
//!
//! The stacks of goroutines that have ended are released by the same clock, or by a collection if no M
//! sleeps.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Heap;
use super::classes::PAGE;
use super::collect::History;
use crate::Instance;
use crate::scheduler::{NEVER, World};

/// A heap that occupies less is left alone, and its program is never woken.
const WORTHWHILE: usize = 32 << 20;
/// The bounds on the time between looks. Go too collects every two minutes.
const SHORTEST_PERIOD: Duration = Duration::from_secs(2);
const LONGEST_PERIOD: Duration = Duration::from_secs(120);
/// Within them, the program runs this many times as long as the last collection stopped it for.
const RUN_PER_PAUSE: u32 = 1_000;
/// A heap is quiet if it grows by less than one part in this many between two looks.
const QUIET_GROWTH: usize = 64;

/// What the next look goes by.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    period: Duration,
    /// The pacer's size at the last look or collection.
    size: usize,
    /// When ended goroutines were last looked at.
    goroutines_seen: i64,
}

impl Heap {
    /// When [`Self::scavenge`] is next due, on the scheduler's clock.
    #[inline]
    pub(crate) fn next_scavenge(&self) -> i64 {
        self.next_scavenge.load(Relaxed)
    }

    /// Makes sure that there will be a next look.
    pub(crate) fn expect_scavenge(&self, instance: &Instance) {
        if self.next_scavenge() == NEVER && instance.simulation().is_none() {
            let due = instance.clock.now() + SHORTEST_PERIOD.as_nanos() as i64;
            self.next_scavenge.store(due, Relaxed);
        }
    }

    /// Collects and releases memory if the heap has been quiet, and sets the next look.
    pub(crate) fn scavenge(&self, world: &mut World) {
        // Another M may have been first.
        if !world.instance.clock.reached(self.next_scavenge()) {
            return;
        }

        let Watch { mut period, size, .. } = self.history().watch;
        let growth = self.pacer.size.load(Relaxed).saturating_sub(size);
        if growth <= size.max(WORTHWHILE) / QUIET_GROWTH && self.is_worth_scavenging() {
            self.collect(world);
            self.release_idle_pages();
            period = self.history().watch.period.max(2 * period);
        }
        self.watch(world, &mut self.history(), period);
    }

    /// For the end of a collection.
    pub(super) fn plan_scavenge(&self, world: &World, history: &mut History, pause: Duration) {
        self.watch(world, history, pause * RUN_PER_PAUSE);
    }

    fn watch(&self, world: &World, history: &mut History, period: Duration) {
        let now = world.instance.clock.now();
        let watch = &mut history.watch;
        if now - watch.goroutines_seen >= SHORTEST_PERIOD.as_nanos() as i64 {
            watch.goroutines_seen = now;
            world.release_goroutines(false);
        }

        watch.period = period.clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        watch.size = self.pacer.size.load(Relaxed);
        let is_wanted = self.is_worth_scavenging() || world.has_surplus_goroutines();
        let due = now.saturating_add(watch.period.as_nanos() as i64);
        self.next_scavenge.store(if is_wanted { due } else { NEVER }, Relaxed);
    }

    fn is_worth_scavenging(&self) -> bool {
        self.pacer.is_on() && self.pages().resident() * PAGE >= WORTHWHILE
    }

    pub(super) fn release_idle_pages(&self) {
        let mut pages = self.pages();
        let retained = std::mem::take(&mut pages.retained);
        pages.release_excess();
        pages.retained = retained.min(self.pacer.goal.load(Relaxed) / PAGE);
    }
}
