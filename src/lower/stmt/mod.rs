//! Statements, and the jumps between them.

mod assign;
mod benchmark;
mod channel;
pub mod defer;
mod for_loop;
mod range;
pub mod range_func;
mod switch;

use rustc_hash::FxHashMap;

use crate::ir::{Block, Exit};
use crate::lower::{Lowerer, with_stack};
use crate::syntax::Symbol;
use crate::syntax::ast::{self, Decl, Stmt, StmtKind};

#[derive(Default)]
pub struct Jumps {
    /// The statements around this point that `break` can leave, innermost last.
    enclosing: Vec<Breakable>,
    pub labels: FxHashMap<Symbol, Block>,
    /// The next clause of the innermost switch.
    pub fallthrough: Block,
}

#[derive(Clone, Copy)]
pub struct Breakable {
    pub label: Option<Symbol>,
    pub done: Block,
    /// Where `continue` goes, if it is a loop.
    pub next: Option<Block>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Break(Option<Symbol>),
    Continue(Option<Symbol>),
    Goto(Symbol),
    Return,
}

impl Lowerer<'_> {
    pub fn statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.statement(statement, None);
        }
    }

    pub fn optional(&mut self, statement: &Option<Stmt>) {
        self.statements(statement.as_slice());
    }

    fn statement(&mut self, statement: &Stmt, label: Option<Symbol>) {
        with_stack(|| self.statement_here(statement, label));
    }

    fn statement_here(&mut self, statement: &Stmt, label: Option<Symbol>) {
        self.at(statement.span);
        match &statement.kind {
            StmtKind::Empty | StmtKind::Decl(Decl::Const(_) | Decl::Type(_)) => {}
            StmtKind::Decl(Decl::Var(specs)) => {
                for spec in specs {
                    self.define(&spec.names, &spec.values);
                }
            }
            StmtKind::Labeled { label, stmt } => {
                let block = self.label(label.name);
                self.b.enter(block);
                self.statement(stmt, Some(label.name));
            }
            StmtKind::Expr(expr) => {
                let results = self.values(std::slice::from_ref(expr));
                self.keep_if_measured(&results);
            }
            StmtKind::Send { channel, value } => self.send_statement(channel, value),
            StmtKind::IncDec { target, op } => {
                self.update(target, *op, None);
                self.keep_target_if_measured(target);
            }
            StmtKind::OpAssign { target, op, value } => {
                self.update(target, *op, Some(value));
                self.keep_target_if_measured(target);
            }
            StmtKind::Assign { targets, values } => self.assignment(targets, values),
            StmtKind::Define { names, values } => self.define(names, values),
            StmtKind::Go(call) => self.go(call, statement.span),
            StmtKind::Defer(call) => self.defer(statement.id, call, statement.span),
            StmtKind::Return(values) => self.return_statement(values),
            StmtKind::Break(label) => self.leave(Jump::Break(label.map(|label| label.name))),
            StmtKind::Continue(label) => self.leave(Jump::Continue(label.map(|label| label.name))),
            StmtKind::Goto(label) => self.leave(Jump::Goto(label.name)),
            StmtKind::Fallthrough => self.b.jump(self.jumps.fallthrough),
            StmtKind::Block(block) => self.statements(&block.stmts),
            StmtKind::If(branch) => self.if_statement(branch),
            StmtKind::Switch(switch) => self.breakable(label, |this| this.switch(switch)),
            StmtKind::TypeSwitch(switch) => self.breakable(label, |this| this.type_switch(switch)),
            StmtKind::Select(clauses) => self.breakable(label, |this| this.select(clauses)),
            StmtKind::For(header) => {
                let was_measured = self.is_measured;
                self.is_measured |= self.is_benchmark_loop(header);
                self.for_statement(header, label);
                self.is_measured = was_measured;
            }
            StmtKind::Range(range) => self.range(statement, range, label),
        }
    }

    /// The block at a label, which a `goto` may ask for before the label is reached.
    pub fn label(&mut self, name: Symbol) -> Block {
        if name.is_blank() {
            return self.b.new_block();
        }
        *self.jumps.labels.entry(name).or_insert_with(|| self.b.new_block())
    }

    /// Jumps. In the body of a range over a function, the target may be outside the closure being lowered.
    pub fn leave(&mut self, jump: Jump) {
        let mut enclosing = self.jumps.enclosing.iter().rev();
        let target = match jump {
            Jump::Break(label) => enclosing
                .find(|outer| label.is_none() || outer.label == label)
                .map(|outer| outer.done),
            Jump::Continue(label) => enclosing
                .filter(|outer| label.is_none() || outer.label == label)
                .find_map(|outer| outer.next),
            // The body's own labels were made in advance, so any other is outside it.
            Jump::Goto(label) if self.range_body.is_some() => {
                self.jumps.labels.get(&label).copied()
            }
            Jump::Goto(label) => Some(self.label(label)),
            Jump::Return => self.range_body.is_none().then_some(self.returns.exit),
        };
        match target {
            Some(block) => self.b.jump(block),
            None => self.leave_range_body(jump),
        }
    }

    /// Lowers `body` where `break` and `continue` mean this statement.
    pub fn within(&mut self, breakable: Breakable, body: impl FnOnce(&mut Self)) {
        self.jumps.enclosing.push(breakable);
        body(self);
        self.jumps.enclosing.pop();
    }

    fn breakable(&mut self, label: Option<Symbol>, body: impl FnOnce(&mut Self)) {
        let done = self.b.new_block();
        self.within(Breakable { label, done, next: None }, body);
        self.b.enter(done);
    }

    /// Lowers a clause of a switch or select, from its block to the end of the statement.
    pub fn clause(&mut self, block: Block, body: impl FnOnce(&mut Self)) {
        self.b.block = block;
        body(self);
        self.leave(Jump::Break(None));
    }

    /// ```text
    /// if init; cond { a } else { b }        init; unless cond goto otherwise
    ///                                       a; goto done
    ///                            otherwise: b
    ///                                 done:
    /// ```
    fn if_statement(&mut self, branch: &ast::If) {
        self.optional(&branch.init);
        let otherwise = self.b.new_block();
        let done = self.b.new_block();

        self.require(&branch.cond, otherwise);
        self.statements(&branch.then.stmts);
        self.b.exit_to(Exit::Jump(done.into()), otherwise);

        self.optional(&branch.otherwise);
        self.b.enter(done);
    }
}

