//! How a hostile seed without a plan chooses who goes on.
//!
//! *Wandering* switches at random. It finds what needs many switches, but seldom keeps one goroutine
//! waiting for long.
//!
//! *Ranking* does, after PCT (Burckhardt and others, 2010): each goroutine draws a priority, the
//! highest runs, and now and then the one that runs drops to the bottom. A bug that needs d events in
//! a certain order needs only d - 1 lucky drops, however many steps lie between. PCT spreads its drops
//! over a run whose length it knows. A seed has to stand alone, so here each step has a chance of one,
//! which also ends any busy loop. Some bugs need a drop for each of many workers, all at the same place,
//! so some seeds drop every goroutine at its nth operation.
//!
//! Go permits both, since the kernel may take the core from any thread for as long as it likes.

use std::collections::BTreeMap;

use crate::scheduler::Goroutine;
use crate::scheduler::dice::Dice;

/// Each `odds` is the n of "at one step in n".
pub enum Adversary {
    Wandering { switch_odds: usize, waiting: Vec<&'static Goroutine> },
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
    /// By priority, and id.
    waiting: BTreeMap<(i64, u64), &'static Goroutine>,
}

impl Adversary {
    pub fn new(dice: &Dice) -> Adversary {
        if dice.one_in(4) {
            return Adversary::Wandering { switch_odds: 1 << dice.below(4), waiting: Vec::new() };
        }
        Adversary::Ranking(Ranking {
            // Short runs are the commonest.
            drop_odds: 8 << dice.below(10).min(dice.below(10)),
            redraw_odds: dice.one_in(3).then(|| 1 << dice.below(4)),
            gather_at: dice.one_in(3).then(|| 1 + dice.below(24).min(dice.below(12)) as u32),
            bottom: 0,
            waiting: BTreeMap::new(),
        })
    }

    /// The goroutine has become runnable.
    pub fn admit(&mut self, g: &'static Goroutine, has_yielded: bool, dice: &Dice) {
        match self {
            Adversary::Wandering { waiting, .. } => waiting.push(g),
            Adversary::Ranking(ranking) => {
                if has_yielded {
                    ranking.demote(g);
                }
                ranking.waiting.insert((priority(g, dice), g.id.get()), g);
            }
        }
    }

    pub fn note_operation(&mut self, g: &Goroutine) {
        if let Adversary::Ranking(ranking @ Ranking { gather_at: Some(_), .. }) = self {
            let count = g.actor().operations.saturating_add(1);
            g.actor().operations = count;
            if ranking.gather_at == Some(count) {
                ranking.demote(g);
            }
        }
    }

    /// Begins a step, perhaps by changing a priority. Says whether every goroutine that can run has dropped.
    pub fn rerank(&mut self, running: Option<&Goroutine>, dice: &Dice) -> bool {
        let Adversary::Ranking(ranking) = self else { return false };
        let own = running.map(|g| {
            if dice.one_in(ranking.drop_odds) {
                ranking.demote(g);
            } else if ranking.redraw_odds.is_some_and(|odds| dice.one_in(odds)) {
                g.actor().priority = Some(draw(dice));
            }
            priority(g, dice)
        });
        own.max(ranking.best_waiting()).is_some_and(|best| best < 0)
    }

    /// If that is not the goroutine that is running, the caller admits that one again.
    pub fn choose(
        &mut self,
        running: Option<&'static Goroutine>,
        dice: &Dice,
    ) -> Option<&'static Goroutine> {
        match self {
            Adversary::Wandering { switch_odds, waiting } => {
                if waiting.is_empty() || running.is_some() && !dice.one_in(*switch_odds) {
                    return running;
                }
                let index = dice.below(waiting.len() + usize::from(running.is_some()));
                if index == waiting.len() { running } else { Some(waiting.swap_remove(index)) }
            }
            Adversary::Ranking(ranking) => {
                if running.map(|g| priority(g, dice)) >= ranking.best_waiting() {
                    return running;
                }
                ranking.waiting.pop_last().map(|(_, g)| g)
            }
        }
    }
}

impl Ranking {
    fn best_waiting(&self) -> Option<i64> {
        self.waiting.last_key_value().map(|(&(priority, _), _)| priority)
    }

    fn demote(&mut self, g: &Goroutine) {
        self.bottom -= 1;
        g.actor().priority = Some(self.bottom);
    }
}

fn priority(g: &Goroutine, dice: &Dice) -> i64 {
    *g.actor().priority.get_or_insert_with(|| draw(dice))
}

fn draw(dice: &Dice) -> i64 {
    (dice.roll() >> 1) as i64
}
