//! The functions that package `reflect` calls through. Each is the code of a func value.

use gol_runtime::types::Type;

use super::call::{Call, Target};
use super::{Key, Lowerer, Module, Operand, place::Place};
use crate::ir::{FuncId, Region, Scalar};
use crate::types::{MemberName, Method, Signature, TypeId};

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

impl Lowerer<'_> {
    pub(super) fn adapter(&mut self, adapter: Adapter) {
        let funcval = self.parameter(Scalar::Ptr);
        let (ty, method) = match adapter {
            Adapter::Spread(ty) => return self.spread_call(ty),
            Adapter::MethodValue(ty, method) | Adapter::MethodExpression(ty, method) => {
                (ty, method)
            }
        };
        let member = self.m.implementation(ty, method);
        let place = if let Adapter::MethodValue(..) = adapter {
            Place::memory(ty, self.b.load(Scalar::Ptr, funcval, 8, Region::Data))
        } else {
            let receiver = self.operand_parameter(ty);
            self.place_of(receiver)
        };
        self.forward(member.ty, |this, args| {
            let (target, receiver) = this.receiver(place, &member);
            args.insert(0, receiver);
            target
        });
    }

    fn spread_call(&mut self, ty: TypeId) {
        let (function, slots) = (self.parameter(Scalar::Ptr), self.parameter(Scalar::Ptr));
        let signature = self.signature(ty);
        let slot = |this: &mut Self, index: usize| {
            this.b.load(Scalar::Ptr, slots, 8 * index, Region::Data)
        };
        let mut args = vec![Operand::new(ty, &[function])];
        for (index, &param) in signature.params.iter().enumerate() {
            let address = slot(self, index);
            args.push(self.load_at(param, address));
        }
        let call = Call { target: Target::Funcval, args, results: signature.results.clone() };
        for (index, result) in self.emit_call(call).iter().enumerate() {
            let address = slot(self, signature.params.len() + index);
            self.store_at(address, result);
        }
        self.give(Vec::new());
    }
}
