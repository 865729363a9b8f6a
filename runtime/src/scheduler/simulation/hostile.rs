//! The schedule of a hostile seed, all on one P.
//!
//! At each step an [`Adversary`] or a plan says whether the clock leaps, and who goes on. Whatever differs
//! from [the usual order](super::line) is recorded as a [`Departure`]. A run's departures, given as a
//! plan, make the same run again, so a search can shrink a schedule by leaving some out.
//!
//! For that, the adversary's dice must decide nothing else. All other chance comes from the P's dice,
//! which are set anew at each step from the seed and the [`Moment`]. So a goroutine's `select`s and
//! maps also stay as they were when the schedule changes around it.

use std::hash::BuildHasher;
use std::{mem, ptr};

use foldhash::quality::FixedState;
use rustc_hash::FxHashMap;

use super::Simulation;
use super::adversary::Adversary;
use super::line::Line;
use super::processors::set_aside;
use super::seed::{Action, Departure, Moment, Seed};
use crate::scheduler::dice::Dice;
use crate::scheduler::{Goroutine, Machine};

pub struct Hostile {
    number: u64,
    chooser: Chooser,
    line: Line,
    /// Whose step this is. It may have parked or ended.
    stepper: Option<&'static Goroutine>,
    moment: Moment,
}

enum Chooser {
    Adversary(Adversary),
    Plan { runs: FxHashMap<Moment, u64>, leaps: FxHashMap<Moment, u32> },
}

impl Hostile {
    pub fn new(seed: &Seed, dice: &Dice) -> Hostile {
        // It rolls even for a plan, so that what is rolled next is the same.
        let adversary = Adversary::new(dice);
        Hostile {
            number: seed.number,
            chooser: seed.plan.as_deref().map_or(Chooser::Adversary(adversary), Chooser::following),
            line: Line::default(),
            stepper: None,
            moment: Moment::default(),
        }
    }

    pub fn note_operation(&mut self, g: &Goroutine) {
        if let Chooser::Adversary(adversary) = &mut self.chooser {
            adversary.note_operation(g);
        }
    }

    /// Begins a step of `stepper`'s, which counts as so many `steps`. The clock may leap.
    pub fn begin_step(
        &mut self,
        run: &Simulation,
        m: &Machine,
        stepper: Option<&'static Goroutine>,
        steps: u64,
    ) {
        self.stepper = stepper;
        self.moment = stepper.map_or(Moment::default(), |g| {
            g.actor().steps += 1;
            moment_of(g)
        });
        self.empty_queues(m, &run.dice);
        self.line.grow_older(steps);

        let running = m.processor().current();
        let leap = match &mut self.chooser {
            Chooser::Plan { leaps, .. } => leaps.get(&self.moment).copied(),
            // With nothing to run, time passes anyway.
            Chooser::Adversary(_) if running.or(self.line.first()).is_none() => None,
            Chooser::Adversary(adversary) => {
                let all_have_dropped = adversary.rerank(running, &run.dice);
                run.clock.choose_leap(&run.dice, all_have_dropped, || m.scheduler().next_timer())
            }
        };
        if let Some(microseconds) = leap {
            self.depart(run, m, Action::Leap { microseconds }, None);
            run.clock.leap(microseconds);
        }
    }

    /// Who goes on: the goroutine that is running, or a runnable one.
    pub fn pick(&mut self, run: &Simulation, m: &Machine) -> Option<&'static Goroutine> {
        self.empty_queues(m, &run.dice);
        let running = m.processor().current();
        let usual = self.line.usual(running)?;
        let next = match &mut self.chooser {
            Chooser::Adversary(adversary) => adversary.choose(running, &run.dice),
            // If the one that it names cannot run, another overtakes in its place.
            Chooser::Plan { runs, .. } => runs.get(&self.moment).and_then(|&id| {
                running.filter(|g| g.id.get() == id).or(self.line.find(id)).or(self.line.first())
            }),
        };
        let next = next.unwrap_or(usual);
        if !ptr::eq(next, usual) {
            self.depart(run, m, Action::Run { goroutine: next.id.get() }, Some(next));
        }

        if running.is_none_or(|g| !ptr::eq(g, next)) {
            self.line.remove(next);
            if let Some(g) = running {
                set_aside(m, g);
                self.line.hold(g);
                self.chooser.admit(g, false, &run.dice);
            }
        }

        let moment = moment_of(next);
        m.processor().dice.set_state(FixedState::with_seed(self.number).hash_one(moment));
        if moment.step == 0 {
            // What the G's last owner has left would tie this one's steps to that one's.
            next.fuel.set(run.draw_fuel(m));
        }
        Some(next)
    }

    /// Moves every runnable goroutine to the line.
    fn empty_queues(&mut self, m: &Machine, dice: &Dice) {
        while m.scheduler().has_runnable()
            && let Some(g) = m.look_for_runnable()
        {
            let has_yielded = mem::take(&mut g.actor().has_yielded);
            if has_yielded {
                self.line.hold(g);
            } else {
                self.line.join(g);
            }
            self.chooser.admit(g, has_yielded, dice);
        }
    }

    fn depart(&self, run: &Simulation, m: &Machine, action: Action, next: Option<&Goroutine>) {
        // The G of one that has ended may be another's already.
        let stepper = self.stepper.filter(|g| g.id.get() == self.moment.goroutine);
        run.note_departure(m, Departure { at: self.moment, action }, stepper, next);
    }
}

impl Chooser {
    fn following(plan: &[Departure]) -> Chooser {
        let (mut runs, mut leaps) = (FxHashMap::default(), FxHashMap::default());
        for &Departure { at, action } in plan {
            match action {
                Action::Run { goroutine } => _ = runs.insert(at, goroutine),
                Action::Leap { microseconds } => _ = leaps.insert(at, microseconds),
            }
        }
        Chooser::Plan { runs, leaps }
    }

    fn admit(&mut self, g: &'static Goroutine, has_yielded: bool, dice: &Dice) {
        if let Chooser::Adversary(adversary) = self {
            adversary.admit(g, has_yielded, dice);
        }
    }
}

/// Its latest step.
fn moment_of(g: &Goroutine) -> Moment {
    Moment { goroutine: g.id.get(), step: g.actor().steps }
}
