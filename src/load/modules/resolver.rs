//! Finds the one module that provides a package.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use semver::Version;

use super::Project;
use super::dependencies::{Dependency, MainModules};
use super::manifest::{self, Manifest, ModuleVersion, Role, UNSTATED_VERSION};
use super::vendor::Vendor;
use crate::diagnostics::Diagnostic;
use crate::load::files::{self, Reader};
use crate::load::{Origin, constraints, missing, paths};
use crate::syntax::ast::{GoVersion, Import};

#[derive(Default)]
pub struct Resolver {
    /// The main modules and the selected dependencies, by path.
    modules: BTreeMap<String, Module>,
    vendor: Option<Vendor>,
    /// What to do about a package that no module provides.
    advice: String,
}

struct Module {
    origin: Origin,
    /// None for a main module, and for one that is only replaced.
    version: Option<Version>,
    /// None if its files are not on this machine.
    dir: Option<PathBuf>,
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
    pub fn new(project: &Project, must_belong: bool, reader: &mut Reader) -> Resolver {
        let Some(top) = project.top() else {
            let advice = "packages outside the standard library are found through a go.mod, and there is none";
            return Resolver { advice: advice.to_owned(), ..Resolver::default() };
        };
        let workspace = project.workspace.as_ref();
        let used = workspace.map(|workspace| used_modules(workspace, reader));
        let modules = used.as_ref().map_or(vec![top], |used| used.iter().collect());
        let main = MainModules { modules, workspace };
        for manifest in workspace.iter().chain(&main.modules) {
            reader.errors.extend(manifest.faults.iter().cloned());
        }

        let mut resolver = Resolver {
            modules: BTreeMap::new(),
            vendor: Vendor::beside(top, workspace.is_some(), &reader.environment),
            advice: "no module in go.mod provides it: `require` one, and vendor it or point a `replace` line at it".to_owned(),
        };
        if let Some(outsider) = project.module.as_ref().filter(|own| !main.has(own)) {
            resolver.advice = format!(
                "go.work does not use the module in {}: add it with `go work use`, or set GOWORK=off",
                paths::shortened(&outsider.dir).display()
            );
            if must_belong {
                reader.errors.push(Diagnostic::new(Default::default(), resolver.advice.clone()));
            }
        }

        match resolver.vendor.as_ref().filter(|vendor| vendor.is_in_force) {
            Some(vendor) => reader.errors.extend(vendor.disagreements(&main)),
            None => {
                for (path, dependency) in main.select(reader) {
                    resolver.modules.insert(path, Module::dependency(dependency, &main));
                }
            }
        }
        for manifest in &main.modules {
            resolver.modules.insert(manifest.path.clone(), Module::main(manifest));
        }
        resolver
    }

    pub fn locate(&self, import: &Import) -> Result<Location, Box<Diagnostic>> {
        let path = import.path.as_str();
        let mut found = Vec::new();
        for (module, below) in self.candidates(path) {
            let Some(top) = &module.dir else { continue };
            let dir = paths::clean(&top.join(below));
            if has_source(&dir) && nested_module(top, &dir).is_none() {
                if let Some(fault) = &module.fault {
                    return Err(fault.clone().into());
                }
                found.push(Location { dir, version: module.go, origin: module.origin });
            }
        }
        found.extend(self.vendored(path, found.is_empty()));
        for location in &mut found {
            location.dir = paths::shortened(&location.dir);
        }

        let error = |title| Err(Diagnostic::new(import.path_span, title).into());
        match &found[..] {
            [] => Err(missing::not_found(import, self.advice_for(path)).into()),
            [only] => manifest::too_new(only.version).map_or_else(|| Ok(found.remove(0)), error),
            [first, second, ..] => error(format!(
                "ambiguous import: {path} is in both {} and {}",
                first.dir.display(),
                second.dir.display()
            )),
        }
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
                selected.dir.is_none() && selected.version.as_ref() == Some(&module.version)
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

    /// Says why the likeliest module does not provide `path`.
    fn advice_for(&self, path: &str) -> String {
        let vendor = self.vendor.as_ref().filter(|vendor| vendor.is_in_force);
        let Some((module, below)) = self.candidates(path).next() else {
            return match vendor {
                Some(vendor) if has_source(&vendor.dir.join(path)) => {
                    "vendor/modules.txt does not list it: run `go mod vendor`".to_owned()
                }
                Some(_) => {
                    "it is not in vendor/: `require` its module, and run `go mod vendor`".to_owned()
                }
                None => self.advice.clone(),
            };
        };
        let Some(top) = &module.dir else {
            let name = path[..path.len() - below.len()].trim_end_matches('/');
            let version = module.version.as_ref().map(|version| format!(" v{version}"));
            return format!(
                "gol downloads nothing, and {name}{} is not here: run `go mod vendor`, \
                 or add `replace {name} => ../its/directory` to go.mod",
                version.unwrap_or_default()
            );
        };

        let dir = paths::clean(&top.join(below));
        let shown = |dir| paths::shortened(dir).display().to_string();
        match nested_module(top, &dir) {
            Some(other) => format!("{} has a go.mod, and so is another module", shown(other)),
            None if dir.is_dir() => format!("there are no Go files in {}", shown(&dir)),
            None => format!("there is no directory {}", shown(&dir)),
        }
    }
}

impl Module {
    fn main(manifest: &Manifest) -> Module {
        Module {
            origin: Origin::Program,
            version: None,
            dir: Some(manifest.dir.clone()),
            go: manifest.version(),
            fault: None,
        }
    }

