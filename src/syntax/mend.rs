//! Makes half-typed source parse, so that the checker can answer questions about it.
//!
//! A piece of the top level that has an error is cut short, there or at the cursor, and its brackets are
//! closed. What follows a place has no bearing on the names at that place, so little is lost. All that is
//! kept stays at its line and column.

use super::lexer::{self, Token};
use super::{NodeIds, outline, parse};
use crate::source::SourceMap;

/// What a construct may lack before the next closing bracket: the body of an `if`, the call after a
/// `defer`, the colon of a `case`, an operand, or the rest of a header.
const FILLERS: [&str; 8] = ["", "{}", "()", ":", " _", ";{}", ";_{}", ";;{}"];

/// Each repair parses its piece again, so these bound the work.
const MAX_BLANKED_LINES: usize = 10;
const MAX_OPEN_BRACKETS: usize = 50;

pub struct Mended {
    pub text: String,
    /// Where the cursor is now.
    pub cursor: usize,
}

/// What lies before the `cursor` on its line is kept, if there is any way.
pub fn mend(text: &str, cursor: usize) -> Mended {
    if first_error(text).is_none() {
        return Mended { text: text.to_owned(), cursor };
    }

    let is_script = outline::package_name(text).is_none();
    let mut mended = Mended { text: String::new(), cursor };
    let mut done = 0;
    for (index, piece) in outline::pieces(text).into_iter().enumerate() {
        // A brace too many leaves the rest of a function's statements outside it.
        let is_in_place = match piece.first {
            Token::Package => index == 0,
            _ => is_script || piece.is_declaration(),
        };
        let range = piece.range;
        let piece = &text[range.clone()];
        let within = cursor.checked_sub(range.start).filter(|&at| 0 < at && at <= piece.len());

        let kept = is_in_place.then(|| mend_piece(piece, within)).flatten().unwrap_or_default();
        let lost_lines = piece.matches('\n').count() - kept.matches('\n').count();
        mended.text.extend([&text[done..range.start], &kept, &"\n".repeat(lost_lines)]);

        done = range.end;
        if cursor > done {
            mended.cursor = mended.text.len() + (cursor - done);
        }
    }
    mended.text += &text[done..];
    mended
}

fn mend_piece(piece: &str, cursor: Option<usize>) -> Option<String> {
    let Some(error) = first_error(piece) else { return Some(piece.to_owned()) };
    let before_error = &piece[..piece.floor_char_boundary(error)];
    let earlier_lines = &piece[..start_of_line(piece, before_error.len())];
    cursor
        .and_then(|cursor| closed(&without_mistakes(&piece[..cursor])))
        .or_else(|| closed(before_error))
        .or_else(|| closed(earlier_lines))
}

/// Blanks the lines that have errors, but for the last.
fn without_mistakes(text: &str) -> String {
    let mut text = text.to_owned();
    let last_line = start_of_line(&text, text.len());
    for _ in 0..MAX_BLANKED_LINES {
        let Some(error) = first_error(&text).filter(|&error| error < last_line) else { break };
        let start = start_of_line(&text, error);
        let end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        text.replace_range(start..end, &blanked(&text[start..end]));
    }
    text
}

/// Spaces, and the braces that have their partners on other lines.
fn blanked(line: &str) -> String {
    let mut unmatched: Vec<(usize, char)> = Vec::new();
    for lexeme in lexer::tokenize(line, 0) {
        let offset = lexeme.span.start as usize;
        if lexeme.token == Token::OpenBrace {
            unmatched.push((offset, '{'));
        } else if lexeme.token == Token::CloseBrace
            && unmatched.pop_if(|(_, brace)| *brace == '{').is_none()
        {
            unmatched.push((offset, '}'));
        }
    }

    // In `} else if … {` the two cancel out.
    if let [(_, '}'), (_, '{')] = unmatched[..] {
        unmatched.clear();
    }
    let mut blank = vec![' '; line.len()];
    for (offset, brace) in unmatched {
        blank[offset] = brace;
    }
    String::from_iter(blank)
}

/// `start` with an ending that makes it whole. The parser says which filler fits.
fn closed(start: &str) -> Option<String> {
    let lexemes = lexer::tokenize(start, 0);
    let mut closers = Vec::new();
    for lexeme in &lexemes {
        match lexeme.token {
            Token::OpenParen => closers.push(')'),
            Token::OpenBracket => closers.push(']'),
            Token::OpenBrace => closers.push('}'),
            token if token.closes() => _ = closers.pop(),
            _ => {}
        }
    }
    if closers.len() > MAX_OPEN_BRACKETS {
        return None;
    }

    // A comment at the end would swallow the ending.
    let end = lexemes.last().map_or(0, |last| last.span.end as usize);
    let mut text = start[..end].to_owned();
    for closer in closers.into_iter().rev() {
        text = FILLERS
            .iter()
            .map(|filler| format!("{text}{filler}{closer}"))
            .find(|text| can_go_on(text))?;
    }
    FILLERS.iter().map(|filler| format!("{text}{filler}")).find(|text| first_error(text).is_none())
}

/// The parser stops at a character that Go lacks, before it judges what is unfinished, as `go func() {}` is.
fn can_go_on(start: &str) -> bool {
    first_error(&format!("{start}@")) == Some(start.len())
}

fn first_error(text: &str) -> Option<usize> {
    let mut sources = SourceMap::new();
    let span = sources.add("", text.to_owned());
    let errors = parse(&sources, span, true, &mut NodeIds::default()).err()?;
    Some(errors[0].span.start.saturating_sub(span.start) as usize)
}

fn start_of_line(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |newline| newline + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `‸` is the cursor.
    fn mended(text: &str) -> String {
        let Mended { mut text, cursor } = mend(&text.replace('‸', ""), text.find('‸').unwrap());
        text.insert(cursor, '‸');
        text
    }

    #[test]
    fn the_piece_with_the_cursor_ends_there() {
        for (start, ending) in [
            ("f(a, []T{{b‸", "}})"),
            ("if a.b‸", "{}"),
            ("if x := a‸", ";_{}"),
            ("for i := 0; i < n‸", ";{}"),
            ("func f() {\n\tdefer a.b‸", "()}"),
            ("go func() {\n\tswitch {\n\tcase a‸", ":}}()"),
        ] {
            assert_eq!(mended(start), format!("{start}{ending}"));
        }
    }

    #[test]
    fn other_mistakes_move_no_line() {
        assert_eq!(
            mended("package p\nfunc f() {}\n\tg()\n}\nvar x‸ T"),
            "package p\nfunc f() {}\n\t\n\nvar x‸ T"
        );
        assert_eq!(mended("x := f(1 2,\n3)\nx‸"), "x := f(1)\n\nx‸");
        assert_eq!(
            mended("for {\n\tif + {\n\t\ta‸ )\n\t}\n}\nb"),
            "for {\n      {\n\t\ta‸}}\n\n\nb"
        );
    }
}
