//! A span: consecutive pages cut into equal slots that share one pointer pattern.
//!
//! Between collections a span belongs to at most one P, which walks it once from the start, so a
//! slot is in use exactly when it survived the last collection or the walk has passed it.
//!
//! While marking, a slot has a whole byte, so that markers need no bus lock, which would halve their
//! speed. The bytes are lent for one collection; the sweep packs them into bits.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::classes::{PAGE, class_of, slot_size, span_pages};
use super::layout::{Layout, Pattern};
use crate::arch::{self, Bytes16};

/// In a span, and so in a page.
pub const MAX_SLOTS: usize = PAGE / 8;
const BITMAP_WORDS: usize = MAX_SLOTS / 64;
/// Marks are packed this many at a time.
const MARK_GROUP: usize = 16;
const MARKED: u8 = 0xff;
/// The mask of a slot that is scanned by its pattern.
pub const BY_PATTERN: u64 = u64::MAX;
/// Fills freed slots under stress. As a pointer it faults, and as a length it is negative.
pub const POISON: u8 = 0xdb;

/// Its P writes `passed`, markers write the bytes behind `marks`, and a sweep writes the rest.
///
/// All that the marker reads is in the first cache line.
#[repr(C, align(64))]
pub struct Span {
    pub base: usize,
    pub slot_size: usize,
    /// The pointer words of a slot of up to 64 words. A larger one has [`BY_PATTERN`], if any.
    pub mask: u64,
    pub pattern: &'static Pattern,
    marks: *const AtomicU8,
    /// 2³² / `slot_size`, rounded up; zero when there is one slot.
    reciprocal: u32,
    slots: u16,
    /// How many slots the allocator has walked past.
    passed: u16,
    pub has_pointers: bool,
    /// Whether it holds one package-level variable without pointers.
    pub is_static: bool,
    /// Links the spans of one kind that have free slots.
    pub next: *mut Span,
    /// A bit for each slot that the last collection found alive.
    survivors: [u64; BITMAP_WORDS],
}

// The marker reads the first line of each. An even number would leave it half the cache's sets or fewer.
const _: () = assert!(size_of::<Span>() == 3 * 64);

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
        let mask = if !has_pointers {
            0
        } else if size <= 64 * 8 {
            layout.pattern.words(size / 8).fold(0, |mask, word| mask | 1 << word)
        } else {
            BY_PATTERN
        };
        Span {
            base,
            slot_size: size,
            mask,
            pattern: layout.pattern,
            next: ptr::null_mut(),
            reciprocal: if slots == 1 { 0 } else { u32::MAX / size as u32 + 1 },
            slots: slots as u16,
            passed: 0,
            has_pointers,
            is_static: false,
            marks: ptr::null(),
            survivors: Default::default(),
        }
    }

    /// Its slots leave less than a page unused.
    pub fn pages(&self) -> usize {
        (self.slots() * self.slot_size).div_ceil(PAGE)
    }

    pub fn slots(&self) -> usize {
        self.slots.into()
    }

    /// The slot that holds an address in this span's pages.
    #[inline(always)]
    pub fn slot_at(&self, address: usize) -> Option<usize> {
        // Division by the slot size, exact for the offsets that a span has.
        let slot = ((address - self.base) * self.reciprocal as usize) >> 32;
        (slot < self.slots()).then_some(slot)
    }

    #[inline(always)]
    pub fn address_of(&self, slot: usize) -> usize {
        self.base + slot * self.slot_size
    }

    /// How many bytes of marks the span needs.
    pub fn mark_bytes(&self) -> usize {
        self.slots().next_multiple_of(MARK_GROUP)
    }

    /// # Safety
    /// `marks` has [`Self::mark_bytes`] bytes, which are the span's until it is swept, and zero when
    /// marking starts. It may be marked only meanwhile.
    pub unsafe fn lend_marks(&mut self, marks: *mut u8) {
        self.marks = marks.cast();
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
    ///
    /// # Safety
    /// It has been lent marks, and marking is over.
    pub unsafe fn sweep(&mut self, poison: bool) -> usize {
        if poison {
            for index in 0..self.slots() {
                let slot = Slot { span: self, index };
                if slot.is_in_use() && !slot.is_marked() {
                    // SAFETY: the slot is this span's, and nothing can reach it.
                    unsafe { ptr::write_bytes(slot.address() as *mut u8, POISON, self.slot_size) };
                }
            }
        }

        self.passed = 0;
        self.survivors = [0; BITMAP_WORDS];
        for first in (0..self.slots()).step_by(MARK_GROUP) {
            // SAFETY: the marks come in whole groups, and marking is over.
            let bits = unsafe { Bytes16::load(self.marks.add(first).cast()) }.high_bits();
            self.survivors[first / 64] |= u64::from(bits) << (first % 64);
        }
        self.survivors.iter().map(|word| word.count_ones() as usize).sum()
    }
}

/// One slot of a span that is being marked.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    span: &'a Span,
    index: usize,
}

impl<'a> Slot<'a> {
    /// The slot that holds an address in the span's pages.
    ///
    /// # Safety
    /// The span has been lent marks, and is not swept while the result lasts.
    #[inline(always)]
    pub unsafe fn at(span: &'a Span, address: usize) -> Option<Slot<'a>> {
        Some(Slot { span, index: span.slot_at(address)? })
    }

    #[inline(always)]
    pub fn span(self) -> &'a Span {
        self.span
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.span.address_of(self.index)
    }

    /// Whether it holds an object, alive or dead.
    #[inline]
    pub fn is_in_use(self) -> bool {
        let Slot { span, index } = self;
        index < span.passed.into() || span.survivors[index / 64] & 1 << (index % 64) != 0
    }

    pub fn is_marked(self) -> bool {
        self.mark().0.load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn mark(self) -> Mark<'a> {
        // SAFETY: the index is below the span's number of slots, and it was lent a mark for each.
        Mark(unsafe { &*self.span.marks.add(self.index) })
    }
}

/// The byte that says whether a slot has been reached.
#[derive(Clone, Copy)]
pub struct Mark<'a>(&'a AtomicU8);

impl Mark<'_> {
    #[inline(always)]
    pub fn prefetch(self) {
        arch::prefetch(self.0.as_ptr());
    }

    /// Says whether it was clear. Two markers may both be told so, and then both scan the object.
    /// Relaxed: nothing changes the object, and the sweep comes after the markers have left.
    #[inline(always)]
    pub fn set(self) -> bool {
        let is_new = self.0.load(Relaxed) == 0;
        if is_new {
            self.0.store(MARKED, Relaxed);
        }
        is_new
    }
}
