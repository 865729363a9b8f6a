//! Numbers as digits, in any base up to 62.

use dashu_base::{Signed, UnsignedAbs};
use dashu_int::UBig;

use super::{Int, Outcome, quadratic};
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Running;

const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// Up to this base the case of a letter does not matter.
const CASELESS: u32 = 36;

fn digit(byte: u8, base: u32) -> Option<u8> {
    let value = match byte {
        b'0'..=b'9' => byte - b'0',
        b'a'..=b'z' => byte - b'a' + 10,
        b'A'..=b'Z' if base <= CASELESS => byte - b'A' + 10,
        b'A'..=b'Z' => byte - b'A' + CASELESS as u8,
        _ => return None,
    };
    (u32::from(value) < base).then_some(value)
}

/// `None` if there are no digits, or one is not of this base.
fn value_of(digits: &[u8], base: u32) -> Option<UBig> {
    /// dashu has only a quadratic method for the large bases, so longer numbers are halved.
    const SHORT: usize = 256;
    if base <= CASELESS {
        return UBig::from_str_radix(str::from_utf8(digits).ok()?, base).ok();
    }
    if digits.len() <= SHORT {
        let values: Option<Vec<u64>> =
            digits.iter().map(|&byte| digit(byte, base).map(u64::from)).collect();
        return UBig::from_digits(base.into(), &values?).ok();
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    Some(value_of(high, base)? * UBig::from(base).pow(low.len()) + value_of(low, base)?)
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
    let mut digits = Vec::with_capacity(text.len());
    let mut point = None;
    for (at, &byte) in text.iter().enumerate().skip(prefix) {
        match byte {
            b'_' if base == 0
                && at > 0
                && (at == prefix || is_digit(at - 1))
                && is_digit(at + 1) => {}
            b'.' if allows_point && point.is_none() => point = Some(digits.len()),
            _ if is_digit(at) => digits.push(byte),
            _ => return None,
        }
    }

    let value = value_of(&digits, radix)?;
    Some((value, radix, point.map_or(0, |point| digits.len() - point)))
}

gol_runtime::natives! {
    [paced]
    fn Int_Text(g: &mut Running, x: Int, base: i64) -> Outcome<Vec<u8>> {
        let work = quadratic(x.len());
        let Ok(x) = x.get() else { return Ok(b"<nil>".to_vec()) };
        g.compute_apart(work, || match base {
            2..=62 if x.is_zero() => Ok(b"0".to_vec()),
            2..=36 => Ok(x.in_radix(base as u8).to_string().into_bytes()),
            37..=62 => {
                let sign = x.is_negative().then_some(b'-');
                let digits = x.unsigned_abs().to_digits(base as u64);
                Ok(sign.into_iter().chain(digits.iter().map(|&digit| DIGITS[digit as usize])).collect())
            }
            _ => Err(Panic::Text("invalid base".into())),
        })
    }

    /// Reads digits without a sign. Returns their base, or zero if they are malformed, and how many
    /// follow the point.
    [paced]
    fn setDigits(g: &mut Running, z: Int, text: &[u8], base: i64, allows_point: bool) -> Outcome<(u32, usize)> {
        if !matches!(base, 0 | 2..=62) {
            return Err(Panic::Text(format!("invalid number base {base}")));
        }
        let parsed = g.compute_apart(quadratic(text.len() / 8), || parse(text, base as u32, allows_point));
        let Some((value, base, places)) = parsed else { return Ok((0, 0)) };
        z.set(g, value)?;
        Ok((base, places))
    }
}
