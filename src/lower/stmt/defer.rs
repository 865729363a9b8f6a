//! `go` and `defer`.
//!
//! Both evaluate their call's operands and pack them in a funcval. `defer` links a record of it into the
//! goroutine's list, for the sake of panics. Where each `defer` of a function runs at most once, the
//! records are in its frame and its exit makes the calls directly, so that they can be inlined.

use std::mem::offset_of;

use gol_runtime::abi::{Defer, G_DEFER, entries};

use super::visit_statements;
use crate::check::{MemberKind, Mode, ObjectKind};
use crate::ir::{Block, Callee, Compare, Exit, FuncId, MAX_SLOT, Op, Region, Scalar, Value, Var};
use crate::lower::expr::call::{Call, Target};
use crate::lower::expr::closure::Role;
use crate::lower::{Lowerer, Operand};
use crate::source::Span;
use crate::syntax::NodeId;
use crate::syntax::ast::{self, Expr, ExprKind, StmtKind};

#[derive(Default)]
pub struct Defers {
    /// In the order of the source. Empty if the records are on the heap.
    fixed: Vec<Fixed>,
    /// In the body of a range over a function: the record that stands for the enclosing function. The
    /// body's calls go behind it, below those of the iterator.
    pub marker: Option<Value>,
}

struct Fixed {
    statement: NodeId,
    record: Value,
    /// Nil until the statement has run.
    funcval: Var,
    code: Option<FuncId>,
}

/// With more, the code at the function's exit would not be worth its size.
const MAX_FIXED: usize = 8;

