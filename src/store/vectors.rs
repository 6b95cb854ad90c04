//! The vectors of records' passages, and the queue of records that lack some.
//!
//! Vectors are ordinary rows, so there is no second file to keep in step with the database. An index holds
//! their signs, which take 48 bytes each. A search compares the signs first, and then reads only a shortlist
//! of whole vectors.

use anyhow::Result;
use rusqlite::Row;

use super::{Body, ConversationKey, Db, Id, Kind, Postings, Record};
use crate::digest;
use crate::embedding::{Signs, Vector};

/// Which of the queued records.
#[derive(Clone, Copy, PartialEq)]
pub enum Backlog {
    /// Memories, fixes, tasks and handoffs.
    Written,
    /// Those, and then prompts, replies and summaries.
    All,
}

fn hash(passage: &str) -> String {
    digest::of([passage])[..16].into()
}

fn vector(row: &Row) -> rusqlite::Result<Vector> {
    row.get("vector").map(Vector::from_bytes)
}

impl Db<'_> {
    pub(super) fn queue_embedding<T: Body>(&self, record: &Record<T>) -> Result<()> {
        let is_history = matches!(T::KIND, Kind::Trace | Kind::Summary);
        self.execute("INSERT OR IGNORE INTO embedding_jobs VALUES (?, ?)", (record.row, is_history)).map(drop)
    }

    /// Drops the vectors of the passages that a changed record no longer has, and queues it if it has new ones.
    pub(super) fn revise_vectors<T: Body>(&self, record: &Record<T>) -> Result<()> {
        let hashes: Vec<String> = record.body.passages().iter().map(|passage| hash(passage)).collect();
        let stored = self.embedded_hashes(record.row)?;
        for old in stored.iter().filter(|old| !hashes.contains(old)) {
            self.execute("DELETE FROM vectors WHERE row = ? AND passage = ?", (record.row, old))?;
        }
        // An update of many rows takes a savepoint, at which FTS5 writes out a segment.
        if !stored.is_empty() {
            self.execute("UPDATE vectors SET at = ?1 WHERE row = ?2 AND at != ?1", (record.at, record.row))?;
        }
        if hashes.iter().any(|hash| !stored.contains(hash)) { self.queue_embedding(record) } else { Ok(()) }
    }

    pub(super) fn delete_vectors(&self, row: i64) -> Result<()> {
        self.execute("DELETE FROM vectors WHERE row = ?", [row])?;
        self.execute("DELETE FROM embedding_jobs WHERE row = ?", [row]).map(drop)
    }

    fn embedded_hashes(&self, row: i64) -> Result<Vec<String>> {
        self.rows("SELECT passage FROM vectors WHERE row = ?", [row], |row| row.get(0))
    }

    /// The newest first, and history last.
    pub fn embedding_jobs(&self, backlog: Backlog, limit: usize) -> Result<Vec<Id>> {
        let query = "SELECT kind, number FROM embedding_jobs JOIN records USING (row) WHERE is_history <= ? \
            ORDER BY is_history, embedding_jobs.row DESC LIMIT ?";
        self.rows(query, (backlog == Backlog::All, limit as i64), |row| {
            Ok(Id { kind: row.get(0)?, number: row.get(1)? })
        })
    }

    pub fn embedding_job_count(&self) -> Result<i64> {
        self.number("SELECT count(*) FROM embedding_jobs", [])
    }

    pub fn embedded_count(&self) -> Result<i64> {
        self.number("SELECT count(DISTINCT row) FROM vectors", [])
    }

    /// Those of a record's `passages` that have no vector.
    pub fn unembedded(&self, id: Id, mut passages: Vec<String>) -> Result<Vec<String>> {
        let stored = self.embedded_hashes(self.row_of(id)?)?;
        passages.retain(|passage| !stored.contains(&hash(passage)));
        Ok(passages)
    }

    pub fn add_vector(&self, id: Id, passage: &str, vector: &Vector) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO vectors SELECT row, ?, project, kind, session, at, ?, ? FROM records \
            WHERE kind = ? AND number = ?";
        self.execute(insert, (hash(passage), vector.signs().0, vector.bytes(), id.kind, id.number)).map(drop)
    }

    pub fn finish_embedding(&self, id: Id) -> Result<()> {
        self.execute("DELETE FROM embedding_jobs WHERE row = ?", [self.row_of(id)?]).map(drop)
    }

    /// One for each passage of a document.
    pub fn vectors(&self, row: i64) -> Result<Vec<Vector>> {
        self.rows("SELECT vector FROM vectors WHERE row = ?", [row], vector)
    }

    pub fn passage_vector(&self, id: Id, passage: &str) -> Result<Option<Vector>> {
        self.row(
            "SELECT vector FROM vectors WHERE row = ? AND passage = ?",
            (self.row_of(id)?, hash(passage)),
            vector,
        )
    }

    /// That of the prompt or reply before a document.
    pub fn vector_before(&self, conversation: ConversationKey, row: i64) -> Result<Option<Vector>> {
        let query = "SELECT vector FROM vectors INDEXED BY vectors_of_turns WHERE kind = 'trace' AND session = ? \
            AND row < ? ORDER BY row DESC LIMIT 1";
        self.row(query, (conversation, row), vector)
    }

    /// The documents whose signs are closest to those of `wanted`, in no order.
    pub fn nearest(&self, within: &Postings, wanted: &Vector, limit: usize) -> Result<Vec<i64>> {
        let ((labels, filter), signs) = (within.label_filter(), wanted.signs());
        let query = format!(
            "SELECT row, signs FROM vectors INDEXED BY vectors_by_kind WHERE {filter} AND project = ?2 AND kind = ?3 \
                AND at >= ?4 AND at < ?5"
        );
        let values = (labels, within.project, within.kind, within.period.since, within.period.until);
        let mut all: Vec<(u32, i64)> =
            self.rows(&query, values, |row| Ok((signs.distance(&Signs(row.get(1)?)), row.get(0)?)))?;
        if all.len() > limit {
            all.select_nth_unstable(limit);
        }
        Ok(all.into_iter().take(limit).map(|(_, row)| row).collect())
    }
}
