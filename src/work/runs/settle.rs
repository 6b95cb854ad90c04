//! Settles which tree each check of a line has tried. Where the line's two trees differ, the times of the files that
//! differ say whether they changed before, during or after the check.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::look::Ended;
use super::made::Made;
use crate::faults::OrLog;
use crate::memory::model::Tried;
use crate::project::products;
use crate::shell_line::Line;
use crate::tree::{History, ObjectId};

/// A run names no more files than this.
const NAMED_FILES: usize = 50;
/// A look that is this much older than its line was not taken for that line.
const OLD_LOOK_MS: i64 = 5000;
/// A line may have begun this much earlier than its record says.
const SLACK_MS: i64 = 250;

/// The trees at the two ends of a line.
pub struct Span<'a> {
    line: &'a Ended<'a>,
    start: Option<ObjectId>,
    end: ObjectId,
    touched: Vec<Touched>,
    tracked: OnceCell<Option<HashSet<PathBuf>>>,
    made: Made,
    /// These output folders hold touched source, and had no files before the line but those that checks had created.
    made_folders: HashSet<PathBuf>,
}

struct Touched {
    path: PathBuf,
    at: i64,
    is_new: bool,
}

/// Gives the time at which a file or its name last changed, which no program can set. One that is gone has its folder's.
fn ctime(path: &Path) -> i64 {
    let meta = path.ancestors().find_map(|path| path.symlink_metadata().ok());
    meta.map_or(0, |meta| meta.ctime().saturating_mul(1000).saturating_add(meta.ctime_nsec() / 1_000_000))
}

/// Says whether a file was created after `time`, where the file system knows that.
fn is_born_after(path: &Path, time: i64) -> bool {
    let born = path.symlink_metadata().and_then(|meta| meta.created()).ok();
    born.and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok())
        .is_some_and(|born| born.as_millis() as i64 >= time)
}

impl<'a> Span<'a> {
    /// Takes the snapshot at a line's end. Without a snapshot of its start, the files' times say what the line
    /// changed. Without the time of its start either, the end stands for both.
    pub fn ending_now(line: &'a Ended<'a>, history: History) -> Result<Self> {
        let root = &line.checkout.root;
        let end = history.snapshot()?.tree;
        let start = line.start.as_ref().and_then(|look| look.tree.clone().ok());
        let touch = |path: PathBuf, is_new| Touched { at: ctime(&root.join(&path)), path, is_new };
        let mut touched: Vec<Touched> = match (&start, line.began) {
            (Some(start), _) => history
                .changes(start, &end)?
                .into_iter()
                .map(|change| touch(change.path, change.old.is_none()))
                .collect(),
            (None, Some(began)) => {
                let files = history.entries(&end)?;
                let folders: BTreeSet<&Path> =
                    files.keys().flat_map(|file| file.ancestors().skip(1)).collect();
                let may_have_lost = |ended| folders.iter().any(|folder| ctime(&root.join(folder)) > ended);
                ensure!(!line.ended.is_some_and(may_have_lost), "files came or went before termkeep saw it");
                let later = files.into_keys().map(|path| touch(path, false)).filter(|file| file.at > began);
                later
                    .map(|file| Touched { is_new: is_born_after(&root.join(&file.path), began), ..file })
                    .collect()
            }
            (None, None) => Vec::new(),
        };
        touched.retain(|file| !products::is_cache(&file.path));

        let made = Made::of(&line.caller.home, root);
        let sources = touched.iter().filter(|file| products::is_source(&file.path));
        let mut made_folders: HashSet<PathBuf> =
            sources.flat_map(|file| products::output_folders(&file.path)).map(Into::into).collect();
        if !made_folders.is_empty() {
            for file in history.entries(start.as_ref().unwrap_or(&end))?.keys() {
                for folder in products::output_folders(file).filter(|_| !made.has(file)) {
                    made_folders.remove(folder);
                }
            }
        }
        Ok(Self { line, start, end, touched, tracked: OnceCell::new(), made, made_folders })
    }

