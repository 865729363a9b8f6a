//! The kernels under Go's cryptography. Each is one call of a crate that runs in constant time.

pub mod ciphers;
pub mod hashes;
pub mod numbers;
