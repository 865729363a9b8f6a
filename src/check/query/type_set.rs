//! Type sets: what all the types that a type parameter can stand for have in common.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::check::Checker;
use crate::types::{Basic, ChanDir, Term, TypeId, TypeKind};

impl Checker {
    /// The underlying type, or the one that all types of a type parameter share.
    pub(crate) fn core_type(&mut self, ty: TypeId) -> Option<TypeId> {
        let mut types = self.underlying_types(ty).into_iter();
        let first = types.next()?;
        types.try_fold(first, |core, other| match (self.types.kind(core), self.types.kind(other)) {
            _ if core == other => Some(core),
            (TypeKind::Chan(ChanDir::Both, a), TypeKind::Chan(_, b)) if a == b => Some(other),
            (TypeKind::Chan(_, a), TypeKind::Chan(ChanDir::Both, b)) if a == b => Some(core),
            _ => None,
        })
    }

    /// Those of a type parameter's terms, which are none if it has no specific types; else the type's own.
    pub(crate) fn underlying_types(&mut self, ty: TypeId) -> SmallVec<[TypeId; 4]> {
        if !self.types.is_param(ty) {
            return smallvec![self.underlying(ty)];
        }
        self.terms(ty).unwrap_or_default().iter().map(|term| self.underlying(term.ty)).collect()
    }

    /// Whether there are specific underlying types, and `holds` for each.
    pub(crate) fn all_underlying(
        &mut self,
        ty: TypeId,
        mut holds: impl FnMut(&mut Checker, TypeKind) -> bool,
    ) -> bool {
        let types = self.underlying_types(ty);
        !types.is_empty() && types.into_iter().all(|ty| holds(self, self.types.kind(ty).clone()))
    }

    pub(crate) fn all_basic(&mut self, ty: TypeId, holds: fn(Basic) -> bool) -> bool {
        if let Some(basic) = self.basic(ty) {
            return holds(basic);
        }
        self.all_underlying(ty, |_, kind| matches!(kind, TypeKind::Basic(basic) if holds(basic)))
    }

    /// What `part` finds in each of the underlying types, if it is the same in all.
    pub(crate) fn common<T: PartialEq>(
        &mut self,
        ty: TypeId,
        mut part: impl FnMut(&mut Checker, TypeKind) -> Option<T>,
    ) -> Option<T> {
        let mut parts =
            self.underlying_types(ty).into_iter().map(|ty| part(self, self.types.kind(ty).clone()));
        let first = parts.next()?;
        if parts.all(|other| other == first) { first } else { None }
    }

    pub(crate) fn has_nil(&mut self, ty: TypeId) -> bool {
        use TypeKind::*;
        self.all_underlying(ty, |_, kind| {
            matches!(kind, Pointer(_) | Slice(_) | Map(..) | Chan(..) | Func(_) | Interface(_))
                || kind == Basic(crate::types::Basic::UnsafePointer)
        })
    }

    /// Whether each type is a string or a slice of bytes.
    pub(crate) fn is_string_or_bytes(&mut self, ty: TypeId) -> bool {
        self.all_underlying(ty, |_, kind| match kind {
            TypeKind::Basic(basic) => basic.is_string(),
            _ => kind == TypeKind::Slice(TypeId::BYTE),
        })
    }

    /// The terms to which a type parameter or an interface is restricted; absent if it is not. Any other
    /// type is its own only term.
    pub(crate) fn terms(&mut self, ty: TypeId) -> Option<Arc<[Term]>> {
        let ty = if self.types.is_param(ty) { self.constraint(ty) } else { ty };
        if let Some(known) = self.cache.terms.get(&ty) {
            return known.clone();
        }

        let Some(interface) = self.interface(ty) else {
            return Some(Arc::new([Term { ty, tilde: false }]));
        };

        // A type must be in every union, so their terms are intersected pair by pair.
        let mut unions = interface.unions.iter();
        let mut terms = unions.next()?.clone();
        for union in unions {
            let pairs = terms.iter().flat_map(|&a| union.iter().map(move |&b| (a, b)));
            terms = pairs.filter_map(|(a, b)| self.intersect(a, b)).collect();
            terms.sort();
            terms.dedup();
        }
        if interface.is_comparable {
            // A term may mention the parameter that it constrains.
            self.cache.terms.insert(ty, None);
            terms.retain(|term| self.is_comparable(term.ty, true));
        }

        let terms = Some(Arc::from(terms));
        self.cache.terms.insert(ty, terms.clone());
        terms
    }

    pub(crate) fn intersect(&mut self, a: Term, b: Term) -> Option<Term> {
        if self.includes(a, b) { Some(b) } else { self.includes(b, a).then_some(a) }
    }

    /// Whether every type of `inner` is one of `outer`.
    pub(crate) fn includes(&mut self, outer: Term, inner: Term) -> bool {
        if outer.tilde { self.underlying(inner.ty) == outer.ty } else { inner == outer }
    }

    /// Whether `==` is defined on the type.
    pub fn comparable(&mut self, ty: TypeId) -> bool {
        self.is_comparable(ty, false)
    }

    /// A strict comparison cannot panic, so it has no interface in it.
    pub(super) fn is_comparable(&mut self, ty: TypeId, is_strict: bool) -> bool {
        if let Some(basic) = ty.as_basic() {
            return basic != Basic::UntypedNil;
        }
        if let Some(&known) = self.cache.comparable.get(&(ty, is_strict)) {
            return known;
        }

        // A type that is met again within itself adds no reason against it.
        self.cache.comparable.insert((ty, is_strict), true);
        let comparable = match self.underlying_kind(ty) {
            TypeKind::Slice(_) | TypeKind::Map(..) | TypeKind::Func(_) | TypeKind::Tuple(_) => {
                false
            }
            TypeKind::Interface(_) => !is_strict,
            TypeKind::Array(elem, _) => self.is_comparable(elem, is_strict),
            TypeKind::Struct(fields) => {
                fields.iter().all(|field| self.is_comparable(field.ty, is_strict))
            }
            TypeKind::Param(_) => {
                let constraint = self.constraint(ty);
                self.valid(ty).is_none()
                    || match self.terms(ty) {
                        Some(terms) => {
                            !terms.is_empty()
                                && terms.iter().all(|term| self.is_comparable(term.ty, true))
                        }
                        None => self
                            .interface(constraint)
                            .is_some_and(|interface| interface.is_comparable),
                    }
            }
            _ => true,
        };
        self.cache.comparable.insert((ty, is_strict), comparable);
        comparable
    }

    pub(crate) fn why_incomparable(&mut self, ty: TypeId) -> String {
        match self.underlying_kind(ty) {
            TypeKind::Slice(_) => "a slice can only be compared to nil".to_owned(),
            TypeKind::Map(..) => "a map can only be compared to nil".to_owned(),
            TypeKind::Func(_) => "a func can only be compared to nil".to_owned(),
            TypeKind::Param(_) => {
                format!("{} is not constrained to be comparable", self.type_string(ty))
            }
            TypeKind::Struct(ref fields)
                if let Some(field) = fields.iter().find(|field| !self.comparable(field.ty)) =>
            {
                format!(
                    "field {} of type {} cannot be compared",
                    field.name.symbol,
                    self.type_string(field.ty)
                )
            }
            _ => format!("{} cannot be compared", self.type_string(ty)),
        }
    }
}
