//! One verb with its flags, width and precision, and how it formats numbers and strings.

use std::io::Write;

use crate::strconv::float::{self, Width};
use crate::strconv::integer::Digits;
use crate::strconv::quote::{self, Show};
use crate::unicode;
use gol_runtime::text::utf8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Spec {
    pub width: u32,
    pub precision: u32,
    pub verb: char,
    pub has_width: bool,
    pub has_precision: bool,
    pub plus: bool,
    pub minus: bool,
    pub sharp: bool,
    pub space: bool,
    pub zero: bool,
    /// `%+v`, in place of `plus`.
    pub field_names: bool,
    /// `%#v`, in place of `sharp`.
    pub go_syntax: bool,
}

gol_runtime::twins! {
    Spec is "fmt.spec" {
        width, precision, verb, has_width, has_precision, plus, minus, sharp, space, zero,
        field_names, go_syntax,
    }
}

impl Spec {
    pub fn plain() -> Spec {
        Spec { verb: 'v', ..Spec::default() }
    }

    pub fn with_verb(self, verb: char) -> Spec {
        Spec { verb, ..self }
    }

    pub fn suits_text(&self) -> bool {
        matches!(self.verb, 'v' | 's' | 'q' | 'x' | 'X')
    }

    pub fn suits_integer(&self) -> bool {
        matches!(self.verb, 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U')
    }

    pub fn suits_float(&self) -> bool {
        matches!(self.verb, 'v' | 'b' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'x' | 'X')
    }

    fn precision(&self) -> Option<usize> {
        self.has_precision.then_some(self.precision as usize)
    }

    /// Appends text, padded to the width.
    #[inline]
    pub fn word(&self, out: &mut Vec<u8>, text: &[u8]) {
        let start = out.len();
        out.extend_from_slice(text);
        self.pad(out, start, self.zero);
    }

    /// Pads what was appended since `start`.
    #[inline]
    fn pad(&self, out: &mut Vec<u8>, start: usize, zeros: bool) {
        if self.width > 0 {
            let missing = (self.width as usize).saturating_sub(utf8::count(&out[start..]));
            let at = if self.minus { out.len() } else { start };
            insert(out, at, if zeros && !self.minus { b'0' } else { b' ' }, missing);
        }
    }

    #[inline]
    pub fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let start = out.len();
        let shortened = || match self.precision() {
            Some(runes) => &text[..utf8::runes(text).take(runes).map(|(_, size)| size).sum()],
            None => text,
        };
        match self.verb {
            'x' | 'X' => self.hex_bytes(out, text),
            'q' if self.sharp && quote::can_backquote(shortened()) => {
                out.push(b'`');
                out.extend_from_slice(shortened());
                out.push(b'`');
            }
            'q' => quote::string(out, shortened(), self.show()),
            'v' if self.go_syntax => quote::string(out, shortened(), self.show()),
            _ => out.extend_from_slice(shortened()),
        }
        self.pad(out, start, self.zero);
    }

    fn show(&self) -> Show {
        if self.plus { Show::Ascii } else { Show::Printable }
    }

    fn hex_bytes(&self, out: &mut Vec<u8>, bytes: &[u8]) {
        let digits = if self.verb == 'x' { b"0123456789abcdef" } else { b"0123456789ABCDEF" };
        for (index, &byte) in bytes.iter().take(self.precision().unwrap_or(usize::MAX)).enumerate()
        {
            if self.space && index > 0 {
                out.push(b' ');
            }
            if self.sharp && (self.space || index == 0) {
                out.extend_from_slice(&[b'0', self.verb as u8]);
            }
            out.extend_from_slice(&[
                digits[usize::from(byte >> 4)],
                digits[usize::from(byte & 15)],
            ]);
        }
    }

    /// `bits` is the number, extended to 64 bits as `signed` says.
    #[inline]
    pub fn integer(&self, out: &mut Vec<u8>, bits: u64, signed: bool) {
        match self.verb {
            'c' | 'q' | 'U' => self.character(out, bits),
            'v' if self.go_syntax && !signed => self.address(out, bits, true),
            _ if signed && (bits as i64) < 0 => self.number(out, bits.wrapping_neg(), true),
            _ => self.number(out, bits, false),
        }
    }

    pub fn address(&self, out: &mut Vec<u8>, address: u64, prefixed: bool) {
        Spec { verb: 'x', sharp: prefixed, ..*self }.number(out, address, false);
    }

