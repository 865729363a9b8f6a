//! What a seeded run keeps for each goroutine.

use std::cell::RefMut;

use super::hush::Hush;
use crate::scheduler::Goroutine;

#[derive(Default)]
pub struct Actor {
    /// A G is reused, so it says whose this is.
    id: u64,
    pub(super) steps: u64,
    /// Its place in the [line](super::line), while it is in that.
    pub(super) ticket: u64,
    /// Whether it has just called `Gosched`, and so is probably waiting for another.
    pub(super) has_yielded: bool,
    /// Drawn when [ranking](super::adversary) first needs it.
    pub(super) priority: Option<i64>,
    pub(super) operations: u32,
    pub(super) hush: Hush,
}

impl Goroutine {
    pub(super) fn actor(&self) -> RefMut<'_, Actor> {
        let mut actor = RefMut::map(self.rare(), |rare| &mut rare.actor);
        if actor.id != self.id.get() {
            *actor = Actor { id: self.id.get(), ..Actor::default() };
        }
        actor
    }
}
