//! Durations as text.

use super::format::{fraction, number};
use super::layout::Padding;
use super::parse::quoted;
use crate::support::scratch::Scratch;

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1000 * MICROSECOND;
const SECOND: u64 = 1000 * MILLISECOND;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

pub fn format(out: &mut Vec<u8>, duration: i64) {
    let size = duration.unsigned_abs();
    if duration < 0 {
        out.push(b'-');
    }

    let mut write = |amount: u64, unit: u64, symbol: &str| {
        number(out, (amount / unit) as i64, 0, Padding::None);
        if unit > 1 {
            fraction(out, b'.', (amount % unit * (SECOND / unit)) as i64, 9, true);
        }
        out.extend(symbol.as_bytes());
    };
    match size {
        1..MICROSECOND => write(size, 1, "ns"),
        MICROSECOND..MILLISECOND => write(size, MICROSECOND, "µs"),
        MILLISECOND..SECOND => write(size, MILLISECOND, "ms"),
        _ => {
            if size >= HOUR {
                write(size / HOUR, 1, "h");
            }
            if size >= MINUTE {
                write(size % HOUR / MINUTE, 1, "m");
            }
            write(size % MINUTE, SECOND, "s");
        }
    }
}

/// The error is the start of a message that ends with the quoted text.
pub fn parse(text: &[u8]) -> Result<i64, Vec<u8>> {
    let invalid = || b"invalid duration ".to_vec();
    let mut rest = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    if rest == b"0" {
        return Ok(0);
    }

    let mut total = 0u128;
    loop {
        let mut take = |most: usize, wanted: fn(&u8) -> bool| {
            let len = rest.iter().take(most).take_while(|byte| wanted(byte)).count();
            let (taken, after) = rest.split_at(len);
            rest = after;
            taken
        };
        let whole = take(usize::MAX, u8::is_ascii_digit);
        take(1, |&byte| byte == b'.');
        let places = take(usize::MAX, u8::is_ascii_digit);
        let count = value(whole).filter(|_| whole.len() + places.len() > 0).ok_or_else(invalid)?;

        let unit = match take(usize::MAX, |&byte| byte != b'.' && !byte.is_ascii_digit()) {
            b"" => return Err(b"missing unit in duration ".to_vec()),
            b"ns" => 1,
            b"us" | b"\xC2\xB5s" | b"\xCE\xBCs" => MICROSECOND,
            b"ms" => MILLISECOND,
            b"s" => SECOND,
            b"m" => MINUTE,
            b"h" => HOUR,
            other => return Err([b"unknown unit ", &quoted(other)[..], b" in duration "].concat()),
        };

        total += u128::from(count) * u128::from(unit) + u128::from(part_of(unit, places));
        if total > 1 << 63 {
            return Err(invalid());
        }
        if rest.is_empty() {
            let signed = if text[0] == b'-' { -(total as i128) } else { total as i128 };
            return signed.try_into().map_err(|_| invalid());
        }
    }
}

/// The number that `digits` spell, if it is at most 2^63.
fn value(digits: &[u8]) -> Option<u64> {
    let append = |value: u64, digit: &u8| value.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(0, append).filter(|&value| value <= 1 << 63)
}

/// The fraction of `unit` that decimal places stand for.
fn part_of(unit: u64, places: &[u8]) -> u64 {
    const ENOUGH: usize = 40;
    let (kept, numerator) = (0..=places.len().min(ENOUGH))
        .rev()
        .find_map(|kept| Some((kept, value(&places[..kept])?)))
        .unwrap_or((0, 0));
    (numerator as f64 * (unit as f64 / 10f64.powi(kept as i32))) as u64
}

gol_runtime::natives! {
    [bounded]
    fn Duration_String(duration: i64) -> Scratch {
        Scratch::with(|out| format(out, duration))
    }

    /// The duration, or a message.
    [bounded]
    fn readDuration(text: &[u8]) -> (i64, Vec<u8>) {
        match parse(text) {
            Ok(duration) => (duration, Vec::new()),
            Err(cause) => (0, [b"time: ", &cause[..], &quoted(text)].concat()),
        }
    }
}
