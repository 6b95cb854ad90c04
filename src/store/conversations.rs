//! Agents' conversations and terminals, as the sessions that traces belong to.

use anyhow::{Context, Result};

use super::{ConversationKey, Db, Place, ProjectId, Seq};

const COLUMNS: &str = "SELECT id, project, name, agent, workspace, started_at, active_at, ended_at, derived, seq, \
    coalesce(scripted, 0), coalesce(last_workspace, workspace), copy_of FROM sessions";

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
    /// The sequence number of its last trace, whose time is `active_at`.
    pub seq: Seq,
    /// A script has sent all its prompts.
    pub is_scripted: bool,
    /// It has last talked or edited in this working tree, and has begun in `workspace`.
    pub last_workspace: String,
    /// That conversation holds the part of this one that is a copy.
    pub copy_of: Option<ConversationKey>,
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
    Ok(Conversation {
        key: row.get(0)?,
        project: row.get(1)?,
        name: row.get(2)?,
        agent: row.get(3)?,
        workspace: row.get(4)?,
        started_at: row.get(5)?,
        active_at: row.get(6)?,
        ended_at: row.get(7)?,
        derived: row.get(8)?,
        seq: row.get(9)?,
        is_scripted: row.get(10)?,
        last_workspace: row.get(11)?,
        copy_of: row.get(12)?,
    })
}

impl Db<'_> {
    /// Counts a trace into its conversation, which it may start or end, and queues that to be derived from. Gives the
    /// trace's place in the conversation, and its turn.
    pub fn count_trace(&self, speaker: Speaker, place: Place, ends: bool) -> Result<(Place, i64)> {
        let Place { project, at, seq, .. } = place;
        let name = self.redactor.text(speaker.conversation);
        let query = "SELECT id, traces FROM sessions WHERE name = ? AND project = ?";
        let (key, turn) = match self.row(query, (&name, project), |row| row.try_into())? {
            Some(known) => known,
            None => {
                let insert = "INSERT INTO sessions (project, name, agent, workspace, started_at, active_at, seq) \
                    VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6)";
                let agent = self.redactor.text(speaker.agent);
                self.execute(insert, (project, &name, agent, speaker.workspace, at, seq))?;
                (ConversationKey(self.sql.last_insert_rowid()), 0)
            }
        };

        // An end stays only if the trace is from before it, and not by a clock that was set back.
        let update = "UPDATE OR FAIL sessions SET traces = traces + 1, started_at = min(started_at, ?1), \
            ended_at = CASE WHEN ?3 THEN ?1 WHEN ?1 <= ended_at AND NOT (?2 > seq AND ?1 < active_at) THEN ended_at END, \
            active_at = iif(?2 >= seq, ?1, active_at), seq = max(seq, ?2) WHERE id = ?4";
        self.execute(update, (at, seq, ends, key))?;
        self.queue_job(key)?;
        Ok((Place { conversation: Some(key), ..place }, turn))
    }

    /// Counts the texts outside the records that `erase` changes, and with `writes` stores them as they are then.
    pub fn erase_labels(&self, erase: impl Fn(&mut String) -> bool, writes: bool) -> Result<usize> {
        let columns = [("sessions", "name"), ("sessions", "agent"), ("feedback", "agent"), ("jobs", "error")];
        let mut count = 0;
        for (table, column) in columns {
            let query = format!("SELECT DISTINCT {column} FROM {table} WHERE {column} NOT NULL");
            for old in self.rows(&query, [], |row| row.get::<_, String>(0))? {
                let mut new = old.clone();
                if !erase(&mut new) {
                    continue;
                }
                count += 1;
                if writes {
                    self.execute(
                        &format!("UPDATE OR IGNORE {table} SET {column} = ?2 WHERE {column} = ?1"),
                        (&old, &new),
                    )?;
                    // The names of two conversations may have become the same.
                    self.execute(
                        &format!("UPDATE {table} SET {column} = ?2 || rowid WHERE {column} = ?1"),
                        (&old, &new),
                    )?;
                }
            }
        }
        Ok(count)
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

    /// Gives either the scripted conversations or the others, the most recently active first.
    pub fn conversations_by(
        &self,
        project: ProjectId,
        script: bool,
        limit: usize,
    ) -> Result<Vec<Conversation>> {
        let rest = "WHERE project = ? AND coalesce(scripted, 0) = ? ORDER BY seq DESC, id DESC LIMIT ?";
        self.rows(&format!("{COLUMNS} {rest}"), (project, script, limit as i64), read)
    }

    /// The most recently active first.
    pub fn conversations(&self, project: ProjectId, limit: usize) -> Result<Vec<Conversation>> {
        self.rows(
            &format!("{COLUMNS} WHERE project = ? ORDER BY seq DESC, id DESC LIMIT ?"),
            (project, limit as i64),
            read,
        )
    }
}
