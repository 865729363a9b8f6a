//! Splits text into tokens, and inserts Go's automatic semicolons.

use logos::{Lexer, Logos};
use unicode_general_category::{GeneralCategory, get_general_category};

use super::ast::BinaryOp;
use crate::source::Span;

/// A token and its place. An automatic semicolon has an empty span, at the end of the token before it.
#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub span: Span,
}

impl Lexeme {
    pub fn is_automatic_semicolon(self) -> bool {
        self.span.start == self.span.end
    }
}

/// Lexes `text`, which starts at the offset `base`. A mistake becomes a [`Token::Invalid`].
pub fn tokenize(text: &str, base: u32) -> Vec<Lexeme> {
    tokenize_with_directives(text, base, &mut Vec::new())
}

/// The same, and adds the comments that may be directives to `directives`.
pub fn tokenize_with_directives(text: &str, base: u32, directives: &mut Vec<Span>) -> Vec<Lexeme> {
    let mut lexemes = Vec::with_capacity(text.len() / 4);
    let mut lexer = Token::lexer(text);
    if text.starts_with("#!") {
        lexer.bump(line_length(text));
    }

    while let Some(token) = lexer.next() {
        let span = Span::new(base + lexer.span().start as u32, base + lexer.span().end as u32);
        match token.unwrap_or_else(Token::Invalid) {
            Token::Newline => end_line(&mut lexemes),
            Token::Comment if lexer.slice().starts_with("/*") && lexer.slice().contains('\n') => {
                end_line(&mut lexemes)
            }
            Token::Comment if may_be_directive(lexer.slice()) => directives.push(span),
            Token::Comment => {}
            token => lexemes.push(Lexeme { token, span }),
        }
    }
    end_line(&mut lexemes);
    lexemes
}

/// The length of the string literal with which `text` starts, if it does.
pub fn string_length(text: &str) -> Option<usize> {
    let (token, range) = Token::lexer(text).spanned().next()?;
    (token == Ok(Token::String)).then_some(range.end)
}

/// How much space and comment `text` starts with.
pub fn gap_length(text: &str) -> usize {
    let mut tokens = Token::lexer(text).spanned();
    let first = tokens.find(|(token, _)| !matches!(token, Ok(Token::Comment | Token::Newline)));
    first.map_or(text.len(), |(_, range)| range.start)
}

fn may_be_directive(comment: &str) -> bool {
    comment.starts_with("//go:")
        || comment.starts_with("//gol:")
        || comment[2..].starts_with("line ")
}

fn end_line(lexemes: &mut Vec<Lexeme>) {
    if let Some(last) = lexemes.last().filter(|last| last.token.can_end_statement()) {
        lexemes.push(Lexeme {
            token: Token::Semicolon,
            span: Span::new(last.span.end, last.span.end),
        });
    }
}

/// A script may end in a label, as a function's body may.
pub fn end_final_label(lexemes: &mut Vec<Lexeme>) {
    if let [.., before, name, colon] = lexemes[..]
        && [before.token, name.token, colon.token] == [Token::Semicolon, Token::Name, Token::Colon]
    {
        let span = Span::new(colon.span.end, colon.span.end);
        lexemes.push(Lexeme { token: Token::Semicolon, span });
    }
}

/// Why the text at a token cannot be parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    Character,
    UnterminatedString,
    UnterminatedRawString,
    UnterminatedRune,
    UnterminatedComment,
    TooManyBrackets,
    NotADeclaration,
}

