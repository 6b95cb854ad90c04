//! A text that a person wants gone, in any case and however its spaces were broken.

use std::ops::Range;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

const LENGTHS: std::ops::RangeInclusive<usize> = 4..=16 << 10;
/// How much of it must stand before the `…` of a text that was cut short.
const CUT: usize = 6;
/// A line of it that is this long is also masked by itself.
const OWN_LINE: usize = 16;

#[derive(Clone)]
pub struct Phrase {
    given: String,
    /// With single spaces.
    text: String,
    pattern: Regex,
}

/// A pattern for a character as it is, and as JSON, a shell or a URL escapes it.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.into();
    }
    let plain = regex::escape(c.encode_utf8(&mut [0; 4]));
    let units: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let bytes: String = c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02x}")).collect();
    format!(r"(?:{units}|{bytes}|\\*{plain})")
}

impl Phrase {
    pub fn new(text: &str) -> Result<Self> {
        let (given, text) = (text.trim(), text.split_whitespace().collect::<Vec<_>>().join(" "));
        ensure!(
            LENGTHS.contains(&text.len()),
            "the text has {} bytes; give at least 4, since a shorter one stands everywhere, and at most 16 KiB",
            text.len()
        );
        ensure!(
            !super::PLACEHOLDER.contains(&text.to_uppercase()) && !super::is_cover(&text),
            "that text is a mask itself"
        );

        // A line break may be escaped, as in JSON that a program has printed.
        let pattern = |part: &str| {
            part.split_whitespace()
                .map(|word| word.chars().map(spellings).collect::<String>())
                .collect::<Vec<_>>()
                .join(r"(?:\s|\\[nrt])+")
        };
        let lines = given.lines().filter(|line| line.trim().len() >= OWN_LINE && !line.starts_with("-----"));
        let pattern = [given].into_iter().chain(lines).map(pattern).collect::<Vec<_>>().join("|");
        let pattern = RegexBuilder::new(&pattern).case_insensitive(true).size_limit(1 << 28).build()?;
        Ok(Self { given: given.into(), text, pattern })
    }

    pub fn as_str(&self) -> &str {
        &self.given
    }

    /// One range for each line that it stands in.
    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        let start = self.text.as_bytes();
        let cut = text.match_indices('…').filter_map(move |(end, _)| {
            let fits = |len: &usize| {
                text.is_char_boundary(end - len)
                    && text.as_bytes()[end - len..end].eq_ignore_ascii_case(&start[..*len])
            };
            (CUT..start.len().min(end + 1).min(512)).rev().find(fits).map(|len| end - len..end)
        });
        let lines =
            self.pattern.find_iter(text).flat_map(|found| super::lines_of(found.as_str(), found.start()));
        lines.map(|(start, line)| start..start + line.len()).filter(|range| !range.is_empty()).chain(cut)
    }
}
