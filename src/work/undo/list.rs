//! Lists the discards and undos of a working tree, each with what has become of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Cause, Undo, beside_suffix, few};
use crate::export::markdown::code;
use crate::period::Period;
use crate::project::Project;
use crate::store::{Id, Kind, Record, Select};
use crate::tree::{Entry, History, ObjectId};
use crate::work::Work;
use crate::{clock, excerpt};

/// A row names this many of its files.
const NAMED_FILES: usize = 20;
/// A command without an end counts as running for this long. The page asks all the time, and must not take the snapshot
/// from a command that will still discard more and be told of it.
const RUNNING_MS: i64 = 3_600_000;
/// The end of a turn looks at this many records and at the files for this long, and tells of this many discards.
const TURN_RECORDS: usize = 100;
const TURN_TIME: Duration = Duration::from_millis(300);
const TOLD_DISCARDS: usize = 2;

/// A fate says what has become of the work that a record holds.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Nothing has undone the record.
    Standing,
    PartlyUndone,
    Undone,
    /// An undo has met later edits, and the version that it wrote beside a file is still there.
    Beside,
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
    is_dismissed: bool,
    root: PathBuf,
    files: Vec<String>,
    file_count: usize,
    fate: Fate,
    /// This is the latest undo of it that was not taken back.
    undone_by: Option<Id>,
    /// An undo has written these files beside those that it could not merge, and they are still there.
    beside: Vec<String>,
    /// These are all of its files that neither an undo nor a person has put back.
    #[serde(skip)]
    left: Vec<String>,
}

/// This says of each file of a discard whether it has come back.
#[derive(Serialize)]
pub struct Discard {
    id: Id,
    command: String,
    #[serde(skip)]
    pub trace: Option<Id>,
    /// These files are still discarded. The others were `brought_back`, or stand `beside` a later version.
    files: Vec<String>,
    brought_back: Vec<String>,
    beside: Vec<String>,
}

impl Discard {
    pub fn has(&self, file: &str) -> bool {
        self.files.iter().chain(&self.brought_back).any(|own| own == file)
            || self.beside.iter().any(|copy| original(copy, self.id) == Some(file))
    }
}

/// Gives the file that an undo of the `discard` has written the `copy` beside, if it is such a copy.
fn original(copy: &str, discard: Id) -> Option<&str> {
    copy.trim_end_matches('+').strip_suffix(&beside_suffix(discard))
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
            is_dismissed: body.is_dismissed,
            root: body.root.clone(),
            files: body.files.iter().take(NAMED_FILES).cloned().collect(),
            file_count: body.files.len(),
            fate: Fate::Standing,
            undone_by: None,
            beside: Vec::new(),
            left: Vec::new(),
        }
    }

    /// Narrows the row to the files that are missing, if it is that of a discard that a person should hear of.
    fn into_missed(self) -> Option<Self> {
        let is_missed = self.cause == Cause::Discard
            && !(self.is_quiet || self.is_dismissed || self.left.is_empty())
            && matches!(self.fate, Fate::Standing | Fate::PartlyUndone);
        let files = self.left.iter().take(NAMED_FILES).cloned().collect();
        is_missed.then_some(Self { files, file_count: self.left.len(), ..self })
    }

    pub(super) fn id(&self) -> Id {
        self.id
    }

    /// Gives the files of a discard that are not back, and that no undo has written beside a later version.
    pub(super) fn missing(&self) -> &[String] {
        &self.left
    }
}

impl Undo {
    /// Says of each file that has held lost work whether it is as it was, in a tree with the `present` entries.
    fn files_back(&self, present: &BTreeMap<PathBuf, Entry>) -> HashMap<String, bool> {
        let lost: HashSet<&String> = self.files.iter().collect();
        let changes = self.taken.iter().chain(&self.stashed).chain(&self.unstaged);
        let mut files = HashMap::new();
        for change in changes.filter(|change| lost.contains(&change.name())) {
            *files.entry(change.name()).or_insert(true) &= present.get(&change.path) == change.old.as_ref();
        }
        files
    }
}

