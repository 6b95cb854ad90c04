//! What the next agent needs to know, within a budget. It works from traces alone if nobody wrote anything down.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::history::History;
use super::{Checkpoint, Drift, NoteKind, StepStatus, Task, TaskStatus, TaskView, Work};
use crate::memory::model::Note;
use crate::memory::{Failure, Search};
use crate::project::Project;
use crate::store::{Db, Id, Kind, ProjectId, Record, Select};
use crate::{clock, excerpt};

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Goal,
    Next,
    Blockers,
    Verified,
    Steps,
    Failures,
    Files,
    Terminals,
    Decisions,
    DeadEnds,
    Drift,
    Said,
    Tasks,
    Related,
    Memories,
}

impl Section {
    fn title(self) -> &'static str {
        const TITLES: [&str; 15] = [
            "Goal",
            "Next step",
            "Blockers",
            "Verified",
            "Other steps",
            "Last failures",
            "Files touched",
            "Live terminals",
            "Decisions",
            "Dead ends",
            "Since the checkpoint",
            "Last said",
            "Other active tasks",
            "Related to the query",
            "Memories",
        ];
        TITLES[self as usize]
    }

    /// When the budget is short, lines go by this: every section's first before any one's fifth.
    fn urgency(self, line: usize) -> usize {
        match self {
            Self::Goal | Self::Next if line == 0 => 0,
            Self::Blockers => {
                if line < 5 {
                    1
                } else {
                    3
                }
            }
            Self::Memories | Self::Tasks | Self::Said | Self::Steps => 4 + line,
            _ => 2 + line,
        }
    }
}

#[derive(Default)]
struct Lines(Vec<(Section, String, Option<Id>)>);

impl Lines {
    fn add(&mut self, section: Section, text: impl AsRef<str>) {
        self.0.push((
            section,
            excerpt::line(
                &crate::ansi::strip(text.as_ref()).replace("termkeep-context>", "termkeep-context]"),
                700,
            ),
            None,
        ));
    }

    fn add_record(&mut self, section: Section, id: Id, text: &str) {
        if self.0.iter().all(|(.., shown)| *shown != Some(id)) {
            self.add(section, text);
            self.0.last_mut().into_iter().for_each(|line| line.2 = Some(id));
        }
    }
}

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

