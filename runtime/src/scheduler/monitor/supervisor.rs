//! A thread that looks at a run from outside: for SIGQUIT and its like, a time limit and
//! `GODEBUG=schedtrace`.
//!
//! It is no M, and needs no P, so it answers even when every M sits in a system call. Signal
//! handlers only wake it. A program that asks `os/signal` for one of these signals replaces them.

use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::thread;
use std::time::{Duration, Instant};

use crate::process::signals;
use crate::scheduler::wait::EventCount;
use crate::scheduler::{Goroutine, MAX_PROCS, Processor, Status};
use crate::signal::{calling, die_by, exchange};
use crate::{Instance, godebug, traceback};

const STACK: usize = 1 << 20;
/// How long a goroutine gets to reach a safepoint, before it is listed without its stack.
const PATIENCE: Duration = Duration::from_secs(1);

/// The last signal caught. The handler stores it before it notifies [`EVENTS`].
static SIGNAL: AtomicI32 = AtomicI32::new(0);
/// Notified by a signal, and by the end of a supervised run.
static EVENTS: EventCount = EventCount::new();

/// For a host that gives the process's signals to its runs.
#[derive(Clone, Default)]
pub struct Supervision {
    /// After this much real time, the run ends with this line and every goroutine's traceback.
    pub limit: Option<(Duration, String)>,
}

impl Instance {
    pub(crate) fn start_supervisor(&self) {
        let Some(Supervision { limit }) = self.options.supervision.clone() else { return };
        let start = Instant::now();
        let period = schedtrace_period();
        if period.is_some() {
            self.schedtrace(start);
        }

        let body = move |instance: &Instance| instance.supervise(start, period, limit);
        if self.try_thread("gol-supervisor", STACK, body).is_err() {
            // The program may still do without threads, and SIGQUIT then ends it unexplained.
            return;
        }

        signals::report_to(on_signal);

        if self.options.ended.is_some() {
            catch_ending_signals();
        }
    }

    fn supervise(
        &self,
        start: Instant,
        period: Option<Duration>,
        limit: Option<(Duration, String)>,
    ) {
        let mut next_line = period;
        loop {
            let seen = EVENTS.count();
            let now = start.elapsed();
            let signal = SIGNAL.load(SeqCst);
            if self.has_ended() {
                return;
            }
            if signal > 0 {
                return match signals::headline(signal) {
                    Some(headline) => self.quit(headline),
                    None => self.die_by(signal),
                };
            }
            if let Some((limit, headline)) = &limit
                && now >= *limit
            {
                return self.quit(headline);
            }

            if next_line.is_some_and(|due| now >= due) {
                self.schedtrace(start);
                next_line = period.map(|period| now + period);
            }

            let due = next_line.into_iter().chain(limit.as_ref().map(|&(limit, _)| limit)).min();
            EVENTS.wait(seen, due.map(|due| due - now));
        }
    }

    /// Stops the world for good, and ends the run with a traceback of every goroutine.
    fn quit(&self, headline: &str) {
        let scheduler = &self.scheduler;
        let start = Instant::now();
        let is_still = || {
            let away = scheduler.processors().filter(|p| p.away.current().is_some()).count();
            scheduler.idle.idle_processors() + away == scheduler.procs()
                // A seeded run's one M stands for every P.
                || away > 0 && self.simulation().is_some()
        };

        // An M may be stopping the world itself, and then this has to try again.
        let mut has_stopped = false;
        let mut still = false;
        while !still && start.elapsed() < PATIENCE {
            has_stopped = has_stopped || scheduler.begin_stop();
            scheduler.preempt_all();
            thread::sleep(Duration::from_millis(1));
            still = has_stopped && is_still();
        }

        let living =
            scheduler.goroutines_by_id().into_iter().filter(|g| !self.is_lingering_main(g));
        let entry = |g: &Goroutine| match g.status() {
            Status::Running if !still => {
                format!("\ngoroutine {} [running]:\n\tstack unavailable\n", g.id.get())
            }
            _ => format!("\n{}", traceback::goroutine(g)),
        };
        let goroutines: String = living.map(entry).collect();
        self.finish(2, format!("{headline}\n{goroutines}").as_bytes());
    }

    fn schedtrace(&self, start: Instant) {
        let scheduler = &self.scheduler;
        let procs = self.gomaxprocs().min(MAX_PROCS);
        let queued = |slot: &std::sync::OnceLock<Box<Processor>>| {
            format!(" {}", slot.get().map_or(0, |p| p.queue.sample().len()))
        };
        let line = format!(
            "SCHED {}ms: gomaxprocs={procs} idleprocs={} threads={} spinningthreads={} idlethreads={} runqueue={} [{} ]\n",
            start.elapsed().as_millis(),
            // Those that are not in service yet are idle too.
            scheduler.idle.idle_processors() + procs.saturating_sub(scheduler.procs()),
            self.machines.lock().unwrap().len().max(1),
            scheduler.idle.searching(),
            scheduler.idle.sleeping(),
            scheduler.global.len(),
            scheduler.processors[..procs].iter().map(queued).collect::<String>(),
        );
        // A closed standard error is no reason to stop the program.
        _ = self.write(2, line.as_bytes());
    }
}

/// Does `work`, which has no supervised run. If a signal ends the process meanwhile, `epilogue` runs first.
pub fn with_epilogue<T>(epilogue: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    let watch = || loop {
        let seen = EVENTS.count();
        // The flag is read first, since no signal is caught after it is set.
        let was_done = is_done.load(SeqCst);
        match SIGNAL.load(SeqCst) {
            0 if was_done => return,
            0 => EVENTS.wait(seen, None),
            signal => {
                epilogue();
                return die_by(signal);
            }
        }
    };

    thread::scope(|scope| {
        // Without the thread, the signals keep their actions.
        let is_watched = thread::Builder::new().spawn_scoped(scope, watch).is_ok();
        let replaced = if is_watched { catch_ending_signals() } else { Vec::new() };
        let result = panic::catch_unwind(AssertUnwindSafe(work));

        for (signal, action) in replaced {
            exchange(signal, Some(action));
        }
        is_done.store(true, SeqCst);
        wake_supervisors();
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// These end the process by themselves, and are caught only so that an epilogue runs first. Returns
/// the actions that they had.
fn catch_ending_signals() -> Vec<(c_int, libc::sigaction)> {
    let mut replaced = Vec::new();
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        if exchange(signal, None).sa_sigaction != libc::SIG_IGN {
            replaced
                .push((signal, exchange(signal, Some(calling(on_signal as *const () as usize)))));
        }
    }
    replaced
}

fn schedtrace_period() -> Option<Duration> {
    let settings = std::env::var("GODEBUG").ok()?;
    let milliseconds: u32 = godebug::value(&settings, "schedtrace")?.parse().ok()?;
    (milliseconds > 0).then(|| Duration::from_millis(milliseconds.into()))
}

extern "C" fn on_signal(signal: c_int) {
    SIGNAL.store(signal, SeqCst);
    wake_supervisors();
}

pub(crate) fn wake_supervisors() {
    EVENTS.notify();
}
