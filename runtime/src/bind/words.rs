//! The types that natives take and return, and the words that they travel as.

use std::cell::Cell;
use std::slice;

use super::{IsTwin, Kinds};
use crate::abi::ZERO_BASE;
use crate::heap::Layout;
use crate::kinds;
use crate::panic::Panic;
use crate::scheduler::{Goroutine, Running, Switch};
use crate::types::{Tab, Type};
use crate::value::{
    Borrowed, BorrowedInterface, BorrowedMut, BorrowedSlice, Interface, Overwritten, Pointer,
    Slice, Str,
};

/// What may outlive the call, of the memory that an argument points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    Nothing,
    /// The pointers stored in it.
    Contents,
    Everything,
}

/// What an argument borrows, as far as that can conflict with another of the same call.
#[derive(Clone, Copy)]
pub enum Borrow {
    Nothing,
    Goroutine,
    GoroutineMut,
    Slice,
    SliceMut,
    /// A slice that is written, and may overlap another.
    Cells,
}

impl Borrow {
    pub const fn any_is_of_goroutine(borrows: &[Borrow]) -> bool {
        Borrow::Goroutine.count(borrows) + Borrow::GoroutineMut.count(borrows) > 0
    }

    /// A bit for each that is of a slice to write.
    pub const fn written(borrows: &[Borrow]) -> u16 {
        match borrows {
            [] => 0,
            [first, rest @ ..] => {
                matches!(first, Borrow::SliceMut | Borrow::Cells) as u16
                    | Borrow::written(rest) << 1
            }
        }
    }

    pub(super) const fn count(self, borrows: &[Borrow]) -> usize {
        match borrows {
            [] => 0,
            [first, rest @ ..] => (*first as u8 == self as u8) as usize + self.count(rest),
        }
    }
}

/// A cursor over argument or result words.
pub struct Words(pub(super) *mut usize);

impl Words {
    /// Whether the next argument [is required](Argument::IS_REQUIRED) and points at nothing.
    ///
    /// # Safety
    /// The next words hold a `T`.
    #[inline(always)]
    pub unsafe fn is_missing<T: Argument>(&self) -> bool {
        // SAFETY: the next words hold a `T`, and a required one has at least one.
        T::IS_REQUIRED && unsafe { *self.0 } <= ZERO_BASE
    }

    /// # Safety
    /// The next words hold a `T`, which is a whole number of words.
    #[inline(always)]
    pub unsafe fn read<T>(&mut self) -> T {
        let at = self.0.cast::<T>();
        // SAFETY: a `T` lies at the cursor, so its end is in the buffer too.
        unsafe {
            self.0 = at.add(1).cast();
            at.read()
        }
    }

    /// # Safety
    /// There is room for a `T`, which is a whole number of words.
    #[inline(always)]
    pub unsafe fn write<T>(&mut self, value: T) {
        let at = self.0.cast::<T>();
        // SAFETY: a `T` fits at the cursor, so its end is in the buffer too.
        unsafe {
            self.0 = at.add(1).cast();
            at.write(value);
        }
    }
}

/// A type that a native can take.
pub trait Argument {
    const WORDS: usize;
    const KINDS: Kinds = Kinds::unknown(Self::WORDS);
    const ESCAPE: Escape;
    const BORROW: Borrow = Borrow::Nothing;
    /// Whether its first word must point at something: not nil, nor a new value of size zero.
    const IS_REQUIRED: bool = false;

    /// # Safety
    /// The next words hold the matching Go value, and the result does not outlive the call.
    unsafe fn take(g: &Goroutine, words: &mut Words) -> Self;
}

/// A type that a native can return.
pub trait Results: Sized {
    const WORDS: usize;
    const KINDS: Kinds = Kinds::unknown(Self::WORDS);
    const SWITCHES: bool = false;

    /// # Safety
    /// There is room for `WORDS` words.
    unsafe fn put(self, g: &Goroutine, words: &mut Words);

