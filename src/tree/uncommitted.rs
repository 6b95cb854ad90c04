//! The uncommitted work of a repository and its submodules, saved so that it needs nothing of theirs.
//!
//! Each changed file is listed in three versions. The committed version lets a change be carried to another
//! commit, and a purge can swap any of the three for a masked one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::{fields, index_lines, parse_listing, path};
use super::put::obstacle;
use super::snapshot::zero_ended;
use super::{Entry, History, Mode, ObjectId};
use crate::limits;
use crate::project::Project;

/// All untracked files together may take this many times the limit for one.
const UNTRACKED_TOTAL: u64 = 64;

/// One path, as the commit, the index and the working tree have it. Only the last has the file's own bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Versions {
    /// The path leads from the top of its own repository.
    #[serde(with = "super::any_path")]
    pub path: PathBuf,
    pub committed: Option<Entry>,
    pub staged: Option<Entry>,
    pub work: Option<Entry>,
    pub permissions: Option<u32>,
    pub is_untracked: bool,
}

impl Versions {
    pub fn contents(&self) -> impl Iterator<Item = ObjectId> {
        let entries = [&self.committed, &self.staged, &self.work].into_iter().flatten();
        entries.filter(|entry| entry.mode != Mode::Submodule).map(|entry| entry.content.clone())
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        [&mut self.committed, &mut self.staged, &mut self.work].into_iter().flatten()
    }
}

/// The uncommitted work of one repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uncommitted {
    /// This leads to a submodule, and is empty for the repository at the top.
    #[serde(with = "super::any_path")]
    pub folder: PathBuf,
    pub commit: Option<String>,
    pub files: Vec<Versions>,
}

/// What has been saved so far, and the room that is left.
pub struct Saving {
    pub repositories: Vec<Uncommitted>,
    /// These were too large or could not be read.
    pub skipped: Vec<String>,
    untracked: Room,
    tracked: Room,
}

struct Room {
    each: u64,
    left: u64,
}

impl Room {
    fn takes(&mut self, bytes: u64) -> bool {
        let fits = bytes <= self.each.min(self.left);
        self.left -= if fits { bytes } else { 0 };
        fits
    }
}

impl History {
    /// Gives the history of the submodule at `folder`, with the same deadline, if it is checked out.
    pub fn inside(&self, folder: &Path) -> Option<Self> {
        if folder.as_os_str().is_empty() {
            return Some(self.clone());
        }
        let inner = Project::of(&self.root().join(folder)).within(self.time_left());
        (inner.is_git() && inner.root == self.root().join(folder))
            .then(|| Self { checkout: inner, ..self.clone() })
    }

    pub fn checkout(&self) -> &Project {
        &self.checkout
    }

    /// Saves all that is uncommitted, with untracked files of at most `most` bytes. The caller has to [`Self::share`] the
    /// store until it holds the contents.
    pub fn save(&self, most: u64) -> Result<Saving> {
        let mut saving = Saving {
            repositories: Vec::new(),
            skipped: Vec::new(),
            untracked: Room { each: most, left: most.saturating_mul(UNTRACKED_TOTAL) },
            tracked: Room { each: limits::CHECKPOINT_FILE_BYTES, left: limits::CHECKPOINT_BYTES },
        };
        self.save_repository(Path::new(""), &mut saving).map(|()| saving)
    }

    fn save_repository(&self, folder: &Path, saving: &mut Saving) -> Result<()> {
        let (status, commit) = (self.checkout.status()?, self.checkout.commit());
        let committed = self.committed(&self.checkout.base(commit.as_deref())?)?;
        let staged: BTreeMap<_, _> =
            self.staged()?.into_iter().map(|change| (change.path, change.new)).collect();
        let (submodules, overlooked) = self.unlisted(&committed)?;
        let mut paths: BTreeMap<PathBuf, bool> =
            overlooked.into_iter().chain(staged.keys().cloned()).map(|path| (path, false)).collect();
        for change in &status {
            *paths.entry(change.path.clone()).or_default() |= change.is_untracked();
        }

        let (mut files, mut present) = (Vec::new(), Vec::new());
        for (path, is_untracked) in paths {
            let (full, committed) = (self.root().join(&path), committed.get(&path).cloned());
            let meta = full.symlink_metadata().ok().filter(|_| obstacle(self.root(), &path).is_none());
            let meta = meta.filter(|meta| is_untracked || !meta.is_dir());
            let room = if is_untracked { &mut saving.untracked } else { &mut saving.tracked };
            let is_saved = meta.as_ref().is_none_or(|meta| {
                (meta.is_symlink() || (meta.is_file() && File::open(&full).is_ok()))
                    && !full.starts_with(self.home.path())
                    && room.takes(meta.len())
            });
            if !is_saved {
                saving.skipped.push(folder.join(path).to_string_lossy().into());
                continue;
            }
            present.extend(meta.is_some().then(|| path.clone()));
            files.push(Versions {
                staged: staged.get(&path).cloned().unwrap_or(committed.clone()),
                permissions: meta.filter(|meta| meta.is_file()).map(|meta| meta.mode() & 0o777),
                path,
                committed,
                work: None,
                is_untracked,
            });
        }
        let mut own = self.own_entries(&present, &["--stdin"])?;
        files.iter_mut().for_each(|file| file.work = own.remove(&file.path));
        files.retain(|file| !submodules.contains(&file.path) || file.staged != file.committed);

        let old = files.iter().flat_map(Versions::contents).collect();
        let mut lacking = self.copy_all(&mut files, old, limits::SNAPSHOT_FILE_BYTES)?;
        let new = files.iter().filter(|file| file.staged != file.committed).flat_map(|file| &file.staged);
        let large = new.map(|entry| entry.content.clone()).filter(|id| lacking.contains(id)).collect();
        lacking = self.copy_all(&mut files, large, limits::CHECKPOINT_FILE_BYTES)?;
        for file in &mut files {
            if file.staged.as_ref().is_some_and(|entry| lacking.contains(&entry.content)) {
                saving.skipped.push(format!("what is staged of {}", folder.join(&file.path).display()));
                file.staged = file.committed.clone();
            }
        }
        if !files.is_empty() {
            saving.repositories.push(Uncommitted { folder: folder.into(), commit, files });
        }

        for (path, inner) in submodules.iter().filter_map(|path| Some((path, self.inside(path)?))) {
            if inner.checkout.commit() != committed.get(path).map(|entry| entry.content.to_string()) {
                saving.skipped.push(format!("the commits of {}", folder.join(path).display()));
            }
            inner.save_repository(&folder.join(path), saving)?;
        }
        Ok(())
    }

