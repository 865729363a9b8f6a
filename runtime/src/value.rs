//! Go's values as Rust sees them, in Go's layouts.
//!
//! None of these keeps its referent alive. That is sound while a native runs, since the collector
//! waits for it, or else keeps what its arguments lead to. It ends when the native returns.
//!
//! [`Str`], [`Slice`] and [`Interface`] can be read in safe code, so to make one from its words is
//! unsafe. [`Pointer`], [`Borrowed`] and [`BorrowedMut`] are raw pointers that tell the compiler what
//! escapes. Anyone can make one, so a function that follows one must be `unsafe`.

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
    #[inline(always)]
    pub unsafe fn from_raw(data: *const u8, len: usize) -> Str {
        Str { data, len }
    }

    /// The string that shares `part`, a subslice of this one's bytes.
    #[inline]
    pub fn part(self, part: &[u8]) -> Str {
        if part.is_empty() {
            return Str::EMPTY;
        }
        let whole = self.as_ptr_range();
        let inner = part.as_ptr_range();
        assert!(whole.start <= inner.start && inner.end <= whole.end);
        Str { data: part.as_ptr(), len: part.len() }
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: a string's bytes are valid and constant, and only an empty one can be nil.
        if self.len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.data, self.len) } }
    }
}

/// A `[]T`. It is nil exactly when `data` is.
#[repr(C)]
pub struct Slice<T> {
    data: *mut T,
    len: usize,
    cap: usize,
}

impl<T> Slice<T> {
    pub const NIL: Self = Slice { data: std::ptr::null_mut(), len: 0, cap: 0 };
    pub const EMPTY: Self = Slice { data: ZERO_BASE as *mut T, len: 0, cap: 0 };

    /// # Safety
    /// `data` has room for `cap` elements, of which the first `len` are valid. It stays so while the
    /// slice is used.
    #[inline(always)]
    pub unsafe fn from_raw(data: *mut T, len: usize, cap: usize) -> Self {
        Slice { data, len, cap }
    }

    #[inline(always)]
    pub fn data(self) -> *mut T {
        self.data
    }

    /// Like `data`, but never nil, as a Rust slice needs.
    #[inline(always)]
    pub(crate) fn start(self) -> *mut T {
        if self.len == 0 { std::ptr::dangling_mut() } else { self.data }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn cap(self) -> usize {
        self.cap
    }

    /// `self[:len]`, or all of it if it is shorter.
    #[inline(always)]
    pub fn truncated(self, len: usize) -> Self {
        Slice { len: len.min(self.len), ..self }
    }

    /// `self[start:]`. Panics if that is past the end.
    #[inline(always)]
    pub fn without_first(self, start: usize) -> Self {
        assert!(start <= self.len);
        // A pointer to the end of an array would keep the next object alive.
        let data = if start < self.cap { self.data.wrapping_add(start) } else { self.data };
        Slice { data, len: self.len - start, cap: self.cap - start }
    }

    /// `self[:len(self):len(self)]`.
    #[inline(always)]
    pub fn clipped(self) -> Self {
        Slice { cap: self.len, ..self }
    }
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

/// A `[]T` that the native only reads, so it may stay in the caller's frame, and other goroutines may
/// read it meanwhile. What is copied out of it may be kept.
pub struct BorrowedSlice<'a, T>(pub &'a [T]);

impl<T> Deref for BorrowedSlice<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0
    }
}

/// An interface value of any interface type.
///
/// A value of up to eight bytes sits in `data` itself, so boxing an `int` allocates nothing. The
/// collector therefore treats every pointer as one that may turn out to be none.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Interface {
    tab: Option<Tab>,
    data: usize,
}

impl Interface {
    pub const NIL: Interface = Interface { tab: None, data: 0 };

    /// # Safety
    /// `data` is a value of `tab`'s type if that is direct, and otherwise the address of one. It is so
    /// whenever the value is read.
    #[inline(always)]
    pub unsafe fn from_raw(tab: Tab, data: usize) -> Interface {
        Interface { tab: Some(tab), data }
    }

    /// The same value in another interface type. Panics unless `tab` is for its dynamic type.
    #[inline]
    pub fn with_tab(self, tab: Tab) -> Interface {
        assert!(self.ty() == Some(tab.ty()));
        Interface { tab: Some(tab), data: self.data }
    }

    /// `any(self)`.
    #[inline]
    pub fn to_any(self) -> Interface {
        Interface { tab: self.ty().map(Tab::of), data: self.data }
    }

    #[inline(always)]
    pub fn is_nil(&self) -> bool {
        self.tab.is_none()
    }

    #[inline(always)]
    pub fn data(&self) -> usize {
        self.data
    }

    #[inline]
    pub fn ty(&self) -> Option<&'static Type> {
        self.tab.map(Tab::ty)
    }

    /// The dynamic type and the address of the value, which may be inside `self`.
    #[inline]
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
pub struct BorrowedMut(pub *mut u8);

/// A pointer that the native only writes through, so nothing that lay there gets out.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Overwritten(pub *mut u8);

/// A pointer to bytes that the native only looks at.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Borrowed(pub *const u8);

/// An interface value that the native only looks at, so what it holds may stay in the caller's frame.
#[derive(Clone, Copy)]
pub struct BorrowedInterface(pub Interface);