/// Tokens of unbounded length and more than one state are finished by callbacks, since the code that
/// logos generates may recurse once for each change of state.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(error = Fault)]
#[logos(skip r"[ \t\r]+")]
#[rustfmt::skip]
pub enum Token {
    #[regex(r"[a-zA-Z_][a-zA-Z_0-9]*")]
    #[regex(r"([a-zA-Z_][a-zA-Z_0-9]*)?[^\x00-\x7f]", unicode_name)]
    Name,
    // These match malformed numbers too, so that `literal.rs` can say what is wrong with them.
    #[regex(r"((0[bBoO]|[0-9])[0-9_]*(\.[0-9_]*)?|\.[0-9][0-9_]*)([eEpP][+-]?[0-9_]*)?i?")]
    #[regex(r"0[xX][0-9a-fA-F_]*(\.[0-9a-fA-F_]*)?([pP][+-]?[0-9_]*)?i?")]
    Number,
    #[token("'", |lexer| quoted(lexer, b'\'', Fault::UnterminatedRune))]
    Rune,
    #[token("\"", |lexer| quoted(lexer, b'"', Fault::UnterminatedString))]
    #[token("`", |lexer| through(lexer, "`", Fault::UnterminatedRawString))]
    String,
    #[token("//", |lexer| lexer.bump(line_length(lexer.remainder())))]
    #[token("/*", |lexer| through(lexer, "*/", Fault::UnterminatedComment))]
    Comment,
    #[token("\n")] Newline,

    #[token("break")] Break,
    #[token("case")] Case,
    #[token("chan")] Chan,
    #[token("const")] Const,
    #[token("continue")] Continue,
    #[token("default")] Default,
    #[token("defer")] Defer,
    #[token("else")] Else,
    #[token("fallthrough")] Fallthrough,
    #[token("for")] For,
    #[token("func")] Func,
    #[token("go")] Go,
    #[token("goto")] Goto,
    #[token("if")] If,
    #[token("import")] Import,
    #[token("interface")] Interface,
    #[token("map")] Map,
    #[token("package")] Package,
    #[token("range")] Range,
    #[token("return")] Return,
    #[token("select")] Select,
    #[token("struct")] Struct,
    #[token("switch")] Switch,
    #[token("type")] Type,
    #[token("var")] Var,

    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("&")] Ampersand,
    #[token("|")] Bar,
    #[token("^")] Caret,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("<-")] Arrow,
    #[token("&&")] AndAnd,
    #[token("||")] OrOr,
    #[token("/", |_| BinaryOp::Div)]
    #[token("%", |_| BinaryOp::Rem)]
    #[token("<<", |_| BinaryOp::Shl)]
    #[token(">>", |_| BinaryOp::Shr)]
    #[token("&^", |_| BinaryOp::AndNot)]
    Multiplicative(BinaryOp),
    #[token("==", |_| BinaryOp::Eq)]
    #[token("!=", |_| BinaryOp::Ne)]
    #[token("<", |_| BinaryOp::Lt)]
    #[token("<=", |_| BinaryOp::Le)]
    #[token(">", |_| BinaryOp::Gt)]
    #[token(">=", |_| BinaryOp::Ge)]
    Comparison(BinaryOp),
    #[token("+=", |_| BinaryOp::Add)]
    #[token("-=", |_| BinaryOp::Sub)]
    #[token("*=", |_| BinaryOp::Mul)]
    #[token("/=", |_| BinaryOp::Div)]
    #[token("%=", |_| BinaryOp::Rem)]
    #[token("&=", |_| BinaryOp::And)]
    #[token("|=", |_| BinaryOp::Or)]
    #[token("^=", |_| BinaryOp::Xor)]
    #[token("<<=", |_| BinaryOp::Shl)]
    #[token(">>=", |_| BinaryOp::Shr)]
    #[token("&^=", |_| BinaryOp::AndNot)]
    OpAssign(BinaryOp),
    #[token("++", |_| BinaryOp::Add)]
    #[token("--", |_| BinaryOp::Sub)]
    IncDec(BinaryOp),
    #[token("=")] Assign,
    #[token(":=")] Define,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("...")] Ellipsis,

    // The roles that `stream.rs` finds.
    DeclaringFunc,
    OpenTypeParams,
    OpenResults,

    Invalid(Fault),
}

impl Token {
    pub fn opens(self) -> bool {
        matches!(self, Token::OpenParen | Token::OpenBracket | Token::OpenBrace)
    }

