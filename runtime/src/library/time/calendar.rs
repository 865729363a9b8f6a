//! The Gregorian calendar, extended to every year.
//!
//! Counting from March puts the leap day at a year's end, and then the months' lengths follow one
//! line: month `m` starts on day `(153m + 2) / 5`.

use super::zone::Zone;
use super::{NANOSECONDS, Time, UNIX_EPOCH};

pub const DAY: i64 = 86_400;
const DAYS_IN_400_YEARS: i64 = 146_097;
/// From 1 March of year 0 to 1 January 1970.
const DAYS_TO_1970: i64 = 719_468;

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
    let months = year.wrapping_mul(12).wrapping_add(month).wrapping_sub(3);
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year.wrapping_mul(365)
        .wrapping_add(leap_days + (153 * month + 2) / 5 - 1 - DAYS_TO_1970)
        .wrapping_add(day)
}

/// The year, month and day at a count of days since 1970.
pub fn date(days: i64) -> (i64, i64, i64) {
    let days = days + DAYS_TO_1970;
    let (era, day) = (days.div_euclid(DAYS_IN_400_YEARS), days.rem_euclid(DAYS_IN_400_YEARS));
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    (
        400 * era + year + i64::from(month >= 10),
        (month + 2) % 12 + 1,
        day - (153 * month + 2) / 5 + 1,
    )
}

/// What a wall clock shows, as seconds since it showed the start of 1970.
#[derive(Clone, Copy)]
pub struct Wall(pub i64);

impl Wall {
    pub fn new(days: i64, hour: i64, minute: i64, second: i64) -> Wall {
        let hours = days.wrapping_mul(24).wrapping_add(hour);
        Wall(hours.wrapping_mul(60).wrapping_add(minute).wrapping_mul(60).wrapping_add(second))
    }

    fn days(self) -> i64 {
        self.0.div_euclid(DAY)
    }

    pub fn date(self) -> (i64, i64, i64) {
        date(self.days())
    }

    pub fn clock(self) -> (i64, i64, i64) {
        let second = self.0.rem_euclid(DAY);
        (second / 3600, second / 60 % 60, second % 60)
    }

    pub fn weekday(self) -> i64 {
        const THURSDAY: i64 = 4;
        (self.days() + THURSDAY).rem_euclid(7)
    }

    pub fn year_day(self) -> i64 {
        self.days() - days(self.date().0, 1, 0)
    }
}

impl Time<'_> {
    pub fn wall(&self) -> Wall {
        Wall(self.unix.wrapping_add(self.zone.at(self.unix).offset))
    }
}

fn name(names: &[&str], first: i64, number: i64, ty: &str) -> String {
    let known = usize::try_from(number.wrapping_sub(first)).ok().and_then(|index| names.get(index));
    known.map_or_else(|| format!("%!{ty}({})", number as u64), |name| name.to_string())
}

crate::natives! {
    fn Time_Date(time: Time) -> (i64, i64, i64) {
        time.wall().date()
    }

    fn Time_Clock(time: Time) -> (i64, i64, i64) {
        time.wall().clock()
    }

    fn Time_Weekday(time: Time) -> i64 {
        time.wall().weekday()
    }

    fn Time_YearDay(time: Time) -> i64 {
        time.wall().year_day()
    }

    /// A week belongs to the year that its Thursday is in.
    fn Time_ISOWeek(time: Time) -> (i64, i64) {
        let wall = time.wall();
        let thursday = Wall(wall.0.wrapping_add((3 - (wall.weekday() + 6) % 7) * DAY));
        (thursday.date().0, (thursday.year_day() + 6) / 7)
    }

    /// The time since the last multiple of `unit` after year 1 began.
    fn Time_excess(time: Time, unit: i64) -> i64 {
        let seconds = i128::from(time.unix.wrapping_add(UNIX_EPOCH));
        (seconds * i128::from(NANOSECONDS) + i128::from(time.nanosecond)).rem_euclid(unit.into()) as i64
    }

    fn Time_wallSub(time: Time, earlier: Time) -> i64 {
        let seconds = i128::from(time.unix) - i128::from(earlier.unix);
        let exact = seconds * i128::from(NANOSECONDS) + i128::from(time.nanosecond - earlier.nanosecond);
        exact.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// The Unix seconds and the nanoseconds of a reading of the zone's clocks.
    fn instant(year: i64, month: i64, day: i64, hour: i64, minute: i64, second: i64, nanosecond: i64, zone: Zone) -> (i64, i64) {
        let second = second.wrapping_add(nanosecond.div_euclid(NANOSECONDS));
        (zone.instant(Wall::new(days(year, month, day), hour, minute, second)), nanosecond.rem_euclid(NANOSECONDS))
    }

    fn Month_String(month: i64) -> String {
        name(&MONTHS, 1, month, "Month")
    }

    fn Weekday_String(day: i64) -> String {
        name(&WEEKDAYS, 0, day, "Weekday")
    }
}
