//! The virtual clock. Times are in nanoseconds.
//!
//! Work takes about as long as it would on a real core, and waiting takes no time at all. A busy
//! loop cannot be told from work, so the longer that nothing blocks or ends, the faster time runs.
//! Under a hostile seed with an odd number the clock may also *leap* to a deadline while there is still
//! work to do. The even ones find what a test's own timeouts would hide in those.

use std::cell::{Cell, RefCell};

use super::seed::Seed;
use crate::scheduler::NEVER;
use crate::scheduler::clock::SECOND;
use crate::scheduler::dice::Dice;

/// The start of the year 2000.
const EPOCH: i64 = 946_684_800 * SECOND;
const STEP: i64 = 50;
const MICROSECOND: i64 = 1_000;
/// The most that the leaps of a run add up to.
const ALL_LEAPS: i64 = 4 * SECOND;
/// A sleeper may wake this late, so that timers set a few steps apart can fire together.
const OVERSLEEP: usize = 5_000;
/// After this many steps without progress, each costs the fourth power of their number in these units.
/// Four million take half a second, and thirty million an hour.
const LULL: i64 = 1 << 20;
/// How many turns of a loop lengthen a lull by one step.
const TURNS_PER_STEP: i64 = 1 << 10;
const REMEMBERED_DEADLINES: usize = 32;

pub struct VirtualClock {
    now: Cell<i64>,
    /// The wall clock when the monotonic one read zero.
    origin: i64,
    /// Steps since a goroutine last blocked or ended.
    lull: Cell<i64>,
    /// It leaps at one step in this many.
    leap_odds: Option<usize>,
    /// Whether it goes ahead of goroutines that have dropped to the bottom. If not, they are held up
    /// only until the others sleep.
    outruns: bool,
    leaps_left: Cell<i64>,
    /// It leaps ever further after each lull of this length, since a bounded run cannot wait for [`LULL`].
    short_lull: i64,
    /// How many of those the present lull has been through.
    short_lulls: Cell<i64>,
    /// Those within reach of a leap. A timer that nobody waits for yet is in no P's queue.
    deadlines: RefCell<Vec<i64>>,
}

impl VirtualClock {
    pub(super) fn new(dice: &Dice, seed: &Seed) -> VirtualClock {
        let leaps = seed.is_hostile() && seed.number % 2 == 1;
        VirtualClock {
            now: Cell::new(1),
            origin: EPOCH + dice.below(SECOND as usize) as i64,
            lull: Cell::new(0),
            leap_odds: leaps.then(|| 1 << dice.below(9)),
            outruns: dice.one_in(2),
            leaps_left: Cell::new(if leaps { ALL_LEAPS } else { 0 }),
            short_lull: 512 << dice.below(5),
            short_lulls: Cell::new(0),
            deadlines: RefCell::default(),
        }
    }

    pub fn now(&self) -> i64 {
        self.now.get()
    }

    pub fn wall(&self) -> i64 {
        self.origin.saturating_add(self.now())
    }

    pub fn note_deadline(&self, when: i64) {
        if self.can_leap_to(when) {
            let mut deadlines = self.deadlines.borrow_mut();
            deadlines.retain(|&when| self.can_leap_to(when));
            if deadlines.len() == REMEMBERED_DEADLINES {
                deadlines.swap_remove(REMEMBERED_DEADLINES / 2);
            }
            deadlines.push(when);
        }
    }

    pub(super) fn note_progress(&self) {
        self.lull.set(0);
        self.short_lulls.set(0);
    }

    /// Lets a step and some `turns` of loops pass.
    pub(super) fn tick(&self, turns: u64) {
        let steps = 1 + turns as i64 / TURNS_PER_STEP;
        let lull = self.lull.get() + steps;
        self.lull.set(lull);

        let speedup = (lull / LULL).saturating_pow(4).saturating_mul(steps);
        self.advance(speedup.saturating_add(STEP + turns as i64));
    }

    /// By how many microseconds to leap at this step, if at all.
    pub(super) fn choose_leap(
        &self,
        dice: &Dice,
        all_have_dropped: bool,
        next_timer: impl FnOnce() -> i64,
    ) -> Option<u32> {
        let odds = self.leap_odds.filter(|_| self.leaps_left.get() > 0)?;
        let short_lulls = self.lull.get() / self.short_lull;
        let distance = if self.short_lulls.replace(short_lulls) < short_lulls {
            (100 * MICROSECOND) << (2 * short_lulls.min(8))
        } else if dice.one_in(odds) {
            self.choose_deadline(dice, next_timer())? - self.now()
        } else if all_have_dropped && self.outruns {
            Some(next_timer()).filter(|&when| self.can_leap_to(when))? - self.now()
        } else {
            return None;
        };

        // With three digits, a leap still reaches its deadline when the steps before it have changed.
        let microseconds = distance.unsigned_abs().div_ceil(MICROSECOND as u64);
        let rounded = microseconds.next_multiple_of(10u64.pow(microseconds.ilog10().max(2) - 2));
        Some(rounded.min((self.leaps_left.get() / MICROSECOND) as u64) as u32)
    }

    /// The next timer may be a ticker that hides a later timeout, so any deadline may be chosen.
    fn choose_deadline(&self, dice: &Dice, next_timer: i64) -> Option<i64> {
        let mut deadlines = self.deadlines.borrow_mut();
        deadlines.retain(|&when| self.can_leap_to(when));
        if self.can_leap_to(next_timer) && (deadlines.is_empty() || dice.one_in(2)) {
            return Some(next_timer);
        }
        (!deadlines.is_empty()).then(|| deadlines[dice.below(deadlines.len())])
    }

    fn can_leap_to(&self, when: i64) -> bool {
        (1..=self.leaps_left.get()).contains(&(when - self.now()))
    }

    pub(super) fn leap(&self, microseconds: u32) {
        let distance = i64::from(microseconds) * MICROSECOND;
        self.leaps_left.update(|left| left - distance);
        self.advance(distance);
    }

    pub(super) fn sleep_until(&self, dice: &Dice, when: i64) {
        self.advance((when - self.now()).max(0));
        self.advance(dice.below(OVERSLEEP) as i64);
    }

    pub(super) fn advance(&self, duration: i64) {
        self.now.set(self.now().saturating_add(duration).min(NEVER - 1));
    }
}
