//! A conversation as its turns, each with what it has changed in the working tree.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::bounds::{Bound, Edge};
use super::commits::{Log, Reader};
use super::edits;
use crate::caller::Caller;
use crate::clock;
use crate::memory::model::{EventType, Trace};
use crate::project::{Project, products};
use crate::store::{Conversation, Id, Record, Select, Seq};
use crate::tree::{Change, History};
use crate::work::Work;
use crate::work::activity::SILENCE_MS;
use crate::work::diff::{self, FileChange};
use crate::work::runs::Present;

/// A review waits this long for the working tree.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// Once it has been quiet for this long, it ends where another conversation has next seen the working tree.
const QUIET_MS: i64 = 180_000;

/// The traces from one prompt to the next.
pub struct Turn {
    /// There is at least one trace. The first is the prompt, unless the agent has begun without one.
    pub traces: Vec<Record<Trace>>,
    pub is_running: bool,
    /// A turn has none if it was imported, or if its snapshots have failed or aged out.
    pub seen: Option<Seen>,
}

/// The snapshots show this of a turn.
pub struct Seen {
    pub start: Bound,
    pub end: Bound,
    /// No hook has told of its end, so it is taken to last until the working tree was next seen.
    pub is_open_ended: bool,
    /// Each list is one stretch of work. The end of a background job can start another.
    stretches: Vec<Vec<Change>>,
    /// Each reply has its own end.
    pub ends: Vec<Bound>,
    pub log: Log,
    /// The agent's edit tools have changed these files, which no snapshot holds.
    pub unsaved: BTreeSet<String>,
}

/// A conversation with all its turns.
pub struct Reviewed<'a> {
    pub row: Conversation,
    pub checkout: Project,
    pub history: History,
    pub now: Present<'a>,
    pub turns: Vec<Turn>,
    /// These are the hashes of the commits that it has made.
    pub made: HashSet<String>,
}

/// Some turns have made these changes together.
#[derive(Default)]
pub struct Changed {
    pub changes: Vec<Change>,
    /// The changes of these files also hold those of others, from between two stretches or from a merge.
    pub mixed: BTreeSet<PathBuf>,
    /// These files are those that no snapshot holds.
    pub edited: Vec<FileChange>,
}

impl<'a> Work<'a> {
    /// Reads a conversation of this project. All the trees of a review come from here, and none from its caller.
    pub(super) fn reviewed(&self, name: &str) -> Result<Reviewed<'a>> {
        let project = self.memory.project()?;
        let (row, mut traces) = self.memory.store.read(|db| {
            let row = db.conversations_named(name, project)?.into_iter().find(|row| row.project == project);
            let row = row.context("this project has no such conversation")?;
            let traces: Vec<Record<Trace>> = db.select(Select::Conversation(row.key), usize::MAX)?;
            Ok((row, traces))
        })?;
        traces.retain(|trace| trace.body.event_type.is_of_turn());
        traces.sort_by_key(Record::position);
        let mut turns: Vec<Turn> = Vec::new();
        for trace in traces {
            match turns.last_mut().filter(|_| trace.body.event_type != EventType::UserPrompt) {
                Some(turn) => turn.traces.push(trace),
                None => turns.push(Turn { traces: vec![trace], is_running: false, seen: None }),
            }
        }

        let caller = &self.memory.caller;
        let bounds = Bound::all_of(caller, &row.name);
        let root = bounds.last().map_or(Path::new(&row.last_workspace), |bound| &bound.root);
        let checkout = Some(Project::of(root)).filter(|found| found.root == root);
        let checkout = checkout.unwrap_or_else(|| Project::gone(root));
        // The other worktrees of a repository have the committed contents of one that is gone.
        let history = History::of(&caller.home, if root.is_dir() { &checkout } else { &caller.project });
        let now = Present::of(self.memory, &checkout, PATIENCE);
        let mut reviewed = Reviewed { row, checkout, history, now, turns, made: HashSet::new() };
        reviewed.see_turns(caller, &bounds);
        Ok(reviewed)
    }
}

