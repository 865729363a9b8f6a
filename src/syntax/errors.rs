//! Puts what stopped the parser into words.

use std::convert::Infallible;
use std::fmt::Display;

use lalrpop_util::ParseError;

use super::lexer::{Fault, Lexeme, Token, foreign_character};
use super::stream::Stream;
use super::{MAX_BRACKETS, foreign_syntax};
use crate::diagnostics::Diagnostic;
use crate::source::{SourceMap, Span};

pub const SAME_LINE_HINT: &str = "an opening brace goes on the same line as the code before it";

/// Deeper lines count as this deep, which bounds the work for each bracket.
const MAX_INDENTATION: usize = 200;

/// Explains `error`, at which `stream` has stopped.
pub fn explain(
    error: ParseError<u32, Token, Infallible>,
    stream: &Stream,
    sources: &SourceMap,
) -> Diagnostic {
    let (token, span, expected) = match error {
        ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
            (Some(token), Span::new(start, end), expected)
        }
        ParseError::ExtraToken { token: (start, token, end) } => {
            (Some(token), Span::new(start, end), Vec::new())
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (None, Span::new(location, location), expected)
        }
        ParseError::InvalidToken { location } => (None, Span::new(location, location), Vec::new()),
    };

    let expected = expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
    let stop = ParserState { stream, sources, span, expected };
    match token {
        Some(token) => {
            let error = stop.common_mistake(token).unwrap_or_else(|| stop.unexpected(token));
            let foreign_hint = foreign_syntax::hint(&stop.line()).map(str::to_owned);
            match token {
                Token::Invalid(Fault::NotADeclaration) if foreign_hint.is_some() => {
                    Diagnostic { hint: foreign_hint, ..error }
                }
                Token::Invalid(_) => error,
                _ => error.or_hint(foreign_hint),
            }
        }
        None => stop.early_end(),
    }
}

pub fn syntax_error(span: Span, message: impl Display) -> Diagnostic {
    Diagnostic::new(span, format!("syntax error: {message}"))
}

pub fn brace_on_next_line(brace: Span) -> Diagnostic {
    syntax_error(brace, "unexpected semicolon or newline before {").with_hint(SAME_LINE_HINT)
}

pub fn invalid_character(offset: u32, character: char) -> Diagnostic {
    let span = Span::new(offset, offset + character.len_utf8() as u32);
    let error = Diagnostic::new(
        span,
        format!("invalid character U+{:04X} {character:?}", u32::from(character)),
    );
    match character {
        '“' | '”' | '‘' | '’' => error.with_hint("Go's quotes are straight: \" and '"),
        '\u{a0}' => error.with_hint("this is a no-break space; replace it with an ordinary one"),
        '?' => error.with_hint("Go has no ?: operator; use an if statement"),
        '#' => error.with_hint("a comment starts with //"),
        _ => error,
    }
}

/// The state in which the parser stopped.
struct ParserState<'a> {
    stream: &'a Stream<'a>,
    sources: &'a SourceMap,
    span: Span,
    /// The terminals that could have come, by their names in the grammar.
    expected: Vec<&'a str>,
}

