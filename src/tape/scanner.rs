//! The words, strings, patterns and times of a tape. The parser says which of them it wants next.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Place;
use crate::{excerpt, limits};

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub struct Scanner<'a> {
    file: Arc<Path>,
    /// What is left of the file.
    rest: &'a str,
    line: usize,
    column: usize,
    line_text: Arc<str>,
    /// The line and column of what was last looked at.
    mark: (usize, usize),
}

impl<'a> Scanner<'a> {
    pub fn new(file: &Path, text: &'a str) -> Self {
        Self { file: file.into(), rest: text, line: 1, column: 1, line_text: line_text(text), mark: (1, 1) }
    }

    /// Of what was last looked at.
    pub fn place(&self) -> Place {
        Place {
            file: self.file.clone(),
            line: self.mark.0,
            column: self.mark.1,
            text: self.line_text.clone(),
        }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        match taken.rfind('\n') {
            Some(last) => {
                self.line += taken.matches('\n').count();
                self.column = taken[last..].chars().count();
                self.line_text = line_text(&self.rest[last + 1..]);
            }
            None => self.column += taken.chars().count(),
        }
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    pub fn skip_line(&mut self) {
        self.take_until(|c| c == '\n');
    }

    /// The next character on this line that is not blank.
    pub fn peek(&mut self) -> Option<char> {
        self.take_until(|c| c == '\n' || !(c.is_whitespace() || c == '\u{feff}'));
        self.mark = (self.line, self.column);
        self.rest.chars().next().filter(|c| *c != '\n')
    }

    /// Goes past blank lines and comments, and says whether there is more.
    pub fn has_command(&mut self) -> bool {
        loop {
            match self.peek() {
                Some('#') => self.skip_line(),
                Some(_) => return true,
                None if self.rest.is_empty() => return false,
                None => drop(self.take(1)),
            }
        }
    }

    /// The name of a command, with all that `+` joins to it.
    pub fn name(&mut self) -> &'a str {
        let mut is_joined = true;
        let len = self.rest.find(|c: char| {
            let ends = c.is_whitespace() || (!is_joined && (QUOTES.contains(&c) || "@/#".contains(c)));
            is_joined = c == '+' && !is_joined;
            ends
        });
        self.take(len.unwrap_or(self.rest.len()))
    }

    /// Takes the next word of this line, if it is one that `wanted` makes something of.
    pub fn word_if<T>(&mut self, wanted: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.peek().filter(|c| !QUOTES.contains(c) && *c != '#')?;
        let len =
            self.rest.find(|c: char| c.is_whitespace() || QUOTES.contains(&c)).unwrap_or(self.rest.len());
        wanted(&self.rest[..len]).inspect(|_| _ = self.take(len))
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.word_if(Some)
    }

    /// Text in quotes, which have no escapes, or a JSON string after a `$`.
    pub fn string(&mut self) -> Result<Option<String>> {
        match self.peek() {
            Some('$') if self.rest.starts_with("$\"") => {
                self.take(1);
                self.json().map(Some)
            }
            Some(quote) if QUOTES.contains(&quote) => {
                let len =
                    self.rest[1..].find([quote, '\n']).filter(|len| self.rest[1 + len..].starts_with(quote));
                let len = len.with_context(|| format!("this text has no closing {quote}"))?;
                ensure!(
                    !self.rest[..=len].ends_with('\\') || self.ends_at(len + 2),
                    "\\{quote} is no escape here; put the text in other quotes or backticks, or write $\"…\""
                );
                Ok(Some(self.take(len + 2)[1..=len].into()))
            }
            _ => Ok(None),
        }
    }

    /// The name after a `$`.
    pub fn variable(&mut self) -> Option<String> {
        let is_name =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.word_if(|word| word.strip_prefix('$').filter(is_name)).map(Into::into)
    }

