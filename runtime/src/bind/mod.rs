//! Binds Rust functions to gol declarations that have no body.
//!
//! ```text
//! natives! {
//!     /// Bound to `func Count(text, needle string) int`.
//!     [long(text.len())]
//!     fn Count(text: &[u8], needle: &[u8]) -> usize { ... }
//! }
//! ```
//!
//! The brackets hold the native's [`Effects`]. The first, which says how long it can take, is required.
//!
//! The types of its parameters say the rest:
//!
//! | Parameter | The native may |
//! |---|---|
//! | `&Goroutine` | allocate, park and wake. It holds a P throughout, so nothing is collected. |
//! | [`&mut Running`](Running) | do that, and also give up its P for a while. |
//! | `&[u8]`, [`BorrowedSlice`](crate::value::BorrowedSlice), [`Borrowed`](crate::value::Borrowed) | read a string, a slice, or what a pointer leads to. |
//! | [`BorrowedInterface`](crate::value::BorrowedInterface) | read what an interface holds. |
//! | `&mut [T]`, `&[Cell<T>]`, [`BorrowedMut`](crate::value::BorrowedMut) | also write it. |
//! | [`Overwritten`](crate::value::Overwritten) | only write it. |
//! | `&T`, `&mut T`, of a [twin](IsTwin) | read or write it. It does not run if the pointer is nil. |
//! | `Str`, `Slice`, `Pointer`, `Interface` | keep or return it, so it has to be in the heap. |
//!
//! Arguments and results are flattened to one word for each scalar: a string is two, a slice
//! three, a struct its fields' sum. Up to five and two words travel in registers. If either side
//! has more, both go through a buffer in the caller's frame, whose address is the only argument.
//! The compiler checks the words against the gol declaration.
//!
//! A program can make the zero value of any library type. So a native that takes a handle or a type
//! descriptor does not run if that is nil, and the gol side need not test it.

mod effects;
mod kinds;
mod twins;
mod words;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, process};

pub use effects::{Effects, Time};
pub use kinds::{Kinds, Word};
pub use twins::{IsTwin, Twin, TwinField};
pub use words::{Argument, Borrow, Escape, Failure, Results, Words};

use crate::scheduler::{Excursion, Goroutine, LONG_WORK, Running};

pub const ARGUMENT_REGISTERS: usize = 5;
pub const RESULT_REGISTERS: usize = 2;

/// A Rust function that generated code can call. It runs on g0 and never calls the program.
pub struct Native {
    /// The gol function's name, or `Type_Method`.
    pub name: &'static str,
    pub shim: Shim,
    /// The width in words of each parameter, and what the function may do with it.
    pub parameters: &'static [(usize, Escape)],
    /// A bit for each parameter that is a slice which it writes.
    pub written: u16,
    pub result_words: usize,
    pub argument_kinds: Kinds,
    pub result_kinds: Kinds,
    /// Whether it returns a [`Switch`], and so is entered by `mcall`. Its results, if it declares
    /// any, are the two words of the goroutine's `result` when that next runs.
    pub switches: bool,
    pub effects: Effects,
}

pub type Shim = unsafe extern "C" fn(&Goroutine, usize, usize, usize, usize, usize) -> Registers;

#[repr(C)]
pub struct Registers(pub usize, pub usize);

