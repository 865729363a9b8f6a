//! A program that compiles each function when it is first called.
//!
//! Until then a call goes to the function's thunk, which enters the runtime's `first_call` stub. Once the
//! code exists, the thunk, the calls and the itab words that lead to it are each repointed with one store.
//! One lock covers the checker, the IR and the code, and running code never takes it.

mod callee;
mod dump;
mod linker;
mod memory;
mod observe;
mod session;
mod statics;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard};

pub use callee::Callee;
pub use dump::Form;
use gol_runtime::abi::Fault;
use gol_runtime::heap::Layout;
use gol_runtime::program::{Composite, Frame, Method, Recovery};
use gol_runtime::types::{Itab, Type};
use linker::Linker;
use observe::Observers;
pub(crate) use statics::Statics;

use crate::check::{self, Checker};
use crate::codegen::Generator;
use crate::ir::FuncId;
use crate::lower::{Adapter, Key, Module, Options};
use crate::source::Span;
use crate::types::{Basic, TypeId, TypeKind};

pub struct Jit {
    code: Range<usize>,
    compiler: Mutex<Compiler>,
    revision: AtomicU32,
}

pub struct Compiler {
    pub module: Module,
    generator: Generator,
    linker: Linker,
    observers: Observers,
    /// The interfaces and types whose published itabs say that a method is missing.
    refusals: Vec<(TypeId, TypeId)>,
}

impl Jit {
    pub fn new(checker: Checker, options: Options) -> Result<Jit, String> {
        let linker =
            Linker::new().map_err(|error| format!("cannot map memory for code: {error}"))?;
        let compiler = Compiler {
            module: Module::new(checker, options),
            generator: Generator::new(options.seeded)?,
            observers: Observers::new(options)?,
            linker,
            refusals: Vec::new(),
        };
        Ok(Jit {
            code: compiler.linker.range(),
            compiler: Mutex::new(compiler),
            revision: AtomicU32::new(0),
        })
    }

    pub fn compiler(&self) -> MutexGuard<'_, Compiler> {
        self.compiler.lock().expect("the compiler does not panic")
    }

    /// What [`gol_runtime::Instance::run`] takes to run the program.
    pub fn entry(&self, program: &check::Program) -> usize {
        let compiler = &mut *self.compiler();
        let entry = compiler.module.entry(program);
        compiler.linker.address(entry)
    }
}

impl Drop for Jit {
    /// Dropping a syntax tree recurses, and any thread may have the last share of a program.
    fn drop(&mut self) {
        if let Ok(compiler) = self.compiler.get_mut() {
            let checker = std::mem::take(&mut compiler.module.checker);
            _ = crate::with_large_stack(|| drop(checker));
        }
    }
}

impl Compiler {
    /// The address of the function's code.
    fn compile(&mut self, id: FuncId) -> Result<usize, String> {
        let Compiler { module, generator, linker, observers, .. } = self;
        if let Some(address) = linker.compiled(id) {
            return Ok(address);
        }
        let started = std::time::Instant::now();
        let function = module.finished(id);
        linker.link_data(&mut module.statics);
        let code = generator
            .compile(&function)
            .and_then(|code| linker.add(id, code, function.sites, module.is_replaceable(id)))
            .map_err(|cause| format!("cannot compile {}: {cause}", module.name(id)))?;
        observers.compiled(module.name(id), code.len(), code.start, started);
        Ok(code.start)
    }

    fn publish_itab(&mut self, interface: TypeId, ty: TypeId) -> &'static Itab {
        let itab = self.module.tab(interface, ty);
        self.linker.link_data(&mut self.module.statics);
        let itab = self.module.statics.publish(itab);
        self.refusals.extend((itab.missing != 0).then_some((interface, ty)));
        itab
    }
}

impl gol_runtime::Program for Jit {
    fn code(&self) -> Range<usize> {
        self.code.clone()
    }

    fn compile(&self, function: u32) -> Result<usize, String> {
        self.compiler().compile(FuncId(function))
    }

    fn library_function(&self, package: &str, name: &str) -> usize {
        let compiler = &mut *self.compiler();
        let function = compiler.module.library_function(package, name);
        compiler.linker.address(function)
    }

