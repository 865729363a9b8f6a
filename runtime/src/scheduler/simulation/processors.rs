//! How a seeded run's one M plays every P.

use crate::scheduler::{Goroutine, Machine, Status, steal};
use crate::trace::{Place, Queue, What};

/// Steals at first sight: here, moving a goroutine costs nothing.
pub fn steal_at_once(m: &Machine) -> Option<&'static Goroutine> {
    let scheduler = m.scheduler();
    let own = m.processor();
    own.dice.round(scheduler.procs()).find_map(|id| {
        let victim = &scheduler.processors[id].get()?.queue;
        let g = own.queue.steal(victim).or_else(|| victim.take_next(m.solo()))?;
        steal::trace_theft(m, g, id);
        Some(g)
    })
}

/// Sends the goroutines that are paused on other Ps to the global queue.
pub fn vacate_others(m: &Machine) {
    let own = m.processor().id;
    for id in (0..m.scheduler().procs()).filter(|&id| id != own) {
        switch_processor(m, id);
        if let Some(g) = m.processor().current() {
            requeue(m, g);
        }
    }
    switch_processor(m, own);
}

/// Leaves one P as it is, perhaps in the middle of a goroutine, and takes up another. Whichever the M
/// holds is the only one that runs, and so is solo.
pub fn switch_processor(m: &Machine, id: usize) {
    m.processor().solo.clear();
    m.set_processor(id);
    m.scheduler().loan.grant(id);
    m.settle_solo(None);
}

/// Ends the time slice of this P's goroutine.
pub(super) fn requeue(m: &Machine, g: &'static Goroutine) {
    set_aside(m, g);
    m.scheduler().global.globrunqput(g);
}

/// Takes this P's goroutine off it, runnable. The caller queues it.
pub(super) fn set_aside(m: &Machine, g: &Goroutine) {
    m.trace(g, || What::Preempt { place: Place::of(g) });
    m.trace(g, || What::Put(Queue::Global));
    g.change_status(Status::Running, Status::Runnable);
    m.processor().set_current(None);
}
