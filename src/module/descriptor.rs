//! Types and itabs as the runtime sees them.

use std::collections::VecDeque;
use std::sync::Arc;

use gol_runtime::types::{Bucket, Direction, Field, Kind, Shape, Type};
use rustc_hash::FxHashMap;

use super::stored::StoredShape;
use super::{Key, Module, Name};
use crate::check::{Member, MemberKind, ObjectId};
use crate::ir::{FuncId, ItabId, Shared, Symbol};
use crate::types::{Basic, ChanDir, Method, TypeId, TypeKind};

#[derive(Default)]
pub struct Descriptors {
    by_type: FxHashMap<TypeId, &'static Type>,
    /// By [`Type::id`]. One from the cache has no type until something needs that.
    types: Vec<Option<TypeId>>,
    /// Types can lead to one another in chains of any length, so shapes wait in a list.
    shapeless: VecDeque<(&'static Type, ShapeSource)>,
}

pub enum ShapeSource {
    Checker(TypeId),
    Cache(StoredShape),
}

impl Module {
    pub fn descriptor(&mut self, ty: TypeId) -> &'static Type {
        let descriptor = self.bare_descriptor(ty);
        self.complete_shapes();
        descriptor
    }

    pub fn complete_shapes(&mut self) {
        while let Some((descriptor, source)) = self.descriptors.shapeless.pop_front() {
            let is_new = matches!(source, ShapeSource::Checker(_));
            let shape = match source {
                ShapeSource::Checker(ty) => self.shape(ty),
                ShapeSource::Cache(shape) => self.restore_shape(shape),
            };
            descriptor.complete(shape);
            if is_new {
                self.store_descriptor(descriptor);
            }
        }
    }

    pub fn type_described_by(&mut self, descriptor: &'static Type) -> TypeId {
        self.descriptors.types[descriptor.id as usize].unwrap_or_else(|| {
            let name = self.names.descriptors.name_of(Shared(descriptor));
            let ty = self.type_named(&name.expect("it was restored by its name"));
            self.bind_descriptor(ty, descriptor);
            ty
        })
    }

    /// By [`Type::id`], the types that have descriptors, as far as the checker has met them.
    pub fn described_types(&self) -> &[Option<TypeId>] {
        &self.descriptors.types
    }

