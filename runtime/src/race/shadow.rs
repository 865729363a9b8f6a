//! What is remembered of a word: up to four records of writes, and four of reads.
//!
//! ```text
//!     63          36      28       20     19     18       0
//!     |   time    | lane  | bytes  |atomic| more | stack  |        a record
//! ```
//!
//! An access replaces the records that it *supersedes*: those that are in its past, and of no other
//! bytes. Whatever would race with one of them then races with it. So a word has several only while
//! goroutines read it side by side, or use different parts of it. Each but the last has `more` set.
//!
//! Generated code compares the first record with its epoch, and usually finds that it has nothing to
//! add. `arch::watch` does the rest for a word with one record of each kind, and [`Access::record`] for any.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::clock::Past;
pub use super::region::SHIFT as REGION_SHIFT;
use super::region::{DEPTH, READS, STRIDE, WRITES, cell};

pub const STACK_BITS: u32 = 18;
pub const MORE: u64 = 1 << STACK_BITS;
pub const ATOMIC: u64 = MORE << 1;
pub const BYTES_SHIFT: u32 = 20;
pub const BYTES: u64 = 0xff << BYTES_SHIFT;
pub const LANE_SHIFT: u32 = 28;
pub const TIME_SHIFT: u32 = 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Read,
    Write,
}

impl Kind {
    /// From a word to its first record of this kind.
    pub const fn distance(self) -> usize {
        self.plane() * STRIDE
    }

    const fn plane(self) -> usize {
        match self {
            Kind::Read => READS,
            Kind::Write => WRITES,
        }
    }
}

/// How generated code describes an access to the stubs: its size, above a flag and a mask of its bytes.
/// The mask is left out if the size is not constant, or more than a word.
pub mod extent {
    pub const IS_ELEMENT: u64 = 1 << 8;
    pub const SIZE_SHIFT: u32 = 9;

    pub fn of(size: usize) -> u64 {
        let mask = if size <= 8 { (1 << size) - 1 } else { 0 };
        (size as u64) << SIZE_SHIFT | mask
    }
}

/// Zero is the record of no bytes, at a time that is in every past.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Record(pub u64);

impl Record {
    /// What a plain access to a whole word leaves in this epoch, but for its stack.
    pub fn epoch(lane: u8, time: u32) -> Record {
        Record(u64::from(time) << TIME_SHIFT | u64::from(lane) << LANE_SHIFT | BYTES)
    }

    pub fn lane(self) -> u8 {
        (self.0 >> LANE_SHIFT) as u8
    }

    pub fn time(self) -> u32 {
        (self.0 >> TIME_SHIFT) as u32
    }

    pub fn stack(self) -> u32 {
        (self.0 % MORE) as u32
    }

    pub fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }

    fn bytes(self) -> u64 {
        self.0 & BYTES
    }

    fn covers(self, other: Record) -> bool {
        other.bytes() & !self.bytes() == 0
    }

    /// Whether the two differ only in their bytes and stacks.
    fn is_beside(self, other: Record) -> bool {
        (self.0 ^ other.0) & !(BYTES | (ATOMIC - 1)) == 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Manner {
    pub kind: Kind,
    pub is_atomic: bool,
    /// Whether it is to an array's element, of which a word may hold eight. To keep those apart would
    /// take a record each, so they share one stack, and only the latest epoch's count.
    pub is_element: bool,
}

impl From<Kind> for Manner {
    fn from(kind: Kind) -> Manner {
        Manner { kind, is_atomic: false, is_element: false }
    }
}

/// An access in progress.
pub(crate) struct Access<'a> {
    /// With the bytes of a whole word.
    pub record: Record,
    pub manner: Manner,
    pub past: &'a Past,
}

/// An earlier access that races with the present one.
#[derive(Clone, Copy)]
pub(crate) struct Rival {
    pub record: Record,
    pub kind: Kind,
}

