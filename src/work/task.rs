//! Work Threads: an objective, versioned steps, and notes.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Work;
use crate::memory::model::redact_all;
use crate::project::{Project, TreeState};
use crate::recording::SessionId;
use crate::redact::Redactor;
use crate::store::{Body, Id, Kind, Place, ProjectId, Record, Select};
use crate::{clock, digest, excerpt};

const TEXT_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum TaskStatus {
    #[default]
    Active,
    #[value(alias = "done")]
    Completed,
    Paused,
    Cancelled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum StepStatus {
    #[default]
    Pending,
    #[value(alias = "in_progress")]
    Active,
    /// Said to be finished, which nothing has shown.
    #[value(alias = "completed")]
    Done,
    Verified,
    Failed,
    Blocked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum NoteKind {
    #[default]
    Decision,
    #[value(alias = "dead-end")]
    DeadEnd,
    Note,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub title: String,
    pub objective: String,
    pub status: TaskStatus,
    pub version: i64,
    /// In the order of their positions.
    pub steps: Vec<Step>,
    pub notes: Vec<TaskNote>,
    pub workspace: PathBuf,
    pub branch: Option<String>,
    /// The name that a Termyte client gave the repository.
    pub repo_id: Option<String>,
    pub updated_at: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// From 1, in the order in which they were added.
    pub number: usize,
    pub global_id: String,
    pub position: i64,
    pub title: String,
    pub status: StepStatus,
    pub check: Option<String>,
    pub verification_type: Option<String>,
    pub verification: Option<Verification>,
    /// A check that outlasted the call which started it, and the tree as it started.
    pub running: Option<(SessionId, TreeState)>,
    pub created_at: i64,
    pub updated_at: i64,
}

/// The last run of a step's check, or a person's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub at: i64,
    pub exit: Option<i32>,
    pub trace: Option<Id>,
    pub by_person: bool,
    pub tree: TreeState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskNote {
    pub kind: NoteKind,
    pub text: String,
    pub agent: String,
    pub at: i64,
}

impl Body for Task {
    const KIND: Kind = Kind::Task;

    fn redact(&mut self, redactor: &Redactor) {
        let steps = self.steps.iter_mut().flat_map(|step| {
            step.check.iter_mut().chain([&mut step.title]).chain(&mut step.verification_type)
        });
        let own = [&mut self.title, &mut self.objective].into_iter().chain(&mut self.repo_id);
        redact_all(redactor, own.chain(steps).chain(self.notes.iter_mut().map(|note| &mut note.text)));
    }

    fn is_open(&self) -> bool {
        self.status == TaskStatus::Active
    }
}

impl Task {
    pub fn step(&mut self, number: usize) -> Result<&mut Step> {
        let count = self.steps.len();
        self.steps.iter_mut().find(|step| step.number == number).with_context(|| {
            format!("there is no step {number}; the task has {}", excerpt::count(count, "step"))
        })
    }

    /// The step being worked on, else the first that is waiting.
    pub fn next_step(&self) -> Option<&Step> {
        let first = |wanted: &[StepStatus]| self.steps.iter().find(|step| wanted.contains(&step.status));
        first(&[StepStatus::Active]).or_else(|| first(&[StepStatus::Pending, StepStatus::Failed]))
    }

    /// The first that is said to be done and has a check to show it.
    pub fn claimed_step(&self) -> Option<&Step> {
        self.steps.iter().find(|step| step.status == StepStatus::Done && step.check.is_some())
    }
}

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

/// A task, and for each verified step the files that have changed since.
#[derive(Debug, Serialize)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Record<Task>,
    pub changed_since: Vec<Vec<String>>,
}

fn text(name: &str, text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "{name} is required");
    ensure!(text.len() <= TEXT_BYTES, "{name} is over the limit of 64 KiB");
    Ok(text.trim().into())
}

