//! Gives a copy of the base the ignored files that are no dependencies, such as a test's data, and knows which it lacks.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::copy::{Replica, changed_since};
use super::dependencies::{bring_one, is_needed};
use crate::home::disk;
use crate::project::{Project, changed_at, products};

/// These hold the state of editors and agents, which no check reads.
const OF_EDITORS: [&str; 6] = [".idea", ".vscode", ".claude", ".codex", ".cursor", ".gemini"];

/// This is an ignored file or folder that the copy was not given.
pub struct LeftOut {
    /// The path leads from the top of the working tree.
    path: PathBuf,
    reason: String,
}

impl LeftOut {
    /// Says why a failure may come from its lack, unless a check has made it again in the copy.
    pub fn doubt(&self, copy: &Replica) -> Option<String> {
        (!copy.root.join(&self.path).exists())
            .then(|| format!("without the ignored {}: {}", self.path.display(), self.reason))
    }
}

/// Gives the time after which an ignored file may have been made from the work, or changed by it.
pub fn work_began(checkout: &Project, commit: &str) -> Result<i64> {
    let seconds: i64 = checkout.git_text(["log", "-1", "--format=%ct", commit, "--"])?.parse()?;
    let committed = seconds.saturating_mul(1000);
    // A commit's time has whole seconds, so an edit within that second says more.
    let changed = changed_since(checkout, commit)?;
    let edits = changed.iter().map(|file| changed_at(&checkout.root.join(file)));
    Ok(edits.filter(|at| *at >= committed).map(|at| at - 1).fold(committed.saturating_add(999), i64::min))
}

pub struct Bringing<'a> {
    pub copy: &'a Replica,
    pub work_began: i64,
    /// This many bytes may still be copied.
    pub room: u64,
    pub left_out: Vec<LeftOut>,
}

impl Bringing<'_> {
    /// Copies an ignored file or folder of the checkout, and notes each part that it has to leave out.
    pub fn bring(&mut self, source: &Path) {
        let Ok(path) = source.strip_prefix(&self.copy.original) else { return };
        let is_spare = products::is_cache(path)
            || OF_EDITORS.iter().any(|name| path.ends_with(name))
            || (products::is_tool_folder(path) && !is_needed(source))
            || (source.join("CACHEDIR.TAG").exists() && !is_needed(source))
            // Another worktree is no part of this one.
            || source.join(".git").is_file();
        if !is_spare && let Err(error) = self.try_to_bring(source, path) {
            self.left_out.push(LeftOut { path: path.into(), reason: format!("{error:#}") });
        }
    }

    fn try_to_bring(&mut self, source: &Path, path: &Path) -> Result<()> {
        let (place, meta) = (self.copy.root.join(path), source.symlink_metadata()?);
        if place.symlink_metadata().is_ok() {
            return Ok(());
        }
        let folder = place.parent().and_then(|folder| folder.canonicalize().ok());
        let folder = folder.filter(|real| real.starts_with(&self.copy.root));
        let folder = folder.context("that commit lacks its folder")?;
        if is_needed(source) {
            let brought = bring_one(self.copy, &source.canonicalize()?, &place, &mut self.room);
            return brought.inspect_err(|_| _ = fs::remove_dir_all(&place));
        }
        ensure!(!products::is_build_output(path, source.is_dir()), "it may be built from today's code");

        if meta.is_symlink() {
            self.copy.link(source.parent().unwrap_or(source), &fs::read_link(source)?, &place)?;
        } else if meta.is_dir() {
            if let Some(shortage) = disk::shortage(&folder) {
                anyhow::bail!("there is no room for a copy: {shortage}");
            }
            let entries = fs::read_dir(source)?.collect::<Result<Vec<_>, _>>()?;
            fs::create_dir(&place)?;
            entries.iter().for_each(|entry| self.bring(&entry.path()));
        } else if meta.is_file() {
            ensure!(
                changed_at(source) <= self.work_began || products::is_report(path),
                "it is newer than that commit"
            );
            self.room = self.room.checked_sub(meta.len()).context("it is over the limit of a copy")?;
            fs::copy(source, &place).inspect_err(|_| _ = fs::remove_file(&place))?;
            self.copy.rewrite(&place)?;
            // With its old time, what a tool such as make has built is built again from the base.
            File::open(&place)?.set_modified(meta.modified()?)?;
        }
        Ok(())
    }
}
