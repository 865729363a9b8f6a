//! Integers to and from text.

use super::Failure;

/// Room for the digits of a `u64` in any base, and a sign.
pub struct Digits {
    decimal: itoa::Buffer,
    /// Made only for a base other than ten, since it has to be filled.
    other: Option<[u8; 65]>,
}

impl Default for Digits {
    #[inline]
    fn default() -> Digits {
        Digits { decimal: itoa::Buffer::new(), other: None }
    }
}

impl Digits {
    /// `base` is from 2 to 36.
    #[inline]
    pub fn unsigned(&mut self, number: u64, base: u32) -> &[u8] {
        if base == 10 {
            return self.decimal.format(number).as_bytes();
        }
        self.in_base(number, base, false)
    }

    #[inline]
    pub fn signed(&mut self, number: i64, base: u32) -> &[u8] {
        if base == 10 {
            return self.decimal.format(number).as_bytes();
        }
        self.in_base(number.unsigned_abs(), base, number < 0)
    }

    fn in_base(&mut self, mut number: u64, base: u32, negative: bool) -> &[u8] {
        let text = self.other.insert([b'-'; 65]);
        let base = u64::from(base);
        let mut start = text.len();
        loop {
            let (rest, digit) = if base.is_power_of_two() {
                (number >> base.trailing_zeros(), number & (base - 1))
            } else {
                (number / base, number % base)
            };
            start -= 1;
            text[start] = b"0123456789abcdefghijklmnopqrstuvwxyz"[digit as usize];
            number = rest;
            if number == 0 {
                // The buffer was filled with minus signs.
                return &text[start - usize::from(negative)..];
            }
        }
    }
}

/// As `strconv.ParseInt`: out of range, it fails with the nearest number in range.
#[inline]
pub fn parse_signed(text: &[u8], base: i64, bits: i64) -> (i64, Option<Failure>) {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] | digits => (false, digits),
    };
    let (magnitude, failure) = parse_unsigned(digits, base, bits);
    if failure.is_some_and(|failure| failure != Failure::Range) {
        return (0, failure);
    }

    let limit = (largest(bits) >> 1) + u64::from(negative);
    let kept = magnitude.min(limit) as i64;
    let failure = failure.or((magnitude > limit).then_some(Failure::Range));
    (if negative { kept.wrapping_neg() } else { kept }, failure)
}

/// As `strconv.ParseUint`. Base 0 reads Go's literals, and 0 bits means 64.
#[inline]
pub fn parse_unsigned(text: &[u8], base: i64, bits: i64) -> (u64, Option<Failure>) {
    let (radix, digits) = match (base, text) {
        (_, []) => return (0, Some(Failure::Syntax)),
        (2..=36, _) => (base as u32, text),
        (0, [b'0', b'b' | b'B', _, ..]) => (2, &text[2..]),
        (0, [b'0', b'o' | b'O', _, ..]) => (8, &text[2..]),
        (0, [b'0', b'x' | b'X', _, ..]) => (16, &text[2..]),
        (0, [b'0', ..]) => (8, text),
        (0, _) => (10, text),
        _ => return (0, Some(Failure::Base)),
    };
    if !(0..=64).contains(&bits) {
        return (0, Some(Failure::BitSize));
    }

    let mut number = 0u64;
    let limit = largest(bits);
    for &byte in digits.iter().filter(|&&byte| base != 0 || byte != b'_') {
        let Some(digit) = char::from(byte).to_digit(radix) else {
            return (0, Some(Failure::Syntax));
        };
        match number.checked_mul(radix.into()).and_then(|high| high.checked_add(digit.into())) {
            Some(next) if next <= limit => number = next,
            _ => return (limit, Some(Failure::Range)),
        }
    }

    if base == 0 && !underscores_separate_digits(text) {
        return (0, Some(Failure::Syntax));
    }
    (number, None)
}

fn largest(bits: i64) -> u64 {
    u64::MAX >> ((64 - bits) % 64)
}

/// Whether each underscore of an unsigned literal follows a digit or the base, and precedes a digit.
pub fn underscores_separate_digits(text: &[u8]) -> bool {
    let base = if let [b'0', letter, ..] = text { letter.to_ascii_lowercase() } else { 0 };
    let is_digit = |at: usize| {
        text.get(at)
            .is_some_and(|&byte| char::from(byte).is_digit(if base == b'x' { 16 } else { 10 }))
    };
    memchr::memchr_iter(b'_', text).all(|at| {
        let follows_base = at == 2 && matches!(base, b'b' | b'o' | b'x');
        (follows_base || at > 0 && is_digit(at - 1)) && is_digit(at + 1)
    })
}
