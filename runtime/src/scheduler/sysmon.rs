//! The monitor thread. It ends time slices, takes Ps from Ms that sit in system calls, and reminds
//! busy Ms of the poller.
//!
//! It starts with the second goroutine, since until then nobody could be kept waiting, and it sleeps
//! while every P is idle.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use super::absence::Absence;
use super::{MAX_PROCS, Machine, Processor};
use crate::Instance;
use crate::trace::What;

const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);
const STACK: usize = 256 << 10;

#[derive(Default)]
pub struct Sysmon {
    started: AtomicBool,
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
}

/// What a P was doing at the last look.
#[derive(Clone, Copy, Default)]
struct Watch {
    slice: u32,
    /// When that slice was first seen.
    since: i64,
    absence: Option<Absence>,
}

impl Sysmon {
    pub fn has_started(&self) -> bool {
        self.started.load(Relaxed)
    }

    /// For an M that has just taken an idle P. The count of those is written first, and `sysmon`
    /// reads it after setting `asleep`.
    pub fn wake_if_asleep(&self) {
        if self.asleep.load(SeqCst) {
            self.wake();
        }
    }

    pub fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }
}

impl Machine {
    /// Brings in `sysmon` and the other Ps, which a program with one goroutine does without.
    #[inline]
    pub fn expect_company(&self) {
        #[cold]
        fn widen(m: &Machine) {
            m.scheduler().sysmon.started.store(true, Relaxed);
            m.procresize(m.instance.gomaxprocs());
            if m.instance.simulation().is_none() {
                m.instance.start_thread("gol-sysmon", STACK, sysmon);
            }
        }
        if !self.scheduler().sysmon.has_started() {
            widen(self);
        }
    }
}

fn sysmon(instance: &Instance) {
    let scheduler = &instance.scheduler;
    let state = &scheduler.sysmon;
    state.thread.get_or_init(thread::current);
    let mut watches = [Watch::default(); MAX_PROCS];
    let mut pause = LONGEST_PAUSE / 4;
    while !instance.has_ended() {
        thread::park_timeout(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
        if let Some(now) = scheduler.stops.running_time(&instance.seam) {
            for p in scheduler.processors() {
                if retake(instance, p, &mut watches[p.id], now) {
                    pause = SHORTEST_PAUSE;
                }
            }
            instance.wakep_if_needed();
            scheduler.netpoll.remind();
        }
        state.asleep.store(true, SeqCst);
        if scheduler.idle.idle_processors() == scheduler.procs() && !instance.has_ended() {
            thread::park();
        }
        state.asleep.store(false, SeqCst);
    }
    // A goroutine can miss the request to stop.
    while scheduler.processors().any(|p| p.current().is_some() && p.away.current().is_none()) {
        scheduler.preempt_all();
        thread::sleep(LONGEST_PAUSE);
    }
}

/// Looks at one P, and says whether it took it.
fn retake(instance: &Instance, p: &Processor, watch: &mut Watch, now: i64) -> bool {
    let slice = p.slices.load(Relaxed);
    if slice != watch.slice {
        (watch.slice, watch.since) = (slice, now);
    } else if let Some(g) = p.current()
        && instance.seam.should_preempt(now - watch.since)
    {
        p.slice_over.store(true, Relaxed);
        g.poison();
    }
    let absence = p.away.current().filter(|absence| absence.in_syscall());
    let taken = std::mem::replace(&mut watch.absence, absence) == absence
        && absence.is_some_and(|absence| instance.scheduler.handoffp(p, absence));
    if taken {
        instance.trace_runtime(Some(p.id), What::Handoff);
    }
    taken
}
