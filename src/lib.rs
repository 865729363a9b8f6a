//! gol runs Go source at once.

pub mod check;
pub mod diagnostics;
pub mod load;
pub mod source;
pub mod syntax;
pub mod types;
