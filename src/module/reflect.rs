//! What package `reflect` needs to call functions and methods.

use gol_runtime::types::Type;

use super::{Key, Module};
use crate::ir::FuncId;
use crate::types::{MemberName, Method, Signature, TypeId};

/// A function that package `reflect` calls through. Each is the code of a func value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Adapter {
    /// `func(f F, slots []*T)`, less the slice's length: calls `f` with what the first slots point
    /// at, and stores its results through the rest.
    Spread(TypeId),
    /// `x.M`. The func value has captured a pointer to `x`.
    MethodValue(TypeId, Method),
    /// `T.M`.
    MethodExpression(TypeId, Method),
}

impl Module {
    /// A type's exported methods in order of name, each as a method value and as a method expression.
    pub fn exported_methods(
        &mut self,
        ty: TypeId,
    ) -> Vec<(&'static str, [(&'static Type, FuncId); 2])> {
        let mut names = self.checker.member_symbols(ty);
        names.sort_unstable();
        names.dedup();
        let names = names
            .into_iter()
            .filter(|name| name.is_exported())
            .map(|symbol| MemberName { package: None, symbol });
        let describe = |name: MemberName| {
            let value = self.checker.lookup_method(ty, name)?.ty;
            let method = Method { name, ty: value };
            let forms = [
                (value, Adapter::MethodValue(ty, method)),
                (self.with_receiver(ty, value), Adapter::MethodExpression(ty, method)),
            ];
            let forms = forms
                .map(|(ty, adapter)| (self.descriptor(ty), self.function(Key::Reflect(adapter))));
            Some((name.symbol.as_str(), forms))
        };
        names.filter_map(describe).collect()
    }

    fn with_receiver(&mut self, receiver: TypeId, method: TypeId) -> TypeId {
        let signature = self.checker.signature(method).expect("a method is a function");
        let params = [&[receiver], &signature.params[..]].concat();
        self.checker.types.func(Signature { params, ..Signature::clone(&signature) })
    }
}
