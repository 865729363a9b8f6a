//! The usual order, from which a hostile schedule departs.
//!
//! A goroutine runs until it blocks or ends, and then the one that has waited longest goes on. One that
//! is stopped sooner, or yields, is *held*: it waits until all the others have blocked. So a single
//! departure can keep a goroutine at a bad place while the rest of the program goes by. To end busy
//! loops, nobody waits for longer than a slice before the line moves on.

use std::collections::BTreeMap;

use crate::scheduler::Goroutine;

/// In steps, as they count towards the bound.
const SLICE: u64 = 1 << 13;
/// Added to the ticket of one that is held.
const HELD: u64 = 1 << 63;

/// The runnable goroutines. They have left the run queues, and wait as if their threads had lost their cores.
#[derive(Default)]
pub struct Line {
    by_ticket: BTreeMap<u64, &'static Goroutine>,
    tickets: u64,
    /// The steps since the line was last empty, or somebody was held.
    age: u64,
}

impl Line {
    pub fn join(&mut self, g: &'static Goroutine) {
        self.insert(g, 0);
    }

    pub fn hold(&mut self, g: &'static Goroutine) {
        self.insert(g, HELD);
        self.age = 0;
    }

    fn insert(&mut self, g: &'static Goroutine, class: u64) {
        self.tickets += 1;
        g.actor().ticket = class + self.tickets;
        self.by_ticket.insert(class + self.tickets, g);
    }

    pub fn remove(&mut self, g: &Goroutine) {
        self.by_ticket.remove(&g.actor().ticket);
    }

    pub fn first(&self) -> Option<&'static Goroutine> {
        self.by_ticket.values().next().copied()
    }

    pub fn find(&self, id: u64) -> Option<&'static Goroutine> {
        self.by_ticket.values().find(|g| g.id.get() == id).copied()
    }

    pub fn grow_older(&mut self, steps: u64) {
        self.age = if self.by_ticket.is_empty() { 0 } else { self.age + steps };
    }

    /// Who goes on, unless the schedule departs here.
    pub fn usual(&mut self, running: Option<&'static Goroutine>) -> Option<&'static Goroutine> {
        if self.age < SLICE {
            return running.or(self.first());
        }
        self.age = 0;
        for g in self.by_ticket.split_off(&HELD).into_values() {
            self.join(g);
        }
        self.first().or(running)
    }
}
