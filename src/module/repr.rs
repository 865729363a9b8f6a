//! How values of each type are held: as a few scalars, or in memory.
//!
//! ```text
//! string                           (ptr, i64)
//! struct{ x float64; s []int }     (f64, ptr, i64, i64)
//! [5]int                           in memory
//! ```

use std::sync::Arc;

use gol_runtime::heap::Layout;
use smallvec::{SmallVec, smallvec};

use super::Module;
use crate::ir::{Region, Scalar};
use crate::types::{Basic, TypeId, TypeKind};

const MAX_PARTS: usize = 8;
/// A longer array is most often indexed by a variable.
const MAX_ELEMENTS: u64 = 4;
/// In a larger struct, the collector takes every word for a possible pointer.
const MAX_PATTERN: usize = 16 << 20;

pub struct Repr {
    pub size: usize,
    /// Absent if the value stays in memory.
    pub parts: Option<SmallVec<[Part; 3]>>,
    /// Whether a variable of the type may be indexed, and so needs an address.
    pub has_array: bool,
    pub has_pointers: bool,
    /// Whether two values are equal exactly when their bytes are.
    pub is_plain: bool,
}

#[derive(Clone, Copy)]
pub struct Part {
    pub offset: usize,
    pub scalar: Scalar,
    pub region: Region,
    /// Whether it is a `uintptr`, as which a cast may show a word that holds a pointer.
    pub is_address: bool,
}

impl Repr {
    /// What an operand of the type consists of.
    pub fn scalars(&self) -> SmallVec<[Scalar; 4]> {
        self.parts
            .as_ref()
            .map_or(smallvec![Scalar::Ptr], |parts| parts.iter().map(|part| part.scalar).collect())
    }

    pub fn in_memory(&self) -> bool {
        self.parts.is_none()
    }

    /// Which of the parts lie in these bytes.
    pub fn parts_within(&self, offset: usize, size: usize) -> std::ops::Range<usize> {
        let before = |end| self.parts.iter().flatten().filter(|part| part.offset < end).count();
        before(offset)..before(offset + size)
    }

    fn of(scalars: &[Scalar], region: Region, is_plain: bool) -> Repr {
        let step = scalars[0].size();
        let parts = scalars.iter().enumerate().map(|(index, &scalar)| Part {
            offset: index * step,
            scalar,
            region,
            is_address: false,
        });
        let has_pointers = scalars.contains(&Scalar::Ptr);
        Repr {
            size: scalars.len() * step,
            parts: Some(parts.collect()),
            has_array: false,
            has_pointers,
            is_plain,
        }
    }

    fn empty(size: usize) -> Repr {
        Repr {
            size,
            parts: Some(SmallVec::new()),
            has_array: false,
            has_pointers: false,
            is_plain: true,
        }
    }

    /// Adds a field or an element.
    fn include(&mut self, member: &Repr, offset: usize) {
        self.has_array |= member.has_array;
        self.has_pointers |= member.has_pointers;
        self.is_plain &= member.is_plain;
        match (&mut self.parts, &member.parts) {
            (Some(parts), Some(more)) if parts.len() + more.len() <= MAX_PARTS => {
                parts
                    .extend(more.iter().map(|part| Part { offset: offset + part.offset, ..*part }));
            }
            _ => self.parts = None,
        }
    }
}

impl Module {
    pub fn repr(&mut self, ty: TypeId) -> Arc<Repr> {
        if let Some(repr) = self.reprs.get(&ty) {
            return repr.clone();
        }
        let repr = Arc::new(self.compute_repr(ty));
        self.reprs.insert(ty, repr.clone());
        repr
    }

    /// Whether an interface holds a value of the type itself, not a pointer to it.
    pub fn is_direct(&mut self, ty: TypeId) -> bool {
        let repr = self.repr(ty);
        if self.checker.boxes_as_go() {
            repr.size == 8 && repr.has_pointers
        } else {
            repr.size <= 8
        }
    }

