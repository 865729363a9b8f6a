//! What the natives of several packages are built from. Nothing here is bound to a gol function.

pub mod cycle;
pub mod interfaces;
pub mod job;
pub mod place;
pub mod scratch;
pub mod view;

use gol_runtime::heap::Element;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::Type;
use gol_runtime::value::{Slice, Str};

/// Whether `ty` is the type that the package at `path` declares under `name`.
#[inline]
pub fn is_declared(ty: &Type, path: &str, name: &str) -> bool {
    ty.declared.as_ref().is_some_and(|declared| declared.0 == path && declared.1 == name)
}

/// A `[]T` that holds copies of `items`, and is nil if there are none.
#[inline]
pub fn slice_or_nil<T: Element>(g: &Goroutine, items: &[T]) -> Slice<T> {
    if items.is_empty() { Slice::NIL } else { g.new_slice(items) }
}

/// A `string` that shares static bytes, such as a descriptor's.
#[inline]
pub fn constant(text: &'static [u8]) -> Str {
    // SAFETY: the bytes live as long as the program, and never change.
    unsafe { Str::from_raw(text.as_ptr(), text.len()) }
}
