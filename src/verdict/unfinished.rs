//! Whether a test runner has exited before the end of its run, as it does when the code under test calls `exit`.

use super::Doubt;
use super::formats::{FORMATS, Role};
use super::judge::Judge;
use crate::shell_line::CheckKind;

/// These runners may print no banner, and sum up whenever they show their progress.
const SHOW_PROGRESS: [&str; 7] = ["pytest", "unittest", "jest", "mocha", "rspec", "go test", "mix test"];

fn is_progress(line: &str) -> bool {
    let line = line.trim();
    let is_dots = |marks: &str| marks.contains('.') && marks.chars().all(|mark| ".FEsx*".contains(mark));
    ["✔ ", "✓ ", "=== RUN "].iter().any(|start| line.starts_with(start))
        || (line.starts_with("PASS ") && line.contains('.'))
        || is_dots(line)
}

impl Judge<'_> {
    /// Says whether the whole output is known, and shows a run that has begun and not summed up.
    pub fn is_unfinished(&self) -> bool {
        self.check.kind == CheckKind::Test
            && self.is_sure
            && self.line.hides_nothing(self.at)
            && !self.output.is_partial
            && !self.line.has_flag(&["--no-results"])
            && (self.has_open_banner() || self.has_only_progress())
            && !self.output.is_cut()
    }

    /// Says whether a banner lacks its summary.
    fn has_open_banner(&self) -> bool {
        let findings = &self.output.findings;
        let mut ends = findings.test_summaries().map(|summary| summary.at).peekable();
        let mut open = 0_usize;
        for mark in &findings.marks {
            if mark.role() == Role::Begins {
                // Others may draw their banner again on a terminal, while cargo prints one for each binary.
                open = if FORMATS[mark.row].programs.contains(&"cargo") { open + 1 } else { 1 };
            } else if ends.next_if_eq(&mark.at).is_some() || mark.role() == Role::Empty(Doubt::NoTest) {
                open = open.saturating_sub(1);
            }
        }
        open > 0
    }

    /// Says whether a known runner has shown its progress and no summary. A project's own script may print the same.
    fn has_only_progress(&self) -> bool {
        let output = self.output;
        let commands = output.commands();
        let runs = |runner: &str| {
            self.check.tool == runner || commands.iter().any(|command| command.starts_with(runner))
        };
        let said = || {
            let is_said = |at: &usize| !output.lines[*at].1.is_empty() && !output.findings.is_echo(*at);
            (0..output.lines.len()).filter(is_said).map(|at| output.lines[at].1)
        };
        // mocha indents the name of a suite before its first test runs.
        let names_suite =
            runs("mocha") && said().next().is_some_and(|line| line.starts_with("  ") && !line.contains('"'));
        output.findings.test_summaries().next().is_none()
            && output.findings.doubts().next().is_none()
            && (names_suite || (SHOW_PROGRESS.into_iter().any(runs) && said().any(is_progress)))
    }
}
