//! Where values are kept, and how they get there and back.
//!
//! ```text
//! s := "text"                two `Var`s, which become registers
//! n := 1; p := &n            cell = alloc; *cell = 1; p = cell
//! var a [100]int             cell = alloc
//! var g int, at top level    globals + offset
//! ```
//!
//! Every cell starts as an allocation. Escape analysis moves those that it can to the frame, and the
//! optimiser then to registers.

use gol_runtime::abi::{ZERO_BASE, entries};
use smallvec::{SmallVec, smallvec};

use super::{Lowerer, Operand};
use crate::check::{Local, ObjectId, ObjectKind};
use crate::ir::{
    Function, MAX_SLOT, Op, Region, Scalar, Shared, Symbol, Value, Values, Var, fits_frame,
};
use crate::module::Part;
use crate::types::{TypeId, TypeKind};

#[derive(Clone)]
pub struct Place {
    pub ty: TypeId,
    pub location: Location,
}

#[derive(Clone)]
pub enum Location {
    /// One for each scalar.
    Vars(SmallVec<[Var; 3]>),
    Memory(Value),
    /// Read from the variables, and written to memory too.
    Mirrored(SmallVec<[Var; 3]>, Value),
    /// A value that is no variable, of which a part may still be selected.
    Scalars(Values),
}

/// How a local variable is held.
#[derive(Clone)]
pub enum Storage {
    Vars(SmallVec<[Var; 3]>),
    /// The variable is where this points. Escape analysis will tell if that has to be the heap.
    Cell(Var),
}

impl Place {
    pub fn memory(ty: TypeId, address: Value) -> Place {
        Place { ty, location: Location::Memory(address) }
    }
}

