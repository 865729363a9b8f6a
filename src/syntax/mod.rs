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

use crate::diagnostics::{Diagnostic, capped};
use crate::source::{SourceMap, Span};
use builder::Builder;
use lexer::{Lexeme, Token};
use stream::Stream;

/// The greatest height of a syntax tree, and so the deepest recursion of any pass over one. The four
/// levels that operators of rising precedence can add within each pair of brackets are not counted.
pub const MAX_DEPTH: usize = 10_000;

/// How many brackets of any kind may be open at once.
pub const MAX_BRACKETS: usize = 2_000;

/// Parsing stops when it has had to give up this many declarations of a file.
const MAX_ABANDONED: usize = 10;

/// Parses the file at `span`: Go if it opens with a package clause, otherwise a script.
///
/// An error ends its top-level declaration, and parsing resumes at the next.
pub fn parse_file(
    sources: &SourceMap,
    span: Span,
    ids: &mut NodeIds,
) -> Result<ast::File, Vec<Diagnostic>> {
    let file = parse(sources, span, true, ids)?;
    let mistakes = directives::mistakes(&file);
    if mistakes.is_empty() { Ok(file) } else { Err(capped(mistakes)) }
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
    for _ in 0..MAX_ABANDONED {
        let Err(error) = grammar::ItemsParser::new().parse(&mut builder, &mut stream) else {
            break;
        };
        builder.abandon(errors::explain(error, &stream, sources));
        if !stream.recover(starts_line) {
            break;
        }
    }

    if let Some(file) = sources.file(span) {
        builder.add_errors(line_directives::apply(file, &comments));
    }
    builder.finish().map_err(capped)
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
