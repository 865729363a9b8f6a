//! Waiting for the other side of a call without a sleep, from which waking takes tens of microseconds.
//!
//! The host spins for the outcome, and the M for the next call, so a run of short calls makes no
//! system call. A side whose spins keep failing, because calls are long or rare or the two share a
//! core, tries only now and then.

use std::hint;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Longer than the other side takes to wake, or two that sleep would never get into step.
const LIMIT: Duration = Duration::from_micros(50);
/// After this many failures in a row, it spins at one wait in `RETRY`.
const FORGIVEN: u32 = 2;
const RETRY: u32 = 32;

pub struct Spinner {
    /// Waits since a spin last succeeded. It is only a hint, so Relaxed will do.
    misses: AtomicU32,
}

impl Spinner {
    /// It starts as if it had failed, since the first calls wait for a new thread and the compiler.
    pub fn new() -> Spinner {
        Spinner { misses: AtomicU32::new(FORGIVEN) }
    }

    /// Says whether `is_done` came true in a spin. If not, the caller goes on to sleep.
    pub fn spin_until(&self, is_done: impl Fn() -> bool) -> bool {
        let misses = self.misses.load(Relaxed);
        let won = (misses < FORGIVEN || misses.is_multiple_of(RETRY)) && spin(is_done);
        // A write would take the cache line from the other side.
        if !won || misses != 0 {
            self.misses.store(if won { 0 } else { misses.wrapping_add(1) }, Relaxed);
        }
        won
    }
}

fn spin(is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        if start.elapsed() > LIMIT {
            return false;
        }
        hint::spin_loop();
    }
    true
}
