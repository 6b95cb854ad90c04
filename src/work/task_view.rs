//! A task as a reader gets it, with what has changed since each step was verified.

use std::fmt;

use serde::Serialize;

use super::{NoteKind, Step, StepStatus, Task, Work};
use crate::project::Project;
use crate::store::Record;
use crate::{clock, excerpt};

/// A task, and for each verified step the files that have changed since.
#[derive(Debug, Serialize)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Record<Task>,
    changed_since: Vec<Vec<String>>,
}

impl Work<'_> {
    pub fn view(&self, task: Record<Task>, checkout: &Project) -> TaskView {
        let now = std::cell::LazyCell::new(|| checkout.tree().unwrap_or_default());
        let verified = task
            .body
            .steps
            .iter()
            .map(|step| step.verification.as_ref().filter(|_| step.status == StepStatus::Verified));
        let changed_since = verified
            .map(|verified| {
                verified.map(|verified| checkout.changes(&verified.tree, &now)).unwrap_or_default()
            })
            .collect();
        TaskView { task, changed_since }
    }
}

impl TaskView {
    pub fn step_lines(&self) -> impl Iterator<Item = (&Step, String)> {
        self.task.body.steps.iter().zip(&self.changed_since).map(|(step, changed)| {
            let mut line = format!("{}. [{}] {}", step.number, step.status, excerpt::line(&step.title, 200));
            let details = [
                step.check.as_ref().map(|check| format!("check `{}`", excerpt::line(check, 160))),
                step.verification.as_ref().map(|run| match (run.by_person, run.exit) {
                    (true, _) => format!("confirmed by a person {}", clock::age(run.at)),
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
            (step, line)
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
        for (_, line) in self.step_lines() {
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
