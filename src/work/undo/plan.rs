//! Works out what an undo would write, around the work that was done since.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::restore::Undone;
use super::{Undo, beside_suffix};
use crate::project::Project;
use crate::store::{Record, Select};
use crate::tree::{Change, Entry, History, Mode, NewFile, ObjectId, State};
use crate::work::Work;

const TIME: Duration = Duration::from_secs(10 * 60);

/// The files that are to be written, worked out in memory.
pub struct Plan<'a> {
    pub history: History,
    pub record: &'a Record<Undo>,
    pub before: State,
    pub present: BTreeMap<PathBuf, Entry>,
    pub contents: HashMap<ObjectId, Vec<u8>>,
    pub files: BTreeMap<PathBuf, Option<NewFile>>,
    /// Each of these new files leads to the one that it stands beside.
    pub beside: BTreeMap<PathBuf, PathBuf>,
    pub restaged: Vec<Change>,
    pub undone: Undone,
}

impl Work<'_> {
    /// Plans the undo of a record for those of its files that are wanted.
    pub(super) fn plan<'a>(
        &self,
        record: &'a Record<Undo>,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Plan<'a>> {
        let root = &record.body.root;
        let target = Some(Project::of(root)).filter(|target| target.root == *root);
        let target = target.unwrap_or_else(|| Project::gone(root));
        let history = History::of(&self.memory.caller.home, &target).within(TIME);
        let (before, index) = if root.exists() {
            (history.state()?, history.index()?.entries)
        } else {
            let (commit, staged, permissions) = Default::default();
            (State { tree: ObjectId::empty_tree(), commit, staged, permissions }, BTreeMap::new())
        };

        let taken = match &record.body.tree {
            Some(tree) => self.lost_in_turn(&history, record, tree, &before.tree)?,
            None => record.body.taken.clone(),
        };
        let [taken, stashed, unstaged] = [&taken, &record.body.stashed, &record.body.unstaged]
            .map(|changes| changes.iter().filter(|change| is_wanted(&change.path)).collect::<Vec<_>>());

        let present = history.entries(&before.tree)?;
        let all = taken.iter().chain(&stashed).chain(&unstaged);
        let sides =
            all.flat_map(|change| [change.old.as_ref(), change.new.as_ref(), present.get(&change.path)]);
        let contents = history.read(sides.flatten().map(|entry| entry.content.clone()), u64::MAX)?;
        let Undo { cause, command, .. } = &record.body;
        let undone =
            Undone { undid: Some(record.id), cause: *cause, command: command.clone(), ..Undone::default() };
        let (files, beside, restaged) = Default::default();
        let mut plan = Plan { history, record, before, present, contents, files, beside, restaged, undone };
        for change in &taken {
            plan.bring_back(change, false)?;
        }
        for change in &stashed {
            plan.bring_back(change, true)?;
        }
        plan.restaged = plan.restage(&unstaged, &taken, &index);
        Ok(plan)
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
    /// Says whether the undo would change nothing.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.restaged.is_empty()
    }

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
        path.as_mut_os_string().push(beside_suffix(self.record.id));
        while self.files.contains_key(&path) || self.record.body.root.join(&path).symlink_metadata().is_ok() {
            // An earlier undo has written this very version there.
            let there = self.record.body.root.join(&path);
            if self.present.get(&path).is_some_and(|entry| entry.mode != Mode::Link)
                && fs::read(there).is_ok_and(|there| there == content)
            {
                return;
            }
            path.as_mut_os_string().push("+");
        }
        self.undone.beside.push(path.to_string_lossy().into());
        self.beside.insert(path.clone(), change.path.clone());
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
