//! Reads a time by a layout.

use std::ops::RangeInclusive;

use super::calendar::{self, MONTHS, WEEKDAYS, Wall};
use super::format::name;
use super::layout::{Field, Padding, Unit, pieces};
use super::zone::Zone;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::Str;

/// What the text has said so far.
#[derive(Default)]
struct Reading<'a> {
    rest: &'a [u8],
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    year_day: Option<i64>,
    hour: i64,
    minute: i64,
    second: i64,
    nanosecond: i64,
    afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i64>,
    zone_name: &'a [u8],
}

enum Flaw {
    Malformed,
    /// The quantity that is out of range.
    Range(&'static str),
}

/// The last three fields of a `ParseError`.
#[derive(Default)]
struct Failure<'a> {
    expected: &'a [u8],
    found: &'a [u8],
    message: Vec<u8>,
}

/// The location of a parsed time, numbered as in `time/format.gol`.
#[derive(Clone, Copy)]
enum Place {
    Default = 1,
    Utc,
    Local,
    Fixed,
}

impl<'a> Reading<'a> {
    fn read(layout: &'a [u8], text: &'a [u8]) -> Result<(Self, Wall), Failure<'a>> {
        let mut reading = Reading { rest: text, ..Reading::default() };
        let mut pieces = pieces(reading.iso_start(layout).unwrap_or(layout));
        while let Some(piece) = pieces.next() {
            if !reading.literal(piece.literal) {
                return Err(Failure {
                    expected: piece.literal,
                    found: reading.rest,
                    message: Vec::new(),
                });
            }
            let Some((field, expected)) = piece.field else { break };
            let before = reading.rest;
            reading.field(field).map_err(|flaw| match flaw {
                Flaw::Malformed => Failure { expected, found: before, message: Vec::new() },
                Flaw::Range(what) => Failure {
                    expected,
                    found: reading.rest,
                    message: format!(": {what} out of range").into(),
                },
            })?;

            // Seconds may have a fraction that the layout does not mention.
            let next = || pieces.clone().next().and_then(|next| next.field);
            if matches!(field, Field::Number(Unit::Second, _))
                && matches!(reading.rest, [b'.' | b',', ..])
                && !matches!(next(), Some((Field::Fraction { .. }, _)))
            {
                reading.any_fraction();
            }
        }

        let failure = |message| Failure { expected: b"", found: reading.rest, message };
        if !reading.rest.is_empty() {
            return Err(failure([&b": extra text: "[..], &quoted(reading.rest)].concat()));
        }
        let days = reading.days().map_err(|message| failure(message.into()))?;

        let hour = match (reading.afternoon, reading.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let wall = Wall::new(days, hour, reading.minute, reading.second);
        Ok((reading, wall))
    }