impl Work<'_> {
    /// The task's own latest checkpoint, or else the working tree's.
    pub fn checkpoint_for(&self, task: Option<&Record<Task>>) -> Result<Option<Record<Checkpoint>>> {
        let latest = self.find_checkpoint(None)?;
        let Some(task) = task else { return Ok(latest) };
        let all: Vec<Record<Checkpoint>> =
            self.memory.store.read(|db| db.select(Select::All(task.project), 50))?;
        let unassigned = latest.filter(|latest| latest.body.task.is_none() && latest.project == task.project);
        Ok(all
            .into_iter()
            .find(|checkpoint| checkpoint.body.task == Some(task.id))
            .into_iter()
            .chain(unassigned)
            .max_by_key(|checkpoint| checkpoint.id))
    }

    /// At most `bytes` of text.
    pub fn briefing(&self, task: Option<&str>, query: Option<&str>, bytes: usize) -> Result<Briefing> {
        let (project, checkout, mut lines) =
            (self.memory.project()?, self.memory.caller.checkout(), Lines::default());
        let task = self.find_task(task)?;
        let (checkpoint, task) =
            (self.checkpoint_for(task.as_ref())?, task.map(|task| self.view(task, &checkout)));
        task.iter().for_each(|task| add_task(&mut lines, task));
        let (history, notes) = self.memory.store.read(|db| {
            add_other_tasks(&mut lines, db.select(Select::Open(project), 100)?, task.as_ref());
            Ok((History::read(db, project, &checkout)?, add_memories(db, project)?))
        })?;
        add_conversations(&mut lines, &history);
        add_failures(&mut lines, &history);
        if let Some(Record { id, at, body, .. }) = &checkpoint {
            let drift = Drift::of(body, &checkout)
                .map(|drift| drift.lines(body))
                .unwrap_or_else(|error| vec![format!("Drift is unknown: {error}")]);
            let unchanged = if drift.is_empty() { "; nothing has changed since" } else { "" };
            lines.add(
                Section::Drift,
                format!(
                    "{id} by {}, {}: {}{unchanged}",
                    body.author.agent,
                    clock::age(*at),
                    body.note.as_ref().unwrap_or(&body.title)
                ),
            );
            drift.into_iter().for_each(|line| lines.add(Section::Drift, line));
        }
        self.add_terminals(&mut lines);
        let related = query
            .map(|query| self.memory.search(&Search { query, limit: 6, ..Search::default() }))
            .transpose()?
            .unwrap_or_default();
        let (sections, entries): (Vec<Section>, Vec<_>) =
            related.into_iter().map(|hit| (Section::Related, hit.entry)).chain(notes).unzip();
        let mut items: Vec<_> =
            sections.into_iter().zip(self.memory.items(entries, query.unwrap_or_default())?).collect();
        items.sort_by_key(|(section, _)| *section != Section::Blockers);
        for (section, item) in items {
            lines.add_record(
                section,
                item.id,
                &format!("{} {}", excerpt::line(&item.text, 400), item.heading()),
            );
        }
        if !lines.0.is_empty() || !history.passes.is_empty() {
            let touched = history.touched(&checkout);
            add_passes(&mut lines, &history, task.as_ref(), &touched, &checkout);
            let (shown, rest) = touched.split_at(touched.len().min(48));
            shown.chunks(8).for_each(|files| lines.add(Section::Files, files.join(", ")));
            if !rest.is_empty() {
                lines.add(Section::Files, format!("and {} more", rest.len()));
            }
        }
        let (text, shown) = fit(lines, bytes);
        Ok(Briefing {
            task: task.as_ref().map(|view| view.task.id),
            version: task.as_ref().map(|view| view.task.body.version),
            checkpoint: checkpoint.map(|checkpoint| checkpoint.id),
            text: self.memory.caller.redactor.text(&text).into(),
            delivered: shown.into_iter().filter(|id| id.kind == Kind::Memory).collect(),
        })
    }

    fn add_terminals(&self, lines: &mut Lines) {
        for session in self.sessions.live().into_iter().filter(|session| self.sessions.is_ours(session)) {
            let Some(status) = session.status().ok().filter(|status| status.exit.is_none()) else { continue };
            let (meta, idle) = (session.meta(), session.meta().shell.is_some() && status.running.is_none());
            let doing = if idle {
                "a shell at its prompt".into()
            } else {
                format!(
                    "running `{}`",
                    excerpt::line(status.running.as_ref().map_or(&meta.command, |run| &run.text), 120)
                )
            };
            lines.add(
                Section::Terminals,
                format!(
                    "session={}: {doing}, started {} by {}",
                    meta.name,
                    clock::age(meta.started_at),
                    meta.agent
                ),
            );
        }
    }
}