    fn library_type(&self, package: &str, name: &str) -> &'static Type {
        let module = &mut self.compiler().module;
        let ty = match (package, name) {
            ("", "any") => Some(TypeId::ANY),
            ("", "error") => Some(TypeId::ERROR),
            ("", _) => Basic::ALL
                .iter()
                .find(|basic| basic.name() == name)
                .map(|&basic| module.checker.types.intern(TypeKind::Basic(basic))),
            _ => module
                .checker
                .library_object(package, name)
                .map(|object| module.checker.object(object).ty),
        };
        module.descriptor(ty.unwrap_or_else(|| panic!("the library declares no {package}.{name}")))
    }

    fn composite_type(&self, composite: Composite) -> &'static Type {
        let module = &mut self.compiler().module;
        let kind = match composite {
            Composite::Pointer(base) => TypeKind::Pointer(module.type_described_by(base)),
            Composite::Slice(elem) => TypeKind::Slice(module.type_described_by(elem)),
            Composite::Map(key, elem) => {
                TypeKind::Map(module.type_described_by(key), module.type_described_by(elem))
            }
        };
        let ty = module.checker.types.intern(kind);
        module.descriptor(ty)
    }

    fn spread(&self, function: &'static Type) -> usize {
        let Compiler { module, linker, .. } = &mut *self.compiler();
        let adapter = Adapter::Spread(module.type_described_by(function));
        linker.address(module.function(Key::Reflect(adapter)))
    }

    fn methods(&self, ty: &'static Type) -> Vec<Method> {
        let Compiler { module, linker, .. } = &mut *self.compiler();
        let link = |(name, forms): (_, [_; 2])| {
            let [value, expression] = forms.map(|(ty, function)| (ty, linker.address(function)));
            Method { name, value, expression }
        };
        module.exported_methods(module.type_described_by(ty)).into_iter().map(link).collect()
    }

    fn build_itab(&self, interface: &'static Type, ty: &'static Type) -> &'static Itab {
        let compiler = &mut *self.compiler();
        let (interface, ty) =
            (compiler.module.type_described_by(interface), compiler.module.type_described_by(ty));
        compiler.publish_itab(interface, ty)
    }

    fn revision(&self) -> u32 {
        self.revision.load(Ordering::Relaxed)
    }

    fn frames(&self, pc: usize) -> Vec<Frame> {
        let Compiler { module, linker, .. } = &*self.compiler();
        let frame = |id: FuncId, offset: u32, inlined: bool| {
            let position = module.checker.sources.position(Span::new(offset, offset));
            Frame {
                function: module.name(id).to_owned(),
                file: position.file.to_owned(),
                line: position.line,
                wrapper: module.is_wrapper(id),
                inlined,
            }
        };
        let Some(function) = linker.function_at(pc) else {
            // A goroutine may be made for a function that has not been compiled.
            let start = |id| frame(id, module.source(id).start, false);
            return linker.entered_at(pc).map(start).into_iter().collect();
        };
        let is_written = |caller| !module.is_wrapper(function.site(caller).function);
        let sites = function.sites_at(pc);
        sites
            .map(|site| frame(site.function, site.position, site.caller.is_some_and(is_written)))
            .collect()
    }

    fn entered_at(&self, address: usize) -> Option<Frame> {
        let Compiler { module, linker, .. } = &*self.compiler();
        let function = module.behind_value(linker.entered_at(address)?);
        let position = module.checker.sources.position(module.source(function));
        Some(Frame {
            function: module.name(function).to_owned(),
            file: position.file.to_owned(),
            line: position.line,
            wrapper: module.is_wrapper(function),
            inlined: false,
        })
    }

    fn fault(&self, pc: usize) -> Fault {
        self.compiler()
            .linker
            .function_at(pc)
            .and_then(|function| function.fault_at(pc))
            .unwrap_or(Fault::Nil)
    }

    fn recovery(&self, pc: usize) -> Recovery {
        self.compiler()
            .linker
            .function_at(pc)
            .and_then(|function| function.recovery)
            .expect("the function defers a call that can recover")
    }

    fn globals_size(&self) -> usize {
        self.compiler().module.globals_size()
    }

    fn globals(&self) -> Vec<(usize, &'static Layout)> {
        self.compiler().module.globals_with_pointers()
    }

    fn globals_in_reach(
        &self,
        addresses: &[usize],
        offsets: &[usize],
    ) -> Vec<(usize, &'static Layout)> {
        let Compiler { module, linker, .. } = &mut *self.compiler();
        let functions = addresses.iter().filter_map(|&address| linker.owner_of(address));
        module.globals_in_reach(functions.collect(), addresses, offsets)
    }

    fn layout_at_offset(&self, offset: usize) -> Layout {
        self.compiler().module.statics.layouts.at_offset(offset)
    }
}
