//! A file of records.
//!
//! ```text
//! header      the digest of the package's contents, and the number of records
//! index       for each record, in order of key: the key, its offset, its length and its checksum
//! records
//! ```
//!
//! Only what is used is read, and nothing is believed until the checksum of its record agrees.

use std::collections::BTreeMap;
use std::fs::File;

use memmap2::Mmap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Digest;

const HEADER: usize = 24;
const ENTRY: usize = 32;
/// A larger pack starts afresh, since generic code and unnamed types only ever add to it.
const MAX_SIZE: usize = 32 << 20;
/// A larger record is mostly data that is quicker to take from the source.
pub const MAX_RECORD: usize = 8 << 20;

pub type Records = BTreeMap<Digest, Vec<u8>>;

pub struct Pack(Mmap);

impl Pack {
    pub fn map(file: &File) -> Option<Pack> {
        // SAFETY: only its owner can write the file, and gol replaces a pack but never changes one.
        unsafe { Mmap::map(file) }.ok().map(Pack)
    }

    pub fn is_of(&self, contents: Digest) -> bool {
        self.0.starts_with(&contents.0)
    }

    pub fn get(&self, key: Digest) -> Option<&[u8]> {
        let index = self.index()?;
        let found = index.binary_search_by(|entry| entry[..16].cmp(&key.0)).ok()?;
        self.record(&index[found]).map(|(_, record)| record)
    }

    fn index(&self) -> Option<&[[u8; ENTRY]]> {
        let count = number(self.0.get(16..HEADER)?);
        self.0[HEADER..].as_chunks().0.get(..count as usize)
    }

    fn record(&self, entry: &[u8; ENTRY]) -> Option<(Digest, &[u8])> {
        let key = Digest(*entry.first_chunk()?);
        let [offset, length] = [&entry[16..20], &entry[20..24]].map(|bytes| number(bytes) as usize);
        let record = self.0.get(offset..offset + length)?;
        (checksum(key, record) == number(&entry[24..])).then_some((key, record))
    }
}

/// A pack of the `new` records, and of those in the `earlier` pack that are whole.
pub fn encode(contents: Digest, earlier: Option<&Pack>, new: &Records) -> Vec<u8> {
    let mut records = BTreeMap::new();
    if let Some(pack) = earlier.filter(|pack| pack.0.len() < MAX_SIZE) {
        records.extend(pack.index().into_iter().flatten().filter_map(|entry| pack.record(entry)));
    }
    records.extend(new.iter().map(|(&key, record)| (key, &record[..])));

    let mut offset = HEADER + ENTRY * records.len();
    let size = offset + records.values().map(|record| record.len()).sum::<usize>();
    let mut bytes = Vec::with_capacity(size);
    bytes.extend(contents.0);
    bytes.extend((records.len() as u64).to_le_bytes());
    for (&key, record) in &records {
        bytes.extend(key.0);
        bytes.extend((offset as u32).to_le_bytes());
        bytes.extend((record.len() as u32).to_le_bytes());
        bytes.extend(checksum(key, record).to_le_bytes());
        offset += record.len();
    }
    for record in records.values() {
        bytes.extend_from_slice(record);
    }
    bytes
}

/// It covers the key, so that no damage to the index can pair a key with another's record.
fn checksum(key: Digest, record: &[u8]) -> u64 {
    xxh3_64_with_seed(record, number(&key.0[..8]) ^ number(&key.0[8..]))
}

fn number(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}