impl ParserState<'_> {
    fn common_mistake(&self, token: Token) -> Option<Diagnostic> {
        let span = self.span;
        let text = self.sources.text(self.span);
        let previous = self.stream.behind(1);
        let after_newline = previous.is_some_and(Lexeme::is_automatic_semicolon);
        Some(match (previous.map(|previous| previous.token), token) {
            (_, Token::Invalid(fault)) => self.fault(fault),
            (_, Token::Name) if let Some((offset, character)) = foreign_character(text) => {
                invalid_character(span.start + offset as u32, character)
            }
            (_, Token::OpenBrace) if after_newline => brace_on_next_line(span),
            (_, Token::Else) if after_newline => {
                syntax_error(span, "unexpected semicolon or newline before else")
                    .with_hint("else goes on the same line as the closing brace")
            }
            (Some(Token::Colon), Token::Case | Token::Default)
                if self.expects("return") && self.stream.behind(2)?.token == Token::Name =>
            {
                syntax_error(self.stream.behind(2)?.span, "missing statement after label")
            }
            (Some(Token::Else), _) => {
                syntax_error(span, "else must be followed by if or statement block")
            }
            (Some(Token::If | Token::Switch | Token::For), Token::Var) => {
                let keyword = self.sources.text(previous?.span);
                syntax_error(
                    span,
                    format_args!("var declaration not allowed in {keyword} initializer"),
                )
                .with_hint("declare the variable with :=")
            }
            (_, Token::DeclaringFunc) => self.stray_declaration(),
            (_, Token::Semicolon) if text.is_empty() && self.expects(",") && !self.expects("=") => {
                let closer = [")", "]", "}"].into_iter().find(|closer| self.expects(closer))?;
                let list = if closer == "}" { "composite literal" } else { "list" };
                syntax_error(
                    span,
                    format_args!(
                        "unexpected newline in {list}; possibly missing comma or {closer}"
                    ),
                )
            }
            _ => return None,
        })
    }

    fn stray_declaration(&self) -> Diagnostic {
        let error = syntax_error(self.span, "function is declared inside other code");
        match self.stream.before_enclosing() {
            Some(Token::Struct) => {
                error.with_hint("a method is declared outside its type: `func (t T) name() { … }`")
            }
            Some(Token::Interface) => error.with_hint("an interface lists methods without `func`"),
            _ => self
                .point_at_bracket(error, "is this closed?")
                .with_hint("a local function is written `name := func(…) { … }`"),
        }
    }

    fn fault(&self, fault: Fault) -> Diagnostic {
        let span = self.span;
        let text = self.sources.text(self.span);
        let unterminated = |what| Diagnostic::new(span, format!("{what} not terminated"));
        match fault {
            Fault::Character => invalid_character(span.start, text.chars().next().unwrap_or_default()),
            Fault::UnterminatedString => {
                unterminated("string").with_hint("a string that spans lines goes between back quotes")
            }
            Fault::UnterminatedRawString => unterminated("raw string"),
            Fault::UnterminatedRune => unterminated("rune literal"),
            Fault::UnterminatedComment => unterminated("comment"),
            Fault::TooManyBrackets => {
                Diagnostic::new(span, format!("nested too deeply: the limit is {MAX_BRACKETS} brackets"))
            }
            Fault::NotADeclaration => match text {
                "{" => brace_on_next_line(span),
                ")" | "]" | "}" => syntax_error(span, format_args!("unexpected {text}, which closes nothing")),
                _ => syntax_error(span, "non-declaration statement outside function body")
                    .with_hint("only a script, which has no package clause, has statements at the top level"),
            },
        }
    }

    fn unexpected(&self, token: Token) -> Diagnostic {
        let text = self.sources.text(self.span);
        let shown = text.chars().take_while(|&c| c != '\n').take(40).collect::<String>();
        let found = match token {
            Token::Name => format!("name {shown}"),
            Token::Number | Token::Rune | Token::String => format!("literal {shown}"),
            Token::Semicolon if text.is_empty() => "newline".to_owned(),
            Token::Semicolon => "semicolon".to_owned(),
            Token::Comma => "comma".to_owned(),
            _ if text.starts_with(char::is_alphabetic) => format!("keyword {text}"),
            _ => shown,
        };

        let error =
            syntax_error(self.span, format_args!("unexpected {found}{}", self.expectation()));
        if found == "newline" && self.expects("{") && !self.expects("number") {
            return error.with_hint(SAME_LINE_HINT);
        }
        if self.stream.before_enclosing() == Some(Token::Struct) {
            return error.with_hint("a struct has one `name Type` on each line, and no commas");
        }

        let bracket = self.stream.enclosing().map_or("", |bracket| self.sources.text(bracket.span));
        if token.closes() && !matches!((bracket, text), ("(", ")") | ("[", "]") | ("{", "}")) {
            return self.point_at_bracket(error, "this is still open");
        }
        error
    }

    fn early_end(&self) -> Diagnostic {
        let error =
            syntax_error(self.span, format_args!("unexpected end of file{}", self.expectation()));
        self.point_at_bracket(error, "this is never closed")
    }

    fn point_at_bracket(&self, error: Diagnostic, label: &str) -> Diagnostic {
        match self.misaligned_bracket().or(self.stream.enclosing()) {
            Some(bracket) => error.with_secondary(bracket.span, label),
            None => error,
        }
    }

    /// A brace that lacks its partner takes that of the one around it, which is indented less.
    fn misaligned_bracket(&self) -> Option<Lexeme> {
        let file = self.sources.file(self.span)?;
        let indentation = |lexeme: &Lexeme| {
            let start = file.range(lexeme.span).start;
            let column = file.position(lexeme.span.start).column as usize;
            let before = file.text[start + 1 - column..start].bytes().take(MAX_INDENTATION);
            before.take_while(u8::is_ascii_whitespace).count()
        };

        let mut open = Vec::new();
        self.stream.since_enclosing().iter().find_map(|lexeme| {
            if lexeme.token.opens() {
                open.push(lexeme);
            }
            let opener = open.pop_if(|_| lexeme.token.closes())?;
            let is_misaligned = indentation(lexeme) < indentation(opener);
            (is_misaligned && lexeme.token == Token::CloseBrace).then_some(*opener)
        })
    }

    /// The tokens of the line on which the parser stopped, through that one.
    fn line(&self) -> Vec<&str> {
        let line = |span| self.sources.position(span).line;
        let mut tokens: Vec<&str> = (0..)
            .map_while(|distance| self.stream.behind(distance))
            .take_while(|lexeme| line(lexeme.span) == line(self.span))
            .map(|lexeme| self.sources.text(lexeme.span))
            .collect();
        tokens.reverse();
        tokens
    }

    fn expects(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    /// Whether an `if`, `for` or `switch` on this line still waits for its brace.
    fn in_header(&self) -> bool {
        (1..)
            .map_while(|distance| self.stream.behind(distance))
            .take_while(|lexeme| {
                lexeme.token != Token::OpenBrace && !lexeme.is_automatic_semicolon()
            })
            .any(|lexeme| matches!(lexeme.token, Token::If | Token::For | Token::Switch))
    }

    /// Sums up the expected terminals, leaving out those that would only make the last operand longer.
    fn expectation(&self) -> String {
        if self.expects(";")
            && !self.expects("name")
            && !self.in_header()
            && self.expected.len() > 1
        {
            return " at end of statement".to_owned();
        }

        let closers = [("}", "}"), (")", ")"), ("]", "]")];
        let leading: &[(&str, &str)] = if self.expects("return") {
            &[("return", "statement")]
        } else if self.expects("number") {
            &[("number", "expression")]
        } else if self.expects("map") {
            &[("map", "type"), ("=", "=")]
        } else if self.expects("&&") && self.expects(";") {
            &[("{", "{")]
        } else if self.expects("&&") {
            &[("=", "="), (":=", ":="), (",", "comma"), (":", ":")]
        } else {
            &[
                ("name", "name"),
                ("string", "string"),
                ("case", "case"),
                ("default", "default"),
                ("chan", "chan"),
                ("(", "("),
                ("[", "["),
                ("{", "{"),
                (",", "comma"),
                (":", ":"),
                (";", "newline"),
            ]
        };

        let words = leading.iter().chain(&closers).filter(|(terminal, _)| self.expects(terminal));
        match words.map(|&(_, word)| word).collect::<Vec<_>>().join(" or ") {
            words if words.is_empty() && self.expects("{") => ", expected {".to_owned(),
            words if words.is_empty() => words,
            words => format!(", expected {words}"),
        }
    }
}
