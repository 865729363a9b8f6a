//! A clock that leaves out most of the time spent compiling.
//!
//! Tests give a goroutine two milliseconds to start, or a server a hundred to answer, because their code is
//! compiled beforehand in Go. Here it is compiled on its first call, within that time.
//!
//! The clock slows instead of stopping, since other goroutines go on and expect it to move.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// How many times slower it runs while any thread compiles.
const SLOWDOWN: i64 = 32;
/// No [`Line`]: a thread is between reading the time and publishing the line that starts then.
const CHANGING: i64 = i64::MIN;

pub struct DiscountedClock {
    /// Written only under `compilers`' lock.
    line: AtomicI64,
    compilers: Mutex<usize>,
}

/// How the clock follows from real time: an offset, above a bit that says whether it is slow.
#[derive(Clone, Copy)]
struct Line(i64);

impl Line {
    fn through(real: i64, time: i64, is_slow: bool) -> Line {
        let unshifted = Line(is_slow.into());
        Line((time - unshifted.at(real)) << 1 | unshifted.0)
    }

    fn at(self, real: i64) -> i64 {
        let is_slow = self.0 & 1 == 1;
        (self.0 >> 1) + if is_slow { real / SLOWDOWN } else { real }
    }
}

impl DiscountedClock {
    /// One that reads zero at the real time `origin`.
    pub fn new(origin: i64) -> DiscountedClock {
        DiscountedClock { line: Line::through(origin, 0, false).0.into(), compilers: Mutex::new(0) }
    }

    /// The time, by a line that held both before and after `real` was asked. An older one could be
    /// ahead of its successor, and so turn the clock back.
    #[inline(never)]
    pub fn now(&self, real: impl Fn() -> i64) -> i64 {
        loop {
            let line = self.line.load(SeqCst);
            let real = real();
            if line != CHANGING && line == self.line.load(SeqCst) {
                return Line(line).at(real);
            }
            thread::yield_now();
        }
    }

    /// Notes that a thread has begun to compile, with 1, or has finished, with -1.
    pub fn count_compiler(&self, change: isize, real: impl Fn() -> i64) {
        let mut compilers = self.compilers.lock().unwrap_or_else(PoisonError::into_inner);
        *compilers = compilers.wrapping_add_signed(change);

        let before = Line(self.line.swap(CHANGING, SeqCst));
        let real = real();
        self.line.store(Line::through(real, before.at(real), *compilers > 0).0, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_slow_from_the_first_compiler_to_the_last() {
        let clock = DiscountedClock::new(1000);
        assert_eq!(clock.now(|| 1600), 600);

        clock.count_compiler(1, || 1600);
        clock.count_compiler(1, || 1700);
        clock.count_compiler(-1, || 1800);
        assert_eq!(clock.now(|| 1600 + 10 * SLOWDOWN), 610);

        clock.count_compiler(-1, || 1600 + 20 * SLOWDOWN);
        assert_eq!(clock.now(|| 1600 + 20 * SLOWDOWN + 5), 625);
    }
}
