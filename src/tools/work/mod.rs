//! The tools that carry work from one agent to the next. This file has `checkpoint`, `resume` and `handoff`.
//!
//! `task` is the tool of that name, and `board` shows a project's work to a person.

mod board;
mod task;

use std::fmt;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use task::{Action, TaskArgs, TaskResult};

use crate::excerpt;
use crate::memory::MemoFilter;
use crate::project::Project;
use crate::store::{Id, Kind, Record};
use crate::tools::Toolbox;
use crate::tools::memory::budget_bytes;
use crate::tools::status_line::StatusLine;
use crate::work::receipt::Receipt;
use crate::work::{Briefing, Checkpoint, CheckpointDraft, Handoff, PatchKind};

/// What the result of `resume` takes besides its briefing.
const FRAME_BYTES: usize = 80;

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct CheckpointArgs {
    #[arg(long, help = "Where the work stands")]
    pub note: Option<String>,
    #[arg(long, value_name = "ID", help = "Default: the active task")]
    pub task: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct ResumeArgs {
    #[arg(long, value_name = "ID", help = "Default: the active task")]
    task: Option<String>,
    /// Add what matches this
    #[arg(long)]
    query: Option<String>,
    /// In tokens
    #[arg(long)]
    budget: Option<usize>,
    /// Instead: which checks hold for this tree
    #[arg(skip)]
    #[serde(default)]
    receipt: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Resumed {
    Briefing(Briefing),
    Receipt(Box<Receipt>),
}

#[derive(Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct HandoffArgs {
    #[arg(long, value_name = "ID", help = "Default: the active task")]
    task: Option<String>,
    /// The next agent
    #[arg(long)]
    to: Option<String>,
    #[arg(long, help = "A word for whoever comes next")]
    note: Option<String>,
}

#[derive(Serialize)]
pub struct HandedOff {
    #[serde(flatten)]
    pub record: Record<Handoff>,
    /// The sessions that now outlive the server.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept: Vec<String>,
}

impl Toolbox {
    pub fn checkpoint(&self, args: CheckpointArgs) -> Result<Record<Checkpoint>> {
        let task = self.work().find_task(args.task.as_deref())?.map(|task| task.id);
        self.work().checkpoint(
            &self.caller.checkout(),
            CheckpointDraft {
                note: args.note,
                task,
                author: self.memory.author(),
                ..CheckpointDraft::default()
            },
        )
    }

    /// The newest first. Of `filter`, the writer and the period count.
    pub fn checkpoints(
        &self,
        checkout: &Project,
        filter: MemoFilter,
        limit: usize,
    ) -> Result<Vec<Record<Checkpoint>>> {
        let wanted = |checkpoint: &Checkpoint| filter.admits_writer(&checkpoint.author);
        self.memory.newest_during(self.memory.project_of(checkout)?, filter.period, limit, wanted)
    }

    pub fn resume(&self, args: ResumeArgs) -> Result<Resumed> {
        if args.receipt {
            return Ok(Resumed::Receipt(self.work().receipt(&self.caller.checkout())?.into()));
        }
        let briefing = self.work().briefing(
            args.task.as_deref(),
            args.query.as_deref(),
            budget_bytes(args.budget)? - FRAME_BYTES,
        )?;
        self.memory.deliver(briefing.delivered.iter().copied());
        Ok(Resumed::Briefing(briefing))
    }

    pub fn handoff(&self, args: HandoffArgs) -> Result<HandedOff> {
        let record = self.work().handoff(args.task.as_deref(), self.memory.author(), args.to, args.note)?;
        let kept = if self.serves_person { Vec::new() } else { self.work().keep_programs() };
        Ok(HandedOff { record, kept })
    }

    /// A task, a checkpoint or a handoff as text.
    pub(super) fn describe(&self, id: Id) -> Result<String> {
        match id.kind {
            Kind::Task => Ok(self.work().view(self.memory.require(id)?, &self.caller.checkout()).to_string()),
            Kind::Handoff => self.memory.require::<Handoff>(id).map(|record| record.body.markdown(record.at)),
            Kind::Checkpoint => {
                let record: Record<Checkpoint> = self.memory.require(id)?;
                let mut text = format!("{record}\n{}\n", record.body.title);
                for kind in [PatchKind::Unstaged, PatchKind::Staged] {
                    let patch = self.work().patch(&record.body, kind, &["--ignore-cr-at-eol"]);
                    let bytes = patch.unwrap_or_else(|error| {
                        format!("[no {kind} changes can be shown: {error}]\n").into()
                    });
                    text += &self.caller.redactor.text(&String::from_utf8_lossy(&bytes));
                }
                Ok(text)
            }
            _ => bail!("{id} is not a record that can be shown"),
        }
    }
}

impl fmt::Display for Record<Checkpoint> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Checkpoint {
            task, branch, commit, changed_files, untracked, skipped, conflicts, unsaved, ..
        } = &self.body;
        let line =
            StatusLine::default().with("id", self.id).maybe("task", *task).maybe("branch", branch.as_ref());
        write!(
            f,
            "{}",
            line.maybe("commit", commit.as_ref().map(|commit| format!("{commit:.10}")))
                .with("changed", changed_files.len())
                .with("untracked", untracked)
        )?;

        if !skipped.is_empty() {
            write!(
                f,
                "\n[over the size limit or no plain file, so not saved: {}]",
                excerpt::line(&skipped.join(", "), 600)
            )?;
        }

        if !conflicts.is_empty() {
            write!(
                f,
                "\n[in conflict: {}. The files are saved as they stand, without the merge's own state]",
                excerpt::line(&conflicts.join(", "), 600)
            )?;
        }
        if let Some(reason) = unsaved {
            write!(f, "\n[no files are saved: {reason}]")?;
        } else if branch.is_none() && commit.is_none() {
            write!(f, "\n[not a git repository, so no files are saved]")?;
        }
        Ok(())
    }
}

impl fmt::Display for Resumed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Briefing(briefing) => briefing.fmt(f),
            Self::Receipt(receipt) => {
                write!(f, "{}\n{receipt}", StatusLine::default().with("verified", receipt.is_verified))
            }
        }
    }
}

impl fmt::Display for Briefing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line =
            StatusLine::default().with("task", self.task.map_or("none".into(), |task| task.to_string()));
        let text =
            if self.text.is_empty() { "Nothing is recorded for this project yet." } else { &self.text };
        write!(f, "{}\n{text}", line.maybe("version", self.version).maybe("checkpoint", self.checkpoint))
    }
}

impl fmt::Display for Record<Handoff> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Handoff { task, version, checkpoint, to, briefing, unsaved, .. } = &self.body;
        let line = StatusLine::default()
            .with("id", self.id)
            .maybe("task", *task)
            .maybe("version", *version)
            .with("checkpoint", checkpoint);
        let unsaved =
            unsaved.as_ref().map(|reason| format!("[the note is kept, but no files are saved: {reason}]\n"));
        let unsaved = unsaved.unwrap_or_default();
        write!(f, "{}\n{unsaved}{briefing}", line.maybe("to", to.as_ref().map(|to| excerpt::line(to, 60))))
    }
}

impl fmt::Display for HandedOff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.record)?;
        if !self.kept.is_empty() {
            let names = excerpt::line(&self.kept.join(", "), 600);
            write!(f, "\n[kept alive for the next agent, until term_stop: {names}]")?;
        }
        Ok(())
    }
}
