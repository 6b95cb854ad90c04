//! What the next agent needs to know, within a budget. It works from traces alone if nobody wrote anything down.

mod checks;
mod draft;
mod elsewhere;
mod files;
mod history;
mod plan;
mod recipes;
mod saved;
mod thread;

use anyhow::Result;
use checks::{add_failures, add_passes};
pub(super) use draft::rendered;
use draft::{Draft, Section};
use files::add_files;
pub use history::Focus;
use history::History;
use serde::Serialize;
use thread::add_conversations;

use super::runs::Present;
use super::{NoteKind, Standing, StepStatus, Task, TaskStatus, TaskView, Work};
use crate::export::markdown::code;
use crate::faults::OrLog;
use crate::memory::model::{Memo, Summary};
use crate::memory::{Entry, Search};
use crate::project::Project;
use crate::session::{Ports, Session, Status};
use crate::store::{Db, Id, Kind, ProjectId, Record, Select};
use crate::{clock, excerpt};

#[derive(Serialize)]
pub struct Briefing {
    pub task: Option<Id>,
    pub version: Option<i64>,
    pub checkpoint: Option<Id>,
    /// Empty if there is nothing to tell.
    pub text: String,
    /// The memories in it.
    #[serde(skip)]
    pub delivered: Vec<Id>,
}

/// A recipient is the conversation that a hook gives a briefing to.
#[derive(Clone, Copy, Default)]
pub struct Recipient<'a> {
    /// This is its session, if it has just been compacted and so needs its own work again.
    pub compacted: Option<&'a str>,
    /// It has been given these memories already.
    pub memories: &'a [Id],
}

const LEADING_AFTER_COMPACTION: &[Section] =
    &[Section::Plan, Section::Next, Section::Steps, Section::Corrections, Section::Choices];

