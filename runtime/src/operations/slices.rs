//! `new`, `make`, `append`, and moving memory.

use std::ptr;

use super::compare::same_bytes;
use super::strings::elements;
use crate::abi::ZERO_BASE;
use crate::heap::classes::usable_size;
use crate::heap::{Layout, MAX_ALLOCATION};
use crate::panic::Panic;
use crate::scheduler::{Goroutine, Running};
use crate::value::{Borrowed, BorrowedMut, Overwritten, Pointer, Slice};
use crate::{arch, natives, race};

/// Below this capacity a slice doubles. Above it, the factor eases towards 1.25.
const DOUBLING_LIMIT: usize = 256;

natives! {
    [bounded]
    fn newobject(g: &Goroutine, layout: &'static Layout) -> Pointer {
        Pointer(g.allocate_sparse(layout))
    }

    [bounded]
    fn newvariable(g: &Goroutine, layout: &'static Layout) -> Pointer {
        Pointer(g.allocate_variable(layout))
    }

    [bounded]
    fn makeslice(g: &Goroutine, elem: &'static Layout, len: i64, cap: i64) -> Result<Pointer, Panic> {

        if 0 <= len && len <= cap && fits(elem, cap as usize) {
            return Ok(Pointer(g.allocate_sparse(&Layout { size: elem.size * cap as usize, ..*elem })));
        }

        let culprit = if fits(elem, len as usize) { "makeslice: cap" } else { "makeslice: len" };
        Err(out_of_range(culprit))
    }

    /// `makeslice` for package `reflect`, whose panic is another.
    [bounded]
    fn newarray(g: &Goroutine, elem: &'static Layout, count: i64) -> Result<Pointer, Panic> {
        if !fits(elem, count as usize) {
            return Err(Panic::Plain("runtime: allocation size out of range".into()));
        }
        Ok(Pointer(g.allocate_sparse(&Layout { size: elem.size * count as usize, ..*elem })))
    }

    /// A new array for at least `needed` elements that starts with these `len`, and its capacity.
    [unbounded, rare]
    fn growslice(
        g: &Goroutine,
        elem: &'static Layout,
        data: BorrowedMut,
        len: usize,
        cap: usize,
        needed: usize,
    ) -> Result<(Pointer, usize), Panic> {
        if !fits(elem, needed) {
            return Err(out_of_range("growslice: len"));
        }
        if elem.size == 0 {
            return Ok((Pointer(ZERO_BASE as *mut u8), needed));
        }

        // SAFETY: generated code passes a slice of such elements.
        let longer = unsafe { regrow(g, elem, Slice::from_raw(data.0, len, cap), needed) };
        Ok((Pointer(longer.data()), longer.cap()))
    }

    /// A collection finds the pointers that are on their way at their source, unless the move overwrites that.
    [long(if to.0.addr().abs_diff(from.0.addr()) >= bytes { bytes } else { 0 }), shortcut(arch::move_bytes)]
    fn memmove(to: Overwritten, from: BorrowedMut, bytes: usize) {
        // SAFETY: generated code passes two ranges of this size.
        unsafe { copy_bytes(from.0, to.0, bytes) };
    }

    /// `memmove` for what holds no pointers, so that nothing escapes by it.
    [long(bytes), shortcut(arch::move_bytes)]
    fn movebytes(to: Overwritten, from: Borrowed, bytes: usize) {
        // SAFETY: generated code passes two ranges of this size.
        unsafe { copy_bytes(from.0, to.0, bytes) };
    }

    [long(bytes), shortcut(arch::clear_bytes)]
    fn memclr(to: Overwritten, bytes: usize) {
        // SAFETY: generated code passes a range of this size.
        unsafe { to.0.write_bytes(0, bytes) };
    }

    /// Zeroes a large package-level variable, without making it resident.
    [bounded]
    fn memclr_variable(to: BorrowedMut, bytes: usize) {
        // SAFETY: generated code passes such a variable, which is among the globals or in an arena.
        unsafe { crate::heap::zero_pages(to.0, bytes) };
    }

    [paced, only_reads, shortcut(arch::equal_bytes)]
    fn memequal(g: &mut Running, a: Borrowed, b: Borrowed, bytes: usize) -> bool {
        // SAFETY: generated code passes two ranges of this size.
        let [a, b] = [a, b].map(|start| unsafe { elements(start.0, bytes) });
        let difference = g.search(bytes, move |len| (!same_bytes(&a[..len], &b[..len])).then_some(()));
        difference.is_none()
    }
}

/// Copies a slice to an array with room for `needed` elements.
///
/// # Safety
/// The slice's length and capacity count elements of this layout, which has a size.
#[inline]
pub unsafe fn regrow(g: &Goroutine, elem: &Layout, old: Slice<u8>, needed: usize) -> Slice<u8> {
    let bytes = usable_size(grown(old.cap(), needed) * elem.size, elem.has_pointers());
    // Dividing is slow beside the rest of a short slice's growth.
    let cap = if elem.size.is_power_of_two() {
        bytes >> elem.size.trailing_zeros()
    } else {
        bytes / elem.size
    };

    let kept = old.len() * elem.size;
    race::read(old.data(), kept);
    // SAFETY: the old elements are copied over the first `kept` bytes below.
    let data = unsafe { g.allocate_to_fill(&Layout { size: cap * elem.size, ..*elem }, kept) };
    // SAFETY: the old array has `kept` bytes, and the new one is larger.
    unsafe {
        copy_bytes(old.data(), data, kept);
        Slice::from_raw(data, old.len(), cap)
    }
}

/// `ptr::copy`, without a call for up to 32 bytes.
///
/// # Safety
/// As for `ptr::copy`, but either address may be nil if `len` is zero.
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    /// Copies the first `T` and the last, which may overlap.
    ///
    /// # Safety
    /// Both ranges have `len` bytes, which is at least one `T`.
    #[inline(always)]
    unsafe fn ends<T>(from: *const u8, to: *mut u8, len: usize) {
        let last = len - size_of::<T>();
        // SAFETY: both `T`s lie in the range, and are read before either is written.
        unsafe {
            let ends = [0, last].map(|at| (at, from.add(at).cast::<T>().read_unaligned()));
            for (at, end) in ends {
                to.add(at).cast::<T>().write_unaligned(end);
            }
        }
    }

    // SAFETY: both ranges have `len` bytes, and each arm's two ends cover just those.
    unsafe {
        match len {
            33.. => ptr::copy(from, to, len),
            16.. => ends::<u128>(from, to, len),
            8.. => ends::<u64>(from, to, len),
            4.. => ends::<u32>(from, to, len),
            2.. => ends::<u16>(from, to, len),
            1 => *to = *from,
            0 => {}
        }
    }
}

fn fits(elem: &Layout, count: usize) -> bool {
    count as isize >= 0 && elem.size.saturating_mul(count) <= MAX_ALLOCATION
}

#[cold]
fn out_of_range(what: &str) -> Panic {
    Panic::Runtime(format!("{what} out of range"))
}

/// The capacity that `append` asks for, before it is rounded up to a size class.
fn grown(mut cap: usize, needed: usize) -> usize {
    if needed > 2 * cap {
        return needed;
    }
    if cap < DOUBLING_LIMIT {
        return 2 * cap;
    }
    while cap < needed {
        cap += (cap + 3 * DOUBLING_LIMIT) / 4;
    }
    cap
}