    /// Says whether there is evidence that a file is a check's own. In doubt it is source.
    fn is_product(&self, file: &Touched) -> bool {
        let (checkout, path) = (self.line.checkout, &file.path);
        let is_tracked = || {
            let tracked = self.tracked.get_or_init(|| checkout.tracked_files(self.line.time / 2).ok());
            tracked.as_ref().is_none_or(|tracked| tracked.contains(path))
        };
        let is_made = match products::is_source(path) {
            true => products::output_folders(path).any(|folder| self.made_folders.contains(folder)),
            false => file.is_new || self.made.has(path),
        };
        products::is_product_by_name(path) || (is_made && !(checkout.is_git() && is_tracked()))
    }

    /// Gives the trees of the check at `step`, or with none those of the whole line.
    pub fn tried(&self, line: &Line, step: Option<usize>) -> Tried {
        let Ended { run, checkout, start: look, began, ended, .. } = self.line;
        let (root, cwd) = (&checkout.root, run.start(&checkout.root));
        let edits_before = step.and_then(|at| line.edits_before(at, &cwd));
        let edits_after = step.and_then(|at| line.edits_after(at, &cwd));
        if look.is_none() && began.is_none() && edits_after.is_some() {
            return Tried::unknown("its line went on to change files, and termkeep saw only its end");
        }
        let seen = || run.observed.iter().filter(|seen| Some(seen.step) == step);
        let own_start = seen().map(|seen| seen.began_at).min();
        let own_end = seen().filter(|seen| seen.status.is_some()).map(|seen| seen.ended_at).max();
        let is_named = |edits: &Option<Vec<PathBuf>>, file: &Touched| {
            edits.iter().flatten().any(|named| root.join(&file.path).starts_with(named) && named != root)
        };

        let (mut has_earlier, mut changed, mut beside) = (false, Vec::new(), Vec::new());
        let mut created: Vec<&Path> = Vec::new();
        for file in &self.touched {
            let is_product = self.is_product(file);
            // A redirection or a `tee` writes a moment before or after its check.
            let is_before = began
                .is_some_and(|began| file.at <= began - if is_product { SLACK_MS } else { 0 })
                || match own_start {
                    Some(start) => file.at <= start && (edits_before.is_some() || !is_product),
                    None => is_named(&edits_before, file) && !is_named(&edits_after, file),
                };
            let is_after = ended.is_some_and(|ended| file.at > ended)
                || match own_end {
                    Some(end) => file.at >= end && (edits_after.is_some() || !is_product),
                    None => is_named(&edits_after, file),
                };
            if is_product && !is_after && !is_before && (file.is_new || self.made.has(&file.path)) {
                created.push(&file.path);
            }
            let name = file.path.to_string_lossy().into_owned();
            match (is_after, is_before) {
                (true, _) => beside.push(name),
                (_, true) => has_earlier = true,
                _ => changed.extend((!is_product).then_some(name)),
            }
        }
        if !created.is_empty() {
            Made::of(&self.line.caller.home, root).save_with(&created).or_log("noting what a check has made");
        }

        // A file that was changed on both sides of the check had a content then that neither tree has.
        let is_old = look.as_ref().zip(*began).is_none_or(|(look, began)| began - look.at > OLD_LOOK_MS);
        if has_earlier || edits_before.is_some() || self.start.is_none() || (is_old && began.is_some()) {
            changed.append(&mut beside);
        }
        let on_both =
            |file: &&PathBuf| edits_before.iter().flatten().any(|other| other == *file) && file.is_file();
        let swapped =
            edits_after.iter().flatten().filter(on_both).filter_map(|file| file.strip_prefix(root).ok());
        changed.extend(
            swapped
                .filter(|file| !products::is_product_by_name(file))
                .map(|file| file.to_string_lossy().into()),
        );

        let start = self.start.clone().filter(|_| !has_earlier).unwrap_or_else(|| self.end.clone());
        // With some of the others' files left unnamed, the check's own could not be told from them.
        let end =
            if changed.len().max(beside.len()) > NAMED_FILES { start.clone() } else { self.end.clone() };
        changed.sort();
        changed.dedup();
        changed.truncate(NAMED_FILES);
        beside.truncate(NAMED_FILES);
        Tried { start: Some(start), end: Some(end), changed, beside, doubt: None }
    }
}
