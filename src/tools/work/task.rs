//! Tasks and their steps.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::session::Ticket;
use crate::store::{Id, Record};
use crate::tools::report::BODY_BYTES;
use crate::tools::status_line::StatusLine;
use crate::tools::{Report, Toolbox, given};
use crate::verdict::Verdict;
use crate::work::{Edit, NoteKind, StepStatus, Task, TaskStatus, TaskView};
use crate::{clock, excerpt};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    #[value(alias = "show")]
    Get,
    List,
    #[value(alias = "add_step")]
    AddStep,
    #[value(alias = "update_step")]
    UpdateStep,
    #[value(alias = "verify-step")]
    Verify,
    Note,
    Close,
}

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct TaskArgs {
    #[arg(help = "What to do")]
    pub action: Action,
    /// Default: the active task
    #[arg(long, value_name = "ID")]
    pub task: Option<String>,
    /// The one you last saw; agents need it for a change
    #[arg(long)]
    pub version: Option<i64>,
    #[arg(long, help = "The step's number")]
    pub step: Option<usize>,
    #[arg(long, help = "Of the task or the step")]
    pub title: Option<String>,
    #[arg(long, help = "What the task is for")]
    pub objective: Option<String>,
    /// Command whose exit 0 verifies the step
    #[arg(long)]
    pub check: Option<String>,
    /// With create
    #[serde(default)]
    #[arg(long, value_name = "TITLE[ :: CHECK]", help = "With create: a step. Repeat it for each")]
    pub steps: Vec<NewStep>,
    /// Step: pending, active, done, failed, blocked. Close: completed, paused, cancelled
    #[arg(long)]
    pub status: Option<String>,
    #[serde(alias = "text")]
    #[arg(long, visible_alias = "text", help = "The text of a note")]
    pub note: Option<String>,
    #[arg(long, help = "The kind of note; default decision")]
    pub kind: Option<NoteKind>,
    #[serde(default)]
    #[schemars(skip)]
    #[arg(long, value_name = "MS", help = "How long verify waits for the check")]
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct NewStep {
    title: String,
    check: Option<String>,
}

impl From<String> for NewStep {
    fn from(text: String) -> Self {
        let (title, check) =
            text.split_once(" :: ").map_or((&*text, None), |(title, check)| (title, Some(check)));
        Self { title: title.into(), check: check.map(Into::into) }
    }
}

/// A step may also be given as at the command line.
impl<'de> Deserialize<'de> for NewStep {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(text.into()),
            fields => Self::deserialize(fields).map_err(serde::de::Error::custom),
        }
    }
}

