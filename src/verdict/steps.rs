//! What a whole line has come to: a reading for each of its checks, and their sum.

use super::judge::{BROKEN_PIPE, Cut, Judge};
use super::shares::{self, Step};
use super::summary::sum;
use super::{Ending, GIST_BYTES, Kind, MAX_DIAGNOSTICS, Output, Reading, Verdict};
use crate::shell_line::{Line, Role};

/// A shell reports one of these for a program that was interrupted, stopped or timed out.
const STOPPED: [i32; 6] = [124, 129, 130, 143, 146, 148];
/// A client may trim this many blank lines from an output.
const TRIMMED_LINES: usize = 3;
const CLOSED_PIPE: [&str; 5] = ["Broken pipe", "broken pipe", "BrokenPipe", "EPIPE", "SIGPIPE"];
const MAX_SKIPPED: usize = 30;

impl Ending {
    fn is_stop(&self) -> bool {
        self.was_stopped || self.pipe.iter().chain(&self.exit).any(|status| STOPPED.contains(status))
    }

    fn is_error(&self) -> bool {
        self.exit.is_some_and(|exit| exit != 0 && exit != BROKEN_PIPE)
    }

    /// Gives the status of step `at`, if the shell's grammar proves it.
    fn status_of(&self, line: &Line, at: usize) -> Option<i32> {
        let observed = self.own.iter().rfind(|(step, _)| *step == at).map(|(_, status)| *status);
        observed
            .or(line.own_status(at, &self.pipe))
            .or((self.exit == Some(0) && line.decides_exit(at)).then_some(0))
    }
}

/// Gives the number of lines after which the `head` behind step `at` closes its pipe, or 0 if that is not plain.
fn head_limit(line: &Line, at: usize) -> Option<usize> {
    let mut filters = (at + 1..).map(|at| line.call(at));
    let head = line.is_cut_short(at).then(|| filters.find(|filter| filter.program() == "head"))??;
    let count = match &head.0[1..] {
        [] => "10",
        [flag] => flag.trim_start_matches("--lines=").trim_start_matches('-').trim_start_matches('n'),
        [flag, count] if flag == "-n" => count,
        _ => "0",
    };
    Some(count.parse().unwrap_or(0))
}

