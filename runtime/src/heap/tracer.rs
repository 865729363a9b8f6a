//! Following pointers from chosen roots, to answer a question and free nothing.
//!
//! Unlike the marker, it names each object that it reaches and keeps the words that lead out of the
//! heap, which may be the addresses of code or of package-level variables.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arena::Index;
use super::{Heap, Layout, Pattern};
use crate::abi::ZERO_BASE;

pub struct Tracer {
    index: Index,
    /// Marked, and still to be scanned.
    reached: Vec<(Range<usize>, &'static Pattern)>,
    foreign: FxHashSet<usize>,
}

impl Tracer {
    /// # Safety
    /// Nobody else uses the heap while the tracer lasts.
    pub unsafe fn new(heap: &Heap) -> Tracer {
        // SAFETY: the index goes with the tracer, and until then nobody else uses the heap. The next
        // collection clears the marks again.
        let index = unsafe { heap.pages().prepare_to_mark() };
        Tracer { index, reached: Vec::new(), foreign: FxHashSet::default() }
    }

    /// Adds words that may be pointers.
    pub fn add(&mut self, words: &[usize]) {
        for &word in words {
            match self.index.find(word) {
                Some(slot) if slot.is_in_use() && slot.mark().set() => {
                    let span = slot.span();
                    let start = slot.address();
                    self.reached.push((start..start + span.slot_size, span.pattern));
                }
                None if word > ZERO_BASE => _ = self.foreign.insert(word),
                _ => {}
            }
        }
    }

    /// # Safety
    /// A value with this layout lies at `address`.
    pub unsafe fn add_variable(&mut self, address: usize, layout: &Layout) {
        // SAFETY: the words are those of the value that lies there.
        unsafe { self.add_words(address, layout.pattern.words(layout.size / 8)) };
    }

    /// Shows `visit` each new object that the words so far lead to.
    pub fn drain(&mut self, mut visit: impl FnMut(Range<usize>)) {
        while let Some((object, pattern)) = self.reached.pop() {
            let words = if pattern.pointers.is_empty() { 0 } else { object.len() / 8 };
            // SAFETY: the words lie in the slot. A funcval's first is its code, which no pattern lists.
            unsafe { self.add_words(object.start, pattern.words(words).chain([0])) };
            visit(object);
        }
    }

    /// The words met since the last call that do not point into the heap.
    pub fn take_foreign(&mut self) -> impl Iterator<Item = usize> + use<> {
        std::mem::take(&mut self.foreign).into_iter()
    }

    /// # Safety
    /// The words with these numbers, counted from `address`, are readable.
    unsafe fn add_words(&mut self, address: usize, numbers: impl Iterator<Item = usize>) {
        for number in numbers {
            // SAFETY: each number is that of a readable word.
            self.add(&[unsafe { *(address as *const usize).add(number) }]);
        }
    }
}
