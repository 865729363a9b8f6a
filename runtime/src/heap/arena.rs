//! Address space, and the way from an address to its span.
//!
//! ```text
//! one mapping:  | slack | pages ............. | marks | owners | dirty | spans |
//!                       ^ aligned to a CHUNK            three tables with an entry for each page
//! ```
//!
//! The tables start as untouched zero pages, so a small program pays only for what it uses. A
//! page's entries belong to whoever holds the page.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use rustix::mm::{self, Advice};

use super::classes::PAGE;
use super::layout::Layout;
use super::mapping::{Mapping, OutOfMemory};
use super::span::{MAX_SLOTS, Slot, Span};
use crate::arch::{HUGE_PAGE, SYSTEM_PAGE};
use crate::race::region;

/// A huge page, and the grain of the [`Index`].
pub const CHUNK: usize = HUGE_PAGE;
const CHUNK_PAGES: usize = CHUNK / PAGE;
/// How much of the heap comes before its first huge page. Under a hypervisor one can take
/// milliseconds to fault in, which a short program never earns back.
pub const SMALL_PAGED: usize = 32 << 20;

pub struct Arena {
    mapping: Mapping,
    base: usize,
    pub pages: usize,
    /// No page from this one on has ever been taken. The page allocator's lock guards it.
    pub reach: Cell<usize>,
    /// Room for a mark for every slot. Spans are lent only what they need, from the front.
    marks: usize,
    /// The span that each page is part of, or null.
    owners: *mut *mut Span,
    /// Whether each page was used since the system last zeroed it.
    dirty: *mut bool,
    /// Each span, under its first page.
    spans: *mut Span,
}

impl Arena {
    /// An arena with at least this many pages. The `first` of a heap begins with small ones.
    pub fn new(pages: usize, first: bool, is_watched: bool) -> Result<Arena, OutOfMemory> {
        let pages = pages.next_multiple_of(CHUNK_PAGES);
        let per_page =
            PAGE + size_of::<*mut Span>() + size_of::<bool>() + size_of::<Span>() + MAX_SLOTS;
        let size = pages.saturating_mul(per_page).saturating_add(CHUNK);
        let mapping = Mapping::for_values(size, is_watched)?;

        let base = (mapping.start() as usize).next_multiple_of(CHUNK);
        let marks = base + pages * PAGE;
        let owners = marks + pages * MAX_SLOTS;
        let dirty = owners + pages * size_of::<*mut Span>();

        let huge_from = if first { base + SMALL_PAGED } else { base };
        // SAFETY: the range is whole chunks of the new mapping, and the advice changes no contents.
        unsafe { advise(huge_from..marks, Advice::LinuxHugepage) };

        Ok(Arena {
            mapping,
            base,
            pages,
            reach: Cell::new(0),
            marks,
            owners: owners as *mut _,
            dirty: dirty as *mut _,
            spans: (dirty + pages) as *mut _,
        })
    }

    fn address(&self, page: usize) -> usize {
        self.base + page * PAGE
    }

    pub fn pages_of(&self, span: &Span) -> Range<usize> {
        let first = (span.base - self.base) / PAGE;
        first..first + span.pages()
    }

    /// Each span, in order of address.
    ///
    /// # Safety
    /// The caller holds every page.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn spans(&self) -> impl Iterator<Item = &mut Span> {
        let mut pages = 0..self.pages;
        std::iter::from_fn(move || {
            // SAFETY: nobody else has any page's span, and the walk skips the rest of each, so
            // that it is given once.
            let span = pages.find_map(|page| unsafe { self.owners.add(page).read().as_mut() })?;
            pages.start += span.pages() - 1;
            Some(span)
        })
    }

    /// Lends every span its marks, for one collection.
    ///
    /// # Safety
    /// The caller holds every page.
    pub unsafe fn lend_marks(&self) {
        let mut next = self.marks;
        // SAFETY: every page is held, so every span is ours. None needs more marks than its pages'
        // share of the table.
        unsafe {
            for span in self.spans() {
                span.lend_marks(next as *mut u8);
                next += span.mark_bytes();
            }
            ptr::write_bytes(self.marks as *mut u8, 0, next - self.marks);
        }
    }

    /// Whether each of these pages has been used since the system last zeroed it.
    ///
    /// # Safety
    /// The caller holds these pages, and has no other view of their flags.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn dirty(&self, pages: &Range<usize>) -> &mut [bool] {
        // SAFETY: the table has a flag for each page, which is its holder's alone.
        unsafe { std::slice::from_raw_parts_mut(self.dirty.add(pages.start), pages.len()) }
    }

    /// Makes a span of free pages, zero from byte `overwritten` on.
    ///
    /// # Safety
    /// The caller holds these pages.
    pub unsafe fn make_span(
        &self,
        pages: Range<usize>,
        layout: &Layout,
        overwritten: usize,
    ) -> *mut Span {
        let base = self.address(pages.start);
        // SAFETY: whoever holds a page has its bytes, and its entry in each table.
        unsafe {
            // Clean pages are zero already, and writing to them would make them resident.
            let dirty = self.dirty(&pages);
            let mut start = 0;
            for stretch in dirty.chunk_by(bool::eq) {
                let end = start + stretch.len() * PAGE;
                if stretch[0] {
                    region::forget(base + start, end - start);
                }
                if stretch[0] && end > overwritten {
                    let start = start.max(overwritten);
                    ptr::write_bytes((base + start) as *mut u8, 0, end - start);
                }
                start = end;
            }
            dirty.fill(true);

            let span = self.spans.add(pages.start);
            span.write(Span::new(base, pages.len(), layout));
            self.set_owner(pages, span);
            span
        }
    }

    /// # Safety
    /// The caller holds these pages.
    pub unsafe fn set_owner(&self, pages: Range<usize>, span: *mut Span) {
        // SAFETY: the table has an owner for each page, which is its holder's alone.
        let owners =
            unsafe { std::slice::from_raw_parts_mut(self.owners.add(pages.start), pages.len()) };
        owners.fill(span);
    }

    /// Gives pages back to the system, which zeroes them.
    ///
    /// # Safety
    /// The caller holds these pages, and they are in no span. No marks are lent.
    pub unsafe fn release(&self, pages: Range<usize>) {
        // Of the table of spans, only the system pages that lie wholly among these entries.
        let span_at = |page| self.spans.wrapping_add(page) as usize;
        let spans = span_at(pages.start).next_multiple_of(SYSTEM_PAGE)
            ..span_at(pages.end) / SYSTEM_PAGE * SYSTEM_PAGE;
        // SAFETY: nothing uses the pages or their span entries.
        unsafe {
            // The system refuses to drop locked memory, which then stays dirty.
            if advise(self.address(pages.start)..self.address(pages.end), Advice::LinuxDontNeed) {
                advise(spans, Advice::LinuxDontNeed);
                advise(self.marks..self.owners as usize, Advice::LinuxDontNeed);
                region::release(self.address(pages.start), pages.len() * PAGE);
                self.dirty(&pages).fill(false);
            }
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let parts = [
            (self.base as *mut u8, PAGE),
            (self.marks as *mut u8, MAX_SLOTS),
            (self.owners.cast(), size_of::<*mut Span>()),
            (self.dirty.cast(), size_of::<bool>()),
            (self.spans.cast(), size_of::<Span>()),
        ];
        let written = parts.map(|(start, per_page)| (start, per_page * self.reach.get()));
        // SAFETY: only pages that were taken were written, with their entries and their share of marks.
        unsafe { self.mapping.recycle(&written) };
    }
}

