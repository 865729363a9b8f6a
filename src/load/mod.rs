//! Finds, reads and parses the packages of a program.

mod constraints;
mod embed;
mod files;
pub mod library;
pub(crate) mod missing;
mod module;
pub mod tests;

use std::io;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::diagnostics::{self, Diagnostic};
use crate::source::{SourceMap, Span};
use crate::syntax::NodeIds;
use crate::syntax::ast::{self, GoVersion, Import};
use files::Reader;
use module::Module;

/// The import path of the functions that a host registers.
pub const HOST_PACKAGE: &str = "host";

/// Where a program's root package comes from.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file, or the directory of a package.
    Path(PathBuf),
    Stdin,
    /// Source from a command line or a host, and the name by which errors call it.
    Text {
        name: String,
        text: Vec<u8>,
    },
}

/// A package of the program's own, parsed in full. Packages come in dependency order, the root last.
/// An import path that names none of them names a package of the standard library.
#[derive(Debug)]
pub struct Package {
    /// The path that imports it; `main` for the root.
    pub path: String,
    /// In the order of their names. All have the same package clause, or the only one is a script.
    pub files: Vec<ast::File>,
}

/// Parses the root package and all that it imports, but for the standard library.
pub fn load(
    input: &Input,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Vec<Package>, Vec<Diagnostic>> {
    Loader::new(Reader::new(sources, ids)).load(input)
}

/// The same for a host's script, which can import [`HOST_PACKAGE`] and nothing from the disk.
pub fn load_embedded(
    input: &Input,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Vec<Package>, Vec<Diagnostic>> {
    Loader::new(Reader { is_hosted: true, ..Reader::new(sources, ids) }).load(input)
}

struct Loader<'a> {
    reader: Reader<'a>,
    root_dir: PathBuf,
    /// The module around the root package. A lone file that imports only the library never looks for it.
    module: Option<Option<Module>>,
    seen: FxHashSet<String>,
    /// The imports that lead from the root to the package being loaded.
    chain: Vec<Import>,
    packages: Vec<Package>,
}

impl<'a> Loader<'a> {
    fn new(reader: Reader<'a>) -> Loader<'a> {
        let (module, seen, chain, packages) = Default::default();
        Loader { reader, root_dir: ".".into(), module, seen, chain, packages }
    }

    fn load(mut self, input: &Input) -> Result<Vec<Package>, Vec<Diagnostic>> {
        let files = self.root_files(input);
        self.add("main", files);
        if self.reader.errors.is_empty() {
            Ok(self.packages)
        } else {
            Err(diagnostics::capped(self.reader.errors))
        }
    }

    /// As with `go run`, a lone file is in the latest Go, and its build constraints do not exclude it.
    fn root_files(&mut self, input: &Input) -> Vec<ast::File> {
        let (name, bytes) = match input {
            Input::Path(dir) if dir.is_dir() => {
                self.root_dir = dir.clone();
                let version = self.module().map_or(GoVersion::LATEST, |module| module.version);
                return self.reader.directory(dir, version, Span::default());
            }
            Input::Path(file) => {
                self.root_dir = files::home_of(file);
                (file.display().to_string(), files::read_path(file))
            }
            Input::Stdin => ("<stdin>".to_owned(), files::read(io::stdin())),
            Input::Text { name, text } => (name.clone(), Ok(text.clone())),
        };
        self.reader.lone_file(name, &self.root_dir, bytes).into_iter().collect()
    }

    fn add(&mut self, path: &str, files: Vec<ast::File>) {
        for import in files.iter().flat_map(|file| &file.imports) {
            if let Err(error) = self.import(import) {
                self.reader.errors.push(*error);
            }
        }
        self.packages.push(Package { path: path.to_owned(), files });
    }

    fn import(&mut self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let path = import.path.as_str();
        let error = |title: String| Diagnostic::new(import.path_span, title);
        if gol_runtime::library::package(path).is_some() {
            return match internal_parent(path) {
                Some(_) => Err(error(format!("use of internal package {path} not allowed")).into()),
                None => Ok(()),
            };
        }
        if let Some(unsupported) = missing::unsupported(import) {
            return Err(unsupported.into());
        }
        if self.reader.is_hosted {
            let hint = format!("an embedded script has the standard library and {HOST_PACKAGE}");
            return match path {
                HOST_PACKAGE => Ok(()),
                _ => Err(missing::not_found(import, hint).into()),
            };
        }
        if path.split('/').any(|element| matches!(element, "" | "." | "..")) {
            let hint = "import a package of your own by the module's path in go.mod, followed by its directory";
            return Err(error(format!("import path {path} is relative or not clean"))
                .with_hint(hint)
                .into());
        }
        self.refuse_cycle(import)?;
        let (dir, version) = match self.module() {
            Some(module) => module.locate(path),
            None => Err("packages outside the standard library are found through a go.mod, and there is none".into()),
        }
        .map_err(|hint| missing::not_found(import, hint))?;
        if internal_parent(path)
            .is_some_and(|parent| module::subpath(parent, &self.importer()).is_none())
        {
            return Err(error(format!("use of internal package {path} not allowed")).into());
        }
        if !self.seen.insert(path.to_owned()) {
            return Ok(());
        }
        let files = self.reader.directory(&dir, version, import.path_span);
        if files.iter().any(|file| file.package.is_none_or(|name| name.name == "main")) {
            return Err(error(format!(
                "import \"{path}\" is a program, not an importable package"
            ))
            .into());
        }
        self.chain.push(import.clone());
        self.add(path, files);
        self.chain.pop();
        Ok(())
    }

    fn refuse_cycle(&self, import: &Import) -> Result<(), Box<Diagnostic>> {
        let Some(start) = self.chain.iter().position(|earlier| earlier.path == import.path) else {
            return Ok(());
        };
        let paths: Vec<&str> =
            self.chain[start..].iter().chain([import]).map(|step| step.path.as_str()).collect();
        let error = Diagnostic::new(
            import.path_span,
            format!("import cycle not allowed: {}", paths.join(" imports ")),
        )
        .with_hint("move what these packages share into one that imports none of them");
        let steps = self.chain[start + 1..].iter();
        Err(steps
            .fold(error, |error, step| error.with_secondary(step.path_span, "part of the cycle"))
            .into())
    }

    /// The import path of the package being loaded.
    fn importer(&mut self) -> String {
        match self.chain.last() {
            Some(import) => import.path.clone(),
            None => self.module().map(|module| module.root_package.clone()).unwrap_or_default(),
        }
    }

    fn module(&mut self) -> Option<&Module> {
        self.module.get_or_insert_with(|| Module::around(&self.root_dir, &mut self.reader)).as_ref()
    }
}

/// The path that alone may import `path`, with all below it, if `path` has an `internal` element.
pub fn internal_parent(path: &str) -> Option<&str> {
    let prefixes = path.rmatch_indices("internal").filter(|(at, word)| {
        (*at == 0 || path[..*at].ends_with('/')) && module::subpath(word, &path[*at..]).is_some()
    });
    prefixes.map(|(at, _)| &path[..at.saturating_sub(1)]).next()
}
