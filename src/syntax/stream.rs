//! Feeds tokens to the parser, and marks the three whose role one token of lookahead cannot settle:
//!
//! - a `func` that starts a declaration, where a script could also start a function literal, or
//!   where a missing brace has left it inside other code;
//! - the `[` of `type T[P any] …`, as against that of `type T [N]E`;
//! - a `(` straight after the parameters of a function type, which opens results and never a conversion.

use super::MAX_BRACKETS;
use super::lexer::{Fault, Lexeme, Token};

pub struct Stream<'a> {
    lexemes: &'a [Lexeme],
    is_script: bool,
    /// Where parsing started, or was taken up again after an error.
    start: usize,
    next: usize,
    /// The brackets open before the current token, as indices of `lexemes`.
    open: Vec<usize>,
    /// The partner of the last closing bracket.
    last_closed: usize,
}

impl<'a> Stream<'a> {
    pub fn new(lexemes: &'a [Lexeme], is_script: bool) -> Stream<'a> {
        Stream { lexemes, is_script, start: 0, next: 0, open: Vec::new(), last_closed: 0 }
    }

    /// The token `distance` before the one that was given out last.
    pub fn behind(&self, distance: usize) -> Option<Lexeme> {
        self.next.checked_sub(distance + 1).map(|index| self.lexemes[index])
    }

    /// The innermost bracket around the token that was given out last.
    pub fn enclosing(&self) -> Option<Lexeme> {
        self.open.last().map(|&index| self.lexemes[index])
    }

    /// The tokens from that bracket on.
    pub fn since_enclosing(&self) -> &'a [Lexeme] {
        let bracket = self.open.last().map_or(self.next, |&index| index);
        &self.lexemes[bracket..self.next]
    }

    /// The token before the innermost open bracket.
    pub fn before_enclosing(&self) -> Option<Token> {
        Some(self.lexemes[self.open.last()?.checked_sub(1)?].token)
    }

    /// After an error, moves on to the next declaration that starts a line, and says if there is one.
    pub fn recover(&mut self, starts_line: impl Fn(Lexeme) -> bool) -> bool {
        while let Some(current) = self.behind(0) {
            let at_top_level = self.open.is_empty() || current.token == Token::Func;
            if self.next > self.start + 1
                && current.token.starts_declaration()
                && at_top_level
                && starts_line(current)
            {
                self.next -= 1;
                self.start = self.next;
                self.open.clear();
                return true;
            }
            if self.advance().is_none() {
                break;
            }
        }
        false
    }

    /// Steps to the next token, and returns its index.
    fn advance(&mut self) -> Option<usize> {
        let index = Some(self.next).filter(|&next| next < self.lexemes.len())?;
        if index > self.start {
            self.leave(index - 1);
        }
        self.next += 1;
        Some(index)
    }

    /// Keeps track of the brackets, as the token at `index` is left behind.
    fn leave(&mut self, index: usize) {
        let token = self.lexemes[index].token;
        if token.opens() {
            self.open.push(index);
        } else if token.closes() {
            self.last_closed = self.open.pop().unwrap_or(index);
        }
    }

    /// The token as the parser is to see it.
    fn role(&self, index: usize) -> Token {
        let token = self.lexemes[index].token;
        if !self.open.is_empty() && !token.opens() && !matches!(token, Token::Func) {
            return token;
        }

        let starts_item =
            self.open.is_empty() && (index == self.start || self.is(index - 1, Token::Semicolon));
        match token {
            Token::Invalid(_) => token,
            Token::Func if starts_item && (!self.is_script || self.declares(index)) => {
                Token::DeclaringFunc
            }
            Token::Func if self.is_stray_declaration(index) => Token::DeclaringFunc,
            Token::Package | Token::Semicolon => token,
            _ if starts_item && !self.is_script && !token.starts_declaration() => {
                Token::Invalid(Fault::NotADeclaration)
            }
            _ if self.open.len() >= MAX_BRACKETS && token.opens() => {
                Token::Invalid(Fault::TooManyBrackets)
            }
            Token::OpenBracket
                if self.follows_type_name(index) && self.opens_type_params(index) =>
            {
                Token::OpenTypeParams
            }
            Token::OpenParen
                if self.before(index, 1, Token::CloseParen)
                    && self.before(self.last_closed, 1, Token::Func) =>
            {
                Token::OpenResults
            }
            _ => token,
        }
    }

