//! How a check in watch mode says that a run has ended.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Output;

/// A banner stands among this many of the last lines that have text.
const LAST_LINES: usize = 3;

/// What else must hold before a banner counts. A test may start a server that watches files too.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    /// The output has a summary or a diagnostic.
    Result,
    /// The line asks for watch mode, and the banner is the last line.
    Flag,
}

/// A pattern names the run's exit `status`, or has a part that is `ok` only after a pass.
const BANNERS: [(Needs, &str); 9] = [
    // vitest, jest and tsc
    (Needs::Nothing, r"^ *(PASS|FAIL) .*(Waiting|Watching) for file changes"),
    (Needs::Nothing, r"^Watch Usage|^ *› Press .* to (trigger a test run|quit watch mode)"),
    (Needs::Nothing, r"Found [0-9]+ errors?\. Watching for file changes"),
    // cargo watch and watchexec
    (
        Needs::Nothing,
        r"^\[(Finished running(\. Exit status: (?<status>[0-9]+))?|(?<ok>Command was successful))\]$",
    ),
    (Needs::Nothing, r"^\[Command exited with (?<status>[0-9]+)"),
    // mocha, pytest, Gradle, Deno, .NET, sbt and others
    (
        Needs::Result,
        r"[Ww]a(it|tch)ing for (file |a file to )?changes?( to input files| before rest.*)?([^a-z]*$|\.\.\.)",
    ),
    (Needs::Result, r"Restarting on file change|Monitoring source files|^> w +: show menu"),
    // vite, node and bun
    (Needs::Flag, r"^(?<ok>built in [0-9.]+m?s\.)$"),
    (Needs::Flag, r"^[#ℹ] duration_ms |^Ran [0-9]+ tests? across "),
];

static PATTERNS: LazyLock<Vec<(Needs, Regex)>> = LazyLock::new(|| {
    BANNERS.iter().filter_map(|(needs, source)| Some((*needs, Regex::new(source).ok()?))).collect()
});

impl<'a> Output<'a> {
    /// Gives the last lines that have text, from the end, each with its index.
    fn last_lines(&self) -> impl Iterator<Item = (usize, &'a str)> {
        let lines = self.lines.iter().map(|(_, line)| line.trim_end()).enumerate();
        lines.rev().filter(|(_, line)| !line.is_empty()).take(LAST_LINES)
    }

    fn banner(&self, asks_to_watch: bool) -> Option<Captures<'a>> {
        let has_result = !self.findings.summaries.is_empty() || !self.findings.found.is_empty();
        self.last_lines().enumerate().find_map(|(below, (_, line))| {
            let counts = |(needs, _): &&(Needs, Regex)| match needs {
                Needs::Nothing => true,
                Needs::Result => has_result,
                Needs::Flag => asks_to_watch && below == 0,
            };
            PATTERNS.iter().filter(counts).find_map(|(_, pattern)| pattern.captures(line))
        })
    }

    /// Says whether the output ends as a watcher's does when a run is over.
    pub fn ends_watched_run(&self, asks_to_watch: bool) -> bool {
        let ends_in_summary = || {
            let is_last = |at| self.last_lines().next().is_some_and(|(last, _)| last == at);
            self.findings.summaries.last().is_some_and(|summary| summary.is_whole() && is_last(summary.at))
        };
        self.banner(asks_to_watch).is_some() || (asks_to_watch && ends_in_summary())
    }

    /// Gives the exit status of that run, if the watcher has told it.
    pub fn watched_status(&self) -> Option<i32> {
        let banner = self.banner(true)?;
        banner.name("ok").map(|_| 0).or_else(|| banner.name("status")?.as_str().parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Sample;
    use super::*;

    fn ends(text: &str, asks_to_watch: bool) -> bool {
        Output::read(&Sample::of_text(text)).ends_watched_run(asks_to_watch)
    }

    #[test]
    fn only_the_end_of_a_run_counts() {
        assert_eq!(PATTERNS.len(), BANNERS.len());
        assert!(ends("  2 passing (4ms)\n\nℹ [mocha] waiting for changes...\n", false));
        assert!(ends(
            "BUILD SUCCESSFUL in 1s\n\nWaiting for changes to input files... (ctrl-d to exit)\n",
            false
        ));
        assert!(ends("1 passed in 0.10s\n", true));
        assert!(!ends("1 passed in 0.10s\n", false));
        assert!(!ends("vite building for production...\n\nwatching for file changes...\n", true));
        assert!(!ends("1 passed in 0.10s\nWatching for file changes with StatReloader\n", false));
        assert!(!ends(
            " RUNS  b.test.js\n\nTests:       1 passed, 1 total\nSnapshots:   0 total\nTime: 1 s",
            true
        ));
    }
}
