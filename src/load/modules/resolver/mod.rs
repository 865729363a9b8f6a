//! Finds the one module that provides a package.

mod advice;
mod build_info;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use advice::Advice;
use semver::Version;

use super::cache::{Cache, Part};
use super::checksums::Checksums;
use super::dependencies::{Dependency, MainModules, Reach};
use super::manifest::{self, Manifest, ModuleVersion, Requirement, Role, Target, UNSTATED_VERSION};
use super::vendor::Vendor;
use super::workspace::used_modules;
use super::{Project, Requirements, prefixes};
use crate::diagnostics::Diagnostic;
use crate::load::files::{self, Reader};
use crate::load::{Environment, Origin, constraints, missing, paths};
use crate::source::Span;
use crate::syntax::ast::{GoVersion, Import};

#[derive(Default)]
pub struct Resolver {
    /// The main modules and the selected dependencies, by path.
    modules: BTreeMap<String, Module>,
    vendor: Option<Vendor>,
    cache: Cache,
    /// Whether the selection of versions lacks some manifest, so that no published module can be used.
    pub is_partial: bool,
    /// The lines of a `go.mod` that records the selection, and the versions that it excludes.
    recorded: Vec<Requirement>,
    excluded: Vec<ModuleVersion>,
    advice: Advice,
}

struct Module {
    origin: Origin,
    /// None for a main module, and for one that is only replaced.
    version: Option<Version>,
    source: Target,
    /// None until a package is looked for in it.
    opened: Option<Result<Opened, Box<Diagnostic>>>,
}

/// A module whose files are on the disk.
struct Opened {
    dir: PathBuf,
    go: GoVersion,
    /// Why its packages cannot be used.
    fault: Option<Diagnostic>,
}

/// Where a package is.
pub struct Location {
    pub dir: PathBuf,
    pub version: GoVersion,
    pub origin: Origin,
}

impl Resolver {
    /// If the root package `must_belong` to the project's modules, it sees that it does.
    pub fn new(
        project: &Project,
        must_belong: bool,
        reach: Reach,
        reader: &mut Reader,
    ) -> Resolver {
        let Some(top) = project.top() else {
            let cache = Cache::new(&reader.environment, Checksums::default());
            return Resolver { cache, ..Resolver::default() };
        };
        let workspace = project.workspace.as_ref();
        let used = workspace.map(|workspace| used_modules(workspace, reader));
        let modules = used.as_ref().map_or(vec![top], |used| used.iter().collect());
        let main = MainModules { modules, workspace };
        for manifest in workspace.iter().chain(&main.modules) {
            reader.errors.extend(manifest.faults.iter().cloned());
        }

        let cache = Cache::new(&reader.environment, main.checksums(&reader.environment));
        let mut resolver = Resolver { cache, ..Resolver::default() };
        if top.role == Role::Script {
            resolver.add_dependencies(&main, Reach::Network, reader);
            return resolver;
        }

        resolver.advice = Advice::GoGet;
        if let Some(outsider) = project.module.as_ref().filter(|own| !main.has(own)) {
            let advice = format!(
                "go.work does not use the module in {}: add it with `go work use`, or set GOWORK=off",
                paths::shortened(&outsider.dir).display()
            );
            if must_belong {
                reader.errors.push(Diagnostic::new(Span::default(), advice.clone()));
            }
            resolver.advice = Advice::Other(advice);
        }

        resolver.vendor = Vendor::beside(top, workspace.is_some(), &reader.environment);
        match resolver.vendor.as_ref().filter(|vendor| vendor.is_in_force) {
            Some(vendor) => reader.errors.extend(vendor.disagreements(&main)),
            None => resolver.add_dependencies(&main, reach, reader),
        }
        for manifest in &main.modules {
            resolver.modules.insert(manifest.path.clone(), Module::main(manifest));
        }
        resolver
    }

    fn add_dependencies(&mut self, main: &MainModules, reach: Reach, reader: &mut Reader) {
        let selection = main.select(&self.cache, reach, reader);
        self.is_partial = selection.is_partial;
        for (path, Dependency { version, source }) in selection.dependencies {
            let module = Module { origin: Origin::Dependency, version, source, opened: None };
            self.modules.insert(path, module);
        }

        if let Some(record) = main.record() {
            self.recorded = record.requires.clone();
            self.excluded = record.excludes.clone();
        }
    }