fn add_task(lines: &mut Lines, view: &TaskView) {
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
            "{}{objective} [{id}, version {}{closed}{place}]",
            excerpt::line(&task.title, 150),
            task.version
        ),
    );
    let next = task.next_step().or(task.claimed_step());
    for (step, line) in view.step_lines() {
        let section = match step.status {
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
fn add_other_tasks(lines: &mut Lines, active: Vec<Record<Task>>, shown: Option<&TaskView>) {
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

fn add_conversations(lines: &mut Lines, history: &History) {
    let mut said = false;
    for (age, (session, Record { id, body: summary, .. })) in history.conversations.iter().enumerate() {
        let source = format!(
            "[{id}, {}, {}{}]",
            session.agent,
            clock::age(session.active_at),
            history.elsewhere(&session.workspace)
        );
        let last = summary.asked.len() - 1;
        for index in [0].into_iter().chain((1..=last).rev()) {
            let open = if summary.unanswered && index == last { " and not answered" } else { "" };
            let prompt = &summary.asked[index];
            match (index, age) {
                (0, 0) => lines.add(Section::Goal, format!("Asked{open}: {prompt} {source}")),
                (0, _) => lines.add(Section::Goal, format!("Asked earlier{open}: {prompt} {source}")),
                _ if index == last => lines.add(Section::Goal, format!("Asked last{open}: {prompt} [{id}]")),
                (_, 0) => lines.add(Section::Goal, format!("Asked before that: {prompt}")),
                _ => {}
            }
        }
        if !said && !summary.last_reply.is_empty() {
            lines.add(Section::Said, format!("{} {source}", summary.last_reply));
            said = true;
        }
    }
}

fn add_failures(lines: &mut Lines, history: &History) {
    for Record { at, body: Failure { command, exit, trace, error, workspace, directory, .. }, .. } in
        &history.failures
    {
        let place = history.elsewhere(directory.as_ref().unwrap_or(workspace));
        let error = if error.is_empty() { String::new() } else { format!(": {}", error.join(" | ")) };
        let command = excerpt::line(command, 120);
        lines.add(
            Section::Failures,
            format!("`{command}` exit {exit} [{trace}, {}{place}]{error}", clock::age(*at)),
        );
    }
}

/// Checks that passed outside the task's steps. No tree was stored with them, so file times show what changed.
fn add_passes(
    lines: &mut Lines,
    history: &History,
    task: Option<&TaskView>,
    touched: &[String],
    checkout: &Project,
) {
    let steps = task.iter().flat_map(|view| &view.task.body.steps);
    let shown: Vec<Id> = steps.filter_map(|step| step.verification.as_ref()?.trace).collect();
    let modified = |file: &str| {
        let time = checkout.root.join(file).symlink_metadata().ok()?.modified().ok()?;
        Some(jiff::Timestamp::try_from(time).ok()?.as_millisecond())
    };
    for Record { id, at, body, .. } in &history.passes {
        let trace = body.traces.first().unwrap_or(id);
        if shown.contains(trace) {
            continue;
        }
        let changed: Vec<&str> =
            touched.iter().take(500).map(String::as_str).filter(|file| modified(file) > Some(*at)).collect();
        let since = if changed.is_empty() {
            String::new()
        } else {
            format!("; changed since: {}", excerpt::line(&changed.join(", "), 200))
        };
        lines.add(Section::Verified, format!("{} [{trace}, {}]{since}", body.title, clock::age(*at)));
    }
}

/// Every open blocker, however old, and the latest of the rest.
fn add_memories(db: &Db, project: ProjectId) -> Result<Vec<(Section, crate::memory::Entry)>> {
    let of_type = |name, limit| db.labelled::<Note>(project, &crate::store::label("type", name), limit);
    let groups = [
        (Section::Blockers, of_type("blocker", 500)?),
        (Section::Decisions, of_type("decision", 8)?),
        (Section::DeadEnds, of_type("dead_end", 5)?),
        (Section::Memories, db.select(Select::Open(project), 8)?),
    ];
    Ok(groups
        .into_iter()
        .flat_map(|(section, notes)| {
            notes.into_iter().map(move |note| (section, crate::memory::Entry::Memory(note)))
        })
        .collect())
}

/// Whole lines by urgency until the budget is spent, printed by section. Also gives the records shown.
fn fit(Lines(mut lines): Lines, bytes: usize) -> (String, Vec<Id>) {
    const NOTE_BYTES: usize = 60;
    // A small budget shortens lines, at the middle because their ends say where they come from.
    let longest = (bytes / 4).max(100);
    for (_, text, _) in lines.iter_mut().filter(|(_, text, _)| text.len() > longest) {
        *text = format!("{}{}", excerpt::head(text, longest - 50), excerpt::tail(text, 50));
    }
    lines.sort_by_key(|(section, ..)| *section);
    let urgencies = lines
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|run| run.iter().enumerate().map(|(index, line)| line.0.urgency(index)));
    let mut order: Vec<(usize, usize)> = urgencies.zip(0..).collect();
    order.sort_unstable();
    let (mut room, mut kept, mut opened) =
        (bytes.saturating_sub(NOTE_BYTES), BTreeSet::new(), BTreeSet::new());
    for (_, index) in order {
        let (section, text, _) = &lines[index];
        if let Some(left) = room.checked_sub(
            text.len() + 3 + if opened.contains(section) { 0 } else { section.title().len() + 4 },
        ) {
            room = left;
            opened.insert(*section);
            kept.insert(index);
        }
    }
    let (mut text, mut current) = (String::new(), None);
    for (section, line, _) in kept.iter().map(|index| &lines[*index]) {
        if current.replace(*section) != Some(*section) {
            text.extend(["## ", section.title(), "\n"]);
        }
        text.extend(["- ", line, "\n"]);
    }
    if kept.len() < lines.len() {
        text += &format!(
            "[{} left out; a larger budget shows them]",
            excerpt::count(lines.len() - kept.len(), "line")
        );
    }
    (text.trim_end().into(), kept.iter().filter_map(|index| lines[*index].2).collect())
}
