//! A program that compiles each function when it is first called.
//!
//! Until then a call goes to the function's thunk, which enters the runtime's `first_call` stub. Once the
//! code exists, the thunk, the calls and the itab words that lead to it are each repointed with one store.
//! One lock covers the checker, the IR and the code, and running code never takes it.
//!
//! # Failure
//!
//! The runtime calls the compiler from `extern "C"` frames, where a panic would abort the process, and the
//! process may be a host's. So an error in a function is a value, which ends the goroutine that called it
//! with a fatal error. A panic, which is a bug in gol, is caught inside the lock. It may have left the
//! checker or the IR half changed, so the program compiles nothing more. Its tracebacks still work.

mod callee;
mod excerpt;
mod frame_maps;
mod linker;
mod memory;
mod observe;
mod program;
mod session;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use callee::Callee;
use gol_runtime::EntryPoint;
use gol_runtime::program::ProgramId;
use gol_runtime::types::{Itab, Type};
use linker::Linker;
use observe::Observers;

use crate::cache::Cache;
use crate::check::{self, Checker};
use crate::diagnostics::Diagnostic;
use crate::driver::{Code, Driver, Options};
use crate::ir::FuncId;
use crate::module::HostNatives;

pub struct Jit {
    id: ProgramId,
    code: Range<usize>,
    compiler: Mutex<Compiler>,
    /// See [`gol_runtime::Program::revision`].
    revision: AtomicU32,
    godebug_defaults: String,
    detects_races: bool,
    cache: Option<Arc<Cache>>,
}

/// What the lock covers.
struct Compiler {
    driver: Driver,
    linker: Linker,
    frame_maps: frame_maps::FrameMaps,
    observers: Observers,
    /// The interfaces and types whose published itabs say that a method is missing.
    refusals: Vec<(&'static Type, &'static Type)>,
    /// What the compiler panicked with, if it has.
    crash: Option<String>,
}

impl Jit {
    pub fn new(checker: Checker, options: Options) -> Result<Jit, String> {
        let linker = Linker::new().map_err(|error| memory::explain(&error))?;
        let cache = checker.cache().cloned();
        let godebug_defaults = checker.godebug_defaults.clone();
        let compiler = Compiler {
            frame_maps: Default::default(),
            observers: Observers::new(&options)?,
            driver: Driver::new(checker, options)?,
            linker,
            refusals: Vec::new(),
            crash: None,
        };
        Ok(Jit {
            id: ProgramId::unique(),
            code: compiler.linker.range(),
            compiler: Mutex::new(compiler),
            revision: AtomicU32::new(0),
            godebug_defaults,
            detects_races: options.race,
            cache,
        })
    }

    /// Gives the bodiless functions of package `host` their natives.
    pub(crate) fn bind_host(&self, natives: HostNatives) {
        self.lock().driver.module.host_natives = natives;
    }

    /// What [`gol_runtime::Instance::run`] takes to run the program.
    pub fn entry(&self, program: &check::Program) -> EntryPoint {
        let compiler = &mut *self.lock();
        let start = compiler.driver.start_program(program);
        // SAFETY: `start_program` makes a `func()` that captures nothing, and code is never freed.
        unsafe { EntryPoint::new(self, compiler.linker.address(start)) }
    }

    /// Lends the driver. No goroutine compiles meanwhile.
    pub fn with_driver<T>(&self, work: impl FnOnce(&mut Driver) -> T) -> T {
        work(&mut self.lock().driver)
    }

    pub fn with_checker<T>(&self, work: impl FnOnce(&mut Checker) -> T) -> T {
        self.with_driver(|driver| work(driver.checker()))
    }

    /// What is read after a panic only ever grows, an item at a time, so poison does not matter.
    fn lock(&self) -> MutexGuard<'_, Compiler> {
        self.compiler.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does work that checks, lowers or compiles. Fails if that panics, or if earlier work has.
    fn guarded<T>(&self, work: impl FnOnce(&mut Compiler) -> T) -> Result<T, String> {
        let compiler = &mut *self.lock();
        if let Some(crash) = &compiler.crash {
            return Err(crash.clone());
        }
        catch_unwind(AssertUnwindSafe(|| work(compiler))).map_err(|payload| {
            let crash = format!("internal compiler error: {}", crate::panic_message(&*payload));
            compiler.crash.insert(crash).clone()
        })
    }
}

impl Drop for Jit {
    /// Dropping a syntax tree recurses, and any thread may have the last share of a program.
    fn drop(&mut self) {
        let checker = self.with_checker(std::mem::take);
        _ = crate::with_large_stack(|| drop(checker));
    }
}

impl Compiler {
    /// The address of the function's code.
    fn compile(&mut self, id: FuncId) -> Result<usize, Vec<Diagnostic>> {
        let Compiler { driver, linker, observers, .. } = self;
        if let Some(address) = linker.compiled(id) {
            return Ok(address);
        }

        let started = Instant::now();
        let Code { mut compiled, sites, provenance } =
            driver.restore(id).map_or_else(|| driver.compile(id), Ok)?;
        compiled.fill_in_addresses(&|symbol| driver.module.statics.address(symbol));
        // The itabs and funcvals that the code names must be whole before it can run.
        linker.link_data(&mut driver.module.statics);
        let code = linker
            .add(id, compiled, sites, driver.module.is_replaceable(id))
            .map_err(|cause| driver.error_in(id, cause))?;

        if observers.are_present() {
            let time = started.elapsed();
            driver.resolve(id);
            observers.linked(&driver.module.functions[id].name, code.clone(), provenance, time);
        }
        Ok(code.start)
    }

    /// Builds an itab for an assertion, and puts it where the runtime looks first.
    fn publish_itab(&mut self, interface: &'static Type, ty: &'static Type) -> &'static Itab {
        let module = &mut self.driver.module;
        let itab = module.itab(interface, ty);
        self.linker.link_data(&mut module.statics);

        let itab = module.statics.publish(itab);
        if itab.missing != 0 {
            self.refusals.push((interface, ty));
        }
        itab
    }
}
