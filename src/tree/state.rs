//! A working tree together with what is staged in it, and the way back into the user's index.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::changes::index_lines;
use super::{Change, Entry, History, Mode, NewFile, ObjectId, Snapshot, is_env_file, put};
use crate::{files, limits};

/// All that a command can discard of a working tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub tree: ObjectId,
    pub commit: Option<String>,
    /// The user's index differs from the commit in these paths.
    pub staged: Vec<Change>,
    pub permissions: BTreeMap<String, u32>,
}

/// The next version of a user's index. It waits in git's own lock file, which goes if this is dropped.
pub struct NewIndex {
    lock: NamedTempFile,
    index: PathBuf,
}

impl NewIndex {
    pub fn put(self) -> Result<()> {
        self.lock.persist(&self.index).map(drop).context("the files are back, but not what was staged")
    }
}

impl History {
    /// Takes a snapshot, and also keeps the contents that are staged.
    pub fn state(&self) -> Result<State> {
        let (Snapshot { tree, permissions }, staged) = (self.snapshot()?, self.staged()?);
        let entries =
            staged.iter().filter(|change| !is_env_file(&change.path)).flat_map(|change| &change.new);
        self.keep(entries.map(|entry| entry.content.clone()), limits::SNAPSHOT_FILE_BYTES)?;
        Ok(State { tree, commit: self.checkout.commit(), staged, permissions })
    }

    /// Writes files as [`put`] does, and gives paths their entry in the user's index, or none. It does all or nothing.
    pub fn put_back(
        &self,
        files: &[(PathBuf, Option<NewFile>)],
        staged: &[(PathBuf, Option<Entry>)],
    ) -> Result<()> {
        let index = self.new_index(staged).context("nothing was changed")?;
        put(self.root(), files)?;
        index.map_or(Ok(()), NewIndex::put)
    }

    /// Locks the user's index, and prepares a version of it with these entries. Without any, there is nothing to do.
    pub fn new_index(&self, staged: &[(PathBuf, Option<Entry>)]) -> Result<Option<NewIndex>> {
        if staged.is_empty() {
            return Ok(None);
        }
        let (_shared, scratch) = self.scratch()?;
        let named = self.theirs().args(["rev-parse", "--git-path", "index"]).run()?;
        let index = self.root().join(OsStr::from_bytes(named.trim_ascii_end()));
        let mut lock = tempfile::Builder::new()
            .prefix("index.lock")
            .rand_bytes(0)
            .permissions(Permissions::from_mode(files::SHARED))
            .tempfile_in(index.parent().unwrap_or(self.root()))
            .with_context(|| format!("cannot lock {}; is another git command running?", index.display()))?;

        let copy = scratch.path().join("index");
        if let Ok(meta) = index.metadata() {
            fs::copy(&index, &copy)?;
            // git trusts only those entries that are older than the index.
            File::open(&copy)?.set_modified(meta.modified()?)?;
            lock.as_file().set_permissions(meta.permissions())?;
        }
        let lines = index_lines(&self.hand_over(staged)?, self.checkout.base(None)?.len());
        let git = self.theirs().env("GIT_INDEX_FILE", &copy).args(["update-index", "-z", "--index-info"]);
        git.input(self.input(&lines)?).run()?;
        std::io::copy(&mut File::open(copy)?, &mut lock)?;
        Ok(Some(NewIndex { lock, index }))
    }

    /// Copies the contents that the user's repository lacks into it, and gives the entries with the hashes they have there.
    fn hand_over(&self, staged: &[(PathBuf, Option<Entry>)]) -> Result<Vec<(PathBuf, Option<Entry>)>> {
        let entries =
            staged.iter().flat_map(|(_, entry)| entry).filter(|entry| entry.mode != Mode::Submodule);
        let mut lacking: BTreeSet<ObjectId> = entries.map(|entry| entry.content.clone()).collect();
        self.find(self.theirs(), &mut lacking, 0)?;
        let (ids, contents): (Vec<_>, Vec<_>) = self.read(lacking.clone(), u64::MAX)?.into_iter().unzip();
        let theirs: BTreeMap<_, _> =
            ids.into_iter().zip(self.write_with(self.theirs(), &contents)?).collect();

        let mut staged = staged.to_vec();
        for (path, entry) in &mut staged {
            if let Some(entry) = entry.as_mut().filter(|entry| lacking.contains(&entry.content)) {
                let id = theirs.get(&entry.content).cloned();
                entry.content =
                    id.with_context(|| format!("what was staged of {} is gone", path.display()))?;
            }
        }
        Ok(staged)
    }
}
