//! The language's operations on values, where generated code does not do them inline.

pub mod compare;
pub(crate) mod complex;
pub(crate) mod interfaces;
pub(crate) mod literals;
pub(crate) mod print;
pub mod slices;
pub mod strings;
