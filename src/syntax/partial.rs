//! What the lexer can tell of text that is still being typed.

use std::ops::Range;

use logos::Logos;

use super::lexer::{Fault, Token};

/// Judges whether an entry is whole, as lines are added to it. Each line is lexed once.
#[derive(Default)]
pub struct Progress {
    /// Where the text that has not been judged begins.
    judged: usize,
    open_brackets: usize,
    last: Option<Token>,
}

impl Progress {
    /// Whether a line break after `text` would end a statement outside all brackets, or nothing that
    /// follows could mend it. `text` is what it was last time, and more lines.
    pub fn is_complete(&mut self, text: &str) -> bool {
        let start = self.judged;
        for (token, range) in tokens(&text[start..]) {
            match token {
                Token::Invalid(Fault::UnterminatedRawString | Fault::UnterminatedComment) => {
                    return false;
                }
                Token::Invalid(_) => return true,
                _ if token.closes() && self.open_brackets == 0 => return true,
                Token::Comment | Token::Newline => {}
                _ => {
                    self.open_brackets += usize::from(token.opens());
                    self.open_brackets -= usize::from(token.closes());
                    self.last = Some(token);
                }
            }
            self.judged = start + range.end;
        }
        self.open_brackets == 0
            && self.last.is_none_or(|last| last == Token::Semicolon || last.can_end_statement())
    }
}

/// What an entry begins with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// It has no token.
    Nothing,
    /// A package clause, and nothing after it.
    LonePackage,
    Declaration,
    Other,
}

pub fn opening(text: &str) -> Opening {
    let is_code =
        |token: &Token| !matches!(token, Token::Comment | Token::Newline | Token::Semicolon);
    let first: Vec<Token> = tokens(text).map(|(token, _)| token).filter(is_code).take(3).collect();
    match first[..] {
        [] => Opening::Nothing,
        [Token::Package, Token::Name] => Opening::LonePackage,
        [first, ..] if first.starts_declaration() => Opening::Declaration,
        _ => Opening::Other,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Keyword,
    Name,
    Number,
    Text,
    Comment,
}

/// The tokens that are no punctuation.
pub fn classify(text: &str) -> impl Iterator<Item = (Class, Range<usize>)> {
    use Fault::*;
    tokens(text).filter_map(|(token, range)| {
        let class = match token {
            Token::Name => Class::Name,
            Token::Number => Class::Number,
            Token::Comment | Token::Invalid(UnterminatedComment) => Class::Comment,
            Token::String
            | Token::Rune
            | Token::Invalid(UnterminatedString | UnterminatedRawString | UnterminatedRune) => {
                Class::Text
            }
            _ if text[range.clone()].starts_with(char::is_alphabetic) => Class::Keyword,
            _ => return None,
        };
        Some((class, range))
    })
}

/// Where the word starts, perhaps empty, with which `text` ends. Nothing within a literal or a comment.
pub fn last_word(text: &str) -> Option<usize> {
    match classify(text).last().filter(|(_, range)| range.end == text.len()) {
        Some((Class::Name | Class::Keyword, range)) => Some(range.start),
        Some(_) => None,
        None => Some(text.len()),
    }
}

/// The string within which `text` ends, if it does, from its quote on.
pub fn open_string(text: &str) -> Option<&str> {
    use Fault::*;
    let (token, range) = tokens(text).last()?;
    matches!(token, Token::Invalid(UnterminatedString | UnterminatedRawString))
        .then(|| &text[range])
}

/// All of them, with comments and line breaks, and no automatic semicolons.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
    Token::lexer(text).spanned().map(|(token, range)| (token.unwrap_or_else(Token::Invalid), range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_ends_where_a_semicolon_would_stand() {
        let whole = ["", "x++", "f(\n1,\n)", "\"{\" // (", "a)", "s := \"a", "`\n{\n`", "a /*\n*/"];
        for text in whole {
            let mut progress = Progress::default();
            let mut ends = text.match_indices('\n').map(|(at, _)| at + 1);
            assert!(ends.all(|end| !progress.is_complete(&text[..end])), "{text:?}");
            assert!(progress.is_complete(text), "{text:?}");
        }
        for text in ["x +", "if x {", "a.", "f(g()", "x := // }", "outer:"] {
            assert!(!Progress::default().is_complete(text), "{text:?}");
        }
    }
}
