//! Work Threads: an objective, versioned steps, and notes.

pub(super) mod home;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::home::TaskHome;
use super::Work;
use crate::excerpt;
use crate::memory::model::Tried;
use crate::memory::model::passages;
use crate::project::Project;
use crate::project::TreeState;
use crate::recording::SessionId;
use crate::store::{Body, Id, Kind, Record, Select, Seq};
use crate::texts::{Texts, Visit, texts};

/// How much of a note has a meaning to search by.
pub(super) const NOTE_PASSAGES: usize = 4;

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

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ValueEnum, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum NoteKind {
    #[default]
    Decision,
    #[value(alias = "dead-end")]
    #[strum(to_string = "dead end")]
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
    /// A check that outlasted the call which started it. Only earlier releases have filled in its state.
    pub running: Option<(SessionId, TreeState)>,
    pub created_at: i64,
    pub updated_at: i64,
}

/// The last run of a step's check, or a person's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub at: i64,
    /// Its place in the order, which older versions did not store.
    #[serde(default)]
    pub seq: Option<Seq>,
    pub exit: Option<i32>,
    pub trace: Option<Id>,
    pub by_person: bool,
    #[serde(default)]
    pub tried: Tried,
    /// Earlier releases have stored this in place of the trees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeState>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskNote {
    pub kind: NoteKind,
    pub text: String,
    pub agent: String,
    pub at: i64,
}

texts!(Task {
    text: [title, objective, steps, notes, repo_id],
    names: [branch],
    own: [status, version, workspace, updated_at],
});
texts!(Verification { text: [tried], names: [tree], own: [at, seq, exit, trace, by_person] });
texts!(TaskNote { text: [text, agent], own: [kind, at] });

impl Texts for Step {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            title, check, verification_type, verification, running,
            number: _, global_id: _, position: _, status: _, created_at: _, updated_at: _,
        } = self;
        for field in [title as &mut dyn Texts, check, verification_type, verification] {
            field.texts(visit);
        }
        running.iter_mut().for_each(|(_, tree)| tree.names(visit));
    }
}

impl Body for Task {
    const KIND: Kind = Kind::Task;

    fn is_open(&self) -> bool {
        self.status == TaskStatus::Active
    }

    fn passages(&self) -> Vec<String> {
        let goal = self.goal();
        let texts = self.notes.iter().map(|note| &note.text).chain([&goal]);
        texts.flat_map(|text| passages(text, NOTE_PASSAGES)).collect()
    }
}

impl Task {
    pub(super) fn goal(&self) -> String {
        if self.objective.is_empty() {
            self.title.clone()
        } else {
            format!("{}: {}", self.title, self.objective)
        }
    }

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

impl Work<'_> {
    /// The active ones first, and the latest first among those.
    pub fn tasks(&self) -> Result<Vec<Record<Task>>> {
        let mut tasks: Vec<Record<Task>> =
            self.memory.newest(self.memory.project()?, usize::MAX, |_| true)?;
        tasks.sort_by_key(|task| !task.body.is_open());
        Ok(tasks)
    }

    /// The task that is named, or else the active one that was changed last: this working tree's, or one that has none.
    pub fn find_task(&self, reference: Option<&str>) -> Result<Option<Record<Task>>> {
        if let Some(reference) = reference {
            return self
                .memory
                .read_record(reference, Kind::Task, |db, id| db.require(id).map(Some))
                .with_context(|| format!("task not found: {reference}"));
        }
        self.active_task_in(&self.memory.caller.checkout())
    }

    /// Gives the active task that was changed last: that of `checkout`, or one that has no working tree.
    pub(super) fn active_task_in(&self, checkout: &Project) -> Result<Option<Record<Task>>> {
        let project = self.memory.project()?;
        let active: Vec<Record<Task>> = self.memory.store.read(|db| db.select(Select::Open(project), 100))?;
        let homes = active.into_iter().map(|task| (task.body.home(checkout), task));
        let free = homes.filter(|(home, _)| !matches!(home, TaskHome::Other(_)));
        Ok(free.max_by_key(|(home, task)| (home.clone(), task.position())).map(|(_, task)| task))
    }

    pub fn task(&self, reference: Option<&str>) -> Result<Record<Task>> {
        self.find_task(reference)?.context("no task is active; create one, or name one")
    }
}
