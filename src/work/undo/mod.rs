//! Work that a command has discarded, and bringing it back.
//!
//! `pending` takes the snapshot before a command, `taken` finds what the command took, `plan` works out how to put
//! that back, and `restore` does so. `choice` picks the record for an undo that names none, and `list` and `preview` serve
//! the page. This file has the records. Each is first noted in a file, since a hook cannot wait for the database.

mod choice;
mod list;
mod pending;
mod plan;
mod preview;
mod restore;
mod taken;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
pub use list::Discard;
pub use pending::{Pending, Ran};
pub use preview::Chosen;
use serde::{Deserialize, Serialize};

use super::Work;
use crate::home::Home;
use crate::project::Project;
use crate::store::{Body, Db, Id, Kind, Place, ProjectId, Record, Select};
use crate::texts::texts;
use crate::tree::{Change, ObjectId, Snapshot};
use crate::{clock, digest, excerpt, files};

/// A record waits this long for its trace to be stored.
const TRACE_TIME: Duration = Duration::from_millis(150);
const NAMED_FILES: usize = 5;
/// A record keeps this much of its command.
const COMMAND_BYTES: usize = 500;

/// The moment that an [`Undo`] can go back to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    #[default]
    Prompt,
    Discard,
    Undo,
}

/// Something that can be undone: a command that has discarded work, an undo, or the turn after a prompt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    pub cause: Cause,
    pub command: String,
    /// The trace is that of the command or of the prompt.
    pub trace: Option<Id>,
    /// An undo names the record that it has undone.
    pub undid: Option<Id>,
    /// An undo names who has asked for it.
    pub agent: String,
    /// The agent was not told of this discard, which has taken only build products or scratch files.
    pub is_quiet: bool,
    /// A person has said that this discard was meant. It can still be undone.
    pub is_dismissed: bool,
    /// This undo was asked for only some of the files.
    pub is_partial: bool,
    /// The command was given in this working tree.
    pub workspace: PathBuf,
    /// The files are in this working tree, which a `cd` may have made another.
    pub root: PathBuf,
    /// These files held work that nothing else had. An undo names those that it has changed.
    pub files: Vec<String>,
    /// No snapshot holds these of them.
    pub unsaved: Vec<String>,
    /// The working tree was this one at the prompt.
    pub tree: Option<ObjectId>,
    /// Each change leads from what is to come back to what was left in its place.
    pub taken: Vec<Change>,
    /// These changes are to the index, and lead the same way.
    pub unstaged: Vec<Change>,
    /// These changes undo a dropped stash's own, and so lead the same way too.
    pub stashed: Vec<Change>,
    pub permissions: Vec<FileMode>,
}

/// The permissions of a file that differs in them from its neighbours.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileMode {
    file: String,
    bits: u32,
}

texts!(FileMode { names: [file], own: [bits] });
texts!(Undo {
    text: [command],
    names: [agent, files, unsaved, taken, unstaged, stashed, permissions],
    own: [cause, trace, undid, is_quiet, is_dismissed, is_partial, workspace, root, tree],
});

impl Body for Undo {
    const KIND: Kind = Kind::Undo;
}

/// The conversation and the identity of a capture, by which its trace is found.
pub type Captured = (String, String);

/// A record that waits for the database.
#[derive(Serialize, Deserialize)]
struct Noted {
    at: i64,
    captured: Option<Captured>,
    undo: Undo,
}

fn file_modes(permissions: BTreeMap<String, u32>) -> Vec<FileMode> {
    permissions.into_iter().map(|(file, bits)| FileMode { file, bits }).collect()
}

