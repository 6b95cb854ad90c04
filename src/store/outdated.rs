//! What a migration or a late trace has left to be derived again.

use anyhow::Result;

use super::{ConversationKey, Db, Position, ProjectId};

#[derive(Clone, Copy)]
pub enum Outdated {
    /// It may hold scripts that were taken for commands.
    Scripted(ConversationKey),
    Failures(ProjectId),
    /// The traces after this have not been held against a failure that was stored late.
    Late(ProjectId, Position),
    /// With the number of the last trace that is done.
    Conversation(ConversationKey, i64),
}

impl Db<'_> {
    /// In the order of the variants, and the newest first of each.
    pub fn next_outdated(&self) -> Result<Option<Outdated>> {
        type Read = fn(&rusqlite::Row) -> rusqlite::Result<Outdated>;
        let tables: [(&str, Read); 4] = [
            ("scripted_sessions", |row| Ok(Outdated::Scripted(row.get(0)?))),
            ("outdated_projects", |row| Ok(Outdated::Failures(row.get(0)?))),
            ("late_failures", |row| {
                Ok(Outdated::Late(row.get(0)?, Position { at: row.get(1)?, row: row.get(2)? }))
            }),
            ("outdated_sessions", |row| Ok(Outdated::Conversation(row.get(0)?, row.get(1)?))),
        ];
        let next =
            |(table, read)| self.row(&format!("SELECT * FROM {table} ORDER BY 1 DESC LIMIT 1"), [], read);
        tables.into_iter().find_map(|table| next(table).transpose()).transpose()
    }

    pub fn finish_scripted(&self, conversation: ConversationKey) -> Result<()> {
        self.execute("DELETE FROM scripted_sessions WHERE session = ?", [conversation]).map(drop)
    }

    /// Notes a failure, if its project has newer traces.
    pub fn note_if_late(&self, project: ProjectId, Position { at, row }: Position) -> Result<()> {
        // Two statements, since SQLite takes a savepoint for INSERT … SELECT, and FTS5 writes out a segment at each.
        let newer = "SELECT 1 FROM records WHERE project = ? AND kind = 'trace' AND at > ? LIMIT 1";
        if self.number(newer, (project, at))? == 0 {
            return Ok(());
        }

        let insert = "INSERT INTO late_failures VALUES (?1, ?2, ?3) \
            ON CONFLICT DO UPDATE SET at = ?2, row = ?3 WHERE (?2, ?3) < (at, row)";
        self.execute(insert, (project, at, row)).map(drop)
    }

    /// `None` ends the project's turn.
    pub fn advance_late(&self, project: ProjectId, done: Option<Position>) -> Result<()> {
        match done {
            Some(Position { at, row }) => {
                self.execute("REPLACE INTO late_failures VALUES (?, ?, ?)", (project, at, row))
            }
            None => self.execute("DELETE FROM late_failures WHERE project = ?", [project]),
        }
        .map(drop)
    }

    /// Deletes a project's open failures, for the caller to find again.
    pub fn clear_outdated_failures(&self, project: ProjectId) -> Result<()> {
        self.execute("DELETE FROM records WHERE project = ? AND kind = 'failure'", [project])?;
        self.execute("DELETE FROM outdated_projects WHERE project = ?", [project]).map(drop)
    }

    /// `None` ends the session's turn.
    pub fn advance_outdated(&self, conversation: ConversationKey, done: Option<i64>) -> Result<()> {
        match done {
            Some(done) => {
                self.execute("UPDATE outdated_sessions SET done = ? WHERE session = ?", (done, conversation))
            }
            None => self.execute("DELETE FROM outdated_sessions WHERE session = ?", [conversation]),
        }
        .map(drop)
    }
}
