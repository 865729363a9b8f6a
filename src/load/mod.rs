//! Finds, reads and parses the packages of a program.

mod constraints;
mod embed;
mod environment;
mod files;
mod godebug;
pub mod library;
mod loader;
pub mod missing;
mod modules;
mod origin;
pub mod paths;
mod selection;
pub(crate) mod stamp;
pub mod synopsis;
pub mod tests;
pub mod tree;
pub mod unit;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use constraints::is_go;
pub(crate) use embed::HELPER_PATH as EMBED_HELPER;
pub use environment::Environment;
use files::Reader;
pub use files::{BYTE_ORDER_MARK, read, read_path};
use loader::Loader;
pub use modules::{ModuleVersion, Requirements};
pub use origin::Origin;
use synopsis::{Standing, Synopses};
pub use unit::Unit;

use crate::cache::{Cache, Store};
use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};
use crate::syntax::{self, NodeIds, ast};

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

/// A package that is parsed in full, or has a synopsis. Packages come in dependency order, the root last.
/// An import path that names none of them names a package of the standard library.
#[derive(Debug)]
pub struct Package {
    /// The path that imports it; `main` for the root.
    pub path: String,
    pub origin: Origin,
    /// In the order of their names. All have the same package clause, or the only one is a script.
    pub files: Vec<ast::File>,
    /// Whether the files are, in place of that, a script and then its test.
    pub tests_script: bool,
    /// In the root, the program's defaults for `GODEBUG`, written as that is.
    pub godebug: String,
    /// In the root, the lines of a `debug.BuildInfo` that name the package and the program's modules.
    pub build_info: String,
    pub standing: Standing,
}

impl Package {
    pub fn new(path: impl Into<String>, origin: Origin, files: Vec<ast::File>) -> Package {
        Package {
            path: path.into(),
            origin,
            files,
            tests_script: false,
            godebug: String::new(),
            build_info: String::new(),
            standing: Standing::default(),
        }
    }
}

/// What decides, beside the source, which packages are loaded. The REPL keeps one for all its entries.
#[derive(Clone, Default)]
pub struct Context {
    pub environment: Environment,
    pub requirements: Requirements,
    pub go_tree: tree::GoTree,
    /// Only tests heed it.
    pub coverage: Option<tests::Coverage>,
    /// If the checker has it too, imported packages may come as synopses.
    pub cache: Option<Arc<Cache>>,
}

impl Context {
    pub fn current() -> Context {
        Context { environment: Environment::current(), ..Context::default() }
    }

    /// Parses the root package and all that it imports, but for the standard library.
    pub fn load(
        &mut self,
        input: &Input,
        sources: &mut SourceMap,
        ids: &mut NodeIds,
    ) -> Result<Vec<Package>, Vec<Diagnostic>> {
        let mut loader = self.loader(sources, ids);
        let packages = loader.load(input)?;
        self.requirements = loader.requirements;
        Ok(packages)
    }

    fn loader<'a>(&self, sources: &'a mut SourceMap, ids: &'a mut NodeIds) -> Loader<'a> {
        let mut loader = Loader::new(Reader::new(self.environment.clone(), sources, ids));
        loader.requirements = self.requirements.clone();
        // Coverage rewrites the packages' source.
        let cache = self.cache.as_ref().filter(|_| self.coverage.is_none());
        loader.synopses = cache.map(|cache| Synopses::new(Store::of_source(cache)));
        loader
    }
}

/// The same in the process's environment.
pub fn load(
    input: &Input,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Vec<Package>, Vec<Diagnostic>> {
    Context::current().load(input, sources, ids)
}

/// The same for a host's script, which can import [`HOST_PACKAGE`] and nothing from the disk.
pub fn load_embedded(
    input: &Input,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Vec<Package>, Vec<Diagnostic>> {
    let reader = Reader::new(Environment::default(), sources, ids);
    Loader::new(Reader { is_hosted: true, ..reader }).load(input)
}

/// Adds a file to `sources`, if it has been read and is text as Go wants it.
pub fn add_text(
    name: String,
    bytes: io::Result<Vec<u8>>,
    sources: &mut SourceMap,
) -> Result<Span, Vec<Diagnostic>> {
    let mut ids = NodeIds::default();
    let mut reader = Reader::new(Environment::default(), sources, &mut ids);
    reader.text(name, bytes).ok_or(reader.errors)
}

/// Parses the declarations of a host's functions.
pub fn host_package(
    text: String,
    sources: &mut SourceMap,
    ids: &mut NodeIds,
) -> Result<Package, Vec<Diagnostic>> {
    let span = sources.add("<host>", text);
    Ok(Package::new(HOST_PACKAGE, Origin::Host, vec![syntax::parse_file(sources, span, ids)?]))
}

/// The path that alone may import `path`, with all below it, if `path` has an `internal` element.
pub fn internal_parent(path: &str) -> Option<&str> {
    let (start, _) = path.rmatch_indices("internal").find(|&(start, word)| {
        (start == 0 || path[..start].ends_with('/')) && is_within(&path[start..], word)
    })?;
    Some(&path[..start.saturating_sub(1)])
}

/// Whether the import path `path` is `parent`, or below it.
fn is_within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
