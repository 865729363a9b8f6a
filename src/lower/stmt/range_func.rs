//! `for range` over a function. The body becomes the `yield` closure.
//!
//! The body and the function around it share one word of state. It catches an iterator that breaks the
//! rules, and says which jump out of the loop the body wants made once the iterator has returned.
//!
//! ```text
//! for x := range seq {          state = READY
//!     if x < 0 {                seq(func(x) bool {
//!         return                    if state != READY { panic }
//!     }                             state = RUNNING
//!     use(x)                        if x < 0 { state = FIRST_JUMP; return false }
//! }                                 use(x)
//!                                   state = READY; return true
//!                               })
//!                               found = state; state = FINISHED
//!                               if found == RUNNING    { panic }
//!                               if found == FIRST_JUMP { return }
//! ```

use gol_runtime::abi::entries;
use smallvec::smallvec;

use super::{Breakable, Jump, visit_statements};
use crate::ir::{Compare, Edge, Exit, Region, Scalar, Value};
use crate::lower::expr::call::{Call, Target};
use crate::lower::expr::closure::{Captures, Role};
use crate::lower::{Lowerer, Operand};
use crate::syntax::Symbol;
use crate::syntax::ast::{Range, Stmt, StmtKind};
use crate::types::TypeId;

const READY: u64 = 0;
/// The body has been entered and has not returned.
const RUNNING: u64 = 1;
/// The iterator has returned.
const FINISHED: u64 = 2;
/// The body has left its own loop by `break`.
const BROKEN: u64 = 3;
/// From here on, the body has stopped for one of [`Body::jumps`].
const FIRST_JUMP: u64 = 4;

pub struct Body {
    state: Value,
    jumps: Vec<Jump>,
}

impl Lowerer<'_> {
    pub fn range_over_function(
        &mut self,
        statement: &Stmt,
        range: &Range,
        label: Option<Symbol>,
        iterator: Operand,
    ) {
        let closure = self.m.checker.info.closure(statement.id);
        let variables = closure.map(|closure| closure.captures.clone()).unwrap_or_default();
        let mut defers = false;
        let mut labels = Vec::new();
        visit_statements(&range.body.stmts, true, &mut |statement, _| match &statement.kind {
            StmtKind::Defer(_) => defers = true,
            StmtKind::Labeled { label, .. } => labels.push(label.name),
            _ => {}
        });

        // The body captures its variables, the state, and the marker behind which it defers calls.
        let mut captured = self.pack_variables(&variables);
        let state = self.allocate(TypeId::UINT64);
        captured.push(state);
        if defers {
            let nil = self.b.nil();
            captured.push(self.defers.marker.unwrap_or_else(|| self.link_new(nil)));
        }

        let ty = self.signature(iterator.ty).params[0];
        let types = self.returns.types.clone();
        let results = self.returns.variables.clone();
        let mut jumps = Vec::new();
        let body = |inner: &mut Lowerer<'_>, captures: &mut Captures| {
            let values = inner.parameters(ty);
            // A `return` in the body sets the results of the function around it.
            inner.returns.types = types;
            inner.returns.variables = results;
            inner.unpack_variables(&variables, captures);
            inner.range_body = Some(Body { state: inner.capture(captures), jumps: Vec::new() });
            inner.defers.marker = defers.then(|| inner.capture(captures));
            for name in labels {
                inner.label(name);
            }

            inner.yield_function(range, label, values);
            jumps = inner.range_body.take().map(|body| body.jumps).unwrap_or_default();
        };
        let (funcval, _) = self.closure(Role::RangeBody, statement.span, &captured, body);

        self.emit_call(Call {
            target: Target::Funcval,
            args: vec![iterator, Operand::new(ty, &[funcval])],
            results: Vec::new(),
        });
        self.after_iterator(state, jumps);
    }

    fn yield_function(&mut self, range: &Range, label: Option<Symbol>, values: Vec<Operand>) {
        let state = self.state();
        let misused = self.b.cold_block();
        let next = self.b.new_block();
        let done = self.b.new_block();

        let found = self.b.load(Scalar::I64, state, 0, Region::Data);
        let is_ready = self.b.compare_with(Compare::Eq, found, READY);
        self.b.guard(is_ready, misused);

        self.set_state(state, RUNNING);
        self.bind_iteration(range, values);
        self.within(Breakable { label, done, next: Some(next) }, |this| {
            this.statements(&range.body.stmts)
        });
        self.b.enter(next);
        self.return_to_iterator(READY);
        self.b.block = done;
        self.return_to_iterator(BROKEN);

        self.b.block = misused;
        self.panic_for_late_call(found);
    }

    /// The iterator has called the body when it should not have. The state that was found picks the message.
    fn panic_for_late_call(&mut self, found: Value) {
        let continued = |after| format!("range function continued iteration after {after}");
        let mut message = self.string(&continued("function for loop body returned false"));
        for (state, after) in [(RUNNING, "loop body panic"), (FINISHED, "whole loop exit")] {
            let applies = self.b.compare_with(Compare::Eq, found, state);
            let other = self.string(&continued(after));
            for (part, &other) in message.parts.iter_mut().zip(&other.parts) {
                *part = self.b.select(applies, other, *part);
            }
        }
        self.native(&entries::panicwith, &message.parts, &[]);
    }

    fn after_iterator(&mut self, state: Value, jumps: Vec<Jump>) {
        let found = self.b.load(Scalar::I64, state, 0, Region::Data);
        self.set_state(state, FINISHED);

        let swallowed = self.b.cold_block();
        let done = self.b.new_block();
        let blocks: Vec<_> = jumps.iter().map(|_| self.b.new_block()).collect();
        let keys = [RUNNING].into_iter().chain((FIRST_JUMP..).take(jumps.len())).collect();
        let edges =
            [swallowed].iter().chain(&blocks).chain([&done]).copied().map(Edge::from).collect();
        self.b.exit_to(Exit::Switch(found, keys, edges), swallowed);

        // The body never returned, and yet the iterator has.
        let message =
            self.string("range function recovered a loop body panic and did not resume panicking");
        self.native(&entries::panicwith, &message.parts, &[]);

        for (block, jump) in blocks.into_iter().zip(jumps) {
            self.b.block = block;
            self.leave(jump);
        }
        self.b.block = done;
    }

    /// Stops the iterator, and has the function around the body make the jump.
    pub fn leave_range_body(&mut self, jump: Jump) {
        let body = self.range_body.as_mut();
        let jumps = &mut body.expect("the checker allows no other jump out of a function").jumps;
        let index = jumps.iter().position(|&known| known == jump).unwrap_or_else(|| {
            jumps.push(jump);
            jumps.len() - 1
        });
        self.return_to_iterator(FIRST_JUMP + index as u64);
    }

    fn return_to_iterator(&mut self, state: u64) {
        self.set_state(self.state(), state);
        let wants_more = self.b.bool(state == READY);
        self.b.exit(Exit::Return(smallvec![wants_more]));
    }

    fn state(&self) -> Value {
        self.range_body.as_ref().expect("this is a range body").state
    }

    fn set_state(&mut self, address: Value, state: u64) {
        let state = self.b.int(state as i64);
        self.b.store(state, address, 0, Region::Data);
    }
}
