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

impl Output<'_> {
    /// Gives line `at` without the rules that frame a heading.
    pub(super) fn bare(&self, at: usize) -> &str {
        self.lines[at].1.trim_matches(['_', '=', '⎯', '─', '━', ' '])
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
            [self.headline(found)].into_iter().chain(self.values(found)).collect::<Vec<_>>().join(" ")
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
        if is_told { name } else { format!("{}: {}", name.trim_end_matches(':'), diagnostic.message) }
    }

    /// Gives the values that a test has compared, if its message lacks them.
    fn values(&self, found: &Found) -> impl Iterator<Item = String> {
        let is_value = |line: &String| {
            let label = line.split_once(':').and_then(|(label, _)| label.split(' ').next());
            label.is_some_and(|label| VALUES.iter().any(|value| value.eq_ignore_ascii_case(label)))
                && !found.diagnostic.message.contains(line.trim_end_matches('…'))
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
