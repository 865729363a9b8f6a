//! Profiles: stacks and how often each was seen.
//!
//! | File | Job |
//! |---|---|
//! | `sampler` | Starts and stops the profile of processor time, and counts its samples. |
//! | `thread` | What each thread does for that: it has a timer, and reads its own stack when that fires. |
//! | `pprof` | Writes a profile as `go tool pprof` reads it. |

mod pprof;
mod sampler;
mod thread;

use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
pub(crate) use thread::{Activity, sampled};

use crate::Program;
use crate::program::Frame;

/// Older calls are left out of a stack, as in Go.
pub(crate) const MAX_DEPTH: usize = 128;

/// How often each stack was seen. A stack is return addresses, newest first.
pub(crate) type Counts = FxHashMap<Vec<usize>, u64>;

pub struct Profile {
    pub measure: Measure,
    pub start: SystemTime,
    pub duration: Duration,
    pub locations: Vec<Location>,
    pub samples: Vec<Sample>,
}

/// What a sample's count is of.
pub enum Measure {
    /// Stretches of processor time that are this long.
    Time(Duration),
    /// Things of this name, such as goroutines.
    Count(String),
}

pub struct Location {
    pub address: usize,
    /// Innermost first: more than one where code was inlined.
    pub frames: Vec<Frame>,
}

pub struct Sample {
    /// Indices of locations, newest first.
    pub stack: Vec<usize>,
    pub count: u64,
}

impl Profile {
    /// `describe` gives the frames of an address. It is asked once for each.
    pub(crate) fn new(
        measure: Measure,
        counts: Counts,
        describe: impl Fn(usize) -> Vec<Frame>,
    ) -> Profile {
        let mut locations = Vec::new();
        let mut indices = FxHashMap::default();
        let mut locate = |address| {
            *indices.entry(address).or_insert_with(|| {
                let frames = describe(address);
                (!frames.is_empty()).then(|| {
                    locations.push(Location { address, frames });
                    locations.len() - 1
                })
            })
        };
        let sample = |(stack, count): (Vec<usize>, u64)| Sample {
            stack: stack.into_iter().filter_map(&mut locate).collect(),
            count,
        };

        let samples = counts.into_iter().map(sample).collect();
        Profile { measure, start: SystemTime::now(), duration: Duration::ZERO, locations, samples }
    }

    /// The calls of a sample, newest first.
    pub fn frames<'a>(&'a self, sample: &'a Sample) -> impl Iterator<Item = &'a Frame> {
        sample.stack.iter().flat_map(|&index| &self.locations[index].frames)
    }
}

/// The calls that lead to a return address, but for those that the compiler has added.
pub(crate) fn written_frames(program: &dyn Program, return_address: usize) -> Vec<Frame> {
    let mut frames = program.frames(return_address - 1);
    frames.retain(|frame| !frame.wrapper);
    frames
}
