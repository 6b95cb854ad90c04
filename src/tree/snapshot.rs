//! Brings a working tree's index in the store up to date, and names the tree that results.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::changes::parse_listing;
use super::listing::Listing;
use super::{History, ObjectId};
use crate::faults::OrLog;
use crate::project::Timeout;
use crate::{files, home, limits};

/// This hidden command finishes a snapshot for which a caller has had no time.
pub const WARM_COMMAND: &str = "read-tree";
const WARM_TIME: Duration = Duration::from_secs(3 * 60);
/// Of more changed files than this, those that the last commit holds are not copied.
const FEW_FILES: usize = 100;

/// A working tree at one moment.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub tree: ObjectId,
    /// The permissions of the files that differ in them from what their folder suggests, such as a private key.
    pub permissions: BTreeMap<String, u32>,
}

/// What is remembered of a working tree beside its index.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    #[serde(with = "super::any_path")]
    root: PathBuf,
    /// The sizes and times of the user's index and settings, as they were when the next two were read.
    stamp: String,
    ignore: Vec<OsString>,
    /// The files that the user's git tracks although it ignores them, each with whether it exists.
    forced: BTreeMap<String, bool>,
    permissions: BTreeMap<String, u32>,
}

/// Gives the working tree whose index and notes are in `folder`.
pub(super) fn worktree_of(folder: &Path) -> Option<PathBuf> {
    Some(serde_json::from_slice::<Notes>(&fs::read(folder.join("notes.json")).ok()?).ok()?.root)
}

/// Says whether a file of that name holds a project's variables, and so most likely secrets. A template does not.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_template =
        [".example", ".sample", ".template", ".dist"].iter().any(|ending| name.ends_with(ending));
    (name.starts_with(".env") || name.ends_with(".env")) && !is_template
}

pub(super) fn zero_ended<'a>(prefix: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\0"])
        .flatten()
        .copied()
        .collect()
}

