//! Creating and changing tasks. Every change adds 1 to the version.

use std::fmt;

use anyhow::{Result, bail, ensure};

use super::task::TaskNote;
use super::task::home::TaskHome;
use super::{NoteKind, Step, StepStatus, Task, TaskStatus, TaskView, Work};
use crate::store::{Id, ProjectId, Record, Seq, Timing};
use crate::{clock, digest};

const TEXT_BYTES: usize = 64 << 10;

pub enum Edit {
    AddStep {
        title: String,
        check: Option<String>,
        status: StepStatus,
        position: Option<i64>,
        verification_type: Option<String>,
    },
    UpdateStep {
        step: usize,
        title: Option<String>,
        check: Option<String>,
        status: Option<StepStatus>,
    },
    Note(NoteKind, String),
    SetStatus(TaskStatus),
}

/// The error of a change that named an old version. It holds the task as it is now.
#[derive(Debug)]
pub struct Stale {
    pub named: i64,
    pub current: Box<TaskView>,
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Record { id, body, .. } = &self.current.task;
        write!(
            f,
            "task={id} version={0}\nversion conflict: you saw version {1} and it is now {0}, so nothing was changed.\n{2}",
            body.version, self.named, self.current
        )
    }
}

impl std::error::Error for Stale {}

impl Work<'_> {
    pub fn create_task(
        &self,
        project: ProjectId,
        title: &str,
        objective: &str,
        repo_id: Option<String>,
        steps: Vec<Edit>,
    ) -> Result<Record<Task>> {
        let checkout = self.memory.caller.checkout();
        let at = clock::now_ms();
        let title = required_text("title", title)?;
        let objective = required_text("objective", objective)?;
        let branch = checkout.head().branch;

        let mut task = Task {
            title,
            objective,
            version: 1,
            workspace: checkout.root,
            branch,
            repo_id,
            updated_at: at,
            ..Task::default()
        };
        // A Termyte client may name another project, whose working tree is unknown here.
        if project != self.memory.project()? {
            (task.workspace, task.branch) = Default::default();
        }
        steps.into_iter().try_for_each(|step| self.apply(&mut task, step).map(drop))?;
        self.memory.store.write(|db| db.insert(digest::uuid(), db.place(project, at, Timing::Live)?, task))
    }

    /// Makes one change and adds 1 to the version, unless `version` is given and is not the current one. The task keeps
    /// its time and moves to the end of the order, and `change` is told its new number.
    pub(super) fn revise<T>(
        &self,
        id: Id,
        version: Option<i64>,
        change: impl FnOnce(&mut Task, Seq) -> Result<T>,
    ) -> Result<(Record<Task>, T)> {
        let revised = self.memory.store.write(|db| {
            let mut record: Record<Task> = db.require(id)?;
            if version.is_some_and(|version| version != record.body.version) {
                return Ok(Err(record));
            }
            record.seq = db.place_now(record.project)?.seq;
            let value = change(&mut record.body, record.seq)?;
            record.body.version += 1;
            record.body.updated_at = clock::now_ms();
            db.update(&mut record)?;
            Ok(Ok((record, value)))
        })?;
        revised.map_err(|current| self.stale(current, version.unwrap_or_default()))
    }

    pub(super) fn stale(&self, current: Record<Task>, named: i64) -> anyhow::Error {
        Stale { named, current: self.view(current, &self.memory.caller.checkout().hurried()).into() }.into()
    }

    /// Makes all the edits or none. Returns the task, and the number of the step that was changed.
    pub fn edit_task(
        &self,
        id: Id,
        version: Option<i64>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<(Record<Task>, Option<usize>)> {
        let edits: Vec<Edit> = edits.into_iter().collect();
        let is_start =
            |edit: &Edit| matches!(edit, Edit::UpdateStep { status: Some(StepStatus::Active), .. });
        let stored: Record<Task> = self.memory.store.read(|db| db.require(id))?;
        let checkout = self.memory.caller.checkout();
        // Starting on a step takes a task up. So does any change to one that has no working tree.
        let takes_up = stored.project == self.memory.project()?
            && (edits.iter().any(is_start) || stored.body.home(&checkout) == TaskHome::Nowhere);
        self.revise(id, version, |task, _| {
            if takes_up {
                task.move_to(&checkout);
            }
            edits.into_iter().try_fold(None, |step, edit| Ok(self.apply(task, edit)?.or(step)))
        })
    }

    /// A check is stored redacted, and one with a secret would then run as something else.
    fn runnable(&self, check: Option<String>) -> Result<Option<String>> {
        let check = check.map(|check| required_text("check", &check)).transpose()?;
        let secret = check.as_ref().is_some_and(|check| self.memory.caller.redactor.text(check) != *check);
        ensure!(
            !secret,
            "the check holds a secret, which cannot be stored; have it read a variable or a file"
        );
        Ok(check)
    }

    fn apply(&self, task: &mut Task, edit: Edit) -> Result<Option<usize>> {
        let now = clock::now_ms();
        match edit {
            Edit::AddStep { status: StepStatus::Verified, .. }
            | Edit::UpdateStep { status: Some(StepStatus::Verified), .. } => {
                bail!(
                    "only a passing check, or a person at the command line, verifies a step; \
                     give it a check and use verify, or set it to done"
                )
            }
            Edit::AddStep { title, check, status, position, verification_type } => {
                let position = position
                    .unwrap_or_else(|| task.steps.last().map_or(1, |last| last.position.saturating_add(1)));
                let number = task.steps.len() + 1;
                let title = required_text("title", &title)?;
                let check = self.runnable(check)?;
                task.steps.push(Step {
                    number,
                    global_id: digest::uuid(),
                    position,
                    title,
                    status,
                    check,
                    verification_type,
                    created_at: now,
                    updated_at: now,
                    ..Step::default()
                });
                task.steps.sort_by_key(|step| step.position);
                Ok(Some(number))
            }
            Edit::UpdateStep { step, title, check, status } => {
                ensure!(
                    title.is_some() || check.is_some() || status.is_some(),
                    "give a title, a check or a status"
                );
                let step = task.step(step)?;
                let title = title.map_or(Ok(step.title.clone()), |title| required_text("title", &title))?;
                let check = self.runnable(check)?.or(step.check.clone());
                // What was verified is no longer what the step says.
                if title != step.title || check != step.check {
                    step.verification = None;
                    step.running = None;
                    if step.status == StepStatus::Verified {
                        step.status = StepStatus::Pending;
                    }
                }

                step.title = title;
                step.check = check;
                step.status = status.unwrap_or(step.status);
                step.updated_at = now;
                Ok(Some(step.number))
            }
            Edit::Note(kind, note) => {
                let agent = self.memory.caller.agent().into();
                task.notes.push(TaskNote { kind, text: required_text("the note", &note)?, agent, at: now });
                Ok(None)
            }
            Edit::SetStatus(status) => {
                task.status = status;
                Ok(None)
            }
        }
    }
}

fn required_text(name: &str, text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "{name} is required");
    ensure!(text.len() <= TEXT_BYTES, "{name} is over the limit of 64 KiB");
    Ok(text.trim().into())
}
