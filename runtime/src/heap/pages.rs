//! The page allocator.
//!
//! Pages are freed only by a sweep, which lists the free runs afresh, in order and merged. Until
//! the next one, runs only shrink, so a search never has to look again at a run that it rejected.
//! Taking the first run that fits keeps the heap at the front of its oldest arenas, and memory
//! goes back to the system from the other end.

use std::ops::Range;

use super::arena::{Arena, Index};
use super::classes::PAGE;
use super::layout::Layout;
use super::mapping::OutOfMemory;
use super::span::Span;

const MIN_ARENA_PAGES: usize = (32 << 20) / PAGE;
/// Searches for fewer pages than this remember where they stopped.
const HINTS: usize = 32;
/// A request this large may not fit among the idle pages, which would then stay resident beside it.
const CROWDING_PAGES: usize = (1 << 20) / PAGE;
/// A smaller heap is mostly headroom, which small objects fill without gaps.
const GAPPY_PAGES: usize = (16 << 20) / PAGE;

#[derive(Default)]
pub struct Pages {
    /// Oldest first. Boxed, because runs point at them.
    #[allow(clippy::vec_box)]
    arenas: Vec<Box<Arena>>,
    free: Vec<Run>,
    /// No run before `free[hints[n]]` has `n` pages.
    hints: [usize; HINTS],
    /// Pages that are not in `free`.
    pub used: usize,
    /// Pages in `free` that are dirty, and so take up memory.
    pub idle: usize,
    /// The most pages that were ever resident.
    pub peak: usize,
    /// The most that a collection has found in use.
    most_used: usize,
    /// How many pages may be resident before idle ones are released.
    pub retained: usize,
    /// The most pages that may be used, and whether that has made a request fail.
    pub bound: Option<usize>,
    pub has_hit_bound: bool,
    /// Whether its arenas lie where the race detector sees them.
    pub is_watched: bool,
}

// SAFETY: it owns the arenas that its runs point at.
unsafe impl Send for Pages {}

/// Consecutive pages of one arena, which belong to whoever has the run.
pub struct Run {
    arena: *const Arena,
    pages: Range<usize>,
}

impl Run {
    pub const EMPTY: Run = Run { arena: std::ptr::null(), pages: 0..0 };

    pub fn len(&self) -> usize {
        self.pages.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Makes a span of the pages, zero from byte `overwritten` on.
    pub fn into_span(self, layout: &Layout, overwritten: usize) -> *mut Span {
        // SAFETY: the run holds its pages, and is used up.
        unsafe { self.arena().make_span(self.pages.clone(), layout, overwritten) }
    }

    /// Cuts off the first `count` pages.
    pub fn split(&mut self, count: usize) -> Run {
        assert!(count <= self.len());
        self.pages.start += count;
        Run { arena: self.arena, pages: self.pages.start - count..self.pages.start }
    }

    fn arena(&self) -> &Arena {
        // SAFETY: an arena is unmapped only once all its runs are gone.
        unsafe { &*self.arena }
    }

    fn dirty(&mut self) -> &mut [bool] {
        // SAFETY: the run holds its pages.
        unsafe { self.arena().dirty(&self.pages) }
    }

    fn count_dirty(&mut self) -> usize {
        self.dirty().iter().filter(|&&dirty| dirty).count()
    }
}

impl Pages {
    pub fn new(retained: usize) -> Pages {
        Pages { retained, ..Pages::default() }
    }

    pub fn resident(&self) -> usize {
        self.used + self.idle
    }

    /// How many pages it will take to have `used` in use again, as a collection has just found. A heap
    /// that comes back to a size does so by the same steps, and growing slices leave gaps.
    pub fn likely_need(&mut self, used: usize) -> usize {
        let is_record = used > self.most_used;
        self.most_used = self.most_used.max(used);
        if is_record || used < GAPPY_PAGES { used } else { used + used / 2 }
    }

