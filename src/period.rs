//! A stretch of time, as people name one: by a date, a time, an age or a word such as "yesterday", in their own zone.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use serde::Deserialize;

use crate::clock;

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
/// These names of months are also ordinary words, as in "step 2 may fail".
const ORDINARY: [&str; 6] = ["may", "march", "mar", "august", "oct", "dec"];
/// Any other number beside a month is no year.
const YEARS: Range<i16> = 1970..2200;
/// A time is named in at most this many words, as in "on Saturday the 21st of February 2026".
const WORDS: usize = 7;

/// In epoch milliseconds. `until` is the first moment after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub since: i64,
    pub until: i64,
}

impl Default for Period {
    fn default() -> Self {
        Self { since: i64::MIN, until: i64::MAX }
    }
}

/// A zone says whose days are meant. The default is this machine's, and a browser may be in another.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(Option<TimeZone>);

impl TryFrom<String> for Zone {
    type Error = anyhow::Error;

    /// Reads `3600,Europe/Berlin`. The seconds ahead of UTC serve where this machine does not know the name.
    fn try_from(text: String) -> Result<Self> {
        let zone = text.split_once(',').and_then(|(seconds, name)| {
            let fixed = || Some(TimeZone::fixed(Offset::from_seconds(seconds.parse().ok()?).ok()?));
            TimeZone::get(name).ok().or_else(fixed)
        });
        ensure!(zone.is_some(), "{text:?} is no time zone; write one as 3600,Europe/Berlin");
        Ok(Self(zone))
    }
}

impl Zone {
    fn rules(&self) -> TimeZone {
        self.0.clone().unwrap_or_else(TimeZone::system)
    }

    fn now(&self) -> ZonedDateTime {
        Timestamp::now().to_zoned_datetime(self.rules())
    }

    fn millis(&self, time: DateTime) -> Option<i64> {
        self.rules().to_timestamp(time).ok().map(Timestamp::as_millisecond)
    }
}

