//! Go's source tree, which has the standard packages that are not built in.

mod outline;
mod root;
mod stand_ins;
mod under_test;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::constraints::{self, Constraint};
use super::files::source_paths;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
pub(crate) use outline::{Outline, Outlines};
use stand_ins::stand_in;
pub(super) use under_test::standard_path;

/// A file's name and text.
pub type Text = (&'static str, &'static str);

/// The packages of the tree that a few built-in declarations name.
pub const NAMED_BY_BUILT_IN: [&str; 3] = ["crypto", "log/internal", "net/netip"];

/// The packages that have been read, by directory. A tree does not change while gol runs, so all the
/// programs of a process share them.
static PACKAGES: Mutex<BTreeMap<PathBuf, &'static [Text]>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Debug, Default)]
pub enum GoTree {
    /// Nothing has needed it yet.
    #[default]
    Unsought,
    /// Its `src` directory.
    Found(PathBuf),
    /// What the user can do about it.
    Missing(String),
}

/// Why a package could not be read.
#[derive(Debug)]
pub enum Failure {
    /// With what the user can do about it.
    NoTree(String),
    Unreadable(PathBuf, io::Error),
}

impl Failure {
    /// The error for an import of `path` at `span`.
    pub fn explain(self, path: &str, span: Span) -> Diagnostic {
        match self {
            Failure::NoTree(advice) => {
                let title = format!("package {path} is not built in, and needs Go's source");
                Diagnostic::new(span, title).with_hint(advice)
            }
            Failure::Unreadable(dir, cause) => {
                Diagnostic::new(span, format!("cannot read {}: {cause}", dir.display()))
            }
        }
    }
}

impl GoTree {
    /// For a script whose host has not offered the tree.
    pub fn withheld() -> GoTree {
        GoTree::Missing("the host gives its scripts only the built-in packages".to_owned())
    }

    /// The tree's `src` directory, or else what the user can do to get one.
    pub fn source_dir(&mut self) -> Result<&Path, &str> {
        match self {
            GoTree::Unsought => {
                *self = match root::find() {
                    Ok(root) => GoTree::Found(root.join("src")),
                    Err(advice) => GoTree::Missing(advice),
                };
                self.source_dir()
            }
            GoTree::Found(dir) => Ok(dir),
            GoTree::Missing(advice) => Err(advice),
        }
    }

    /// The files of the package at `path`. Its stand-in, if it has one, is the last.
    pub fn files(&mut self, path: &str) -> Result<Vec<Text>, Failure> {
        let mut files = Vec::new();
        if needs_tree(path) {
            let root = self.source_dir().map_err(|advice| Failure::NoTree(advice.to_owned()))?;
            let dir = root.join(path);
            files.extend(shared_files(&dir).map_err(|error| Failure::Unreadable(dir, error))?);
        }
        files.extend(stand_in(path).map(|stand_in| stand_in.file));
        Ok(files)
    }
}

/// Whether a package that is not built in has any of Go's files.
pub fn needs_tree(path: &str) -> bool {
    !stand_in(path).is_some_and(|stand_in| stand_in.is_whole)
}

/// What an import in Go's tree leads to: a path that begins with a domain is in the tree's `vendor`.
pub fn import_target(path: &str) -> String {
    let has_domain = path.split('/').next().is_some_and(|first| first.contains('.'));
    if has_domain { format!("vendor/{path}") } else { path.to_owned() }
}

/// Whether all that the package does before `main` is to compute its own variables from constants, so
/// that nothing can tell when it happens. These are the packages with large tables and much arithmetic.
pub fn is_self_contained(path: &str) -> bool {
    // One registers its hashes, and the other reads GODEBUG.
    let has_effects = matches!(path, "crypto/sha3" | "crypto/internal/fips140");
    ["compress/", "crypto/", "vendor/golang.org/x/text/", "vendor/golang.org/x/net/idna"]
        .iter()
        .any(|family| path.starts_with(family))
        && !has_effects
}

fn shared_files(dir: &Path) -> io::Result<&'static [Text]> {
    let mut packages = PACKAGES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(files) = packages.get(dir) {
        return Ok(files);
    }

    let mut files: Vec<Text> = Vec::new();
    for path in source_paths(dir, constraints::is_source)? {
        let bytes = fs::read(&path)?;
        if Constraint::of(&bytes, &[]).is_ok_and(|constraint| constraint.holds) {
            let text = String::from_utf8(bytes).map_err(io::Error::other)?;
            files.push((path.display().to_string().leak(), text.leak()));
        }
    }
    if files.is_empty() {
        return Err(io::Error::other("it has no Go files for this system"));
    }
    Ok(packages.entry(dir.to_owned()).or_insert(files.leak()))
}