    /// Appends a sign, a prefix, zeros and digits, in that order.
    fn number(&self, out: &mut Vec<u8>, magnitude: u64, negative: bool) {
        let start = out.len();
        if magnitude == 0 && self.precision() == Some(0) {
            return self.pad(out, start, false);
        }

        let base = match self.verb {
            'b' => 2,
            'o' | 'O' => 8,
            'x' | 'X' => 16,
            _ => 10,
        };
        let mut buffer = Digits::default();
        let digits = buffer.unsigned(magnitude, base);

        out.extend(self.sign(negative));
        let zero_filled = if self.zero && !self.minus { self.width as usize } else { 0 };
        let least = self.precision().unwrap_or(zero_filled.saturating_sub(out.len() - start));
        let zeros = least.saturating_sub(digits.len());

        if self.verb == 'O' {
            out.extend_from_slice(b"0o");
        }
        match base {
            2 | 16 if self.sharp => out.extend_from_slice(&[b'0', self.verb as u8]),
            8 if self.sharp && zeros == 0 && magnitude != 0 => out.push(b'0'),
            _ => {}
        }

        out.resize(out.len() + zeros, b'0');
        out.extend_from_slice(digits);
        if self.verb == 'X' {
            out[start..].make_ascii_uppercase();
        }
        self.pad(out, start, false);
    }

    fn sign(&self, negative: bool) -> Option<u8> {
        if negative {
            Some(b'-')
        } else if self.plus {
            Some(b'+')
        } else {
            self.space.then_some(b' ')
        }
    }

    fn character(&self, out: &mut Vec<u8>, code: u64) {
        let start = out.len();
        let valid = u32::try_from(code).ok().and_then(char::from_u32);
        let c = valid.unwrap_or(char::REPLACEMENT_CHARACTER);
        match self.verb {
            'c' => utf8::push(out, c),
            'q' => quote::rune(out, c, self.show()),
            _ => {
                _ = write!(out, "U+{code:X}");
                let zeros = (self.precision.max(4) as usize).saturating_sub(out.len() - start - 2);
                insert(out, start + 2, b'0', zeros);
                if self.sharp && valid.is_some_and(unicode::is_print) {
                    _ = write!(out, " '{c}'");
                }
            }
        }
        self.pad(out, start, self.zero && self.verb != 'U');
    }

    pub fn float(&self, out: &mut Vec<u8>, value: f64, width: Width) {
        let start = out.len();
        let always_signed = value.is_infinite().then_some(b'+');
        out.extend(self.sign(value.is_sign_negative() && !value.is_nan()).or(always_signed));
        let digits = out.len();
        if !value.is_finite() {
            out.extend_from_slice(if value.is_nan() { b"NaN" } else { b"Inf" });
            return self.pad(out, start, false);
        }

        let (verb, precision) = match self.verb as u8 {
            b'v' => (b'g', self.precision()),
            b'f' | b'F' => (b'f', self.precision().or(Some(6))),
            verb @ (b'e' | b'E') => (verb, self.precision().or(Some(6))),
            verb => (verb, self.precision()),
        };
        float::format(out, value.abs(), verb, precision, width);

        if self.sharp && verb != b'b' {
            let significant = if b"gGx".contains(&verb) { precision.unwrap_or(6) } else { 0 };
            keep_point(out, digits, verb, significant);
        }
        if self.zero && !self.minus {
            insert(out, digits, b'0', (self.width as usize).saturating_sub(out.len() - start));
        }
        self.pad(out, start, false);
    }

    pub fn complex(&self, out: &mut Vec<u8>, (real, imaginary): (f64, f64), width: Width) {
        out.push(b'(');
        self.float(out, real, width);
        Spec { plus: true, ..*self }.float(out, imaginary, width);
        out.extend_from_slice(b"i)");
    }
}

/// Gives the float at `start` a point, and trailing zeros up to `significant` digits.
fn keep_point(out: &mut Vec<u8>, start: usize, verb: u8, significant: usize) {
    let mark = if verb.eq_ignore_ascii_case(&b'x') { b'p' } else { b'e' };
    let length = out[start..].iter().take_while(|byte| !byte.eq_ignore_ascii_case(&mark)).count();
    let mantissa = &out[start..start + length];
    let end = start + length;
    let digits = mantissa.iter().filter(|&&byte| byte != b'.').skip_while(|&&byte| byte == b'0');
    let present = if mantissa == b"0" { 1 } else { digits.count() };

    let has_point = mantissa.contains(&b'.');
    insert(out, end, b'0', significant.saturating_sub(present));
    if !has_point {
        out.insert(end, b'.');
    }
}

/// Inserts `count` copies of `byte`.
fn insert(out: &mut Vec<u8>, at: usize, byte: u8, count: usize) {
    if count > 0 {
        let end = out.len();
        out.resize(end + count, byte);
        out.copy_within(at..end, at + count);
        out[at..at + count].fill(byte);
    }
}
