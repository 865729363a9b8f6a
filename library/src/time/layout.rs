//! Layouts: the reference time, Mon Jan 2 15:04:05 MST 2006, written the way a time should be.

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Number(Unit, Padding),
    Year,
    ShortYear,
    MonthName {
        short: bool,
    },
    Weekday {
        short: bool,
    },
    Meridiem {
        upper: bool,
    },
    /// Of a second, after the separator. If `trimmed`, trailing zeros are left out.
    Fraction {
        separator: u8,
        digits: usize,
        trimmed: bool,
    },
    ZoneName,
    /// `parts` of hours, minutes and seconds. With `zulu`, UTC is "Z".
    Offset {
        zulu: bool,
        parts: usize,
        colons: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Month,
    Day,
    YearDay,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    None,
    Zeros,
    Spaces,
}

impl Unit {
    pub fn width(self) -> usize {
        if self == Unit::YearDay { 3 } else { 2 }
    }
}

/// Literal text, and then a field with its spelling unless the layout has ended.
pub struct Piece<'a> {
    pub literal: &'a [u8],
    pub field: Option<(Field, &'a [u8])>,
}

pub fn pieces(layout: &[u8]) -> impl Iterator<Item = Piece<'_>> + Clone {
    let mut remaining = Some(layout);
    std::iter::from_fn(move || {
        let text = remaining.take()?;
        let Some((at, (field, length))) =
            (0..text.len()).find_map(|at| Some((at, field(&text[at..])?)))
        else {
            return Some(Piece { literal: text, field: None });
        };
        remaining = Some(&text[at + length..]);
        Some(Piece { literal: &text[..at], field: Some((field, &text[at..at + length])) })
    })
}

/// The field that `text` starts with, and its length.
#[inline(always)]
pub fn field(text: &[u8]) -> Option<(Field, usize)> {
    const BY_DIGIT: [Unit; 5] = [Unit::Month, Unit::Day, Unit::Hour12, Unit::Minute, Unit::Second];
    let numbered =
        |digit: &u8, padding| Field::Number(BY_DIGIT[usize::from(digit - b'1')], padding);
    let word_ends = |rest: &[u8]| !rest.first().is_some_and(u8::is_ascii_lowercase);
    Some(match text {
        [b'J', b'a', b'n', b'u', b'a', b'r', b'y', ..] => (Field::MonthName { short: false }, 7),
        [b'J', b'a', b'n', rest @ ..] if word_ends(rest) => (Field::MonthName { short: true }, 3),
        [b'M', b'o', b'n', b'd', b'a', b'y', ..] => (Field::Weekday { short: false }, 6),
        [b'M', b'o', b'n', rest @ ..] if word_ends(rest) => (Field::Weekday { short: true }, 3),
        [b'M', b'S', b'T', ..] => (Field::ZoneName, 3),
        [b'P', b'M', ..] => (Field::Meridiem { upper: true }, 2),
        [b'p', b'm', ..] => (Field::Meridiem { upper: false }, 2),
        [b'2', b'0', b'0', b'6', ..] => (Field::Year, 4),
        [b'0', b'6', ..] => (Field::ShortYear, 2),
        [b'1', b'5', ..] => (Field::Number(Unit::Hour, Padding::Zeros), 2),
        [digit @ b'1'..=b'5', ..] => (numbered(digit, Padding::None), 1),
        [b'0', digit @ b'1'..=b'5', ..] => (numbered(digit, Padding::Zeros), 2),
        [b'0', b'0', b'2', ..] => (Field::Number(Unit::YearDay, Padding::Zeros), 3),
        [b'_', b'2', rest @ ..] if !rest.starts_with(b"006") => {
            (Field::Number(Unit::Day, Padding::Spaces), 2)
        }
        [b'_', b'_', b'2', ..] => (Field::Number(Unit::YearDay, Padding::Spaces), 3),
        [sign @ (b'-' | b'Z'), b'0', b'7', rest @ ..] => {
            let colons = rest.starts_with(b":");
            let part: &[u8] = if colons { b":00" } else { b"00" };
            let more = rest.chunks(part.len()).take(2).take_while(|&chunk| chunk == part).count();
            (Field::Offset { zulu: *sign == b'Z', parts: 1 + more, colons }, 3 + more * part.len())
        }
        [separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] => {
            let digits = text[1..].iter().take_while(|&byte| byte == digit).count();
            if text.get(1 + digits).is_some_and(u8::is_ascii_digit) {
                return None;
            }
            (Field::Fraction { separator: *separator, digits, trimmed: *digit == b'9' }, 1 + digits)
        }
        _ => return None,
    })
}
