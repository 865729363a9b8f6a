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

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};

use super::arena::{Bounds, Index};
use super::classes::MAX_SMALL;
use super::layout::{Layout, Pattern};
use super::span::{Slot, Span};

/// How many words are gathered before any is followed.
const BATCH: usize = 256;
/// How many words a marker scans between looks for a hungry colleague.
const SHARING_INTERVAL: usize = 8 << 10;

/// A marked object that is still to be scanned, or one piece of a large one.
#[derive(Clone, Copy)]
struct Grey<'a> {
    address: usize,
    span: &'a Span,
}

// SAFETY: markers only read spans, but for their atomic marks.
unsafe impl Send for Grey<'_> {}

pub struct Marker<'a> {
    index: &'a Index,
    /// Where work is shared, unless this marker is alone.
    pool: Option<&'a Pool<'a>>,
    /// The words that are still to be followed: the first `gathered`, which is less than [`BATCH`]
    /// between objects. The rest is room for one more object.
    batch: [usize; 2 * BATCH],
    gathered: usize,
    stack: Vec<Grey<'a>>,
}

// SAFETY: it only reads the spans that it refers to, but for their atomic marks.
unsafe impl Send for Marker<'_> {}

impl<'a> Marker<'a> {
    pub fn new(index: &'a Index, pool: Option<&'a Pool<'a>>) -> Self {
        if let Some(pool) = pool {
            pool.state.lock().unwrap().busy += 1;
        }
        Marker { index, pool, batch: [0; _], gathered: 0, stack: Vec::new() }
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
            self.push(slot);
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
        while self.gathered > 0 || !self.stack.is_empty() {
            scanned += self.scan_greys();
            self.follow_batch();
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
        for &Grey { address, span } in self.stack.iter().rev() {
            left -= 1;
            // A slot too large for a mask has none.
            let mut mask = span.mask;
            if mask == 0 {
                large = Some((address, span));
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
        scanned + large.map_or(0, |(address, span)| self.scan_large(address, span))
    }

    #[inline(never)]
    fn scan_large(&mut self, address: usize, span: &Span) -> usize {
        let mut size = span.slot_size;
        if size > MAX_SMALL {
            size = piece_size(span).min(span.base + size - address);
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

    /// Marks what the batch points at, and puts the new objects that have pointers on the stack.
    #[inline(never)]
    fn follow_batch(&mut self) {
        let words = &self.batch[..std::mem::take(&mut self.gathered)];
        let mut room = [const { MaybeUninit::uninit() }; 2 * BATCH];
        let mut found = 0;
        for slot in words.iter().filter_map(|&word| self.index.find(word)) {
            slot.prefetch();
            room[found % (2 * BATCH)].write(slot);
            found += 1;
        }

        // SAFETY: so many have just been written.
        for &slot in unsafe { room[..found].assume_init_ref() } {
            if slot.mark() && slot.span().has_pointers {
                self.push(slot);
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, slot: Slot<'a>) {
        let span = slot.span();
        if span.slot_size <= MAX_SMALL {
            self.stack.push(Grey { address: slot.address(), span });
        } else {
            self.push_pieces(span);
        }
    }

    /// Pieces let markers share one large array, and bound what scanning it adds to the stack.
    #[cold]
    fn push_pieces(&mut self, span: &'a Span) {
        let starts = (span.base..span.base + span.slot_size).step_by(piece_size(span));
        self.stack.extend(starts.rev().map(|address| Grey { address, span }));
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
pub struct Pool<'a> {
    state: Mutex<PoolState<'a>>,
    changed: Condvar,
    /// A hint that some marker is waiting. Relaxed: the work itself passes under the lock.
    hungry: AtomicBool,
}

#[derive(Default)]
struct PoolState<'a> {
    work: Vec<Vec<Grey<'a>>>,
    /// How many markers have work in hand, and so may yet share some.
    busy: usize,
    waiting: usize,
}

impl<'a> Pool<'a> {
    /// For a marker that has run out. It returns nothing once all have.
    fn wait_for_work(&self) -> Option<Vec<Grey<'a>>> {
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
