//! Puts a checkpoint's changes back into a working tree.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::carry::{carry, masks_in, without_returns};
use super::saved_files::content_of;
use super::{Checkpoint, Purged, Work, checkpoint, restore_patches};
use crate::excerpt;
use crate::project::Change;
use crate::redact::PLACEHOLDER;
use crate::tree::{self, Entry, History, Mode, NewFile, ObjectId, Uncommitted, Versions};

const RESTORE_TIME: Duration = Duration::from_secs(600);

/// These files did not come back quite as changes to the present ones.
pub struct Restored {
    pub purged: Purged,
    /// The changes to these did not fit, and their commit is gone, so they are as they were saved.
    pub replaced: Vec<String>,
}

/// A restore says this after its first line.
impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.replaced.is_empty() {
            let names = self.replaced.join(", ");
            write!(
                f,
                "\nThe checkpoint's commit is gone, so these are whole as they were saved; see `git diff HEAD`: {names}"
            )?;
        }
        self.purged.fmt(f)
    }
}

/// What is to be written into one repository.
#[derive(Default)]
pub(super) struct Plan {
    pub files: Vec<(PathBuf, Option<NewFile>)>,
    pub staged: Vec<(PathBuf, Option<Entry>)>,
}

pub(super) fn misfit(saved: Option<&String>, history: &History) -> String {
    let origin = saved.filter(|commit| history.checkout().commit().as_ref() != Some(commit));
    let advice = origin.map(|commit| format!("; it was taken at commit {commit}, so check that out first"));
    format!(
        "the checkpoint does not fit this working tree, and nothing was changed{}",
        advice.unwrap_or_default()
    )
}

impl Work<'_> {
    /// Puts a checkpoint's changes into the working tree, all of them or none, apart from those that a purge has spoilt.
    pub fn restore(&self, checkpoint: &Checkpoint) -> Result<Restored> {
        let (checkout, dir) = (self.memory.caller.checkout(), self.checkpoint_dir(checkpoint));
        ensure!(
            checkout.is_git(),
            "this is not a git repository, and only there does a checkpoint hold files"
        );
        if let Some(reason) = &checkpoint.unsaved {
            bail!("this checkpoint holds no files ({reason}); `termkeep checkpoint list` shows the others");
        }
        let top = History::of(&self.memory.caller.home, &checkout).within(RESTORE_TIME);
        let _shared = top.share()?;
        let mut restored = Restored { purged: Purged::of(&dir), replaced: Vec::new() };

        let mut plans = Vec::new();
        let head = clean_head(&top)?;
        if !checkpoint.is_in_history {
            let plan = restore_patches::plan(&top, &head, checkpoint, &dir, &mut restored.purged)?;
            plans.push((top.clone(), PathBuf::new(), head, plan));
        }
        for saved in if checkpoint.is_in_history { checkpoint::saved_work(&dir)? } else { Vec::new() } {
            let history = top.inside(&saved.folder).with_context(|| {
                format!(
                    "the submodule {} is missing; run `git submodule update --init` first",
                    saved.folder.display()
                )
            })?;
            let head = clean_head(&history)?;
            let plan = plan(&history, &head, &saved, &mut restored)?;
            plans.push((history, saved.folder, head, plan));
        }

        let (mut files, mut indexes) = (Vec::new(), Vec::new());
        for (history, folder, head, mut plan) in plans {
            spare_work(&history, &folder, &head, &mut plan, &mut restored.purged)?;
            indexes.extend(history.new_index(&plan.staged).context("nothing was changed")?);
            files.extend(plan.files.into_iter().map(|(path, file)| (folder.join(path), file)));
        }
        tree::put(&checkout.root, &files)?;
        indexes.into_iter().try_for_each(tree::NewIndex::put)?;
        restored.purged.tidy();
        Ok(restored)
    }
}

