//! Whole functions: their parameters, bodies and results, and the wrappers that adapt one convention to
//! another.
//!
//! A value that stays in memory is passed as the address of a copy that the callee may change. Each such
//! result is written through a pointer that follows the parameters.
//!
//! ```text
//! func f(s string, a [9]int) (int, [9]int)        f(s.data, s.len, &a, &result) i64
//! ```

mod bodiless;
mod globals;
mod lazy;
mod reflect;
mod script;

use std::sync::Arc;

use gol_runtime::abi::entries;

use crate::check::{Func, FuncVariables, MemberKind, ObjectId, ObjectKind, Script};
use crate::ir::{
    Block, Compare, Exit, FuncId, Function, Op, Region, Scalar, SiteId, Value, Values,
};
use crate::lower::expr::call::{Call, Target};
use crate::lower::stmt::Jump;
use crate::lower::{Lowerer, Operand};
use crate::module::Key;
use crate::syntax::ast;
use crate::types::{self, Method, Signature, TypeId, TypeKind};

#[derive(Default)]
pub struct Returns {
    pub types: Vec<TypeId>,
    /// Empty if nothing but a `return` sees the results, which then need no variables.
    pub variables: Vec<ObjectId>,
    /// Where each result that stays in memory goes.
    pub pointers: Values,
    /// Runs the deferred calls and returns the variables.
    pub exit: Block,
}

