//! Floating-point numbers as text. Libraries find the decimal digits; this lays them out.

use std::io::Write;

/// No float has a non-zero digit further than this from its first digit, or from its point.
const EXACT_DIGITS: usize = 1100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Single,
    Double,
}

impl Width {
    #[inline]
    pub fn of_bits(bits: usize) -> Width {
        if bits == 32 { Width::Single } else { Width::Double }
    }

    #[inline]
    pub fn round(self, value: f64) -> f64 {
        if self == Width::Single { f64::from(value as f32) } else { value }
    }

    /// The bits after the binary point, and the power of two of the least number above zero.
    #[inline]
    pub fn fraction_bits_and_least_exponent(self) -> (i64, i64) {
        if self == Width::Single { (23, -149) } else { (52, -1074) }
    }

    /// A finite magnitude as `mantissa * 2^exponent`, with the mantissa as it is stored.
    fn decompose(self, magnitude: f64) -> (u64, i64) {
        let (fraction_bits, least) = self.fraction_bits_and_least_exponent();
        let bits = match self {
            Width::Single => (magnitude as f32).to_bits().into(),
            Width::Double => magnitude.to_bits(),
        };
        let fraction = bits & ((1 << fraction_bits) - 1);
        match (bits >> fraction_bits) as i64 {
            0 => (fraction, least),
            biased => (fraction | 1 << fraction_bits, least + biased - 1),
        }
    }
}

/// Appends what `strconv.FormatFloat` returns. With no precision, it uses the fewest digits that
/// read back as `value`.
pub fn format(out: &mut Vec<u8>, value: f64, verb: u8, precision: Option<usize>, width: Width) {
    let value = width.round(value);
    if !value.is_finite() {
        let name = if value.is_nan() {
            "NaN"
        } else if value < 0.0 {
            "-Inf"
        } else {
            "+Inf"
        };
        return out.extend_from_slice(name.as_bytes());
    }

    if !matches!(verb, b'b' | b'e' | b'E' | b'f' | b'g' | b'G' | b'x' | b'X') {
        return out.extend_from_slice(&[b'%', verb]);
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }

    let magnitude = value.abs();
    let start = out.len();
    match (verb.to_ascii_lowercase(), precision) {
        (b'b', _) => {
            let (mantissa, exponent) = width.decompose(magnitude);
            _ = write!(out, "{mantissa}p{exponent:+}");
        }
        (b'x', _) => hexadecimal(out, magnitude, precision),
        (b'f', Some(places)) => fixed(out, magnitude, places),
        (b'f', None) => {
            let exponent = shortest_digits(out, magnitude, width);
            place_point(out, start, exponent);
        }
        (b'e', _) => {
            let exponent = match precision {
                Some(places) => rounded_digits(out, magnitude, places + 1),
                None => shortest_digits(out, magnitude, width),
            };
            scientific(out, start, exponent);
        }
        _ => general(out, magnitude, precision, width),
    }
    if verb.is_ascii_uppercase() {
        out[start..].make_ascii_uppercase();
    }
}

/// `%g`: an exponent only if the number is small or large, and no trailing zeros.
fn general(out: &mut Vec<u8>, magnitude: f64, precision: Option<usize>, width: Width) {
    let start = out.len();
    let significant = precision.map(|digits| digits.clamp(1, EXACT_DIGITS));
    let exponent = match significant {
        Some(count) => rounded_digits(out, magnitude, count),
        None => shortest_digits(out, magnitude, width),
    };

    while out.len() > start + 1 && out.ends_with(b"0") {
        out.pop();
    }
    if (-4..significant.unwrap_or(6) as i64).contains(&exponent) {
        place_point(out, start, exponent);
    } else {
        scientific(out, start, exponent);
    }
}

/// `%f`.
fn fixed(out: &mut Vec<u8>, magnitude: f64, places: usize) {
    if let Some(scaled) = scale(magnitude, places) {
        let start = out.len();
        out.extend_from_slice(itoa::Buffer::new().format(scaled).as_bytes());
        let exponent = (out.len() - start) as i64 - 1 - places as i64;
        return place_point(out, start, exponent);
    }

    let exact = places.min(EXACT_DIGITS);
    _ = write!(out, "{magnitude:.exact$}");
    out.resize(out.len() + places - exact, b'0');
}

/// `magnitude * 10^places`, rounded to even, where machine integers can find it exactly.
fn scale(magnitude: f64, places: usize) -> Option<u64> {
    let (mantissa, exponent) = Width::Double.decompose(magnitude);
    let factor = 10u64.checked_pow(places.try_into().ok()?)?;
    let shift = u32::try_from(-exponent).ok()?;
    shift_to_even(u128::from(mantissa) * u128::from(factor), shift).try_into().ok()
}

