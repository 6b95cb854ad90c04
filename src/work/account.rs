//! What a finished command's output says, read once for its result and its trace.

use std::ops::Range;

use crate::caller::Caller;
use crate::memory::Judgement;
use crate::memory::model::{Execution, Run};
use crate::recording::{Command, Log};
use crate::shell_line::KeptLine;
use crate::task_files;
use crate::verdict::{Ending, Output, Reading, Sample, Verdict};

/// What a trace keeps of an output.
const STORED_BYTES: usize = 6000;

pub struct Account {
    pub parsed: KeptLine,
    pub reading: Reading,
    pub runs: Vec<Run>,
    pub stored: String,
    /// The lines that keep the cause, if the output does not fit the budget and tells of an error.
    pub cause: Option<String>,
}

impl Account {
    pub fn of(caller: &Caller, log: &Log, command: &Command, budget: Option<usize>) -> Self {
        let lines = &command.lines;
        let sample = Sample::of_blocks(log.chunks(lines.start..command.first_run_end.unwrap_or(lines.end)));
        let output = Output::read(&sample);
        let line = task_files::line(&command.text, &command.cwd, &caller.config.checks);
        let ending = match command.first_run_end {
            // The shell's status is that of the interrupt, and a watcher speaks only of its own check.
            Some(_) => Ending {
                exit: output.watched_status().filter(|_| line.checks().count() == 1),
                ..Ending::default()
            },
            None => command.ending(),
        };
        let mut execution =
            Execution { parsed: KeptLine::new(&command.text, line), ..Execution::of(command) };
        execution.observed.retain(|_| command.first_run_end.is_none());
        let Judgement { reading, mut runs } = execution.judge(&caller.home, &ending, &output);
        // A check that is alone on its line needs no observer, since the terminal has its status and all its output.
        let line = execution.line();
        if let [run] = &mut runs[..]
            && command.first_run_end.is_none()
            && line.does_one_thing()
            && line.checks().any(|(at, _)| line.decides_exit(at) && line.hides_nothing(at))
        {
            run.is_observed = true;
        }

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
            parsed: execution.parsed,
            reading,
            runs,
            stored: cause(STORED_BYTES).unwrap_or_else(ends),
            cause: budget.and_then(cause),
        }
    }
}
