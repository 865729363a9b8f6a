//! Loads a package with its tests, and writes the `main` that runs them.

mod cover;
mod example;
mod harness;
mod scripts;
mod target;

use std::fs;
use std::path::{Path, PathBuf};

use cover::Counters;
pub use cover::{Coverage, Mode};
use harness::Harness;
use rustc_hash::FxHashSet;
pub(super) use scripts::stands_apart;
pub(super) use target::is_built;
pub use target::{Target, WILDCARD};

use super::files;
use super::loader::Loader;
use super::modules::Location;
use super::{Context, Origin, Package, constraints, library, missing, paths, tree};
use crate::diagnostics::{self, Diagnostic};
use crate::source::{SourceMap, Span};
use crate::syntax::NodeIds;
use crate::syntax::ast::{File, GoVersion, Import};

/// What Go calls the package of files that were named one by one.
const NAMED_FILES: &str = "command-line-arguments";
/// The package of a script and its test.
const SCRIPT: &str = "main";

/// Whether it is the path that gol gives to a harness, or to tests that no module has an import path for.
pub fn is_made_up(path: &str) -> bool {
    path == NAMED_FILES || path.starts_with("_/") || path.starts_with('!')
}

#[derive(Default)]
pub struct Suite {
    /// The import path of the package under test, or the file of a script.
    pub path: String,
    /// Empty if there are no test files.
    pub packages: Vec<Package>,
    /// The tests, fuzz tests and examples that would run.
    pub names: Vec<String>,
    /// A line for each block whose coverage is measured, which is that of a profile but for the count.
    pub blocks: String,
    pub errors: Vec<Diagnostic>,
}

