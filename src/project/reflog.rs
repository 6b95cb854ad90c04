//! The logs in which git notes each move of HEAD and each stash. A repository with a reftable has no such files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::Project;
use crate::digest;

/// This is one line of a reflog.
#[derive(Clone, Debug, Default)]
pub struct Move {
    /// The move has led from the `old` commit to the `new` one.
    pub old: String,
    pub new: String,
    /// The identity is git's, as in `Ada <ada@example.com>`.
    pub identity: String,
    pub seconds: i64,
    pub message: String,
}

impl Move {
    fn parse(line: &str) -> Option<Self> {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let [old, new, rest] = fields.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        let [_zone, seconds, identity] = rest.rsplitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        let is_hash = |hash: &str| hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let seconds = seconds.parse().ok().filter(|_| is_hash(old) && is_hash(new))?;
        Some(Self {
            old: old.into(),
            new: new.into(),
            identity: identity.into(),
            seconds,
            message: message.into(),
        })
    }

    /// Gives a short text by which the move can be found again.
    pub fn mark(&self) -> String {
        digest::of([&self.old, &self.new, &self.seconds.to_string(), &self.message])[..16].into()
    }
}

fn read_end(path: &Path, bytes: u64) -> Option<Vec<Move>> {
    let (mut file, mut text) = (File::open(path).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(bytes);
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut text)).ok()?;
    Some(
        String::from_utf8_lossy(&text).lines().skip(usize::from(start > 0)).filter_map(Move::parse).collect(),
    )
}

impl Project {
    /// Gives the moves of HEAD that the last `bytes` of its log hold, the oldest first.
    pub fn moves(&self, bytes: u64) -> Vec<Move> {
        self.git.as_ref().and_then(|git| read_end(&git.own.join("logs/HEAD"), bytes)).unwrap_or_default()
    }

    /// Gives the stashes in the same way. All working trees of a repository share them.
    pub fn stashes(&self, bytes: u64) -> Vec<Move> {
        self.git
            .as_ref()
            .and_then(|git| read_end(&git.common.join("logs/refs/stash"), bytes))
            .unwrap_or_default()
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        commit == of || self.git(["merge-base", "--is-ancestor", "--end-of-options", commit, of]).is_ok()
    }
}
