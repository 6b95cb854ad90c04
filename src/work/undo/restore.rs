//! Brings back what a record has lost, around the work that was done since.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::{Cause, Undo, choice, few, file_modes};
use crate::project::Project;
use crate::store::{Id, Kind, Record, Select};
use crate::tree::{Change, Entry, History, Mode, NewFile, ObjectId};
use crate::work::Work;

const TIME: Duration = Duration::from_secs(10 * 60);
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

/// The files that are to be written, worked out in memory.
struct Plan<'a> {
    history: &'a History,
    record: &'a Record<Undo>,
    present: BTreeMap<PathBuf, Entry>,
    contents: HashMap<ObjectId, Vec<u8>>,
    files: BTreeMap<PathBuf, Option<NewFile>>,
    undone: Undone,
}

impl Work<'_> {
    /// Undoes the record of that id, or else the first of the working tree's candidates that has something to bring
    /// back. With `only`, it touches just the files at or under those paths.
    pub fn undo(&self, checkout: &Project, reference: Option<&str>, only: &[PathBuf]) -> Result<Undone> {
        let records = self.undos(checkout, RECORDS)?;
        let read = |reference| self.memory.read_record(reference, Kind::Undo, |db, id| db.require(id));
        let named: Option<Record<Undo>> = reference.map(read).transpose()?;
        let candidates = named.as_ref().map_or_else(|| choice::candidates(&records), |record| vec![record]);

        let (mut outcome, mut whole) = (None, Vec::new());
        for record in candidates {
            let undone = self.undo_record(checkout, record, only)?;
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
        let left = choice::outstanding(&records).into_iter();
        undone.outstanding = left
            .filter(|record| !whole.contains(&record.id) && Some(record.id) != undone.undid)
            .map(|record| Outstanding { id: record.id, files: record.body.files.clone() })
            .collect();
        Ok(undone)
    }

    fn undo_record(&self, checkout: &Project, record: &Record<Undo>, only: &[PathBuf]) -> Result<Undone> {
        let root = &record.body.root;
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        let target = Some(Project::of(root)).filter(|target| target.root == *root);
        let target = target.unwrap_or_else(|| Project::gone(root));
        let history = History::of(&self.memory.caller.home, &target).within(TIME);
        let before = history.state()?;

        let is_wanted = |change: &Change| {
            only.is_empty() || only.iter().any(|path| root.join(&change.path).starts_with(path))
        };
        let taken = match &record.body.tree {
            Some(tree) => self.lost_in_turn(&history, record, tree, &before.tree)?,
            None => record.body.taken.clone(),
        };
        let [taken, stashed, unstaged] = [&taken, &record.body.stashed, &record.body.unstaged]
            .map(|changes| changes.iter().filter(|change| is_wanted(change)).collect::<Vec<_>>());
        let index = history.index()?.entries;

        let present = history.entries(&before.tree)?;
        let all = taken.iter().chain(&stashed).chain(&unstaged);
        let sides =
            all.flat_map(|change| [change.old.as_ref(), change.new.as_ref(), present.get(&change.path)]);
        let contents = history.read(sides.flatten().map(|entry| entry.content.clone()), u64::MAX)?;
        let Undo { cause, command, .. } = &record.body;
        let undone =
            Undone { undid: Some(record.id), cause: *cause, command: command.clone(), ..Undone::default() };
        let mut plan = Plan { history: &history, record, present, contents, files: BTreeMap::new(), undone };
        for change in &taken {
            plan.bring_back(change, false)?;
        }
        for change in &stashed {
            plan.bring_back(change, true)?;
        }
        let restaged = plan.restage(&unstaged, &taken, &index);

        let Plan { files, mut undone, .. } = plan;
        if files.is_empty() && restaged.is_empty() {
            return Ok(undone);
        }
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
            is_partial: !only.is_empty(),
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

    /// Lists the files that were changed or removed between a prompt and the next, or since the last one.
    fn lost_in_turn(
        &self,
        history: &History,
        prompt: &Record<Undo>,
        tree: &ObjectId,
        now: &ObjectId,
    ) -> Result<Vec<Change>> {
        let is_next =
            |record: &Record<Undo>| record.body.tree.is_some() && record.body.root == prompt.body.root;
        let later = Select::Since(prompt.project, prompt.position());
        let next = self.memory.store.read(|db| db.select_where(later, 1, is_next))?.pop();
        let changes = history.changes(tree, next.and_then(|next| next.body.tree).as_ref().unwrap_or(now));
        let mut changes =
            changes.with_context(|| format!("the snapshot of {} has aged out or was purged", prompt.id))?;
        changes.retain(|change| change.old.is_some());
        Ok(changes)
    }
}

impl Plan<'_> {
    /// A stash has its contents in the form that git's filters have given them.
    fn content(&self, path: &Path, entry: &Entry, is_stashed: bool) -> Option<Vec<u8>> {
        let own =
            (is_stashed && entry.mode != Mode::Link).then(|| self.history.checked_out(path, &entry.content));
        own.and_then(Result::ok).or_else(|| self.contents.get(&entry.content).cloned())
    }

    fn new_file(&self, change: &Change, mode: Mode, content: Vec<u8>) -> NewFile {
        let name = change.name();
        let permissions =
            self.record.body.permissions.iter().find(|own| own.file == name).map(|own| own.bits);
        NewFile { mode, permissions, content }
    }

    /// Plans one file. It never replaces what no snapshot could bring back.
    fn bring_back(&mut self, change: &Change, is_stashed: bool) -> Result<()> {
        let Change { path, old: wanted, new: left } = change;
        let (is_planned, present) = (self.files.contains_key(path), self.present.get(path));
        if (!is_planned && present == wanted.as_ref())
            || wanted.as_ref().is_some_and(|entry| entry.mode == Mode::Submodule)
        {
            return Ok(());
        }
        let on_disk = self.record.body.root.join(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        let (exists, now) = match self.files.get(path) {
            Some(file) => (file.is_some(), file.as_ref().map(|file| (file.mode, file.content.clone()))),
            None => (
                on_disk,
                present.and_then(|entry| Some((entry.mode, self.contents.get(&entry.content)?.clone()))),
            ),
        };
        let base = left.as_ref().and_then(|entry| Some((entry.mode, self.content(path, entry, is_stashed)?)));
        let is_untouched = now.is_some() && now == base;

        let Some(wanted) = wanted else {
            if is_untouched {
                self.files.insert(path.clone(), None);
                self.undone.removed.push(change.name());
            }
            return Ok(());
        };
        let Some(content) = self.content(path, wanted, is_stashed) else {
            self.undone.unsaved.push(change.name());
            return Ok(());
        };
        if !exists || is_untouched {
            self.files.insert(path.clone(), Some(self.new_file(change, wanted.mode, content)));
            self.undone.restored.push(change.name());
            return Ok(());
        }

        let merged = match (&now, &base) {
            (Some((_, now)), _) if *now == content => return Ok(()),
            (Some((mode, now)), Some((old_mode, base)))
                if ![*mode, *old_mode, wanted.mode].contains(&Mode::Link) =>
            {
                let mode = if mode == old_mode { wanted.mode } else { *mode };
                self.history.merged(base, now, &content)?.map(|merged| (mode, merged))
            }
            _ => None,
        };
        match merged {
            Some(merged) if Some(&merged) == now.as_ref() => {}
            Some((mode, merged)) => {
                self.files.insert(path.clone(), Some(self.new_file(change, mode, merged)));
                self.undone.merged.push(change.name());
            }
            None => self.put_beside(change, wanted.mode, content),
        }
        Ok(())
    }

    fn put_beside(&mut self, change: &Change, mode: Mode, content: Vec<u8>) {
        let mut path = change.path.clone();
        path.as_mut_os_string().push(format!(".undo-{}", self.record.id.number));
        while self.files.contains_key(&path) || self.record.body.root.join(&path).symlink_metadata().is_ok() {
            path.as_mut_os_string().push("+");
        }
        self.undone.beside.push(path.to_string_lossy().into());
        self.files.insert(path, Some(self.new_file(change, mode, content)));
    }

    /// Gives the changes to the index. An entry that was staged since stays, and the lost one then becomes a file.
    fn restage(
        &mut self,
        unstaged: &[&Change],
        taken: &[&Change],
        index: &BTreeMap<PathBuf, Entry>,
    ) -> Vec<Change> {
        let mut restaged = Vec::new();
        for change in unstaged.iter().filter(|change| index.get(&change.path) != change.old.as_ref()) {
            let present = index.get(&change.path).cloned();
            let saved =
                change.old.as_ref().map(|entry| (entry.mode, self.contents.get(&entry.content).cloned()));
            let is_back = || taken.iter().any(|file| file.path == change.path && file.old == change.old);
            match saved {
                Some((_, None)) if self.undone.unsaved.contains(&change.name()) => {}
                Some((_, None)) => self.undone.unsaved.push(change.name()),
                _ if present == change.new => {
                    self.undone.staged.push(change.name());
                    restaged.push(Change {
                        path: change.path.clone(),
                        old: present,
                        new: change.old.clone(),
                    });
                }
                Some((mode, Some(content))) if !is_back() => self.put_beside(change, mode, content),
                _ => {}
            }
        }
        restaged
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
