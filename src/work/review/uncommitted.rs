//! Compares a conversation's files with git's: what its commit has left out, and whose uncommitted lines it has lost.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::around::HOOK_MS;
use super::turns::{Changed, Reviewed, Turn};
use super::weakened::surplus;
use crate::limits;
use crate::project::products;
use crate::store::Id;
use crate::tree::{Change, Entry, ObjectId};
use crate::work::Work;
use crate::work::diff::FileChange;

/// Fewer lost lines than these, or than half of those that were not committed, are an ordinary edit.
const LOST_LINES: usize = 5;

/// The file with this key has lost lines that were neither committed nor the conversation's own.
#[derive(Serialize)]
pub struct Overwritten {
    key: String,
    lines: usize,
    /// This record holds the files as they were at the prompt of that turn.
    undo: Option<Id>,
}

/// A turn has `met` a version of a file that others had written, and has changed it.
struct Meeting<'a> {
    turn: &'a Turn,
    path: PathBuf,
    met: Option<Entry>,
    committed: Option<Entry>,
    /// An earlier turn had left this version.
    own: Option<Entry>,
}

impl Meeting<'_> {
    /// Counts the lines of others that are not `kept`, if that is more than an ordinary edit takes.
    fn lost_lines(&self, texts: &Texts, kept: &HashSet<&str>) -> Option<usize> {
        let uncommitted =
            surplus(texts.of(self.met.as_ref())?, texts.of(self.committed.as_ref())?).join("\n");
        let theirs = surplus(&uncommitted, texts.of(self.own.as_ref())?);
        let lost = theirs.iter().filter(|line| !kept.contains(*line)).count();
        (lost >= LOST_LINES && lost * 2 > theirs.len()).then_some(lost)
    }
}

/// Holds the contents that are text. git's filters may have changed their line endings, so they are compared by lines.
struct Texts(HashMap<ObjectId, Vec<u8>>);

impl Texts {
    fn of(&self, entry: Option<&Entry>) -> Option<&str> {
        let Some(entry) = entry else { return Some("") };
        str::from_utf8(self.0.get(&entry.content)?).ok().filter(|text| !text.contains('\0'))
    }
}

impl Work<'_> {
    /// Lists the `files` that the conversation has overwritten, apart from those whose loss `is_told` in another way.
    pub(super) fn overwritten(
        &self,
        reviewed: &Reviewed,
        files: &[FileChange],
        is_told: impl Fn(&str) -> bool,
    ) -> Result<Vec<Overwritten>> {
        let meetings = reviewed.meetings()?;
        if meetings.is_empty() {
            return Ok(Vec::new());
        }
        let entries = meetings.iter().flat_map(|one| [&one.met, &one.committed, &one.own]);
        let texts = reviewed.texts(entries.map(Option::as_ref))?;
        let read = || files.iter().filter(|file| !file.versions().is_empty());
        let by_old_path: HashMap<&PathBuf, &FileChange> =
            read().map(|file| (file.from.as_ref().unwrap_or(&file.path), file)).collect();
        // A line that has moved to another file is not lost.
        let newest = read().flat_map(FileChange::versions).filter_map(|both| str::from_utf8(&both.new).ok());
        let kept: HashSet<&str> = newest.flat_map(str::lines).map(str::trim).collect();

        let mut found = Vec::new();
        for meeting in &meetings {
            if let Some(file) = by_old_path.get(&meeting.path)
                && let Some(lines) = meeting.lost_lines(&texts, &kept)
                && !is_told(&self.masked(&file.path.to_string_lossy()))
            {
                let tree = meeting.turn.seen.as_ref().and_then(|seen| seen.start.tree.as_ref());
                let undo = self.prompt_with(&reviewed.checkout, tree, meeting.turn.first().at + HOOK_MS)?;
                found.push(Overwritten { key: file.key(), lines, undo });
            }
        }
        Ok(found)
    }
}

impl Reviewed<'_> {
    fn texts<'e>(&self, entries: impl Iterator<Item = Option<&'e Entry>>) -> Result<Texts> {
        let ids: Vec<ObjectId> = entries.flatten().map(|entry| entry.content.clone()).collect();
        if ids.is_empty() {
            return Ok(Texts(HashMap::new()));
        }
        self.history.read(ids, limits::DIFF_FILE_BYTES).map(Texts)
    }

    /// Says whether a commit of this repository is meant to hold the file. A submodule has commits of its own.
    fn is_own_source(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        !products::is_built(path)
            && !folders.any(|folder| self.checkout.root.join(folder).join(".git").exists())
    }

    /// Gives the commit with which the conversation has ended its work, if it has.
    fn closing_commit(&self) -> Option<&str> {
        let last =
            self.turns.iter().rfind(|turn| turn.changes().next().is_some() || turn.new_head().is_some());
        last?.new_head().filter(|commit| self.made.contains(*commit))
    }

    /// Lists the changed files whose last version is missing from the commit that has ended the work.
    pub fn left_out_of_commit(&self) -> Result<Vec<String>> {
        let Some(commit) = self.closing_commit() else { return Ok(Vec::new()) };
        let mut changes = Changed::of(&self.turns).changes;
        changes.retain(|change| self.is_own_source(&change.path));
        let committed = self.history.committed_among(commit, changes.iter().map(|change| &*change.path))?;
        changes.retain(|change| committed.get(&change.path) != change.new.as_ref());
        let sides = changes.iter().flat_map(|change| [committed.get(&change.path), change.new.as_ref()]);
        let texts = self.texts(sides)?;
        let is_left_out = |change: &&Change| match (committed.get(&change.path), &change.new) {
            (Some(theirs), Some(own)) => (texts.of(Some(theirs)).zip(texts.of(Some(own))))
                .is_some_and(|(theirs, own)| theirs.lines().ne(own.lines())),
            _ => true,
        };
        Ok(changes.iter().filter(is_left_out).map(Change::name).collect())
    }

    /// Finds the files that a turn has changed, and that it had met neither as they were committed nor as it had left them.
    fn meetings(&self) -> Result<Vec<Meeting<'_>>> {
        let (mut own, mut meetings) = (BTreeMap::<PathBuf, Option<Entry>>::new(), Vec::new());
        for turn in &self.turns {
            let changes = Changed::of(std::slice::from_ref(turn)).changes;
            let is_of_others = |Change { path, old, .. }: &&Change| {
                old.is_some()
                    && own.get(path) != Some(old)
                    && self.is_own_source(path)
                    && !products::is_lock_file(path)
            };
            let met: Vec<&Change> = changes.iter().filter(is_of_others).collect();
            if let Some(commit) = turn.seen.as_ref().and_then(|seen| seen.start.head.commit.as_deref()) {
                let mut all = self.history.committed_among(commit, met.iter().map(|change| &*change.path))?;
                for Change { path, old, .. } in met {
                    let (committed, own) = (all.remove(path), own.get(path).cloned().flatten());
                    if committed != *old {
                        meetings.push(Meeting { turn, path: path.clone(), met: old.clone(), committed, own });
                    }
                }
            }
            own.extend(changes.into_iter().map(|change| (change.path, change.new)));
        }
        Ok(meetings)
    }
}
