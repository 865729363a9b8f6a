//! Structs that Rust and gol both declare. `tests/library.rs` compares their layouts.

use crate::value::Str;

pub struct Twin {
    /// The gol type, as `path.Name`.
    pub name: &'static str,
    pub size: usize,
    /// Whether the Rust struct is only the start of the gol one.
    pub is_start: bool,
    pub fields: &'static [TwinField],
}

/// A type that gol lays out alike, so that a native can take a pointer to one as a reference.
pub trait IsTwin {}

impl<const N: usize> IsTwin for [u8; N] {}
impl<const N: usize> IsTwin for [Str; N] {}

pub struct TwinField {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

impl TwinField {
    pub const fn new<T, F>(name: &'static str, offset: usize, _select: fn(&T) -> &F) -> TwinField {
        TwinField { name, offset, size: size_of::<F>() }
    }
}

/// Declares `TWINS`, a module's [`Twin`]s. One that `starts` a gol struct lacks that one's last fields.
///
/// ```text
/// twins! {
///     Window is "bufio.window" { buffer, start, end }
///     Reader starts "bufio.Reader" { window, rune_size }
/// }
/// ```
#[macro_export]
macro_rules! twins {
    (@is) => { false };
    (@starts) => { true };
    ($($ty:ident $relation:ident $name:literal { $($field:ident),* $(,)? })*) => {
        $(impl $crate::bind::IsTwin for $ty {})*

        pub static TWINS: &[$crate::bind::Twin] = &[$($crate::bind::Twin {
            name: $name,
            size: size_of::<$ty>(),
            is_start: $crate::twins!(@$relation),
            fields: &[$($crate::bind::TwinField::new(
                stringify!($field),
                std::mem::offset_of!($ty, $field),
                |value: &$ty| &value.$field,
            )),*],
        }),*];
    };
}
