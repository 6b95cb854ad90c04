//! The working trees between which an agent was at work. Hooks note them in a file, since they cannot wait for the database.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::caller::Caller;
use crate::project::{Head, Move, Project};
use crate::tree::ObjectId;
use crate::{digest, files};

/// A bound reads this much of the end of a reflog.
const LOG_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edge {
    /// A prompt, or the end of a background job, has set the agent to work.
    Start,
    End,
    /// The conversation was closed in the middle of a turn, which may have been interrupted long before.
    Exit,
}

/// A working tree as an agent starts or stops.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bound {
    pub edge: Edge,
    /// A prompt's bound has the very time of its trace, and is found by that.
    pub at: i64,
    #[serde(with = "crate::tree::any_path")]
    pub root: PathBuf,
    /// There is no tree if the snapshot has failed.
    pub tree: Option<ObjectId>,
    pub head: Head,
    /// This is the mark of the last line in HEAD's reflog.
    #[serde(default)]
    pub last_move: Option<String>,
    /// These are the commits of the latest stashes.
    #[serde(default)]
    pub stashes: Vec<String>,
}

/// The file lies beside the snapshots, so it ages and is purged with them.
fn file(caller: &Caller, conversation: &str) -> PathBuf {
    let name = digest::of([&*caller.redactor.text(conversation)]);
    folder(caller).join(format!("{}.json", &name[..24]))
}

fn folder(caller: &Caller) -> PathBuf {
    caller.home.trees().join("turns")
}

fn read(file: &Path) -> Vec<Bound> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

impl Bound {
    pub fn new(edge: Edge, at: i64, checkout: &Project, tree: Option<ObjectId>) -> Self {
        let last_move = checkout.moves(LOG_BYTES).last().map(Move::mark);
        let stashes = checkout.stashes(LOG_BYTES).into_iter().map(|stash| stash.new).collect();
        Self { edge, at, root: checkout.root.clone(), tree, head: checkout.head(), last_move, stashes }
    }

    /// Gives the bounds of a conversation in the order of their hooks.
    pub fn all_of(caller: &Caller, conversation: &str) -> Vec<Self> {
        read(&file(caller, conversation))
    }

    /// Gives the first bound of any conversation that is in the same working tree as this one, and later than `at`.
    pub fn next_after(&self, caller: &Caller, at: i64) -> Option<Self> {
        let since = UNIX_EPOCH + Duration::from_millis(at.try_into().ok()?);
        let is_recent =
            |file: &PathBuf| file.metadata().and_then(|meta| meta.modified()).is_ok_and(|time| time >= since);
        let all = files::entries(folder(caller)).filter(is_recent).flat_map(|file| read(&file));
        all.filter(|other| other.root == self.root && other.at > at.max(self.at) && other.tree.is_some())
            .min_by_key(|other| other.at)
    }

    /// Adds the bound to its conversation. One end follows another when a hook has sent the agent back.
    pub fn note(self, caller: &Caller, conversation: &str) -> Result<()> {
        let (path, mut all) = (file(caller, conversation), Self::all_of(caller, conversation));
        if self.edge != Edge::Start && all.is_empty() {
            return Ok(());
        }
        all.push(self);
        path.parent().map_or(Ok(()), files::create_private_dir)?;
        files::replace(&path, files::PRIVATE, &serde_json::to_vec(&all)?)
    }
}
