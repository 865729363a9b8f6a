//! Marking, by one thread or several, while the world is stopped.
//!
//! Following one pointer takes three loads, each of which may miss the cache: its span, its mark and its
//! object. So pointers go through the stages in batches, and the misses of a batch overlap.
//!
//! ```text
//!     stack of grey objects --scan--> batch of words --find, prefetch--> slots --mark--> stack
//!        | older half, when another marker is hungry
//!        v
//!       Pool
//! ```
//!
//! Any word may be offered as a pointer, so each is looked up before it is believed.

use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};

use super::arena::{Bounds, Index};
use super::classes::MAX_SMALL;
use super::layout::{Layout, Pattern};
use super::span::{BY_PATTERN, Mark, Slot, Span};
use crate::arch;

/// How many words are gathered before any is followed.
const BATCH: usize = 128;
/// So few have no misses to overlap.
const FEW: usize = 4;
/// How many words a marker scans between looks for a hungry colleague.
const SHARING_INTERVAL: usize = 8 << 10;

/// A marked object that is still to be scanned, or one piece of a large one.
#[derive(Clone, Copy)]
struct Grey {
    address: usize,
    /// Its span's.
    mask: u64,
}

impl Grey {
    #[inline(always)]
    fn of(slot: Slot) -> Grey {
        Grey { address: slot.address(), mask: slot.span().mask }
    }
}

pub struct Marker<'a> {
    index: &'a Index,
    /// Where work is shared, unless this marker is alone.
    pool: Option<&'a Pool>,
    /// The words that are still to be followed: the first `gathered`, which is less than [`BATCH`]
    /// between objects. The rest is room for one more object.
    batch: [usize; 2 * BATCH],
    gathered: usize,
    /// The slots of the last batch, which are still to be marked: the first `found`.
    slots: [MaybeUninit<(Mark<'a>, Grey)>; 2 * BATCH],
    found: usize,
    stack: Vec<Grey>,
}

impl<'a> Marker<'a> {
    pub fn new(index: &'a Index, pool: Option<&'a Pool>) -> Self {
        if let Some(pool) = pool {
            pool.state.lock().unwrap().busy += 1;
        }
        let slots = [MaybeUninit::uninit(); _];
        Marker { index, pool, batch: [0; _], gathered: 0, slots, found: 0, stack: Vec::new() }
    }

    /// Marks from a word that may be stale, and so may point at a free slot.
    #[inline]
    pub fn root(&mut self, word: usize) {
        if self.index.find(word).is_some_and(Slot::is_in_use) {
            self.visit([word].iter());
        }
    }

    /// Marks from a variable outside the heap.
    ///
    /// # Safety
    /// A value with this layout lies at `address`.
    pub unsafe fn variable(&mut self, address: usize, layout: &Layout) {
        // SAFETY: a value of this size lies there.
        unsafe { self.scan_pattern(address, layout.size, layout.pattern) };
    }

    /// Marks what the object at `address` points at, but not the object.
    pub fn contents(&mut self, address: usize) {
        if let Some(slot) = self.index.find(address)
            && slot.span().has_pointers
        {
            self.stack.push(Grey::of(slot));
        }
    }

    /// Marks all that the roots lead to, and helps the other markers until they are done too.
    pub fn finish(mut self) {
        self.drain();
        while let Some(work) = self.pool.and_then(Pool::wait_for_work) {
            self.stack.extend(work);
            self.drain();
        }
    }

    /// Marks all that the roots so far lead to, but for what it gives away.
    pub fn drain(&mut self) {
        let mut scanned = 0;
        while self.gathered + self.found > 0 || !self.stack.is_empty() {
            scanned += self.scan_greys();
            if self.gathered > FEW {
                self.follow_batch();
            } else {
                self.follow_few();
            }
            if scanned >= SHARING_INTERVAL {
                scanned = 0;
                self.share();
            }
        }
    }

    /// Scans objects until the batch is full, or through one large object. Returns roughly how many
    /// words it read.
    #[inline(always)]
    fn scan_greys(&mut self) -> usize {
        let bounds = self.index.bounds();
        let mut gathered = self.gathered;
        let mut left = self.stack.len();
        let mut large = None;
        for &Grey { address, mut mask } in self.stack.iter().rev() {
            left -= 1;
            if mask == BY_PATTERN {
                large = Some(address);
                break;
            }
            while mask != 0 {
                // SAFETY: the mask covers only words of the slot.
                let word =
                    unsafe { *(address as *const usize).add(mask.trailing_zeros() as usize) };
                gathered = gather(&mut self.batch, gathered, word, bounds);
                mask &= mask - 1;
            }
            if gathered >= BATCH {
                break;
            }
        }

        let scanned = 2 * (self.stack.len() - left);
        self.stack.truncate(left);
        self.gathered = gathered;
        scanned + large.map_or(0, |address| self.scan_large(address))
    }

    #[inline(never)]
    fn scan_large(&mut self, address: usize) -> usize {
        let span = self.index.find(address).expect("a grey object is in the heap").span();
        let mut size = span.slot_size;
        if size > MAX_SMALL {
            // Pieces let markers share one large array, and bound what scanning it adds to the stack.
            let end = span.base + size;
            if address == span.base {
                let later = (address..end).step_by(piece_size(span)).skip(1).rev();
                self.stack.extend(later.map(|address| Grey { address, mask: BY_PATTERN }));
            }
            size = piece_size(span).min(end - address);
        }
        // SAFETY: the piece lies in the slot, at a multiple of the pattern's period.
        unsafe { self.scan_pattern(address, size, span.pattern) };
        size / 8
    }

    /// # Safety
    /// `size` bytes at `address` are readable.
    unsafe fn scan_pattern(&mut self, address: usize, size: usize, pattern: &Pattern) {
        // SAFETY: the bytes are readable, and with the world stopped nothing writes them.
        let words = unsafe { std::slice::from_raw_parts(address as *const usize, size / 8) };
        if let [only] = *pattern.pointers {
            return self.visit(words.iter().skip(only).step_by(pattern.period));
        }
        let pointers =
            |repeat| pattern.pointers.iter().map_while(move |&at| <[_]>::get(repeat, at));
        self.visit(words.chunks(pattern.period).flat_map(pointers));
    }

    /// Adds words to the batch, and follows it whenever it is full.
    #[inline(always)]
    fn visit<'w>(&mut self, words: impl Iterator<Item = &'w usize>) {
        let bounds = self.index.bounds();
        self.gathered = words.fold(self.gathered, |gathered, &word| {
            let gathered = gather(&mut self.batch, gathered, word, bounds);
            if gathered < BATCH {
                return gathered;
            }
            self.gathered = gathered;
            self.follow_batch();
            0
        });
    }

    /// Finds the slots that the batch points at. They are marked with the next, once their prefetches
    /// have had time to arrive.
    #[inline(never)]
    fn follow_batch(&mut self) {
        self.mark_found();

        let words = &self.batch[..mem::take(&mut self.gathered)];
        let mut found = 0;
        for slot in words.iter().filter_map(|&word| self.index.find(word)) {
            let grey = Grey::of(slot);
            slot.mark().prefetch();
            if grey.mask != 0 {
                arch::prefetch(grey.address as *const u8);
            }
            self.slots[found % self.slots.len()].write((slot.mark(), grey));
            found += 1;
        }
        self.found = found;
    }

    /// Marks the slots that were found, and puts the new objects that have pointers on the stack.
    #[inline(never)]
    fn mark_found(&mut self) {
        let found = mem::take(&mut self.found);
        self.stack.reserve(found);
        let mut top = self.stack.len();
        // SAFETY: `follow_batch` has written `found` slots, and the stack has room for as many.
        unsafe {
            let stack = self.stack.as_mut_ptr();
            for &(mark, grey) in self.slots[..found].assume_init_ref() {
                if mark.set() && grey.mask != 0 {
                    stack.add(top).write(grey);
                    top += 1;
                }
            }
            self.stack.set_len(top);
        }
    }

    /// Follows the batch without delay, since in a list each step waits for the last.
    #[inline(always)]
    fn follow_few(&mut self) {
        if self.found > 0 {
            self.mark_found();
        }
        for &word in &self.batch[..mem::take(&mut self.gathered)] {
            arch::prefetch(word as *const u8);
            if let Some(slot) = self.index.find(word)
                && slot.mark().set()
                && slot.span().has_pointers
            {
                self.stack.push(Grey::of(slot));
            }
        }
    }

    /// Gives away the older half of the stack, which leads to the most.
    #[cold]
    fn share(&mut self) {
        if let Some(pool) = self.pool
            && pool.hungry.load(Relaxed)
            && self.stack.len() > 1
        {
            let work = self.stack.drain(..self.stack.len() / 2).collect();
            pool.state.lock().unwrap().work.push(work);
            pool.hungry.store(false, Relaxed);
            pool.changed.notify_one();
        }
    }
}

