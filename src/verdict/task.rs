//! Whether the output of a script or a task whose name says nothing shows it to be a check.

use super::{Kind, Output};
use crate::shell_line::{CheckKind, Line, Role};

/// A task with one of these in its name or its command is no check, whatever it checks on the way.
#[rustfmt::skip]
const OTHER_WORK: &[&str] = &["dev", "serve", "server", "start", "watch", "preview", "deploy", "release", "publish", "ship", "push",
    "upload", "migrate", "install"];
/// A check says no more lines than this after its summary or its last error.
const CLOSING_LINES: usize = 12;
const MAX_ECHOES: usize = 16;

fn names_other_work(word: &str) -> bool {
    !word.contains(['/', '.']) && word.split([':', '-', '_']).any(|part| OTHER_WORK.contains(&part))
}

impl Output<'_> {
    /// Gives the first commands that a task runner has echoed.
    pub(super) fn commands(&self) -> Vec<&str> {
        let echoes = &self.findings.echoes;
        // npm and pnpm name the script on the line above its command.
        let is_heading = |at: usize| self.lines[at].1.starts_with("> ") && self.findings.is_echo(at + 1);
        echoes
            .iter()
            .take(MAX_ECHOES)
            .filter(|(at, _)| !is_heading(*at))
            .map(|(_, command)| command.as_str())
            .collect()
    }

    /// Says whether a task stands in for a check, with a command such as `echo "no tests yet"`.
    pub(super) fn is_placeholder(&self) -> bool {
        let commands = self.commands();
        let only_prints = |command: &&str| {
            matches!(*command, "true" | "exit 0")
                || (command.starts_with("echo ")
                    && !command.trim_end_matches("&& exit 0").contains(['&', ';', '|', '$']))
        };
        !commands.is_empty() && commands.iter().all(only_prints)
    }

    /// Says whether this output of step `at` shows a check.
    pub(super) fn shows_check(&self, line: &Line, at: usize, was_stopped: bool) -> bool {
        let findings = &self.findings;
        let has_tests = findings.test_summaries().next().is_some();
        let call = line.call(at);
        if !call.has(Role::RunsTask) {
            return has_tests;
        }

        let commands = self.commands();
        let is_filter = |index: usize| {
            matches!(call.0[index - 1].as_str(), "--filter" | "-F" | "-w" | "--workspace" | "-C")
        };
        let own_words =
            (1..call.0.len()).filter(|index| !is_filter(*index)).map(|index| call.0[index].as_str());
        if own_words.chain(commands.iter().flat_map(|command| command.split(' '))).any(names_other_work) {
            return false;
        }

        let scripts: Vec<Line> = commands.into_iter().map(Line::parse).collect();
        if scripts.iter().any(Line::has_check) {
            let ends_in_check = |script: &Line| {
                script.actions().last().is_none_or(|last| script.checks().any(|(at, _)| at == *last))
            };
            return scripts.iter().all(ends_in_check);
        }

        // A deployment builds too, so a build that has passed shows nothing.
        let summaries = findings
            .summaries
            .iter()
            .filter(|summary| summary.kind != CheckKind::Build || summary.is_failure);
        let errors = findings
            .found
            .iter()
            .filter(|found| matches!(found.diagnostic.kind, Kind::Test | Kind::Compiler));
        let last = summaries.map(|summary| summary.at).chain(errors.map(|found| found.lines.0)).max();
        last.is_some_and(|last| self.said_since(last) <= CLOSING_LINES)
            && (has_tests || !(was_stopped || self.says_ready()))
    }
}