impl Reviewed<'_> {
    fn see_turns(&mut self, caller: &Caller, bounds: &[Bound]) {
        let is_awake = self.row.ended_at.is_none() && clock::now_ms() - self.row.active_at < SILENCE_MS;
        let start_of = |turn: &Turn| {
            bounds.iter().position(|bound| bound.edge == Edge::Start && bound.at == turn.first().at)
        };
        let mut git = Reader::new(&self.checkout, &self.history, bounds.first().map_or(0, |bound| bound.at));
        for at in 0..self.turns.len() {
            let Some(first) = start_of(&self.turns[at]) else { continue };
            let next = self.turns.get(at + 1);
            let after = next.and_then(start_of).filter(|after| *after > first);
            let mut own = bounds[first..after.unwrap_or(bounds.len())].to_vec();
            if let (Some(next), None) = (next, after) {
                own.retain(|bound| bound.at < next.first().at);
            }

            let is_open = own.last().is_some_and(|last| last.edge == Edge::Start);
            let is_abandoned = is_open && next.is_none() && clock::now_ms() - self.row.active_at >= QUIET_MS;
            let overtaken = own
                .last()
                .filter(|_| is_abandoned)
                .and_then(|last| last.next_after(caller, self.row.active_at));
            let is_running = is_open && next.is_none() && is_awake && overtaken.is_none();
            let end = match after {
                _ if !is_open => None,
                Some(after) => Some(bounds[after].clone()),
                None if overtaken.is_some() => {
                    overtaken.clone().map(|bound| Bound { edge: Edge::Exit, ..bound })
                }
                None if is_running => {
                    let tree = self.now.snapshot().ok().map(|snapshot| snapshot.tree.clone());
                    Some(Bound::new(Edge::End, clock::now_ms(), &self.checkout, tree))
                }
                // A prompt that nothing has followed has changed nothing.
                None => own.first().filter(|_| self.turns[at].traces.len() == 1).cloned(),
            };
            let has_end = !is_open || end.is_some();
            let is_open_ended = (is_open && after.is_some())
                || overtaken.is_some()
                || own.iter().any(|bound| bound.edge == Edge::Exit);
            own.extend(end);
            self.turns[at].is_running = is_running;
            self.turns[at].seen =
                has_end.then(|| self.see(&self.turns[at], &own, is_open_ended, &mut git)).flatten();
        }
        self.made = git.made;
    }

    /// Compares the two bounds of each stretch in which the agent was at work.
    fn see(&self, turn: &Turn, bounds: &[Bound], is_open_ended: bool, git: &mut Reader) -> Option<Seen> {
        let mut log = Log::default();
        let compare = |pair: &[Bound]| {
            let (start, end) = (pair[0].tree.as_ref()?, pair[1].tree.as_ref()?);
            let mut changes =
                self.history.changes(start, end).ok().filter(|_| pair[0].root == pair[1].root)?;
            changes.retain(|change| !products::is_cache(&change.path));
            git.read(&pair[0], &pair[1], &mut changes, &mut log);
            Some(changes)
        };
        let worked =
            bounds.windows(2).filter(|pair| pair[0].edge == Edge::Start || pair[1].edge == Edge::End);
        let stretches: Vec<_> = worked.map(compare).collect::<Option<_>>()?;
        let (start, end) = (bounds.first()?.clone(), bounds.last()?.clone());
        let ends = bounds.iter().filter(|bound| bound.edge == Edge::End).cloned().collect();
        let unsaved = self.unsaved(turn, &stretches, &end);
        Some(Seen { start, end, is_open_ended, stretches, ends, log, unsaved })
    }

    /// Finds the edited files that snapshots leave out, as they do those that git ignores.
    fn unsaved(&self, turn: &Turn, stretches: &[Vec<Change>], end: &Bound) -> BTreeSet<String> {
        let edited = turn.traces.iter().flat_map(|trace| &trace.body.files_modified);
        let mut files: BTreeSet<String> = edited.filter(|file| edits::is_inside(file)).cloned().collect();
        for change in stretches.iter().flatten() {
            files.remove(&change.name());
        }
        let held =
            end.tree.as_ref().filter(|_| !files.is_empty()).and_then(|tree| self.history.entries(tree).ok());
        let is_ignored = |file: &str| match self.checkout.is_git() {
            true => self.checkout.git(["check-ignore", "-q", "--", file]).is_ok(),
            false => self.checkout.root.join(file).exists(),
        };
        files.retain(|file| {
            held.as_ref().is_some_and(|held| !held.contains_key(Path::new(file))) && is_ignored(file)
        });
        files
    }

    /// Gives the commits that HEAD has been on since those of others last came in, if any had by `until`.
    pub fn heads_since_arrival(&self, until: Seq) -> Option<Vec<String>> {
        let mut heads = None;
        for Seen { log, .. } in
            self.turns.iter().filter(|turn| turn.first().seq <= until).flat_map(|turn| &turn.seen)
        {
            if log.last_arrival.is_some() {
                heads = Some(Vec::new());
            }
            if let Some(heads) = &mut heads {
                heads.extend(
                    log.steps.iter().skip(log.last_arrival.unwrap_or(0)).map(|step| step.moved.new.clone()),
                );
            }
        }
        heads
    }

    /// Gives what the turn that starts with that trace has changed, or else what all turns have.
    pub fn changed(&self, turn: Option<Id>) -> Result<Changed> {
        let Some(id) = turn else { return Ok(Changed::of(&self.turns)) };
        let turn = self.turns.iter().find(|turn| turn.first().id == id);
        Ok(Changed::of(std::slice::from_ref(turn.context("this conversation has no such turn")?)))
    }
}