impl Lowerer<'_> {
    pub fn go(&mut self, call: &Expr, span: Span) {
        let (funcval, _) = self.delay(call, Role::Go, span);
        self.at(span);
        self.native(&entries::newproc, &[funcval], &[]);
    }

    /// A `func()` that makes the call, and its code if that is known.
    fn delay(&mut self, expr: &Expr, role: Role, span: Span) -> (Value, Option<FuncId>) {
        let Call { target, args, results } = self.prepare_call(expr);
        match (target, &args[..]) {
            (Target::Funcval, [function]) if results.is_empty() => {
                let code = match self.b.function[function.scalar()].op {
                    Op::Funcval { code, .. } => Some(code),
                    Op::Const(address) => self.m.statics.code_at(address as usize),
                    _ => None,
                };
                // A deferred nil has to panic when it is called, and not pass for a marker.
                if code.is_some() || role == Role::Go {
                    return (function.scalar(), code);
                }
            }
            (Target::Interface(_), [receiver, ..]) => {
                self.b.effect(Op::NilCheck, &[receiver.scalar()])
            }
            _ => {}
        }
        let packed: Vec<Value> = args.iter().flat_map(|arg| self.pack_operand(arg)).collect();
        let (funcval, code) = self.closure(role, span, &packed, |inner, captures| {
            let args: Vec<Operand> =
                args.iter().map(|arg| inner.unpack_operand(arg.ty, captures)).collect();
            inner.emit_call(Call { target, args, results });
            inner.give(Vec::new());
        });
        (funcval, Some(code))
    }

    /// Looks at a function's `defer` statements before anything else is emitted. If one of them might
    /// recover, gives the block in which the function would go on.
    pub fn plan_defers(&mut self, body: &ast::Block) -> Option<Block> {
        let (mut statements, mut repeats, mut recovers, mut has_goto) =
            (Vec::new(), false, false, false);
        visit_statements(&body.stmts, false, &mut |statement, in_loop| match &statement.kind {
            StmtKind::Defer(call) => {
                statements.push(statement.id);
                repeats |= in_loop;
                recovers |= self.may_recover(call);
            }
            StmtKind::Goto(_) => has_goto = true,
            _ => {}
        });
        self.b.function.defers = !statements.is_empty();
        let recovery = recovers.then(|| {
            let (start, recovery) = (self.b.new_block(), self.b.cold_block());
            self.b.exit_to(Exit::Recoverable([start.into(), recovery.into()]), start);
            recovery
        });
        if !repeats && !has_goto && statements.len() <= MAX_FIXED {
            for statement in statements {
                let (record, nil) = (self.b.slot(size_of::<Defer>()), self.b.address(0));
                self.defers.fixed.push(Fixed {
                    statement,
                    record,
                    funcval: self.b.var(nil),
                    code: None,
                });
            }
        }
        recovery
    }

    /// Only the deferred function itself can recover, and it has to say the word.
    fn may_recover(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &call.unparen().kind else { return true };
        let (callee, checker) = (callee.unparen(), &self.m.checker);
        let function =
            match checker.info.selection(callee.id).map(|selection| &selection.member.kind) {
                Some(MemberKind::Method { func, .. }) => Some(*func),
                Some(_) => None,
                None => checker.info.object(callee.id),
            };
        let source = match (&callee.kind, function.map(|function| &checker.object(function).kind)) {
            _ if function.is_some_and(|function| self.m.is_redefinable(function)) => return true,
            (_, Some(ObjectKind::Func(func))) => func.decl.span,
            (ExprKind::Func(literal), _) => literal.span,
            _ if matches!(checker.info.mode(callee.id), Mode::Builtin(_)) => callee.span,
            _ => return true,
        };
        checker.sources.text(source).contains("recover")
    }

    /// Declares the results, and lowers what follows a `recover`. No register survives one, so the
    /// results, or pointers to them, are in slots that nothing is allowed to optimise away.
    pub fn declare_recoverable_results(&mut self, recovery: Block) {
        let pin = |this: &mut Self, size| {
            let slot = this.b.function.add_slot(size, true);
            (slot, this.b.pointer(Op::Slot(slot), &[]))
        };
        let pin_pointer = |this: &mut Self, pointer| {
            let (slot, address) = pin(this, 8);
            this.b.store(pointer, address, 0, Region::Volatile);
            slot
        };
        let mut results = Vec::new();
        for result in self.returns.variables.clone() {
            let ty = self.object_type(result);
            let size = self.size_of(ty);
            let is_indirect = self.is_shared(result) || size > MAX_SLOT;
            let (slot, address) = if is_indirect {
                let cell = self.allocate(ty);
                (pin_pointer(self, cell), cell)
            } else {
                let (slot, address) = pin(self, size);
                self.b.effect(Op::Zero(size), &[address]);
                (slot, address)
            };
            self.adopt(result, address);
            results.push((result, slot, is_indirect));
        }
        let pointers: Vec<_> = self
            .returns
            .pointers
            .clone()
            .into_iter()
            .map(|pointer| pin_pointer(self, pointer))
            .collect();

        let (block, locals, own_pointers) =
            (self.b.block, self.locals.clone(), self.returns.pointers.clone());
        self.b.block = recovery;
        self.run_linked_defers();
        let find = |this: &mut Self, slot, is_indirect| {
            let address = this.b.pointer(Op::Slot(slot), &[]);
            if is_indirect {
                this.b.load(Scalar::Ptr, address, 0, Region::Volatile)
            } else {
                address
            }
        };
        for (result, slot, is_indirect) in results {
            let address = find(self, slot, is_indirect);
            self.adopt(result, address);
        }
        self.returns.pointers = pointers.into_iter().map(|slot| find(self, slot, true)).collect();
        self.give_variables();
        (self.b.block, self.locals, self.returns.pointers) = (block, locals, own_pointers);
    }

    pub fn defer(&mut self, statement: NodeId, call: &Expr, span: Span) {
        let (funcval, code) = self.delay(call, Role::Defer, span);
        if let Some(fixed) = self.defers.fixed.iter_mut().find(|fixed| fixed.statement == statement)
        {
            fixed.code = code;
            self.b.set(fixed.funcval, funcval);
            let record = fixed.record;
            self.link(record, funcval);
        } else {
            self.link_new(funcval);
        }
    }

    /// Defers a funcval, or if it is nil makes a marker, with a record on the heap.
    pub fn link_new(&mut self, funcval: Value) -> Value {
        let size = size_of::<Defer>();
        let layout = self.m.statics.layouts.get(
            size,
            size,
            &[offset_of!(Defer, link) / 8, offset_of!(Defer, funcval) / 8],
        );
        let layout = self.b.address(std::ptr::from_ref(layout) as usize);
        let record = self.native(&entries::newobject, &[layout], &[Scalar::Ptr])[0];
        self.link(record, funcval);
        record
    }

    fn link(&mut self, record: Value, funcval: Value) {
        let (list, offset, frame) = match self.defers.marker {
            Some(marker) => (
                marker,
                offset_of!(Defer, link),
                self.record_field(marker, offset_of!(Defer, frame)),
            ),
            None => (self.b.pointer(Op::Goroutine, &[]), G_DEFER, self.b.pointer(Op::Frame, &[])),
        };
        let next = self.record_field(list, offset);
        self.b.store(next, record, offset_of!(Defer, link), Region::Data);
        self.b.store(funcval, record, offset_of!(Defer, funcval), Region::Data);
        self.b.store(frame, record, offset_of!(Defer, frame), Region::Data);
        self.b.store(record, list, offset, Region::Volatile);
    }

    fn record_field(&mut self, record: Value, offset: usize) -> Value {
        self.b.load(Scalar::Ptr, record, offset, Region::Volatile)
    }

    fn unlink(&mut self, record: Value) {
        let (g, next) = (
            self.b.pointer(Op::Goroutine, &[]),
            self.record_field(record, offset_of!(Defer, link)),
        );
        self.b.store(next, g, G_DEFER, Region::Volatile);
    }

    pub fn run_defers(&mut self) {
        if self.b.function.defers && self.defers.fixed.is_empty() {
            return self.run_linked_defers();
        }
        for Fixed { record, funcval, code, .. } in
            std::mem::take(&mut self.defers.fixed).into_iter().rev()
        {
            let Some(code) = code else { continue };
            let (funcval, next) = (self.b.get(funcval), self.b.new_block());
            let was_deferred = self.b.compare_with(Compare::Ne, funcval, 0);
            self.b.guard(was_deferred, next);
            self.unlink(record);
            self.b.call(Callee::Direct(code), &[funcval], &[]);
            self.b.enter(next);
        }
    }

    /// Makes the calls at the head of the goroutine's list that are this frame's.
    fn run_linked_defers(&mut self) {
        let (next, done) = (self.b.new_block(), self.b.new_block());
        self.b.enter(next);
        let (g, frame) = (self.b.pointer(Op::Goroutine, &[]), self.b.pointer(Op::Frame, &[]));
        let record = self.record_field(g, G_DEFER);
        let exists = self.b.compare_with(Compare::Ne, record, 0);
        self.b.guard(exists, done);
        let owner = self.record_field(record, offset_of!(Defer, frame));
        let is_ours = self.b.compare(Compare::Eq, owner, frame);
        self.b.guard(is_ours, done);
        self.unlink(record);
        let funcval = self.record_field(record, offset_of!(Defer, funcval));
        let is_call = self.b.compare_with(Compare::Ne, funcval, 0);
        self.b.guard(is_call, next);
        self.b.call(Callee::Funcval, &[funcval], &[]);
        self.b.exit_to(Exit::Jump(next.into()), done);
    }
}
