//! Checks JSON text, and lists its arrays and objects on a tape.
//!
//! The scanner can stop at the end of what has arrived and go on later, so a stream is read once.

use crate::strconv::quote::{self, Show};
use gol_runtime::heap::{Element, Layout};

const MAX_DEPTH: usize = 10_000;

/// An array or an object. Those inside it follow it on the tape.
#[derive(Clone, Copy)]
pub struct Container {
    pub end: usize,
    /// How many places on the tape it takes, its own included.
    pub span: u32,
    /// How many elements or members it has.
    pub count: u32,
}

// SAFETY: the layout has the type's size, and the type has no pointers.
unsafe impl Element for Container {
    const LAYOUT: Layout = Layout::bytes(size_of::<Container>());
}

pub enum Stop {
    /// More text may complete the value. If none comes, the error is in this context, if any.
    Incomplete(Option<&'static str>),
    /// The byte at this offset does not belong in this context.
    Invalid(usize, &'static str),
}

pub struct SyntaxError {
    pub message: String,
    pub offset: usize,
}

impl Stop {
    pub fn describe(&self, text: &[u8]) -> SyntaxError {
        let (byte, context, offset) = match *self {
            Stop::Invalid(at, context) => (text[at], context, at + 1),
            Stop::Incomplete(Some(context)) => (b' ', context, text.len()),
            Stop::Incomplete(None) => {
                return SyntaxError {
                    message: "unexpected end of JSON input".into(),
                    offset: text.len(),
                };
            }
        };

        let mut quoted = Vec::new();
        quote::rune(&mut quoted, byte.into(), Show::Printable);
        let message = format!("invalid character {} {context}", String::from_utf8_lossy(&quoted));
        SyntaxError { message, offset }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Expect {
    #[default]
    Value,
    FirstElement,
    FirstKey,
    Key,
    Colon,
    Separator,
}

#[derive(Default)]
pub struct Scanner {
    pub tape: Vec<Container>,
    /// The containers that are open, by place on the tape and opening bracket.
    open: Vec<(usize, u8)>,
    expect: Expect,
    /// Where the next token, or the one cut short, starts.
    at: usize,
    /// How far a string that was cut short has been checked.
    checked: usize,
}

/// The tape of a text that is exactly one value.
pub fn scan_whole(text: &[u8]) -> Result<Vec<Container>, SyntaxError> {
    let mut scanner = Scanner::default();
    let end = scanner.value(text, true).map_err(|stop| stop.describe(text))?;
    let at = skip_space(text, end);
    if at < text.len() {
        return Err(Stop::Invalid(at, "after top-level value").describe(text));
    }
    Ok(scanner.tape)
}

pub fn is_number(text: &[u8]) -> bool {
    number_end(text, 0).is_ok_and(|end| end == text.len())
}

#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = text.get(at) {
        at += 1;
    }
    at
}

impl Scanner {
    /// Forgets the last value, and keeps the memory.
    pub fn reset(&mut self) {
        self.tape.clear();
        self.open.clear();
        self.expect = Expect::Value;
        self.at = 0;
        self.checked = 0;
    }

    /// Finds the end of the first value. `text` extends that of the last call; `last` says that
    /// nothing will follow it.
    pub fn value(&mut self, text: &[u8], last: bool) -> Result<usize, Stop> {
        use Expect::*;
        while self.expect != Separator || !self.open.is_empty() {
            self.at = skip_space(text, self.at);
            let start = self.at;
            let byte = *text.get(self.at).ok_or(Stop::Incomplete(None))?;
            let invalid = |context| Err(Stop::Invalid(start, context));
            self.expect = match (self.expect, byte) {
                (FirstElement, b']') | (FirstKey, b'}') => self.close(),
                (Value | FirstElement, b'[' | b'{') if self.open.len() == MAX_DEPTH => {
                    return invalid("exceeded max depth");
                }
                (Value | FirstElement, b'[' | b'{') => {
                    self.open.push((self.tape.len(), byte));
                    self.tape.push(Container { end: 0, span: 0, count: 0 });
                    self.at += 1;
                    if byte == b'[' { FirstElement } else { FirstKey }
                }
                (Value | FirstElement, b'"') => {
                    self.string(text)?;
                    Separator
                }
                (Value | FirstElement, _) => {
                    let end = bare_end(text, start)?;
                    // More digits may yet arrive.
                    if end == text.len() && !last && text[end - 1].is_ascii_digit() {
                        return Err(Stop::Incomplete(None));
                    }
                    self.at = end;
                    Separator
                }
                (FirstKey | Key, b'"') => {
                    self.string(text)?;
                    Colon
                }
                (FirstKey | Key, _) => {
                    return invalid("looking for beginning of object key string");
                }
                (Colon, b':') => {
                    self.at += 1;
                    Value
                }
                (Colon, _) => return invalid("after object key"),
                (Separator, _) => self.separator(byte)?,
            };
        }
        Ok(self.at)
    }

    #[inline]
    fn separator(&mut self, byte: u8) -> Result<Expect, Stop> {
        let (index, bracket) = self.open[self.open.len() - 1];
        self.tape[index].count += 1;
        let next = match (bracket, byte) {
            (b'[', b']') | (b'{', b'}') => return Ok(self.close()),
            (b'[', b',') => Expect::Value,
            (b'[', _) => return Err(Stop::Invalid(self.at, "after array element")),
            (_, b',') => Expect::Key,
            _ => return Err(Stop::Invalid(self.at, "after object key:value pair")),
        };
        self.at += 1;
        Ok(next)
    }

    fn close(&mut self) -> Expect {
        let (index, _) = self.open.pop().expect("only an open container is closed");
        self.at += 1;
        self.tape[index].span = (self.tape.len() - index) as u32;
        self.tape[index].end = self.at;
        Expect::Separator
    }

    #[inline]
    fn string(&mut self, text: &[u8]) -> Result<(), Stop> {
        let mut at = self.checked.max(self.at + 1);
        loop {
            at += plain_len(&text[at..]);
            self.checked = at;
            at += match *text.get(at).ok_or(Stop::Incomplete(None))? {
                b'"' => break,
                b'\\' => escape_len(text, at)?,
                ..b' ' => return Err(Stop::Invalid(at, "in string literal")),
                _ => 1,
            };
        }
        self.at = at + 1;
        Ok(())
    }
}

/// How many bytes at the start of `text` are ASCII that stands for itself in a string.
#[inline]
pub fn plain_len(text: &[u8]) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let (words, tail) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        // A byte that is too small for a subtraction gets its top bit set, and disturbs only later ones.
        let word = u64::from_le_bytes(word);
        let equal = |byte| (word ^ each(byte)).wrapping_sub(each(1));
        let special =
            (word | word.wrapping_sub(each(b' ')) | equal(b'"') | equal(b'\\')) & each(0x80);
        if special != 0 {
            return 8 * index + special.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |&&byte: &&u8| matches!(byte, b' '..0x80) && byte != b'"' && byte != b'\\';
    8 * words.len() + tail.iter().take_while(is_plain).count()
}

/// The byte at `at`, which must pass `test`.
fn require(
    text: &[u8],
    at: usize,
    test: impl Fn(&u8) -> bool,
    context: &'static str,
) -> Result<u8, Stop> {
    match text.get(at) {
        Some(byte) if test(byte) => Ok(*byte),
        Some(_) => Err(Stop::Invalid(at, context)),
        None => Err(Stop::Incomplete(Some(context))),
    }
}

fn escape_len(text: &[u8], at: usize) -> Result<usize, Stop> {
    let is_escape = |byte: &u8| b"\"\\/bfnrtu".contains(byte);
    let letter = require(text, at + 1, is_escape, "in string escape code")?;
    if letter != b'u' {
        return Ok(2);
    }
    for digit in at + 2..at + 6 {
        require(text, digit, u8::is_ascii_hexdigit, "in \\u hexadecimal character escape")?;
    }
    Ok(6)
}

/// The end of the number or keyword at `start`.
#[inline]
fn bare_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    macro_rules! keyword {
        ($word:literal: $($letter:literal)*) => {
            &[$(($letter, concat!("in literal ", $word, " (expecting '", $letter, "')"))),*]
        };
    }
    let letters: &[(char, &str)] = match text[start] {
        b'-' | b'0'..=b'9' => return number_end(text, start),
        b't' => keyword!("true": 'r' 'u' 'e'),
        b'f' => keyword!("false": 'a' 'l' 's' 'e'),
        b'n' => keyword!("null": 'u' 'l' 'l'),
        _ => return Err(Stop::Invalid(start, "looking for beginning of value")),
    };
    letters.iter().try_fold(start + 1, |at, &(letter, context)| {
        require(text, at, |&byte| letter == byte.into(), context).map(|_| at + 1)
    })
}

#[inline]
fn number_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    let digits = |at: usize, context| {
        require(text, at, u8::is_ascii_digit, context)?;
        Ok(at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count())
    };

    let mut at = start + usize::from(text.get(start) == Some(&b'-'));
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits(at, "in numeric literal")? };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1, "after decimal point in numeric literal")?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        let signed = matches!(text.get(at + 1), Some(b'+' | b'-'));
        at = digits(at + 1 + usize::from(signed), "in exponent of numeric literal")?;
    }
    Ok(at)
}
