//! Every number by which a thief decides when to look, to steal and to give up. They trade the use of
//! idle cores against the cost of moving goroutines, and none bears on what a program may observe.
//!
//! Times are in nanoseconds.

use std::time::Duration;

// How often a searcher looks at the other Ps.

/// The first looks, with spins between them.
pub const SPINNING_LOOKS: u64 = 4;
pub const SPIN_INTERVAL: i64 = 4_000;
/// Between later looks. The kernel's timer slack adds 50 µs.
pub const NAP: Duration = Duration::from_micros(5);

// While work is coarse, looks come in bursts.

/// Between the looks of a burst.
pub const BURST_INTERVAL: i64 = 400;
/// How long a search's first burst lasts, and how long the one after each nap.
pub const FIRST_BURST: i64 = 30_000;
pub const LATER_BURST: i64 = 3_000;

// When work counts as coarse.

/// The least time for each switch or channel operation, on the P that makes the most.
pub const COARSE_OPERATION: i64 = 200;
/// The least that a measurement spans, and the most, beyond which it may be mostly of sleep.
pub const SHORTEST_MEASUREMENT: i64 = 40_000;
pub const LONGEST_MEASUREMENT: i64 = 2_000_000;
/// For this long after a goroutine has waited for a lock, work does not count as coarse.
pub const LOCK_WAIT_MEMORY: i64 = 1_000_000;

// When the program is better off on one P.

/// A P that switches more often than this spends much of its time on atomic instructions, and is
/// lent the right to run solo.
pub const FAST_SWITCH_INTERVAL: i64 = 5_000;
/// A theft that keeps its M busy for less was not worth it.
pub const WORTHWHILE_THEFT: i64 = 10_000;
/// A collision at a mutex scores a point if it comes this soon after the M's last one. A later one
/// takes a quarter of the points away.
pub const RAPID_COLLISION: i64 = 3_000;
/// At this score, the mutex is too busy to share between cores.
pub const SATURATED_SCORE: u32 = 12;

// When `sysmon` narrows the program to one P.

/// It tries only if every running P makes an atomic operation at least this often.
pub const DENSE_ATOMIC: f64 = 300.0;
/// How long the other Ps get to step aside, and how long the leader is then measured.
pub const SETTLING_TIME: i64 = 50_000;
pub const TRIAL_TIME: i64 = 200_000;
/// How long it then runs alone. It is less than a time slice, which a goroutine may have to wait anyway.
pub const NARROW_TIME: i64 = 8_000_000;
/// The time between two trials. It doubles with each that fails.
pub const SHORTEST_WIDE: i64 = 600_000;
pub const LONGEST_WIDE: i64 = 128_000_000;
