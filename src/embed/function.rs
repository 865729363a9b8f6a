//! Makes a native of a Rust closure.
//!
//! The native is bound like the library's. Its first two arguments are the closure's address, which
//! lowering adds, and the descriptor of its Go signature.
//! If it can fail, the error's text and a flag follow its results.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use gol_runtime::bind::{self, Escape, Native, Registers, Results, Words};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::types::Type;
use gol_runtime::value::Str;
use sealed::{Apply, Reply};

use super::Error;
use super::bridge::Exchange;
use super::value::for_each_arity;
use super::value::sealed::{Convert, List};

const HIDDEN_WORDS: usize = 2;
const FAILURE_WORDS: usize = <(Str, bool) as Results>::WORDS;

/// A function or closure that takes up to eight [`Value`](super::Value)s and has a [`HostResult`].
#[diagnostic::on_unimplemented(
    note = "it must be `Fn + Send + Sync + 'static`, and take and return owned `gol::Value`s: String, not &str; i64, not usize"
)]
pub trait HostFunction<Parameters>: Apply<Parameters> {}
impl<T: Apply<P>, P> HostFunction<P> for T {}

/// [`Values`](super::Values), or a `Result` of them, whose error a script gets as a last result of
/// type `error`.
pub trait HostResult: Reply {}
impl<T: Reply> HostResult for T {}

/// A host function, with its types forgotten.
#[derive(Clone)]
pub struct Binding {
    pub closure: Arc<dyn Any + Send + Sync>,
    pub native: &'static Native,
    pub parameters: Vec<String>,
    pub results: Vec<String>,
    pub can_fail: bool,
}

mod sealed {
    use super::*;

    pub trait Apply<P>: Send + Sync + 'static {
        fn bind(self) -> Binding;
    }

    pub trait Reply: 'static {
        type Values: List;
        const CAN_FAIL: bool;

        fn into_result(self) -> Result<Self::Values, String>;
    }
}

impl<T: List> Reply for T {
    type Values = T;
    const CAN_FAIL: bool = false;

    fn into_result(self) -> Result<T, String> {
        Ok(self)
    }
}

impl<T: List, E: Display + 'static> Reply for Result<T, E> {
    type Values = T;
    const CAN_FAIL: bool = true;

    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| error.to_string())
    }
}

macro_rules! function {
    ($($part:ident $index:literal)*) => {
        impl<T, R, $($part: Convert),*> Apply<($($part,)*)> for T
        where
            T: Fn($($part),*) -> R + Send + Sync + 'static,
            R: HostResult,
        {
            #[allow(non_snake_case)]
            fn bind(self) -> Binding {
                binding(move |($($part,)*): ($($part,)*)| self($($part),*))
            }
        }
    };
}

for_each_arity!(function);

fn binding<F: Fn(P) -> R + Send + Sync + 'static, P: List, R: Reply>(closure: F) -> Binding {
    Binding {
        closure: Arc::new(closure),
        native: const {
            &Native {
                name: "host",
                shim: shim::<F, P, R>,
                // Arguments are copied, so none escapes.
                parameters: &[(HIDDEN_WORDS + P::WORDS, Escape::Nothing)],
                written: 0,
                result_words: Answer::<R>::WORDS,
                // Its declaration is made from the Rust types, so the two agree.
                argument_kinds: bind::Kinds::unknown(HIDDEN_WORDS + P::WORDS),
                result_kinds: bind::Kinds::unknown(Answer::<R>::WORDS),
                switches: false,
                effects: bind::Effects::unbounded(),
            }
        },
        parameters: P::go_types(),
        results: R::Values::go_types(),
        can_fail: R::CAN_FAIL,
    }
}

unsafe extern "C" fn shim<F: Fn(P) -> R, P: List, R: Reply>(
    g: &Goroutine,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> Registers {
    // SAFETY: package `host` declares the native by its binding, and the program keeps the closure.
    unsafe {
        bind::invoke(g, [a, b, c, d, e], HIDDEN_WORDS + P::WORDS, false, |mut words| {
            let closure: &F = words.read();
            let signature = words.read();
            let arguments = match P::take(g, &mut words) {
                Ok(arguments) => arguments,
                Err(error) => {
                    let result = Err(format!("argument of a host function: {error}"));
                    return Some(Answer::<R> { result, signature });
                }
            };
            match catch_unwind(AssertUnwindSafe(|| closure(arguments).into_result())) {
                Ok(result) => Some(Answer::<R> { result, signature }),
                Err(payload) => Exchange::end(g, Error::of_host_panic(payload)),
            }
        })
    }
}

struct Answer<R: Reply> {
    /// A function that has no result for an error makes the script panic with it.
    result: Result<R::Values, String>,
    signature: &'static Type,
}

impl<R: Reply> Results for Answer<R> {
    const WORDS: usize = R::Values::WORDS + if R::CAN_FAIL { FAILURE_WORDS } else { 0 };

    unsafe fn put(self, g: &Goroutine, words: &mut Words) {
        let (_, types) = self.signature.signature().expect("it is a function's type");
        // SAFETY: `words` has room for `WORDS`, which counts all that is written here. The wrapper's
        // signature, which `types` describes, was written from `R::Values`.
        unsafe {
            match &self.result {
                Ok(values) => values.put(g, types, words),
                Err(text) if !R::CAN_FAIL => g.raise(Panic::Text(text.clone())),
                Err(_) => {
                    for _ in 0..R::Values::WORDS {
                        words.write(0_usize);
                    }
                }
            }
            if R::CAN_FAIL {
                let text = self.result.as_ref().err().map(|text| g.new_string(text.as_bytes()));
                (text.unwrap_or(Str::EMPTY), text.is_some()).put(g, words);
            }
        }
    }
}
