//! Changed files as a person reads them. This file pairs their contents, and `hunks` gives their masked lines.

mod hunks;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
pub use hunks::Hunks;
use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::project::products;
use crate::redact::Redactor;
use crate::tree::{Change, Entry, History, Mode, ObjectId, is_env_file};
use crate::{digest, limits};

/// git calls a file binary if it has a zero among this many of its first bytes.
const SNIFFED_BYTES: usize = 8000;
/// A file that was moved and edited is looked for among at most this many pairs of a deleted and a new one.
const RENAME_PAIRS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Deleted,
    Modified,
    Renamed,
    /// A tool has written the whole file, and what was there before is not known.
    Written,
}

/// The reason why a file's lines are not shown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    Binary,
    TooLarge,
    /// The file holds a project's variables, as `.env` does.
    Secret,
    /// The file's content was never saved, has aged out or was purged.
    Unsaved,
    /// The files before it have used up what one list reads, so it has to be asked for by itself.
    Unread,
}

/// A text before and after a change, in its own bytes.
#[derive(Debug, Default)]
pub struct Versions {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

#[derive(Debug)]
pub enum Content {
    Whole(Versions),
    /// Each edit is known without its place in the file.
    Edits(Vec<Versions>),
    Withheld(Withheld),
}

/// A change holds one file's contents, which are not masked yet.
#[derive(Debug)]
pub struct FileChange {
    pub path: PathBuf,
    /// A renamed file had this path.
    pub from: Option<PathBuf>,
    pub status: Status,
    pub modes: [Option<Mode>; 2],
    pub content: Content,
}

/// A list has this row for each changed file. The file's lines are asked for by its `key`.
#[derive(Debug, Serialize)]
pub struct FileDiff {
    pub key: String,
    /// The version is another whenever the file's lines are.
    pub version: String,
    pub path: String,
    pub from: Option<String>,
    pub status: Status,
    pub old_mode: Option<Mode>,
    pub new_mode: Option<Mode>,
    pub added: usize,
    pub removed: usize,
    pub withheld: Option<Withheld>,
    /// A tool writes the file, as it does a lock file.
    pub is_generated: bool,
}

/// Reads the contents of `changes`, and joins each renamed file with its old path. The paths come in their order.
pub fn compare(history: &History, changes: &[Change]) -> Result<Vec<FileChange>> {
    let contents = Contents::read(history, changes)?;
    let mut gone: Vec<&Change> = changes.iter().filter(|change| change.new.is_none()).collect();
    let new = changes.iter().filter(|change| change.old.is_none()).count();
    let deadline = (gone.len() * new <= RENAME_PAIRS).then(deadline);
    let mut files = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some()) {
        let source = change.old.is_none().then(|| contents.source_of(change, &gone, deadline)).flatten();
        files.push(contents.pair(source.map_or(change, |at| gone.remove(at)), change));
    }
    files.extend(gone.into_iter().map(|change| contents.pair(change, change)));
    files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(files)
}

/// Reads only that file of `changes` which a [`FileDiff::key`] names.
pub fn compare_one(history: &History, changes: &[Change], key: &str) -> Result<FileChange> {
    let is_named = |change: &&Change| key.split('-').any(|part| part == key_of(&change.path));
    let named: Vec<Change> = changes.iter().filter(is_named).cloned().collect();
    compare(history, &named)?.pop().context("this file is not among the changes")
}

/// A key can stand in an address, as a path that is masked or is not UTF-8 cannot.
fn key_of(path: &std::path::Path) -> String {
    digest::of([path.as_os_str().as_encoded_bytes()])[..16].into()
}

fn deadline() -> Instant {
    Instant::now() + limits::DIFF_TIME
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// Compares the lines of two texts. Past the deadline the result is still right, but longer than it needs to be.
fn operations(old: &[u8], new: &[u8], deadline: Instant) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Patience, &lines(old), &lines(new), Some(deadline))
}

struct Contents {
    sizes: HashMap<ObjectId, u64>,
    bytes: HashMap<ObjectId, Vec<u8>>,
}

impl Contents {
    /// Reads the smallest contents first, as far as the limits allow.
    fn read(history: &History, changes: &[Change]) -> Result<Self> {
        let open = changes.iter().filter(|change| !is_env_file(&change.path));
        let entries = open.flat_map(|change| change.old.iter().chain(&change.new));
        let sizes = history.sizes(entries.map(|entry| entry.content.clone()))?;
        let mut wanted: Vec<(u64, &ObjectId)> = sizes.iter().map(|(id, size)| (*size, id)).collect();
        wanted.sort();
        let mut total = 0;
        wanted.retain(|(size, _)| {
            total += size;
            total <= limits::DIFF_BYTES
        });
        let bytes = history.read(wanted.into_iter().map(|(_, id)| id.clone()), limits::DIFF_FILE_BYTES)?;
        Ok(Self { sizes, bytes })
    }

    fn text(&self, entry: Option<&Entry>) -> Result<&[u8], Withheld> {
        let Some(Entry { content, .. }) = entry else { return Ok(&[]) };
        match (self.bytes.get(content), self.sizes.get(content)) {
            (Some(bytes), _) if is_binary(bytes) => Err(Withheld::Binary),
            (Some(bytes), _) => Ok(bytes),
            (None, Some(size)) if *size > limits::DIFF_FILE_BYTES => Err(Withheld::TooLarge),
            (None, Some(_)) => Err(Withheld::Unread),
            (None, None) => Err(Withheld::Unsaved),
        }
    }

