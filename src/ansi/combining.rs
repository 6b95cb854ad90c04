//! Bounds what one cell can hold. An emulator copies a cell's cluster for each character added to it.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

use super::{Sequence, sequences};

/// The limit of Unicode's stream-safe text format.
const MAX_RUN: usize = 30;
const JOINER: char = '\u{200d}';

/// Counts the characters in a row that add to the cell before them.
#[derive(Default)]
pub struct Combining {
    run: usize,
    after_joiner: bool,
}

impl Combining {
    /// Framed text without the characters of a run that are over the limit.
    pub fn limit<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if self.run == 0 && (text.is_ascii() || !text.chars().any(combines)) {
            return text.into();
        }
        let mut kept = String::with_capacity(text.len());
        let mut at = 0;
        for (kind, range) in sequences(text) {
            kept.extend(text[at..range.start].chars().filter(|c| self.admits(*c)));
            // This one repeats the last character.
            if self.run == 0 || !matches!(kind, Sequence::Csi { action: b'b', .. }) {
                kept += &text[range.clone()];
            }
            at = range.end;
        }
        kept.extend(text[at..].chars().filter(|c| self.admits(*c)));
        kept.into()
    }

    fn admits(&mut self, c: char) -> bool {
        let joined = std::mem::replace(&mut self.after_joiner, c == JOINER) && !c.is_ascii();
        self.run = if joined || combines(c) { self.run.saturating_add(1) } else { 0 };
        self.run <= MAX_RUN
    }
}

#[inline]
fn combines(c: char) -> bool {
    match c {
        // Latin, then symbols and box drawing, then Han: most of what is not ASCII.
        ..'\u{300}' | '\u{2100}'..'\u{2c00}' | '\u{4e00}'..'\u{a000}' => false,
        // Hangul initials and skin tones have a width, and yet join what stands before them.
        '\u{1100}'..'\u{1160}' | '\u{1f3fb}'..='\u{1f3ff}' => true,
        _ => c.width() == Some(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absurd_cluster_is_cut() {
        let ordinary = "e\u{301} 👨‍👩‍👧‍👦👍🏽 नमस्ते \x1b[1mx\x1b[5b".repeat(50);
        assert_eq!(Combining::default().limit(&ordinary), ordinary);
        let pile = |marks| format!("e{}\x1b[1m", "\u{301}".repeat(marks));
        assert_eq!(
            Combining::default().limit(&format!("{}\u{302}\x1b[999bz", pile(99))),
            pile(MAX_RUN) + "z"
        );
    }
}
