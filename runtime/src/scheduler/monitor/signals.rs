//! A thread that gets a caught signal to the program at once.
//!
//! A signal is an event of the poller, which busy Ps look at only between time slices. So when one comes
//! and no P is idle, this ends every slice. The handler cannot: it knows no instance.

use std::sync::atomic::Ordering::Relaxed;

use crate::Instance;
use crate::scheduler::wait::EventCount;

const STACK: usize = 256 << 10;

/// Notified by a caught signal, and by the end of a run.
static EVENTS: EventCount = EventCount::new();

/// Safe in a signal handler.
pub(crate) fn wake_signal_watchers() {
    EVENTS.notify();
}

impl Instance {
    /// For a program that has begun to catch signals. Without a thread they only come later.
    pub(crate) fn start_signal_watcher(&self) {
        if self.simulation().is_none() && self.options.confinement.is_none() {
            _ = self.try_thread("gol-signals", STACK, watch);
        }
    }
}

fn watch(instance: &Instance) {
    let scheduler = &instance.scheduler;
    let mut seen = EVENTS.count();
    while !instance.has_ended() {
        EVENTS.wait(seen, None);
        seen = EVENTS.count();
        if scheduler.idle.idle_processors() == 0 {
            scheduler.netpoll.make_overdue();
            for p in scheduler.processors() {
                p.slice_over.store(true, Relaxed);
            }
            scheduler.preempt_all();
        }
    }
}
