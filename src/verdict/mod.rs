//! Reads a command's output: whether it passed, and what went wrong. This module does no I/O.
//!
//! All that is said is true by the line's grammar, the statuses or a tool's own words, or else unknown.

mod cause;
mod complaints;
mod diagnostic;
mod doubt;
mod findings;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod headlines;
mod judge;
mod places;
mod prefix;
#[cfg(test)]
mod properties;
mod reader;
mod sameness;
mod sample;
mod shares;
mod shown;
mod signature;
mod steps;
mod summary;
mod task;
#[cfg(test)]
mod tests;
mod unfinished;
mod watch;

use std::collections::HashMap;
use std::ops::Range;

pub use diagnostic::{Diagnostic, Kind};
pub use doubt::Doubt;
use findings::{Findings, Found};
use judge::BROKEN_PIPE;
pub use sample::Sample;
use serde::{Deserialize, Serialize};
pub use shown::{Cause, without_routine};

use crate::excerpt;
use crate::texts::texts;

/// How many diagnostics a reading keeps, and how many of those with their messages.
const MAX_DIAGNOSTICS: usize = 300;
const MAX_MESSAGES: usize = 30;
const GIST_BYTES: usize = 500;
/// A client leaves one of these where it has cut a long output.
const CUT_NOTES: [&str; 3] = ["<persisted-output>", "truncated]", "truncated…"];
/// What a server says as it comes up.
const READY: [&str; 6] = ["listening", "serving", "ready", "running on", "started", "http://"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    #[default]
    Unknown,
}

/// How a command ended.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    pub exit: Option<i32>,
    /// The status of each stage of its last pipeline, if the shell has told.
    pub pipe: Vec<i32>,
    /// Someone interrupted it, or stopped its session.
    pub was_stopped: bool,
    /// It was observed, and what read its output closed the pipe before its end.
    pub is_cut_short: bool,
    /// The statuses that were observed, each with the index of its step.
    pub own: Vec<(usize, i32)>,
}

impl Ending {
    /// The statuses of the pipe, if a stage before the last has failed.
    pub fn failed_pipe(&self) -> Option<&[i32]> {
        let (_, before) = self.pipe.split_last()?;
        before.iter().any(|status| ![0, BROKEN_PIPE].contains(status)).then_some(&self.pipe)
    }
}

/// What a command and its output say. It is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// Of its checks, or else of what it did. What only looks has none but `Unknown`.
    pub outcome: Verdict,
    pub is_check: bool,
    /// It had said that it was ready, and had no complaint, when it was stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub came_up: bool,
    /// Its checks ran on a state of the working tree that its line then put away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_aside: bool,
    /// Another check of its line may be the one that has failed.
    #[serde(skip)]
    pub is_shared: bool,
    /// Of a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// They are all that there is to find.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_complete: bool,
    /// The lines that best say why it failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gist: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_run: Option<u32>,
    /// How many tests the runner says that it has skipped, if it counts its tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_skipped: Option<u32>,
    /// The names of the first skipped tests, if the runner has printed them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// How many snapshots the runner says that it has written or updated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshots_written: Option<u32>,
    /// Why a check that has not failed is no pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

texts!(Reading {
    text: [diagnostics, gist, skipped],
    own: [
        outcome,
        is_check,
        came_up,
        is_aside,
        is_shared,
        is_complete,
        tests_run,
        tests_skipped,
        snapshots_written,
        doubt
    ]
});

