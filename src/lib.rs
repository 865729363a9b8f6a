#![doc = include_str!("../docs/embedding.md")]
#![deny(unsafe_code)]

mod codegen;
mod completion;
#[allow(unsafe_code, reason = "it moves values between Rust and the program's heap")]
mod embed;
mod ir;
mod large_stack;
mod liveness;
mod lower;
mod module;
mod optimize;

// The rest is public only for the `gol` command and the tests.
#[doc(hidden)]
pub mod cache;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod diagnostics;
#[doc(hidden)]
pub mod doc;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
#[allow(unsafe_code, reason = "it writes code")]
pub mod jit;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod lsp;
#[doc(hidden)]
pub mod repl;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod types;

pub use embed::{
    Argument, Arguments, ByteString, Canceller, Capture, CompileError, Compiler, Diagnostic, Error,
    HostFunction, HostResult, Instance, Program, Settings, Value, Values,
};
#[doc(hidden)]
pub use large_stack::with_large_stack;

/// The text that a panic was raised with.
fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a value that is no string")
}