/// Gives the files of the present commit, unless a tracked one has changed since. A submodule is asked by itself.
fn clean_head(history: &History) -> Result<BTreeMap<PathBuf, Entry>> {
    let checkout = history.checkout();
    let is_dirty =
        |change: &&Change| !change.is_untracked() && !checkout.root.join(&change.path).join(".git").exists();
    let dirty: Vec<String> = checkout.status()?.iter().filter(is_dirty).map(Change::name).collect();
    ensure!(
        dirty.is_empty(),
        "restoring would overwrite work in {}; commit or stash it first",
        excerpt::line(&dirty.join(", "), 300)
    );
    history.committed(&checkout.base(checkout.commit().as_deref())?)
}

fn as_file(entry: Option<&Entry>) -> Option<&Entry> {
    entry.filter(|entry| entry.mode != Mode::Submodule)
}

fn is_same(full: &Path, mode: Mode, content: &[u8]) -> bool {
    full.is_symlink() == (mode == Mode::Link) && content_of(full).is_ok_and(|there| there == content)
}

/// Fits saved files to the present commit.
struct Fitting<'a> {
    history: &'a History,
    contents: HashMap<ObjectId, Vec<u8>>,
}

impl Fitting<'_> {
    /// Gives the content of a side, which is empty where there is no file.
    fn content(&self, entry: Option<&Entry>) -> Option<&[u8]> {
        entry.map_or(Some(&[]), |entry| self.contents.get(&entry.content).map(Vec::as_slice))
    }

    fn is_same(&self, a: Option<&Entry>, b: Option<&Entry>) -> bool {
        let has_same_mode = a.map(|entry| entry.mode) == b.map(|entry| entry.mode);
        a == b || (has_same_mode && self.content(a).is_some_and(|content| Some(content) == self.content(b)))
    }

    /// Gives what `onto` becomes by the change from `old` to `new`, if that fits.
    fn carried(&mut self, [old, new, onto]: [Option<&Entry>; 3]) -> Result<Option<Option<Entry>>> {
        if self.is_same(old, onto) || self.is_same(new, onto) {
            return Ok(Some(new.cloned()));
        } else if self.is_same(old, new) {
            return Ok(Some(onto.cloned()));
        }
        let (Some(base), Some(present)) = (old, onto) else { return Ok(None) };
        let is_link = [old, new, onto].into_iter().flatten().any(|entry| entry.mode == Mode::Link);
        let content = || carry(self.content(old)?, self.content(new)?, self.content(onto)?);
        let Some(content) = content().filter(|_| !is_link) else { return Ok(None) };
        let Some(new) = new else { return Ok(content.is_empty().then_some(None)) };

        let id =
            self.history.write(std::slice::from_ref(&content))?.pop().context("git has given no hash")?;
        self.contents.insert(id.clone(), content);
        Ok(Some(Some(Entry {
            mode: if new.mode == base.mode { present.mode } else { new.mode },
            content: id,
        })))
    }

    /// Gives the entries that a file gets in the index and in the working tree, if its changes fit.
    fn fitted(&mut self, file: &Versions, head: Option<&Entry>) -> Result<Option<[Option<Entry>; 2]>> {
        let (old, work, full) =
            (file.committed.as_ref(), file.work.as_ref(), self.history.checkout().root.join(&file.path));
        let is_there =
            work.zip(self.content(work)).is_some_and(|(work, content)| is_same(&full, work.mode, content));
        let work = if is_there {
            Some(file.work.clone())
        } else {
            self.carried([as_file(old), work, as_file(head)])?
        };
        Ok(self.carried([old, file.staged.as_ref(), head])?.zip(work).map(Into::into))
    }
}