    pub fn closes(self) -> bool {
        matches!(self, Token::CloseParen | Token::CloseBracket | Token::CloseBrace)
    }

    pub fn starts_declaration(self) -> bool {
        matches!(self, Token::Func | Token::Type | Token::Var | Token::Const | Token::Import)
    }

    pub fn can_end_statement(self) -> bool {
        use Token::*;
        self.closes()
            || matches!(
                self,
                Name | Number | Rune | String | Break | Continue | Fallthrough | Return | IncDec(_)
            )
    }
}

fn line_length(text: &str) -> usize {
    memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())
}

/// Finishes a name that goes on beyond ASCII. Its characters are checked when it is interned.
fn unicode_name(lexer: &mut Lexer<Token>) {
    let rest = lexer.remainder();
    lexer.bump(
        rest.find(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(rest.len()),
    );
}

/// The first character that may not be in the name, and its offset.
pub fn foreign_character(name: &str) -> Option<(usize, char)> {
    use GeneralCategory::*;
    if name.is_ascii() {
        return None;
    }
    name.char_indices().filter(|(_, c)| !c.is_ascii()).find(|&(offset, c)| {
        match get_general_category(c) {
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => {
                false
            }
            DecimalNumber => offset == 0,
            _ => true,
        }
    })
}

/// Finishes a literal that has escapes and ends on its line.
fn quoted(lexer: &mut Lexer<Token>, quote: u8, unterminated: Fault) -> Result<(), Fault> {
    let rest = lexer.remainder().as_bytes();
    let mut escaped = false;
    let end = rest.iter().position(|&byte| {
        let ends = byte == b'\n' || (byte == quote && !escaped);
        escaped = byte == b'\\' && !escaped;
        ends
    });
    let closed = end.filter(|&end| rest[end] == quote);
    lexer.bump(closed.map_or(end.unwrap_or(rest.len()), |end| end + 1));
    closed.map(drop).ok_or(unterminated)
}

/// Finishes a token that runs through the next `closer`.
fn through(lexer: &mut Lexer<Token>, closer: &str, unterminated: Fault) -> Result<(), Fault> {
    let end = lexer.remainder().find(closer).map(|start| start + closer.len());
    lexer.bump(end.unwrap_or(lexer.remainder().len()));
    end.map(drop).ok_or(unterminated)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens' texts, with `;` for an automatic semicolon.
    fn split(text: &str) -> String {
        let texts = tokenize(text, 0)
            .into_iter()
            .map(|Lexeme { span, .. }| &text[span.start as usize..span.end as usize]);
        texts.map(|text| if text.is_empty() { ";" } else { text }).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn semicolons_follow_what_can_end_a_statement() {
        assert_eq!(split("a +\r\nb // c\n\nreturn\nx++\nf(\n)"), "a + b ; return ; x ++ ; f ( ) ;");
        assert_eq!(split("a /* */ b /*\n*/ c"), "a b ; c ;");
        assert_eq!(split("#!/bin/gol\ngo\nf"), "go f ;");
    }

    #[test]
    fn the_longest_token_wins() {
        assert_eq!(
            split("a&^=b<-c<<-d...1..2 x.y 0x1e+2 goé 世界1"),
            "a &^= b <- c << - d ... 1. .2 x . y 0x1e + 2 goé 世界1 ;"
        );
        assert_eq!(split(r#""\\" "\"//" '\'' `\`"#), r#""\\" "\"//" '\'' `\` ;"#);
    }

    #[test]
    fn tokens_are_in_order_and_on_character_boundaries() {
        let alphabet: Vec<char> = "a0x_.e+-<=&^/*\\\"'` \n\r(}é世\u{feff}#!".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let text: String =
                (0..random.usize(..16)).filter_map(|_| random.choice(&alphabet)).collect();
            let mut end = 0;
            for Lexeme { span, .. } in tokenize(&text, 0) {
                assert!(
                    end <= span.start && text.get(span.start as usize..span.end as usize).is_some(),
                    "{text:?}"
                );
                end = span.end;
            }
        }
    }
}