/// Visits statements and those within them, but not in function literals, telling if a loop encloses each.
pub fn visit_statements(statements: &[Stmt], in_loop: bool, visit: &mut dyn FnMut(&Stmt, bool)) {
    for statement in statements {
        visit(statement, in_loop);
        let mut inner = |statements: &[Stmt], in_loop| {
            with_stack(|| visit_statements(statements, in_loop, visit))
        };
        match &statement.kind {
            StmtKind::Labeled { stmt, .. } => inner(std::slice::from_ref(stmt), in_loop),
            StmtKind::Block(block) => inner(&block.stmts, in_loop),
            StmtKind::If(branch) => {
                inner(&branch.then.stmts, in_loop);
                inner(branch.otherwise.as_slice(), in_loop);
            }
            StmtKind::Switch(switch) => {
                for clause in &switch.clauses {
                    inner(&clause.body, in_loop);
                }
            }
            StmtKind::TypeSwitch(switch) => {
                for clause in &switch.clauses {
                    inner(&clause.body, in_loop);
                }
            }
            StmtKind::Select(clauses) => {
                for clause in clauses {
                    inner(&clause.body, in_loop);
                }
            }
            StmtKind::For(header) => inner(&header.body.stmts, true),
            StmtKind::Range(range) => inner(&range.body.stmts, true),
            _ => {}
        }
    }
}
