//! The answers to the runtime's questions.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use gol_runtime::abi::Fault;
use gol_runtime::heap::Layout;
use gol_runtime::program::{
    Bridge, Composite, Excerpt, Frame, Method, ProgramId, Recovery, Relation, built_in_path,
};
use gol_runtime::stack::FrameMap;
use gol_runtime::types::{Itab, Type};

use super::excerpt::excerpt;
use super::{Compiler, Jit};
use crate::driver::Driver;
use crate::ir::FuncId;
use crate::module::{Adapter, Key, Module};
use crate::source::Span;
use crate::types::{Basic, TypeId, TypeKind};

/// Only a compiler that has crashed gives this out. Calling its thunk is a fatal error that says why.
const UNCOMPILABLE: FuncId = FuncId(u32::MAX);

impl Jit {
    /// For a native's question, which has no way to fail. A crash goes on unwinding once the lock is
    /// released, and the native's shim makes it a fatal error of the program.
    fn answer_native<T>(&self, work: impl FnOnce(&mut Compiler) -> T) -> T {
        self.guarded(work).unwrap_or_else(|crash| resume_unwind(Box::new(crash)))
    }
}

// SAFETY: every answer comes from the tables that the code was generated and linked from, and the
// generator takes its offsets and conventions from `abi`.
unsafe impl gol_runtime::Program for Jit {
    fn id(&self) -> ProgramId {
        self.id
    }

    fn code(&self) -> Range<usize> {
        self.code.clone()
    }

    fn godebug_defaults(&self) -> &str {
        &self.godebug_defaults
    }

    fn detects_races(&self) -> bool {
        self.detects_races
    }

    fn build_info(&self) -> String {
        self.with_checker(|checker| checker.build_info.clone())
    }

    fn go_root(&self) -> String {
        let root = self.with_checker(|checker| {
            Some(checker.go_tree.source_dir().ok()?.parent()?.display().to_string())
        });
        root.unwrap_or_default()
    }

    fn may_hide_frame_objects(&self) -> bool {
        self.cache.is_some() && self.lock().driver.may_hide_frame_objects()
    }

    fn conclude_run(&self, halt: &dyn Fn()) {
        if let Some(cache) = self.cache.as_ref().filter(|cache| cache.is_busy()) {
            halt();
            cache.save();
        }
    }

    fn compile(&self, function: u32) -> Result<usize, String> {
        self.guarded(|compiler| {
            compiler.compile(FuncId(function)).map_err(|errors| compiler.driver.explain(&errors))
        })?
    }

    fn library_function(&self, package: &str, name: &str) -> usize {
        let found = self.guarded(|compiler| compiler.driver.module.library_function(package, name));
        self.lock().linker.address(found.unwrap_or(UNCOMPILABLE))
    }

