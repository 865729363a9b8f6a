//! The natives of `strconv`.

pub mod float;
pub mod integer;
pub mod quote;

use self::float::Width;
use self::integer::Digits;
use self::quote::{Show, Unit};
use crate::support::constant;
use crate::support::scratch::Scratch;
use gol_runtime::natives;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::{Goroutine, Running};
use gol_runtime::text::utf8;
use gol_runtime::value::{Slice, Str};

/// Why text is not a number. Numbered as `failure` in the gol source, where 0 is success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Syntax = 1,
    Range,
    Base,
    BitSize,
}

/// So that small numbers allocate nothing.
static TWO_DIGITS: [[u8; 2]; 100] = {
    let mut pairs = [[0; 2]; 100];
    let mut number = 0;
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

/// A number of one or two decimal digits needs no allocation.
#[inline]
fn short_decimal(number: u64, base: i64) -> Option<Str> {
    let pair = TWO_DIGITS.get(number as usize).filter(|_| base == 10)?;
    Some(constant(&pair[usize::from(number < 10)..]))
}

natives! {
    [bounded]
    fn Itoa(g: &Goroutine, number: i64) -> Str {
        short_decimal(number as u64, 10)
            .unwrap_or_else(|| g.new_string(itoa::Buffer::new().format(number).as_bytes()))
    }

    [bounded]
    fn FormatInt(g: &Goroutine, number: i64, base: i64) -> Result<Str, Panic> {
        let radix = radix(base)?;
        Ok(short_decimal(number as u64, base)
            .unwrap_or_else(|| g.new_string(Digits::default().signed(number, radix))))
    }

    [bounded]
    fn FormatUint(g: &Goroutine, number: u64, base: i64) -> Result<Str, Panic> {
        let radix = radix(base)?;
        Ok(short_decimal(number, base)
            .unwrap_or_else(|| g.new_string(Digits::default().unsigned(number, radix))))
    }

    [bounded]
    fn AppendInt(g: &Goroutine, to: Slice<u8>, number: i64, base: i64) -> Result<Slice<u8>, Panic> {
        Ok(g.append_bytes(to, Digits::default().signed(number, radix(base)?)))
    }

    [bounded]
    fn AppendUint(g: &Goroutine, to: Slice<u8>, number: u64, base: i64) -> Result<Slice<u8>, Panic> {
        Ok(g.append_bytes(to, Digits::default().unsigned(number, radix(base)?)))
    }

    [long(precision.max(0) as usize)]
    fn FormatFloat(value: f64, verb: u8, precision: i64, bits: usize) -> Result<Scratch, Panic> {
        format_float(value, verb, precision, bits)
    }

    [paced]
    fn AppendFloat(
        g: &mut Running, to: Slice<u8>, value: f64, verb: u8, precision: i64, bits: usize,
    ) -> Result<Slice<u8>, Panic> {
        let text = g.compute(precision.max(0) as usize, || format_float(value, verb, precision, bits))?;
        Ok(g.append_bytes(to, &text))
    }

    [long(text.len())]
    fn parseDecimal(text: &[u8]) -> (i64, u8) {
        numbered(integer::parse_signed(text, 10, 64))
    }

    [long(text.len())]
    fn parseInt(text: &[u8], base: i64, bits: i64) -> (i64, u8) {
        numbered(integer::parse_signed(text, base, bits))
    }

    [long(text.len())]
    fn parseUint(text: &[u8], base: i64, bits: i64) -> (u64, u8) {
        numbered(integer::parse_unsigned(text, base, bits))
    }

    [long(text.len())]
    fn parseFloat(text: &[u8], bits: usize) -> (f64, u8) {
        numbered(float::parse(text, Width::of_bits(bits)))
    }

    [long(text.len())]
    fn quote(text: &[u8], show: usize) -> Scratch {
        Scratch::with(|out| quote::string(out, text, Show::numbered(show)))
    }

    [bounded]
    fn quoteRune(rune: u32, show: usize) -> Scratch {
        Scratch::with(|out| quote::rune(out, utf8::scalar(rune), Show::numbered(show)))
    }

    [bounded]
    fn appendShortQuote(g: &Goroutine, to: Slice<u8>, text: &[u8], show: usize) -> Slice<u8> {
        g.append_bytes(to, &Scratch::with(|out| quote::string(out, text, Show::numbered(show))))
    }

    [bounded]
    fn appendQuoteRune(g: &Goroutine, to: Slice<u8>, rune: u32, show: usize) -> Slice<u8> {
        let quoted = Scratch::with(|out| quote::rune(out, utf8::scalar(rune), Show::numbered(show)));
        g.append_bytes(to, &quoted)
    }

    [long(text.len())]
    fn CanBackquote(text: &[u8]) -> bool {
        quote::can_backquote(text)
    }

    /// Whether a string literal with this inside stands for just that.
    [long(text.len())]
    fn isVerbatim(text: &[u8]) -> bool {
        text.iter().all(|byte| byte.is_ascii() && !matches!(byte, b'"' | b'`' | b'\\' | b'\n' | b'\r'))
    }

    [long(text.len())]
    fn unquotePrefix(text: &[u8]) -> (Scratch, usize) {
        let mut value = Scratch::take();
        let size = quote::unquote(&mut value, text);
        (value, size.unwrap_or(0))
    }

    [bounded]
    fn unquoteChar(text: &[u8], delimiter: u8) -> (u32, bool, usize) {
        match quote::unquote_unit(text, delimiter) {
            Some((Unit::Byte(byte), size)) => (byte.into(), false, size),
            Some((Unit::Rune(c), size)) => (c.into(), true, size),
            None => (0, false, 0),
        }
    }
}

fn radix(base: i64) -> Result<u32, Panic> {
    match base {
        2..=36 => Ok(base as u32),
        _ => Err(Panic::Text("strconv: illegal AppendInt/FormatInt base".into())),
    }
}

fn format_float(value: f64, verb: u8, precision: i64, bits: usize) -> Result<Scratch, Panic> {
    if bits != 32 && bits != 64 {
        return Err(Panic::Text("strconv: illegal AppendFloat/FormatFloat bitSize".into()));
    }
    let mut out = Scratch::take();
    let precision = usize::try_from(precision).ok();
    if value.is_finite() && matches!(verb, b'e' | b'E' | b'f' | b'x' | b'X') {
        out.make_room(precision.unwrap_or(0))?;
    }
    float::format(&mut out, value, verb, precision, Width::of_bits(bits));
    Ok(out)
}

fn numbered<T>((value, failure): (T, Option<Failure>)) -> (T, u8) {
    (value, failure.map_or(0, |failure| failure as u8))
}