    fn compute_repr(&mut self, ty: TypeId) -> Repr {
        use Scalar::*;
        match self.checker.underlying_kind(ty) {
            TypeKind::Basic(Basic::String) => Repr::of(&[Ptr, I64], Region::Header, false),
            TypeKind::Basic(Basic::Float32) => Repr::of(&[F32], Region::Data, false),
            TypeKind::Basic(Basic::Float64) => Repr::of(&[F64], Region::Data, false),
            TypeKind::Basic(Basic::Complex64) => Repr::of(&[F32, F32], Region::Data, false),
            TypeKind::Basic(Basic::Complex128) => Repr::of(&[F64, F64], Region::Data, false),
            TypeKind::Basic(Basic::UnsafePointer) => Repr::of(&[Ptr], Region::Data, true),
            TypeKind::Basic(Basic::Uintptr) => {
                let word = Part { offset: 0, scalar: I64, region: Region::Data, is_address: true };
                Repr { parts: Some(smallvec![word]), ..Repr::empty(8) }
            }
            TypeKind::Basic(basic) => {
                Repr::of(&[Scalar::integer(basic.size() as usize)], Region::Data, true)
            }
            TypeKind::Slice(_) => Repr::of(&[Ptr, I64, I64], Region::Header, false),
            TypeKind::Interface(_) => Repr::of(&[Ptr, Ptr], Region::Data, false),
            TypeKind::Array(elem, len) => {
                let elem = self.repr(elem);
                let mut repr = Repr::empty(self.checker.size_of(ty) as usize);
                for index in 0..len.min(MAX_ELEMENTS) as usize {
                    repr.include(&elem, index.wrapping_mul(elem.size));
                }
                if len > MAX_ELEMENTS && elem.size != 0 {
                    repr.parts = None;
                }
                Repr { has_array: true, is_plain: elem.is_plain, ..repr }
            }
            TypeKind::Struct(fields) => {
                let offsets = self.checker.field_offsets(ty);
                let mut repr = Repr::empty(self.checker.size_of(ty) as usize);
                // The bytes that `==` ignores, which include blank fields.
                let mut padding = repr.size;
                for (field, &offset) in fields.iter().zip(offsets.iter()) {
                    let member = self.repr(field.ty);
                    repr.include(&member, offset as usize);
                    if !field.name.symbol.is_blank() {
                        padding = padding.saturating_sub(member.size);
                    }
                }
                Repr { is_plain: repr.is_plain && padding == 0, ..repr }
            }
            kind => Repr::of(
                &[Ptr],
                Region::Data,
                matches!(kind, TypeKind::Pointer(_) | TypeKind::Chan(..)),
            ),
        }
    }

    /// What the collector needs to know of a type.
    pub fn layout(&mut self, ty: TypeId) -> &'static Layout {
        if let Some(layout) = self.statics.type_layouts.get(&ty) {
            return layout;
        }

        // An array repeats its innermost element's pattern.
        let mut unit = ty;
        while let TypeKind::Array(elem, 1..) = self.checker.underlying_kind(unit) {
            unit = elem;
        }
        let size = self.repr(ty).size;
        let mut period = self.repr(unit).size;
        let mut pointers = Vec::new();
        if period <= MAX_PATTERN {
            self.find_pointers(unit, 0, &mut pointers);
        } else if self.repr(unit).has_pointers {
            period = 8;
            pointers.push(0);
        }

        let layout = self.statics.layouts.get(size, period, &pointers);
        self.statics.type_layouts.insert(ty, layout);
        layout
    }

    /// Lists the words that can point into the heap, of a value that begins at word `start`.
    pub fn find_pointers(&mut self, ty: TypeId, start: usize, pointers: &mut Vec<usize>) {
        if !self.repr(ty).has_pointers {
            return;
        }
        match self.checker.underlying_kind(ty) {
            TypeKind::Array(elem, len) => {
                let words = self.repr(elem).size / 8;
                for index in 0..len as usize {
                    self.find_pointers(elem, start + index * words, pointers);
                }
            }
            TypeKind::Struct(fields) => {
                for (field, &offset) in fields.iter().zip(self.checker.field_offsets(ty).iter()) {
                    self.find_pointers(field.ty, start + offset as usize / 8, pointers);
                }
            }
            // A tab is never in the heap.
            TypeKind::Interface(_) => pointers.push(start + 1),
            _ => pointers.push(start),
        }
    }
}
