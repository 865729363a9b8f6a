//! The Gregorian calendar, extended to every year. The calendar crates stop far short of the 292
//! billion that a `Time` can reach.
//!
//! Counting from March puts the leap day at a year's end, and then the months' lengths follow one
//! line: month `m` starts on day `(153m + 2) / 5`.

use super::zone::Zone;
use super::{NANOSECONDS, Time, UNIX_EPOCH};
use crate::support::constant;
use gol_runtime::scheduler::Goroutine;
use gol_runtime::value::Str;

pub const DAY: i64 = 86_400;
const DAYS_IN_4_YEARS: u32 = 1461;
pub const DAYS_IN_400_YEARS: i64 = 146_097;
/// From 1 March of year 0 to 1 January 1970.
const DAYS_TO_1970: i64 = 719_468;
/// Go's calendar starts on 1 March of this year. What is earlier wraps round to the far future.
const FIRST_YEAR: i64 = -292_277_022_400;
const FIRST_DAY: i64 = FIRST_YEAR / 400 * DAYS_IN_400_YEARS - DAYS_TO_1970;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// The days since 1970 of a date. Months and days beyond their ranges carry over.
pub fn days(year: i64, month: i64, day: i64) -> i64 {
    let months = month.wrapping_sub(1);
    let year = year.wrapping_add(months.div_euclid(12));
    let (year, month) = match months.rem_euclid(12) {
        month @ ..2 => (year.wrapping_sub(1), month + 10),
        month => (year, month - 2),
    };
    let years = year.wrapping_sub(FIRST_YEAR) as u64;
    let leap_days = (years / 4 - years / 100 + years / 400) as i64;
    (years as i64)
        .wrapping_mul(365)
        .wrapping_add(leap_days + (153 * month + 2) / 5 - 1 + FIRST_DAY)
        .wrapping_add(day)
}

/// The year, month and day at a count of days since 1970.
#[inline]
pub fn date(days: i64) -> (i64, i64, i64) {
    // Enough that no time lies before their start, since unsigned division is the cheaper.
    const ERAS: i64 = 1 << 30;
    // In quarter days, centuries and years have whole lengths.
    let quarters = 4 * (days + DAYS_TO_1970 + ERAS * DAYS_IN_400_YEARS) as u64 + 3;
    let century = (quarters / DAYS_IN_400_YEARS as u64) as i64 - 4 * ERAS;
    let quarters = (quarters % DAYS_IN_400_YEARS as u64) as u32 | 3;
    let year = quarters / DAYS_IN_4_YEARS;
    let day = quarters % DAYS_IN_4_YEARS / 4;
    let month = (5 * day + 2) / 153;
    let day = (5 * day + 2) % 153 / 5 + 1;
    let (year, month) = if month < 10 { (year, month + 3) } else { (year + 1, month - 9) };
    (100 * century + i64::from(year), month.into(), day.into())
}

/// The year at a count of days since 1970, and the day of that year, from 1.
fn year_and_day(count: i64) -> (i64, i64) {
    let (year, ..) = date(count);
    // The first year's January is before the calendar's start, so this counts 400 years later.
    (year, count + DAYS_IN_400_YEARS - days(year + 400, 1, 0))
}

/// What a wall clock shows, as seconds since it showed the start of 1970.
#[derive(Clone, Copy)]
pub struct Wall(pub i64);

impl Wall {
    pub fn new(days: i64, hour: i64, minute: i64, second: i64) -> Wall {
        let hours = days.wrapping_mul(24).wrapping_add(hour);
        Wall(hours.wrapping_mul(60).wrapping_add(minute).wrapping_mul(60).wrapping_add(second))
    }

    fn since_first_day(self) -> u64 {
        self.0.wrapping_sub(FIRST_DAY * DAY) as u64
    }

    fn days(self) -> i64 {
        (self.since_first_day() / DAY as u64) as i64 + FIRST_DAY
    }

    pub fn date(self) -> (i64, i64, i64) {
        date(self.days())
    }

    pub fn clock(self) -> (i64, i64, i64) {
        let second = (self.since_first_day() % DAY as u64) as u32;
        ((second / 3600).into(), (second / 60 % 60).into(), (second % 60).into())
    }

    pub fn weekday(self) -> i64 {
        const THURSDAY: i64 = 4;
        (self.days() + THURSDAY).rem_euclid(7)
    }

    pub fn year_day(self) -> i64 {
        year_and_day(self.days()).1
    }
}

