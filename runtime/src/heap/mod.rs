//! The heap and its collector.

use crate::scheduler::Goroutine;
use crate::value::Str;

pub struct Heap;

/// One P's allocation caches.
pub struct Caches;

/// The size of a value and where its pointers are.
pub struct Layout {
    pub size: usize,
}

/// The layouts of one program, interned. They are freed with it.
#[derive(Default)]
pub struct Layouts;

impl Layouts {
    /// A value of `size` bytes. Its pointers are at the words `pointers` (ascending) of a pattern that
    /// repeats every `period` bytes: the size itself, or an array's element size.
    pub fn get(&mut self, _size: usize, _period: usize, _pointers: &[usize]) -> &'static Layout {
        unimplemented!()
    }
}

impl Layout {
    /// For a value that generated code may allocate inline: the byte offset of its (cursor, limit)
    /// pair in [`Caches`], and how far to bump the cursor.
    pub fn inline(&self) -> Option<(usize, usize)> {
        unimplemented!()
    }
}

impl Goroutine {
    pub fn new_string(&self, _bytes: &[u8]) -> Str {
        unimplemented!()
    }
}
