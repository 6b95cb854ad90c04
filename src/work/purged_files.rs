//! Masks the saved files of a checkpoint, and notes which they are, so that a restore can say so.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::carry::is_binary;
use super::saved_files::{self, SavedFile, Saver};
use super::{PatchKind, checkpoint, patch};
use crate::files;
use crate::home::Home;
use crate::project::Project;
use crate::redact::{Fill, PLACEHOLDER, Redactor};
use crate::texts::texts;
use crate::tree::{History, ObjectId, Uncommitted, Versions};

const NOTE: &str = "purged.json";

/// These files of a checkpoint are not as they were saved.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Purged {
    /// These have a mask in place of a purged text.
    pub masked: Vec<String>,
    /// The changes to these cannot be brought back.
    pub lost: Vec<String>,
}

texts!(Purged { names: [masked, lost], own: [] });

impl Purged {
    pub(super) fn of(dir: &Path) -> Self {
        fs::read(dir.join(NOTE)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    /// Stores this note with more files. That comes before any mask is written, so that none is ever restored in silence.
    fn extended(mut self, found: &Self, dir: &Path) -> Result<()> {
        self.masked.extend(found.masked.iter().cloned());
        self.lost.extend(found.lost.iter().cloned());
        self.tidy();
        files::replace(&dir.join(NOTE), files::PRIVATE, &serde_json::to_vec(&self)?)
    }

    pub(super) fn lose(&mut self, name: &str) {
        self.masked.retain(|masked| masked != name);
        self.lost.push(name.into());
    }

    pub(super) fn tidy(&mut self) {
        for names in [&mut self.masked, &mut self.lost] {
            names.sort();
            names.dedup();
        }
    }
}

/// A restore says this after its first line.
impl fmt::Display for Purged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.masked.is_empty() {
            let names = self.masked.join(", ");
            write!(
                f,
                "\nA purge has masked a text in {names}. Put the real one back where {PLACEHOLDER} stands."
            )?;
        }
        if !self.lost.is_empty() {
            let names = self.lost.join(", ");
            write!(
                f,
                "\nA purge has changed what was saved of {names}, so that is not restored, and is left as it was."
            )?;
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Mask {
    content: ObjectId,
    is_binary: bool,
}

/// Finds secrets in checkpoints, and with `writes` masks them.
pub struct CheckpointEraser<'a> {
    home: &'a Home,
    redactor: &'a Redactor,
    writes: bool,
    /// These contents hold none. Most checkpoints share most of theirs.
    clean: HashSet<PathBuf>,
    /// Each content of the history that has been read has its masked one here, if it needs one.
    masks: HashMap<ObjectId, Option<Mask>>,
}

impl<'a> CheckpointEraser<'a> {
    pub fn new(home: &'a Home, redactor: &'a Redactor, writes: bool) -> Self {
        Self { home, redactor, writes, clean: HashSet::new(), masks: HashMap::new() }
    }

    /// Gives the files of the checkpoint in `dir` that hold a secret, unless it has none.
    pub fn erase(&mut self, dir: &Path) -> Result<Option<Purged>> {
        if let Ok(saved) = checkpoint::saved_work(dir) {
            return self.erase_in_history(dir, saved);
        }
        let mut found = Purged::default();
        let patches = [PatchKind::Staged, PatchKind::Unstaged].map(|kind| kind.path_in(dir));
        let patches = patches.map(|path| (self.patch(&path, &mut found), path));
        let (mut saved, mut paths) = (Vec::new(), HashSet::new());
        let mut has_other_list = false;
        for mut file in saved_files::read(dir) {
            let is_renamed = self.redactor.erase(&mut file.path, Fill::Placeholder);
            // Two names may have become the same.
            while !paths.insert(file.path.clone()) && is_renamed {
                file.path.as_mut_os_string().push("~");
            }
            let content = self.content(&file);
            if is_renamed || content.is_some() {
                has_other_list = true;
                found.masked.extend(file.content.as_ref().map(|_| file.path.to_string_lossy().into_owned()));
            }
            saved.push((file, content));
        }

        let mut note = Purged::of(dir);
        let has_other_note = self.redactor.erase(&mut note, Fill::Placeholder);
        if !has_other_list && !has_other_note && patches.iter().all(|(patch, _)| patch.is_none()) {
            return Ok(None);
        }
        if self.writes {
            note.extended(&found, dir)?;
            let mut saver = Saver::new(self.home, dir.into())?;
            for (patch, path) in patches {
                patch.map(|patch| saver.write(&path, &patch)).transpose()?;
            }
            if has_other_list {
                for (file, content) in saved {
                    saver
                        .add_again(&file, content)
                        .with_context(|| format!("cannot mask {}", dir.display()))?;
                }
                saver.finish()?;
            }
        }
        found.tidy();
        Ok(Some(found))
    }

    /// Makes a checkpoint hold masked contents and names. The purge of the history removes the real ones afterwards.
    fn erase_in_history(&mut self, dir: &Path, mut saved: Vec<Uncommitted>) -> Result<Option<Purged>> {
        let history =
            History::of(self.home, &Project::of(self.home.path())).within(Duration::from_secs(3600));
        let _shared = history.share()?;
        let unread = saved
            .iter()
            .flat_map(|work| &work.files)
            .flat_map(Versions::contents)
            .filter(|id| !self.masks.contains_key(id));
        for (id, content) in history.read(unread, u64::MAX)? {
            let erased = self.erased(&content);
            let written = match &erased {
                Some(erased) if self.writes => history.write(std::slice::from_ref(erased))?.pop(),
                _ => None,
            };
            let mask = erased
                .map(|_| Mask { content: written.unwrap_or(id.clone()), is_binary: is_binary(&content) });
            self.masks.insert(id, mask);
        }

        let (mut found, mut unnamed, mut paths) = (Purged::default(), Purged::default(), HashSet::new());
        for Uncommitted { folder, files, .. } in &mut saved {
            let is_moved = self.redactor.erase(folder, Fill::Placeholder);
            files.retain_mut(|file| {
                let is_renamed = self.redactor.erase(&mut file.path, Fill::Placeholder);
                // Two names may have become the same.
                while !paths.insert(folder.join(&file.path)) && is_renamed {
                    file.path.as_mut_os_string().push("~");
                }
                let (mut is_masked, mut is_binary) = (false, false);
                for entry in file.entries_mut() {
                    if let Some(Some(mask)) = self.masks.get(&entry.content) {
                        (entry.content, is_masked, is_binary) =
                            (mask.content.clone(), true, is_binary || mask.is_binary);
                    }
                }
                let name = folder.join(&file.path).to_string_lossy().into_owned();
                let is_lost = is_moved || (file.committed.is_some() && (is_renamed || is_binary));
                match is_lost {
                    true if is_binary => found.lost.push(name),
                    true => unnamed.lost.push(name),
                    false => found.masked.extend((is_masked || is_renamed).then_some(name)),
                }
                !is_lost
            });
        }
        saved.retain(|work| !work.files.is_empty());

        let mut note = Purged::of(dir);
        let has_other_note = self.redactor.erase(&mut note, Fill::Placeholder);
        if !has_other_note && [&found.masked, &found.lost, &unnamed.lost].iter().all(|names| names.is_empty())
        {
            return Ok(None);
        }
        if self.writes {
            note.lost.extend(unnamed.lost);
            note.extended(&found, dir)?;
            // Patches are written again when they are asked for.
            let patches = [PatchKind::Staged, PatchKind::Unstaged].map(|kind| kind.path_in(dir));
            patches.iter().filter(|path| path.exists()).try_for_each(fs::remove_file)?;
            checkpoint::hold_work(dir, &saved)?;
        }
        found.tidy();
        Ok(Some(found))
    }

    /// Removes the contents that the masked ones have replaced.
    pub fn finish(self) -> Result<()> {
        if self.writes { saved_files::collect(self.home).map(drop) } else { Ok(()) }
    }

    fn erased(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        self.redactor.erased(&[bytes], "", Fill::Placeholder).pop().flatten()
    }

    fn content(&mut self, file: &SavedFile) -> Option<Vec<u8>> {
        let path = file.content.as_ref().filter(|path| !self.clean.contains(*path))?;
        let erased = self.erased(&file.bytes().ok()?);
        self.clean.extend(erased.is_none().then(|| path.clone()));
        erased
    }

    /// Gives the masked patch, if it differs. A binary change cannot be masked, so it is left out.
    fn patch(&self, path: &Path, found: &mut Purged) -> Option<Vec<u8>> {
        let (mut sections, before) =
            (patch::sections(&fs::read(path).ok()?), found.masked.len() + found.lost.len());
        sections.retain_mut(|section| {
            let is_masked = section.erase(self.redactor);
            let is_lost = section.binary_contents().iter().any(|content| self.erased(content).is_some());
            if is_lost {
                found.lost.push(section.name());
            } else if is_masked {
                found.masked.push(section.name());
            }
            !is_lost
        });
        (found.masked.len() + found.lost.len() > before).then(|| patch::joined(&sections))
    }
}
