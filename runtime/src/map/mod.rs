//! Maps.
#![allow(clippy::missing_safety_doc)]

use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::Type;

/// A map value, which may be nil. Keys and elements are passed by address; an element's address is
/// good until the map next changes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Map(*mut u8);

crate::words!(Everything: [Map]);

impl Map {
    /// `make(ty, hint)`.
    pub fn new(_g: &Goroutine, _ty: &'static Type, _hint: usize) -> Map {
        unimplemented!()
    }

    pub fn is_nil(self) -> bool {
        self.0.is_null()
    }

    pub fn len(self) -> usize {
        unimplemented!()
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub unsafe fn get(self, _key: *const u8) -> Result<Option<*mut u8>, Panic> {
        unimplemented!()
    }

    /// The element for `key`, zero if it is new.
    pub unsafe fn assign(self, _g: &Goroutine, _key: *const u8) -> Result<*mut u8, Panic> {
        unimplemented!()
    }

    pub unsafe fn delete(self, _g: &Goroutine, _key: *const u8) -> Result<(), Panic> {
        unimplemented!()
    }

    /// Each key and element, for a caller that does not change the map meanwhile.
    pub fn entries(self) -> impl Iterator<Item = (*const u8, *mut u8)> {
        std::iter::empty()
    }
}
