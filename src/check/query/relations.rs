//! Assignability and convertibility of typed values.

use smallvec::{SmallVec, smallvec};

use crate::check::Checker;
use crate::types::{Basic, ChanDir, Field, TypeId, TypeKind};

impl Checker {
    pub(crate) fn assignable_to(&mut self, from: TypeId, to: TypeId) -> bool {
        if from == to || to == TypeId::ANY {
            return true;
        }
        let source = self.underlying(from);
        let target = self.underlying(to);
        if self.valid(from).and(self.valid(to)).is_none() {
            return true;
        }
        if self.is_interface(to) {
            return self.missing_method(from, to).is_none();
        }
        if self.types.is_named(from) && self.types.is_named(to) {
            return false;
        }

        match (self.types.kind(source), self.types.kind(target)) {
            (TypeKind::Param(_), _) | (_, TypeKind::Param(_)) => {
                self.all_pairs(from, to, Checker::assignable_to)
            }
            (TypeKind::Chan(ChanDir::Both, a), TypeKind::Chan(_, b)) => a == b,
            _ => source == target,
        }
    }

    pub(crate) fn convertible_to(&mut self, from: TypeId, to: TypeId) -> bool {
        if self.assignable_to(from, to) {
            return true;
        }
        if self.types.is_param(from) || self.types.is_param(to) {
            return self.all_pairs(from, to, Checker::convertible_to);
        }
        if self.same_underlying_but_for_tags(from, to) {
            return true;
        }
        if let (Some(a), Some(b)) = (self.types.pointee(from), self.types.pointee(to)) {
            return self.same_underlying_but_for_tags(a, b);
        }

        match (self.underlying_kind(from), self.underlying_kind(to)) {
            (TypeKind::Basic(Basic::UnsafePointer), other)
            | (other, TypeKind::Basic(Basic::UnsafePointer)) => {
                matches!(other, TypeKind::Pointer(_) | TypeKind::Basic(Basic::Uintptr))
            }
            (TypeKind::Basic(a), TypeKind::Basic(b)) => {
                a.is_numeric() && b.is_numeric() && a.is_complex() == b.is_complex()
                    || a.is_integer() && b.is_string()
            }
            (TypeKind::Slice(elem), TypeKind::Basic(Basic::String))
            | (TypeKind::Basic(Basic::String), TypeKind::Slice(elem)) => {
                matches!(self.underlying(elem), TypeId::BYTE | TypeId::RUNE)
            }
            (TypeKind::Slice(elem), target) => {
                self.array_or_pointee(&target).is_some_and(|array| array.0 == elem)
            }
            _ => false,
        }
    }

    /// Whether there are specific types on both sides, and `holds` for each pair of them.
    fn all_pairs(
        &mut self,
        from: TypeId,
        to: TypeId,
        holds: fn(&mut Checker, TypeId, TypeId) -> bool,
    ) -> bool {
        let sources = self.specific_types(from);
        let targets = self.specific_types(to);
        let mut pairs =
            sources.iter().flat_map(|&from| targets.iter().map(move |&to| (from, to))).peekable();
        pairs.peek().is_some() && pairs.all(|(from, to)| holds(self, from, to))
    }

    pub(crate) fn specific_types(&mut self, ty: TypeId) -> SmallVec<[TypeId; 4]> {
        if self.types.is_param(ty) {
            self.terms(ty).unwrap_or_default().iter().map(|term| term.ty).collect()
        } else {
            smallvec![ty]
        }
    }

    fn same_underlying_but_for_tags(&mut self, a: TypeId, b: TypeId) -> bool {
        let a = self.underlying(a);
        let b = self.underlying(b);
        a == b || self.without_tags(a) == self.without_tags(b)
    }

    fn without_tags(&mut self, ty: TypeId) -> TypeId {
        if self.types.is_named(ty) {
            return ty;
        }
        if let Some(&known) = self.cache.without_tags.get(&ty) {
            return known;
        }

        let kind = match self.types.kind(ty).clone().map_parts(|part| self.without_tags(part)) {
            TypeKind::Struct(fields) => {
                TypeKind::Struct(fields.iter().map(|field| Field { tag: None, ..*field }).collect())
            }
            other => other,
        };

        let stripped = self.types.intern(kind);
        self.cache.without_tags.insert(ty, stripped);
        stripped
    }
}