impl Output<'_> {
    /// Reads the line as one: by its checks, or else by what it has done.
    pub fn judge(&self, line: &Line, ending: &Ending) -> Reading {
        self.sum_up(line, ending, &self.judge_steps(line, ending))
    }

    /// Reads the line as one, from the `readings` of its steps.
    pub fn sum_up(&self, line: &Line, ending: &Ending, readings: &[(usize, Reading)]) -> Reading {
        if !readings.iter().any(|(_, reading)| reading.is_check) {
            return self.judge_actions(line, ending);
        }

        // A task that is no check may have failed without harm, as `make clean` can, unless nothing says what it is.
        let counts = |at: usize| ending.is_error() || line.checks().any(|(check, _)| check == at);
        let outcomes = readings.iter().filter_map(|(at, reading)| match reading.outcome {
            Verdict::Failed if !counts(*at) => Some(Verdict::Unknown),
            Verdict::Unknown if !reading.is_check => None,
            outcome => Some(outcome),
        });
        let worst = [Verdict::Failed, Verdict::Unknown]
            .into_iter()
            .find(|worst| outcomes.clone().any(|outcome| outcome == *worst));
        let outcome = worst.unwrap_or(Verdict::Passed);

        let all = || readings.iter().map(|(_, reading)| reading);
        let failed =
            || all().filter(|reading| reading.outcome == Verdict::Failed && outcome == Verdict::Failed);
        // Each failure's first line goes before the others' further lines.
        let firsts = failed().flat_map(|reading| reading.gist.first());
        let mut left = GIST_BYTES;
        let fits = |line: &&String| left.checked_sub(line.len()).map(|rest| left = rest).is_some();
        Reading {
            outcome,
            is_check: true,
            came_up: false,
            is_shared: false,
            is_aside: line.borrows_tree(),
            diagnostics: failed()
                .flat_map(|reading| &reading.diagnostics)
                .take(MAX_DIAGNOSTICS)
                .cloned()
                .collect(),
            is_complete: outcome == Verdict::Failed && failed().all(|reading| reading.is_complete),
            gist: firsts
                .chain(failed().flat_map(|reading| reading.gist.iter().skip(1)))
                .filter(fits)
                .cloned()
                .collect(),
            tests_run: sum(all().map(|reading| reading.tests_run)),
            tests_skipped: sum(all().map(|reading| reading.tests_skipped)),
            skipped: all().flat_map(|reading| &reading.skipped).take(MAX_SKIPPED).cloned().collect(),
            snapshots_written: sum(all().map(|reading| reading.snapshots_written)),
            doubt: all().find_map(|reading| reading.doubt).filter(|_| outcome == Verdict::Unknown),
        }
    }

    /// Gives a reading for each check of the line, with the index of its step. A failure that may be any of several
    /// checks' goes to the likeliest, and a pass that may be another's counts for none.
    pub fn judge_checks(&self, line: &Line, ending: &Ending) -> Vec<(usize, Reading)> {
        self.judge_steps(line, ending).into_iter().filter(|(_, reading)| reading.is_check).collect()
    }

    /// Reads each step that runs a check or a task, if the line may have a check.
    pub fn judge_steps(&self, line: &Line, ending: &Ending) -> Vec<(usize, Reading)> {
        if line.checks().next().is_none() {
            return Vec::new();
        }
        let actions = line.actions();
        let tasks = actions.iter().copied().filter(|at| line.call(*at).has(Role::RunsTask));
        let mut places: Vec<usize> = line.checks().map(|(at, _)| at).chain(tasks).collect();
        places.sort_unstable();
        places.dedup();
        let is_alone = actions.iter().all(|at| places.contains(at));
        let step = |at: usize| {
            let check = line.checks().find(|(own, _)| *own == at).map(|(_, check)| check);
            Step { at, check, status: ending.status_of(line, at) }
        };
        let steps: Vec<Step> = places.into_iter().map(step).collect();

        let shares = shares::share_out(self, line, &steps);
        let cuts: Vec<Cut> = steps.iter().map(|step| self.cut(line, ending, step.at)).collect();
        let own_part = |(share, cut): (&shares::Share, &Cut)| {
            // What a tool says once its pipe is closed tells nothing of what it checks.
            let is_answer = |at: &usize| {
                *cut != Cut::No && CLOSED_PIPE.iter().any(|words| self.lines[*at].1.contains(words))
            };
            let answer = share.lines.clone().find(is_answer);
            let lines = share.lines.start..answer.unwrap_or(share.lines.end);
            (lines.len() < self.lines.len()).then(|| self.part(lines))
        };
        let parts: Vec<Option<Output>> = shares.iter().zip(&cuts).map(own_part).collect();
        let output = |index: usize| parts[index].as_ref().unwrap_or(self);
        let check = |(index, step): (usize, &Step<'_>)| {
            step.check.is_some_and(|check| {
                !check.is_doubtful || output(index).shows_check(line, step.at, ending.is_stop())
            })
        };
        let is_check: Vec<bool> = steps.iter().enumerate().map(check).collect();

        let read = |index: usize, status: Option<i32>| {
            let (Step { at, check, .. }, output) = (&steps[index], output(index));
            let is_sure = shares[index].is_sure;
            match check.filter(|_| is_check[index]) {
                _ if ending.is_stop() => {
                    Reading { is_check: is_check[index], is_aside: line.borrows_tree(), ..Reading::default() }
                }
                Some(check) => {
                    Judge { line, at: *at, check, status, cut: cuts[index], output, is_sure, is_alone }
                        .reading()
                }
                None if status.is_some_and(|status| status != 0) && cuts[index] == Cut::No => {
                    output.failure(false)
                }
                None if status.is_none() && output.findings.marks.iter().any(|mark| mark.gives_up()) => {
                    output.failure(false)
                }
                None => Reading::default(),
            }
        };

        // A step that may have ended the line has ended with 0 if the next such step has run.
        let sources = line.exit_sources();
        let suspects: Vec<usize> = (0..steps.len())
            .filter(|index| ending.is_error() && sources.contains(&steps[*index].at))
            .collect();
        let has_run = |index: &usize| shares[*index].is_sure && !output(*index).findings.marks.is_empty();
        let last_seen = suspects.iter().copied().rfind(has_run).unwrap_or(0);
        let status = |index: usize| {
            steps[index].status.or((index < last_seen && line.decides_exit(steps[index].at)).then_some(0))
        };
        let mut readings: Vec<Reading> = (0..steps.len()).map(|index| read(index, status(index))).collect();

        let is_theirs = |at: &usize| suspects.iter().any(|index| steps[*index].at == *at && is_check[*index]);
        if sources.iter().all(|at| is_theirs(at) || self.rules_out(line, *at))
            && suspects.iter().all(|index| readings[*index].outcome != Verdict::Failed)
        {
            // Of several, a script is the likeliest to fail in words that no row knows.
            let open = || suspects.iter().copied().filter(|index| status(*index).is_none());
            let unproven = || open().filter(|index| readings[*index].outcome != Verdict::Passed);
            let script = unproven().find(|index| steps[*index].check.is_some_and(|check| check.is_indirect));
            if let Some(index) = script.or(unproven().next()).or(open().next_back()) {
                readings[index] = read(index, ending.exit);
            }
        }

        let is_open = |index: &usize| {
            is_check[*index] && status(*index).is_none() && readings[*index].outcome != Verdict::Passed
        };
        let open: Vec<usize> = (0..steps.len()).filter(is_open).collect();
        for index in open.iter().copied().filter(|_| open.len() > 1) {
            let reading = &mut readings[index];
            let is_plain =
                shares[index].is_sure && reading.diagnostics.iter().any(|error| error.kind != Kind::Message);
            reading.is_shared = reading.outcome == Verdict::Failed && !is_plain;
        }
        steps.iter().map(|step| step.at).zip(readings).collect()
    }

    fn cut(&self, line: &Line, ending: &Ending, at: usize) -> Cut {
        match (head_limit(line, at), self.lines.len()) {
            _ if ending.is_cut_short => Cut::InOutput,
            (None, _) | (_, 0) => Cut::No,
            (Some(limit), printed) if printed + TRIMMED_LINES < limit => Cut::No,
            (Some(limit), printed) if printed <= limit => Cut::AfterOutput,
            _ => Cut::InOutput,
        }
    }

    /// Says whether step `at` cannot be why the line has failed, since it would have said so by name.
    fn rules_out(&self, line: &Line, at: usize) -> bool {
        let label = format!("{}:", line.call(at).program());
        let names_it = |(_, text): &(u64, &str)| text.split(' ').take(4).any(|word| word == label);
        line.is_minor(at) && !self.printed.iter().rev().take(5).any(names_it)
    }

    /// Reads a line that has no check.
    fn judge_actions(&self, line: &Line, ending: &Ending) -> Reading {
        let is_aside = line.borrows_tree();
        if ending.is_stop() {
            return Reading { came_up: self.says_ready() && self.is_calm(), is_aside, ..Reading::default() };
        }
        let actions = line.actions();
        let fails_in_pipe = actions.iter().any(|at| {
            ending.status_of(line, *at).is_some_and(|status| status != 0 && status != BROKEN_PIPE)
                && !line.is_cut_short(*at)
        });
        let is_exit_theirs = ending.is_error() && {
            let sources = line.exit_sources();
            // `run && grep` may have failed only to find something.
            let ends_in_look = sources.last().is_some_and(|at| !actions.contains(at) && !line.is_minor(*at));
            sources.iter().any(|at| actions.contains(at))
                && (!ends_in_look || self.findings.has(&[Kind::Exception, Kind::Compiler]))
        };
        if fails_in_pipe || is_exit_theirs {
            return Reading { is_aside, ..self.failure(false) };
        }
        let has_passed = actions.last().is_some_and(|at| ending.status_of(line, *at) == Some(0));
        Reading {
            outcome: if has_passed { Verdict::Passed } else { Verdict::Unknown },
            is_aside,
            ..Reading::default()
        }
    }
}

impl Judge<'_> {
    fn reading(&self) -> Reading {
        let (outcome, doubt) = self.verdict();
        let failure = if outcome == Verdict::Failed { self.output.failure(true) } else { Reading::default() };
        let findings = &self.output.findings;
        Reading {
            outcome,
            doubt,
            is_check: true,
            is_aside: self.line.borrows_tree(),
            is_complete: failure.is_complete && self.is_complete(),
            tests_run: findings.tests_run(),
            tests_skipped: findings.tests_skipped().filter(|_| self.counts_all()),
            skipped: findings.skipped.iter().take(MAX_SKIPPED).cloned().collect(),
            snapshots_written: findings.snapshots_written,
            ..failure
        }
    }
}
