//! Goroutine stacks: chains of segments that never move.
//!
//! ```text
//!     low                                                      high
//!     | SLACK | ...free... <- rsp | frames of generated code | Segment |
//!             ^ guard                                        ^ top
//! ```
//!
//! A function whose frame would reach the guard runs on the next segment, and `morestack` comes back
//! when it returns. Segments past the current one stay linked as spares, so a call that crosses a
//! boundary in a hot loop costs a dozen instructions and no allocation. The collector trims them.
//!
//! ```text
//!     first (512 bytes)  <-previous--  current  --next-->  spare  --next-->  spare
//! ```
//!
//! Go gave up segments because it freed each on return, which made that loop very slow. Copying
//! stacks, as it does instead, would need to tell every pointer in a frame from every integer. A large
//! guarded mapping for each goroutine would meet the kernel's limit at about 32,000 of them.

mod frame_map;
mod scan;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::iter;
use std::ops::Range;
use std::ptr::{self, NonNull};

pub use frame_map::{FrameMap, FrameObject, FrameShape, Need, Place, Register};
pub use scan::Scanner;
pub(crate) use scan::Stopped;

use crate::abi::LEAF_FRAME;
use crate::arch::{Context, FrameRecord};

pub const FIRST_SEGMENT: usize = 512;
/// The most that one goroutine's segments may add up to, unless the program says otherwise.
pub const STACK_LIMIT: usize = 1_000_000_000;
/// Segments stop doubling here, so that the limit is met closely.
const LARGEST_STEP: usize = 64 << 20;
/// Spares up to this size are worth more kept than freed.
const SMALL_SEGMENT: usize = 8 << 10;
/// Room below the guard for an unchecked leaf (its frame record and frame) that traps into a stub.
const SLACK: usize = size_of::<FrameRecord>() + LEAF_FRAME + size_of::<Context>();

/// The header above a segment's frames. Its address is the segment's top.
#[repr(C, align(16))]
pub(crate) struct Segment {
    pub(crate) guard: usize,
    pub(crate) previous: Option<&'static Segment>,
    pub(crate) next: Cell<Option<&'static Segment>>,
    /// While this segment is in use, where the previous one's frames end.
    pub(crate) caller_sp: Cell<usize>,
}

impl Segment {
    /// The header for the `size` bytes below `top`.
    pub fn new(top: usize, size: usize, previous: Option<&'static Segment>) -> Segment {
        let caller_sp = Cell::new(previous.map_or(0, Segment::top));
        Segment { guard: top - size + SLACK, previous, next: Cell::new(None), caller_sp }
    }

    pub fn top(&self) -> usize {
        ptr::from_ref(self) as usize
    }

    fn bottom(&self) -> usize {
        self.guard - SLACK
    }

    pub fn size(&self) -> usize {
        self.top() - self.bottom()
    }

    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size + size_of::<Segment>(), align_of::<Segment>())
            .expect("a segment is smaller than the stack limit")
    }

    /// This segment and those after it.
    fn onwards(&'static self) -> impl Iterator<Item = &'static Segment> {
        iter::successors(Some(self), |segment| segment.next.get())
    }

    /// Frees the segments after this one. [`Stack`] calls it only for the current segment or a spare.
    fn truncate(&self) {
        let mut spare = self.next.take();
        while let Some(segment) = spare {
            spare = segment.next.get();
            // SAFETY: `Stack::reserve` allocated every segment but the first, and it is now unlinked.
            unsafe { System.dealloc(segment.bottom() as *mut u8, Segment::layout(segment.size())) };
        }
    }
}

/// Why a stack cannot grow.
pub(crate) enum Exhausted {
    Limit,
    Memory,
}

/// Touched by its goroutine's M, or by the collector while the world is stopped.
#[repr(C)]
pub(crate) struct Stack {
    pub(crate) current: Cell<&'static Segment>,
}

