//! The shape of every loop, and `for init; cond; post`.

use super::Breakable;
use crate::check::{MemberKind, Mode, ObjectId};
use crate::ir::{Block, Exit};
use crate::lower::expr::operands;
use crate::lower::place::Storage;
use crate::lower::{Lowerer, Operand, with_stack};
use crate::syntax::Symbol;
use crate::syntax::ast::{self, Expr, ExprKind, Stmt, StmtKind, UnaryOp};

impl Lowerer<'_> {
    /// `test` goes on if there is another iteration, and to the block that it is given if not. What it
    /// returns is handed to `step`.
    ///
    /// ```text
    /// header: test, or goto done
    ///         body                  `continue` goes to next, and `break` to done
    ///   next: step; goto header
    ///   done:
    /// ```
    pub fn repeat<T>(
        &mut self,
        label: Option<Symbol>,
        body: &ast::Block,
        test: impl FnOnce(&mut Self, Block) -> T,
        step: impl FnOnce(&mut Self, T),
    ) {
        let header = self.b.new_block();
        let next = self.b.new_block();
        let done = self.b.new_block();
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

    /// Each iteration has its own copy of the loop's variables. That shows only if a closure or a pointer
    /// shares one, and such a variable is in a cell. In general the step moves it to a new cell. But where
    /// only the body shares it, the header keeps it in registers, and the body's cell need not outlive the
    /// iteration:
    ///
    /// ```text
    /// for i := 0; i < n; i++ {              i = 0
    ///     f(&i)                     header: unless i < n goto done
    /// }                                     cell = alloc; *cell = i
    ///                                       f(cell)
    ///                                       i = *cell; i++; goto header
    /// ```
    pub fn for_statement(&mut self, header: &ast::For, label: Option<Symbol>) {
        self.optional(&header.init);

        let only_body_shares = header.cond.iter().all(|cond| self.shares_nothing(cond))
            && header.post.iter().all(|post| self.step_shares_nothing(post));
        let mut in_registers = Vec::new();
        let mut in_cells = Vec::new();
        for variable in self.variables_to_copy(header) {
            let ty = self.object_type(variable);
            let repr = self.m.repr(ty);
            if only_body_shares && !repr.in_memory() && !repr.has_array {
                let value = self.read(variable);
                let storage = self.vars_holding(&value.parts);
                self.locals.insert(variable, storage.clone());
                in_registers.push((variable, storage));
            } else {
                in_cells.push(variable);
            }
        }

        let test = |this: &mut Self, done| {
            if let Some(cond) = &header.cond {
                this.require(cond, done);
            }
            // Declaring a variable again gives the body its cell.
            for &(variable, _) in &in_registers {
                let value = this.read(variable);
                this.declare(variable, Some(value));
            }
        };
        let step = |this: &mut Self, ()| {
            for (variable, storage) in &in_registers {
                let value = this.read(*variable);
                this.locals.insert(*variable, storage.clone());
                let place = this.variable(*variable);
                this.store(&place, &value);
            }
            for &variable in &in_cells {
                let value = this.read(variable);
                let copy = this.allocate_copy(&value);
                if let Storage::Cell(cell) = this.locals[&variable] {
                    this.b.set(cell, copy);
                }
            }
            this.optional(&header.post);
        };
        self.repeat(label, &header.body, test, step);
    }

    /// The loop's variables whose copies a program could tell apart. Before Go 1.22 there are no copies.
    fn variables_to_copy(&mut self, header: &ast::For) -> Vec<ObjectId> {
        let Some(Stmt { kind: StmtKind::Define { names, .. }, .. }) = &header.init else {
            return Vec::new();
        };
        if self.m.checker.shares_loop_variables(header.body.span) {
            return Vec::new();
        }
        let named = names.iter().filter(|name| !name.name.is_blank());
        let mut variables: Vec<ObjectId> = named.map(|name| self.object(name.id)).collect();
        variables.retain(|&variable| self.is_shared(variable) && self.needs_cell(variable));
        variables
    }

    fn read(&mut self, variable: ObjectId) -> Operand {
        let place = self.variable(variable);
        self.load(&place)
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
        if matches!(info.mode(expr.id), Mode::Constant | Mode::Type) {
            return true;
        }
        // Slicing an array takes its address, and so can selecting a method.
        let may_share = match expr.kind {
            ExprKind::Func(_)
            | ExprKind::Slice { .. }
            | ExprKind::Unary { op: UnaryOp::Address, .. } => true,
            _ => info
                .selection(expr.id)
                .is_some_and(|selection| !matches!(selection.member.kind, MemberKind::Field(_))),
        };
        !may_share && with_stack(|| operands(expr).all(|operand| self.shares_nothing(operand)))
    }
}