    /// A string or a word. `what` says in the error which is missing.
    pub fn value(&mut self, what: &str) -> Result<String> {
        self.string()?.or_else(|| self.word().map(Into::into)).with_context(|| format!("{what} is missing"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = values.next().context("a JSON value is missing")?.map_err(|error| {
            anyhow!("bad JSON: {}", error.to_string().split(" at line ").next().unwrap_or_default())
        })?;
        self.take(values.byte_offset());
        Ok(value)
    }

    /// The source of a regex between slashes.
    pub fn regex(&mut self) -> Result<Option<&'a str>> {
        if self.peek() != Some('/') {
            return Ok(None);
        }
        let mut is_escaped = false;
        let len = self.rest[1..].find(|c: char| {
            let ends = c == '\n' || (c == '/' && !is_escaped);
            is_escaped = c == '\\' && !is_escaped;
            ends
        });
        let len =
            len.filter(|len| self.rest[1 + len..].starts_with('/')).context("this regex has no closing /")?;
        ensure!(
            self.ends_at(len + 2),
            "a regex ends at its second /; write \\/ for a slash within it, and a flag as in /(?i)text/"
        );
        Ok(Some(&self.take(len + 2)[1..=len]))
    }

    /// Whether nothing is joined to the first `len` bytes of the rest.
    fn ends_at(&self, len: usize) -> bool {
        self.rest[len..].chars().next().is_none_or(|c| c.is_whitespace() || c == '#')
    }

    pub fn is_at_number(&mut self) -> bool {
        self.peek().is_some_and(|c| c.is_ascii_digit() || c == '.')
    }

    /// A number that is not negative, with the unit after it in lower case.
    pub fn number(&mut self, what: &str, units: &[&str]) -> Result<(f64, String)> {
        self.peek();
        let start = self.mark;
        let text = self.value(what)?.to_lowercase();
        let (digits, unit) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let apart =
            unit.is_empty().then(|| self.word_if(|word| units.contains(&word).then_some(word))).flatten();
        self.mark = start;
        match digits.parse() {
            Ok(number) if unit.is_empty() || units.contains(&unit) => {
                Ok((number, apart.unwrap_or(unit).into()))
            }
            _ if units.is_empty() => bail!("{what} must be a number, not {:?}", excerpt::head(&text, 40)),
            _ => bail!(
                "{what} must be a number, with or without {}, not {:?}",
                units.join(" or "),
                excerpt::head(&text, 40)
            ),
        }
    }

    pub fn whole(&mut self, what: &str, range: std::ops::RangeInclusive<usize>) -> Result<usize> {
        let (number, _) = self.number(what, &[])?;
        let (least, most) = (range.start(), range.end());
        ensure!(
            number.fract() == 0.0 && range.contains(&(number as usize)),
            "{what} must be a whole number from {least} to {most}"
        );
        Ok(number as usize)
    }

    /// A number with no unit is in seconds to VHS and in milliseconds to Termless. Here it is the latter from
    /// `least_ms` on, which no tape of VHS is likely to reach.
    pub fn time(&mut self, least_ms: f64) -> Result<Duration> {
        let (number, unit) = self.number("the time", &["ms", "s", "m"])?;
        let seconds = match unit.as_str() {
            "m" => number * 60.0,
            "ms" => number / 1000.0,
            "" if number >= least_ms => number / 1000.0,
            _ => number,
        };
        ensure!(seconds <= limits::TAPE_TIME.as_secs_f64(), "the time is over the limit of 24 hours");
        Ok(Duration::from_secs_f64(seconds))
    }

    /// The time after an `@`.
    pub fn at_time(&mut self, least_ms: f64) -> Result<Option<Duration>> {
        if self.peek() != Some('@') {
            return Ok(None);
        }
        self.take(1);
        self.time(least_ms).map(Some)
    }
}

fn line_text(rest: &str) -> Arc<str> {
    let start = &rest[..rest.floor_char_boundary(400)];
    excerpt::head(start.lines().next().unwrap_or_default().trim_end(), 200).into()
}

/// Text as [`Scanner::string`] reads it back.
pub fn quoted(text: &str) -> String {
    match QUOTES.into_iter().find(|quote| !text.contains(*quote)) {
        Some(quote) if !text.contains(char::is_control) => format!("{quote}{text}{quote}"),
        _ => format!("${}", serde_json::Value::from(text)),
    }
}

/// A regex as [`Scanner::regex`] reads it back.
pub fn slashed(source: &str) -> String {
    let mut is_escaped = false;
    let mut out = String::from("/");
    for c in source.chars() {
        if matches!(c, '/' | '\n' | '\r') && !is_escaped {
            out.push('\\');
        }
        out.push(match c {
            '\n' => 'n',
            '\r' => 'r',
            c => c,
        });
        is_escaped = c == '\\' && !is_escaped;
    }
    out + "/"
}
