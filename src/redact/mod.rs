//! Finds secrets in text and covers them. No I/O.
//!
//! Each rule looks a bounded way around its trigger, or moves past all that it has read, so a scan takes linear time.

mod address;
mod assignment;
mod block;
mod command;
#[cfg(any(test, fuzzing))]
mod corpus;
mod description;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod header;
mod joint;
mod known;
mod line;
mod login;
mod name;
mod phrase;
mod private_key;
#[cfg(test)]
mod properties;
mod rules;
mod site;
mod stored;
mod stream;
#[cfg(test)]
mod tests;
mod token;
mod triggers;
mod value;
mod vendors;
mod words;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use known::Known;
use line::Found;
use parking_lot::RwLock;
pub use phrase::Phrase;
use regex::Regex;
use serde_json::Value;
pub use stored::Fill;
pub use stream::Masker;

pub const PLACEHOLDER: &str = "[REDACTED]";
/// This is said of a call that writes the placeholder into a file.
pub const MASK_WRITTEN: &str = "this writes the mask [REDACTED] into a file, and not the value that it hides; \
    unless you mean that very word, restore the real value";
/// How much of its line a stream keeps for the rules to look back on.
const LOOKBACK: usize = 512;

/// What stands in for a secret `width` columns wide, where the layout must hold.
pub fn cover(width: usize) -> String {
    let label = if width >= PLACEHOLDER.len() { PLACEHOLDER } else { "" };
    format!("{label:*<width$}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Secret {
    pub range: Range<usize>,
    pub kind: &'static str,
}

/// What a scan knows of the lines before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Context {
    key: Option<private_key::Key>,
    awaited: Option<block::Awaited>,
    manifest: Option<block::Manifest>,
}

#[derive(Clone, Default)]
pub struct Redactor {
    /// The built-in rules and the patterns are off. What was purged stays masked.
    disabled: bool,
    patterns: Vec<Regex>,
    /// The user has added these patterns since the process began. All copies of a redactor share them.
    added: Arc<RwLock<Vec<Regex>>>,
    /// What the built-in rules find inside a match of these is left as it is.
    allowed: Vec<Regex>,
    known: Known,
    purged: Vec<Phrase>,
}

/// A redactor's settings, as another process is given them.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Rules {
    is_off: bool,
    patterns: Vec<String>,
    allowed: Vec<String>,
}

impl Redactor {
    /// The built-in rules, with the user's own `patterns` and exceptions.
    pub fn new(patterns: Vec<Regex>, allowed: Vec<Regex>) -> Self {
        Self { patterns, allowed, ..Self::default() }
    }

    pub fn off() -> Self {
        Self { disabled: true, ..Self::default() }
    }

    /// Makes it share the patterns that are added to `other`.
    pub fn following(self, other: &Self) -> Self {
        Self { added: other.added.clone(), ..self }
    }

    /// Adds the patterns that it lacks, to its copies too.
    pub fn add_patterns(&self, patterns: impl IntoIterator<Item = Regex>) {
        let mut added = self.added.write();
        for pattern in patterns {
            if self.patterns.iter().chain(added.iter()).all(|own| own.as_str() != pattern.as_str()) {
                added.push(pattern);
            }
        }
    }

    pub fn rules(&self) -> Rules {
        let sources = |list: &[Regex]| list.iter().map(Regex::to_string).collect::<Vec<_>>();
        Rules {
            is_off: self.disabled,
            patterns: [sources(&self.patterns), sources(&self.added.read())].concat(),
            allowed: sources(&self.allowed),
        }
    }

    /// Counts what it has learnt or been told to purge. Its [`Self::rules`] hold none of that.
    pub fn private_count(&self) -> usize {
        self.known.count + self.purged.len()
    }

    pub fn from_rules(rules: &Rules) -> Result<Self, regex::Error> {
        let compiled =
            |list: &[String]| list.iter().map(|source| Regex::new(source)).collect::<Result<_, _>>();
        Ok(Self {
            disabled: rules.is_off,
            ..Self::new(compiled(&rules.patterns)?, compiled(&rules.allowed)?)
        })
    }

