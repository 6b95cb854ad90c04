//! Whatever a person typed, as terms to look for.

use crate::clock;
use crate::store::terms::{self, Role};

/// Error text can be pages long, and its start says what it is.
const MAX_TERMS: usize = 32;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub struct Query {
    pub terms: Vec<String>,
    /// What stood between two spaces, such as a word, an identifier or a path.
    chunks: Vec<Chunk>,
    month: Option<i8>,
    year: Option<i16>,
    day: Option<i8>,
}

/// Indexes into the terms.
#[derive(Default)]
struct Chunk {
    /// Any one of these is a match.
    alone: Vec<usize>,
    /// Most of these together are one.
    parts: Vec<usize>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = crate::excerpt::head(text, 4000);
        let mut query = Self::with_terms(&text, |role| !matches!(role, Role::Stop | Role::Single));
        if query.terms.is_empty() {
            query = Self::with_terms(&text, |_| true);
        }
        let lower = text.to_lowercase();
        let words: Vec<&str> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let number = |at: usize| words.get(at)?.trim_end_matches(char::is_alphabetic).parse::<i16>().ok();
        query.year = (0..words.len()).filter_map(number).find(|year| (1990..2100).contains(year));
        if let Some((at, month)) = words
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, MONTHS.iter().position(|month| month == word)?)))
        {
            query.day = [at.wrapping_sub(1), at + 1]
                .into_iter()
                .filter_map(number)
                .find(|day| (1..=31).contains(day))
                .map(|day| day as i8);
            // "May" is a month only beside a number or after "in".
            let is_date = month != 4
                || query.day.is_some()
                || query.year.is_some()
                || words.get(at.wrapping_sub(1)) == Some(&"in");
            query.month = is_date.then_some(month as i8 + 1);
        }
        query
    }

    fn with_terms(text: &str, wanted: fn(Role) -> bool) -> Self {
        let mut all = Vec::<String>::new();
        let mut chunks = Vec::new();
        for word in text.split_whitespace() {
            let mut chunk = Chunk::default();
            terms::each(word, |term, role| {
                let known = all.iter().position(|known| known == term);
                if wanted(role) && (known.is_some() || all.len() < MAX_TERMS) {
                    if matches!(role, Role::Whole | Role::Pair) {
                        &mut chunk.alone
                    } else {
                        &mut chunk.parts
                    }
                    .push(known.unwrap_or(all.len()));
                    all.extend(known.is_none().then(|| term.into()));
                }
            });
            chunks.extend((!chunk.alone.is_empty() || !chunk.parts.is_empty()).then_some(chunk));
        }
        Self { terms: all, chunks, month: None, year: None, day: None }
    }

    /// How many of the query's chunks a document has, given which terms it has. One shared piece of
    /// an identifier or a path, such as `rs`, does not make a record related.
    pub fn chunks_in(&self, has: impl Fn(usize) -> bool) -> usize {
        let present = |chunk: &&Chunk| {
            let parts = chunk.parts.iter().filter(|term| has(**term)).count();
            chunk.alone.iter().any(|term| has(*term)) || (parts > 0 && parts * 10 >= chunk.parts.len() * 7)
        };
        self.chunks.iter().filter(present).count()
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    /// From 0 to 1, how well a time fits the date that the query names. Things are told after they happen.
    pub fn date_fit(&self, at: i64) -> f64 {
        let Some(month) = self.month else { return 0.0 };
        let date = clock::timestamp(at).to_zoned_datetime(jiff::tz::TimeZone::UTC).date();
        let named = jiff::civil::Date::new(self.year.unwrap_or(date.year()), month, self.day.unwrap_or(1));
        match (named.map(|named| (date - named).get_days()), self.day) {
            (Ok(0), Some(_)) => 1.0,
            (Ok(-3..=7), Some(_)) => 0.7,
            (Ok(0..=30), None) => 0.6,
            (Ok(-30..=37), _) => 0.2,
            _ => 0.0,
        }
    }
}
