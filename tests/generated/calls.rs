//! Functions, closures, calls and `defer`.

use crate::dice::commas;
use crate::scope::Scope;
use crate::types::{Signature, Type};

impl Scope<'_> {
    /// What follows `func` and the name.
    pub fn function(&self, signature: &Signature) -> String {
        let mut inner = self.enclosed(&signature.results);
        let params = commas(&signature.params, |ty| format!("{} {ty}", inner.declare(ty)));

        let recovers = self.dice.one_in(4);
        let mut opening = String::new();
        // A function that recovers returns its results as they are, so they must never be nil.
        let results = commas(&signature.results, |ty| {
            if !recovers {
                return ty.to_string();
            }
            let name = inner.declare(ty);
            opening += &format!("{name} = {}\n", self.read(ty, 0));
            format!("{name} {ty}")
        });

        if recovers {
            let handler = inner.enclosed(&[]).statements(&inner);
            opening += &format!("defer func() {{\nseePanic(recover())\n{handler}}}()\n");
            inner.risk_odds = 2;
        }

        let end = inner.return_statement();
        format!("({params}) ({results}) {{\n{opening}{}{end}\n}}", inner.statements(self))
    }

    pub fn return_statement(&self) -> String {
        format!("return {}", commas(&self.results, |ty| self.value(ty, 1)))
    }

    pub fn function_value(&self, signature: &Signature) -> String {
        if *signature == Signature::put() && self.dice.one_in(2) {
            return self.method();
        }
        if self.room == 0 {
            let mut inner = self.enclosed(&signature.results);
            let params = commas(&signature.params, |ty| format!("{} {ty}", inner.declare(ty)));
            let results = commas(&signature.results, Type::to_string);
            let ty = self.integer_type();
            let body = inner.update(&inner.place(ty), ty) + &inner.return_statement();
            return format!("(func({params}) ({results}) {{\n{body}\n}})");
        }
        format!("(func{})", self.function(signature))
    }

    fn method(&self) -> String {
        let has_put =
            |ty: &Type| matches!(ty, Type::Interface(_)) || self.types.receivers.contains(ty);
        format!("{}.Put", self.place(self.type_that(has_put).unwrap()))
    }

    pub fn call(&self) -> String {
        let (callee, signature) = match self.dice.try_pick(self.functions) {
            Some((name, signature)) if !self.dice.one_in(3) => (name.clone(), signature),
            _ if self.dice.one_in(2) => (self.method(), &Signature::put()),
            _ => {
                let ty = self.type_that(|ty| matches!(ty, Type::Func(_))).unwrap();
                let Type::Func(signature) = ty else { unreachable!() };
                (self.perhaps_nil(self.read(ty, 1)), &**signature)
            }
        };
        let call = if self.dice.one_in(6) {
            format!("defer {callee}({})\n", self.arguments(signature))
        } else {
            self.call_and_use(&callee, signature)
        };
        format!("if spend() {{\n{call}}}\n")
    }

    pub fn call_and_use(&self, callee: &str, signature: &Signature) -> String {
        let call = format!("{callee}({})\n", self.arguments(signature));
        if signature.results.is_empty() {
            return call;
        }

        let inner = self.nested();
        let mut uses = String::new();
        let names = commas(&signature.results, |ty| {
            let name = self.dice.name("r");
            uses += &if self.dice.one_in(2) {
                format!("{} = {name}\n", inner.place(ty))
            } else {
                self.see(ty, &name)
            };
            name
        });
        format!("{names} := {call}{uses}")
    }

    fn arguments(&self, signature: &Signature) -> String {
        commas(&signature.params, |ty| self.value(ty, 1))
    }

    /// A closure whose callers are all known, before and after its variables change.
    pub fn local_closure(&self) -> String {
        let types = || self.dice.several(0..3, || self.any_type().clone());
        let name = self.dice.name("c");
        let signature = Signature { params: types(), results: types() };
        let call = || format!("{{\n{}}}\n", self.call_and_use(&name, &signature));
        let definition = if self.dice.one_in(3) {
            // It may call itself, and no other declared function.
            let itself = [(name.clone(), signature.clone())];
            let literal = Scope { functions: &itself, ..self.clone() }.function(&signature);
            format!("var {name} {}\n{name} = func{literal}", Type::Func(signature.clone().into()))
        } else {
            format!("{name} := func{}", self.function(&signature))
        };
        format!("{definition}\n{}{{\n{}}}\n{}", call(), self.block(), call())
    }

    pub fn deferred(&self) -> String {
        let signature = Signature { params: vec![self.any_type().clone()], results: Vec::new() };
        let call = format!("func{}({})", self.function(&signature), self.arguments(&signature));
        format!("if spend() {{\ndefer {call}\n}}\n")
    }

    /// Runs code that is likely to panic, and carries on.
    pub fn recovering(&self, code: impl Fn(&Scope) -> String) -> String {
        let inner = Scope { risk_odds: 1, room: self.room, ..self.enclosed(&[]) };
        format!("func() {{\ndefer caught()\n{}}}()\n", code(&inner))
    }
}
