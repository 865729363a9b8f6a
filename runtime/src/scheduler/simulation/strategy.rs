//! Who goes on after a step.
//!
//! *Interleaving* moves among the Ps at random, and each P schedules as it always does. It finds
//! what needs many switches, but seldom keeps one goroutine waiting for long.
//!
//! *Ranking* does, after PCT (Burckhardt and others, 2010): each goroutine draws a priority, the
//! highest runs, and now and then the one that runs drops to the bottom. A bug that needs d events in
//! a certain order needs only d - 1 lucky drops, however many steps lie between. PCT spreads its drops
//! over a run whose length it knows. A seed has to stand alone, so here each step has a chance of one,
//! which also ends any busy loop. Some bugs need a drop for each of many workers, all at the same place,
//! so some seeds drop every goroutine at its nth operation.
//!
//! Go permits both, since the kernel may take the core from any thread for as long as it likes.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::atomic::Ordering::Relaxed;

use super::processors::{requeue, set_aside, switch_processor};
use crate::scheduler::dice::Dice;
use crate::scheduler::{Goroutine, Machine};

/// Each `odds` is the n of "at one step in n".
pub enum Strategy {
    Interleaving { hop_odds: usize, preempt_odds: usize },
    Ranking(Ranking),
}

pub struct Ranking {
    drop_odds: usize,
    /// Of a fresh priority for the goroutine that runs.
    redraw_odds: Option<usize>,
    /// Each goroutine drops when it has counted this many operations.
    gather_at: Option<u32>,
    /// Below every priority so far.
    bottom: i64,
    /// Goroutines that the run queues have given up, and that wait as if their thread had lost its core.
    held: BinaryHeap<Held>,
}

/// A G is reused, so it says whose this is.
#[derive(Default)]
pub struct Rank {
    id: u64,
    priority: i64,
    operations: u32,
}

/// Ordered by priority alone.
struct Held {
    priority: i64,
    g: &'static Goroutine,
}

impl Strategy {
    pub fn new(dice: &Dice, hostile: bool) -> Strategy {
        if !hostile || dice.one_in(4) {
            let hop_odds = 1 << dice.below(3);
            let preempt_odds = 8 << dice.below(4);
            return Strategy::Interleaving { hop_odds, preempt_odds };
        }
        Strategy::Ranking(Ranking {
            // Short runs are the commonest.
            drop_odds: 8 << dice.below(10).min(dice.below(10)),
            redraw_odds: dice.one_in(3).then(|| 1 << dice.below(4)),
            gather_at: dice.one_in(3).then(|| 1 + dice.below(24).min(dice.below(12)) as u32),
            bottom: 0,
            held: BinaryHeap::new(),
        })
    }

    /// Begins a step, perhaps by changing a priority. Says whether every goroutine that can run has dropped.
    pub fn rerank(&mut self, m: &Machine, dice: &Dice) -> bool {
        let Strategy::Ranking(ranking) = self else { return false };
        let own = m.processor().current().map(|g| {
            if dice.one_in(ranking.drop_odds) {
                ranking.demote(g);
            } else if ranking.redraw_odds.is_some_and(|odds| dice.one_in(odds)) {
                g.rare().rank.priority = draw(dice);
            }
            priority(g, dice)
        });
        ranking.empty_queues(m, dice);
        own.max(ranking.held.peek().map(|best| best.priority)).is_some_and(|best| best < 0)
    }

    /// Who goes on, on the P that the M then holds: one that was paused there, or a runnable one.
    pub fn pick(&mut self, m: &Machine, dice: &Dice) -> Option<&'static Goroutine> {
        match self {
            Strategy::Interleaving { hop_odds, preempt_odds } => {
                interleave(m, dice, *hop_odds, *preempt_odds)
            }
            Strategy::Ranking(ranking) => ranking.pick(m, dice),
        }
    }

    /// The goroutine has called `Gosched`, and is probably waiting for another.
    pub fn note_yield(&mut self, g: &Goroutine) {
        if let Strategy::Ranking(ranking) = self {
            ranking.demote(g);
        }
    }

    pub fn note_operation(&mut self, g: &Goroutine) {
        if let Strategy::Ranking(ranking @ Ranking { gather_at: Some(_), .. }) = self {
            let count = g.rare().rank.operations.saturating_add(1);
            g.rare().rank.operations = count;
            if ranking.gather_at == Some(count) {
                ranking.demote(g);
            }
        }
    }
}

/// Preempts this P's goroutine, lets it go on, or hops to a random P that has something to run.
fn interleave(
    m: &Machine,
    dice: &Dice,
    hop_odds: usize,
    preempt_odds: usize,
) -> Option<&'static Goroutine> {
    if let Some(g) = m.processor().current() {
        if dice.one_in(preempt_odds) {
            m.processor().slice_over.store(true, Relaxed);
            requeue(m, g);
        } else if !dice.one_in(hop_odds) {
            return Some(g);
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

impl Ranking {
    fn pick(&mut self, m: &Machine, dice: &Dice) -> Option<&'static Goroutine> {
        let running = m.processor().current();
        self.empty_queues(m, dice);
        if let Some(g) = running {
            let own = Held { priority: priority(g, dice), g };
            if self.held.peek().is_none_or(|best| *best <= own) {
                return Some(g);
            }
            set_aside(m, g);
            self.held.push(own);
        }
        self.held.pop().map(|held| held.g)
    }

    /// Moves every runnable goroutine to `held`.
    fn empty_queues(&mut self, m: &Machine, dice: &Dice) {
        while m.scheduler().has_runnable()
            && let Some(g) = m.look_for_runnable()
        {
            self.held.push(Held { priority: priority(g, dice), g });
        }
    }

    fn demote(&mut self, g: &Goroutine) {
        self.bottom -= 1;
        g.rare().rank.priority = self.bottom;
    }
}

/// Drawn when the goroutine first leaves a run queue, or a coroutine first takes a step.
fn priority(g: &Goroutine, dice: &Dice) -> i64 {
    let rank = &mut g.rare().rank;
    if rank.id != g.id.get() {
        *rank = Rank { id: g.id.get(), priority: draw(dice), operations: 0 };
    }
    rank.priority
}

fn draw(dice: &Dice) -> i64 {
    (dice.roll() >> 1) as i64
}

impl Ord for Held {
    fn cmp(&self, other: &Held) -> Ordering {
        self.priority.cmp(&other.priority)
    }
}

impl PartialOrd for Held {
    fn partial_cmp(&self, other: &Held) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Held) -> bool {
        self.priority == other.priority
    }
}

impl Eq for Held {}
