//! Other forms of a word in languages other than English. The index has English stems alone, so these are found by the
//! start that they share, and then held against the stemmers.

use rust_stemmers::Algorithm::{self, *};
use rust_stemmers::Stemmer;

const LATIN: [Algorithm; 13] = [
    Danish, Dutch, Finnish, French, German, Hungarian, Italian, Norwegian, Portuguese, Romanian, Spanish,
    Swedish, Turkish,
];
/// A stem of fewer letters is the start of too many words.
const SHORTEST: [usize; 2] = [3, 4];
/// A stem of this many letters needs no more than to start a word.
const TELLING: usize = 7;

pub struct Forms {
    /// What all of them start with.
    pub start: String,
    stems: Vec<(Algorithm, String)>,
}

fn stem(language: Algorithm, term: &str) -> String {
    // A term has lost its accents, and with them the `й` of an ending.
    let word = match term.strip_suffix('и') {
        Some(rest) if rest.ends_with(['ы', 'о', 'е', 'и']) => format!("{rest}й"),
        _ => term.into(),
    };
    Stemmer::create(language).stem(&word).replace('й', "и")
}

impl Forms {
    pub fn of(term: &str) -> Option<Self> {
        let languages: &[Algorithm] = match term
            .chars()
            .next()
            .filter(|_| term.chars().all(char::is_alphabetic) || !term.is_ascii())?
        {
            '\u{370}'..='\u{3ff}' => &[Greek],
            '\u{400}'..='\u{4ff}' => &[Russian],
            '\u{600}'..='\u{6ff}' => &[Arabic],
            '\u{b80}'..='\u{bff}' => &[Tamil],
            ..'\u{250}' => &LATIN,
            _ => return None,
        };

        let shortest = SHORTEST[usize::from(languages.len() > 1)];
        let stems = languages.iter().map(|language| (*language, stem(*language, term)));
        let stems: Vec<_> = stems.filter(|(_, stem)| stem.chars().count() >= shortest).collect();
        let shared = |stem: &str| term.chars().zip(stem.chars()).take_while(|(own, its)| own == its).count();
        let start = stems.iter().map(|(_, stem)| shared(stem)).filter(|len| *len >= shortest).min()?;
        // A French word in `-al` has its plural in `-aux`.
        let start = start.min(term.chars().count() - usize::from(term.ends_with("al"))).max(shortest);
        Some(Self { start: term.chars().take(start).collect(), stems })
    }

    pub fn include(&self, term: &str) -> bool {
        let is_form = |(language, own): &(Algorithm, String)| {
            (own.chars().count() >= TELLING && term.starts_with(own)) || stem(*language, term) == *own
        };
        self.stems.iter().any(is_form)
    }
}