impl Work<'_> {
    /// Lists a working tree's discards and undos, the newest first.
    pub fn discards(&self, checkout: &Project) -> Result<Vec<Row>> {
        self.settle_leftovers(checkout, clock::now_ms() - RUNNING_MS);
        Ok(self.rows_now(checkout, &self.settled_undos(checkout, usize::MAX)?))
    }

    /// Gives the rows of the `records` as the working tree stands at this moment.
    pub(super) fn rows_now(&self, checkout: &Project, records: &[Record<Undo>]) -> Vec<Row> {
        let history = History::of(&self.memory.caller.home, checkout);
        self.rows(checkout, records, || history.entries(&history.unmarked_snapshot().ok()?.tree).ok())
    }

    /// Gives the rows of the `records`, which start with the newest. It asks for the `present` files only if it needs them.
    fn rows(
        &self,
        checkout: &Project,
        records: &[Record<Undo>],
        present: impl FnOnce() -> Option<BTreeMap<PathBuf, Entry>>,
    ) -> Vec<Row> {
        let present = std::cell::LazyCell::new(present);
        let (mut rows, oldest) = (Vec::new(), self.oldest_snapshot());
        let mut undone: HashMap<Id, (Id, Fate)> = HashMap::new();
        let mut written: HashMap<Id, HashSet<String>> = HashMap::new();
        for record in records.iter().filter(|record| record.body.cause != Cause::Prompt) {
            let Record { id, at, body, .. } = record;
            let (undone_by, fate) = undone.get(id).copied().unzip();
            let is_open = body.cause == Cause::Discard && fate != Some(Fate::Undone) && *at >= oldest;
            let back = (is_open && !body.is_quiet && body.root == checkout.root)
                .then(|| present.as_ref().map(|now| body.files_back(now)));
            let back = back.flatten().unwrap_or_default();
            let fate = match fate.unwrap_or(Fate::Standing) {
                fate if fate == Fate::Undone || body.cause == Cause::Undo => fate,
                _ if *at < oldest => Fate::Old,
                _ if !back.is_empty() && back.values().all(|is_back| *is_back) => Fate::Back,
                _ if body.unsaved.len() >= body.files.len() => Fate::Unsaved,
                fate => fate,
            };
            let rewritten = written.remove(id).unwrap_or_default();
            let mut beside: Vec<String> =
                rewritten.iter().filter(|file| original(file, *id).is_some()).cloned().collect();
            let is_settled = |file: &str| {
                fate == Fate::Undone
                    || rewritten.contains(file)
                    || back.get(file) == Some(&true)
                    || beside.iter().any(|copy| original(copy, *id) == Some(file))
            };
            let left: Vec<String> = body.files.iter().filter(|file| !is_settled(file)).cloned().collect();
            beside.retain(|copy| body.root.join(copy).symlink_metadata().is_ok());
            beside.sort();
            if let Some(undid) = body.undid.filter(|_| fate != Fate::Undone) {
                let (_, known) = undone.entry(undid).or_insert((*id, Fate::PartlyUndone));
                *known = if body.is_partial { *known } else { Fate::Undone };
                written.entry(undid).or_default().extend(left.iter().cloned());
            }
            let fate = if fate == Fate::Undone && !beside.is_empty() { Fate::Beside } else { fate };
            rows.push(Row { fate, undone_by, beside, left, ..Row::of(record) });
        }
        rows
    }

    /// Lists the announced discards whose work is not back and that nobody has dismissed, with the files that are missing.
    pub fn missed(&self, checkout: &Project) -> Result<Vec<Row>> {
        Ok(self.discards(checkout)?.into_iter().filter_map(Row::into_missed).collect())
    }

    /// Lists the announced discards in any working tree of the project from the time `since` on, the oldest first.
    /// The `tree` holds the present files of the `checkout`.
    pub fn discards_since(
        &self,
        checkout: &Project,
        since: i64,
        tree: Option<&ObjectId>,
    ) -> Result<Vec<Discard>> {
        let during = Select::during(self.memory.project_of(checkout)?, Period::of_ends(Some(since), None));
        let is_listed = |undo: &Record<Undo>| undo.body.cause != Cause::Prompt;
        let records = self.memory.store.read(|db| db.select_where(during, usize::MAX, is_listed))?;
        let present = || History::of(&self.memory.caller.home, checkout).entries(tree?).ok();
        let rows = self.rows(checkout, &records, present);
        let discard = |(Record { id, body, .. }, row): (Record<Undo>, Row)| {
            let (files, beside) = (row.left, row.beside);
            let not_back: HashSet<&str> = files
                .iter()
                .map(String::as_str)
                .chain(beside.iter().filter_map(|copy| original(copy, id)))
                .collect();
            let brought_back =
                body.files.into_iter().filter(|file| !not_back.contains(file.as_str())).collect();
            Discard { id, command: body.command, trace: body.trace, files, brought_back, beside }
        };
        let all = records.into_iter().zip(rows).rev();
        Ok(all.filter(|(_, row)| row.cause == Cause::Discard && !row.is_quiet).map(discard).collect())
    }

    /// Tells a person of each discard from the time `since` on whose work the `tree` still lacks.
    pub fn missed_since(
        &self,
        checkout: &Project,
        since: i64,
        tree: Option<&ObjectId>,
    ) -> Result<Vec<String>> {
        let mut records = self.settled_undos(checkout, TURN_RECORDS)?;
        records.retain(|record| record.at >= since);
        let present =
            || History::of(&self.memory.caller.home, checkout).within(TURN_TIME).entries(tree?).ok();
        let missed: Vec<Row> =
            self.rows(checkout, &records, present).into_iter().filter_map(Row::into_missed).collect();
        let tell = |Row { id, command, left, .. }: &Row| {
            let command = code(&excerpt::line(command, 60));
            format!(
                "{command} discarded uncommitted work in {} (`termkeep undo {id}` brings it back)",
                few(left)
            )
        };
        let more = missed.len().saturating_sub(TOLD_DISCARDS);
        let more =
            (more > 0).then(|| format!("{} in `termkeep undo --list`", excerpt::count(more, "more discard")));
        Ok(missed.iter().take(TOLD_DISCARDS).map(tell).chain(more).collect())
    }

    /// Notes that a discard was meant, and gives its command. Its work can still be brought back.
    pub fn dismiss_discard(&self, reference: &str) -> Result<(Id, Vec<String>)> {
        self.store_undos()?;
        self.memory.write_record(reference, Kind::Undo, |db, id| {
            let mut record: Record<Undo> = db.require(id)?;
            ensure!(
                record.body.cause == Cause::Discard,
                "{id} is no discard; `termkeep undo --list` shows which are"
            );
            record.body.is_dismissed = true;
            db.update(&mut record)?;
            Ok((id, vec![record.body.command]))
        })
    }
}
