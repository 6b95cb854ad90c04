//! What the hooks of a conversation leave for each other and for its server: small files, which need no lock.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::event::Origin;
use crate::faults::OrLog;
use crate::home::Home;
use crate::project::changed_at;
use crate::{clock, digest, files};

const KEPT_MS: i64 = 30 * 86_400_000;

/// Those of one conversation, or of one subagent.
pub struct HookState<'a> {
    home: &'a Home,
    name: String,
}

fn path(home: &Home, kind: &str, name: &str) -> PathBuf {
    home.conversations().join(kind).join(&digest::of([name])[..24])
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    files::replace(path, files::PRIVATE, bytes)
}

fn read_folder(path: &Path) -> Option<PathBuf> {
    fs::read(path).ok().map(|bytes| OsString::from_vec(bytes).into())
}

impl<'a> HookState<'a> {
    pub(super) fn of(home: &'a Home, origin: &Origin) -> Self {
        Self { home, name: origin.session.clone() + origin.subagent.as_deref().unwrap_or_default() }
    }

    pub fn turn(&self) -> PathBuf {
        path(self.home, "turns", &self.name)
    }

    /// Gives the note on what the conversation has been given.
    pub fn given(&self) -> PathBuf {
        path(self.home, "given", &self.name)
    }

    /// Gives the note on the working tree at the last prompt.
    pub fn prompt_tree(&self) -> PathBuf {
        path(self.home, "prompts", &self.name)
    }

    /// Gives the note that says that `termkeep continue` has started the conversation.
    pub fn first_prompt(&self) -> PathBuf {
        path(self.home, "first-prompts", &self.name)
    }

    /// Gives the note that says that its last turn has met a usage limit.
    pub fn limit(&self) -> PathBuf {
        path(self.home, "limits", &self.name)
    }

    /// Notes the conversation's folder, and gives the one before.
    pub fn move_to(&self, folder: &Path) -> Option<PathBuf> {
        let note = path(self.home, "folders", &self.name);
        let before = read_folder(&note);
        if before.as_deref() != Some(folder) {
            write(&note, folder.as_os_str().as_bytes()).or_log("noting a conversation's folder");
        }
        before
    }

    /// Takes `what` as told, and says whether it had not been. Of two hooks at once, one is first.
    pub fn is_first_to_tell(&self, what: &str) -> bool {
        let note = path(self.home, "told", &format!("{} {what}", self.name));
        note.parent().is_some_and(|dir| files::create_private_dir(dir).is_ok())
            && File::create_new(note).is_ok()
    }
}

pub fn open_turns(home: &Home) -> impl Iterator<Item = PathBuf> {
    files::entries(home.conversations().join("turns")).filter(|note| !files::is_hidden(note))
}

/// The note on a command that was left running. Its end may be told to another subagent than its start was.
pub fn job(home: &Home, origin: &Origin, job: &str) -> PathBuf {
    path(home, "jobs", &format!("{} {job}", origin.session))
}

/// Gives the note on the working tree at the start of a call or a job.
pub fn tree(home: &Home, origin: &Origin, name: &str) -> PathBuf {
    path(home, "trees", &format!("{} {name}", origin.session))
}

/// Notes the folder that a call to one of termkeep's tools is about to come from.
pub fn note_call(home: &Home, call: &str, folder: &Path) -> Result<()> {
    write(&path(home, "calls", call), folder.as_os_str().as_bytes())
}

/// The folder that a call comes from, or else the last one that its conversation is known to have been in.
pub fn folder_of_call(home: &Home, call: &str, session: Option<&str>) -> Option<PathBuf> {
    let note = path(home, "calls", call);
    let exact = read_folder(&note).inspect(|_| drop(fs::remove_file(note)));
    exact.or_else(|| read_folder(&path(home, "folders", session?)))
}

pub fn clear_old(home: &Home) {
    let since = clock::now_ms() - KEPT_MS;
    for note in
        files::entries(home.conversations()).flat_map(files::entries).filter(|note| changed_at(note) < since)
    {
        let _ = fs::remove_file(note);
    }
}
