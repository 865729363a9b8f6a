//! Func values: literals, declared functions and methods.
//!
//! A func value points at a *funcval*: the address of code, and then a word for each scalar that it captures.
//!
//! ```text
//! n, step := 0, 2                    n = alloc; step = 2
//! f := func() { n += step }          f = funcval(main.func1, n, step)
//!
//!                                    func main.func1(funcval) { *funcval.n += funcval.step }
//! ```
//!
//! `n` changes, so the closure shares its cell. `step` does not, so it has a copy.

use smallvec::smallvec;

use super::call::Target;
use crate::check::{Member, ObjectId, Selection};
use crate::ir::{FuncId, Op, Scalar, Shared, Value, Values};
use crate::lower::place::Storage;
use crate::lower::{Lowerer, Operand};
use crate::module::FunctionInfo;
use crate::module::{Adapter, Key};
use crate::source::Span;
use crate::syntax::ast::{Expr, FuncLit};
use crate::types::{Method, TypeId};

/// What a closure is for, which its name shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Literal,
    RangeBody,
    Go,
    Defer,
    GenericMethod,
}

/// Reads a closure's captures, in the order in which they were packed.
pub struct Captures {
    funcval: Value,
    types: Vec<Scalar>,
    next: usize,
}

impl Captures {
    pub fn new(funcval: Value, types: Vec<Scalar>) -> Captures {
        Captures { funcval, types, next: 0 }
    }
}

