//! The system monitor. It ends time slices, takes Ps from Ms that sit in system calls, reminds busy Ms
//! of the poller, and tries whether the program is faster on one P.
//!
//! An M reads no clock when it switches goroutines or makes a system call. It only advances a counter
//! in its P, and `sysmon` notices one that has stood still between two of its looks.
//!
//! It starts with the second goroutine, since until then nobody could be kept waiting, and it sleeps
//! while every P is idle.

use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::Instance;
use crate::scheduler::processor::away::Ticket;
use crate::scheduler::steal::Experiment;
use crate::scheduler::{MAX_PROCS, Processor};
use crate::trace::What;

/// In nanoseconds.
const TIME_SLICE: i64 = 10_000_000;
/// The pause between looks is shortest just after a P was taken, and doubles from there.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);
/// How many computations may go on without a P. Each takes a thread, which nothing can stop.
const MOST_SURPLUS: usize = 32;
const STACK: usize = 256 << 10;

#[derive(Default)]
pub struct Sysmon {
    /// Set once, while there is only one P. A seeded run sets it too, but starts no thread.
    started: AtomicBool,
    /// Written by the monitor. See [`Sysmon::wake_if_asleep`].
    asleep: AtomicBool,
    thread: OnceLock<Thread>,
    /// How many Ms are in a long computation, or wait for a P after one. It orders nothing.
    pub computations: AtomicUsize,
}

impl Sysmon {
    pub fn has_started(&self) -> bool {
        self.started.load(Relaxed)
    }

    pub fn note_start(&self) {
        self.started.store(true, Relaxed);
    }

    /// For an M that has just taken an idle P. The count of those is written before this reads
    /// `asleep`, and the monitor sets `asleep` before it reads the count. All four are SeqCst, so one
    /// side sees the other.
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

/// What a P was doing at the last look.
#[derive(Clone, Copy, Default)]
struct LastSeen {
    slice: u32,
    /// When that slice was first seen.
    since: i64,
    syscall: Option<Ticket>,
}

pub fn start(instance: &Instance) {
    instance.start_thread("gol-sysmon", STACK, sysmon);
}

fn sysmon(instance: &Instance) {
    let scheduler = &instance.scheduler;
    let state = &scheduler.sysmon;
    state.thread.get_or_init(thread::current);

    let mut last_seen = [LastSeen::default(); MAX_PROCS];
    let mut pause = LONGEST_PAUSE / 4;
    // A trace is to show the scheduler that programs usually meet, and not its experiments.
    let mut experiment = instance.log.is_none().then(Experiment::new);
    let mut next_step = Duration::MAX;
    while !instance.has_ended() {
        thread::park_timeout(pause.min(next_step));
        pause = (pause * 2).min(LONGEST_PAUSE);

        if let Some(now) = scheduler.requests.running_time(&instance.clock) {
            for p in scheduler.processors() {
                end_long_slice(p, &mut last_seen[p.id], now);
                if retake(instance, p, &mut last_seen[p.id]) {
                    pause = SHORTEST_PAUSE;
                }
            }
            if let Some(experiment) = &mut experiment {
                next_step = experiment.advance(scheduler, now);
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

    // The instance has ended, but a goroutine can miss the request to stop.
    while scheduler.processors().any(Processor::is_running) {
        scheduler.preempt_all();
        thread::sleep(LONGEST_PAUSE);
    }
}

/// Preempts the P's goroutine if its time slice has run out.
fn end_long_slice(p: &Processor, last: &mut LastSeen, now: i64) {
    let slice = p.slices.load(Relaxed);
    if slice != last.slice {
        last.slice = slice;
        last.since = now;
    } else if now - last.since >= TIME_SLICE {
        p.end_slice();
    }
}

/// Takes the P if its M is in the same system call as at the last look, and says whether it did.
fn retake(instance: &Instance, p: &Processor, last: &mut LastSeen) -> bool {
    // A computation needs a processor as much as any other goroutine, so it keeps its P as long.
    let scheduler = &instance.scheduler;
    let is_over = p.slice_over.load(Relaxed)
        && scheduler.sysmon.computations.load(Relaxed) <= scheduler.procs() + MOST_SURPLUS;
    let syscall =
        p.away.current().filter(|ticket| ticket.in_syscall() || ticket.is_computing() && is_over);
    let earlier = mem::replace(&mut last.syscall, syscall);
    let Some(ticket) = syscall else { return false };

    let is_taken = earlier == syscall && scheduler.handoffp(p, ticket);
    if is_taken {
        instance.trace_runtime(Some(p.id), What::Handoff);
    }
    is_taken
}
