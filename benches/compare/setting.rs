//! The conditions under which a program is timed.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Setting {
    /// `GOMAXPROCS`.
    pub procs: Option<u8>,
    pub cache: Cache,
    pub baseline: Baseline,
}

/// The state of gol's cache at the start of each run. Go's is always warm.
#[derive(Clone, Copy, PartialEq)]
pub enum Cache {
    Off,
    Empty,
    Warm,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Baseline {
    /// One that Go has already built.
    Binary,
    GoRun,
    /// The same, and the source changes before each pair of runs.
    GoRunAfterEdit,
}

impl Setting {
    pub const fn new(cache: Cache) -> Setting {
        Setting { procs: None, cache, baseline: Baseline::Binary }
    }

    pub const fn on(self, procs: u8) -> Setting {
        Setting { procs: Some(procs), ..self }
    }

    pub const fn beside(self, baseline: Baseline) -> Setting {
        Setting { baseline, ..self }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cache {
            Cache::Off => "cache off",
            Cache::Empty => "cache empty",
            Cache::Warm => "cache warm",
        })?;
        if let Some(procs) = self.procs {
            write!(f, ", GOMAXPROCS={procs}")?;
        }
        f.write_str(match self.baseline {
            Baseline::Binary => "",
            Baseline::GoRun => ", beside go run",
            Baseline::GoRunAfterEdit => ", beside go run, after an edit",
        })
    }
}
