//! The table of types.
//!
//! Types are interned, so two are identical exactly when their [`TypeId`]s are equal. Aliases leave no
//! trace, and a named type is its declaration and its type arguments, nothing more. What lies under a
//! name is worked out on demand by the checker, so the table is acyclic: a type's parts have smaller ids.

mod basic;
mod kind;
mod substitute;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use crate::syntax::ast::ChanDir;
pub use basic::Basic;
pub use kind::*;

/// Pairs of a type parameter and the type that stands for it.
pub type Bindings = [(TypeId, TypeId)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(u32);

impl TypeId {
    /// The type of whatever has an error. No accepted program has it.
    pub const INVALID: TypeId = TypeId::after_basics(0);
    /// The empty tuple: what a function without results returns.
    pub const UNIT: TypeId = TypeId::after_basics(1);
    pub const ANY: TypeId = TypeId::after_basics(2);
    pub const ERROR: TypeId = TypeId::after_basics(3);
    pub const COMPARABLE: TypeId = TypeId::after_basics(4);
    pub const BYTE: TypeId = TypeId::UINT8;
    pub const RUNE: TypeId = TypeId::INT32;

    const fn after_basics(offset: u32) -> TypeId {
        TypeId(Basic::ALL.len() as u32 + offset)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The number of a type that every table has, and so under the same number.
    pub fn predeclared_number(self) -> Option<u32> {
        (self <= TypeId::COMPARABLE).then_some(self.0)
    }

    pub fn predeclared(number: u32) -> TypeId {
        TypeId(number)
    }

    /// The basic type that this is; a named type is none.
    pub fn as_basic(self) -> Option<Basic> {
        Basic::ALL.get(self.index()).copied()
    }

    pub fn is_untyped(self) -> bool {
        self.as_basic().is_some_and(Basic::is_untyped)
    }

    /// The type that an untyped value takes where none is asked for. Other types are their own.
    pub fn defaulted(self) -> TypeId {
        match self {
            TypeId::UNTYPED_BOOL => TypeId::BOOL,
            TypeId::UNTYPED_INT => TypeId::INT,
            TypeId::UNTYPED_RUNE => TypeId::RUNE,
            TypeId::UNTYPED_FLOAT => TypeId::FLOAT64,
            TypeId::UNTYPED_COMPLEX => TypeId::COMPLEX128,
            TypeId::UNTYPED_STRING => TypeId::STRING,
            typed => typed,
        }
    }
}

pub struct Types {
    entries: Vec<Entry>,
    ids: FxHashMap<TypeKind, TypeId>,
}

struct Entry {
    kind: TypeKind,
    has_params: bool,
    has_invalid: bool,
    height: u32,
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            entries: Vec::with_capacity(96),
            ids: FxHashMap::with_capacity_and_hasher(96, Default::default()),
        };

        let predeclared = [
            TypeKind::Invalid,
            TypeKind::Tuple(Arc::default()),
            TypeKind::Interface(Arc::default()),
            TypeKind::Named(NamedId::ERROR, Arc::default()),
            TypeKind::Named(NamedId::COMPARABLE, Arc::default()),
        ];
        for kind in Basic::ALL.iter().copied().map(TypeKind::Basic).chain(predeclared) {
            types.intern(kind);
        }
        types
    }
}

impl Types {
    pub fn intern(&mut self, kind: TypeKind) -> TypeId {
        if let Some(&id) = self.ids.get(&kind) {
            return id;
        }
        let mut has_params = matches!(kind, TypeKind::Param(_));
        let mut has_invalid = kind == TypeKind::Invalid;
        let mut height = 0;
        kind.for_each_part(|part| {
            height = height.max(self.entries[part.index()].height + 1);
            has_params |= self.has_params(part);
            has_invalid |= self.has_invalid(part);
        });
        let id = TypeId(self.entries.len() as u32);
        self.entries.push(Entry { kind: kind.clone(), has_params, has_invalid, height });
        self.ids.insert(kind, id);
        id
    }

    pub fn kind(&self, ty: TypeId) -> &TypeKind {
        &self.entries[ty.index()].kind
    }

    /// How many types there are.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// How deeply the parts of `ty` nest.
    pub fn height(&self, ty: TypeId) -> usize {
        self.entries[ty.index()].height as usize
    }

    /// Whether a type parameter occurs in `ty`.
    pub fn has_params(&self, ty: TypeId) -> bool {
        self.entries[ty.index()].has_params
    }

    /// Whether a part of `ty` had an error, so that nothing more should be said about it.
    pub fn has_invalid(&self, ty: TypeId) -> bool {
        self.entries[ty.index()].has_invalid
    }

    pub fn is_param(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Param(_))
    }

    /// Whether `ty` is predeclared, defined or a type parameter, as opposed to a type literal.
    pub fn is_named(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Basic(_) | TypeKind::Named(..) | TypeKind::Param(_))
    }

    pub fn pointer_to(&mut self, base: TypeId) -> TypeId {
        self.intern(TypeKind::Pointer(base))
    }

    pub fn slice_of(&mut self, elem: TypeId) -> TypeId {
        self.intern(TypeKind::Slice(elem))
    }

    pub fn func(&mut self, signature: Signature) -> TypeId {
        self.intern(TypeKind::Func(Arc::new(signature)))
    }

    /// The type of a list of values: the value's own if there is one, otherwise a tuple.
    pub fn tuple(&mut self, members: &[TypeId]) -> TypeId {
        match members {
            [] => TypeId::UNIT,
            [only] => *only,
            _ => self.intern(TypeKind::Tuple(members.into())),
        }
    }

    /// `T` if `ty` is the literal `*T`.
    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match *self.kind(ty) {
            TypeKind::Pointer(base) => Some(base),
            _ => None,
        }
    }

    /// The type parameters that occur in `ty`, each once.
    pub fn params_in(&self, ty: TypeId) -> Vec<TypeId> {
        let mut params = Vec::new();
        let mut pending = vec![ty];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(ty) = pending.pop() {
            if self.has_params(ty) && seen.insert(ty) {
                match self.kind(ty) {
                    TypeKind::Param(_) => params.push(ty),
                    kind => kind.for_each_part(|part| pending.push(part)),
                }
            }
        }
        params
    }
}

/// Pairs each parameter with its argument.
pub fn bind(params: &[TypeId], args: &[TypeId]) -> Vec<(TypeId, TypeId)> {
    params.iter().copied().zip(args.iter().copied()).collect()
}
