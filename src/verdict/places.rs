//! Says in which lines of an output its errors stand.

use super::findings::Found;
use super::{Diagnostic, Output, Reading, cause, shown};

impl Output<'_> {
    /// Gives the number of the line with the message of an `error`. A list of tests may name it far above that.
    pub fn line_of(&self, error: &Diagnostic) -> Option<u64> {
        let is_like = |found: &&Found| found.diagnostic.identity() == error.identity();
        let alike = || self.findings.found.iter().filter(is_like);
        let found = alike().find(|found| found.diagnostic.line == error.line).or_else(|| alike().next())?;
        Some(self.lines.get(found.lines.1)?.0)
    }

    /// Gives the number of the line that best says why the output is that of a `failure`.
    pub fn line_of_cause(&self, failure: &Reading) -> Option<u64> {
        let named = failure.diagnostics.iter().find_map(|error| self.line_of(error));
        let mut causes = failure.gist.iter().filter(|cause| !shown::is_routine(cause));
        named.or_else(|| causes.find_map(|cause| self.line_quoted_by(cause))).or_else(|| {
            let anchors = cause::anchors(&self.lines, &self.findings, true);
            let mut lines = anchors.iter().filter_map(|anchor| self.lines.get(anchor.at));
            Some(lines.find(|(_, line)| !shown::is_routine(line))?.0)
        })
    }

    /// Finds the last line that a line of a cause quotes, with or without the prefix that says whose it is.
    fn line_quoted_by(&self, cause: &str) -> Option<u64> {
        let words: Vec<&str> = cause.trim_end_matches('…').split_whitespace().collect();
        let (last, whole) = words.split_last()?;
        let is_quoted = |line: &str| {
            let mut own = line.split_whitespace();
            whole.iter().all(|word| own.next() == Some(word))
                && own.next().is_some_and(|word| word.starts_with(last))
        };
        let mut lines = self.printed.iter().zip(&self.lines);
        lines.rfind(|(printed, bare)| is_quoted(printed.1) || is_quoted(bare.1)).map(|(printed, _)| printed.0)
    }
}
