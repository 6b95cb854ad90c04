//! The work of a project as a person looks at it: each task against its own working tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::FRAME_BYTES;
use crate::agents::hook::context;
use crate::project::Project;
use crate::recording::SessionId;
use crate::session::Session;
use crate::store::{Id, Kind, Record, Seq};
use crate::tools::memory::budget_bytes;
use crate::tools::{Page, Span, Toolbox};
use crate::work::{Drift, Handoff, Step, Task, TaskView};

#[derive(Serialize)]
pub struct Thread {
    task: TaskView,
    /// None if it is gone.
    worktree: Option<PathBuf>,
    drift: Option<Drifted>,
    /// For each step, the session in which its check is running.
    running: Vec<Option<SessionId>>,
}

#[derive(Serialize)]
struct Drifted {
    /// When the checkpoint was taken.
    at: i64,
    lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Briefings {
    /// What a hook tells an agent as it starts.
    briefing: String,
    /// What `resume` answers, if that says more.
    resume: Option<String>,
}

/// Unless it is gone, and `root` is now a mere folder of another.
fn worktree_at(root: &Path) -> Option<Project> {
    Some(Project::of(root)).filter(|tree| root.is_dir() && tree.root == root)
}

impl Toolbox {
    pub fn threads(&self, span: Span) -> Result<Page<Thread>> {
        let Page { items, total } = span.of(self.work().tasks()?);
        let live = self.live_sessions();
        Ok(Page {
            items: items.into_iter().map(|task| self.thread(task, &live)).collect::<Result<_>>()?,
            total,
        })
    }

    /// Gives one task as [`Self::threads`] lists it.
    pub fn one_thread(&self, id: Id) -> Result<Thread> {
        self.thread(self.memory.require(id)?, &self.live_sessions())
    }

    fn thread(&self, task: Record<Task>, live: &[Session]) -> Result<Thread> {
        let running = task.body.steps.iter().map(|step| running_check(step, live)).collect();
        let Some(worktree) = worktree_at(&self.last_worked_in(&task)?) else {
            return Ok(Thread { task: TaskView::unjudged(task), worktree: None, drift: None, running });
        };

        let moved = (worktree.root != self.caller.project.root).then(|| self.moved_to(worktree.root.clone()));
        let checkpoint = moved.as_ref().unwrap_or(self).work().checkpoint_for(Some(&task))?;
        let drift = match checkpoint.filter(|checkpoint| checkpoint.body.workspace == worktree.root) {
            Some(Record { at, body, .. }) => {
                Some(Drifted { at, lines: Drift::of(&body, &worktree, &self.caller.home)?.lines(&body) })
            }
            None => None,
        };
        Ok(Thread { task: self.work().view(task, &worktree), worktree: Some(worktree.root), drift, running })
    }

    /// Where its latest check ran or its latest checkpoint was taken, or else where it was made.
    fn last_worked_in(&self, task: &Record<Task>) -> Result<PathBuf> {
        let mut places = vec![(Seq::default(), task.body.workspace.clone())];
        let checkpoint = self
            .work()
            .checkpoint_for(Some(task))?
            .filter(|checkpoint| checkpoint.body.task == Some(task.id));
        places.extend(checkpoint.map(|checkpoint| (checkpoint.seq, checkpoint.body.workspace)));

        let verifications = task.body.steps.iter().filter_map(|step| step.verification.as_ref());
        if let Some(id) = verifications.filter_map(|verification| verification.trace).max()
            && let Some(trace) = self.memory.get::<crate::memory::model::Trace>(id.number)?
        {
            places.extend(trace.body.run.map(|run| (trace.seq, run.cwd)));
        }
        Ok(places.into_iter().max().unwrap_or_default().1)
    }

    pub fn handoffs(&self, span: Span) -> Result<Page<Record<Handoff>>> {
        let newest = self.work().handoffs(span.offset.saturating_add(span.limit))?;
        Ok(Page { total: self.memory.count(self.memory.project()?, Kind::Handoff)?, ..span.of(newest) })
    }

    pub fn briefings(&self) -> Result<Briefings> {
        let briefing = context::preview(self.work())?;
        let resume = self.work().briefing(None, None, budget_bytes(None)? - FRAME_BYTES)?.text;
        Ok(Briefings { resume: Some(resume).filter(|resume| !briefing.contains(resume)), briefing })
    }
}

fn running_check(step: &Step, live: &[Session]) -> Option<SessionId> {
    let check = step.check.as_ref()?;
    let runs_it = |session: &&Session| {
        let meta = session.meta();
        meta.name.starts_with(crate::work::VERIFY_SESSION)
            && (meta.command == *check || meta.argv.last() == Some(check))
    };
    live.iter().find(runs_it).map(|session| session.meta().id.clone())
}
