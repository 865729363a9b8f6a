//! Makes Go values from Rust.
//!
//! None of this collects: it overdraws, and the collection starts when generated code next polls.
//! So whatever a native allocates stays alive until it returns, or gives up its P.

use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering;

use super::Layout;
use super::finalizers::Foreign;
use super::layout::Pattern;
use crate::operations::slices::{copy_bytes, regrow};
use crate::race;
use crate::scheduler::Goroutine;
use crate::types::{Kind, Tab, Type};
use crate::value::{Interface, Pointer, Slice, Str};

impl Goroutine {
    /// `count` zero values in a row.
    #[inline]
    pub fn allocate_array(&self, elem: &Layout, count: usize) -> *mut u8 {
        self.allocate(&Layout { size: elem.size.saturating_mul(count), ..*elem })
    }

    /// A copy of the value at `value`, which has this layout.
    ///
    /// # Safety
    /// `value` is readable for the layout's size.
    pub unsafe fn allocate_copy(&self, layout: &Layout, value: *const u8) -> *mut u8 {
        // SAFETY: both have the layout's size, and the copy is new and written whole.
        unsafe {
            let copy = self.allocate_to_fill(layout, layout.size);
            copy_bytes(value, copy, layout.size);
            copy
        }
    }

    #[inline]
    pub fn new_string(&self, bytes: &[u8]) -> Str {
        if let [byte] = bytes {
            // SAFETY: the table is static and constant.
            return unsafe { Str::from_raw(&EVERY_BYTE[usize::from(*byte)], 1) };
        }
        // SAFETY: the copy is new and written whole, and nothing changes it afterwards.
        unsafe {
            let data = self.allocate_to_fill(&Layout::bytes(bytes.len()), bytes.len());
            copy_bytes(bytes.as_ptr(), data, bytes.len());
            Str::from_raw(data, bytes.len())
        }
    }

    /// A `[]T` that holds copies of `items`. It is never nil.
    pub fn new_slice<T: Element>(&self, items: &[T]) -> Slice<T> {
        // SAFETY: the layout has the size of `items`.
        let data = unsafe {
            let layout = Layout { size: size_of_val(items), ..T::LAYOUT };
            self.allocate_copy(&layout, items.as_ptr().cast())
        };
        // SAFETY: the copy holds all the items.
        unsafe { Slice::from_raw(data.cast(), items.len(), items.len()) }
    }

    /// A `[]T` with room for `cap`, holding as many of `items` as fit. It is never nil.
    #[inline]
    pub fn build_slice<T: Element>(&self, cap: usize, items: impl Iterator<Item = T>) -> Slice<T> {
        let data = self.allocate_array(&T::LAYOUT, cap).cast::<T>();
        let mut len = 0;
        for item in items.take(cap) {
            // SAFETY: `len` is below the capacity.
            unsafe { data.add(len).write(item) };
            len += 1;
        }
        // SAFETY: the array has `cap` elements.
        unsafe { Slice::from_raw(data, len, cap) }
    }

    /// `append(to, bytes...)`.
    #[inline(always)]
    pub fn append_bytes(&self, mut to: Slice<u8>, bytes: &[u8]) -> Slice<u8> {
        let len = to.len() + bytes.len();
        if len > to.cap() {
            // SAFETY: the elements are bytes.
            to = unsafe { regrow(self, &Layout::bytes(1), to, len) };
        }
        race::write(to.data().wrapping_add(to.len()), bytes.len());
        // SAFETY: the slice has room for `len` bytes.
        unsafe {
            copy_bytes(bytes.as_ptr(), to.data().add(to.len()), bytes.len());
            Slice::from_raw(to.data(), len, to.cap())
        }
    }

    /// `any(*value)`.
    ///
    /// # Safety
    /// `value` points at a value of type `ty`.
    pub unsafe fn box_value(&self, ty: &'static Type, value: *const u8) -> Interface {
        let mut data = 0_usize;
        // SAFETY: `value` has the type's size and layout, and a direct type fits the data word.
        unsafe {
            if ty.kind == Kind::Interface {
                return value.cast::<Interface>().read().to_any();
            } else if ty.direct {
                ptr::copy_nonoverlapping(value, (&raw mut data).cast(), ty.size);
            } else {
                data = self.allocate_copy(ty.layout, value) as usize;
            }
            Interface::from_raw(Tab::of(ty), data)
        }
    }

    /// Hands `value` to the collector, which drops it once the program cannot reach the result.
    /// It is paced as if it were `size` bytes of heap.
    pub fn adopt<T: Send + Sync + 'static>(&self, value: T, size: usize) -> Owned<T> {
        let value = Box::into_raw(Box::new(value));
        let handle = self.allocate(&Layout::bytes(size_of::<usize>())).cast::<*const T>();
        // SAFETY: the handle is a new word.
        unsafe { handle.write(value) };

        let heap = self.heap();
        heap.finalizers().foreign.push(Foreign { handle: handle as usize, value, size });
        heap.pacer.size.fetch_add(size, Ordering::Relaxed);
        self.collect_if_due();
        Owned(handle)
    }
}

static EVERY_BYTE: [u8; 256] = {
    let mut bytes = [0; 256];
    let mut byte = 0;
    while byte < bytes.len() {
        bytes[byte] = byte as u8;
        byte += 1;
    }
    bytes
};

/// A Rust value that [`Goroutine::adopt`] tied to the heap. To gol it is a pointer, and a native
/// is never given a nil one.
#[repr(transparent)]
pub struct Owned<T>(*const *const T);

crate::words!(Everything: <T>[Owned<T>] required: true);

impl<T> Owned<T> {
    /// The handle, for a result that may also be nil.
    pub fn pointer(self) -> Pointer {
        Pointer(self.0.cast_mut().cast())
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value lives as long as its handle, which the native's caller can reach.
        unsafe { &**self.0 }
    }
}

/// A type that Rust and Go lay out alike, so that it can fill a slice.
///
/// # Safety
/// `LAYOUT` has the type's size and covers its pointers.
pub unsafe trait Element: Copy {
    const LAYOUT: Layout;
}

macro_rules! elements {
    ($($pattern:ident: $($ty:ty),*;)*) => {$($(
        // SAFETY: the pattern is the type's.
        unsafe impl Element for $ty {
            const LAYOUT: Layout = Layout { size: size_of::<$ty>(), pattern: Pattern::$pattern };
        }
    )*)*};
}

elements! {
    NONE: bool, i8, i16, i32, i64, u8, u16, u32, u64, usize, f32, f64;
    ALL: Pointer;
    STRING: Str;
    INTERFACE: Interface;
}

// SAFETY: a slice's first word of three is its pointer.
unsafe impl<T> Element for Slice<T> {
    const LAYOUT: Layout = Layout { size: size_of::<Self>(), pattern: Pattern::SLICE };
}
