//! Go's string and rune literals.

use std::io::Write;

use crate::unicode;
use gol_runtime::text::utf8;

/// The letter of each short escape, and the byte that it stands for.
const ESCAPES: [(u8, u8); 8] = [
    (b'a', 7),
    (b'b', 8),
    (b'f', 12),
    (b'n', 10),
    (b'r', 13),
    (b't', 9),
    (b'v', 11),
    (b'\\', b'\\'),
];

/// Which characters a literal shows as themselves. Numbered as in `strconv`'s gol source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Show {
    Printable,
    Ascii,
    Graphic,
}

impl Show {
    pub fn numbered(number: usize) -> Show {
        [Show::Printable, Show::Ascii, Show::Graphic][number]
    }

    fn shows(self, c: char) -> bool {
        match self {
            _ if c.is_ascii() => !c.is_ascii_control(),
            Show::Printable => unicode::is_print(c),
            Show::Ascii => false,
            Show::Graphic => unicode::is_graphic(c),
        }
    }
}

pub fn string(out: &mut Vec<u8>, text: &[u8], show: Show) {
    out.push(b'"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            escape(out, c, '"', show);
        }
        for byte in chunk.invalid() {
            _ = write!(out, "\\x{byte:02x}");
        }
    }
    out.push(b'"');
}

pub fn rune(out: &mut Vec<u8>, c: char, show: Show) {
    out.push(b'\'');
    escape(out, c, '\'', show);
    out.push(b'\'');
}

#[inline]
fn escape(out: &mut Vec<u8>, c: char, quote: char, show: Show) {
    let code = u32::from(c);
    if c == quote {
        out.extend_from_slice(&[b'\\', c as u8]);
    } else if c != '\\' && show.shows(c) {
        utf8::push(out, c);
    } else if let Some(&(letter, _)) = ESCAPES.iter().find(|&&(_, byte)| code == byte.into()) {
        out.extend_from_slice(&[b'\\', letter]);
    } else {
        _ = match code {
            ..0x80 => write!(out, "\\x{code:02x}"),
            0x80..0x1_0000 => write!(out, "\\u{code:04x}"),
            _ => write!(out, "\\U{code:08x}"),
        };
    }
}

pub fn can_backquote(text: &[u8]) -> bool {
    let needs_escape = |c: char| c == '`' || c == '\u{feff}' || c.is_ascii_control() && c != '\t';
    str::from_utf8(text).is_ok_and(|text| !text.contains(needs_escape))
}

/// One character of a literal: a byte escape need not be part of valid UTF-8.
#[derive(Clone, Copy)]
pub enum Unit {
    Byte(u8),
    Rune(char),
}

/// The first character of the inside of a literal that `quote` delimits, and its length there.
pub fn unquote_unit(text: &[u8], quote: u8) -> Option<(Unit, usize)> {
    let number = |range: std::ops::Range<usize>, radix: u32| {
        let mut digits = text.get(range)?.iter().map(|&byte| char::from(byte).to_digit(radix));
        digits.try_fold(0, |sum, digit| Some(sum * radix + digit?))
    };
    Some(match *text {
        [] | [b'\\'] => return None,
        [first @ (b'\'' | b'"'), ..] if first == quote => return None,
        [b'\\', b'x', ..] => (Unit::Byte(number(2..4, 16)? as u8), 4),
        [b'\\', b'0'..=b'7', ..] => (Unit::Byte(number(1..4, 8)?.try_into().ok()?), 4),
        [b'\\', b'u', ..] => (Unit::Rune(char::from_u32(number(2..6, 16)?)?), 6),
        [b'\\', b'U', ..] => (Unit::Rune(char::from_u32(number(2..10, 16)?)?), 10),
        [b'\\', mark @ (b'\'' | b'"'), ..] if mark == quote => (Unit::Byte(mark), 2),
        [b'\\', letter, ..] => {
            let &(_, byte) = ESCAPES.iter().find(|&&(known, _)| known == letter)?;
            (Unit::Byte(byte), 2)
        }
        [byte @ ..0x80, ..] => (Unit::Byte(byte), 1),
        _ => utf8::first(text).map(|(c, size)| (Unit::Rune(c), size))?,
    })
}

/// Appends the value of the literal that `text` starts with, and returns that literal's length.
pub fn unquote(out: &mut Vec<u8>, text: &[u8]) -> Option<usize> {
    let (&quote, inside) = text.split_first()?;
    if quote == b'`' {
        let end = memchr::memchr(b'`', inside)?;
        out.extend(inside[..end].iter().filter(|&&byte| byte != b'\r'));
        return Some(end + 2);
    }

    let mut at = 1;
    while *text.get(at)? != quote {
        let has_room = quote == b'"' || quote == b'\'' && at == 1;
        let (unit, size) =
            unquote_unit(&text[at..], quote).filter(|_| has_room && text[at] != b'\n')?;
        match unit {
            Unit::Byte(byte) => out.push(byte),
            Unit::Rune(c) => utf8::push(out, c),
        }
        at += size;
    }
    matches!(quote, b'"' | b'\'').then_some(at + 1)
}
