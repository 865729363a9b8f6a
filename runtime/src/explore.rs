//! Searching a program's schedules for one that fails.
//!
//! Each schedule is a seeded run in an instance of its own, and all share the compiled code. Every
//! core takes seeds from one counter, and a run that has begun is finished, so the failure that is
//! reported is always that of the first failing seed.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use crate::heap::keeping_spares;
use crate::scheduler::simulation::Surroundings;
pub use crate::scheduler::simulation::{Effects, Ending, FIRST_HOSTILE_SEED, Replay};
use crate::scheduler::{G0_STACK, Goroutine};
use crate::trace::Keep;
use crate::{EntryPoint, Instance, Options, Program, traceback};

/// How much of the end of a run's output is kept.
const OUTPUT_BYTES: usize = 64 << 10;
const EVENTS_SHOWN: usize = 24;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Search {
    /// `os.Args`.
    pub args: Vec<Vec<u8>>,
    pub first_seed: u64,
    pub schedules: u64,
    pub max_steps: u64,
    pub leaks: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub finished: u64,
    /// How many of those were cut short, which is no failure.
    pub bounded: u64,
    pub effects: Effects,
}

pub struct Findings {
    pub progress: Progress,
    pub failure: Option<Failure>,
}

/// A run that ended with a status other than zero.
pub struct Failure {
    pub seed: u64,
    /// Which of the search's schedules it was, from 1.
    pub number: u64,
    pub ending: Ending,
    pub status: i32,
    /// What it wrote last, with the report of its panic, deadlock or leak at the end.
    pub output: Transcript,
    /// The tracebacks of the goroutines that such a report leaves out.
    pub others: String,
    pub events: String,
}

#[derive(Default)]
pub struct Transcript {
    /// Each write, and its descriptor.
    pub writes: VecDeque<(i32, Vec<u8>)>,
    /// Whether earlier ones were dropped.
    pub is_cut: bool,
    bytes: usize,
}

/// Runs `entry` under each schedule until one fails, calling `report` meanwhile.
/// The program must have been compiled for seeded runs. It fails if no thread can be started.
pub fn explore(
    program: &Arc<dyn Program>,
    entry: EntryPoint,
    search: &Search,
    mut report: impl FnMut(Progress),
) -> io::Result<Findings> {
    let explorer = Explorer {
        program,
        entry,
        search,
        next: AtomicU64::new(0),
        finished: AtomicU64::new(0),
        bounded: AtomicU64::new(0),
        surroundings: Arc::default(),
        failure: Mutex::new(None),
    };

    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    thread::scope(|scope| {
        // Nothing is sent. The channel closes when the last worker drops its end.
        let (at_work, all_done) = mpsc::channel::<()>();
        for index in 0..cores.min(search.schedules) {
            let explorer = &explorer;
            let at_work = at_work.clone();
            let worker = thread::Builder::new().name("gol-explore".into()).stack_size(G0_STACK);
            let started = worker.spawn_scoped(scope, move || {
                keeping_spares(|| explorer.work());
                drop(at_work);
            });
            // One worker is enough.
            if index == 0 {
                started?;
            }
        }
        drop(at_work);

        while all_done.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            report(explorer.progress());
        }
        io::Result::Ok(())
    })?;
    Ok(Findings { progress: explorer.progress(), failure: explorer.failure.into_inner().unwrap() })
}

/// What the workers share. The counters are Relaxed, since they publish nothing.
struct Explorer<'a> {
    program: &'a Arc<dyn Program>,
    entry: EntryPoint,
    search: &'a Search,
    /// How many schedules have been taken.
    next: AtomicU64,
    finished: AtomicU64,
    bounded: AtomicU64,
    surroundings: Arc<Surroundings>,
    failure: Mutex<Option<Failure>>,
}

impl Explorer<'_> {
    fn work(&self) {
        let schedules = self.search.schedules;
        let take = |taken: u64| (taken < schedules).then(|| taken + 1);
        while let Ok(index) = self.next.fetch_update(Relaxed, Relaxed, take) {
            if let Some(failure) = self.run(index) {
                // No more are taken, but one with an earlier seed may still be running.
                self.next.store(schedules, Relaxed);
                let first = &mut *self.failure.lock().unwrap();
                if first.as_ref().is_none_or(|first| failure.number < first.number) {
                    *first = Some(failure);
                }
            }
            self.finished.fetch_add(1, Relaxed);
        }
    }

    fn run(&self, index: u64) -> Option<Failure> {
        let Search { ref args, first_seed, max_steps, leaks, .. } = *self.search;
        let seed = first_seed.wrapping_add(index);
        let transcript = Arc::new(Mutex::new(Transcript::default()));
        let writer = transcript.clone();
        let options = Options {
            args: args.clone(),
            output: Some(Box::new(move |descriptor, bytes| {
                writer.lock().unwrap().add(descriptor, bytes);
                Ok(())
            })),
            replay: Some(Replay { seed, max_steps, surroundings: self.surroundings.clone() }),
            leaks,
            trace: Some(Keep::Last(4 * EVENTS_SHOWN)),
            ..Options::default()
        };

        let instance = Instance::new(self.program.clone(), options);
        let status = instance.run(self.entry).status();
        let ending = instance.ending().expect("the run is seeded");
        if ending == Ending::Bound {
            self.bounded.fetch_add(1, Relaxed);
        }
        (status != 0).then(|| Failure {
            seed,
            number: index + 1,
            ending,
            status,
            output: std::mem::take(&mut transcript.lock().unwrap()),
            others: others(&instance, ending),
            events: instance.trace().story(&**self.program, EVENTS_SHOWN),
        })
    }

    fn progress(&self) -> Progress {
        Progress {
            finished: self.finished.load(Relaxed),
            bounded: self.bounded.load(Relaxed),
            effects: self.surroundings.effects(),
        }
    }
}

fn others(instance: &Instance, ending: Ending) -> String {
    let is_unreported = |g: &&Goroutine| match ending {
        Ending::Exit => true,
        Ending::Panic { goroutine } => g.id.get() != goroutine,
        Ending::Deadlock | Ending::Leak | Ending::Bound => false,
    };
    let mut others = instance.scheduler.goroutines_by_id();
    others.retain(is_unreported);
    traceback::some(&others)
}

impl Transcript {
    fn add(&mut self, descriptor: i32, bytes: &[u8]) {
        while self.bytes > OUTPUT_BYTES
            && let Some((_, oldest)) = self.writes.pop_front()
        {
            self.bytes -= oldest.len();
            self.is_cut = true;
        }
        if !bytes.is_empty() {
            self.bytes += bytes.len();
            self.writes.push_back((descriptor, bytes.to_vec()));
        }
    }
}