    fn dependency(Dependency { version, dir, manifest }: Dependency, main: &MainModules) -> Module {
        let fault = manifest.as_ref().and_then(|manifest| {
            manifest.faults.first().cloned().or_else(|| stale_requirement(manifest, main))
        });
        let go = manifest.map_or(UNSTATED_VERSION, |manifest| manifest.version());
        Module { origin: Origin::Dependency, version, dir, go, fault }
    }
}

impl MainModules<'_> {
    fn has(&self, module: &Manifest) -> bool {
        self.modules.iter().any(|main| main.dir == module.dir)
    }
}

/// The error for a go.mod that lists an older version of some module than `dependency` needs.
fn stale_requirement(dependency: &Manifest, main: &MainModules) -> Option<Diagnostic> {
    if main.workspace.is_some() {
        return None;
    }
    main.requirements(dependency).find_map(|needed| {
        let lines = main.modules[0].requires.iter().filter(|line| line.module.path == needed.path);
        let listed = lines.max_by_key(|line| &line.module.version)?;
        (listed.module.version < needed.version).then(|| {
            let title = format!("go.mod is out of date: {} requires {needed}", dependency.path);
            Diagnostic::new(listed.span, title).with_hint("run `go mod tidy`")
        })
    })
}

/// Reads the manifests of the modules that a workspace uses.
fn used_modules(workspace: &Manifest, reader: &mut Reader) -> Vec<Manifest> {
    let mut modules: Vec<Manifest> = Vec::new();
    for (dir, span) in &workspace.uses {
        let file = fs::canonicalize(dir).unwrap_or_default().join("go.mod");
        if !dir.join("go.mod").is_file() {
            let title = format!("there is no go.mod in {}", paths::shortened(dir).display());
            reader.errors.push(Diagnostic::new(*span, title));
            continue;
        }
        let Some(module) = Manifest::read(&file, Role::MainModule, reader) else { continue };

        if modules.iter().any(|other| other.path == module.path) {
            let title = format!("module {} is in the workspace twice", module.path);
            reader.errors.push(Diagnostic::new(*span, title));
        }
        // Before 1.21, a `go` line was only advice.
        if module.version() > workspace.version().max(GoVersion(20)) {
            let title = format!(
                "module {} needs Go {}, and go.work says {}",
                module.path,
                module.version(),
                workspace.version()
            );
            reader.errors.push(Diagnostic::new(*span, title).with_hint("run `go work use`"));
        }
        modules.push(module);
    }
    modules
}

/// `a/b/c`, `a/b` and `a`.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}

/// Whether it has Go files for any system.
fn has_source(dir: &Path) -> bool {
    files::source_paths(dir, constraints::is_go).is_ok_and(|paths| !paths.is_empty())
}

/// The top of another module, if one lies between the module at `top` and its directory `dir`.
fn nested_module<'a>(top: &Path, dir: &'a Path) -> Option<&'a Path> {
    dir.ancestors().take_while(|dir| *dir != top).find(|dir| dir.join("go.mod").is_file())
}
