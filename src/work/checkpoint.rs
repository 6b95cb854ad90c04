//! Work in progress, saved outside the repository and brought back on request.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Task, Work};
use crate::memory::global_id;
use crate::memory::model::{Author, redact_all};
use crate::project::{Change, Project, TreeState, fingerprint};
use crate::redact::Redactor;
use crate::store::{Body, Id, Kind, Place, Record, Select};
use crate::{clock, digest, excerpt, files};

const UNTRACKED: &str = "untracked";
/// All untracked files together may take this many times the limit for one.
const UNTRACKED_TOTAL: u64 = 64;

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
    pub patches: Vec<Patch>,
    /// How many untracked files are saved, and those that were too large or unreadable.
    pub untracked: usize,
    pub skipped: Vec<String>,
    /// Its folder under `snapshots/`.
    pub folder: String,
    /// Unknown for a checkpoint that was imported.
    pub tree: Option<TreeState>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch {
    /// `unstaged` or `staged`.
    pub kind: String,
    pub bytes: u64,
}

#[derive(Default)]
pub struct CheckpointDraft {
    pub title: Option<String>,
    pub note: Option<String>,
    pub task: Option<Id>,
    pub author: Author,
}

impl Body for Checkpoint {
    const KIND: Kind = Kind::Checkpoint;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(redactor, self.note.iter_mut().chain([&mut self.title]).chain(self.author.texts()));
    }

    fn key(&self) -> Option<String> {
        Some(self.workspace.to_string_lossy().into())
    }
}