impl Lowerer<'_> {
    pub fn function(&mut self, key: Key) {
        self.b.function.runs_once = match key {
            Key::Declared(object, _) => self.m.checker.is_entry_point(object),
            Key::Package(_) | Key::Variable(_) | Key::Start(_) => true,
            Key::Value(..) | Key::Method(..) | Key::Reflect(_) => false,
        };
        match key {
            Key::Declared(object, type_args) => self.declared(object, &type_args),
            Key::Value(target, ty) => self.value_wrapper(target, ty),
            Key::Method(ty, method) => self.method_wrapper(ty, method),
            Key::Reflect(adapter) => self.adapter(adapter),
            Key::Package(package) => self.package_initializer(package),
            Key::Variable(variable) => self.lazy_initializer(variable),
            Key::Start(start) => self.start(&start),
        }
    }

    fn declared(&mut self, object: ObjectId, type_args: &[TypeId]) {
        let ObjectKind::Func(func) = self.m.checker.object(object).kind.clone() else {
            unreachable!("not a function")
        };
        let Func { decl, receiver, type_params, variables } = *func;
        self.bindings = types::bind(&type_params, type_args).into();
        self.b.function.sites[SiteId(0)].position = decl.span.start;
        let ty = self.object_type(object);

        let mut params = Vec::new();
        if let Some(receiver) = receiver {
            let receiver = self.concrete(receiver);
            params.push(self.operand_parameter(receiver));
        }
        params.extend(self.parameters(ty));

        let script = self.m.checker.script(object).cloned();
        match &decl.body {
            Some(body) => self.body(&variables, params, body, script, |_| {}),
            None => {
                let results =
                    self.bodiless(object, type_args, &params, &self.returns.types.clone());
                self.return_values(results);
            }
        }
    }

    pub fn signature(&mut self, ty: TypeId) -> Arc<Signature> {
        let TypeKind::Func(signature) = self.kind(ty) else { unreachable!("not a function") };
        signature
    }

    pub fn parameter(&mut self, ty: Scalar) -> Value {
        self.b.function.add_param(Function::ENTRY, ty)
    }

    pub fn operand_parameter(&mut self, ty: TypeId) -> Operand {
        let repr = self.m.repr(ty);
        let parts: Values =
            repr.scalars().into_iter().map(|scalar| self.parameter(scalar)).collect();
        // The optimiser may take a length or a capacity not to be negative.
        for (part, &param) in repr.parts.iter().flatten().zip(&parts) {
            if (part.region, part.scalar) == (Region::Header, Scalar::I64) {
                self.b.function[param].op = Op::LengthParam;
            }
        }
        Operand { ty, parts }
    }

    /// Gives the function the parameters and results of the type `ty`, after those that it has.
    pub fn parameters(&mut self, ty: TypeId) -> Vec<Operand> {
        let signature = self.signature(ty);
        let params = signature.params.iter().map(|&ty| self.operand_parameter(ty)).collect();
        for &result in &signature.results {
            let repr = self.m.repr(result);
            if repr.in_memory() {
                let pointer = self.parameter(Scalar::Ptr);
                self.returns.pointers.push(pointer);
            } else {
                self.b.function.results.extend(repr.scalars());
            }
        }
        self.returns.types = signature.results.clone();
        params
    }

    /// `prelude` declares what else is in scope.
    ///
    /// ```text
    /// func f() (n int) {            n = 0
    ///     defer g()                 ...
    ///     return 1                  n = 1; goto exit
    /// }                       exit: make the deferred calls; return n
    /// ```
    ///
    /// A `return` in a function that defers nothing, and shares no result, returns on the spot.
    pub fn body(
        &mut self,
        variables: &FuncVariables,
        params: Vec<Operand>,
        body: &ast::Block,
        script: Option<Script>,
        prelude: impl FnOnce(&mut Self),
    ) {
        let recovery = self.plan_defers(body);
        prelude(self);

        for (&variable, value) in variables.receiver.iter().chain(&variables.params).zip(params) {
            if self.m.repr(value.ty).in_memory() && !self.is_shared(variable) {
                // The caller has made a copy, which can be the variable.
                self.adopt(variable, value.scalar());
            } else {
                self.declare(variable, Some(value));
            }
        }

        let needs_variable = |&result: &ObjectId| {
            self.is_shared(result) || !self.m.checker.object(result).name.as_str().is_empty()
        };
        if self.b.function.defers || variables.results.iter().any(needs_variable) {
            self.returns.variables = variables.results.clone();
        }
        self.returns.exit = self.b.new_block();
        if let Some(recovery) = recovery {
            self.declare_recoverable_results(recovery);
        } else {
            for result in self.returns.variables.clone() {
                self.declare(result, None);
            }
        }

        match &script {
            Some(script) => self.script_statements(script, &body.stmts),
            None => self.statements(&body.stmts),
        }
        self.at(body.span.last_byte());
        if self.returns.types.is_empty() {
            self.b.jump(self.returns.exit);
        }

        self.b.block = self.returns.exit;
        if let Some(main) = script.and_then(|script| script.main) {
            self.call_from_script(main);
            self.at(body.span.last_byte());
        }
        // Where results have no variables, nothing comes this way.
        if self.returns.variables.len() == self.returns.types.len() {
            self.run_defers();
            self.return_variables();
        }
    }

    pub fn return_statement(&mut self, exprs: &[ast::Expr]) {
        let values = self.values(exprs).into_iter().zip(self.returns.types.clone());
        let values: Vec<Operand> = values.map(|(value, ty)| self.coerce(value, ty)).collect();

        let variables = self.returns.variables.clone();
        let is_watched =
            self.b.function.defers || variables.iter().any(|&result| self.is_shared(result));
        if !values.is_empty() && !is_watched && self.range_body.is_none() {
            return self.return_values(values);
        }

        // A deferred call or a closure can see the results, or this is not the function that returns them.
        for (index, (result, value)) in
            variables.into_iter().zip(self.snapshots(values)).enumerate()
        {
            // `return n` does not write the result `n`, which another goroutine may be reading.
            let name = exprs.get(index).and_then(|expr| expr.unparen().as_ident());
            if name.is_none_or(|name| self.m.checker.info.object(name.id) != Some(result)) {
                let place = self.variable(result);
                self.store(&place, &value);
            }
        }
        self.leave(Jump::Return);
    }

    /// Returns what the result variables hold.
    pub fn return_variables(&mut self) {
        let variables = self.returns.variables.clone();
        let places: Vec<_> = variables.into_iter().map(|result| self.variable(result)).collect();
        let values = places.iter().map(|place| self.load(place)).collect();
        self.return_values(values);
    }

    /// Returns at once.
    pub fn return_values(&mut self, values: Vec<Operand>) {
        let mut scalars = Values::new();
        let mut pointers = self.returns.pointers.clone().into_iter();
        for value in values {
            if self.m.repr(value.ty).in_memory() {
                let pointer = pointers.next().expect("each such result has a pointer");
                self.store_at(pointer, &value);
            } else {
                scalars.extend(value.parts);
            }
        }
        self.b.exit(Exit::Return(scalars));
    }

    /// Takes the parameters of the function type `ty`, and returns what `target` gives for them and for the
    /// receiver, if there is one.
    pub fn forward(
        &mut self,
        ty: TypeId,
        resolve: impl FnOnce(&mut Self, &mut Vec<Operand>) -> Target,
    ) {
        let mut args = self.parameters(ty);
        let target = resolve(self, &mut args);
        let results = self.emit_call(Call { target, args, results: self.returns.types.clone() });
        self.return_values(results);
    }

    /// A func value's code takes the funcval first, which a declared function does not.
    ///
    /// ```text
    /// g := f        func f·f(funcval, x) { return f(x) }
    /// ```
    fn value_wrapper(&mut self, target: FuncId, ty: TypeId) {
        self.parameter(Scalar::Ptr);
        self.forward(ty, |_, _| Target::Direct(target));
    }

    /// A method of `base` has been called through an interface that holds a pointer.
    fn require_receiver(&mut self, pointer: Value, base: TypeId, method: ObjectId) {
        let is_nil = self.b.cold_block();
        let is_present = self.b.new_block();
        let exists = self.b.compare_with(Compare::Ne, pointer, 0);
        self.b.exit_to(Exit::Branch(exists, [is_present.into(), is_nil.into()]), is_nil);

        let ty = self.m.checker.runtime_type_string(base);
        let bare = ty.split_once('.').map_or("", |(_, bare)| bare);
        let method = self.m.checker.object(method).name;
        let message =
            self.string(&format!("value method {ty}.{method} called using nil *{bare} pointer"));
        self.native(&entries::panicplain, &message.parts, &[]);
        self.b.exit_to(Exit::Unreachable, is_present);
    }

    /// An itab's methods take the interface's data word, whatever their receivers are.
    ///
    /// ```text
    /// func (T).m(data, x) { return T.m(data as a T, x) }
    /// func (T).m(data, x) { return E.m((data as a T).E, x) }        promoted from an embedded E
    /// ```
    fn method_wrapper(&mut self, ty: TypeId, method: Method) {
        let member = self.m.implementation(ty, method);
        let data = self.parameter(Scalar::Ptr);
        self.forward(member.ty, |this, args| {
            if let MemberKind::Method { func, has_pointer_receiver: false, .. } = &member.kind
                && let Some(base) = this.m.checker.types.pointee(ty)
                && member.path.is_empty()
            {
                this.require_receiver(data, base, *func);
            }
            let value = this.unbox(ty, data);
            let place = this.place_of(value);
            let (target, receiver) = this.receiver(place, &member);
            args.insert(0, receiver);
            target
        });
    }
}