impl Access<'_> {
    /// Records it for each word of a watched range, and returns the first access that it races with.
    #[inline]
    pub fn record(&self, address: usize, size: usize) -> Option<Rival> {
        let kind = self.manner.kind;
        let other = if kind == Kind::Read { Kind::Write } else { Kind::Read };
        let end = address + size;
        let mut first_rival = None;
        // Neighbours mostly have the same history, and then what held for one word holds for the next.
        let mut last_step = None;

        for word in (address & !7..end).step_by(8) {
            let bytes =
                0xff << address.saturating_sub(word) & 0xff >> (word + 8).saturating_sub(end);
            let own = cell(word, kind.plane());
            let before = (own.load(Acquire), cell(word, other.plane()).load(Acquire), bytes);
            match last_step {
                Some((same, after)) if same == before => {
                    if after != before.0 {
                        own.store(after, Release);
                    }
                }
                _ => {
                    let new = Record(self.record.0 & !BYTES | bytes << BYTES_SHIFT);
                    let (rival, after) = self.record_word(word, new);
                    first_rival = first_rival.or(rival);
                    last_step =
                        ((before.0 | before.1 | after) & MORE == 0).then_some((before, after));
                }
            }
        }
        first_rival
    }

    /// Also returns what the word's first record of the access's kind now is.
    #[inline]
    fn record_word(&self, word: usize, mut new: Record) -> (Option<Rival>, u64) {
        let kind = self.manner.kind;
        let mut own = Records::load(word, kind);
        // Whatever races with it has raced with that one.
        if own.iter().any(|old| old.is_beside(new) && old.covers(new)) {
            return (None, own.cells[0]);
        }

        // A word's first record may need a page from the kernel, which takes long enough for a rival to
        // come and see nothing. So it goes in before the others are looked at.
        if own.cells[0] == 0 {
            _ = cell(word, kind.plane()).compare_exchange(0, new.0, SeqCst, Relaxed);
            own = Records::load(word, kind);
        }

        let rival = match kind {
            Kind::Read => self.rival_among(&Records::load(word, Kind::Write), new),
            Kind::Write => {
                let reads = Records::load(word, Kind::Read);
                // That lets the next readers start afresh.
                if reads.len > 1 && reads.iter().all(|old| self.supersedes(new, old)) {
                    cell(word, READS).store(0, Release);
                }
                self.rival_among(&own, new).or(self.rival_among(&reads, new))
            }
        };

        // The new record comes first, where generated code looks.
        let mut kept = [Record::default(); DEPTH + 1];
        let mut len = 1;
        for old in own.iter() {
            let may_join = self.manner.is_element || old.stack() == new.stack() || own.len == DEPTH;
            if old.is_beside(new) && may_join {
                new.0 |= old.bytes();
            } else if !self.supersedes(new, old) {
                kept[len] = old;
                len += 1;
            }
        }
        kept[0] = new;
        (rival, own.replace(word, &kept[..len.min(DEPTH)]))
    }

    #[inline]
    fn rival_among(&self, records: &Records, new: Record) -> Option<Rival> {
        let races = |&old: &Record| {
            old.bytes() & new.bytes() != 0
                && !(old.is_atomic() && new.is_atomic())
                && !self.past.includes(old)
        };
        records.iter().find(races).map(|record| Rival { record, kind: records.kind })
    }

    /// An atomic access races with less than a plain one does, and so cannot stand for it.
    #[inline]
    fn supersedes(&self, new: Record, old: Record) -> bool {
        (new.covers(old) || self.manner.is_element)
            && (!new.is_atomic() || old.is_atomic() || old.bytes() == 0)
            && self.past.includes(old)
    }
}

/// A word's records of one kind, as they were.
struct Records {
    kind: Kind,
    cells: [u64; DEPTH],
    len: usize,
}

impl Records {
    #[inline(always)]
    fn load(word: usize, kind: Kind) -> Records {
        let mut records = Records { kind, cells: [0; DEPTH], len: 0 };
        for depth in 0..DEPTH {
            records.cells[depth] = cell(word, kind.plane() + depth).load(Acquire);
            records.len += 1;
            if records.cells[depth] & MORE == 0 {
                break;
            }
        }
        records
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = Record> {
        self.cells[..self.len].iter().map(|&cell| Record(cell & !MORE))
    }

    /// Returns the first cell. The deepest is written first, with Release, so that whoever finds `more`
    /// does not go on to a record of an object that lay here before.
    #[inline(always)]
    fn replace(&self, word: usize, records: &[Record]) -> u64 {
        let mut new = 0;
        for (depth, record) in records.iter().enumerate().rev() {
            new = record.0 | if depth + 1 < records.len() { MORE } else { 0 };
            if new != self.cells[depth] {
                cell(word, self.kind.plane() + depth).store(new, Release);
            }
        }
        new
    }
}
