//! Finds a program's functions for a host that calls them by name.

use gol_runtime::EntryPoint;
use gol_runtime::types::Type;

use super::{Compiler, Jit};
use crate::module::{Adapter, Key};
use crate::types::{PackageId, TypeId};

/// A function, and the means to call it with values in memory.
#[derive(Clone, Copy)]
pub struct Callee {
    pub ty: &'static Type,
    /// The code of its func value, and of [`Adapter::Spread`] for its type.
    pub code: usize,
    pub spread: usize,
    /// Whether its last result is an `error`.
    pub can_fail: bool,
}

impl Jit {
    /// A function that the package is known to declare.
    ///
    /// # Safety
    /// It is a `func()`.
    pub unsafe fn entry_named(&self, package: PackageId, name: &str) -> EntryPoint {
        let Compiler { driver, linker, .. } = &mut *self.lock();
        let module = &mut driver.module;
        let function = module.checker.declaration_named(package, name);
        let code = linker.address(module.declared(function.expect("the package declares it")));
        // SAFETY: it is a `func()`, and a declared function captures nothing.
        unsafe { EntryPoint::new(self, code) }
    }

    pub fn callee(&self, package: PackageId, name: &str) -> Result<Callee, String> {
        self.guarded(|compiler| compiler.callee(package, name))?
    }
}

impl Compiler {
    fn callee(&mut self, package: PackageId, name: &str) -> Result<Callee, String> {
        let module = &mut self.driver.module;
        let checker = &mut module.checker;
        let missing = || format!("the program declares no function {name}");
        let id = checker.declaration_named(package, name).ok_or_else(missing)?;
        let ty = checker.object(id).ty;
        if !checker.object(id).as_func().ok_or_else(missing)?.type_params.is_empty() {
            return Err(format!("{name} is generic: call it from a function that is not"));
        }

        let last_result =
            checker.signature(ty).and_then(|signature| signature.results.last().copied());
        let can_fail = last_result == Some(TypeId::ERROR);
        let function = module.declared(id);
        let [code, spread] = [Key::Value(function, ty), Key::Reflect(Adapter::Spread(ty))]
            .map(|key| self.linker.address(module.function(key)));
        Ok(Callee { ty: module.descriptor(ty), code, spread, can_fail })
    }
}

impl Callee {
    pub fn parameters(&self) -> &'static [&'static Type] {
        self.ty.signature().map_or(&[], |(parameters, _)| parameters)
    }

    pub fn results(&self) -> &'static [&'static Type] {
        self.ty.signature().map_or(&[], |(_, results)| results)
    }

    /// The results, less a last `error`.
    pub fn values(&self) -> &'static [&'static Type] {
        &self.results()[..self.results().len() - usize::from(self.can_fail)]
    }
}
