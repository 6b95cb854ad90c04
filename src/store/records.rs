//! Typed records in one table. A record and its index change together, here and nowhere else.

use anyhow::{Context, Result};
use rusqlite::{Row, ToSql};
use serde::Serialize;

use super::{Body, ConversationKey, Db, Id, Kind, Place, Position, ProjectId, Seq};
use crate::period::Period;

#[derive(Clone, Debug, Serialize)]
pub struct Record<T> {
    pub id: Id,
    /// The same in every database that it is merged into.
    pub global_id: String,
    #[serde(rename = "created_at")]
    pub at: i64,
    #[serde(flatten)]
    pub body: T,
    #[serde(skip)]
    pub seq: Seq,
    #[serde(skip)]
    pub project: ProjectId,
    #[serde(skip)]
    pub conversation: Option<ConversationKey>,
    #[serde(skip)]
    pub(super) row: i64,
}

impl<T> Record<T> {
    pub fn revised(self, body: T, Place { at, seq, .. }: Place) -> Self {
        Self { body, at, seq, ..self }
    }

    pub fn position(&self) -> Position {
        Position { seq: self.seq, row: self.row }
    }

    pub fn place(&self) -> Place {
        Place { project: self.project, conversation: self.conversation, at: self.at, seq: self.seq }
    }
}

/// Which records of a kind. The last in the order come first, unless a variant says otherwise.
#[derive(Clone, Copy)]
pub enum Select<'a> {
    All(ProjectId),
    Open(ProjectId),
    Key(ProjectId, &'a str),
    /// The records from the first number up to and including the second.
    Range(ProjectId, Seq, Seq),
    /// The records after the first time and up to the second, sorted by their times.
    Between(ProjectId, i64, i64),
    /// The records of that period that come before that position.
    Before(ProjectId, Period, Position),
    /// Oldest first.
    Since(ProjectId, Position),
    Conversation(ConversationKey),
    /// Oldest first, after this number.
    ConversationAfter(ConversationKey, i64),
    /// Of every project, oldest first, after this number.
    After(i64),
}

impl Select<'_> {
    pub fn during(project: ProjectId, period: Period) -> Self {
        if period.is_all() {
            return Self::All(project);
        }
        Self::Between(project, period.since.saturating_sub(1), period.until.saturating_sub(1))
    }
}

const COLUMNS: &str = "SELECT row, number, global_id, project, session, at, body, seq FROM records";

