//! One program's view of the cache.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::pack::{MAX_RECORD, Pack};
use super::{Cache, Digest, Shelf};

/// The records that are used where they lie, which all the programs of a process share.
static BORROWED: Mutex<BTreeMap<[Digest; 3], &'static [u8]>> = Mutex::new(BTreeMap::new());

/// What a record tells of the thing that its name stands for.
#[derive(Clone, Copy)]
pub enum Kind {
    Code,
    Leaks,
    Descriptor,
    Itab,
    Outline,
    Source,
    Start,
    Synopsis,
    Output,
}

pub struct Store {
    cache: Arc<Cache>,
    is_readable: bool,
    /// Of all that decides every record: the executable, the processor and the options.
    mode: Digest,
    /// Those that have been looked for.
    packs: FxHashMap<Shelf, Option<Arc<Pack>>>,
}

impl Store {
    pub fn new(cache: &Arc<Cache>, mode: impl Hash) -> Store {
        Store {
            is_readable: cache.directory.is_usable(),
            mode: Digest::of_value((cache.build, mode)),
            cache: cache.clone(),
            packs: FxHashMap::default(),
        }
    }

    /// The one for what is known of source, whatever it is compiled for.
    pub fn of_source(cache: &Arc<Cache>) -> Store {
        Store::new(cache, "source")
    }

    /// A store whose records are apart from this one's, and from those for any other `mode`.
    pub fn within(&self, mode: impl Hash) -> Store {
        Store {
            is_readable: self.is_readable,
            mode: Digest::of_value((self.mode, mode)),
            cache: self.cache.clone(),
            packs: FxHashMap::default(),
        }
    }

    pub fn get<T: DeserializeOwned>(&mut self, shelf: Shelf, kind: Kind, name: &[u8]) -> Option<T> {
        let key = key(self.mode, kind, name);
        postcard::from_bytes(self.pack(shelf)?.get(key)?).ok()
    }

    /// The same for a record whose name alone decides it, so that it holds whatever the package's contents.
    pub fn get_despite_edits<T: DeserializeOwned>(
        &mut self,
        shelf: Shelf,
        kind: Kind,
        name: &[u8],
    ) -> Option<T> {
        let key = key(self.mode, kind, name);
        postcard::from_bytes(self.pack_at(shelf)?.get(key)?).ok()
    }

    /// As [`Store::get`], for a record that is used where it lies. Its pack stays mapped for good.
    pub fn borrow<T: Deserialize<'static>>(
        &mut self,
        shelf: Shelf,
        kind: Kind,
        name: &[u8],
    ) -> Option<T> {
        let key = key(self.mode, kind, name);
        let identity = [shelf.place, shelf.contents, key];
        let mut borrowed = BORROWED.lock().unwrap_or_else(PoisonError::into_inner);
        let record = match borrowed.get(&identity) {
            Some(record) => record,
            None => {
                let pack = Box::leak(Box::new(self.pack(shelf)?.clone()));
                borrowed.entry(identity).or_insert(pack.get(key)?)
            }
        };
        postcard::from_bytes(record).ok()
    }

    fn pack(&mut self, shelf: Shelf) -> Option<&Arc<Pack>> {
        self.pack_at(shelf).filter(|pack| pack.is_of(shelf.contents))
    }

    /// It may be from before an edit.
    fn pack_at(&mut self, shelf: Shelf) -> Option<&Arc<Pack>> {
        if !self.is_readable {
            return None;
        }
        let open = || self.cache.open(in_mode(self.mode, shelf).place).map(Arc::new);
        self.packs.entry(shelf).or_insert_with(open).as_ref()
    }

    pub fn cache(&self) -> &Arc<Cache> {
        &self.cache
    }

    /// Only later programs will find it.
    pub fn put(&self, shelf: Shelf, kind: Kind, name: &[u8], value: &impl Serialize) {
        let record = postcard::to_stdvec(value).expect("a record has no list of unknown length");
        if record.len() <= MAX_RECORD {
            let packs = &mut self.cache.unsaved().packs;
            let records = packs.entry(in_mode(self.mode, shelf)).or_default();
            records.insert(key(self.mode, kind, name), record);
        }
    }

    /// Notes that what has been put holds so much machine code.
    pub fn count_code(&self, bytes: usize) {
        self.cache.count_code(bytes);
    }

    /// Has what has been put saved, however little it is.
    pub fn insist_on_saving(&self) {
        self.cache.unsaved().is_insisted_on = true;
    }
}

fn in_mode(mode: Digest, shelf: Shelf) -> Shelf {
    Shelf { place: Digest::of_value((mode, shelf.place)), ..shelf }
}

fn key(mode: Digest, kind: Kind, name: &[u8]) -> Digest {
    Digest((xxh3_128_with_seed(name, kind as u64) ^ u128::from_le_bytes(mode.0)).to_le_bytes())
}
