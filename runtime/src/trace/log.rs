//! The record while it is being made.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::objects::Objects;
use super::past::Past;
use super::{Cut, Ending, Event, Keep, Trace, What};

pub(crate) struct Log {
    keep: Keep,
    /// The newest events.
    events: VecDeque<Event>,
    past: Past,
    /// The trace as it was when it first had no more room, or at the first data race if that came later.
    early: Option<Trace>,
    has_race: bool,
    pub(super) race_reports: String,
    pub(super) objects: Objects,
    /// For a goroutine that is about to start another: the code by which that will be known.
    pub(super) tasks: FxHashMap<u64, usize>,
    ending: Option<Ending>,
}

impl Log {
    pub fn new(keep: Keep) -> Log {
        Log {
            keep,
            events: VecDeque::new(),
            past: Past::default(),
            early: None,
            has_race: false,
            race_reports: String::new(),
            objects: Objects::default(),
            tasks: FxHashMap::default(),
            ending: None,
        }
    }

    pub(super) fn push(&mut self, event: Event) {
        // Other threads go on for a moment after the end.
        if self.ending.is_some() {
            return;
        }

        let (Keep::FirstUnlessFailed(limit) | Keep::Last(limit)) = self.keep;
        if self.events.len() == limit {
            if self.past.count == 0 && matches!(self.keep, Keep::FirstUnlessFailed(_)) {
                self.early = Some(Trace { cut: Some(Cut::End), ..self.newest() });
            }
            if let Some(oldest) = self.events.pop_front() {
                self.past.add(oldest);
            }
        }
        self.events.push_back(event);

        if matches!(event.what, What::Race { .. }) && !self.has_race {
            self.has_race = true;
            if self.early.is_some() {
                self.early = Some(Trace { cut: Some(Cut::Both), ..self.newest() });
            }
        }
    }

    pub(super) fn end(&mut self, time: i64, ending: Ending) {
        self.push(Event { time, p: None, g: 0, what: What::End });
        self.ending = Some(ending);
    }

    /// Is told by a collection which addresses it is about to free.
    pub(super) fn bury(&mut self, is_dead: impl Fn(usize) -> bool) {
        // Most of the dead go at once, so the cost of looking through the events is shared.
        if self.objects.bury(is_dead) > 2 * self.events.len() {
            let earlier = self.past.events(0);
            let events = earlier.iter().chain(&self.events);
            self.objects.forget(events.filter_map(|event| event.what.object()));
        }
    }

    pub(super) fn trace(&self) -> Trace {
        let has_failed = self.ending.as_ref().is_some_and(|ending| ending.status != 0);
        match &self.early {
            Some(early) if self.has_race || !has_failed => {
                Trace { ending: self.ending.clone(), ..early.clone() }
            }
            _ => self.newest(),
        }
    }

    fn newest(&self) -> Trace {
        let mut events = self.past.events(self.events.front().map_or(0, |first| first.time));
        let start = events.len();
        events.extend(&self.events);

        let ids = events.iter().filter_map(|event| event.what.object());
        let objects = ids.map(|id| (id, self.objects.all[&id].clone())).collect();
        let cut = (self.past.count > 0).then_some(Cut::Beginning);
        Trace { events, start, cut, ending: self.ending.clone(), objects }
    }
}
