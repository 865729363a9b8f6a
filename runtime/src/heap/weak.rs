//! Weak pointers. One is the address of a *cell*: a word of the heap that holds an object's address, but
//! that the marker takes for a number.
//!
//! An address has one cell for as long as anything refers to the cell, so weak pointers are equal
//! exactly when they were made from one pointer, even after its object has gone.

use rustc_hash::FxHashMap;

use super::Layout;
use super::mark::Marker;
use crate::natives;
use crate::scheduler::Goroutine;
use crate::value::Pointer;

#[derive(Default)]
pub struct WeakPointers {
    /// By the address that each holds.
    cells: FxHashMap<usize, usize>,
}

natives! {
    [bounded]
    fn cellOf(g: &Goroutine, object: Pointer) -> Pointer {
        // Allocating takes a lock that comes before the finalizers'.
        let fresh = g.allocate(&Layout::bytes(size_of::<usize>()));
        // SAFETY: the word has just been allocated, and nothing else knows it.
        unsafe { fresh.cast::<usize>().write(object.0 as usize) };

        let cells = &mut g.heap().finalizers().weak.cells;
        Pointer(*cells.entry(object.0 as usize).or_insert(fresh as usize) as *mut u8)
    }
}

impl WeakPointers {
    /// Keeps their objects alive through this collection.
    pub(super) fn hold(&self, mut marker: Marker) {
        for &object in self.cells.keys() {
            marker.root(object);
        }
        marker.finish();
    }

    /// Makes nil those whose objects the program can no longer reach. The world is stopped.
    pub(super) fn clear(&mut self, is_dead: impl Fn(usize) -> bool) {
        for (_, cell) in self.cells.extract_if(|&object, _| is_dead(object)) {
            // SAFETY: a cell leaves the table before the sweep that frees it, and no goroutine runs.
            unsafe { (cell as *mut usize).write(0) };
        }
    }

    /// Forgets the cells that the sweep is about to free.
    pub(super) fn forget(&mut self, is_dead: impl Fn(usize) -> bool) {
        self.cells.retain(|_, &mut cell| !is_dead(cell));
    }
}
