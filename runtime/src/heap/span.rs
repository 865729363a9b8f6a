//! A span: consecutive pages cut into equal slots that share one pointer pattern.
//!
//! Between collections a span belongs to at most one P, which walks it once from the start, so a
//! slot is in use exactly when it survived the last collection or the walk has passed it.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::classes::{PAGE, class_of, slot_size, span_pages};
use super::layout::{Layout, Pattern};

const BITMAP_WORDS: usize = PAGE / 8 / 64;
/// Fills freed slots under stress. As a pointer it faults, and as a length it is negative.
pub const POISON: u8 = 0xdb;

/// All that the marker reads is in the first cache line.
#[repr(C, align(64))]
pub struct Span {
    pub base: usize,
    pub slot_size: usize,
    /// The pointer words of a slot of up to 64 words; zero for larger ones.
    pub mask: u64,
    pub pattern: &'static Pattern,
    /// Links the spans of one kind that have free slots.
    pub next: *mut Span,
    pub pages: usize,
    /// 2³² / `slot_size`, rounded up; zero when there is one slot.
    reciprocal: u32,
    slots: u16,
    /// How many slots the allocator has walked past.
    passed: u16,
    pub has_pointers: bool,
    marks: [AtomicU64; BITMAP_WORDS],
    survivors: [u64; BITMAP_WORDS],
}

/// How many pages a span for this layout takes.
pub fn pages_for(layout: &Layout) -> usize {
    class_of(layout.size).map_or(layout.size.div_ceil(PAGE), span_pages)
}

impl Span {
    /// An empty span at `base`. For a layout too large for any class, it has one slot.
    #[inline]
    pub fn new(base: usize, pages: usize, layout: &Layout) -> Span {
        let (size, slots) = match class_of(layout.size).map(slot_size) {
            Some(size) => (size, pages * PAGE / size),
            None => (layout.size.next_multiple_of(8), 1),
        };
        let has_pointers = layout.has_pointers();
        let masked = if has_pointers && size <= 64 * 8 { size / 8 } else { 0 };
        Span {
            base,
            slot_size: size,
            mask: layout.pattern.words(masked).fold(0, |mask, word| mask | 1 << word),
            pattern: layout.pattern,
            next: ptr::null_mut(),
            pages,
            reciprocal: if slots == 1 { 0 } else { u32::MAX / size as u32 + 1 },
            slots: slots as u16,
            passed: 0,
            has_pointers,
            marks: Default::default(),
            survivors: Default::default(),
        }
    }

    pub fn slots(&self) -> usize {
        self.slots.into()
    }

    /// The slot that holds an address in this span's pages.
    #[inline(always)]
    pub fn slot_at(&self, address: usize) -> Option<usize> {
        let slot = ((address - self.base) * self.reciprocal as usize) >> 32;
        (slot < self.slots()).then_some(slot)
    }

    #[inline(always)]
    pub fn address_of(&self, slot: usize) -> usize {
        self.base + slot * self.slot_size
    }

    pub fn in_use(&self, slot: usize) -> bool {
        slot < self.passed.into() || self.survivors[slot / 64] & 1 << (slot % 64) != 0
    }

    pub fn is_marked(&self, slot: usize) -> bool {
        self.marks[slot / 64].load(Relaxed) & 1 << (slot % 64) != 0
    }

    /// Marks a slot, and says whether it was unmarked. Two markers may both be told so, and then
    /// both scan it. Only a marker that is `alone` may do without the bus lock.
    #[inline(always)]
    pub fn mark(&self, slot: usize, alone: bool) -> bool {
        let (word, bit) = (&self.marks[slot / 64 % BITMAP_WORDS], 1 << (slot % 64));
        let marks = word.load(Relaxed);
        if marks & bit != 0 {
            return false;
        }
        if alone {
            word.store(marks | bit, Relaxed);
        } else {
            word.fetch_or(bit, Relaxed);
        }
        true
    }

    /// Hands out the next run of free slots: at least one, and no more than fit in `most` bytes.
    pub fn take_run(&mut self, most: usize) -> Option<Range<usize>> {
        let start = self.find(self.passed.into(), false);
        let mut end = self.find(start, true);
        if (end - start) * self.slot_size > most {
            end = start + (most / self.slot_size).max(1);
        }
        self.passed = end as u16;
        (start < end).then(|| self.address_of(start)..self.address_of(end))
    }

    /// Takes back the part of the last run from `cursor` on.
    pub fn return_run(&mut self, cursor: usize) {
        self.passed = ((cursor - self.base) / self.slot_size) as u16;
    }

    /// The first slot from `slot` on that did or did not survive; or else the number of slots.
    fn find(&self, mut slot: usize, survived: bool) -> usize {
        while slot < self.slots() {
            let word = self.survivors[slot / 64];
            let wanted = if survived { word } else { !word } >> (slot % 64);
            if wanted != 0 {
                return self.slots().min(slot + wanted.trailing_zeros() as usize);
            }
            slot = (slot + 1).next_multiple_of(64);
        }
        self.slots()
    }

    /// Frees the unmarked slots, and counts the others.
    pub fn sweep(&mut self, poison: bool) -> usize {
        if poison {
            for slot in (0..self.slots()).filter(|&slot| self.in_use(slot) && !self.is_marked(slot))
            {
                // SAFETY: the slot is this span's, and nothing can reach it.
                unsafe {
                    ptr::write_bytes(self.address_of(slot) as *mut u8, POISON, self.slot_size)
                };
            }
        }
        self.passed = 0;
        let mut count = 0;
        for word in 0..self.slots().div_ceil(64) {
            self.survivors[word] = std::mem::take(self.marks[word].get_mut());
            count += self.survivors[word].count_ones() as usize;
        }
        count
    }
}
