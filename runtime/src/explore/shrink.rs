//! Cuts a failing schedule down to few departures, by delta debugging (Zeller and Hildebrandt, 2002):
//! leave some out, and keep the shorter plan if the run still fails in the same way.

use super::Seed;
use super::trial::{Trial, Trials};
use crate::scheduler::simulation::seed::{Action, Departure};

/// It may make as many runs as the search, within these bounds.
const FEWEST_RUNS: u64 = 200;
const MOST_RUNS: u64 = 2_000;
/// For all of them together.
const MOST_STEPS: u64 = 10_000_000;
/// A longer plan is too much to type, and tells no more than the seed's number does.
const LONGEST_PLAN: usize = 40;

struct Shrinker<'a, F> {
    trials: &'a Trials<'a>,
    is_alike: F,
    budget: &'a mut Budget,
    number: u64,
    /// The shortest that is known to fail.
    plan: Vec<Departure>,
}

struct Budget {
    runs: u64,
    steps: u64,
}

/// A seed with a short plan, under which a run `is_alike` to those that `failed`.
pub fn shrink(
    trials: &Trials,
    failed: &[Trial],
    is_alike: impl Fn(&Trial) -> bool,
) -> Option<Seed> {
    let runs = trials.search.schedules.clamp(FEWEST_RUNS, MOST_RUNS);
    let mut budget = Budget { runs, steps: MOST_STEPS };
    let mut shrunk = Vec::new();
    for Trial { seed, record, .. } in failed {
        let (number, plan) = (seed.number, record.departures.clone());
        let shrinker = Shrinker { trials, is_alike: &is_alike, budget: &mut budget, number, plan };
        let plan = shrinker.shrink();
        let is_good_enough = plan.len() <= 1;
        shrunk.push((number, plan));
        if is_good_enough || budget.is_spent() {
            break;
        }
    }

    let (number, plan) = shrunk.into_iter().min_by_key(|(_, plan)| plan.len())?;
    (plan.len() <= LONGEST_PLAN).then_some(Seed { number, plan: Some(plan), check: None })
}

impl Budget {
    fn is_spent(&self) -> bool {
        self.runs == 0 || self.steps == 0
    }
}

impl<F: Fn(&Trial) -> bool> Shrinker<'_, F> {
    fn shrink(mut self) -> Vec<Departure> {
        // A failure without leaps is the more convincing.
        self.try_without(|_, departure| matches!(departure.action, Action::Leap { .. }));

        let mut size = self.plan.len();
        while size > 1 {
            self.sweep(size, size);
            size = size.div_ceil(2);
        }

        // A switch away and the switch back can often go only together.
        loop {
            let length = self.plan.len();
            self.sweep(1, 1);
            self.sweep(2, 1);
            if self.plan.len() == length {
                return self.plan;
            }
        }
    }

    /// Tries leaving out `size` departures in a row, at each multiple of `stride`.
    fn sweep(&mut self, size: usize, stride: usize) {
        let mut start = 0;
        while start < self.plan.len() && !self.budget.is_spent() {
            if !self.try_without(|index, _| (start..start + size).contains(&index)) {
                start += stride;
            }
        }
    }

    /// Says whether the plan has become shorter.
    fn try_without(&mut self, is_left_out: impl Fn(usize, &Departure) -> bool) -> bool {
        let kept = self.plan.iter().enumerate().filter(|(index, it)| !is_left_out(*index, it));
        let plan = Vec::from_iter(kept.map(|(_, departure)| *departure));
        if plan.len() == self.plan.len() {
            return false;
        }

        let seed = Seed { number: self.number, plan: Some(plan), check: None };
        let trial = self.trials.run(seed, None);
        self.budget.runs -= 1;
        self.budget.steps = self.budget.steps.saturating_sub(trial.record.steps);
        let still_fails = (self.is_alike)(&trial);
        if still_fails {
            // That leaves out those too whose moment never came.
            self.plan = trial.record.departures;
        }
        still_fails
    }
}
