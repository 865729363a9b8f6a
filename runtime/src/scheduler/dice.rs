//! The scheduler's source of chance.
//!
//! Each P has its own, for `select`, the order of victims and of maps. In a seeded run all of them
//! descend from the seed, so every roll is part of the schedule: adding one changes what a seed means.

use std::cell::Cell;

/// The state of a `fastrand` generator, in a cell so that a shared reference can roll it.
pub struct Dice(Cell<u64>);

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        Dice(Cell::new(seed))
    }

    pub fn state(&self) -> u64 {
        self.0.get()
    }

    pub fn set_state(&self, state: u64) {
        self.0.set(state);
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    #[inline]
    pub fn roll(&self) -> u64 {
        self.draw(|generator| generator.u64(..))
    }

    #[inline]
    pub fn below(&self, limit: usize) -> usize {
        self.draw(|generator| generator.usize(..limit))
    }

    /// Each number below `limit`, going round from a random one.
    pub fn round(&self, limit: usize) -> impl Iterator<Item = usize> + use<> {
        let first = self.below(limit);
        (first..limit).chain(0..first)
    }

    #[inline]
    fn draw<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let mut generator = fastrand::Rng::with_seed(self.0.get());
        let value = draw(&mut generator);
        self.0.set(generator.get_seed());
        value
    }
}
