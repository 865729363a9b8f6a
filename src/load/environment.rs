//! What decides what is loaded, beside the disk: environment variables, and an editor.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use rustc_hash::FxHashMap;

use super::{files, paths};

/// An unset variable is empty.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub godebug: OsString,
    pub goflags: OsString,
    pub gowork: OsString,
    /// With its default filled in. It is empty if there is no absolute path for it.
    pub gomodcache: OsString,
    /// Nothing is downloaded, as a module's name may be only half typed.
    pub is_offline: bool,
    /// An editor's texts, which take the place of the files at these absolute paths.
    pub unsaved: FxHashMap<PathBuf, Arc<str>>,
}

impl Environment {
    /// The process's variables, and for those that it lacks, what `go env -w` has saved.
    pub fn current() -> Environment {
        let saved = saved_settings().unwrap_or_default();
        let setting = |name: &str| {
            let value = |line: &str| Some(line.strip_prefix(name)?.strip_prefix('=')?.into());
            variable(name).or_else(|| saved.lines().rev().find_map(value))
        };

        let module_cache = setting("GOMODCACHE").map(PathBuf::from).or_else(|| {
            let gopath = match setting("GOPATH") {
                Some(list) => env::split_paths(&list).next()?,
                None => PathBuf::from(variable("HOME")?).join("go"),
            };
            Some(gopath.join("pkg/mod"))
        });
        Environment {
            godebug: variable("GODEBUG").unwrap_or_default(),
            goflags: setting("GOFLAGS").unwrap_or_default(),
            gowork: setting("GOWORK").unwrap_or_default(),
            gomodcache: module_cache.filter(|dir| dir.is_absolute()).unwrap_or_default().into(),
            ..Environment::default()
        }
    }

    /// Reads a source file.
    pub(super) fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        if !self.unsaved.is_empty()
            && let Some(text) = self.unsaved.get(&paths::clean(&path::absolute(file)?))
        {
            return Ok(text.as_bytes().to_vec());
        }
        files::read_path(file)
    }

    /// Overrides any `-tags` in `GOFLAGS`. Commas or spaces separate the tags.
    pub fn set_tags(&mut self, list: &str) {
        let tags: Vec<&str> = list.split_whitespace().collect();
        self.goflags.push(format!(" -tags={}", tags.join(",")));
    }

    /// Has the program built for the race detector, as `-race` in `GOFLAGS` does.
    pub fn set_race(&mut self) {
        self.goflags.push(" -race");
    }

    pub fn has_race(&self) -> bool {
        matches!(self.flag("race"), Some("" | "=true" | "=1"))
    }

    /// The build tags that the user has added.
    pub(super) fn tags(&self) -> Vec<&str> {
        let listed = self.flag("tags=").unwrap_or_default().split_terminator(',');
        listed.chain(self.has_race().then_some("race")).collect()
    }

    /// The value of `-mod` in `GOFLAGS`.
    pub(super) fn mod_flag(&self) -> Option<&str> {
        self.flag("mod=")
    }

    /// Whether `//go:embed` may name a link to a file.
    pub(super) fn embeds_links(&self) -> bool {
        let settings = self.godebug.to_string_lossy();
        gol_runtime::godebug::value(&settings, "embedfollowsymlinks") == Some("1")
    }

    /// The rest of the last flag in `GOFLAGS` that begins with `start`.
    fn flag(&self, start: &str) -> Option<&str> {
        let mut flags = self.goflags.to_str()?.split_whitespace().rev();
        flags.find_map(|flag| flag.trim_start_matches('-').strip_prefix(start))
    }
}

/// As for Go, an empty variable is as good as none.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The text of the file that `go env -w` writes.
fn saved_settings() -> Option<String> {
    let file = match (variable("GOENV"), variable("XDG_CONFIG_HOME")) {
        (Some(file), _) if file == "off" => return None,
        (Some(file), _) => PathBuf::from(file),
        (None, Some(config)) => PathBuf::from(config).join("go/env"),
        (None, None) => PathBuf::from(variable("HOME")?).join(".config/go/env"),
    };
    fs::read_to_string(file).ok()
}
