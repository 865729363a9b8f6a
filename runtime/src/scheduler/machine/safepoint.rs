//! Both sides of a stop of the world: the M that stops it, and those that let it.
//! `scheduler::world` has the argument.

use std::sync::MutexGuard;
use std::time::Duration;
use std::{hint, thread};

use super::Machine;
use crate::bind::abort_on_panic;
use crate::scheduler::world::requests::{Pending, SPINS};
use crate::scheduler::{Goroutine, Processor, World};

/// Between tests, for an M that has given up spinning.
const NAP: Duration = Duration::from_micros(10);

impl Machine {
    /// Lets the world stop, collects garbage or leaves the instance, as requested, and takes up or
    /// gives back the right to run solo. `g` is the goroutine that the M is in a native for. The M
    /// may hold another P afterwards.
    #[inline]
    pub(in crate::scheduler) fn safepoint(&self, g: Option<&Goroutine>) {
        let scheduler = self.scheduler();
        let p = self.processor();
        if scheduler.requests.any() || scheduler.loan.is_with(p.id) != p.solo.is_set() {
            self.serve_requests(g);
        }
    }

    /// Whether another thread waits for this M's next safepoint.
    pub(in crate::scheduler) fn is_awaited(&self) -> bool {
        let scheduler = self.scheduler();
        let p = self.processor();
        scheduler.requests.any_but_collection() || p.solo.is_set() && !scheduler.loan.is_with(p.id)
    }

    #[cold]
    fn serve_requests(&self, g: Option<&Goroutine>) {
        let requests = &self.scheduler().requests;
        loop {
            match requests.pending() {
                Pending::Nothing => return self.settle_solo(g),
                // If another M is first, this one finds a pause on its next turn.
                Pending::Work => {
                    self.try_stop_the_world(|world| {
                        if requests.take_work() {
                            self.instance.heap().collect(world);
                        }
                        if let Some(hosting) = self.instance.hosting.get() {
                            hosting.run_tasks(world);
                        }
                    });
                }
                Pending::Pause => {
                    let ticket = self.processor().away.begin();
                    drop(self.hold_off_stops());
                    self.come_back(ticket, g);
                }
            }
        }
    }

    /// Waits until the world runs, and keeps it from stopping until the guard is dropped. If the
    /// instance ends instead, the M leaves. It holds no P, or is away from it.
    pub(super) fn hold_off_stops(&self) -> MutexGuard<'static, usize> {
        self.scheduler().requests.await_restart().unwrap_or_else(|| {
            self.forget_processor();
            self.leave()
        })
    }

    /// Runs `action` with the world stopped. `g` is the goroutine that the M is in a native for.
    pub(in crate::scheduler) fn stop_the_world<T>(
        &self,
        g: Option<&Goroutine>,
        action: impl FnOnce(&mut World) -> T,
    ) -> T {
        let mut action = Some(action);
        loop {
            // Another M may be stopping it, and waiting for this one.
            self.safepoint(g);
            let once = |world: &mut World| action.take().expect("it succeeds once")(world);
            if let Some(result) = self.try_stop_the_world(once) {
                self.settle_solo(g);
                return result;
            }
        }
    }

    /// Fails if another M is first.
    fn try_stop_the_world<T>(&self, action: impl FnOnce(&mut World) -> T) -> Option<T> {
        let scheduler = self.scheduler();
        let clock = &self.instance.clock;
        if !scheduler.begin_stop() {
            return None;
        }
        let start = clock.now();

        // An M that is recalling the loan waits for this one, and so could never stop.
        self.processor().solo.clear();
        self.wait_for_others(|| scheduler.processors().filter_map(|p| p.away.current()).count());

        // SAFETY: every other P is idle or away, and stays so until the restart below.
        let mut world = unsafe { World::assume_stopped(self) };
        let result = abort_on_panic(|| action(&mut world));

        scheduler.requests.note_time_stopped(clock.now() - start);
        scheduler.idle.set_frozen(false);
        scheduler.requests.restart();
        self.instance.wakep_if_needed();
        Some(result)
    }

    /// Waits until each other P is idle or among those that `excused` counts.
    pub(in crate::scheduler) fn wait_for_others(&self, excused: impl Fn() -> usize) {
        if self.instance.simulation().is_some() {
            return;
        }
        let scheduler = self.scheduler();
        // Idle Ps first: they stay idle, so none is counted twice.
        self.preempt_others_until(|| {
            scheduler.idle.idle_processors() + excused() + 1 == scheduler.procs()
        });
    }

    /// Keeps asking the other Ps' goroutines to come to a safepoint, since a request can be lost.
    pub(super) fn preempt_others_until(&self, done: impl Fn() -> bool) {
        let scheduler = self.scheduler();
        let mut attempt = 0_u32;
        while !done() {
            if self.instance.has_ended() {
                self.leave();
            }

            // Each request takes a cache line from its goroutine, so a spin makes few.
            if attempt.is_multiple_of(SPINS / 10) || attempt > SPINS {
                let others = scheduler.processors().filter(|p| p.id != self.processor().id);
                for g in others.filter_map(Processor::current) {
                    g.request_preemption();
                }
            }

            if attempt < SPINS {
                hint::spin_loop();
            } else {
                thread::sleep(NAP);
            }
            attempt = attempt.saturating_add(1);
        }
    }
}
