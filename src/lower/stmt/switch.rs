//! Expression switches and type switches.

use crate::check::Mode;
use crate::ir::{Block, Edge, Exit};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{CaseClause, Expr, Switch, TypeSwitch};
use crate::types::Basic;

impl Lowerer<'_> {
    pub fn switch(&mut self, switch: &Switch) {
        self.optional(&switch.init);
        let tag = switch.tag.as_ref().map(|tag| self.evaluate(tag)).map(|tag| self.snapshot(tag));
        // One more, for when there is no default.
        let blocks: Vec<Block> = (0..=switch.clauses.len()).map(|_| self.b.new_block()).collect();
        let default =
            blocks[switch.clauses.iter().take_while(|clause| !clause.values.is_empty()).count()];
        let cases: Vec<(&Expr, Block)> = switch
            .clauses
            .iter()
            .zip(&blocks)
            .flat_map(|(clause, &block)| clause.values.iter().map(move |value| (value, block)))
            .collect();

        if let Some(table) = tag.as_ref().and_then(|tag| self.jump_table(tag, &cases, default)) {
            self.b.exit(table);
        } else {
            for (value, block) in cases {
                let next = self.b.new_block();
                self.at(value.span);
                match &tag {
                    Some(tag) => self.require_match(tag, value, next),
                    None => self.require(value, next),
                }
                self.b.exit_to(Exit::Jump(block.into()), next);
            }
            self.b.jump(default);
        }

        let outer = self.jumps.fallthrough;
        for (index, clause) in switch.clauses.iter().enumerate() {
            self.jumps.fallthrough = blocks[index + 1];
            self.clause(blocks[index], |this| this.statements(&clause.body));
        }
        self.jumps.fallthrough = outer;
        self.b.block = blocks[switch.clauses.len()];
    }

    fn require_match(&mut self, tag: &Operand, value: &Expr, differ: Block) {
        if self.m.checker.info.mode(value.id) == Mode::Nil {
            let nil = self.b.address(0);
            return self.require_same(tag.scalar(), nil, differ);
        }
        let value = self.evaluate(value);
        self.require_equal(tag.clone(), value, differ);
    }

    /// For an integer whose cases are all constants.
    fn jump_table(
        &mut self,
        tag: &Operand,
        cases: &[(&Expr, Block)],
        default: Block,
    ) -> Option<Exit> {
        let ty = self
            .basic(tag.ty)
            .filter(|&basic| Basic::is_integer(basic))
            .map(|_| self.b.type_of(tag.scalar()))?;
        let key = |&(value, block): &(&Expr, Block)| {
            Some((ty.truncate(self.m.checker.info.constant(value.id)?.as_i128()? as u64), block))
        };
        let mut keys: Vec<(u64, Block)> = cases.iter().map(key).collect::<Option<_>>()?;
        keys.sort_by_key(|&(key, _)| key);
        keys.dedup_by_key(|&mut (key, _)| key);
        let edges = keys.iter().map(|&(_, block)| block).chain([default]).map(Edge::from).collect();
        Some(Exit::Switch(tag.scalar(), keys.into_iter().map(|(key, _)| key).collect(), edges))
    }

    pub fn type_switch(&mut self, switch: &TypeSwitch) {
        self.optional(&switch.init);
        let subject = self.evaluate(&switch.subject);
        for clause in switch.clauses.iter().filter(|clause| !clause.values.is_empty()) {
            let (body, mut held) = (self.b.new_block(), subject.clone());
            for case in &clause.values {
                let next = self.b.new_block();
                if self.m.checker.info.mode(case.id) == Mode::Nil {
                    self.require_match(&subject, case, next);
                } else {
                    let ty = self.type_of(case.id);
                    let value = self.require_type(&subject, ty, next);
                    held = if clause.values.len() == 1 { value } else { held };
                }
                self.b.exit_to(Exit::Jump(body.into()), next);
            }
            let rest = self.b.block;
            self.type_clause(body, clause, held);
            self.b.block = rest;
        }
        if let Some(default) = switch.clauses.iter().find(|clause| clause.values.is_empty()) {
            self.type_clause(self.b.block, default, subject);
        }
    }

    fn type_clause(&mut self, block: Block, clause: &CaseClause, value: Operand) {
        self.clause(block, |this| {
            this.m
                .checker
                .info
                .object(clause.id)
                .inspect(|&variable| this.declare(variable, Some(value)));
            this.statements(&clause.body);
        });
    }
}
