//! Work in progress, saved outside the repository.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::task::home::is_other_worktree;
use super::{Task, Work, saved_files};
use crate::faults::OrLog;
use crate::memory::global_id;
use crate::memory::model::Author;
use crate::project::{Change, Project, TreeState};
use crate::store::{Body, Id, Kind, Record, Select};
use crate::texts::texts;
use crate::tree::{self, History, ObjectId, Uncommitted, Versions};
use crate::{digest, excerpt, files};

/// Saving the files may take this long, and naming the whole tree the next, so that a call ends in time.
const SAVING_TIME: Duration = Duration::from_secs(30);
const NAMING_TIME: Duration = Duration::from_secs(5);
/// Freeing room may take this long after a checkpoint has failed, and the next after some were deleted.
const DISCARDING_TIME: Duration = Duration::from_secs(3);
const DELETING_TIME: Duration = Duration::from_secs(30);
const SAVED_WORK: &str = "work.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub title: String,
    pub note: Option<String>,
    #[serde(flatten)]
    pub author: Author,
    pub task: Option<Id>,
    pub workspace: PathBuf,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub changed_files: Vec<String>,
    pub conflicts: Vec<String>,
    /// Only one that is not in the history of working trees has these.
    pub patches: Vec<Patch>,
    /// How many untracked files are saved, and those that were too large or unreadable.
    pub untracked: usize,
    pub skipped: Vec<String>,
    /// Its folder under `snapshots/`.
    pub folder: String,
    /// Its files are in the history of working trees, and its folder lists them.
    pub is_in_history: bool,
    /// This names the whole working tree, if that could be read in time.
    pub snapshot: Option<ObjectId>,
    /// An earlier version has described the working tree by this instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeState>,
    /// An earlier version has told a handoff by its title instead.
    pub purpose: Option<Purpose>,
    /// This says why a handoff's checkpoint holds no files.
    pub unsaved: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Checkpoint,
    Handoff,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch {
    pub kind: PatchKind,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PatchKind {
    Staged,
    Unstaged,
}

impl PatchKind {
    pub(super) fn path_in(self, dir: &Path) -> PathBuf {
        dir.join(format!("{self}.patch"))
    }
}

#[derive(Default)]
pub struct CheckpointDraft {
    pub title: Option<String>,
    pub note: Option<String>,
    pub task: Option<Id>,
    pub author: Author,
    pub purpose: Purpose,
}

impl Checkpoint {
    pub fn is_handoff(&self) -> bool {
        let by_title = || self.title == "handoff" || self.title.starts_with("handoff to ");
        self.purpose.map_or_else(by_title, |purpose| purpose == Purpose::Handoff)
    }
}

texts!(Checkpoint {
    text: [title, note, author, unsaved],
    names: [branch, changed_files, conflicts, skipped, tree],
    own: [task, workspace, commit, patches, untracked, folder, is_in_history, snapshot, purpose],
});

impl Body for Checkpoint {
    const KIND: Kind = Kind::Checkpoint;

    fn key(&self) -> Option<String> {
        Some(self.workspace.to_string_lossy().into())
    }
}

/// Reads which files the checkpoint in `dir` holds in the history of working trees.
pub(super) fn saved_work(dir: &Path) -> Result<Vec<Uncommitted>> {
    let json = fs::read(dir.join(SAVED_WORK)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    json.with_context(|| format!("this checkpoint's files are gone from {}", dir.display()))
}

/// Lists the files in the checkpoint's folder, and protects their contents.
pub(super) fn hold_work(dir: &Path, saved: &[Uncommitted]) -> Result<()> {
    files::create_private_dir(dir)?;
    tree::hold(dir, "contents", saved.iter().flat_map(|work| &work.files).flat_map(Versions::contents))?;
    files::replace(&dir.join(SAVED_WORK), files::PRIVATE, &serde_json::to_vec(saved)?)
}

impl Work<'_> {
    pub fn checkpoint_dir(&self, checkpoint: &Checkpoint) -> PathBuf {
        self.memory.caller.home.snapshots().join(&checkpoint.folder)
    }

    pub fn patch_path(&self, checkpoint: &Checkpoint, kind: PatchKind) -> PathBuf {
        kind.path_in(&self.checkpoint_dir(checkpoint))
    }

    /// Gives what is staged or unstaged in a checkpoint as a patch. `flags` are those of `git diff`.
    pub fn patch(&self, checkpoint: &Checkpoint, kind: PatchKind, flags: &[&str]) -> Result<Vec<u8>> {
        if !checkpoint.is_in_history {
            return Ok(fs::read(self.patch_path(checkpoint, kind)).unwrap_or_default());
        }
        let history = History::of(&self.memory.caller.home, &self.memory.caller.checkout());
        history.patch(&saved_work(&self.checkpoint_dir(checkpoint))?, kind == PatchKind::Staged, flags)
    }

    /// Lists the checkpoint's patches, and first writes them into its folder for a caller that reads them as files.
    pub fn patch_files(&self, checkpoint: &Checkpoint) -> Vec<Patch> {
        let write = |kind: PatchKind| {
            let path = self.patch_path(checkpoint, kind);
            if !path.exists() && checkpoint.is_in_history {
                files::replace(&path, files::PRIVATE, &self.patch(checkpoint, kind, &["--binary"]).ok()?)
                    .ok()?;
            }
            Some(Patch { kind, bytes: path.metadata().ok()?.len() }).filter(|patch| patch.bytes > 0)
        };
        [PatchKind::Unstaged, PatchKind::Staged].into_iter().filter_map(write).collect()
    }

    /// Saves the working tree, and only reads the repository. A handoff's is stored even if its files cannot be saved.
    pub fn checkpoint(&self, checkout: &Project, draft: CheckpointDraft) -> Result<Record<Checkpoint>> {
        let caller = &self.memory.caller;
        let history = History::of(&caller.home, &checkout.within(SAVING_TIME)).within(SAVING_TIME);
        let project = self.memory.project_of(checkout)?;
        ensure!(
            draft.note.as_ref().is_none_or(|note| note.len() <= crate::limits::MEMORY_BYTES),
            "a note is at most 1 MiB"
        );

        let title = draft
            .title
            .or(draft.note.clone())
            .filter(|title| !title.trim().is_empty())
            .unwrap_or("snapshot".into());

        let mut checkpoint = Checkpoint {
            title: excerpt::line(&caller.redactor.text(&title), 200),
            note: draft.note,
            author: draft.author,
            task: draft.task,
            workspace: checkout.root.clone(),
            branch: checkout.head().branch,
            commit: checkout.commit(),
            folder: digest::uuid(),
            purpose: Some(draft.purpose),
            ..Checkpoint::default()
        };

        let dir = self.checkpoint_dir(&checkpoint);
        let discard = || {
            let _ = fs::remove_dir_all(&dir);
            tree::sweep(&caller.home, &caller.config.storage, DISCARDING_TIME)
                .or_log("freeing a checkpoint's room");
        };
        let mut saved = checkpoint.clone();
        match self.save_files(&history, &mut saved).inspect_err(|_| discard()) {
            Ok(()) => checkpoint = saved,
            Err(error) if draft.purpose == Purpose::Handoff => {
                checkpoint.unsaved = Some(excerpt::line(&format!("{error:#}"), 200));
            }
            Err(error) => return Err(error.context("the files could not be saved")),
        }
        let stored = self.memory.store.write(|db| {
            if let Some(task) = draft.task {
                db.require::<Task>(task)?;
            }
            db.insert(global_id("snap", &checkpoint.title), db.place_now(project)?, checkpoint)
        });
        stored.inspect_err(|_| discard())
    }

    fn save_files(&self, history: &History, checkpoint: &mut Checkpoint) -> Result<()> {
        let (_shared, dir) = (history.share()?, self.checkpoint_dir(checkpoint));
        if history.checkout().is_git() {
            let changes = history.checkout().status()?;
            let saving = history.save(self.memory.caller.config.storage.untracked_file_bytes())?;
            hold_work(&dir, &saving.repositories)?;

            let saved = || {
                saving.repositories.iter().flat_map(|work| work.files.iter().map(move |file| (work, file)))
            };
            let names =
                saved().map(|(work, file)| work.folder.join(&file.path).to_string_lossy().into_owned());
            let mut seen = HashSet::new();
            checkpoint.changed_files = changes
                .iter()
                .map(Change::name)
                .chain(names)
                .filter(|name| seen.insert(name.clone()))
                .take(5000)
                .collect();
            checkpoint.conflicts =
                changes.iter().filter(|change| change.is_conflict()).map(Change::name).collect();
            checkpoint.untracked = saved().filter(|(_, file)| file.is_untracked).count();
            (checkpoint.skipped, checkpoint.is_in_history) = (saving.skipped, true);
        }
        if let Ok(snapshot) = history.clone().within(NAMING_TIME).unmarked_snapshot() {
            files::create_private_dir(&dir)?;
            tree::hold(&dir, "tree", [snapshot.tree.clone()])?;
            checkpoint.snapshot = Some(snapshot.tree);
        }
        Ok(())
    }

    /// Lists the folders of all checkpoints, whether the database knows them or not.
    pub fn checkpoint_folders(&self) -> Result<Vec<PathBuf>> {
        saved_files::folders(&self.memory.caller.home)
    }

    /// Those of every project.
    pub fn all_checkpoints(&self) -> Result<Vec<Record<Checkpoint>>> {
        self.memory.store.read(|db| db.select(Select::After(0), usize::MAX))
    }

    /// The folders that no record leads to, as a restored database leaves those of later checkpoints.
    pub fn stray_checkpoints(&self) -> Result<Vec<PathBuf>> {
        let mut folders = self.checkpoint_folders()?;
        let known: HashSet<PathBuf> =
            self.all_checkpoints()?.iter().map(|record| self.checkpoint_dir(&record.body)).collect();
        folders.retain(|dir| !known.contains(dir));
        Ok(folders)
    }

    /// Deletes these and the contents that no other holds. Says how many bytes that has freed.
    pub fn delete_checkpoints(&self, ids: &[Id]) -> Result<u64> {
        let mut freed = 0;
        for id in ids {
            let record: Record<Checkpoint> = self.memory.store.read(|db| db.require(*id))?;
            // The files go first, so that none is left that no record leads to.
            let dir = self.checkpoint_dir(&record.body);
            if !record.body.folder.is_empty() && dir.exists() {
                freed += saved_files::own_bytes(&dir);
                fs::remove_dir_all(&dir).with_context(|| format!("cannot remove {}", dir.display()))?;
            }
        }
        // On a full disk, this makes the room that deleting the records needs.
        let caller = &self.memory.caller;
        freed += saved_files::collect(&caller.home)?;
        freed += tree::sweep(&caller.home, &caller.config.storage, DELETING_TIME)
            .or_log("freeing a checkpoint's room")
            .unwrap_or(0);
        ids.iter().try_for_each(|id| self.memory.store.write(|db| db.delete(*id).map(drop)))?;
        Ok(freed)
    }

    /// The one that is named, or else the latest of this working tree, or else of the project.
    pub fn find_checkpoint(&self, reference: Option<&str>) -> Result<Option<Record<Checkpoint>>> {
        if let Some(reference) = reference {
            return self.memory.read_record(reference, Kind::Checkpoint, |db, id| db.require(id).map(Some));
        }
        let project = self.memory.project()?;
        let root = self.memory.caller.checkout().root;
        self.memory.store.read(|db| {
            db.newest(Select::Key(project, &root.to_string_lossy()))?
                .map_or_else(|| db.newest(Select::All(project)), |own| Ok(Some(own)))
        })
    }

    /// The task's own latest checkpoint, or else the working tree's.
    pub fn checkpoint_for(&self, task: Option<&Record<Task>>) -> Result<Option<Record<Checkpoint>>> {
        self.own_or(task, self.find_checkpoint(None)?)
    }

    /// Gives the task's own latest checkpoint, or else that of `tree`, or else that of a working tree that is gone.
    pub(super) fn checkpoint_in(
        &self,
        tree: &Project,
        task: Option<&Record<Task>>,
    ) -> Result<Option<Record<Checkpoint>>> {
        let project = self.memory.project()?;
        let latest = self.memory.store.read(|db| {
            if let Some(own) = db.newest::<Checkpoint>(Select::Key(project, &tree.root.to_string_lossy()))? {
                return Ok(Some(own));
            }
            let any = db.newest::<Checkpoint>(Select::All(project))?;
            Ok(any.filter(|saved| !is_other_worktree(&saved.body.workspace, tree)))
        })?;
        self.own_or(task, latest)
    }

    /// Gives the task's own latest checkpoint, unless `latest` is later and belongs to no task.
    fn own_or(
        &self,
        task: Option<&Record<Task>>,
        latest: Option<Record<Checkpoint>>,
    ) -> Result<Option<Record<Checkpoint>>> {
        let Some(task) = task else { return Ok(latest) };
        let recent: Vec<Record<Checkpoint>> = self.memory.newest(task.project, 50, |_| true)?;
        let own = recent.into_iter().find(|checkpoint| checkpoint.body.task == Some(task.id));
        let unassigned = latest.filter(|latest| latest.body.task.is_none() && latest.project == task.project);
        Ok(own.into_iter().chain(unassigned).max_by_key(|checkpoint| checkpoint.id))
    }
}
