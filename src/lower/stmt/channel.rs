//! Sends, receives and `select`. An element passes through a temporary in the goroutine's frame.
//!
//! ```text
//! c <- x              *slot = x; chansend(c, slot)
//! x, ok := <-c        ok = chanrecv(c, slot); x = *slot
//! ```

use gol_runtime::abi::{SELECT_CASE_SIZE, entries};

use crate::ir::{Edge, Exit, Region, Scalar, Value};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{CommClause, Expr, ExprKind, Stmt, StmtKind};
use crate::types::TypeId;

/// A communication whose operands have been evaluated.
struct Case {
    channel: Operand,
    element: Value,
    is_send: bool,
}

impl Lowerer<'_> {
    pub fn send_statement(&mut self, channel: &Expr, value: &Expr) {
        let case = self.send_case(channel, value);
        self.at(channel.span);
        self.communicate(&case);
    }

    /// `channel` is the value of `expr`.
    pub fn receive(&mut self, expr: &Expr, channel: &Operand) -> (Operand, Value) {
        self.trace_channel(expr, channel);
        let case = self.receive_case(channel.clone());
        let ok = self.communicate(&case);
        (self.received(&case), ok)
    }

    fn send_case(&mut self, expr: &Expr, value: &Expr) -> Case {
        self.hoist(expr);
        self.hoist(value);
        let channel = self.expr(expr);
        self.trace_channel(expr, &channel);
        let value = self.expr(value);

        let elem = self.elem(channel.ty);
        let value = self.coerce(value, elem);
        let value = self.snapshot(value);
        Case { channel, element: self.spill(&value), is_send: true }
    }

    fn receive_case(&mut self, channel: Operand) -> Case {
        let elem = self.elem(channel.ty);
        Case { channel, element: self.temporary(elem), is_send: false }
    }

    /// Blocks until it is done. A receive tells whether the channel gave a value.
    fn communicate(&mut self, case: &Case) -> Value {
        let args = [case.channel.scalar(), case.element];
        if case.is_send {
            self.native(&entries::chansend, &args, &[]);
            return self.b.bool(true);
        }
        self.native(&entries::chanrecv, &args, &[Scalar::I8])[0]
    }

    fn received(&mut self, case: &Case) -> Operand {
        let elem = self.elem(case.channel.ty);
        self.load_at(elem, case.element)
    }

    /// ```text
    /// select {                      list = [(a, slot1, receive), (b, slot2, send)]
    /// case v := <-a: ...            chosen, ok = selectgo(list, 2, blocks = false)
    /// case b <- x:   ...            switch chosen {
    /// default:       ...            0:    v = *slot1; ...
    /// }                             1:    ...
    ///                               else: ... }
    /// ```
    pub fn select(&mut self, clauses: &[CommClause]) {
        let site = self.b.site;
        let mut cases = Vec::new();
        let mut bodies = Vec::new();
        let mut default = None;
        // All channels, and all values to send, are evaluated before any case is chosen.
        for clause in clauses {
            match &clause.comm {
                Some(comm) => {
                    cases.push(self.case(comm));
                    bodies.push((self.b.new_block(), comm, &clause.body));
                }
                None => default = Some(&clause.body),
            }
        }

        self.b.site = site;
        let (chosen, ok) = self.choose(&cases, default.is_none());
        let otherwise = self.b.new_block();
        let blocks = bodies.iter().map(|&(block, ..)| block);
        let edges = blocks.chain([otherwise]).map(Edge::from).collect();
        self.b.exit(Exit::Switch(chosen, (0..cases.len() as u64).collect(), edges));

        for (case, (block, comm, body)) in cases.iter().zip(bodies) {
            self.clause(block, |this| {
                if !case.is_send {
                    this.deliver(case, ok, comm);
                }
                this.statements(body);
            });
        }
        if let Some(body) = default {
            self.clause(otherwise, |this| this.statements(body));
        }
    }

    fn case(&mut self, comm: &Stmt) -> Case {
        self.at(comm.span);
        let receive = match &comm.kind {
            StmtKind::Send { channel, value } => return self.send_case(channel, value),
            StmtKind::Assign { values, .. } | StmtKind::Define { values, .. } => &values[0],
            StmtKind::Expr(receive) => receive,
            _ => unreachable!("a case sends or receives"),
        };
        let ExprKind::Unary { operand, .. } = &receive.unparen().kind else {
            unreachable!("a case sends or receives")
        };
        let channel = self.evaluate(operand);
        self.trace_channel(operand, &channel);
        self.receive_case(channel)
    }

    /// Carries out one case. Gives its index, or a greater one for none, and whether it received a value.
    fn choose(&mut self, cases: &[Case], blocks: bool) -> (Value, Value) {
        let [case] = cases else { return self.selectgo(cases, blocks) };
        if blocks {
            let ok = self.communicate(case);
            return (self.b.int(0), ok);
        }

        // One case and a default. The first result says whether the case went ahead, so its
        // negation is the index.
        let args = [case.channel.scalar(), case.element];
        let outcome = if case.is_send {
            self.native(&entries::chantrysend, &args, &[Scalar::I8])
        } else {
            self.native(&entries::chantryrecv, &args, &[Scalar::I8; 2])
        };
        (self.b.not(outcome[0]), outcome[outcome.len() - 1])
    }

    fn selectgo(&mut self, cases: &[Case], blocks: bool) -> (Value, Value) {
        // The first two words of a case are its pointers.
        let size = cases.len() * SELECT_CASE_SIZE;
        let list = self.b.slot(*self.m.statics.layouts.get(size, SELECT_CASE_SIZE, &[0, 1]));
        for (index, case) in cases.iter().enumerate() {
            if case.is_send {
                self.watch_handle(case.channel.scalar(), false);
            }
            let words = [case.channel.scalar(), case.element, self.b.int(case.is_send.into())];
            for (word, value) in words.into_iter().enumerate() {
                self.b.store(value, list, index * SELECT_CASE_SIZE + 8 * word, Region::Data);
            }
        }

        let args = [list, self.b.int(cases.len() as i64), self.b.bool(blocks)];
        let outcome = self.native(&entries::selectgo, &args, &[Scalar::I64, Scalar::I8]);
        (outcome[0], outcome[1])
    }

    /// Assigns what the chosen case has received. Only now are its targets evaluated.
    fn deliver(&mut self, case: &Case, ok: Value, comm: &Stmt) {
        self.at(comm.span);
        let values = vec![self.received(case), Operand::new(TypeId::BOOL, &[ok])];
        match &comm.kind {
            StmtKind::Define { names, .. } => {
                for (&name, value) in names.iter().zip(values) {
                    self.define_one(name, Some(value));
                }
            }
            StmtKind::Assign { targets, .. } => {
                self.hoist_all(targets);
                self.assign_all(&Vec::from_iter(targets), values);
            }
            _ => {}
        }
    }
}
