//! What an M has lately learnt about working beside the others: whether its thefts paid, and how
//! often its goroutines met at locks.

use std::cell::{Cell, RefCell};

use super::granularity::Granularity;
use super::policy::{RAPID_COLLISION, SATURATED_SCORE, WORTHWHILE_THEFT};
use crate::scheduler::Scheduler;

/// Only its M uses it.
#[derive(Default)]
pub struct History {
    last_theft: Cell<i64>,
    /// When a goroutine last stopped spinning for a mutex.
    last_collision: Cell<i64>,
    collision_score: Cell<u32>,
    granularity: RefCell<Granularity>,
}

impl History {
    /// Notes that a goroutine met a locked mutex. Says whether that happens so often here that the
    /// program would be faster on one P, in which case the goroutine should park without spinning.
    pub fn begin_collision(&self, now: i64) -> bool {
        let score = self.collision_score.get();
        let score = if self.collided_lately(now) {
            (score + 1).min(2 * SATURATED_SCORE)
        } else {
            score * 3 / 4
        };
        self.collision_score.set(score);
        score >= SATURATED_SCORE
    }

    pub fn end_collision(&self, now: i64) {
        self.last_collision.set(now);
    }

    /// Notes that a goroutine parks for a lock.
    #[inline]
    pub fn note_lock_wait(&self) {
        self.granularity.borrow_mut().note_lock_wait();
    }

    pub(super) fn note_theft(&self, now: i64) {
        self.last_theft.set(now);
    }

    /// Whether the last theft did not pay: its work ran out at once, or ended at a saturated mutex.
    pub(super) fn advises_caution(&self, now: i64) -> bool {
        let is_saturated =
            self.collided_lately(now) && self.collision_score.get() >= SATURATED_SCORE;
        is_saturated || now - self.last_theft.get() < WORTHWHILE_THEFT
    }

    pub(super) fn is_work_coarse(&self, scheduler: &Scheduler, now: i64) -> bool {
        self.granularity.borrow_mut().is_coarse(scheduler, now)
    }

    fn collided_lately(&self, now: i64) -> bool {
        now - self.last_collision.get() < RAPID_COLLISION
    }
}
