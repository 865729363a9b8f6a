//! Marking, by one thread or several, while the world is stopped.
//!
//! Any word may be offered as a pointer, so each is looked up before it is believed. A pointer then
//! passes through a short queue while its object and its mark are prefetched. If the object turns out
//! to be new, it is marked, and waits on a stack to be scanned.
//!
//! ```text
//!     word --find--> queue of 16 --mark--> stack of grey objects --scan--> more words
//!                    (prefetching)           | older half, when another marker is hungry
//!                                            v
//!                                           Pool
//! ```
//!
//! Marking at once would wait for a cache miss at each pointer. The queue lets sixteen overlap.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};

use super::arena::Index;
use super::classes::MAX_SMALL;
use super::layout::{Layout, Pattern};
use super::span::{Slot, Span};

const PREFETCH_DISTANCE: usize = 16;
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
    /// Slots that were found and are not yet marked: those from `head` to `tail`, modulo its length.
    queue: [Option<Slot<'a>>; PREFETCH_DISTANCE],
    head: usize,
    tail: usize,
    stack: Vec<Grey<'a>>,
}

// SAFETY: it only reads the spans that it refers to, but for their atomic marks.
unsafe impl Send for Marker<'_> {}

impl<'a> Marker<'a> {
    pub fn new(index: &'a Index, pool: Option<&'a Pool<'a>>) -> Self {
        if let Some(pool) = pool {
            pool.state.lock().unwrap().busy += 1;
        }
        Marker { index, pool, queue: [None; _], head: 0, tail: 0, stack: Vec::new() }
    }

    /// Marks from a word that may be stale, and so may point at a free slot.
    #[inline]
    pub fn root(&mut self, word: usize) {
        if self.index.find(word).is_some_and(Slot::is_in_use) {
            self.visit(word);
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
        loop {
            let Some(grey) = self.stack.pop() else {
                if self.head == self.tail {
                    return;
                }
                self.mark_oldest();
                continue;
            };
            scanned += self.scan(grey);
            if scanned >= SHARING_INTERVAL {
                scanned = 0;
                self.share();
            }
        }
    }

    /// Returns roughly how many words it read.
    #[inline(always)]
    fn scan(&mut self, Grey { address, span }: Grey<'a>) -> usize {
        // A slot too large for a mask has none.
        let mut mask = span.mask;
        if mask == 0 {
            return self.scan_large(address, span);
        }
        while mask != 0 {
            let word = mask.trailing_zeros() as usize;
            // SAFETY: the mask covers only words of the slot.
            self.visit(unsafe { *(address as *const usize).add(word) });
            mask &= mask - 1;
        }
        2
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
            for &word in words.iter().skip(only).step_by(pattern.period) {
                self.visit(word);
            }
            return;
        }
        for repeat in words.chunks(pattern.period) {
            for &word in pattern.pointers.iter().map_while(|&word| repeat.get(word)) {
                self.visit(word);
            }
        }
    }

    /// Queues the slot that `word` points into, if any.
    #[inline(always)]
    fn visit(&mut self, word: usize) {
        let Some(slot) = self.index.find(word) else { return };
        slot.prefetch();
        if self.tail - self.head == PREFETCH_DISTANCE {
            self.mark_oldest();
        }
        self.queue[self.tail % PREFETCH_DISTANCE] = Some(slot);
        self.tail += 1;
    }

    #[inline(always)]
    fn mark_oldest(&mut self) {
        let oldest = self.queue[self.head % PREFETCH_DISTANCE];
        self.head += 1;
        if let Some(slot) = oldest
            && slot.mark()
            && slot.span().has_pointers
        {
            self.push(slot);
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
