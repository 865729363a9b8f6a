//! `GOMAXPROCS`: how many Ps there should be, and changing how many there are.

use std::iter;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::Instance;
use crate::scheduler::simulation::processors;
use crate::scheduler::{Goroutine, MAX_PROCS, Machine, Solo};
use crate::trace::{Queue, What};

impl Instance {
    pub(crate) fn gomaxprocs(&self) -> usize {
        let wanted = &self.scheduler.wanted_procs;
        if wanted.load(Relaxed) == 0 {
            wanted.store(self.default_procs(), Relaxed);
        }
        wanted.load(Relaxed)
    }
}

/// `runtime.GOMAXPROCS(procs)`, called by `g`.
pub fn set_gomaxprocs(g: &Goroutine, procs: usize) {
    let m = g.machine();
    let scheduler = m.scheduler();

    // The Ps are not in service yet. `enable_concurrency` will read the number.
    if !scheduler.sysmon.has_started() {
        scheduler.wanted_procs.store(procs, Relaxed);
        return;
    }

    g.stop_the_world(|_| {
        // An M that is away could come back to a P that has been retired. So none is excused: each
        // loses its P, and asks for a new one on its return.
        m.wait_for_others(|| {
            for p in scheduler.processors() {
                if let Some(ticket) = p.away.current() {
                    scheduler.handoffp(p, ticket);
                }
            }
            0
        });
        scheduler.wanted_procs.store(procs, Relaxed);
        procresize(m, procs);
    });
}

/// Puts `procs` Ps in service, and leaves `m` with P0. No other M may hold one: either there has
/// been only one P so far, or the world is stopped and the rest are idle.
pub fn procresize(m: &Machine, procs: usize) {
    let scheduler = m.scheduler();
    let procs = procs.min(MAX_PROCS);
    let is_seeded = m.instance.simulation().is_some();
    if is_seeded {
        processors::vacate_others(m);
    }

    let g = m.processor().current();
    m.releasep();
    scheduler.procs.store(procs, SeqCst);
    // The others would stand aside for a leader that is no longer in service.
    scheduler.narrowing.end();
    // A seeded run has no idle Ps, so that nothing starts a thread for one.
    scheduler.idle.resize(if is_seeded { 1 } else { procs });
    m.acquirep(0);
    if is_seeded {
        processors::switch_processor(m, 0);
    }

    for retired in scheduler.all_processors().filter(|p| p.id >= procs) {
        // SAFETY: a P is retired only by `set_gomaxprocs`, which has stopped the world.
        let solo = unsafe { Solo::assume() };
        let queue = &retired.queue;
        let queued =
            iter::from_fn(|| queue.take_next(Some(solo)).or_else(|| queue.take(Some(solo))));
        let queued = queued.inspect(|g| m.trace(g, || What::Put(Queue::Global)));
        scheduler.global.with(|global| global.extend(queued));
        m.processor().timers.adopt(&retired.timers, solo);
    }

    m.processor().set_current(g);
    m.settle_solo(g);
}
