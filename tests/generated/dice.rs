//! Chance and fresh names, behind a shared reference so that calls can nest inside `format!`.

use std::cell::{Cell, RefCell};
use std::ops::Range;

pub struct Dice {
    seed: u64,
    rng: RefCell<fastrand::Rng>,
    names: Cell<usize>,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed, rng: fastrand::Rng::with_seed(seed).into(), names: Cell::new(0) }
    }

    pub fn roll(&self, range: Range<usize>) -> usize {
        self.rng.borrow_mut().usize(range)
    }

    pub fn bits(&self) -> u64 {
        self.rng.borrow_mut().u64(..)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.roll(0..odds) == 0
    }

    pub fn try_pick<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.borrow_mut().choice(choices.into_iter().collect::<Vec<T>>())
    }

    pub fn pick<T>(&self, choices: impl IntoIterator<Item = T>) -> T {
        self.try_pick(choices).expect("there is a choice")
    }

    /// One of the words of `choices`.
    pub fn word<'a>(&self, choices: &'a str) -> &'a str {
        self.pick(choices.split(' '))
    }

    pub fn several<T>(&self, count: Range<usize>, make: impl FnMut() -> T) -> Vec<T> {
        std::iter::repeat_with(make).take(self.roll(count)).collect()
    }

    /// A name that no unit has used.
    pub fn name(&self, prefix: &str) -> String {
        format!("{prefix}{}_{}", self.names.replace(self.names.get() + 1), self.seed)
    }
}

pub fn commas<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}
