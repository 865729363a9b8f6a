//! The packages that only the library imports.

pub mod cryptography;
pub mod digest;
pub mod linked;
pub mod poll;
pub mod prompt;
pub mod sorting;
pub mod stdio;
pub mod text;
