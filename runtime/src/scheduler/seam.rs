//! The clock, chance and the decision to preempt: all that makes one run differ from the next.

use std::cell::Cell;
use std::time::Duration;

use super::simulation::{Replay, Simulation};

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;
pub(super) const SECOND: i64 = 1_000_000_000;
const TIME_SLICE: i64 = 10_000_000;
/// Several of the kernel's slowest ticks: more than the coarse clock lags.
const COARSE_LAG: i64 = 50_000_000;

pub struct Seam {
    /// The monotonic clock just before the instance began.
    origin: i64,
    /// What a seeded run has in the place of all three.
    pub(crate) simulation: Option<Box<Simulation>>,
}

impl Seam {
    pub fn new(replay: Option<&Replay>) -> Seam {
        let simulation = replay.map(|replay| Box::new(Simulation::new(replay)));
        Seam { origin: read(libc::CLOCK_MONOTONIC) - 1, simulation }
    }

    /// Monotonic nanoseconds, above zero.
    #[inline]
    pub fn now(&self) -> i64 {
        match &self.simulation {
            None => read(libc::CLOCK_MONOTONIC) - self.origin,
            Some(simulation) => simulation.clock.now(),
        }
    }

    /// The time `duration` nanoseconds from now, and before [`NEVER`].
    #[inline]
    pub fn after(&self, duration: i64) -> i64 {
        let when = self.now().saturating_add(duration.max(0)).min(NEVER - 1);
        self.simulation.as_ref().inspect(|simulation| simulation.clock.note_deadline(when));
        when
    }

    /// Whether it is `when` yet. A distant time is ruled out by a clock that costs a fifth as much.
    #[inline]
    pub fn reached(&self, when: i64) -> bool {
        when != NEVER
            && (self.simulation.is_some()
                || when <= read(libc::CLOCK_MONOTONIC_COARSE) - self.origin + COARSE_LAG)
            && when <= self.now()
    }

    /// Unix seconds and nanoseconds, `ago` nanoseconds before now.
    pub fn wall(&self, ago: i64) -> (i64, i64) {
        let nanoseconds = match &self.simulation {
            None => read(libc::CLOCK_REALTIME) - ago,
            Some(simulation) => simulation.clock.wall() - ago,
        };
        (nanoseconds.div_euclid(SECOND), nanoseconds.rem_euclid(SECOND))
    }

    /// Whether a time slice that has lasted this many nanoseconds is over.
    pub fn should_preempt(&self, elapsed: i64) -> bool {
        elapsed >= TIME_SLICE
    }

    /// A new P's source of chance.
    pub(super) fn dice(&self) -> Dice {
        Dice::seeded(
            self.simulation.as_ref().map_or_else(|| fastrand::u64(..), |run| run.dice.roll()),
        )
    }
}

#[inline]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

pub fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec { tv_sec: duration.as_secs() as i64, tv_nsec: duration.subsec_nanos().into() }
}

pub struct Dice(Cell<u64>);

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        Dice(Cell::new(seed))
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    #[inline]
    pub fn roll(&self) -> u64 {
        self.draw(|generator| generator.u64(..))
    }

    #[inline]
    pub fn below(&self, limit: usize) -> usize {
        self.draw(|generator| generator.usize(..limit))
    }

    /// Each number below `limit`, going round from a random one.
    pub fn round(&self, limit: usize) -> impl Iterator<Item = usize> + use<> {
        let first = self.below(limit);
        (first..limit).chain(0..first)
    }

    #[inline]
    fn draw<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let mut generator = fastrand::Rng::with_seed(self.0.get());
        let value = draw(&mut generator);
        self.0.set(generator.get_seed());
        value
    }
}
