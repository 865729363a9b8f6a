//! Modules: which directory holds the package of an import path.
//!
//! ```text
//! Project ─────────────► Resolver ────────────────────────────► Location
//! go.mod and go.work     the main modules, and either           of one package
//! around the program,    vendor/ or the selected dependencies,
//! or a script's own      which are directories or in the
//! requirements           module cache
//! ```
//!
//! A [`Project`] is cheap, and is all that a program needs if it imports only standard packages.

mod cache;
mod checksums;
mod dependencies;
mod download;
mod manifest;
mod resolver;
mod script;
mod vendor;
mod workspace;

use std::path::{Path, PathBuf};
use std::{fs, iter};

pub use dependencies::Reach;
use manifest::{Manifest, Role};
pub use manifest::{ModuleVersion, language_version};
pub use resolver::{Location, Resolver};
pub use script::Requirements;

use super::files::Reader;
use super::godebug::Defaults;
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::GoVersion;

/// The manifests that govern a directory.
#[derive(Default)]
pub struct Project {
    /// The directory, absolute and without links.
    dir: PathBuf,
    module: Option<Manifest>,
    workspace: Option<Manifest>,
}

impl Project {
    /// Reads the nearest `go.mod` and `go.work` at or above `start`.
    pub fn around(start: &Path, reader: &mut Reader) -> Project {
        let Ok(dir) = fs::canonicalize(start) else { return Project::default() };
        let workspace_file = workspace_file(&dir, reader).unwrap_or_else(|title| {
            reader.errors.push(Diagnostic::new(Span::default(), title));
            None
        });

        let mut read = |file: Option<PathBuf>, role| Manifest::read(&file?, role, reader);
        let module = read(nearest(&dir, "go.mod"), Role::MainModule);
        let workspace = read(workspace_file, Role::Workspace);
        Project { dir, module, workspace }
    }

    /// Source that names its own modules stands alone, so that it runs the same wherever it lies.
    pub fn of_script(requirements: &Requirements) -> Project {
        let module = Manifest::of_script(requirements.wanted.clone());
        Project { module: Some(module), ..Project::default() }
    }

    pub fn has_manifest(&self) -> bool {
        self.top().is_some()
    }

    /// The version of the language in which the directory's package is written.
    pub fn version(&self) -> GoVersion {
        self.module.as_ref().map_or(GoVersion::LATEST, Manifest::version)
    }

    /// The import path of the directory, if it is in a module.
    pub fn import_path(&self) -> Option<String> {
        let module = self.module.as_ref().filter(|module| module.role != Role::Script)?;
        let mut path = module.path.clone();
        for element in self.dir.strip_prefix(&module.dir).ok()? {
            path += &format!("/{}", element.display());
        }
        Some(path)
    }

    pub fn module_path(&self) -> Option<&str> {
        Some(&self.module.as_ref()?.path)
    }

    pub fn godebug_defaults(&self) -> Defaults {
        match self.top() {
            Some(top) => Defaults::new(top.version(), &top.godebug),
            None => Defaults::new(GoVersion::LATEST, &[]),
        }
    }

    /// Whether `./...` leaves out the directory at the relative path `below`.
    pub fn ignores(&self, below: &Path) -> bool {
        self.module.as_ref().is_some_and(|module| module.ignores(&self.dir.join(below)))
    }

    /// The manifest that speaks for the whole program.
    fn top(&self) -> Option<&Manifest> {
        self.workspace.as_ref().or(self.module.as_ref())
    }
}

/// `a/b/c`, `a/b` and `a`.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}

fn nearest(start: &Path, name: &str) -> Option<PathBuf> {
    start.ancestors().map(|dir| dir.join(name)).find(|file| file.is_file())
}

fn workspace_file(start: &Path, reader: &Reader) -> Result<Option<PathBuf>, String> {
    let chosen = PathBuf::from(&reader.environment.gowork);
    match chosen.to_str() {
        Some("" | "auto") => Ok(nearest(start, "go.work")),
        Some("off") => Ok(None),
        _ if chosen.is_absolute() => Ok(Some(chosen)),
        _ => Err(format!("GOWORK is {}: it must be an absolute path, or off", chosen.display())),
    }
}
