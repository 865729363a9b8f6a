//! The calls that the scheduler makes to record events.

use std::mem;

use super::objects::Objects;
use super::{Ending, Event, Log, Place, Queue, What};
use crate::Instance;
use crate::scheduler::{Goroutine, Machine, WaitReason};

/// How much of a failing run's report is kept.
const REPORT_BYTES: usize = 64 << 10;

impl Machine {
    /// Records something that happens to a goroutine which this M owns.
    #[inline(always)]
    pub(crate) fn trace(&self, g: &Goroutine, what: impl FnOnce() -> What) {
        self.with_log(move |m, log| m.note(log, g, what()));
    }

    /// Records events that no other M's come between.
    #[inline(always)]
    pub(crate) fn trace_all(&self, events: impl FnOnce(&mut dyn FnMut(&Goroutine, What))) {
        self.with_log(move |m, log| events(&mut |g, what| m.note(log, g, what)));
    }

    /// Records where `g` is, when no other event would say.
    #[inline(always)]
    pub(crate) fn trace_place(&self, g: &Goroutine) {
        self.trace(g, || What::At { place: Place::of(g) });
    }

    /// Records that `g` has been made.
    #[inline(always)]
    pub(crate) fn trace_creation(&self, g: &Goroutine) {
        self.with_log(move |m, log| {
            // Only a goroutine that a statement started has a place.
            let parent = g.parent.get();
            let creator = m.processor().current().filter(|_| parent != 0);
            let place = creator.map(Place::of).unwrap_or_default();
            let code = log.tasks.remove(&parent).unwrap_or(g.startpc.get());
            m.note(log, g, What::Create { parent, code, place });
        });
    }

    /// Records that `g` has been woken, and by whom.
    pub(crate) fn trace_waking(&self, g: &Goroutine) {
        self.trace(g, || {
            let current = self.processor().current();
            match current.filter(|waker| waker.id.get() == self.runner.get()) {
                Some(waker) => What::Ready { by: waker.id.get(), place: Place::of(waker) },
                None => What::Ready { by: 0, place: Place::default() },
            }
        });
    }

    /// Records that `g` has made the channel at this address.
    #[inline(always)]
    pub(crate) fn trace_channel(&self, g: &Goroutine, address: usize) {
        self.trace_object(g, move |objects| {
            let (channel, object) = objects.at(address, 1);
            object.origin = Place::of(g);
            What::Make { channel, place: object.origin }
        });
    }

    /// Records that `g` parks, and on what.
    #[inline(always)]
    pub(crate) fn trace_park(&self, g: &Goroutine) {
        self.with_log(move |m, log| {
            let reason = g.reason.get();
            let (mut object, mut holder) = (None, 0);
            match reason {
                WaitReason::Select => {
                    // SAFETY: the cases are in the frame of the `select`, which has not parked yet.
                    let cases = unsafe { &*g.cases.get() };
                    for case in cases.iter().filter(|case| !case.object.get().is_null()) {
                        let (channel, _) = log.objects.at(case.object.get() as usize, 1);
                        m.note(log, g, What::Case { channel, sends: case.sends.get() });
                    }
                }
                WaitReason::Sleep | WaitReason::Io => {}
                _ if g.waiter.queued.get() => {
                    let (id, awaited) = log.objects.at(g.waiter.object.get() as usize, 1);
                    object = Some(id);
                    holder = awaited.holders.first().map_or(0, |&(holder, _)| holder);
                }
                _ => {}
            }
            m.note(log, g, What::Park { reason, object, holder, place: Place::of(g) });
        });
    }

    /// Records a data race. The `accesses` are those of `g` and of its `rival`: whether each writes, and where.
    pub(crate) fn trace_race(
        &self,
        g: &Goroutine,
        rival: u64,
        report: &str,
        accesses: impl FnOnce() -> [(bool, Place); 2],
    ) {
        self.with_log(|m, log| {
            if log.race_reports.len() < REPORT_BYTES {
                log.race_reports += report;
            }
            let [own, (writes, place)] = accesses();
            let what = What::Rival { rival, writes, place };
            log.push(Event { time: m.instance.clock.now(), p: None, g: 0, what });
            m.note(log, g, What::Race { writes: own.0, place: own.1 });
        });
    }

    #[inline(always)]
    pub(super) fn trace_object(&self, g: &Goroutine, what: impl FnOnce(&mut Objects) -> What) {
        self.with_log(move |m, log| {
            let what = what(&mut log.objects);
            m.note(log, g, what);
        });
    }

    /// The M is passed, not captured, so that `record` fits in registers and its caller needs no frame.
    #[inline(always)]
    pub(super) fn with_log(&self, record: impl FnOnce(&Machine, &mut Log)) {
        #[cold]
        #[inline(never)]
        fn locked(m: &Machine, record: impl FnOnce(&Machine, &mut Log)) {
            m.instance.with_log(|log| record(m, log));
        }
        if self.traced {
            locked(self, record);
        }
    }

    fn note(&self, log: &mut Log, g: &Goroutine, mut what: What) {
        // A hostile schedule empties the run queues at every step, into one line of its own.
        let has_one_queue = || self.instance.simulation().is_some_and(|run| run.is_hostile());
        match what {
            _ if self.instance.is_lingering_main(g) => return,
            What::Put(_) if has_one_queue() => what = What::Put(Queue::Global),
            What::Overflow | What::Refill | What::Pick { .. } if has_one_queue() => return,
            What::Run => self.runner.set(g.id.get()),
            What::Park { .. } | What::Preempt { .. } | What::Yield { .. } | What::Exit => {
                self.runner.set(0)
            }
            _ => {}
        }
        // The time is read under the lock, so that it never goes back from one event to the next.
        let time = self.instance.clock.now();
        log.push(Event { time, p: self.processor_id(), g: g.id.get(), what });
    }
}

impl Instance {
    /// Records something that happens to no goroutine.
    pub(crate) fn trace_runtime(&self, p: Option<usize>, what: What) {
        self.with_log(|log| log.push(Event { time: self.clock.now(), p, g: 0, what }));
    }

    /// Records the end of the run, after which nothing is recorded.
    pub(crate) fn trace_ending(&self, status: i32, report: &[u8]) {
        self.with_log(|log| {
            let report = String::from_utf8_lossy(&report[..report.len().min(REPORT_BYTES)]).into();
            let races = mem::take(&mut log.race_reports);
            log.end(self.clock.now(), Ending { status, report, races });
        });
    }

    /// Says which addresses a collection is about to free.
    pub(crate) fn trace_deaths(&self, is_dead: impl Fn(usize) -> bool) {
        self.with_log(|log| log.bury(is_dead));
    }

    fn with_log(&self, record: impl FnOnce(&mut Log)) {
        if let Some(log) = &self.log {
            record(&mut log.lock().unwrap());
        }
    }
}
