//! Brings back what a record has lost, and says what that has done.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::plan::Plan;
use super::{Cause, Undo, choice, few, file_modes};
use crate::project::Project;
use crate::store::{Id, Record};
use crate::tree::Change;
use crate::work::Work;

/// This many of the latest records are searched for discards, and this many of those are named.
const RECORDS: usize = 200;
const NAMED_DISCARDS: usize = 3;

/// A discard that no undo has brought back.
#[derive(Serialize)]
pub struct Outstanding {
    pub id: Id,
    pub files: Vec<String>,
}

/// What an undo has done.
#[derive(Default, Serialize)]
pub struct Undone {
    /// This record takes the undo back. There is none if nothing has changed.
    pub id: Option<Id>,
    pub undid: Option<Id>,
    pub cause: Cause,
    pub command: String,
    pub restored: Vec<String>,
    pub removed: Vec<String>,
    pub staged: Vec<String>,
    /// These files hold both what came back and later edits.
    pub merged: Vec<String>,
    /// Each of these new files holds what could not be merged into the file beside it.
    pub beside: Vec<String>,
    pub unsaved: Vec<String>,
    pub outstanding: Vec<Outstanding>,
}

impl Work<'_> {
    /// Undoes the record of that id, or else the first of the working tree's candidates that has something to bring
    /// back. With `only`, it touches just the files at or under those paths.
    pub fn undo(&self, checkout: &Project, reference: Option<&str>, only: &[PathBuf]) -> Result<Undone> {
        let records = self.undos(checkout, RECORDS)?;
        let named = reference.map(|reference| self.undo_named(reference)).transpose()?;
        let candidates = named.as_ref().map_or_else(|| choice::candidates(&records), |record| vec![record]);

        let (mut outcome, mut whole) = (None, Vec::new());
        for record in candidates {
            let is_wanted = |file: &Path| {
                only.is_empty() || only.iter().any(|path| record.body.root.join(file).starts_with(path))
            };
            let undone = self.carry_out(checkout, self.plan(record, is_wanted)?, !only.is_empty())?;
            if undone.id.is_some() {
                outcome = Some(undone);
                break;
            }
            whole.extend((undone.unsaved.is_empty() && only.is_empty()).then_some(record.id));
            outcome.get_or_insert(undone);
        }
        let mut undone = match outcome {
            Some(undone) => undone,
            None if records.is_empty() => {
                bail!("there is nothing to undo: no command is known to have discarded work here")
            }
            None => bail!(
                "no command is known to have discarded work here. `termkeep undo --list` has the snapshots of prompts"
            ),
        };
        ensure!(
            undone.id.is_some() || undone.unsaved.is_empty(),
            "nothing was changed, since no snapshot holds {}. Snapshots leave out .env files and large ones, and age out",
            few(&undone.unsaved)
        );

        let records = self.undos(checkout, RECORDS)?;
        let (left, rows) = (choice::outstanding(&records).into_iter(), self.rows_now(checkout, &records));
        let outstanding = |record: &Record<Undo>| {
            let files = rows.iter().find(|row| row.id() == record.id)?.missing().to_vec();
            (!files.is_empty()).then_some(Outstanding { id: record.id, files })
        };
        undone.outstanding = left
            .filter(|record| !whole.contains(&record.id) && Some(record.id) != undone.undid)
            .filter(|record| !record.body.is_dismissed)
            .filter_map(outstanding)
            .collect();
        Ok(undone)
    }

    /// Writes what a plan holds, and stores the record that takes it back.
    pub(super) fn carry_out(&self, checkout: &Project, plan: Plan, is_partial: bool) -> Result<Undone> {
        if plan.is_empty() {
            return Ok(plan.undone);
        }
        let Plan { history, record, before, files, restaged, mut undone, .. } = plan;
        let root = &record.body.root;
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        let files: Vec<_> = files.into_iter().collect();
        let entries: Vec<_> =
            restaged.iter().map(|change| (change.path.clone(), change.new.clone())).collect();
        history.put_back(&files, &entries)?;

        let mut written = history.changes(&before.tree, &history.snapshot()?.tree)?;
        written.retain(|change| files.binary_search_by(|(path, _)| path.cmp(&change.path)).is_ok());
        let mut names: Vec<String> = written.iter().chain(&restaged).map(Change::name).collect();
        names.sort();
        names.dedup();
        let undo = Undo {
            cause: Cause::Undo,
            command: format!("termkeep undo {}", record.id),
            undid: Some(record.id),
            agent: self.memory.caller.agent().into(),
            is_partial,
            workspace: checkout.root.clone(),
            root: root.clone(),
            files: names,
            taken: written,
            unstaged: restaged,
            permissions: file_modes(before.permissions),
            ..Undo::default()
        };
        let project = self.project_of_undo(&undo)?;
        let global_id = self.note_undo(undo, None)?;
        self.store_undos()?;
        undone.id = self.memory.store.read(|db| db.by_global_id(project, &global_id))?;
        Ok(undone)
    }
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let undid = self.undid.map(|id| id.to_string()).unwrap_or_default();
        let Some(id) = self.id else { return write!(f, "Nothing to do: no file lacks what {undid} holds.") };
        let is_only_beside =
            [&self.restored, &self.removed, &self.staged, &self.merged].iter().all(|files| files.is_empty());
        let part = if self.beside.is_empty() && self.unsaved.is_empty() { "" } else { "part of " };
        match self.cause {
            _ if is_only_beside => {
                writeln!(f, "No file was put back, since later work is in the way of {undid}.")?
            }
            Cause::Prompt => {
                writeln!(f, "Brought back {part}the files as they were at the prompt ({undid}).")?
            }
            Cause::Discard => writeln!(f, "Brought back {part}what `{}` took ({undid}).", self.command)?,
            Cause::Undo => writeln!(
                f,
                "Took back `{}` ({undid}), so the files are as they were before it.",
                self.command
            )?,
        }
        let parts = [
            ("restored", few(&self.restored)),
            ("removed", few(&self.removed)),
            ("index entries", few(&self.staged)),
            ("merged with later edits", self.merged.join(", ")),
            ("not merged, so written beside the later version", self.beside.join(", ")),
            ("not saved, so not restored", self.unsaved.join(", ")),
        ];
        for (what, files) in parts.iter().filter(|(_, files)| !files.is_empty()) {
            writeln!(f, "  {what}: {files}")?;
        }
        for Outstanding { id, files } in self.outstanding.iter().take(NAMED_DISCARDS) {
            writeln!(f, "Still not brought back: {} (`termkeep undo {id}`).", few(files))?;
        }
        if self.outstanding.len() > NAMED_DISCARDS {
            writeln!(f, "`termkeep undo --list` has more.")?;
        }
        write!(f, "`termkeep undo {id}` takes this back.")
    }
}
