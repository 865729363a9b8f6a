//! Searching a program's schedules for those that fail.
//!
//! Each schedule is a seeded run in an instance of its own ([`trial`]), and all share the compiled code.
//! Every core takes seeds from one counter, but the results are judged in the order of their seeds
//! ([`tally`]), so the findings do not depend on the cores. The schedule of each distinct failure is
//! then cut down ([`shrink`]), and run once more to be described ([`story`]).

mod shrink;
mod story;
mod tally;
mod trial;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use tally::{Group, Tally};
pub use trial::Transcript;
use trial::{Trial, Trials};

use crate::heap::keeping_spares;
use crate::scheduler::G0_STACK;
pub use crate::scheduler::simulation::seed::{FIRST_HOSTILE_SEED, Seed};
pub use crate::scheduler::simulation::{Effects, Fault, Replay};
use crate::trace::Keep;
use crate::{EntryPoint, Instance, Program};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// So many failures are shrunk and described. The rest are only listed.
const MOST_DESCRIBED: usize = 3;
/// A ticker may go on for long after the events that matter.
const EVENTS_KEPT: usize = 200_000;

pub struct Search {
    /// `os.Args`.
    pub args: Vec<Vec<u8>>,
    /// The others are the numbers that follow its number.
    pub first_seed: Seed,
    pub schedules: u64,
    pub max_steps: u64,
    pub leaks: Leaks,
    /// Whether a failed assertion or an exit counts although the clock had leapt before it.
    pub is_strict: bool,
    pub stops_at_first_failure: bool,
    /// See [`Replay::is_test`].
    pub is_test: bool,
}

/// Which goroutines that can never wake are a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaks {
    None,
    /// Those that only some schedules leave. What all of them leave is a test's untidiness.
    Occasional,
    All,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub finished: u64,
    /// How many of those were cut short, which is no failure.
    pub bounded: u64,
    /// How many were no failure only because the clock had leapt.
    pub excused: u64,
    /// The number of a seed that has failed.
    pub failing_seed: Option<u64>,
    pub effects: Effects,
}

pub struct Findings {
    pub progress: Progress,
    /// Each distinct one, in the order in which they were met.
    pub failures: Vec<Failure>,
    /// Where goroutines were left in every schedule, if that was no failure.
    pub usual_leaks: Places,
}

/// Lines of the source, as `file:line`.
pub type Places = BTreeSet<String>;

pub struct Failure {
    pub fault: Fault,
    /// What tells it from the others.
    pub places: Places,
    /// The first of the search's schedules that had it, from 1.
    pub number: u64,
    /// How many had it.
    pub count: u64,
    pub seed: Seed,
    pub status: i32,
    pub description: Option<Description>,
}

/// Of the run that [`Failure::seed`] makes.
pub struct Description {
    /// What it wrote last, with the report of its panic, deadlock or leak at the end.
    pub output: Transcript,
    /// The tracebacks of the goroutines that such a report leaves out.
    pub others: String,
    /// What the schedule did to bring it about. Nothing if the seed did not fail again.
    pub story: Option<String>,
}

/// Runs `entry` under each schedule, calling `report` meanwhile.
/// The program must have been compiled for seeded runs. It fails if no thread can be started.
pub fn explore(
    program: &Arc<dyn Program>,
    entry: EntryPoint,
    search: &Search,
    mut report: impl FnMut(Progress),
) -> io::Result<Findings> {
    let trials = Trials { program, entry, search, surroundings: Arc::default() };
    let tally = Mutex::new(Tally::new(search));
    let progress =
        || Progress { effects: trials.surroundings.effects(), ..tally.lock().unwrap().progress() };

    // Relaxed, since it publishes nothing.
    let taken = AtomicU64::new(0);
    let take = |taken: u64| (taken < search.schedules).then(|| taken + 1);
    let try_schedules = || {
        while let Ok(index) = taken.fetch_update(Relaxed, Relaxed, take) {
            let trial = trials.run(search.seed(index), None);
            if tally.lock().unwrap().add(index, trial).is_break() {
                taken.store(search.schedules, Relaxed);
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    on_workers(cores.min(search.schedules), try_schedules, || report(progress()))?;

    let progress = progress();
    let (groups, usual_leaks) = tally.into_inner().unwrap().conclude();
    let mut failures = Vec::new();
    if !groups.is_empty() {
        let job = Mutex::new((groups, &mut failures));
        let describe_all = || {
            let (groups, failures) = &mut *job.lock().unwrap();
            for (index, group) in groups.drain(..).enumerate() {
                failures.push(trials.conclude(group, &usual_leaks, index < MOST_DESCRIBED));
            }
        };
        on_workers(1, describe_all, || {})?;
    }
    Ok(Findings { progress, failures, usual_leaks })
}

/// Has up to `count` threads do `work`, and calls `meanwhile` now and then.
fn on_workers(count: u64, work: impl Fn() + Sync, mut meanwhile: impl FnMut()) -> io::Result<()> {
    thread::scope(|scope| {
        // Nothing is sent. The channel closes when the last worker drops its end.
        let (at_work, all_done) = mpsc::channel::<()>();
        for index in 0..count {
            let (work, at_work) = (&work, at_work.clone());
            let worker = thread::Builder::new().name("gol-explore".into()).stack_size(G0_STACK);
            let started = worker.spawn_scoped(scope, move || {
                keeping_spares(work);
                drop(at_work);
            });
            // One worker is enough.
            if index == 0 {
                started?;
            }
        }
        drop(at_work);

        while all_done.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            meanwhile();
        }
        Ok(())
    })
}

impl Search {
    fn seed(&self, index: u64) -> Seed {
        match index {
            0 => self.first_seed.clone(),
            _ => self.first_seed.number.wrapping_add(index).max(FIRST_HOSTILE_SEED).into(),
        }
    }
}

impl Trials<'_> {
    fn conclude(&self, group: Group, usual_leaks: &Places, describes: bool) -> Failure {
        let Group { fault, places, number, count, mut simplest } = group;
        let is_alike = |trial: &Trial| {
            trial.failure.as_ref().is_some_and(|failure| {
                let own = failure.places_beside(usual_leaks);
                failure.fault == fault
                    && own.is_subset(&places)
                    && own.is_empty() == places.is_empty()
            })
        };
        let again = |seed| Some(self.run(seed, Some(Keep::Last(EVENTS_KEPT)))).filter(is_alike);
        let shrunk = || again(shrink::shrink(self, &simplest, is_alike)?);
        let repeated =
            describes.then(|| shrunk().or_else(|| again(simplest[0].seed.clone()))).flatten();

        let story = repeated.as_ref().map(|trial| story::tell(trial, &**self.program));
        let Trial { seed, record, failure, .. } =
            repeated.unwrap_or_else(|| simplest.swap_remove(0));
        let trial::Failure { status, output, others, .. } = failure.expect("it is a group's");
        Failure {
            fault,
            places,
            number,
            count,
            seed: Seed { check: Some(record.check()), ..seed },
            status,
            description: describes.then_some(Description { output, others, story }),
        }
    }
}

impl Instance {
    /// Whether a run from a search's seed has gone another way than the search saw. For the thread
    /// that has made the run, once that is over.
    pub fn has_strayed(&self) -> bool {
        let check = self.options.replay.as_ref().and_then(|replay| replay.seed.check);
        check.is_some_and(|check| self.take_record().is_some_and(|record| record.check() != check))
    }
}
