//! Go's values as Rust sees them, in Go's layouts.
//!
//! None of these keeps its referent alive. That is sound while a native runs, since the collector
//! waits for it and the arguments stay reachable from the caller; it ends when the native returns.

use std::ops::Deref;
use std::slice;

use crate::abi::ZERO_BASE;
use crate::types::{Tab, Type};

/// A `string`: bytes, not always UTF-8.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Str {
    data: *const u8,
    len: usize,
}

impl Str {
    pub const EMPTY: Str = Str { data: std::ptr::null(), len: 0 };

    /// # Safety
    /// The bytes are in the Go heap or live as long as the program, and never change.
    pub unsafe fn from_raw(data: *const u8, len: usize) -> Str {
        Str { data, len }
    }

    /// The string that shares `part`, a subslice of this one's bytes.
    pub fn part(self, part: &[u8]) -> Str {
        if part.is_empty() {
            return Str::EMPTY;
        }
        let (whole, inner) = (self.as_ptr_range(), part.as_ptr_range());
        assert!(whole.start <= inner.start && inner.end <= whole.end);
        Str { data: part.as_ptr(), len: part.len() }
    }
}

impl Deref for Str {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: a string's bytes are valid and constant, and only an empty one can be nil.
        if self.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.data, self.len) } }
    }
}

/// A `[]T`. It is nil exactly when `data` is.
#[repr(C)]
pub struct Slice<T> {
    pub data: *mut T,
    pub len: usize,
    pub cap: usize,
}

impl<T> Slice<T> {
    pub const NIL: Self = Slice { data: std::ptr::null_mut(), len: 0, cap: 0 };
    pub const EMPTY: Self = Slice { data: ZERO_BASE as *mut T, len: 0, cap: 0 };
}

impl<T> Clone for Slice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<T> {}

impl<T> Deref for Slice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: a slice's first `len` elements are valid, and only an empty one can be nil.
        if self.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.data, self.len) } }
    }
}

/// An interface value of any interface type.
///
/// A value of up to eight bytes sits in `data` itself, so boxing an `int` allocates nothing. The
/// collector therefore treats every pointer as one that may turn out to be none.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Interface {
    pub tab: Option<Tab>,
    pub data: usize,
}

impl Interface {
    pub const NIL: Interface = Interface { tab: None, data: 0 };

    pub fn ty(&self) -> Option<&'static Type> {
        self.tab.map(Tab::ty)
    }

    /// The dynamic type and the address of the value, which may be inside `self`.
    pub fn value(&self) -> Option<(&'static Type, *const u8)> {
        let ty = self.ty()?;
        Some((ty, if ty.direct { (&raw const self.data).cast() } else { self.data as *const u8 }))
    }
}

/// A pointer, map, channel or func value that the native may keep or return.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Pointer(pub *mut u8);

/// A pointer that the native only reads or writes through before its caller goes on, so the
/// referent may stay in the caller's frame. What is copied out of it may be kept.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lent(pub *mut u8);

/// A pointer to bytes that the native only looks at.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Seen(pub *const u8);
