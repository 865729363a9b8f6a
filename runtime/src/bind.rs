//! Binds Rust functions to gol declarations that have no body.
//!
//! ```text
//! natives! {
//!     /// Bound to `func Repeat(s string, count int) string`.
//!     fn Repeat(g: &Goroutine, s: &[u8], count: i64) -> Result<Vec<u8>, Panic> { ... }
//! }
//! ```
//!
//! Arguments and results are flattened to one word for each scalar: a string is two, a slice
//! three, a struct its fields' sum. Up to five and two words travel in registers. If either side
//! has more, both go through a buffer in the caller's frame, whose address is the only argument.
//! The compiler checks the counts against the gol declaration.
//!
//! A program can make the zero value of any library type. So a native that takes a handle or a type
//! descriptor does not run if that is nil, and the gol side need not test it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, process, slice};

use crate::abi::ZERO_BASE;
use crate::heap::Layout;
use crate::panic::Panic;
use crate::scheduler::{Goroutine, Switch};
use crate::types::{Tab, Type};
use crate::value::{Interface, Lent, Pointer, Seen, Slice, Str};

pub const ARGUMENT_REGISTERS: usize = 5;
pub const RESULT_REGISTERS: usize = 2;

/// A Rust function that generated code can call. It runs on g0 and never calls the program.
pub struct Native {
    /// The gol function's name, or `Type_Method`.
    pub name: &'static str,
    pub shim: Shim,
    /// The width in words of each parameter, and what the function may do with it.
    pub parameters: &'static [(usize, Escape)],
    pub result_words: usize,
    /// Whether it returns a [`Switch`], and so is entered by `mcall`. Its results, if it declares
    /// any, are the two words of the goroutine's `result` when that next runs.
    pub switches: bool,
    pub effects: Effects,
}

/// What a native's declaration says in brackets.
#[derive(Clone, Copy)]
pub struct Effects {
    pub is_step: bool,
    pub wakes: bool,
}

impl Effects {
    pub const NONE: Effects = Effects { is_step: false, wakes: false };

    /// Another goroutine could observe it, so a seeded run may switch before it.
    pub const fn step(self) -> Effects {
        Effects { is_step: true, ..self }
    }

    /// It may let another goroutine go on, so a seeded run may switch after it.
    pub const fn wakes(self) -> Effects {
        Effects { wakes: true, ..self }
    }
}

pub type Shim = unsafe extern "C" fn(&Goroutine, usize, usize, usize, usize, usize) -> Registers;

#[repr(C)]
pub struct Registers(pub usize, pub usize);

/// What may outlive the call, of the memory that an argument points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    Nothing,
    /// The pointers stored in it.
    Contents,
    Everything,
}

impl Native {
    pub fn is_among(&self, natives: &[&Native]) -> bool {
        natives.iter().any(|&other| std::ptr::eq(other, self))
    }

    pub fn argument_words(&self) -> usize {
        self.parameters.iter().map(|&(words, _)| words).sum()
    }
}

pub const fn in_registers(argument_words: usize, result_words: usize) -> bool {
    argument_words <= ARGUMENT_REGISTERS && result_words <= RESULT_REGISTERS
}

