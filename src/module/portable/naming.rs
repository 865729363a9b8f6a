//! From the compiler's numbers to names.

use serde::Serialize;

use super::{FieldName, FunctionName, Member, Name, PackageName, Place, TypeName, VariableName};
use crate::cache::Digest;
use crate::check::{Declared, Fingerprint, ObjectId, Position};
use crate::ir::FuncId;
use crate::load::Origin;
use crate::module::{Adapter, Key, Module, Start};
use crate::types::{MemberName, Method, PackageId, TypeId, TypeKind};

/// Naming a type and resolving the name both recurse.
const MAX_HEIGHT: usize = 32;

/// Spells the parts of one name, and finds its home.
struct Speller<'m> {
    m: &'m mut Module,
    home: PackageName,
}

impl Module {
    pub fn name_of_type(&mut self, ty: TypeId) -> Option<Name> {
        if !self.names.are_given || self.checker.types.height(ty) > MAX_HEIGHT {
            return None;
        }
        if let Some(known) = self.names.types.get(&ty) {
            return known.clone();
        }
        let name = self.spell(|speller| speller.type_name(ty));
        self.names.types.insert(ty, name.clone());
        name
    }

    pub fn name_of_key(&mut self, key: &Key) -> Option<Name> {
        self.spell(|speller| speller.function_name(key))
    }

    /// See [`Module::starter_at`].
    pub fn name_of_starter(&mut self, position: Position, declared: Declared) -> Option<Name> {
        self.spell(|speller| {
            let place = speller.place(position)?;
            Some(match declared {
                Declared::Function => FunctionName::Declared(place, Vec::new()),
                _ => FunctionName::Variable(place, declared),
            })
        })
    }

    pub fn name_of_closure(&mut self, parent: FuncId, number: u32) -> Option<Name> {
        self.spell(|speller| Some(FunctionName::Closure(speller.function(parent)?, number)))
    }

    pub fn name_of_variable(&mut self, variable: ObjectId) -> Option<Name> {
        self.spell(|speller| speller.variable_name(variable))
    }

    pub fn name_of_initializer_state(&mut self, object: ObjectId) -> Option<Name> {
        self.spell(|speller| {
            let (place, declared) = speller.object(object)?;
            Some(VariableName::InitializerState(place, declared))
        })
    }

    pub fn name_of_sink(&mut self) -> Option<Name> {
        self.spell(|_| Some(VariableName::Sink))
    }

    /// Of an offset in the source map.
    pub fn place_of(&mut self, offset: u32) -> Option<Place> {
        let position = self.checker.position_of(offset)?;
        Speller { m: self, home: PackageName::Universe }.place(position)
    }

    fn spell<T: Serialize>(
        &mut self,
        parts: impl FnOnce(&mut Speller) -> Option<T>,
    ) -> Option<Name> {
        if !self.names.are_given {
            return None;
        }
        let mut speller = Speller { m: self, home: PackageName::Universe };
        let meaning = parts(&mut speller)?;
        Name::new(speller.home, &meaning)
    }
}

