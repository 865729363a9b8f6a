//! Loads a package with its tests, and writes the `main` that runs them.

mod example;
mod harness;

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{self, Reader};
use super::{Loader, Package, constraints};
use crate::diagnostics::{self, Diagnostic};
use crate::source::{SourceMap, Span};
use crate::syntax::NodeIds;
use crate::syntax::ast::{File, GoVersion, Import};
use harness::Harness;

/// What Go calls the package of files that were named one by one.
const NAMED_FILES: &str = "command-line-arguments";

/// What is to be tested.
#[derive(Clone, Debug)]
pub enum Target {
    Directory(PathBuf),
    /// One or more, which make up the whole package.
    Files(Vec<PathBuf>),
}

pub struct Suite {
    /// The import path of the package under test.
    pub path: String,
    /// Empty if there are no test files.
    pub packages: Vec<Package>,
    /// The tests, fuzz tests and examples that would run.
    pub names: Vec<String>,
    pub errors: Vec<Diagnostic>,
}

pub fn load(target: &Target, sources: &mut SourceMap, ids: &mut NodeIds) -> Suite {
    let mut loader = Loader::new(Reader::new(sources, ids));
    loader.root_dir = target.directory().to_owned();
    let (path, files) = loader.target_files(target);
    let is_test =
        |file: &File| constraints::is_test(loader.reader.sources.position(file.span).file);
    let has_tests = files.iter().any(is_test);
    let (external, internal): (Vec<File>, Vec<File>) = files.into_iter().partition(|file| {
        is_test(file) && file.package.is_some_and(|name| name.name.as_str().ends_with("_test"))
    });
    loader
        .reader
        .errors
        .extend([&internal, &external].into_iter().flat_map(|it| files::mixed_packages(it)));

    let mut harness = Harness::default();
    if has_tests && loader.reader.errors.is_empty() {
        loader.add_written("testinit", harness::prelude(&path));
        if !internal.is_empty() {
            harness.collect(&path, &internal, &mut loader.reader);
            loader.seen.insert(path.clone());
            loader.chain.push(Import {
                name: None,
                path: path.clone(),
                path_span: Span::default(),
            });
            loader.add(&path, internal);
            loader.chain.pop();
        }
        if !external.is_empty() {
            let path = format!("{path}_test");
            harness.collect(&path, &external, &mut loader.reader);
            loader.add(&path, external);
        }
        loader.add_written("testmain", harness.main());
    }
    Suite {
        path,
        packages: loader.packages,
        names: harness.names,
        errors: diagnostics::capped(loader.reader.errors),
    }
}

impl Target {
    /// Where its tests run.
    pub fn directory(&self) -> &Path {
        match self {
            Target::Directory(dir) => dir,
            Target::Files(paths) => files::directory_of(&paths[0]),
        }
    }

    /// A lone test file together with the package beside it, if there is one.
    pub fn with_its_package(&self) -> Option<Target> {
        let Target::Files(files) = self else { return None };
        let [test] = &files[..] else { return None };
        let mut files = files::source_paths(self.directory(), constraints::is_source).ok()?;
        (!files.is_empty() && constraints::is_test(&test.to_string_lossy())).then(|| {
            files.push(test.clone());
            Target::Files(files)
        })
    }

    /// The packages at and below `dir`, as for the pattern `dir/...`.
    pub fn all_below(dir: &Path) -> Vec<Target> {
        let has_source =
            files::source_paths(dir, constraints::suits).is_ok_and(|it| !it.is_empty());
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        let mut below: Vec<PathBuf> = entries
            .filter(|entry| {
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_hidden =
                    name.starts_with(['.', '_']) || name == "testdata" || name == "vendor";
                !is_hidden && entry.file_type().is_ok_and(|kind| kind.is_dir())
            })
            .map(|entry| entry.path())
            .filter(|dir| !dir.join("go.mod").exists())
            .collect();
        below.sort();
        let own = has_source.then(|| Target::Directory(dir.to_owned()));
        own.into_iter().chain(below.iter().flat_map(|dir| Target::all_below(dir))).collect()
    }
}

impl Loader<'_> {
    fn target_files(&mut self, target: &Target) -> (String, Vec<File>) {
        match target {
            Target::Files(paths) => {
                let read = |path: &PathBuf| {
                    let (name, dir) = (files::shown_name(path), files::directory_of(path));
                    self.reader.lone_file(name, dir, files::read_path(path))
                };
                (NAMED_FILES.to_owned(), paths.iter().filter_map(read).collect())
            }
            Target::Directory(dir) => {
                let (path, version) = match self.module() {
                    Some(module) => (module.root_package.clone(), module.version),
                    None => {
                        let absolute = fs::canonicalize(dir).unwrap_or_else(|_| dir.clone());
                        (format!("_{}", absolute.display()), GoVersion::LATEST)
                    }
                };
                let path = path.replace(|character| !Import::allows(character), "_");
                (path, self.reader.members(dir, constraints::suits, version, Span::default()))
            }
        }
    }

    /// Adds a package of gol's own making, which may import anything. Packages that do not depend
    /// on each other are initialised in the order of their paths, and `!` comes first.
    fn add_written(&mut self, name: &str, text: String) {
        let file =
            self.reader.lone_file(format!("_{name}.go"), &self.root_dir, Ok(text.into_bytes()));
        self.packages.push(Package { path: format!("!{name}"), files: file.into_iter().collect() });
    }
}
