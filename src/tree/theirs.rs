//! What the user's own repository holds: its status, its index, its stashes and its latest commits.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::{RAW, fields, parse_listing, parse_raw, path};
use super::{Change, Entry, History, ObjectId};
use crate::project::Timeout;

/// So many commits are searched for a content, for so long at most.
const LATEST_COMMITS: &str = "--max-count=200";
const SEARCH_TIME: Duration = Duration::from_millis(300);

/// The files that `git status` lists. A submodule or a clone is listed as its folder, and stands for all its files.
#[derive(Default, Serialize, Deserialize)]
pub struct Status {
    pub changed: BTreeSet<String>,
    untracked: BTreeSet<String>,
    /// The index has a version of these that neither the last commit nor the working tree has.
    pub staged_and_edited: BTreeSet<PathBuf>,
    /// Outside git, every file is untracked.
    is_outside_git: bool,
}

impl Status {
    pub fn has(&self, file: &Path) -> bool {
        self.lists(&self.changed, file)
    }

    pub fn is_untracked(&self, file: &Path) -> bool {
        self.lists(&self.untracked, file)
    }

    fn lists(&self, names: &BTreeSet<String>, file: &Path) -> bool {
        self.is_outside_git || file.ancestors().any(|path| names.contains(&*path.to_string_lossy()))
    }
}

/// The user's index, without the files in conflict.
#[derive(Default)]
pub struct Index {
    pub entries: BTreeMap<PathBuf, Entry>,
    /// git is told not to look at these files.
    pub overlooked: BTreeSet<PathBuf>,
}

impl ObjectId {
    pub fn empty_tree() -> Self {
        Self("4b825dc642cb6eb9a060e54bf8d69288fbee4904".into())
    }
}

impl History {
    pub fn status(&self) -> Result<Status> {
        let mut status = Status { is_outside_git: !self.checkout.is_git(), ..Status::default() };
        if status.is_outside_git {
            return Ok(status);
        }
        let flags =
            ["--porcelain=v1", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
        for line in fields(&self.theirs().args(["status"]).args(flags).run()?) {
            let [staged, edited, _, name @ ..] = line else { continue };
            let name = String::from_utf8_lossy(name).trim_end_matches('/').to_owned();
            if *staged == b'?' {
                status.untracked.insert(name.clone());
            } else if *staged != b' ' && *edited != b' ' {
                status.staged_and_edited.insert(name.clone().into());
            }
            status.changed.insert(name);
        }
        Ok(status)
    }

    pub fn index(&self) -> Result<Index> {
        let mut index = Index::default();
        if !self.checkout.is_git() {
            return Ok(index);
        }
        for line in fields(&self.theirs().args(["ls-files", "-z", "-v", "--stage"]).run()?) {
            let [tag, _, entry @ ..] = line else { continue };
            if *tag != b'M' {
                index.entries.extend(parse_listing(entry, 1));
            }
            if !b"HM".contains(tag) {
                index.overlooked.extend(entry.splitn(2, |byte| *byte == b'\t').nth(1).map(path));
            }
        }
        Ok(index)
    }

    /// Lists what each stash has changed, with its untracked files. The newest stash comes first.
    pub fn stashed(&self) -> Result<Vec<Change>> {
        if !self.checkout.is_git() {
            return Ok(Vec::new());
        }
        let mut pairs = String::new();
        for line in self.theirs().args(["stash", "list", "--format=%H %P"]).text()?.lines() {
            if let [stash, base, _, untracked @ ..] = &line.split(' ').collect::<Vec<_>>()[..] {
                pairs += &format!("{stash} {base}\n");
                pairs.extend(untracked.iter().map(|commit| format!("{commit}\n")));
            }
        }
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.theirs().args(["diff-tree", "--stdin", "-r", "--root", "--no-commit-id"]).args(RAW);
        Ok(parse_raw(&git.input(self.input(pairs.as_bytes())?).run()?))
    }

    fn log(&self, time: Duration, which: &[&str]) -> Result<Vec<Change>> {
        let git = self.theirs().within(time.min(self.time_left()));
        let commits =
            git.args(["rev-list", LATEST_COMMITS, "--exclude=refs/stash", "--all"]).args(which).run()?;
        let git = self.theirs().within(time.min(self.time_left()));
        let git = git.args(["diff-tree", "--stdin", "-r", "--root", "--no-commit-id"]).args(RAW);
        Ok(parse_raw(&git.input(self.input(&commits)?).run()?))
    }

    /// Lists the changes of the latest commits of all branches, if that is quick.
    pub fn lately_committed(&self) -> Vec<Change> {
        let changes = self.checkout.is_git().then(|| self.log(SEARCH_TIME, &[]).ok());
        changes.flatten().unwrap_or_default()
    }

    /// Lists the changes of the commits that were made from the time `at` on, when HEAD was at `start`.
    pub fn committed_since(&self, at: i64, start: Option<&str>) -> Result<Vec<Change>> {
        let (since, start) = (format!("--max-age={}", at / 1000), start.map(|commit| format!("^{commit}")));
        self.log(self.time_left(), &[since.as_str()].into_iter().chain(start.as_deref()).collect::<Vec<_>>())
    }

    /// Gives a content of the user's repository as a checkout would write it to `file`.
    pub fn checked_out(&self, file: &Path, content: &ObjectId) -> Result<Vec<u8>> {
        let file: OsString = [OsString::from("--path="), file.into()].into_iter().collect();
        self.theirs().args(["cat-file", "--filters"]).args([file]).args([&content.0]).run()
    }

    /// Merges two edits of `base`. It gives nothing if they conflict, or if they are not text.
    pub fn merged(&self, base: &[u8], one: &[u8], other: &[u8]) -> Result<Option<Vec<u8>>> {
        let scratch = tempfile::tempdir_in(self.folder())?;
        let paths = ["one", "base", "other"].map(|name| scratch.path().join(name));
        for (path, content) in paths.iter().zip([one, base, other]) {
            fs::write(path, content)?;
        }
        match self.store().args(["merge-file", "--stdout", "--quiet"]).args(paths).run() {
            Err(error) if error.is::<Timeout>() => Err(error),
            merged => Ok(merged.ok()),
        }
    }
}
