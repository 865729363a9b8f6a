//! Descriptors and itabs. Each has a record of its own, which spares the checker all the types that one
//! leads to.

use gol_runtime::types::{self, Bucket, Direction, Field, Shape, Type};
use serde::{Deserialize, Serialize};

use super::StoredLayout;
use crate::cache::Kind;
use crate::ir::{FuncId, Shared};
use crate::module::descriptor::ShapeSource;
use crate::module::{Module, Name};

/// A [`Type`].
#[derive(Serialize, Deserialize)]
struct StoredType {
    kind: types::Kind,
    direct: bool,
    comparable: bool,
    plain: bool,
    has_methods: bool,
    align: u8,
    size: usize,
    layout: StoredLayout,
    name: String,
    declared: Option<(String, String)>,
    shape: StoredShape,
}

/// A [`Shape`].
#[derive(Serialize, Deserialize)]
pub enum StoredShape {
    Opaque,
    Array { elem: Name, len: usize },
    Elem(Name),
    Chan { elem: Name, direction: Direction },
    Map { key: Name, elem: Name, bucket: StoredLayout, elem_offset: usize, stamped: bool },
    Func { parameters: Vec<Name>, results: Vec<Name>, variadic: bool },
    Struct(Vec<StoredField>),
    Interface(Vec<String>),
}

/// A [`Field`].
#[derive(Serialize, Deserialize)]
pub struct StoredField {
    name: String,
    ty: Name,
    offset: usize,
    package: Option<String>,
    embedded: bool,
    tag: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredItab {
    /// See `Itab::missing`.
    missing: usize,
    methods: Vec<Name>,
}

impl Module {
    pub(in crate::module) fn store_descriptor(&mut self, ty: &'static Type) -> Option<()> {
        let name = self.names.descriptors.name_of(Shared(ty))?;
        let record = StoredType {
            kind: ty.kind,
            direct: ty.direct,
            comparable: ty.comparable,
            plain: ty.plain,
            has_methods: ty.has_methods,
            align: ty.align,
            size: ty.size,
            layout: ty.layout.into(),
            name: ty.name.clone(),
            declared: ty.declared.clone(),
            shape: self.store_shape(ty.shape())?,
        };
        self.keep(Kind::Descriptor, &name, &record).map(drop)
    }

    /// A descriptor whose shape may not be filled in yet.
    pub(super) fn descriptor_named(&mut self, name: Name) -> &'static Type {
        self.known_or_stored_descriptor(&name).unwrap_or_else(|| {
            let ty = self.type_named(&name);
            self.bare_descriptor(ty)
        })
    }

