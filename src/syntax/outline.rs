//! Divides a file into its top-level declarations and statements, by its tokens alone.

use std::ops::Range;

use super::lexer::{self, Lexeme, Token};
use super::partial;
use super::stream::Stream;

/// A declaration or statement at the top level.
pub struct Piece {
    /// From its first token through its last. Comments around it are left out.
    pub range: Range<usize>,
    /// A function's is [`Token::DeclaringFunc`].
    pub first: Token,
    /// The first name outside all brackets. That is a function's or method's own.
    pub name: Option<Range<usize>>,
}

impl Piece {
    fn new(lexemes: &[Lexeme]) -> Option<Piece> {
        let range =
            |first: &Lexeme, last: &Lexeme| first.span.start as usize..last.span.end as usize;
        let first = lexemes[0].token;

        let mut depth = 0;
        let name = lexemes.iter().find(|lexeme| {
            depth += i32::from(lexeme.token.opens()) - i32::from(lexeme.token.closes());
            depth == 0 && lexeme.token == Token::Name
        });
        let name = name.map(|name| range(name, name));
        (first != Token::Semicolon).then(|| Piece {
            range: range(&lexemes[0], &lexemes[lexemes.len() - 1]),
            first,
            name,
        })
    }

    pub fn is_declaration(&self) -> bool {
        self.first == Token::DeclaringFunc || opens_group(self.first)
    }

    pub fn is_method(&self, text: &str) -> bool {
        self.first == Token::DeclaringFunc
            && text[self.range.start + "func".len()..].trim_start().starts_with('(')
    }
}

/// A bracket that is never closed ends where no valid code could go on within it, so that a mistake
/// takes few of the following pieces with it.
pub fn pieces(text: &str) -> Vec<Piece> {
    let mut lexemes = lexer::tokenize(text, 0);
    let roles = Vec::from_iter(Stream::new(&lexemes, true).map(|(_, role, _)| role));
    for (lexeme, role) in lexemes.iter_mut().zip(roles) {
        if role == Token::DeclaringFunc {
            lexeme.token = role;
        }
    }

    let mut pieces = Vec::new();
    let mut rest = &lexemes[..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(length_of_piece(rest));
        pieces.extend(Piece::new(piece));
        rest = after;
    }
    pieces
}

/// The word after `package`, unless the file is a script.
pub fn package_name(text: &str) -> Option<&str> {
    let code = if text.starts_with("#!") { text.split_once('\n')?.1 } else { text };
    let mut tokens = partial::tokens(code);
    let mut next = || tokens.find(|(token, _)| !matches!(token, Token::Comment | Token::Newline));
    next().filter(|(token, _)| *token == Token::Package)?;
    Some(next().map_or("", |(_, name)| &code[name]))
}

pub fn declares_main(text: &str) -> bool {
    pieces(text).into_iter().any(|piece| {
        let is_function = piece.first == Token::DeclaringFunc && !piece.is_method(text);
        is_function && piece.name.is_some_and(|name| &text[name] == "main")
    })
}

/// Whether some function has no body. One whose result type ends in a brace is missed.
pub fn lacks_a_body(text: &str) -> bool {
    let mut functions =
        pieces(text).into_iter().filter(|piece| piece.first == Token::DeclaringFunc);
    functions.any(|function| !text[function.range].ends_with('}'))
}

#[derive(PartialEq, Eq)]
enum Bracket {
    Brace,
    /// The parenthesis after a keyword such as `var`.
    Group,
    /// One that holds no semicolon.
    Plain,
}

fn length_of_piece(lexemes: &[Lexeme]) -> usize {
    let mut open = Vec::new();
    let mut has_header = false;
    for (index, lexeme) in lexemes.iter().enumerate() {
        let previous = index.checked_sub(1).map(|previous| lexemes[previous].token);
        let next = lexemes.get(index + 1).map(|next| next.token);
        match lexeme.token {
            Token::DeclaringFunc if index > 0 => return index,
            Token::If | Token::For | Token::Switch => has_header |= open.is_empty(),
            Token::OpenBrace => open.push(Bracket::Brace),
            Token::OpenParen if previous.is_some_and(opens_group) => open.push(Bracket::Group),
            Token::OpenParen | Token::OpenBracket => open.push(Bracket::Plain),
            Token::CloseBrace => while open.pop().is_some_and(|inner| inner != Bracket::Brace) {},
            Token::CloseParen | Token::CloseBracket => {
                open.pop_if(|inner| *inner != Bracket::Brace);
            }
            Token::Semicolon => {
                while open.pop_if(|inner| *inner == Bracket::Plain).is_some() {}
                let is_in_header = has_header
                    && !lexeme.is_automatic_semicolon()
                    && !next.is_some_and(opens_group);
                if open.is_empty() && !is_in_header {
                    return index + 1;
                }
            }
            _ => {}
        }
    }
    lexemes.len()
}

fn opens_group(keyword: Token) -> bool {
    keyword.starts_declaration() && keyword != Token::Func
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        pieces(text).into_iter().map(|piece| &text[piece.range]).collect()
    }

    #[test]
    fn pieces_end_at_the_semicolons_of_the_top_level() {
        assert_eq!(
            split("#!gol\nvar (\na int\n) // c\n;for a; b; c {\nf()\n}; func f() {}; g()"),
            ["var (\na int\n)", "for a; b; c {\nf()\n};", "func f() {};", "g()"]
        );
    }

    #[test]
    fn an_open_bracket_takes_little_with_it() {
        assert_eq!(split("f(a\nb := 1"), ["f(a", "b := 1"]);
        assert_eq!(split("func f() {\ng(a,\n}\nb := 1"), ["func f() {\ng(a,\n}", "b := 1"]);
        assert_eq!(split("if a {\nb()\nfunc f() {}"), ["if a {\nb()", "func f() {}"]);
        assert_eq!(split("if a {\nb()\nfunc (T) m() {}"), ["if a {\nb()", "func (T) m() {}"]);
    }
}
