//! Questions about types. Any of them may resolve a declaration, hence `&mut self`.

mod implements;
mod layout;
mod lookup;
mod name;
mod relations;
mod type_set;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use lookup::NoMember;
pub(crate) use name::Spellings;

use super::Checker;
use super::object::Progress;
use crate::types::{Basic, Interface, MemberName, Method, Signature, Term, TypeId, TypeKind, bind};

#[derive(Default)]
pub(crate) struct Cache {
    /// Of the instances of generic types.
    underlying: FxHashMap<TypeId, TypeId>,
    /// The index of each field, for structs that have many.
    fields: FxHashMap<TypeId, FxHashMap<MemberName, usize>>,
    /// The indices of each struct's embedded fields.
    embedded: FxHashMap<TypeId, Arc<[u32]>>,
    layouts: FxHashMap<TypeId, layout::Layout>,
    /// By type, and by whether the comparison must not be able to panic.
    comparable: FxHashMap<(TypeId, bool), bool>,
    /// Of constraints.
    terms: FxHashMap<TypeId, Option<Arc<[Term]>>>,
    without_tags: FxHashMap<TypeId, TypeId>,
    /// By type and interface.
    missing_methods: FxHashMap<(TypeId, TypeId), Option<Method>>,
}

impl Cache {
    pub fn forget_method_sets(&mut self) {
        self.missing_methods.clear();
    }
}

impl Checker {
    /// A type parameter is its own underlying type.
    pub fn underlying(&mut self, ty: TypeId) -> TypeId {
        match *self.types.kind(ty) {
            TypeKind::Named(named, ref args) if args.is_empty() => self.declared_underlying(named),
            TypeKind::Named(..) => self.instance_underlying(ty),
            _ => ty,
        }
    }

    #[inline(never)]
    fn instance_underlying(&mut self, ty: TypeId) -> TypeId {
        if let Some(&known) = self.cache.underlying.get(&ty) {
            return known;
        }
        let TypeKind::Named(named, args) = self.types.kind(ty) else { return ty };
        let named = *named;
        let bindings = bind(&self.named_decl(named).params, args);
        if !self.has_room_for_types(self.object(self.named_decl(named).object).span) {
            return TypeId::INVALID;
        }
        let generic = self.declared_underlying(named);
        let underlying = self.types.substitute(generic, &bindings);
        self.cache.underlying.insert(ty, underlying);
        underlying
    }

    /// The kind of the underlying type. An interface's has its methods, flattened and sorted.
    pub fn underlying_kind(&mut self, ty: TypeId) -> TypeKind {
        let underlying = self.underlying(ty);
        self.types.kind(underlying).clone()
    }

    /// The kind of the core type; invalid if there is none.
    pub(crate) fn core_kind(&mut self, ty: TypeId) -> TypeKind {
        self.core_type(ty).map_or(TypeKind::Invalid, |core| self.types.kind(core).clone())
    }

    pub(crate) fn basic(&mut self, ty: TypeId) -> Option<Basic> {
        self.underlying(ty).as_basic()
    }

    pub(crate) fn interface(&mut self, ty: TypeId) -> Option<Arc<Interface>> {
        match self.is_interface(ty).then(|| self.underlying_kind(ty))? {
            TypeKind::Interface(interface) => Some(interface),
            _ => None,
        }
    }

    /// The declaration of a generic type tells, so no instance is built.
    pub(crate) fn is_interface(&mut self, ty: TypeId) -> bool {
        let shape = self.named_id(ty).map_or(ty, |named| self.declared_underlying(named));
        matches!(self.types.kind(shape), TypeKind::Interface(_))
    }

    pub(crate) fn signature(&mut self, ty: TypeId) -> Option<Arc<Signature>> {
        match self.core_kind(ty) {
            TypeKind::Func(signature) => Some(signature),
            _ => None,
        }
    }

    /// The element type and length of an array, or of the array that `kind` points to.
    pub(crate) fn array_or_pointee(&mut self, kind: &TypeKind) -> Option<(TypeId, u64)> {
        let array = match *kind {
            TypeKind::Pointer(base) => self.underlying_kind(base),
            _ => kind.clone(),
        };
        match array {
            TypeKind::Array(elem, len) => Some((elem, len)),
            _ => None,
        }
    }

    /// The type, unless an error has been reported in it. A named struct outlives an error in a field.
    pub(crate) fn valid(&self, ty: TypeId) -> Option<TypeId> {
        let is_invalid = match *self.types.kind(ty) {
            _ if self.types.has_invalid(ty) => true,
            _ if self.diagnostics.is_empty() => false,
            TypeKind::Named(named, _) => {
                let decl = self.named_decl(named);
                decl.progress == Progress::Done
                    && self.types.has_invalid(decl.underlying)
                    && !matches!(self.types.kind(decl.underlying), TypeKind::Struct(_))
            }
            TypeKind::Param(_) => self.valid(self.param_decl(ty).constraint).is_none(),
            _ => false,
        };
        (!is_invalid).then_some(ty)
    }
}