    /// [`Results::put`] for the whole of a native's results. No other is waiting to be rooted, so it
    /// may give up the P.
    ///
    /// # Safety
    /// As for [`Results::put`].
    #[inline(always)]
    unsafe fn put_alone(self, g: &mut Running, words: &mut Words) {
        // SAFETY: there is room for `WORDS` words.
        unsafe { self.put(g, words) }
    }

    /// Stands in for the results when a required argument is nil.
    ///
    /// # Safety
    /// As for [`Results::put`].
    #[inline(always)]
    unsafe fn refuse_nil(g: &Goroutine, _: &mut Words) {
        g.raise_nil();
    }
}

/// Implements both traits for types that Rust and Go lay out alike, in whole words. Each is one pointer,
/// unless its kinds follow it in parentheses.
#[macro_export]
macro_rules! words {
    (@kinds) => { $crate::kinds!(Pointer) };
    (@kinds $($word:ident),+) => { $crate::kinds!($($word),+) };
    ($escape:ident: $($(<$generic:ident>)? [$ty:ty] $(($($word:ident),+))? $(required: $required:literal)? $(borrows: $borrow:ident)?),*) => {$(
        impl$(<$generic>)? $crate::bind::Argument for $ty {
            const WORDS: usize = size_of::<Self>() / 8;
            const KINDS: $crate::bind::Kinds = $crate::words!(@kinds $($($word),+)?);
            const ESCAPE: $crate::bind::Escape = $crate::bind::Escape::$escape;
            $(const IS_REQUIRED: bool = $required;)?
            $(const BORROW: $crate::bind::Borrow = $crate::bind::Borrow::$borrow;)?

            #[inline(always)]
            unsafe fn take(_: &$crate::scheduler::Goroutine, words: &mut $crate::bind::Words) -> Self {
                // SAFETY: the next words hold the Go value, whose layout is this type's.
                unsafe { words.read() }
            }
        }

        impl$(<$generic>)? $crate::bind::Results for $ty {
            const WORDS: usize = size_of::<Self>() / 8;
            const KINDS: $crate::bind::Kinds = $crate::words!(@kinds $($($word),+)?);

            #[inline(always)]
            unsafe fn put(self, _: &$crate::scheduler::Goroutine, words: &mut $crate::bind::Words) {
                // SAFETY: there is room for `WORDS` words, which is the size of this type.
                unsafe { words.write(self) }
            }
        }
    )*};
}

