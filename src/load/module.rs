//! `go.mod` and `vendor/`: which directory holds the package of an import path. Nothing is downloaded.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, Reader};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::GoVersion;

/// The version that Go assumes for a module that states none.
const UNSTATED_VERSION: GoVersion = GoVersion(16);

/// The main module.
pub struct Module {
    pub version: GoVersion,
    /// The import path of the directory in which the search for `go.mod` began.
    pub root_package: String,
    dir: PathBuf,
    /// The modules on disk, the longest paths first: this one, those it replaces, those it vendors.
    trees: Vec<Tree>,
    required: Vec<String>,
}

struct Tree {
    path: String,
    dir: PathBuf,
    version: GoVersion,
}

impl Module {
    /// Reads the nearest `go.mod` at or above `start`.
    pub fn around(start: &Path, reader: &mut Reader) -> Option<Module> {
        let start = fs::canonicalize(start).ok()?;
        let dir = start.ancestors().find(|dir| dir.join("go.mod").is_file())?;
        let below =
            start.strip_prefix(dir).ok()?.iter().map(|element| format!("/{}", element.display()));
        let dir = from_working_directory(dir);
        let manifest = Manifest::read(&dir, reader)?;
        let mut trees =
            vec![Tree { path: manifest.path.clone(), dir: dir.clone(), version: manifest.version }];
        trees.extend(vendored(&dir.join("vendor")));
        for (path, target) in manifest.replaced {
            let dir: PathBuf = dir.join(target).components().collect();
            let replacement =
                dir.join("go.mod").is_file().then(|| Manifest::read(&dir, reader)).flatten();
            trees.push(Tree {
                path,
                dir,
                version: replacement.map_or(UNSTATED_VERSION, |other| other.version),
            });
        }
        trees.sort_by_key(|tree| std::cmp::Reverse(tree.path.len()));
        let root_package = manifest.path + &below.collect::<String>();
        Some(Module {
            version: manifest.version,
            root_package,
            dir,
            trees,
            required: manifest.required,
        })
    }

    /// The directory and language version of the package at `path`, or advice on how to get it.
    pub fn locate(&self, path: &str) -> Result<(PathBuf, GoVersion), String> {
        let candidates = self
            .trees
            .iter()
            .filter_map(|tree| Some((tree.dir.join(subpath(&tree.path, path)?), tree.version)));
        let vendored = (self.dir.join("vendor").join(path), UNSTATED_VERSION);
        if let Some(found) = candidates.clone().chain([vendored]).find(|(dir, _)| dir.is_dir()) {
            return Ok(found);
        }
        let required = self.required.iter().find(|module| subpath(module, path).is_some());
        Err(match (candidates.clone().next(), required) {
            (Some((dir, _)), _) => format!("there is no directory {}", dir.display()),
            (None, Some(module)) => format!(
                "gol downloads nothing: run `go mod vendor`, or add `replace {module} => ../its/directory` to go.mod"
            ),
            (None, None) => "no module in go.mod provides it: put it in vendor/, or point a `replace` line at it".into(),
        })
    }
}

/// What is left of `path` below `parent`: nothing if they are the same.
pub fn subpath<'a>(parent: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(parent)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Shortens the names that errors and tracebacks show.
fn from_working_directory(dir: &Path) -> PathBuf {
    let relative = std::env::current_dir()
        .ok()
        .and_then(|current| Some(Path::new(".").join(dir.strip_prefix(current).ok()?)));
    relative.unwrap_or_else(|| dir.to_owned())
}

/// The modules in `modules.txt`, where `# path version` may be followed by `## explicit; go 1.N`.
fn vendored(vendor: &Path) -> Vec<Tree> {
    let mut trees: Vec<Tree> = Vec::new();
    for line in fs::read_to_string(vendor.join("modules.txt")).unwrap_or_default().lines() {
        match (&line.split_whitespace().collect::<Vec<_>>()[..], trees.last_mut()) {
            (["#", path, ..], _) => {
                trees.push(Tree {
                    path: (*path).to_owned(),
                    dir: vendor.join(path),
                    version: UNSTATED_VERSION,
                });
            }
            (["##", .., "go", version], Some(tree)) => {
                tree.version = language_version(version).unwrap_or(tree.version)
            }
            _ => {}
        }
    }
    trees
}

/// The 21 of `1.21`, `1.21.3` or `1.21rc1`.
fn language_version(release: &str) -> Option<GoVersion> {
    release
        .strip_prefix("1.")?
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
        .map(GoVersion)
}

/// What gol uses of a `go.mod`.
struct Manifest {
    path: String,
    version: GoVersion,
    required: Vec<String>,
    /// Module paths, and the directories that stand in for them.
    replaced: Vec<(String, String)>,
}

impl Manifest {
    fn read(dir: &Path, reader: &mut Reader) -> Option<Manifest> {
        let file = dir.join("go.mod");
        let span = reader.text(files::shown_name(&file), files::read_path(&file))?;
        let mut manifest = Manifest {
            path: String::new(),
            version: UNSTATED_VERSION,
            required: vec![],
            replaced: vec![],
        };
        let mut block = None;
        let mut start = span.start;
        for line in reader.sources.text(span).split_inclusive('\n') {
            let line_span = Span::new(start, start + line.len() as u32);
            start = line_span.end;
            match (&block, &words(line)[..]) {
                (_, []) => {}
                (None, [verb, "("]) => block = Some(*verb),
                (Some(_), [")"]) => block = None,
                (Some(verb), arguments) | (None, [verb, arguments @ ..]) => {
                    reader.errors.extend(
                        manifest
                            .apply(verb, arguments)
                            .err()
                            .map(|title| Diagnostic::new(line_span, title)),
                    );
                }
            }
        }
        if manifest.path.is_empty() {
            let error = Diagnostic::new(span, "go.mod does not name its module");
            reader
                .errors
                .push(error.with_hint("start it with a line like `module example.com/name`"));
        }
        Some(manifest)
    }

    fn apply(&mut self, verb: &str, arguments: &[&str]) -> Result<(), String> {
        match (verb, arguments) {
            ("module", &[path]) => self.path = path.to_owned(),
            ("go", &[release]) => {
                self.version = language_version(release)
                    .ok_or_else(|| format!("invalid Go version {release}"))?;
                if self.version > GoVersion::LATEST {
                    return Err(format!(
                        "this module needs Go {release}, and gol runs Go 1.{}",
                        GoVersion::LATEST.0
                    ));
                }
            }
            ("require", &[path, _]) => self.required.push(path.to_owned()),
            ("replace", &([path, "=>", dir] | [path, _, "=>", dir])) => {
                self.replaced.push((path.into(), dir.into()))
            }
            // A replacement with a version is another module, which only vendor/ can supply.
            ("replace", [_, .., "=>", _, _]) | (_, ["()"]) => {}
            ("module" | "go" | "require" | "replace", _) => {
                return Err(format!("malformed {verb} line in go.mod"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The words of a line before any comment. Quotes keep a word with spaces together.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with("//") {
        let (word, after) = match rest.strip_prefix(['"', '`']) {
            Some(quoted) => quoted.split_once(&rest[..1]).unwrap_or((quoted, "")),
            None if rest.starts_with("()") => rest.split_at(2),
            None if rest.starts_with('(') => rest.split_at(1),
            None => {
                let word =
                    rest.split(|c: char| c.is_whitespace() || c == '(').next().unwrap_or(rest);
                rest.split_at(word.find("//").unwrap_or(word.len()))
            }
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}
