//! What the natives of several packages are built from. Nothing here is bound to a gol function.

pub mod interfaces;
pub mod place;
pub mod scratch;
pub mod view;
