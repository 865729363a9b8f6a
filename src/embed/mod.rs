//! The API for Rust programs that run gol source.
//!
//! ```text
//! Compiler --compile--> Program --instance--> Instance --run, call--> a value or an Error
//! ```
//!
//! Both directions of a call pass through a package `host` that [`bridge`] writes for each program.

mod bridge;
mod error;
mod function;
mod instance;
mod settings;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use error::{CompileError, Diagnostic, Error};
pub use function::{HostFunction, HostResult};
use gol_runtime::EntryPoint;
pub use instance::{Canceller, Instance};
pub use settings::{Capture, Settings};
pub use value::{Argument, Arguments, ByteString, Value, Values};

use crate::cache::Cache;
use crate::check::Checker;
use crate::jit::Jit;
use crate::load::{self, Input};
use crate::syntax::Lease;
use crate::types::PackageId;
use crate::{check, diagnostics, driver, with_large_stack};
use function::Binding;

/// Says what scripts may use, and compiles them.
#[derive(Clone, Default)]
pub struct Compiler {
    functions: BTreeMap<String, Binding>,
    allowed: Option<Vec<String>>,
    allows_unsafe: bool,
    has_go_tree: bool,
    cache: Option<Arc<Cache>>,
}

/// Source that has passed the checker. Its clones and instances share their machine code.
#[derive(Clone)]
pub struct Program {
    jit: Arc<Jit>,
    root: PackageId,
    /// The code that initialises the program and runs it, and the code that serves one call.
    main: EntryPoint,
    serve: EntryPoint,
}

impl Compiler {
    /// A compiler that allows all the built-in packages, and has no host functions.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// For the parts of gol that are written in Go, and use Go's tree.
    pub(crate) fn for_own_scripts() -> Compiler {
        Compiler { has_go_tree: true, cache: Cache::from_environment(), ..Compiler::default() }
    }

    /// Allows these standard packages, by import path, and those of earlier calls, but no others.
    #[must_use]
    pub fn allow<P: Into<String>>(mut self, packages: impl IntoIterator<Item = P>) -> Compiler {
        self.allowed.get_or_insert_default().extend(packages.into_iter().map(Into::into));
        self
    }

    /// Lets scripts import the standard packages that are not built in. They are read from the Go
    /// tree at `GOROOT`, or else that of the `go` on the path.
    ///
    /// # Safety
    ///
    /// Those packages use Go's `unsafe`. The scripts must not race on their values, and the tree must be
    /// Go's own.
    #[must_use]
    pub unsafe fn with_go_tree(mut self) -> Compiler {
        self.has_go_tree = true;
        self
    }

    /// Keeps compiled code in `directory`, for later programs and later runs of the host.
    ///
    /// # Safety
    ///
    /// The host runs the code that it finds there. So no script may be able to write to the directory.
    #[must_use]
    pub unsafe fn with_cache(self, directory: impl AsRef<Path>) -> Compiler {
        Compiler { cache: Cache::at(directory.as_ref()), ..self }
    }

    /// Allows package `unsafe`, the casts that `reflect` offers, and those functions of an allowed
    /// `syscall` that take an address or map memory.
    ///
    /// # Safety
    /// Every script that it compiles keeps to the rules of package `unsafe`, and has the kernel change
    /// no memory but its own variables. Nothing else keeps it from any of the process's memory.
    #[must_use]
    pub unsafe fn allow_unsafe(self) -> Compiler {
        Compiler { allows_unsafe: true, ..self }
    }

    /// Lets scripts call `function` as `host.Name`. The name starts with a capital, as Go requires.
    ///
    /// It runs on one of the instance's threads, and holds up that instance's goroutines meanwhile.
    #[must_use]
    pub fn function<P>(mut self, name: &str, function: impl HostFunction<P>) -> Compiler {
        self.functions.insert(name.to_owned(), function.bind());
        self
    }

    /// Checks one file: a script, or Go with a package clause. Errors and tracebacks call it `name`.
    pub fn compile(&self, name: &str, source: &str) -> Result<Program, CompileError> {
        let input = Input::Text { name: name.to_owned(), text: source.into() };
        with_large_stack(|| self.compile_input(&input)).map_err(CompileError::general)?
    }

    fn compile_input(&self, input: &Input) -> Result<Program, CompileError> {
        let host = bridge::source(&self.functions).map_err(CompileError::general)?;
        let mut checker =
            Checker::new(Default::default(), Default::default()).with_cache(self.cache.clone());
        // SAFETY: the checker outlives all that is made from its program, and errors are copied out.
        let (names, checked) = unsafe { Lease::during(|| self.check(&mut checker, host, input)) };
        checker.names = names;
        let (host, program) =
            checked.map_err(|errors| CompileError::new(&errors, &checker.sources))?;

        let options = driver::Options { tolerate_races: true, ..Default::default() };
        let jit = Jit::new(checker, options).map_err(CompileError::general)?;
        jit.bind_host(bridge::natives(&self.functions));
        Ok(Program {
            root: *program.packages.last().expect("a program has a root package"),
            main: jit.entry(&program),
            // SAFETY: the bridge declares it as a `func()`.
            serve: unsafe { jit.entry_named(host, "serve") },
            jit: Arc::new(jit),
        })
    }

    fn check(
        &self,
        checker: &mut Checker,
        host: String,
        input: &Input,
    ) -> Result<(PackageId, check::Program), Vec<diagnostics::Diagnostic>> {
        let host = load::host_package(host, &mut checker.sources, &mut checker.node_ids)?;
        let host = checker.check_host_package(host)?;
        if !self.has_go_tree {
            checker.go_tree = load::tree::GoTree::withheld();
        }
        checker.allowed_packages = self.allowed.clone();
        checker.forbids_unsafe = !self.allows_unsafe;
        let packages = load::load_embedded(input, &mut checker.sources, &mut checker.node_ids)?;
        Ok((host, checker.check_program(packages)?))
    }
}

impl Program {
    /// Makes an instance with its own variables, heap and goroutines. Nothing of the program runs yet.
    pub fn instance(&self, settings: Settings) -> Instance {
        Instance::new(self.clone(), settings)
    }

    /// Runs the program once, in an instance that ends when `main` returns.
    pub fn run(&self, settings: Settings) -> Result<(), Error> {
        self.instance(settings).run()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}