/// The program that it writes sets `PWD`, if that is given.
pub fn load(
    target: &Target,
    context: &Context,
    pwd: Option<&Path>,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Suite {
    let mut loader = context.loader(sources, ids);
    let (path, files) = loader.target_files(target);

    let sources = &*loader.reader.sources;
    let has_tests = files.iter().any(|file| is_test(file, sources));
    let is_script = matches!(target, Target::Script(_));
    let (external, internal): (Vec<File>, Vec<File>) = files.into_iter().partition(|file| {
        let has_test_name = file.package.is_some_and(|name| name.name.as_str().ends_with("_test"));
        has_test_name && is_test(file, sources) && !is_script
    });
    if !is_script {
        loader.reader.errors.extend(files::mixed_packages(&internal));
        loader.reader.errors.extend(files::mixed_packages(&external));
    }

    let mut suite = Suite { path, ..Suite::default() };
    let tested = if is_script { SCRIPT } else { &suite.path };
    if !has_tests {
        loader.packages.push(Package::new(tested, Origin::Program, internal));
    } else if loader.reader.errors.is_empty() {
        suite.names = loader.add_tests(tested, is_script, internal, external);
        let build_info = loader.build_info(matches!(target, Target::Directory(_)), ".test");
        loader.packages.last_mut().expect("the tests have a main").build_info = build_info;
    }

    let mut first = Vec::new();
    if let Some(coverage) = &context.coverage {
        let mut counters = Counters::default();
        for package in &mut loader.packages {
            counters.add_to(package, package.path == tested, coverage, &mut loader.reader);
        }
        first.push(loader.written(cover::PACKAGE, counters.source(coverage.mode)));
        suite.blocks = counters.blocks;
    }
    if has_tests {
        let prelude = harness::prelude(&suite, pwd, context.coverage.as_ref());
        first.push(loader.written("!testinit", prelude));
        suite.packages = first.into_iter().chain(loader.packages).collect();
    }
    Suite { errors: diagnostics::capped(loader.reader.errors), ..suite }
}

fn is_test(file: &File, sources: &SourceMap) -> bool {
    constraints::is_test(sources.position(file.span).file)
}

impl Loader<'_> {
    /// The import path of the target, and its files.
    fn target_files(&mut self, target: &Target) -> (String, Vec<File>) {
        match target {
            Target::Files(named) => {
                let files = self.named_files(named);
                self.heed_requirements(&files);
                let is_script = scripts::stands_apart(&named[0], &self.reader.environment);
                let is_alone = is_script && named.len() == 1;
                (
                    if is_alone { paths::shown_name(&named[0]) } else { NAMED_FILES.to_owned() },
                    files,
                )
            }
            Target::Script(test) => {
                let subject = scripts::subject_of(test, &self.reader.environment);
                let named = Vec::from_iter(subject.into_iter().chain([test.clone()]));
                let files = self.named_files(&named);
                self.heed_requirements(&files);
                (paths::shown_name(&named[0]), files)
            }
            Target::Directory(dir) => {
                let project = self.start_in(dir);
                let version = project.version();
                let path = project.import_path().unwrap_or_else(|| {
                    format!("_{}", fs::canonicalize(dir).as_ref().unwrap_or(dir).display())
                });
                let mut path = path.replace(|character| !Import::allows(character), "_");
                if let Some(standard) = tree::standard_path(&path) {
                    path = standard.to_owned();
                    self.is_in_go_tree = true;
                }
                if let Some(error) = self.clash_with_standard(&path) {
                    self.reader.errors.push(error);
                    return (path, Vec::new());
                }
                let files = self.package_files(dir, version);
                self.heed_requirements(&files);
                (path, files)
            }
            Target::Imported { path, dir } => {
                self.start_beside(Path::new("."));
                self.heed_requirements(&[]);

                let import = Import { name: None, path: path.clone(), path_span: Span::default() };
                let mut files = Vec::new();
                match self.locate(&import) {
                    Ok(Some(Location { version, .. })) => files = self.package_files(dir, version),
                    Ok(None) => {}
                    Err(error) => self.reader.errors.push(*error),
                }
                (path.clone(), files)
            }
        }
    }

    /// The error for a package under test whose path would lead an import to another package.
    fn clash_with_standard(&self, path: &str) -> Option<Diagnostic> {
        if self.is_in_go_tree {
            let title = format!("package {path} is built in: gol does not use this source");
            return library::is_built_in(path).then(|| Diagnostic::new(Span::default(), title));
        }
        missing::is_standard(path).then(|| {
            let title = format!("ambiguous import: {path} is also a standard package");
            let hint = "give the module another path in go.mod, such as example.com/name";
            Diagnostic::new(Span::default(), title).with_hint(hint)
        })
    }

    /// The files of `dir`, but for scripts and their tests.
    fn package_files(&mut self, dir: &Path, version: GoVersion) -> Vec<File> {
        let (apart, members) = scripts::apart_and_members(dir, &self.reader.environment);
        if members.is_empty() && !apart.is_empty() {
            return Vec::new();
        }
        let apart: FxHashSet<PathBuf> = apart.into_iter().collect();
        let is_member = |name: &str| constraints::suits(name) && !apart.contains(&dir.join(name));
        self.reader.members(dir, is_member, version, Span::default())
    }

    /// Adds the package with its `internal` tests, the package of its `external` ones, and the
    /// `main` that runs them. Returns the names for [`Suite::names`].
    fn add_tests(
        &mut self,
        path: &str,
        is_script: bool,
        mut internal: Vec<File>,
        mut external: Vec<File>,
    ) -> Vec<String> {
        let mut origin = Origin::Program;
        if self.is_in_go_tree {
            origin = Origin::GoTreeUnderTest;
            self.reader.adapt_to_gol(path, &mut internal);
            self.reader.adapt_to_gol(&format!("{path}_test"), &mut external);
        }

        // The tests' settings override the package's.
        let mut defaults = self.godebug_defaults();
        let (tests, others): (Vec<&File>, Vec<&File>) =
            internal.iter().partition(|file| is_test(file, self.reader.sources));
        for group in [others, tests, external.iter().collect()] {
            defaults.amend(group, &mut self.reader.errors);
        }

        let mut harness = Harness::default();
        if is_script {
            harness.collect(path, &internal, &mut self.reader);
            self.add_script_tests(path, internal);
        } else if !internal.is_empty() {
            harness.collect(path, &internal, &mut self.reader);
            let import = Import { name: None, path: path.to_owned(), path_span: Span::default() };
            self.add(import, origin, internal, None);
        }
        if !external.is_empty() {
            harness.collect(&format!("{path}_test"), &external, &mut self.reader);
            self.add_external_tests(path, origin, external);
        }

        let main = self.written("!testmain", harness.main());
        self.packages.push(Package { godebug: defaults.text(), ..main });
        harness.names
    }

    /// A package of gol's own making, which may import anything. Packages that do not depend
    /// on each other are initialised in the order of their paths, and `!` comes first.
    fn written(&mut self, path: &str, text: String) -> Package {
        let name = path.trim_matches(['!', '_']);
        let file = self.reader.lone_file(format!("_{name}.go"), Path::new("."), Ok(text.into()));
        Package::new(path, Origin::Harness, file.into_iter().collect())
    }
}
