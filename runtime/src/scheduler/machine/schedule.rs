//! One round of scheduling: find a runnable goroutine, and run it.
//!
//! A P looks in this order:
//!
//! 1. the global queue, but only on every 61st tick;
//! 2. `runnext`, the goroutine that the last one started or woke;
//! 3. its ring, oldest first;
//! 4. everywhere else (see `steal`), and failing that the M sleeps.
//!
//! `runnext` lets a goroutine that was just handed a value run while that is in the cache. Two that
//! wake each other could then keep the P for ever, so `runnext` inherits the time slice, and when
//! that runs out it goes to the back of the ring.

use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use super::Machine;
use crate::channel;
use crate::scheduler::processor::RING_SIZE;
use crate::scheduler::processor::idle::Wake;
use crate::scheduler::{Goroutine, OnResume, Processor, Status, Switch, steal};
use crate::trace::What;

/// A P looks at the global queue first on every tick that is a multiple of this, so that a busy ring
/// cannot starve it. It is a prime, which is unlikely to fall in step with a program's own period.
const GLOBAL_QUEUE_TICKS: u32 = 61;

impl Machine {
    /// Picks the next goroutine, sleeping until there is one.
    pub fn schedule(&self) -> Switch {
        if let Some(simulation) = self.instance.simulation() {
            return simulation.schedule(self);
        }
        if let Some(lock) = self.lock.get() {
            return self.stoplockedm(lock);
        }
        loop {
            let g = self.find_runnable();
            if self.searching.get() {
                self.stop_searching();
            }
            if !self.needs_own_machine(g) {
                g.change_status(Status::Runnable, Status::Running);
                return self.execute(g);
            }
            self.startlockedm(g);
        }
    }

    /// Whether the goroutine is in the middle of a native on another M, or is locked to one.
    #[inline]
    fn needs_own_machine(&self, g: &Goroutine) -> bool {
        g.on_resume.get() == OnResume::HandOverProcessor
            || self.scheduler().has_locked_threads.load(Relaxed)
                && g.rare_if_any().is_some_and(|rare| rare.locked_to.is_some())
    }

    #[inline]
    fn find_runnable(&self) -> &'static Goroutine {
        loop {
            if let Some(g) = self.look_for_runnable() {
                return g;
            }
        }
    }

    /// One round of `find_runnable`. It may come back empty-handed although there is work, and the
    /// M may hold another P by then.
    #[inline(always)]
    pub(in crate::scheduler) fn look_for_runnable(&self) -> Option<&'static Goroutine> {
        self.safepoint(None);
        let p = self.processor();
        let solo = self.solo();
        if p.slice_over.load(Relaxed) {
            self.end_slice(p);
        }

        self.wake_due(p);

        // Not on tick 0, where a program's first `Gosched` would get its own goroutine straight back.
        let mut found = None;
        if p.schedtick.get().is_multiple_of(GLOBAL_QUEUE_TICKS) && p.schedtick.get() != 0 {
            found = self.globrunqget(1);
            if let Some(g) = found {
                self.trace(g, move || What::Pick { tick: p.schedtick.get() });
            }
        }

        // `runnext` gets neither a tick nor a new slice.
        if found.is_none()
            && let Some(g) = p.queue.take_next(solo)
        {
            return Some(g);
        }

        let g = found.or_else(|| p.queue.take(solo)).or_else(|| steal::find_elsewhere(self))?;
        p.schedtick.set(p.schedtick.get().wrapping_add(1));
        p.start_slice();
        Some(g)
    }

    /// Adds to the queues whatever timers and the poller have for them.
    #[inline(always)]
    fn wake_due(&self, p: &Processor) {
        self.run_timers(p);
        if self.scheduler().netpoll.is_overdue() {
            self.netpoll();
        }
    }

    /// Whether a round of scheduling might find anything to do.
    pub(in crate::scheduler) fn has_other_work(&self) -> bool {
        let scheduler = self.scheduler();
        scheduler.has_runnable()
            || scheduler.netpoll.is_overdue()
            || self.instance.clock.reached(scheduler.next_timer())
    }

    /// Sends `runnext` to the back of the ring, and all of them to the global queue if the program is
    /// narrowed to another P.
    #[cold]
    fn end_slice(&self, p: &Processor) {
        p.start_slice();

        // A timer or the poller may put a goroutine in `runnext` after this, ahead of the ring. If the
        // ring has had no turn since the last slice ended, they come first, and it goes to the back too.
        let tick = Some(p.schedtick.get());
        if p.expired_at.replace(tick) == tick {
            self.wake_due(p);
        }

        if let Some(g) = p.queue.take_next(self.solo()) {
            self.runqput(g, false);
        }

        let scheduler = self.scheduler();
        if scheduler.narrowing.leader_beside(p).is_some() {
            scheduler.global.with(|queue| queue.extend(iter::from_fn(|| p.queue.take(None))));
        }
    }

    /// Takes this P's share of the global queue, up to `most`: one to run, the rest for its ring,
    /// which is empty if `most` is more than one.
    #[inline]
    pub(in crate::scheduler) fn globrunqget(&self, most: usize) -> Option<&'static Goroutine> {
        let scheduler = self.scheduler();
        if scheduler.global.is_empty()
            || scheduler.narrowing.leader_beside(self.processor()).is_some()
        {
            return None;
        }
        scheduler.global.with(|queue| {
            let share = (queue.len() / scheduler.procs() + 1).min(queue.len());
            let mut batch = queue.drain(..share.min(most).min(RING_SIZE / 2));
            let first = batch.next();

            let ring = &self.processor().queue;
            for g in batch {
                self.trace(g, || What::Refill);
                ring.put(g, |_| unreachable!("batches go to empty rings"));
            }
            first
        })
    }

    /// Begins the turn of a goroutine that has just become `Running`.
    #[inline(always)]
    pub(in crate::scheduler) fn execute(&self, g: &'static Goroutine) -> Switch {
        self.trace(g, || What::Run);
        self.gogo(g)
    }

    /// Ties a goroutine to this M and its P. The jump itself is made by the `gogo` in `arch`, when
    /// the native returns this `Switch` to it.
    #[inline(always)]
    pub(in crate::scheduler) fn gogo(&self, g: &'static Goroutine) -> Switch {
        let p = self.processor();
        g.machine.set(self);
        self.running.set(Some(g));
        g.attach(p);
        g.clear_preemption();
        p.set_current(Some(g));

        if g.on_resume.get() != OnResume::Nothing {
            self.prepare_resumption(g);
        }
        g.resume()
    }

    /// Out of line, so that the usual switch takes no jump table.
    #[inline(never)]
    fn prepare_resumption(&self, g: &'static Goroutine) {
        match g.on_resume.replace(OnResume::Nothing) {
            OnResume::Nothing | OnResume::HandOverProcessor => {}
            // SAFETY: a `select` sets this as it parks, and it is cleared here before `g` runs.
            OnResume::WithdrawCases => unsafe { channel::withdraw_cases(g) },
            OnResume::RestoreRegisters => self.registers.set(g.rare().registers),
        }
    }

    /// Gives the P to the M that `g` needs, and waits for another.
    #[cold]
    fn startlockedm(&self, g: &Goroutine) {
        let mut rare = g.rare();
        let sleeper = rare.sleeper.take().or_else(|| rare.locked_to.clone());
        drop(rare);

        let sleeper = sleeper.expect("a bound goroutine names its M");
        let p = self.releasep().expect("it was found with a P");
        sleeper.wake(Wake::Continue(p));

        // `stopm` does not return if the instance ends, and then runs no destructor.
        drop(sleeper);
        self.stopm();
    }
}
