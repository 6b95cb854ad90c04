//! The search index. FTS5 keeps only which documents hold a term; ranking reads `documents`.
//!
//! A token starts with its project and kind, so each has posting lists of its own: a filter on
//! either costs nothing, and a million traces never crowd out a memory.

use std::fmt::Write;

use anyhow::Result;

use super::terms::{self, Role};
use super::{Body, ConversationKey, Db, Id, Kind, ProjectId, Record, Searchable, Select, Seq};
use crate::period::Period;

pub struct Document {
    pub row: i64,
    pub id: Id,
    pub conversation: Option<ConversationKey>,
    pub turn: Option<i64>,
    pub at: i64,
    pub length: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub documents: i64,
    pub words: i64,
}

/// Where to look for terms.
pub struct Postings<'a> {
    pub project: ProjectId,
    pub kind: Kind,
    /// A document must have one label of each list.
    pub labels: &'a [Vec<String>],
    pub period: Period,
}

impl Postings<'_> {
    /// A value for `?1`, and the condition on `row` that takes it.
    pub(super) fn label_filter(&self) -> (String, &'static str) {
        let lists: Vec<String> = self.labels.iter().map(|any| format!("({})", any.join(" OR "))).collect();
        let matching = "row IN (SELECT rowid FROM postings WHERE postings MATCH ?1)";
        (lists.join(" AND "), if lists.is_empty() { "?1 = ''" } else { matching })
    }
}

fn prefix(project: ProjectId, kind: Kind) -> String {
    // Stored, and different for each kind.
    let letter = match kind {
        Kind::Memory => 'm',
        Kind::Observation => 'o',
        Kind::Trace => 't',
        Kind::Summary => 's',
        Kind::Episode => 'e',
        Kind::Task => 'k',
        Kind::Checkpoint => 'c',
        Kind::Handoff => 'h',
        Kind::Failure => 'f',
        Kind::Run => 'r',
        Kind::Undo => 'u',
        Kind::Recipes => 'i',
        Kind::Help => 'l',
    };
    format!("{project}{letter}")
}

/// A record is indexed under these labels and terms.
struct Indexed {
    project: ProjectId,
    kind: Kind,
    length: i64,
    labels: String,
    /// Each term is followed by a space.
    terms: String,
}

impl Indexed {
    fn of<T: Body>(record: &Record<T>) -> Option<Self> {
        let Searchable { text, mut labels } = record.body.searchable()?;
        labels.extend(record.conversation.map(Db::conversation_label));
        let mut terms = String::with_capacity(text.len());
        let mut length = 0;
        terms::each(&text, |term, role| {
            // A memory can be found even by a query of nothing but stop words.
            if role != Role::Stop || T::KIND == Kind::Memory {
                terms.extend([term, " "]);
                length += i64::from(matches!(role, Role::Word | Role::Pair));
            }
        });
        Some(Self { project: record.project, kind: T::KIND, length, labels: labels.join(" "), terms })
    }

    fn tokens(&self) -> String {
        let prefix = prefix(self.project, self.kind);
        let mut tokens = self.labels.clone();
        for term in self.terms.split_ascii_whitespace() {
            tokens.extend([" ", &prefix, term]);
        }
        tokens
    }
}

