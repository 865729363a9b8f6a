#![doc = include_str!("../docs/embedding.md")]

mod embed;
mod large_stack;

// The compiler is public only for the `gol` command and the tests.
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod codegen;
#[doc(hidden)]
pub mod diagnostics;
#[doc(hidden)]
pub mod doc;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod jit;
#[doc(hidden)]
pub mod load;
#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod optimize;
#[doc(hidden)]
pub mod repl;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod types;

pub use embed::{
    Argument, Arguments, Canceller, Capture, CompileError, Compiler, Diagnostic, Error,
    HostFunction, HostResult, Instance, Program, Settings, Value, Values,
};
#[doc(hidden)]
pub use large_stack::with_large_stack;