impl From<NewStep> for Edit {
    fn from(NewStep { title, check }: NewStep) -> Self {
        Self::AddStep { title, check, status: StepStatus::Pending, position: None, verification_type: None }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum TaskResult {
    List {
        tasks: Vec<Record<Task>>,
    },
    Shown(Box<TaskView>),
    Changed {
        task: Id,
        version: i64,
        step: Option<usize>,
        status: String,
        check: Option<Box<Report>>,
        note: Option<String>,
    },
}

fn status<T: ValueEnum>(text: &str) -> Result<T> {
    let known = || {
        T::value_variants()
            .iter()
            .filter_map(T::to_possible_value)
            .map(|value| value.get_name().to_owned())
            .collect::<Vec<_>>()
            .join(", ")
    };
    T::from_str(text.trim(), true)
        .map_err(|_| anyhow!("unknown status {text:?}; here it is one of {}", known()))
}

impl TaskArgs {
    fn status<T: ValueEnum>(&self) -> Result<Option<T>> {
        self.status.as_deref().map(status).transpose()
    }

    fn any_title(&self) -> Option<String> {
        self.title.clone().or(self.objective.clone())
    }

    fn added_step(&self) -> Result<Edit> {
        Ok(Edit::AddStep {
            title: self.any_title().unwrap_or_default(),
            check: self.check.clone(),
            status: self.status()?.unwrap_or_default(),
            position: None,
            verification_type: None,
        })
    }

    fn updated_step(&self) -> Result<Edit> {
        Ok(Edit::UpdateStep {
            step: given(self.step).context("say which step, by its number")?,
            title: self.title.clone(),
            check: self.check.clone(),
            status: self.status()?,
        })
    }

    /// That of the action `note`. Its kind may have been given as the status.
    fn own_note(&self) -> Edit {
        let kind = self.kind.or_else(|| NoteKind::from_str(self.status.as_ref()?, true).ok());
        Edit::Note(kind.unwrap_or_default(), self.note.clone().or(self.any_title()).unwrap_or_default())
    }

    /// A note beside another change, such as why a step is blocked.
    fn remark(&self) -> Option<Edit> {
        let note = self.note.clone().filter(|_| self.action != Action::Note)?;
        Some(Edit::Note(self.kind.unwrap_or(NoteKind::Note), note))
    }
}

impl TaskResult {
    pub fn changed(mut task: Record<Task>, step: Option<usize>) -> Self {
        let status = task.body.status.to_string();
        let open = task.body.steps.iter().filter(|step| step.status != StepStatus::Verified).count();
        let note = (task.body.status == TaskStatus::Completed && open > 0)
            .then(|| format!("{} never verified", excerpt::count(open, "step")));
        let status =
            step.and_then(|step| task.body.step(step).ok()).map_or(status, |step| step.status.to_string());
        Self::Changed { task: task.id, version: task.body.version, step, status, check: None, note }
    }
}

impl Toolbox {
    pub fn task(&self, args: TaskArgs, ticket: &Ticket) -> Result<TaskResult> {
        ensure!(
            args.steps.is_empty() || args.action == Action::Create,
            "steps are given with create; add_step adds one later"
        );
        let work = self.work();
        let task = || work.task(args.task.as_deref());

        let edit = match args.action {
            Action::List => return Ok(TaskResult::List { tasks: work.tasks()? }),
            Action::Get => {
                return Ok(TaskResult::Shown(work.view(task()?, &self.caller.checkout().hurried()).into()));
            }
            Action::Create => return self.create_task(args),
            Action::Verify => {
                return self.verify(task()?, given(args.version), given(args.step), args.timeout_ms, ticket);
            }
            Action::AddStep => args.added_step()?,
            Action::UpdateStep => args.updated_step()?,
            Action::Note => args.own_note(),
            Action::Close => Edit::SetStatus(args.status()?.unwrap_or(TaskStatus::Completed)),
        };

        let (task, version) = (task()?, given(args.version));
        // A person at the command line has the task in front of them; agents work side by side.
        let Record { id, body: Task { version: current, .. }, .. } = &task;
        ensure!(
            version.is_some() || self.serves_person,
            "a change names the version that it saw; {id} is at version={current}"
        );
        let (task, step) = work.edit_task(task.id, version, [edit].into_iter().chain(args.remark()))?;
        Ok(TaskResult::changed(task, step))
    }

    fn create_task(&self, args: TaskArgs) -> Result<TaskResult> {
        ensure!(args.check.is_none(), "a check belongs to a step; give it in steps, or use add_step later");
        let title = args.any_title().context("a task needs a title or an objective")?;
        let objective = args.objective.as_ref().unwrap_or(&title);

        let steps = args.steps.into_iter().map(Edit::from).collect();
        let task = self.work().create_task(self.memory.project()?, &title, objective, None, steps)?;
        Ok(TaskResult::changed(task, None))
    }

    fn verify(
        &self,
        task: Record<Task>,
        version: Option<i64>,
        step: Option<usize>,
        timeout_ms: Option<u64>,
        ticket: &Ticket,
    ) -> Result<TaskResult> {
        ensure!(self.halves.terminal, "verify runs a command, and this server's terminal tools are disabled");
        let step = step
            .or_else(|| task.body.next_step().or(task.body.claimed_step()).map(|step| step.number))
            .context("say which step, by its number")?;
        let trial = self.work().verify(
            task,
            version,
            step,
            self.inherited(),
            (self.timeout(timeout_ms, u64::MAX), BODY_BYTES),
            ticket,
        )?;

        let report = Report::new(&trial.session, &trial.outcome);
        let outcome = &trial.outcome;
        let report = match outcome.finished.as_ref().filter(|_| outcome.status.exit.is_some()) {
            Some(command) => report.with_evidence(trial.recorded).with_output(
                &trial.session.log(outcome),
                command,
                trial.account,
            ),
            None => report
                .with_screen(&outcome.screen)
                .note("the check is still running; verify again to wait for it"),
        };

        let mut report = Report { verdict: trial.verdict, ..report };
        if report.verdict == Some(Verdict::Unknown) {
            report = report.note(
                "not verified: the check ran no test, or its line hides its exit code. Take out what follows a \
                 pipe or a `;`",
            );
        }

        let mut result = TaskResult::changed(trial.task, Some(step));
        if let TaskResult::Changed { check, .. } = &mut result {
            *check = Some(report.into());
        }
        Ok(result)
    }
}

impl fmt::Display for TaskResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let heading = |task: &Record<Task>| {
            StatusLine::default()
                .with("task", task.id)
                .with("version", task.body.version)
                .with("status", task.body.status)
        };

        match self {
            Self::Shown(view) => {
                write!(f, "{}\n{}", heading(&view.task), excerpt::ends(&view.to_string(), BODY_BYTES))
            }
            Self::List { tasks } => {
                write!(f, "tasks={}", tasks.len())?;
                tasks.iter().take(40).try_for_each(|task| {
                    let verified =
                        task.body.steps.iter().filter(|step| step.status == StepStatus::Verified).count();
                    let line =
                        heading(task).with("verified", format!("{verified}/{}", task.body.steps.len()));
                    write!(
                        f,
                        "\n{line} {} ({})",
                        excerpt::line(&task.body.title, 100),
                        clock::age(task.body.updated_at)
                    )
                })
            }
            Self::Changed { task, version, step, status, check, note } => {
                write!(
                    f,
                    "{}",
                    StatusLine::default()
                        .with("task", task)
                        .with("version", version)
                        .maybe("step", *step)
                        .with("status", status)
                )?;

                if let Some(report) = check {
                    write!(f, " {report}")?;
                }
                if let Some(note) = note {
                    write!(f, "\n[{note}]")?;
                }
                Ok(())
            }
        }
    }
}
