//! Finds secrets in text and covers them. No I/O.

mod assignment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod private_key;
#[cfg(test)]
mod properties;
mod rules;
mod stream;
#[cfg(test)]
mod tests;
mod triggers;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use rules::Shape;
pub use stream::Masker;
use triggers::TRIGGERS;

pub const PLACEHOLDER: &str = "[REDACTED]";
/// How much of a typed secret is enough to recognise it.
const FRAGMENT: usize = 8;
/// The same for one that reads like words.
const WORDY_FRAGMENT: usize = 12;
/// The same within its echo, where masking too much costs little.
const ECHO_FRAGMENT: usize = 4;
const MAX_FRAGMENTS: usize = 2048;

/// What stands in for a secret `width` columns wide, where the layout must hold.
pub fn cover(width: usize) -> String {
    let label = if width >= PLACEHOLDER.len() { PLACEHOLDER } else { "" };
    format!("{label:*<width$}")
}

/// Builds the search for secrets now, and not at its first use.
pub fn prepare() {
    LazyLock::force(&TRIGGERS);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub range: Range<usize>,
    pub kind: &'static str,
}

/// What a scan knows of the text before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Context {
    in_private_key: bool,
}

#[derive(Clone, Default)]
pub struct Redactor {
    disabled: bool,
    patterns: Vec<Regex>,
    fragments: Vec<String>,
    typed: Option<AhoCorasick>,
}

impl Redactor {
    /// The built-in rules and the user's own `patterns`.
    pub fn new(enabled: bool, patterns: Vec<Regex>) -> Self {
        Self { disabled: !enabled, patterns, ..Self::default() }
    }

    /// Notes the secrets in typed text. A line editor echoes them in pieces that no rule would
    /// know, and a program may print one later without the name that gave it away.
    pub fn learn(&mut self, typed: &str) {
        let secrets = self.find(typed, &mut Context::default());
        let values = || secrets.iter().map(|secret| &typed[secret.range.clone()]);
        let words =
            values().flat_map(|value| value.split(|c: char| !c.is_ascii_graphic() || ":/@".contains(c)));
        let random = |piece: &&str| rules::looks_random(piece.as_bytes());
        // A short run of small letters may be an ordinary word, as in `password1234`.
        let short =
            words.filter(|word| word.len() >= 12).flat_map(|word| pieces(word, FRAGMENT)).filter(random);
        let wordy = values().filter(|value| value.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let long = wordy.flat_map(|value| pieces(value, WORDY_FRAGMENT)).filter(|piece| !random(piece));
        self.add_fragments(short.chain(long));
    }

    /// A redactor that also knows the secrets in `typed` that read like ordinary words, if it has any.
    /// It would mask those words everywhere, so it is for the echo alone.
    pub fn for_echo(&self, typed: &str) -> Option<Self> {
        let secrets = self.find(typed, &mut Context::default());
        let mut echo = (!secrets.is_empty()).then(|| self.clone())?;
        let words = secrets.into_iter().flat_map(|secret| typed[secret.range].split_whitespace());
        echo.add_fragments(words.flat_map(|word| pieces(word, ECHO_FRAGMENT)));
        Some(echo)
    }

    /// Keeps the newest.
    fn add_fragments<'a>(&mut self, pieces: impl Iterator<Item = &'a str>) {
        let mut seen: HashSet<&str> = self.fragments.iter().map(String::as_str).collect();
        let new: Vec<String> =
            pieces.filter(|piece| seen.insert(piece)).take(MAX_FRAGMENTS).map(Into::into).collect();
        if !new.is_empty() {
            self.fragments.extend(new);
            self.fragments.drain(..self.fragments.len().saturating_sub(MAX_FRAGMENTS));
            self.typed = AhoCorasick::new(&self.fragments).ok();
        }
    }

    /// Whether `word` may be stopping in the middle of a secret that has been learnt.
    fn ends_in_fragment(&self, word: &[u8]) -> bool {
        let begun = |fragment: &[u8]| (2..=fragment.len()).any(|len| word.ends_with(&fragment[..len]));
        self.fragments.iter().any(|fragment| begun(fragment.as_bytes()))
    }

    /// The secrets in `text`, in order and without overlaps.
    pub fn find(&self, text: &str, context: &mut Context) -> Vec<Secret> {
        self.scan(text, context).0
    }

