//! What a command has taken from one working tree, and how much of that nothing else holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{Cause, Undo, file_modes};
use crate::home::Home;
use crate::limits;
use crate::project::{Project, Timeout, products};
use crate::shell_line::{Discarding, Discards, Loss};
use crate::tree::{Change, Entry, History, Index, Mode, ObjectId, State, Status, is_env_file};

/// A snapshot is tried again after this long, while another process reads the tree for the first time.
const RETRY: Duration = Duration::from_millis(50);

/// A working tree before a command.
#[derive(Serialize, Deserialize)]
pub struct Before {
    pub root: PathBuf,
    state: State,
    status: Status,
    /// These are the changes of all stashes.
    stashed: Vec<Change>,
}

/// A working tree after a command, with what git has of it.
#[derive(Default)]
struct After {
    status: Status,
    index: Index,
    /// The line has put these files into a commit or a stash.
    put_away: BTreeSet<PathBuf>,
}

fn contents(changes: &[Change]) -> impl Iterator<Item = ObjectId> {
    changes.iter().filter_map(|change| Some(change.new.as_ref()?.content.clone()))
}

fn saveable<'a>(files: impl Iterator<Item = (&'a Path, &'a Entry)>) -> impl Iterator<Item = ObjectId> {
    files.filter(|(path, _)| !is_env_file(path)).map(|(_, entry)| entry.content.clone())
}

fn missing_from<'a>(changes: &'a [Change], others: &'a [Change]) -> impl Iterator<Item = &'a Change> {
    let key = |change: &'a Change| (&change.path, change.new.as_ref().map(|entry| &entry.content));
    let known: BTreeSet<_> = others.iter().map(key).collect();
    changes.iter().filter(move |change| !known.contains(&key(change)))
}

impl Before {
    /// With `keeps_stashes`, their contents are copied, so that they outlast a drop and a `git gc`.
    pub fn take(home: &Home, checkout: &Project, keeps_stashes: bool, time: Duration) -> Result<Self> {
        let (until, history) = (Instant::now() + time, History::of(home, checkout).within(time));
        let state = || loop {
            match history.state() {
                Err(error) if error.is::<Timeout>() && Instant::now() + RETRY < until => thread::sleep(RETRY),
                state => return state,
            }
        };
        let (state, status) = thread::scope(|scope| {
            let status = scope.spawn(|| history.status());
            (state(), status.join().unwrap_or_else(|_| Err(anyhow!("reading the status has failed"))))
        });
        let (state, stashed) = (state?, history.stashed()?);
        if keeps_stashes {
            let files =
                stashed.iter().filter_map(|change| Some((change.path.as_path(), change.new.as_ref()?)));
            history.keep(saveable(files), limits::SNAPSHOT_FILE_BYTES)?;
        }
        Ok(Self { root: checkout.root.clone(), state, status: status?, stashed })
    }

