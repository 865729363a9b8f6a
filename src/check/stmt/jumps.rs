//! Labels, `goto`, `break`, `continue` and `fallthrough`, within one function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{Checker, ObjectId, ObjectKind};
use crate::diagnostics::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Block, CaseClause, Decl, Ident, Stmt, StmtKind};
use crate::syntax::{NodeId, Symbol};
use crate::types::TypeId;

/// A pass over one function's statements. A `goto` may lead forwards, so labels are resolved at the end.
struct JumpChecker<'a> {
    checker: &'a mut Checker,
    labels: FxHashMap<Symbol, Label>,
    /// The labels that jumps name.
    uses: Vec<(Ident, Jump)>,
    /// The statements around the current one that `break` can leave, the innermost last.
    enclosing: Vec<Breakable>,
    /// The statements that some `break` leaves.
    broken: FxHashSet<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break,
    Continue,
    Goto,
}

struct Label {
    object: ObjectId,
    /// All the statements of its block.
    block: Span,
    /// The last variable declaration before it in its block.
    last_variable: Option<Span>,
}

struct Breakable {
    id: NodeId,
    label: Option<Symbol>,
    is_loop: bool,
}

/// What is wrong with a `fallthrough`, if anything.
type Fallthrough = Option<&'static str>;
const OUT_OF_PLACE: Fallthrough = Some("fallthrough statement out of place");

impl Checker {
    /// Returns the statements that some `break` leaves.
    pub(super) fn check_jumps(&mut self, body: &Block) -> FxHashSet<NodeId> {
        let mut walk = JumpChecker {
            checker: self,
            labels: FxHashMap::default(),
            uses: Vec::new(),
            enclosing: Vec::new(),
            broken: FxHashSet::default(),
        };
        walk.list(&body.stmts, OUT_OF_PLACE);
        walk.resolve_uses();
        walk.broken
    }
}

