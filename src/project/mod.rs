//! Which repository a directory belongs to, and the state of its working tree.

mod answers;
mod git;
mod old_state;
mod paths;
pub mod products;
mod queries;
mod reflog;
mod remote;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use git::{Git, Timeout};
pub use old_state::TreeState;
pub use paths::{changed_at, fingerprint};
pub use queries::Change;
use queries::Haste;
pub use reflog::Move;
pub use remote::{normalize_remote, usual_spelling};
use serde::{Deserialize, Serialize};

/// A repository, or outside git a directory. It is found by reading files, never by running git.
#[derive(Clone, Debug)]
pub struct Project {
    /// The top of this working tree.
    pub root: PathBuf,
    git: Option<GitDirs>,
    haste: Option<Arc<Haste>>,
}

#[derive(Clone, Debug)]
struct GitDirs {
    own: PathBuf,
    /// Shared by all worktrees.
    common: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<String>,
    pub commit: Option<String>,
}

crate::texts::texts!(Head { names: [branch], own: [commit] });

impl Head {
    /// Whether both are known to be on different branches, and at different commits.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.branch.is_some()
            && other.branch.is_some()
            && self.branch != other.branch
            && self.commit != other.commit
    }
}

impl Project {
    pub fn of(dir: &Path) -> Self {
        let dir = fs::canonicalize(dir).or_else(|_| std::path::absolute(dir)).unwrap_or_else(|_| dir.into());
        let found = dir
            .ancestors()
            .find_map(|root| Some(Self { root: root.into(), git: Some(GitDirs::at(root)?), haste: None }));
        found.unwrap_or(Self { root: dir, git: None, haste: None })
    }

    /// The worktree inside this one that `dir` was in before it was removed, as agents keep them in `worktrees/NAME`.
    pub fn gone_worktree(&self, dir: &Path) -> Option<Self> {
        let is_root = |root: &&Path| {
            root.parent()
                .is_some_and(|parent| parent.ends_with("worktrees") || parent.ends_with(".worktrees"))
        };
        let root = dir.ancestors().take_while(|root| !root.exists()).find(is_root)?;
        Some(Self::gone(root))
    }

    /// One that was at `root`, whatever is there now.
    pub fn gone(root: &Path) -> Self {
        Self { root: root.into(), git: None, haste: None }
    }

    /// The working trees of its repository that are still there, the main one first.
    pub fn worktrees(&self) -> Vec<Self> {
        if !self.is_git() {
            return vec![self.clone()];
        }
        self.worktree_roots()
            .iter()
            .filter(|root| root.join(".git").exists())
            .map(|root| Self::of(root))
            .collect()
    }

    /// Lists the tops of its repository's working trees, the main one first, also those that are gone.
    pub fn worktree_roots(&self) -> Vec<PathBuf> {
        let has_others = self.git.as_ref().is_some_and(|git| git.common.join("worktrees").exists());
        let listing = has_others.then(|| self.ask(&["worktree", "list", "--porcelain"])).flatten();
        let listed =
            listing.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("worktree "));
        // For the main tree of a submodule, git lists its git folder.
        [self.main_root().into()].into_iter().chain(listed.skip(1).map(Into::into)).collect()
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.ask(&["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_some()
    }

    pub fn is_git(&self) -> bool {
        self.git.is_some()
    }

    /// Gives the `.git` folder that all worktrees of its repository share.
    pub fn git_folder(&self) -> Option<&Path> {
        self.git.as_ref().map(|git| git.common.as_path())
    }

    /// Gives a text that changes whenever the index is written, or a file that says what is ignored everywhere.
    pub fn stamp_of_index(&self) -> String {
        let Some(GitDirs { own, common }) = &self.git else { return "no repository".into() };
        let stamp = |file: PathBuf| fs::metadata(file).map(|meta| paths::stamp(&meta)).unwrap_or_default();
        [own.join("index"), common.join("config"), common.join("info/exclude")].map(stamp).join(" ")
    }

    /// The main working tree, which all worktrees of a repository share.
    pub fn main_root(&self) -> &Path {
        match &self.git {
            Some(git) if git.common.ends_with(".git") => git.common.parent().unwrap_or(&self.root),
            Some(git) if git.common != git.own => &git.common,
            _ => &self.root,
        }
    }

    /// Tells this repository's `.git` folder from every other, and stays the same when it is moved.
    pub fn folder_id(&self) -> Option<String> {
        let meta = fs::metadata(&self.git.as_ref()?.common).ok()?;
        // Inode numbers are used again, so one means nothing without its time of birth.
        let born = meta.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        Some(format!("folder:{}:{}", meta.ino(), born.as_nanos()))
    }

    /// The names under which other checkouts of this project know it, the widest first.
    pub fn keys(&self) -> Vec<String> {
        let root = self.main_root().to_string_lossy().into();
        self.remote().into_iter().chain(self.remote_as_written()).chain([root]).collect()
    }

    /// Reads HEAD from git's files, and asks git only if those do not tell. A host needs HEAD after every
    /// command, and a briefing needs it even when git is slow.
    pub fn head(&self) -> Head {
        let (name, commit) = self.git.as_ref().and_then(GitDirs::plain_head).unwrap_or_else(|| {
            (self.ask(&["symbolic-ref", "-q", "HEAD"]), self.ask(&["rev-parse", "--verify", "-q", "HEAD"]))
        });
        Head { branch: name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.into())), commit }
    }
}

fn read_trimmed(path: PathBuf) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

impl GitDirs {
    /// Gives the ref that HEAD names and its commit, unless refs are in a reftable or that one is symbolic.
    fn plain_head(&self) -> Option<(Option<String>, Option<String>)> {
        let head = read_trimmed(self.own.join("HEAD")).filter(|_| !self.common.join("reftable").exists())?;
        let Some(name) = head.strip_prefix("ref: ") else { return Some((None, Some(head))) };
        let commit = read_trimmed(self.common.join(name)).or_else(|| {
            let packed = read_trimmed(self.common.join("packed-refs"))?;
            packed.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        });
        commit.as_ref().is_none_or(|commit| !commit.starts_with("ref: ")).then(|| (Some(name.into()), commit))
    }

    fn at(root: &Path) -> Option<Self> {
        let mut own = root.join(".git");
        if own.is_file() {
            own = fs::canonicalize(root.join(fs::read_to_string(&own).ok()?.strip_prefix("gitdir:")?.trim()))
                .ok()?;
        }
        let linked =
            || fs::canonicalize(own.join(fs::read_to_string(own.join("commondir")).ok()?.trim())).ok();
        own.join("HEAD")
            .is_file()
            .then(|| Self { common: linked().unwrap_or_else(|| own.clone()), own: own.clone() })
    }
}