    /// At least `least` pages, and up to `most` if the first run that fits has them.
    pub fn take(&mut self, least: usize, most: usize) -> Result<Run, OutOfMemory> {
        if self.bound.is_some_and(|bound| self.used.saturating_add(least) > bound) {
            self.has_hit_bound = true;
            return Err(OutOfMemory);
        }

        // Find the first run that fits. A new arena's comes last.
        let size = least.min(HINTS - 1);
        let first_fit = |from: usize, pages| {
            from + self.free[from..].iter().take_while(|run| run.pages.len() < pages).count()
        };
        self.hints[size] = first_fit(self.hints[size], size);
        let found = first_fit(self.hints[size], least);
        if found == self.free.len() {
            self.grow(least)?;
        }

        let free = &mut self.free[found];
        let mut run = free.split(most.min(free.pages.len()));
        run.arena().reach.update(|reach| reach.max(run.pages.end));

        self.used += run.pages.len();
        self.idle -= run.count_dirty();
        if least >= CROWDING_PAGES {
            self.release_excess();
        }
        self.peak = self.peak.max(self.resident());
        Ok(run)
    }

    fn grow(&mut self, pages: usize) -> Result<(), OutOfMemory> {
        let first = self.arenas.is_empty();
        let modest = pages.max(MIN_ARENA_PAGES);
        // Room for a growing slice's next arrays lets those that it leaves behind merge.
        let arena = Arena::new(
            modest.max(self.used / 4).max(pages.saturating_mul(4)),
            first,
            self.is_watched,
        )
        .or_else(|_| Arena::new(modest, first, self.is_watched))
        .map(Box::new)?;
        self.free.push(Run { arena: &*arena, pages: 0..arena.pages });
        self.arenas.push(arena);
        Ok(())
    }

    /// Gives every span clear marks, and returns the way to find spans.
    ///
    /// # Safety
    /// The world is stopped, and the index is dropped before a sweep or a restart.
    pub unsafe fn prepare_to_mark(&mut self) -> Index {
        for arena in &self.arenas {
            // SAFETY: with the world stopped, no P is using any page.
            unsafe { arena.lend_marks() };
        }
        // SAFETY: every span has its marks, and until a sweep or a restart none comes or goes.
        unsafe { Index::new(self.arenas.iter().map(|arena| &**arena)) }
    }

    /// Frees each span that `keep` refuses, and takes back every page that is in no span.
    ///
    /// # Safety
    /// The world is stopped, and nobody still has a run.
    pub unsafe fn sweep(&mut self, mut keep: impl FnMut(&mut Span) -> bool) {
        self.free.clear();
        self.used = 0;
        for arena in &self.arenas {
            let mut list_free = |pages: Range<usize>| {
                if !pages.is_empty() {
                    self.free.push(Run { arena: &**arena, pages });
                }
            };

            // Whatever lies between two spans that are kept is one free run.
            let mut free_from = 0;
            // SAFETY: with the world stopped and every run given up, no P holds any page.
            for span in unsafe { arena.spans() } {
                let pages = arena.pages_of(span);
                if keep(span) {
                    self.used += pages.len();
                    list_free(free_from..pages.start);
                    free_from = pages.end;
                } else {
                    // SAFETY: no P holds the pages, and their span has no live object.
                    unsafe { arena.set_owner(pages, std::ptr::null_mut()) };
                }
            }
            list_free(free_from..arena.pages);
        }

        self.hints = [0; HINTS];
        self.idle = self.free.iter_mut().map(Run::count_dirty).sum();
    }

    /// Releases idle pages, last first, until no more than `retained` are resident, and unmaps the
    /// arenas that this leaves with nothing.
    pub fn release_excess(&mut self) {
        let mut excess = self.resident().saturating_sub(self.retained).min(self.idle);
        for index in (0..self.free.len()).rev() {
            if excess == 0 {
                break;
            }

            // Release the shortest end of the run that has `excess` dirty pages, or all that it has.
            let run = &mut self.free[index];
            let first = run.pages.start;
            let before = run.count_dirty();
            let dirty = run.dirty().iter().enumerate().filter(|&(_, &dirty)| dirty);
            let Some((start, _)) = dirty.rev().take(excess).last() else { continue };
            // SAFETY: a free run is ours.
            unsafe { run.arena().release(first + start..run.pages.end) };
            let after = run.count_dirty();
            excess -= before - after;
            self.idle -= before - after;

            if after == 0 && run.pages.len() == run.arena().pages && self.arenas.len() > 1 {
                let unused = self.free.remove(index).arena;
                self.arenas.retain(|arena| !std::ptr::eq(&**arena, unused));
                self.hints = [0; HINTS];
            }
        }
    }
}
