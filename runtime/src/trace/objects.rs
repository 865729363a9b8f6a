//! The channels and locks of a run. Addresses differ from run to run and are used again, so events name
//! an object by a number that counts up as objects appear.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u64);

/// How a lock is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Exclusive,
    Shared,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Object {
    /// What the source first called it, and which of the objects of that name it is, from 1.
    pub name: Option<(Arc<str>, u64)>,
    /// Where a channel was made.
    pub origin: Place,
    /// The goroutines that hold a lock, oldest first.
    pub holders: Vec<(u64, Hold)>,
}

#[derive(Default)]
pub(super) struct Objects {
    /// Those that are alive, and those that events may still name.
    pub all: FxHashMap<ObjectId, Object>,
    /// The size and number of each that is alive, by its address.
    alive: BTreeMap<usize, (usize, ObjectId)>,
    /// How many objects have been given each name.
    namesakes: FxHashMap<Arc<str>, u64>,
    count: u64,
}

impl Objects {
    /// The object that these bytes are part of, which is new if there is none. Goroutines wait at
    /// several words of one `RWMutex`.
    pub fn at(&mut self, address: usize, size: usize) -> (ObjectId, &mut Object) {
        let id = match self.alive.range_mut(..=address).next_back() {
            Some((start, (known_size, id))) if address < start + *known_size => {
                *known_size = (*known_size).max(address - start + size);
                *id
            }
            _ => {
                self.count += 1;
                self.alive.insert(address, (size, ObjectId(self.count)));
                ObjectId(self.count)
            }
        };
        (id, self.all.entry(id).or_default())
    }

    /// Only an object's first name counts.
    pub fn name(&mut self, address: usize, size: usize, name: &[u8]) {
        if self.at(address, size).1.name.is_some() {
            return;
        }
        let namesakes = self.namesakes.entry(String::from_utf8_lossy(name).into());
        let name = namesakes.key().clone();
        let number = *namesakes.and_modify(|count| *count += 1).or_insert(1);
        self.at(address, size).1.name = Some((name, number));
    }

    /// Frees the addresses of those that a collection is about to sweep. Says how many dead ones
    /// are remembered.
    pub fn bury(&mut self, is_dead: impl Fn(usize) -> bool) -> usize {
        self.alive.retain(|&address, _| !is_dead(address));
        self.all.len() - self.alive.len()
    }

    /// Forgets the dead ones, but for those that are `mentioned`.
    pub fn forget(&mut self, mentioned: impl Iterator<Item = ObjectId>) {
        let kept: FxHashSet<_> = self.alive.values().map(|&(_, id)| id).chain(mentioned).collect();
        self.all.retain(|id, _| kept.contains(id));
    }
}
