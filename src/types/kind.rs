//! What a type is made of.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Basic, ChanDir, TypeId};
use crate::syntax::Symbol;

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Invalid,
    Basic(Basic),
    Pointer(TypeId),
    Slice(TypeId),
    /// The element type and the length.
    Array(TypeId, u64),
    /// The key type and the element type.
    Map(TypeId, TypeId),
    Chan(ChanDir, TypeId),
    Func(Arc<Signature>),
    Struct(Arc<[Field]>),
    Interface(Arc<Interface>),
    /// The results of a call that has none or several.
    Tuple(Arc<[TypeId]>),
    /// A declaration and its type arguments. Those of a type declared in a generic function begin with
    /// the function's own, so that each instance of the function has a type of its own.
    Named(NamedId, Arc<[TypeId]>),
    Param(ParamId),
}

/// The declaration of a defined type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamedId(pub u32);

impl NamedId {
    pub const ERROR: NamedId = NamedId(0);
    pub const COMPARABLE: NamedId = NamedId(1);
}

/// The declaration of a type parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParamId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId(pub u32);

/// The name of a field or method. Unexported names of different packages differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberName {
    /// Absent for an exported name.
    pub package: Option<PackageId>,
    pub symbol: Symbol,
}

impl MemberName {
    /// What `symbol` means when written in `package`.
    pub fn new(symbol: Symbol, package: PackageId) -> MemberName {
        MemberName { package: (!symbol.is_exported()).then_some(package), symbol }
    }

    pub fn exported(name: &str) -> MemberName {
        MemberName { package: None, symbol: Symbol::intern(name) }
    }
}

/// The exported names come first. The package, whose number depends on the program, only breaks ties.
impl Ord for MemberName {
    fn cmp(&self, other: &MemberName) -> Ordering {
        let rank = |name: &MemberName| (name.package.is_some(), name.symbol, name.package);
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for MemberName {
    fn partial_cmp(&self, other: &MemberName) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Has no receiver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<TypeId>,
    pub results: Vec<TypeId>,
    /// The last parameter is a slice, written `...T`.
    pub is_variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: MemberName,
    pub ty: TypeId,
    pub is_embedded: bool,
    pub tag: Option<Arc<[u8]>>,
}

/// An interface with all that it embeds folded in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    /// Sorted by name, the exported ones first.
    pub methods: Vec<Method>,
    /// A type of the set is in every one of these.
    pub unions: Vec<Vec<Term>>,
    pub is_comparable: bool,
}

impl Interface {
    /// Whether it has more than methods, and so can be the type of no value.
    pub fn is_constraint(&self) -> bool {
        self.is_comparable || !self.unions.is_empty()
    }

    pub fn method_index(&self, name: MemberName) -> Option<usize> {
        self.methods.binary_search_by(|method| method.name.cmp(&name)).ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Method {
    pub name: MemberName,
    /// A [`TypeKind::Func`].
    pub ty: TypeId,
}

/// `T` or `~T` in a union.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub ty: TypeId,
    pub tilde: bool,
}

impl TypeKind {
    /// Visits the types that this one is written with; for a named type, those are its arguments.
    pub fn for_each_part(&self, mut visit: impl FnMut(TypeId)) {
        match self {
            TypeKind::Invalid | TypeKind::Basic(_) | TypeKind::Param(_) => {}
            TypeKind::Pointer(elem)
            | TypeKind::Slice(elem)
            | TypeKind::Array(elem, _)
            | TypeKind::Chan(_, elem) => {
                visit(*elem);
            }
            TypeKind::Map(key, elem) => [*key, *elem].into_iter().for_each(visit),
            TypeKind::Func(signature) => {
                signature.params.iter().chain(&signature.results).copied().for_each(visit)
            }
            TypeKind::Struct(fields) => fields.iter().map(|field| field.ty).for_each(visit),
            TypeKind::Interface(interface) => {
                let terms = interface.unions.iter().flatten().map(|term| term.ty);
                interface.methods.iter().map(|method| method.ty).chain(terms).for_each(visit);
            }
            TypeKind::Tuple(types) | TypeKind::Named(_, types) => {
                types.iter().copied().for_each(visit)
            }
        }
    }

    /// The same shape with each part replaced.
    pub fn map_parts(&self, mut map: impl FnMut(TypeId) -> TypeId) -> TypeKind {
        match self {
            TypeKind::Invalid | TypeKind::Basic(_) | TypeKind::Param(_) => self.clone(),
            TypeKind::Pointer(base) => TypeKind::Pointer(map(*base)),
            TypeKind::Slice(elem) => TypeKind::Slice(map(*elem)),
            TypeKind::Array(elem, len) => TypeKind::Array(map(*elem), *len),
            TypeKind::Chan(dir, elem) => TypeKind::Chan(*dir, map(*elem)),
            TypeKind::Map(key, elem) => TypeKind::Map(map(*key), map(*elem)),
            TypeKind::Func(signature) => {
                let mut signature = Signature::clone(signature);
                for ty in signature.params.iter_mut().chain(&mut signature.results) {
                    *ty = map(*ty);
                }
                TypeKind::Func(Arc::new(signature))
            }
            TypeKind::Struct(fields) => TypeKind::Struct(
                fields.iter().map(|field| Field { ty: map(field.ty), ..field.clone() }).collect(),
            ),
            TypeKind::Interface(interface) => {
                let mut interface = Interface::clone(interface);
                for method in &mut interface.methods {
                    method.ty = map(method.ty);
                }
                for term in interface.unions.iter_mut().flatten() {
                    term.ty = map(term.ty);
                }
                TypeKind::Interface(Arc::new(interface))
            }
            TypeKind::Tuple(types) => TypeKind::Tuple(types.iter().copied().map(map).collect()),
            TypeKind::Named(decl, args) => {
                TypeKind::Named(*decl, args.iter().copied().map(map).collect())
            }
        }
    }
}
