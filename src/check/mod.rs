//! The type checker.
#![allow(dead_code, unused_variables)]

mod constant;
mod info;
mod library;
mod object;

use std::sync::Arc;

pub use constant::Constant;
pub use info::{Closure, Info, Member, MemberKind, Mode, Selection};
pub use object::*;

use crate::diagnostics::Diagnostic;
use crate::load;
use crate::source::SourceMap;
use crate::syntax::NodeIds;
use crate::types::{MemberName, PackageId, TypeId, TypeKind, Types};

/// The standard packages: each one's path, and the names and texts of its files.
pub type Library = &'static [(&'static str, &'static [(&'static str, &'static str)])];

pub struct Checker {
    pub sources: SourceMap,
    pub node_ids: NodeIds,
    /// `types.kind`, `types.intern`, `types.substitute`.
    pub types: Types,
    pub info: Info,
    objects: Vec<Object>,
    packages: Vec<Package>,
}

impl Checker {
    pub fn new(sources: SourceMap, node_ids: NodeIds, library: Library) -> Checker {
        Checker { sources, node_ids, types: Types::default(), info: Info::default(), objects: vec![], packages: vec![] }
    }

    /// Checks the program's own packages whole. `main` is not required.
    pub fn check_program(&mut self, packages: Vec<load::Package>) -> Result<Program, Vec<Diagnostic>> {
        Err(vec![Diagnostic::new(Default::default(), "this build has no checker")])
    }

    /// Checks a library function's body or a library variable's initialiser, unless that has been done.
    pub fn ensure_checked(&mut self, object: ObjectId) -> Result<(), Vec<Diagnostic>> {
        Ok(())
    }

    /// A package-level object of the library, exported or not, with its type resolved.
    pub fn library_object(&mut self, path: &str, name: &str) -> Option<ObjectId> {
        None
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.index()]
    }

    pub fn package(&self, id: PackageId) -> &Package {
        &self.packages[id.0 as usize]
    }

    /// The declaration of a defined type.
    pub fn type_name_object(&self, ty: TypeId) -> Option<ObjectId> {
        None
    }

    /// A type parameter is its own underlying type.
    pub fn underlying(&mut self, ty: TypeId) -> TypeId {
        ty
    }

    /// The kind of the underlying type. An interface's has its methods, flattened and sorted.
    pub fn underlying_kind(&mut self, ty: TypeId) -> TypeKind {
        self.types.kind(ty).clone()
    }

    /// The underlying type, or the one that all types of a type parameter share.
    pub fn core_type(&mut self, ty: TypeId) -> Option<TypeId> {
        Some(ty)
    }

    /// Saturates: an instance of generic code can have a type of [`MAX_TYPE_SIZE`] or more.
    pub fn size_of(&mut self, ty: TypeId) -> u64 {
        0
    }

    pub fn align_of(&mut self, ty: TypeId) -> u64 {
        1
    }

    /// Of a struct or tuple.
    pub fn field_offsets(&mut self, ty: TypeId) -> Arc<[u64]> {
        Arc::default()
    }

    pub fn comparable(&mut self, ty: TypeId) -> bool {
        true
    }

    /// As compile errors write it.
    pub fn type_string(&self, ty: TypeId) -> String {
        String::new()
    }

    /// As `%T` writes it.
    pub fn runtime_type_string(&self, ty: TypeId) -> String {
        String::new()
    }

    /// The field or method of an addressable value of type `ty`.
    pub fn lookup_field_or_method(&mut self, ty: TypeId, name: MemberName) -> Option<Member> {
        None
    }

    /// The method in the method set of `ty`.
    pub fn lookup_method(&mut self, ty: TypeId, name: MemberName) -> Option<Member> {
        None
    }

    /// The first method of `interface` that `ty` lacks.
    pub fn missing_method(&mut self, ty: TypeId, interface: TypeId) -> Option<MemberName> {
        None
    }
}

/// The size in bytes that no type may reach.
pub const MAX_TYPE_SIZE: u64 = 1 << 50;