    fn is(&self, index: usize, token: Token) -> bool {
        self.lexemes.get(index).is_some_and(|lexeme| lexeme.token == token)
    }

    fn before(&self, index: usize, distance: usize, token: Token) -> bool {
        index >= distance && self.is(index - distance, token)
    }

    /// The index after the token at `index`, or after its partner if it opens a bracket.
    fn skip(&self, index: usize) -> usize {
        let mut depth = 0;
        let length = self.lexemes.iter().skip(index).position(|lexeme| {
            depth += i32::from(lexeme.token.opens()) - i32::from(lexeme.token.closes());
            depth <= 0
        });
        length.map_or(self.lexemes.len(), |length| index + length + 1)
    }

    /// Whether `func` is followed by a name, or by a receiver, a name and parameters. In
    /// `func(x int) List[int] {`, which starts a literal, none follow the brackets.
    fn declares(&self, func: usize) -> bool {
        if self.is(func + 1, Token::Name) {
            return true;
        }
        let name = self.skip(func + 1);
        let params =
            if self.is(name + 1, Token::OpenBracket) { self.skip(name + 1) } else { name + 1 };
        self.is(name, Token::Name) && self.is(params, Token::OpenParen)
    }

    /// Whether a `func` within other code looks like a declaration, and can be nothing else. A
    /// method's heading reads as the conversion `func(A) R(x)`, which is a statement only if called.
    fn is_stray_declaration(&self, func: usize) -> bool {
        if self.is(func + 1, Token::Name) {
            return self.is(func + 2, Token::OpenParen) || self.is(func + 2, Token::OpenBracket);
        }
        let starts_line = func > 0 && self.lexemes[func - 1].is_automatic_semicolon();
        starts_line
            && self.declares(func)
            && !self.is(self.skip(self.skip(func + 1) + 1), Token::OpenParen)
    }

    /// Whether the tokens before `index` are `type T`, or a `T` that starts a spec in `type ( … )`.
    fn follows_type_name(&self, index: usize) -> bool {
        let starts_grouped_spec = |&group: &usize| {
            self.before(group, 1, Token::Type)
                && (index == group + 2 || self.before(index, 2, Token::Semicolon))
        };
        self.before(index, 1, Token::Name)
            && (self.before(index, 2, Token::Type)
                || self.open.last().is_some_and(starts_grouped_spec))
    }

    /// `[P *C]` and `[P (C)]` are array lengths unless a comma or a type literal rules that out.
    fn opens_type_params(&self, bracket: usize) -> bool {
        if !self.is(bracket + 1, Token::Name) {
            return false;
        }
        let mut index = bracket + 2;
        if !self.is(index, Token::Star) && !self.is(index, Token::OpenParen) {
            return self.is(index, Token::Name)
                || self.is(index, Token::Comma)
                || self.starts_type_literal(index);
        }

        // In `[len([2]int{})]` the type literal is only the start of a value.
        if self.starts_type_literal(index) && !self.takes_value(index) {
            return true;
        }

        while self.lexemes.get(index).is_some_and(|lexeme| !lexeme.token.closes()) {
            if self.is(index, Token::Comma)
                || (self.is(index, Token::Bar) && self.starts_type_literal(index + 1))
            {
                return true;
            }
            index = self.skip(index);
        }
        false
    }

    /// Whether the parentheses at `index` hold a composite literal or a conversion.
    fn takes_value(&self, index: usize) -> bool {
        let inside = || {
            self.lexemes[index + 1..self.skip(index)]
                .windows(2)
                .map(|pair| (pair[0].token, pair[1].token))
        };
        self.is(index, Token::OpenParen)
            && inside().any(|pair| match pair {
                (before, Token::OpenBrace) => !matches!(before, Token::Struct | Token::Interface),
                pair => pair == (Token::CloseParen, Token::OpenParen),
            })
    }

    fn starts_type_literal(&self, index: usize) -> bool {
        use Token::*;
        let mut tokens = self.lexemes.iter().skip(index).map(|lexeme| lexeme.token);
        let first = tokens.find(|token| !matches!(token, Star | OpenParen));
        matches!(first, Some(OpenBracket | Struct | Interface | Func | Map | Chan | Arrow | Tilde))
    }
}

impl Iterator for Stream<'_> {
    type Item = (u32, Token, u32);

    fn next(&mut self) -> Option<Self::Item> {
        let index = self.advance()?;
        let span = self.lexemes[index].span;
        Some((span.start, self.role(index), span.end))
    }
}
