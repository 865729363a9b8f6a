//! Literals made of constants are data to copy, and not code to compile.

use std::sync::Arc;

use gol_runtime::abi::{Literal, LiteralObject, ZERO_BASE, entries};

use super::composite::Member;
use super::constant::write;
use crate::check::Mode;
use crate::ir::{Binary, Compare, Exit, Op, Scalar, Value, fits_frame};
use crate::lower::{Lowerer, Operand, with_stack};
use crate::syntax::ast::{Element, Expr, ExprKind, UnaryOp};
use crate::types::{TypeId, TypeKind};

/// With fewer bytes of source, the stores are few, and the optimiser can see through them.
const TABLE_SOURCE: u32 = 400;
const TABLE_ELEMENTS: usize = 8;

/// A place in a literal's own bytes, or in one of its objects.
#[derive(Clone, Copy)]
struct Cursor {
    object: Option<usize>,
    offset: usize,
}

struct Table {
    bytes: Vec<u8>,
    literal: Literal,
}

impl Table {
    fn write(&mut self, at: Cursor, offset: usize, scalar: Scalar, bits: u64) {
        let bytes = at.object.map_or(&mut self.bytes, |object| &mut self.literal.0[object].bytes);
        write(&mut bytes[at.offset + offset..], scalar, bits);
    }
}

fn is_large(elements: &[Element]) -> bool {
    let source = elements
        .first()
        .zip(elements.last())
        .map_or(0, |(first, last)| last.value.span.end - first.value.span.start);
    elements.len() >= TABLE_ELEMENTS || source >= TABLE_SOURCE
}

