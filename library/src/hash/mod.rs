//! The packages below `hash` that have natives.

pub mod maphash;