impl Stack {
    /// # Safety
    /// `first` is the header of memory that is this stack's alone, and is linked to no other.
    pub unsafe fn new(first: &'static Segment) -> Stack {
        Stack { current: Cell::new(first) }
    }

    pub fn guard(&self) -> usize {
        self.current.get().guard
    }

    /// The segments in use, newest first.
    fn in_use(&self) -> impl Iterator<Item = &'static Segment> {
        iter::successors(Some(self.current.get()), |segment| segment.previous)
    }

    /// Makes sure that the next segment has room for a frame, and returns it.
    pub fn reserve(&self, frame: usize, limit: usize) -> Result<&'static Segment, Exhausted> {
        let current = self.current.get();
        let needed = frame + SLACK + size_of::<FrameRecord>();
        if let Some(spare) = current.next.get().filter(|spare| spare.size() >= needed) {
            return Ok(spare);
        }
        current.truncate();

        let room = limit.saturating_sub(self.in_use().map(Segment::size).sum());
        // Twice the frame, or whatever the function calls would start yet another segment.
        let size = (2 * current.size()).min(LARGEST_STEP).max(2 * needed).min(room) & !15;
        if size < needed {
            return Err(Exhausted::Limit);
        }

        // Not the global allocator, which may end the process where this can give a traceback.
        // SAFETY: the layout has a size, and its last bytes fit the header.
        let segment = unsafe {
            let bottom = NonNull::new(System.alloc(Segment::layout(size)));
            let header = bottom.ok_or(Exhausted::Memory)?.add(size).cast::<Segment>();
            header.write(Segment::new(header.as_ptr() as usize, size, Some(current)));
            header.as_ref()
        };
        current.next.set(Some(segment));
        Ok(segment)
    }

    /// Abandons the segments newer than the one that holds `address`.
    ///
    /// # Safety
    /// The goroutine never returns to a frame in them.
    pub unsafe fn unwind_to(&self, address: usize) {
        let holds = |segment: &&Segment| (segment.bottom()..segment.top()).contains(&address);
        self.current.set(self.in_use().find(holds).expect("a live frame is in a live segment"));
    }

    /// Empties the stack for its next goroutine, which inherits the small spares.
    ///
    /// # Safety
    /// The goroutine never returns to a frame that it has now.
    #[inline]
    pub unsafe fn reset(&self) {
        let first = self.in_use().last().expect("a stack has a segment");
        self.current.set(first);

        let next_is_large =
            |segment: &&Segment| segment.next.get().is_some_and(|next| next.size() > SMALL_SEGMENT);
        if let Some(last_small) = first.onwards().find(next_is_large) {
            last_small.truncate();
        }
    }

    /// Frees every spare.
    pub fn drop_spares(&self) {
        self.current.get().truncate();
    }

    /// Frees the last spare, if it is large or the stack `unused`. That about halves the spare space.
    pub fn trim(&self, unused: bool) {
        if let Some(last) = self.current.get().onwards().skip(1).last()
            && let Some(previous) = last.previous
            && (unused || last.size() > SMALL_SEGMENT)
        {
            previous.truncate();
        }
    }

    /// The addresses of the segments in use, newest first.
    fn segments(&self) -> impl Iterator<Item = Range<usize>> {
        self.in_use().map(|segment| segment.bottom()..segment.top())
    }

    /// How large its frames are, given where the newest ends.
    pub fn bytes_in_use(&self, mut sp: usize) -> usize {
        let mut bytes = 0;
        for segment in self.in_use() {
            bytes += segment.top() - sp;
            sp = segment.caller_sp.get();
        }
        bytes
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: a goroutine is dropped only when it is dead, or no M is left to run it.
        unsafe { self.reset() };
        self.drop_spares();
    }
}

/// Gives the memory of freed segments back to the system. By itself, glibc returns only the end of its heap.
pub(crate) fn release_freed_segments() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}