/// Declares natives: a constant [`Native`] for each function, under its name, and `NATIVES`, a list
/// of them all.
#[macro_export]
macro_rules! natives {
    ($($(#[$meta:meta])* $([$($effect:ident),*])? fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {
        $(
            $(#[$meta])*
            #[allow(non_upper_case_globals)]
            pub static $name: $crate::bind::Native = {
                #[allow(unused_imports)]
                use $crate::bind::{Argument, Native, Registers, Results};

                #[inline(always)]
                #[allow(clippy::too_many_arguments)]
                fn body($($parameter: $ty),*) $(-> $result)? $body

                #[allow(unused_parens)]
                type Output = ($($result)?);

                #[allow(unused_variables, unused_mut)]
                unsafe extern "C" fn shim(
                    g: &$crate::scheduler::Goroutine, a: usize, b: usize, c: usize, d: usize, e: usize,
                ) -> Registers {
                    const WORDS: usize = 0 $(+ <$ty as Argument>::WORDS)*;
                    const MAY_WAIT: bool = false $(|| <$ty as Argument>::MAY_WAIT)*;
                    const IS_LIBRARY: bool = $crate::bind::is_library(module_path!());
                    // SAFETY: the compiler passes the words that the declaration describes.
                    unsafe {
                        $crate::bind::invoke(g, [a, b, c, d, e], WORDS, MAY_WAIT, |mut words| {
                            $(
                                if words.is_missing::<$ty>() {
                                    return None;
                                }
                                let $parameter = <$ty as Argument>::take(g, &mut words);
                            )*
                            Some($crate::bind::contain::<IS_LIBRARY, _>(g, #[inline(always)] move || body($($parameter),*)))
                        })
                    }
                }

                Native {
                    name: stringify!($name),
                    shim,
                    parameters: &[$((<$ty as Argument>::WORDS, <$ty as Argument>::ESCAPE)),*],
                    result_words: <Output as Results>::WORDS,
                    switches: <Output as Results>::SWITCHES,
                    effects: $crate::bind::Effects::NONE$($(.$effect())*)?,
                }
            };
        )*

        #[allow(dead_code)]
        pub static NATIVES: &[&$crate::bind::Native] = &[$(&$name),*];
    };
}

/// Finds the arguments, runs `body` and delivers its results, of which it has none if it met a nil.
///
/// # Safety
/// `registers` are those of a call to a native with `argument_words` and these results.
#[inline(always)]
pub unsafe fn invoke<R: Results>(
    g: &Goroutine,
    mut registers: [usize; ARGUMENT_REGISTERS],
    argument_words: usize,
    may_wait: bool,
    body: impl FnOnce(Words) -> Option<R>,
) -> Registers {
    let direct = in_registers(argument_words, R::WORDS);
    let buffer = if direct { registers.as_mut_ptr() } else { registers[0] as *mut usize };
    if may_wait {
        let held = if direct { argument_words } else { 0 };
        g.hold_arguments(std::array::from_fn(
            |index| if index < held { registers[index] } else { 0 },
        ));
    }
    let results = body(Words(buffer));
    let room = &mut Words(if R::SWITCHES { registers.as_mut_ptr() } else { buffer });
    // SAFETY: either buffer has room for the results.
    unsafe {
        match results {
            Some(results) => results.put(g, room),
            None => R::refuse_nil(g, room),
        }
    }
    Registers(registers[0], registers[1])
}

/// Whether a module is the library's, whose natives keep nothing that the scheduler or heap relies on.
pub const fn is_library(module: &str) -> bool {
    const LIBRARY: &str = "gol_library";
    matches!(module.split_at_checked(LIBRARY.len()), Some((start, _)) if start.eq_ignore_ascii_case(LIBRARY))
}

/// Makes a Rust panic in a native of the library a fatal error of the program, which spares a host.
#[inline(always)]
pub fn contain<const IS_LIBRARY: bool, T>(g: &Goroutine, native: impl FnOnce() -> T) -> T {
    if !IS_LIBRARY {
        return native();
    }
    /// Every native has this landing place, so it is kept small.
    #[cold]
    #[inline(never)]
    extern "C" fn fail(g: &Goroutine) -> ! {
        g.fatal("internal library error")
    }
    match catch_unwind(AssertUnwindSafe(native)) {
        Ok(results) => results,
        Err(payload) => {
            // The hook has printed it, and dropping it would take code in every native.
            mem::forget(payload);
            fail(g)
        }
    }
}

/// For work that [`contain`] must not cut short, since no goroutine could end in its midst.
#[inline(always)]
pub fn abort_on_panic<T>(work: impl FnOnce() -> T) -> T {
    struct Abort;
    impl Drop for Abort {
        fn drop(&mut self) {
            process::abort();
        }
    }
    let (abort, result) = (Abort, work());
    mem::forget(abort);
    result
}

/// A cursor over argument or result words.
pub struct Words(*mut usize);

impl Words {
    /// Whether the next argument [is required](Argument::IS_REQUIRED) and points at nothing.
    ///
    /// # Safety
    /// The next words hold a `T`.
    #[inline(always)]
    pub unsafe fn is_missing<T: Argument>(&self) -> bool {
        // SAFETY: the caller's promise; a required argument has a word.
        T::IS_REQUIRED && unsafe { *self.0 } <= ZERO_BASE
    }

    /// # Safety
    /// The next words hold a `T`, which is a whole number of words.
    #[inline(always)]
    pub unsafe fn read<T>(&mut self) -> T {
        let at = self.0.cast::<T>();
        // SAFETY: the caller's promise.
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
        // SAFETY: the caller's promise.
        unsafe {
            self.0 = at.add(1).cast();
            at.write(value);
        }
    }
}

/// A type that a native can take.
pub trait Argument {
    const WORDS: usize;
    const ESCAPE: Escape;
    /// Whether the native can use it to let the collector run.
    const MAY_WAIT: bool = false;
    /// Whether its first word must point at something: not nil, nor a new value of size zero.
    const IS_REQUIRED: bool = false;

    /// # Safety
    /// The next words hold the matching Go value, and the result does not outlive the call.
    unsafe fn take(g: &Goroutine, words: &mut Words) -> Self;
}

/// A type that a native can return.
pub trait Results {
    const WORDS: usize;
    const SWITCHES: bool = false;

    /// # Safety
    /// There is room for `WORDS` words.
    unsafe fn put(self, g: &Goroutine, words: &mut Words);

    /// Stands in for the results when a required argument is nil.
    ///
    /// # Safety
    /// As for [`Results::put`].
    #[inline(always)]
    unsafe fn refuse_nil(g: &Goroutine, _: &mut Words) {
        g.raise_nil();
    }
}

/// Implements both traits for types that Rust and Go lay out alike, in whole words.
#[macro_export]
macro_rules! words {
    ($escape:ident: $($(<$generic:ident>)? [$ty:ty] $(required: $required:literal)?),*) => {$(
        impl$(<$generic>)? $crate::bind::Argument for $ty {
            const WORDS: usize = size_of::<Self>() / 8;
            const ESCAPE: $crate::bind::Escape = $crate::bind::Escape::$escape;
            $(const IS_REQUIRED: bool = $required;)?

            #[inline(always)]
            unsafe fn take(_: &$crate::scheduler::Goroutine, words: &mut $crate::bind::Words) -> Self {
                // SAFETY: the caller's promise.
                unsafe { words.read() }
            }
        }

        impl$(<$generic>)? $crate::bind::Results for $ty {
            const WORDS: usize = size_of::<Self>() / 8;

            #[inline(always)]
            unsafe fn put(self, _: &$crate::scheduler::Goroutine, words: &mut $crate::bind::Words) {
                // SAFETY: the caller's promise.
                unsafe { words.write(self) }
            }
        }
    )*};
}

words!(Nothing: [i64], [u64], [usize], [f64], [Option<&'static Type>], [Option<Tab>], [&'static Layout]);
words!(Nothing: [Seen], [&'static Type] required: true);
words!(Contents: [Lent]);
words!(Everything: [Pointer], [Str], [Interface], <T>[Slice<T>]);

/// Implements `Argument` for a type made from one that Rust and Go lay out alike.
macro_rules! argument {
    ($escape:ident: $(<$generic:ident>)? [$ty:ty], |$raw:ident: $from:ty| $convert:expr) => {
        impl$(<$generic>)? Argument for $ty {
            const WORDS: usize = size_of::<$from>() / 8;
            const ESCAPE: Escape = Escape::$escape;

            #[inline(always)]
            unsafe fn take(_: &Goroutine, words: &mut Words) -> Self {
                // SAFETY: the caller's promise; a borrow is of the live Go value just read.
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
    ($ty:ty, |$g:pat_param, $value:ident| -> $to:ty $convert:block) => {
        impl Results for $ty {
            const WORDS: usize = <$to as Results>::WORDS;

            #[inline(always)]
            unsafe fn put(self, g: &Goroutine, words: &mut Words) {
                let ($g, $value) = (g, self);
                let converted: $to = $convert;
                // SAFETY: the caller's promise.
                unsafe { converted.put(g, words) }
            }
        }
    };
}

macro_rules! narrow_integers {
    ($($ty:ty),*) => {$(
        argument!(Nothing: [$ty], |word: u64| word as $ty);
        result!($ty, |_, value| -> u64 { value as u64 });
    )*};
}

narrow_integers!(i8, i16, i32, u8, u16, u32);
argument!(Nothing: [bool], |word: u64| word as u8 != 0);
result!(bool, |_, value| -> u64 { value.into() });
argument!(Nothing: [f32], |word: u64| f32::from_bits(word as u32));
result!(f32, |_, value| -> u64 { value.to_bits().into() });

// A `string` that is only looked at.
argument!(Nothing: [&[u8]], |string: Str| slice::from_raw_parts(string.as_ptr(), string.len()));
// A `[]T` whose elements are read or written, but which is not itself kept.
argument!(Contents: <T>[&mut [T]], |go: Slice<T>| slice::from_raw_parts_mut(go.as_ptr().cast_mut(), go.len));

// Text becomes a new `string`.
result!(Vec<u8>, |g, bytes| -> Str { g.new_string(&bytes) });
result!(String, |g, text| -> Str { g.new_string(text.as_bytes()) });

impl Argument for &Goroutine {
    const MAY_WAIT: bool = true;
    const WORDS: usize = 0;
    const ESCAPE: Escape = Escape::Nothing;

    #[inline(always)]
    unsafe fn take(g: &Goroutine, _: &mut Words) -> Self {
        // SAFETY: the goroutine outlives its call.
        unsafe { &*std::ptr::from_ref(g) }
    }
}

impl<T: Results> Results for Result<T, Panic> {
    const WORDS: usize = T::WORDS;

    #[inline(always)]
    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        match self {
            // SAFETY: the caller's promise.
            Ok(value) => unsafe { value.put(g, words) },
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
        // SAFETY: the caller's promise.
        unsafe { g.resume().put(g, words) }
    }
}

macro_rules! tuples {
    ($(($($part:ident),*)),*) => {$(
        #[allow(non_snake_case, unused_variables, unused_unsafe)]
        impl<$($part: Results),*> Results for ($($part,)*) {
            const WORDS: usize = 0 $(+ $part::WORDS)*;

            #[inline(always)]
            unsafe fn put(self, g: &Goroutine, words: &mut Words) {
                let ($($part,)*) = self;
                // SAFETY: the caller's promise covers each part in turn.
                unsafe { $($part.put(g, words);)* }
            }
        }
    )*};
}

tuples!((), (A, B), (A, B, C), (A, B, C, D), (A, B, C, D, E), (A, B, C, D, E, F));
