//! `vendor/`, and its `modules.txt`, which records the manifests that it was made from:
//!
//! ```text
//! # example.com/yaml v1.2.0 => ../yaml     a module, and what replaced it
//! ## explicit; go 1.21                     a main module requires it; its `go` line
//! example.com/yaml/parser                  one of its packages
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::dependencies::MainModules;
use super::manifest::{self, Manifest, ModuleVersion, Replacement, Requirement};
use crate::diagnostics::Diagnostic;
use crate::load::{Environment, paths};
use crate::source::Span;
use crate::syntax::ast::GoVersion;

/// Since this version, Go builds from `vendor/` unasked, and `modules.txt` is a full record.
const FIRST_AUTOMATIC_VERSION: GoVersion = GoVersion(14);
/// Since this one, a package counts only if `modules.txt` lists it.
const FIRST_STRICT_VERSION: GoVersion = GoVersion(23);

#[derive(Default)]
pub struct Vendor {
    /// Absolute.
    pub dir: PathBuf,
    /// Whether all dependencies come from here. If not, it only has copies of published versions.
    pub is_in_force: bool,
    /// Whether it has only the packages that it lists.
    pub is_strict: bool,
    is_for_workspace: bool,
    modules: Vec<Vendored>,
    /// The index in `modules` of each package's module.
    packages: FxHashMap<String, usize>,
    replacements: Vec<Replacement>,
}

pub struct Vendored {
    pub module: ModuleVersion,
    pub go: GoVersion,
    is_explicit: bool,
}

impl Vendor {
    /// Reads the directory beside `top`, the workspace's manifest or the only main module's.
    pub fn beside(top: &Manifest, in_workspace: bool, environment: &Environment) -> Option<Vendor> {
        let dir = top.dir.join("vendor");
        if !dir.is_dir() {
            return None;
        }

        let list = fs::read(dir.join("modules.txt")).unwrap_or_default();
        let is_strict = top.version() >= FIRST_STRICT_VERSION;
        let mut vendor = Vendor { dir, is_strict, ..Vendor::default() };
        vendor.parse(&String::from_utf8_lossy(&list), &top.dir);

        let is_automatic = top.go.is_some_and(|(version, _)| version >= FIRST_AUTOMATIC_VERSION);
        vendor.is_in_force = match environment.mod_flag() {
            Some(mode) => mode == "vendor",
            None => is_automatic && vendor.is_for_workspace == in_workspace,
        };
        Some(vendor)
    }

    /// The module that `modules.txt` gives a package.
    pub fn module_of(&self, package: &str) -> Option<&Vendored> {
        self.packages.get(package).map(|&index| &self.modules[index])
    }

    /// Says where it disagrees with the manifests, in which case its code may not be what they name.
    pub fn disagreements(&self, main: &MainModules) -> Vec<Diagnostic> {
        let is_full_record =
            main.workspace.is_some() || main.modules[0].version() >= FIRST_AUTOMATIC_VERSION;
        let mut problems = self.unrecorded_requirements(main, is_full_record);
        problems.extend(self.unrecorded_replacements(main, is_full_record));
        problems.extend(self.stale_records(main).into_iter().map(|text| (Span::default(), text)));

        let command = if main.workspace.is_some() { "go work vendor" } else { "go mod vendor" };
        let list = paths::shown_name(&paths::shortened(&self.dir.join("modules.txt")));
        let diagnostic = |(span, problem)| {
            Diagnostic::new(span, format!("inconsistent vendoring: {list} {problem}"))
                .with_hint(format!("run `{command}`"))
        };
        problems.into_iter().map(diagnostic).collect()
    }

    fn unrecorded_requirements(
        &self,
        main: &MainModules,
        is_full_record: bool,
    ) -> Vec<(Span, String)> {
        let problem = |Requirement { module, span }: &Requirement| {
            let same_path = || self.modules.iter().filter(|entry| entry.module.path == module.path);
            let text = match same_path().find(|entry| entry.module == *module) {
                Some(entry) if entry.is_explicit || !is_full_record => return None,
                Some(_) => format!("does not mark {module} as explicit"),
                None => match same_path().next() {
                    Some(other) => format!("has {}, not v{}", other.module, module.version),
                    None if is_full_record => format!("does not have {module}"),
                    None => return None,
                },
            };
            Some((*span, text))
        };
        main.modules.iter().flat_map(|manifest| &manifest.requires).filter_map(problem).collect()
    }

    fn unrecorded_replacements(
        &self,
        main: &MainModules,
        is_full_record: bool,
    ) -> Vec<(Span, String)> {
        let problem = |Replacement { path, version, .. }: &Replacement| {
            // Nothing replaces a main module.
            if version.is_none() && main.modules.iter().any(|manifest| manifest.path == *path) {
                return None;
            }
            let wanted = main.replacement(path, version.as_ref()).ok()??;
            let mut records = self.replacements.iter();
            let text = match records.find(|line| line.path == *path && line.version == *version) {
                Some(recorded) if recorded.target == wanted.target => return None,
                Some(recorded) => {
                    format!("replaces {path} by {}, not {}", recorded.target, wanted.target)
                }
                None if is_full_record => format!("does not replace {path}"),
                None => return None,
            };
            Some((wanted.span, text))
        };
        main.replacements().filter_map(problem).collect()
    }

    /// What it records and the manifests do not say. Another version of a required module is reported
    /// at the requirement.
    fn stale_records(&self, main: &MainModules) -> Vec<String> {
        let mut problems = Vec::new();
        let mut providers: Vec<usize> = self.packages.values().copied().collect();
        providers.sort_unstable();
        providers.dedup();
        for index in providers {
            let Vendored { module, is_explicit, .. } = &self.modules[index];
            let mut requirements = main.modules.iter().flat_map(|manifest| &manifest.requires);
            if *is_explicit && !requirements.any(|line| line.module.path == module.path) {
                problems.push(format!("has {module}, which is not required"));
            }
        }

        for Replacement { path, version, .. } in &self.replacements {
            if let Ok(None) = main.replacement(path, version.as_ref()) {
                problems.push(format!("replaces {path}, which is not replaced"));
            }
        }
        problems
    }

    /// Like Go, it passes over lines that it does not understand.
    fn parse(&mut self, list: &str, base: &Path) {
        let mut current = None;
        for line in list.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            match (&words[..], current) {
                (["#", entry @ ..], _) => current = self.add_entry(entry, base),
                (["##", ..], _) => line["##".len()..]
                    .split(';')
                    .for_each(|note| self.add_note(note.trim(), current)),
                (&[package], Some(index)) => _ = self.packages.insert(package.to_owned(), index),
                _ => {}
            }
        }
    }

    /// Returns the index of the module, if the entry names a version of one.
    fn add_entry(&mut self, words: &[&str], base: &Path) -> Option<usize> {
        self.replacements.extend(Replacement::parse(words, base, Span::default()));

        let [path, version, ..] = words else { return None };
        let module = ModuleVersion::parse(path, version).ok()?;
        self.modules.push(Vendored { module, go: manifest::UNSTATED_VERSION, is_explicit: false });
        Some(self.modules.len() - 1)
    }

    fn add_note(&mut self, note: &str, module: Option<usize>) {
        let go = note.strip_prefix("go ").and_then(manifest::language_version);
        match (note, go, module) {
            ("workspace", _, _) => self.is_for_workspace = true,
            ("explicit", _, Some(index)) => self.modules[index].is_explicit = true,
            (_, Some(go), Some(index)) => self.modules[index].go = go,
            _ => {}
        }
    }
}
