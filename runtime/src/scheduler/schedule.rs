//! One round of scheduling, and the ways into it: `gopark`, `goready` and `gosched`.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::idle::Wake;
use super::processor::RING_SIZE;
use super::{Chore, Goroutine, Machine, Processor, Status, Switch, WaitReason};
use crate::channel;
use crate::trace::{Queue, What};

/// A P looks at the global queue first on every tick that is a multiple of this, so that a busy ring
/// cannot starve it.
const GLOBAL_QUEUE_TICKS: u32 = 61;

impl Machine {
    /// Picks the next goroutine, sleeping until there is one.
    pub fn schedule(&self) -> Switch {
        if let Some(simulation) = self.instance.simulation() {
            return simulation.schedule(self);
        }
        loop {
            let g = self.find_runnable();
            if self.searching.get() {
                self.stop_searching();
            }
            if g.chore.get() != Chore::Bound {
                g.casgstatus(Status::Runnable, Status::Running);
                return self.execute(g);
            }
            self.startlockedm(g);
        }
    }

    #[inline]
    fn find_runnable(&self) -> &'static Goroutine {
        loop {
            if let Some(g) = self.look_for_runnable() {
                return g;
            }
        }
    }

    /// One round of `find_runnable`. It may come back empty-handed although there is work.
    #[inline(always)]
    pub(super) fn look_for_runnable(&self) -> Option<&'static Goroutine> {
        self.safepoint(None);
        let p = self.processor();
        let solo = p.solo.get();
        if p.slice_over.load(Relaxed) {
            self.end_slice(p);
        }
        self.run_timers(p);
        if self.scheduler().netpoll.is_overdue() {
            self.netpoll();
        }
        let mut found = None;
        if p.schedtick.get().is_multiple_of(GLOBAL_QUEUE_TICKS) {
            found = self.globrunqget(1);
            found.inspect(|g| self.trace(g, move || What::Pick { tick: p.schedtick.get() }));
        }
        // `runnext` inherits the slice, so a pair that wake each other count as one.
        if found.is_none()
            && let Some(g) = p.queue.take_next(solo)
        {
            return Some(g);
        }
        if let Some(g) = found.or_else(|| p.queue.take(solo)).or_else(|| self.find_elsewhere()) {
            p.schedtick.set(p.schedtick.get().wrapping_add(1));
            p.start_slice();
            return Some(g);
        }
        None
    }

    /// Sends `runnext` to the back. A timer's goroutine may then jump the queue, but not twice in a row.
    #[cold]
    fn end_slice(&self, p: &Processor) {
        p.start_slice();
        let tick = Some(p.schedtick.get());
        if p.expired_at.replace(tick) == tick {
            self.run_timers(p);
        }
        if let Some(g) = p.queue.take_next(p.solo.get()) {
            self.runqput(g, false);
        }
    }

    /// Makes a running goroutine this M's own.
    #[inline]
    pub(super) fn execute(&self, g: &'static Goroutine) -> Switch {
        self.trace(g, || What::Run);
        self.gogo(g)
    }

    #[inline]
    pub(super) fn gogo(&self, g: &'static Goroutine) -> Switch {
        let p = self.processor();
        g.machine.set(self);
        g.attach(p);
        g.unpoison();
        p.set_current(Some(g));
        match g.chore.replace(Chore::None) {
            Chore::None | Chore::Bound => {}
            Chore::Select => channel::withdraw_cases(g),
            Chore::Registers => self.registers.set(g.rare().registers),
        }
        g.resume()
    }

    /// Gives the P to the M that `g` is bound to, and waits for another.
    #[cold]
    fn startlockedm(&self, g: &Goroutine) {
        let sleeper = g.rare().sleeper.take().expect("a bound goroutine names its M");
        sleeper.wake(Wake::Continue(self.releasep().expect("it was found with a P")));
        drop(sleeper);
        self.stopm();
    }

    #[inline]
    pub(super) fn runqput(&self, g: &'static Goroutine, next: bool) {
        match self.traced {
            true => self.traced_runqput(g, next, false),
            false => self.enqueue(g, next, |_, _| {}),
        }
    }

    /// A copy of its own, since calls in the midst of the other would have that save registers.
    #[cold]
    #[inline(never)]
    fn traced_runqput(&self, g: &'static Goroutine, next: bool, is_woken: bool) {
        if is_woken {
            self.trace(g, || What::Ready { by: self.runner.get() });
        }
        self.enqueue(g, next, |g, what| self.trace(g, || what));
    }

    #[inline(always)]
    fn enqueue(&self, g: &'static Goroutine, next: bool, note: impl Fn(&Goroutine, What)) {
        let p = self.processor();
        let mut displaced = Some(g);
        if next {
            note(g, What::Put(Queue::Next));
            displaced = p.queue.put_next(g, p.solo.get());
        }
        if let Some(g) = displaced {
            note(g, What::Put(Queue::Ring));
            p.queue.put(g, |batch| {
                let batch = batch.inspect(|g| note(g, What::Overflow));
                self.scheduler().global.with(|queue| queue.extend(batch));
            });
        }
    }

    /// Takes this P's share of the global queue, up to `most`: one to run, the rest for its ring.
    #[inline]
    pub(super) fn globrunqget(&self, most: usize) -> Option<&'static Goroutine> {
        let scheduler = self.scheduler();
        if scheduler.global.is_empty() {
            return None;
        }
        scheduler.global.with(|queue| {
            let share = (queue.len() / scheduler.procs() + 1).min(queue.len());
            let mut batch = queue.drain(..share.min(most).min(RING_SIZE / 2));
            let first = batch.next();
            let ring = &self.processor().queue;
            let batch = batch.inspect(|g| self.trace(g, || What::Refill));
            batch.for_each(|g| ring.put(g, |_| unreachable!("batches go to empty rings")));
            first
        })
    }

    /// Wakes a parked goroutine, to run next on this P.
    #[inline]
    pub fn goready(&self, g: &'static Goroutine) {
        self.ready(g, true);
    }

    /// Wakes parked goroutines, to run in this order.
    pub fn goready_all(&self, goroutines: impl IntoIterator<Item = &'static Goroutine>) {
        for (index, g) in goroutines.into_iter().enumerate() {
            self.ready(g, index == 0);
        }
    }

    #[inline]
    pub fn ready(&self, g: &'static Goroutine, next: bool) {
        g.casgstatus(Status::Waiting, Status::Runnable);
        match self.traced {
            true => self.traced_runqput(g, next, true),
            false => self.runqput(g, next),
        }
        self.offer_work();
    }

    /// Calls for help with this P's queue. It skips the protocol's fence: at worst the work waits
    /// for this M, the next offer, or `sysmon`.
    #[inline]
    pub(super) fn offer_work(&self) {
        if self.scheduler().idle.wants_searcher() {
            self.instance.wakep();
        }
    }

    /// Sees to it that an idle M keeps watch for a timer just added to this P. An M that is `parking`
    /// with nothing else to run will do so itself.
    #[inline]
    pub fn offer_timer(&self, when: i64, parking: bool) {
        if when < self.instance.alarm.load(SeqCst)
            && !(parking && self.processor().queue.glimpse().is_empty())
        {
            self.offer_work();
        }
    }
}

