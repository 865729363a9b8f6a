//! What the arguments of `gol test` name.

use std::fs;
use std::path::{Path, PathBuf};

use super::scripts;
use crate::diagnostics::Diagnostic;
use crate::load::constraints::{self, Constraint};
use crate::load::files::{self, Reader};
use crate::load::modules::{Project, Reach};
use crate::load::tree::GoTree;
use crate::load::{Context, Environment, library, missing, paths, unit};
use crate::source::{SourceMap, Span};
use crate::syntax::NodeIds;
use crate::syntax::ast::Import;

/// In a pattern, this stands for any text.
pub const WILDCARD: &str = "...";

/// What is to be tested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Directory(PathBuf),
    /// One or more, which make up the whole package.
    Files(Vec<PathBuf>),
    /// A package as the modules of the working directory provide it.
    Imported {
        path: String,
        dir: PathBuf,
    },
    /// A `_test.gol` file that is a script, or is named after one.
    Script(PathBuf),
}

impl Target {
    /// Where its tests run.
    pub fn directory(&self) -> &Path {
        match self {
            Target::Directory(dir) | Target::Imported { dir, .. } => dir,
            Target::Files(files) => paths::directory_of(&files[0]),
            Target::Script(test) => paths::directory_of(test),
        }
    }

    /// Targets that have the same one are the same, however they were named.
    pub fn identity(&self) -> PathBuf {
        let path = match self {
            Target::Directory(dir) | Target::Imported { dir, .. } => dir,
            Target::Files(files) => &files[0],
            Target::Script(test) => test,
        };
        fs::canonicalize(path).unwrap_or_else(|_| path.clone())
    }

    /// Makes the test of each script among its files a target of its own.
    pub fn with_scripts_apart(self, environment: &Environment) -> Vec<Target> {
        match &self {
            Target::Directory(dir) | Target::Imported { dir, .. } => {
                let (mut tests, members) = scripts::apart_and_members(dir, environment);
                tests.retain(|file| constraints::is_test(&file.to_string_lossy()));

                let package = (!members.is_empty() || tests.is_empty()).then_some(self);
                package.into_iter().chain(tests.into_iter().map(Target::Script)).collect()
            }
            Target::Files(files)
                if files.iter().all(|file| scripts::stands_apart(file, environment)) =>
            {
                let alone = |file: &PathBuf| {
                    scripts::test_of(file).map_or(Target::Files(vec![file.clone()]), Target::Script)
                };
                files.iter().map(alone).collect()
            }
            _ => vec![self],
        }
    }

    /// A lone test file together with the package beside it, if there is one.
    pub fn with_its_package(&self, environment: &Environment) -> Option<Target> {
        let Target::Files(files) = self else { return None };
        let [test] = &files[..] else { return None };
        let mut files = unit::built_files(self.directory(), environment);
        files.retain(|file| !scripts::stands_apart(file, environment));
        if files.is_empty() || !constraints::is_test(&test.to_string_lossy()) {
            return None;
        }
        files.push(test.clone());
        Some(Target::Files(files))
    }

