//! Secrets that have been seen with their names, and are then recognised without them.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::words::{self, is_generated};

/// How much of a generated secret is enough to recognise it. One that a person has made up is recognised only whole.
const PIECE: usize = 8;
/// The same within the echo of any secret, where masking too much costs little.
const ECHO_PIECE: usize = 4;
/// A shorter word of nothing but letters, such as `postgres`, has other uses.
const PLAIN_WORD: usize = 12;
const MAX_TEXTS: usize = 2048;
const MAX_WHOLE: usize = 256;

#[derive(Clone, Default)]
pub struct Known {
    /// Each with whether it counts only as a word of its own.
    texts: Vec<(String, bool)>,
    search: Option<AhoCorasick>,
    /// This counts the texts that have ever been added.
    pub count: usize,
}

fn pieces(word: &str, len: usize) -> impl Iterator<Item = &str> {
    (len..=word.len()).filter_map(move |end| word.get(end - len..end))
}

impl Known {
    /// A line editor echoes a secret in pieces, and a program may print a part of one.
    pub fn learn(&mut self, secrets: &[&str]) {
        let is_distinct = |secret: &&&str| {
            let (bytes, is_plain) = (
                secret.as_bytes(),
                secret.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte)),
            );
            words::has_letter(bytes)
                && (if is_plain { PLAIN_WORD } else { PIECE }..=MAX_WHOLE).contains(&secret.len())
        };

        let whole =
            secrets.iter().filter(is_distinct).map(|secret| (*secret, !is_generated(secret.as_bytes())));
        let random = secrets.iter().flat_map(|secret| {
            let runs = secret.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
            let runs = runs.scan(0, |end, run| Some(std::mem::replace(end, *end + run.len())..*end));
            let is_random =
                |run: &Range<usize>| run.len() >= 12 && is_generated(secret[run.clone()].as_bytes());
            // With the end of a token's prefix, so that its first characters are known too.
            runs.filter(is_random).filter_map(|run| secret.get(run.start.saturating_sub(PIECE / 2)..run.end))
        });
        let odd = random
            .flat_map(|run| pieces(run, PIECE))
            .filter(|piece| words::parts(piece.as_bytes()).count() > 1);
        let odd = odd.map(|piece| (piece, false));
        self.add(whole.chain(odd));
    }

    pub fn learn_for_echo(&mut self, secrets: &[&str]) {
        let words = secrets.iter().flat_map(|secret| secret.split_whitespace());
        self.add(words.flat_map(|word| pieces(word, ECHO_PIECE)).map(|piece| (piece, false)));
    }

    /// Keeps the newest.
    fn add<'a>(&mut self, texts: impl Iterator<Item = (&'a str, bool)>) {
        let mut seen: HashSet<(&str, bool)> =
            self.texts.iter().map(|(text, alone)| (text.as_str(), *alone)).collect();
        let new: Vec<(String, bool)> = texts
            .filter(|text| seen.insert(*text))
            .take(MAX_TEXTS)
            .map(|(text, alone)| (text.into(), alone))
            .collect();
        if !new.is_empty() {
            self.count += new.len();
            self.texts.extend(new);
            self.texts.drain(..self.texts.len().saturating_sub(MAX_TEXTS));
            self.search = AhoCorasick::new(self.texts.iter().map(|(text, _)| text)).ok();
        }
    }

    pub fn find<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
        let is_alone = move |range: Range<usize>| {
            !words::inside_word(text, range.start)
                && !text.get(range.end).is_some_and(u8::is_ascii_alphanumeric)
        };
        let found = self.search.iter().flat_map(move |search| search.find_overlapping_iter(text));
        found
            .filter(move |found| !self.texts[found.pattern()].1 || is_alone(found.range()))
            .map(|found| found.range())
    }

    /// Where one may have begun that `text` ends in.
    pub fn begun(&self, text: &[u8]) -> Option<usize> {
        let overlap = |(known, _): &(String, bool)| {
            (2..=known.len()).rev().find(|len| text.ends_with(&known.as_bytes()[..*len]))
        };
        self.texts.iter().filter_map(overlap).max().map(|len| text.len() - len)
    }
}