    /// Gives the record of a line that has started at `at`, unless all that it took is still to be had.
    pub fn taken(&self, home: &Home, line: &Discards, at: i64, time: Duration) -> Result<Option<Undo>> {
        let checkout = Some(Project::of(&self.root)).filter(|checkout| checkout.root == self.root);
        let checkout = checkout.unwrap_or_else(|| Project::gone(&self.root));
        let history = History::of(home, &checkout).within(time);
        let tree = if self.root.exists() { history.snapshot()?.tree } else { ObjectId::empty_tree() };
        let (changes, stashed) = (history.changes(&self.state.tree, &tree)?, history.stashed()?);
        let dropped = missing_from(&self.stashed, &stashed).filter(|_| line.has(Loss::DropsStash));
        let reversed = |Change { path, old, new }| Change { path, old: new, new: old };
        let dropped: Vec<Change> = dropped.cloned().map(reversed).collect();
        if changes.is_empty() && dropped.is_empty() && self.state.staged.is_empty() {
            return Ok(None);
        }

        let mut after = After { status: history.status()?, index: history.index()?, ..After::default() };
        after.put_away.extend(missing_from(&stashed, &self.stashed).map(|change| change.path.clone()));
        if line.commits && checkout.is_git() {
            // A commit holds only the staged version of a file that was edited again.
            let committed = history.committed_since(at, self.state.commit.as_deref())?;
            let is_reverted = |file: &PathBuf| {
                self.status.staged_and_edited.contains(file)
                    && self.state.staged.iter().any(|staged| {
                        staged.path == *file && staged.new.as_ref() == after.index.entries.get(file)
                    })
            };
            after
                .put_away
                .extend(committed.into_iter().map(|change| change.path).filter(|file| !is_reverted(file)));
        }
        let has_moved = !checkout.is_git() || checkout.commit() != self.state.commit;
        let taken = self.files_taken(changes, line, &after, has_moved);
        let unstaged =
            if checkout.is_git() { self.entries_taken(&history, &after, &taken)? } else { Vec::new() };

        let is_moved = |file: &Path| {
            let moves = line.steps.iter().filter(|step| step.loss == Loss::Replaces);
            !(line.has(Loss::Removes) || line.has(Loss::Reverts) || line.has(Loss::DropsStash))
                || moves
                    .flat_map(|step| step.paths.iter().rev().skip(1))
                    .any(|from| self.root.join(file).starts_with(from))
        };
        let edits = taken.iter().filter(|change| {
            self.was_uncommitted(change, &after) && !(change.new.is_none() && is_moved(&change.path))
        });
        let staged_only =
            unstaged.iter().filter(|change| self.status.staged_and_edited.contains(&change.path));
        let mut lost: Vec<(&Path, &Entry)> = (edits.chain(staged_only).chain(&dropped))
            .filter_map(|change| Some((change.path.as_path(), change.old.as_ref()?)))
            .collect();
        if !lost.is_empty() {
            let mut held: BTreeSet<ObjectId> =
                contents(&stashed).chain(contents(&history.lately_committed())).collect();
            let inner = self
                .status
                .changed
                .iter()
                .filter_map(|folder| self.inner_commit(home, Path::new(folder), time));
            for entries in [history.entries(&tree)?, after.index.entries].into_iter().chain(inner) {
                held.extend(entries.into_values().map(|entry| entry.content));
            }
            lost.retain(|(_, entry)| !held.contains(&entry.content));
        }
        if lost.is_empty() {
            return Ok(None);
        }

        let mut lacking = history.keep(saveable(lost.iter().copied()), limits::SNAPSHOT_FILE_BYTES)?;
        // An .env file is never copied, but the user's git still has one that was staged or stashed.
        let secrets = lost.iter().filter(|(path, _)| is_env_file(path));
        let secrets: Vec<ObjectId> = secrets.map(|(_, entry)| entry.content.clone()).collect();
        if !secrets.is_empty() {
            let in_git = history.read(secrets.clone(), limits::SNAPSHOT_FILE_BYTES)?;
            lacking.extend(secrets.into_iter().filter(|content| !in_git.contains_key(content)));
        }
        let is_product = |path: &Path| self.status.is_untracked(path) && can_be_built_again(path);
        let is_quiet = lost.iter().all(|(path, _)| is_product(path));
        lost.retain(|(path, _)| is_quiet || !is_product(path));
        let names = |is_wanted: &dyn Fn(&Path, &Entry) -> bool| -> Vec<String> {
            let wanted = lost.iter().filter(|(path, entry)| is_wanted(path, entry));
            wanted
                .map(|(path, _)| path.to_string_lossy().into_owned())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        let files = names(&|_, _| true);
        let unsaved = names(&|_, entry| lacking.contains(&entry.content));
        let (root, permissions) = (self.root.clone(), file_modes(self.state.permissions.clone()));
        let undo =
            Undo { cause: Cause::Discard, root, files, unsaved, permissions, is_quiet, ..Undo::default() };
        Ok(Some(Undo { taken, unstaged, stashed: dropped, ..undo }))
    }

    /// Leaves out what the rest of the line has edited, renamed or put away, and what has only followed HEAD.
    fn files_taken(
        &self,
        mut changes: Vec<Change>,
        line: &Discards,
        after: &After,
        has_moved: bool,
    ) -> Vec<Change> {
        let arrived: Vec<Change> = changes.iter().filter(|change| change.old.is_none()).cloned().collect();
        let arrived: BTreeSet<ObjectId> = contents(&arrived).filter(|_| line.has(Loss::Replaces)).collect();
        changes.retain(|change| {
            let (file, is_clean) = (self.root.join(&change.path), !after.status.has(&change.path));
            let is_written = || line.steps.iter().any(|step| writes(step, &file, is_clean, line.does_more));
            let is_taken = match (&change.old, &change.new) {
                // A file that has only come to be ignored is still there.
                (Some(old), None) => {
                    !arrived.contains(&old.content)
                        && !file.symlink_metadata().is_ok_and(|meta| !meta.is_dir())
                }
                (Some(_), Some(_)) => is_written(),
                (None, _) => self.status.has(&change.path) && is_clean && line.has(Loss::Reverts),
            };
            is_taken
                && !after.put_away.contains(&change.path)
                && !products::is_cache(&change.path)
                && (!has_moved || self.was_uncommitted(change, after))
        });
        changes
    }

    /// Gives the staged changes that the line has taken out of the index, and what it has staged in place of the `files`.
    fn entries_taken(&self, history: &History, after: &After, files: &[Change]) -> Result<Vec<Change>> {
        let files: BTreeSet<&PathBuf> = files.iter().map(|change| &change.path).collect();
        let staged = history.staged()?;
        let mut wanted: BTreeMap<&PathBuf, &Option<Entry>> =
            staged.iter().map(|change| (&change.path, &change.old)).collect();
        wanted.retain(|path, _| files.contains(path));
        // What the line has only staged anew, as `git add` does, was not taken.
        let anew = staged.iter().filter(|change| change.new.is_some() && !files.contains(&change.path));
        let anew: BTreeSet<&PathBuf> = anew.map(|change| &change.path).collect();
        wanted.extend(self.state.staged.iter().map(|change| (&change.path, &change.new)));

        let taken = |(path, old): (&PathBuf, &Option<Entry>)| {
            let new = after.index.entries.get(path).cloned();
            let is_file = old.as_ref().is_none_or(|entry| entry.mode != Mode::Submodule);
            (is_file && new != *old && !anew.contains(path) && !after.put_away.contains(path))
                .then(|| Change { path: path.clone(), old: old.clone(), new })
        };
        Ok(wanted.into_iter().filter_map(taken).collect())
    }

    /// Only git's status knows whether a file that passes through a filter is as it was committed.
    fn was_uncommitted(&self, change: &Change, after: &After) -> bool {
        self.status.has(&change.path) || after.index.overlooked.contains(&change.path)
    }

    /// Lists what a submodule or a clone at `folder` has committed.
    fn inner_commit(&self, home: &Home, folder: &Path, time: Duration) -> Option<BTreeMap<PathBuf, Entry>> {
        let root = Some(self.root.join(folder)).filter(|root| root.join(".git").exists())?;
        History::of(home, &Project::of(&root)).within(time).committed("HEAD").ok()
    }
}

/// Says whether an untracked file goes without a remark. Source code never does, apart from a bundler's output.
fn can_be_built_again(path: &Path) -> bool {
    let is_source = !products::is_product(Path::new(path.file_name().unwrap_or_default()), false);
    let name = path.to_string_lossy();
    let is_bundled = [".js", ".mjs", ".cjs", ".css", ".d.ts"].iter().any(|ending| name.ends_with(ending))
        && products::is_product(path, true);
    products::is_built(path) && (!is_source || is_bundled)
}

/// Says whether it was this step that has given a file its new content. `is_clean` says that git has that content.
fn writes(step: &Discarding, file: &Path, is_clean: bool, line_does_more: bool) -> bool {
    let is_named = || step.paths.iter().any(|path| file.starts_with(path));
    match (step.loss, step.paths.split_last()) {
        // The stash may be one that the line has just made.
        (Loss::DropsStash, _) => is_clean,
        (Loss::Removes, _) => step.paths.iter().any(|path| path == file),
        _ if !line_does_more => true,
        (Loss::Reverts, _) => is_clean || step.is_forced || is_named(),
        (Loss::Replaces, Some((target, sources))) => {
            let mut names = sources.iter().filter_map(|source| source.file_name());
            file == target || names.any(|name| file.starts_with(target.join(name)))
        }
        (Loss::Replaces | Loss::Overwrites, _) => is_named(),
    }
}