/// A time in the user's zone, in a form of `strftime`.
pub fn local(ms: i64, format: &str) -> String {
    clock::timestamp(ms).to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

impl Period {
    /// An end that is not given stays open.
    pub fn of_ends(since: Option<i64>, until: Option<i64>) -> Self {
        Self { since: since.unwrap_or(i64::MIN), until: until.unwrap_or(i64::MAX) }
    }

    /// A day or a week counts from its start as `since`, and to its end as `until`.
    pub fn between(since: Option<&str>, until: Option<&str>) -> Result<Self> {
        let [since, until] = [since, until].map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let period = Self {
            since: since.map(Self::parse).transpose()?.unwrap_or_default().since,
            until: until.map(Self::parse).transpose()?.unwrap_or_default().until,
        };
        ensure!(period.since <= period.until, "since is later than until; an age counts back from now");
        Ok(period)
    }

    /// A time or an age is a period of no length.
    pub fn parse(text: &str) -> Result<Self> {
        let (zone, lower) = (Zone::default(), text.to_lowercase());
        let now = || zone.now();
        let words: Vec<&str> = lower
            .split([' ', ','])
            .map(|word| word.trim().trim_end_matches('.'))
            .filter(|word| !word.is_empty())
            .collect();
        let moment = || {
            let age = || {
                Some(now().checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp().as_millisecond())
            };
            let today =
                || Some(now().date().to_datetime(text.parse::<Time>().ok().filter(|_| text.contains(':'))?));
            clock::parse_iso(text).or_else(|| zone.millis(text.parse().ok().or_else(today)?)).or_else(age)
        };
        let period = Self::of_words(&words, now().date(), &zone)
            .or_else(|| moment().map(|at| Self { since: at, until: at }));
        period.with_context(|| {
            format!("{text:?} is no time; write a date (2026-12-24 or Dec 24), a time (2026-12-24T14:30), an age (3d, 2h) or yesterday")
        })
    }

    fn of_days(first: Date, days: i64, zone: &Zone) -> Option<Self> {
        let end = first.checked_add(Span::new().try_days(days).ok()?).ok()?;
        Some(Self { since: zone.millis(first.into())?, until: zone.millis(end.into())? })
    }

    /// A week starts on Monday.
    fn of_words(words: &[&str], today: Date, zone: &Zone) -> Option<Self> {
        let of_days = |first, days| Self::of_days(first, days, zone);
        let back = |days: i64| today.checked_sub(Span::new().try_days(days).ok()?).ok();
        let month = |first: Date| of_days(first, first.days_in_month().into());
        let into_week = i64::from(today.weekday().to_monday_zero_offset());
        let count = |word: &str| word.parse::<u16>().ok().map(i64::from);
        match *words {
            ["today"] | ["this", "morning" | "afternoon" | "evening"] => of_days(today, 1),
            ["yesterday"] => of_days(back(1)?, 1),
            ["this", "week"] => of_days(back(into_week)?, 7),
            ["last", "week"] => of_days(back(into_week + 7)?, 7),
            ["past", "week"] => of_days(back(7)?, 8),
            ["this", "month"] => month(today.first_of_month()),
            ["last", "month"] => month(today.first_of_month().checked_sub(1.month()).ok()?),
            [days, "day" | "days", "ago"] => of_days(back(count(days)?)?, 1),
            ["last" | "past", days, "days"] => of_days(back(count(days)?)?, count(days)? + 1),
            ["on" | "last", day] => {
                let weekday = WEEKDAYS.iter().position(|name| *name == day)? as i64;
                of_days(back((into_week - weekday - 1).rem_euclid(7) + 1)?, 1)
            }
            [date] if date.len() == 10 => of_days(date.parse().ok()?, 1),
            _ => {
                let (first, days) = by_month_name(words, today)?;
                of_days(first, days.into())
            }
        }
    }

    /// The first time that a question names, and where. "Since" before it runs it on to now.
    pub fn named_in(question: &str, zone: &Zone) -> Option<(Self, Range<usize>)> {
        let mut words: Vec<(Range<usize>, String)> = Vec::new();
        for word in question.split_whitespace().take(60) {
            let start = words.last().map_or(0, |(last, _)| last.end);
            let start = start + question[start..].find(word)?;
            let bare = word.trim_matches(|c: char| "?!.,;:()\"'`“”„‘’«»".contains(c)).to_lowercase();
            words
                .push((start..start + word.len(), bare.trim_end_matches("'s").trim_end_matches("’s").into()));
        }

        let today = zone.now().date();
        (0..words.len()).find_map(|first| {
            let (period, last) = (first..words.len().min(first + WORDS)).rev().find_map(|last| {
                let named: Vec<&str> = words[first..=last].iter().map(|(_, word)| word.as_str()).collect();
                let period = Self::of_words(&named, today, zone)?;
                (!is_prose(question, &words, first..last + 1)).then_some((period, last))
            })?;
            let (period, first) = match first.checked_sub(1).map(|before| words[before].1.as_str()) {
                Some("since") => (Self { until: i64::MAX, ..period }, first - 1),
                Some("before") => (Self { since: i64::MIN, until: period.since }, first - 1),
                _ => (period, first),
            };
            Some((period, words[first].0.start..words[last].0.end))
        })
    }

    pub fn is_all(self) -> bool {
        self == Self::default()
    }

    pub fn holds(self, at: i64) -> bool {
        (self.since..self.until).contains(&at)
    }

    /// Its ends for a reader, where it has them.
    pub fn ends(self) -> [Option<String>; 2] {
        [self.since, self.until]
            .map(|at| (at != i64::MIN && at != i64::MAX).then(|| local(at, "%Y-%m-%dT%H:%M")))
    }
}

/// Reads a day or a month by the month's name, and gives its first day and its length. Without a year, it is the latest
/// one that has begun.
fn by_month_name(words: &[&str], today: Date) -> Option<(Date, i8)> {
    let is_name =
        |name: &str, word: &str| word == name || ([3, 4].contains(&word.len()) && name.starts_with(word));
    let month = |word: &str| MONTHS.iter().zip(1..).find_map(|(name, n)| is_name(name, word).then_some(n));
    let day = |word: &str| {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
        digits.parse::<i8>().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
    };

    let year = words.last()?.parse().ok().filter(|year| YEARS.contains(year));
    let words = &words[..words.len() - usize::from(year.is_some())];
    let (month, day) = match *words {
        [name] | ["in", name] if year.is_some() || MONTHS.contains(&name) => (month(name)?, None),
        _ => {
            let words = words.strip_prefix(&["on"]).unwrap_or(words);
            let has_weekday =
                words.first().is_some_and(|word| WEEKDAYS.iter().any(|name| is_name(name, word)));
            match words[usize::from(has_weekday)..] {
                [name, number] | [name, "the", number] if month(name).is_some() => {
                    (month(name)?, Some(day(number)?))
                }
                [number, name] | [number, "of", name] | ["the", number, "of", name] => {
                    (month(name)?, Some(day(number)?))
                }
                _ => return None,
            }
        }
    };
    let of_year = |year| Date::new(year, month, day.unwrap_or(1)).ok();
    let first = match year {
        Some(year) => of_year(year)?,
        // Two leap years are at most eight years apart.
        None => (0..=8).filter_map(|back| of_year(today.year() - back)).find(|date| *date <= today)?,
    };
    Some((first, if day.is_some() { 1 } else { first.days_in_month() }))
}

/// Says whether the `named` ones among the `words` of a question only look like a date.
fn is_prose(question: &str, words: &[(Range<usize>, String)], named: Range<usize>) -> bool {
    let is_led = words[..named.start].last().is_some_and(|(_, word)| word == "since" || word == "before");
    let is_last = named.end == words.len();
    match &words[named] {
        // A month alone may be somebody's name.
        [(_, word)] => MONTHS.contains(&word.as_str()) && !is_led,
        pair @ [_, _] => pair.iter().any(|(place, word)| {
            // A question may start with the verb "May".
            let is_proper =
                question[place.clone()].starts_with(char::is_uppercase) && (place.start > 0 || word != "may");
            ORDINARY.contains(&word.as_str()) && !(is_led || is_last || is_proper)
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_count_from_the_day_that_they_are_said_on() {
        let wednesday = jiff::civil::date(2026, 1, 7);
        for (words, first, days) in [
            ("yesterday", "2026-01-06", 1),
            ("this week", "2026-01-05", 7),
            ("last week", "2025-12-29", 7),
            ("last month", "2025-12-01", 31),
            ("3 days ago", "2026-01-04", 1),
            ("on monday", "2026-01-05", 1),
            ("last wednesday", "2025-12-31", 1),
            ("jan 7", "2026-01-07", 1),
            ("jan 8", "2025-01-08", 1),
            ("29 february", "2024-02-29", 1),
            ("in december", "2025-12-01", 31),
        ] {
            let words: Vec<&str> = words.split(' ').collect();
            assert_eq!(
                Period::of_words(&words, wednesday, &Zone::default()).unwrap(),
                Period::of_days(first.parse().unwrap(), days, &Zone::default()).unwrap(),
                "{words:?}"
            );
        }
    }
}
