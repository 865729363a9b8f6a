//! A buffer that each thread reuses, so that building text allocates only the result.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use crate::bind::{Results, Words};
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::value::Str;

/// A larger buffer is freed after use.
const KEPT_CAPACITY: usize = 1 << 20;

thread_local! {
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Text being built. A native that returns it returns a `string`.
pub struct Scratch(Vec<u8>);

impl Scratch {
    /// An empty buffer.
    #[inline]
    pub fn take() -> Scratch {
        Scratch(SPARE.take())
    }

    #[inline]
    pub fn with(fill: impl FnOnce(&mut Vec<u8>)) -> Scratch {
        let mut scratch = Scratch::take();
        fill(&mut scratch);
        scratch
    }

    /// Reserves an amount that the program chose, which may be absurd.
    pub fn make_room(&mut self, bytes: usize) -> Result<(), Panic> {
        self.try_reserve(bytes).map_err(|_| Panic::Fatal("out of memory".into()))
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.capacity() <= KEPT_CAPACITY {
            self.clear();
            SPARE.set(std::mem::take(&mut self.0));
        }
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl Results for Scratch {
    const WORDS: usize = <Str as Results>::WORDS;

    #[inline(always)]
    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        // SAFETY: the caller's promise.
        unsafe { g.new_string(&self).put(g, words) }
    }
}