impl Goroutine {
    /// Blocks the goroutine. `publish` makes it known to its waker, typically by unlocking; from then
    /// on it may run elsewhere.
    #[inline]
    pub fn gopark(&self, reason: WaitReason, publish: impl FnOnce()) -> Switch {
        let m = self.machine();
        self.reason.set(reason);
        self.casgstatus(Status::Running, Status::Waiting);
        m.trace_park(self);
        publish();
        m.schedule()
    }

    /// Yields to the back of the global queue.
    pub fn gosched(&self) -> Switch {
        let m = self.machine();
        self.casgstatus(Status::Running, Status::Runnable);
        m.trace(self, || What::Put(Queue::Global));
        m.scheduler().global.globrunqput(self.handle());
        let next = m.schedule();
        if !m.scheduler().global.is_empty() {
            m.offer_work();
        }
        next
    }

    /// Runs a parked goroutine in the place of this one, which has just stopped running.
    #[inline]
    pub(super) fn hand_over(m: &Machine, to: &'static Goroutine) -> Switch {
        to.casgstatus(Status::Waiting, Status::Running);
        let switch = m.execute(to);
        if m.processor().slice_over.load(Relaxed) || m.scheduler().stops.pending() {
            to.poison();
        }
        switch
    }

    /// Parks, and runs the coroutine `to` without a visit to any queue. It is woken through `slot`.
    #[inline]
    pub fn coroswitch(&self, slot: *mut u8, to: &'static Goroutine) -> Switch {
        self.reason.set(WaitReason::Coroutine);
        self.waiter.object.set(slot);
        self.waiter.element.set(std::ptr::from_ref(to).cast_mut().cast());
        self.casgstatus(Status::Running, Status::Waiting);
        self.machine().trace_park(self);
        Goroutine::hand_over(self.machine(), to)
    }
}
