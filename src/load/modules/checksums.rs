//! `go.sum`, which says what each published module must hold:
//!
//! ```text
//! example.com/yaml v1.2.0 h1:fxVm…           its files
//! example.com/yaml v1.2.0/go.mod h1:K4uy…    its go.mod alone
//! ```

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::cache::Part;
use super::manifest::ModuleVersion;
use crate::diagnostics::Diagnostic;
use crate::source::Span;

/// How the only kind of checksum that Go has begins.
const SCHEME: &str = "h1:";

#[derive(Default)]
pub struct Checksums {
    /// The lines of all the files, in order.
    lines: Vec<String>,
    /// Whether a module that has no line is refused.
    is_exhaustive: bool,
}

impl Checksums {
    /// A file that does not exist has no lines.
    pub fn read(files: &[PathBuf], is_exhaustive: bool) -> Checksums {
        let mut lines = Vec::new();
        for bytes in files.iter().flat_map(fs::read) {
            let with_single_spaces = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
            lines.extend(String::from_utf8_lossy(&bytes).lines().map(with_single_spaces));
        }
        lines.sort();
        Checksums { lines, is_exhaustive }
    }

    /// The lines about one part of a module.
    pub fn expected(
        &self,
        module: &ModuleVersion,
        part: Part,
    ) -> Result<&[String], Box<Diagnostic>> {
        let start = format!("{} {SCHEME}", subject(module, part));
        let rest = &self.lines[self.lines.partition_point(|line| *line < start)..];
        let lines = &rest[..rest.partition_point(|line| line.starts_with(&start))];

        if lines.is_empty() && self.is_exhaustive {
            let title = format!("missing go.sum entry for {}", subject(module, part));
            let hint = format!("run `go mod download {}`, or `go mod tidy`", module.path);
            return Err(Diagnostic::new(Span::default(), title).with_hint(hint).into());
        }
        Ok(lines)
    }

    pub fn verify(
        &self,
        module: &ModuleVersion,
        part: Part,
        actual: &str,
    ) -> Result<(), Box<Diagnostic>> {
        let lines = self.expected(module, part)?.iter();
        let mut sums = lines.filter_map(|line| line.rsplit(' ').next());
        let Some(expected) = sums.find(|sum| *sum != actual) else { return Ok(()) };

        let title = format!(
            "checksum mismatch for {}: go.sum has {expected}, and the module cache has {actual}",
            subject(module, part)
        );
        let hint = "this is not the code that was recorded: find out which changed before you trust either";
        Err(Diagnostic::new(Span::default(), title).with_hint(hint).into())
    }
}

/// The checksum of a `go.mod`. It is the hash of what `sha256sum go.mod` prints.
pub fn of_manifest(bytes: &[u8]) -> String {
    let digits: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{SCHEME}{}", BASE64_STANDARD.encode(Sha256::digest(format!("{digits}  go.mod\n"))))
}

fn subject(module: &ModuleVersion, part: Part) -> String {
    match part {
        Part::Manifest => format!("{module}/go.mod"),
        Part::Files => module.to_string(),
    }
}
