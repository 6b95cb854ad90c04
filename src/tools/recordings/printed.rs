//! Gathers one command as the page shows it: its verdict, its checks with their errors, and all that is kept of its output.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Serialize;

use super::kept::{Kept, Origin};
use crate::export::{Extent, Lines};
use crate::memory::model::{Execution, Run, Trace};
use crate::recording::{Log, Observed};
use crate::shell_line;
use crate::store::{Kind, Record};
use crate::tools::Toolbox;
use crate::verdict::{Cause, Diagnostic, Output, Reading, Sample, Verdict};

/// A command with what is known of its end, and a map of its kept output.
#[derive(Serialize)]
pub struct Printed {
    command: String,
    verdict: Verdict,
    is_check: bool,
    exit: Option<i32>,
    is_unfinished: bool,
    host: Option<String>,
    #[serde(flatten)]
    cause: Cause,
    cause_line: Option<u64>,
    checks: Vec<Check>,
    parts: Vec<Part>,
    /// The whole outputs of these checks have aged out.
    aged: Vec<String>,
    /// A limit on size has dropped these lines.
    dropped: Vec<Range<u64>>,
    extent: Extent,
}

#[derive(Serialize)]
struct Check {
    command: String,
    verdict: Verdict,
    is_observed: bool,
    exit: Option<i32>,
    doubt: Option<String>,
    tests_run: Option<u32>,
    tests_skipped: Option<u32>,
    errors: Vec<Error>,
}

#[derive(Serialize)]
struct Error {
    #[serde(flatten)]
    error: Diagnostic,
    /// The kept output reports it in this line.
    at: Option<u64>,
}

#[derive(Serialize)]
struct Part {
    lines: Range<u64>,
    #[serde(flatten)]
    source: Source,
}

#[derive(Serialize)]
#[serde(tag = "source", rename_all = "snake_case")]
enum Source {
    Check { command: String, exit: Option<i32>, is_cut_short: bool },
    Terminal,
    Trace,
}

/// Finds the lines of a failure's cause and of each of its errors, in the first of the `stretches` that has a cause.
fn locate(log: &Log, stretches: &[Range<u64>], failure: &Reading) -> (Option<u64>, Vec<Option<u64>>) {
    let errors = &failure.diagnostics;
    let within = |lines: &Range<u64>| {
        let sample = Sample::of_blocks(log.chunks(lines.clone()));
        let output = Output::read(&sample);
        let cause = output.line_of_cause(failure)?;
        Some((Some(cause), errors.iter().map(|error| output.line_of(error)).collect()))
    };
    stretches.iter().find_map(within).unwrap_or_else(|| (None, vec![None; errors.len()]))
}

impl Check {
    /// Describes a run, and gives the line of its cause. It is looked for in the run's own `stretches` of the log.
    fn of(run: Run, log: &Log, stretches: &[Range<u64>]) -> (Self, Option<u64>) {
        let Run { command, is_observed, exit, reading, .. } = run;
        let stretches = if reading.outcome == Verdict::Failed { stretches } else { &[] };
        let (cause, lines) = locate(log, stretches, &reading);
        let check = Self {
            command,
            verdict: reading.outcome,
            is_observed,
            exit,
            doubt: reading.doubt.map(|doubt| doubt.to_string()),
            tests_run: reading.tests_run,
            tests_skipped: reading.tests_skipped,
            errors: reading
                .diagnostics
                .into_iter()
                .zip(lines)
                .map(|(error, at)| Error { error, at })
                .collect(),
        };
        (check, cause)
    }
}

impl Toolbox {
    fn command_trace(&self, reference: &str) -> Result<(Record<Trace>, Execution)> {
        let trace: Record<Trace> = self.memory.require(self.memory.id_of(reference, Kind::Trace)?)?;
        let run = trace.body.run.clone().with_context(|| format!("{} is no command", trace.id))?;
        Ok((trace, run))
    }

    /// Gathers all that is kept. What the trace has stored stands in for a terminal's lines.
    fn all_kept<'a>(&self, trace: &Trace, run: &'a Execution) -> Result<Kept<'a>> {
        let terminal = self.terminal_of(run)?;
        let mut kept = self.kept_of_checks(run, terminal.is_some());
        match terminal {
            Some((session, outcome, lines)) => kept.add(Origin::Terminal, session.log(&outcome), lines),
            None => kept.add_stored(&trace.output()),
        }
        Ok(kept)
    }

    /// Gives the lines that [`Self::printed`] maps, masked.
    pub fn printed_lines(&self, reference: &str) -> Result<Lines> {
        let (trace, run) = self.command_trace(reference)?;
        let log = self.all_kept(&trace.body, &run)?.log();
        Ok(Lines::new(log, self.caller.redactor.clone()))
    }

    pub fn printed(&self, reference: &str) -> Result<Printed> {
        let (trace, run) = self.command_trace(reference)?;
        let reading = trace.body.reading().unwrap_or_default();
        let mut kept = self.all_kept(&trace.body, &run)?;
        let (parts, aged) = (std::mem::take(&mut kept.parts), std::mem::take(&mut kept.aged));
        let log = kept.log();

        let (mut checks, mut cause_line, mut taken) = (Vec::new(), None, Vec::new());
        let shown = Vec::from_iter(parts.last().map(|(_, lines)| lines.clone()));
        for Record { body: own, .. } in self.memory.store.read(|db| Run::of_trace(db, &trace))? {
            // A check in a loop has a run and a part for each round.
            let is_own = |at: &usize| {
                let is_same = |seen: &Observed| seen.step == own.step && seen.status == own.exit;
                !taken.contains(at) && matches!(parts[*at].0, Origin::Check(seen) if is_same(seen))
            };
            let part = (0..parts.len()).find(is_own);
            taken.extend(part);
            let stretches: Vec<_> =
                part.map(|at| parts[at].1.clone()).into_iter().chain(shown.clone()).collect();
            let (check, cause) = Check::of(own, &log, &stretches);
            cause_line = cause_line.or(cause);
            checks.push(check);
        }
        if cause_line.is_none() && reading.outcome == Verdict::Failed {
            cause_line = locate(&log, &shown, &reading).0;
        }

        let cause = trace.body.cause();
        let name = |check: &Observed| shell_line::join(&check.words);
        let part = |(origin, lines): (Origin, Range<u64>)| {
            let source = match origin {
                Origin::Check(seen) => {
                    Source::Check { command: name(seen), exit: seen.status, is_cut_short: seen.is_cut_short }
                }
                Origin::Terminal => Source::Terminal,
                Origin::Trace => Source::Trace,
            };
            Part { lines, source }
        };
        Ok(Printed {
            command: run.command.clone(),
            verdict: reading.outcome,
            is_check: reading.is_check,
            exit: run.exit,
            is_unfinished: run.is_unfinished,
            host: run.host.clone(),
            cause_line: cause_line.filter(|_| !cause.is_lost),
            cause,
            checks,
            parts: parts.into_iter().map(part).collect(),
            aged: aged.into_iter().map(name).collect(),
            dropped: log.gaps(log.range()),
            extent: Lines::new(log, self.caller.redactor.clone()).extent(),
        })
    }
}
