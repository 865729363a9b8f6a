//! Text as the language itself reads and prints it.

pub mod float;
pub mod utf8;
