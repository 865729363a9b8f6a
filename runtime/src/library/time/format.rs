//! Writes a time by a layout.

use super::calendar::{MONTHS, WEEKDAYS, Wall};
use super::layout::{Field, Padding, Unit, pieces};
use super::{NANOSECONDS, Time};

fn format(time: &Time, layout: &[u8]) -> Vec<u8> {
    let setting = time.zone.at(time.unix);
    let wall = Wall(time.unix.wrapping_add(setting.offset));
    let ((year, month, day), (hour, minute, second)) = (wall.date(), wall.clock());
    let mut text = Vec::with_capacity(layout.len() + 16);
    let out = &mut text;
    for piece in pieces(layout) {
        out.extend(piece.literal);
        let Some((field, _)) = piece.field else { break };
        match field {
            Field::Number(unit, padding) => {
                let value = match unit {
                    Unit::Month => month,
                    Unit::Day => day,
                    Unit::YearDay => wall.year_day(),
                    Unit::Hour => hour,
                    Unit::Hour12 => (hour + 11) % 12 + 1,
                    Unit::Minute => minute,
                    Unit::Second => second,
                };
                number(out, value, unit.width(), padding);
            }
            Field::Year => number(out, year, 4, Padding::Zeros),
            Field::ShortYear => number(out, year.max(0) % 100, 2, Padding::Zeros),
            Field::MonthName { short } => out.extend(name(MONTHS[month as usize - 1], short)),
            Field::Weekday { short } => out.extend(name(WEEKDAYS[wall.weekday() as usize], short)),
            Field::Meridiem { upper } => {
                out.extend(
                    [[b"am", b"pm"], [b"AM", b"PM"]][usize::from(upper)][usize::from(hour >= 12)],
                );
            }
            Field::Fraction { separator, digits, trimmed } => {
                fraction(out, separator, time.nanosecond, digits, trimmed);
            }
            Field::ZoneName if setting.name.is_empty() => offset(out, setting.offset, 2, false),
            Field::ZoneName => out.extend(setting.name),
            Field::Offset { zulu: true, .. } if setting.offset == 0 => out.push(b'Z'),
            Field::Offset { parts, colons, .. } => offset(out, setting.offset, parts, colons),
        }
    }
    text
}

pub fn name(full: &str, short: bool) -> &[u8] {
    if short { &full.as_bytes()[..3] } else { full.as_bytes() }
}

pub fn number(out: &mut Vec<u8>, value: i64, width: usize, padding: Padding) {
    out.extend((value < 0).then_some(b'-'));
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    if padding != Padding::None {
        let fill = if padding == Padding::Zeros { b'0' } else { b' ' };
        out.extend(std::iter::repeat_n(fill, width.saturating_sub(digits.len())));
    }
    out.extend(digits.as_bytes());
}

/// Writes the first `digits` places of a number of billionths.
pub fn fraction(out: &mut Vec<u8>, separator: u8, billionths: i64, digits: usize, trimmed: bool) {
    let start = out.len();
    out.push(separator);
    number(out, billionths, 9, Padding::Zeros);
    out.truncate(start + 1 + digits);
    if trimmed {
        out.truncate(
            start + out[start..].iter().rposition(|digit| *digit > b'0').map_or(0, |last| last + 1),
        );
    }
}

fn offset(out: &mut Vec<u8>, seconds: i64, parts: usize, colons: bool) {
    out.push(if seconds <= -60 { b'-' } else { b'+' });
    let size = if seconds <= -60 { seconds.wrapping_neg() } else { seconds };
    for (index, &part) in [size / 3600, size / 60 % 60, size % 60][..parts].iter().enumerate() {
        out.extend((colons && index > 0).then_some(b':'));
        number(out, part, 2, Padding::Zeros);
    }
}

crate::natives! {
    fn Time_Format(time: Time, layout: &[u8]) -> Vec<u8> {
        format(&time, layout)
    }

    fn Time_String(time: Time) -> Vec<u8> {
        let mut text = format(&time, b"2006-01-02 15:04:05.999999999 -0700 MST");
        if time.monotonic != 0 {
            text.extend(if time.monotonic < 0 { b" m=-" } else { b" m=+" });
            number(&mut text, (time.monotonic / NANOSECONDS).abs(), 0, Padding::None);
            fraction(&mut text, b'.', (time.monotonic % NANOSECONDS).abs(), 9, false);
        }
        text
    }

    /// `location` is the last argument, as Go source.
    fn Time_source(time: Time, location: &[u8]) -> Vec<u8> {
        let ((year, month, day), (hour, minute, second)) = (time.wall().date(), time.wall().clock());
        let (month, nanosecond) = (MONTHS[month as usize - 1], time.nanosecond);
        let call = format!("time.Date({year}, time.{month}, {day}, {hour}, {minute}, {second}, {nanosecond}, ");
        [call.as_bytes(), location, b")"].concat()
    }
}
