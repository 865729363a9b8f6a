//! Follows imports, depth first, from the root package.

use std::path::{Path, PathBuf};
use std::{io, mem};

use rustc_hash::FxHashSet;

use super::files::{self, Reader};
use super::godebug::Defaults;
use super::modules::{Location, Project, Reach, Requirements, Resolver};
use super::synopsis::Synopses;
use super::{HOST_PACKAGE, Input, Origin, Package, internal_parent, is_within};
use super::{missing, paths};
use crate::cache::Shelf;
use crate::diagnostics::{self, Diagnostic};
use crate::source::Span;
use crate::syntax::ast::{File, GoVersion, Import};

pub struct Loader<'a> {
    pub reader: Reader<'a>,
    pub packages: Vec<Package>,
    /// Whether the root is a package of Go's tree, which imports only others and may import any.
    pub is_in_go_tree: bool,
    pub requirements: Requirements,
    pub(super) synopses: Option<Synopses>,
    /// The root package's directory.
    root_dir: PathBuf,
    /// The root's import path, unless that follows from its directory.
    root_path: Option<String>,
    /// Each is made when it is first needed.
    project: Option<Project>,
    resolver: Option<Resolver>,
    /// Whether the manifests have errors, after which nothing is said of the imports that they serve.
    has_faulty_modules: bool,
    /// The packages that have been read.
    seen: FxHashSet<String>,
    /// Those that have been looked for in the modules.
    sought: FxHashSet<String>,
    /// The imports that lead from the root to the package being loaded.
    chain: Vec<Import>,
}

