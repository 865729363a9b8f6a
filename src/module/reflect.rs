//! What package `reflect` asks of the compiler, and the func values that stand for methods.

use gol_runtime::program::Composite;
use gol_runtime::types::{self as described, Direction, Type};

use super::{Key, Module};
use crate::check::MemberKind;
use crate::ir::FuncId;
use crate::syntax::Symbol;
use crate::types::{ChanDir, Field, MemberName, Method, Signature, TypeId, TypeKind};

/// The code of a func value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Adapter {
    /// `func(f F, slots []*T)`, less the slice's length: calls `f` with what the first slots point
    /// at, and stores its results through the rest.
    Spread(TypeId),
    /// The reverse, for `reflect.MakeFunc`: an `F` that makes slots of its arguments and results.
    Gather(TypeId),
    /// `x.M` from `reflect`. The func value has captured a pointer to `x`.
    MethodValue(TypeId, Method),
    /// `x.M` in the source. The func value has captured the receiver, whose own method it is.
    Bound(TypeId, Method),
    /// `T.M`.
    MethodExpression(TypeId, Method),
}

impl Module {
    pub fn compose(&mut self, composite: Composite) -> &'static Type {
        let mut id = |descriptor| self.type_described_by(descriptor);
        let kind = match composite {
            Composite::Pointer(base) => TypeKind::Pointer(id(base)),
            Composite::Slice(elem) => TypeKind::Slice(id(elem)),
            Composite::Map(key, elem) => TypeKind::Map(id(key), id(elem)),
            Composite::Array(elem, len) => TypeKind::Array(id(elem), len),
            Composite::Chan(Direction::Receive, elem) => TypeKind::Chan(ChanDir::Recv, id(elem)),
            Composite::Chan(Direction::Send, elem) => TypeKind::Chan(ChanDir::Send, id(elem)),
            Composite::Chan(Direction::Both, elem) => TypeKind::Chan(ChanDir::Both, id(elem)),
            Composite::Func { parameters, results, variadic } => {
                let [params, results] =
                    [parameters, results].map(|types| types.into_iter().map(&mut id).collect());
                TypeKind::Func(Signature { params, results, is_variadic: variadic }.into())
            }
            Composite::Struct(fields) => TypeKind::Struct(
                fields.into_iter().map(|field| self.field_described_by(field)).collect(),
            ),
        };
        let ty = self.checker.types.intern(kind);
        self.descriptor(ty)
    }

    fn field_described_by(&mut self, field: described::Field) -> Field {
        let package = field.package.map(|path| self.checker.package_for_reflection(&path));
        Field {
            name: MemberName { package, symbol: Symbol::intern(&field.name) },
            ty: self.type_described_by(field.ty),
            is_embedded: field.embedded,
            tag: (!field.tag.is_empty()).then(|| field.tag.into()),
        }
    }

    /// The methods that `reflect` lists for a type. `address` links a function.
    pub fn reflected_methods(
        &mut self,
        ty: TypeId,
        mut address: impl FnMut(FuncId) -> usize,
    ) -> Vec<gol_runtime::program::Method> {
        let names = self.reflected_names(ty);
        let describe = |name: MemberName| {
            let method = Method { name, ty: self.checker.reflected_method_type(ty, name)? };
            let value = self.function(Key::Reflect(Adapter::MethodValue(ty, method)));
            let expression = self.method_expression(ty, method);
            let expression_type = self.with_receiver(ty, method.ty);
            Some(gol_runtime::program::Method {
                name: name.symbol.as_str(),
                package: name.package.map(|package| self.package_path(package).to_owned()),
                value: (self.descriptor(method.ty), address(value)),
                expression: (self.descriptor(expression_type), address(expression)),
            })
        };
        names.into_iter().filter_map(describe).collect()
    }

    /// The names that may be listed for a type, in order. Some may be those of fields.
    fn reflected_names(&mut self, ty: TypeId) -> Vec<MemberName> {
        let mut names: Vec<MemberName> = match self.checker.underlying_kind(ty) {
            TypeKind::Interface(interface) => {
                interface.methods.iter().map(|method| method.name).collect()
            }
            _ => {
                let symbols = self.checker.member_symbols(ty).into_iter();
                let exported = symbols.filter(|symbol| symbol.is_exported());
                exported.map(|symbol| MemberName { package: None, symbol }).collect()
            }
        };
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The code of `T.M`.
    pub fn method_expression(&mut self, ty: TypeId, method: Method) -> FuncId {
        let member = self.implementation(ty, method);
        let is_pointer = self.checker.types.pointee(ty).is_some();
        match member.kind {
            // The method was declared for this very receiver.
            MemberKind::Method { func, type_args, has_pointer_receiver }
                if member.path.is_empty() && has_pointer_receiver == is_pointer =>
            {
                let declared = self.function(Key::Declared(func, type_args));
                let function_type = self.with_receiver(ty, method.ty);
                self.function(Key::Value(declared, function_type))
            }
            _ => self.function(Key::Reflect(Adapter::MethodExpression(ty, method))),
        }
    }

    fn with_receiver(&mut self, receiver: TypeId, method: TypeId) -> TypeId {
        let signature = self.checker.signature(method).expect("a method is a function");
        let params = [&[receiver], &signature.params[..]].concat();
        self.checker.types.func(Signature { params, ..Signature::clone(&signature) })
    }
}