    pub fn purge(&mut self, phrase: Phrase) {
        self.purged.push(phrase);
    }

    fn is_idle(&self) -> bool {
        self.disabled && self.purged.is_empty()
    }

    fn secrets_of<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let secrets = self.find(text, &mut Context::default()).into_iter();
        secrets.map(|secret| &text[secret.range]).collect()
    }

    /// Notes the secrets in typed text, since a program may print one later without the name that gave it away.
    pub fn learn(&mut self, typed: &str) {
        self.known.learn(&self.secrets_of(typed));
    }

    /// Notes a text that is known to be a secret as a whole.
    pub fn learn_secret(&mut self, secret: &str) {
        if !self.disabled {
            self.known.learn(&[secret]);
        }
    }

    /// A redactor that also knows small pieces of the secrets in `typed`, if it has any. It would mask ordinary words
    /// too, so it is for the echo alone.
    pub fn for_echo(&self, typed: &str) -> Option<Self> {
        let secrets = self.secrets_of(typed);
        let mut echo = (!secrets.is_empty()).then(|| self.clone())?;
        echo.known.learn_for_echo(&secrets);
        Some(echo)
    }

    /// The secrets in `text`, in order and without overlaps.
    pub fn find(&self, text: &str, context: &mut Context) -> Vec<Secret> {
        self.scan(text, context).secrets
    }

    /// Finds the secrets that are more than the covers of an earlier masking.
    pub fn exposed(&self, text: &str, context: &mut Context) -> Vec<Range<usize>> {
        let secrets = self.find(text, context).into_iter().map(|secret| secret.range);
        secrets.filter(|range| !is_cover(&text[range.clone()])).collect()
    }

    fn scan(&self, text: &str, context: &mut Context) -> Found {
        let mut found = Found::default();
        if !self.disabled {
            token::find(text.as_bytes(), &mut found.secrets);
            triggers::scan(text.as_bytes(), context, &mut found);
            let known = self.known.find(text.as_bytes()).map(|range| Secret { range, kind: "typed-secret" });
            found.secrets.extend(known);
            if !found.secrets.is_empty() && !self.allowed.is_empty() {
                let allowed = merge(matches(&self.allowed, text).collect());
                found.secrets.retain(|Secret { range, .. }| {
                    let around = allowed.get(allowed.partition_point(|other| other.range.end < range.end));
                    around.is_none_or(|other| other.range.start > range.start)
                });
            }
            found.secrets.extend(matches(&self.patterns, text));
            found.secrets.extend(matches(&self.added.read(), text));
        }

        let purged = self.purged.iter().flat_map(|phrase| phrase.find(text));
        found.secrets.extend(purged.map(|range| Secret { range, kind: "purged" }));
        for Secret { range, .. } in &mut found.secrets {
            *range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        }
        Found { secrets: merge(found.secrets), ..found }
    }

    /// The text with each secret replaced by [`PLACEHOLDER`].
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.lines(text, &mut Context::default())
    }

    /// As [`Self::text`], for lines that follow others.
    pub fn lines<'a>(&self, text: &'a str, context: &mut Context) -> Cow<'a, str> {
        replaced(text, self.find(text, context))
    }

    /// As [`Self::text`] for a text that was masked to its width, whose covers become [`PLACEHOLDER`] too.
    pub fn shorten_covers(&self, text: &str) -> String {
        let Found { mut secrets, covers, .. } = self.scan(text, &mut Context::default());
        secrets.extend(covers.into_iter().map(|range| Secret { range, kind: "" }));
        let text = replaced(text, merge(secrets));
        let mut parts = text.split(PLACEHOLDER);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |out, part| out + PLACEHOLDER + part.trim_start_matches('*'))
    }

    /// A program's arguments, read together as their command line.
    pub fn words(&self, words: &[String]) -> Vec<String> {
        let (mut line, mut starts) = (String::new(), Vec::new());
        for word in words {
            let quote = if word.contains(' ') && !word.contains('\'') { "'" } else { "" };
            starts.push(line.len() + quote.len());
            line.extend([quote, word, quote, " "]);
        }
        let secrets = self.find(&line, &mut Context::default());
        let masked = |(word, start): (&String, usize)| {
            self.text(&replaced(word, within(&secrets, start..start + word.len()))).into()
        };
        words.iter().zip(starts).map(masked).collect()
    }

    /// Redacts every string in a JSON value, each as the value of its key.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.text(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                let label =
                    ["name", "key"].iter().find_map(|key| fields.get(*key)?.as_str()).map(str::to_owned);
                for (key, field) in fields {
                    let key = label.as_ref().filter(|_| key == "value").unwrap_or(key);
                    if let Value::String(text) = field
                        && name::role(key.as_bytes()).is_some()
                    {
                        let (pair, start) = (format!("\"{key}\":\"{text}\""), key.len() + 4);
                        let secrets =
                            within(&self.find(&pair, &mut Context::default()), start..start + text.len());
                        *text = replaced(text, secrets).into();
                    }
                    self.json(field);
                }
            }
            _ => {}
        }
    }
}

