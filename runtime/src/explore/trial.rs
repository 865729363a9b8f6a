//! One run of a search, and what became of it.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use super::{Fault, Leaks, Places, Replay, Search, Seed};
use crate::program::{Author, Frame};
use crate::scheduler::simulation::Surroundings;
use crate::scheduler::simulation::record::{Record, Symptom};
use crate::trace::{Keep, Trace};
use crate::{EntryPoint, Instance, Options, Program, traceback};

/// How much of the end of a run's output is kept.
const OUTPUT_BYTES: usize = 64 << 10;

/// What the runs of a search have in common.
pub struct Trials<'a> {
    pub program: &'a Arc<dyn Program>,
    pub entry: EntryPoint,
    pub search: &'a Search,
    pub surroundings: Arc<Surroundings>,
}

pub struct Trial {
    pub seed: Seed,
    pub record: Record,
    pub trace: Trace,
    /// It failed only in a way that a slow machine would explain.
    pub is_excused: bool,
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub fault: Fault,
    places: Places,
    pub status: i32,
    pub output: Transcript,
    pub others: String,
}

#[derive(Default)]
pub struct Transcript {
    /// Each write, and its descriptor.
    pub writes: VecDeque<(i32, Vec<u8>)>,
    /// Whether earlier ones were dropped.
    pub is_cut: bool,
    bytes: usize,
}

impl Trials<'_> {
    pub fn run(&self, seed: Seed, trace: Option<Keep>) -> Trial {
        let Search { ref args, max_steps, leaks, is_strict, is_test, .. } = *self.search;
        let transcript = Arc::new(Mutex::new(Transcript::default()));
        let writer = transcript.clone();
        let surroundings = self.surroundings.clone();
        let options = Options {
            args: args.clone(),
            output: Some(Box::new(move |descriptor, bytes| {
                writer.lock().unwrap().add(descriptor, bytes);
                Ok(())
            })),
            replay: Some(Replay { seed: seed.clone(), max_steps, is_test, surroundings }),
            leaks: leaks != Leaks::None,
            trace,
            ..Options::default()
        };

        let instance = Instance::new(self.program.clone(), options);
        let status = instance.run(self.entry).status();
        let mut record = instance.take_record().expect("the run is seeded");

        let excuses = |symptom: &Symptom| {
            record.has_leapt && !is_strict && is_a_verdict(symptom, &**self.program)
        };
        // After a race, only a wrong result says more than the race does.
        let says_more =
            |it: &Symptom| !excuses(it) && !matches!(it.fault, Fault::Exit | Fault::Leak);
        if record.race.is_some() && !record.symptom.as_ref().is_some_and(says_more) {
            record.symptom = record.race.take();
        }

        // A fatal error that is no goroutine's has no symptom.
        let symptom = record.symptom.as_ref();
        let fault = symptom.map_or(Fault::Panic, |symptom| symptom.fault);
        let is_excused = status != 0 && symptom.is_some_and(excuses);
        let failure = (status != 0 && !is_excused).then(|| Failure {
            fault,
            places: symptom.map(|symptom| places(symptom, &**self.program)).unwrap_or_default(),
            status,
            output: mem::take(&mut transcript.lock().unwrap()),
            others: symptom.map(|symptom| others(&instance, symptom)).unwrap_or_default(),
        });
        Trial { seed, record, trace: instance.trace(), is_excused, failure }
    }
}

impl Failure {
    /// Where it shows, without the leaks that are no failure.
    pub fn places_beside(&self, usual_leaks: &Places) -> Places {
        match self.fault {
            Fault::Leak => &self.places - usual_leaks,
            _ => self.places.clone(),
        }
    }
}

/// Whether it only says that things were not as a test or a program expected. A test says that by a panic
/// too, as when its callback calls `Done` once too often.
fn is_a_verdict(symptom: &Symptom, program: &dyn Program) -> bool {
    let is_in_test = |(_, stack): &(u64, Vec<usize>)| {
        let newest = frames(stack, program).find(is_own);
        newest.is_some_and(|it| it.file.ends_with("_test.go") || it.file.ends_with("_test.gol"))
    };
    match symptom.fault {
        Fault::Assertion | Fault::Exit => true,
        Fault::Panic => symptom.culprits.iter().any(is_in_test),
        Fault::Race | Fault::Deadlock | Fault::Leak => false,
    }
}

/// Each culprit's newest line in the program's own code. An assertion is often made in a helper, so
/// there all the lines count.
fn places(symptom: &Symptom, program: &dyn Program) -> Places {
    let most = if symptom.fault == Fault::Assertion { usize::MAX } else { 1 };
    let stacks = FxHashSet::from_iter(symptom.culprits.iter().map(|(_, stack)| stack));
    let mut places = Places::new();
    for stack in stacks {
        let mut shown = Vec::from_iter(frames(stack, program).filter(is_own).take(most));
        if shown.is_empty() {
            shown.extend(frames(stack, program).last());
        }
        places.extend(shown.iter().map(|frame| format!("{}:{}", frame.file, frame.line)));
    }
    places
}

fn frames(stack: &[usize], program: &dyn Program) -> impl Iterator<Item = Frame> {
    stack.iter().flat_map(|pc| program.frames(pc - 1)).filter(|frame| !frame.wrapper)
}

fn is_own(frame: &Frame) -> bool {
    frame.author != Author::Library
}

fn others(instance: &Instance, symptom: &Symptom) -> String {
    let mut others = instance.scheduler.goroutines_by_id();
    match symptom.fault {
        Fault::Exit => {}
        Fault::Panic => others.retain(|g| symptom.culprits.iter().all(|(id, _)| *id != g.id.get())),
        Fault::Race | Fault::Assertion | Fault::Deadlock | Fault::Leak => others.clear(),
    }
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
