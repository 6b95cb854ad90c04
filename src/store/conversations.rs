//! Agents' conversations and terminals, as the sessions that traces belong to.

use anyhow::{Context, Result};

use super::{ConversationKey, Db, ProjectId};

const COLUMNS: &str =
    "SELECT id, project, name, agent, workspace, started_at, active_at, ended_at, derived FROM sessions";

#[derive(Clone, Debug)]
pub struct Conversation {
    pub key: ConversationKey,
    pub project: ProjectId,
    /// The id that its agent gave it.
    pub name: String,
    pub agent: String,
    pub workspace: String,
    pub started_at: i64,
    pub active_at: i64,
    pub ended_at: Option<i64>,
    /// The number of the last trace that has been derived from.
    pub derived: i64,
}

/// Who a trace is from.
#[derive(Clone, Copy)]
pub struct Speaker<'a> {
    /// The id that the agent gives its session.
    pub conversation: &'a str,
    pub agent: &'a str,
    pub workspace: &'a str,
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Conversation> {
    let (key, project, name, agent, workspace, started_at, active_at, ended_at, derived) = row.try_into()?;
    Ok(Conversation { key, project, name, agent, workspace, started_at, active_at, ended_at, derived })
}

impl Db<'_> {
    /// Counts a new trace into its session and queues the session. Returns it and the trace's turn.
    pub fn note_trace(
        &self,
        project: ProjectId,
        Speaker { conversation: name, agent, workspace }: Speaker,
        at: i64,
        ends: bool,
    ) -> Result<(ConversationKey, i64)> {
        let name = self.redactor.text(name);
        let known = self.row(
            "SELECT id, traces FROM sessions WHERE name = ? AND project = ?",
            (&name, project),
            |row| row.try_into(),
        )?;
        let create = || {
            let insert = "INSERT INTO sessions (project, name, agent, workspace, started_at, active_at) \
                VALUES (?1, ?2, ?3, ?4, ?5, ?5)";
            self.execute(insert, (project, &name, self.redactor.text(agent), workspace, at))
                .map(|_| (ConversationKey(self.sql.last_insert_rowid()), 0))
        };

        let (key, turn): (ConversationKey, i64) = known.map_or_else(create, Ok)?;
        let update = "UPDATE sessions SET traces = traces + 1, started_at = min(started_at, ?1), \
            active_at = max(active_at, ?1), \
            ended_at = CASE WHEN ?2 THEN ?1 WHEN ended_at >= ?1 THEN ended_at END WHERE id = ?3";
        self.execute(update, (at, ends, key))?;
        self.queue_job(key)?;
        Ok((key, turn))
    }

    pub fn end_conversation(&self, name: &str, at: i64) -> Result<()> {
        self.execute("UPDATE sessions SET ended_at = ? WHERE name = ?", (at, name)).map(drop)
    }

    pub fn conversation(&self, key: ConversationKey) -> Result<Conversation> {
        self.row(&format!("{COLUMNS} WHERE id = ?"), [key], read)?.context("a record's session is missing")
    }

    /// That of the latest session in a working tree.
    pub fn project_of_workspace(&self, workspace: &str) -> Result<Option<ProjectId>> {
        self.row("SELECT project FROM sessions WHERE workspace = ? ORDER BY id DESC", [workspace], |row| {
            row.get(0)
        })
    }

    /// The sessions of that name, the one in `project` first.
    pub fn conversations_named(&self, name: &str, project: ProjectId) -> Result<Vec<Conversation>> {
        self.rows(&format!("{COLUMNS} WHERE name = ? ORDER BY project = ? DESC"), (name, project), read)
    }

    /// The most recently active first.
    pub fn conversations(&self, project: ProjectId, limit: usize) -> Result<Vec<Conversation>> {
        self.rows(
            &format!("{COLUMNS} WHERE project = ? ORDER BY active_at DESC, id DESC LIMIT ?"),
            (project, limit as i64),
            read,
        )
    }
}
