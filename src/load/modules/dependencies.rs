//! Chooses the version of each module that the main modules need, and says where its files come from.
//!
//! This is minimal version selection: of the versions that the manifests ask for, the highest wins.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};
use semver::Version;

use super::cache::{Cache, Part};
use super::manifest::{Manifest, ModuleVersion, Replacement, Role, Target};
use crate::diagnostics::Diagnostic;
use crate::load::files::Reader;

/// The manifests whose `replace` and `exclude` lines count.
pub struct MainModules<'a> {
    pub modules: Vec<&'a Manifest>,
    pub workspace: Option<&'a Manifest>,
}

/// Where the manifests of published modules may come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// One that is missing, or fails its check, leaves the selection partial.
    Disk,
    /// One that is missing is downloaded, and any failure is an error.
    Network,
}

pub struct Selection {
    /// By path.
    pub dependencies: BTreeMap<String, Dependency>,
    /// Whether a manifest that was not read could raise a version, or add a module.
    pub is_partial: bool,
}

/// A module that is not one of the main modules.
pub struct Dependency {
    /// None for one that has a `replace` line but that nothing requires.
    pub version: Option<Version>,
    pub source: Target,
}

impl<'a> MainModules<'a> {
    pub fn select(&self, cache: &Cache, reach: Reach, reader: &mut Reader) -> Selection {
        let manifests = FxHashMap::default();
        let mut graph = Graph { main: self, cache, reach, reader, manifests, is_partial: false };
        let selected = match self.record() {
            Some(record) => graph.select_as_recorded(record),
            None => graph.select_afresh(),
        };
        let is_partial = graph.is_partial;

        let mut dependencies = BTreeMap::new();
        for (path, version) in selected {
            let module = ModuleVersion { path, version };
            let source = self.source(&module, reader);
            dependencies.insert(module.path, Dependency { version: Some(module.version), source });
        }
        for Replacement { path, version, .. } in self.replacements() {
            if version.is_none()
                && !dependencies.contains_key(path)
                && let Some(source) = self.substitute(path, None, reader)
            {
                dependencies.insert(path.clone(), Dependency { version: None, source });
            }
        }
        Selection { dependencies, is_partial }
    }

    /// The `go.mod` that records the outcome of the selection. A workspace or a script has none.
    pub fn record(&self) -> Option<&'a Manifest> {
        let first = self.modules.first().copied();
        first.filter(|main| self.workspace.is_none() && main.role == Role::MainModule)
    }

    /// All the `replace` lines, whether or not they apply.
    pub fn replacements(&self) -> impl Iterator<Item = &'a Replacement> {
        self.workspace.iter().chain(&self.modules).flat_map(|manifest| &manifest.replaces)
    }

    /// The line that replaces a module. Those of `go.work` override the modules', and within a file
    /// one that names the version overrides one that names none.
    pub fn replacement(
        &self,
        path: &str,
        version: Option<&Version>,
    ) -> Result<Option<&'a Replacement>, Box<Diagnostic>> {
        let in_file = |manifest: &'a Manifest| {
            let naming = |version: Option<&Version>| -> Vec<&'a Replacement> {
                let lines = manifest.replaces.iter();
                lines.filter(|line| line.path == path && line.version.as_ref() == version).collect()
            };
            let exact = naming(version);
            if exact.is_empty() { naming(None) } else { exact }
        };
        let mut lines = self.workspace.map(in_file).unwrap_or_default();
        if lines.is_empty() {
            lines.extend(self.modules.iter().copied().flat_map(in_file));
        }

        let Some(&first) = lines.first() else { return Ok(None) };
        let Some(other) = lines.iter().find(|other| other.target != first.target) else {
            return Ok(Some(first));
        };
        let title =
            format!("conflicting replacements for {path}: {} and {}", first.target, other.target);
        Err(Diagnostic::new(other.span, title).with_secondary(first.span, "the first").into())
    }

    /// What `manifest` requires, but for the versions that a main module excludes.
    pub fn requirements<'m>(
        &self,
        manifest: &'m Manifest,
    ) -> impl Iterator<Item = &'m ModuleVersion> {
        let required = manifest.requires.iter().map(|requirement| &requirement.module);
        required.filter(|module| !self.modules.iter().any(|main| main.excludes.contains(module)))
    }

    fn source(&self, module: &ModuleVersion, reader: &mut Reader) -> Target {
        let substitute = self.substitute(&module.path, Some(&module.version), reader);
        substitute.unwrap_or_else(|| Target::Module(module.clone()))
    }

    fn substitute(
        &self,
        path: &str,
        version: Option<&Version>,
        reader: &mut Reader,
    ) -> Option<Target> {
        match self.replacement(path, version) {
            Ok(line) => Some(line?.target.clone()),
            Err(conflict) => {
                if !reader.errors.contains(&conflict) {
                    reader.errors.push(*conflict);
                }
                None
            }
        }
    }
}

