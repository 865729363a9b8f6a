//! Chooses the version of each module that the main modules need, and finds its files.
//!
//! This is minimal version selection: of the versions that the manifests ask for, the highest wins.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use semver::Version;

use super::manifest::{Manifest, ModuleVersion, Replacement, Role, Target};
use crate::diagnostics::Diagnostic;
use crate::load::files::Reader;

/// The manifests whose `replace` and `exclude` lines count.
pub struct MainModules<'a> {
    pub modules: Vec<&'a Manifest>,
    pub workspace: Option<&'a Manifest>,
}

/// A module that is not one of the main modules.
pub struct Dependency {
    /// None for one that has a `replace` line but that nothing requires.
    pub version: Option<Version>,
    /// None if its files are not on this machine.
    pub dir: Option<PathBuf>,
    pub manifest: Option<Manifest>,
}

impl<'a> MainModules<'a> {
    /// Each dependency, by its path.
    pub fn select(&self, reader: &mut Reader) -> BTreeMap<String, Dependency> {
        let mut graph = self.requirement_graph(reader);
        let mut selected: BTreeMap<String, Version> = BTreeMap::new();
        for ModuleVersion { path, version } in &graph.required {
            if selected.get(path).is_none_or(|highest| version > highest) {
                selected.insert(path.clone(), version.clone());
            }
        }

        // Outside a workspace, go.mod records the outcome. The resolver sees whether that is stale.
        if self.workspace.is_none() {
            let mut listed: Vec<&ModuleVersion> = self.requirements(self.modules[0]).collect();
            listed.sort_by_key(|module| &module.version);
            selected
                .extend(listed.iter().map(|module| (module.path.clone(), module.version.clone())));
        }

        let mut dependencies = BTreeMap::new();
        for (path, version) in selected {
            let module = ModuleVersion { path, version };
            let dependency = graph.opened.remove(&module);
            let dependency = dependency
                .unwrap_or_else(|| self.open(&module.path, Some(&module.version), reader));
            dependencies.insert(module.path, dependency);
        }
        for Replacement { path, version, .. } in self.replacements() {
            if version.is_none() && !dependencies.contains_key(path) {
                dependencies.insert(path.clone(), self.open(path, None, reader));
            }
        }
        dependencies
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

    /// Follows requirements from the main modules. Below a complete manifest whose direct dependency
    /// is complete too, the modules that this requires count, but their own manifests are not read.
    fn requirement_graph(&self, reader: &mut Reader) -> Graph {
        let mut graph = Graph::default();
        let mut pending = Vec::new();
        for main in &self.modules {
            let goes_deep = !main.is_complete();
            pending.extend(self.requirements(main).map(|module| (module.clone(), goes_deep)));
        }

        let mut visited = FxHashSet::default();
        while let Some((module, goes_deep)) = pending.pop() {
            if !visited.insert((module.clone(), goes_deep)) {
                continue;
            }
            graph.required.push(module.clone());
            let dependency = graph
                .opened
                .entry(module.clone())
                .or_insert_with(|| self.open(&module.path, Some(&module.version), reader));
            let Some(manifest) = &dependency.manifest else { continue };

            let requirements = self.requirements(manifest).cloned();
            if goes_deep || !manifest.is_complete() {
                pending.extend(requirements.map(|module| (module, true)));
            } else {
                graph.required.extend(requirements);
            }
        }
        graph
    }

    /// Finds one version of a module on the disk.
    fn open(&self, path: &str, version: Option<&Version>, reader: &mut Reader) -> Dependency {
        let replacement = self.replacement(path, version).unwrap_or_else(|conflict| {
            reader.errors.push(*conflict);
            None
        });
        let dir = match replacement.map(|line| &line.target) {
            Some(Target::Directory(dir)) => Some(dir.clone()),
            // The files of a published version are in the module cache, which gol does not read.
            Some(Target::Module(_)) | None => None,
        };

        let file = dir.as_ref().map(|dir| dir.join("go.mod")).filter(|file| file.is_file());
        let manifest = file.and_then(|file| Manifest::read(&file, Role::Dependency, reader));
        Dependency { version: version.cloned(), dir, manifest }
    }
}

#[derive(Default)]
struct Graph {
    /// Every version that some manifest asks for.
    required: Vec<ModuleVersion>,
    /// Those that have been looked for on the disk.
    opened: FxHashMap<ModuleVersion, Dependency>,
}
