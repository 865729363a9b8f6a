//! Where watched memory lies, and its shadow.
//!
//! The heap and the globals of an instance that has a detector are mapped in one terabyte, which the
//! kernel never chooses by itself. Above that are *planes*, each with a word for every watched word:
//!
//! ```text
//!     | watched | writes 0..4 | reads 0..4 | edges 0..2 |
//!     1 TB      2 TB                                    12 TB
//! ```
//!
//! So one addition leads from an address to its shadow, and one shift tells it from that of a stack or a
//! constant, which no two goroutines can race on. Only the pages that are touched cost memory, and most
//! words need only the first plane of each kind.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use rustix::mm::{self, MapFlags, ProtFlags};

use crate::arch::HUGE_PAGE;
use crate::heap::zero_pages;

/// An address is watched if shifting it by this leaves 1.
pub const SHIFT: u32 = 40;
const START: usize = 1 << SHIFT;
/// The odd part keeps a word and its shadows out of each other's sets in the cache.
pub const STRIDE: usize = START + 0x540;

/// How many records of each kind a word can have.
pub const DEPTH: usize = 4;
pub const WRITES: usize = 1;
pub const READS: usize = WRITES + DEPTH;
/// One for each half of the word.
pub const EDGES: usize = READS + DEPTH;
const PLANES: usize = EDGES + 2;

/// The end of each range that is in use, by its start.
static TAKEN: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

#[inline(always)]
pub fn is_watched(address: usize) -> bool {
    address >> SHIFT == 1
}

/// A watched word's shadow in one plane.
#[inline(always)]
pub fn cell(address: usize, plane: usize) -> &'static AtomicU64 {
    assert!(is_watched(address) && plane < PLANES);
    // SAFETY: only an instance that has been given a part of the region asks, so the planes are mapped,
    // and they stay. Nothing but atomic words is kept in them.
    unsafe { AtomicU64::from_ptr(((address & !7) + plane * STRIDE) as *mut u64) }
}

/// Maps zeroed memory in the region.
pub fn map(size: usize) -> Option<*mut u8> {
    static IS_RESERVED: OnceLock<bool> = OnceLock::new();
    let reserve =
        || map_at(START, PLANES * STRIDE, MapFlags::FIXED_NOREPLACE | MapFlags::NORESERVE);
    if !*IS_RESERVED.get_or_init(reserve) {
        return None;
    }

    let size = size.checked_next_multiple_of(HUGE_PAGE).filter(|&size| size <= START)?;
    let mut taken = TAKEN.lock().unwrap();
    let mut start = START;
    for (&next, &end) in taken.iter() {
        if start + size <= next {
            break;
        }
        start = end;
    }
    // Mapped afresh it counts as committed, so the system refuses what it would refuse anywhere else.
    (is_watched(start + size - 1) && map_at(start, size, MapFlags::FIXED)).then(|| {
        taken.insert(start, start + size);
        start as *mut u8
    })
}

/// Gives back what [`map`] gave, and its shadow.
///
/// # Safety
/// Nothing uses the memory any more.
pub unsafe fn unmap(start: *mut u8) {
    let mut taken = TAKEN.lock().unwrap();
    let size = taken.remove(&start.addr()).expect("the range was mapped") - start.addr();
    map_at(start.addr(), size, MapFlags::FIXED | MapFlags::NORESERVE);
    // SAFETY: nothing uses the memory.
    unsafe { release(start.addr(), size) };
}

fn map_at(start: usize, size: usize, flags: MapFlags) -> bool {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the range is either refused if anything is there, or a part of the region that is not taken.
    let mapped = unsafe { mm::mmap_anonymous(start as _, size, access, MapFlags::PRIVATE | flags) };
    mapped.is_ok_and(|mapped| mapped.addr() == start)
}

/// Erases the records of memory that is about to hold new objects, if it is watched.
///
/// # Safety
/// The range is whole words of one mapping, and nothing uses them.
#[inline(always)]
pub unsafe fn forget(start: usize, size: usize) {
    #[cold]
    unsafe fn erase(start: usize, size: usize) {
        // The deeper planes count only where these say so.
        for plane in [WRITES, READS] {
            // SAFETY: nothing uses the words, and so nothing uses their shadow.
            unsafe { cell(start, plane).as_ptr().cast::<u8>().write_bytes(0, size) };
        }
    }
    if is_watched(start) {
        // SAFETY: the caller's promise is the same.
        unsafe { erase(start, size) }
    }
}

/// [`forget`] for memory that goes back to the system, as its shadow then does.
///
/// # Safety
/// As for [`forget`].
pub unsafe fn release(start: usize, size: usize) {
    if is_watched(start) {
        for plane in WRITES..PLANES {
            // SAFETY: nothing uses the words, and so nothing uses their shadow.
            unsafe { zero_pages(cell(start, plane).as_ptr().cast(), size) };
        }
    }
}
