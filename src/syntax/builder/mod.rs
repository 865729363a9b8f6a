//! What the grammar's actions call: it numbers nodes, bounds the depth of the tree, and enforces the
//! rules of syntax that are clearer in code than in productions.
//!
//! Nothing here fails. A mistake is recorded and some node is returned, so parsing goes on to find
//! more; a tree with mistakes is never handed out.

mod declarations;
mod expressions;
mod statements;

pub use declarations::Param;
pub use expressions::Bounds;
pub use statements::{Clause, Header, RangeClause};

use super::MAX_DEPTH;
use super::ast::{Expr, ExprKind, File, GoVersion, Ident, NodeIds, Stmt, StmtKind, Symbol};
use super::directives::Directive;
use super::errors::{invalid_character, syntax_error};
use super::lexer::{foreign_character, gap_length};
use crate::diagnostics::Diagnostic;
use crate::source::Span;

pub struct Builder<'s> {
    text: &'s str,
    ids: &'s mut NodeIds,
    file: File,
    errors: Vec<Diagnostic>,
    /// The start and height of each subtree that has no parent yet, in source order.
    subtrees: Vec<(u32, usize)>,
    too_deep: bool,
    /// A brace in this item was taken for a composite literal's in error, which derails the parser.
    has_stray_brace: bool,
    /// Each `type` of an `x.(type)` that no switch has claimed yet.
    guards: Vec<Span>,
}

impl<'s> Builder<'s> {
    /// Starts on `text`, which lies at `span`.
    pub fn new(text: &'s str, span: Span, ids: &'s mut NodeIds) -> Builder<'s> {
        let file = File {
            relies_on_assembly: false,
            embedded: Vec::new(),
            span,
            package: None,
            imports: Vec::new(),
            items: Vec::new(),
            item_spans: Vec::new(),
            version: GoVersion::LATEST,
            directives: Vec::new(),
        };
        Builder {
            text,
            ids,
            file,
            errors: Vec::new(),
            subtrees: Vec::new(),
            too_deep: false,
            has_stray_brace: false,
            guards: Vec::new(),
        }
    }

    pub fn set_directives(&mut self, directives: Vec<Directive>) {
        self.file.directives = directives;
    }

    /// Records an error at which the parser gave up the current declaration.
    pub fn abandon(&mut self, error: Diagnostic) {
        self.guards.clear();
        if !std::mem::take(&mut self.has_stray_brace) {
            self.errors.push(error);
        }
    }

    pub fn add_errors(&mut self, errors: Vec<Diagnostic>) {
        self.errors.extend(errors);
    }

    pub fn finish(mut self) -> Result<File, Vec<Diagnostic>> {
        if self.errors.is_empty() {
            return Ok(self.file);
        }
        self.errors.sort_by_key(|error| error.span.start);
        self.errors.dedup_by_key(|error| error.span.start);
        Err(self.errors)
    }

    pub fn ident(&mut self, span: Span) -> Ident {
        let name = self.text(span);
        if let Some((offset, character)) = foreign_character(name) {
            self.errors.push(invalid_character(span.start + offset as u32, character));
        }
        Ident { id: self.ids.fresh(), span, name: Symbol::intern(name) }
    }

    pub fn expr(&mut self, start: u32, end: u32, kind: ExprKind) -> Expr {
        let kind = if self.fits(start) { kind } else { ExprKind::StructType(Vec::new()) };
        Expr { id: self.ids.fresh(), span: Span::new(start, end), kind }
    }

    pub fn stmt(&mut self, start: u32, end: u32, kind: StmtKind) -> Stmt {
        let kind = if self.fits(start) { kind } else { StmtKind::Empty };
        Stmt { id: self.ids.fresh(), span: Span::new(start, end), kind }
    }

    /// Whether a new node at `start` keeps the tree within [`MAX_DEPTH`]. If not, the caller puts a
    /// leaf in its place, so that no tree is ever too deep to drop.
    ///
    /// Nodes are built bottom-up, so the new one's children are the subtrees that start within it.
    fn fits(&mut self, start: u32) -> bool {
        let mut height = 1;
        while let Some((_, child)) = self.subtrees.pop_if(|(child_start, _)| *child_start >= start)
        {
            height = height.max(child + 1);
        }
        let fits = height <= MAX_DEPTH;
        self.subtrees.push((start, if fits { height } else { 1 }));
        if !fits && !std::mem::replace(&mut self.too_deep, true) {
            let title = format!("nested too deeply: the limit is {MAX_DEPTH} levels");
            let hint = "each operator, call, selector or `else if` of a chain is a level; split it into parts";
            self.errors.push(Diagnostic::new(Span::new(start, start + 1), title).with_hint(hint));
        }
        fits
    }

    fn text(&self, span: Span) -> &'s str {
        let base = self.file.span.start;
        &self.text[(span.start - base) as usize..(span.end - base) as usize]
    }

    /// The offset of the first token between two others.
    fn next_token(&self, start: u32, end: u32) -> u32 {
        start + gap_length(self.text(Span::new(start, end))) as u32
    }

    fn error(&mut self, span: Span, message: impl std::fmt::Display) {
        self.report(syntax_error(span, message));
    }

    fn report(&mut self, error: Diagnostic) {
        // The leaves that stand in for deep trees would draw errors of their own.
        if !self.too_deep {
            self.errors.push(error);
        }
    }

    /// A node for the place of one that is missing.
    fn placeholder(&mut self, span: Span) -> Expr {
        Ident { id: self.ids.fresh(), span, name: Symbol::BLANK }.into()
    }
}

pub fn push<T>(mut list: Vec<T>, last: T) -> Vec<T> {
    list.push(last);
    list
}