impl<'a> Loader<'a> {
    pub fn new(reader: Reader<'a>) -> Loader<'a> {
        Loader {
            reader,
            packages: Vec::new(),
            is_in_go_tree: false,
            requirements: Requirements::default(),
            synopses: None,
            root_dir: ".".into(),
            root_path: None,
            project: None,
            resolver: None,
            has_faulty_modules: false,
            seen: FxHashSet::default(),
            sought: FxHashSet::default(),
            chain: Vec::new(),
        }
    }

    pub fn load(&mut self, input: &Input) -> Result<Vec<Package>, Vec<Diagnostic>> {
        let files = self.root_files(input);
        self.load_root(files, matches!(input, Input::Path(dir) if dir.is_dir()))
    }

    pub fn load_root(
        &mut self,
        files: Vec<File>,
        is_directory: bool,
    ) -> Result<Vec<Package>, Vec<Diagnostic>> {
        self.heed_requirements(&files);
        self.add_imports_of(&files);
        if let Some(resolver) = &self.resolver {
            resolver.note_use(&mut self.requirements);
        }

        let mut defaults = self.godebug_defaults();
        defaults.amend(&files, &mut self.reader.errors);
        let root = Package::new("main", Origin::Program, files);
        self.packages.push(Package {
            godebug: defaults.text(),
            build_info: self.build_info(is_directory, ""),
            ..root
        });

        if self.reader.errors.is_empty() {
            Ok(mem::take(&mut self.packages))
        } else {
            Err(diagnostics::capped(mem::take(&mut self.reader.errors)))
        }
    }

    /// As with `go run`, only a directory is a package of its module. The program's name ends in `suffix`.
    pub fn build_info(&self, is_directory: bool, suffix: &str) -> String {
        let project = self.project.as_ref().filter(|_| is_directory);
        let own =
            project.and_then(|project| Some((project.import_path()?, project.module_path()?)));

        let mut lines = match &own {
            Some((package, module)) => {
                format!("path\t{package}{suffix}\nmod\t{module}\t(devel)\t\n")
            }
            None => format!("path\tcommand-line-arguments{suffix}\n"),
        };
        if let Some(resolver) = &self.resolver {
            lines.extend(resolver.build_info(own.map(|(_, module)| module)));
        }
        lines
    }

    /// Makes the root a list of files in `dir`.
    pub fn start_beside(&mut self, dir: &Path) -> &Project {
        self.root_dir = dir.to_owned();
        self.project()
    }

    /// Makes the root these files of one directory, and parses them.
    pub fn named_files(&mut self, named: &[PathBuf]) -> Vec<File> {
        self.start_beside(paths::directory_of(&named[0]));
        let mut files = Vec::new();
        for file in named {
            let name = paths::shown_name(file);
            let bytes = self.reader.environment.read(file);
            files.extend(self.reader.lone_file(name, paths::directory_of(file), bytes));
        }
        files
    }

    /// Makes the root the package in `dir`, which has to fit its modules whatever it imports.
    pub fn start_in(&mut self, dir: &Path) -> &Project {
        self.root_dir = dir.to_owned();
        self.resolve_modules(true, Reach::Disk);
        self.project()
    }

    /// Takes the modules that the root's `files` require, and the command line's, for the project.
    /// A package of a module has its `go.mod` instead.
    pub fn heed_requirements(&mut self, files: &[File]) {
        let is_in_module = self.resolver.is_some() && self.project().has_manifest();
        if is_in_module && !self.requirements.is_empty() {
            let error =
                Diagnostic::new(Span::default(), "a package of a module takes no --require");
            self.reader.errors.push(error.with_hint("add the module to go.mod with `go get`"));
        }
        if is_in_module || self.reader.is_hosted {
            return;
        }

        let errors_before = self.reader.errors.len();
        let has_new = self.requirements.add_comments(files, &mut self.reader.errors);
        self.has_faulty_modules |= self.reader.errors.len() > errors_before;
        if !self.requirements.is_empty() {
            self.project = Some(Project::of_script(&self.requirements));
            self.resolver = None;
        }

        // In the REPL, a line that cannot be met is refused at once, and so is not kept.
        if has_new {
            self.resolve_modules(false, Reach::Disk);
        }
    }

    /// None if the manifests have errors.
    pub fn locate(&mut self, import: &Import) -> Result<Option<Location>, Box<Diagnostic>> {
        let mut result = Ok(None);
        for reach in [Reach::Disk, Reach::Network] {
            let Some((resolver, reader)) = self.resolver(reach) else { return Ok(None) };
            result = resolver.locate(import, reader).map(Some);
            if result.is_ok() || !resolver.is_partial {
                break;
            }
        }
        result
    }

    /// None if the manifests have errors.
    pub fn resolver(&mut self, reach: Reach) -> Option<(&mut Resolver, &mut Reader<'a>)> {
        self.resolve_modules(false, reach);
        let resolver = self.resolver.as_mut().filter(|_| !self.has_faulty_modules)?;
        Some((resolver, &mut self.reader))
    }

    /// Source that is in no file takes a module's defaults only if it imports through the module.
    pub fn godebug_defaults(&self) -> Defaults {
        self.project.as_ref().unwrap_or(&Project::default()).godebug_defaults()
    }

    /// Adds a package that has been read as if `import` had led to it, after all that it imports.
    /// Its synopsis belongs on the `shelf`.
    pub fn add(&mut self, import: Import, origin: Origin, files: Vec<File>, shelf: Option<Shelf>) {
        let mut package = Package::new(&import.path, origin, files);
        self.chain.push(import);
        self.add_imports_of(&package.files);
        self.chain.pop();

        if let Some(synopses) = &mut self.synopses {
            synopses.add(&mut package, shelf, self.reader.sources);
        }
        self.push(package);
    }

    pub(super) fn push(&mut self, package: Package) {
        self.seen.insert(package.path.clone());
        self.packages.push(package);
    }

    /// Adds the imports of a package that has not been parsed. One that fails is left for the package's own
    /// files to report.
    pub(super) fn add_imports_by_path(&mut self, importer: &Import, paths: &[&str]) -> Option<()> {
        self.chain.push(importer.clone());
        let failed = paths.iter().find(|&&path| {
            self.import(&Import { path: path.to_owned(), ..importer.clone() }).is_err()
        });
        self.chain.pop();
        let Some(&failed) = failed else { return Some(()) };
        self.sought.remove(failed);
        None
    }

    /// The same for the external tests at `path`, which may import what the package that they test may.
    pub fn add_external_tests(&mut self, path: &str, origin: Origin, files: Vec<File>) {
        self.root_path = Some(path.to_owned());
        self.add_imports_of(&files);
        self.packages.push(Package::new(format!("{path}_test"), origin, files));
    }

    /// The same for a test that is a script or has one for its subject, which then comes first. They may
    /// import what a program in their directory may.
    pub fn add_script_tests(&mut self, path: &str, files: Vec<File>) {
        self.add_imports_of(&files);
        let tests_script = files.len() > 1;
        self.packages.push(Package { tests_script, ..Package::new(path, Origin::Program, files) });
    }

    fn add_imports_of(&mut self, files: &[File]) {
        // An import that has no place is gol's own, and names a built-in package.
        let imports = files.iter().flat_map(|file| &file.imports);
        for import in imports.filter(|import| import.path_span != Span::default()) {
            if let Err(error) = self.import(import)
                && self.reader.errors.last() != Some(&error)
            {
                self.reader.errors.push(*error);
            }
        }
    }

    /// As with `go run`, a lone file is in the latest Go, and its build constraints do not exclude it.
    fn root_files(&mut self, input: &Input) -> Vec<File> {
        let (name, bytes) = match input {
            Input::Path(dir) if dir.is_dir() => {
                let version = if self.reader.is_hosted {
                    GoVersion::LATEST
                } else {
                    self.start_in(dir).version()
                };
                return self.reader.directory(dir, version, Span::default());
            }
            Input::Path(file) => {
                if !self.reader.is_hosted {
                    self.start_beside(&paths::home_of(file));
                }
                (file.display().to_string(), self.reader.environment.read(file))
            }
            Input::Stdin => ("<stdin>".to_owned(), files::read(io::stdin())),
            Input::Text { name, text } => (name.clone(), Ok(text.clone())),
        };
        self.reader.lone_file(name, &self.root_dir, bytes).into_iter().collect()
    }

    /// Tries each source of packages in turn: the standard library, the host, and the modules.
    fn import(&mut self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let path = import.path.as_str();
        if self.is_in_go_tree {
            return Ok(());
        }
        if missing::is_standard(path) {
            return match internal_parent(path) {
                Some(_) => Err(forbidden(import)),
                None => Ok(()),
            };
        }
        if let Some(unsupported) = missing::unsupported(import) {
            return Err(unsupported.into());
        }

        if !self.reader.is_hosted {
            self.import_from_module(import)
        } else if path == HOST_PACKAGE {
            Ok(())
        } else {
            let hint = format!("an embedded script has the standard library and {HOST_PACKAGE}");
            Err(missing::not_found(import, hint).into())
        }
    }

    fn import_from_module(&mut self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let path = import.path.as_str();
        let error = |title: String| Diagnostic::new(import.path_span, title);
        if path.split('/').any(|element| matches!(element, "" | "." | "..")) {
            let hint = "import a package of your own by the module's path in go.mod, followed by its directory";
            let title = format!("import path {path} is relative or not clean");
            return Err(error(title).with_hint(hint).into());
        }
        self.refuse_cycle(import)?;
        if self.seen.contains(path) {
            return self.refuse_internal(import);
        }

        // A package that cannot be had is reported at its first import only.
        if !self.sought.insert(path.to_owned()) {
            return Ok(());
        }
        let Some(location) = self.locate(import)? else { return Ok(()) };
        self.refuse_internal(import)?;

        let shelf = self.shelf_for(import, &location);
        if shelf.and_then(|shelf| self.add_known(import, &location, shelf)).is_some() {
            return Ok(());
        }
        let files = self.reader.directory(&location.dir, location.version, import.path_span);
        if files.iter().any(|file| file.package.is_none_or(|name| name.name == "main")) {
            let title = format!("import \"{path}\" is a program, not an importable package");
            return Err(error(title).into());
        }
        self.add(import.clone(), location.origin, files, shelf);
        Ok(())
    }

    fn refuse_cycle(&self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let Some(start) = self.chain.iter().position(|earlier| earlier.path == import.path) else {
            return Ok(());
        };

        let cycle = self.chain[start..].iter().chain([import]);
        let paths: Vec<&str> = cycle.map(|step| step.path.as_str()).collect();
        let title = format!("import cycle not allowed: {}", paths.join(" imports "));
        let mut error = Diagnostic::new(import.path_span, title)
            .with_hint("move what these packages share into one that imports none of them");
        for step in &self.chain[start + 1..] {
            error = error.with_secondary(step.path_span, "part of the cycle");
        }
        Err(error.into())
    }

    fn refuse_internal(&mut self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let Some(parent) = internal_parent(&import.path) else { return Ok(()) };
        let importer = match self.chain.last() {
            Some(importer) => importer.path.clone(),
            None => {
                self.root_path.clone().or_else(|| self.project().import_path()).unwrap_or_default()
            }
        };
        if is_within(&importer, parent) { Ok(()) } else { Err(forbidden(import)) }
    }

    fn project(&mut self) -> &Project {
        self.project.get_or_insert_with(|| Project::around(&self.root_dir, &mut self.reader))
    }

    /// Makes the resolver, or makes it again if it is partial and may now reach further. See
    /// [`Resolver::new`] for `must_belong`.
    fn resolve_modules(&mut self, must_belong: bool, reach: Reach) {
        let suffices = |resolver: &Resolver| reach == Reach::Disk || !resolver.is_partial;
        if self.resolver.as_ref().is_some_and(suffices) {
            return;
        }

        let errors_before = self.reader.errors.len();
        let project =
            self.project.get_or_insert_with(|| Project::around(&self.root_dir, &mut self.reader));
        let resolver = Resolver::new(project, must_belong, reach, &mut self.reader);
        self.reader.errors.extend(resolver.changed_version(&self.requirements));
        self.has_faulty_modules |= self.reader.errors.len() > errors_before;
        self.resolver = Some(resolver);
    }
}

fn forbidden(import: &Import) -> Box<Diagnostic> {
    let title = format!("use of internal package {} not allowed", import.path);
    Diagnostic::new(import.path_span, title).into()
}