    pub(in crate::module) fn known_or_stored_descriptor(
        &mut self,
        name: &Name,
    ) -> Option<&'static Type> {
        if let Some(known) = self.names.descriptors.find(Some(name)) {
            return Some(known.0);
        }
        let stored: StoredType = self.fetch(Kind::Descriptor, name)?;
        let descriptor = Type {
            this: Default::default(),
            itabs: Default::default(),
            id: 0,
            kind: stored.kind,
            direct: stored.direct,
            comparable: stored.comparable,
            plain: stored.plain,
            has_methods: stored.has_methods,
            align: stored.align,
            size: stored.size,
            layout: self.restore_layout(&stored.layout),
            name: stored.name,
            declared: stored.declared,
            parts: Default::default(),
            shape: Default::default(),
            plan: Default::default(),
            reflected: Default::default(),
        };
        Some(self.add_descriptor(descriptor, Some(name.clone()), ShapeSource::Cache(stored.shape)))
    }

    fn store_shape(&self, shape: &Shape) -> Option<StoredShape> {
        let name_of = |ty: &'static Type| self.names.descriptors.name_of(Shared(ty));
        let names_of = |types: &[_]| types.iter().copied().map(name_of).collect::<Option<_>>();
        Some(match *shape {
            Shape::Opaque => StoredShape::Opaque,
            Shape::Array { elem, len } => StoredShape::Array { elem: name_of(elem)?, len },
            Shape::Elem(elem) => StoredShape::Elem(name_of(elem)?),
            Shape::Chan { elem, direction } => {
                StoredShape::Chan { elem: name_of(elem)?, direction }
            }
            Shape::Map { key, elem, bucket } => StoredShape::Map {
                key: name_of(key)?,
                elem: name_of(elem)?,
                bucket: bucket.layout.into(),
                elem_offset: bucket.elem_offset,
                stamped: bucket.stamped,
            },
            Shape::Func { ref parameters, ref results, variadic } => StoredShape::Func {
                parameters: names_of(parameters)?,
                results: names_of(results)?,
                variadic,
            },
            Shape::Struct(ref fields) => {
                let fields = fields.iter().map(|field| {
                    Some(StoredField {
                        name: field.name.clone(),
                        ty: name_of(field.ty)?,
                        offset: field.offset,
                        package: field.package.clone(),
                        embedded: field.embedded,
                        tag: field.tag.clone(),
                    })
                });
                StoredShape::Struct(fields.collect::<Option<_>>()?)
            }
            Shape::Interface(ref methods) => StoredShape::Interface(methods.clone()),
        })
    }

    pub(in crate::module) fn restore_shape(&mut self, shape: StoredShape) -> Shape {
        match shape {
            StoredShape::Opaque => Shape::Opaque,
            StoredShape::Array { elem, len } => {
                Shape::Array { elem: self.descriptor_named(elem), len }
            }
            StoredShape::Elem(elem) => Shape::Elem(self.descriptor_named(elem)),
            StoredShape::Chan { elem, direction } => {
                Shape::Chan { elem: self.descriptor_named(elem), direction }
            }
            StoredShape::Map { key, elem, bucket, elem_offset, stamped } => {
                let layout = self.restore_layout(&bucket);
                let bucket = self.statics.keep(Bucket { layout, elem_offset, stamped });
                Shape::Map {
                    key: self.descriptor_named(key),
                    elem: self.descriptor_named(elem),
                    bucket,
                }
            }
            StoredShape::Func { parameters, results, variadic } => {
                let [parameters, results] = [parameters, results].map(|names| {
                    names.into_iter().map(|name| self.descriptor_named(name)).collect()
                });
                Shape::Func { parameters, results, variadic }
            }
            StoredShape::Struct(fields) => {
                let fields = fields.into_iter().map(|field| Field {
                    name: field.name,
                    ty: self.descriptor_named(field.ty),
                    offset: field.offset,
                    exported: field.package.is_none(),
                    package: field.package,
                    embedded: field.embedded,
                    tag: field.tag,
                });
                Shape::Struct(fields.collect())
            }
            StoredShape::Interface(methods) => Shape::Interface(methods),
        }
    }

    pub(in crate::module) fn name_of_itab(
        &self,
        interface: &'static Type,
        ty: &'static Type,
    ) -> Option<Name> {
        let [interface, ty] = [interface, ty].map(|ty| self.names.descriptors.name_of(Shared(ty)));
        Name::pair(&interface?, &ty?)
    }

    pub(in crate::module) fn store_itab(
        &mut self,
        name: &Name,
        missing: usize,
        methods: &[FuncId],
    ) -> Option<()> {
        let methods = methods.iter().map(|&method| self.names.functions.name_of(method));
        let record = StoredItab { missing, methods: methods.collect::<Option<_>>()? };
        self.keep(Kind::Itab, name, &record).map(drop)
    }

    /// `Itab::missing`, and the methods.
    pub(in crate::module) fn restore_itab(&mut self, name: &Name) -> Option<(usize, Vec<FuncId>)> {
        let StoredItab { missing, methods } = self.fetch(Kind::Itab, name)?;
        Some((missing, methods.into_iter().map(|method| self.function_named(method)).collect()))
    }
}