impl Db<'_> {
    pub(super) fn index<T: Body>(&self, record: &Record<T>) -> Result<()> {
        let Some(indexed) = Indexed::of(record) else { return Ok(()) };
        let Indexed { project, kind, length, labels, terms } = &indexed;
        let Record { row, id, conversation, at, body, .. } = record;
        let values = (row, project, kind, id.number, conversation, body.turn(), at, length, labels, terms);
        self.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        self.post(*row, &indexed)
    }

    pub(super) fn unindex(&self, row: i64) -> Result<()> {
        self.unpost(row)?;
        self.execute("DELETE FROM documents WHERE row = ?", [row]).map(drop)
    }

    /// Gives a document to another project.
    pub(super) fn move_document(&self, row: i64, to: ProjectId) -> Result<()> {
        let Some(indexed) = self.unpost(row)? else { return Ok(()) };
        self.post(row, &Indexed { project: to, ..indexed })?;
        self.execute("UPDATE documents SET project = ? WHERE row = ?", (to, row)).map(drop)
    }

    /// Adds a document to the postings and the totals.
    fn post(&self, row: i64, indexed: &Indexed) -> Result<()> {
        self.execute("INSERT INTO postings (rowid, tokens) VALUES (?, ?)", (row, indexed.tokens()))?;
        self.add_to_totals(indexed, 1)
    }

    /// Takes a document out of the postings and the totals, and gives what it was indexed under.
    fn unpost(&self, row: i64) -> Result<Option<Indexed>> {
        let query = "SELECT project, kind, length, labels, terms FROM documents WHERE row = ?";
        let Some(columns) = self.row(query, [row], |row| row.try_into())? else { return Ok(None) };
        let (project, kind, length, labels, terms) = columns;
        let indexed = Indexed { project, kind, length, labels, terms };
        let delete = "INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', ?, ?)";
        self.execute(delete, (row, indexed.tokens()))?;
        self.add_to_totals(&indexed, -1)?;
        Ok(Some(indexed))
    }

    fn add_to_totals(&self, indexed: &Indexed, documents: i64) -> Result<()> {
        let add = "INSERT INTO document_totals VALUES (?1, ?2, ?3, ?4) \
            ON CONFLICT DO UPDATE SET documents = documents + ?3, length = length + ?4";
        self.execute(add, (indexed.project, indexed.kind, documents, documents * indexed.length)).map(drop)
    }

    pub fn totals(&self, project: ProjectId, kind: Kind) -> Result<Totals> {
        let query = "SELECT documents, length FROM document_totals WHERE project = ? AND kind = ?";
        let read = |row: &rusqlite::Row| Ok(Totals { documents: row.get(0)?, words: row.get(1)? });
        Ok(self.row(query, (project, kind), read)?.unwrap_or_default())
    }

    pub fn document_count(&self) -> Result<i64> {
        self.number("SELECT sum(documents) FROM document_totals", [])
    }

    /// The newest `limit` documents that hold all of `terms`. A term that ends in `*` is a prefix.
    pub fn postings(&self, within: &Postings, terms: &[&str], limit: usize) -> Result<Vec<i64>> {
        let prefix = prefix(within.project, within.kind);
        let mut query = String::new();
        for term in terms {
            let _ = write!(
                query,
                "\"{prefix}{}\"{} AND ",
                term.trim_end_matches('*'),
                if term.ends_with('*') { "*" } else { "" }
            );
        }
        for any in within.labels {
            let _ = write!(query, "({}) AND ", any.join(" OR "));
        }

        let values = (query.trim_end_matches(" AND "), limit as i64);
        if !within.period.is_all() {
            let query = "SELECT postings.rowid FROM postings CROSS JOIN documents ON row = postings.rowid \
                WHERE postings MATCH ?1 AND at >= ?3 AND at < ?4 ORDER BY postings.rowid DESC LIMIT ?2";
            return self.rows(query, (values.0, values.1, within.period.since, within.period.until), |row| {
                row.get(0)
            });
        }
        self.rows(
            "SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid DESC LIMIT ?",
            values,
            |row| row.get(0),
        )
    }

    /// The newest `limit` documents that have the labels, whatever their terms.
    pub fn latest_documents(&self, within: &Postings, limit: usize) -> Result<Vec<(Seq, Id)>> {
        let (labels, filter) = within.label_filter();
        let query = format!(
            "SELECT seq, number FROM records WHERE {filter} AND project = ?2 AND kind = ?3 AND +at >= ?5 AND +at < ?6 \
                AND row IN (SELECT row FROM documents) ORDER BY seq DESC, row DESC LIMIT ?4"
        );
        self.rows(
            &query,
            (labels, within.project, within.kind, limit as i64, within.period.since, within.period.until),
            |row| Ok((row.get(0)?, Id { kind: within.kind, number: row.get(1)? })),
        )
    }

    /// The label that the records of a session have.
    pub fn conversation_label(conversation: ConversationKey) -> String {
        format!("s{conversation}")
    }

    /// Hands a document and its terms, each followed by a space, to `read`.
    pub fn document<T>(&self, row: i64, read: impl FnOnce(Document, &str) -> T) -> Result<Option<T>> {
        self.row(
            "SELECT kind, number, session, turn, at, length, terms FROM documents WHERE row = ?",
            [row],
            |columns| {
                let id = Id { kind: columns.get(0)?, number: columns.get(1)? };
                Ok(read(
                    Document {
                        row,
                        id,
                        conversation: columns.get(2)?,
                        turn: columns.get(3)?,
                        at: columns.get(4)?,
                        length: columns.get(5)?,
                    },
                    columns.get_ref(6)?.as_str()?,
                ))
            },
        )
    }

    /// The next record of the same kind in a session.
    pub fn document_after(&self, conversation: ConversationKey, id: Id) -> Result<Option<Document>> {
        let query = "SELECT row FROM records INDEXED BY records_by_session WHERE session = ? AND kind = ? \
            AND number > ? ORDER BY number LIMIT 1";
        self.document(self.number(query, (conversation, id.kind, id.number))?, |document, _| document)
    }

    pub fn clear_index(&self) -> Result<()> {
        let statements = "DROP TABLE IF EXISTS postings; DELETE FROM documents; DELETE FROM document_totals; \
            CREATE VIRTUAL TABLE postings USING fts5(tokens, content='', detail=none, columnsize=0, tokenize='ascii'); \
            INSERT INTO postings (postings, rank) VALUES ('hashsize', 33554432)";
        Ok(self.sql.execute_batch(statements)?)
    }

    /// Indexes every record of a kind, after [`Self::clear_index`].
    pub fn index_all<T: Body>(&self) -> Result<()> {
        let mut after = 0;
        while let batch @ [.., last] = self.select::<T>(Select::After(after), 1000)?.as_slice() {
            for record in batch {
                self.index(record)?;
            }
            after = last.id.number;
        }
        Ok(())
    }

    /// What is wrong with the index, judged by its counts and by looking its newest documents up.
    pub fn index_fault(&self) -> Result<Option<String>> {
        let unindexed = "SELECT count(*) FROM records WHERE (kind = 'trace' OR (kind = 'memory' AND open)) \
            AND row NOT IN (SELECT row FROM documents)";
        let missing = self.number(unindexed, [])?
            + (self.number("SELECT count(*) FROM documents", [])? - self.document_count()?).abs();
        let read = |row: &rusqlite::Row| <(i64, ProjectId, Kind, String)>::try_from(row);

        let mut lost = 0;
        for (row, project, kind, terms) in self.rows(
            "SELECT row, project, kind, terms FROM documents WHERE terms != '' ORDER BY row DESC LIMIT 20",
            [],
            read,
        )? {
            let first: Vec<&str> = terms.split(' ').take(1).collect();
            let within = Postings { project, kind, labels: &[], period: Period::default() };
            lost += i64::from(!self.postings(&within, &first, 100).is_ok_and(|rows| rows.contains(&row)));
        }
        Ok((missing + lost > 0).then(|| format!("{} records cannot be found by search", missing + lost)))
    }
}
