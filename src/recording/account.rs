//! What a finished command's output says, read once for its result and its trace.

use std::ops::Range;

use super::{Command, Log};
use crate::shell_line::KeptLine;
use crate::verdict::{Ending, Output, Reading, Sample, Verdict};

/// What a trace keeps of an output.
const STORED_BYTES: usize = 6000;

pub struct Account {
    pub parsed: KeptLine,
    pub reading: Reading,
    pub stored: String,
    /// The lines that keep the cause, if the output does not fit the budget and tells of an error.
    pub cause: Option<String>,
}

impl Command {
    pub fn ending(&self) -> Ending {
        Ending {
            exit: self.status(),
            pipe: self.pipe.clone(),
            was_stopped: self.stopped,
            is_cut_short: false,
        }
    }
}

impl Log {
    /// The lines that keep the cause, if `lines` do not fit the budget and tell of an error.
    pub fn cause(&self, lines: Range<u64>, budget: usize, is_failure: bool) -> Option<String> {
        self.start(lines.clone(), budget).left_out?;
        Output::read(&Sample::of_blocks(self.chunks(lines.clone()))).excerpt(lines, budget, is_failure)
    }
}

impl Account {
    pub fn of(log: &Log, command: &Command, budget: Option<usize>) -> Self {
        let lines = &command.lines;
        let sample = Sample::of_blocks(log.chunks(lines.start..command.first_run_end.unwrap_or(lines.end)));
        let output = Output::read(&sample);
        let parsed = KeptLine::default();
        let line = parsed.of(&command.text);
        let ending = match command.first_run_end {
            // The shell's status is that of the interrupt, and a watcher speaks only of its own check.
            Some(_) => Ending {
                exit: output.watched_status().filter(|_| line.checks().count() == 1),
                ..Ending::default()
            },
            None => command.ending(),
        };
        let reading = output.judge(&line, &ending);

        let is_failure =
            reading.outcome == Verdict::Failed || ending.exit != Some(0) && command.first_run_end.is_none();
        let cause = |budget| {
            log.start(lines.clone(), budget).left_out?;
            output.excerpt(lines.clone(), budget, is_failure)
        };
        let ends = || {
            let gap = |gap: &Range<u64>| {
                let but = log.gone(gap.clone()).map(|gone| format!(", but {gone}")).unwrap_or_default();
                format!("[lines {}-{} are in the recording{but}]", gap.start, gap.end - 1)
            };
            log.ends(lines.clone(), STORED_BYTES, gap).text
        };
        Self {
            parsed,
            reading,
            stored: cause(STORED_BYTES).unwrap_or_else(ends),
            cause: budget.and_then(cause),
        }
    }
}