fn plan(
    history: &History,
    head: &BTreeMap<PathBuf, Entry>,
    saved: &Uncommitted,
    restored: &mut Restored,
) -> Result<Plan> {
    let needed = saved.files.iter().flat_map(|file| {
        let present = head.get(&file.path);
        let moved =
            [&file.committed, &file.staged].map(Option::as_ref).into_iter().chain([present]).flatten();
        moved
            .filter(move |_| present != file.committed.as_ref())
            .chain(&file.work)
            .map(|entry| entry.content.clone())
    });
    let mut fitting = Fitting { history, contents: history.read(needed, u64::MAX)? };
    let is_commit_gone = saved.commit.as_ref().is_some_and(|commit| !history.checkout().has_commit(commit));

    let mut plan = Plan::default();
    for file in &saved.files {
        let (name, present) =
            (saved.folder.join(&file.path).to_string_lossy().into_owned(), head.get(&file.path));
        let [staged, work] = match fitting.fitted(file, present)? {
            Some(entries) => entries,
            None if restored.purged.masked.contains(&name) => {
                restored.purged.lose(&name);
                continue;
            }
            None if is_commit_gone && file.committed.is_some() => {
                restored.replaced.push(name.clone());
                [
                    if file.staged == file.committed { present.cloned() } else { file.staged.clone() },
                    file.work.clone(),
                ]
            }
            None => bail!("{} (see {name})", misfit(saved.commit.as_ref(), history)),
        };
        let masks = |entry: Option<&Entry>| fitting.content(entry).map_or(0, masks_in);
        let has_new_mask = masks(work.as_ref()).max(masks(staged.as_ref())) > masks(present);
        if file.committed.is_some() && !has_new_mask && !name.contains(PLACEHOLDER) {
            restored.purged.masked.retain(|masked| *masked != name);
        }

        if !fitting.is_same(staged.as_ref(), present) {
            plan.staged.push((file.path.clone(), staged));
        }
        // A file that only the commit has changed stays as git has checked it out.
        if work != file.work && work.as_ref() == as_file(present) {
            continue;
        }
        let new = work.map(|entry| {
            let content = fitting
                .content(Some(&entry))
                .with_context(|| format!("this checkpoint's files are gone, such as {name}"))?;
            let permissions =
                file.permissions.filter(|_| file.work.as_ref().is_some_and(|own| own.mode == entry.mode));
            anyhow::Ok(NewFile { mode: entry.mode, permissions, content: content.into() })
        });
        plan.files.push((file.path.clone(), new.transpose()?));
    }
    Ok(plan)
}

/// Makes sure that each file which the plan replaces can be had again. It goes by the files' own bytes, since `git status`
/// shows neither ignored files, nor those that it is told to overlook, nor what a filter strips.
fn spare_work(
    history: &History,
    folder: &Path,
    head: &BTreeMap<PathBuf, Entry>,
    plan: &mut Plan,
    purged: &mut Purged,
) -> Result<()> {
    let checkout = history.checkout();
    let is_replaced = |(path, new): &&(PathBuf, Option<NewFile>)| {
        let full = checkout.root.join(path);
        full.symlink_metadata().is_ok_and(|meta| !meta.is_dir())
            && tree::obstacle(&checkout.root, path).is_none()
            && !new.as_ref().is_some_and(|new| is_same(&full, new.mode, &new.content))
    };
    let replaced: Vec<PathBuf> =
        plan.files.iter().filter(is_replaced).map(|(path, _)| path.clone()).collect();
    let contents =
        history.read(replaced.iter().filter_map(|path| Some(head.get(path)?.content.clone())), u64::MAX)?;

    for path in replaced {
        let is_committed =
            head.get(&path).zip(content_of(&checkout.root.join(&path)).ok()).is_some_and(|(entry, there)| {
                let filtered = || {
                    let git = checkout.call().args(["cat-file", "--filters", "--path"]);
                    git.args([path.as_os_str(), OsStr::new(&entry.content.to_string())]).run()
                };
                contents
                    .get(&entry.content)
                    .is_some_and(|plain| *plain == there || *plain == without_returns(&there))
                    || filtered().is_ok_and(|content| content == there)
            });
        let name = folder.join(&path).to_string_lossy().into_owned();
        if is_committed {
            continue;
        }
        let then = if head.contains_key(&path) { ", and check it out again" } else { "" };
        ensure!(purged.masked.contains(&name), "restoring would overwrite {name}; move it away first{then}");
        // What stands in the way of a masked file is most likely the real one.
        purged.lose(&name);
        plan.files.retain(|(other, _)| *other != path);
        plan.staged.retain(|(other, _)| *other != path);
    }
    Ok(())
}
