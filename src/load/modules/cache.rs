//! Go's module cache, which gol reads and only the `go` command writes:
//!
//! ```text
//! example.com/!big@v1.2.0/                            the files of example.com/Big v1.2.0
//! cache/download/example.com/!big/@v/v1.2.0.mod       its go.mod, which may be here without them
//!                                    v1.2.0.ziphash   the checksum of its files
//!                                    v1.2.0.partial   exists while they are being unpacked
//! ```

use std::fs;
use std::path::PathBuf;

use semver::Version;

use super::checksums::{self, Checksums};
use super::download;
use super::manifest::ModuleVersion;
use crate::diagnostics::Diagnostic;
use crate::load::Environment;
use crate::source::Span;

/// What is downloaded, and has a checksum, as one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Manifest,
    Files,
}

#[derive(Default)]
pub struct Cache {
    environment: Environment,
    checksums: Checksums,
}

impl Cache {
    pub fn new(environment: &Environment, checksums: Checksums) -> Cache {
        Cache { environment: environment.clone(), checksums }
    }

    /// That of a module's files, as `go.sum` has it; or nothing.
    pub fn checksum(&self, module: &ModuleVersion) -> &str {
        let lines = self.checksums.expected(module, Part::Files).unwrap_or_default();
        lines.first().and_then(|line| line.rsplit(' ').next()).unwrap_or_default()
    }

    pub fn has(&self, module: &ModuleVersion, part: Part) -> bool {
        match part {
            Part::Manifest => self.path(module, part).is_file(),
            Part::Files => {
                self.path(module, part).is_dir()
                    && self.record(module, "ziphash").is_file()
                    && !self.record(module, "partial").exists()
            }
        }
    }

    /// Has `go` download that part of the modules that lack it.
    pub fn fill(&self, modules: &[&ModuleVersion], part: Part) -> Result<(), Box<Diagnostic>> {
        let mut missing = modules.to_vec();
        missing.retain(|module| !self.has(module, part));
        missing.sort();
        missing.dedup();
        let Some(first) = missing.first() else { return Ok(()) };

        for module in &missing {
            module.check_published().map_err(failure)?;
            self.checksums.expected(module, part)?;
        }
        let cannot = |module| failure(format!("cannot download {module}"));
        let complaints = download::run(&missing, part, &self.checksums, &self.environment)
            .map_err(|reason| cannot(first).with_hint(reason))?;

        // `go` can fail after it has done what was asked, so its status says little.
        match missing.iter().find(|module| !self.has(module, part)) {
            Some(module) => Err(cannot(module).with_hint(complaints).into()),
            None => Ok(()),
        }
    }

    /// The file or directory of a part, if it is here and has the checksum that it should. As in Go,
    /// the files were hashed when they were downloaded, and are trusted to be unchanged.
    pub fn verified(&self, module: &ModuleVersion, part: Part) -> Result<PathBuf, Box<Diagnostic>> {
        module.check_published().map_err(failure)?;
        let path = self.path(module, part);
        let actual = match part {
            Part::Manifest => fs::read(&path).map(|bytes| checksums::of_manifest(&bytes)),
            Part::Files => fs::read_to_string(self.record(module, "ziphash")),
        };
        let actual = actual.map_err(|error| {
            failure(format!("cannot read {module} in the module cache: {}", error.kind()))
        })?;

        self.checksums.verify(module, part, actual.trim())?;
        Ok(path)
    }

    /// The newest version of the module at `path` whose files are here and include `package`, a directory.
    pub fn newest(&self, path: &str, package: &str) -> Option<ModuleVersion> {
        let has_package = |module: &ModuleVersion| {
            self.has(module, Part::Files) && self.path(module, Part::Files).join(package).is_dir()
        };
        let records = fs::read_dir(self.records(path)).ok()?.flatten();
        let versions = records.filter_map(|record| {
            let name = record.file_name().into_string().ok()?;
            Version::parse(name.strip_prefix('v')?.strip_suffix(".ziphash")?).ok()
        });
        let modules = versions.map(|version| ModuleVersion { path: path.to_owned(), version });
        modules.filter(has_package).max()
    }

    fn path(&self, module: &ModuleVersion, part: Part) -> PathBuf {
        match part {
            Part::Manifest => self.record(module, "mod"),
            Part::Files => {
                PathBuf::from(&self.environment.gomodcache).join(escaped(&module.query()))
            }
        }
    }

    fn record(&self, module: &ModuleVersion, extension: &str) -> PathBuf {
        self.records(&module.path).join(escaped(&format!("v{}.{extension}", module.version)))
    }

    fn records(&self, path: &str) -> PathBuf {
        let below = format!("cache/download/{}/@v", escaped(path));
        PathBuf::from(&self.environment.gomodcache).join(below)
    }
}

fn failure(title: String) -> Diagnostic {
    Diagnostic::new(Span::default(), title)
}

/// The cache has no capital letters, since some file systems would confuse them with small ones.
fn escaped(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() {
            escaped.push('!');
        }
        escaped.push(character.to_ascii_lowercase());
    }
    escaped
}
