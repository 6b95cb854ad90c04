//! The user's own `git`, run so that it takes no lock and writes nothing unless it is told to.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Project;

/// One line of `git status`.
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
    pub fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Result<Vec<u8>> {
        let mut git = Command::new("git");
        git.current_dir(&self.root)
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
            .args(arguments);
        // Set when termkeep runs inside a git hook, and then they name another repository's files.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            git.env_remove(variable);
        }
        let output = git.stdin(Stdio::null()).output().context("cannot run git; is it installed?")?;
        ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout)
    }

    pub fn git_text<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments)?).trim_end().into())
    }

    /// What differs from the last commit, untracked files included. A rename is its two paths.
    /// Outside git there is nothing.
    pub fn status(&self) -> Result<Vec<Change>> {
        if !self.is_git() {
            return Ok(Vec::new());
        }
        let output = self.git(["status", "--porcelain=v1", "-z", "--untracked-files=all", "--no-renames"])?;
        let change = |entry: &[u8]| {
            Some(Change { code: *entry.first_chunk()?, path: OsStr::from_bytes(entry.get(3..)?).into() })
        };
        Ok(output.split(|byte| *byte == 0).filter_map(change).collect())
    }

    /// The last commit, if there is one. Unlike [`Self::head`], this reads every kind of ref store.
    pub fn commit(&self) -> Option<String> {
        self.head()
            .commit
            .or_else(|| self.is_git().then(|| self.git_text(["rev-parse", "--verify", "-q", "HEAD"]).ok())?)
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