    /// Most layouts start in ISO 8601's order. This reads that as far as the seconds at once, if
    /// nothing is amiss, and returns the rest of the layout.
    fn iso_start(&mut self, layout: &'a [u8]) -> Option<&'a [u8]> {
        let (between, clock) = layout.strip_prefix(b"2006-01-02")?.split_first()?;
        let layout = clock.strip_prefix(b"15:04:").filter(|rest| rest.starts_with(b"05"))?;
        let (text, rest) = self.rest.split_first_chunk::<17>()?;
        let number = |digits: &[u8]| digits.iter().all(u8::is_ascii_digit).then(|| value(digits));
        let marks = [text[4], text[7], text[10], text[13], text[16]];
        if !matches!(between, b'T' | b' ') || marks != [b'-', b'-', *between, b':', b':'] {
            return None;
        }

        let year = number(&text[..4])?;
        let day = number(&text[8..10])?;
        let (month @ 1..=12, hour @ ..24, minute @ ..60) =
            (number(&text[5..7])?, number(&text[11..13])?, number(&text[14..16])?)
        else {
            return None;
        };
        *self = Reading {
            rest,
            year,
            month: Some(month),
            day: Some(day),
            hour,
            minute,
            ..Reading::default()
        };
        Some(layout)
    }

    /// A run of spaces in the layout matches any run in the text, or its end.
    fn literal(&mut self, literal: &[u8]) -> bool {
        literal.chunk_by(|a, b| [*a, *b] == *b"  ").all(|run| match run[0] {
            b' ' => {
                self.rest.is_empty() || !self.skip_while(usize::MAX, |byte| byte == b' ').is_empty()
            }
            byte => self.skip(&[byte]),
        })
    }

    #[inline]
    fn skip(&mut self, prefix: &[u8]) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn skip_while(&mut self, most: usize, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().take(most).take_while(|&&byte| wanted(byte)).count();
        let (skipped, rest) = self.rest.split_at(len);
        self.rest = rest;
        skipped
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Flaw> {
        self.rest.split_off(..length).ok_or(Flaw::Malformed)
    }

    #[inline]
    fn digits(&mut self, count: RangeInclusive<usize>) -> Result<i64, Flaw> {
        let digits = self.skip_while(*count.end(), |byte| byte.is_ascii_digit());
        if count.contains(&digits.len()) { Ok(value(digits)) } else { Err(Flaw::Malformed) }
    }

    /// Passes one of the names, in either case, and returns its index.
    fn one_of(&mut self, names: &[&str], short: bool) -> Result<i64, Flaw> {
        let fits = |name: &[u8]| {
            self.rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        let index = names.iter().position(|full| fits(name(full, short))).ok_or(Flaw::Malformed)?;
        self.take(name(names[index], short).len())?;
        Ok(index as i64)
    }

    fn field(&mut self, field: Field) -> Result<(), Flaw> {
        match field {
            Field::Number(unit, padding) => self.number(unit, padding)?,
            Field::Year => self.year = self.digits(4..=4)?,
            Field::ShortYear => {
                let year = signed(self.take(2)?)?;
                self.year = year + if year >= 69 { 1900 } else { 2000 };
            }
            Field::MonthName { short } => self.month = Some(self.one_of(&MONTHS, short)? + 1),
            Field::Weekday { short } => _ = self.one_of(&WEEKDAYS, short)?,
            Field::Meridiem { upper } => {
                self.afternoon = match (self.take(2)?, upper) {
                    (b"PM", true) | (b"pm", false) => Some(true),
                    (b"AM", true) | (b"am", false) => self.afternoon.or(Some(false)),
                    _ => return Err(Flaw::Malformed),
                }
            }
            Field::Fraction { trimmed: true, .. } => self.any_fraction(),
            Field::Fraction { digits, .. } => {
                let [b'.' | b',', places @ ..] = self.take(1 + digits)? else {
                    return Err(Flaw::Malformed);
                };
                self.nanosecond = billionths(places)?;
                if self.nanosecond < 0 {
                    return Err(Flaw::Range("fractional second"));
                }
            }
            Field::ZoneName if self.skip(b"UTC") => self.is_utc = true,
            Field::ZoneName => {
                self.zone_name = self.take(zone_name_length(self.rest).ok_or(Flaw::Malformed)?)?
            }
            Field::Offset { zulu: true, .. } if self.skip(b"Z") => self.is_utc = true,
            Field::Offset { parts, colons, .. } => {
                self.offset = Some(self.zone_offset(parts, colons)?)
            }
        }
        Ok(())
    }

    fn number(&mut self, unit: Unit, padding: Padding) -> Result<(), Flaw> {
        if padding == Padding::Spaces {
            self.skip_while(unit.width() - 1, |byte| byte == b' ');
        }

        let fewest = if padding == Padding::Zeros && unit != Unit::Hour { unit.width() } else { 1 };
        let value = self.digits(fewest..=unit.width())?;
        let within = |range: RangeInclusive<i64>, what| {
            range.contains(&value).then_some(value).ok_or(Flaw::Range(what))
        };
        match unit {
            Unit::Month => self.month = Some(within(1..=12, "month")?),
            Unit::Day => self.day = Some(value),
            Unit::YearDay => self.year_day = Some(value),
            Unit::Hour => self.hour = within(0..=23, "hour")?,
            Unit::Hour12 => self.hour = within(0..=12, "hour")?,
            Unit::Minute => self.minute = within(0..=59, "minute")?,
            Unit::Second => self.second = within(0..=59, "second")?,
        }
        Ok(())
    }

    fn any_fraction(&mut self) {
        if let [b'.' | b',', b'0'..=b'9', ..] = self.rest {
            self.rest = &self.rest[1..];
            self.nanosecond =
                billionths(self.skip_while(usize::MAX, |byte| byte.is_ascii_digit())).unwrap_or(0);
        }
    }

    fn zone_offset(&mut self, parts: usize, colons: bool) -> Result<i64, Flaw> {
        const PARTS: [(i64, i64, &str); 3] = [
            (3600, 24, "time zone offset hour"),
            (60, 60, "time zone offset minute"),
            (1, 60, "time zone offset second"),
        ];
        let stride = 2 + usize::from(colons);
        let text = self.take(3 + (parts - 1) * stride)?;
        if colons && text.iter().skip(3).step_by(3).any(|&byte| byte != b':') {
            return Err(Flaw::Malformed);
        }

        let mut seconds = 0;
        let mut flaw = None;
        for (pair, (scale, most, what)) in text[1..].chunks(stride).zip(PARTS) {
            if !pair[..2].iter().all(u8::is_ascii_digit) {
                return Err(flaw.unwrap_or(Flaw::Malformed));
            }
            let value = signed(&pair[..2])?;
            seconds += value * scale;
            if value > most {
                flaw = Some(Flaw::Range(what));
            }
        }

        match (flaw, text[0]) {
            (None, b'+') => Ok(seconds),
            (None, b'-') => Ok(-seconds),
            (flaw, _) => Err(flaw.unwrap_or(Flaw::Malformed)),
        }
    }

    /// The days since 1970 of the date that was read.
    fn days(&self) -> Result<i64, &'static str> {
        let Some(year_day) = self.year_day else {
            let month = self.month.unwrap_or(1);
            let day = self.day.unwrap_or(1);
            let days = calendar::days(self.year, month, day);
            return if (1..=28).contains(&day) || calendar::date(days).1 == month {
                Ok(days)
            } else {
                Err(": day out of range")
            };
        };

        let days = calendar::days(self.year, 1, year_day);
        match calendar::date(days) {
            (year, ..) if year != self.year => Err(": day-of-year out of range"),
            (_, month, _) if self.month.is_some_and(|said| said != month) => {
                Err(": day-of-year does not match month")
            }
            (.., day) if self.day.is_some_and(|said| said != day) => {
                Err(": day-of-year does not match day")
            }
            _ => Ok(days),
        }
    }

    /// The Unix time, its location, and the offset if that is a fixed zone.
    fn place(&self, wall: Wall, default: Zone, local: Zone) -> (i64, Place, i64) {
        if self.is_utc {
            (wall.0, Place::Utc, 0)
        } else if let Some(offset) = self.offset {
            let setting = local.at(wall.0 - offset);
            let is_local = setting.offset == offset
                && (self.zone_name.is_empty() || self.zone_name == setting.name);
            (wall.0 - offset, if is_local { Place::Local } else { Place::Fixed }, offset)
        } else if self.zone_name.is_empty() {
            (default.instant(wall), Place::Default, 0)
        } else if let Some(offset) = local.offset_named(self.zone_name, wall) {
            (wall.0 - offset, Place::Local, offset)
        } else {
            let hours = self.zone_name.strip_prefix(b"GMT").and_then(|hours| signed(hours).ok());
            (wall.0, Place::Fixed, hours.unwrap_or(0) * 3600)
        }
    }
}

fn value(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value, digit| 10 * value + i64::from(digit - b'0'))
}

fn signed(text: &[u8]) -> Result<i64, Flaw> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(Flaw::Malformed)
}

