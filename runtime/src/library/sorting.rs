//! Sorts that need no comparison from the program.

use std::slice;

use crate::panic::Panic;
use crate::types::{Kind, Type};
use crate::value::{Interface, Lent, Pointer, Slice, Str};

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

/// Most comparisons are decided by a copy of eight bytes, and never visit the strings themselves.
fn sort_strings(strings: &mut [Str]) {
    let key = |string: &[u8]| {
        let mut start = [0; 8];
        let n = string.len().min(start.len());
        start[..n].copy_from_slice(&string[..n]);
        u64::from_be_bytes(start)
    };
    let mut keyed: Vec<_> = strings.iter().map(|string| (key(string), *string)).collect();
    keyed.sort_unstable_by_key(|entry| entry.0);
    for (string, entry) in strings.iter_mut().zip(keyed) {
        *string = entry.1;
    }
    for ties in strings.chunk_by_mut(|a, b| key(a) == key(b)) {
        ties.sort_unstable_by(|a, b| a[..].cmp(b));
    }
}

crate::natives! {
    fn ordered(element: &'static Type, first: Lent, len: usize, _cap: usize) {
        if len < 2 {
            return;
        }
        macro_rules! elements {
            ($ty:ty) => {
                // SAFETY: the arguments are a slice of `element`, whose kind has this layout.
                unsafe { slice::from_raw_parts_mut(first.0.cast::<$ty>(), len) }
            };
        }
        match element.kind {
            Kind::Int | Kind::Int64 => elements!(i64).sort_unstable(),
            Kind::Int32 => elements!(i32).sort_unstable(),
            Kind::Int16 => elements!(i16).sort_unstable(),
            Kind::Int8 => elements!(i8).sort_unstable(),
            Kind::Uint | Kind::Uint64 | Kind::Uintptr => elements!(u64).sort_unstable(),
            Kind::Uint32 => elements!(u32).sort_unstable(),
            Kind::Uint16 => elements!(u16).sort_unstable(),
            Kind::Uint8 => elements!(u8).sort_unstable(),
            Kind::Float64 => sort_floats(elements!(f64)),
            Kind::Float32 => sort_floats(elements!(f32)),
            Kind::String => sort_strings(elements!(Str)),
            _ => unreachable!("{} is not ordered", element.name),
        }
    }

    /// The first element, the length and the size of an element.
    fn elements(boxed: Interface) -> Result<(Pointer, usize, usize), Panic> {
        let misuse = |kind: &str| Err(Panic::Text(format!("reflect: call of Swapper on {kind} Value")));
        match boxed.value() {
            Some((ty, value)) if ty.kind == Kind::Slice => {
                // SAFETY: the value is a slice.
                let slice = unsafe { value.cast::<Slice<u8>>().read() };
                Ok((Pointer(slice.data), slice.len, ty.elem().size))
            }
            Some((ty, _)) if ty.kind == Kind::Pointer => misuse("ptr"),
            Some((ty, _)) => misuse(&format!("{:?}", ty.kind).to_lowercase()),
            None => misuse("zero"),
        }
    }
}
