//! Maps: open addressing in the Go heap, with control bytes probed by SIMD.
//!
//! ```text
//! Object { count, table, slots, seed, .. }
//!                   |      '--> | key elem | key elem | ..     laid out and scanned as an array
//!                   '--> | capacity, slots | a control byte for each slot |
//! ```
//!
//! - A slot that is not full is all zero, so it keeps nothing alive and a new element is zero.
//! - Growing makes a new table and leaves the old one as it was, for any `range` that is under way.
//! - Each map has its own seed, or gets one before it grows. With a shared one, copying a map in its
//!   order would pile every key into the first few groups of the smaller table.
//! - A program that races on a map gets a fatal error as soon as that is noticed. Until then, no
//!   search runs for ever or leaves its table.

pub mod entries;
mod key;
mod object;
mod range;
mod stamped;
mod table;

use key::{Key, with_key_type};
use object::{Misuse, Object, Pace};

use crate::heap::{Element, Layout};
use crate::panic::Panic;
use crate::race;
use crate::scheduler::Goroutine;
use crate::types::Type;
use crate::value::Pointer;

/// A map value, which may be nil. Keys and elements are passed by address; an element's address is
/// good until the map next changes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Map(*const Object);

crate::words!(Everything: [Map]);

// SAFETY: a map is one pointer.
unsafe impl Element for Map {
    const LAYOUT: Layout = Pointer::LAYOUT;
}

impl Map {
    /// `make(ty, hint)`.
    pub fn new(g: &Goroutine, ty: &'static Type, hint: usize) -> Map {
        Map(Object::new(g, ty, hint))
    }

    /// `maps.Clone`. The collector may run, and keeps only the native's arguments alive.
    pub fn duplicate(self, g: &Goroutine) -> Result<Map, Panic> {
        self.watch_read();
        self.object().map_or(Ok(self), |object| Ok(Map(object.duplicate(g)?)))
    }

    /// Shows the race detector that a native reads it. Its first word stands for all of it.
    #[inline(always)]
    pub fn watch_read(self) {
        race::read(self.0, size_of::<usize>());
    }

    pub fn is_nil(self) -> bool {
        self.0.is_null()
    }

    pub fn len(self) -> usize {
        self.object().map_or(0, |object| object.count.get())
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element for `key`.
    ///
    /// # Safety
    /// `key` points at a value of the map's key type.
    #[inline(always)]
    pub unsafe fn get(self, key: *const u8) -> Result<Option<*mut u8>, Panic> {
        let Some(map) = self.occupied() else { return Ok(None) };
        // SAFETY: `key` points at one of the map's keys, and `K` is the type of its class.
        let entry = with_key_type!(map.class, K => unsafe { map.get(K::at(key, map.key_type())) })?;
        Ok(entry.map(|entry| map.elem(entry)))
    }

    /// The element for `key`, zero if it is new.
    ///
    /// # Safety
    /// As for [`Map::get`].
    #[inline(always)]
    pub unsafe fn assign(self, g: &Goroutine, key: *const u8) -> Result<*mut u8, Panic> {
        race::write(self.0, size_of::<usize>());
        // SAFETY: `key` points at one of the map's keys.
        unsafe { self.assign_at(Pace::AtOnce, g, key) }
    }

    /// # Safety
    /// As for [`Map::get`].
    #[inline(always)]
    unsafe fn assign_at(self, pace: Pace, g: &Goroutine, key: *const u8) -> Result<*mut u8, Panic> {
        let map = self.object().ok_or(Misuse::Nil)?;
        // SAFETY: `key` points at one of the map's keys, and `K` is the type of its class.
        let entry = with_key_type!(map.class, K => unsafe { map.assign(g, K::at(key, map.key_type()), pace) })?;
        Ok(map.elem(entry))
    }

    /// # Safety
    /// As for [`Map::get`].
    #[inline(always)]
    unsafe fn delete(self, g: &Goroutine, key: *const u8) -> Result<(), Panic> {
        let Some(map) = self.occupied() else { return Ok(()) };
        // SAFETY: `key` points at one of the map's keys, and `K` is the type of its class.
        Ok(with_key_type!(map.class, K => unsafe { map.delete(g, K::at(key, map.key_type())) })?)
    }

    /// Each key and element, for a caller that does not change the map meanwhile.
    pub fn entries(self) -> impl Iterator<Item = (*const u8, *mut u8)> {
        self.object().into_iter().flat_map(|map| {
            let table = map.table.get();
            // SAFETY: the table is the map's, and the slots are its own.
            let entry = move |slot| unsafe { map.entry(table, slot) };
            let entries = table.full_slots().filter_map(entry);
            entries.map(|entry| (entry.cast_const(), map.elem(entry)))
        })
    }

    #[inline(always)]
    fn object<'a>(self) -> Option<&'a Object> {
        // SAFETY: a map that a native has is nil or alive until it returns.
        unsafe { self.0.as_ref() }
    }

    /// Nothing for a map that is nil or empty.
    #[inline(always)]
    fn occupied<'a>(self) -> Option<&'a Object> {
        self.object().filter(|object| object.count.get() > 0)
    }
}
