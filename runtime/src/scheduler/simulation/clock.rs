//! The virtual clock. Times are in nanoseconds.
//!
//! Work takes about as long as it would on a real core, and waiting takes no time at all. A busy
//! loop cannot be told from work, so the longer that nothing blocks or ends, the faster time runs.
//! Under a hostile seed the clock also *drifts*: it leaps to a deadline while there is still work to do.

use std::cell::{Cell, RefCell};

use crate::scheduler::NEVER;
use crate::scheduler::clock::SECOND;
use crate::scheduler::dice::Dice;

/// The start of the year 2000.
const EPOCH: i64 = 946_684_800 * SECOND;
const STEP: i64 = 50;
/// The most that a run drifts, in all.
const DRIFT: i64 = 4 * SECOND;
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
    drift_left: Cell<i64>,
    /// Like [`LULL`], but in microseconds of drift. A bounded run cannot wait for the other.
    short_lull: i64,
    /// Those within reach of the drift. A timer that nobody waits for yet is in no P's queue.
    deadlines: RefCell<Vec<i64>>,
}

impl VirtualClock {
    pub(super) fn new(dice: &Dice, hostile: bool) -> VirtualClock {
        VirtualClock {
            now: Cell::new(1),
            origin: EPOCH + dice.below(SECOND as usize) as i64,
            lull: Cell::new(0),
            leap_odds: (hostile && !dice.one_in(4)).then(|| 1 << dice.below(9)),
            outruns: dice.one_in(2),
            drift_left: Cell::new(if hostile { DRIFT } else { 0 }),
            short_lull: 512 << dice.below(5),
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
        if self.leap_odds.is_some() && self.can_leap_to(when) {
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
    }

    /// Lets a step and some `turns` of loops pass. It may leap to a deadline as well.
    pub(super) fn tick(&self, dice: &Dice, turns: u64, next_timer: impl FnOnce() -> i64) {
        let steps = 1 + turns as i64 / TURNS_PER_STEP;
        let lull = self.lull.get() + steps;
        self.lull.set(lull);

        let speedup = |unit: i64| (lull / unit).saturating_pow(4).saturating_mul(steps);
        self.advance(speedup(LULL).saturating_add(STEP + turns as i64));
        self.drift(speedup(self.short_lull).saturating_mul(1_000).min(self.drift_left.get()));

        if self.leap_odds.is_some_and(|odds| dice.one_in(odds)) {
            self.leap(dice, next_timer());
        }
    }

    /// The next timer may be a ticker that hides a later timeout, so any deadline may be chosen.
    fn leap(&self, dice: &Dice, next_timer: i64) {
        let mut deadlines = self.deadlines.borrow_mut();
        deadlines.retain(|&when| self.can_leap_to(when));
        let target = if self.can_leap_to(next_timer) && (deadlines.is_empty() || dice.one_in(2)) {
            next_timer
        } else if deadlines.is_empty() {
            return;
        } else {
            deadlines[dice.below(deadlines.len())]
        };
        self.drift(target - self.now());
    }

    /// Only goroutines that have dropped can run.
    pub(super) fn outrun(&self, next_timer: i64) {
        if self.outruns && self.can_leap_to(next_timer) {
            self.drift(next_timer - self.now());
        }
    }

    fn can_leap_to(&self, when: i64) -> bool {
        (1..=self.drift_left.get()).contains(&(when - self.now()))
    }

    pub(super) fn sleep_until(&self, dice: &Dice, when: i64) {
        self.advance((when - self.now()).max(0));
        self.advance(dice.below(OVERSLEEP) as i64);
    }

    pub(super) fn advance(&self, duration: i64) {
        self.now.set(self.now().saturating_add(duration).min(NEVER - 1));
    }

    fn drift(&self, duration: i64) {
        self.drift_left.set(self.drift_left.get() - duration);
        self.advance(duration);
    }
}
