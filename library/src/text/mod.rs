//! The packages under `text`.

pub mod tabwriter;
