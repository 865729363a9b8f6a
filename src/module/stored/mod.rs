//! The module's tables as the [cache](crate::cache) holds them, with [names](super::portable) in place of
//! this process's numbers and addresses.
//!
//! Storing fails for what has no name. Restoring cannot: whatever the cache lacks, the checker makes.

mod descriptor;
mod symbol;

pub use descriptor::StoredShape;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use symbol::{StoredLayout, StoredSymbol};

use super::{Module, Name};
use crate::cache::{Digest, Hasher, Kind, Shelf, Store};

/// The stores of one program.
pub struct Stores {
    /// For this machine and these options.
    base: Store,
    /// The one within it for this program, and whether that used Go's tree when it was chosen.
    current: Option<(Store, bool)>,
}

impl Module {
    /// Precedes the entry of anything in the tables.
    pub fn use_store(&mut self, base: Store) {
        self.names.are_given = true;
        self.stores = Some(Stores { base, current: None });
    }

    pub fn fetch<T: DeserializeOwned>(&mut self, kind: Kind, name: &Name) -> Option<T> {
        let (store, shelf) = self.store_for(name)?;
        store.get(shelf, kind, name.as_bytes())
    }

    pub fn keep(&mut self, kind: Kind, name: &Name, record: &impl Serialize) -> Option<&Store> {
        let (store, shelf) = self.store_for(name)?;
        store.put(shelf, kind, name.as_bytes(), record);
        Some(store)
    }

    /// Where the records of the name are.
    pub fn store_for(&mut self, name: &Name) -> Option<(&mut Store, Shelf)> {
        // A session, or a built-in function, can come to need the tree at any time.
        let uses_tree = self.checker.uses_go_tree();
        let Stores { base, current } = self.stores.as_mut()?;
        if current.as_ref().is_none_or(|&(_, used_tree)| used_tree != uses_tree) {
            let mut mode = Hasher::new();
            self.checker.hash_mode(&mut mode);
            *current = Some((base.within(Digest::of(&mode)), uses_tree));
        }

        let shelf = self.shelf_of(name.home());
        let (store, _) = self.stores.as_mut()?.current.as_mut()?;
        Some((store, shelf))
    }
}
