//! Literals made of constants are data to copy, and not code to compile.
//!
//! ```text
//! [...]row{                        copy(array, &table)        the bytes of all the rows
//!     {"a", 1, []int{2, 3}},       linkliteral(array, &objects)        allocates []int{2, 3}
//!     {"b", 4, nil},
//!     {name, 5, nil},              array[2] = row{name, 5, nil}        what takes code
//!     ...
//! }
//! ```

use gol_runtime::abi::{ZERO_BASE, entries};

use super::composite::Member;
use crate::check::{Constant, Mode};
use crate::ir::{Binary, Compare, Exit, Immediate, Op, Scalar, Value, fits_frame};
use crate::lower::{Lowerer, Operand, with_stack};
use crate::module::{Data, LiteralPart};
use crate::syntax::ast::{Element, Expr, ExprKind, UnaryOp};
use crate::types::{TypeId, TypeKind};

/// With fewer bytes of source, the stores are few, and the optimiser can see through them.
const TABLE_SOURCE: u32 = 400;
const TABLE_ELEMENTS: usize = 8;
/// A larger object is mostly zeros, which are not worth keeping.
const MAX_OBJECT: usize = 16 << 20;

/// A place in a literal's own bytes, or in one of its objects.
#[derive(Clone, Copy)]
struct Cursor {
    object: Option<usize>,
    offset: usize,
}

#[derive(Default)]
struct Table {
    /// The literal's own bytes.
    data: Data,
    /// What its slices and pointers lead to.
    objects: Vec<LiteralPart>,
}

impl Table {
    /// The bytes that the cursor is in.
    fn data(&mut self, at: Cursor) -> &mut Data {
        match at.object {
            Some(index) => &mut self.objects[index].data,
            None => &mut self.data,
        }
    }

    fn write_word(&mut self, at: Cursor, word: usize, value: Immediate) {
        self.data(at).write(at.offset + 8 * word, Scalar::Ptr, value);
    }
}

fn is_large(elements: &[Element]) -> bool {
    let (Some(first), Some(last)) = (elements.first(), elements.last()) else { return false };
    elements.len() >= TABLE_ELEMENTS || last.value.span.end - first.value.span.start >= TABLE_SOURCE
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

        let mut table = Table { data: Data::zeroed(size), objects: Vec::new() };
        let count = members.len();
        members.retain(|member| {
            let Some(offset) = member.offset else { return true };
            let objects = table.objects.len();
            let at = Cursor { object: None, offset };
            let takes_code = self.encode(member.value, member.ty, &mut table, at).is_none();
            if takes_code {
                // The code overwrites what has been encoded of the member itself.
                table.objects.truncate(objects);
            }
            takes_code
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

    fn copy_table(&mut self, address: Value, Table { data, objects }: Table) {
        let size = data.bytes.len();
        let source = self.m.statics.data(data);
        let source = self.b.address(source);
        self.b.effect(Op::Copy(size), &[address, source]);
        if objects.is_empty() {
            return;
        }

        let literal = Immediate::Address(self.m.statics.literal(objects));
        let literal = self.b.immediate(Scalar::I64, literal);
        self.native(&entries::linkliteral, &[address, literal], &[]);
    }

    /// Adds a large literal's entries to a map by a loop, if they are all constant.
    ///
    /// ```text
    /// map[K]V{a: x, b: y, ...}        keys = [a, b, ...]; elems = [x, y, ...]
    ///                                 for i := range keys { m[keys[i]] = elems[i] }
    /// ```
    pub fn insert_from_table(
        &mut self,
        map: &Operand,
        key: TypeId,
        elem: TypeId,
        elements: &[Element],
    ) -> Option<()> {
        if !is_large(elements) {
            return None;
        }
        let keys =
            self.column(key, elements.iter().filter_map(|element| element.key.as_deref()))?;
        let elems = self.column(elem, elements.iter().map(|element| &element.value))?;
        let columns = [(key, keys), (elem, elems)].map(|(ty, table)| {
            let array = self.m.checker.types.intern(TypeKind::Array(ty, elements.len() as u64));
            let address = self.allocate(array);
            self.copy_table(address, table);
            (ty, address)
        });

        let header = self.b.new_block();
        let done = self.b.new_block();
        let first = self.b.int(0);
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

    /// An array of the values, if they are all constant.
    fn column<'a>(&mut self, ty: TypeId, values: impl Iterator<Item = &'a Expr>) -> Option<Table> {
        let mut table = Table::default();
        let size = self.size_of(ty);
        for value in values {
            let offset = table.data.bytes.len();
            table.data.bytes.resize(offset + size, 0);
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
            if self.is_interface(ty) {
                let data = self.constant_data_word(&constant, own);
                table.write_word(at, 0, Immediate::Address(self.m.tab(ty, own)));
                table.write_word(at, 1, data);
            } else {
                self.write_constant(&constant, own, table.data(at), at.offset);
            }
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
                table.write_word(at, 1, Immediate::Bits(len));
                table.write_word(at, 2, Immediate::Bits(len));
                self.encode_object(array, elements, table, at)
            }
            _ => self.encode_members(ty, elements, table, at),
        }
    }

    /// The second word of an interface that holds the constant.
    fn constant_data_word(&mut self, constant: &Constant, ty: TypeId) -> Immediate {
        let repr = self.m.repr(ty);
        let mut data = Data::zeroed(repr.size.max(8));
        self.write_constant(constant, ty, &mut data, 0);
        match data.bytes[..].try_into() {
            Ok(word) if self.m.is_direct(ty) => Immediate::Bits(u64::from_le_bytes(word)),
            _ => Immediate::Address(self.m.statics.data(data)),
        }
    }

    /// Encodes what the pointer at the cursor leads to.
    fn encode_object(
        &mut self,
        ty: TypeId,
        elements: &[Element],
        table: &mut Table,
        at: Cursor,
    ) -> Option<()> {
        let layout = self.m.layout(ty);
        if layout.size == 0 && elements.is_empty() {
            table.write_word(at, 0, Immediate::Bits(ZERO_BASE as u64));
            return Some(());
        }
        if layout.size > MAX_OBJECT {
            return None;
        }
        let start = Cursor { object: Some(table.objects.len()), offset: 0 };
        let data = Data::zeroed(layout.size);
        table.objects.push(LiteralPart { layout, data, parent: at.object, offset: at.offset });
        self.encode_members(ty, elements, table, start)
    }

    fn encode_members(
        &mut self,
        ty: TypeId,
        elements: &[Element],
        table: &mut Table,
        at: Cursor,
    ) -> Option<()> {
        if !matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Struct(_)) {
            return None;
        }
        for member in self.members(ty, elements) {
            let at = Cursor { offset: at.offset + member.offset?, ..at };
            with_stack(|| self.encode(member.value, member.ty, table, at))?;
        }
        Some(())
    }
}