    /// A descriptor whose shape may not be filled in yet.
    pub(super) fn bare_descriptor(&mut self, ty: TypeId) -> &'static Type {
        if let Some(descriptor) = self.descriptors.by_type.get(&ty) {
            return descriptor;
        }
        let name = self.name_of_type(ty);
        let stored = name.as_ref().and_then(|name| self.known_or_stored_descriptor(name));
        let descriptor = stored.unwrap_or_else(|| {
            let descriptor = self.describe_type(ty);
            self.add_descriptor(descriptor, name, ShapeSource::Checker(ty))
        });
        self.bind_descriptor(ty, descriptor);
        descriptor
    }

    /// Gives it its id.
    pub(super) fn add_descriptor(
        &mut self,
        descriptor: Type,
        name: Option<Name>,
        shape: ShapeSource,
    ) -> &'static Type {
        let id = self.descriptors.types.len() as u32;
        let descriptor = self.statics.add_type(Type { id, ..descriptor });
        self.descriptors.types.push(None);
        self.descriptors.shapeless.push_back((descriptor, shape));
        self.names.descriptors.insert(name, Shared(descriptor));
        descriptor
    }

    fn bind_descriptor(&mut self, ty: TypeId, descriptor: &'static Type) {
        self.descriptors.by_type.insert(ty, descriptor);
        self.descriptors.types[descriptor.id as usize] = Some(ty);
    }

    fn describe_type(&mut self, ty: TypeId) -> Type {
        let repr = self.repr(ty);
        let name = self.checker.runtime_type_string(ty);
        let object = self.checker.type_name_object(ty);
        let declared = match object.and_then(|object| self.checker.object(object).package) {
            Some(package) => {
                let bare = name.split_once('.').map_or("", |(_, bare)| bare);
                Some((self.package_path(package).to_owned(), bare.to_owned()))
            }
            None if ty == TypeId::UNSAFE_POINTER => Some(("unsafe".into(), "Pointer".into())),
            // A predeclared type has a name, but no package.
            None => self.checker.types.is_named(ty).then(|| (String::new(), name.clone())),
        };
        let base = self.checker.types.pointee(ty).unwrap_or(ty);
        Type {
            this: Default::default(),
            itabs: Default::default(),
            id: 0,
            kind: kind(&self.checker.underlying_kind(ty)),
            direct: self.is_direct(ty),
            comparable: self.checker.comparable(ty),
            plain: repr.is_plain,
            has_methods: matches!(
                self.checker.types.kind(base),
                TypeKind::Named(..) | TypeKind::Struct(_) | TypeKind::Interface(_)
            ),
            align: self.checker.align_of(ty) as u8,
            size: repr.size,
            layout: self.layout(ty),
            name,
            declared,
            parts: Default::default(),
            shape: Default::default(),
            plan: Default::default(),
            reflected: Default::default(),
        }
    }

    fn shape(&mut self, ty: TypeId) -> Shape {
        match self.checker.underlying_kind(ty) {
            TypeKind::Array(elem, len) => {
                Shape::Array { elem: self.bare_descriptor(elem), len: len as usize }
            }
            TypeKind::Pointer(elem) | TypeKind::Slice(elem) => {
                Shape::Elem(self.bare_descriptor(elem))
            }
            TypeKind::Chan(direction, elem) => Shape::Chan {
                elem: self.bare_descriptor(elem),
                direction: match direction {
                    ChanDir::Recv => Direction::Receive,
                    ChanDir::Send => Direction::Send,
                    ChanDir::Both => Direction::Both,
                },
            },
            TypeKind::Map(key, elem) => Shape::Map {
                key: self.bare_descriptor(key),
                elem: self.bare_descriptor(elem),
                bucket: self.bucket(key, elem),
            },
            TypeKind::Struct(fields) => {
                let offsets = self.checker.field_offsets(ty);
                let fields = fields.iter().zip(offsets.iter()).map(|(field, &offset)| Field {
                    name: field.name.symbol.to_string(),
                    ty: self.bare_descriptor(field.ty),
                    offset: offset as usize,
                    exported: field.name.package.is_none(),
                    package: field
                        .name
                        .package
                        .map(|package| self.package_path(package).to_owned()),
                    embedded: field.is_embedded,
                    tag: field.tag.as_deref().unwrap_or_default().to_vec(),
                });
                Shape::Struct(fields.collect())
            }
            TypeKind::Interface(interface) => Shape::Interface(
                interface.methods.iter().map(|method| method.name.symbol.to_string()).collect(),
            ),
            TypeKind::Func(signature) => {
                let [parameters, results] = [&signature.params, &signature.results]
                    .map(|types| types.iter().map(|&ty| self.bare_descriptor(ty)).collect());
                Shape::Func { parameters, results, variadic: signature.is_variadic }
            }
            _ => Shape::Opaque,
        }
    }

    /// One entry of a map: `key, elem`, and then a stamp if a seeded run must not depend on the key's address.
    fn bucket(&mut self, key: TypeId, elem: TypeId) -> &'static Bucket {
        let key_align = self.checker.align_of(key) as usize;
        let elem_align = self.checker.align_of(elem) as usize;
        let elem_offset = self.repr(key).size.next_multiple_of(elem_align);
        let mut size =
            (elem_offset + self.repr(elem).size).next_multiple_of(key_align.max(elem_align));

        let mut pointers = Vec::new();
        self.find_pointers(key, 0, &mut pointers);
        let stamped = self.options.seeded && !pointers.is_empty() && self.hashes_by_address(key);
        if stamped {
            size = size.next_multiple_of(8) + 8;
        }
        self.find_pointers(elem, elem_offset / 8, &mut pointers);
        let layout = self.statics.layouts.get(size, size, &pointers);
        self.statics.keep(Bucket { layout, elem_offset, stamped })
    }

    /// An interface does even when it holds a number: its type's id depends on the order of compilation.
    fn hashes_by_address(&mut self, key: TypeId) -> bool {
        match self.checker.underlying_kind(key) {
            TypeKind::Basic(_) => false,
            TypeKind::Array(elem, _) => self.hashes_by_address(elem),
            TypeKind::Struct(fields) => fields.iter().any(|field| self.hashes_by_address(field.ty)),
            _ => true,
        }
    }

    /// The address of the type's descriptor.
    pub fn type_symbol(&mut self, ty: TypeId) -> Symbol {
        Symbol::Type(Shared(self.descriptor(ty)))
    }

    /// The first word of a value of type `interface` that holds a `ty`.
    pub fn tab(&mut self, interface: TypeId, ty: TypeId) -> Symbol {
        match self.checker.underlying_kind(interface) {
            TypeKind::Interface(methods) if methods.methods.is_empty() => self.type_symbol(ty),
            _ => {
                let [ty, interface] = [ty, interface].map(|ty| self.descriptor(ty));
                Symbol::Itab(self.itab(interface, ty))
            }
        }
    }

    /// If the type lacks one of the interface's methods, the itab has none, and says which.
    pub fn itab(&mut self, interface: &'static Type, ty: &'static Type) -> ItabId {
        if let Some(&itab) = self.statics.itab_ids.get(&(interface.id, ty.id)) {
            return itab;
        }
        let name = self.name_of_itab(interface, ty);
        let stored = name.as_ref().and_then(|name| self.restore_itab(name));
        let (missing, methods) = stored.unwrap_or_else(|| {
            let (missing, methods) = self.find_methods(interface, ty);
            name.and_then(|name| self.store_itab(&name, missing, &methods));
            (missing, methods)
        });
        self.statics.add_itab(interface, ty, missing, methods)
    }

    /// One more than the index of the first method that is missing, or else zero and the methods.
    pub(super) fn find_methods(
        &mut self,
        interface: &'static Type,
        ty: &'static Type,
    ) -> (usize, Vec<FuncId>) {
        let [interface, ty] = [interface, ty].map(|descriptor| self.type_described_by(descriptor));
        let wanted = self.checker.interface(interface).expect("an itab is an interface's");
        let lacks = |&method| self.checker.method_as_checked(ty, method, false).is_none();
        match wanted.methods.iter().position(lacks) {
            Some(index) => (index + 1, Vec::new()),
            None => {
                (0, wanted.methods.iter().map(|&method| self.method_for_itab(ty, method)).collect())
            }
        }
    }

    pub fn implementation(&mut self, ty: TypeId, method: Method) -> Member {
        self.checker
            .method_as_checked(ty, method, false)
            .expect("the type implements the interface")
    }

    fn method_for_itab(&mut self, ty: TypeId, method: Method) -> FuncId {
        let member = self.implementation(ty, method);
        match member.kind {
            // The data word is the receiver already. But it is a lock's caller that traces it.
            MemberKind::Method { func, type_args, has_pointer_receiver: true }
                if member.path.is_empty()
                    && !self.can_gain_methods(ty)
                    && !self.is_traced_lock(func) =>
            {
                self.function(Key::Declared(func, Arc::clone(&type_args)))
            }
            _ => self.function(Key::Method(ty, method)),
        }
    }

    fn is_traced_lock(&self, method: ObjectId) -> bool {
        let package = self.checker.object(method).package;
        self.options.traced && package.is_some_and(|id| self.checker.package(id).path == "sync")
    }
}

