//! Which repository a directory belongs to, and the state of its working tree.

mod git;
mod tree;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git::Haste;
pub use git::{Change, git_in};
use serde::{Deserialize, Serialize};
pub use tree::{TreeState, changed_at, fingerprint};

use crate::file_cache::FileCache;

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
        let Some(git) = &self.git else { return vec![self.clone()] };
        let entries = fs::read_dir(git.common.join("worktrees")).into_iter().flatten().flatten();
        let link = |entry: fs::DirEntry| Some(entry.path().join(read_trimmed(entry.path().join("gitdir"))?));
        let mut links: Vec<PathBuf> = entries.filter_map(link).collect();
        links.sort();

        links.insert(0, self.main_root().join(".git"));
        links.iter().filter(|link| link.exists()).filter_map(|link| link.parent()).map(Self::of).collect()
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.git.as_ref().is_some_and(|git| git.commit_of(&format!("refs/heads/{branch}")).is_some())
    }

    pub fn is_git(&self) -> bool {
        self.git.is_some()
    }

    /// The main working tree, which all worktrees of a repository share.
    pub fn main_root(&self) -> &Path {
        match &self.git {
            Some(git) if git.common.ends_with(".git") => git.common.parent().unwrap_or(&self.root),
            Some(git) if git.common != git.own => &git.common,
            _ => &self.root,
        }
    }

    /// Where it was cloned from: `host/owner/name`, or the path of a local repository.
    pub fn remote(&self) -> Option<String> {
        static LAST: FileCache<Option<String>> = FileCache::new();
        let read = |config: &Path| Some(remote_url(&fs::read_to_string(config).ok()?));
        let url = LAST.get(self.git.as_ref()?.common.join("config"), read)??;
        Some(normalize_remote(&url, self.main_root()))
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
        self.remote().into_iter().chain([self.main_root().to_string_lossy().into()]).collect()
    }

    /// Whether a look at its working tree takes long, going by the size of its index.
    pub fn is_large(&self) -> bool {
        self.git
            .as_ref()
            .is_some_and(|git| fs::metadata(git.own.join("index")).is_ok_and(|index| index.len() > 1 << 20))
    }

    pub fn head(&self) -> Head {
        if !self.git.as_ref().is_some_and(|git| git.common.join("reftable").is_dir()) {
            return self.stored_head();
        }
        let branch = self.git_text(["symbolic-ref", "--short", "-q", "HEAD"]).ok();
        Head { branch, commit: self.git_text(["rev-parse", "--verify", "-q", "HEAD"]).ok() }
    }

    /// For who cannot run git. In a reftable repository it knows nothing.
    pub fn stored_head(&self) -> Head {
        let Some(git) = &self.git else { return Head::default() };
        let head = read_trimmed(git.own.join("HEAD"));
        let Some(name) = head.as_deref().and_then(|head| head.strip_prefix("ref: ")) else {
            return Head { branch: None, commit: head };
        };
        let branch = name.strip_prefix("refs/heads/").filter(|branch| *branch != ".invalid");
        Head { branch: branch.map(Into::into), commit: git.commit_of(name) }
    }
}

/// That of `origin` in a repository's config, or else the first.
fn remote_url(config: &str) -> Option<String> {
    let mut section = "";
    let mut urls = Vec::new();
    for line in config.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                urls.push((section, url.trim()))
            }
            _ => {}
        }
    }
    let (_, url) = urls.iter().find(|(section, _)| section.contains("\"origin\"")).or(urls.first())?;
    Some(url.trim_matches('"').into())
}

fn read_trimmed(path: PathBuf) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

impl GitDirs {
    fn commit_of(&self, reference: &str) -> Option<String> {
        read_trimmed(self.common.join(reference)).or_else(|| {
            let packed = read_trimmed(self.common.join("packed-refs"))?;
            packed.lines().find_map(|line| Some(line.strip_suffix(reference)?.strip_suffix(' ')?.to_owned()))
        })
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

/// One spelling for the https, ssh and scp forms of a remote, without its credentials.
pub fn normalize_remote(url: &str, base: &Path) -> String {
    let url = url.strip_prefix("file://").unwrap_or(url);
    let (authority, path) = match (url.split_once("://"), url.split_once(':')) {
        (Some((_, rest)), _) => rest.split_once('/').unwrap_or((rest, "")),
        (None, Some((host, path))) if !host.contains('/') => (host, path),
        _ => {
            let path = fs::canonicalize(base.join(url)).unwrap_or_else(|_| base.join(url));
            return path.to_string_lossy().trim_end_matches("/.git").into();
        }
    };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or(authority);
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_one_remote_agree() {
        for url in [
            "https://user:pw@Example.com/a/b.git",
            "git@example.com:a/b",
            "ssh://git@example.com:22/a/b.git/",
        ] {
            assert_eq!(normalize_remote(url, Path::new("/")), "example.com/a/b");
        }
    }
}
