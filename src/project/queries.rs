//! What git knows of a checkout's files and commits.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::git::{CALL, HASTE};
use super::{Git, Project};

#[derive(Debug)]
pub(super) struct Haste {
    until: Instant,
    status: OnceLock<Result<Vec<Change>, String>>,
}

impl Haste {
    /// For a repository inside this one.
    pub(super) fn for_another(&self) -> Arc<Self> {
        Arc::new(Self { until: self.until, status: OnceLock::new() })
    }
}

/// One line of `git status`.
#[derive(Clone, Debug)]
pub struct Change {
    /// As in `git status --short`.
    code: [u8; 2],
    pub path: PathBuf,
}

impl Change {
    pub fn is_untracked(&self) -> bool {
        self.code == *b"??"
    }

    pub fn is_conflict(&self) -> bool {
        self.code.contains(&b'U') || self.code == *b"AA" || self.code == *b"DD"
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into()
    }
}

impl Project {
    /// For an answer that is better given without git than late. It reads the status once.
    pub fn hurried(&self) -> Self {
        self.within(HASTE)
    }

    /// Gives the same working tree, in which all calls of git together have this much time.
    pub fn within(&self, time: Duration) -> Self {
        let haste = Haste { until: Instant::now() + time, status: OnceLock::new() };
        Self { haste: Some(Arc::new(haste)), ..self.clone() }
    }

    /// Prepares a call of git in this working tree, with the time that a hurried project has left.
    pub fn call(&self) -> Git {
        Git::at(&self.root).within(self.time_left())
    }

    /// Gives the time that a hurried project has left, or else that of one call of git.
    pub fn time_left(&self) -> Duration {
        self.haste.as_ref().map_or(CALL, |haste| haste.until.saturating_duration_since(Instant::now()))
    }

    pub fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Result<Vec<u8>> {
        self.call().args(arguments).run()
    }

    pub fn git_text<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Result<String> {
        self.call().args(arguments).text()
    }

    /// What differs from the last commit, untracked files included. A rename is its two paths.
    /// Outside git there is nothing.
    pub fn status(&self) -> Result<Vec<Change>> {
        let Some(haste) = &self.haste else { return self.read_status() };
        let status = haste.status.get_or_init(|| self.read_status().map_err(|error| error.to_string()));
        status.clone().map_err(|error| anyhow!(error))
    }

    fn read_status(&self) -> Result<Vec<Change>> {
        if !self.is_git() {
            return Ok(Vec::new());
        }
        let output = self.git([
            "status",
            "--porcelain=v1",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=none",
        ])?;
        let change = |entry: &[u8]| {
            Some(Change { code: *entry.first_chunk()?, path: OsStr::from_bytes(entry.get(3..)?).into() })
        };
        Ok(output.split(|byte| *byte == 0).filter_map(change).collect())
    }

    /// The last commit, if there is one.
    pub fn commit(&self) -> Option<String> {
        self.head().commit
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        self.is_git()
            && self.git(["cat-file", "-e", "--end-of-options", &format!("{commit}^{{commit}}")]).is_ok()
    }

    /// Lists the files in the index, with those of its submodules.
    pub fn tracked_files(&self, time: Duration) -> Result<HashSet<PathBuf>> {
        let names = self.call().within(time).args(["ls-files", "-z", "--recurse-submodules"]).run()?;
        Ok(names.split(|byte| *byte == 0).map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Those that are not inside an ignored folder.
    pub fn ignored_files(&self) -> Vec<String> {
        let list = || {
            self.git_text(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
                .ok()
        };
        let names = self.is_git().then(list).flatten().unwrap_or_default();
        names.split_terminator('\0').filter(|name| !name.ends_with('/')).map(Into::into).collect()
    }

    /// The latest commits that no other branch has, a line each. Those of a main branch are from `since` on.
    pub fn own_commits(&self, branch: &str, since: i64) -> Result<Vec<String>> {
        let since =
            format!("--max-age={}", if ["main", "master"].contains(&branch) { since / 1000 } else { 0 });
        let (local, remote) = (format!("--exclude={branch}"), format!("--exclude=*/{branch}"));
        let others = ["--not", &local, "--branches", &remote, "--exclude=*/HEAD", "--remotes", "--"];
        let log = ["log", "--format=%h %s", "-5", &since, "HEAD"];
        Ok(self.git_text(log.into_iter().chain(others))?.lines().map(Into::into).collect())
    }

    /// What a diff starts from: the commit, or before the first one the empty tree.
    pub fn base(&self, commit: Option<&str>) -> Result<String> {
        match commit.filter(|commit| commit.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            Some(commit) => Ok(commit.into()),
            None => self.git_text(["hash-object", "-t", "tree", "/dev/null"]),
        }
    }

    pub fn first_commit(&self) -> Option<String> {
        self.commit()?;
        self.git_text(["rev-list", "--max-parents=0", "--first-parent", "HEAD"]).ok()
    }
}
