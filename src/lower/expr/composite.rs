//! Composite literals.

use crate::ir::{Op, Value};
use crate::lower::place::{Location, Place};
use crate::lower::{Lowerer, Operand, with_stack};
use crate::syntax::ast::{Element, Expr, ExprKind};
use crate::types::{TypeId, TypeKind};

/// An element of an array or struct literal.
pub struct Member<'a> {
    /// Absent for a blank field, which stays zero.
    pub offset: Option<usize>,
    pub ty: TypeId,
    pub value: &'a Expr,
}

impl Lowerer<'_> {
    pub fn composite(&mut self, ty: TypeId, elements: &[Element]) -> Operand {
        match self.kind(ty) {
            // An element that leaves out `&T`.
            TypeKind::Pointer(base) => Operand::new(ty, &[self.new_composite(base, elements)]),
            TypeKind::Map(key, elem) => self.map_literal(ty, key, elem, elements),
            TypeKind::Slice(elem) => {
                let (array, len) = self.backing_array(elem, elements);
                let (data, len) = (self.new_composite(array, elements), self.b.int(len as i64));
                Operand::new(ty, &[data, len, len])
            }
            _ if elements.is_empty() => self.zero(ty),
            _ if self.m.repr(ty).in_memory() => {
                let (address, size) = (self.temporary(ty), self.size_of(ty));
                self.b.effect(Op::Zero(size), &[address]);
                self.fill(address, ty, elements);
                Operand::new(ty, &[address])
            }
            _ => {
                let mut whole = self.zero(ty);
                for Member { offset, ty: member, value } in self.members(ty, elements) {
                    let value = self.expr(value);
                    let value = self.coerce(value, member);
                    if let Some(offset) = offset {
                        let range = self.m.repr(ty).parts_within(offset, self.size_of(member));
                        whole.parts[range].copy_from_slice(&value.parts);
                    }
                }
                whole
            }
        }
    }

    /// `&T{...}`
    pub fn new_composite(&mut self, ty: TypeId, elements: &[Element]) -> Value {
        if !matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_)) {
            let value = self.composite(ty, elements);
            return self.allocate_copy(&value);
        }
        let address = self.allocate(ty);
        self.fill(address, ty, elements);
        address
    }

    /// Stores the elements of an array or struct in zeroed memory.
    fn fill(&mut self, address: Value, ty: TypeId, elements: &[Element]) {
        let (mut members, size) = (self.members(ty, elements), self.size_of(ty));
        self.fill_from_table(address, size, elements, &mut members);
        for Member { offset, ty, value } in members {
            let is_aggregate = matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_));
            match (offset.map(|offset| self.b.offset(address, offset)), &value.kind) {
                (Some(at), ExprKind::Composite { elements, .. }) if is_aggregate => {
                    with_stack(|| self.fill(at, ty, elements))
                }
                (at, _) => {
                    let value = self.expr(value);
                    at.inspect(|&at| {
                        self.assign(&Place { ty, location: Location::Memory(at) }, value)
                    });
                }
            }
        }
    }

    pub fn members<'a>(&mut self, ty: TypeId, elements: &'a [Element]) -> Vec<Member<'a>> {
        match self.kind(ty) {
            TypeKind::Struct(fields) => {
                let offsets = self.m.checker.field_offsets(ty);
                let member = |(position, element): (usize, &'a Element)| {
                    let name = element.key.as_deref().and_then(Expr::as_ident);
                    let index = name
                        .and_then(|name| {
                            fields.iter().position(|field| field.name.symbol == name.name)
                        })
                        .unwrap_or(position);
                    let offset =
                        (!fields[index].name.symbol.is_blank()).then_some(offsets[index] as usize);
                    Member { offset, ty: fields[index].ty, value: &element.value }
                };
                elements.iter().enumerate().map(member).collect()
            }
            _ => {
                let elem = self.elem(ty);
                let size = self.size_of(elem);
                let member = |(index, element): (usize, &'a Element)| Member {
                    offset: Some(index * size),
                    ty: elem,
                    value: &element.value,
                };
                self.indices(elements).into_iter().zip(elements).map(member).collect()
            }
        }
    }

    /// The type of the array behind a slice literal, and its length.
    pub fn backing_array(&mut self, elem: TypeId, elements: &[Element]) -> (TypeId, u64) {
        let len = self.indices(elements).into_iter().max().map_or(0, |last| last as u64 + 1);
        (self.m.checker.types.intern(TypeKind::Array(elem, len)), len)
    }

    fn indices(&self, elements: &[Element]) -> Vec<usize> {
        let mut next = 0;
        let index = |element: &Element| {
            let key = element
                .key
                .as_ref()
                .and_then(|key| self.m.checker.info.constant(key.id)?.as_i128());
            next = key.map_or(next, |key| key as usize) + 1;
            next - 1
        };
        elements.iter().map(index).collect()
    }

    /// The slice that a variadic function gets.
    pub fn slice_of(&mut self, ty: TypeId, values: Vec<Operand>) -> Operand {
        if values.is_empty() {
            return self.zero(ty);
        }
        let (elem, len) = (self.elem(ty), self.b.int(values.len() as i64));
        let array = self.m.checker.types.intern(TypeKind::Array(elem, values.len() as u64));
        let data = self.allocate(array);
        self.store_elements(data, elem, values);
        Operand::new(ty, &[data, len, len])
    }

    pub fn store_elements(&mut self, data: Value, elem: TypeId, values: Vec<Operand>) {
        let size = self.size_of(elem);
        for (index, value) in values.into_iter().enumerate() {
            let address = self.b.offset(data, index * size);
            self.assign(&Place::memory(elem, address), value);
        }
    }

    fn map_literal(
        &mut self,
        ty: TypeId,
        key: TypeId,
        elem: TypeId,
        elements: &[Element],
    ) -> Operand {
        let count = self.b.int(elements.len() as i64);
        let map = self.make_map(ty, count);
        if self.insert_from_table(&map, key, elem, elements).is_none() {
            for Element { key, value } in elements {
                let (key, value) =
                    (self.expr(key.as_ref().expect("an entry has a key")), self.expr(value));
                self.map_store(&map, key, value);
            }
        }
        map
    }
}
