//! The diagnostics, the summaries and the other telling lines of an output.

use std::collections::HashSet;

use super::formats::{FORMATS, Role};
use super::summary::{Summary, sum};
use super::{Diagnostic, Doubt, Kind, complaints};
use crate::shell_line::CheckKind;

pub struct Found {
    pub diagnostic: Diagnostic,
    /// The indices of the line that starts it, and of the one with its message.
    pub lines: (usize, usize),
    /// The rows that have started it. A test may be reported once by each.
    pub rows: Vec<usize>,
}

/// A line that a row has matched.
pub struct Mark {
    pub at: usize,
    pub row: usize,
    /// It shows that its run has failed.
    pub is_bad: bool,
}

impl Mark {
    pub fn role(&self) -> Role {
        FORMATS[self.row].role
    }

    pub fn gives_up(&self) -> bool {
        matches!(self.role(), Role::GivesUp | Role::Refuses) || (self.role() == Role::Succeeds && self.is_bad)
    }
}

#[derive(Default)]
pub struct Findings {
    pub found: Vec<Found>,
    pub summaries: Vec<Summary>,
    pub marks: Vec<Mark>,
    /// The lines that only sum up.
    pub trailers: HashSet<usize>,
    /// The commands that a task runner has echoed, each with the index of its line.
    pub echoes: Vec<(usize, String)>,
    /// The names of the tests that were skipped.
    pub skipped: Vec<String>,
    pub snapshots_written: Option<u32>,
    /// There were more diagnostics than are kept.
    pub is_partial: bool,
}

impl Findings {
    pub fn has(&self, kinds: &[Kind]) -> bool {
        self.found.iter().any(|found| kinds.contains(&found.diagnostic.kind))
    }

    fn role_at(&self, at: usize) -> Option<Role> {
        self.marks.binary_search_by_key(&at, |mark| mark.at).ok().map(|index| self.marks[index].role())
    }

    pub fn is_summary(&self, at: usize) -> bool {
        matches!(self.role_at(at), Some(Role::Summary(..)))
    }

    pub fn is_echo(&self, at: usize) -> bool {
        self.role_at(at) == Some(Role::Echo)
    }

    /// Says whether a line says only that something has failed.
    pub fn is_trailer(&self, at: usize, line: &str) -> bool {
        self.trailers.contains(&at) || complaints::is_trailer(line)
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Mark> {
        self.marks.iter().filter(move |mark| mark.role() == role)
    }

    pub fn test_summaries(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.summaries.iter().filter(|summary| summary.kind == CheckKind::Test)
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = &Found> {
        self.found.iter().filter(|found| found.diagnostic.kind == Kind::Test)
    }

    /// Counts the tests that were run, by the summaries or else one by one.
    pub fn tests_run(&self) -> Option<u32> {
        let Some(counted) = sum(self.test_summaries().map(Summary::ran)) else {
            let passed = self.with_role(Role::Passed).count();
            let names_each =
                passed > 0 || (!self.skipped.is_empty() && self.test_summaries().next().is_some());
            return names_each.then(|| (passed + self.failed_tests().count()) as u32);
        };
        // ctest counts a skipped test as passed, and a disabled one not at all.
        let in_total = self.skipped.iter().filter(|name| !name.ends_with("(Disabled)"));
        let uncounted = if self.counted_skips().is_none() { in_total.count() } else { 0 };
        Some(counted.saturating_sub(uncounted as u32))
    }

    fn counted_skips(&self) -> Option<u32> {
        sum(self.test_summaries().map(|summary| summary.skipped))
    }

    pub fn tests_skipped(&self) -> Option<u32> {
        self.counted_skips().or(self.tests_run().map(|_| self.skipped.len() as u32))
    }

    /// Gives the reasons for which a tool has said that it had nothing to do.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> {
        self.marks.iter().filter_map(|mark| match mark.role() {
            Role::Empty(doubt) => Some(doubt),
            _ => None,
        })
    }
}
