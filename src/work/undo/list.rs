//! Lists the discards and undos of a working tree, each with what has become of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Cause, Undo};
use crate::clock;
use crate::project::Project;
use crate::store::{Id, Record};
use crate::tree::{Entry, History};
use crate::work::Work;

/// A row names this many of its files.
const NAMED_FILES: usize = 20;
/// A command without an end counts as running for this long. The page asks all the time, and must not take the snapshot
/// from a command that will still discard more and be told of it.
const RUNNING_MS: i64 = 3_600_000;

/// What has become of the work that a record holds.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Nothing has undone the record.
    Standing,
    PartlyUndone,
    Undone,
    /// The files are as they were before the discard, with no undo of all of them.
    Back,
    /// No snapshot has held any of the files.
    Unsaved,
    /// The discard is older than snapshots are kept.
    Old,
}

/// A discard or an undo in a list.
#[derive(Serialize)]
pub struct Row {
    id: Id,
    at: i64,
    cause: Cause,
    command: String,
    trace: Option<Id>,
    undid: Option<Id>,
    agent: String,
    is_quiet: bool,
    root: PathBuf,
    files: Vec<String>,
    file_count: usize,
    fate: Fate,
    /// This is the latest undo of it that was not taken back.
    undone_by: Option<Id>,
}

impl Row {
    pub(super) fn of(Record { id, at, body, .. }: &Record<Undo>) -> Self {
        Self {
            id: *id,
            at: *at,
            cause: body.cause,
            command: body.command.clone(),
            trace: body.trace,
            undid: body.undid,
            agent: body.agent.clone(),
            is_quiet: body.is_quiet,
            root: body.root.clone(),
            files: body.files.iter().take(NAMED_FILES).cloned().collect(),
            file_count: body.files.len(),
            fate: Fate::Standing,
            undone_by: None,
        }
    }

    pub(super) fn id(&self) -> Id {
        self.id
    }
}

impl Undo {
    /// Says whether each file that has held lost work is as it was, in a tree with the `present` entries.
    fn is_back(&self, present: &BTreeMap<PathBuf, Entry>) -> bool {
        let changes = self.taken.iter().chain(&self.stashed).chain(&self.unstaged);
        let lost: HashSet<&String> = self.files.iter().collect();
        let mut lost = changes.filter(|change| lost.contains(&change.name())).peekable();
        lost.peek().is_some() && lost.all(|change| present.get(&change.path) == change.old.as_ref())
    }
}

impl Work<'_> {
    /// Lists a working tree's discards and undos, the newest first.
    pub fn discards(&self, checkout: &Project) -> Result<Vec<Row>> {
        self.settle_leftovers(checkout, clock::now_ms() - RUNNING_MS);
        let history = History::of(&self.memory.caller.home, checkout);
        let present =
            std::cell::LazyCell::new(|| history.entries(&history.unmarked_snapshot().ok()?.tree).ok());
        let (mut rows, oldest) = (Vec::new(), self.oldest_snapshot());
        let mut undone: HashMap<Id, (Id, Fate)> = HashMap::new();
        for record in self
            .settled_undos(checkout, usize::MAX)?
            .iter()
            .filter(|record| record.body.cause != Cause::Prompt)
        {
            let Record { id, at, body, .. } = record;
            let (undone_by, fate) = undone.get(id).copied().unzip();
            let is_back =
                || body.root == checkout.root && present.as_ref().is_some_and(|now| body.is_back(now));
            let fate = match fate.unwrap_or(Fate::Standing) {
                fate if fate == Fate::Undone || body.cause == Cause::Undo => fate,
                _ if *at < oldest => Fate::Old,
                _ if !body.is_quiet && is_back() => Fate::Back,
                _ if body.unsaved.len() >= body.files.len() => Fate::Unsaved,
                fate => fate,
            };
            if let Some(undid) = body.undid.filter(|_| fate != Fate::Undone) {
                let (_, known) = undone.entry(undid).or_insert((*id, Fate::PartlyUndone));
                *known = if body.is_partial { *known } else { Fate::Undone };
            }
            rows.push(Row { fate, undone_by, ..Row::of(record) });
        }
        Ok(rows)
    }

    /// Lists the announced discards whose work is not back.
    pub fn missed(&self, checkout: &Project) -> Result<Vec<Row>> {
        let mut missed = self.discards(checkout)?;
        missed.retain(|row| {
            row.cause == Cause::Discard
                && !row.is_quiet
                && matches!(row.fate, Fate::Standing | Fate::PartlyUndone)
        });
        Ok(missed)
    }
}
