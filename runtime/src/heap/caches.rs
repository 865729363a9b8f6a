//! Allocation: each P bumps a cursor through a run of zeroed slots, one run for each kind of span.
//!
//! When the run is used up, the P takes the span's next free run, then another span that the last
//! sweep left with free slots, then pages from its own batch. Only a new batch takes a lock.
//!
//! ```text
//!     a span:   | live | free | free | free | live | live | free | free |
//!                      ^ cursor             ^ limit       the next run
//! ```
//!
//! Go finds each free slot in a bitmap. A run makes that one search for many objects, and leaves an
//! allocation so short, an addition and a comparison, that generated code does it inline.

use std::mem::offset_of;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::Heap;
use super::arena::{CHUNK, SMALL_PAGED, keep_small_pages};
use super::classes::{CLASSES, MAX_SMALL, PAGE, class_of, slot_size};
use super::layout::{CACHE_SIZE, Layout, MAX_PATTERNS, Pattern};
use super::mapping::{Mapping, OutOfMemory};
use super::pages::Run;
use super::span::{Span, pages_for};
use crate::abi::ZERO_BASE;
use crate::race::region;
use crate::scheduler::Goroutine;

const BATCH_PAGES: usize = 16;
/// A P tells the pacer what it has allocated once that comes to this many bytes.
const REPORT_BYTES: usize = 64 << 10;
/// Under stress a run is this short, so that collections can start almost anywhere.
const STRESS_RUN: usize = 128;

/// One P's allocation caches. Its holder writes them, and the collector flushes them while the world
/// is stopped. Most of it is never touched.
#[repr(C)]
pub struct Caches {
    /// By [`Pattern::kind`].
    kinds: [Cache; MAX_PATTERNS * CLASSES],
    /// The kinds that have a span.
    active: Vec<usize>,
    /// No kind from this one on has ever had one.
    reach: usize,
    /// Free pages, for the next spans.
    batch: Run,
    /// Every run and large object taken since the last collection.
    taken: Tally,
    taken_by_class: Census,
    /// The bytes of those that the pacer has not been told of.
    unreported: usize,
}

#[repr(C)]
struct Cache {
    cursor: usize,
    limit: usize,
    span: *mut Span,
    /// Known once the cache has been filled.
    pattern: Option<&'static Pattern>,
}

const _: () = assert!(size_of::<Cache>() == CACHE_SIZE);

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub objects: usize,
    pub bytes: usize,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

/// How many objects there are of each size class.
#[derive(Clone, Copy)]
pub struct Census(pub [usize; CLASSES]);

impl Default for Census {
    fn default() -> Census {
        Census([0; CLASSES])
    }
}

impl std::ops::AddAssign for Census {
    fn add_assign(&mut self, other: Census) {
        std::iter::zip(&mut self.0, other.0).for_each(|(count, more)| *count += more);
    }
}

impl Goroutine {
    /// A zero value. It is at `ZERO_BASE` if it has no size.
    #[inline]
    pub fn allocate(&self, layout: &Layout) -> *mut u8 {
        // SAFETY: no byte is left to fill.
        unsafe { self.allocate_to_fill(layout, 0) }
    }

    /// Like [`Self::allocate`], but the first `filled` bytes may hold anything.
    ///
    /// # Safety
    /// The caller writes them all before anything reads them, and before it returns to generated code.
    #[inline]
    pub unsafe fn allocate_to_fill(&self, layout: &Layout, filled: usize) -> *mut u8 {
        // SAFETY: a running goroutine has its P's caches to itself.
        let cached = unsafe { (*self.caches.get()).bump(layout) };
        cached
            .unwrap_or_else(|| self.slow_path(|caches, heap| caches.allocate(heap, layout, filled)))
    }

    /// For what the program sizes itself, often for the worst case: only the pages that it touches cost memory.
    #[inline]
    pub fn allocate_sparse(&self, layout: &Layout) -> *mut u8 {
        if layout.size <= MAX_SMALL {
            return self.allocate(layout);
        }
        self.slow_path(|caches, heap| {
            let span = caches.allocate_large(heap, layout, 0)?;
            if heap.pacer.size.load(Relaxed) >= SMALL_PAGED / 2 {
                keep_small_pages(span);
            }
            Ok(span.base as *mut u8)
        })
    }

