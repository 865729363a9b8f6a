//! Reads `go.mod` and `go.work`, which share a syntax.

use std::fmt;
use std::path::{Path, PathBuf};

use semver::Version;

use crate::diagnostics::Diagnostic;
use crate::load::files::{self, Reader};
use crate::load::godebug::Setting;
use crate::load::paths;
use crate::source::Span;
use crate::syntax::ast::GoVersion;

/// The version that Go assumes for a module that states none.
pub const UNSTATED_VERSION: GoVersion = GoVersion(16);
/// The same for a workspace.
const FIRST_WORKSPACE_VERSION: GoVersion = GoVersion(18);

/// What a manifest is to the program, which decides the lines that count in it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    MainModule,
    Dependency,
    Workspace,
    /// It is no file, and has only the `//gol:require` lines of a script.
    Script,
}

#[derive(Default)]
pub struct Manifest {
    pub role: Role,
    /// Absolute.
    pub dir: PathBuf,
    /// The module's path.
    pub path: String,
    /// The `go` line, and where it is.
    pub go: Option<(GoVersion, Span)>,
    pub godebug: Vec<Setting>,
    pub requires: Vec<Requirement>,
    pub excludes: Vec<ModuleVersion>,
    pub replaces: Vec<Replacement>,
    /// The directories that `./...` leaves out.
    pub ignores: Vec<String>,
    /// The directories of a workspace's modules.
    pub uses: Vec<(PathBuf, Span)>,
    /// Mistakes that matter only if a package is looked for through it.
    pub faults: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleVersion {
    pub path: String,
    pub version: Version,
}

#[derive(Clone)]
pub struct Requirement {
    pub module: ModuleVersion,
    pub span: Span,
}

pub struct Replacement {
    pub path: String,
    /// The one version that it replaces, if not all.
    pub version: Option<Version>,
    pub target: Target,
    pub span: Span,
}

/// Where the files of a module come from.
#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    /// Absolute.
    Directory(PathBuf),
    Module(ModuleVersion),
}

impl Manifest {
    pub fn of_script(requires: Vec<Requirement>) -> Manifest {
        let go = Some((GoVersion::LATEST, Span::default()));
        Manifest { role: Role::Script, go, requires, ..Manifest::default() }
    }

    /// Reads the `go.mod` in `dir`, which a module from before modules lacks.
    pub fn of_dependency(dir: &Path, reader: &mut Reader) -> Option<Manifest> {
        let file = Some(dir.join("go.mod")).filter(|file| file.is_file())?;
        Manifest::read(&file, Role::Dependency, reader)
    }

    /// Reads the file at an absolute path.
    pub fn read(file: &Path, role: Role, reader: &mut Reader) -> Option<Manifest> {
        let name = paths::shown_name(&paths::shortened(file));
        let whole = reader.text(name, files::read_path(file))?;
        let dir = paths::directory_of(file).to_owned();
        let mut manifest = Manifest { role, dir, ..Manifest::default() };

        // The verb of the open block, as in `require (`.
        let mut block = None;
        let mut start = whole.start;
        for line in reader.sources.text(whole).split_inclusive('\n') {
            let span = Span::new(start, start + line.trim_end().len() as u32);
            start += line.len() as u32;
            match (&block, &words(line)[..]) {
                (_, []) | (None, [_, "(", ")"]) => {}
                (None, [verb, "("]) => block = Some(*verb),
                (Some(_), [")"]) => block = None,
                (Some(verb), arguments) | (None, [verb, arguments @ ..]) => {
                    let Err(title) = manifest.apply(verb, arguments, span) else { continue };
                    // These two decide how even a file that imports nothing behaves.
                    let is_urgent = matches!(*verb, "go" | "godebug") && role != Role::Dependency;
                    let errors = if is_urgent { &mut reader.errors } else { &mut manifest.faults };
                    errors.push(Diagnostic::new(span, title));
                }
            }
        }

        if let Some(verb) = block {
            let title = format!("the {verb} block in {} is not closed", manifest.file_name());
            manifest.faults.push(Diagnostic::new(whole.last_byte(), title));
        }
        if manifest.path.is_empty() && role == Role::MainModule {
            let error = Diagnostic::new(whole, "go.mod does not name its module");
            manifest
                .faults
                .push(error.with_hint("start it with a line like `module example.com/name`"));
        }
        Some(manifest)
    }

    pub fn version(&self) -> GoVersion {
        match self.go {
            Some((version, _)) => version,
            None if self.role == Role::Workspace => FIRST_WORKSPACE_VERSION,
            None => UNSTATED_VERSION,
        }
    }

    /// Whether it lists every module that its packages need, so that their own lists can go unread.
    pub fn is_complete(&self) -> bool {
        self.version() >= GoVersion(17)
    }

    /// Whether `./...` leaves out `dir`, which is absolute. A pattern that starts with `./` holds at
    /// the top of the module, and any other at every depth.
    pub fn ignores(&self, dir: &Path) -> bool {
        let Ok(below) = dir.strip_prefix(&self.dir) else { return false };
        let below = format!("/{}/", below.display());
        self.ignores.iter().any(|pattern| match pattern.strip_prefix("./") {
            Some(top) => below.starts_with(&format!("/{}/", top.trim_matches('/'))),
            None => below.contains(&format!("/{}/", pattern.trim_matches('/'))),
        })
    }

