//! Package `time`: calendars, zones and text. Its clock and timers are the scheduler's.

pub mod calendar;
pub mod duration;
pub mod format;
mod layout;
pub mod parse;
pub mod zone;

use gol_runtime::bind::{Argument, Borrow, Escape, Kinds, Words};
use gol_runtime::scheduler::Goroutine;
use zone::{Location, Zone};

/// The seconds from year 1 to 1970.
pub const UNIX_EPOCH: i64 = 62_135_596_800;
const NANOSECONDS: i64 = 1_000_000_000;

/// A `time.Time`.
pub struct Time<'a> {
    unix: i64,
    nanosecond: i64,
    monotonic: i64,
    zone: Zone<'a>,
}

impl Time<'_> {
    pub fn in_utc(self) -> Self {
        Time { zone: Zone::UTC, ..self }
    }
}

impl Argument for Time<'_> {
    const BORROW: Borrow = Borrow::Goroutine;
    const WORDS: usize = 4;
    const KINDS: Kinds = gol_runtime::kinds!(I64, I32, I64, Pointer);
    const ESCAPE: Escape = Escape::Nothing;

    #[inline(always)]
    unsafe fn take(g: &Goroutine, words: &mut Words) -> Self {
        // SAFETY: these are the fields of `Time`, in order.
        unsafe {
            Time {
                unix: i64::take(g, words).wrapping_sub(UNIX_EPOCH),
                nanosecond: i32::take(g, words).into(),
                monotonic: i64::take(g, words),
                zone: Zone::take(g, words),
            }
        }
    }
}

impl Argument for Zone<'_> {
    const BORROW: Borrow = Borrow::Goroutine;
    const WORDS: usize = 1;
    const KINDS: Kinds = gol_runtime::kinds!(Pointer);
    const ESCAPE: Escape = Escape::Nothing;

    #[inline(always)]
    unsafe fn take(g: &Goroutine, words: &mut Words) -> Self {
        // SAFETY: the word is a `*Location`, and neither it nor `g` dies during the call.
        unsafe { Zone::new(<&Goroutine>::take(g, words), words.read::<Option<&Location>>()) }
    }
}
