//! The contents of a working tree in a few hashes, and what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Change, Project};
use crate::digest;
use crate::texts::{Texts, Visit};

/// A larger file is known by its size and time.
const HASHED_BYTES: u64 = 4 << 20;
const MAX_FILES: usize = 5000;
/// Folders that a walk outside git leaves out.
const GENERATED: [&str; 7] = ["node_modules", "target", "vendor", "dist", "build", "__pycache__", "venv"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeState {
    pub commit: Option<String>,
    /// The fingerprints of the files that differ from the commit. Outside git, of all files.
    files: BTreeMap<String, String>,
    /// If there are too many, the untracked ones that were changed longest ago.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rest: Option<Rest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rest {
    /// Of their names and times. Empty if those are not known.
    digest: String,
    latest: i64,
}

impl Texts for TreeState {
    fn texts(&mut self, visit: Visit) {
        let Self { files, commit: _, rest: _ } = self;
        let renamed = |(mut file, fingerprint): (String, String)| {
            file.names(visit);
            (file, fingerprint)
        };
        *files = std::mem::take(files).into_iter().map(renamed).collect();
    }
}

impl TreeState {
    /// Lists the files of a working tree whose contents are not those of this state. Committing a file does not change it.
    pub fn changes_in(&self, checkout: &Project) -> Result<Vec<String>> {
        Ok(checkout.changes(self, &checkout.tree_with(&checkout.status()?)?))
    }
}

/// When a file was last written. For one that is gone, when its folder was.
pub fn changed_at(path: &Path) -> i64 {
    let meta = path.ancestors().find_map(|path| fs::symlink_metadata(path).ok());
    meta.map_or(0, |meta| meta.mtime().saturating_mul(1000).saturating_add(meta.mtime_nsec() / 1_000_000))
}

/// Differs whenever the file's contents do. Empty if there is no such file.
pub fn fingerprint(path: &Path) -> String {
    let Ok(meta) = fs::symlink_metadata(path) else { return String::new() };
    let contents = match meta.file_type() {
        kind if kind.is_symlink() => {
            fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes()).ok()
        }
        kind if kind.is_file() && meta.len() <= HASHED_BYTES => fs::read(path).ok(),
        kind if kind.is_dir() => {
            Some(inner_repository(path).and_then(|inner| inner.commit()).unwrap_or_default().into())
        }
        _ => None,
    };
    contents.map_or_else(|| stamp(&meta), |bytes| digest::of([bytes])[..16].into())
}

/// A submodule, or a clone inside the working tree.
fn inner_repository(dir: &Path) -> Option<Project> {
    dir.join(".git").exists().then(|| Project::of(dir)).filter(|inner| inner.is_git() && inner.root == dir)
}

pub(super) fn stamp(meta: &fs::Metadata) -> String {
    format!("{}@{}.{}", meta.len(), meta.mtime(), meta.mtime_nsec())
}

impl Project {
    /// For a caller that has the [`Self::status`] already.
    pub fn tree_with(&self, status: &[Change]) -> Result<TreeState> {
        self.tree_of(status, MAX_FILES)
    }

    fn tree_of(&self, status: &[Change], most: usize) -> Result<TreeState> {
        let walked = if self.is_git() { Vec::new() } else { self.walk(usize::MAX, MAX_FILES) };
        let paths = status
            .iter()
            .map(|change| (!change.is_untracked(), &*change.path))
            .chain(walked.iter().map(|path| (false, &**path)));
        let mut paths: Vec<(bool, i64, &Path)> =
            paths.map(|(is_tracked, path)| (is_tracked, changed_at(&self.root.join(path)), path)).collect();
        paths.sort_unstable_by(|a, b| b.cmp(a));

        let (latest, rest) = paths.split_at(paths.len().min(most));
        let mut files = BTreeMap::new();
        for (.., path) in latest {
            let full = self.root.join(path);
            let print = if self.is_git() {
                fingerprint(&full)
            } else {
                full.symlink_metadata().map(|meta| stamp(&meta)).unwrap_or_default()
            };
            files.insert(path.to_string_lossy().into(), print);
            if let Some(inner) = inner_repository(&full) {
                let inner = Self { haste: self.haste.as_ref().map(|haste| haste.for_another()), ..inner };
                let inner = inner.tree_of(&inner.status()?, most)?;
                files.extend(
                    inner
                        .files
                        .into_iter()
                        .map(|(file, print)| (path.join(file).to_string_lossy().into(), print)),
                );
            }
        }

        let stamps = rest.iter().map(|(_, at, path)| format!("{at} {}", path.display()));
        let rest =
            rest.iter().map(|(_, at, _)| *at).max().map(|latest| Rest { digest: digest::of(stamps), latest });
        Ok(TreeState { commit: self.commit(), files, rest })
    }

    /// The files whose contents differ between `then` and `now`. Committing a file does not change it.
    pub fn changes(&self, then: &TreeState, now: &TreeState) -> Vec<String> {
        let mut paths: BTreeSet<String> = then.files.keys().chain(now.files.keys()).cloned().collect();
        if then.commit != now.commit {
            let between = || {
                let (old, new) = (self.base(then.commit.as_deref())?, self.base(now.commit.as_deref())?);
                self.git_text(["diff-tree", "-r", "--name-only", "-z", "--no-renames", &old, &new])
            };
            let names = between()
                .unwrap_or_else(|_| "(the commit of that time is gone, or git did not answer)".into());
            paths.extend(names.split('\0').filter(|name| !name.is_empty()).map(String::from));
        }

        let current = |path: &String| {
            now.files.get(path).cloned().unwrap_or_else(|| fingerprint(&self.root.join(path)))
        };
        let was_among_rest = |path: &String| {
            then.rest.as_ref().is_some_and(|rest| changed_at(&self.root.join(path)) <= rest.latest)
        };
        let has_changed = |path: &String| {
            then.files.get(path).map_or_else(|| !was_among_rest(path), |old| *old != current(path))
        };
        let mut changed: Vec<String> = paths.into_iter().filter(has_changed).collect();
        let is_listed = then.rest.as_ref().is_none_or(|rest| !rest.digest.is_empty());
        if changed.is_empty() && is_listed && then.rest != now.rest && then.commit == now.commit {
            changed.push("(perhaps some of the many uncommitted files)".into());
        }
        changed
    }

    /// Files below the root, shallow ones first, without hidden or generated folders.
    pub fn walk(&self, depth: usize, most: usize) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = vec![PathBuf::new()];
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned().filter(|_| files.len() + next < most) {
            for entry in fs::read_dir(self.root.join(&folder)).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let path = folder.join(entry.file_name());
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    files.push(path);
                } else if path.components().count() < depth
                    && !name.as_encoded_bytes().starts_with(b".")
                    && !GENERATED.iter().any(|skip| name == *skip)
                {
                    folders.push(path);
                }
            }
            next += 1;
        }
        files.truncate(most);
        files.sort();
        files
    }

    /// A path as records hold it: from the top of the working tree, if it is inside.
    pub fn relative(&self, cwd: &Path, path: &str) -> String {
        let from_root = self.root.join(path);
        let full = Some(crate::home::resolve(cwd, Path::new(path)))
            .filter(|full| full.exists() || !from_root.exists())
            .unwrap_or(from_root);
        let real = full.parent().and_then(|dir| Some(fs::canonicalize(dir).ok()?.join(full.file_name()?)));
        let inside = real.iter().chain([&full]).find_map(|full| full.strip_prefix(&self.root).ok());
        inside.unwrap_or(&full).to_string_lossy().into()
    }
}