/// Names the first few files, and counts the rest.
pub fn few(files: &[String]) -> String {
    let names: Vec<String> = files.iter().take(NAMED_FILES).map(|name| excerpt::line(name, 100)).collect();
    match files.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// An undo adds this to a file's name for the version that it cannot merge, and then a `+` until the name is free.
fn beside_suffix(discard: Id) -> String {
    format!(".undo-{}", discard.number)
}

fn noted_folder(home: &Home) -> PathBuf {
    home.trees().join("undo/noted")
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    files::replace(path, files::PRIVATE, &serde_json::to_vec(value)?)
}

impl Undo {
    fn is_of(&self, checkout: &Project) -> bool {
        self.workspace == checkout.root || self.root == checkout.root
    }
}

impl Work<'_> {
    /// Keeps the snapshot of a prompt. It needs no database.
    pub fn note_prompt(&self, checkout: &Project, taken: Snapshot, captured: Option<Captured>) -> Result<()> {
        let (workspace, root) = (checkout.root.clone(), checkout.root.clone());
        let (tree, permissions) = (Some(taken.tree), file_modes(taken.permissions));
        self.note_undo(Undo { workspace, root, tree, permissions, ..Undo::default() }, captured).map(drop)
    }

    /// Finds the latest record from before the time `until` that holds the `tree` of a prompt.
    pub fn prompt_with(&self, checkout: &Project, tree: Option<&ObjectId>, until: i64) -> Result<Option<Id>> {
        let before = Select::Between(self.memory.project_of(checkout)?, 0, until);
        let holds = |record: &Record<Undo>| {
            tree.is_some() && record.body.tree.as_ref() == tree && record.body.is_of(checkout)
        };
        Ok(self.memory.store.read(|db| db.select_where(before, 1, holds))?.pop().map(|record| record.id))
    }

    /// Gives the global id that the record will have.
    fn note_undo(&self, mut undo: Undo, captured: Option<Captured>) -> Result<String> {
        let (caller, at) = (&self.memory.caller, clock::now_ms());
        undo.redact(&caller.redactor);
        let name = format!("undo_{at}_{}", digest::random(8));
        write_json(&noted_folder(&caller.home).join(format!("{name}.json")), &Noted { at, captured, undo })?;
        Ok(name)
    }

    /// Stores the records that were noted, in their order.
    pub fn store_undos(&self) -> Result<()> {
        let notes = files::entries(noted_folder(&self.memory.caller.home));
        let mut notes: Vec<PathBuf> = notes.filter(|note| !files::is_hidden(note)).collect();
        notes.sort();
        if !notes.is_empty() {
            self.take_in(Instant::now() + TRACE_TIME)?;
        }
        for note in notes {
            if let Some(noted) = fs::read(&note).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
                self.store_undo(note.file_stem().unwrap_or_default().to_string_lossy().into(), noted)?;
            }
            let _ = fs::remove_file(note);
        }
        Ok(())
    }

    fn store_undo(&self, global_id: String, Noted { at, captured, mut undo }: Noted) -> Result<()> {
        let project = self.project_of_undo(&undo)?;
        if let Some((session, identity)) = captured {
            undo.trace = self.memory.captured(project, &session, &identity)?.map(|trace| trace.id);
        }
        let oldest = self.oldest_snapshot();
        self.memory.store.write(|db| {
            let is_prompt = |record: &Record<Undo>| record.body.cause == Cause::Prompt;
            for old in db.select_where(Select::Between(project, 0, oldest), 100, is_prompt)? {
                db.delete(old.id)?;
            }
            let last = newest(db, project, |record| record.body.root == undo.root)?;
            let is_repeat = undo.tree.is_some() && last.is_some_and(|last| last.body.tree == undo.tree);
            if !is_repeat && db.by_global_id(project, &global_id)?.is_none() {
                db.insert(global_id, Place { at, ..db.place_now(project)? }, undo)?;
            }
            Ok(())
        })
    }

    /// Gives the time before which snapshots age out.
    fn oldest_snapshot(&self) -> i64 {
        let days = self.memory.caller.config.storage.snapshot_days;
        clock::now_ms().saturating_sub_unsigned(days.saturating_mul(86_400_000))
    }

    /// A record belongs to the project of its files, unless those are inside the caller's checkout or gone.
    fn project_of_undo(&self, undo: &Undo) -> Result<ProjectId> {
        let is_apart = !undo.root.starts_with(&undo.workspace) && undo.root.join(".git").exists();
        self.memory.project_of(&Project::of(if is_apart { &undo.root } else { &undo.workspace }))
    }

    /// Takes a forgotten command out of the records that quote it. Its files can still be brought back.
    pub(super) fn forget_in_undos(db: &Db, project: ProjectId, trace: Id, command: &str) -> Result<()> {
        let command = excerpt::line(command, COMMAND_BYTES);
        let quotes = |record: &Record<Undo>| {
            record.body.cause == Cause::Discard
                && record.body.trace.map_or(record.body.command == command, |own| own == trace)
        };
        for mut record in db.select_where(Select::All(project), usize::MAX, quotes)? {
            (record.body.command, record.body.trace) = ("something forgotten".into(), None);
            db.update(&mut record)?;
        }
        Ok(())
    }

    /// Lists the records of a working tree, the newest first.
    pub fn undos(&self, checkout: &Project, limit: usize) -> Result<Vec<Record<Undo>>> {
        self.settle_leftovers(checkout, i64::MAX);
        self.settled_undos(checkout, limit)
    }

    /// Lists them without a look at the commands whose end nobody has seen.
    fn settled_undos(&self, checkout: &Project, limit: usize) -> Result<Vec<Record<Undo>>> {
        self.store_undos()?;
        let project = self.memory.project_of(checkout)?;
        let is_here = |record: &Record<Undo>| record.body.is_of(checkout);
        self.memory.store.read(|db| db.select_where(Select::All(project), limit, is_here))
    }
}

fn newest(
    db: &Db,
    project: ProjectId,
    wanted: impl Fn(&Record<Undo>) -> bool,
) -> Result<Option<Record<Undo>>> {
    Ok(db.select_where(Select::All(project), 1, wanted)?.pop())
}