    /// Downloads the modules that could provide the package, if need be.
    pub fn locate(
        &mut self,
        import: &Import,
        reader: &mut Reader,
    ) -> Result<Location, Box<Diagnostic>> {
        let path = import.path.as_str();
        let has_copy = self.vendored(path, true).is_some();
        for prefix in prefixes(path) {
            self.open(prefix, has_copy, reader);
        }

        let mut found = Vec::new();
        let mut failure = None;
        for (module, below) in self.candidates(path) {
            match &module.opened {
                Some(Ok(opened)) => found.extend(opened.package(below, module.origin)?),
                Some(Err(error)) => failure = failure.or(Some(error)),
                None => {}
            }
        }
        found.extend(self.vendored(path, found.is_empty()));
        for location in &mut found {
            location.dir = paths::shortened(&location.dir);
        }

        let error = |title| Err(Diagnostic::new(import.path_span, title).into());
        match (&found[..], failure) {
            ([], Some(error)) => {
                Err(Diagnostic { span: import.path_span, ..*error.clone() }.into())
            }
            ([], None) => Err(missing::not_found(import, self.advice_for(path)).into()),
            ([only], _) => {
                manifest::too_new(only.version).map_or_else(|| Ok(found.remove(0)), error)
            }
            ([first, second, ..], _) => error(format!(
                "ambiguous import: {path} is in both {} and {}",
                first.dir.display(),
                second.dir.display()
            )),
        }
    }

    /// The directories that can hold packages whose paths begin with `start`, each with its own path.
    pub fn trees(&mut self, start: &str, reader: &mut Reader) -> Vec<(String, PathBuf)> {
        let overlaps =
            |path: &&String| path.starts_with(start) || start.starts_with(&format!("{path}/"));
        let paths: Vec<String> = self.modules.keys().filter(overlaps).cloned().collect();

        let mut trees = Vec::new();
        for path in paths {
            self.open(&path, false, reader);
            match &self.modules[&path].opened {
                Some(Ok(opened)) => trees.push((path, opened.dir.clone())),
                Some(Err(error)) => reader.errors.push(*error.clone()),
                None => {}
            }
        }
        trees
    }

    /// Notes the versions from which packages have been read.
    pub fn note_use(&self, requirements: &mut Requirements) {
        for (path, module) in &self.modules {
            if let (Some(version), Some(Ok(_))) = (&module.version, &module.opened) {
                requirements.in_use.insert(path.clone(), version.clone());
            }
        }
    }

    /// The error for a selection that changes a version from which packages have been read.
    pub fn changed_version(&self, requirements: &Requirements) -> Option<Diagnostic> {
        requirements.in_use.iter().find_map(|(path, used)| {
            let selected = self.modules.get(path)?.version.as_ref().filter(|&new| new != used)?;
            let title = format!("this needs {path} v{selected}, and v{used} is already in use");
            Some(Diagnostic::new(Span::default(), title).with_hint(":reset starts afresh"))
        })
    }

    /// Finds the files of the module at `path`, if there is one. A published module is left alone if
    /// `vendor/` `has_copy` of what is wanted from it.
    fn open(&mut self, path: &str, has_copy: bool, reader: &mut Reader) {
        let Some(module) = self.modules.get(path).filter(|module| module.opened.is_none()) else {
            return;
        };
        let dir = match &module.source {
            Target::Directory(dir) => Ok(dir.clone()),
            Target::Module(_) if self.is_partial || has_copy => return,
            Target::Module(source) => self
                .cache
                .fill(&[source], Part::Files)
                .and_then(|()| self.cache.verified(source, Part::Files)),
        };

        let opened = dir.map(|dir| {
            let manifest = Manifest::of_dependency(&dir, reader);
            let fault = manifest.as_ref().and_then(|manifest| self.fault(path, module, manifest));
            let go = manifest.map_or(UNSTATED_VERSION, |manifest| manifest.version());
            Opened { dir, go, fault }
        });
        self.modules.entry(path.to_owned()).and_modify(|module| module.opened = Some(opened));
    }