impl Work<'_> {
    pub fn create_task(
        &self,
        project: ProjectId,
        title: &str,
        objective: &str,
        repo_id: Option<String>,
    ) -> Result<Record<Task>> {
        let (checkout, at) = (self.memory.caller.checkout(), clock::now_ms());
        let (title, objective, branch) =
            (text("title", title)?, text("objective", objective)?, checkout.head().branch);
        let task = Task {
            title,
            objective,
            version: 1,
            workspace: checkout.root,
            branch,
            repo_id,
            updated_at: at,
            ..Task::default()
        };
        self.memory.store.write(|db| db.insert(digest::uuid(), Place { project, session: None, at }, task))
    }

    /// The active ones first, and the latest first among those.
    pub fn tasks(&self) -> Result<Vec<Record<Task>>> {
        let project = self.memory.project()?;
        let mut tasks: Vec<Record<Task>> =
            self.memory.store.read(|db| db.select(Select::All(project), 500))?;
        tasks.sort_by_key(|task| (!task.body.is_open(), -task.body.updated_at));
        Ok(tasks)
    }

    /// The task that is named, or else the active one that was changed last, in this working tree if there is one.
    pub fn find_task(&self, reference: Option<&str>) -> Result<Option<Record<Task>>> {
        if let Some(reference) = reference {
            return self
                .memory
                .look(reference, Kind::Task, |db, id| db.require(id).map(Some))
                .with_context(|| format!("task not found: {reference}"));
        }
        let (project, root) = (self.memory.project()?, self.memory.caller.checkout().root);
        let active: Vec<Record<Task>> = self.memory.store.read(|db| db.select(Select::Open(project), 100))?;
        Ok(active.into_iter().max_by_key(|task| (task.body.workspace == root, task.body.updated_at, task.id)))
    }

    pub fn task(&self, reference: Option<&str>) -> Result<Record<Task>> {
        self.find_task(reference)?.context("no task is active; create one, or name one")
    }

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

    /// Makes one change and adds 1 to the version, unless `version` is given and is not the current one.
    pub(super) fn revise<T>(
        &self,
        id: Id,
        version: Option<i64>,
        change: impl FnOnce(&mut Task) -> Result<T>,
    ) -> Result<(Record<Task>, T)> {
        let revised = self.memory.store.write(|db| {
            let mut record: Record<Task> = db.require(id)?;
            if version.is_some_and(|version| version != record.body.version) {
                return Ok(Err(record));
            }
            let value = change(&mut record.body)?;
            (record.body.version, record.body.updated_at) = (record.body.version + 1, clock::now_ms());
            db.update(&mut record)?;
            Ok(Ok((record, value)))
        })?;
        revised.map_err(|current| self.stale(current, version.unwrap_or_default()))
    }

    pub(super) fn stale(&self, current: Record<Task>, named: i64) -> anyhow::Error {
        Stale { named, current: self.view(current, &self.memory.caller.checkout()).into() }.into()
    }

    /// Makes all the edits or none. Returns the task, and the number of the step that was changed.
    pub fn edit_task(
        &self,
        id: Id,
        version: Option<i64>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<(Record<Task>, Option<usize>)> {
        self.revise(id, version, |task| {
            edits.into_iter().try_fold(None, |step, edit| Ok(self.apply(task, edit)?.or(step)))
        })
    }

    /// A check is stored redacted, and one with a secret would then run as something else.
    fn runnable(&self, check: Option<String>) -> Result<Option<String>> {
        let check = check.map(|check| text("check", &check)).transpose()?;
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
                let (number, title, check) =
                    (task.steps.len() + 1, text("title", &title)?, self.runnable(check)?);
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
                let title = title.map_or(Ok(step.title.clone()), |title| text("title", &title))?;
                let check = self.runnable(check)?.or(step.check.clone());
                // What was verified is no longer what the step says.
                if title != step.title || check != step.check {
                    (step.verification, step.running) = (None, None);
                    if step.status == StepStatus::Verified {
                        step.status = StepStatus::Pending;
                    }
                }
                (step.title, step.check, step.status, step.updated_at) =
                    (title, check, status.unwrap_or(step.status), now);
                Ok(Some(step.number))
            }
            Edit::Note(kind, note) => {
                let agent = self.memory.caller.agent().into();
                task.notes.push(TaskNote { kind, text: text("the note", &note)?, agent, at: now });
                Ok(None)
            }
            Edit::SetStatus(status) => {
                task.status = status;
                Ok(None)
            }
        }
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
            details.into_iter().flatten().for_each(|detail| line.extend(["; ", &detail]));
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
        self.step_lines().try_for_each(|(_, line)| write!(f, "\n{line}"))?;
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
