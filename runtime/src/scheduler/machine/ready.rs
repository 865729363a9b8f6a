//! Making a goroutine runnable. It always goes to the queue of the waker's own P, which takes no
//! lock. If it waits there for long, an idle P comes and steals it.

use std::sync::atomic::Ordering::SeqCst;

use super::Machine;
use crate::scheduler::{Goroutine, Status};
use crate::trace::{Queue, What};

impl Machine {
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

    /// Wakes a parked goroutine, to run `next` or else after the rest of the ring.
    #[inline]
    pub fn ready(&self, g: &'static Goroutine, next: bool) {
        g.change_status(Status::Waiting, Status::Runnable);
        if self.traced {
            self.traced_runqput(g, next, true);
        } else {
            self.runqput(g, next);
        }
        self.offer_work();
    }

    /// Puts a runnable goroutine in `runnext`.
    #[inline]
    pub(in crate::scheduler) fn runqput_next(&self, g: &'static Goroutine) {
        self.runqput(g, true);
    }

    /// Puts a runnable goroutine in `runnext`, or else at the back of the ring.
    #[inline]
    pub(super) fn runqput(&self, g: &'static Goroutine, next: bool) {
        if self.traced {
            self.traced_runqput(g, next, false);
        } else {
            self.enqueue(g, next, |_, _| {});
        }
    }

    /// A second copy of `enqueue`, since calls in the midst of the first would have it save registers.
    #[cold]
    #[inline(never)]
    fn traced_runqput(&self, g: &'static Goroutine, next: bool, is_woken: bool) {
        if is_woken {
            self.trace_waking(g);
        }
        self.enqueue(g, next, |g, what| self.trace(g, || what));
    }

    /// Each place pushes out into the next: `runnext`, the ring, the global queue.
    #[inline(always)]
    fn enqueue(&self, g: &'static Goroutine, next: bool, note: impl Fn(&Goroutine, What)) {
        let p = self.processor();
        let mut for_ring = Some(g);
        if next {
            note(g, What::Put(Queue::Next));
            for_ring = p.queue.put_next(g, self.solo());
        }

        if let Some(g) = for_ring {
            note(g, What::Put(Queue::Ring));
            p.queue.put(g, |overflow| {
                let overflow = overflow.inspect(|g| note(g, What::Overflow));
                self.scheduler().global.with(|queue| queue.extend(overflow));
            });
        }
    }

    /// Calls for help with this P's queue. It skips the fence that `processor::idle` asks for: at
    /// worst the work waits for this M, the next offer, or `sysmon`.
    #[inline]
    pub(in crate::scheduler) fn offer_work(&self) {
        if self.scheduler().idle.wants_searcher() {
            self.instance.wakep();
        }
    }

    /// Sees to it that an idle M keeps watch for a timer just added to this P. An M that is `parking`
    /// with nothing else to run will do so itself.
    #[inline]
    pub fn offer_timer(&self, when: i64, parking: bool) {
        // SeqCst pairs with the writes of `alarm` in `stopm`.
        if when < self.instance.alarm.load(SeqCst)
            && !(parking && self.processor().queue.sample().is_empty())
        {
            self.offer_work();
        }
    }
}
