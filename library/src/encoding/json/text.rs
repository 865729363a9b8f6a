//! JSON's strings and numbers, and the spacing of text that is known to be valid.

use crate::support::scratch::Scratch;
use gol_runtime::panic::Panic;
use std::borrow::Cow;
use std::io::Write;

use super::scan::skip_space;
use crate::strconv::float::{self, Width};
use gol_runtime::text::utf8;

/// The letter after a backslash, and the byte that it stands for.
const ESCAPES: [(u8, u8); 7] =
    [(b'"', b'"'), (b'\\', b'\\'), (b'b', 8), (b'f', 12), (b'n', 10), (b'r', 13), (b't', 9)];

pub fn quote(out: &mut Vec<u8>, mut text: &[u8], for_html: bool) {
    out.push(b'"');
    loop {
        let is_plain = |byte: &&u8| {
            matches!(byte, b' '..0x80) && !matches!(byte, b'"' | b'\\' | b'<' | b'>' | b'&')
        };
        let (plain, rest) = text.split_at(text.iter().take_while(is_plain).count());
        out.extend_from_slice(plain);
        let Some((c, size)) = utf8::first(rest) else { return out.push(b'"') };

        let invalid = size == 1 && !c.is_ascii();
        match ESCAPES.iter().find(|&&(_, byte)| c == byte.into()) {
            Some(&(letter, _)) => out.extend_from_slice(&[b'\\', letter]),
            None if invalid || c < ' ' || upsets_html(c) && (for_html || size > 1) => {
                escape(out, c)
            }
            None => out.extend_from_slice(&rest[..size]),
        }
        text = &rest[size..];
    }
}

fn upsets_html(c: char) -> bool {
    matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}')
}

fn escape(out: &mut Vec<u8>, c: char) {
    _ = write!(out, "\\u{:04x}", u32::from(c));
}

pub fn escape_html(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some((c, size)) = utf8::first(text) {
        if upsets_html(c) {
            escape(out, c)
        } else {
            out.extend_from_slice(&text[..size])
        }
        text = &text[size..];
    }
}

/// The value of a string literal. If the program has spoilt its escapes, it is some other text.
pub fn unquote(literal: &[u8]) -> Cow<'_, [u8]> {
    let mut text = &literal[1..literal.len() - 1];
    if !text.contains(&b'\\') && str::from_utf8(text).is_ok() {
        return text.into();
    }

    let unit = |text: &[u8]| {
        let digits = str::from_utf8(text.strip_prefix(b"\\u")?.get(..4)?).ok()?;
        u16::from_str_radix(digits, 16).ok()
    };

    let mut value = Vec::with_capacity(text.len());
    while let Some(first) = utf8::first(text) {
        let (c, size) = match *text {
            [b'\\', b'u', ..] => {
                // A surrogate pair is two escapes.
                let units = unit(text).into_iter().chain(text.get(6..).and_then(unit));
                let c = char::decode_utf16(units).next().and_then(Result::ok);
                c.map_or((char::REPLACEMENT_CHARACTER, 6), |c| (c, 6 * c.len_utf16()))
            }
            [b'\\', letter, ..] => {
                let escape = ESCAPES.iter().find(|&&(known, _)| known == letter);
                (escape.map_or(letter, |&(_, byte)| byte).into(), 2)
            }
            _ => first,
        };
        utf8::push(&mut value, c);
        text = text.get(size..).unwrap_or_default();
    }
    value.into()
}

/// Appends a finite number as JavaScript would write it.
pub fn number(out: &mut Vec<u8>, value: f64, width: Width) {
    let is_moderate = match width {
        Width::Single => (1e-6..1e21).contains(&(value.abs() as f32)),
        Width::Double => (1e-6..1e21).contains(&value.abs()),
    };
    float::format(out, value, if is_moderate || value == 0.0 { b'f' } else { b'e' }, None, width);
    // An exponent has no leading zero: `e-07` becomes `e-7`.
    if let [.., b'e', b'-', b'0', _] = out[..] {
        out.remove(out.len() - 2);
    }
}

/// Each string, number, keyword and punctuation mark of valid text.
fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip_space(text, end);
        end = start + 1;
        match text.get(start)? {
            b'"' => {
                while text[end] != b'"' {
                    end += if text[end] == b'\\' { 2 } else { 1 };
                }
                end += 1;
            }
            b'[' | b']' | b'{' | b'}' | b',' | b':' => {}
            _ => {
                let continues = |byte: &&u8| **byte > b' ' && !b",]}".contains(byte);
                end += text[end..].iter().take_while(continues).count();
            }
        }
        Some(&text[start..end])
    })
}

pub fn compact(out: &mut Vec<u8>, text: &[u8], for_html: bool) {
    for token in tokens(text) {
        if for_html { escape_html(out, token) } else { out.extend_from_slice(token) }
    }
}

/// White space at the end is kept.
pub fn indent(text: &[u8], prefix: &[u8], step: &[u8]) -> Result<Scratch, Panic> {
    let mut out = Scratch::take();
    let mut depth = 0;
    let mut previous = 0;
    for token in tokens(text) {
        let opened = matches!(previous, b'[' | b'{');
        let closes = matches!(token[0], b']' | b'}');
        depth = depth + usize::from(opened) - usize::from(closes);
        if opened != closes || previous == b',' {
            out.make_room(1 + prefix.len() + depth * step.len())?;
            out.push(b'\n');
            out.extend_from_slice(prefix);
            for _ in 0..depth {
                out.extend_from_slice(step);
            }
        } else if previous == b':' {
            out.push(b' ');
        }
        out.extend_from_slice(token);
        previous = token[0];
    }

    out.extend_from_slice(&text[text.trim_ascii_end().len()..]);
    Ok(out)
}
