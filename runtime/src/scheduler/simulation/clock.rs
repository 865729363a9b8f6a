//! The virtual clock. Times are in nanoseconds.
//!
//! Work takes about as long as it would on a real core, and waiting takes no time at all. A busy
//! loop cannot be told from work, so the longer that nothing blocks or ends, the faster time runs.
//! Under a hostile seed the clock also *drifts*: it leaps to a deadline while there is still work to do.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::scheduler::NEVER;
use crate::scheduler::seam::{Dice, SECOND};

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
/// The same, for the drift. A bounded run cannot afford to wait for the other.
const SHORT_LULL: i64 = 1 << 9;
/// How many turns of a loop lengthen a lull by one step.
const TURNS_PER_STEP: i64 = 1 << 10;
const REMEMBERED_DEADLINES: usize = 256;

pub struct Clock {
    now: Cell<i64>,
    /// The wall clock when the monotonic one read zero.
    origin: i64,
    /// Steps since a goroutine last blocked or ended.
    lull: Cell<i64>,
    /// It leaps at one step in this many.
    leap_odds: Option<usize>,
    drift_left: Cell<i64>,
    /// Those within reach of the drift. A timer that nobody waits for yet is in no P's queue.
    deadlines: RefCell<BinaryHeap<Reverse<i64>>>,
}

impl Clock {
    pub(super) fn new(dice: &Dice, hostile: bool) -> Clock {
        Clock {
            now: Cell::new(1),
            origin: EPOCH + dice.below(SECOND as usize) as i64,
            lull: Cell::new(0),
            leap_odds: (hostile && !dice.one_in(4)).then(|| 1 << dice.below(9)),
            drift_left: Cell::new(if hostile { DRIFT } else { 0 }),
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
        let mut deadlines = self.deadlines.borrow_mut();
        if self.leap_odds.is_some()
            && when - self.now() <= self.drift_left.get()
            && deadlines.len() < REMEMBERED_DEADLINES
        {
            deadlines.push(Reverse(when));
        }
    }

    pub(super) fn note_progress(&self) {
        self.lull.set(0);
    }

    /// Lets a step and some `turns` of loops pass. It may leap to the next deadline as well.
    pub(super) fn tick(&self, dice: &Dice, turns: u64, next_timer: impl FnOnce() -> i64) {
        let steps = 1 + turns as i64 / TURNS_PER_STEP;
        let lull = self.lull.get() + steps;
        self.lull.set(lull);
        let haste = |unit: i64| (lull / unit).saturating_pow(4).saturating_mul(steps);
        self.advance(haste(LULL).saturating_add(STEP + turns as i64));
        self.drift(haste(SHORT_LULL).saturating_mul(1_000).min(self.drift_left.get()));

        if !self.leap_odds.is_some_and(|odds| dice.one_in(odds)) {
            return;
        }
        let mut deadlines = self.deadlines.borrow_mut();
        while deadlines.peek().is_some_and(|first| first.0 <= self.now()) {
            deadlines.pop();
        }
        let gap = deadlines.peek().map_or(NEVER, |first| first.0).min(next_timer()) - self.now();
        if (1..=self.drift_left.get()).contains(&gap) {
            self.drift(gap);
        }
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