    /// A package-level variable that has no room among the others. A huge table without pointers is
    /// often sized for the worst case and barely used, so as in Go only its touched pages cost memory,
    /// and it earns the heap no growth.
    pub(crate) fn allocate_variable(&self, layout: &Layout) -> *mut u8 {
        if layout.has_pointers() || layout.size < CHUNK {
            return self.allocate_sparse(layout);
        }
        self.slow_path(|caches, heap| {
            let span = caches.allocate_large(heap, layout, 0)?;
            span.is_static = true;
            keep_small_pages(span);
            Ok(span.base as *mut u8)
        })
    }

    /// Makes room for one object in the cache at `offset`: the body of the `refill` stub.
    pub(crate) fn refill(&self, offset: usize) {
        let kind = offset / CACHE_SIZE;
        self.slow_path(|caches, heap| {
            let layout = match caches.kinds[kind].pattern {
                Some(pattern) => Layout { size: slot_size(kind % CLASSES), pattern },
                None => self.program().layout_at_offset(offset),
            };
            caches.refill(heap, kind, &layout)
        });
    }

    /// The slow path of every allocation. It asks for a collection if that is due, but starts none.
    #[inline(never)]
    fn slow_path<T>(&self, work: impl FnOnce(&mut Caches, &Heap) -> Result<T, OutOfMemory>) -> T {
        // SAFETY: a running goroutine has its P's caches to itself.
        let result = work(unsafe { &mut *self.caches.get() }, self.heap());
        self.collect_if_due();
        result.unwrap_or_else(|OutOfMemory| self.out_of_memory())
    }

    pub(crate) fn collect_if_due(&self) {
        if self.heap().pacer.is_due() {
            self.request_collection();
        }
    }
}