    /// What is wrong with the `manifest` of the module at `path`.
    fn fault(&self, path: &str, module: &Module, manifest: &Manifest) -> Option<Diagnostic> {
        if let Target::Module(source) = &module.source
            && ![path, &source.path].contains(&manifest.path.as_str())
        {
            let title = format!("{source} declares its path as {}", manifest.path);
            let hint = "require it and import it by that path";
            return Some(Diagnostic::new(Span::default(), title).with_hint(hint));
        }
        manifest.faults.first().cloned().or_else(|| self.stale_requirement(manifest))
    }

    /// The error for a go.mod that lists an older version of some module than `dependency` needs.
    fn stale_requirement(&self, dependency: &Manifest) -> Option<Diagnostic> {
        let needs = dependency.requires.iter().map(|line| &line.module);
        needs.filter(|needed| !self.excluded.contains(needed)).find_map(|needed| {
            let lines = self.recorded.iter().filter(|line| line.module.path == needed.path);
            let listed = lines.max_by_key(|line| &line.module.version)?;
            (listed.module.version < needed.version).then(|| {
                let title = format!("go.mod is out of date: {} requires {needed}", dependency.path);
                Diagnostic::new(listed.span, title).with_hint("run `go mod tidy`")
            })
        })
    }

    /// The modules whose paths begin `path`, the longest first, each with the rest of `path`.
    fn candidates<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a Module, &'a str)> {
        prefixes(path).filter_map(move |prefix| {
            Some((self.modules.get(prefix)?, path[prefix.len()..].trim_start_matches('/')))
        })
    }

    /// A directory that is not in force still serves as a `last_resort`, if it has the selected version.
    fn vendored(&self, path: &str, last_resort: bool) -> Option<Location> {
        let vendor = self.vendor.as_ref()?;
        let listed = vendor.module_of(path);
        let is_selected = |module: &ModuleVersion| {
            self.modules.get(&module.path).is_none_or(|selected| {
                matches!(selected.source, Target::Module(_))
                    && selected.version.as_ref() == Some(&module.version)
            })
        };
        let is_allowed = match listed {
            Some(_) if vendor.is_in_force => true,
            None if vendor.is_in_force => !vendor.is_strict,
            Some(entry) => last_resort && is_selected(&entry.module),
            None => last_resort && self.candidates(path).next().is_none(),
        };

        let dir = vendor.dir.join(path);
        let version = listed.map_or(UNSTATED_VERSION, |entry| entry.go);
        (is_allowed && has_source(&dir)).then_some(Location {
            dir,
            version,
            origin: Origin::Dependency,
        })
    }
}

impl Module {
    fn main(manifest: &Manifest) -> Module {
        let opened = Opened { dir: manifest.dir.clone(), go: manifest.version(), fault: None };
        Module {
            origin: Origin::Program,
            version: None,
            source: Target::Directory(manifest.dir.clone()),
            opened: Some(Ok(opened)),
        }
    }
}

impl Opened {
    /// The package in the directory `below` its top, if it has one there.
    fn package(&self, below: &str, origin: Origin) -> Result<Option<Location>, Box<Diagnostic>> {
        let dir = paths::clean(&self.dir.join(below));
        if !has_source(&dir) || nested_module(&self.dir, &dir).is_some() {
            return Ok(None);
        }
        match &self.fault {
            Some(fault) => Err(fault.clone().into()),
            None => Ok(Some(Location { dir, version: self.go, origin })),
        }
    }
}

impl MainModules<'_> {
    fn has(&self, module: &Manifest) -> bool {
        self.modules.iter().any(|main| main.dir == module.dir)
    }

    /// Where Go would add a missing line by itself, gol does without it.
    fn checksums(&self, environment: &Environment) -> Checksums {
        let on_disk = self.modules.iter().filter(|main| main.role != Role::Script);
        let mut files: Vec<PathBuf> = on_disk.map(|main| main.dir.join("go.sum")).collect();
        files.extend(self.workspace.map(|workspace| workspace.dir.join("go.work.sum")));
        Checksums::read(&files, self.record().is_some() && environment.mod_flag() != Some("mod"))
    }
}

/// Whether it has Go files for any system.
fn has_source(dir: &Path) -> bool {
    files::source_paths(dir, constraints::is_go).is_ok_and(|paths| !paths.is_empty())
}

/// The top of another module, if one lies between the module at `top` and its directory `dir`.
fn nested_module<'a>(top: &Path, dir: &'a Path) -> Option<&'a Path> {
    dir.ancestors().take_while(|dir| *dir != top).find(|dir| dir.join("go.mod").is_file())
}
