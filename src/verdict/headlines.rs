//! Puts each diagnostic of a check on one line, with its test or its place.

use super::findings::Found;
use super::formats::FORMATS;
use super::{Kind, Output, prefix};
use crate::excerpt;

/// A cause has at most this many lines.
pub const MAX_LINES: usize = 6;
const LINE_BYTES: usize = 240;
/// The name of a failed test takes at most this much of the line that gives its cause.
const HEADING_BYTES: usize = 130;
/// An assertion prints the values that it has compared behind these labels, within a few lines of its message.
const VALUES: [&str; 7] = ["expected", "received", "actual", "got", "want", "left", "right"];
const VALUE_LINES: usize = 4;
const VALUE_BYTES: usize = 60;
/// A reason stands within this many lines below its colon.
const REASON_LINES: usize = 2;
/// This many lines of a diff are searched for those that differ.
const DIFF_REACH: usize = 20;

impl Output<'_> {
    /// Gives line `at` without the rules that frame a heading.
    pub(super) fn bare(&self, at: usize) -> &str {
        self.lines[at].1.trim_matches(['_', '=', '⎯', '─', '━', ' '])
    }

    /// Finds the line that goes on from line `at`, if that ends in a colon.
    pub(super) fn reason_line(&self, at: usize) -> Option<usize> {
        let below = (at + 1..self.lines.len()).take(REASON_LINES);
        let next = below
            .filter(|_| self.lines[at].1.trim_end().ends_with(':'))
            .find(|next| self.report_text(*next).contains(char::is_alphanumeric))?;
        (!self.is_apart(next, at)).then_some(next)
    }

    /// Says whether line `at` is no part of the report that the line `above` belongs to.
    fn is_apart(&self, at: usize, above: usize) -> bool {
        self.source(at) != self.source(above)
            || self.findings.is_trailer(at, self.lines[at].1)
            || self.findings.failed_tests().any(|test| test.lines.0 == at)
    }

    /// Gives the reason for a failed test or an exception whose message only leads up to it.
    pub(super) fn reason(&self, Found { diagnostic, lines, .. }: &Found) -> Option<String> {
        let leads_on =
            matches!(diagnostic.kind, Kind::Test | Kind::Exception) && diagnostic.message.ends_with(':');
        leads_on.then(|| self.reason_below(lines.1))?
    }

    /// Gives the text that goes on from line `at`. If that is a diff, it takes the first lines that differ.
    pub(super) fn reason_below(&self, at: usize) -> Option<String> {
        let first = self.reason_line(at)?;
        let text = |at: usize| self.report_text(at).trim();
        let differs = |line: &&str| line.starts_with("+ ") || line.starts_with("- ");
        let reach = if differs(&text(first)) { DIFF_REACH } else { 0 };
        let below = (first + 1..self.lines.len()).take(reach).take_while(|at| !self.is_apart(*at, first));
        let lines: Vec<&str> =
            [text(first)].into_iter().chain(below.map(text).filter(differs).take(VALUE_LINES)).collect();
        Some(excerpt::line(&lines.join(" "), LINE_BYTES))
    }

    /// Gives line `at` without the `E` that pytest puts before each line of a message.
    fn report_text(&self, at: usize) -> &str {
        let line = self.lines[at].1;
        line.strip_prefix('E').filter(|rest| rest.is_empty() || rest.starts_with("  ")).unwrap_or(line)
    }

    /// Gives the first diagnostics within about `budget` bytes, or `None` if they may not say why the check has failed.
    pub(super) fn headlines(&self, budget: usize) -> Option<Vec<String>> {
        let findings = &self.findings;
        let of = |kind: Kind| findings.found.iter().filter(move |found| found.diagnostic.kind == kind);
        let mut chosen: Vec<&Found> = of(Kind::Test).collect();
        chosen.sort_by_key(|found| found.diagnostic.message.is_empty());
        chosen.extend(of(Kind::Compiler));
        if !findings.has(&[Kind::Test]) && findings.has(&[Kind::Exception]) {
            return None;
        }
        if chosen.is_empty() {
            // Any program may print a line that looks like a linter's.
            let is_summed_up = findings.summaries.iter().any(|summary| summary.is_failure);
            let is_known = |found: &&Found| found.rows.iter().any(|row| !FORMATS[*row].programs.is_empty());
            chosen.extend(of(Kind::Finding).filter(|found| is_summed_up || is_known(found)));
        }
        chosen.first().filter(|first| !first.diagnostic.message.is_empty())?;

        let (mut lines, mut used) = (Vec::new(), 0);
        for line in chosen.into_iter().map(|found| self.whole_line(found)) {
            if lines.contains(&line) {
                continue;
            }
            used += line.len() + 3;
            if lines.len() == MAX_LINES || (used > budget && !lines.is_empty()) {
                break;
            }
            lines.push(line);
        }
        Some(lines)
    }

    fn whole_line(&self, found: &Found) -> String {
        let line = if found.diagnostic.kind == Kind::Test {
            let headline = self.headline(found);
            let values = self.values(found).filter(|value| !headline.contains(value.trim_end_matches('…')));
            [headline.clone()].into_iter().chain(values).collect::<Vec<_>>().join(" ")
        } else {
            self.placed(found)
        };
        // In a monorepo, the prefix tells which package has failed.
        let source = self.source(found.lines.0);
        if source.contains(char::is_alphanumeric) {
            format!("{}: {line}", excerpt::line(source, 60))
        } else {
            line
        }
    }

    fn source(&self, at: usize) -> &str {
        prefix::source(self.printed[at].1, self.lines[at].1)
    }

    /// Names a failed test with its cause, in the runner's own words where these are short.
    pub(super) fn headline(&self, found: &Found) -> String {
        let Found { diagnostic, lines, .. } = found;
        let heading = excerpt::line(self.bare(lines.0), LINE_BYTES);
        // ctest pads a name with dots and stars.
        let is_short = heading.len() <= HEADING_BYTES && !heading.contains("***");
        let name = diagnostic.test.as_deref().filter(|name| !is_short || !heading.contains(name));
        let is_told = diagnostic.message.is_empty()
            || (is_short && name.is_none() && lines.0 == lines.1 && heading.contains(&diagnostic.message));
        let name = excerpt::line(name.unwrap_or(&heading), HEADING_BYTES);
        let mut line =
            if is_told { name } else { format!("{}: {}", name.trim_end_matches(':'), diagnostic.message) };
        line.extend(self.reason(found).map(|reason| format!(" {reason}")));
        line
    }

    /// Gives the values that a test has compared.
    fn values(&self, found: &Found) -> impl Iterator<Item = String> {
        let is_value = |line: &String| {
            let label = line.split_once(':').and_then(|(label, _)| label.split(' ').next());
            label.is_some_and(|label| VALUES.iter().any(|value| value.eq_ignore_ascii_case(label)))
        };
        (found.lines.1 + 1..self.lines.len())
            .take(VALUE_LINES)
            .take_while(|at| self.findings.failed_tests().all(|next| next.lines.0 != *at))
            .filter(|at| self.source(*at) == self.source(found.lines.1))
            .map(|at| excerpt::line(self.lines[at].1, VALUE_BYTES))
            .filter(is_value)
    }

    /// Joins the lines of an error, and adds its place if they lack it.
    fn placed(&self, found: &Found) -> String {
        let Found { diagnostic, lines, .. } = found;
        let mut line = excerpt::line(self.bare(lines.0), LINE_BYTES);
        if lines.0 != lines.1 {
            line = format!("{}: {}", line.trim_end_matches(':'), diagnostic.message);
        } else if let Some(added) = diagnostic.message.find(" `").filter(|_| !line.contains('`')) {
            // javac names a missing symbol some lines below.
            line += &diagnostic.message[added..];
        }
        let place = diagnostic.place().filter(|_| !line.contains(diagnostic.file_name()));
        line.extend(place.map(|place| format!(" ({place})")));
        line
    }
}