impl Work<'_> {
    pub fn checkpoint_dir(&self, checkpoint: &Checkpoint) -> PathBuf {
        self.memory.caller.home.snapshots().join(&checkpoint.folder)
    }

    pub fn patch_path(&self, checkpoint: &Checkpoint, kind: &str) -> PathBuf {
        self.checkpoint_dir(checkpoint).join(format!("{kind}.patch"))
    }

    /// Changes nothing in the repository: git only reads, and the files are copied.
    pub fn checkpoint(&self, checkout: &Project, draft: CheckpointDraft) -> Result<Record<Checkpoint>> {
        let (caller, project) = (&self.memory.caller, self.memory.project_of(checkout)?);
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
            tree: Some(checkout.tree()?),
            ..Checkpoint::default()
        };
        let dir = self.checkpoint_dir(&checkpoint);
        let saved =
            checkout.is_git().then(|| self.save_files(checkout, &mut checkpoint)).transpose().and_then(
                |_| {
                    self.memory.store.write(|db| {
                        draft.task.map(|task| db.require::<Task>(task)).transpose()?;
                        db.insert(
                            global_id("snap", &checkpoint.title),
                            Place { project, session: None, at: clock::now_ms() },
                            checkpoint,
                        )
                    })
                },
            );
        saved.inspect_err(|_| drop(fs::remove_dir_all(dir)))
    }

    fn save_files(&self, checkout: &Project, checkpoint: &mut Checkpoint) -> Result<()> {
        let (changes, base, dir) = (
            checkout.status()?,
            checkout.base(checkpoint.commit.as_deref())?,
            self.checkpoint_dir(checkpoint),
        );
        checkpoint.changed_files = changes.iter().take(5000).map(Change::name).collect();
        checkpoint.changed_files.dedup();
        checkpoint.conflicts =
            changes.iter().filter(|change| change.is_conflict()).map(Change::name).collect();
        // An index with a conflict is no patch, so then the working tree is saved as it stands.
        let diffs = match checkpoint.conflicts.is_empty() {
            true => vec![
                ("unstaged", vec!["diff-files"]),
                ("staged", vec!["diff-index", "--cached", "--ita-invisible-in-index", &base]),
            ],
            false => vec![("unstaged", vec!["diff-index", &base])],
        };
        for (kind, command) in diffs {
            let patch = checkout.git(command.into_iter().chain([
                "-p",
                "--binary",
                "--no-ext-diff",
                "--ignore-submodules",
                "--",
            ]))?;
            if !patch.is_empty() {
                files::create_private_dir(&dir)?;
                files::replace(&self.patch_path(checkpoint, kind), files::PRIVATE, &patch)?;
                checkpoint.patches.push(Patch { kind: kind.into(), bytes: patch.len() as u64 });
            }
        }
        let limit = self.memory.caller.config.storage.untracked_file_bytes();
        let mut room = limit.saturating_mul(UNTRACKED_TOTAL);
        for change in changes.iter().filter(|change| change.is_untracked()) {
            let source = checkout.root.join(&change.path);
            let fits = fs::symlink_metadata(&source)
                .ok()
                .filter(|meta| !meta.is_dir() && meta.len() <= limit.min(room))
                .filter(|meta| meta.is_symlink() || (meta.is_file() && fs::File::open(&source).is_ok()));
            let Some(meta) = fits.filter(|_| !source.starts_with(self.memory.caller.home.path())) else {
                checkpoint.skipped.push(change.name());
                continue;
            };
            let target = dir.join(UNTRACKED).join(&change.path);
            files::create_private_dir(target.parent().unwrap_or(&dir))?;
            copy(&source, &target, 0o700)
                .with_context(|| format!("cannot save {}", change.path.display()))?;
            (room, checkpoint.untracked) = (room - meta.len(), checkpoint.untracked + 1);
        }
        Ok(())
    }

    /// The one that is named, or else the latest of this working tree, or else of the project.
    pub fn find_checkpoint(&self, reference: Option<&str>) -> Result<Option<Record<Checkpoint>>> {
        if let Some(reference) = reference {
            return self.memory.look(reference, Kind::Checkpoint, |db, id| db.require(id).map(Some));
        }
        let (project, root) = (self.memory.project()?, self.memory.caller.checkout().root);
        self.memory.store.read(|db| {
            db.newest(Select::Key(project, &root.to_string_lossy()))?
                .map_or_else(|| db.newest(Select::All(project)), |own| Ok(Some(own)))
        })
    }

    /// Puts a checkpoint's changes into the working tree, all of them or none.
    pub fn restore(&self, checkpoint: &Checkpoint) -> Result<()> {
        let checkout = self.memory.caller.checkout();
        ensure!(
            checkout.is_git(),
            "this is not a git repository, and only there does a checkpoint hold files"
        );
        let dirty: Vec<String> =
            checkout.status()?.iter().filter(|change| !change.is_untracked()).map(Change::name).collect();
        ensure!(
            dirty.is_empty(),
            "restoring would overwrite work in {}; commit or stash it first",
            excerpt::line(&dirty.join(", "), 300)
        );
        let present = |kind: &&str| checkpoint.patches.iter().any(|patch| patch.kind == *kind);
        let patches: Vec<(&str, PathBuf)> = ["staged", "unstaged"]
            .into_iter()
            .filter(present)
            .map(|kind| (kind, self.patch_path(checkpoint, kind)))
            .collect();
        let patched = match patches.is_empty() {
            true => HashSet::new(),
            false => self.try_patches(&checkout, checkpoint, &patches)?,
        };
        let missing = self.missing_files(&checkout, checkpoint, &patched)?;
        if !patches.is_empty() {
            checkout.git(["update-index", "-q", "--refresh"])?;
        }
        patches.iter().try_for_each(|(kind, path)| {
            apply(&checkout, if *kind == "staged" { &["--index"] } else { &[] }, path).map(drop)
        })?;
        missing.iter().try_for_each(|(source, target)| {
            target
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| copy(source, target, 0o755))
                .with_context(|| format!("cannot write {}", target.display()))
        })
    }

    /// Checks that the patches apply, and returns the files that they touch.
    fn try_patches(
        &self,
        checkout: &Project,
        checkpoint: &Checkpoint,
        patches: &[(&str, PathBuf)],
    ) -> Result<HashSet<PathBuf>> {
        // The second patch builds on the first, so they are tried as one.
        let both = tempfile::NamedTempFile::new_in(self.checkpoint_dir(checkpoint))
            .context("this checkpoint's files are gone")?;
        fs::write(
            &both,
            patches.iter().map(|(_, path)| fs::read(path)).collect::<Result<Vec<_>, _>>()?.concat(),
        )?;
        let origin = checkpoint.commit.as_ref().filter(|commit| checkout.commit().as_ref() != Some(commit));
        let advice = origin
            .map(|commit| format!("; it was taken at commit {commit}, so check that out first"))
            .unwrap_or_default();
        let listing = apply(checkout, &["--check", "--numstat", "-z"], both.path()).with_context(|| {
            format!("the checkpoint does not fit this working tree, and nothing was changed{advice}")
        })?;
        let names =
            listing.split(|byte| *byte == 0).filter_map(|row| row.splitn(3, |byte| *byte == b'\t').nth(2));
        Ok(names.map(|name| checkout.root.join(OsStr::from_bytes(name))).collect())
    }

    /// The saved untracked files that have to be copied, and where to. Nothing may be in their way
    /// but what the patches delete.
    fn missing_files(
        &self,
        checkout: &Project,
        checkpoint: &Checkpoint,
        patched: &HashSet<PathBuf>,
    ) -> Result<Vec<(PathBuf, PathBuf)>> {
        let (saved, mut missing) = (self.checkpoint_dir(checkpoint).join(UNTRACKED), Vec::new());
        let kept = files_under(&saved);
        ensure!(
            kept.len() == checkpoint.untracked,
            "this checkpoint's files are gone from {}",
            saved.display()
        );
        let is_emptied = |dir: &Path| {
            let files = files_under(dir);
            !files.is_empty() && files.iter().all(|file| patched.contains(file))
        };
        for source in kept {
            let target = checkout.root.join(source.strip_prefix(&saved)?);
            let mut folders = target.ancestors().skip(1).take_while(|dir| *dir != checkout.root);
            let obstacle = folders.find(|dir| dir.symlink_metadata().is_ok_and(|meta| !meta.is_dir()));
            let free = match (obstacle, fs::symlink_metadata(&target)) {
                (Some(obstacle), _) => patched.contains(obstacle),
                (None, Err(_)) => true,
                (None, Ok(meta)) if meta.is_dir() => is_emptied(&target),
                (None, Ok(_)) if patched.contains(&target) => true,
                (None, Ok(_)) if fingerprint(&source) == fingerprint(&target) => continue,
                (None, Ok(_)) => false,
            };
            ensure!(
                free,
                "restoring would overwrite {}; move it away first",
                obstacle.unwrap_or(&target).display()
            );
            missing.push((source, target));
        }
        Ok(missing)
    }
}

fn apply(checkout: &Project, options: &[&str], patch: &Path) -> Result<Vec<u8>> {
    checkout.git(
        ["apply", "--whitespace=nowarn"].iter().chain(options).map(OsStr::new).chain([patch.as_os_str()]),
    )
}

/// Copies a file or a link. `mode` is what it gets if it is executable, and less the execute bits otherwise.
fn copy(source: &Path, target: &Path, mode: u32) -> std::io::Result<()> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    if let Ok(link) = fs::read_link(source) {
        return std::os::unix::fs::symlink(link, target);
    }
    let mut input = fs::File::open(source)?;
    let mode = if input.metadata()?.permissions().mode() & 0o100 == 0 { mode & 0o666 } else { mode };
    std::io::copy(&mut input, &mut fs::File::options().write(true).create_new(true).mode(mode).open(target)?)
        .map(drop)
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|meta| meta.is_dir());
    files::entries(dir)
        .flat_map(|path| if is_folder(&path) { files_under(&path) } else { vec![path] })
        .collect()
}