/// An output that has been read.
pub struct Output<'a> {
    printed: Vec<(u64, &'a str)>,
    /// The printed lines without the prefixes that say whose they are.
    lines: Vec<(u64, &'a str)>,
    findings: Findings,
    is_partial: bool,
}

impl<'a> Output<'a> {
    pub fn read(sample: &'a Sample) -> Self {
        let printed = sample.lines();
        let lines = prefix::strip(&printed);
        Self { findings: reader::read(&printed, &lines), printed, lines, is_partial: sample.is_partial }
    }

    /// Reads some of the lines by themselves.
    fn part(&self, range: Range<usize>) -> Self {
        let (printed, lines) = (self.printed[range.clone()].to_vec(), self.lines[range].to_vec());
        Self { findings: reader::read(&printed, &lines), printed, lines, is_partial: self.is_partial }
    }

    /// Reads the output as that of a failure.
    fn failure(&self, is_check: bool) -> Reading {
        let telling_lines =
            || cause::gist(self, &cause::anchors(&self.lines, &self.findings, true), is_check, GIST_BYTES);
        let diagnostics = self.diagnostics(is_check);
        Reading {
            outcome: Verdict::Failed,
            is_complete: !self.is_partial && !self.findings.is_partial && diagnostics.len() < MAX_DIAGNOSTICS,
            gist: is_check.then(|| self.headlines(GIST_BYTES)).flatten().unwrap_or_else(telling_lines),
            diagnostics,
            ..Reading::default()
        }
    }

    /// Whether nothing in it tells of an error, apart from its answer to Ctrl-C.
    pub fn is_calm(&self) -> bool {
        let end = self.lines.iter().position(|(_, line)| line.contains("^C")).unwrap_or(usize::MAX);
        self.findings.found.iter().map(|found| found.lines.1).chain(self.complaints()).all(|at| at >= end)
    }

    /// Says whether an agent's client has cut lines out of the output.
    fn is_cut(&self) -> bool {
        self.lines.iter().any(|(_, line)| CUT_NOTES.iter().any(|note| line.contains(note)))
    }

    pub fn says_ready(&self) -> bool {
        self.lines
            .iter()
            .take(200)
            .any(|(_, line)| READY.iter().any(|word| line.to_lowercase().contains(word)))
    }

    /// The indices of the lines that complain, and do more than sum up.
    fn complaints(&self) -> impl DoubleEndedIterator<Item = usize> {
        let complains = |at: &usize| {
            complaints::strength(self.lines[*at].1) > 1 && !self.findings.is_trailer(*at, self.lines[*at].1)
        };
        (0..self.lines.len()).filter(complains)
    }

    /// A linter's findings that any other program prints count only if they are its last word.
    pub fn diagnostics(&self, is_check: bool) -> Vec<Diagnostic> {
        // A test's or a program's own output may look like a linter's.
        let goes_on = self.findings.found.last().is_some_and(|last| last.lines.1 + 5 < self.lines.len());
        let has_better =
            self.findings.has(&[Kind::Test, Kind::Compiler, Kind::Exception]) || (!is_check && goes_on);
        let has_tests = self.findings.has(&[Kind::Test]);
        let counts =
            |kind: Kind| !(kind == Kind::Finding && has_better || kind == Kind::Exception && has_tests);
        let found = self.findings.found.iter().filter(|found| counts(found.diagnostic.kind));
        let with_reason =
            |found: &Found| Diagnostic { reason: self.reason(found), ..found.diagnostic.clone() };
        let mut diagnostics: Vec<Diagnostic> = found.take(MAX_DIAGNOSTICS).map(with_reason).collect();

        // Of exceptions, the last is the one that was not caught.
        if diagnostics.iter().all(|diagnostic| diagnostic.kind == Kind::Exception) {
            diagnostics.drain(..diagnostics.len().saturating_sub(1));
        }

        diagnostics
            .iter_mut()
            .skip(MAX_MESSAGES)
            .filter(|diagnostic| diagnostic.test.is_some())
            .for_each(|diagnostic| (diagnostic.message, diagnostic.reason) = Default::default());
        if diagnostics.is_empty() {
            // What a program complained of and then went on from may not be why it failed.
            let is_last_word = self.complaints().next_back().is_none_or(|at| self.said_since(at) < 5);
            diagnostics.extend(self.message().filter(|_| is_check || is_last_word));
        }
        diagnostics
    }

    /// Counts the lines with words below line `at`, as far as a few dozen.
    fn said_since(&self, at: usize) -> usize {
        (at + 1..self.lines.len()).filter(|at| self.has_words(*at)).take(50).count()
    }

    fn has_words(&self, at: usize) -> bool {
        let line = self.lines[at].1;
        line.contains(char::is_alphabetic)
            && !self.findings.is_trailer(at, line)
            && !self.findings.is_echo(at)
    }

    /// All the complaints as one, since any of them may be an unknown tool's way of summing up.
    fn message(&self) -> Option<Diagnostic> {
        let last: Vec<usize> = (0..self.lines.len()).rev().filter(|at| self.has_words(*at)).take(3).collect();
        let mut chosen: Vec<usize> = self.complaints().rev().take(4).collect();
        // So may a last line be, with what it sums up before it. A short output is all message.
        let is_specific = |at: usize| {
            complaints::strength(self.lines[at].1) > 2 && !self.lines[at].1.to_lowercase().contains("fail")
        };
        if chosen.is_empty() && last.len() < 3
            || chosen.len() == 1 && chosen.first() == last.first() && !is_specific(chosen[0])
        {
            chosen = last;
        }

        let message = chosen
            .iter()
            .rev()
            .map(|at| excerpt::line(self.lines[*at].1, 200))
            .collect::<Vec<_>>()
            .join(" | ");
        let reason = self.reason_below(*chosen.first()?);
        Some(Diagnostic { reason, ..Diagnostic::new(Kind::Message, message) })
    }

    /// About `budget` bytes of the lines numbered `all` that keep the cause.
    /// `None` if nothing in them tells of an error.
    pub fn excerpt(&self, all: Range<u64>, budget: usize, is_failure: bool) -> Option<String> {
        let anchors = cause::anchors(&self.lines, &self.findings, is_failure);
        let is_listing = !is_failure && !self.findings.has(&[Kind::Test, Kind::Compiler, Kind::Exception]);
        (!anchors.is_empty() && !is_listing).then(|| cause::excerpt(&self.printed, &anchors, all, budget))
    }
}

impl Reading {
    /// Only a check has one.
    pub fn verdict(&self) -> Option<Verdict> {
        self.is_check.then_some(self.outcome)
    }

    /// What has changed since an `earlier` run of the same check, as far as both show it.
    pub fn change_since(&self, earlier: &Self) -> Option<String> {
        let kind = |reading: &Self| {
            reading
                .diagnostics
                .first()
                .map(|first| first.kind)
                .filter(|kind| ![Kind::Message, Kind::Exception].contains(kind))
        };
        let is_known = |reading: &Self| {
            reading.outcome == Verdict::Passed || (reading.is_complete && kind(reading).is_some())
        };
        let is_same_stage = kind(self).zip(kind(earlier)).is_none_or(|(now, then)| now == then);
        if !self.is_check || !is_known(self) || !is_known(earlier) || !is_same_stage {
            return None;
        }

        let mut gone: HashMap<String, usize> = HashMap::new();
        earlier
            .diagnostics
            .iter()
            .for_each(|diagnostic| *gone.entry(diagnostic.identity()).or_default() += 1);
        let is_new = |diagnostic: &&Diagnostic| {
            let left = gone.get_mut(&diagnostic.identity()).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        };
        let new: Vec<&Diagnostic> = self.diagnostics.iter().filter(is_new).collect();
        let (gone, still) = (gone.values().sum::<usize>(), self.diagnostics.len() - new.len());

        let names = new
            .iter()
            .take(3)
            .map(|diagnostic| excerpt::line(diagnostic.label(), 60))
            .collect::<Vec<_>>()
            .join(", ");

        let has_fewer_tests = self.tests_run.zip(earlier.tests_run).is_some_and(|(now, then)| now < then);
        // A new error may have stopped a compiler or a task before it got to the files of the old ones.
        let is_passed_over = |old: &Diagnostic| {
            old.kind != Kind::Test && self.diagnostics.iter().all(|now| now.file != old.file)
        };
        let may_have_stopped =
            still == 0 && !new.is_empty() && earlier.diagnostics.iter().any(is_passed_over);
        let parts = [
            (gone > 0).then(|| {
                format!(
                    "{gone} {}",
                    if has_fewer_tests || may_have_stopped { "fixed or not run" } else { "fixed" }
                )
            }),
            (!new.is_empty())
                .then(|| format!("{} new ({names}{})", new.len(), if new.len() > 3 { ", …" } else { "" })),
            (still > 0).then(|| format!("{still} still failing")),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|change| !change.is_empty())
    }
}
