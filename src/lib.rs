//! gol runs Go source at once.

pub mod check;
pub mod codegen;
pub mod diagnostics;
pub mod doc;
pub mod ir;
pub mod jit;
pub mod load;
pub mod lower;
pub mod optimize;
pub mod repl;
pub mod source;
pub mod syntax;
pub mod types;