    fn file_name(&self) -> &'static str {
        if self.role == Role::Workspace { "go.work" } else { "go.mod" }
    }

    /// Whether lines with this verb count, or None if the file can have no such line.
    fn heeds(&self, verb: &str) -> Option<bool> {
        match (self.role, verb) {
            (Role::Dependency, _) => Some(matches!(verb, "module" | "go" | "require")),
            (_, "go" | "godebug" | "replace") | (Role::Workspace, "use") => Some(true),
            (Role::MainModule, "module" | "require" | "exclude" | "ignore") => Some(true),
            (_, "toolchain") | (Role::MainModule, "retract" | "tool") => Some(false),
            _ => None,
        }
    }

    fn apply(&mut self, verb: &str, arguments: &[&str], span: Span) -> Result<(), String> {
        let file_name = self.file_name();
        if !self.heeds(verb).ok_or_else(|| format!("unknown directive {verb} in {file_name}"))? {
            return Ok(());
        }

        match (verb, arguments) {
            ("module", &[path]) if self.path.is_empty() => self.path = path.to_owned(),
            ("go", &[release]) if self.go.is_none() => {
                let version = language_version(release)
                    .ok_or_else(|| format!("invalid Go version {release}"))?;
                self.go = Some((version, span));
                if let Some(title) = too_new(version) {
                    self.faults.push(Diagnostic::new(span, title));
                }
            }
            ("module" | "go", [_]) => return Err(format!("repeated {verb} line in {file_name}")),
            ("godebug", &[setting]) => match Setting::parse(setting) {
                Ok(setting) => self.godebug.push(setting),
                // A later Go has settings that gol does not know.
                Err(_) if self.version() > GoVersion::LIBRARY => {}
                Err(title) => return Err(title),
            },
            ("require", &[path, version]) => self
                .requires
                .push(Requirement { module: ModuleVersion::parse(path, version)?, span }),
            ("exclude", &[path, version]) => {
                self.excludes.push(ModuleVersion::parse(path, version)?)
            }
            ("replace", [_, "=>", ..] | [_, _, "=>", ..]) => {
                self.replaces.push(Replacement::parse(arguments, &self.dir, span)?)
            }
            ("ignore", &[pattern]) => self.ignores.push(pattern.to_owned()),
            ("use", &[dir]) => self.uses.push((paths::clean(&self.dir.join(dir)), span)),
            _ => return Err(format!("malformed {verb} line in {file_name}")),
        }
        Ok(())
    }
}

impl ModuleVersion {
    pub fn parse(path: &str, version: &str) -> Result<ModuleVersion, String> {
        Ok(ModuleVersion { path: path.to_owned(), version: module_version(version)? })
    }

    /// The same for one that has to be downloaded.
    pub fn parse_published(path: &str, version: &str) -> Result<ModuleVersion, String> {
        let module = ModuleVersion::parse(path, version)?;
        module.check_published()?;
        Ok(module)
    }

    /// Sees that the path is one at which a module can be published. Such a path stays inside the
    /// module cache, and is no option of a command.
    pub(super) fn check_published(&self) -> Result<(), String> {
        let is_plain = |element: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~".contains(c);
            !element.is_empty()
                && element.trim_matches('.') == element
                && element.chars().all(is_allowed)
        };
        let path = &self.path;
        if !has_host(path) || path.starts_with('-') || !path.split('/').all(is_plain) {
            return Err(format!("malformed module path {path}: it must be like example.com/name"));
        }
        Ok(())
    }

    /// As the `go` command takes it.
    pub(super) fn query(&self) -> String {
        format!("{}@v{}", self.path, self.version)
    }
}

impl fmt::Display for ModuleVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{}", self.path, self.version)
    }
}

impl Replacement {
    /// Parses `path [version] => target`. A directory is relative to `base`.
    pub fn parse(words: &[&str], base: &Path, span: Span) -> Result<Replacement, String> {
        let (path, version, target) = match words {
            [path, "=>", target @ ..] => (path, None, target),
            [path, version, "=>", target @ ..] => (path, Some(module_version(version)?), target),
            _ => return Err("a replacement needs `=>`".to_owned()),
        };
        let target = match *target {
            [dir] => Target::Directory(paths::clean(&base.join(dir))),
            [path, version] => Target::Module(ModuleVersion::parse(path, version)?),
            _ => return Err("after `=>` comes a directory, or a module and its version".to_owned()),
        };
        Ok(Replacement { path: (*path).to_owned(), version, target, span })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Directory(dir) => paths::shortened(dir).display().fmt(f),
            Target::Module(module) => module.fmt(f),
        }
    }
}

/// Whether a path begins with the name of a host, as that of a published module does.
pub fn has_host(path: &str) -> bool {
    path.split('/').next().is_some_and(|first| first.contains('.'))
}

fn module_version(text: &str) -> Result<Version, String> {
    let version = text.strip_prefix('v').and_then(|number| Version::parse(number).ok());
    version.ok_or_else(|| format!("invalid module version {text}: it must be like v1.2.3"))
}

/// The 21 of `1.21`, `1.21.3` or `1.21rc1`.
pub fn language_version(release: &str) -> Option<GoVersion> {
    let minor = release.strip_prefix("1.")?.split(|c: char| !c.is_ascii_digit()).next()?;
    minor.parse().ok().map(GoVersion)
}

/// What to say of a module that is written in a later Go than gol's.
pub fn too_new(version: GoVersion) -> Option<String> {
    let latest = GoVersion::LATEST;
    (version > latest).then(|| format!("this module needs Go {version}, and gol runs Go {latest}"))
}

/// The words of a line before any comment. Quotes keep a word with spaces together.
fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with("//") {
        let (word, after) = match rest.strip_prefix(['"', '`']) {
            Some(quoted) => quoted.split_once(&rest[..1]).unwrap_or((quoted, "")),
            None if rest.starts_with(['(', ')']) => rest.split_at(1),
            None => {
                let ends_word = |c: char| c.is_whitespace() || c == '(' || c == ')';
                let word = rest.split(ends_word).next().unwrap_or(rest);
                rest.split_at(word.find("//").unwrap_or(word.len()))
            }
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}