impl Work<'_> {
    /// Gives the briefing for a conversation that starts, or goes on after a compaction.
    pub fn briefing_for(&self, recipient: Recipient, bytes: usize) -> Result<Briefing> {
        let project = self.memory.project()?;
        let find = |db: &Db, name| -> Result<_> {
            let Some(own) = db.conversations_named(name, project)?.into_iter().next() else {
                return Ok(None);
            };
            // One that has done nothing of its own has only the work that it was started to continue.
            Ok(db.newest::<Summary>(Select::Conversation(own.key))?.map(|_| own))
        };
        let own = recipient.compacted.map_or(Ok(None), |name| self.memory.store.read(|db| find(db, name)))?;
        let recipient = Recipient { compacted: own.as_ref().and(recipient.compacted), ..recipient };
        self.compose(
            own.map_or(Focus::Worktree, |own| Focus::Conversation(own.key)),
            recipient,
            None,
            None,
            bytes,
        )
    }

    /// At most `bytes` of text.
    pub fn briefing(&self, task: Option<&str>, query: Option<&str>, bytes: usize) -> Result<Briefing> {
        self.briefing_on(Focus::Worktree, task, query, bytes)
    }

    /// Gives a briefing on the work that `focus` names.
    pub fn briefing_on(
        &self,
        focus: Focus,
        task: Option<&str>,
        query: Option<&str>,
        bytes: usize,
    ) -> Result<Briefing> {
        self.compose(focus, Recipient::default(), task, query, bytes)
    }

    fn compose(
        &self,
        focus: Focus,
        recipient: Recipient,
        task: Option<&str>,
        query: Option<&str>,
        bytes: usize,
    ) -> Result<Briefing> {
        let project = self.memory.project()?;
        let away = self.memory.store.read(|db| focus.other_tree(db, &self.memory.caller.checkout()))?;
        let away = away.filter(|_| recipient.compacted.is_none());
        let tree = away.clone().unwrap_or_else(|| self.memory.caller.checkout());
        let task = if task.is_some() { self.find_task(task)? } else { self.active_task_in(&tree)? };
        let checkpoint = self.checkpoint_in(&tree, task.as_ref())?;
        let terminals = self.terminals();
        for (session, _) in terminals.iter().filter(|(session, status)| session.runs(status).is_some()) {
            session
                .view(false)
                .and_then(|outcome| self.note_up(session, &outcome, false))
                .or_log("noting a server that is up");
        }

        let checkout = self.memory.caller.checkout().hurried();
        // The work is told from this tree, while passes are judged by the one that the agent is in.
        let tree = away.as_ref().map_or_else(|| checkout.clone(), Project::hurried);
        let (active, history, mut notes) = self.memory.store.read(|db| {
            Ok((
                db.select(Select::Open(project), 100)?,
                History::read(db, project, &checkout, &tree, focus)?,
                standing_memos(db, project)?,
            ))
        })?;
        // Before the status, which may take all the time that git has.
        let branch =
            describe_branch(&tree, history.since).map(|branch| branch + &history.worktree(&tree.root));
        let present = Present::of(self.memory, &checkout, checkout.time_left());
        let holds = history.passes.iter().map(|(run, _)| present.holds(run)).collect();
        let task = task.map(|task| self.view_at(task, &checkout, &present));

        notes.retain(|(_, note)| !recipient.memories.contains(&note.id()));
        let is_own = recipient.compacted.is_some();
        let mut lines = Draft::leading_with(if is_own { LEADING_AFTER_COMPACTION } else { &[] });
        saved::add_handoff_note(&mut lines, &history, task.as_ref(), &tree);
        if let Some(task) = &task {
            add_task(&mut lines, task, &history.worktree(&tree.root));
        }
        let active = elsewhere::add_other_worktrees(&mut lines, &history, active, task.as_ref(), &tree);
        plan::add_agenda(&mut lines, &history);
        add_other_tasks(&mut lines, active, task.as_ref());
        add_conversations(&mut lines, &history, is_own);
        if let Some(checkpoint) = &checkpoint {
            saved::add_checkpoint(&mut lines, &history, checkpoint, &tree, &self.memory.caller.home);
        }

        self.standing_errors(&terminals).iter().for_each(|line| lines.add(Section::Errors, line));
        add_terminals(&mut lines, &terminals);
        self.add_memories(&mut lines, notes, query)?;
        // Uncommitted files alone are no sign of earlier work.
        if !lines.is_empty() || !history.passes.is_empty() || !history.failures.is_empty() {
            let touched = history.touched(&tree);
            add_passes(&mut lines, &history, task.as_ref(), holds);
            add_files(&mut lines, &history, &touched, &tree.root);
            branch.into_iter().for_each(|line| lines.add(Section::Branch, line));
        }
        self.memory.store.read(|db| recipes::add_recipes(&mut lines, db, project, &checkout.root))?;
        // This comes last, so that it takes none of the time that git has for the rest.
        add_failures(&mut lines, &history, self);

        let (text, shown) = lines.fit(&self.memory.caller.redactor, bytes);
        Ok(Briefing {
            task: task.as_ref().map(|view| view.task.id),
            version: task.as_ref().map(|view| view.task.body.version),
            checkpoint: checkpoint.map(|checkpoint| checkpoint.id),
            text,
            delivered: shown.into_iter().filter(|id| id.kind == Kind::Memory).collect(),
        })
    }

    /// Adds `notes`, and whatever matches the query.
    fn add_memories(
        &self,
        lines: &mut Draft,
        notes: Vec<(Section, Entry)>,
        query: Option<&str>,
    ) -> Result<()> {
        let related = match query {
            Some(query) => self.memory.search(&Search { query, limit: 6, ..Search::default() })?,
            None => Vec::new(),
        };
        let mut all: Vec<_> =
            related.into_iter().map(|hit| (Section::Related, hit.entry)).chain(notes).collect();
        all.sort_by_key(|(section, _)| *section != Section::Blockers);
        let (sections, entries): (Vec<Section>, Vec<Entry>) = all.into_iter().unzip();

        for (section, item) in
            sections.into_iter().zip(self.memory.items(entries, query.unwrap_or_default())?)
        {
            lines.add_record(
                section,
                item.id,
                &format!("{} {}", excerpt::line(&item.text, 400), item.heading()),
            );
        }
        Ok(())
    }
}