/// What a result that holds masks says of them. On a screen, a short one is `only_stars`.
pub fn remark_on(text: &str, only_stars: bool) -> Option<(usize, String)> {
    let stars =
        if only_stars { Redactor::default().scan(text, &mut Context::default()).covers } else { Vec::new() };
    let count = text.matches(PLACEHOLDER).count()
        + stars.iter().map(|cover| cover.start).collect::<HashSet<_>>().len();
    let values = if count == 1 { "1 value is".into() } else { format!("{count} values are") };
    (count > 0).then(|| {
        (
            count,
            format!("{values} masked here; the real text differs, so never write a mask back into a file"),
        )
    })
}

/// Whether a secret's text is only the cover of an earlier masking.
pub fn is_cover(text: &str) -> bool {
    text.replace(PLACEHOLDER, "").chars().all(|c| c == '*' || !c.is_alphanumeric())
}

fn replaced(text: &str, secrets: Vec<Secret>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return text.into();
    }
    splice(text, 0..text.len(), secrets.into_iter().map(|secret| (secret.range, PLACEHOLDER))).into()
}

/// Gives `part` of `text` with each range replaced. The ranges are in order, and lie within the part.
pub fn splice(
    text: &str,
    part: Range<usize>,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let (mut out, mut at) = (String::with_capacity(part.len()), part.start);
    for (range, new) in edits {
        out.extend([&text[at..range.start], new.as_ref()]);
        at = range.end;
    }
    out + &text[at..part.end]
}

/// The shares of `secrets` in `part`, counted from its start.
fn within(secrets: &[Secret], part: Range<usize>) -> Vec<Secret> {
    let from = secrets.partition_point(|secret| secret.range.end <= part.start);
    let inside = secrets[from..].iter().take_while(|secret| secret.range.start < part.end);
    let moved = |at: usize| at.clamp(part.start, part.end) - part.start;
    inside
        .map(|secret| Secret { range: moved(secret.range.start)..moved(secret.range.end), ..*secret })
        .collect()
}

/// Each line without its end, and where it starts if the text starts at `offset`.
fn lines_of(text: &str, offset: usize) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(offset, |next, line| {
        Some((std::mem::replace(next, *next + line.len()), line.trim_end_matches(['\r', '\n'])))
    })
}

/// A user's patterns match within lines.
fn matches<'a>(patterns: &'a [Regex], text: &'a str) -> impl Iterator<Item = Secret> {
    let in_line = |pattern: &'a Regex, (start, line): (usize, &'a str)| {
        let found = pattern.find_iter(line).filter(|found| !found.is_empty());
        found.map(move |found| Secret { range: start + found.start()..start + found.end(), kind: "custom" })
    };
    patterns.iter().flat_map(move |pattern| lines_of(text, 0).flat_map(move |line| in_line(pattern, line)))
}

/// Of those that start together, the one that was found first gives its kind.
fn merge(mut secrets: Vec<Secret>) -> Vec<Secret> {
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
