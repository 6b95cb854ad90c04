//! Shows what an undo would do to each file at this moment, and does exactly that for the files that are chosen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Undo;
use super::list::Row;
use super::plan::Plan;
use super::restore::Undone;
use crate::digest;
use crate::project::Project;
use crate::store::{Kind, Record};
use crate::tree::Entry;
use crate::work::Work;
use crate::work::diff::{self, FileChange, FileDiff, Hunks, Side};

#[derive(Serialize)]
pub struct Preview {
    #[serde(flatten)]
    record: Row,
    /// The record belongs to this working tree, if that is still there.
    worktree: Option<PathBuf>,
    planned: Vec<PlannedFile>,
    /// No snapshot holds these files.
    unsaved: Vec<String>,
}

/// A file as a preview has shown it.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Chosen {
    /// This hash of its path can stand in a request, as a path that is not UTF-8 cannot.
    file: String,
    /// The version is another whenever the undo would do anything else to it.
    version: String,
}

/// This is all that an undo would do for one file of its record.
#[derive(Serialize)]
struct PlannedFile {
    #[serde(flatten)]
    chosen: Chosen,
    path: String,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    effect: Effect,
    /// A step that changes the index beside the file itself has no diff of its own.
    diff: Option<FileDiff>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Effect {
    Restored,
    Removed,
    Merged,
    Beside,
    Staged,
}

/// An undo would write this file or index entry, which has its mode and content before and after.
struct Write<'a> {
    effect: Effect,
    path: &'a Path,
    sides: [Side<'a>; 2],
}

fn hash_of(path: &Path) -> String {
    digest::of([path.as_os_str().as_encoded_bytes()])[..16].into()
}

impl Plan<'_> {
    /// Gives what would be written for each file of the record.
    fn writes(&self) -> BTreeMap<&Path, Vec<Write<'_>>> {
        let side = |entry: Option<&Entry>| {
            entry.map(|entry| (entry.mode, self.contents.get(&entry.content).map(Vec::as_slice)))
        };
        let merged: BTreeSet<&str> = self.undone.merged.iter().map(String::as_str).collect();
        let mut writes: BTreeMap<&Path, Vec<Write>> = BTreeMap::new();
        for (path, file) in &self.files {
            let source = self.beside.get(path);
            let effect = match file {
                None => Effect::Removed,
                Some(_) if source.is_some() => Effect::Beside,
                Some(_) if merged.contains(&*path.to_string_lossy()) => Effect::Merged,
                Some(_) => Effect::Restored,
            };
            let new = file.as_ref().map(|file| (file.mode, Some(file.content.as_slice())));
            let write = Write { effect, path, sides: [side(self.present.get(path)), new] };
            writes.entry(source.unwrap_or(path)).or_default().push(write);
        }
        for change in &self.restaged {
            let sides = [side(change.old.as_ref()), side(change.new.as_ref())];
            let write = Write { effect: Effect::Staged, path: &change.path, sides };
            writes.entry(&change.path).or_default().push(write);
        }
        writes
    }
}

impl Chosen {
    fn of(source: &Path, writes: &[Write]) -> Self {
        let describe = |write: &Write| {
            let sides = write
                .sides
                .map(|side| side.map(|(mode, content)| (mode, content.map(|all| digest::of([all])))));
            format!("{} {} {sides:?}", write.effect as u8, hash_of(write.path))
        };
        Self { file: hash_of(source), version: digest::of(writes.iter().map(describe))[..16].into() }
    }
}

/// Gives the changes that a preview shows of one file. What is written beside a file is as secret as that.
fn changes_of(source: &Path, writes: &[Write]) -> Vec<Option<FileChange>> {
    let has_own = writes.iter().any(|write| write.effect != Effect::Staged && write.path == source);
    let change = |write: &Write| {
        let is_shown = write.effect != Effect::Staged || !has_own;
        is_shown.then(|| FileChange { path: write.path.into(), ..FileChange::between(source, write.sides) })
    };
    writes.iter().map(change).collect()
}

impl Work<'_> {
    pub(super) fn undo_named(&self, reference: &str) -> Result<Record<Undo>> {
        self.memory.read_record(reference, Kind::Undo, |db, id| db.require(id))
    }

    /// Says what undoing a record would do. It changes nothing in the working tree.
    pub fn preview(&self, checkout: &Project, reference: &str) -> Result<Preview> {
        let (rows, record) = (self.discards(checkout)?, self.undo_named(reference)?);
        let (plan, redactor) = (self.plan(&record, |_| true)?, &self.memory.caller.redactor);
        let file = |(source, writes): (&Path, Vec<Write>)| {
            let step = |(write, change): (&Write, Option<FileChange>)| Step {
                effect: write.effect,
                diff: diff::list(change.as_slice(), redactor).pop(),
            };
            PlannedFile {
                chosen: Chosen::of(source, &writes),
                path: redactor.text(&source.to_string_lossy()).into(),
                steps: writes.iter().zip(changes_of(source, &writes)).map(step).collect(),
            }
        };
        let Undo { root, workspace, .. } = &record.body;
        let worktree = [workspace, root].into_iter().find(|tree| tree.is_dir());
        Ok(Preview {
            record: rows.into_iter().find(|row| row.id() == record.id).unwrap_or_else(|| Row::of(&record)),
            worktree: if record.body.is_of(checkout) { Some(&checkout.root) } else { worktree }.cloned(),
            planned: plan.writes().into_iter().map(file).collect(),
            unsaved: plan.undone.unsaved.clone(),
        })
    }

    /// Gives the lines of one diff in a preview.
    pub fn preview_hunks(&self, reference: &str, file: &str, key: &str, context: usize) -> Result<Hunks> {
        let (record, redactor) = (self.undo_named(reference)?, &self.memory.caller.redactor);
        let plan = self.plan(&record, |path| hash_of(path) == file)?;
        let writes = plan.writes();
        let mut changes = writes.iter().flat_map(|(source, writes)| changes_of(source, writes)).flatten();
        let change = changes.find(|change| change.key() == key);
        Ok(change.context("this file has changed since the preview was made")?.hunks(redactor, context))
    }

    /// Undoes a record for the chosen files, unless that would do anything else than their preview has shown.
    pub fn undo_chosen(&self, checkout: &Project, reference: &str, chosen: &[Chosen]) -> Result<Undone> {
        ensure!(!chosen.is_empty(), "no file is chosen");
        let record = self.undo_named(reference)?;
        let files: BTreeSet<&String> = chosen.iter().map(|chosen| &chosen.file).collect();
        let is_partial = !self.plan(&record, |path| !files.contains(&hash_of(path)))?.is_empty();
        let plan = self.plan(&record, |path| files.contains(&hash_of(path)))?;
        let now: BTreeSet<Chosen> =
            plan.writes().iter().map(|(source, writes)| Chosen::of(source, writes)).collect();
        ensure!(
            now.iter().eq(BTreeSet::from_iter(chosen)),
            "nothing was changed, since a chosen file is not as the preview has shown it"
        );
        self.carry_out(checkout, plan, is_partial)
    }
}
