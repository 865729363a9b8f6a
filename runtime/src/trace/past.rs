//! What is kept of the events that a long run has outgrown: just those that say where each goroutine
//! was, and which locks it held, when the rest of the trace begins.

use rustc_hash::FxHashMap;

use super::{Event, Place, What};

/// More would cost memory and make a page slow. Any other goroutine appears with its next event.
const MOST_GOROUTINES: usize = 20_000;

#[derive(Default)]
pub(super) struct Past {
    goroutines: FxHashMap<u64, Summary>,
    /// How many events it has taken.
    pub count: u64,
}

#[derive(Default)]
struct Summary {
    /// Each has its position in the run.
    events: Vec<(u64, Event)>,
    place: Option<Place>,
}

impl Past {
    pub fn add(&mut self, event: Event) {
        self.count += 1;
        if matches!(event.what, What::Create { .. }) && self.goroutines.len() < MOST_GOROUTINES {
            self.goroutines.insert(event.g, Summary::default());
        }
        if let Some(place) = event.what.place()
            && let Some(actor) = self.goroutines.get_mut(&event.actor())
        {
            actor.place = Some(place);
        }

        let g = if let What::Unlock { holder, .. } = event.what { holder } else { event.g };
        if let Some(summary) = self.goroutines.get_mut(&g) {
            summary.add(self.count, event);
            if summary.is_gone() {
                self.goroutines.remove(&g);
            }
        }
    }

    /// The events that still matter, in order, and then each goroutine's last place. All are at `time`.
    pub fn events(&self, time: i64) -> Vec<Event> {
        let mut events = Vec::new();
        for (&g, summary) in &self.goroutines {
            events.extend(summary.events.iter().copied());
            let at = |place| Event { time, p: None, g, what: What::At { place } };
            events.extend(summary.place.map(|place| (self.count + g, at(place))));
        }
        events.sort_unstable_by_key(|&(position, _)| position);
        events.into_iter().map(|(_, event)| Event { time, ..event }).collect()
    }
}

impl Summary {
    fn add(&mut self, position: u64, event: Event) {
        use What::*;
        let lasts = |what: What| matches!(what, Create { .. } | Lock { .. });
        match event.what {
            At { .. } | Make { .. } | Compile { .. } | Race { .. } => return,
            Unlock { lock, .. } => {
                let took = |what| matches!(what, Lock { lock: taken, .. } if taken == lock);
                if let Some(index) = self.events.iter().position(|(_, old)| took(old.what)) {
                    self.events.remove(index);
                }
                return;
            }
            Create { .. } | Lock { .. } | Case { .. } | Syscall { .. } => {}
            // The rest move the goroutine, which outdates its earlier moves.
            Park { .. } => {
                self.events.retain(|(_, old)| lasts(old.what) || matches!(old.what, Case { .. }))
            }
            _ => self.events.retain(|(_, old)| lasts(old.what)),
        }
        self.events.push((position, event));
    }

    /// Whether it has exited, and holds no lock.
    fn is_gone(&self) -> bool {
        matches!(self.events[..], [_created, (_, Event { what: What::Exit, .. })])
    }
}
