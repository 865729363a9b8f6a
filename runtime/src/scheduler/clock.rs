//! An instance's time, in nanoseconds.
//!
//! Whatever steers a schedule reads the time here and takes chance from [`Dice`](super::dice::Dice),
//! so that a seeded run can replace both and repeat itself exactly.

use std::rc::Rc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::time::{ClockId, clock_gettime};

use super::simulation::{Simulation, VirtualClock};

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;
pub(super) const SECOND: i64 = 1_000_000_000;
/// Several of the kernel's slowest ticks: more than the coarse clock lags.
const COARSE_LAG: i64 = 50_000_000;

pub enum Clock {
    /// `origin` is the kernel's monotonic clock just before the instance began.
    Real { origin: i64 },
    /// A seeded run's, which only its simulation moves.
    Virtual(Rc<VirtualClock>),
    /// A [bubble](super::bubble)'s, in Unix nanoseconds. It moves only while the world is stopped.
    Bubble(AtomicI64),
}

impl Clock {
    pub fn new(simulation: Option<&Simulation>) -> Clock {
        match simulation {
            None => Clock::Real { origin: read(ClockId::Monotonic) - 1 },
            Some(simulation) => Clock::Virtual(simulation.clock.clone()),
        }
    }

    /// Monotonic, and above zero.
    #[inline]
    pub fn now(&self) -> i64 {
        match self {
            Clock::Real { origin } => read(ClockId::Monotonic) - origin,
            Clock::Virtual(clock) => clock.now(),
            Clock::Bubble(now) => now.load(Relaxed),
        }
    }

    /// What a `time.Time` keeps of `instant`. A bubble's cannot be compared with any other, and so is zero.
    #[inline]
    pub fn reading(&self, instant: i64) -> i64 {
        if matches!(self, Clock::Bubble(_)) { 0 } else { instant }
    }

    /// The deadline that is `duration` from now, and before [`NEVER`].
    #[inline]
    pub fn after(&self, duration: i64) -> i64 {
        let when = self.now().saturating_add(duration.max(0)).min(NEVER - 1);
        if let Clock::Virtual(clock) = self {
            clock.note_deadline(when);
        }
        when
    }

    /// Whether it is `when` yet. Every round of `schedule` asks, so a distant time is ruled out by
    /// a clock that costs a fifth as much.
    #[inline(always)]
    pub fn reached(&self, when: i64) -> bool {
        when != NEVER && self.has_come(when)
    }

    fn has_come(&self, when: i64) -> bool {
        if let Clock::Real { origin } = self
            && when > read(ClockId::MonotonicCoarse) - origin + COARSE_LAG
        {
            return false;
        }
        when <= self.now()
    }

    /// Unix seconds and nanoseconds, `ago` nanoseconds before now.
    pub fn wall(&self, ago: i64) -> (i64, i64) {
        let nanoseconds = match self {
            Clock::Real { .. } => read(ClockId::Realtime) - ago,
            Clock::Virtual(clock) => clock.wall() - ago,
            Clock::Bubble(_) => self.now() - ago,
        };
        (nanoseconds.div_euclid(SECOND), nanoseconds.rem_euclid(SECOND))
    }
}

#[inline]
fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * SECOND + time.tv_nsec
}
