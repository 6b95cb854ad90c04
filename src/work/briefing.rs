//! What the next agent needs to know, within a budget. It works from traces alone if nobody wrote anything down.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::{Checkpoint, NoteKind, StepStatus, Task, TaskView, Work};
use crate::memory::model::{Finding, Note, Observation, Summary};
use crate::memory::{Failure, Search};
use crate::project::{Change, Project};
use crate::store::{Db, Id, Kind, ProjectId, Record, Select};
use crate::{clock, excerpt};

/// Sessions and failures this much older than the latest activity are another piece of work.
const RECENT_MS: i64 = 3 * 86_400_000;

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
    Related,
    Memories,
}

impl Section {
    fn title(self) -> &'static str {
        const TITLES: [&str; 14] = [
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
            "Related to the query",
            "Memories",
        ];
        TITLES[self as usize]
    }

    /// When the budget is short, lines go by this: every section's first before any one's fifth.
    fn urgency(self, line: usize) -> usize {
        match self {
            Self::Goal | Self::Next if line == 0 => 0,
            Self::Blockers => 1,
            Self::Memories | Self::Said | Self::Steps => 4 + line,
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
            excerpt::line(&crate::ansi::strip(text.as_ref()).replace(crate::memory::DELIVERED[1], ""), 700),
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

/// How the working tree differs from a checkpoint. The names are Termyte's.
#[derive(Serialize)]
pub struct Drift {
    pub branch_changed: bool,
    pub commit_changed: bool,
    pub working_tree_dirty: bool,
    pub changed_files: Vec<String>,
    pub deleted_files: Vec<String>,
    pub conflicts: Vec<String>,
    pub branch: Option<String>,
    /// The latest 20 since, one line each.
    pub commits: Vec<String>,
}

impl Drift {
    pub fn of(checkpoint: &Checkpoint, checkout: &Project) -> Result<Self> {
        let (now, branch) = (checkout.tree()?, checkout.head().branch);
        let status = if checkout.is_git() { checkout.status()? } else { Vec::new() };
        let changed = checkpoint
            .tree
            .as_ref()
            .map_or_else(|| status.iter().map(Change::name).collect(), |then| checkout.changes(then, &now));
        let (deleted_files, changed_files) =
            changed.into_iter().partition(|file| checkout.root.join(file).symlink_metadata().is_err());
        let commit_changed = checkpoint.commit != now.commit;
        let log = || {
            let range = checkpoint.commit.as_deref().map_or(Ok("HEAD".into()), |commit| {
                checkout.base(Some(commit)).map(|base| format!("{base}..HEAD"))
            });
            checkout
                .git_text(["log", "--no-show-signature", "--format=%h %s", "-20", &range.ok()?, "--"])
                .ok()
        };
        Ok(Self {
            branch_changed: checkpoint.branch != branch,
            commit_changed,
            working_tree_dirty: !status.is_empty(),
            changed_files,
            deleted_files,
            conflicts: status.iter().filter(|change| change.is_conflict()).map(Change::name).collect(),
            branch,
            commits: commit_changed.then(log).flatten().unwrap_or_default().lines().map(Into::into).collect(),
        })
    }

    pub fn lines(&self, checkpoint: &Checkpoint) -> Vec<String> {
        let name = |branch: &Option<String>| branch.clone().unwrap_or("a detached head".into());
        let list = |what: &str, items: &[String]| {
            (!items.is_empty())
                .then(|| format!("{what} ({}): {}", items.len(), excerpt::line(&items.join(", "), 400)))
        };
        let lines = [
            self.branch_changed.then(|| {
                format!("The branch changed from {} to {}", name(&checkpoint.branch), name(&self.branch))
            }),
            list("New commits", &self.commits)
                .or(self.commit_changed.then(|| "HEAD is at another commit".into())),
            list("Changed", &self.changed_files),
            list("Deleted", &self.deleted_files),
            list("In conflict", &self.conflicts),
        ];
        lines.into_iter().flatten().collect()
    }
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
        let (mut touched, notes) = self
            .memory
            .store
            .read(|db| Ok((add_history(&mut lines, db, project, &checkout)?, add_memories(db, project)?)))?;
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
        if !lines.0.is_empty() && checkout.is_git() {
            let uncommitted: Vec<String> = checkout
                .status()
                .unwrap_or_default()
                .iter()
                .map(Change::name)
                .filter(|file| !touched.contains(file))
                .collect();
            touched.extend(uncommitted);
        }
        for files in touched.chunks(12).take(5) {
            lines.add(Section::Files, files.join(", "));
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
    let objective = if task.objective == task.title {
        String::new()
    } else {
        format!(": {}", excerpt::line(&task.objective, 450))
    };
    lines.add(
        Section::Goal,
        format!("{}{objective} [{id}, version {}{place}]", excerpt::line(&task.title, 150), task.version),
    );
    for (step, line) in view.step_lines() {
        let section = match step.status {
            StepStatus::Verified => Section::Verified,
            StepStatus::Blocked => Section::Blockers,
            _ if task.next_step().is_some_and(|next| next.number == step.number) => Section::Next,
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

/// What the latest sessions asked, said and ran. Returns the files that they changed.
fn add_history(lines: &mut Lines, db: &Db, project: ProjectId, checkout: &Project) -> Result<Vec<String>> {
    let (mut sessions, here) = (db.sessions(project, 60)?, checkout.root.to_string_lossy());
    let since = sessions.first().map_or(0, |latest| latest.active_at.saturating_sub(RECENT_MS));
    sessions.retain(|session| session.active_at >= since);
    sessions.sort_by_key(|session| session.workspace != here);
    let (mut touched, mut conversations) = (Vec::new(), 0);
    for session in &sessions {
        let Some(Record { id, body: summary, .. }) = db
            .newest::<Summary>(Select::Session(session.key))?
            .filter(|summary| !summary.body.asked.is_empty())
        else {
            continue;
        };
        let elsewhere =
            if session.workspace == here { String::new() } else { format!(", in {}", session.workspace) };
        let source = format!("[{id}, {}, {}{elsewhere}]", session.agent, clock::age(session.active_at));
        lines.add(
            Section::Goal,
            format!(
                "Asked{}: {} {source}",
                if conversations == 0 { "" } else { " earlier" },
                summary.asked[0]
            ),
        );
        if conversations == 0 {
            for (index, prompt) in summary.asked.iter().enumerate().skip(1).rev() {
                let label = if summary.unanswered && index + 1 == summary.asked.len() {
                    "Asked last, and not answered"
                } else {
                    "Also asked"
                };
                lines.add(Section::Goal, format!("{label}: {prompt}"));
            }
            if !summary.last_reply.is_empty() {
                lines.add(Section::Said, format!("{} {source}", summary.last_reply));
            }
        }
        touched.extend(
            summary
                .files_modified
                .iter()
                .rev()
                .filter(|file| !touched.contains(*file))
                .cloned()
                .collect::<Vec<_>>(),
        );
        conversations += 1;
        if conversations == 3 {
            break;
        }
    }
    let mut commands = BTreeSet::new();
    let failures: Vec<Record<Failure>> = db.select(Select::Between(project, since, i64::MAX), 20)?;
    for Record { at, body: failure, .. } in failures
        .iter()
        .filter(|failure| commands.insert(excerpt::line(&failure.body.command, 120)))
        .take(4)
        .collect::<Vec<_>>()
    {
        let Failure { command, exit, trace, error, .. } = failure;
        lines.add(
            Section::Failures,
            format!(
                "`{}` exit {exit} [{trace}, {}]: {}",
                excerpt::line(command, 120),
                clock::age(*at),
                error.join(" | ")
            ),
        );
    }
    let seen: Vec<Record<Observation>> = db.select(Select::Between(project, since, i64::MAX), 40)?;
    let checks = seen.iter().filter(|seen| {
        matches!(seen.body.finding, Finding::Passed | Finding::Failed)
            && seen.body.commands.iter().all(|command| commands.insert(command.clone()))
    });
    for passed in checks.filter(|check| check.body.finding == Finding::Passed).take(4) {
        lines.add(
            Section::Verified,
            format!(
                "{} [{}, {}]",
                passed.body.title,
                passed.body.traces.first().unwrap_or(&passed.id),
                clock::age(passed.at)
            ),
        );
    }
    Ok(touched)
}

/// Every open blocker, however old, and the latest of the rest.
fn add_memories(db: &Db, project: ProjectId) -> Result<Vec<(Section, crate::memory::Entry)>> {
    let of_type = |name, limit| db.labelled::<Note>(project, &crate::store::label("type", name), limit);
    let groups = [
        (Section::Blockers, of_type("blocker", 100)?),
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