impl Lowerer<'_> {
    /// Lowers a function nested in this one, and makes a func value of it.
    pub fn closure(
        &mut self,
        role: Role,
        span: Span,
        captures: &[Value],
        body: impl FnOnce(&mut Lowerer<'_>, &mut Captures),
    ) -> (Value, FuncId) {
        let id = self.name_closure(role, span);
        let types = captures.iter().map(|&capture| self.b.type_of(capture)).collect();
        let mut inner = Lowerer::new(self.m, id, span.start, self.bindings.clone());
        let funcval = inner.parameter(Scalar::Ptr);
        body(&mut inner, &mut Captures::new(funcval, types));

        self.closures.push((id, inner.b.function));
        self.closures.append(&mut inner.closures);
        self.errors.append(&mut inner.errors);
        (self.funcval(id, captures), id)
    }

    /// Names it as Go does: `main.func1`, `main.func1.2` inside that, or `main.gowrap1`.
    fn name_closure(&mut self, role: Role, span: Span) -> FuncId {
        let parent = &self.m.functions[self.id].name;
        let is_nested =
            parent.ends_with(|last: char| last.is_ascii_digit()) && parent.contains(".func");
        let (label, is_wrapper) = match role {
            Role::Literal => (if is_nested { "." } else { ".func" }, false),
            Role::RangeBody => ("-range", false),
            Role::Go => (".gowrap", true),
            Role::Defer => (".deferwrap", true),
            Role::GenericMethod => ("-fm", true),
        };
        let number = match role {
            Role::Literal => self.number_literal(span),
            _ => *self.closure_counts.entry(label).and_modify(|count| *count += 1).or_insert(1),
        };
        let name = format!("{}{label}{number}", self.m.functions[self.id].name);
        let closure = FunctionInfo { name, is_wrapper, source: span, ..Default::default() };
        self.closure_total += 1;
        self.m.add_closure(self.id, self.closure_total - 1, closure)
    }

    /// Gives the literal at `span` the next number, unless it has one.
    pub fn number_literal(&mut self, span: Span) -> u32 {
        let next = self.literal_numbers.len() as u32 + 1;
        *self.literal_numbers.entry(span.start).or_insert(next)
    }

    /// One that captures nothing is constant. Any other is allocated, unless it turns out not to escape.
    pub fn funcval(&mut self, code: FuncId, captures: &[Value]) -> Value {
        if captures.is_empty() {
            let funcval = self.m.statics.funcval(code);
            return self.b.address(funcval);
        }

        // Word 0 is the code.
        let pointers: Vec<usize> = (1..=captures.len())
            .filter(|word| self.b.type_of(captures[word - 1]) == Scalar::Ptr)
            .collect();
        let size = 8 * (1 + captures.len());
        let layout = Shared(self.m.statics.layouts.get(size, size, &pointers));
        self.b.pointer(Op::Funcval { code, layout, slot: None }, captures)
    }

    /// The next scalar that the closure has captured.
    pub fn capture(&mut self, captures: &mut Captures) -> Value {
        let index = captures.next;
        captures.next += 1;
        self.b.emit(Op::Capture(index as u32), &[captures.funcval], captures.types[index])
    }

    /// The scalars that let a closure have the value later.
    pub fn pack_operand(&mut self, value: &Operand) -> Values {
        if self.m.repr(value.ty).in_memory() {
            smallvec![self.allocate_copy(value)]
        } else {
            value.parts.clone()
        }
    }

    pub fn unpack_operand(&mut self, ty: TypeId, captures: &mut Captures) -> Operand {
        Operand {
            ty,
            parts: self.m.repr(ty).scalars().iter().map(|_| self.capture(captures)).collect(),
        }
    }

    /// A variable that changes no more is captured by value, any other by its cell.
    pub fn pack_variables(&mut self, variables: &[ObjectId]) -> Vec<Value> {
        let vars = variables.iter().flat_map(|variable| match &self.locals[variable] {
            Storage::Vars(vars) => &vars[..],
            Storage::Cell(cell) => std::slice::from_ref(cell),
        });
        vars.map(|&var| self.b.get(var)).collect()
    }

    pub fn unpack_variables(&mut self, variables: &[ObjectId], captures: &mut Captures) {
        for &variable in variables {
            if self.needs_cell(variable) {
                let cell = self.capture(captures);
                self.adopt(variable, cell);
            } else {
                let ty = self.object_type(variable);
                let value = self.unpack_operand(ty, captures);
                self.declare(variable, Some(value));
            }
        }
    }

    pub fn function_literal(&mut self, expr: &Expr, literal: &FuncLit) -> (Value, FuncId) {
        let closure = self.m.checker.info.closure(expr.id).cloned().unwrap_or_default();
        let ty = self.type_of(expr.id);
        let captured = self.pack_variables(&closure.captures);
        // The literal can run only once it has been assigned, and nothing else ever is.
        let own_variable = closure.assigned_to.filter(|&variable| {
            closure.captures.contains(&variable) && self.usage(variable).has_one_assignment()
        });
        self.closure(Role::Literal, literal.span, &captured, |inner, captures| {
            inner.own_variable = own_variable;
            let params = inner.parameters(ty);
            inner.body(&closure.variables, params, &literal.body, None, |inner| {
                inner.unpack_variables(&closure.captures, captures)
            });
        })
    }

    pub fn function_value(&mut self, function: FuncId, ty: TypeId) -> Value {
        let ty = self.m.checker.underlying(ty);
        let wrapper = self.m.function(Key::Value(function, ty));
        self.funcval(wrapper, &[])
    }

    /// `x.m` or `T.m`, not called.
    pub fn method_value(&mut self, base: &Expr, selection: &Selection) -> Value {
        let member = self.selected_method(base, selection);
        if member.is_generic {
            return self.generic_method_value(base, &member, selection.is_method_expr);
        }
        let method = Method { name: member.name, ty: self.concrete(member.ty) };
        if selection.is_method_expr {
            let ty = self.type_of(base.id);
            let code = self.m.method_expression(ty, method);
            return self.funcval(code, &[]);
        }

        let place = self.place(base);
        let (target, receiver) = self.receiver(place, &member);
        if let Target::Interface(_) = target {
            self.b.effect(Op::NilCheck, &[receiver.scalar()]);
        }
        let packed = self.pack_operand(&receiver);
        let code = self.m.function(Key::Reflect(Adapter::Bound(receiver.ty, method)));
        self.funcval(code, &packed)
    }

    /// No method set has an instance of a generic method, so it gets a closure in place of an adapter.
    ///
    /// ```text
    /// x.m[int]      r := x; func(args) { return r.m[int](args) }
    /// T.m[int]      func(r T, args) { return r.m[int](args) }
    /// ```
    fn generic_method_value(
        &mut self,
        base: &Expr,
        member: &Member,
        is_method_expr: bool,
    ) -> Value {
        let mut bound = None;
        let mut packed = Values::new();
        if !is_method_expr {
            let place = self.place(base);
            let (target, receiver) = self.receiver(place, member);
            packed = self.pack_operand(&receiver);
            bound = Some((target, receiver.ty));
        }

        let base_type = self.type_of(base.id);
        let signature = self.concrete(member.ty);
        let body = |inner: &mut Lowerer<'_>, captures: &mut Captures| {
            let (target, receiver) = match bound {
                Some((target, ty)) => (target, inner.unpack_operand(ty, captures)),
                None => {
                    let receiver = inner.operand_parameter(base_type);
                    let place = inner.place_of(receiver);
                    inner.receiver(place, member)
                }
            };
            inner.forward(signature, |_, args| {
                args.insert(0, receiver);
                target
            });
        };
        self.closure(Role::GenericMethod, base.span, &packed, body).0
    }
}
