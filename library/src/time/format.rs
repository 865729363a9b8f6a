//! Writes a time by a layout.

use super::calendar::{DAY, MONTHS, WEEKDAYS, Wall};
use super::layout::{Field, Padding, Unit, field};
use super::zone::Setting;
use super::{NANOSECONDS, Time};
use crate::support::scratch::Scratch;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::Slice;

/// A time as the clocks of its zone show it.
struct Shown<'a> {
    setting: Setting<'a>,
    wall: Wall,
    date: (i64, i64, i64),
    clock: (i64, i64, i64),
    nanosecond: i64,
}

impl<'a> Shown<'a> {
    fn new(time: &Time<'a>) -> Self {
        let setting = time.zone.at(time.unix);
        let wall = Wall(time.unix.wrapping_add(setting.offset));
        Shown { setting, wall, date: wall.date(), clock: wall.clock(), nanosecond: time.nanosecond }
    }

    /// Most layouts have the date or the clock in ISO 8601's order, and those are written at once.
    fn write(&self, out: &mut Vec<u8>, mut layout: &[u8]) {
        let Shown { date: (year, month, day), clock: (hour, minute, second), .. } = *self;
        while let [first, others @ ..] = layout {
            layout = if let Some(rest) = layout.strip_prefix(b"2006-01-02") {
                let [[a, b], [c, d]] = [month, day].map(two_digits);
                number(out, year, 4, Padding::Zeros);
                out.extend_from_slice(&[b'-', a, b, b'-', c, d]);
                rest
            } else if let Some(rest) = layout.strip_prefix(b"15:04:05") {
                let [[a, b], [c, d], [e, f]] = [hour, minute, second].map(two_digits);
                out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
                rest
            } else if let Some((field, length)) = field(layout) {
                self.field(out, field);
                &layout[length..]
            } else {
                out.push(*first);
                others
            };
        }
    }

    #[inline]
    fn field(&self, out: &mut Vec<u8>, field: Field) {
        let Shown { date: (year, month, day), clock: (hour, minute, second), wall, .. } = *self;
        let setting = &self.setting;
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
            Field::ShortYear => number(out, year.abs() % 100, 2, Padding::Zeros),
            Field::MonthName { short } => out.extend(name(MONTHS[month as usize - 1], short)),
            Field::Weekday { short } => out.extend(name(WEEKDAYS[wall.weekday() as usize], short)),
            Field::Meridiem { upper: true } => out.extend(if hour < 12 { b"AM" } else { b"PM" }),
            Field::Meridiem { upper: false } => out.extend(if hour < 12 { b"am" } else { b"pm" }),
            Field::Fraction { separator, digits, trimmed } => {
                fraction(out, separator, self.nanosecond, digits, trimmed);
            }
            Field::ZoneName if setting.name.is_empty() => offset(out, setting.offset, 2, false),
            Field::ZoneName => out.extend(setting.name),
            Field::Offset { zulu: true, .. } if setting.offset == 0 => out.push(b'Z'),
            Field::Offset { parts, colons, .. } => offset(out, setting.offset, parts, colons),
        }
    }
}

pub fn format(out: &mut Vec<u8>, time: &Time, layout: &[u8]) {
    Shown::new(time).write(out, layout);
}

/// For a layout of the program's, which can repeat a zone's name of any length.
#[inline]
fn formatted(time: &Time, layout: &[u8]) -> Result<Scratch, Panic> {
    let mut out = Scratch::take();
    let shown = Shown::new(time);
    if shown.setting.name.len() > "+hhmmss".len() {
        let names = memchr::memmem::find_iter(layout, b"MST").count();
        out.make_room(names * shown.setting.name.len())?;
    }
    shown.write(&mut out, layout);
    Ok(out)
}

pub fn name(full: &str, short: bool) -> &[u8] {
    if short { &full.as_bytes()[..3] } else { full.as_bytes() }
}

fn two_digits(value: i64) -> [u8; 2] {
    [b'0' + value as u8 / 10, b'0' + value as u8 % 10]
}