    fn library_type(&self, package: &str, name: &str) -> &'static Type {
        self.answer_native(|compiler| {
            let module = &mut compiler.driver.module;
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
            let ty = ty.unwrap_or_else(|| panic!("the library declares no {package}.{name}"));
            module.descriptor(ty)
        })
    }

    fn composite_type(&self, composite: Composite) -> &'static Type {
        self.answer_native(|compiler| compiler.driver.module.compose(composite))
    }

    fn relates(&self, relation: Relation, from: &'static Type, to: &'static Type) -> bool {
        self.answer_native(|compiler| {
            let module = &mut compiler.driver.module;
            let [from, to] = [from, to].map(|descriptor| module.type_described_by(descriptor));
            match relation {
                Relation::Assignable => module.checker.assignable_to(from, to),
                Relation::Convertible => module.checker.convertible_to(from, to),
            }
        })
    }

    fn bridge(&self, bridge: Bridge, function: &'static Type) -> usize {
        self.answer_native(|Compiler { driver, linker, .. }| {
            let ty = driver.module.type_described_by(function);
            let adapter = match bridge {
                Bridge::Spread => Adapter::Spread(ty),
                Bridge::Gather => Adapter::Gather(ty),
            };
            linker.address(driver.module.function(Key::Reflect(adapter)))
        })
    }

    fn methods(&self, ty: &'static Type) -> Vec<Method> {
        self.answer_native(|Compiler { driver, linker, .. }| {
            let ty = driver.module.type_described_by(ty);
            driver.module.reflected_methods(ty, |function| linker.address(function))
        })
    }

    fn build_itab(&self, interface: &'static Type, ty: &'static Type) -> &'static Itab {
        self.answer_native(|compiler| compiler.publish_itab(interface, ty))
    }

    fn revision(&self) -> u32 {
        self.revision.load(Ordering::Relaxed)
    }

    fn frames(&self, pc: usize) -> Vec<Frame> {
        let Compiler { driver, linker, .. } = &mut *self.lock();
        let Some(function) = linker.function_at_mut(pc) else {
            // A goroutine may be made for a function that has not been compiled.
            let waiting = linker.entered_at(pc).filter(|&id| id != UNCOMPILABLE);
            return waiting.map(|id| declaration(driver, id)).into_iter().collect();
        };
        driver.resolve_sites(&mut function.sites);
        let module = &driver.module;

        // What is inlined into a wrapper, which tracebacks hide, takes over its frame.
        let is_written = |caller| !module.functions[function.site(caller).function].is_wrapper;
        function
            .sites_at(pc)
            .map(|site| Frame {
                inlined: site.caller.is_some_and(is_written),
                offset: pc + 1 - function.body.start,
                ..frame(module, site.function, site.position)
            })
            .collect()
    }

    fn excerpts(&self, pc: usize) -> Vec<Excerpt> {
        let Compiler { driver, linker, .. } = &mut *self.lock();
        let Some(function) = linker.function_at_mut(pc) else { return Vec::new() };
        driver.resolve_sites(&mut function.sites);
        function.sites_at(pc).map(|site| excerpt(&driver.module, site)).collect()
    }

    fn entered_at(&self, address: usize) -> Option<Frame> {
        let Compiler { driver, linker, .. } = &mut *self.lock();
        let function = linker.entered_at(address).filter(|&id| id != UNCOMPILABLE)?;
        driver.resolve(function);
        Some(declaration(driver, driver.module.functions.behind_wrapper(function)))
    }

    fn identity(&self, function: u32) -> usize {
        self.lock().linker.identity(FuncId(function))
    }

    fn fault(&self, pc: usize) -> Fault {
        let linker = &self.lock().linker;
        linker.function_at(pc).and_then(|function| function.fault_at(pc)).unwrap_or(Fault::Nil)
    }

    fn recovery(&self, pc: usize) -> Recovery {
        let recovery = self.lock().linker.function_at(pc).and_then(|function| function.recovery);
        recovery.expect("the function defers a call that can recover")
    }

    fn frame_map(&self, return_address: usize) -> Arc<FrameMap> {
        let Compiler { linker, frame_maps, .. } = &mut *self.lock();
        frame_maps.get(linker, return_address)
    }

    fn globals_size(&self) -> usize {
        self.lock().driver.module.globals.size()
    }

    fn globals(&self) -> Vec<(usize, &'static Layout)> {
        self.lock().driver.module.globals.with_pointers()
    }

    fn globals_in_reach(
        &self,
        addresses: &[usize],
        offsets: &[usize],
    ) -> Vec<(usize, &'static Layout)> {
        let found = self.guarded(|Compiler { driver, linker, .. }| {
            let functions = addresses.iter().filter_map(|&address| linker.owner_of(address));
            driver.globals_in_reach(functions.collect(), addresses, offsets)
        });
        found.unwrap_or_else(|_| self.lock().driver.module.globals.matching(|_, _| true))
    }

    fn layout_at_offset(&self, offset: usize) -> Layout {
        self.lock().driver.module.statics.layouts.at_offset(offset)
    }
}

/// A frame at the start of a function's source.
fn declaration(driver: &mut Driver, id: FuncId) -> Frame {
    driver.resolve(id);
    frame(&driver.module, id, driver.module.functions[id].source.start)
}

/// What a program is told of the file that `span` is in, if that is not its name.
fn long_name(module: &Module, span: Span) -> Option<Arc<str>> {
    let file = module.checker.sources.file(span)?;
    if module.checker.origin_at(span).is_built_in() {
        return Some(built_in_path(&file.name).into());
    }
    file.path.clone()
}

fn frame(module: &Module, id: FuncId, offset: u32) -> Frame {
    let span = Span::new(offset, offset);
    let sources = &module.checker.sources;
    let (position, path) = match sources.claimed_position(span) {
        Some(claimed) => (claimed, None),
        None => (sources.position(span), long_name(module, span)),
    };
    Frame {
        function: module.functions[id].name.clone(),
        number: id.0,
        file: position.file.to_owned(),
        path,
        line: position.line,
        author: module.author(id),
        wrapper: module.functions[id].is_wrapper,
        inlined: false,
        offset: 0,
    }
}
