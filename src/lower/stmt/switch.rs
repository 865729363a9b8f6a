//! Expression switches and type switches.

use std::collections::BTreeMap;

use crate::check::Mode;
use crate::ir::{Block, Edge, Exit};
use crate::lower::{Lowerer, Operand};
use crate::syntax::ast::{CaseClause, Expr, Switch, TypeSwitch};
use crate::types::{Basic, TypeId};

/// A value that a clause lists, and that clause's body.
type Case<'a> = (&'a Expr, Block);

impl Lowerer<'_> {
    /// All the tests come first, and then the bodies, so that `fallthrough` is a jump.
    ///
    /// ```text
    /// switch x {                    if x == a goto first
    /// case a, b: ...                if x == b goto first
    /// default:   ...                goto second
    /// }                      first: ...; break
    ///                       second: ...; break
    /// ```
    pub fn switch(&mut self, switch: &Switch) {
        self.optional(&switch.init);
        let tag = switch.tag.as_ref().map(|tag| {
            let value = self.evaluate(tag);
            self.snapshot(value)
        });

        let blocks: Vec<Block> = switch.clauses.iter().map(|_| self.b.new_block()).collect();
        let end = self.b.new_block();
        let mut default = end;
        let mut cases = Vec::new();
        for (clause, &block) in switch.clauses.iter().zip(&blocks) {
            if clause.values.is_empty() {
                default = block;
            }
            cases.extend(clause.values.iter().map(|value| (value, block)));
        }
        self.dispatch(tag.as_ref(), &cases, default);

        let outer = self.jumps.fallthrough;
        for (index, clause) in switch.clauses.iter().enumerate() {
            self.jumps.fallthrough = blocks.get(index + 1).copied().unwrap_or(end);
            self.clause(blocks[index], |this| this.statements(&clause.body));
        }
        self.jumps.fallthrough = outer;
        self.b.block = end;
    }

    /// Goes to the block of the first case that equals the tag or, if there is no tag, is true.
    fn dispatch(&mut self, tag: Option<&Operand>, cases: &[Case], default: Block) {
        if let Some(table) = tag.and_then(|tag| self.jump_table(tag, cases, default)) {
            return self.b.exit(table);
        }
        let Some((tag, groups)) = tag.and_then(|tag| Some((tag, self.by_length(tag, cases)?)))
        else {
            return self.try_in_turn(tag, cases, default);
        };

        // Of constant strings, only those of the tag's length are tried.
        let blocks = Vec::from_iter(groups.iter().map(|_| self.b.new_block()));
        let edges = blocks.iter().chain([&default]).copied().map(Edge::from).collect();
        self.b.exit(Exit::Switch(tag.parts[1], groups.keys().copied().collect(), edges));
        for ((len, cases), block) in groups.into_iter().zip(blocks) {
            self.b.block = block;
            let tag = Operand::new(tag.ty, &[tag.parts[0], self.b.int(len as i64)]);
            self.try_in_turn(Some(&tag), &cases, default);
        }
    }

    /// For a string whose cases are all constants.
    fn by_length<'a>(
        &mut self,
        tag: &Operand,
        cases: &[Case<'a>],
    ) -> Option<BTreeMap<u64, Vec<Case<'a>>>> {
        if !self.is_string(tag.ty) {
            return None;
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &case in cases {
            let text = self.m.checker.info.constant(case.0.id)?.as_bytes()?;
            groups.entry(text.len() as u64).or_default().push(case);
        }
        Some(groups)
    }

    fn try_in_turn(&mut self, tag: Option<&Operand>, cases: &[Case], default: Block) {
        for &(value, block) in cases {
            let next = self.b.new_block();
            self.at(value.span);
            let ty = self.type_of(value.id);
            match tag {
                Some(tag) => self.require_match(tag, value, next),
                None if self.is_interface(ty) => {
                    let truth = Operand::new(TypeId::BOOL, &[self.b.bool(true)]);
                    self.require_match(&truth, value, next)
                }
                None => self.require(value, next),
            }
            self.b.exit_to(Exit::Jump(block.into()), next);
        }
        self.b.jump(default);
    }

    fn require_match(&mut self, tag: &Operand, value: &Expr, differ: Block) {
        if self.m.checker.info.mode(value.id) == Mode::Nil {
            let nil = self.b.nil();
            return self.require_same(tag.scalar(), nil, differ);
        }
        let value = self.evaluate(value);
        self.require_equal(tag.clone(), value, differ);
    }

    /// For an integer whose cases are all constants.
    fn jump_table(&mut self, tag: &Operand, cases: &[Case], default: Block) -> Option<Exit> {
        if !self.basic(tag.ty).is_some_and(Basic::is_integer) {
            return None;
        }
        let ty = self.b.type_of(tag.scalar());
        let mut keys = Vec::new();
        for &(value, block) in cases {
            let key = self.m.checker.info.constant(value.id)?.as_i128()?;
            keys.push((ty.truncate(key as u64), block));
        }

        // The sort is stable, so of equal keys the first in the source stays.
        keys.sort_by_key(|&(key, _)| key);
        keys.dedup_by_key(|&mut (key, _)| key);
        let edges = keys.iter().map(|&(_, block)| block).chain([default]).map(Edge::from).collect();
        Some(Exit::Switch(tag.scalar(), keys.into_iter().map(|(key, _)| key).collect(), edges))
    }

    /// ```text
    /// switch v := x.(type) {            if x.tab == tab(int) { v = x.data as int; ...; break }
    /// case int:       ...               if x.tab == nil || x.tab == tab(bool) { v = x; ...; break }
    /// case nil, bool: ...               v = x; ...
    /// default:        ...
    /// }
    /// ```
    pub fn type_switch(&mut self, switch: &TypeSwitch) {
        self.optional(&switch.init);
        let subject = self.evaluate(&switch.subject);
        for clause in switch.clauses.iter().filter(|clause| !clause.values.is_empty()) {
            let body = self.b.new_block();
            let mut held = subject.clone();
            for case in &clause.values {
                let next = self.b.new_block();
                if self.m.checker.info.mode(case.id) == Mode::Nil {
                    self.require_match(&subject, case, next);
                } else {
                    let ty = self.type_of(case.id);
                    let value = self.require_type(&subject, ty, next);
                    if clause.values.len() == 1 {
                        held = value;
                    }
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
            if let Some(variable) = this.m.checker.info.object(clause.id) {
                this.declare(variable, Some(value));
            }
            this.statements(&clause.body);
        });
    }
}
