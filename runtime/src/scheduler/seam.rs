//! The clock, chance and the decision to preempt: all that makes one run differ from the next.

use std::cell::Cell;

/// A time that never comes.
pub const NEVER: i64 = i64::MAX;
const SECOND: i64 = 1_000_000_000;
const TIME_SLICE: i64 = 10_000_000;
/// Several of the kernel's slowest ticks: more than the coarse clock lags.
const COARSE_LAG: i64 = 50_000_000;

pub struct Seam {
    /// The monotonic clock just before the instance began.
    origin: i64,
}

impl Seam {
    pub fn new() -> Seam {
        Seam { origin: read(libc::CLOCK_MONOTONIC) - 1 }
    }

    /// Monotonic nanoseconds, above zero.
    #[inline]
    pub fn now(&self) -> i64 {
        read(libc::CLOCK_MONOTONIC) - self.origin
    }

    /// The time `duration` nanoseconds from now, and before [`NEVER`].
    #[inline]
    pub fn after(&self, duration: i64) -> i64 {
        self.now().saturating_add(duration.max(0)).min(NEVER - 1)
    }

    /// Whether it is `when` yet. A distant time is ruled out by a clock that costs a fifth as much.
    #[inline]
    pub fn reached(&self, when: i64) -> bool {
        when != NEVER
            && when <= read(libc::CLOCK_MONOTONIC_COARSE) - self.origin + COARSE_LAG
            && when <= self.now()
    }

    /// Unix seconds and nanoseconds, `ago` nanoseconds before now.
    pub fn wall(&self, ago: i64) -> (i64, i64) {
        let nanoseconds = read(libc::CLOCK_REALTIME) - ago;
        (nanoseconds.div_euclid(SECOND), nanoseconds.rem_euclid(SECOND))
    }

    /// Whether a time slice that has lasted this many nanoseconds is over.
    pub fn should_preempt(&self, elapsed: i64) -> bool {
        elapsed >= TIME_SLICE
    }

    /// A new P's source of chance.
    pub(super) fn dice(&self) -> Dice {
        Dice(Cell::new(fastrand::u64(..)))
    }
}

#[inline]
fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * SECOND + time.tv_nsec
}

pub struct Dice(Cell<u64>);

impl Dice {
    #[inline]
    pub fn roll(&self) -> u64 {
        self.draw(|generator| generator.u64(..))
    }

    #[inline]
    pub fn below(&self, limit: usize) -> usize {
        self.draw(|generator| generator.usize(..limit))
    }

    #[inline]
    fn draw<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let mut generator = fastrand::Rng::with_seed(self.0.get());
        let value = draw(&mut generator);
        self.0.set(generator.get_seed());
        value
    }
}
