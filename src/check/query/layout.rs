//! Sizes, alignments and field offsets, which are Go's on a 64-bit machine.

use std::sync::Arc;

use crate::check::{Checker, MAX_TYPE_SIZE};
use crate::types::{TypeId, TypeKind};

const WORD: u64 = 8;

#[derive(Clone)]
pub(super) struct Layout {
    size: u64,
    align: u64,
    offsets: Option<Arc<[u64]>>,
}

impl Checker {
    /// Stops at [`MAX_TYPE_SIZE`], which only an instance of generic code can reach unreported.
    pub fn size_of(&mut self, ty: TypeId) -> u64 {
        self.layout(ty).size
    }

    pub fn align_of(&mut self, ty: TypeId) -> u64 {
        self.layout(ty).align
    }

    /// Of a struct or tuple.
    pub fn field_offsets(&mut self, ty: TypeId) -> Arc<[u64]> {
        self.layout(ty).offsets.unwrap_or_default()
    }

    fn layout(&mut self, ty: TypeId) -> Layout {
        let ty = self.underlying(ty);
        let (size, align) = match *self.types.kind(ty) {
            TypeKind::Basic(basic) if basic.is_complex() => (basic.size(), basic.size() / 2),
            TypeKind::Basic(basic) => (basic.size(), basic.size().min(WORD)),
            TypeKind::Pointer(_) | TypeKind::Map(..) | TypeKind::Chan(..) | TypeKind::Func(_) => {
                (WORD, WORD)
            }
            TypeKind::Interface(_) => (2 * WORD, WORD),
            TypeKind::Slice(_) => (3 * WORD, WORD),
            _ => return self.aggregate_layout(ty),
        };
        Layout { size, align: align.max(1), offsets: None }
    }

    fn aggregate_layout(&mut self, ty: TypeId) -> Layout {
        if let Some(known) = self.cache.layouts.get(&ty) {
            return known.clone();
        }
        let mut layout = match self.types.kind(ty).clone() {
            TypeKind::Array(elem, len) => {
                let elem = self.layout(elem);
                Layout { size: elem.size.saturating_mul(len), align: elem.align, offsets: None }
            }
            TypeKind::Struct(fields) => self.record_layout(fields.iter().map(|field| field.ty)),
            TypeKind::Tuple(members) => self.record_layout(members.iter().copied()),
            _ => Layout { size: 0, align: 1, offsets: None },
        };
        layout.size = layout.size.min(MAX_TYPE_SIZE);
        self.cache.layouts.insert(ty, layout.clone());
        layout
    }

    fn record_layout(&mut self, fields: impl Iterator<Item = TypeId>) -> Layout {
        let mut end = 0u64;
        let mut align = 1;
        let mut offsets = Vec::new();
        for field in fields {
            let field = self.layout(field);
            let offset = end.next_multiple_of(field.align);
            offsets.push(offset);
            end = (offset + field.size).min(MAX_TYPE_SIZE);
            align = align.max(field.align);
        }

        // The address of an empty last field must not point past the struct.
        let padding = u64::from(end > 0 && offsets.last() == Some(&end));
        Layout {
            size: (end + padding).next_multiple_of(align),
            align,
            offsets: Some(offsets.into()),
        }
    }
}
