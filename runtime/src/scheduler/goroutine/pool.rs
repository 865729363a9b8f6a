//! Where goroutines are kept. Each is cut from a slab together with its first stack segment:
//!
//! ```text
//!     low                                                       high
//!     | 512 bytes of frames, growing down | Segment | Goroutine |    one Block
//! ```
//!
//! A G is never freed before its instance, only reused. So a stale reference to one, such as the one
//! by which `sysmon` asks for a preemption, is harmless, and the slabs double as Go's list of all
//! goroutines. Each P keeps a free list of its own, and comes here for a batch at a time.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::Goroutine;
use crate::Instance;
use crate::arch::HUGE_PAGE;
use crate::heap::Mapping;
use crate::stack::{FIRST_SEGMENT, Segment};

/// How many free goroutines move between a P and the pool at once.
pub const BATCH: usize = 64;
const SMALLEST_SLAB: usize = 64 << 10;
/// One huge page, which is far cheaper to fault in than its small ones.
const LARGEST_SLAB: usize = HUGE_PAGE;

/// The oldest frames lie next to the G, so a switch touches few cache lines.
#[repr(C, align(64))]
struct Block {
    frames: MaybeUninit<[u8; FIRST_SEGMENT]>,
    segment: Segment,
    goroutine: Goroutine,
}

pub const BLOCK_SIZE: usize = size_of::<Block>();
const _: () = assert!(BLOCK_SIZE == 768);

struct Slab {
    memory: Mapping,
    size: usize,
    /// How many blocks have been cut from it.
    len: usize,
}

impl Slab {
    fn blocks(&self) -> *mut Block {
        self.memory.start().cast()
    }

    fn is_full(&self) -> bool {
        self.len == self.size / BLOCK_SIZE
    }

    /// Makes the next block's goroutine.
    fn cut(&mut self, instance: &'static Instance) -> &'static Goroutine {
        assert!(!self.is_full());
        // SAFETY: the block is inside the slab, unused, and stays until the instance goes.
        unsafe {
            let block = self.blocks().add(self.len);
            self.len += 1;
            let segment = &raw mut (*block).segment;
            let goroutine = &raw mut (*block).goroutine;
            segment.write(Segment::new(segment as usize, FIRST_SEGMENT, None));
            goroutine.write(Goroutine::new(instance, &*segment));
            &*goroutine
        }
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        for index in 0..self.len {
            // SAFETY: `cut` made it, and no M is left.
            unsafe { self.blocks().add(index).drop_in_place() };
        }
        // SAFETY: only the blocks that were cut have been written.
        unsafe { self.memory.recycle(&[(self.memory.start(), self.len * BLOCK_SIZE)]) };
    }
}

#[derive(Default)]
pub struct Pool(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    slabs: Vec<Slab>,
    dead: Vec<&'static Goroutine>,
}

impl Pool {
    /// Adds dead or new goroutines to a P's free list. It adds none only if memory has run out.
    pub fn withdraw(&self, instance: &'static Instance, free: &mut Vec<&'static Goroutine>) {
        let Stock { slabs, dead } = &mut *self.0.lock().unwrap();
        if !dead.is_empty() {
            free.extend(dead.drain(dead.len().saturating_sub(BATCH)..));
            return;
        }

        if slabs.last().is_none_or(Slab::is_full) {
            let size = slabs.last().map_or(SMALLEST_SLAB, |last| LARGEST_SLAB.min(2 * last.size));
            let Ok(memory) = Mapping::new(size) else { return };
            if size == LARGEST_SLAB {
                memory.prefer_huge_pages();
            }
            slabs.push(Slab { memory, size, len: 0 });
        }

        // A program with few goroutines touches few pages.
        let batch = slabs[0].len.clamp(1, BATCH);
        let slab = slabs.last_mut().expect("one was just added");
        while free.len() < batch && !slab.is_full() {
            free.push(slab.cut(instance));
        }
        // The list is used from its end, and memory is best touched in order.
        free.reverse();

        if instance.charge(free.len() * BLOCK_SIZE) {
            instance.scheduler.preempt_all();
        }
    }

    /// Takes the goroutines that a P has too many of.
    pub fn deposit(&self, dead: impl Iterator<Item = &'static Goroutine>) {
        self.0.lock().unwrap().dead.extend(dead);
    }

    /// How many slabs there are.
    pub fn slabs(&self) -> usize {
        self.0.lock().unwrap().slabs.len()
    }

    /// The goroutines of one slab, dead or alive.
    pub fn slab(&self, index: usize) -> impl Iterator<Item = &'static Goroutine> + use<> {
        let slab = &self.0.lock().unwrap().slabs[index];
        let blocks = slab.blocks();
        // SAFETY: the first `len` blocks are made, and stay until the instance goes.
        (0..slab.len).map(move |index| unsafe { &(*blocks.add(index)).goroutine })
    }
}
