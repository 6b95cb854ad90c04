//! A stretch of time, as people name one: by a date, a time, an age or a word such as "yesterday", in their own zone.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use serde::Deserialize;

use crate::clock;

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// The most words that name a time.
const WORDS: usize = 3;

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
        let words: Vec<&str> = lower.split_whitespace().collect();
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
            format!("{text:?} is no time; write a date (2026-12-24), a time (2026-12-24T14:30), an age (3d, 2h) or yesterday")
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
            _ => None,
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
                Some((Self::of_words(&named, today, zone)?, last))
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