impl JumpChecker<'_> {
    fn list(&mut self, stmts: &[Stmt], at_end: Fallthrough) {
        let (Some(first), Some(last)) = (stmts.first(), stmts.last()) else { return };
        let mut last_variable = None;
        for outer in stmts {
            let mut stmt = outer;
            let mut name = None;
            while let StmtKind::Labeled { label, stmt: inner } = &stmt.kind {
                self.define(*label, first.span.to(last.span), last_variable);
                stmt = inner;
                name = Some(label.name).filter(|name| !name.is_blank());
            }
            match &stmt.kind {
                StmtKind::Define { .. } => last_variable = Some(stmt.span),
                StmtKind::Decl(Decl::Var(specs)) if !specs.is_empty() => {
                    last_variable = Some(stmt.span)
                }
                StmtKind::Fallthrough => {
                    let problem = if outer.id == last.id { at_end } else { OUT_OF_PLACE };
                    if let Some(problem) = problem {
                        self.checker.error(stmt.span, problem);
                    }
                }
                _ => self.stmt(stmt, name),
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt, label: Option<Symbol>) {
        let is_loop = match &stmt.kind {
            StmtKind::Goto(target) => return self.uses.push((*target, Jump::Goto)),
            StmtKind::Break(target) => return self.leave(stmt.span, *target, Jump::Break),
            StmtKind::Continue(target) => return self.leave(stmt.span, *target, Jump::Continue),
            StmtKind::Block(block) => return self.list(&block.stmts, OUT_OF_PLACE),
            StmtKind::If(chain) => {
                self.list(&chain.then.stmts, OUT_OF_PLACE);
                if let Some(otherwise) = &chain.otherwise {
                    self.stmt(otherwise, None);
                }
                return;
            }
            StmtKind::For(_) | StmtKind::Range(_) => true,
            _ => false,
        };
        self.enclosing.push(Breakable { id: stmt.id, label, is_loop });
        match &stmt.kind {
            StmtKind::For(looped) => self.list(&looped.body.stmts, OUT_OF_PLACE),
            StmtKind::Range(range) => self.list(&range.body.stmts, OUT_OF_PLACE),
            StmtKind::Switch(switch) => {
                self.clauses(&switch.clauses, None, Some("cannot fallthrough final case in switch"))
            }
            StmtKind::TypeSwitch(switch) => {
                let problem = Some("cannot fallthrough in type switch");
                self.clauses(&switch.clauses, problem, problem);
            }
            StmtKind::Select(clauses) => {
                for clause in clauses {
                    self.list(&clause.body, OUT_OF_PLACE);
                }
            }
            _ => {}
        }
        self.enclosing.pop();
    }

    fn clauses(&mut self, clauses: &[CaseClause], in_others: Fallthrough, in_last: Fallthrough) {
        for (index, clause) in clauses.iter().enumerate() {
            self.list(&clause.body, if index + 1 == clauses.len() { in_last } else { in_others });
        }
    }

    fn define(&mut self, ident: Ident, block: Span, last_variable: Option<Span>) {
        let object = self.checker.define(ident, TypeId::INVALID, ObjectKind::Label);
        if let Some(earlier) = self.labels.get(&ident.name) {
            let error =
                Diagnostic::new(ident.span, format!("label {} already defined", ident.name));
            self.checker.report(
                error.with_secondary(self.checker.object(earlier.object).span, "other definition"),
            );
        } else if !ident.name.is_blank() {
            self.labels.insert(ident.name, Label { object, block, last_variable });
        }
    }

    fn leave(&mut self, span: Span, label: Option<Ident>, jump: Jump) {
        let is_continue = jump == Jump::Continue;
        let suits = |outer: &&Breakable| {
            (outer.is_loop || !is_continue)
                && label.is_none_or(|label| outer.label == Some(label.name))
        };

        let keyword = if is_continue { "continue" } else { "break" };
        let around = if is_continue { "a loop" } else { "a loop, switch, or select" };
        match (self.enclosing.iter().rev().find(suits), label) {
            (Some(_), _) if is_continue => {}
            (Some(target), _) => _ = self.broken.insert(target.id),
            (None, None) => self.checker.error(span, format!("{keyword} is not in {around}")),
            (None, Some(label)) => {
                let error =
                    Diagnostic::new(label.span, format!("invalid {keyword} label {}", label.name));
                self.checker.report(
                    error.with_label(format!("it must label {around} around this statement")),
                );
            }
        }
        self.uses.extend(label.map(|label| (label, jump)));
    }

    fn resolve_uses(&mut self) {
        let checker = &mut *self.checker;
        for &(Ident { id, span, name }, jump) in &self.uses {
            let is_goto = jump == Jump::Goto;
            let Some(label) = self.labels.get(&name) else {
                if is_goto {
                    let error = Diagnostic::new(span, format!("label {name} not defined"));
                    checker.report(checker.suggest(
                        error,
                        name.as_str(),
                        self.labels.keys().map(|name| name.as_str()),
                    ));
                }
                continue;
            };
            checker.object_mut(label.object).is_used = true;
            checker.info.node_mut(id).object = Some(label.object);
            if is_goto && !(label.block.start..label.block.end).contains(&span.start) {
                let error = Diagnostic::new(span, format!("goto {name} jumps into block"));
                checker.report(
                    error.with_secondary(checker.object(label.object).span, "the label is here"),
                );
            } else if let Some(variable) =
                label.last_variable.filter(|variable| is_goto && variable.start > span.start)
            {
                let error =
                    Diagnostic::new(span, format!("goto {name} jumps over variable declaration"));
                checker.report(error.with_secondary(variable, "this declaration"));
            }
        }

        for (name, label) in &self.labels {
            if !checker.object(label.object).is_used && !checker.file().is_script {
                checker.error(
                    checker.object(label.object).span,
                    format!("label {name} defined and not used"),
                );
            }
        }
    }
}