impl Lowerer<'_> {
    pub(super) fn usage(&self, variable: ObjectId) -> Local {
        match self.m.checker.object(variable).kind {
            ObjectKind::Local(local) => local,
            _ => Local::default(),
        }
    }

    /// Whether something other than its own function can reach the variable itself.
    pub(super) fn is_shared(&self, variable: ObjectId) -> bool {
        let usage = self.usage(variable);
        usage.address_taken || usage.is_captured()
    }

    /// Whether a variable needs an address.
    pub(super) fn needs_cell(&mut self, variable: ObjectId) -> bool {
        let usage = self.usage(variable);
        let ty = self.object_type(variable);
        let repr = self.m.repr(ty);
        usage.address_taken || usage.changes_after_capture() || repr.in_memory() || repr.has_array
    }

    /// Makes a new instance of a variable, zero unless there is a value.
    pub(super) fn declare(&mut self, variable: ObjectId, value: Option<Operand>) {
        let ty = self.object_type(variable);
        let value = value.map(|value| self.coerce(value, ty));
        if let Some(value) = &value {
            self.trace_variable(self.m.checker.object(variable).name, value);
        }
        let object = self.m.checker.object(variable);
        if object.name.is_blank() && !self.returns.variables.contains(&variable) {
            return;
        }

        // The top level of a script declares package-level variables.
        if let ObjectKind::Global(_) = object.kind {
            let place = self.mirror(variable);
            let size = self.size_of(ty);
            if value.is_none() && size > MAX_SLOT {
                let args = [self.address(&place), self.b.int(size as i64)];
                self.native(&entries::memclr_variable, &args, &[]);
                return;
            }
            let value = value.unwrap_or_else(|| self.zero(ty));
            return self.store(&place, &value);
        }

        let storage = if self.needs_cell(variable) {
            let cell = match value {
                // `a := f()` takes over the memory that the result was written to.
                Some(value) if self.is_temporary(&value) && !self.is_shared(variable) => {
                    value.scalar()
                }
                Some(value) => self.allocate_copy(&value),
                None => self.allocate(ty),
            };
            Storage::Cell(self.b.var(cell))
        } else {
            let value = value.unwrap_or_else(|| self.zero(ty));
            self.vars_holding(&value.parts)
        };
        self.locals.insert(variable, storage);
    }

    pub(super) fn vars_holding(&mut self, parts: &[Value]) -> Storage {
        Storage::Vars(parts.iter().map(|&part| self.b.var(part)).collect())
    }

    /// Declares a variable that is at an address already.
    pub(super) fn adopt(&mut self, variable: ObjectId, address: Value) {
        let cell = self.b.var(address);
        self.locals.insert(variable, Storage::Cell(cell));
    }

    pub(super) fn variable(&mut self, variable: ObjectId) -> Place {
        let location = match self.locals.get(&variable) {
            Some(Storage::Vars(vars)) => Location::Vars(vars.clone()),
            Some(&Storage::Cell(cell)) => Location::Memory(self.b.get(cell)),
            None => return self.mirror(variable),
        };
        Place { ty: self.object_type(variable), location }
    }

    /// A package-level variable. One that only this function, a script's top level, can reach is as fast
    /// as a local: it is kept in registers, and stored only for the sake of the REPL's later entries.
    fn mirror(&mut self, variable: ObjectId) -> Place {
        let place = self.global(variable);
        let repr = self.m.repr(place.ty);
        if !self.m.checker.is_private_to_script(variable) || repr.in_memory() || repr.has_array {
            return place;
        }

        if !self.mirrors.contains_key(&variable) {
            // It is loaded on entry, so that every path has the registers.
            let block = std::mem::replace(&mut self.b.block, Function::ENTRY);
            let at_entry = self.global(variable);
            let vars = self.load(&at_entry).parts.iter().map(|&part| self.b.var(part)).collect();
            self.mirrors.insert(variable, vars);
            self.b.block = block;
        }
        let vars = self.mirrors[&variable].clone();
        let location = match self.m.session {
            Some(_) => Location::Mirrored(vars, self.address(&place)),
            None => Location::Vars(vars),
        };
        Place { ty: place.ty, location }
    }

    pub(super) fn place_of(&mut self, value: Operand) -> Place {
        if self.m.repr(value.ty).in_memory() {
            Place::memory(value.ty, value.scalar())
        } else {
            Place { ty: value.ty, location: Location::Scalars(value.parts) }
        }
    }

    /// The part of a struct or array that is a `ty` at a fixed offset.
    pub(super) fn member(&mut self, whole: &Place, offset: usize, ty: TypeId) -> Place {
        let range = self.m.repr(whole.ty).parts_within(offset, self.size_of(ty));
        let location = match &whole.location {
            Location::Memory(address) => Location::Memory(self.b.offset(*address, offset)),
            Location::Vars(vars) => Location::Vars(vars[range].into()),
            Location::Mirrored(vars, address) => {
                Location::Mirrored(vars[range].into(), self.b.offset(*address, offset))
            }
            Location::Scalars(parts) => Location::Scalars(parts[range].into()),
        };
        Place { ty, location }
    }

    pub(super) fn field(&mut self, of: &Place, index: usize) -> Place {
        let TypeKind::Struct(fields) = self.kind(of.ty) else {
            unreachable!("only a struct has fields")
        };
        let offset = self.m.checker.field_offsets(of.ty)[index];
        self.member(of, offset as usize, fields[index].ty)
    }

    pub(super) fn dereference(&mut self, pointer: Operand) -> Place {
        self.b.effect(Op::NilCheck, &[pointer.scalar()]);
        Place::memory(self.elem(pointer.ty), pointer.scalar())
    }

    /// What the place points at, if it holds a pointer.
    pub(super) fn follow(&mut self, place: Place) -> Place {
        if !matches!(self.kind(place.ty), TypeKind::Pointer(_)) {
            return place;
        }
        let pointer = self.load(&place);
        self.dereference(pointer)
    }

    pub(super) fn load(&mut self, place: &Place) -> Operand {
        self.watch_place(place, false);
        self.load_unwatched(place)
    }

    fn load_unwatched(&mut self, place: &Place) -> Operand {
        let parts = match &place.location {
            Location::Vars(vars) | Location::Mirrored(vars, _) => {
                vars.iter().map(|&var| self.b.get(var)).collect()
            }
            Location::Scalars(parts) => parts.clone(),
            &Location::Memory(address) => match &self.m.repr(place.ty).parts {
                Some(parts) => parts.iter().map(|part| self.load_part(address, part)).collect(),
                None => smallvec![address],
            },
        };
        Operand { ty: place.ty, parts }
    }

    fn load_part(&mut self, address: Value, part: &Part) -> Value {
        let held = self.b.load(self.scalar_in_memory(part), address, part.offset, part.region);
        self.loaded_addresses.extend(part.is_address.then_some(held));
        self.b.reinterpret(held, part.scalar)
    }

    /// Where there are casts, a `uintptr` may be the `Data` of a slice's header. So it is loaded and
    /// stored as a pointer, and escape analysis sees the moment when that becomes a number.
    fn scalar_in_memory(&self, part: &Part) -> Scalar {
        let may_be_cast = !self.b.is_typed && self.m.checker.may_cast();
        if part.is_address && may_be_cast { Scalar::Ptr } else { part.scalar }
    }

    /// From memory that is no variable's, so that the race detector need not see it.
    pub(super) fn load_at(&mut self, ty: TypeId, address: Value) -> Operand {
        self.load_unwatched(&Place::memory(ty, address))
    }

    pub(super) fn store(&mut self, place: &Place, value: &Operand) {
        self.watch_place(place, true);
        match &place.location {
            Location::Vars(vars) => {
                for (&var, &part) in vars.iter().zip(&value.parts) {
                    self.b.set(var, part);
                }
            }
            Location::Memory(address) => self.store_at(*address, value),
            Location::Mirrored(vars, address) => {
                self.store(&Place { ty: place.ty, location: Location::Vars(vars.clone()) }, value);
                for (part, &scalar) in
                    self.m.repr(value.ty).parts.iter().flatten().zip(&value.parts)
                {
                    self.b.store(scalar, *address, part.offset, Region::Mirror);
                }
            }
            Location::Scalars(_) => unreachable!("the checker allows assignment to variables only"),
        }
    }

    pub(super) fn store_at(&mut self, address: Value, value: &Operand) {
        let repr = self.m.repr(value.ty);
        match &repr.parts {
            Some(parts) => {
                for (part, &scalar) in parts.iter().zip(&value.parts) {
                    let held = self.b.reinterpret(scalar, self.scalar_in_memory(part));
                    self.b.store(held, address, part.offset, part.region);
                }
            }
            None if self.is_zeros(value.scalar()) => self.b.effect(Op::Zero(repr.size), &[address]),
            None => self.b.effect(Op::Copy(repr.size), &[address, value.scalar()]),
        }
    }

    /// Stores with an implicit conversion.
    pub(super) fn assign(&mut self, place: &Place, value: Operand) {
        let value = self.coerce(value, place.ty);
        self.store(place, &value);
    }

    /// Where the place's value can be read. If it is a variable that has to be, it is the variable's address.
    pub(super) fn address(&mut self, place: &Place) -> Value {
        if let Location::Memory(address) = place.location {
            return address;
        }
        let value = self.load(place);
        self.spill(&value)
    }

    /// Where the value can be read.
    pub(super) fn spill(&mut self, value: &Operand) -> Value {
        if self.m.repr(value.ty).in_memory() { value.scalar() } else { self.temporary_copy(value) }
    }

    /// The value as it is now, whatever is assigned later.
    pub(super) fn snapshot(&mut self, value: Operand) -> Operand {
        if !self.m.repr(value.ty).in_memory() || self.is_temporary(&value) {
            return value;
        }
        Operand::new(value.ty, &[self.temporary_copy(&value)])
    }

    /// Whether the value is in memory that is no variable's.
    fn is_temporary(&mut self, value: &Operand) -> bool {
        let function = &self.b.function;
        self.m.repr(value.ty).in_memory()
            && matches!(function[value.scalar()].op, Op::Slot(slot) if !function[slot].pinned)
    }

    fn temporary_copy(&mut self, value: &Operand) -> Value {
        let copy = self.temporary(value.ty);
        self.store_at(copy, value);
        copy
    }

    /// Memory for a value on its way somewhere. Nothing may keep its address.
    pub(super) fn temporary(&mut self, ty: TypeId) -> Value {
        let size = self.size_of(ty);
        if fits_frame(size, self.b.function.frame_size) {
            self.b.slot(*self.m.layout(ty))
        } else {
            self.allocate(ty)
        }
    }

    /// New zeroed memory, whose address anything may keep.
    pub(super) fn allocate(&mut self, ty: TypeId) -> Value {
        let layout = self.m.layout(ty);
        if layout.size == 0 {
            self.b.constant(Scalar::Ptr, ZERO_BASE as u64)
        } else {
            self.b.pointer(Op::Alloc(Shared(layout)), &[])
        }
    }

    pub(super) fn allocate_copy(&mut self, value: &Operand) -> Value {
        let copy = self.allocate(value.ty);
        self.store_at(copy, value);
        copy
    }

    pub(super) fn zero(&mut self, ty: TypeId) -> Operand {
        let repr = self.m.repr(ty);
        let parts = match &repr.parts {
            Some(parts) => parts.iter().map(|part| self.b.constant(part.scalar, 0)).collect(),
            None => smallvec![self.zeros(repr.size)],
        };
        Operand { ty, parts }
    }

    /// The address of `size` zero bytes, for reading.
    pub(super) fn zeros(&mut self, size: usize) -> Value {
        if size > MAX_SLOT {
            let layout = self.m.statics.layouts.get(size, size, &[]);
            let zeros = self.b.pointer(Op::Alloc(Shared(layout)), &[]);
            self.large_zeros.push(zeros);
            return zeros;
        }
        self.b.address(Symbol::Zeros)
    }

    fn is_zeros(&mut self, address: Value) -> bool {
        self.large_zeros.binary_search(&address).is_ok()
            || self.b.function.symbol(address) == Some(Symbol::Zeros)
    }
}
