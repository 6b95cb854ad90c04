//! One search for every rule's triggers. Text without one costs nothing more.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind, packed};

use super::rules::{RULES, Rule};

pub struct Triggers {
    search: Search,
    rules: Vec<&'static Rule>,
}

enum Search {
    Simd(packed::Searcher),
    Portable(AhoCorasick),
}

pub static TRIGGERS: LazyLock<Triggers> = LazyLock::new(|| {
    let (words, rules): (Vec<&str>, _) =
        RULES.iter().flat_map(|rule| rule.triggers.iter().map(move |word| (*word, rule))).unzip();
    let simd = packed::Config::new().heuristic_pattern_limits(false).builder().extend(&words).build();
    let portable = || {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(&words).expect("a few short words")
    };
    Triggers { search: simd.map_or_else(|| Search::Portable(portable()), Search::Simd), rules }
});

impl Triggers {
    pub fn next(&self, text: &[u8], from: usize) -> Option<(&'static Rule, Range<usize>)> {
        let found = match &self.search {
            Search::Simd(searcher) => searcher.find_in(text, (from..text.len()).into()),
            Search::Portable(searcher) => searcher.find(Input::new(text).range(from..)),
        }?;
        Some((self.rules[found.pattern().as_usize()], found.range()))
    }
}
