//! gol's standard library.
//!
//! Each package is the folder of its import path. The `.gol` files there are its source, and the Rust
//! files beside them hold the [natives](gol_runtime::bind) that its functions without bodies name.
//! `build.rs` finds both, so a new file or package is registered nowhere, except by Rust's own `mod`.
//!
//! Indexing a package costs start-up time for each of its names. So a large one keeps those that few
//! programs use in a folder `rare`, which is read only when an exported name is not found elsewhere. Its
//! other files use no unexported name from there, and a method is in the same part as its type.
//!
//! `support` is no package: it has what the natives share.

mod bufio;
mod context;
mod encoding;
mod errors;
mod flag;
mod fmt;
mod hash;
mod internal;
mod log;
mod maps;
mod math;
mod net;
mod os;
mod path;
mod reflect;
mod regexp;
mod strconv;
mod support;
mod syscall;
mod testing;
mod text;
mod time;
mod unicode;
mod unique;

use gol_runtime::bind::{Native, Twin};
use gol_runtime::exports::EXPORTS;

pub use os::working_directory::WorkingDirectory;
pub use path::matches_pattern;
pub use reflect::tag::quoted_tag;
pub use time::duration::parse as parse_duration;

pub struct Package {
    pub path: &'static str,
    /// Each file's name and text. The one with the package's comment is first.
    pub files: &'static [(&'static str, &'static str)],
    /// The natives in its own folder.
    own_natives: &'static [&'static [&'static Native]],
}

/// In order of their paths.
pub static PACKAGES: &[Package] = include!(concat!(env!("OUT_DIR"), "/packages.rs"));

/// The structs that both halves declare, module by module.
pub static TWINS: &[&[Twin]] = include!(concat!(env!("OUT_DIR"), "/twins.rs"));

/// The natives that a package takes from another's folder.
static BORROWED: &[(&str, &[&Native])] = &[
    ("bytes", internal::text::bytes::NATIVES),
    ("crypto/rand", math::rand::NATIVES),
    ("flag", os::process::NATIVES),
    ("hash/crc32", internal::digest::NATIVES),
    ("internal/variates", math::rand::NATIVES),
    ("math/rand/v2", math::rand::NATIVES),
    ("os/exec", os::environment::NATIVES),
    ("runtime", reflect::calls::NATIVES),
    ("sort", internal::sorting::NATIVES),
    ("strings", internal::text::builder::NATIVES),
    ("strings", internal::text::replacer::NATIVES),
    ("strings", internal::text::search::NATIVES),
    ("strings", internal::text::strings::NATIVES),
    ("syscall", os::environment::NATIVES),
    ("syscall", os::process::NATIVES),
];

pub fn package(path: &str) -> Option<&'static Package> {
    Some(&PACKAGES[number_of(path)?])
}

/// A package's index in [`PACKAGES`].
pub fn number_of(path: &str) -> Option<usize> {
    PACKAGES.binary_search_by_key(&path, |package| package.path).ok()
}

impl Package {
    /// Every native that its functions can name.
    pub fn natives(&self) -> impl Iterator<Item = &'static Native> {
        let borrowed = BORROWED.iter().chain(EXPORTS).filter(|(path, _)| *path == self.path);
        self.own_natives
            .iter()
            .chain(borrowed.map(|(_, natives)| natives))
            .copied()
            .flatten()
            .copied()
    }

    pub fn native(&self, name: &str) -> Option<&'static Native> {
        self.natives().find(|native| native.name == name)
    }
}