impl Native {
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
    ($(
        $(#[$meta:meta])*
        [$time:ident $(($work:expr))? $(, $effect:ident $(($value:expr))?)*]
        fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {
        $(
            $(#[$meta])*
            #[allow(non_upper_case_globals)]
            pub static $name: $crate::bind::Native = {
                #[allow(unused_imports)]
                use $crate::bind::{Argument, Borrow, Effects, Native, Registers, Results};

                #[inline(always)]
                #[allow(clippy::too_many_arguments)]
                fn body($($parameter: $ty),*) $(-> $result)? $body

                #[allow(unused_parens)]
                type Output = ($($result)?);
                const BORROWS: &[Borrow] = &[$(<$ty as Argument>::BORROW),*];

                #[allow(unused_variables, unused_mut)]
                unsafe extern "C" fn shim(
                    g: &$crate::scheduler::Goroutine, a: usize, b: usize, c: usize, d: usize, e: usize,
                ) -> Registers {
                    const WORDS: usize = 0 $(+ <$ty as Argument>::WORDS)*;
                    const TAKES_GOROUTINE: bool = Borrow::any_is_of_goroutine(BORROWS);
                    const IS_LIBRARY: bool = $crate::bind::is_library(module_path!());
                    let registers = [a, b, c, d, e];
                    // SAFETY: the compiler passes the words that the declaration describes, and
                    // `Effects::checked` has seen to it that a long body has no goroutine.
                    unsafe {
                        $crate::bind::invoke(g, registers, WORDS, TAKES_GOROUTINE, |mut words| {
                            $(
                                if words.is_missing::<$ty>() {
                                    return None;
                                }
                                let $parameter = <$ty as Argument>::take(g, &mut words);
                            )*
                            let work: usize = 0 $(+ $work)?;
                            Some($crate::bind::run::<IS_LIBRARY, _>(
                                g, registers, WORDS, work, #[inline(always)] move || body($($parameter),*),
                            ))
                        })
                    }
                }

                Native {
                    name: stringify!($name),
                    shim,
                    parameters: &[$((<$ty as Argument>::WORDS, <$ty as Argument>::ESCAPE)),*],
                    written: Borrow::written(BORROWS),
                    result_words: <Output as Results>::WORDS,
                    argument_kinds: $crate::bind::Kinds::NONE $(.then(<$ty as Argument>::KINDS))*,
                    result_kinds: <Output as Results>::KINDS,
                    switches: <Output as Results>::SWITCHES,
                    effects: Effects::$time($(stringify!($work))?) $(.$effect($($value)?))* .checked(BORROWS),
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
    takes_goroutine: bool,
    body: impl FnOnce(Words) -> Option<R>,
) -> Registers {
    if takes_goroutine {
        hold_arguments::<R>(g, registers, argument_words);
    }

    let direct = in_registers(argument_words, R::WORDS);
    let buffer = if direct { registers.as_mut_ptr() } else { registers[0] as *mut usize };
    let results = body(Words(buffer));

    let room = &mut Words(if R::SWITCHES { registers.as_mut_ptr() } else { buffer });
    // SAFETY: either buffer has room for the results, and the body has done with `g`.
    unsafe {
        match results {
            Some(results) => results.put_alone(Running::of(g), room),
            None => R::refuse_nil(g, room),
        }
    }
    Registers(registers[0], registers[1])
}

/// Arguments in a buffer need no holding: that is in the caller's frame.
#[inline(always)]
fn hold_arguments<R: Results>(g: &Goroutine, registers: [usize; ARGUMENT_REGISTERS], words: usize) {
    let held = if in_registers(words, R::WORDS) { words } else { 0 };
    g.hold_arguments(std::array::from_fn(|index| if index < held { registers[index] } else { 0 }));
}

/// Runs a native's body, without the P if it is much `work`.
///
/// # Safety
/// As for [`invoke`]. Unless `work` is zero, `body` has no way to `g`.
#[inline(always)]
pub unsafe fn run<const IS_LIBRARY: bool, R: Results>(
    g: &Goroutine,
    registers: [usize; ARGUMENT_REGISTERS],
    argument_words: usize,
    work: usize,
    body: impl FnOnce() -> R,
) -> R {
    let away = (work >= LONG_WORK).then(|| {
        hold_arguments::<R>(g, registers, argument_words);
        g.begin_computing()
    });
    contain::<IS_LIBRARY, _>(
        g,
        #[inline(always)]
        move || Excursion::run(away, body),
    )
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

/// For work that a panic must not cut short, since no goroutine could end in its midst.
#[inline(always)]
pub(crate) fn abort_on_panic<T>(work: impl FnOnce() -> T) -> T {
    struct Abort;
    impl Drop for Abort {
        fn drop(&mut self) {
            process::abort();
        }
    }

    let abort = Abort;
    let result = work();
    mem::forget(abort);
    result
}