impl Lowerer<'_> {
    /// If the literal is large, fills zeroed memory with its constant members. Leaves the others.
    pub fn fill_from_table(
        &mut self,
        address: Value,
        size: usize,
        elements: &[Element],
        members: &mut Vec<Member>,
    ) {
        if !is_large(elements) || !self.is_dense(size, members) {
            return;
        }
        let (mut table, count) =
            (Table { bytes: vec![0; size], literal: Literal::default() }, members.len());
        members.retain(|member| {
            let (objects, Some(offset)) = (table.literal.0.len(), member.offset) else {
                return true;
            };
            let failed = self
                .encode(member.value, member.ty, &mut table, Cursor { object: None, offset })
                .is_none();
            table.literal.0.truncate(if failed { objects } else { usize::MAX });
            failed
        });
        if members.len() < count {
            self.copy_table(address, table);
        }
    }

    /// `[1 << 30]int{5: 1}` is not worth a copy.
    fn is_dense(&mut self, size: usize, members: &[Member]) -> bool {
        fits_frame(size, usize::MAX)
            || members.iter().map(|member| self.size_of(member.ty)).sum::<usize>() >= size / 16
    }

    fn copy_table(&mut self, address: Value, Table { bytes, literal }: Table) {
        let (size, data) = (bytes.len(), self.constant_data(bytes));
        self.b.effect(Op::Copy(size), &[address, data]);
        if !literal.0.is_empty() {
            let literal = self.b.int(std::ptr::from_ref(self.m.statics.keep(literal)) as i64);
            self.native(&entries::linkliteral, &[address, literal], &[]);
        }
    }

    /// Adds a large literal's entries to a map by a loop, if they are all constant.
    pub fn insert_from_table(
        &mut self,
        map: &Operand,
        key: TypeId,
        elem: TypeId,
        elements: &[Element],
    ) -> Option<()> {
        is_large(elements).then_some(())?;
        let keys =
            self.column(key, elements.iter().filter_map(|element| element.key.as_deref()))?;
        let elems = self.column(elem, elements.iter().map(|element| &element.value))?;
        let columns = [(key, keys), (elem, elems)].map(|(ty, table)| {
            let array = self.m.checker.types.intern(TypeKind::Array(ty, elements.len() as u64));
            let address = self.allocate(array);
            self.copy_table(address, table);
            (ty, address)
        });
        let (header, done, first) = (self.b.new_block(), self.b.new_block(), self.b.int(0));
        let index = self.b.join(header, &[first])[0];
        let more = self.b.compare_with(Compare::Lt, index, elements.len() as u64);
        self.b.guard(more, done);
        let [key, value] = columns.map(|(ty, column)| {
            let place = self.element_at(column, index, ty);
            self.load(&place)
        });
        self.map_store(map, key, value);
        let next = self.b.binary_with(Binary::Add, index, 1);
        let edge = self.b.edge(header, &[next]);
        self.b.exit_to(Exit::Jump(edge), done);
        Some(())
    }

    fn column<'a>(&mut self, ty: TypeId, values: impl Iterator<Item = &'a Expr>) -> Option<Table> {
        let (mut table, size) =
            (Table { bytes: Vec::new(), literal: Literal::default() }, self.size_of(ty));
        for value in values {
            let offset = table.bytes.len();
            table.bytes.resize(offset + size, 0);
            self.encode(value, ty, &mut table, Cursor { object: None, offset })?;
        }
        Some(table)
    }

    /// Writes the value of an expression over zeros, or fails if computing it takes code.
    fn encode(&mut self, expr: &Expr, ty: TypeId, table: &mut Table, at: Cursor) -> Option<()> {
        if self.m.checker.info.mode(expr.id) == Mode::Nil {
            return Some(());
        }
        if let Some(constant) = self.m.checker.info.constant(expr.id).cloned() {
            let own = self.type_of(expr.id);
            let (repr, bits) = (self.m.repr(own), self.constant_bits(&constant, own));
            let parts = repr.parts.iter().flatten().zip(bits);
            if !self.is_interface(ty) {
                parts.for_each(|(part, bits)| table.write(at, part.offset, part.scalar, bits));
                return Some(());
            }
            let mut boxed = [0; 16];
            parts.for_each(|(part, bits)| write(&mut boxed[part.offset..], part.scalar, bits));
            let data = if repr.is_direct() {
                u128::from_le_bytes(boxed) as u64
            } else {
                self.m.statics.bytes(&Arc::from(boxed)) as u64
            };
            table.write(at, 0, Scalar::Ptr, self.m.tab(ty, own) as u64);
            table.write(at, 8, Scalar::Ptr, data);
            return Some(());
        }
        let literal = match &expr.kind {
            ExprKind::Unary { op: UnaryOp::Address, operand } => operand,
            _ => expr,
        };
        let ExprKind::Composite { elements, .. } = &literal.kind else { return None };
        match self.kind(ty) {
            TypeKind::Pointer(base) => self.encode_object(base, elements, table, at),
            TypeKind::Slice(elem) => {
                let (array, len) = self.backing_array(elem, elements);
                [8, 16].into_iter().for_each(|offset| table.write(at, offset, Scalar::I64, len));
                self.encode_object(array, elements, table, at)
            }
            _ => self.encode_members(ty, elements, table, at),
        }
    }

    fn encode_object(
        &mut self,
        ty: TypeId,
        elements: &[Element],
        table: &mut Table,
        at: Cursor,
    ) -> Option<()> {
        let layout = self.m.layout(ty);
        if layout.size == 0 && elements.is_empty() {
            table.write(at, 0, Scalar::Ptr, ZERO_BASE as u64);
            return Some(());
        }
        (layout.size <= 1 << 24).then_some(())?;
        table.literal.0.push(LiteralObject {
            layout,
            bytes: vec![0; layout.size],
            parent: at.object,
            offset: at.offset,
        });
        self.encode_members(
            ty,
            elements,
            table,
            Cursor { object: Some(table.literal.0.len() - 1), offset: 0 },
        )
    }

    fn encode_members(
        &mut self,
        ty: TypeId,
        elements: &[Element],
        table: &mut Table,
        at: Cursor,
    ) -> Option<()> {
        matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_)).then_some(())?;
        self.members(ty, elements).into_iter().try_for_each(|member| {
            let at = Cursor { offset: at.offset + member.offset?, ..at };
            with_stack(|| self.encode(member.value, member.ty, table, at))
        })
    }
}
