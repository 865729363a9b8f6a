//! Package-level variables: their addresses, and how the program's own are initialised before `main`.

use gol_runtime::abi::entries;

use crate::check::{Initializer, ObjectId};
use crate::ir::{Callee, Op, Region, Scalar, Shared, Symbol, Value};
use crate::lower::Lowerer;
use crate::lower::place::Place;
use crate::module::{Global, Start};
use crate::types::{PackageId, TypeId};

impl Lowerer<'_> {
    /// The body of [`Key::Start`](crate::module::Key::Start).
    pub fn start(&mut self, start: &Start) {
        for &variable in &start.boxed {
            let ty = self.object_type(variable);
            let layout = self.layout_of(ty);
            let global = self.m.global(variable);
            let pointer = self.in_globals(global);
            let memory = self.native(&entries::newvariable, &[layout], &[Scalar::Ptr])[0];
            self.b.store(memory, pointer, 0, Region::Data);
        }
        for &function in &start.calls {
            self.b.call(Callee::Direct(function), &[], &[]);
        }
        self.return_values(Vec::new());
    }

    /// Where a package-level variable is, initialised or not.
    ///
    /// ```text
    /// globals + offset
    /// *(globals + offset)        if it is too large to be there itself
    /// ```
    pub fn global_place(&mut self, variable: ObjectId) -> Place {
        if let Some(session) = &mut self.m.session {
            session.mention(self.id, variable);
        }
        let global = self.m.global(variable);
        let ty = self.object_type(variable);
        // All that has no size has one address.
        let mut address =
            if self.size_of(ty) == 0 { self.allocate(ty) } else { self.in_globals(global) };
        if global.is_boxed {
            address = self.b.load(Scalar::Ptr, address, 0, Region::Constant);
        }
        Place::memory(ty, address)
    }

    pub fn in_globals(&mut self, Global { offset, is_fixed, layout, .. }: Global) -> Value {
        if !is_fixed {
            return self.b.pointer(Op::Variable(offset as u32, Shared(layout)), &[]);
        }
        let globals = self.b.pointer(Op::Globals, &[]);
        self.b.offset(globals, offset)
    }

    /// The body of [`Key::Package`](crate::module::Key::Package). The checker has put the initialisers in order.
    pub fn package_initializer(&mut self, package: PackageId) {
        for initializer in self.m.checker.package(package).initializers.clone() {
            self.initializer(&initializer);
        }
        self.return_values(Vec::new());
    }

    pub fn initializer(&mut self, initializer: &Initializer) {
        self.at(initializer.value().span);
        let values = self.values(std::slice::from_ref(initializer.value()));
        for (&variable, value) in initializer.targets.iter().zip(values) {
            let name = self.m.checker.object(variable).name;
            if !name.is_blank() {
                self.trace_variable(name, &value);
                let place = self.global_place(variable);
                self.assign(&place, value);
            }
        }
    }

    pub fn layout_of(&mut self, ty: TypeId) -> Value {
        let layout = self.m.layout(ty);
        self.b.address(Symbol::Layout(Shared(layout)))
    }
}
