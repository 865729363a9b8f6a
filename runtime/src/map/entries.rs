//! The map operations that generated code calls.
//!
//! `_word` is for plain keys of 1, 2, 4 or 8 bytes, `_string` for strings; the rest take any key,
//! by address. A lookup returns the element's address, or null.

use std::ptr::null_mut;

use super::Map;
use super::key::{Class, General, Key};
use super::object::{Misuse, Pace};
use super::range::Range;
use crate::natives;
use crate::panic::Panic;
use crate::scheduler::Goroutine;
use crate::types::{Shape, Type};
use crate::value::{Borrowed, BorrowedMut, Pointer, Str};

/// Evaluates `$body` with `$key` cut to the width of the map's keys.
macro_rules! narrowed {
    ($map:ident, $key:ident => $body:expr) => {
        if let Class::Bits64 = $map.class {
            $body
        } else if let Class::Bits32 = $map.class {
            let $key = $key as u32;
            $body
        } else if let Class::Bits8 = $map.class {
            let $key = $key as u8;
            $body
        } else {
            let $key = $key as u16;
            $body
        }
    };
}

natives! {
    [unbounded]
    fn makemap(g: &Goroutine, ty: &'static Type, hint: i64) -> Map {
        Map::new(g, ty, hint.try_into().unwrap_or(0))
    }

    [bounded, only_reads]
    fn mapaccess_word(m: Map, key: u64) -> Result<Pointer, Panic> {
        let Some(map) = m.occupied() else { return Ok(Pointer(null_mut())) };
        // SAFETY: generated code calls this for a map of plain keys, whose class gives the width.
        let entry = narrowed!(map, key => unsafe { map.get(key) })?;
        Ok(Pointer(entry.map_or(null_mut(), |entry| map.elem(entry))))
    }

    [bounded, only_reads]
    fn mapaccess_string(m: Map, key: &[u8]) -> Result<Pointer, Panic> {
        let Some(map) = m.occupied() else { return Ok(Pointer(null_mut())) };
        // SAFETY: generated code calls this for a map whose keys are strings.
        let entry = unsafe { map.get(key) }?;
        Ok(Pointer(entry.map_or(null_mut(), |entry| map.elem(entry))))
    }

    [bounded, only_reads]
    fn mapaccess(ty: &'static Type, m: Map, key: Borrowed) -> Result<Pointer, Panic> {
        // SAFETY: generated code passes a key's address.
        unsafe { check_if_empty(ty, m, key) }?;
        // SAFETY: it is the same key.
        Ok(Pointer(unsafe { m.get(key.0) }?.unwrap_or_default()))
    }

    /// The key is declared a pointer, since it may be one, and the map then keeps what it leads to.
    [pauses]
    fn mapassign_word(g: &Goroutine, m: Map, key: Pointer) -> Result<Pointer, Panic> {
        let map = m.object().ok_or(Misuse::Nil)?;
        let key = key.0 as u64;
        // SAFETY: generated code calls this for a map of plain keys, whose class gives the width.
        let entry = narrowed!(map, key => unsafe { map.assign(g, key, Pace::InSteps) })?;
        Ok(Pointer(map.elem(entry)))
    }

    [pauses]
    fn mapassign_string(g: &Goroutine, m: Map, key: Str) -> Result<Pointer, Panic> {
        let map = m.object().ok_or(Misuse::Nil)?;
        // SAFETY: generated code calls this for a map whose keys are strings.
        let entry = unsafe { map.assign(g, &*key, Pace::InSteps) }?;
        Ok(Pointer(map.elem(entry)))
    }

    [pauses]
    fn mapassign(g: &Goroutine, _ty: &'static Type, m: Map, key: BorrowedMut) -> Result<Pointer, Panic> {
        // SAFETY: generated code passes a key's address.
        unsafe { m.assign_at(Pace::InSteps, g, key.0) }.map(Pointer)
    }

    [pauses]
    fn mapdelete_word(g: &Goroutine, m: Map, key: u64) -> Result<(), Panic> {
        let Some(map) = m.occupied() else { return Ok(()) };
        // SAFETY: generated code calls this for a map of plain keys, whose class gives the width.
        Ok(narrowed!(map, key => unsafe { map.delete(g, key) })?)
    }

    [pauses]
    fn mapdelete_string(g: &Goroutine, m: Map, key: &[u8]) -> Result<(), Panic> {
        let Some(map) = m.occupied() else { return Ok(()) };
        // SAFETY: generated code calls this for a map whose keys are strings.
        Ok(unsafe { map.delete(g, key) }?)
    }

    [pauses]
    fn mapdelete(g: &Goroutine, ty: &'static Type, m: Map, key: Borrowed) -> Result<(), Panic> {
        // SAFETY: generated code passes a key's address.
        unsafe { check_if_empty(ty, m, key) }?;
        // SAFETY: it is the same key.
        unsafe { m.delete(g, key.0) }
    }

    [pauses]
    fn mapclear(g: &Goroutine, m: Map) -> Result<(), Panic> {
        let Some(map) = m.occupied() else { return Ok(()) };
        Ok(map.clear(g)?)
    }

    /// The addresses of the next key and element; null at the end.
    [pauses]
    fn mapiternext(g: &Goroutine, m: Map, range: BorrowedMut) -> Result<(Pointer, Pointer), Panic> {
        let end = (Pointer(null_mut()), Pointer(null_mut()));
        let Some(map) = m.occupied() else { return Ok(end) };
        // SAFETY: the frame keeps a `Range` there, which began as zeroes.
        let entry = unsafe { &mut *range.0.cast::<Range>() }.next(g, map)?;
        Ok(entry.map_or(end, |entry| (Pointer(entry), Pointer(map.elem(entry)))))
    }
}

/// An unhashable key panics even where there is nothing to look for.
///
/// # Safety
/// `key` points at a key of the map type `ty`.
#[inline(always)]
unsafe fn check_if_empty(ty: &Type, m: Map, key: Borrowed) -> Result<(), Misuse> {
    #[cold]
    unsafe fn check(ty: &Type, key: Borrowed) -> Result<(), Misuse> {
        let Shape::Map { key: key_type, .. } = *ty.shape() else { return Ok(()) };
        // SAFETY: `key` points at a value of `key_type`.
        let hash = unsafe { General::at(key.0, key_type) }.hash(0, &|| 0);
        hash.map(drop).map_err(|uncomparable| Misuse::UnhashableInEmpty(uncomparable.0))
    }

    // SAFETY: `key` points at a key of `ty`.
    if m.is_empty() { unsafe { check(ty, key) } } else { Ok(()) }
}
