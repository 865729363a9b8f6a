//! A buffer that each thread reuses, so that building text allocates only the result.
//!
//! If Rust's allocator fails, the process aborts. So where a result can be far larger than the
//! arguments, its buffer must grow through the methods here that can fail.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use gol_runtime::confinement::most_working_memory;
use gol_runtime::heap::MAX_ALLOCATION;
use gol_runtime::panic::Panic;

/// A larger buffer is freed after use.
const KEPT_CAPACITY: usize = 1 << 20;

thread_local! {
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Text being built. A native that returns it returns a `string`.
pub struct Scratch {
    text: Vec<u8>,
    /// The length that needs no further check. The capacity cannot tell, since any push may double it.
    allowed: usize,
}

impl Scratch {
    /// An empty buffer.
    #[inline]
    pub fn take() -> Scratch {
        Scratch { text: SPARE.take(), allowed: KEPT_CAPACITY }
    }

    #[inline]
    pub fn with(fill: impl FnOnce(&mut Vec<u8>)) -> Scratch {
        let mut scratch = Scratch::take();
        fill(&mut scratch);
        scratch
    }

    /// Reserves an amount that the program chose, which may be absurd.
    #[inline]
    pub fn make_room(&mut self, bytes: usize) -> Result<(), Panic> {
        let needed = self.len().saturating_add(bytes);
        if needed <= self.allowed { Ok(()) } else { self.grow(needed) }
    }

    /// Adds a piece that the program can have repeated any number of times.
    #[inline]
    pub fn append(&mut self, piece: &[u8]) -> Result<(), Panic> {
        self.make_room(piece.len())?;
        self.extend_from_slice(piece);
        Ok(())
    }

    /// For a loop to call before each piece, whose size it does not know. Only a piece of half the
    /// size of all before it can then grow a large buffer unchecked.
    #[inline]
    pub fn keep_ahead(&mut self) -> Result<(), Panic> {
        self.make_room(self.len() / 2)
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Result<(), Panic> {
        afford(needed)?;
        self.allowed = needed.saturating_add(needed / 4);
        self.text.try_reserve(self.allowed - self.text.len()).map_err(|_| out_of_memory())
    }
}

/// Panics as `make` does for a size that no machine could have. A smaller one may still be fatal.
#[inline]
pub fn allocatable(bytes: usize) -> Result<usize, Panic> {
    if bytes > MAX_ALLOCATION {
        return Err(Panic::Runtime("makeslice: len out of range".into()));
    }
    Ok(bytes)
}

/// Refuses working memory that is out of all proportion to the limit on the heap.
pub fn afford(bytes: usize) -> Result<(), Panic> {
    if bytes <= most_working_memory() { Ok(()) } else { Err(out_of_memory()) }
}

pub fn out_of_memory() -> Panic {
    Panic::Fatal("out of memory".into())
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.capacity() <= KEPT_CAPACITY {
            self.clear();
            SPARE.set(std::mem::take(&mut self.text));
        }
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.text
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }
}

gol_runtime::text_results!(Scratch);
