//! Interface values: a tab and a data word.
//!
//! A value of a given interface type has one tab for each dynamic type, so a test for a type compares
//! the tab with a constant. The tab is an itab or, if the interface has no methods, the type's descriptor.
//!
//! ```text
//! any(42)               (type(int), 42)                        up to eight bytes are the word itself
//! any("text")           (type(string), &constant)
//! Stringer(large)       (itab(Stringer, T), a copy on the heap)
//! x.(T)                 unless x.tab == itab(Stringer, T) panic; x.data as a T
//! x.(Reader)            tab = getitab(Reader, x's type); unless tab != nil panic; (tab, x.data)
//! ```

use gol_runtime::abi::entries;
use gol_runtime::types::Tab;

use crate::ir::{Block, Compare, Exit, Region, Scalar, Value};
use crate::lower::{Lowerer, Operand};
use crate::types::{TypeId, TypeKind};

impl Lowerer<'_> {
    pub fn descriptor(&mut self, ty: TypeId) -> Value {
        let descriptor = self.m.type_symbol(ty);
        self.b.address(descriptor)
    }

    fn tab(&mut self, interface: TypeId, ty: TypeId) -> Value {
        let tab = self.m.tab(interface, ty);
        self.b.address(tab)
    }

    fn has_methods(&mut self, interface: TypeId) -> bool {
        matches!(self.kind(interface), TypeKind::Interface(interface) if !interface.methods.is_empty())
    }

    fn data_word_type(&mut self) -> TypeId {
        self.m.checker.types.pointer_to(TypeId::BYTE)
    }

    pub fn make_interface(&mut self, value: Operand, to: TypeId) -> Operand {
        if self.is_interface(value.ty) {
            return Operand::new(to, &[self.tab_as(&value, to), value.parts[1]]);
        }
        let is_empty = self.m.repr(value.ty).size == 0;
        let data = match (self.m.is_direct(value.ty), is_empty) {
            (true, true) => self.b.nil(),
            (true, false) => {
                let word = self.data_word_type();
                self.reinterpret(&value, word).scalar()
            }
            (false, true) => self.zeros(0),
            (false, false) => self.constant_memory(&value).unwrap_or_else(|| self.boxed(&value)),
        };
        Operand::new(to, &[self.tab(to, value.ty), data])
    }

    /// The address of a copy. A single byte needs none of its own. To share those of larger numbers would
    /// take a branch, and keep a box that does not escape from dissolving.
    fn boxed(&mut self, value: &Operand) -> Value {
        if self.basic(value.ty).is_none_or(|basic| basic.size() != 1) {
            return self.allocate_copy(value);
        }
        let number = self.b.resize(value.scalar(), Scalar::I64, false);
        self.small_number(number)
    }

    /// The value that a data word stands for.
    pub fn unbox(&mut self, ty: TypeId, data: Value) -> Operand {
        if !self.m.is_direct(ty) {
            return self.load_at(ty, data);
        }
        let word = self.data_word_type();
        self.reinterpret(&Operand::new(word, &[data]), ty)
    }

    /// Its descriptor, or nil.
    pub fn dynamic_type(&mut self, interface: &Operand) -> Value {
        let tab = interface.scalar();
        if !self.has_methods(interface.ty) {
            return tab;
        }

        let done = self.b.new_block();
        let holds_value = self.b.compare_with(Compare::Ne, tab, 0);
        let if_nil = self.b.edge(done, &[tab]);
        self.b.guard(holds_value, if_nil);
        let ty = self.b.load(Scalar::Ptr, tab, Tab::TYPE_OFFSET, Region::Constant);
        self.b.join(done, &[ty])[0]
    }

    /// The tab that the value has as another interface: nil if it is nil or lacks a method.
    fn tab_as(&mut self, value: &Operand, interface: TypeId) -> Value {
        if value.ty == interface {
            return value.scalar();
        }
        let ty = self.dynamic_type(value);
        if !self.has_methods(interface) {
            return ty;
        }
        let interface = self.descriptor(interface);
        self.native(&entries::getitab, &[interface, ty], &[Scalar::Ptr])[0]
    }

    /// Goes on with the interface's value as a `ty` if it is one, and to `otherwise` if not.
    pub fn require_type(&mut self, value: &Operand, ty: TypeId, otherwise: Block) -> Operand {
        if self.is_interface(ty) {
            let tab = self.tab_as(value, ty);
            let implements = self.b.compare_with(Compare::Ne, tab, 0);
            self.b.guard(implements, otherwise);
            return Operand::new(ty, &[tab, value.parts[1]]);
        }
        let tab = self.tab(value.ty, ty);
        self.require_same(value.scalar(), tab, otherwise);
        self.unbox(ty, value.parts[1])
    }

    /// `value.(ty)`
    pub fn assert(&mut self, value: &Operand, ty: TypeId) -> Operand {
        let failed = self.b.cold_block();
        let result = self.require_type(value, ty, failed);

        let passed = std::mem::replace(&mut self.b.block, failed);
        let args = [self.descriptor(value.ty), self.dynamic_type(value), self.descriptor(ty)];
        self.native(&entries::panicassert, &args, &[]);
        self.b.exit_to(Exit::Unreachable, passed);
        result
    }

    /// `result, ok := value.(ty)`
    pub fn assert_or_zero(&mut self, value: &Operand, ty: TypeId) -> (Operand, Value) {
        let failed = self.b.new_block();
        let done = self.b.new_block();

        let mut parts = self.require_type(value, ty, failed).parts;
        parts.push(self.b.bool(true));
        let edge = self.b.edge(done, &parts);
        self.b.exit_to(Exit::Jump(edge), failed);

        let mut parts = self.zero(ty).parts;
        parts.push(self.b.bool(false));

        let mut parts = self.b.join(done, &parts);
        let ok = parts.remove(parts.len() - 1);
        (Operand { ty, parts }, ok)
    }
}
