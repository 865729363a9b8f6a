//! Takes one function at a time through the compiler.
//!
//! ```text
//! Key ─ lower ─ optimize ─┬─ finish ─ codegen ─ bytes, for the JIT to place and link
//!                         └─ kept, for callers to inline
//! ```
//!
//! The driver owns the program's [`Module`] and the IR of its functions. It knows nothing of where code
//! goes or of what runs it.

mod dump;
mod edits;
mod lookahead;
mod reach;
mod stored;
mod summaries;
#[cfg(test)]
mod tests;

use std::hash::Hash;

pub use dump::Form;
use lookahead::Body;
use rustc_hash::FxHashMap;
pub(crate) use stored::Sites;

use crate::cache::{Digest, Hasher, Store};
use crate::check::{Checker, Entry, ObjectId, ObjectKind, Program};
use crate::codegen::{Compiled, Generator, Mode};
use crate::diagnostics::{self, Diagnostic};
use crate::ir::FuncId;
pub use crate::ir::Passes;
pub use crate::module::Options;
use crate::module::{Key, Module, Start};

pub struct Driver {
    pub(crate) module: Module,
    /// The functions that have been lowered.
    bodies: FxHashMap<FuncId, Body>,
    /// How many functions are in the optimiser, each waiting for the next.
    depth: u32,
    /// The innermost of those, or else the function that is being finished.
    asker: FuncId,
    summaries: summaries::Summaries,
    generator: Generator,
}

/// A function's machine code, ready to be linked.
pub(crate) struct Code {
    pub compiled: Compiled,
    pub sites: Sites,
    pub provenance: Provenance,
}

#[derive(Clone, Copy)]
pub(crate) enum Provenance {
    Compiled,
    /// It was lowered and optimised, and turned out as before an [edit](edits).
    Reused,
    /// It is all from the cache.
    Restored,
}

impl Driver {
    /// Fails if this machine cannot run what gol generates.
    pub fn new(checker: Checker, mut options: Options) -> Result<Driver, String> {
        // What is cached can decide what is inlined, and a seed has to give the same run regardless.
        let cache = checker.cache().filter(|_| !options.seeded).cloned();
        options.relocatable |= cache.is_some();
        let generator = Generator::new(Mode {
            burns_fuel: options.seeded,
            is_relocatable: options.relocatable,
            is_profiled: options.profiled,
        })?;

        let mut module = Module::new(checker, options);
        if let Some(cache) = cache {
            let mut mode = Hasher::new();
            Options { trace: false, perf_map: false, ..options }.hash(&mut mode);
            generator.hash_features(&mut mode);
            module.use_store(Store::new(&cache, Digest::of(&mode)));
        }
        Ok(Driver {
            module,
            bodies: FxHashMap::default(),
            depth: 0,
            asker: FuncId::default(),
            summaries: Default::default(),
            generator,
        })
    }

    /// See [`gol_runtime::Program::may_hide_frame_objects`].
    pub(crate) fn may_hide_frame_objects(&self) -> bool {
        self.summaries.is_one_broken
    }

    pub fn checker(&mut self) -> &mut Checker {
        &mut self.module.checker
    }

    /// Lowers a function, or a library variable's initialiser, only to find its errors. Anything else
    /// has none, and generic code is lowered only for its uses.
    pub fn try_lowering(&mut self, object: ObjectId) -> Result<(), Vec<Diagnostic>> {
        let checker = &self.module.checker;
        let id = match &checker.object(object).kind {
            ObjectKind::Func(func)
                if !checker
                    .types
                    .has_params(func.receiver.unwrap_or(checker.object(object).ty))
                    && func.type_params.is_empty() =>
            {
                self.module.declared(object)
            }
            ObjectKind::Global(Some(initializer)) => {
                self.module.function(Key::Variable(initializer.targets[0]))
            }
            _ => return Ok(()),
        };
        self.lower(id).map(drop)
    }

    pub(crate) fn compile(&mut self, id: FuncId) -> Result<Code, Vec<Diagnostic>> {
        let function = self.finished(id)?;
        let locate = |symbol| self.module.statics.address(symbol);
        let translated = self.generator.translate(&function, &locate);
        let (output, provenance) =
            self.generate(id, &translated).map_err(|cause| self.error_in(id, cause))?;
        let compiled = self.generator.finish(&translated, output);
        let sites: Vec<_> = function.sites.into();
        self.store(id, &compiled, &sites);
        Ok(Code { compiled, sites: Sites::Known(sites), provenance })
    }

    /// An error that concerns a function as a whole.
    pub(crate) fn error_in(&mut self, id: FuncId, cause: String) -> Vec<Diagnostic> {
        self.resolve(id);
        let name = &self.module.functions[id].name;
        vec![Diagnostic::new(Default::default(), format!("cannot compile {name}: {cause}"))]
    }

    /// Errors as the text of a fatal error.
    pub(crate) fn explain(&self, errors: &[Diagnostic]) -> String {
        let text = diagnostics::render(errors, &self.module.checker.sources, false);
        text.strip_prefix("gol: ").unwrap_or(&text).trim_end().to_owned()
    }

    /// A `func()` that initialises the program's packages and runs it.
    pub(crate) fn start_program(&mut self, program: &Program) -> FuncId {
        let is_variable = |kind: &ObjectKind| matches!(kind, ObjectKind::Global(_));
        let variables = self.module.checker.program_objects(0, is_variable);
        self.start(program, &variables)
    }

    /// A `func()` that runs an entry of a session.
    pub(crate) fn start_entry(&mut self, entry: &Entry) -> FuncId {
        // Each entry has its own initialisers, though all are in one package.
        let package = self.module.checker.session_package();
        self.module.functions.forget(&Key::Package(package));
        self.start(&entry.program, &entry.variables)
    }

    /// Has earlier code use what an entry redefines. Returns the functions that have to be compiled again.
    pub(crate) fn redefine(&mut self, entry: &Entry) -> Vec<FuncId> {
        let stale = self.module.redefine(entry);
        for function in &stale {
            self.bodies.remove(function);
        }
        stale
    }

    fn start(&mut self, program: &Program, new_variables: &[ObjectId]) -> FuncId {
        let module = &mut self.module;
        let boxed = module.place_globals(new_variables);

        let mut calls = Vec::new();
        for &package in &program.packages {
            if module.checker.has_initializers(package) {
                calls.push(module.function(Key::Package(package)));
            }
            if module.checker.is_lazily_checked(package) {
                for (position, declared) in module.checker.standard_start(package) {
                    calls.push(module.starter_at(position, declared));
                }
            } else {
                let inits = module.checker.package(package).inits.clone();
                calls.extend(inits.into_iter().map(|init| module.declared(init)));
            }
        }
        // A script calls its own `main`.
        if let Some(function) = program.script.or(program.main) {
            calls.push(module.declared(function));
        }

        // Most programs only call `main`, and are spared compiling a function that does so.
        match calls[..] {
            [only] if boxed.is_empty() => only,
            _ => module.function(Key::Start(Start { boxed, calls }.into())),
        }
    }
}
