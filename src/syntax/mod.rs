//! From source text to a syntax tree: `lexer` → `stream` → `grammar/gol.lalrpop` → `builder`.

pub mod ast;
mod builder;
pub mod directives;
mod errors;
mod foreign_syntax;
pub(crate) mod lexer;
mod line_directives;
pub(crate) mod literal;
pub(crate) mod mend;
pub(crate) mod outline;
pub mod partial;
mod stream;
#[allow(unsafe_code, reason = "the names of a host's program are freed with its code")]
mod symbol;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::pedantic)]
    grammar,
    "/gol.rs"
);

pub use ast::{NodeId, NodeIds};
pub use symbol::{Lease, Symbol};

use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};
use builder::Builder;
use lexer::{Lexeme, Token};
use stream::Stream;

/// The greatest height of a syntax tree, and so the deepest recursion of any pass over one. The four
/// levels that operators of rising precedence can add within each pair of brackets are not counted.
pub const MAX_DEPTH: usize = 10_000;

/// How many brackets of any kind may be open at once.
pub const MAX_BRACKETS: usize = 2_000;

/// Parsing stops after this many errors in a file.
const MAX_ERRORS: usize = 10;

/// Parses the file at `span`: Go if it opens with a package clause, otherwise a script.
///
/// An error ends its top-level declaration, and parsing resumes at the next.
pub fn parse_file(
    sources: &SourceMap,
    span: Span,
    ids: &mut NodeIds,
) -> Result<ast::File, Vec<Diagnostic>> {
    let file = parse(sources, span, true, ids)?;
    let mut misplaced = directives::misplaced(&file);
    misplaced.truncate(MAX_ERRORS);
    if misplaced.is_empty() { Ok(file) } else { Err(misplaced) }
}

fn parse(
    sources: &SourceMap,
    span: Span,
    may_be_script: bool,
    ids: &mut NodeIds,
) -> Result<ast::File, Vec<Diagnostic>> {
    let text = sources.text(span);
    let mut comments = Vec::new();
    let mut lexemes = lexer::tokenize_with_directives(text, span.start, &mut comments);
    let is_script =
        may_be_script && lexemes.first().is_none_or(|first| first.token != Token::Package);
    if is_script {
        lexer::end_final_label(&mut lexemes);
    }
    let starts_line =
        |lexeme: Lexeme| text[..(lexeme.span.start - span.start) as usize].ends_with('\n');
    let mut stream = Stream::new(&lexemes, is_script);
    let mut builder = Builder::new(text, span, ids);
    builder.set_directives(directives::parse(text, span, &comments, &lexemes));
    while let Err(error) = grammar::ItemsParser::new().parse(&mut builder, &mut stream) {
        builder.abandon(errors::explain(error, &stream, sources));
        if builder.error_count() >= MAX_ERRORS || !stream.recover(starts_line) {
            break;
        }
    }

    if let Some(file) = sources.file(span) {
        builder.add_errors(line_directives::apply(file, &comments));
    }
    builder.finish().map_err(|errors| errors.into_iter().take(MAX_ERRORS).collect())
}

/// Parses the one top-level declaration at `span`, which is part of a file, and may end in the
/// directives of the next.
pub fn parse_declaration(
    sources: &SourceMap,
    span: Span,
    ids: &mut NodeIds,
) -> Result<ast::Item, Vec<Diagnostic>> {
    match <[ast::Item; 1]>::try_from(parse(sources, span, false, ids)?.items) {
        Ok([item]) => Ok(item),
        Err(_) => Err(vec![errors::syntax_error(span, "expected exactly one declaration")]),
    }
}
