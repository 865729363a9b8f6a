//! `go` and `defer`.
//!
//! Both evaluate their call's operands and pack them in a funcval. `defer` links a record of it into the
//! goroutine's list, for the sake of panics. Where each `defer` of a function runs at most once, the
//! records are in its frame and its exit makes the calls directly, so that they can be inlined.
//!
//! ```text
//! func f() {                    record = slot; pending = nil
//!     defer g(x)                pending = funcval(f.deferwrap1, x)
//!     ...                       *record = {g.defer, pending, frame}; g.defer = record
//! }                             ...
//!                         exit: if pending != nil { g.defer = record.link; f.deferwrap1(pending) }
//!                               return
//! ```
//!
//! Otherwise the records are on the heap, and the exit calls whatever the list holds of this frame's.

use std::mem::offset_of;

use gol_runtime::abi::{Defer, G_DEFER, entries};
use gol_runtime::heap::Layout;

use super::visit_statements;
use crate::check::{MemberKind, Mode, ObjectKind};
use crate::ir::{
    Block, Callee, Compare, Exit, FuncId, MAX_SLOT, Op, Region, Scalar, Shared, Slot, Symbol,
    Value, Var,
};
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

/// A `defer` statement whose record is in the frame.
struct Fixed {
    statement: NodeId,
    record: Value,
    /// Nil until the statement has run.
    funcval: Var,
    code: Option<FuncId>,
}

/// What a slot holds of something that is needed after a `recover`.
#[derive(Clone, Copy)]
enum Pinned {
    Value(Slot),
    Pointer(Slot),
}

/// With more, the code at the function's exit would not be worth its size.
const MAX_FIXED: usize = 8;