fn billionths(places: &[u8]) -> Result<i64, Flaw> {
    let kept = places.len().min(9);
    Ok(signed(&places[..kept])? * 10i64.pow(9 - kept as u32))
}

/// There is no list of abbreviations, so this goes by what they look like.
fn zone_name_length(text: &[u8]) -> Option<usize> {
    let hours = |text: &[u8]| {
        let [b'+' | b'-', rest @ ..] = text else { return None };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (signed(&rest[..digits]).ok()? < 24).then_some(1 + digits)
    };
    let capitals = text.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    match text {
        [] | [_] | [_, _] => None,
        [b'C', b'h', b'S', b'T', ..] | [b'M', b'e', b'S', b'T', ..] => Some(4),
        [b'G', b'M', b'T', rest @ ..] => Some(3 + hours(rest).unwrap_or(0)),
        _ => match text[..capitals] {
            [] => hours(text),
            [_, _, _] | [_, _, _, b'T'] | [_, _, _, _, b'T'] | [b'W', b'I', b'T', b'A'] => {
                Some(capitals)
            }
            _ => None,
        },
    }
}

/// Quotes as this package's errors do: every byte beyond printable ASCII is in hexadecimal.
pub fn quoted(text: &[u8]) -> Vec<u8> {
    let mut out = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b' '..0x80 => out.push(byte),
            _ => out.extend(format!("\\x{byte:02x}").bytes()),
        }
    }
    out.push(b'"');
    out
}

gol_runtime::natives! {
    /// The Unix time and its nanoseconds, its [`Place`], and a fixed zone's name and offset.
    /// On failure the place is zero, and `failure` has the last three fields of a `ParseError`.
    [bounded]
    fn read(
        g: &Goroutine,
        layout: Str,
        text: Str,
        default: Zone,
        local: Zone,
        failure: &mut [Str; 3],
    ) -> (i64, i32, u8, Str, i64) {
        match Reading::read(&layout, &text) {
            Ok((reading, wall)) => {
                let (unix, place, offset) = reading.place(wall, default, local);
                (unix, reading.nanosecond as i32, place as u8, text.part(reading.zone_name), offset)
            }
            Err(Failure { expected, found, message }) => {
                *failure = [layout.part(expected), text.part(found), g.new_string(&message)];
                (0, 0, 0, Str::EMPTY, 0)
            }
        }
    }

    [bounded]
    fn quote(text: &[u8]) -> Vec<u8> {
        quoted(text)
    }
}
