//! `--seed`, `--explore` and `--leaks`: choosing the schedules that a program runs under.

use clap::Args;
use gol_runtime::explore::{FIRST_HOSTILE_SEED, Leaks, Replay, Search, Seed};
use gol_runtime::{Instance, Options};

use super::Executable;
use super::output::say;

const MAX_STEPS: u64 = 250_000;
/// How far apart the searches of `--seed 1 --explore N` and `--seed 2 --explore N` begin.
const SEEDS_PER_SEARCH: u64 = 1_000_000_000;

#[derive(Args, Clone, Default)]
pub struct Schedules {
    /// Run on one thread and a virtual clock, the same way every time for the same N
    #[arg(long, value_name = "N")]
    pub seed: Option<Seed>,
    /// Try N schedules, and report each distinct way in which they fail
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub explore: Option<u64>,
    /// Cut each explored schedule short after N steps [default: 250000]
    #[arg(long, value_name = "N", requires = "explore")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..u64::MAX))]
    pub max_steps: Option<u64>,
    /// Count every failure of a search, even an assertion that needs a timeout to overtake work
    #[arg(long, requires = "explore")]
    pub strict: bool,
    /// Fail if goroutines are left that can never wake
    #[arg(long)]
    pub leaks: bool,
    /// What `gol test` has to add.
    #[arg(skip)]
    pub testing: Option<Testing>,
    #[arg(skip)]
    pub failfast: bool,
}

#[derive(Clone, Copy)]
pub struct Testing {
    pub allows_leaks: bool,
}

impl Schedules {
    /// Whether the program must be compiled for seeded runs.
    pub fn is_seeded(&self) -> bool {
        self.seed.is_some() || self.explore.is_some()
    }

    /// A search of tests looks for leaks unasked, and so must a run from a seed that it has reported.
    pub fn leaks(&self) -> Leaks {
        let is_hostile = self.explore.is_some() || self.seed.as_ref().is_some_and(Seed::is_hostile);
        let looks_unasked = is_hostile && self.testing.is_some_and(|it| !it.allows_leaks);
        match (self.leaks, looks_unasked, self.strict) {
            (true, _, _) | (false, true, true) => Leaks::All,
            (false, true, false) => Leaks::Occasional,
            (false, false, _) => Leaks::None,
        }
    }

    pub fn looks_for_leaks(&self) -> bool {
        self.leaks() != Leaks::None
    }

    /// Returns the exit status.
    pub fn run_once(&self, executable: &Executable, options: Options) -> i32 {
        let is_test = self.testing.is_some();
        let replay = self.seed.clone().map(|seed| Replay { is_test, ..Replay::new(seed) });
        // A run that is to be checked must not end the process.
        let exit = options.exit.filter(|_| self.seed.as_ref().is_none_or(|it| it.check.is_none()));
        let options = Options { replay, exit, leaks: self.looks_for_leaks(), ..options };

        let instance = Instance::new(executable.jit.clone(), options);
        let status = instance.run(executable.entry).status();
        if instance.has_strayed() {
            say("gol: note: this is not the schedule that the search saw under this seed: \
                 the source, the flags or the input differ, so search again\n");
        }
        status
    }

    /// The search that `--explore` asks for, of a program with these `os.Args`.
    pub fn search(&self, args: Vec<Vec<u8>>) -> Search {
        // A seed that a search has reported is tried first.
        let first_seed = match self.seed.clone().unwrap_or(0.into()) {
            seed if seed.is_hostile() => seed,
            seed => (FIRST_HOSTILE_SEED + seed.number * SEEDS_PER_SEARCH).into(),
        };
        Search {
            args,
            first_seed,
            schedules: self.explore.unwrap_or(1),
            max_steps: self.max_steps.unwrap_or(MAX_STEPS),
            leaks: self.leaks(),
            is_strict: self.strict,
            stops_at_first_failure: self.failfast,
            is_test: self.testing.is_some(),
        }
    }
}
