//! The language's operations on values, where generated code does not do them inline.

pub mod compare;