    /// The packages whose directories match a pattern such as `./...` or `cmd/go...`.
    pub fn matching(pattern: &str, environment: &Environment) -> Vec<Target> {
        let literal = pattern.split(WILDCARD).next().unwrap_or(pattern);
        let (top, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let top: PathBuf = Path::new(if top.is_empty() { "." } else { top }).components().collect();

        // Errors in the manifests are reported with each package.
        let mut sources = SourceMap::new();
        let mut ids = NodeIds::default();
        let project =
            Project::around(&top, &mut Reader::new(environment.clone(), &mut sources, &mut ids));

        let mut targets = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(below) = pending.pop() {
            if project.ignores(&below) {
                continue;
            }
            let dir: PathBuf = top.join(&below).components().collect();
            pending.extend(subdirectories(&dir).iter().rev().map(|name| below.join(name)));
            if matches(rest, &below.to_string_lossy()) && !built_files(&dir, environment).is_empty()
            {
                targets.push(Target::Directory(dir));
            }
        }
        targets
    }

    /// The packages whose import paths match `pattern`, which need not have a wildcard.
    pub fn imported(
        pattern: &str,
        context: &Context,
        sources: &mut SourceMap,
    ) -> Result<Vec<Target>, Vec<Diagnostic>> {
        if library::is_built_in(pattern) {
            let title = format!("package {pattern} is built into gol, and has no tests to run");
            return Err(vec![Diagnostic::new(Span::default(), title)]);
        }
        if let Some(targets) = Target::standard(pattern) {
            return targets.map_err(|advice| {
                let title = format!("package {pattern} needs Go's source");
                vec![Diagnostic::new(Span::default(), title).with_hint(advice)]
            });
        }

        let mut ids = NodeIds::default();
        let mut loader = context.loader(sources, &mut ids);
        loader.heed_requirements(&[]);

        let mut targets = Vec::new();
        if let Some((start, _)) = pattern.split_once(WILDCARD) {
            let resolver = loader.resolver(Reach::Network);
            let trees = resolver.map(|(resolver, reader)| resolver.trees(start, reader));
            for (top_path, top) in trees.unwrap_or_default() {
                targets.extend(Target::matching_below(&top_path, &top, pattern, context));
            }
        } else {
            let import =
                Import { name: None, path: pattern.to_owned(), path_span: Span::default() };
            let location = loader.locate(&import).map_err(|error| vec![*error])?;
            targets.extend(location.map(|at| Target::Imported { path: import.path, dir: at.dir }));
        }
        if loader.reader.errors.is_empty() { Ok(targets) } else { Err(loader.reader.errors) }
    }

    /// The packages of Go's tree that match, if the pattern is for those. The error says how to get the tree.
    fn standard(pattern: &str) -> Option<Result<Vec<Target>, String>> {
        let is_wanted = |path: &&str| matches(pattern, path) && !library::is_built_in(path);
        let paths: Vec<&str> = missing::go_packages().filter(is_wanted).collect();
        if paths.is_empty() {
            return None;
        }

        let in_tree =
            |root: &Path| paths.iter().map(|path| Target::Directory(root.join(path))).collect();
        Some(GoTree::default().source_dir().map(in_tree).map_err(str::to_owned))
    }

    /// Those at or below `top`, whose own import path is `top_path`.
    fn matching_below(top_path: &str, top: &Path, pattern: &str, context: &Context) -> Vec<Target> {
        let all = Target::matching(&format!("{}/{WILDCARD}", top.display()), &context.environment);
        let imported = |target: Target| {
            let dir = target.directory();
            let path = format!("{top_path}/{}", dir.strip_prefix(top).ok()?.display());
            let path = path.trim_matches('/').to_owned();
            matches(pattern, &path).then(|| Target::Imported { path, dir: paths::shortened(dir) })
        };
        all.into_iter().filter_map(imported).collect()
    }
}

/// The names, in order, of those that can hold packages of the same module.
fn subdirectories(dir: &Path) -> Vec<PathBuf> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_directory && !paths::is_skipped(&name) && !entry.path().join("go.mod").is_file() {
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

/// The sources and tests in `dir` that are for this system.
pub fn built_files(dir: &Path, environment: &Environment) -> Vec<PathBuf> {
    let mut files = files::source_paths(dir, constraints::suits).unwrap_or_default();
    files.retain(|file| is_built(file, environment));
    files
}

/// A file that cannot be read, or whose constraint is malformed, counts, so that it is reported.
pub fn is_built(file: &Path, environment: &Environment) -> bool {
    let source = environment.read(file).unwrap_or_default();
    Constraint::of(&source, &environment.tags()).map_or(true, |constraint| constraint.holds)
}
