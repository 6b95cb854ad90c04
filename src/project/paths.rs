//! Single files of a working tree: their times, their fingerprints and their paths.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Project;
use crate::digest;

/// A larger file is known by its size and time.
const HASHED_BYTES: u64 = 4 << 20;
/// Folders that a walk outside git leaves out.
const GENERATED: [&str; 7] = ["node_modules", "target", "vendor", "dist", "build", "__pycache__", "venv"];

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
pub(super) fn inner_repository(dir: &Path) -> Option<Project> {
    dir.join(".git").exists().then(|| Project::of(dir)).filter(|inner| inner.is_git() && inner.root == dir)
}

pub(super) fn stamp(meta: &fs::Metadata) -> String {
    format!("{}@{}.{}", meta.len(), meta.mtime(), meta.mtime_nsec())
}

impl Project {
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
