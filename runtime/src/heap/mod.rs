//! The heap and its collector.
#![allow(dead_code, unused_imports)]

pub(crate) mod classes;
mod layout;
mod values;

pub(crate) use layout::Pattern;
pub use layout::{Layout, Layouts};
pub use values::{Element, Owned};

use crate::scheduler::Goroutine;

pub struct Heap;

impl Heap {
    /// `variable` looks up GOGC, GOMEMLIMIT and GODEBUG.
    pub fn new(_variable: impl Fn(&str) -> Option<String>) -> Heap {
        Heap
    }
}

/// One P's allocation caches. Generated code sees the (cursor, limit) pairs at its start.
pub struct Caches;

/// Owns a [`Caches`], which is too large to move.
pub struct CachesBox(*mut Caches);

impl Caches {
    #[allow(clippy::new_ret_no_self)]
    pub fn new() -> CachesBox {
        unimplemented!()
    }
}

impl CachesBox {
    pub fn as_ptr(&self) -> *mut Caches {
        self.0
    }
}

impl Goroutine {
    /// A zero value. It is at `ZERO_BASE` if it has no size.
    pub fn allocate(&self, _layout: &Layout) -> *mut u8 {
        unimplemented!()
    }

    /// Makes room for one object in the cache at `offset`: the body of the `refill` stub.
    pub fn refill(&self, _offset: usize) {
        unimplemented!()
    }

    unsafe fn own(&self, _handle: usize, _value: *mut (dyn Send + Sync), _size: usize) {
        unimplemented!()
    }
}