    /// Finds the deleted file that a new one was: one with its content, or else one with over half of its lines.
    fn source_of(&self, new: &Change, gone: &[&Change], deadline: Option<Instant>) -> Option<usize> {
        let text = self.text(new.new.as_ref());
        if text.is_ok_and(<[u8]>::is_empty) {
            return None;
        }
        let content = &new.new.as_ref()?.content;
        let same = gone.iter().position(|old| old.old.as_ref().is_some_and(|old| old.content == *content));
        let likeness = |(at, old): (usize, &&Change)| {
            let (old, new) = (self.text(old.old.as_ref()).ok()?, text.ok()?);
            let operations = operations(old, new, deadline?);
            let ratio = similar::diff_ratio(&operations, lines(old).len(), lines(new).len());
            (ratio > 0.5).then_some((at, ratio))
        };
        let likest = || gone.iter().enumerate().filter_map(likeness).max_by(|a, b| a.1.total_cmp(&b.1));
        same.or_else(|| likest().map(|(at, _)| at))
    }

    /// Joins the old side of one change with the new side of another, which is the same unless the file was renamed.
    fn pair(&self, before: &Change, after: &Change) -> FileChange {
        let (old, new) = (before.old.as_ref(), after.new.as_ref());
        let from = (before.path != after.path).then(|| before.path.clone());
        let content = match (self.text(old), self.text(new)) {
            _ if old.zip(new).is_some_and(|(old, new)| old.content == new.content) => {
                Content::Whole(Versions::default())
            }
            _ if is_env_file(&before.path) || is_env_file(&after.path) => Content::Withheld(Withheld::Secret),
            (Ok(old), Ok(new)) => Content::Whole(Versions { old: old.into(), new: new.into() }),
            (Err(reason), _) | (_, Err(reason)) => Content::Withheld(reason),
        };
        let status = match (old, new) {
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            _ if from.is_some() => Status::Renamed,
            _ => Status::Modified,
        };
        let modes = [old, new].map(|entry| entry.map(|entry| entry.mode));
        FileChange { path: after.path.clone(), from, status, modes, content }
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0)
}

/// A side of a file has its mode and, if that is known, its content. A file that does not exist has no side.
pub type Side<'a> = Option<(Mode, Option<&'a [u8]>)>;

impl FileChange {
    /// Pairs the old and the new side of a file whose contents are at hand.
    pub fn between(path: &std::path::Path, sides: [Side; 2]) -> Self {
        let text = |side: Side| match side.map(|(_, content)| content) {
            None => Ok(Vec::new()),
            Some(_) if is_env_file(path) => Err(Withheld::Secret),
            Some(None) => Err(Withheld::Unsaved),
            Some(Some(bytes)) if is_binary(bytes) => Err(Withheld::Binary),
            Some(Some(bytes)) if bytes.len() as u64 > limits::DIFF_FILE_BYTES => Err(Withheld::TooLarge),
            Some(Some(bytes)) => Ok(bytes.to_vec()),
        };
        let content = match sides.map(text) {
            [Ok(old), Ok(new)] => Content::Whole(Versions { old, new }),
            [Err(reason), _] | [_, Err(reason)] => Content::Withheld(reason),
        };
        let status = match sides {
            [None, _] => Status::Added,
            [_, None] => Status::Deleted,
            _ => Status::Modified,
        };
        let modes = sides.map(|side| side.map(|(mode, _)| mode));
        Self { path: path.into(), from: None, status, modes, content }
    }

    pub fn key(&self) -> String {
        // A file that is known only by its edits has no modes, and may stand beside the same file from a snapshot.
        if self.modes == [None; 2] {
            return format!("edits{}", key_of(&self.path));
        }
        self.from.iter().chain([&self.path]).map(|path| key_of(path)).collect::<Vec<_>>().join("-")
    }

    pub fn versions(&self) -> &[Versions] {
        match &self.content {
            Content::Whole(versions) => std::slice::from_ref(versions),
            Content::Edits(edits) => edits,
            Content::Withheld(_) => &[],
        }
    }

    fn withheld(&self) -> Option<Withheld> {
        if let Content::Withheld(reason) = self.content { Some(reason) } else { None }
    }
}

/// Counts the changed lines of each file, and masks its name.
pub fn list(files: &[FileChange], redactor: &Redactor) -> Vec<FileDiff> {
    let deadline = deadline();
    let name = |path: &PathBuf| redactor.text(&path.to_string_lossy()).into_owned();
    let row = |file: &FileChange| {
        let all = file.versions().iter().flat_map(|Versions { old, new }| operations(old, new, deadline));
        let changed: Vec<DiffOp> = all.filter(|operation| operation.tag() != DiffTag::Equal).collect();
        FileDiff {
            key: file.key(),
            version: digest::of(file.versions().iter().flat_map(|both| [&both.old, &both.new]))[..8].into(),
            path: name(&file.path),
            from: file.from.as_ref().map(name),
            status: file.status,
            old_mode: file.modes[0],
            new_mode: file.modes[1],
            added: changed.iter().map(|operation| operation.new_range().len()).sum(),
            removed: changed.iter().map(|operation| operation.old_range().len()).sum(),
            withheld: file.withheld(),
            is_generated: products::is_product_by_name(&file.path) && !products::is_test_snapshot(&file.path),
        }
    };
    files.iter().map(row).collect()
}
