//! The code of the func values that stand for methods, and of those that package `reflect` calls through.

use crate::ir::{Callee, Op, Region, Scalar, Value};
use crate::lower::expr::call::{Call, Target};
use crate::lower::expr::closure::Captures;
use crate::lower::{Lowerer, Operand, place::Place};
use crate::module::Adapter;
use crate::types::{Method, TypeId};
use gol_runtime::heap::Layout;

impl Lowerer<'_> {
    pub fn adapter(&mut self, adapter: Adapter) {
        let funcval = self.parameter(Scalar::Ptr);
        match adapter {
            Adapter::Spread(ty) => self.spread_call(ty),
            Adapter::Gather(ty) => self.gather_call(funcval, ty),
            Adapter::MethodValue(ty, method) => {
                let address = self.b.load(Scalar::Ptr, funcval, 8, Region::Data);
                self.forward_to_method(Place::memory(ty, address), method);
            }
            Adapter::Bound(ty, method) => {
                let mut captures = Captures::new(funcval, self.m.repr(ty).scalars().to_vec());
                let receiver = self.unpack_operand(ty, &mut captures);
                let place = self.place_of(receiver);
                self.forward_to_method(place, method);
            }
            Adapter::MethodExpression(ty, method) => {
                let receiver = self.operand_parameter(ty);
                let place = self.place_of(receiver);
                self.forward_to_method(place, method);
            }
        }
    }

    fn forward_to_method(&mut self, place: Place, method: Method) {
        let member = self.m.implementation(place.ty, method);
        self.forward(member.ty, |this, args| {
            let (target, receiver) = this.receiver(place, &member);
            args.insert(0, receiver);
            target
        });
    }

    /// For `func(int, string) bool`:
    ///
    /// ```text
    /// func reflect.call(funcval, f, slots) { *slots[2] = f(*slots[0], *slots[1]) }
    /// ```
    fn spread_call(&mut self, ty: TypeId) {
        let function = self.parameter(Scalar::Ptr);
        let slots = self.parameter(Scalar::Ptr);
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
        self.return_values(Vec::new());
    }

    /// See `madeFunc` in the gol source of `reflect`.
    fn gather_call(&mut self, funcval: Value, ty: TypeId) {
        const SLICE: [Scalar; 3] = [Scalar::Ptr, Scalar::I64, Scalar::I64];
        let args = self.parameters(ty);
        let result_types = self.returns.types.clone();
        let mut addresses: Vec<Value> = args.iter().map(|arg| self.spill(arg)).collect();
        addresses.extend(result_types.iter().map(|&result| self.temporary(result)));
        let slots = self.b.slot(Layout::conservative(8 * addresses.len()));
        for (index, &address) in addresses.iter().enumerate() {
            self.b.store(address, slots, 8 * index, Region::Data);
        }

        let gather = self.m.library_function("reflect", "gatherArguments");
        let scatter = self.m.library_function("reflect", "scatterResults");
        let body_and_args = [&[Scalar::Ptr], &SLICE[..]].concat();
        let body_and_args = self.b.call(Callee::Direct(gather), &[funcval, slots], &body_and_args);
        self.b.effect(Op::NilCheck, &body_and_args[..1]);
        let values = self.b.call(Callee::Funcval, &body_and_args, &SLICE);
        self.b.call(Callee::Direct(scatter), &[&[funcval, slots], &values[..]].concat(), &[]);

        let results = result_types.iter().zip(&addresses[args.len()..]);
        let results = results.map(|(&result, &address)| self.load_at(result, address)).collect();
        self.return_values(results);
    }
}
