//! `--seed`, `--explore` and `--leaks`: choosing the schedules that a program runs under.

use clap::Args;
use gol_runtime::explore::{FIRST_HOSTILE_SEED, Replay, Search};
use gol_runtime::{Instance, Options};

use super::Executable;

const MAX_STEPS: u64 = 250_000;
/// How far apart the searches of `--seed 1 --explore N` and `--seed 2 --explore N` begin.
const SEEDS_PER_SEARCH: u64 = 1_000_000_000;

#[derive(Args, Clone, Copy, Default)]
pub struct Schedules {
    /// Run on one thread and a virtual clock, the same way every time for the same N
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Try N schedules, and report the first that panics, deadlocks, leaks or exits with an error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub explore: Option<u64>,
    /// Cut each explored schedule short after N steps [default: 250000]
    #[arg(long, value_name = "N", requires = "explore")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..u64::MAX))]
    pub max_steps: Option<u64>,
    /// Fail if goroutines are left that can never wake
    #[arg(long)]
    pub leaks: bool,
}

impl Schedules {
    /// Whether the program must be compiled for seeded runs.
    pub fn is_seeded(&self) -> bool {
        self.seed.is_some() || self.explore.is_some()
    }

    /// Returns the exit status.
    pub fn run_once(&self, executable: &Executable, options: Options) -> i32 {
        let options = Options { replay: self.seed.map(Replay::new), leaks: self.leaks, ..options };
        Instance::new(executable.jit.clone(), options).run(executable.entry).status()
    }

    /// The search that `--explore` asks for, of a program with these `os.Args`.
    pub fn search(&self, args: Vec<Vec<u8>>) -> Search {
        // A seed that a search has reported is tried first.
        let first_seed = match self.seed.unwrap_or(0) {
            seed @ FIRST_HOSTILE_SEED.. => seed,
            seed => FIRST_HOSTILE_SEED + seed * SEEDS_PER_SEARCH,
        };
        Search {
            args,
            first_seed,
            schedules: self.explore.unwrap_or(1),
            max_steps: self.max_steps.unwrap_or(MAX_STEPS),
            leaks: self.leaks,
        }
    }
}