impl History {
    /// Names the working tree as it is now, and saves what has changed in it. If that takes too long, the error is a
    /// [`Timeout`], and a process of its own goes on so that the next snapshot is quick.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.take_in_time(true)
    }

    /// Takes a snapshot that the next sweep may remove, for a caller that holds it by itself.
    pub fn unmarked_snapshot(&self) -> Result<Snapshot> {
        self.take_in_time(false)
    }

    fn take_in_time(&self, is_marked: bool) -> Result<Snapshot> {
        let holds_home = home::user_home().is_ok_and(|home| home.starts_with(self.root()));
        ensure!(self.checkout.is_git() || !holds_home, "the home folder is no project");
        let _shared = self.share()?;
        let warming = files::append_private(&self.folder().join("warming"))?;
        ensure!(!matches!(warming.try_lock_shared(), Err(TryLockError::WouldBlock)), Timeout::Slow);
        warming.unlock()?;

        self.take(is_marked).inspect_err(|error| {
            if error.is::<Timeout>() && warming.try_lock().is_ok() {
                // The process holds the lock as its input, for as long as it lives.
                self.start(WARM_COMMAND, warming.into()).or_log("reading a working tree in the background");
            }
        })
    }

    /// Does the work of [`WARM_COMMAND`].
    pub fn warm(self) -> Result<()> {
        self.within(WARM_TIME).take(true).map(drop)
    }

    /// Works on another name of the index, so that snapshots at the same time, and one that is cut off, harm nothing.
    fn take(&self, is_marked: bool) -> Result<Snapshot> {
        let (folder, (_shared, scratch)) = (self.folder(), self.scratch()?);
        let (kept, index) = (folder.join("index"), scratch.path().join("index"));
        let is_first = fs::hard_link(&kept, &index).is_err();
        let stored = fs::read(folder.join("notes.json")).ok().filter(|_| !is_first);
        let before: Notes = stored.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let mut notes = Notes { root: self.root().into(), ..before.clone() };

        let stamp = self.checkout.stamp_of_index();
        let has_new_rules = stamp != notes.stamp;
        if has_new_rules {
            (notes.stamp, notes.ignore) = (stamp, self.ignore_flags());
        }
        let mut listing = self.list(&index, &notes.ignore)?;
        ensure!(
            self.checkout.is_git() || listing.touched.len() <= limits::FILES_OUTSIDE_GIT,
            "a folder outside git is known only up to {} files",
            limits::FILES_OUTSIDE_GIT
        );
        let has_new_rules = has_new_rules
            || listing.touched.iter().chain(&listing.gone).any(|file| file.ends_with(".gitignore"));
        if has_new_rules && self.checkout.is_git() {
            let forced = Self::ignored_but_tracked(self.theirs(), &["--exclude-standard".into()])?;
            notes.forced = forced.iter().map(|file| (file.to_string_lossy().into(), false)).collect();
        }
        for (file, existed) in &mut notes.forced {
            let exists = self.root().join(file).symlink_metadata().is_ok();
            listing.touched.extend((exists && !*existed).then(|| file.into()));
            *existed = exists;
        }

        let (files, has_inner) = self.look_at(&mut listing)?;
        self.remove(&index, &listing.gone)?;
        let saved_bytes = self.add(&index, &files)?;
        if (has_new_rules && !is_first) || has_inner {
            let mut ignored = Self::ignored_but_tracked(self.work(&index), &notes.ignore)?;
            ignored.retain(|file| !notes.forced.contains_key(&*file.to_string_lossy()));
            self.remove(&index, &ignored)?;
        }
        self.note_permissions(&mut notes.permissions, &files, &listing.gone);

        let tree: ObjectId = self.work(&index).args(["write-tree", "--missing-ok"]).text()?.try_into()?;
        if index.exists() {
            fs::rename(&index, kept)?;
        }
        if notes != before {
            files::replace(&folder.join("notes.json"), files::PRIVATE, &serde_json::to_vec(&notes)?)?;
        }
        if is_marked {
            self.mark([tree.clone()])?;
            self.sweep_if_due(saved_bytes).or_log("sweeping old snapshots");
        }
        Ok(Snapshot { tree, permissions: notes.permissions })
    }

    /// Gives the touched files that can be read, and says whether a repository inside was among them. The rest are gone.
    fn look_at(&self, listing: &mut Listing) -> Result<(BTreeMap<PathBuf, Metadata>, bool)> {
        let (mut files, mut has_inner) = (BTreeMap::new(), false);
        while let Some(file) = listing.touched.pop_first() {
            ensure!(!self.time_left().is_zero(), Timeout::Slow);
            let full = self.root().join(&file);
            match full.symlink_metadata() {
                Ok(meta) if meta.is_symlink() || (meta.is_file() && File::open(&full).is_ok()) => {
                    files.insert(file, meta);
                }
                Ok(meta) if meta.is_dir() => {
                    let inside = self.files_inside(&file)?;
                    has_inner |= !inside.is_empty();
                    listing.touched.extend(inside);
                }
                _ => drop(listing.gone.insert(file)),
            }
        }
        Ok((files, has_inner))
    }

    fn remove(&self, index: &Path, files: &BTreeSet<PathBuf>) -> Result<()> {
        let lines = zero_ended(&format!("0 {}\t", "0".repeat(40)), files);
        self.update_index(index, &["--index-info"], &lines)
    }

    pub(super) fn update_index(&self, index: &Path, flags: &[&str], input: &[u8]) -> Result<()> {
        if input.is_empty() {
            return Ok(());
        }
        let git = self.work(index).args(["update-index", "--add", "--remove", "--replace", "-z"]).args(flags);
        git.input(self.input(input)?).run().map(drop)
    }

    /// Puts the files into the index, and saves the smallest of them as far as the limits allow. Gives their bytes.
    fn add(&self, index: &Path, files: &BTreeMap<PathBuf, Metadata>) -> Result<u64> {
        let hash = |files: Vec<&PathBuf>| {
            self.update_index(index, &["--info-only", "--stdin"], &zero_ended("", files))
        };
        let mut wanted: Vec<&PathBuf> = files.keys().collect();
        let commit = (files.len() > FEW_FILES).then(|| self.checkout.commit()).flatten();
        if let Some(commit) = &commit {
            hash(wanted.clone())?;
            let (own, committed) = (
                parse_listing(&self.work(index).args(["ls-files", "-z", "--stage"]).run()?, 1),
                self.committed(commit)?,
            );
            wanted.retain(|file| own.get(*file) != committed.get(*file));
            // git would not read a file again whose entry is up to date.
            self.remove(index, &wanted.iter().copied().cloned().collect())?;
        }

        wanted.sort_by_key(|file| files[*file].len());
        let (mut room, mut count) = (limits::SNAPSHOT_BYTES, 0);
        let (saved, others): (Vec<&PathBuf>, _) = wanted.into_iter().partition(|file| {
            let bytes = files[*file].len();
            let fits = bytes <= room.min(limits::SNAPSHOT_FILE_BYTES)
                && count < limits::SNAPSHOT_FILES
                && !is_env_file(file);
            if fits {
                (room, count) = (room - bytes, count + 1);
            }
            fits
        });
        hash(others)?;
        self.update_index(index, &["--stdin"], &zero_ended("", saved))?;
        Ok(limits::SNAPSHOT_BYTES - room)
    }

    fn note_permissions(
        &self,
        unusual: &mut BTreeMap<String, u32>,
        files: &BTreeMap<PathBuf, Metadata>,
        gone: &BTreeSet<PathBuf>,
    ) {
        let usual = self.root().metadata().map_or(0o755, |meta| meta.mode() & 0o777);
        for file in gone.iter().chain(files.keys()) {
            unusual.remove(&*file.to_string_lossy());
        }
        let own =
            files.iter().filter(|(_, meta)| meta.is_file()).map(|(file, meta)| (file, meta.mode() & 0o777));
        let is_unusual = |(_, bits): &(&PathBuf, u32)| ![usual, usual & 0o666, 0o644, 0o755].contains(bits);
        unusual.extend(own.filter(is_unusual).map(|(file, bits)| (file.to_string_lossy().into(), bits)));
    }
}
