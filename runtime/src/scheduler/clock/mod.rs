//! An instance's time, in nanoseconds.
//!
//! Whatever steers a schedule reads the time here and takes chance from [`Dice`](super::dice::Dice),
//! so that a seeded run can replace both and repeat itself exactly.

mod discounted;

use std::rc::Rc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::time::{ClockId, clock_gettime};

use super::simulation::{Simulation, VirtualClock};
use discounted::DiscountedClock;

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;
pub(super) const SECOND: i64 = 1_000_000_000;
/// Several of the kernel's slowest ticks: more than the coarse clock lags.
const COARSE_LAG: i64 = 50_000_000;

pub enum Clock {
    /// `origin` is the kernel's monotonic clock just before the instance began.
    Real { origin: i64 },
    /// For tests, whose deadlines do not allow for compiling.
    Discounted(DiscountedClock),
    /// A seeded run's, which only its simulation moves.
    Virtual(Rc<VirtualClock>),
    /// A [bubble](super::bubble)'s, in Unix nanoseconds. It moves only while the world is stopped.
    Bubble(AtomicI64),
}

impl Clock {
    pub fn new(simulation: Option<&Simulation>, discounts_compiling: bool) -> Clock {
        let origin = monotonic() - 1;
        match simulation {
            None if discounts_compiling => Clock::Discounted(DiscountedClock::new(origin)),
            None => Clock::Real { origin },
            Some(simulation) => Clock::Virtual(simulation.clock.clone()),
        }
    }

    /// Monotonic, and above zero.
    #[inline]
    pub fn now(&self) -> i64 {
        match self {
            Clock::Real { origin } => monotonic() - origin,
            Clock::Discounted(clock) => clock.now(monotonic),
            Clock::Virtual(clock) => clock.now(),
            Clock::Bubble(now) => now.load(Relaxed),
        }
    }

    /// Runs the compiler.
    pub fn compiling<T>(&self, compile: impl FnOnce() -> T) -> T {
        let Clock::Discounted(clock) = self else { return compile() };
        clock.count_compiler(1, monotonic);
        let compiled = compile();
        clock.count_compiler(-1, monotonic);
        compiled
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
        let at_most = || read(ClockId::MonotonicCoarse) + COARSE_LAG;
        let is_distant = match self {
            Clock::Real { origin } => when > at_most() - origin,
            Clock::Discounted(clock) => when > clock.now(at_most),
            _ => false,
        };
        !is_distant && when <= self.now()
    }

    /// Unix seconds and nanoseconds, `ago` nanoseconds before now.
    pub fn wall(&self, ago: i64) -> (i64, i64) {
        let nanoseconds = match self {
            Clock::Real { .. } | Clock::Discounted(_) => read(ClockId::Realtime) - ago,
            Clock::Virtual(clock) => clock.wall() - ago,
            Clock::Bubble(_) => self.now() - ago,
        };
        (nanoseconds.div_euclid(SECOND), nanoseconds.rem_euclid(SECOND))
    }
}

#[inline]
fn monotonic() -> i64 {
    read(ClockId::Monotonic)
}

#[inline]
fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * SECOND + time.tv_nsec
}