fn add_terminals(lines: &mut Draft, terminals: &[(Session, Status)]) {
    let ports = std::cell::LazyCell::new(Ports::now);
    for (session, status) in terminals {
        let ports: Vec<String> = ports.of(session).iter().map(u16::to_string).collect();
        let listening =
            if ports.is_empty() { String::new() } else { format!(", listening on {}", ports.join(", ")) };
        let meta = session.meta();
        let place = status.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        let doing = match session.runs(status) {
            Some(command) => format!("running {}{place}", code(&excerpt::line(command, 120))),
            None if status.is_out_of_reach => "a shell that cannot be asked from here what it runs".into(),
            None => format!("a shell at its prompt{place}"),
        };

        let worktree = match session.is_here() {
            true => String::new(),
            false => format!(" as {} in the worktree {}", meta.name, meta.project.display()),
        };
        lines.add(
            Section::Terminals,
            format!(
                "session={}: {doing}{listening}, started {} by {}{worktree}",
                session.reference(),
                clock::age(meta.started_at),
                meta.agent
            ),
        );
    }
}

fn add_task(lines: &mut Draft, view: &TaskView, worktree: &str) {
    let Record { id, body: task, .. } = &view.task;
    let place = task.branch.as_ref().map(|branch| format!(", begun on {branch}")).unwrap_or_default();
    let closed = if task.status == TaskStatus::Active { String::new() } else { format!(", {}", task.status) };
    let objective = if task.objective == task.title {
        String::new()
    } else {
        format!(": {}", excerpt::line(&task.objective, 450))
    };
    lines.add(
        Section::Goal,
        format!(
            "{}{objective} [{id}, version {}{closed}{place}{worktree}]",
            excerpt::line(&task.title, 150),
            task.version
        ),
    );
    let next = task.next_step().or(task.claimed_step());

    for (step, standing, line) in view.step_lines() {
        let section = match step.status {
            _ if standing == Standing::Failing => Section::Next,
            _ if standing == Standing::Stale => Section::Stale,
            StepStatus::Verified => Section::Verified,
            StepStatus::Blocked => Section::Blockers,
            _ if next.is_some_and(|next| next.number == step.number) => Section::Next,
            _ => Section::Steps,
        };
        lines.add(section, line);
    }

    for note in task.notes.iter().rev() {
        let section = if note.kind == NoteKind::DeadEnd { Section::DeadEnds } else { Section::Decisions };
        lines.add(
            section,
            format!("{} [{}, {}]", excerpt::line(&note.text, 500), note.agent, clock::age(note.at)),
        );
    }
}

/// The other active tasks, whose blockers count too.
fn add_other_tasks(lines: &mut Draft, active: Vec<Record<Task>>, shown: Option<&TaskView>) {
    let others = active.iter().filter(|other| shown.is_none_or(|shown| shown.task.id != other.id));
    for (index, Record { id, body: task, .. }) in others.enumerate() {
        if index < 5 {
            lines.add(
                Section::Tasks,
                format!("{} [{id}, {}]", excerpt::line(&task.title, 150), clock::age(task.updated_at)),
            );
        }
        for step in task.steps.iter().filter(|step| step.status == StepStatus::Blocked) {
            lines.add(
                Section::Blockers,
                format!("{} [{id}, step {}]", excerpt::line(&step.title, 200), step.number),
            );
        }
    }
}

fn describe_branch(checkout: &Project, since: i64) -> Option<String> {
    let head = checkout.head();
    let Some(branch) = head.branch else {
        return head.commit.map(|commit| format!("On no branch, at {}", excerpt::head(&commit, 12)));
    };
    let commits = checkout.own_commits(&branch, since).unwrap_or_default();
    let commits: Vec<String> = commits.iter().map(|commit| excerpt::line(commit, 80)).collect();
    Some(if commits.is_empty() {
        format!("On {branch}")
    } else {
        format!("On {branch}; its latest commits: {}", commits.join("; "))
    })
}

/// Every open blocker, however old, and the latest of the rest.
fn standing_memos(db: &Db, project: ProjectId) -> Result<Vec<(Section, Entry)>> {
    let of_type = |name, limit| db.labelled::<Memo>(project, &crate::store::label("type", name), limit);
    let groups = [
        (Section::Blockers, of_type("blocker", 500)?),
        (Section::Decisions, of_type("decision", 8)?),
        (Section::DeadEnds, of_type("dead_end", 5)?),
        (Section::Memories, db.select(Select::Open(project), 8)?),
    ];
    Ok(groups
        .into_iter()
        .flat_map(|(section, notes)| notes.into_iter().map(move |note| (section, Entry::Memory(note))))
        .collect())
}
