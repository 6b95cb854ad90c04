//! A task as a reader gets it, with what has changed since each step was verified.

use std::fmt;

use serde::Serialize;

use super::runs::{Holds, Present};
use super::task::Verification;
use super::{NoteKind, Step, StepStatus, Task, Work};
use crate::memory::Failure;
use crate::memory::model::Trace;
use crate::project::Project;
use crate::shell_line::Line;
use crate::store::{Db, Id, Record, Select, Seq};
use crate::verdict::Verdict;
use crate::{clock, excerpt};

/// How many of the latest traces are searched for a run of a check that is no test, build or lint.
const RECENT_TRACES: usize = 200;

/// A task, and for each verified step what has happened since.
#[derive(Debug, Serialize)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Record<Task>,
    changed_since: Vec<Vec<String>>,
    /// The run in which its check has failed.
    failed_since: Vec<Option<Id>>,
}

/// How far a step's verification still holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Holds,
    Stale,
    Failing,
}

impl Work<'_> {
    pub fn view(&self, task: Record<Task>, checkout: &Project) -> TaskView {
        self.view_at(task, checkout, &Present::of(self.memory, checkout, checkout.time_left()))
    }

    /// Gives the same for a caller that asks more of the `present`.
    pub fn view_at(&self, task: Record<Task>, checkout: &Project, present: &Present) -> TaskView {
        let (mut changed_since, mut failed_since) = (Vec::new(), Vec::new());
        for step in &task.body.steps {
            let verified = step.verification.as_ref().filter(|_| step.status == StepStatus::Verified);
            let holds = verified.map_or(Holds::Yes, |verified| match &verified.tree {
                Some(old) => old
                    .changes_in(checkout)
                    .map_or_else(|error| Holds::Unknown(error.to_string()), Holds::Stale),
                None => present.holds_for(&verified.tried, task.project, verified.seq.unwrap_or(task.seq)),
            });
            changed_since.push(match holds {
                Holds::Yes => Vec::new(),
                Holds::Stale(files) => files,
                Holds::Unknown(reason) => vec![format!("(unknown: {reason})")],
            });
            failed_since.push(verified.zip(step.check.as_ref()).and_then(|(verified, check)| {
                self.memory.store.read(|db| failure_of(db, &task, check, verified, checkout)).ok()?
            }));
        }
        TaskView { task, changed_since, failed_since }
    }
}

/// The run since its verification that shows `check` to fail, unless it has passed again.
fn failure_of(
    db: &Db,
    task: &Record<Task>,
    check: &str,
    Verification { at, seq, trace, .. }: &Verification,
    checkout: &Project,
) -> anyhow::Result<Option<Id>> {
    // Version 1 of the database has steps that were verified by the exit code of a pipe.
    let own: Option<Record<Trace>> = trace.map_or(Ok(None), |id| db.get(id.number))?;
    let stored = own.as_ref().map_or(Seq::of_stored_time(*at).min(task.seq), |own| own.seq);
    let verified = seq.unwrap_or(stored);
    if own.is_some_and(|own| own.body.reading().is_some_and(|reading| reading.outcome == Verdict::Failed)) {
        return Ok(*trace);
    }

    let line = Line::parse(check);
    if !line.only_looks() {
        let subjects = line.subjects(&checkout.root);
        let head = checkout.head();
        let mut failures = Failure::near(db, task.project, &subjects)?
            .into_iter()
            .filter(|failure| !failure.body.head.is_apart_from(&head));
        return Ok(failures
            .find(|failure| failure.seq >= verified && failure.body.is_covered_by(&subjects))
            .map(|failure| failure.body.trace));
    }

    // A search that finds nothing is kept as no failure.
    let recent: Vec<Record<Trace>> =
        db.select(Select::Range(task.project, verified, Seq::MAX), RECENT_TRACES)?;
    let last = recent.iter().find_map(|trace| {
        let run = trace
            .body
            .local_run()
            .filter(|run| run.command.trim() == check && run.start(&checkout.root) == checkout.root)?;
        Some((trace.id, run.exit?))
    });
    Ok(last.filter(|(_, exit)| *exit != 0).map(|(trace, _)| trace))
}

impl TaskView {
    /// For a task whose working tree is gone, so that nothing can be said to have changed.
    pub fn unjudged(task: Record<Task>) -> Self {
        let steps = task.body.steps.len();
        Self { task, changed_since: vec![Vec::new(); steps], failed_since: vec![None; steps] }
    }

    pub fn step_lines(&self) -> impl Iterator<Item = (&Step, Standing, String)> {
        let steps = self.task.body.steps.iter().zip(&self.changed_since).zip(&self.failed_since);
        steps.map(|((step, changed), failed)| {
            let (standing, status) = match failed {
                Some(trace) => (Standing::Failing, format!("failing since {trace}")),
                None => (
                    if changed.is_empty() { Standing::Holds } else { Standing::Stale },
                    step.status.to_string(),
                ),
            };

            let mut line = format!("{}. [{status}] {}", step.number, excerpt::line(&step.title, 200));
            let details = [
                step.check.as_ref().map(|check| format!("check `{}`", excerpt::line(check, 160))),
                step.verification.as_ref().map(|run| match (run.by_person, run.exit) {
                    (true, _) => format!("confirmed by a person {}", clock::age(run.at)),
                    (_, Some(0)) if failed.is_some() && *failed != run.trace => {
                        format!("had passed {}", clock::age(run.at))
                    }
                    (_, Some(0)) if step.status == StepStatus::Failed => {
                        format!("last run {}, whose exit code was 0", clock::age(run.at))
                    }
                    (_, exit) => format!(
                        "exit {} {}",
                        exit.map_or("unknown".into(), |exit| exit.to_string()),
                        clock::age(run.at)
                    ),
                }),
                step.verification.as_ref().and_then(|run| run.trace).map(|trace| trace.to_string()),
                step.running.is_some().then(|| "a run was started, and verify gets its result".into()),
                (!changed.is_empty())
                    .then(|| format!("changed since: {}", excerpt::line(&changed.join(", "), 200))),
            ];

            for detail in details.into_iter().flatten() {
                line.extend(["; ", &detail]);
            }
            (step, standing, line)
        })
    }
}

impl fmt::Display for TaskView {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let task = &self.task.body;
        write!(
            f,
            "{}\nObjective: {}",
            excerpt::line(&task.title, 200),
            excerpt::line(&task.objective, 1500)
        )?;
        for (.., line) in self.step_lines() {
            write!(f, "\n{line}")?;
        }

        task.notes.iter().try_for_each(|note| {
            let kind = match note.kind {
                NoteKind::Decision => "Decision",
                NoteKind::DeadEnd => "Dead end",
                NoteKind::Note => "Note",
            };
            write!(
                f,
                "\n{kind} ({}, {}): {}",
                note.agent,
                clock::age(note.at),
                excerpt::line(&note.text, 600)
            )
        })
    }
}
