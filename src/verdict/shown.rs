//! The cause of a failure as a person is shown it. A stored cause may hold lines that an earlier release took for errors.

use serde::Serialize;

use super::{Output, Reading, Sample, Verdict, complaints};

/// A cause is the lines that say why a command has failed.
#[derive(Default, Serialize)]
pub struct Cause {
    #[serde(rename = "cause")]
    pub lines: Vec<String>,
    /// The command has printed something, but what is stored of that does not say why it has failed.
    #[serde(rename = "is_cause_lost")]
    pub is_lost: bool,
}

/// Says whether a line of a cause is routine, also behind the name of a task such as `web:test: `.
pub(super) fn is_routine(line: &str) -> bool {
    let is_task = |name: &str| name.contains([':', '/']) && !name.contains("::") && !name.contains(' ');
    complaints::is_routine(line)
        || line.split_once(": ").is_some_and(|(name, rest)| is_task(name) && complaints::is_routine(rest))
}

/// Gives the lines of a stored cause without those that tell of a pass, of progress or of time.
pub fn without_routine(cause: &[String]) -> Vec<String> {
    cause.iter().filter(|line| !is_routine(line)).cloned().collect()
}

impl Reading {
    /// Gives the cause to show. The `stored` output is asked for only if no line of the cause reads like an error.
    pub fn cause(&self, stored: impl FnOnce() -> String) -> Cause {
        if self.outcome != Verdict::Failed {
            return Cause::default();
        }
        let mut lines = without_routine(&self.gist);
        let is_known =
            !self.diagnostics.is_empty() || lines.iter().any(|line| complaints::strength(line) > 0);
        if is_known && !lines.is_empty() {
            return Cause { lines, is_lost: false };
        }

        let sample = Sample::of_text(&stored());
        let output = Output::read(&sample);
        if lines.is_empty() || output.is_cut() {
            lines = without_routine(&output.failure(self.is_check).gist);
        }
        Cause { is_lost: lines.is_empty() && output.said_since(0) > 0, lines }
    }
}