/// Keeps huge pages from making more of a span resident than the program touches. The advice goes to
/// whole chunks, since each change of it is one more of the process's limited mappings.
pub fn keep_small_pages(span: &Span) {
    let end = (span.base + span.pages() * PAGE).next_multiple_of(CHUNK);
    // SAFETY: an arena is whole chunks, and the advice changes no contents.
    unsafe { advise(span.base / CHUNK * CHUNK..end, Advice::LinuxNoHugepage) };
}

/// Says whether the kernel took the advice.
///
/// # Safety
/// The range is of whole system pages of an arena. If the advice drops their contents, nothing uses them.
unsafe fn advise(range: Range<usize>, advice: Advice) -> bool {
    // SAFETY: the pages are an arena's, and any contents that they lose are unused.
    range.is_empty() || unsafe { mm::madvise(range.start as *mut _, range.len(), advice).is_ok() }
}

/// Finds the span behind any word. It has an entry for each chunk from the lowest arena to the
/// highest, so nil and most integers fail its first test.
#[derive(Default)]
pub struct Index {
    /// The address of the first chunk.
    low: usize,
    /// Each chunk's part of its arena's `owners`. One between arenas has [`NO_OWNERS`].
    chunks: Vec<*const *mut Span>,
}

// SAFETY: markers share it while the world is stopped, and write only spans' atomic marks.
unsafe impl Sync for Index {}

/// The addresses from the lowest arena to the highest.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: usize,
    size: usize,
}

impl Bounds {
    #[inline(always)]
    pub fn contain(self, word: usize) -> bool {
        word.wrapping_sub(self.low) < self.size
    }
}

static NO_OWNERS: [usize; CHUNK_PAGES] = [0; CHUNK_PAGES];

impl Index {
    /// # Safety
    /// While the index is used, the arenas stay, their spans have marks, and none is made or freed.
    pub unsafe fn new<'a>(arenas: impl Iterator<Item = &'a Arena> + Clone) -> Index {
        let low = arenas.clone().map(|arena| arena.base).min().unwrap_or(0);
        let high = arenas.clone().map(|arena| arena.address(arena.pages)).max().unwrap_or(0);
        let mut chunks = vec![NO_OWNERS.as_ptr().cast(); (high - low) / CHUNK];
        for arena in arenas {
            for page in (0..arena.pages).step_by(CHUNK_PAGES) {
                chunks[(arena.address(page) - low) / CHUNK] =
                    arena.owners.wrapping_add(page).cast_const();
            }
        }
        Index { low, chunks }
    }

    #[inline(always)]
    pub fn bounds(&self) -> Bounds {
        Bounds { low: self.low, size: self.chunks.len() * CHUNK }
    }

    /// The slot that `word` points into.
    #[inline(always)]
    pub fn find(&self, word: usize) -> Option<Slot<'_>> {
        let offset = word.wrapping_sub(self.low);
        let owners = self.chunks.get(offset / CHUNK)?;
        // SAFETY: each chunk has a full table, whose entries are null or spans.
        let span = unsafe { owners.add(offset / PAGE % CHUNK_PAGES).read().as_ref()? };
        // SAFETY: while an index is used, every span has its marks.
        unsafe { Slot::at(span, word) }
    }

    /// Whether `word` points into an object of the heap that has no mark.
    pub fn is_unmarked(&self, word: usize) -> bool {
        self.find(word).is_some_and(|slot| !slot.is_marked())
    }
}
