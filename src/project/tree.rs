//! The contents of a working tree in a few hashes, and what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Change, Project};
use crate::digest;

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
}

/// Differs whenever the file's contents do. Empty if there is no such file.
pub fn fingerprint(path: &Path) -> String {
    let Ok(meta) = fs::symlink_metadata(path) else { return String::new() };
    let contents = match meta.file_type() {
        kind if kind.is_symlink() => {
            fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes()).ok()
        }
        kind if kind.is_file() && meta.len() <= HASHED_BYTES => fs::read(path).ok(),
        kind if kind.is_dir() => Some(Vec::new()),
        _ => None,
    };
    contents.map_or_else(|| stamp(&meta), |bytes| digest::of([bytes])[..16].into())
}

fn stamp(meta: &fs::Metadata) -> String {
    format!("{}@{}.{}", meta.len(), meta.mtime(), meta.mtime_nsec())
}

impl Project {
    pub fn tree(&self) -> Result<TreeState> {
        Ok(self.tree_with(&self.status()?))
    }

    /// For a caller that has the [`Self::status`] already.
    pub fn tree_with(&self, status: &[Change]) -> TreeState {
        if !self.is_git() {
            let stamped = |path: PathBuf| {
                Some((
                    path.to_string_lossy().into(),
                    stamp(&fs::symlink_metadata(self.root.join(&path)).ok()?),
                ))
            };
            let files = self.walk(usize::MAX, MAX_FILES).into_iter().filter_map(stamped).collect();
            return TreeState { commit: None, files };
        }
        let files = status
            .iter()
            .take(MAX_FILES)
            .map(|change| (change.name(), fingerprint(&self.root.join(&change.path))));
        TreeState { commit: self.commit(), files: files.collect() }
    }

    /// The files whose contents differ between `then` and `now`. Committing a file does not change it.
    pub fn changes(&self, then: &TreeState, now: &TreeState) -> Vec<String> {
        let mut paths: BTreeSet<String> = then.files.keys().chain(now.files.keys()).cloned().collect();
        if then.commit != now.commit {
            let between = || {
                let (old, new) = (self.base(then.commit.as_deref())?, self.base(now.commit.as_deref())?);
                self.git_text(["diff-tree", "-r", "--name-only", "-z", "--no-renames", &old, &new])
            };
            let names = between().unwrap_or_else(|_| "(the commit of that time is gone)".into());
            paths.extend(names.split('\0').filter(|name| !name.is_empty()).map(String::from));
        }
        let current = |path: &String| {
            now.files.get(path).cloned().unwrap_or_else(|| fingerprint(&self.root.join(path)))
        };
        paths
            .into_iter()
            .filter(|path| then.files.get(path).is_none_or(|old| *old != current(path)))
            .collect()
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
