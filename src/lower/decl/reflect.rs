//! The functions that package `reflect` calls through. Each is the code of a func value.

use crate::ir::{Region, Scalar};
use crate::lower::expr::call::{Call, Target};
use crate::lower::{Lowerer, Operand, place::Place};
use crate::module::Adapter;
use crate::types::TypeId;

impl Lowerer<'_> {
    pub fn adapter(&mut self, adapter: Adapter) {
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
