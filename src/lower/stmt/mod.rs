//! Statements, and the jumps between them.

mod assign;
mod channel;
pub mod defer;
mod range;
pub mod range_func;
mod switch;

use rustc_hash::FxHashMap;

use crate::check::{Mode, ObjectId};
use crate::ir::{Block, Exit};
use crate::lower::place::Storage;
use crate::lower::{Lowerer, with_stack};
use crate::syntax::Symbol;
use crate::syntax::ast::{self, Decl, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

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
        statements.iter().for_each(|statement| self.statement(statement, None));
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
                specs.iter().for_each(|spec| self.define(&spec.names, &spec.values))
            }
            StmtKind::Labeled { label, stmt } => {
                let block = self.label(label.name);
                self.b.enter(block);
                self.statement(stmt, Some(label.name));
            }
            StmtKind::Expr(expr) => drop(self.values(std::slice::from_ref(expr))),
            StmtKind::Send { channel, value } => self.send_statement(channel, value),
            StmtKind::IncDec { target, op } => self.update(target, *op, None),
            StmtKind::OpAssign { target, op, value } => self.update(target, *op, Some(value)),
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
            StmtKind::For(header) => self.for_statement(header, label),
            StmtKind::Range(range) => self.range(statement, range, label),
        }
    }

    pub fn label(&mut self, name: Symbol) -> Block {
        if name.is_blank() {
            return self.b.new_block();
        }
        *self.jumps.labels.entry(name).or_insert_with(|| self.b.new_block())
    }

    pub fn leave(&mut self, jump: Jump) {
        let mut enclosing = self.jumps.enclosing.iter().rev();
        let target = match jump {
            Jump::Break(label) => enclosing
                .find(|outer| label.is_none() || outer.label == label)
                .map(|outer| outer.done),
            Jump::Continue(label) => enclosing
                .filter(|outer| label.is_none() || outer.label == label)
                .find_map(|outer| outer.next),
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

    fn if_statement(&mut self, branch: &ast::If) {
        self.optional(&branch.init);
        let (otherwise, done) = (self.b.new_block(), self.b.new_block());
        self.require(&branch.cond, otherwise);
        self.statements(&branch.then.stmts);
        self.b.exit_to(Exit::Jump(done.into()), otherwise);
        self.optional(&branch.otherwise);
        self.b.enter(done);
    }

    /// `test` goes on if there is another iteration, and to the block that it is given if not.
    pub fn repeat<T>(
        &mut self,
        label: Option<Symbol>,
        body: &ast::Block,
        test: impl FnOnce(&mut Self, Block) -> T,
        step: impl FnOnce(&mut Self, T),
    ) {
        let (header, next, done) = (self.b.new_block(), self.b.new_block(), self.b.new_block());
        let site = self.b.site;
        self.b.enter(header);
        let state = test(self, done);
        self.within(Breakable { label, done, next: Some(next) }, |this| {
            this.statements(&body.stmts)
        });
        self.b.enter(next);
        self.b.site = site;
        step(self, state);
        self.b.exit_to(Exit::Jump(header.into()), done);
    }

    /// Each iteration has its own copy of the loop's variables, which shows only if they are shared.
    fn for_statement(&mut self, header: &ast::For, label: Option<Symbol>) {
        self.optional(&header.init);
        let mut shared: Vec<ObjectId> = match header.init.as_ref().map(|init| &init.kind) {
            Some(StmtKind::Define { names, .. })
                if !self.m.checker.shares_loop_variables(header.body.span) =>
            {
                names
                    .iter()
                    .filter(|name| !name.name.is_blank())
                    .map(|name| self.object(name.id))
                    .collect()
            }
            _ => Vec::new(),
        };
        shared.retain(|&variable| self.is_shared(variable) && self.needs_cell(variable));
        // Where only the body shares a variable, the header keeps it in registers and the body has a cell
        // of its own, which need not outlive the iteration.
        let is_plain = header.cond.iter().all(|cond| self.shares_nothing(cond))
            && header.post.iter().all(|post| self.step_shares_nothing(post));
        let (mut in_header, mut in_cells) = (Vec::new(), Vec::new());
        for variable in shared {
            let place = self.variable(variable);
            let repr = self.m.repr(place.ty);
            if is_plain && !repr.in_memory() && !repr.has_array {
                let value = self.load(&place);
                let storage = self.vars_holding(&value.parts);
                self.locals.insert(variable, storage.clone());
                in_header.push((variable, storage));
            } else {
                in_cells.push(variable);
            }
        }
        let current = |this: &mut Self, variable| {
            let place = this.variable(variable);
            this.load(&place)
        };
        let test = |this: &mut Self, done| {
            header.cond.iter().for_each(|cond| this.require(cond, done));
            for &(variable, _) in &in_header {
                let value = current(this, variable);
                this.declare(variable, Some(value));
            }
        };
        self.repeat(label, &header.body, test, |this, ()| {
            for (variable, storage) in &in_header {
                let value = current(this, *variable);
                this.locals.insert(*variable, storage.clone());
                let place = this.variable(*variable);
                this.store(&place, &value);
            }
            for &variable in &in_cells {
                let value = current(this, variable);
                let copy = this.allocate_copy(&value);
                if let Storage::Cell(cell) = this.locals[&variable] {
                    this.b.set(cell, copy);
                }
            }
            this.optional(&header.post);
        });
    }

    fn step_shares_nothing(&self, step: &Stmt) -> bool {
        match &step.kind {
            StmtKind::IncDec { target, .. } => self.shares_nothing(target),
            StmtKind::OpAssign { target, value, .. } => {
                self.shares_nothing(target) && self.shares_nothing(value)
            }
            StmtKind::Assign { targets, values } => {
                targets.iter().chain(values).all(|expr| self.shares_nothing(expr))
            }
            _ => false,
        }
    }

    /// Whether an expression surely neither captures a variable nor takes its address.
    fn shares_nothing(&self, expr: &Expr) -> bool {
        let info = &self.m.checker.info;
        let is_method = info.selection(expr.id).is_some_and(|selection| {
            !matches!(selection.member.kind, crate::check::MemberKind::Field(_))
        });
        match expr.kind {
            _ if matches!(info.mode(expr.id), Mode::Constant | Mode::Type) => true,
            ExprKind::Func(_)
            | ExprKind::Slice { .. }
            | ExprKind::Unary { op: UnaryOp::Address, .. } => false,
            _ => {
                !is_method
                    && with_stack(|| {
                        crate::lower::expr::operands(expr)
                            .all(|operand| self.shares_nothing(operand))
                    })
            }
        }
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
                switch.clauses.iter().for_each(|clause| inner(&clause.body, in_loop))
            }
            StmtKind::TypeSwitch(switch) => {
                switch.clauses.iter().for_each(|clause| inner(&clause.body, in_loop))
            }
            StmtKind::Select(clauses) => {
                clauses.iter().for_each(|clause| inner(&clause.body, in_loop))
            }
            StmtKind::For(header) => inner(&header.body.stmts, true),
            StmtKind::Range(range) => inner(&range.body.stmts, true),
            _ => {}
        }
    }
}
