//! The work that the migrations in this folder have queued for `memory/repair`, since SQL cannot do it.

use anyhow::Result;

use super::{ConversationKey, Db, ProjectId};

#[derive(Clone, Copy)]
pub enum Outdated {
    /// It may hold scripts that were taken for commands.
    Scripted(ConversationKey),
    Failures(ProjectId),
    /// Its checks were stored without runs.
    Runless(ProjectId),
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
            ("runless_projects", |row| Ok(Outdated::Runless(row.get(0)?))),
            ("outdated_sessions", |row| Ok(Outdated::Conversation(row.get(0)?, row.get(1)?))),
        ];
        let next =
            |(table, read)| self.row(&format!("SELECT * FROM {table} ORDER BY 1 DESC LIMIT 1"), [], read);
        tables.into_iter().find_map(|table| next(table).transpose()).transpose()
    }

    pub fn finish_scripted(&self, conversation: ConversationKey) -> Result<()> {
        self.execute("DELETE FROM scripted_sessions WHERE session = ?", [conversation]).map(drop)
    }

    pub fn finish_runless(&self, project: ProjectId) -> Result<()> {
        self.execute("DELETE FROM runless_projects WHERE project = ?", [project]).map(drop)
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