impl Caches {
    #[allow(clippy::new_ret_no_self)]
    pub fn new() -> CachesBox {
        let mapping = Mapping::new(size_of::<Caches>()).unwrap_or_else(|OutOfMemory| {
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<Caches>())
        });
        let caches = CachesBox(mapping);
        // SAFETY: the mapping has room, and zero is a value of every other field.
        unsafe {
            (&raw mut (*caches.as_ptr()).active).write(Vec::new());
            (&raw mut (*caches.as_ptr()).batch).write(Run::EMPTY);
        }
        caches
    }

    /// What generated code does inline.
    #[inline(always)]
    fn bump(&mut self, layout: &Layout) -> Option<*mut u8> {
        if layout.size == 0 {
            return Some(ZERO_BASE as *mut u8);
        }
        let class = class_of(layout.size)?;
        let cache = &mut self.kinds[layout.pattern.kind(class)];
        let object = cache.cursor;
        let end = object + slot_size(class);
        if end > cache.limit {
            return None;
        }
        cache.cursor = end;
        Some(object as *mut u8)
    }

    pub(super) fn allocate(
        &mut self,
        heap: &Heap,
        layout: &Layout,
        filled: usize,
    ) -> Result<*mut u8, OutOfMemory> {
        loop {
            if let Some(object) = self.bump(layout) {
                return Ok(object);
            }
            match class_of(layout.size) {
                Some(class) => self.refill(heap, layout.pattern.kind(class), layout)?,
                None => return Ok(self.allocate_large(heap, layout, filled)?.base as *mut u8),
            }
        }
    }

    #[allow(clippy::mut_from_ref, reason = "each call makes another span")]
    fn allocate_large<'heap>(
        &mut self,
        heap: &'heap Heap,
        layout: &Layout,
        filled: usize,
    ) -> Result<&'heap mut Span, OutOfMemory> {
        let span = self.new_span(heap, layout, filled)?;
        // Its one slot is in use from now on.
        span.take_run(0);
        self.count(heap, Tally { objects: 1, bytes: span.pages() * PAGE });
        Ok(span)
    }

    /// Gives a cache its next run, zeroed.
    fn refill(&mut self, heap: &Heap, kind: usize, layout: &Layout) -> Result<(), OutOfMemory> {
        let most = if heap.pacer.stress { STRESS_RUN } else { usize::MAX };
        let mut span = self.kinds[kind].span;
        if span.is_null() {
            self.active.push(kind);
            self.reach = self.reach.max(kind + 1);
        }

        let run = loop {
            // SAFETY: the span in a cache, or one just taken off a list, is this P's alone.
            if let Some(run) = unsafe { span.as_mut() }.and_then(|span| span.take_run(most)) {
                // SAFETY: the run is free.
                unsafe {
                    ptr::write_bytes(run.start as *mut u8, 0, run.len());
                    region::forget(run.start, run.len());
                }
                break run;
            }
            span = heap.take_partial(kind);
            if span.is_null() {
                let fresh = self.new_span(heap, layout, 0)?;
                let run = fresh.take_run(most).expect("a new span has a free slot");
                span = fresh;
                break run;
            }
        };

        let Range { start: cursor, end: limit } = run;
        self.kinds[kind] = Cache { cursor, limit, span, pattern: Some(layout.pattern) };
        // The whole run counts as allocated now, since generated code counts nothing.
        let taken = self.unused(kind);
        self.taken_by_class.0[kind % CLASSES] += taken.objects;
        self.count(heap, taken);
        Ok(())
    }

    #[allow(clippy::mut_from_ref, reason = "each call makes another span")]
    fn new_span<'heap>(
        &mut self,
        heap: &'heap Heap,
        layout: &Layout,
        filled: usize,
    ) -> Result<&'heap mut Span, OutOfMemory> {
        let pages = pages_for(layout);
        let run = if pages <= self.batch.len() {
            self.batch.split(pages)
        } else if self.batch.is_empty() {
            self.batch = heap.pages().take(pages, pages.max(BATCH_PAGES))?;
            self.batch.split(pages)
        } else {
            // What is left of the batch will do for a smaller span.
            heap.pages().take(pages, pages)?
        };
        // SAFETY: the span is new, and this P's alone until the next collection.
        Ok(unsafe { &mut *run.into_span(layout, filled) })
    }

    fn count(&mut self, heap: &Heap, taken: Tally) {
        self.taken += taken;
        self.unreported += taken.bytes;
        if self.unreported >= REPORT_BYTES || heap.pacer.stress {
            heap.pacer.size.fetch_add(std::mem::take(&mut self.unreported), Relaxed);
        }
    }

    /// What is left of a cache's run.
    fn unused(&self, kind: usize) -> Tally {
        let bytes = self.kinds[kind].limit - self.kinds[kind].cursor;
        Tally { objects: bytes / slot_size(kind % CLASSES), bytes }
    }

    /// Exactly what this P has allocated since the last collection.
    pub(super) fn allocated(&self) -> Tally {
        let mut total = self.taken;
        for &kind in &self.active {
            let unused = self.unused(kind);
            total.objects -= unused.objects;
            total.bytes -= unused.bytes;
        }
        total
    }

    /// The same for the small objects, by class.
    pub(super) fn allocated_by_class(&self) -> Census {
        let mut census = self.taken_by_class;
        for &kind in &self.active {
            census.0[kind % CLASSES] -= self.unused(kind).objects;
        }
        census
    }

    /// Gives up every span and page, before a collection, and says what was allocated.
    pub(super) fn flush(&mut self) -> Tally {
        let allocated = self.allocated();
        for kind in self.active.drain(..) {
            let cache = &mut self.kinds[kind];
            // SAFETY: the span is this P's.
            if let Some(span) = unsafe { cache.span.as_mut() } {
                span.return_run(cache.cursor);
            }
            *cache = Cache { cursor: 0, limit: 0, span: ptr::null_mut(), ..*cache };
        }

        // The sweep takes back every page that is in no span.
        self.batch = Run::EMPTY;
        self.taken = Tally::default();
        self.taken_by_class = Census::default();
        self.unreported = 0;
        allocated
    }
}

/// Owns a [`Caches`], which is too large to move.
pub struct CachesBox(Mapping);

// SAFETY: only the thread that holds the P, or the one that stopped the world, follows the pointer.
unsafe impl Send for CachesBox {}
// SAFETY: a shared reference gives only the pointer.
unsafe impl Sync for CachesBox {}

impl CachesBox {
    pub fn as_ptr(&self) -> *mut Caches {
        self.0.start().cast()
    }
}

impl Drop for CachesBox {
    fn drop(&mut self) {
        let caches = self.as_ptr();
        let kinds_size = offset_of!(Caches, active);
        // SAFETY: `Caches::new` made one here. Generated code writes only caches that have a span.
        unsafe {
            let used = (caches.cast(), (*caches).reach * CACHE_SIZE);
            let rest = (caches.byte_add(kinds_size).cast(), size_of::<Caches>() - kinds_size);
            caches.drop_in_place();
            self.0.recycle(&[used, rest]);
        }
    }
}
