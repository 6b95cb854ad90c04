//! What a tree holds, and how two trees differ.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{History, ObjectId};

/// The kinds of entry that git tells apart. Each is written as git writes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[strum(serialize = "100644")]
    File,
    #[strum(serialize = "100755")]
    Executable,
    #[strum(serialize = "120000")]
    Link,
    /// Only the user's own index and commits have these. A snapshot holds a submodule's files instead.
    #[strum(serialize = "160000")]
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub content: ObjectId,
}

impl Entry {
    fn parse(mode: &str, content: &str) -> Option<Self> {
        Some(Self { mode: mode.parse().ok()?, content: content.to_owned().try_into().ok()? })
    }
}

/// One path that differs. A side on which it does not exist has no entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The path leads from the top of the working tree.
    #[serde(with = "super::any_path")]
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

crate::texts::texts!(Change { names: [path], own: [old, new] });

impl Change {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into()
    }
}

/// Splits what git has printed under `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Reads a raw diff, in which each path follows `:MODE MODE HASH HASH STATUS`.
pub(super) fn parse_raw(output: &[u8]) -> Vec<Change> {
    let change = |[header, name]: &[&[u8]; 2]| {
        let words: Vec<&str> = str::from_utf8(header).ok()?.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old, new, status] = words[..] else { return None };
        let (old, new) = (Entry::parse(old_mode, old), Entry::parse(new_mode, new));
        (status != "U").then(|| Change { path: path(name), old, new })
    };
    fields(output).collect::<Vec<_>>().as_chunks().0.iter().filter_map(change).collect()
}

/// Reads lines of `MODE … HASH …`, a tab and a path. The hash is the word at `hash_at`.
pub(super) fn parse_listing(output: &[u8], hash_at: usize) -> BTreeMap<PathBuf, Entry> {
    let entry = |line: &[u8]| {
        let (header, name) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
        let words: Vec<&str> = str::from_utf8(header).ok()?.split(' ').collect();
        Some((path(&name[1..]), Entry::parse(words[0], words.get(hash_at)?)?))
    };
    fields(output).filter_map(entry).collect()
}

/// Writes the input of `update-index -z --index-info`, for a repository whose hashes have `digits` digits.
pub(super) fn index_lines(entries: &[(PathBuf, Option<Entry>)], digits: usize) -> Vec<u8> {
    let line = |(path, entry): &(PathBuf, Option<Entry>)| {
        let header = match entry {
            Some(Entry { mode, content }) => format!("{mode} {content}\t"),
            None => format!("0 {}\t", "0".repeat(digits)),
        };
        [header.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
    };
    entries.iter().flat_map(line).collect()
}

pub(super) const RAW: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--no-renames"];

impl History {
    /// Lists the files that differ between two trees, in the order of their paths. It fails if one has aged out.
    pub fn changes(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        Ok(parse_raw(&self.store().args(["diff-tree", "-r"]).args(RAW).args([&old.0, &new.0]).run()?))
    }

    /// Lists all the files of a tree.
    pub fn entries(&self, tree: &ObjectId) -> Result<BTreeMap<PathBuf, Entry>> {
        Ok(parse_listing(&self.store().args(["ls-tree", "-r", "-z", &tree.0]).run()?, 2))
    }

    /// Lists the files of one of the user's commits, in the form that git's filters have given them.
    pub fn committed(&self, commit: &str) -> Result<BTreeMap<PathBuf, Entry>> {
        Ok(parse_listing(&self.theirs().args(["ls-tree", "-r", "-z", "--end-of-options", commit]).run()?, 2))
    }

    /// Lists at least those files of a commit that have one of the `paths`, and spares reading a large tree for a few.
    pub fn committed_among<'a>(
        &self,
        commit: &str,
        paths: impl ExactSizeIterator<Item = &'a Path>,
    ) -> Result<BTreeMap<PathBuf, Entry>> {
        const ARGUMENTS: usize = 200;
        match paths.len() {
            0 => Ok(BTreeMap::new()),
            1..=ARGUMENTS => {
                let git = self.theirs().args([
                    "--literal-pathspecs",
                    "ls-tree",
                    "-r",
                    "-z",
                    "--end-of-options",
                    commit,
                ]);
                Ok(parse_listing(&git.args(paths).run()?, 2))
            }
            _ => self.committed(commit),
        }
    }

    /// Lists the files that differ between two of the user's commits.
    pub fn committed_changes(&self, old: &str, new: &str) -> Result<Vec<Change>> {
        Ok(parse_raw(
            &self.theirs().args(["diff-tree", "-r"]).args(RAW).args(["--end-of-options", old, new]).run()?,
        ))
    }

    /// Lists how the user's index differs from their last commit, apart from the files in conflict.
    pub fn staged(&self) -> Result<Vec<Change>> {
        if !self.checkout.is_git() {
            return Ok(Vec::new());
        }
        let base = self.checkout.base(self.checkout.commit().as_deref())?;
        let git = self.theirs().args(["diff-index", "--cached", "--ita-invisible-in-index"]).args(RAW);
        Ok(parse_raw(&git.args([&base, "--"]).run()?))
    }
}