impl Time<'_> {
    /// The seconds since year 1 began, by which times are ordered.
    fn seconds(&self) -> i128 {
        self.unix.wrapping_add(UNIX_EPOCH).into()
    }

    #[inline]
    pub fn wall(&self) -> Wall {
        Wall(self.unix.wrapping_add(self.zone.offset_at(self.unix)))
    }
}

fn name(g: &Goroutine, names: &[&'static str], first: i64, number: i64, ty: &str) -> Str {
    let known = usize::try_from(number.wrapping_sub(first)).ok().and_then(|index| names.get(index));
    match known {
        Some(name) => constant(name.as_bytes()),
        None => g.new_string(format!("%!{ty}({})", number as u64).as_bytes()),
    }
}

gol_runtime::natives! {
    [bounded]
    fn Time_Date(time: Time) -> (i64, i64, i64) {
        time.wall().date()
    }

    [bounded]
    fn Time_Clock(time: Time) -> (i64, i64, i64) {
        time.wall().clock()
    }

    [bounded]
    fn Time_Year(time: Time) -> i64 {
        time.wall().date().0
    }

    [bounded]
    fn Time_Month(time: Time) -> i64 {
        time.wall().date().1
    }

    [bounded]
    fn Time_Day(time: Time) -> i64 {
        time.wall().date().2
    }

    [bounded]
    fn Time_Hour(time: Time) -> i64 {
        time.wall().clock().0
    }

    [bounded]
    fn Time_Minute(time: Time) -> i64 {
        time.wall().clock().1
    }

    [bounded]
    fn Time_Second(time: Time) -> i64 {
        time.wall().clock().2
    }

    [bounded]
    fn Time_Weekday(time: Time) -> i64 {
        time.wall().weekday()
    }

    [bounded]
    fn Time_YearDay(time: Time) -> i64 {
        time.wall().year_day()
    }

    /// A week belongs to the year that its Thursday is in.
    [bounded]
    fn Time_ISOWeek(time: Time) -> (i64, i64) {
        let wall = time.wall();
        let days_since_monday = (wall.weekday() + 6) % 7;
        let (year, thursday) = year_and_day(wall.days() + 3 - days_since_monday);
        (year, (thursday + 6) / 7)
    }

    /// The time since the last multiple of `unit` after year 1 began.
    [bounded]
    fn Time_excess(time: Time, unit: i64) -> i64 {
        // The usual units are whole seconds, and need no division of 128 bits.
        if unit % NANOSECONDS == 0 {
            let seconds = (time.seconds() as i64).rem_euclid(unit / NANOSECONDS);
            return seconds * NANOSECONDS + time.nanosecond;
        }
        let nanoseconds = time.seconds() * i128::from(NANOSECONDS) + i128::from(time.nanosecond);
        nanoseconds.rem_euclid(unit.into()) as i64
    }

    [bounded]
    fn Time_wallSub(time: Time, earlier: Time) -> i64 {
        let seconds = time.seconds() - earlier.seconds();
        let nanoseconds = i128::from(time.nanosecond - earlier.nanosecond);
        let exact = seconds * i128::from(NANOSECONDS) + nanoseconds;
        exact.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The Unix seconds and the nanoseconds of a reading of the zone's clocks.
    [bounded]
    fn instant(
        year: i64,
        month: i64,
        day: i64,
        hour: i64,
        minute: i64,
        second: i64,
        nanosecond: i64,
        zone: Zone,
    ) -> (i64, i32) {
        let second = second.wrapping_add(nanosecond.div_euclid(NANOSECONDS));
        let wall = Wall::new(days(year, month, day), hour, minute, second);
        (zone.instant(wall), nanosecond.rem_euclid(NANOSECONDS) as i32)
    }

    /// The Unix seconds of the same time of day at another date.
    [bounded]
    fn Time_moved(time: Time, more_years: i64, more_months: i64, more_days: i64) -> i64 {
        let wall = time.wall();
        let (year, month, day) = wall.date();
        let (hour, minute, second) = wall.clock();
        let days = days(
            year.wrapping_add(more_years),
            month.wrapping_add(more_months),
            day.wrapping_add(more_days),
        );
        time.zone.instant(Wall::new(days, hour, minute, second))
    }

    [bounded]
    fn Month_String(g: &Goroutine, month: i64) -> Str {
        name(g, &MONTHS, 1, month, "Month")
    }

    [bounded]
    fn Weekday_String(g: &Goroutine, day: i64) -> Str {
        name(g, &WEEKDAYS, 0, day, "Weekday")
    }
}
