//! Says whether two runs have failed in the very same way. This is stricter than a signature, which finds a fix again.

use std::hash::Hasher;
use std::sync::LazyLock;

use fnv::FnvHasher;
use regex::Regex;

use super::Diagnostic;

/// This matches what differs between two runs of the same error: addresses, ids, times, temporary files and line numbers.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"0x[0-9a-f]{6,}",
        r"\.\.\.x?[0-9a-f]{6,}>",
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+",
        r"/(tmp|var/folders)/[^ ]+",
        r"\.[a-z]{1,4}:[0-9]+(:[0-9]+)?",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

/// A line that gives a compared value has one of these before its colon, or is a line of a diff.
const VALUE_WORDS: [&str; 8] = ["left", "right", "expected", "received", "actual", "got", "want", "but"];

impl Diagnostic {
    /// Adds a line of the test's report to its values, if the line gives one.
    pub(super) fn take_values(&mut self, line: &str) {
        let line = line.trim();
        let first = line.split_once(':').and_then(|(label, _)| label.split(' ').next()).unwrap_or_default();
        let is_diff = line.strip_prefix(['-', '+']).is_some_and(|rest| !rest.starts_with(['-', '+']));
        if is_diff || VALUE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first)) {
            let mut hasher = FnvHasher::with_key(self.values.unwrap_or(1).into());
            hasher.write(PASSING.replace_all(line, " ").as_bytes());
            self.values = Some(hasher.finish() as u32);
        }
    }

    /// Says whether both are of the same test, or in the same file.
    pub fn is_at_place_of(&self, other: &Self) -> bool {
        (self.kind, &self.file, &self.test) == (other.kind, &other.file, &other.test)
    }

    /// Says whether both are also the same error there.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let reasons = self.reason.as_ref().zip(other.reason.as_ref());
        let is_for_another_reason = reasons
            .is_some_and(|(own, other)| PASSING.replace_all(own, " ") != PASSING.replace_all(other, " "));
        if !self.is_at_place_of(other) || self.values != other.values || is_for_another_reason {
            return false;
        }
        let [own, other] = [self, other].map(|error| PASSING.replace_all(&error.message, " "));
        // pytest cuts a message to the terminal's width.
        let is_start_of = |cut: &str, whole: &str| {
            cut.strip_suffix("...").is_some_and(|start| start.len() >= 20 && whole.starts_with(start))
        };
        own == other || is_start_of(&own, &other) || is_start_of(&other, &own)
    }
}