impl Speller<'_> {
    fn type_name(&mut self, ty: TypeId) -> Option<TypeName> {
        if let Some(number) = ty.predeclared_number() {
            return Some(TypeName::Predeclared(number));
        }
        Some(match self.m.checker.types.kind(ty).clone() {
            TypeKind::Pointer(base) => TypeName::Pointer(self.ty(base)?),
            TypeKind::Slice(elem) => TypeName::Slice(self.ty(elem)?),
            TypeKind::Array(elem, len) => TypeName::Array(self.ty(elem)?, len),
            TypeKind::Map(key, elem) => TypeName::Map(self.ty(key)?, self.ty(elem)?),
            TypeKind::Chan(direction, elem) => TypeName::Chan(direction, self.ty(elem)?),
            TypeKind::Func(signature) => TypeName::Func {
                params: self.types(&signature.params)?,
                results: self.types(&signature.results)?,
                is_variadic: signature.is_variadic,
            },
            TypeKind::Struct(fields) => {
                let fields = fields.iter().map(|field| {
                    let member = self.member(field.name, field.ty)?;
                    Some(FieldName {
                        member,
                        is_embedded: field.is_embedded,
                        tag: field.tag.clone(),
                    })
                });
                TypeName::Struct(fields.collect::<Option<_>>()?)
            }
            TypeKind::Interface(interface) if !interface.is_constraint() => {
                let methods = interface.methods.iter().map(|&method| self.method(method));
                TypeName::Interface(methods.collect::<Option<_>>()?)
            }
            TypeKind::Named(_, args) => {
                let (place, _) = self.object(self.m.checker.type_name_object(ty)?)?;
                TypeName::Named(place, self.types(&args)?)
            }
            _ => return None,
        })
    }

    fn function_name(&mut self, key: &Key) -> Option<FunctionName> {
        Some(match *key {
            _ if self.m.can_be_replaced(key) => return None,
            Key::Declared(object, ref args) => {
                FunctionName::Declared(self.object(object)?.0, self.types(args)?)
            }
            Key::Value(target, ty) => FunctionName::Value(self.function(target)?, self.ty(ty)?),
            Key::Method(ty, method) => FunctionName::Method(self.ty(ty)?, self.method(method)?),
            Key::Package(package) => FunctionName::Package(self.package(package)?),
            Key::Variable(object) => {
                let (place, declared) = self.object(object)?;
                FunctionName::Variable(place, declared)
            }
            Key::Reflect(adapter) => self.adapter_name(adapter)?,
            Key::Start(ref start) => self.start_name(start)?,
        })
    }

    fn adapter_name(&mut self, adapter: Adapter) -> Option<FunctionName> {
        Some(match adapter {
            Adapter::Spread(ty) => FunctionName::Spread(self.ty(ty)?),
            Adapter::Gather(ty) => FunctionName::Gather(self.ty(ty)?),
            Adapter::MethodValue(ty, method) => {
                FunctionName::MethodValue(self.ty(ty)?, self.method(method)?)
            }
            Adapter::Bound(ty, method) => FunctionName::Bound(self.ty(ty)?, self.method(method)?),
            Adapter::MethodExpression(ty, method) => {
                FunctionName::MethodExpression(self.ty(ty)?, self.method(method)?)
            }
        })
    }

    fn start_name(&mut self, Start { boxed, calls }: &Start) -> Option<FunctionName> {
        let mut parts = Vec::new();
        for &variable in boxed {
            let name = self.m.name_of_variable(variable);
            parts.push(self.part(name)?);
        }
        for &function in calls {
            parts.push(self.function(function)?);
        }
        Some(FunctionName::Start(Digest::of_value((boxed.len(), parts))))
    }

    fn variable_name(&mut self, variable: ObjectId) -> Option<VariableName> {
        Some(match self.m.checker.variable_kept_by(variable) {
            Some(original) => VariableName::FirstValue(self.object(original)?.0),
            None => VariableName::Declared(self.object(variable)?.0),
        })
    }

    fn method(&mut self, method: Method) -> Option<Member> {
        self.member(method.name, method.ty)
    }

    fn member(&mut self, name: MemberName, ty: TypeId) -> Option<Member> {
        let package = match name.package {
            Some(package) => Some(self.package(package)?),
            None => None,
        };
        Some(Member { name: name.symbol.to_string(), package, ty: self.ty(ty)? })
    }

    fn types(&mut self, types: &[TypeId]) -> Option<Vec<Name>> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    fn ty(&mut self, ty: TypeId) -> Option<Name> {
        let name = self.m.name_of_type(ty);
        self.part(name)
    }

    fn function(&mut self, id: FuncId) -> Option<Name> {
        self.part(self.m.names.functions.name_of(id))
    }

    fn part(&mut self, name: Option<Name>) -> Option<Name> {
        name.inspect(|name| self.home = self.home.max(name.home()))
    }

    fn object(&mut self, object: ObjectId) -> Option<(Place, Declared)> {
        let (position, declared) = self.m.checker.declaration_of(object)?;
        Some((self.place(position)?, declared))
    }

    fn place(&mut self, Position { package, file, offset }: Position) -> Option<Place> {
        Some(Place { package: self.package(package)?, file, offset })
    }

    fn package(&mut self, id: PackageId) -> Option<PackageName> {
        let package = self.m.checker.package(id);
        let name = if package.origin == Origin::BuiltIn {
            PackageName::BuiltIn(gol_library::number_of(&package.path)? as u16)
        } else {
            let Fingerprint { shelf, is_editable, depth } = self.m.checker.fingerprint(id)?;
            PackageName::Other { is_editable, depth, contents: shelf.contents }
        };
        self.home = self.home.max(name);
        Some(name)
    }
}
