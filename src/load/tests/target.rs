//! What the arguments of `gol test` name.

use std::fs;
use std::path::{Path, PathBuf};

use crate::load::constraints::{self, Constraint};
use crate::load::files::{self, Reader};
use crate::load::modules::Project;
use crate::load::paths;
use crate::source::SourceMap;
use crate::syntax::NodeIds;

/// In a pattern, this stands for any text.
pub const WILDCARD: &str = "...";

/// What is to be tested.
#[derive(Clone, Debug)]
pub enum Target {
    Directory(PathBuf),
    /// One or more, which make up the whole package.
    Files(Vec<PathBuf>),
}

impl Target {
    /// Where its tests run.
    pub fn directory(&self) -> &Path {
        match self {
            Target::Directory(dir) => dir,
            Target::Files(files) => paths::directory_of(&files[0]),
        }
    }

    /// A lone test file together with the package beside it, if there is one.
    pub fn with_its_package(&self) -> Option<Target> {
        let Target::Files(files) = self else { return None };
        let [test] = &files[..] else { return None };
        let mut files = files::source_paths(self.directory(), constraints::is_source).ok()?;
        files.retain(|file| is_built(file));
        if files.is_empty() || !constraints::is_test(&test.to_string_lossy()) {
            return None;
        }
        files.push(test.clone());
        Some(Target::Files(files))
    }

    /// The packages whose directories match a pattern such as `./...` or `cmd/go...`.
    pub fn matching(pattern: &str) -> Vec<Target> {
        let literal = pattern.split(WILDCARD).next().unwrap_or(pattern);
        let (top, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let top: PathBuf = Path::new(if top.is_empty() { "." } else { top }).components().collect();

        // Errors in the manifests are reported with each package.
        let mut sources = SourceMap::new();
        let project =
            Project::around(&top, &mut Reader::new(&mut sources, &mut NodeIds::default()));

        let mut targets = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(below) = pending.pop() {
            if project.ignores(&below) {
                continue;
            }
            let dir: PathBuf = top.join(&below).components().collect();
            pending.extend(subdirectories(&dir).iter().rev().map(|name| below.join(name)));
            if matches(rest, &below.to_string_lossy()) && has_package(&dir) {
                targets.push(Target::Directory(dir));
            }
        }
        targets
    }
}

/// The names, in order, of those that can hold packages of the same module.
fn subdirectories(dir: &Path) -> Vec<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with(['.', '_']) || name == "testdata" || name == "vendor";
        let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_directory && !is_hidden && !entry.path().join("go.mod").is_file() {
            names.push(entry.file_name().into());
        }
    }
    names.sort();
    names
}

/// `a/...` matches `a` too.
fn matches(pattern: &str, path: &str) -> bool {
    let parent = pattern.strip_suffix(WILDCARD).and_then(|rest| rest.strip_suffix('/'));
    matches_whole(pattern, path) || parent.is_some_and(|parent| matches_whole(parent, path))
}

fn matches_whole(pattern: &str, path: &str) -> bool {
    let pieces: Vec<&str> = pattern.split(WILDCARD).collect();
    let [first, middle @ .., last] = &pieces[..] else { return pattern == path };
    let mut rest = path.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    for piece in middle {
        rest = rest.and_then(|rest| Some(rest.split_once(piece)?.1));
    }
    rest.is_some()
}

fn has_package(dir: &Path) -> bool {
    let files = files::source_paths(dir, constraints::suits).unwrap_or_default();
    files.iter().any(|file| is_built(file))
}

/// A file that cannot be read, or whose constraint is malformed, counts, so that it is reported.
fn is_built(file: &Path) -> bool {
    let source = files::read_path(file).unwrap_or_default();
    Constraint::of(&source).map_or(true, |constraint| constraint.holds)
}
