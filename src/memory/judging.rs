//! Makes the runs of a line: from what was observed of each check, and otherwise from what the line has left.
//!
//! This belongs to `memory` and not to `work`, because the runs are stored with their trace in one write.

use std::path::Path;

use super::model::{Execution, Run, Trace};
use crate::home::Home;
use crate::observe;
use crate::recording::Observed;
use crate::shell_line::{KeptLine, Line};
use crate::verdict::{Doubt, Ending, Kind, Output, Reading, Sample, Verdict};

/// A line has no more runs than this. Those that have failed are kept first.
const MAX_RUNS: usize = 16;

/// What a line and each of its checks have come to.
pub struct Judgement {
    pub reading: Reading,
    pub runs: Vec<Run>,
}

impl Execution {
    /// Judges the line by its `ending` and the output that it has `shown`, unless its checks were observed.
    pub fn judge(&self, home: &Home, ending: &Ending, shown: &Output) -> Judgement {
        let line = self.line();
        let own = self.observed.iter().filter_map(|seen| Some((seen.step, seen.status?))).collect();
        let ending = &Ending { own, ..ending.clone() };
        let has_failure = self.observed.iter().any(|seen| seen.status.is_some_and(|status| status != 0));

        let mut steps: Vec<(usize, Run)> = Vec::new();
        for (at, inferred) in shown.judge_steps(&line, ending) {
            let mut starts = self.observed.iter().filter(|seen| seen.step == at).peekable();
            if starts.peek().is_some() {
                steps.extend(starts.map(|seen| (at, self.observed_run(home, seen, &inferred))));
            } else if !has_failure || inferred.outcome == Verdict::Passed || !line.may_be_skipped(at) {
                steps.push((at, self.run_of(line.text_of(at), line.alone(at), inferred)));
            }
        }
        let readings: Vec<_> = steps.iter().map(|(at, run)| (*at, run.reading.clone())).collect();

        let mut runs: Vec<Run> = steps
            .into_iter()
            .map(|(step, run)| Run { step, ..run })
            .filter(|run| run.reading.is_check)
            .collect();
        let reading = shown.sum_up(&line, ending, &readings);
        if runs.iter().any(|run| run.reading.is_shared) {
            runs.retain(|run| run.is_observed || run.verdict() == Verdict::Passed);
            runs.push(Run {
                step: usize::MAX,
                ..self.run_of(self.command.clone(), line.into_owned(), reading.clone())
            });
        }
        if runs.len() > MAX_RUNS {
            runs.sort_by_key(|run| run.verdict() != Verdict::Failed);
            runs.truncate(MAX_RUNS);
        }
        Judgement { reading, runs }
    }

    /// `shown` is what the line's output says of the check, given its status.
    fn observed_run(&self, home: &Home, seen: &Observed, shown: &Reading) -> Run {
        let alone = self.line().alone(seen.step).started_as(&seen.words);
        let (exit, is_cut_short) = (seen.status, seen.is_cut_short);
        let ending = Ending { exit, was_stopped: exit.is_none(), is_cut_short, ..Ending::default() };
        let log = seen.output.as_ref().and_then(|id| observe::output(home, id));
        let own =
            log.map(|log| Output::read(&Sample::of_blocks(log.chunks(log.range()))).judge(&alone, &ending));

        // A stream that went straight to a terminal is not in its own output, and may have said more.
        let is_outdone = |own: &Reading| {
            let agrees = shown.outcome == own.outcome || shown.doubt.is_some() || !own.is_check;
            let lacks_summary = matches!(own.doubt, Some(Doubt::Unfinished | Doubt::NoTest))
                && shown.tests_run.unwrap_or(0) > own.tests_run.unwrap_or(0)
                && self.line().checks().count() == 1;
            !is_cut_short && (lacks_summary || (agrees && detail(shown) > detail(own)))
        };
        let reading = own.filter(|own| !is_outdone(own)).unwrap_or_else(|| shown.clone());
        let reading = Reading { is_aside: self.line().borrows_tree(), ..reading };
        Run {
            start: seen.folder.clone(),
            is_observed: true,
            exit,
            ..self.run_of(alone.text_of(0), alone, reading)
        }
    }

    fn run_of(&self, command: String, line: Line, reading: Reading) -> Run {
        let parsed = KeptLine::new(&command, line);
        Run {
            command,
            parsed,
            start: self.cwd.clone(),
            head: self.head(),
            exit: self.exit,
            reading,
            ..Run::default()
        }
    }

    /// Gives a line that is no check in the form of a run, since it can fail and be mended as a check can.
    pub(super) fn as_run(&self, reading: &Reading, workspace: &str) -> Run {
        let run = self.run_of(self.command.clone(), self.line().into_owned(), reading.clone());
        Run { tried: self.tried_at(0), ..run.within(workspace) }
    }
}

/// Ranks how much a reading has found in its output.
fn detail(reading: &Reading) -> u8 {
    let names_error = reading.diagnostics.iter().any(|error| error.kind != Kind::Message);
    match names_error || reading.tests_run.is_some() || reading.doubt.is_some() {
        true => 2,
        false => u8::from(!reading.diagnostics.is_empty()),
    }
}

impl Run {
    /// Places the run in its working tree. One whose folder is unknown has started at the top of that.
    pub(super) fn within(self, workspace: &str) -> Self {
        let start = super::model::real_start(&self.start, Path::new(workspace));
        Self { start, workspace: workspace.into(), ..self }
    }
}

impl Trace {
    /// Reads the output of its command, keeps the reading, and gives the runs of its checks.
    pub fn judge(&mut self, home: &Home) -> Vec<Run> {
        let sample = Sample::of_text(&self.output());
        let Some(execution) = &mut self.run else { return Vec::new() };
        let Judgement { reading, runs } = execution.judge(home, &execution.ending(), &Output::read(&sample));
        execution.reading = Some(reading);
        runs
    }

    /// Gives the runs of a trace that an earlier release has judged as one line.
    pub(super) fn inferred_runs(&self) -> Vec<Run> {
        let Some((execution, whole)) = self.local_reading().filter(|(_, reading)| reading.is_check) else {
            return Vec::new();
        };
        let (line, sample) = (execution.line(), Sample::of_text(&self.output()));
        let mut readings = Output::read(&sample).judge_checks(&line, &execution.ending());
        // The stored reading has seen the whole output, and the statuses of a pipe.
        if readings.len() == 1 || whole.outcome == Verdict::Passed {
            readings.iter_mut().for_each(|(_, reading)| reading.clone_from(&whole));
        }
        readings
            .into_iter()
            .map(|(at, reading)| execution.run_of(line.text_of(at), line.alone(at), reading))
            .collect()
    }
}
