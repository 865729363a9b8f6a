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

/// The word, perhaps empty, with which some text ends.
#[derive(Debug, PartialEq, Eq)]
pub struct Word<'a> {
    pub start: usize,
    /// The operand that it is selected from: `a[i].f()` in `x = a[i].f().wo`.
    pub base: Option<&'a str>,
}

/// Nothing within a literal or a comment.
pub fn last_word(text: &str) -> Option<Word<'_>> {
    let start = match classify(text).last().filter(|(_, range)| range.end == text.len()) {
        Some((Class::Name | Class::Keyword, range)) => range.start,
        Some(_) => return None,
        None => text.len(),
    };

    let mut before: Vec<_> = tokens(&text[..start]).collect();
    let Some((_, dot)) = before.pop_if(|(token, _)| *token == Token::Dot) else {
        return Some(Word { start, base: None });
    };

    // Walk back from the dot, over whole brackets, for as long as the tokens make one operand.
    let mut depth = 0;
    let mut first = dot.start;
    let mut follows = Token::Dot;
    for (token, range) in before.into_iter().rev() {
        let ends_operand = token.closes() || matches!(token, Token::Name | Token::String);
        let continues = match token {
            _ if depth > 0 => true,
            Token::Dot => true,
            _ => ends_operand && (follows == Token::Dot || follows.opens()),
        };
        if !continues {
            break;
        }
        depth += i32::from(token.closes()) - i32::from(token.opens());
        first = range.start;
        follows = token;
    }
    Some(Word { start, base: Some(&text[first..dot.start]) })
}

fn tokens(text: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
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

    #[test]
    fn a_word_knows_what_it_is_selected_from() {
        let parts = |text| last_word(text).map(|word| (word.base, &text[word.start..]));
        assert_eq!(parts("x = a[i+1].f(2).wo"), Some((Some("a[i+1].f(2)"), "wo")));
        assert_eq!(parts("f(1, strings."), Some((Some("strings"), "")));
        assert_eq!(parts("return (*p).x"), Some((Some("(*p)"), "x")));
        assert_eq!(parts("a + go"), Some((None, "go")));
        assert_eq!(parts("f(\"a.b"), None);
    }
}
