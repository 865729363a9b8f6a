//! Floating-point numbers from text. The runtime has the other direction, which `println` needs.

pub use gol_runtime::text::float::{Width, format};
use gol_runtime::text::float::{parse_exponent, shift_to_even};

use super::Failure;
use super::integer::underscores_separate_digits;

/// Reads a Go floating-point literal, an infinity or NaN. What is too large fails with an infinity.
pub fn parse(text: &[u8], width: Width) -> (f64, Option<Failure>) {
    let Some(value) = parse_number(text, width) else { return (0.0, Some(Failure::Syntax)) };
    let overflowed =
        value.is_infinite() && text.last().is_some_and(|last| !last.is_ascii_alphabetic());
    (value, overflowed.then_some(Failure::Range))
}

fn parse_number(text: &[u8], width: Width) -> Option<f64> {
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let read = |unsigned: &[u8]| match unsigned {
        [b'0', b'x' | b'X', digits @ ..] => parse_hexadecimal(digits, width),
        [b'+' | b'-', ..] => None,
        [b'n' | b'N', ..] if unsigned.len() < text.len() => None,
        _ if width == Width::Single => {
            str::from_utf8(unsigned).ok()?.parse::<f32>().ok().map(f64::from)
        }
        _ => str::from_utf8(unsigned).ok()?.parse().ok(),
    };
    let magnitude = read(unsigned).or_else(|| {
        let plain: Vec<u8> = unsigned.iter().copied().filter(|&byte| byte != b'_').collect();
        read(&plain).filter(|_| underscores_separate_digits(unsigned))
    })?;
    Some(if text[0] == b'-' { -magnitude } else { magnitude })
}

fn parse_hexadecimal(text: &[u8], width: Width) -> Option<f64> {
    let mark = text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'p'))?;
    let mut exponent = parse_exponent(&text[mark + 1..])?;
    let mut parts = text[..mark].splitn(2, |&byte| byte == b'.');
    let whole = parts.next()?;
    let fraction = parts.next().unwrap_or_default();
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }

    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for &byte in whole.iter().chain(fraction) {
        let digit = u128::from(char::from(byte).to_digit(16)?);
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down only break ties.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }

    let (fraction_bits, least) = width.fraction_bits_and_least_exponent();

    // Round to the width's precision, which is less for a subnormal number.
    let surplus = i64::from(128 - mantissa.leading_zeros()) - 1 - fraction_bits;
    let shift = surplus.max(least - exponent).clamp(0, 128);
    let rounded = shift_to_even(mantissa, shift as u32) as f64;
    Some(width.round(libm::scalbn(rounded, (exponent + shift).clamp(-5000, 5000) as i32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formatted(value: f64, verb: u8, precision: Option<usize>, width: Width) -> String {
        let mut out = Vec::new();
        format(&mut out, value, verb, precision, width);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn the_shortest_text_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            // The shift reaches the subnormal numbers.
            let double = f64::from_bits(random.u64(..) >> random.u32(..20));
            let single = f32::from_bits(random.u32(..) >> random.u32(..12)).into();
            for (value, width) in [(double, Width::Double), (single, Width::Single)] {
                for &verb in b"efgx".iter().filter(|_| !value.is_nan()) {
                    let text = formatted(value, verb, None, width);
                    assert_eq!(parse(text.as_bytes(), width), (value, None), "{text}");
                }
            }
        }
    }

    #[test]
    fn scaling_by_integers_rounds_as_rust_does() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let value = libm::scalbn(random.u32(..5000).into(), random.i32(-90..60));
            let places = random.usize(..22);
            assert_eq!(
                formatted(value, b'f', Some(places), Width::Double),
                format!("{value:.places$}")
            );
        }
    }
}
