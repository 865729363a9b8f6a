//! An M without a P: asleep for want of work, or back from a system call to find its P gone.
//!
//! Timers and the poller have no thread of their own. Among the sleeping Ms, one sets its alarm for
//! the earliest deadline, and one, perhaps the same, watches the poller. The rest sleep until they
//! are given a P.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Machine;
use crate::netpoll::Poller;
use crate::scheduler::processor::away::Ticket;
use crate::scheduler::processor::idle::Wake;
use crate::scheduler::{Goroutine, NEVER, OnResume};
use crate::trace::{Place, Queue, What};
use crate::traceback;

impl Machine {
    /// Gives up the P, if the M has one, and sleeps until it is given another.
    pub(in crate::scheduler) fn stopm(&self) {
        let instance = self.instance;
        let scheduler = self.scheduler();
        let p = self.releasep();
        let was_searching = self.searching.take();
        let is_deadlock = |idle_processors| self.checkdead(idle_processors);
        if scheduler.idle.stopm(&self.sleeper, p, was_searching, is_deadlock) == Some(true) {
            instance.finish(2, traceback::deadlock(instance).as_bytes());
            self.leave();
        }

        // Take on whichever watch no other M keeps.
        let deadline = instance.next_deadline();
        let is_earliest = deadline < instance.alarm.fetch_min(deadline, SeqCst);
        let alarm = is_earliest.then_some(deadline);
        let poller = scheduler.netpoll.take_watch();

        // Work may have come since this M last looked. It is first in line, so it wakes itself.
        instance.wakep_if_needed();

        let mut wake = None;
        if alarm.is_some() || poller.is_some() {
            wake = self.keep_watch(alarm, poller);
            if let Some(alarm) = alarm {
                // It fails if another M has set an earlier alarm.
                _ = instance.alarm.compare_exchange(alarm, NEVER, SeqCst, SeqCst);
            }
            if poller.is_some() {
                scheduler.netpoll.end_watch();
            }
            if wake.is_none() {
                // What it watched for has come, and it needs a P to see to that.
                scheduler.idle.promote(&self.sleeper);
                instance.wakep();
            }
        }
        self.wake_up(wake.unwrap_or_else(|| self.sleep()));
    }

    /// Whether all goroutines are asleep for good: no P is held, and nothing is left that could
    /// wake one. A host could always make another call.
    fn checkdead(&self, idle_processors: usize) -> bool {
        let scheduler = self.scheduler();
        idle_processors == scheduler.procs()
            && self.instance.hosting.get().is_none()
            && !scheduler.has_runnable()
            && scheduler.next_timer() == NEVER
            && !scheduler.netpoll.has_waiters()
    }

    /// Sleeps until the M is woken, or else until the alarm is due or the poller has events.
    fn keep_watch(&self, alarm: Option<i64>, poller: Option<&'static Poller>) -> Option<Wake> {
        loop {
            let mut timeout = None;
            if let Some(alarm) = alarm {
                let left = alarm - self.instance.clock.now();
                if left < 0 {
                    return None;
                }
                timeout = Some(Duration::from_nanos(left as u64));
            }

            let mut has_events = false;
            let wake = match poller {
                Some(poller) => {
                    self.sleeper.sleep_in(&poller.wakeup, || has_events = poller.watch(timeout))
                }
                None => self.sleeper.sleep(timeout),
            };
            if wake.is_some() || has_events {
                return wake;
            }
        }
    }

    pub(super) fn sleep(&self) -> Wake {
        self.sleeper.sleep(None).expect("a sleep without a timeout ends with a wake")
    }

    /// Does what the M was woken for.
    pub(super) fn wake_up(&self, wake: Wake) {
        match wake {
            Wake::Search(p) => {
                self.searching.set(true);
                self.acquirep(p);
            }
            Wake::Continue(p) => {
                self.searching.set(false);
                self.acquirep(p);
            }
            Wake::Dismissed => self.leave(),
        }
    }

    /// For a searcher that has found work. There may be more, and whoever made that has counted on
    /// this M to find it, so another takes up the search.
    pub(super) fn stop_searching(&self) {
        self.searching.set(false);
        self.scheduler().idle.stop_searching();
        self.instance.wakep_if_needed();
    }

    /// Ends a time away, with the same P or another. `g` is the goroutine that the M is in a native
    /// for. The world may be stopping, so a safepoint must follow before the heap is touched.
    pub(in crate::scheduler) fn come_back(&self, ticket: Ticket, g: Option<&Goroutine>) {
        if self.processor().away.end(ticket) {
            return;
        }

        self.forget_processor();
        if self.searching.get() {
            self.stop_searching();
        }

        // The collector must not be reading the goroutine while it is being queued.
        let scheduler = self.scheduler();
        let world_runs = self.hold_off_stops();
        let idle = scheduler.idle.rejoin(|| {
            if let Some(g) = g {
                self.queue_in_native(g);
            }
        });
        drop(world_runs);

        match (idle, g) {
            (Some(p), _) => self.acquirep(p),
            // The M that picks `g` wakes this one. See `startlockedm`.
            (None, Some(_)) => self.wake_up(self.sleep()),
            (None, None) => self.stopm(),
        }

        if let Some(g) = g {
            self.continue_native(g);
        }
    }

    /// Passes the P on in the middle of `g`'s native, and returns with one when it is `g`'s turn again.
    /// A safepoint must follow.
    pub(in crate::scheduler) fn yield_in_native(&self, g: &Goroutine) {
        self.trace(g, || What::Preempt { place: Place::of(g) });
        self.queue_in_native(g);
        let p = self.releasep().expect("a native runs with a P");
        self.scheduler().idle.release(p);
        self.instance.wakep();

        self.wake_up(self.sleep());
        self.continue_native(g);
        self.trace(g, || What::Run);
    }

    /// Queues a goroutine that only this M can go on with.
    fn queue_in_native(&self, g: &Goroutine) {
        g.rare().sleeper = Some(self.sleeper.clone());
        g.on_resume.set(OnResume::HandOverProcessor);
        self.trace(g, || What::Put(Queue::Global));
        self.scheduler().global.globrunqput(g.handle());
    }

    fn continue_native(&self, g: &Goroutine) {
        g.on_resume.set(OnResume::Nothing);
        g.attach(self.processor());
        self.processor().set_current(Some(g));
    }
}
