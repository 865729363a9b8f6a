//! Package-level variables: where they are, and how the program's own are initialised before `main`.

use std::ops::Range;

use gol_runtime::abi::{GLOBALS_SIZE, entries};
use gol_runtime::heap::Layout;
use rustc_hash::FxHashMap;

use super::place::Place;
use super::{Lowerer, Module};
use crate::check::{Initializer, ObjectId};
use crate::ir::{Callee, Exit, FuncId, Op, Region, Scalar, Value};
use crate::types::{PackageId, TypeId};

/// A larger variable is on the heap, and the globals hold a pointer to it.
const MAX_INLINE: usize = 64 << 10;

#[derive(Default)]
pub struct Globals {
    variables: FxHashMap<ObjectId, Global>,
    with_pointers: FxHashMap<usize, &'static Layout>,
    size: usize,
}

#[derive(Clone, Copy)]
struct Global {
    offset: usize,
    is_boxed: bool,
    /// Of what is at the offset.
    layout: &'static Layout,
}

impl Globals {
    /// Keeps the address of the globals, which any frame may hold, from being a variable's.
    pub(super) fn reserve_start(&mut self) {
        self.reserve(8);
    }

    pub(super) fn reserve(&mut self, size: usize) -> usize {
        let offset = self.size;
        self.size += size.next_multiple_of(8);
        assert!(
            self.size <= GLOBALS_SIZE,
            "the limit on a program's size leaves room for its variables"
        );
        offset
    }
}

impl Module {
    pub fn globals_size(&self) -> usize {
        self.globals.size
    }

    pub fn globals_with_pointers(&self) -> Vec<(usize, &'static Layout)> {
        self.globals.with_pointers.iter().map(|(&offset, &layout)| (offset, layout)).collect()
    }

    /// Keeps the collector from looking at the variables that an entry has left no way to use.
    pub fn release_dead_variables(&mut self) {
        for variable in self.checker.dead_variables() {
            let global = self.globals.variables.remove(&variable);
            global.map(|global| self.globals.with_pointers.remove(&global.offset));
        }
    }

    /// The offset and layout of each variable that is `wanted`, given the offsets that it covers.
    pub(super) fn globals_where(
        &self,
        wanted: impl Fn(&Module, ObjectId, Range<usize>) -> bool,
    ) -> Vec<(usize, &'static Layout)> {
        let variables = self.globals.variables.iter();
        variables
            .filter(|&(&id, it)| wanted(self, id, it.offset..it.offset + it.layout.size))
            .map(|(_, global)| (global.offset, global.layout))
            .collect()
    }

    /// Places those of the program's variables that are new, and lists those that have to be allocated.
    pub(super) fn place_globals(&mut self, mut new: Vec<ObjectId>) -> Vec<ObjectId> {
        new.retain(|&variable| {
            !self.globals.variables.contains_key(&variable) && {
                let size = self.checker.size_of(self.checker.object(variable).ty) as usize;
                let limit = if self.globals.size < GLOBALS_SIZE / 4 { MAX_INLINE } else { 8 };
                self.place_global(variable, size > limit).is_boxed
            }
        });
        new
    }

    fn place_global(&mut self, variable: ObjectId, is_boxed: bool) -> Global {
        let ty = self.checker.object(variable).ty;
        let stored = if is_boxed { self.checker.types.pointer_to(ty) } else { ty };
        let layout = self.layout(stored);
        let global = Global { offset: self.globals.reserve(layout.size), is_boxed, layout };
        if layout.has_pointers() {
            self.globals.with_pointers.insert(global.offset, layout);
        }
        self.globals.variables.insert(variable, global);
        global
    }

    pub(super) fn lower_entry(&mut self, boxed: &[ObjectId], calls: &[FuncId]) -> FuncId {
        let id = self.reserve("runtime.main".into(), true, Default::default());
        let mut lowerer = Lowerer::new(self, id, 0, Default::default());
        lowerer.b.function.runs_once = true;
        for &variable in boxed {
            let (ty, offset) =
                (lowerer.object_type(variable), lowerer.m.globals.variables[&variable].offset);
            let (layout, at) = (lowerer.layout_of(ty), lowerer.in_globals(offset));
            let memory = lowerer.native(&entries::newvariable, &[layout], &[Scalar::Ptr])[0];
            lowerer.b.store(memory, at, 0, Region::Data);
        }
        for &function in calls {
            lowerer.b.call(Callee::Direct(function), &[], &[]);
        }
        lowerer.b.exit(Exit::Return(Default::default()));
        let function = lowerer.b.function;
        self.define(id, function);
        id
    }
}

impl Lowerer<'_> {
    pub(super) fn global_as_it_is(&mut self, variable: ObjectId) -> Place {
        if let Some(session) = &mut self.m.session {
            session.mention(self.id, variable);
        }
        let known = self.m.globals.variables.get(&variable).copied();
        let Global { offset, is_boxed, .. } =
            known.unwrap_or_else(|| self.m.place_global(variable, false));
        let ty = self.object_type(variable);
        let mut address =
            if self.size_of(ty) == 0 { self.allocate(ty) } else { self.in_globals(offset) };
        if is_boxed {
            address = self.b.load(Scalar::Ptr, address, 0, Region::Constant);
        }
        Place::memory(ty, address)
    }

    pub(super) fn in_globals(&mut self, offset: usize) -> Value {
        let globals = self.b.pointer(Op::Globals, &[]);
        self.b.offset(globals, offset)
    }

    pub(super) fn package_initializer(&mut self, package: PackageId) {
        for initializer in self.m.checker.package(package).initializers.clone() {
            self.initializer(&initializer);
        }
        self.give(Vec::new());
    }

    pub(super) fn initializer(&mut self, initializer: &Initializer) {
        self.at(initializer.value().span);
        let values = self.values(std::slice::from_ref(initializer.value()));
        for (&variable, value) in initializer.targets.iter().zip(values) {
            if !self.m.checker.object(variable).name.is_blank() {
                let place = self.global_as_it_is(variable);
                self.assign(&place, value);
            }
        }
    }

    pub(super) fn layout_of(&mut self, ty: TypeId) -> Value {
        let layout = self.m.layout(ty);
        self.b.address(std::ptr::from_ref(layout) as usize)
    }
}