    /// Lists what `git status` does not look into: the submodules, and the changed files that git is told to overlook.
    fn unlisted(&self, committed: &BTreeMap<PathBuf, Entry>) -> Result<(BTreeSet<PathBuf>, Vec<PathBuf>)> {
        let (mut submodules, mut present, mut overlooked) = (BTreeSet::new(), Vec::new(), Vec::new());
        for line in fields(&self.theirs().args(["ls-files", "-z", "--stage", "-v"]).run()?) {
            let Some(tab) = memchr::memchr(b'\t', line) else { continue };
            let (tag, file) = (line[0], path(&line[tab + 1..]));
            let is_sparse = tag.eq_ignore_ascii_case(&b'S');
            if line[1..].starts_with(b" 160000") {
                submodules.insert(file);
            } else if is_sparse || tag.is_ascii_lowercase() {
                match self.root().join(&file).symlink_metadata() {
                    Ok(meta) if !meta.is_dir() && obstacle(self.root(), &file).is_none() => {
                        present.push(file)
                    }
                    // A sparse checkout leaves files out on purpose.
                    _ => overlooked.extend((!is_sparse).then_some(file)),
                }
            }
        }
        let own = self.own_entries(&present, &["--info-only", "--stdin"])?;
        overlooked.extend(present.into_iter().filter(|file| own.get(file) != committed.get(file)));
        Ok((submodules, overlooked))
    }

    /// Hashes files as they are, and saves them unless `flags` say otherwise.
    fn own_entries(&self, files: &[PathBuf], flags: &[&str]) -> Result<BTreeMap<PathBuf, Entry>> {
        if files.is_empty() {
            return Ok(BTreeMap::new());
        }
        let (_shared, scratch) = self.scratch()?;
        let index = scratch.path().join("index");
        self.update_index(&index, flags, &zero_ended("", files))?;
        Ok(parse_listing(&self.work(&index).args(["ls-files", "-z", "--stage"]).run()?, 1))
    }

    /// Copies contents into the store, and gives those that it still lacks. One that is named by SHA-256 gets the store's
    /// own hash in `files`.
    fn copy_all(
        &self,
        files: &mut [Versions],
        ids: BTreeSet<ObjectId>,
        most: u64,
    ) -> Result<BTreeSet<ObjectId>> {
        let mut lacking = self.copy(ids, most)?;
        let foreign = self.read(lacking.iter().filter(|id| id.0.len() > 40).cloned(), most)?;
        let (theirs, contents): (Vec<_>, Vec<_>) = foreign.into_iter().unzip();
        let ours: BTreeMap<_, _> = theirs.into_iter().zip(self.write(&contents)?).collect();
        for entry in files.iter_mut().flat_map(Versions::entries_mut) {
            entry.content = ours.get(&entry.content).unwrap_or(&entry.content).clone();
        }
        lacking.retain(|id| !ours.contains_key(id));
        Ok(lacking)
    }

    /// Gives a patch with what is staged of the saved work, or else with what is not. Untracked files and large ones are
    /// left out. `flags` are those of `git diff`.
    pub fn patch(&self, saved: &[Uncommitted], is_staged: bool, flags: &[&str]) -> Result<Vec<u8>> {
        let (_shared, scratch) = self.scratch()?;
        let all = || {
            saved.iter().flat_map(|work| work.files.iter().map(|file| (work.folder.join(&file.path), file)))
        };
        let mut ids = all().flat_map(|(_, file)| file.contents()).filter(|id| id.0.len() == 40).collect();
        let small = BTreeSet::from_iter(self.find(self.store(), &mut ids, limits::SNAPSHOT_FILE_BYTES)?);

        let mut sides = [Vec::new(), Vec::new()];
        for (path, file) in all().filter(|(_, file)| is_staged || !file.is_untracked) {
            let pair = if is_staged { [&file.committed, &file.staged] } else { [&file.staged, &file.work] };
            if pair.into_iter().flatten().all(|entry| small.contains(&entry.content)) {
                sides.iter_mut().zip(pair).for_each(|(side, entry)| side.push((path.clone(), entry.clone())));
            }
        }
        let mut diff = self.store().args(["diff-tree", "-p", "--no-ext-diff"]).args(flags);
        for (name, side) in ["old", "new"].into_iter().zip(sides) {
            let git = || self.store().env("GIT_INDEX_FILE", scratch.path().join(name));
            git()
                .args(["update-index", "-z", "--index-info"])
                .input(self.input(&index_lines(&side, 40))?)
                .run()?;
            diff = diff.args([git().args(["write-tree"]).text()?]);
        }
        diff.run()
    }
}