fn kind(underlying: &TypeKind) -> Kind {
    match underlying {
        TypeKind::Basic(basic) => match basic {
            Basic::Bool => Kind::Bool,
            Basic::Int => Kind::Int,
            Basic::Int8 => Kind::Int8,
            Basic::Int16 => Kind::Int16,
            Basic::Int32 => Kind::Int32,
            Basic::Int64 => Kind::Int64,
            Basic::Uint => Kind::Uint,
            Basic::Uint8 => Kind::Uint8,
            Basic::Uint16 => Kind::Uint16,
            Basic::Uint32 => Kind::Uint32,
            Basic::Uint64 => Kind::Uint64,
            Basic::Uintptr => Kind::Uintptr,
            Basic::Float32 => Kind::Float32,
            Basic::Float64 => Kind::Float64,
            Basic::Complex64 => Kind::Complex64,
            Basic::Complex128 => Kind::Complex128,
            Basic::UnsafePointer => Kind::UnsafePointer,
            _ => Kind::String,
        },
        TypeKind::Pointer(_) => Kind::Pointer,
        TypeKind::Slice(_) => Kind::Slice,
        TypeKind::Array(..) => Kind::Array,
        TypeKind::Map(..) => Kind::Map,
        TypeKind::Chan(..) => Kind::Chan,
        TypeKind::Func(_) => Kind::Func,
        TypeKind::Struct(_) => Kind::Struct,
        TypeKind::Interface(_) => Kind::Interface,
        other => unreachable!("no value has the type {other:?}"),
    }
}
