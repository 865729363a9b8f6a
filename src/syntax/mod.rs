//! From source text to a syntax tree.

pub mod ast;
mod symbol;

pub use ast::{NodeId, NodeIds};
pub use symbol::Symbol;

use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};

/// Parses the file at `span`: Go if it opens with a package clause, otherwise a script.
pub fn parse_file(
    _sources: &SourceMap,
    span: Span,
    _ids: &mut NodeIds,
) -> Result<ast::File, Vec<Diagnostic>> {
    Err(vec![Diagnostic::new(span, "this build has no parser")])
}

/// Parses the one top-level declaration at `span`, which is part of a file.
pub fn parse_declaration(
    _sources: &SourceMap,
    span: Span,
    _ids: &mut NodeIds,
) -> Result<ast::Item, Vec<Diagnostic>> {
    Err(vec![Diagnostic::new(span, "this build has no parser")])
}