impl Lowerer<'_> {
    /// ```text
    /// go f(x)        newproc(funcval(main.gowrap1, x))
    ///
    ///                func main.gowrap1(funcval) { f(funcval.x) }
    /// ```
    pub fn go(&mut self, call: &Expr, span: Span) {
        let (funcval, _) = self.delayed_call(call, Role::Go, span);
        self.at(span);
        self.native(&entries::newproc, &[funcval], &[]);
    }

    /// A `func()` that makes the call, and its code if that is known.
    fn delayed_call(&mut self, expr: &Expr, role: Role, span: Span) -> (Value, Option<FuncId>) {
        let call = self.prepare_call(expr);
        if role == Role::Go {
            self.trace_task(expr, &call);
        }
        let Call { target, args, results } = call;
        match (target, &args[..]) {
            // A `func()` needs no wrapper.
            (Target::Funcval, [function]) if results.is_empty() => {
                let code = match self.b.function[function.scalar()].op {
                    Op::Funcval { code, .. } | Op::Address(Symbol::Funcval(code)) => Some(code),
                    _ => None,
                };
                // A deferred nil has to panic when it is called, and not pass for a marker.
                if code.is_some() || role == Role::Go {
                    return (function.scalar(), code);
                }
            }
            // A nil interface panics here, not when the call is made.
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
            inner.return_values(Vec::new());
        });
        (funcval, Some(code))
    }

    /// Looks at a function's `defer` statements before anything else is emitted. If one of them might
    /// recover, gives the block in which the function would go on.
    pub fn plan_defers(&mut self, body: &ast::Block) -> Option<Block> {
        let mut statements = Vec::new();
        // Whether a `defer` might run twice.
        let mut repeats = false;
        let mut recovers = false;
        visit_statements(&body.stmts, false, &mut |statement, in_loop| match &statement.kind {
            StmtKind::Defer(call) => {
                statements.push(statement.id);
                repeats |= in_loop;
                recovers |= self.may_recover(call);
            }
            StmtKind::Goto(_) => repeats = true,
            _ => {}
        });
        self.b.function.defers = !statements.is_empty();

        let recovery = recovers.then(|| {
            let start = self.b.new_block();
            let recovery = self.b.cold_block();
            self.b.exit_to(Exit::Recoverable([start.into(), recovery.into()]), start);
            recovery
        });

        if !repeats && statements.len() <= MAX_FIXED {
            for statement in statements {
                // The collector follows the goroutine's list, and so needs no layout for a record.
                let record = self.b.slot(Layout::bytes(size_of::<Defer>()));
                let nil = self.b.nil();
                let funcval = self.b.var(nil);
                self.defers.fixed.push(Fixed { statement, record, funcval, code: None });
            }
        }
        recovery
    }

    /// Only the deferred function itself can recover, and it has to say the word.
    fn may_recover(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &call.unparen().kind else { return true };
        let callee = callee.unparen();
        let checker = &self.m.checker;
        let function =
            match checker.info.selection(callee.id).map(|selection| &selection.member.kind) {
                Some(MemberKind::Method { func, .. }) => Some(*func),
                Some(_) => None,
                None => checker.info.object(callee.id),
            };
        if function.is_some_and(|function| self.m.is_redefinable(function)) {
            return true;
        }

        let source = match (&callee.kind, function.map(|function| &checker.object(function).kind)) {
            (_, Some(ObjectKind::Func(func))) => func.decl.span,
            (ExprKind::Func(literal), _) => literal.span,
            _ if matches!(checker.info.mode(callee.id), Mode::Builtin(_)) => callee.span,
            _ => return true,
        };
        checker.sources.text(source).contains("recover")
    }

    /// Declares the results, and lowers what follows a `recover`. No register survives one, so the
    /// results, or pointers to them, are in slots that nothing is allowed to optimise away.
    ///
    /// ```text
    /// func f() (err error) {            slot = nil               `err` is here, or a pointer to it is
    ///     defer handle(&err)            ...
    ///     ...                 recovery: make this frame's other deferred calls
    /// }                                 return *slot
    /// ```
    pub fn declare_recoverable_results(&mut self, recovery: Block) {
        let mut results = Vec::new();
        for result in self.returns.variables.clone() {
            let ty = self.object_type(result);
            let size = self.size_of(ty);
            let (pinned, address) = if self.is_shared(result) || size > MAX_SLOT {
                let cell = self.allocate(ty);
                (self.pin_pointer(cell), cell)
            } else {
                let slot = self.b.function.add_slot(*self.m.layout(ty), true);
                let address = self.b.pointer(Op::Slot(slot), &[]);
                self.b.effect(Op::Zero(size), &[address]);
                (Pinned::Value(slot), address)
            };
            self.adopt(result, address);
            results.push((result, pinned));
        }
        // The caller's memory for results that stay in memory has to be found again too.
        let pointers = self.returns.pointers.clone();
        let pinned_pointers: Vec<Pinned> =
            pointers.iter().map(|&pointer| self.pin_pointer(pointer)).collect();

        // The recovery block sees nothing but the slots.
        let block = std::mem::replace(&mut self.b.block, recovery);
        let locals = self.locals.clone();
        self.run_linked_defers();
        for (result, pinned) in results {
            let address = self.pinned_address(pinned);
            self.adopt(result, address);
        }
        self.returns.pointers =
            pinned_pointers.into_iter().map(|pinned| self.pinned_address(pinned)).collect();
        self.return_variables();

        self.b.block = block;
        self.locals = locals;
        self.returns.pointers = pointers;
    }

    fn pin_pointer(&mut self, pointer: Value) -> Pinned {
        let slot = self.b.function.add_slot(Layout::conservative(8), true);
        let address = self.b.pointer(Op::Slot(slot), &[]);
        self.b.store(pointer, address, 0, Region::Volatile);
        Pinned::Pointer(slot)
    }

    fn pinned_address(&mut self, pinned: Pinned) -> Value {
        match pinned {
            Pinned::Value(slot) => self.b.pointer(Op::Slot(slot), &[]),
            Pinned::Pointer(slot) => {
                let address = self.b.pointer(Op::Slot(slot), &[]);
                self.b.load(Scalar::Ptr, address, 0, Region::Volatile)
            }
        }
    }

    pub fn defer(&mut self, statement: NodeId, call: &Expr, span: Span) {
        let (funcval, code) = self.delayed_call(call, Role::Defer, span);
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
        let pointers = [offset_of!(Defer, link) / 8, offset_of!(Defer, funcval) / 8];
        let layout = self.m.statics.layouts.get(size, size, &pointers);
        let layout = self.b.address(Symbol::Layout(Shared(layout)));
        let record = self.native(&entries::newobject, &[layout], &[Scalar::Ptr])[0];
        self.link(record, funcval);
        record
    }

    /// Fills in a record, and puts it at the head of the list or behind the marker.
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
        let g = self.b.pointer(Op::Goroutine, &[]);
        let next = self.record_field(record, offset_of!(Defer, link));
        self.b.store(next, g, G_DEFER, Region::Volatile);
    }

    /// Makes the deferred calls at the function's exit, the newest first.
    pub fn run_defers(&mut self) {
        if self.b.function.defers && self.defers.fixed.is_empty() {
            return self.run_linked_defers();
        }
        for Fixed { record, funcval, code, .. } in
            std::mem::take(&mut self.defers.fixed).into_iter().rev()
        {
            let Some(code) = code else { continue };
            let funcval = self.b.get(funcval);
            let next = self.b.new_block();
            let was_deferred = self.b.compare_with(Compare::Ne, funcval, 0);
            self.b.guard(was_deferred, next);
            self.unlink(record);
            self.b.call(Callee::Direct(code), &[funcval], &[]);
            self.b.enter(next);
        }
    }

    /// Makes the calls at the head of the goroutine's list that are this frame's.
    ///
    /// ```text
    /// next: record = g.defer
    ///       if record == nil || record.frame != frame goto done
    ///       g.defer = record.link
    ///       if record.funcval != nil { record.funcval() }        a marker has none
    ///       goto next
    /// ```
    fn run_linked_defers(&mut self) {
        let next = self.b.new_block();
        let done = self.b.new_block();
        self.b.enter(next);

        let g = self.b.pointer(Op::Goroutine, &[]);
        let frame = self.b.pointer(Op::Frame, &[]);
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
