//! Whatever a person typed, as terms to look for.

use super::forms::Forms;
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

/// The stems of words that a question has whatever it is about.
const GENERAL: &str = "use need want work make get run go know think say tell thing way happen done go come take look see \
    tri like help pleas someth anyth everyth good new much mani one time day latest recent show out off decid learn";

pub struct Query {
    pub(super) terms: Vec<String>,
    /// For each term that is looked for in its other forms too, those.
    pub(super) forms: Vec<Option<Forms>>,
    pub(super) language: Language,
    /// What stood between two spaces, such as a word, an identifier or a path.
    chunks: Vec<Chunk>,
    /// It has no other words.
    is_stop_words: bool,
    month: Option<i8>,
    year: Option<i16>,
    day: Option<i8>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    /// It has several of the small words of English.
    English,
    /// It has letters that English has not.
    Foreign,
    Unknown,
}

impl Language {
    fn of(text: &str) -> Self {
        let mut small_words = 0;
        terms::each(text, |term, role| small_words += usize::from(role == Role::Stop && term.len() > 2));
        match small_words {
            _ if text.chars().any(|c| c.is_alphabetic() && !c.is_ascii()) => Self::Foreign,
            2.. => Self::English,
            _ => Self::Unknown,
        }
    }
}

/// Indexes into the terms.
#[derive(Default)]
struct Chunk {
    /// Any one of these is a match.
    alone: Vec<usize>,
    /// Most of these together are one.
    parts: Vec<usize>,
}

impl Chunk {
    fn is_in(&self, has: impl Fn(usize) -> bool) -> bool {
        let parts = self.parts.iter().filter(|term| has(**term)).count();
        self.alone.iter().any(|term| has(*term)) || (parts > 0 && parts * 10 >= self.parts.len() * 7)
    }
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = crate::excerpt::head(text, 4000);
        let mut query = Self::with_terms(&text, |role| !matches!(role, Role::Stop | Role::Single));
        if query.terms.is_empty() {
            query = Self { is_stop_words: true, ..Self::with_terms(&text, |_| true) };
        }

        query.language = Language::of(&text);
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

            // A version is the same with its `v` and without.
            let version = word.trim_matches(|c: char| !c.is_alphanumeric());
            let number = version.strip_prefix(['v', 'V']).unwrap_or(version);
            if number.contains('.')
                && number.split('.').all(|part| part.parse::<u32>().is_ok())
                && all.len() < MAX_TERMS
            {
                chunk.alone.push(all.len());
                all.push(format!("{}{}", if number == version { "v" } else { "" }, number.replace('.', "")));
            }
            chunks.extend((!chunk.alone.is_empty() || !chunk.parts.is_empty()).then_some(chunk));
        }

        Self {
            forms: all.iter().map(|_| None).collect(),
            language: Language::Unknown,
            is_stop_words: false,
            terms: all,
            chunks,
            month: None,
            year: None,
            day: None,
        }
    }

    /// How many of the query's chunks a document has, given which terms it has. One shared piece of
    /// an identifier or a path, such as `rs`, does not make a record related.
    pub fn chunks_in(&self, has: impl Fn(usize) -> bool) -> usize {
        self.chunks.iter().filter(|chunk| chunk.is_in(&has)).count()
    }

    /// The chunks that say what it is about.
    fn subject(&self) -> impl Iterator<Item = &Chunk> {
        let is_general = |chunk: &&Chunk| matches!(chunk.parts[..], [only] if chunk.alone.is_empty() && GENERAL.split(' ').any(|word| word == self.terms[only]));
        self.chunks.iter().filter(move |chunk| !is_general(chunk))
    }

    /// Not if it has only such words as "what did we work on".
    pub fn has_subject(&self) -> bool {
        !self.is_stop_words && self.subject().next().is_some()
    }

    /// Whether a document has at least half of its subject, given which terms that has.
    pub(super) fn is_mostly_in(&self, has: impl Fn(usize) -> bool) -> bool {
        let (all, present) =
            (self.subject().count(), self.subject().filter(|chunk| chunk.is_in(&has)).count());
        present > 0 && 2 * present >= all
    }

    /// As that, but one word of two is not enough.
    pub(super) fn is_plainly_in(&self, has: impl Fn(usize) -> bool) -> bool {
        self.is_mostly_in(&has)
            && self.subject().filter(|chunk| chunk.is_in(&has)).count() >= self.subject().count().min(2)
    }

    /// As [`Self::is_mostly_in`], for a text that is not in the index.
    pub fn is_close_to(&self, text: &str) -> bool {
        let mut has = vec![false; self.terms.len()];
        terms::each(text, |term, _| {
            self.terms.iter().zip(&mut has).for_each(|(own, has)| *has |= own == term)
        });
        self.has_subject() && self.is_mostly_in(|term| has[term])
    }

    /// Whether all that a document shares with it is one word that is general, or one of several that `is_common` here.
    pub(super) fn shares_little(
        &self,
        has: impl Fn(usize) -> bool,
        is_common: impl Fn(usize) -> bool,
    ) -> bool {
        let all = self.subject().count();
        match self.subject().filter(|chunk| chunk.is_in(&has)).collect::<Vec<_>>()[..] {
            [] => all > 0 && self.chunks_in(&has) > 0,
            [only] => {
                all > 2
                    && self.chunks_in(&has) == 1
                    && only.alone.is_empty()
                    && only.parts.iter().all(|term| is_common(*term))
            }
            _ => false,
        }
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