/// A version for each module's path.
type Versions = BTreeMap<String, Version>;

/// Reads the manifests that requirements lead to.
struct Graph<'a, 'r> {
    main: &'a MainModules<'a>,
    cache: &'a Cache,
    reach: Reach,
    reader: &'a mut Reader<'r>,
    /// Those that have been looked for.
    manifests: FxHashMap<ModuleVersion, Option<Manifest>>,
    is_partial: bool,
}

impl Graph<'_, '_> {
    /// What `record` lists wins. The resolver sees whether that is stale.
    fn select_as_recorded(&mut self, record: &Manifest) -> Versions {
        let listed: Vec<&ModuleVersion> = self.main.requirements(record).collect();
        let roots = listed.iter().map(|&module| (module.clone(), !record.is_complete()));

        let mut selected = self.walk(roots.collect());
        selected.extend(highest(listed.into_iter().cloned()));
        selected
    }

    /// A module's manifest is complete only for the versions that it names. So wherever another
    /// manifest asks for a higher version, that one's requirements count too.
    fn select_afresh(&mut self) -> Versions {
        let mut roots = Vec::new();
        for main in &self.main.modules {
            let required = self.main.requirements(main);
            roots.extend(required.map(|module| (module.clone(), !main.is_complete())));
        }

        // A script names only what it imports. Those modules' lists make its own complete.
        if self.main.workspace.is_none() {
            let below = self.walk(roots.clone()).into_iter();
            roots.extend(below.map(|(path, version)| (ModuleVersion { path, version }, false)));
        }

        loop {
            let selected = self.walk(roots.clone());
            let is_root = |module: &ModuleVersion| roots.iter().any(|(root, _)| root == module);
            let raised = roots.iter().map(|(ModuleVersion { path, .. }, _)| ModuleVersion {
                path: path.clone(),
                version: selected[path].clone(),
            });
            let raised: Vec<_> = raised.filter(|module| !is_root(module)).collect();
            if raised.is_empty() {
                return selected;
            }
            roots.extend(raised.into_iter().map(|module| (module, false)));
        }
    }

    /// Follows requirements from the roots, each of which says whether to go deep. If not, and its
    /// manifest is complete, the modules that it requires count, but their manifests are not read.
    /// It goes a level at a time, so that one run of `go` downloads all that a level lacks.
    fn walk(&mut self, roots: Vec<(ModuleVersion, bool)>) -> Versions {
        let mut required = Vec::new();
        let mut visited = FxHashSet::default();
        let mut pending = roots;
        while !pending.is_empty() {
            let mut level = mem::take(&mut pending);
            level.retain(|step| visited.insert(step.clone()));
            self.read_manifests(level.iter().map(|(module, _)| module));

            for (module, goes_deep) in level {
                if let Some(manifest) = &self.manifests[&module] {
                    let requirements = self.main.requirements(manifest).cloned();
                    if goes_deep || !manifest.is_complete() {
                        pending.extend(requirements.map(|module| (module, true)));
                    } else {
                        required.extend(requirements);
                    }
                }
                required.push(module);
            }
        }
        highest(required)
    }

    fn read_manifests<'m>(&mut self, modules: impl Iterator<Item = &'m ModuleVersion>) {
        // A complete go.mod lists every published module that can provide a package.
        let skips_published = self.main.record().is_some_and(Manifest::is_complete);

        let mut published = Vec::new();
        for module in modules {
            if self.manifests.contains_key(module) {
                continue;
            }
            let mut manifest = None;
            match self.main.source(module, self.reader) {
                Target::Directory(dir) => manifest = Manifest::of_dependency(&dir, self.reader),
                Target::Module(_) if skips_published => {}
                Target::Module(source) => published.push((module, source)),
            }
            self.manifests.insert(module.clone(), manifest);
        }

        if self.reach == Reach::Network {
            let sources: Vec<&ModuleVersion> = published.iter().map(|(_, source)| source).collect();
            if let Err(error) = self.cache.fill(&sources, Part::Manifest) {
                return self.fail(*error);
            }
        }
        for (module, source) in published {
            match self.cache.verified(&source, Part::Manifest) {
                Ok(file) => {
                    let manifest = Manifest::read(&file, Role::Dependency, self.reader);
                    self.manifests.insert(module.clone(), manifest);
                }
                Err(error) => self.fail(*error),
            }
        }
    }

    fn fail(&mut self, error: Diagnostic) {
        match self.reach {
            Reach::Disk => self.is_partial = true,
            Reach::Network => self.reader.errors.push(error),
        }
    }
}

fn highest(modules: impl IntoIterator<Item = ModuleVersion>) -> Versions {
    let mut modules: Vec<ModuleVersion> = modules.into_iter().collect();
    modules.sort();

    let mut versions = Versions::new();
    for ModuleVersion { path, version } in modules {
        versions.insert(path, version);
    }
    versions
}