impl Turn {
    pub fn first(&self) -> &Record<Trace> {
        &self.traces[0]
    }

    pub fn last(&self) -> &Record<Trace> {
        &self.traces[self.traces.len() - 1]
    }

    /// Gives the last sequence number that can belong to the turn.
    pub fn until(&self) -> Seq {
        if self.is_running { Seq::MAX } else { self.last().seq }
    }

    /// Gives the turn's last bound and its last sequence number.
    pub fn end(&self) -> (Option<&Bound>, Seq) {
        (self.seen.as_ref().map(|seen| &seen.end), self.until())
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.seen.iter().flat_map(|seen| seen.stretches.iter().flatten())
    }

    /// Gives the commit that the turn has ended on, unless it began there.
    pub fn new_head(&self) -> Option<&str> {
        let Seen { start, end, .. } = self.seen.as_ref()?;
        end.head.commit.as_deref().filter(|_| start.head.commit != end.head.commit)
    }

    pub fn holds(&self, seq: Seq) -> bool {
        (self.first().seq..=self.until()).contains(&seq)
    }

    pub fn ended_at(&self) -> i64 {
        self.seen.as_ref().map_or(self.last().at, |seen| seen.end.at)
    }
}

impl Changed {
    /// Joins the changes file by file, so that a file which only others have touched between the turns stays out.
    pub fn of(turns: &[Turn]) -> Self {
        let (mut joined, mut mixed) = (BTreeMap::<&Path, Change>::new(), BTreeSet::new());
        for change in turns.iter().flat_map(Turn::changes) {
            match joined.get_mut(change.path.as_path()).filter(|earlier| earlier.old != earlier.new) {
                Some(earlier) => {
                    mixed.extend((earlier.new != change.old).then(|| change.path.clone()));
                    earlier.new.clone_from(&change.new);
                }
                None => drop(joined.insert(&change.path, change.clone())),
            }
        }
        mixed.extend(turns.iter().flat_map(|turn| &turn.seen).flat_map(|seen| seen.log.mixed.clone()));
        let unseen = turns.iter().flat_map(|turn| {
            let all = turn.traces.iter().flat_map(|Record { body, .. }| {
                body.files_modified.iter().map(move |file| (file.as_str(), &body.tool_input))
            });
            all.filter(move |(file, _)| turn.seen.as_ref().is_none_or(|seen| seen.unsaved.contains(*file)))
        });
        Self {
            changes: joined.into_values().filter(|change| change.old != change.new).collect(),
            mixed,
            edited: edits::files(unseen),
        }
    }

    /// Reads the contents of all its files.
    pub fn read(self, history: &History) -> Result<Vec<FileChange>> {
        let mut files =
            if self.changes.is_empty() { Vec::new() } else { diff::compare(history, &self.changes)? };
        files.extend(self.edited);
        Ok(files)
    }
}
