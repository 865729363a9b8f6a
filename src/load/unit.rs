//! Which files are checked together, when the user names several or an editor opens one.
//!
//! A directory need not be a package. It may hold scripts, or lone programs that each have a `main`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::{self, Reader};
use super::modules::Project;
use super::tests::{self, Target};
use super::{Context, Environment, Input, Package, constraints, paths};
use crate::diagnostics::Diagnostic;
use crate::source::SourceMap;
use crate::syntax::{NodeIds, outline};

pub enum Unit {
    /// What `gol run` could be given.
    Program(Input),
    /// Some files of one directory, which make a package.
    Files(Vec<PathBuf>),
    /// Tests, with what they test.
    Tests(Target),
}

/// What a file's tokens say of it, whether it parses or not.
struct Member {
    path: PathBuf,
    /// None in a script.
    package: Option<String>,
    has_main: bool,
}

impl Member {
    fn read(path: PathBuf, environment: &Environment) -> Member {
        let bytes = environment.read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches(files::BYTE_ORDER_MARK);
        let package = outline::package_name(text).map(str::to_owned);
        let has_main = package.as_deref() == Some("main") && outline::declares_main(text);
        Member { path, package, has_main }
    }

    fn alone(self) -> Unit {
        Unit::Program(Input::Path(paths::shown_name(&self.path).into()))
    }
}

fn is_one_package(members: &[Member]) -> bool {
    members.iter().all(|member| member.package.is_some())
        && members.iter().filter(|member| member.has_main).count() <= 1
}

fn members_of(dir: &Path, environment: &Environment) -> Vec<Member> {
    let files = built_files(dir, environment);
    files.into_iter().map(|path| Member::read(path, environment)).collect()
}

/// The source files in `dir` that build constraints admit, without the tests.
pub fn built_files(dir: &Path, environment: &Environment) -> Vec<PathBuf> {
    let mut files = files::source_paths(dir, constraints::is_source).unwrap_or_default();
    files.retain(|file| tests::is_built(file, environment));
    files
}

/// That of the package in `dir`, if it is in a module.
pub fn import_path(dir: &Path, environment: &Environment) -> Option<String> {
    let mut sources = SourceMap::new();
    let mut ids = NodeIds::default();
    Project::around(dir, &mut Reader::new(environment.clone(), &mut sources, &mut ids))
        .import_path()
}

impl Unit {
    /// The package in `dir`, or else its scripts and programs.
    pub fn in_directory(dir: &Path, environment: &Environment) -> Vec<Unit> {
        let members = members_of(dir, environment);
        if is_one_package(&members) {
            vec![Unit::Program(Input::Path(dir.to_owned()))]
        } else {
            Unit::of_members(members)
        }
    }

    /// A test brings what it tests.
    pub fn of_files(files: Vec<PathBuf>, environment: &Environment) -> Vec<Unit> {
        let (tests, others): (Vec<PathBuf>, Vec<PathBuf>) =
            files.into_iter().partition(|file| constraints::is_test(&file.to_string_lossy()));

        let mut targets = Vec::from_iter(tests.iter().map(|test| tested_with(test, environment)));
        targets.dedup();
        let members = others.into_iter().map(|path| Member::read(path, environment));
        let mut units = Unit::of_members(members.collect());
        units.extend(targets.into_iter().map(Unit::Tests));
        units
    }

    /// The one of which `file` is a part.
    pub fn around(file: &Path, environment: &Environment) -> Unit {
        if constraints::is_test(&file.to_string_lossy()) {
            return Unit::Tests(tested_with(file, environment));
        }
        let own = Member::read(file.to_owned(), environment);
        let is_excluded =
            !constraints::is_source(&file.file_name().unwrap_or_default().to_string_lossy())
                || !tests::is_built(file, environment);
        if own.package.is_none() || is_excluded {
            return own.alone();
        }

        let dir = paths::directory_of(file);
        let mut members = members_of(dir, environment);
        if file.exists() && is_one_package(&members) {
            return Unit::Program(Input::Path(dir.to_owned()));
        }
        members.retain(|other| other.package == own.package && other.path != own.path);
        members.insert(0, own);
        Unit::of_members(members).swap_remove(0)
    }

    fn of_members(members: Vec<Member>) -> Vec<Unit> {
        let mut groups = BTreeMap::<_, Vec<Member>>::new();
        for member in members {
            let dir = paths::directory_of(&member.path).to_owned();
            groups.entry((dir, member.package.clone())).or_default().push(member);
        }

        let mut units = Vec::new();
        for group in groups.into_values() {
            if group.len() > 1 && is_one_package(&group) {
                units.push(Unit::Files(group.into_iter().map(|member| member.path).collect()));
            } else {
                units.extend(group.into_iter().map(Member::alone));
            }
        }
        units
    }

    /// As much as could be loaded, and the errors.
    pub fn load(
        &self,
        context: &Context,
        sources: &mut SourceMap,
        ids: &mut NodeIds,
    ) -> (Vec<Package>, Vec<Diagnostic>) {
        let mut loader = context.loader(sources, ids);
        let loaded = match self {
            Unit::Program(input) => loader.load(input),
            Unit::Files(named) => {
                let files = loader.named_files(named);
                loader.load_root(files, false)
            }
            Unit::Tests(target) => {
                let suite = tests::load(target, context, None, sources, ids);
                return (suite.packages, suite.errors);
            }
        };
        match loaded {
            Ok(packages) => (packages, Vec::new()),
            Err(errors) => (loader.packages, errors),
        }
    }
}

fn tested_with(test: &Path, environment: &Environment) -> Target {
    if tests::stands_apart(test, environment) {
        return Target::Script(test.to_owned());
    }
    let dir = paths::directory_of(test);
    let mut members = members_of(dir, environment);
    members.retain(|member| !tests::stands_apart(&member.path, environment));
    if test.exists() && is_one_package(&members) {
        Target::Directory(dir.to_owned())
    } else {
        Target::Files(vec![test.to_owned()])
    }
}