/// Divides a number below 2^127 by `2^shift`, and rounds to even.
pub fn shift_to_even(number: u128, shift: u32) -> u128 {
    match shift {
        0 => number,
        1..128 => (number + (1 << (shift - 1)) - 1 + (number >> shift & 1)) >> shift,
        _ => 0,
    }
}

/// Appends bare digits, and returns the first one's power of ten.
fn shortest_digits(out: &mut Vec<u8>, magnitude: f64, width: Width) -> i64 {
    // Between two equally short and near, Rust takes the greater; zmij, like Go, the even.
    let mut buffer = zmij::Buffer::new();
    let number = match width {
        Width::Single => buffer.format_finite(magnitude as f32),
        Width::Double => buffer.format_finite(magnitude),
    };
    take_digits(out, number)
}

/// Appends `count` bare digits, and returns the first one's power of ten.
fn rounded_digits(out: &mut Vec<u8>, magnitude: f64, count: usize) -> i64 {
    let start = out.len();
    let places = (count - 1).min(EXACT_DIGITS);
    let exponent = take_digits(out, &format!("{magnitude:.places$e}"));
    out.resize(start + count, b'0');
    exponent
}

/// Appends the significant digits of a decimal number, and returns the first one's power of ten.
fn take_digits(out: &mut Vec<u8>, number: &str) -> i64 {
    let number = number.as_bytes();
    let (mantissa, exponent) = match number.iter().rposition(|&byte| byte == b'e') {
        Some(mark) => (&number[..mark], parse_exponent(&number[mark + 1..]).unwrap_or(0)),
        None => (number, 0),
    };
    let is_significant = |byte: &u8| *byte > b'0';
    let Some((first, last)) =
        mantissa.iter().position(is_significant).zip(mantissa.iter().rposition(is_significant))
    else {
        out.push(b'0');
        return 0;
    };

    let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
    for digits in mantissa[first..=last].split(|&byte| byte == b'.') {
        out.extend_from_slice(digits);
    }
    exponent + point as i64 - first as i64 - i64::from(first < point)
}

/// Lays out the digits at `start` with no exponent.
fn place_point(out: &mut Vec<u8>, start: usize, exponent: i64) {
    let end = out.len();
    if exponent < 0 {
        let shift = 1 + exponent.unsigned_abs() as usize;
        out.resize(end + shift, b'0');
        out[start..].rotate_right(shift);
        out[start + 1] = b'.';
        return;
    }
    match start + exponent as usize + 1 {
        point if point < end => out.insert(point, b'.'),
        point => out.resize(point, b'0'),
    }
}

/// Lays out the digits at `start` as `d.ddde+xx`.
fn scientific(out: &mut Vec<u8>, start: usize, exponent: i64) {
    place_point(out, start, 0);
    push_exponent(out, b'e', exponent);
}

fn push_exponent(out: &mut Vec<u8>, mark: u8, exponent: i64) {
    out.extend_from_slice(&[mark, if exponent < 0 { b'-' } else { b'+' }]);
    if exponent.abs() < 10 {
        out.push(b'0');
    }
    out.extend_from_slice(itoa::Buffer::new().format(exponent.abs()).as_bytes());
}

/// `%x`: `0x1.hhhp+dd`.
fn hexadecimal(out: &mut Vec<u8>, magnitude: f64, precision: Option<usize>) {
    const PLACES: usize = 13;
    let (mut mantissa, mut exponent) = Width::Double.decompose(magnitude);
    if mantissa == 0 {
        exponent = 0;
    } else {
        // A subnormal number is shifted until it starts with a one too.
        let shift = mantissa.leading_zeros() - 11;
        mantissa <<= shift;
        exponent += 52 - i64::from(shift);
    }

    let needed = PLACES.saturating_sub(mantissa.trailing_zeros() as usize / 4);
    let places = precision.unwrap_or(needed);
    let kept = places.min(PLACES);
    let mut digits = shift_to_even(mantissa.into(), 4 * (PLACES - kept) as u32);
    // Rounding may have carried into the leading digit.
    if digits >> (4 * kept) == 2 {
        digits >>= 1;
        exponent += 1;
    }

    let start = out.len() + 2;
    _ = write!(out, "0x{digits:x}");
    out.resize(start + 1 + places, b'0');
    place_point(out, start, 0);
    push_exponent(out, b'p', exponent);
}

/// Saturates far beyond any float's range.
#[inline]
pub fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let magnitude = digits.iter().try_fold(0, |sum: i64, &byte| {
        byte.is_ascii_digit().then(|| (sum * 10 + i64::from(byte - b'0')).min(1 << 48))
    })?;
    (!digits.is_empty()).then_some(sign * magnitude)
}
