//! `//line file:line:column` and `/*line file:line:column*/`, whose column is optional.

use std::sync::Arc;

use crate::diagnostics::Diagnostic;
use crate::source::{LineDirective, SourceFile, Span};

/// The greatest line and column, as in Go. It leaves room to count on from them.
const MAX_NUMBER: u32 = 1 << 30;

/// Has `file` follow the line directives among its `comments`, and returns the mistakes in them.
pub(super) fn apply(file: &SourceFile, comments: &[Span]) -> Vec<Diagnostic> {
    let mut directives: Vec<LineDirective> = Vec::new();
    let mut errors = Vec::new();
    for &comment in comments {
        let previous = directives.last().map(|previous| &previous.file);
        match parse(file, comment, previous) {
            Ok(directive) => directives.extend(directive),
            Err(title) => errors.push(Diagnostic::new(comment, title)),
        }
    }
    if !directives.is_empty() {
        file.set_line_directives(directives);
    }
    errors
}

/// Yields nothing for a comment that is no directive. `previous` is the file that the last one named.
fn parse(
    file: &SourceFile,
    comment: Span,
    previous: Option<&Arc<str>>,
) -> Result<Option<LineDirective>, String> {
    let Some((text, start)) = contents(file, comment) else { return Ok(None) };
    let Some((rest, last)) = text.rsplit_once(':') else { return Ok(None) };

    // A file's name may have colons, so only a number before the last is taken for the line.
    let (name, line, column) = match rest.rsplit_once(':') {
        Some((name, line)) if is_number(line) && is_number(last) => {
            (name, number(line, "line")?, Some(number(last, "column")?))
        }
        _ => (rest, number(last, "line")?, None),
    };

    let file = match name {
        "" if column.is_some() => previous.cloned().unwrap_or_else(|| file.name.as_str().into()),
        "" => "??".into(),
        name => name.into(),
    };
    Ok(Some(LineDirective { start, file, line, column }))
}

/// What follows the word `line`, and the offset of the text that the directive speaks of.
fn contents(file: &SourceFile, comment: Span) -> Option<(&str, u32)> {
    let range = file.range(comment);
    let text = &file.text[range.clone()];
    if let Some(block) = text.strip_prefix("/*line ") {
        return Some((block.strip_suffix("*/")?, comment.end));
    }

    let starts_line = range.start == 0 || file.text[..range.start].ends_with('\n');
    let line = text.strip_prefix("//line ").filter(|_| starts_line)?;
    Some((line.strip_suffix('\r').unwrap_or(line), comment.end + 1))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, what: &str) -> Result<u32, String> {
    match text.parse() {
        Ok(number @ 1..=MAX_NUMBER) if is_number(text) => Ok(number),
        _ => Err(format!("invalid {what} number in line directive: {text}")),
    }
}
