//! Which records a team shares, and how each stood at the last sync.
//!
//! Each shared record is a file of its own in git, and the database keeps hashes of how its parts last stood.
//! A sync therefore reads only what has changed, and merges part by part without keeping a copy of the old
//! text.

use anyhow::Result;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::{Db, Id, ProjectId};
use crate::digest;

#[derive(Clone)]
pub struct Share {
    pub project: ProjectId,
    pub key: String,
    /// `None` once it is forgotten or unshared.
    pub record: Option<Id>,
    /// It was shared from here.
    pub is_own: bool,
    pub is_unshared: bool,
    /// It may have changed here since the last sync.
    pub is_due: bool,
    pub agreed: Agreed,
}

/// What a later sync tells changes by.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Agreed {
    /// 0 if it has never been on the remote.
    pub revision: u32,
    /// A hash of each part, as it was here and as it was there. They differ where machines mask differently.
    pub own: Vec<String>,
    pub theirs: Vec<String>,
}

impl Share {
    pub fn new(project: ProjectId, key: String, record: Option<Id>, is_own: bool) -> Self {
        Self { project, key, record, is_own, is_unshared: false, is_due: is_own, agreed: Agreed::default() }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let record = row.get::<_, Option<_>>(2)?.zip(row.get(3)?).map(|(kind, number)| Id { kind, number });
        Ok(Self {
            project: row.get(0)?,
            key: row.get(1)?,
            record,
            is_own: row.get(4)?,
            is_unshared: row.get(5)?,
            is_due: row.get(6)?,
            agreed: serde_json::from_str(row.get_ref(7)?.as_str()?).unwrap_or_default(),
        })
    }
}

const SHARES: &str = "SELECT shares.project, shares.key, kind, number, is_own, is_unshared, is_due, agreed \
    FROM shares LEFT JOIN records USING (row)";

impl Db<'_> {
    pub fn share_by_key(&self, project: ProjectId, key: &str) -> Result<Option<Share>> {
        self.row(
            &format!("{SHARES} WHERE shares.project = ? AND shares.key = ?"),
            (project, key),
            Share::read,
        )
    }

    pub fn share_of(&self, id: Id) -> Result<Option<Share>> {
        self.row(&format!("{SHARES} WHERE shares.row = ?"), [self.row_of(id)?], Share::read)
    }

    pub fn shares(&self, project: ProjectId) -> Result<Vec<Share>> {
        self.rows(&format!("{SHARES} WHERE shares.project = ?"), [project], Share::read)
    }

    pub fn due_shares(&self, project: ProjectId) -> Result<Vec<Share>> {
        self.rows(
            &format!("{SHARES} WHERE shares.project = ? AND is_due ORDER BY shares.row"),
            [project],
            Share::read,
        )
    }

    pub fn save_share(&self, share: &Share) -> Result<()> {
        let Share { project, key, record, is_own, is_unshared, is_due, agreed } = share;
        let row = record.map(|id| self.row_of(id)).transpose()?;
        let values = (project, key, row, is_own, is_unshared, is_due, serde_json::to_string(agreed)?);
        self.execute("REPLACE INTO shares VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Nothing changes if it is shared already.
    pub fn start_sharing(&self, project: ProjectId, id: Id) -> Result<()> {
        let share = Share::new(project, digest::of([digest::uuid()]), Some(id), true);
        self.share_of(id)?.map_or_else(|| self.save_share(&share), |_| Ok(()))
    }

    /// For when a trace has lost some text, which an excerpt of it may have held.
    pub fn recheck_shares(&self) -> Result<()> {
        self.execute("UPDATE shares SET is_due = 1 WHERE is_own AND NOT is_due", []).map(drop)
    }

    pub(super) fn note_share_changed(&self, row: i64) -> Result<()> {
        self.execute("UPDATE OR FAIL shares SET is_due = 1 WHERE row = ?", [row]).map(drop)
    }

    pub(super) fn note_share_forgotten(&self, row: i64) -> Result<()> {
        self.execute("UPDATE OR FAIL shares SET is_due = 1, row = NULL WHERE row = ?", [row]).map(drop)
    }

    pub fn synced_head(&self, project: ProjectId) -> Result<Option<String>> {
        self.row("SELECT head FROM syncs WHERE project = ?", [project], |row| row.get(0))
    }

    pub fn set_synced_head(&self, project: ProjectId, head: &str) -> Result<()> {
        self.execute("REPLACE INTO syncs VALUES (?, ?)", (project, head)).map(drop)
    }
}
