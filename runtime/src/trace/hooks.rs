//! The calls that the scheduler makes to record events.

use std::sync::atomic::Ordering::Relaxed;

use super::{Event, Keep, Place, What};
use crate::Instance;
use crate::scheduler::{Goroutine, Machine, WaitReason};

impl Machine {
    /// Records something that happens to a goroutine which this M owns.
    #[inline(always)]
    pub(crate) fn trace(&self, g: &Goroutine, what: impl FnOnce() -> What) {
        self.trace_all(move |note| note(g, what()));
    }

    /// Records events that no other M's come between.
    #[inline(always)]
    pub(crate) fn trace_all(&self, events: impl FnOnce(&mut dyn FnMut(&Goroutine, What))) {
        #[cold]
        #[inline(never)]
        fn record(m: &Machine, events: impl FnOnce(&mut dyn FnMut(&Goroutine, What))) {
            m.instance.record(m.processor_id(), |note| {
                events(&mut |g, what| {
                    match what {
                        _ if m.instance.is_lingering_main(g) => return,
                        What::Run => m.runner.set(g.id.get()),
                        What::Park { .. }
                        | What::Preempt { .. }
                        | What::Yield { .. }
                        | What::Exit => m.runner.set(0),
                        _ => {}
                    }
                    note(g.id.get(), what);
                });
            });
        }
        if self.traced {
            record(self, events);
        }
    }

    /// Records that `g` parks, and on what.
    #[inline(always)]
    pub(crate) fn trace_park(&self, g: &Goroutine) {
        self.trace_all(move |note| {
            let reason = g.reason.get();
            let mut object = 0;
            match reason {
                WaitReason::Select => {
                    // SAFETY: the cases are in the frame of the `select`, which has not parked yet.
                    for case in unsafe { &*g.cases.get() } {
                        let channel = case.object.get() as usize;
                        if channel != 0 {
                            note(g, What::Case { channel, sends: case.sends.get() });
                        }
                    }
                }
                WaitReason::Sleep | WaitReason::Io => {}
                _ if g.waiter.queued.get() => object = g.waiter.object.get() as usize,
                _ => {}
            }
            note(g, What::Park { reason, object, place: Place::of(g) });
        });
    }
}

impl Instance {
    /// Records something that happens to no goroutine.
    pub(crate) fn trace_runtime(&self, p: Option<usize>, what: What) {
        self.record(p, |note| note(0, what));
    }

    fn record(&self, p: Option<usize>, events: impl FnOnce(&mut dyn FnMut(u64, What))) {
        let Some(recorder) = &self.recorder else { return };
        if recorder.is_full.load(Relaxed) {
            return;
        }

        // The time is read under the lock, so that it never goes back from one event to the next.
        let mut trace = recorder.trace.lock().unwrap();
        let time = self.clock.now();
        events(&mut |g, what| trace.push(recorder.keep, Event { time, p, g, what }));
        recorder.is_full.store(trace.is_cut && matches!(recorder.keep, Keep::First(_)), Relaxed);
    }
}