words!(Nothing: [i64](I64), [u64](I64), [usize](I64), [f64](F64), [&'static Layout](Static));
words!(Nothing: [Option<&'static Type>](Static), [Option<Tab>](Static));
words!(Nothing: [Borrowed], [Overwritten], [&'static Type](Static) required: true);
words!(Contents: [BorrowedMut]);
words!(Everything: [Pointer], [Str](Pointer, I64), [Interface](Static, Pointer));
words!(Everything: <T>[Slice<T>](Pointer, I64, I64) borrows: Slice);

/// Implements `Argument` for a type made from one that Rust and Go lay out alike.
macro_rules! argument {
    ($escape:ident $(, $borrow:ident)?: $(<$generic:ident>)? [$ty:ty] $(($word:ident))?, |$raw:ident: $from:ty| $convert:expr) => {
        impl$(<$generic>)? Argument for $ty {
            const WORDS: usize = size_of::<$from>() / 8;
            const KINDS: Kinds = [$(kinds!($word),)? <$from as Argument>::KINDS][0];
            const ESCAPE: Escape = Escape::$escape;
            $(const BORROW: Borrow = Borrow::$borrow;)?

            #[inline(always)]
            unsafe fn take(_: &Goroutine, words: &mut Words) -> Self {
                // SAFETY: the next words hold the Go value, which outlives the call and so any borrow.
                unsafe {
                    let $raw: $from = words.read();
                    $convert
                }
            }
        }
    };
}

/// Implements `Results` for a type that converts to one that already does.
macro_rules! result {
    ([$ty:ty] $(($word:ident))?, |$g:pat_param, $value:ident| -> $to:ty $convert:block) => {
        impl Results for $ty {
            const WORDS: usize = <$to as Results>::WORDS;
            const KINDS: Kinds = [$(kinds!($word),)? <$to as Results>::KINDS][0];

            #[inline(always)]
            unsafe fn put(self, g: &Goroutine, words: &mut Words) {
                let ($g, $value) = (g, self);
                let converted: $to = $convert;
                // SAFETY: the converted value has as many words.
                unsafe { converted.put(g, words) }
            }
        }
    };
}

macro_rules! narrow_integers {
    ($($ty:ty: $word:ident),*) => {$(
        argument!(Nothing: [$ty]($word), |word: u64| word as $ty);
        result!([$ty]($word), |_, value| -> u64 { value as u64 });
    )*};
}

narrow_integers!(i8: I8, i16: I16, i32: I32, u8: I8, u16: I16, u32: I32);
argument!(Nothing: [bool](I8), |word: u64| word as u8 != 0);
result!([bool](I8), |_, value| -> u64 { value.into() });
argument!(Nothing: [f32](F32), |word: u64| f32::from_bits(word as u32));
result!([f32](F32), |_, value| -> u64 { value.to_bits().into() });

// A `string` that is only looked at.
argument!(Nothing: [&[u8]], |string: Str| slice::from_raw_parts(string.as_ptr(), string.len()));
// An interface value that is only looked at.
argument!(Nothing: [BorrowedInterface], |value: Interface| BorrowedInterface(value));
// A `[]T` that is not itself kept: to read, to write, or to write although it may overlap another.
argument!(Contents, Slice: <T>[BorrowedSlice<'_, T>], |go: Slice<T>| BorrowedSlice(slice::from_raw_parts(go.as_ptr(), go.len())));
argument!(Contents, SliceMut: <T>[&mut [T]], |go: Slice<T>| slice::from_raw_parts_mut(go.start(), go.len()));
argument!(Contents, Cells: <T>[&[Cell<T>]], |go: Slice<T>| slice::from_raw_parts(go.start().cast(), go.len()));

/// Implements `Argument` for a pointer that is not itself kept.
macro_rules! reference {
    ($escape:ident: $ty:ty) => {
        impl<T: IsTwin> Argument for $ty {
            const WORDS: usize = 1;
            const KINDS: Kinds = kinds!(Pointer);
            const ESCAPE: Escape = Escape::$escape;
            const IS_REQUIRED: bool = true;

            #[inline(always)]
            unsafe fn take(_: &Goroutine, words: &mut Words) -> Self {
                // SAFETY: the next word points at a `T`, which outlives the call. As in Go, the library's
                // values are for one goroutine at a time to change.
                unsafe { words.read() }
            }
        }
    };
}

reference!(Nothing: &T);
reference!(Contents: &mut T);

/// Implements `Results` for types that deref to text, which becomes a new `string`.
#[macro_export]
macro_rules! text_results {
    ($($ty:ty),*) => {$(
        impl $crate::bind::Results for $ty {
            const WORDS: usize = 2;
            const KINDS: $crate::bind::Kinds = $crate::kinds!(Pointer, I64);

            #[inline(always)]
            unsafe fn put(self, g: &$crate::scheduler::Goroutine, words: &mut $crate::bind::Words) {
                // SAFETY: there is room for a string's two words.
                unsafe { words.write(g.new_string(self[..].as_ref())) }
            }

            #[inline(always)]
            unsafe fn put_alone(self, g: &mut $crate::scheduler::Running, words: &mut $crate::bind::Words) {
                // SAFETY: there is room for a string's two words.
                unsafe { words.write(g.copy_string(self[..].as_ref())) }
            }
        }
    )*};
}

text_results!(Vec<u8>, String);

impl Argument for &Goroutine {
    const BORROW: Borrow = Borrow::Goroutine;
    const WORDS: usize = 0;
    const ESCAPE: Escape = Escape::Nothing;

    #[inline(always)]
    unsafe fn take(g: &Goroutine, _: &mut Words) -> Self {
        // SAFETY: the goroutine outlives its call.
        unsafe { &*std::ptr::from_ref(g) }
    }
}

impl Argument for &mut Running {
    const BORROW: Borrow = Borrow::GoroutineMut;
    const WORDS: usize = 0;
    const ESCAPE: Escape = Escape::Nothing;

    #[inline(always)]
    unsafe fn take(g: &Goroutine, _: &mut Words) -> Self {
        // SAFETY: `g` is in this native, and `Effects::checked` lets no other argument have it.
        unsafe { Running::of(g) }
    }
}

impl<T: Results> Results for Result<T, Panic> {
    const WORDS: usize = T::WORDS;
    const KINDS: Kinds = T::KINDS;

    #[inline(always)]
    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        match self {
            // SAFETY: the value has as many words as `Self`.
            Ok(value) => unsafe { value.put(g, words) },
            Err(panic) => g.raise(panic),
        }
    }

    #[inline(always)]
    unsafe fn put_alone(self, g: &mut Running, words: &mut Words) {
        match self {
            // SAFETY: the value has as many words as `Self`.
            Ok(value) => unsafe { value.put_alone(g, words) },
            Err(panic) => g.raise(panic),
        }
    }
}

/// An error that a native returns as its last results, as a Go function would.
pub trait Failure: Sized {
    /// What the program gets.
    type Raw: Results;
    /// What stands for success.
    const NONE: Self::Raw;
    /// The error that a nil argument causes, if it does not cause a panic.
    const FOR_NIL: Option<Self> = None;

    fn into_raw(self, g: &Goroutine) -> Self::Raw;
}

/// The value, or its zero on failure, and then the error.
impl<T: Results + Default, E: Failure> Results for Result<T, E> {
    const WORDS: usize = T::WORDS + E::Raw::WORDS;
    const KINDS: Kinds = T::KINDS.then(E::Raw::KINDS);

    #[inline]
    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        let pair = match self {
            Ok(value) => (value, E::NONE),
            Err(error) => (T::default(), error.into_raw(g)),
        };
        // SAFETY: the pair has as many words as `Self`.
        unsafe { pair.put(g, words) }
    }

    unsafe fn refuse_nil(g: &Goroutine, words: &mut Words) {
        match E::FOR_NIL {
            // SAFETY: there is room for a `Self`.
            Some(error) => unsafe { Self::Err(error).put(g, words) },
            None => g.raise_nil(),
        }
    }
}

impl Results for Switch {
    const WORDS: usize = 0;
    const SWITCHES: bool = true;

    #[inline(always)]
    unsafe fn put(self, _: &Goroutine, words: &mut Words) {
        // SAFETY: a switch goes to `mcall` in the result registers.
        unsafe { words.write(self) }
    }

    unsafe fn refuse_nil(g: &Goroutine, words: &mut Words) {
        g.raise_nil();
        // SAFETY: there is room for a `Switch`.
        unsafe { g.resume().put(g, words) }
    }
}

macro_rules! tuples {
    ($(($($part:ident),*)),*) => {$(
        #[allow(non_snake_case, unused_variables, unused_unsafe)]
        impl<$($part: Results),*> Results for ($($part,)*) {
            const WORDS: usize = 0 $(+ $part::WORDS)*;
            const KINDS: Kinds = Kinds::NONE $(.then($part::KINDS))*;

            #[inline(always)]
            unsafe fn put(self, g: &Goroutine, words: &mut Words) {
                let ($($part,)*) = self;
                // SAFETY: the room for the tuple is the sum of its parts'.
                unsafe { $($part.put(g, words);)* }
            }
        }
    )*};
}

tuples!((), (A, B), (A, B, C), (A, B, C, D), (A, B, C, D, E), (A, B, C, D, E, F));
