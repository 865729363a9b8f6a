//! Numbers as digits, in any base up to 62.

use dashu_base::{Signed, UnsignedAbs};
use dashu_int::UBig;

use super::{Int, Outcome};
use crate::panic::Panic;
use crate::scheduler::Goroutine;

const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Up to this base the case of a letter does not matter.
const CASELESS: u32 = 36;

fn digit(byte: u8, base: u32) -> Option<u64> {
    let byte = if base <= CASELESS { byte.to_ascii_lowercase() } else { byte };
    DIGITS[..base as usize].iter().position(|&digit| digit == byte).map(|value| value as u64)
}

/// The value, the base, and the number of digits after the point.
///
/// Base 0 stands for Go's syntax: a prefix may name the base, and underscores may separate digits.
fn parse(text: &[u8], base: u32, allows_point: bool) -> Option<(UBig, u32, usize)> {
    let (radix, prefix) = match (base, text) {
        (0, [b'0', b'b' | b'B', ..]) => (2, 2),
        (0, [b'0', b'o' | b'O', ..]) => (8, 2),
        (0, [b'0', b'x' | b'X', ..]) => (16, 2),
        (0, [b'0', ..]) if !allows_point => (8, 0),
        (0, _) => (10, 0),
        _ => (base, 0),
    };
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| digit(byte, radix).is_some());
    let (mut digits, mut point) = (Vec::with_capacity(text.len()), None);
    for (at, &byte) in text.iter().enumerate().skip(prefix) {
        match byte {
            b'_' if base == 0
                && at > 0
                && (at == prefix || is_digit(at - 1))
                && is_digit(at + 1) => {}
            b'.' if allows_point && point.is_none() => point = Some(digits.len()),
            _ => digits.push(digit(byte, radix)?),
        }
    }
    let value = UBig::from_digits(radix.into(), &digits).ok().filter(|_| !digits.is_empty())?;
    Some((value, radix, point.map_or(0, |point| digits.len() - point)))
}

crate::natives! {
    fn Int_Text(x: Int, base: i64) -> Outcome<Vec<u8>> {
        let Ok(x) = x.get() else { return Ok(b"<nil>".to_vec()) };
        match base {
            2..=62 if x.is_zero() => Ok(b"0".to_vec()),
            2..=36 => Ok(x.in_radix(base as u8).to_string().into_bytes()),
            37..=62 => {
                let sign = x.is_negative().then_some(b'-');
                let digits = x.unsigned_abs().to_digits(base as u64);
                Ok(sign.into_iter().chain(digits.iter().map(|&digit| DIGITS[digit as usize])).collect())
            }
            _ => Err(Panic::Text("invalid base".into())),
        }
    }

    /// Reads digits without a sign. Returns their base, or zero if they are malformed, and how many
    /// follow the point.
    fn setDigits(g: &Goroutine, z: Int, text: &[u8], base: i64, allows_point: bool) -> Outcome<(u32, usize)> {
        if !matches!(base, 0 | 2..=62) {
            return Err(Panic::Text(format!("invalid number base {base}")));
        }
        let Some((value, base, places)) = parse(text, base as u32, allows_point) else { return Ok((0, 0)) };
        z.set(g, value).map(|()| (base, places))
    }
}