/// Adds a word to a batch of `len` if it may point into the heap, and returns the new length. There is no
/// branch, since whether a pointer is nil is often unpredictable.
#[inline(always)]
fn gather(batch: &mut [usize; 2 * BATCH], len: usize, word: usize, bounds: Bounds) -> usize {
    batch[len % batch.len()] = word;
    len + usize::from(bounds.contain(word))
}

/// A whole number of the pattern's repeats, so that each piece starts where the pattern does.
fn piece_size(span: &Span) -> usize {
    MAX_SMALL.next_multiple_of(span.pattern.period * 8)
}

/// Work that markers pass to each other. A marker may join at any time: it leaves when nobody is
/// busy, and whoever joins later has only its own roots to follow.
#[derive(Default)]
pub struct Pool {
    state: Mutex<PoolState>,
    changed: Condvar,
    /// A hint that some marker is waiting. Relaxed: the work itself passes under the lock.
    hungry: AtomicBool,
}

#[derive(Default)]
struct PoolState {
    work: Vec<Vec<Grey>>,
    /// How many markers have work in hand, and so may yet share some.
    busy: usize,
    waiting: usize,
}

impl Pool {
    /// For a marker that has run out. It returns nothing once all have.
    fn wait_for_work(&self) -> Option<Vec<Grey>> {
        let mut state = self.state.lock().unwrap();
        state.busy -= 1;
        loop {
            if let Some(work) = state.work.pop() {
                state.busy += 1;
                self.hungry.store(state.waiting > 0, Relaxed);
                return Some(work);
            }
            if state.busy == 0 {
                self.changed.notify_all();
                return None;
            }
            state.waiting += 1;
            self.hungry.store(true, Relaxed);
            state = self.changed.wait(state).unwrap();
            state.waiting -= 1;
        }
    }
}
