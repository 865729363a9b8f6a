//! What a seeded run has to tell a search: what went wrong first, and how the schedule led there.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::Simulation;
use super::seed::{Action, Departure};
use crate::scheduler::{Goroutine, Machine, Status};
use crate::trace::Place;
use crate::{Instance, natives, traceback};

/// How many calls of a goroutine tell one failure from another.
const DEPTH: usize = 64;

#[derive(Default)]
pub struct Record {
    /// What follows it is likely to be its consequence, so the record ends here.
    pub symptom: Option<Symptom>,
    /// The first race, if it came before that. The record goes on, to what the race may cause.
    pub race: Option<Symptom>,
    /// Whether it used up its steps, or could only wait for the outside.
    pub is_cut: bool,
    pub has_leapt: bool,
    /// Only a run of a search keeps them.
    pub departures: Vec<Departure>,
    /// One for each departure, if the run is traced.
    pub scenes: Vec<Scene>,
    pub steps: u64,
    /// Of who ran at each step, and when, until main returned.
    fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Race,
    /// Or a fatal error.
    Panic,
    /// Main can never wake.
    Deadlock,
    /// A test or an example has failed.
    Assertion,
    /// With a status other than zero.
    Exit,
    Leak,
}

pub struct Symptom {
    pub fault: Fault,
    pub time: i64,
    /// The id of each goroutine that it shows in, with its return addresses, newest first.
    pub culprits: Vec<(u64, Vec<usize>)>,
}

/// How things stood at a departure.
pub struct Scene {
    pub time: i64,
    pub stepper: Stepper,
    /// Where the goroutine that goes on is.
    pub next: Place,
}

/// What has become of the goroutine whose step it is.
#[derive(Clone, Copy)]
pub enum Stepper {
    Runs(Place),
    Waits(Place),
    HasEnded,
}

impl Record {
    pub fn check(&self) -> u16 {
        self.fingerprint as u16
    }
}

natives! {
    /// A test has failed.
    [bounded, only_seeded]
    fn noteFailure(g: &Goroutine) {
        g.instance().note_fault(Fault::Assertion, &[g]);
    }

    /// A test has panicked, and package testing is about to count that as a failure.
    [bounded, only_seeded]
    fn notePanic(g: &Goroutine) {
        g.instance().note_fault(Fault::Panic, &[g]);
    }
}

impl Simulation {
    pub(super) fn note_turn(&self, g: &Goroutine) {
        let record = &mut *self.record.borrow_mut();
        if record.symptom.is_none() && !self.main_has_returned.get() {
            let turn = (g.id.get(), self.clock.now());
            record.fingerprint = FixedState::with_seed(record.fingerprint).hash_one(turn);
        }
    }

    pub(super) fn note_departure(
        &self,
        m: &Machine,
        departure: Departure,
        stepper: Option<&Goroutine>,
        next: Option<&Goroutine>,
    ) {
        let record = &mut *self.record.borrow_mut();
        if record.symptom.is_some() || !self.is_bounded {
            return;
        }
        record.has_leapt |= matches!(departure.action, Action::Leap { .. });
        record.departures.push(departure);

        if m.traced {
            let stepper = match stepper.filter(|g| !m.instance.is_lingering_main(g)) {
                Some(g) if g.status() == Status::Running => Stepper::Runs(Place::of(g)),
                Some(g) if g.status() != Status::Dead => Stepper::Waits(Place::of(g)),
                _ => Stepper::HasEnded,
            };
            let next = next.map(Place::of).unwrap_or_default();
            record.scenes.push(Scene { time: self.clock.now(), stepper, next });
        }
    }
}

impl Instance {
    /// Tells a seeded run that something has gone wrong in these goroutines. None of them is in generated code.
    pub(crate) fn note_fault(&self, fault: Fault, culprits: &[&Goroutine]) {
        let stack =
            |g: &&Goroutine| (g.id.get(), traceback::return_addresses(g).take(DEPTH).collect());
        self.note_symptom(fault, || culprits.iter().map(stack).collect());
    }

    /// The same, given [`Symptom::culprits`].
    pub(crate) fn note_symptom(
        &self,
        fault: Fault,
        culprits: impl FnOnce() -> Vec<(u64, Vec<usize>)>,
    ) {
        // In Go the program would be over once main has returned.
        let counts = fault == Fault::Leak || !self.is_lingering();
        if let Some(simulation) = self.simulation().filter(|_| counts) {
            let symptom = || Symptom { fault, time: simulation.clock.now(), culprits: culprits() };
            let record = &mut *simulation.record.borrow_mut();
            let is_race = fault == Fault::Race && record.symptom.is_none();
            if is_race { &mut record.race } else { &mut record.symptom }
                .get_or_insert_with(symptom);
        }
    }

    /// For the thread that has made a seeded run, once that is over.
    pub(crate) fn take_record(&self) -> Option<Record> {
        let simulation = self.simulation()?;
        Some(Record { steps: simulation.steps.get(), ..simulation.record.take() })
    }
}
