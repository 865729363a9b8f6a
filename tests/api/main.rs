//! Compares each built-in package with Go's, as the files `api/go1*.txt` of Go's tree record it. They have
//! a line, a *feature*, for each name with its type, and for each constant with its value.
//!
//! `lacking.txt` lists what gol does not have. The tests are ignored where there is no Go tree.

#[path = "../support/mod.rs"]
mod support;

mod probe;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use gol::check::Checker;
use gol::load::library::Index;
use gol::load::tree::GoTree;
use gol::load::{self, Input};
use gol_library::{PACKAGES, Package};
use libtest_mimic::{Arguments, Failed, Trial};

const LACKING: &str = include_str!("lacking.txt");

fn main() {
    let folder = api_folder();
    let is_public = |package: &&Package| !package.path.starts_with("internal/");
    // The api files pass over `unsafe`, which is part of the language.
    let packages = PACKAGES.iter().filter(is_public).filter(|package| package.path != "unsafe");
    let trials = packages.map(|package| {
        let is_ignored = folder.is_none();
        let folder = folder.clone();
        let test = move || compare(package, &folder.ok_or("there is no Go tree")?);
        Trial::test(package.path, test).with_ignored_flag(is_ignored)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

/// A toolchain that the `go` command has downloaded comes without it.
fn api_folder() -> Option<PathBuf> {
    if !support::has_go_tree() {
        return None;
    }
    let folder = GoTree::default().source_dir().ok()?.with_file_name("api");
    folder.is_dir().then_some(folder)
}

fn compare(package: &Package, folder: &Path) -> Result<(), Failed> {
    let features = features(package.path, folder, "go1")?;
    let withdrawn = self::features(package.path, folder, "except")?;
    let mut failures = gol::with_large_stack(|| failures(package.path, &features))?;
    failures.retain(|(feature, _)| !withdrawn.iter().any(|other| other == feature));

    let prefix = format!("{} ", package.path);
    let lists = LACKING.lines().filter_map(|line| line.strip_prefix(&prefix));
    let lacking: Vec<&str> = lists.flat_map(str::split_whitespace).collect();

    let mut problems = Vec::new();
    for (feature, error) in &failures {
        let (name, owner) = probe::name(feature);
        if !lacking.contains(&&*name) && !lacking.contains(&owner) {
            problems.push(format!("{feature}\n    {error}"));
        }
    }
    for &listed in &lacking {
        if !failures.iter().any(|(feature, _)| probe::name(feature).0 == listed) {
            problems.push(format!("{listed} is there: take it out of lacking.txt"));
        }
    }

    let known: BTreeSet<&str> = features.iter().map(|feature| probe::name(feature).1).collect();
    for name in Index::new(package.files, &mut Default::default()).names.into_keys() {
        // Go's lists are of a build without the race detector.
        let is_for_races = package.path == "runtime" && name.starts_with("Race");
        if name.starts_with(char::is_uppercase) && !known.contains(name) && !is_for_races {
            problems.push(format!("Go has no {name}"));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n").into()) }
}

/// Those of the package on linux/amd64, in the files whose names start with `stem`.
fn features(path: &str, folder: &Path, stem: &str) -> Result<Vec<String>, Failed> {
    let prefixes = [format!("pkg {path}, "), format!("pkg {path} (linux-amd64), ")];
    let mut features = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with(stem) {
            continue;
        }
        for line in fs::read_to_string(entry.path())?.lines() {
            let ours = prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
            let current = ours.filter(|feature| !feature.contains("//deprecated"));
            features.extend(current.map(|feature| without_proposal(feature).to_owned()));
        }
    }
    Ok(features.into_iter().collect())
}

/// A line may end with the number of the proposal that added it.
fn without_proposal(line: &str) -> &str {
    let numbered = line.rsplit_once(" #").filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(line, |(feature, _)| feature)
}

/// Checks a script with a line for each feature, and returns those that have an error.
fn failures<'a>(path: &str, features: &'a [String]) -> Vec<(&'a str, String)> {
    let mut script = probe::imports(path);
    for feature in features {
        script += "\n";
        script += &probe::declaration(feature, features);
    }

    let input = Input::Text { name: "api.gol".to_owned(), text: script.into() };
    let mut sources = Default::default();
    let mut ids = Default::default();
    let packages = load::load(&input, &mut sources, &mut ids);
    let mut checker = Checker::new(sources, ids);
    let errors = packages.and_then(|packages| checker.check_program(packages)).err();

    let blame = |error: gol::diagnostics::Diagnostic| {
        let position = checker.sources.position(error.span);
        assert!(position.file == "api.gol" && position.line > 1, "{}", error.title);
        (features[position.line as usize - 2].as_str(), error.title)
    };
    errors.into_iter().flatten().map(blame).collect()
}