#[inline]
pub fn number(out: &mut Vec<u8>, value: i64, width: usize, padding: Padding) {
    match (value, width, padding) {
        (0..100, 2, Padding::Zeros) | (10..100, ..=2, _) => {
            out.extend_from_slice(&two_digits(value))
        }
        (1000..10_000, ..=4, _) => {
            out.extend_from_slice([value / 100, value % 100].map(two_digits).as_flattened())
        }
        _ => any_number(out, value, width, padding),
    }
}

fn any_number(out: &mut Vec<u8>, value: i64, width: usize, padding: Padding) {
    if value < 0 {
        out.push(b'-');
    }

    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    if padding != Padding::None {
        let fill = if padding == Padding::Zeros { b'0' } else { b' ' };
        out.extend(std::iter::repeat_n(fill, width.saturating_sub(digits.len())));
    }
    out.extend(digits.as_bytes());
}

/// Writes the first `digits` places of a number of billionths.
#[inline]
pub fn fraction(out: &mut Vec<u8>, separator: u8, billionths: i64, digits: usize, trimmed: bool) {
    let mut text = [separator; 10];
    let mut rest = billionths as u32;
    for place in text[1..].iter_mut().rev() {
        *place = b'0' + (rest % 10) as u8;
        rest /= 10;
    }

    let mut end = 1 + digits.min(9);
    if trimmed {
        end = text[..end].iter().rposition(|&digit| digit > b'0').map_or(0, |last| last + 1);
    }
    out.extend_from_slice(&text[..end]);
}

fn offset(out: &mut Vec<u8>, seconds: i64, parts: usize, colons: bool) {
    out.push(if seconds <= -60 { b'-' } else { b'+' });
    let minutes = (seconds / 60).abs();
    let size = if seconds <= -60 { seconds.wrapping_neg() } else { seconds };
    for (index, &part) in [minutes / 60, minutes % 60, size % 60][..parts].iter().enumerate() {
        if colons && index > 0 {
            out.push(b':');
        }
        number(out, part, 2, Padding::Zeros);
    }
}

gol_runtime::natives! {
    [bounded]
    fn Time_Format(time: Time, layout: &[u8]) -> Result<Scratch, Panic> {
        formatted(&time, layout)
    }

    [bounded]
    fn Time_AppendFormat(
        g: &Goroutine,
        time: Time,
        to: Slice<u8>,
        layout: &[u8],
    ) -> Result<Slice<u8>, Panic> {
        let text = formatted(&time, layout)?;
        Ok(g.append_bytes(to, &text))
    }

    /// Appends the time between two quotes, or says why RFC 3339 has no form for it.
    [bounded]
    fn Time_appendExact(g: &Goroutine, time: Time, to: Slice<u8>, quote: &[u8]) -> (Slice<u8>, String) {
        let shown = Shown::new(&time);
        if !(0..=9999).contains(&shown.date.0) {
            return (Slice::NIL, "year outside of range [0,9999]".into());
        }
        if shown.setting.offset / DAY != 0 {
            return (Slice::NIL, "timezone hour outside of range [0,23]".into());
        }

        let text = Scratch::with(|out| {
            out.extend(quote);
            shown.write(out, b"2006-01-02T15:04:05.999999999Z07:00");
            out.extend(quote);
        });
        (g.append_bytes(to, &text), String::new())
    }

    [bounded]
    fn Time_String(time: Time) -> Scratch {
        let mut text = Scratch::take();
        format(&mut text, &time, b"2006-01-02 15:04:05.999999999 -0700 MST");
        if time.monotonic != 0 {
            text.extend(if time.monotonic < 0 { b" m=-" } else { b" m=+" });
            number(&mut text, (time.monotonic / NANOSECONDS).abs(), 0, Padding::None);
            fraction(&mut text, b'.', (time.monotonic % NANOSECONDS).abs(), 9, false);
        }
        text
    }

    /// `location` is the last argument, as Go source.
    [bounded]
    fn Time_source(time: Time, location: &[u8]) -> Vec<u8> {
        let Shown { date: (year, month, day), clock: (hour, minute, second), nanosecond, .. } =
            Shown::new(&time);
        let month = MONTHS[month as usize - 1];
        let call = format!(
            "time.Date({year}, time.{month}, {day}, {hour}, {minute}, {second}, {nanosecond}, "
        );
        [call.as_bytes(), location, b")"].concat()
    }
}
