//! What generated code calls, in a program that is compiled for the detector.

use super::edges::Atomic;
use super::shadow::{Kind, Manner, extent};
use crate::natives;
use crate::scheduler::Goroutine;
use crate::value::{Borrowed, Interface};

natives! {
    [bounded, only_reads]
    fn acquire(g: &Goroutine, key: Borrowed) {
        g.acquire(key.0.addr());
    }

    [bounded]
    fn release(g: &Goroutine, key: Borrowed) {
        g.release(key.0.addr());
    }

    [bounded, only_reads]
    fn acquire_outside(g: &Goroutine) {
        g.acquire_outside();
    }

    [bounded]
    fn release_outside(g: &Goroutine) {
        g.release_outside();
    }

    [bounded]
    fn acquire_value(g: &Goroutine, value: Interface) {
        object_of(value).map_or_else(|| g.acquire_outside(), |object| g.acquire(object));
    }

    [bounded]
    fn release_value(g: &Goroutine, value: Interface) {
        object_of(value).map_or_else(|| g.release_outside(), |object| g.release(object));
    }

    /// Only the operation comes between this and one of the next two.
    [bounded]
    fn begin_atomic(g: &Goroutine, word: Borrowed) {
        g.begin_atomic(word.0.addr());
    }

    [bounded]
    fn end_atomic(g: &Goroutine, word: Borrowed, size: usize, has_written: bool) {
        g.end_atomic(word.0.addr(), size, if has_written { Atomic::Update } else { Atomic::Load });
    }

    [bounded]
    fn end_atomic_store(g: &Goroutine, word: Borrowed, size: usize) {
        g.end_atomic(word.0.addr(), size, Atomic::Store);
    }

    [bounded]
    fn unwatch(g: &Goroutine) {
        g.unwatch();
    }

    [bounded]
    fn rewatch(g: &Goroutine) {
        g.rewatch();
    }

    /// How many races have been reported.
    [bounded]
    fn races(g: &Goroutine) -> usize {
        g.detector().reports.count()
    }
}

/// What the value leads to, if that is an object in the heap.
fn object_of(value: Interface) -> Option<usize> {
    let is_pointer = value.ty().is_some_and(|ty| !ty.direct || ty.layout.has_pointers());
    Some(value.data()).filter(|&address| is_pointer && super::is_watched(address))
}

/// Where the stubs of `arch::watch` go with what they cannot do themselves.
pub(crate) extern "C" fn access<const WRITES: bool>(
    g: &Goroutine,
    address: usize,
    extent: u64,
    pc: usize,
) {
    let kind = if WRITES { Kind::Write } else { Kind::Read };
    let manner = Manner { is_element: extent & extent::IS_ELEMENT != 0, ..kind.into() };
    g.access(address, (extent >> extent::SIZE_SHIFT) as usize, manner, pc);
}