impl Db<'_> {
    fn decode<T: Body>(&self, row: &Row) -> rusqlite::Result<Record<T>> {
        let damaged = |error| {
            rusqlite::Error::FromSqlConversionFailure(6, rusqlite::types::Type::Text, Box::new(error))
        };
        let mut body: T = serde_json::from_str(row.get_ref(6)?.as_str()?).map_err(damaged)?;
        // A pattern may have been added since it was stored.
        body.redact(self.redactor);

        let id = Id { kind: T::KIND, number: row.get(1)? };
        Ok(Record {
            row: row.get(0)?,
            id,
            global_id: row.get(2)?,
            project: row.get(3)?,
            conversation: row.get(4)?,
            at: row.get(5)?,
            seq: row.get(7)?,
            body,
        })
    }

    pub fn insert<T: Body>(&self, global_id: String, place: Place, mut body: T) -> Result<Record<T>> {
        body.redact(self.redactor);
        let Place { project, conversation, at, seq } = place;
        let id = Id { kind: T::KIND, number: self.count_up(T::KIND.name())? };
        let values = (
            id.kind,
            id.number,
            &global_id,
            project,
            conversation,
            at,
            seq,
            body.key(),
            body.is_open(),
            serde_json::to_string(&body)?,
        );
        let insert = "INSERT INTO records (kind, number, global_id, project, session, at, ahead, key, open, body) \
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7 - ?6, ?8, ?9, ?10)";
        self.execute(insert, values)?;

        let record =
            Record { row: self.sql.last_insert_rowid(), id, global_id, project, conversation, at, seq, body };
        self.index(&record)?;
        if !record.body.passages().is_empty() {
            self.queue_embedding(&record)?;
        }
        Ok(record)
    }

    pub fn update<T: Body>(&self, record: &mut Record<T>) -> Result<()> {
        record.body.redact(self.redactor);
        let values = (
            record.body.key(),
            record.body.is_open(),
            serde_json::to_string(&record.body)?,
            record.at,
            record.seq,
            record.row,
        );
        // Without OR FAIL it takes a savepoint, at which FTS5 writes out a segment.
        let update = "UPDATE OR FAIL records SET key = ?1, open = ?2, body = ?3, at = ?4, ahead = ?5 - ?4 WHERE row = ?6";
        self.execute(update, values)?;
        self.revise_vectors(record)?;
        self.note_share_changed(record.row)?;
        self.unindex(record.row)?;
        self.index(record)
    }

    /// 0 if it does not exist.
    pub(super) fn row_of(&self, id: Id) -> Result<i64> {
        self.number("SELECT row FROM records WHERE kind = ? AND number = ?", (id.kind, id.number))
    }

    pub fn delete(&self, id: Id) -> Result<bool> {
        let row = self.row_of(id)?;
        self.unindex(row)?;
        self.delete_vectors(row)?;
        self.note_share_forgotten(row)?;
        self.execute("DELETE FROM feedback WHERE memory = ? AND ?", (id.number, id.kind == Kind::Memory))?;
        Ok(self.execute("DELETE FROM records WHERE row = ?", [row])? > 0)
    }

    /// Takes the lines that quote these records out of the briefings that handoffs have stored.
    pub fn unquote_in_handoffs(&self, project: ProjectId, ids: &[Id]) -> Result<()> {
        let mentions: Vec<String> =
            ids.iter().flat_map(|id| [format!("[{id},"), format!("[{id}]")]).collect();
        let query = "SELECT row, body ->> 'briefing' FROM records WHERE project = ? AND kind = 'handoff'";
        for (row, briefing) in self.rows(query, [project], |row| <(i64, String)>::try_from(row))? {
            let is_kept = |line: &&str| !mentions.iter().any(|mention| line.contains(mention));
            let kept: Vec<&str> = briefing.lines().filter(is_kept).collect();
            if kept.len() < briefing.lines().count() {
                let update = "UPDATE records SET body = json_set(body, '$.briefing', ?) WHERE row = ?";
                self.execute(update, (kept.join("\n"), row))?;
            }
        }
        Ok(())
    }

    pub fn get<T: Body>(&self, number: i64) -> Result<Option<Record<T>>> {
        self.row(&format!("{COLUMNS} WHERE kind = ? AND number = ?"), (T::KIND, number), |row| {
            self.decode(row)
        })
    }

    pub fn require<T: Body>(&self, id: Id) -> Result<Record<T>> {
        anyhow::ensure!(id.kind == T::KIND, "{id} is not a {}", T::KIND);
        self.get(id.number)?.with_context(|| format!("{id} does not exist"))
    }

    pub fn exists(&self, id: Id) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM records WHERE kind = ? AND number = ?", (id.kind, id.number))? == 1)
    }

    /// Gives the project that holds a record of any kind, unless the record is gone.
    pub fn project_of(&self, id: Id) -> Result<Option<ProjectId>> {
        self.row("SELECT project FROM records WHERE kind = ? AND number = ?", (id.kind, id.number), |row| {
            row.get(0)
        })
    }

    /// Reads `memory:7`, a bare number of the kind that is `expected`, or a global id.
    pub fn resolve(&self, project: ProjectId, reference: &str, expected: Kind) -> Result<Id> {
        let reference = reference.trim();
        match reference.trim_start_matches('#').parse() {
            Ok(number) => Ok(Id { kind: expected, number }),
            Err(_) => {
                self.holders(reference, project)?.first().map_or_else(|| reference.parse(), |(id, _)| Ok(*id))
            }
        }
    }

    pub fn select<T: Body>(&self, select: Select, limit: usize) -> Result<Vec<Record<T>>> {
        self.select_where(select, limit, |_| true)
    }

    /// Reads no further than it must to find `limit` records that are `wanted`.
    pub fn select_where<T: Body>(
        &self,
        select: Select,
        limit: usize,
        wanted: impl Fn(&Record<T>) -> bool,
    ) -> Result<Vec<Record<T>>> {
        const NEWEST: &str = "seq DESC, row DESC";
        let (condition, order, values): (_, _, Vec<&dyn ToSql>) = match &select {
            Select::All(project) => ("project = ?", NEWEST, vec![project]),
            Select::Open(project) => ("project = ? AND open", NEWEST, vec![project]),
            Select::Key(project, key) => ("project = ? AND key = ?", NEWEST, vec![project, key]),
            Select::Range(project, from, to) => {
                ("project = ? AND seq BETWEEN ? AND ?", NEWEST, vec![project, from, to])
            }
            Select::Between(project, from, to) => {
                ("project = ? AND at > ? AND at <= ?", "at DESC, row DESC", vec![project, from, to])
            }
            Select::Before(project, Period { since, until }, Position { seq, row }) => (
                "project = ? AND +at >= ? AND +at < ? AND seq BETWEEN ? AND ? AND (seq < ? OR row < ?)",
                NEWEST,
                vec![project, since, until, since, seq, seq, row],
            ),
            Select::Since(project, Position { seq, row }) => (
                "project = ? AND seq >= ? AND (seq > ? OR row > ?)",
                "seq, row",
                vec![project, seq, seq, row],
            ),
            Select::Conversation(conversation) => ("session = ?", "number DESC", vec![conversation]),
            Select::ConversationAfter(conversation, number) => {
                ("session = ? AND number > ?", "number", vec![conversation, number])
            }
            Select::After(number) => ("number > ?", "number", vec![number]),
        };

        let index = match select {
            Select::Open(_) => "INDEXED BY records_open",
            Select::Key(..) => "INDEXED BY records_by_key",
            Select::Conversation(_) | Select::ConversationAfter(..) => "INDEXED BY records_by_session",
            _ => "",
        };
        let kind = T::KIND;
        let values = rusqlite::params_from_iter(values.into_iter().chain([&kind as &dyn ToSql]));

        let mut query = self
            .sql
            .prepare_cached(&format!("{COLUMNS} {index} WHERE {condition} AND kind = ? ORDER BY {order}"))?;
        let records = query.query_map(values, |row| self.decode(row))?;
        Ok(records
            .filter(|record| record.as_ref().map_or(true, &wanted))
            .take(limit)
            .collect::<Result<_, _>>()?)
    }

    /// The newest open records that the index has under a label.
    pub fn labelled<T: Body>(&self, project: ProjectId, label: &str, limit: usize) -> Result<Vec<Record<T>>> {
        let rows = "SELECT rowid FROM postings WHERE postings MATCH ?";
        let query = format!(
            "{COLUMNS} NOT INDEXED WHERE row IN ({rows}) AND project = ? AND kind = ? AND open \
                ORDER BY row DESC LIMIT ?"
        );
        self.rows(&query, (label, project, T::KIND, i64::try_from(limit).unwrap_or(i64::MAX)), |row| {
            self.decode(row)
        })
    }

    pub fn newest<T: Body>(&self, select: Select) -> Result<Option<Record<T>>> {
        Ok(self.select(select, 1)?.pop())
    }

    pub fn record_count(&self, project: ProjectId, kind: Kind) -> Result<i64> {
        self.number("SELECT count(*) FROM records WHERE project = ? AND kind = ?", (project, kind))
    }

    pub fn has_any(&self, project: ProjectId, kind: Kind) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM records WHERE project = ? AND kind = ? LIMIT 1", (project, kind))? == 1)
    }
}
