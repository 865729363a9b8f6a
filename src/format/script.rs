//! A script is no Go file, since it mixes functions and statements. So it is cut into sections that Go
//! would allow somewhere, and each is formatted within a file of its own:
//!
//! ```text
//! // Comments at the top.       // Comments at the top.
//!                               package script
//!
//! func f() {}                   package script
//!                               func f() {}
//!
//! var x int                     package script
//! f()                           func _() { var x int; f() }
//! ```
//!
//! The sections keep their order, with a blank line between each two.

use super::gofmt::Gofmt;
use crate::syntax::lexer::{self, Token};
use crate::syntax::outline::{self, Piece};
use crate::syntax::partial;

const PACKAGE_CLAUSE: &str = "package script";
const FUNCTION_HEADING: &str = "func _() {";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// The comments at the top that are set apart, such as a licence and `//go:build`.
    Header,
    Declarations,
    /// With the `var`, `const` and `type` declarations among them and next to them.
    Statements,
}

pub fn format(script: &str, gofmt: &mut Gofmt) -> Result<String, String> {
    let starts = sections(script);
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([script.len()]);

    let mut paragraphs = Vec::new();
    for (&(section, start), end) in starts.iter().zip(ends) {
        let text = &script[start..end];
        let file = gofmt.format(&wrap(section, text)).map_err(|reason| {
            gofmt.format(&wrap_in_place(section, &script[..start], text)).err().unwrap_or(reason)
        })?;
        paragraphs.extend(unwrap(section, &file));
    }

    let paragraphs = paragraphs.iter().map(|text| text.trim_matches('\n'));
    let paragraphs = paragraphs.filter(|text| !text.is_empty()).map(|text| format!("{text}\n"));
    Ok(Vec::from_iter(paragraphs).join("\n"))
}

fn wrap(section: Section, text: &str) -> String {
    match section {
        Section::Header => format!("{text}\n\n{PACKAGE_CLAUSE}\n"),
        Section::Declarations => format!("{PACKAGE_CLAUSE}\n\n{text}"),
        // gofmt would rewrite the comments in the first column as documentation.
        Section::Statements => {
            format!("{PACKAGE_CLAUSE}\n\n{FUNCTION_HEADING}\n{}\n}}\n", change_lines(text, indent))
        }
    }
}

/// A file whose errors have the lines and columns of the script, in which `before` precedes the text.
fn wrap_in_place(section: Section, before: &str, text: &str) -> String {
    let line = before.matches('\n').count() + 1;
    let column = before.len() + 1 - before.rfind('\n').map_or(0, |end| end + 1);
    let text = format!("/*line :{line}:{column}*/{text}");
    match section {
        Section::Statements => format!("{PACKAGE_CLAUSE}\n{FUNCTION_HEADING}{text}\n}}"),
        _ => format!("{PACKAGE_CLAUSE}\n{text}"),
    }
}

/// What is above the package clause, where gofmt moves any build constraint, and what is below it.
fn unwrap(section: Section, file: &str) -> [String; 2] {
    let clause = &outline::pieces(file)[0].range;
    let mut below = file[clause.end..].to_owned();
    if section == Section::Statements {
        let body = &below.trim()[FUNCTION_HEADING.len()..];
        below = change_lines(&body[..body.len() - "}".len()], unindent);
    }
    [file[..clause.start].trim_start().to_owned(), below]
}

/// A line directive counts only in the first column.
fn indent(line: &str) -> String {
    if line == "\n" || line.starts_with("//line ") { line.to_owned() } else { format!("\t{line}") }
}

fn unindent(line: &str) -> String {
    line.strip_prefix('\t').unwrap_or(line).to_owned()
}

/// Leaves alone the lines that start within a raw string.
fn change_lines(text: &str, change: fn(&str) -> String) -> String {
    let mut tokens = lexer::tokenize(text, 0).into_iter().map(|lexeme| lexeme.span).peekable();
    let mut changed = String::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        while tokens.next_if(|token| token.end <= start).is_some() {}
        if tokens.peek().is_some_and(|token| token.start < start) {
            changed += line;
        } else {
            changed += &change(line);
        }
        start += line.len() as u32;
    }
    changed
}

/// Each section, and where it starts.
fn sections(script: &str) -> Vec<(Section, usize)> {
    let pieces = outline::pieces(script);
    let needs_file = |piece: &Piece| matches!(piece.first, Token::Import | Token::DeclaringFunc);
    let is_alike = |a: &Piece, b: &Piece| a.first == b.first || !(needs_file(a) || needs_file(b));

    let mut sections = vec![(Section::Header, 0)];
    let mut previous = Section::Header;
    let mut end_of_previous = 0;
    for run in pieces.chunk_by(is_alike) {
        let has_statement = run.iter().any(|piece| !piece.is_declaration());
        let section = if has_statement { Section::Statements } else { Section::Declarations };

        // Go has imports only at the top of a file.
        if section != previous || run[0].first == Token::Import {
            let gap = &script[end_of_previous..run[0].range.start];
            sections.push((section, end_of_previous + divide_comments(gap, previous)));
        }
        previous = section;
        end_of_previous = run[run.len() - 1].range.end;
    }
    sections
}

/// Where the comments in a `gap` between code stop belonging to the `previous` section.
fn divide_comments(gap: &str, previous: Section) -> usize {
    let tokens = Vec::from_iter(partial::tokens(gap));
    let mut blank_lines = tokens.windows(2).filter_map(|pair| match pair {
        [(Token::Newline, _), (Token::Newline, second)] => Some(second.end),
        _ => None,
    });
    if previous == Section::Header {
        return blank_lines.next_back().unwrap_or(0);
    }

    let line_break = tokens.iter().find(|(token, _)| *token == Token::Newline);
    blank_lines.next().or(line_break.map(|(_, range)| range.end)).unwrap_or(gap.len())
}
