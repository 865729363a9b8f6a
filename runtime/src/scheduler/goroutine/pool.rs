//! Where goroutines are kept. Each is cut from a slab together with its first stack segment:
//!
//! ```text
//!     low                                                       high
//!     | 512 bytes of frames, growing down | Segment | Goroutine |    one Block
//! ```
//!
//! A slab stays mapped as long as its instance. So a stale reference to a G, such as the one by which
//! `sysmon` asks for a preemption, is harmless, and the slabs double as Go's list of all goroutines.
//! Each P keeps a free list of its own, and comes here for a batch at a time.
//!
//! Dead Gs are reused newest first, so those at the bottom of the list are left over from a burst. They
//! lose their spare stack, and a slab that has only such Gs gives its pages back to the system.

use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::Mutex;

use super::Goroutine;
use crate::Instance;
use crate::arch::{self, HUGE_PAGE};
use crate::heap::{Mapping, zero_pages};
use crate::scheduler::World;
use crate::stack::{self, FIRST_SEGMENT, Segment};

/// How many free goroutines move between a P and the pool at once.
pub const BATCH: usize = 64;
const SMALLEST_SLAB: usize = 64 << 10;
/// One huge page, which is far cheaper to fault in than its small ones.
const LARGEST_SLAB: usize = HUGE_PAGE;
/// In blocks.
const PREFETCH_DISTANCE: usize = 4;
/// Fewer dead Gs than this are not worth releasing.
const SURPLUS: usize = 1 << 10;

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

    /// Drops its goroutines, and says how many bytes they took.
    ///
    /// # Safety
    /// None of them is used again.
    unsafe fn empty(&mut self) -> usize {
        let len = mem::take(&mut self.len);
        // SAFETY: `cut` made so many, and they no longer count.
        unsafe { ptr::slice_from_raw_parts_mut(self.blocks(), len).drop_in_place() };
        len * BLOCK_SIZE
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        // SAFETY: no M is left, and only the blocks that were cut have been written.
        unsafe {
            let written = self.empty();
            self.memory.recycle(&[(self.memory.start(), written)]);
        }
    }
}

#[derive(Default)]
pub struct Pool(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    /// All but the last are full.
    slabs: Vec<Slab>,
    /// Empty, and without pages.
    released: Vec<Slab>,
    dead: Vec<&'static Goroutine>,
    /// How many at the bottom of `dead` nobody has needed since the last [`Pool::release`].
    unneeded: usize,
    /// How many of those have been through one.
    stripped: usize,
}

impl Pool {
    /// Adds dead or new goroutines to a P's free list. It adds none only if memory has run out.
    pub fn withdraw(&self, instance: &'static Instance, free: &mut Vec<&'static Goroutine>) {
        let Stock { slabs, released, dead, unneeded, stripped } = &mut *self.0.lock().unwrap();
        if !dead.is_empty() {
            free.extend(dead.drain(dead.len().saturating_sub(BATCH)..));
            *unneeded = dead.len().min(*unneeded);
            *stripped = dead.len().min(*stripped);
            return;
        }

        if slabs.last().is_some_and(Slab::is_full) {
            slabs.extend(released.pop());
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
    pub fn deposit(&self, instance: &Instance, dead: impl Iterator<Item = &'static Goroutine>) {
        let mut stock = self.0.lock().unwrap();
        stock.dead.extend(dead);
        if stock.has_surplus() {
            instance.heap().expect_scavenge(instance);
        }
    }

    /// Whether [`Pool::release`] may have much to do, now or the time after.
    pub fn has_surplus(&self) -> bool {
        self.0.lock().unwrap().has_surplus()
    }

    /// Returns to the system the memory of `all` dead Gs, or of those not needed since the last call.
    pub fn release(&self, _stopped: &World, all: bool) {
        let mut stock = self.0.lock().unwrap();
        let count = if all { stock.dead.len() } else { stock.unneeded };
        if count >= stock.stripped + SURPLUS {
            stock.release(count);
            stack::release_freed_segments();
        }
        stock.unneeded = stock.dead.len();
    }

    /// How many slabs there are.
    pub fn slabs(&self) -> usize {
        self.0.lock().unwrap().slabs.len()
    }

    /// The goroutines of one slab, dead or alive.
    pub fn slab(&self, index: usize) -> impl Iterator<Item = &'static Goroutine> + use<> {
        let stock = self.0.lock().unwrap();
        let slab = stock.slabs.get(index);
        let blocks = slab.map_or(ptr::null_mut(), Slab::blocks);
        (0..slab.map_or(0, |slab| slab.len)).map(move |index| {
            // Each walk reads the G and the frames below it, and the processor cannot guess that.
            let ahead = blocks.wrapping_add(index + PREFETCH_DISTANCE).cast::<u8>();
            for offset in (BLOCK_SIZE / 2..BLOCK_SIZE).step_by(align_of::<Block>()) {
                arch::prefetch(ahead.wrapping_add(offset));
            }
            // SAFETY: the first `len` blocks are made, and stay mapped until the instance goes.
            unsafe { &(*blocks.add(index)).goroutine }
        })
    }
}

impl Stock {
    fn has_surplus(&self) -> bool {
        self.dead.len() >= self.stripped + SURPLUS
    }

    /// Frees what it can of the `count` Gs at the bottom of the list.
    fn release(&mut self, count: usize) {
        let address = |g: &&Goroutine| ptr::from_ref(*g).addr();
        let mut surplus: Vec<_> = self.dead.drain(..count).collect();
        surplus.sort_unstable_by_key(address);

        let mut kept = Vec::new();
        for mut slab in mem::take(&mut self.slabs) {
            let start = slab.blocks().addr();
            let before = |end| surplus.partition_point(|g| address(g) < end);
            let own = &surplus[before(start)..before(start + slab.size)];
            if own.len() == slab.len && slab.size == LARGEST_SLAB {
                // SAFETY: all its Gs are dead and in no list, and `cut` writes each afresh.
                unsafe {
                    slab.empty();
                    zero_pages(slab.memory.start(), slab.size);
                }
                self.released.push(slab);
            } else {
                own.iter().for_each(|g| g.stack.drop_spares());
                kept.extend(own);
                self.slabs.push(slab);
            }
        }

        self.stripped = kept.len();
        kept.append(&mut self.dead);
        self.dead = kept;
    }
}
