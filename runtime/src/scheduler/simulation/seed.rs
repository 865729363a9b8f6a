//! What names a schedule, and how it is written: `NUMBER[:PLAN][@CHECK]`.
//!
//! ```text
//!     10000000007:3.5-2,4.1+1000@a3f2
//!                 |     |        the run's fingerprint
//!                 |     at goroutine 4's first step, the clock leaps by 1000 µs
//!                 at goroutine 3's fifth step, goroutine 2 goes on
//! ```

use std::fmt;
use std::str::FromStr;

/// A number below this keeps to the run queues and lets time pass only as it must. The others try to
/// break the program.
pub const FIRST_HOSTILE_SEED: u64 = 10_000_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seed {
    /// It decides all that is left to chance, and without a plan the schedule too.
    pub number: u64,
    /// Where the schedule departs from [the usual order](super::line). Only a hostile seed has one.
    pub plan: Option<Vec<Departure>>,
    /// The fingerprint of the run that a search saw.
    pub check: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure {
    pub at: Moment,
    pub action: Action,
}

/// Each goroutine counts its own steps, so that a moment keeps its name when the schedule changes
/// around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Moment {
    pub goroutine: u64,
    pub step: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Run { goroutine: u64 },
    Leap { microseconds: u32 },
}

impl Seed {
    pub fn is_hostile(&self) -> bool {
        self.number >= FIRST_HOSTILE_SEED
    }
}

impl From<u64> for Seed {
    fn from(number: u64) -> Seed {
        Seed { number, plan: None, check: None }
    }
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.number)?;
        if let Some(plan) = &self.plan {
            write!(f, ":{}", Vec::from_iter(plan.iter().map(Departure::to_string)).join(","))?;
        }
        self.check.map_or(Ok(()), |check| write!(f, "@{check:04x}"))
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.at.goroutine, self.at.step)?;
        match self.action {
            Action::Run { goroutine } => write!(f, "-{goroutine}"),
            Action::Leap { microseconds } => write!(f, "+{microseconds}"),
        }
    }
}

impl FromStr for Seed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Seed, Self::Err> {
        parse_seed(text).ok_or("write a whole number, or a seed just as a search has printed it")
    }
}

fn parse_seed(text: &str) -> Option<Seed> {
    let (text, check) = match text.split_once('@') {
        Some((text, check)) => (text, Some(u16::from_str_radix(check, 16).ok()?)),
        None => (text, None),
    };
    let Some((number, plan)) = text.split_once(':') else {
        return Some(Seed { number: text.parse().ok()?, plan: None, check });
    };
    let plan = plan.split_terminator(',').map(parse_departure).collect::<Option<_>>()?;
    Some(Seed { number: number.parse().ok()?, plan: Some(plan), check }).filter(Seed::is_hostile)
}

fn parse_departure(text: &str) -> Option<Departure> {
    let (moment, operand) = text.split_once(['-', '+'])?;
    let (goroutine, step) = moment.split_once('.')?;
    let action = if text[moment.len()..].starts_with('-') {
        Action::Run { goroutine: operand.parse().ok()? }
    } else {
        Action::Leap { microseconds: operand.parse().ok()? }
    };
    let at = Moment { goroutine: goroutine.parse().ok()?, step: step.parse().ok()? };
    Some(Departure { at, action })
}