    /// Also gives the start of a quoted value that the text ends in.
    fn scan(&self, text: &str, context: &mut Context) -> (Vec<Secret>, Option<usize>) {
        let bytes = text.as_bytes();
        let mut secrets = Vec::new();
        let mut open = None;
        if self.disabled {
            return (secrets, open);
        }
        // The lines of a key are searched too: only its body is covered, and a header may hold anything.
        let mut key_end =
            if context.in_private_key { private_key::lines(bytes, 0, context, &mut secrets) } else { 0 };
        let mut at = 0;
        while let Some((rule, trigger)) = TRIGGERS.next(bytes, at) {
            at = trigger.start + 1;
            let found = match rule.shape {
                Shape::Token { min, also } => rules::prefixed(bytes, trigger, min, also),
                Shape::Checked(check) | Shape::Announced(check) => check(bytes, trigger),
                Shape::Assignment => assignment::value(bytes, trigger).and_then(|value| {
                    open = open.or(value.open);
                    value.range
                }),
                Shape::PrivateKey => {
                    if trigger.start >= key_end
                        && let Some(body) = private_key::start(bytes, trigger)
                    {
                        key_end = private_key::lines(bytes, body, context, &mut secrets);
                    }
                    None
                }
            };
            if let Some(range) = found {
                // A value is searched too, so that a token in it is reported under its own kind.
                at = if range.start < at { range.end } else { at };
                secrets.push(Secret { range, kind: rule.kind });
            }
        }
        for pattern in &self.patterns {
            let lines = text
                .split_inclusive('\n')
                .scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)));
            for (start, line) in lines {
                let matches =
                    pattern.find_iter(line.trim_end_matches(['\r', '\n'])).filter(|found| !found.is_empty());
                secrets.extend(matches.map(|found| Secret {
                    range: start + found.start()..start + found.end(),
                    kind: "custom",
                }));
            }
        }
        let fragments = self.typed.iter().flat_map(|typed| typed.find_overlapping_iter(text));
        secrets.extend(fragments.map(|found| Secret { range: found.range(), kind: "typed-secret" }));
        (merge(secrets), open)
    }

    /// The text with each secret replaced by [`PLACEHOLDER`].
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.lines(text, &mut Context::default())
    }

    /// As [`Self::text`], for lines that follow others.
    pub fn lines<'a>(&self, text: &'a str, context: &mut Context) -> Cow<'a, str> {
        let secrets = self.find(text, context);
        if secrets.is_empty() {
            return text.into();
        }
        let mut out = String::with_capacity(text.len());
        let mut at = 0;
        for secret in secrets {
            out.extend([&text[at..secret.range.start], PLACEHOLDER]);
            at = secret.range.end;
        }
        (out + &text[at..]).into()
    }

    /// A program's arguments. Each is read after the one before, which may be `--password`.
    pub fn words(&self, words: &[String]) -> Vec<String> {
        let announces = |flag: &str| {
            flag.starts_with("--")
                && !flag.contains('=')
                && self.text(&format!("{flag} x1")).ends_with(PLACEHOLDER)
        };
        let before = std::iter::once("").chain(words.iter().map(String::as_str));
        before
            .zip(words)
            .map(|(before, word)| {
                if announces(before) && !word.starts_with('-') {
                    PLACEHOLDER.into()
                } else {
                    self.text(word).into()
                }
            })
            .collect()
    }

    /// Redacts every string in a JSON value, and every value whose key announces a secret.
    pub fn json(&self, value: &mut serde_json::Value) {
        use serde_json::Value;
        match value {
            Value::String(text) => *text = self.text(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match field {
                        Value::String(text) if self.text(&format!("{key}=\"x\"")).contains(PLACEHOLDER) => {
                            *text = PLACEHOLDER.into()
                        }
                        _ => self.json(field),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Text that was masked to its width, with each cover shortened to [`PLACEHOLDER`].
pub fn shorten_covers(text: &str) -> String {
    let mut parts = text.split(PLACEHOLDER);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |out, part| out + PLACEHOLDER + part.trim_start_matches('*'))
}

/// Whether a secret's text is only the cover of an earlier masking.
pub fn is_cover(text: &str) -> bool {
    text.replace(PLACEHOLDER, "").chars().all(|c| c == '*' || !c.is_alphanumeric())
}

fn pieces(word: &str, len: usize) -> impl Iterator<Item = &str> {
    (len..=word.len()).filter_map(move |end| word.get(end - len..end))
}

fn merge(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.reverse();
    secrets.sort_by_key(|secret| secret.range.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.range.start <= kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    secrets
}
