//! Composite literals.
//!
//! ```text
//! point{x, y}         the scalars (x, y), and no memory
//! [9]int{1: x}        a zeroed temporary; store x at offset 8
//! &node{next: p}      a zeroed allocation; store p
//! []int{x, y}         (&[2]int{x, y}, 2, 2)
//! map[K]V{k: v}       m = makemap(1); m[k] = v
//! ```
//!
//! The constants of a large literal are copied from a [table](super::table).

use crate::check::{self, MemberKind};
use crate::ir::{Op, Value};
use crate::lower::place::Place;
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
                let data = self.new_composite(array, elements);
                let len = self.b.int(len as i64);
                Operand::new(ty, &[data, len, len])
            }
            _ if elements.is_empty() => self.zero(ty),
            _ if self.m.repr(ty).in_memory() => {
                let address = self.temporary(ty);
                let size = self.size_of(ty);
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
        let mut members = self.members(ty, elements);
        let size = self.size_of(ty);
        self.fill_from_table(address, size, elements, &mut members);

        for Member { offset, ty, value } in members {
            let Some(offset) = offset else {
                // A blank field's value is evaluated for its effects.
                self.expr(value);
                continue;
            };
            let member = self.b.offset(address, offset);
            if let ExprKind::Composite { elements, .. } = &value.kind
                && matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_))
            {
                // A nested literal is built in place.
                with_stack(|| self.fill(member, ty, elements));
            } else {
                let value = self.expr(value);
                self.assign(&Place::memory(ty, member), value);
            }
        }
    }

    /// The field that an element sets. A key may name one that is promoted from an embedded struct.
    fn struct_member<'a>(
        &mut self,
        ty: TypeId,
        position: usize,
        element: &'a Element,
    ) -> Member<'a> {
        let selection = element.key.as_ref().and_then(|key| self.m.checker.info.selection(key.id));
        let (embedding, index) = match selection.map(|selection| &selection.member) {
            Some(check::Member { path, kind: MemberKind::Field(index), .. }) => {
                (path.clone(), *index)
            }
            _ => (Default::default(), position as u32),
        };

        let mut member = Member { offset: Some(0), ty, value: &element.value };
        for index in embedding.into_iter().chain([index]) {
            let TypeKind::Struct(fields) = self.kind(member.ty) else {
                unreachable!("not a struct")
            };
            let field = &fields[index as usize];
            let within = self.m.checker.field_offsets(member.ty)[index as usize] as usize;
            member.offset =
                member.offset.filter(|_| !field.name.symbol.is_blank()).map(|outer| outer + within);
            member.ty = field.ty;
        }
        member
    }

    /// Says where in an array or struct each element of its literal goes.
    pub fn members<'a>(&mut self, ty: TypeId, elements: &'a [Element]) -> Vec<Member<'a>> {
        let mut members = Vec::with_capacity(elements.len());
        if let TypeKind::Struct(_) = self.kind(ty) {
            for (position, element) in elements.iter().enumerate() {
                members.push(self.struct_member(ty, position, element));
            }
        } else {
            let elem = self.elem(ty);
            let size = self.size_of(elem);
            for (index, element) in self.indices(elements).into_iter().zip(elements) {
                members.push(Member {
                    offset: Some(index * size),
                    ty: elem,
                    value: &element.value,
                });
            }
        }
        members
    }

    /// The type of the array behind a slice literal, and its length.
    pub fn backing_array(&mut self, elem: TypeId, elements: &[Element]) -> (TypeId, u64) {
        let len = self.indices(elements).into_iter().max().map_or(0, |last| last as u64 + 1);
        (self.m.checker.types.intern(TypeKind::Array(elem, len)), len)
    }

    /// An element without a key follows the one before it.
    fn indices(&self, elements: &[Element]) -> Vec<usize> {
        let info = &self.m.checker.info;
        let mut indices = Vec::with_capacity(elements.len());
        let mut next = 0;
        for element in elements {
            let key = element.key.as_ref().and_then(|key| info.constant(key.id)?.as_i128());
            let index = key.map_or(next, |key| key as usize);
            indices.push(index);
            next = index + 1;
        }
        indices
    }

    /// The slice that a variadic function gets.
    pub fn slice_of(&mut self, ty: TypeId, values: Vec<Operand>) -> Operand {
        if values.is_empty() {
            return self.zero(ty);
        }
        let elem = self.elem(ty);
        let len = self.b.int(values.len() as i64);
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
                let key = key.as_deref().expect("an entry has a key");
                self.hoist_all([key, value]);
                let key = self.expr(key);
                let value = self.expr(value);
                self.map_store(&map, key, value);
            }
        }
        map
    }
}
