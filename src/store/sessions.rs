//! Agents' sessions, and the queue of those whose traces have not been derived from yet.

use anyhow::{Context, Result};
use serde::Serialize;

pub use super::projects::SessionKey;
use super::{Db, ProjectId};
use crate::clock;

/// After this many failures a job is left for `termkeep doctor`.
const MAX_ATTEMPTS: i64 = 5;
const COLUMNS: &str =
    "SELECT id, project, name, agent, workspace, started_at, active_at, ended_at, derived FROM sessions";

#[derive(Clone, Debug)]
pub struct AgentSession {
    pub key: SessionKey,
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

#[derive(Debug, Serialize)]
pub struct Job {
    pub session: SessionKey,
    pub queued_at: i64,
    pub attempts: i64,
    pub error: Option<String>,
}

impl Job {
    pub fn is_dead(&self) -> bool {
        self.attempts >= MAX_ATTEMPTS
    }
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<AgentSession> {
    let (key, project, name, agent, workspace, started_at, active_at, ended_at, derived) = row.try_into()?;
    Ok(AgentSession { key, project, name, agent, workspace, started_at, active_at, ended_at, derived })
}

impl Db<'_> {
    /// Counts a new trace into its session and queues the session. Returns it and the trace's turn.
    pub fn note_trace(
        &self,
        project: ProjectId,
        [name, agent, workspace]: [&str; 3],
        at: i64,
        ends: bool,
    ) -> Result<(SessionKey, i64)> {
        let name = self.redactor.text(name);
        let known = self.row(
            "SELECT id, traces FROM sessions WHERE name = ? AND project = ?",
            (&name, project),
            |row| row.try_into(),
        )?;
        let create = || {
            let insert = "INSERT INTO sessions (project, name, agent, workspace, started_at, active_at) VALUES (?1, ?2, ?3, ?4, ?5, ?5)";
            self.execute(insert, (project, &name, self.redactor.text(agent), workspace, at))
                .map(|_| (SessionKey(self.sql.last_insert_rowid()), 0))
        };
        let (key, turn): (SessionKey, i64) = known.map_or_else(create, Ok)?;
        let update = "UPDATE sessions SET traces = traces + 1, started_at = min(started_at, ?1), active_at = max(active_at, ?1), \
            ended_at = CASE WHEN ?2 THEN ?1 WHEN ended_at >= ?1 THEN ended_at END WHERE id = ?3";
        self.execute(update, (at, ends, key))?;
        self.execute(
            "INSERT OR IGNORE INTO jobs (session, queued_at) VALUES (?, ?)",
            (key, clock::now_ms()),
        )?;
        Ok((key, turn))
    }

    pub fn end_session(&self, name: &str, at: i64) -> Result<()> {
        self.execute("UPDATE sessions SET ended_at = ? WHERE name = ?", (at, name)).map(drop)
    }

    pub fn session(&self, key: SessionKey) -> Result<AgentSession> {
        self.row(&format!("{COLUMNS} WHERE id = ?"), [key], read)?.context("a record's session is missing")
    }

    /// The sessions of that name, the one in `project` first.
    pub fn sessions_named(&self, name: &str, project: ProjectId) -> Result<Vec<AgentSession>> {
        self.rows(&format!("{COLUMNS} WHERE name = ? ORDER BY project = ? DESC"), (name, project), read)
    }

    /// The most recently active first.
    pub fn sessions(&self, project: ProjectId, limit: usize) -> Result<Vec<AgentSession>> {
        self.rows(
            &format!("{COLUMNS} WHERE project = ? ORDER BY active_at DESC, id DESC LIMIT ?"),
            (project, limit as i64),
            read,
        )
    }

    /// The newest job that has not been given up on.
    pub fn next_job(&self) -> Result<Option<SessionKey>> {
        self.row(
            "SELECT session FROM jobs WHERE attempts < ? ORDER BY session DESC LIMIT 1",
            [MAX_ATTEMPTS],
            |row| row.get(0),
        )
    }

    pub fn advance_job(&self, session: SessionKey, derived: i64, finished: bool) -> Result<()> {
        self.execute("UPDATE sessions SET derived = ? WHERE id = ?", (derived, session))?;
        if finished {
            self.execute("DELETE FROM jobs WHERE session = ?", [session])?;
            self.count_up("jobs succeeded")?;
            let minute = clock::now_ms() / 60_000;
            let so_far =
                if self.counter("jobs minute")? == minute { self.counter("jobs that minute")? } else { 0 };
            self.set_counter("jobs minute", minute).and(self.set_counter("jobs that minute", so_far + 1))?;
        }
        Ok(())
    }

    pub fn fail_job(&self, session: SessionKey, error: &str) -> Result<()> {
        self.execute("UPDATE jobs SET attempts = attempts + 1, error = ? WHERE session = ?", (error, session))
            .map(drop)
    }

    pub fn retry_jobs(&self) -> Result<()> {
        self.execute("UPDATE jobs SET attempts = 0", []).map(drop)
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.rows("SELECT session, queued_at, attempts, error FROM jobs ORDER BY queued_at", [], |row| {
            let (session, queued_at, attempts, error) = row.try_into()?;
            Ok(Job { session, queued_at, attempts, error })
        })
    }

    /// How many jobs have ever finished, and how many in the current minute.
    pub fn finished_jobs(&self) -> Result<(i64, i64)> {
        let current = self.counter("jobs minute")? == clock::now_ms() / 60_000;
        Ok((self.counter("jobs succeeded")?, if current { self.counter("jobs that minute")? } else { 0 }))
    }
}
