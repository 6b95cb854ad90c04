//! Reads what was typed into a search, in one way for `recall` and for every list of the page.

use std::ops::Range;

use super::Query;
use crate::period::{Period, Zone};
use crate::store::Id;

/// Quotes around words change nothing.
const QUOTES: [char; 10] = ['"', '\'', '`', '“', '”', '„', '‘', '’', '«', '»'];
const QUESTION_STARTS: [&str; 6] = ["what", "why", "how", "who", "when", "where"];
/// These words ask for everything that went on, as in "what did the agents do yesterday?".
#[rustfmt::skip]
const ANYTHING: [&str; 14] = [
    "agent", "agents", "team", "anyone", "everyone", "anybody", "everybody", "activity", "recap", "summarize",
    "summarise", "accomplish", "accomplished", "up",
];

/// A request is the text of a search, taken apart into the time that it names and the words that it asks for.
pub struct Request {
    /// The period is all time if the text names none.
    pub period: Period,
    /// These bytes of the text name the period.
    pub(super) time: Option<Range<usize>>,
    /// The text is this id and nothing else.
    pub id: Option<Id>,
    /// These are all of its words, in lower case and without quotes.
    words: Vec<String>,
    /// A question or a text with a time has these words besides its small ones. Any other text has `None`.
    subject: Option<Vec<String>>,
}

fn words_of(text: &str) -> impl Iterator<Item = String> {
    let bare = text.split_whitespace().map(|word| word.trim_matches(QUOTES).to_lowercase());
    bare.filter(|word| !word.is_empty())
}

/// Says whether `word` is the name of `agent` or a part of it, as "claude" is of `claude-code`.
fn names(word: &str, agent: &str) -> bool {
    agent == word || agent.split('-').any(|part| part == word)
}

impl Request {
    pub fn read(text: &str, zone: &Zone) -> Self {
        let words: Vec<String> = words_of(text).collect();
        let (period, time) = Period::named_in(text, zone).unzip();
        let ends_asking =
            |word: &String| word.strip_suffix('?').is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
        let is_question = time.is_some()
            || words.last().is_some_and(ends_asking)
            || (words.len() > 2 && QUESTION_STARTS.contains(&words[0].as_str()));

        let rest =
            time.as_ref().map_or(text.into(), |time| [&text[..time.start], &text[time.end..]].concat());
        let subject = words_of(&rest)
            .map(|word| word.trim_end_matches(|c| "?!.,;:".contains(c) || QUOTES.contains(&c)).to_owned())
            .filter(|word| Query::parse(word).has_subject() && !ANYTHING.contains(&word.as_str()));
        let subject = is_question.then(|| subject.collect());
        Self { period: period.unwrap_or_default(), time, id: Self::id_in(text), words, subject }
    }

    /// Gives the id that `text` is, also in quotes or in the brackets that a result puts around it.
    pub fn id_in(text: &str) -> Option<Id> {
        text.trim().trim_matches(|c| QUOTES.contains(&c) || "[],.".contains(c)).to_lowercase().parse().ok()
    }

    /// Says whether it asks for all that went on, whoever did it.
    pub fn asks_for_all(&self) -> bool {
        self.subject.as_ref().is_some_and(Vec::is_empty)
    }

    /// Says whether it asks for all that `agent` did, as "what did codex do today?" does.
    pub fn asks_for_all_of(&self, agent: &str) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.iter().all(|word| names(word, agent)))
    }

    /// Says whether it finds what `agent` did `at` that time. The text must hold every word as it was typed, or else
    /// be of the time that was named and hold every word of the subject. The text is made only if it is needed.
    pub fn finds(&self, at: i64, agent: &str, text: impl FnOnce() -> String) -> bool {
        let text = std::cell::LazyCell::new(|| text().to_lowercase());
        let has = |word: &String| text.contains(word.as_str());
        let answers = |subject: &Vec<String>| subject.iter().all(|word| names(word, agent) || has(word));
        (self.period.holds(at) && self.subject.as_ref().is_some_and(answers)) || self.words.iter().all(has)
    }
}
