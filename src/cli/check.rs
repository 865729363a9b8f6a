//! `gol check`: reports the errors of any number of programs and packages.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use gol::check::Checker;
use gol::load::tests::{Target, WILDCARD};
use gol::load::{Environment, Input, Package, Unit, paths, unit};
use gol::source::SourceMap;
use gol::syntax::NodeIds;
use rustc_hash::FxHashSet;

use super::build::Build;
use super::output::{Reported, fail, report};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    build: Build,
    /// Take CODE in place of a file
    #[arg(short = 'e', long = "eval", value_name = "CODE", allow_hyphen_values = true)]
    code: Option<OsString>,
    /// Files, directories, patterns such as ./... or - for standard input
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath)]
    #[arg(required_unless_present = "code", conflicts_with = "code")]
    paths: Vec<PathBuf>,
}

impl Check {
    pub fn run(&self) -> Result<(), Reported> {
        let mut context = self.build.context();
        let mut outcome = Ok(());
        // Each package that imports a faulty one meets its errors.
        let mut reported = FxHashSet::default();
        // These have been checked for a package that imports them.
        let mut imported = FxHashSet::default();

        for unit in self.units(&context.environment)? {
            if let Unit::Program(Input::Path(dir)) = &unit
                && imported.contains(&paths::as_the_shell_names(dir))
            {
                continue;
            }
            let mut checker = Checker::new(SourceMap::new(), NodeIds::default());
            checker.go_tree = context.go_tree.clone();
            if self.code.is_some() {
                checker.show_last_value();
            }
            let (packages, mut errors) =
                unit.load(&context, &mut checker.sources, &mut checker.node_ids);
            if errors.is_empty() {
                let dependencies = packages.iter().rev().skip(1);
                imported.extend(
                    dependencies.filter_map(|package| directory(package, &checker.sources)),
                );
                errors = checker.check_program(packages).err().unwrap_or_default();
            }
            context.go_tree = checker.go_tree;

            if !errors.is_empty() {
                errors.retain(|error| {
                    let place = checker.sources.position(error.span);
                    let file = checker.sources.file(error.span).and_then(|file| file.path.clone());
                    reported.insert((file, place.line, place.column, error.title.clone()))
                });
                outcome = Err(report(&errors, &checker.sources));
            }
        }
        outcome
    }

    fn units(&self, environment: &Environment) -> Result<Vec<Unit>, Reported> {
        if let Some(code) = self.code.clone() {
            let input = Input::Text { name: "-e".to_owned(), text: code.into_vec() };
            return Ok(vec![Unit::Program(input)]);
        }

        let mut units = Vec::new();
        let mut files = Vec::new();
        for path in &self.paths {
            let text = path.to_string_lossy();
            if text == "-" {
                units.push(Unit::Program(Input::Stdin));
            } else if path.is_dir() {
                units.extend(Unit::in_directory(path, environment));
            } else if text.contains(WILDCARD) && !path.exists() {
                let targets = Target::matching(&text, environment);
                if targets.is_empty() {
                    return Err(fail(format!("{text} matches no packages")));
                }
                let dirs = targets.iter().map(Target::directory);
                // One that has only tests has nothing to check.
                let dirs = dirs.filter(|dir| !unit::built_files(dir, environment).is_empty());
                units.extend(dirs.flat_map(|dir| Unit::in_directory(dir, environment)));
            } else {
                files.push(path.clone());
            }
        }
        units.extend(Unit::of_files(files, environment));
        Ok(units)
    }
}

fn directory(package: &Package, sources: &SourceMap) -> Option<PathBuf> {
    let file = sources.file(package.files.first()?.span)?.path.as_deref()?;
    Some(Path::new(file).parent()?.to_owned())
}
