//! What a tool says of its run as a whole, on one line or on several.

use regex::Captures;

use super::formats::{FORMATS, Reach};
use crate::shell_line::CheckKind;

#[rustfmt::skip]
const FAILED: &[&str] = &["failed", "failure", "failures", "failing", "fail", "error", "errors", "exception", "exceptions", "timed"];
const PASSED: &[&str] = &["passed", "passing", "pass", "succeeded", "xpassed"];
/// A test that is expected to fail proves no more than one that is skipped.
const SKIPPED: &[&str] =
    &["skipped", "skip", "skips", "pending", "ignored", "incomplete", "omissions", "xfailed"];
/// The tests that a filter has left out are not skipped, but some runners count them in their total.
const LEFT_OUT: &[&str] = &["deselected", "excluded", "todo"];
const TOTAL: &[&str] =
    &["example", "examples", "test", "tests", "doctest", "doctests", "run", "runs", "total"];
const WRITTEN: &[&str] = &["written", "updated", "added"];

#[derive(Clone, Debug)]
pub struct Summary {
    /// The indices of its first and its last line.
    pub start: usize,
    pub at: usize,
    pub kind: CheckKind,
    pub reach: Reach,
    pub is_failure: bool,
    pub failed: Option<u32>,
    pub skipped: Option<u32>,
    /// These tests have failed, and then passed on another try.
    pub flaky: Option<u32>,
    passed: Option<u32>,
    left_out: Option<u32>,
    total: Option<u32>,
    pub rows: Vec<usize>,
}

impl Summary {
    pub fn read(row: usize, captures: &Captures, at: usize, kind: CheckKind, reach: Reach) -> Self {
        let failed = number(captures, "failed").or(count(captures, FAILED));
        Self {
            start: at,
            at,
            kind,
            reach,
            is_failure: captures.name("bad").is_some() || failed.is_some_and(|count| count > 0),
            failed,
            skipped: count(captures, SKIPPED),
            flaky: count(captures, &["flaky"]),
            passed: count(captures, PASSED),
            left_out: count(captures, LEFT_OUT),
            total: number(captures, "total").or(count(captures, TOTAL)),
            rows: vec![row],
        }
    }

    /// Says whether `next` is another line of this summary.
    pub fn goes_on_in(&self, next: &Self) -> bool {
        let tool = |summary: &Self| FORMATS[summary.rows[0]].programs;
        (self.kind, tool(self)) == (next.kind, tool(next))
            && !self.rows.contains(&next.rows[0])
            && next.at <= self.at + if self.is_whole() { 2 } else { 100 }
    }

    pub fn add(&mut self, next: Self) {
        self.at = next.at;
        self.reach = self.reach.max(next.reach);
        self.is_failure |= next.is_failure;
        self.failed = self.failed.or(next.failed);
        self.skipped = self.skipped.or(next.skipped);
        self.flaky = self.flaky.or(next.flaky);
        self.passed = self.passed.or(next.passed);
        self.total = self.total.or(next.total);
        self.rows.extend(next.rows);
    }

    pub fn is_whole(&self) -> bool {
        self.reach > Reach::Part
    }

    /// Says whether it tells of success. A mere count of the tests does not.
    pub fn is_success(&self) -> bool {
        let only_counts =
            (self.total.is_some() || self.skipped.is_some()) && self.failed.or(self.passed).is_none();
        !self.is_failure && (self.reach == Reach::Final || !only_counts)
    }

    /// Counts the tests that were run, if it tells.
    pub fn ran(&self) -> Option<u32> {
        let idle = sum([self.skipped, self.left_out]);
        match (self.passed, self.total) {
            (Some(_), _) => sum([self.passed, self.failed, self.flaky]),
            (None, Some(total)) => Some(total.saturating_sub(idle.unwrap_or(0))),
            (None, None) if self.failed.is_some() => self.failed.filter(|failed| *failed > 0),
            (None, None) => self.flaky.or(idle.filter(|idle| *idle > 0).map(|_| 0)),
        }
    }
}

/// Adds up the counts that are known.
pub fn sum(counts: impl IntoIterator<Item = Option<u32>>) -> Option<u32> {
    counts.into_iter().flatten().reduce(u32::saturating_add)
}

pub fn number(captures: &Captures, name: &str) -> Option<u32> {
    captures.name(name)?.as_str().parse().ok()
}

/// Counts the snapshots that a line says were written.
pub fn snapshots(captures: &Captures) -> u32 {
    let unsaid = u32::from(captures.name("counts").is_none());
    number(captures, "total").or(count(captures, WRITTEN)).unwrap_or(unsaid)
}

/// Adds up the counts with these names, which are written as `3 failed`, `Failures: 3` or `failures=3`.
fn count(captures: &Captures, names: &[&str]) -> Option<u32> {
    let count = |clause: &str| {
        let words: Vec<&str> = clause.split([' ', ':', '=']).filter(|word| !word.is_empty()).collect();
        let at = words.iter().position(|word| word.parse::<u32>().is_ok())?;
        let what = words.get(at + 1).or(words.get(at.saturating_sub(1)))?;
        let is_named =
            names.iter().any(|name| name.eq_ignore_ascii_case(what)) && !clause.contains("expected");
        words[at].parse().ok().filter(|_| is_named)
    };
    sum(captures.name("counts")?.as_str().split([',', ';', '|', '(', ')']).map(count))
}
