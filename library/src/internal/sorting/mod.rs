//! The natives of `internal/sorting` and `sort`: whatever needs no comparison from the program.

use std::slice;

use crate::reflect::kind_name;
use gol_runtime::panic::Panic;
use gol_runtime::race;
use gol_runtime::scheduler::Running;
use gol_runtime::types::{Kind, Type};
use gol_runtime::value::{BorrowedMut, Interface, Pointer, Slice, Str};

/// Whether two of the floats sort as equals but can be told apart: -0 and +0, or NaNs of other bits.
fn has_unlike_equals<F: Copy + Into<f64>>(floats: &[F]) -> bool {
    let mut first_zero = None;
    let mut first_nan = None;
    floats.iter().map(|&float| float.into()).any(|float: f64| {
        let bits = float.to_bits();
        float == 0.0 && *first_zero.get_or_insert(bits) != bits
            || float.is_nan() && *first_nan.get_or_insert(bits) != bits
    })
}

/// NaNs go first, so that the rest has a total order.
fn sort_floats<F: Copy + Into<f64>>(floats: &mut [F]) {
    let mut nans = 0;
    for i in 0..floats.len() {
        if floats[i].into().is_nan() {
            floats.swap(i, nans);
            nans += 1;
        }
    }
    floats[nans..].sort_unstable_by(|&a, &b| {
        a.into().partial_cmp(&b.into()).unwrap_or(std::cmp::Ordering::Equal)
    });
}

/// The first eight bytes, as a number that orders as they do.
fn key(string: &[u8]) -> u64 {
    match string.first_chunk() {
        Some(start) => u64::from_be_bytes(*start),
        None => string.iter().rev().fold(0, |key, &byte| key >> 8 | u64::from(byte) << 56),
    }
}

/// Among many strings most comparisons are decided by their keys, and never visit the text.
fn sort_strings(g: &mut Running, strings: &mut [Str]) {
    const FEW: usize = 20;
    let by_text = |a: &Str, b: &Str| a.first().cmp(&b.first()).then_with(|| a[..].cmp(b));
    if strings.len() <= FEW {
        return strings.sort_unstable_by(by_text);
    }

    // Only a copy is sorted without the P. A collection could miss a string that moved in the slice.
    let keyed = g.compute(strings.len() * WORK_PER_ELEMENT, || {
        let mut keyed: Vec<_> = strings.iter().map(|string| (key(string), *string)).collect();
        keyed.sort_unstable_by_key(|&(key, _)| key);
        for ties in keyed.chunk_by_mut(|(a, _), (b, _)| a == b) {
            ties.sort_unstable_by(|(_, a), (_, b)| by_text(a, b));
        }
        keyed
    });
    for (place, (_, string)) in strings.iter_mut().zip(keyed) {
        *place = string;
    }
}

/// Shows the race detector a sort. Go's does not write what is in order, so goroutines may share that.
#[inline(always)]
fn watched<T>(values: &mut [T], in_order: fn(&T, &T) -> bool) -> &mut [T] {
    if race::is_watched(values.as_ptr().addr()) {
        let access = if values.is_sorted_by(in_order) { race::read } else { race::write };
        access(values.as_ptr(), size_of_val(values));
    }
    values
}

const WORK_PER_ELEMENT: usize = 32;

gol_runtime::natives! {
    [paced]
    fn ordered(
        g: &mut Running,
        element: &'static Type,
        first: BorrowedMut,
        len: usize,
        _cap: usize,
    ) -> bool {
        if len < 2 {
            return true;
        }
        macro_rules! elements {
            (float $ty:ty) => { elements!($ty, |a, b| a.is_nan() || a <= b) };
            ($ty:ty) => { elements!($ty, PartialOrd::le) };
            ($ty:ty, $in_order:expr) => {
                // SAFETY: the arguments are a slice of `element`, whose kind has this layout.
                watched(unsafe { slice::from_raw_parts_mut(first.0.cast::<$ty>(), len) }, $in_order)
            };
        }
        if element.kind == Kind::String {
            sort_strings(g, elements!(Str, |a, b| a[..] <= b[..]));
            return true;
        }
        g.compute(len * WORK_PER_ELEMENT, || {
            match element.kind {
                Kind::Int | Kind::Int64 => elements!(i64).sort_unstable(),
                Kind::Int32 => elements!(i32).sort_unstable(),
                Kind::Int16 => elements!(i16).sort_unstable(),
                Kind::Int8 => elements!(i8).sort_unstable(),
                Kind::Uint | Kind::Uint64 | Kind::Uintptr => elements!(u64).sort_unstable(),
                Kind::Uint32 => elements!(u32).sort_unstable(),
                Kind::Uint16 => elements!(u16).sort_unstable(),
                Kind::Uint8 => elements!(u8).sort_unstable(),
                Kind::Float64 if has_unlike_equals(elements!(float f64)) => return false,
                Kind::Float32 if has_unlike_equals(elements!(float f32)) => return false,
                Kind::Float64 => sort_floats(elements!(float f64)),
                Kind::Float32 => sort_floats(elements!(float f32)),
                _ => unreachable!("{} is not ordered", element.name),
            }
            true
        })
    }

    [bounded]
    fn scattered(len: usize, turn: usize) -> (usize, usize) {
        let xorshift = |mut state: usize, _| {
            state ^= state << 13;
            state ^= state >> 7;
            state ^ state << 17
        };
        let mask = usize::MAX >> len.leading_zeros();
        let random = (0..=turn).fold(len, xorshift) & mask;
        (len / 4 * 2 - 1 + turn, random % len)
    }

    /// The first element, the length and the size of an element.
    [bounded]
    fn elements(boxed: Interface) -> Result<(Pointer, usize, usize), Panic> {
        let misuse = |kind: &str| Err(Panic::Text(format!("reflect: call of Swapper on {kind} Value")));
        match boxed.value() {
            Some((ty, value)) if ty.kind == Kind::Slice => {
                // SAFETY: the interface's type is of kind slice, and every slice has the same header.
                let slice = unsafe { value.cast::<Slice<u8>>().read() };
                Ok((Pointer(slice.data()), slice.len(), ty.elem().size))
            }
            Some((ty, _)) => misuse(&kind_name(ty.kind as usize)),
            None => misuse("zero"),
        }
    }
}
