//! From names back to the checker's objects and types.
//!
//! This cannot fail. A name comes from a record whose key covers the source of every package in it, so
//! the same source is at hand, and checks as it did.

use std::sync::Arc;

use super::{FieldName, FunctionName, Member, Name, PackageName, Place, TypeName};
use crate::cache::{Digest, Shelf};
use crate::check::{Declared, ObjectId, Position};
use crate::ir::FuncId;
use crate::module::{Adapter, Key, Module};
use crate::syntax::Symbol;
use crate::types::{Field, Interface, MemberName, Method, PackageId, Signature, TypeId, TypeKind};

const SAME_SOURCE: &str = "a cached name is of the program's source";

impl Module {
    /// The function's number. If the compiler has not met it yet, nothing else is known of it.
    pub fn function_named(&mut self, name: Name) -> FuncId {
        self.names.functions.find(Some(&name)).unwrap_or_else(|| {
            let id = self.functions.add_unresolved();
            self.names.functions.insert(Some(name), id);
            id
        })
    }

    /// Enters in the table a function that is known only by its name. A closure is entered by lowering the
    /// declaration around it, which is then returned.
    pub fn resolve_function(&mut self, id: FuncId) -> Option<FuncId> {
        if self.functions.is_resolved(id) {
            return None;
        }
        let key = match self.names.functions.name_of(id).expect("it has a name").meaning() {
            FunctionName::Closure(parent, _) => {
                let parent = self.function_named(parent);
                return self.resolve_function(parent).or(Some(parent));
            }
            FunctionName::Declared(place, args) => {
                Key::Declared(self.object_at(place, Declared::Function), self.types_named(&args))
            }
            FunctionName::Value(target, ty) => {
                let target = self.function_named(target);
                self.resolve_function(target);
                Key::Value(target, self.type_named(&ty))
            }
            FunctionName::Method(ty, method) => {
                Key::Method(self.type_named(&ty), self.method_named(&method))
            }
            FunctionName::Package(package) => Key::Package(self.package_named(package)),
            FunctionName::Variable(place, declared) => {
                Key::Variable(self.object_at(place, declared))
            }
            FunctionName::Spread(ty) => Key::Reflect(Adapter::Spread(self.type_named(&ty))),
            FunctionName::Gather(ty) => Key::Reflect(Adapter::Gather(self.type_named(&ty))),
            FunctionName::MethodValue(ty, method) => self.adapter(Adapter::MethodValue, ty, method),
            FunctionName::Bound(ty, method) => self.adapter(Adapter::Bound, ty, method),
            FunctionName::MethodExpression(ty, method) => {
                self.adapter(Adapter::MethodExpression, ty, method)
            }
            FunctionName::Start(_) => unreachable!("nothing calls a program's start"),
        };
        assert_eq!(self.function(key), id, "{SAME_SOURCE}");
        None
    }

    pub fn type_named(&mut self, name: &Name) -> TypeId {
        let kind = match name.meaning() {
            TypeName::Predeclared(number) => return TypeId::predeclared(number),
            TypeName::Pointer(base) => TypeKind::Pointer(self.type_named(&base)),
            TypeName::Slice(elem) => TypeKind::Slice(self.type_named(&elem)),
            TypeName::Array(elem, len) => TypeKind::Array(self.type_named(&elem), len),
            TypeName::Map(key, elem) => {
                TypeKind::Map(self.type_named(&key), self.type_named(&elem))
            }
            TypeName::Chan(direction, elem) => TypeKind::Chan(direction, self.type_named(&elem)),
            TypeName::Func { params, results, is_variadic } => {
                let [params, results] = [params, results].map(|names| self.types_named(&names));
                TypeKind::Func(Arc::new(Signature { params, results, is_variadic }))
            }
            TypeName::Struct(fields) => {
                let fields = fields.into_iter().map(|FieldName { member, is_embedded, tag }| {
                    let Method { name, ty } = self.method_named(&member);
                    Field { name, ty, is_embedded, tag }
                });
                TypeKind::Struct(fields.collect())
            }
            TypeName::Interface(methods) => {
                let methods = methods.iter().map(|method| self.method_named(method)).collect();
                TypeKind::Interface(Arc::new(Interface { methods, ..Interface::default() }))
            }
            TypeName::Named(place, args) => {
                let object = self.object_at(place, Declared::Type);
                let named = self.checker.declared_type(object).expect(SAME_SOURCE);
                TypeKind::Named(named, self.types_named(&args))
            }
        };
        self.checker.types.intern(kind)
    }

    /// The offset in the source map.
    pub fn offset_at(&mut self, place: Place) -> u32 {
        let position = self.position_at(place);
        self.checker.offset_at(position)
    }

    pub fn shelf_of(&mut self, package: PackageName) -> Shelf {
        let number = match package {
            PackageName::Universe => 0,
            PackageName::BuiltIn(number) => number + 1,
            PackageName::Other { .. } => {
                let package = self.package_named(package);
                return self.checker.fingerprint(package).expect(SAME_SOURCE).shelf;
            }
        };
        Shelf { place: Digest::from(number), contents: Digest::default() }
    }

    fn adapter(&mut self, kind: fn(TypeId, Method) -> Adapter, ty: Name, method: Member) -> Key {
        Key::Reflect(kind(self.type_named(&ty), self.method_named(&method)))
    }

    fn types_named<T: FromIterator<TypeId>>(&mut self, names: &[Name]) -> T {
        names.iter().map(|name| self.type_named(name)).collect()
    }

    fn method_named(&mut self, Member { name, package, ty }: &Member) -> Method {
        let package = package.map(|package| self.package_named(package));
        Method {
            name: MemberName { package, symbol: Symbol::intern(name) },
            ty: self.type_named(ty),
        }
    }

    fn object_at(&mut self, place: Place, declared: Declared) -> ObjectId {
        let position = self.position_at(place);
        self.checker.declared_at(position, declared).expect(SAME_SOURCE)
    }

    fn position_at(&mut self, Place { package, file, offset }: Place) -> Position {
        Position { package: self.package_named(package), file, offset }
    }

    fn package_named(&mut self, name: PackageName) -> PackageId {
        let package = match name {
            PackageName::Universe => None,
            PackageName::BuiltIn(number) => {
                self.checker.library_package(gol_library::PACKAGES[usize::from(number)].path)
            }
            PackageName::Other { contents, .. } => self.checker.package_with_contents(contents),
        };
        package.expect(SAME_SOURCE)
    }
}
