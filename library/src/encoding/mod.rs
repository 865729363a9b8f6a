//! The packages under `encoding`.

pub mod base64;
pub mod binary;
pub mod csv;
pub mod json;
