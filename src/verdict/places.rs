//! Says in which lines of an output its errors stand.

use super::findings::Found;
use super::{Diagnostic, Output, cause};

impl Output<'_> {
    /// Gives the number of the line with the message of an `error`. A list of tests may name it far above that.
    pub fn line_of(&self, error: &Diagnostic) -> Option<u64> {
        let is_like = |found: &&Found| found.diagnostic.identity() == error.identity();
        let alike = || self.findings.found.iter().filter(is_like);
        let found = alike().find(|found| found.diagnostic.line == error.line).or_else(|| alike().next())?;
        Some(self.lines.get(found.lines.1)?.0)
    }

    /// Gives the number of the line that best says why the output is that of a failure with these `errors`.
    pub fn line_of_cause(&self, errors: &[Diagnostic]) -> Option<u64> {
        errors.iter().find_map(|error| self.line_of(error)).or_else(|| {
            let anchors = cause::anchors(&self.lines, &self.findings, true);
            Some(self.lines.get(anchors.first()?.at)?.0)
        })
    }
}
