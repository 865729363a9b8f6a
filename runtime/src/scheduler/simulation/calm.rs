//! The schedule of a seed that is not hostile: the M moves among the Ps at random, and each P schedules
//! as it always does.

use std::sync::atomic::Ordering::Relaxed;

use super::processors::{requeue, switch_processor};
use crate::scheduler::dice::Dice;
use crate::scheduler::{Goroutine, Machine};

/// Each is the n of "at one step in n".
pub struct Calm {
    hop_odds: usize,
    preempt_odds: usize,
}

impl Calm {
    pub fn new(dice: &Dice) -> Calm {
        Calm { hop_odds: 1 << dice.below(3), preempt_odds: 8 << dice.below(4) }
    }

    /// Preempts this P's goroutine, lets it go on, or hops to a random P that has something to run.
    pub fn pick(&self, m: &Machine, dice: &Dice) -> Option<&'static Goroutine> {
        if let Some(g) = m.processor().current() {
            if dice.one_in(self.preempt_odds) {
                m.processor().slice_over.store(true, Relaxed);
                requeue(m, g);
            } else if !dice.one_in(self.hop_odds) {
                return Some(g);
            } else {
                m.trace_place(g);
            }
        }

        let has_runnable = m.scheduler().has_runnable();
        dice.round(m.scheduler().procs()).find_map(|id| {
            let paused = m.scheduler().processors[id].get().and_then(|p| p.current());
            if paused.is_none() && !has_runnable {
                return None;
            }
            switch_processor(m, id);
            paused.or_else(|| m.look_for_runnable())
        })
    }
}
