//! The queue of sessions whose traces have not been derived from yet.

use anyhow::Result;
use serde::Serialize;

use super::{ConversationKey, Db};
use crate::clock;

/// After this many failures a job is left for `termkeep doctor`.
const MAX_ATTEMPTS: i64 = 5;

#[derive(Debug, Serialize)]
pub struct Job {
    #[serde(rename = "session")]
    pub conversation: ConversationKey,
    pub queued_at: i64,
    pub attempts: i64,
    pub error: Option<String>,
}

impl Job {
    pub fn is_dead(&self) -> bool {
        self.attempts >= MAX_ATTEMPTS
    }
}

#[derive(Serialize)]
pub struct FinishedJobs {
    pub ever: i64,
    pub this_minute: i64,
}

impl Db<'_> {
    pub(super) fn queue_job(&self, conversation: ConversationKey) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO jobs (session, queued_at) VALUES (?, ?)",
            (conversation, clock::now_ms()),
        )
        .map(drop)
    }

    /// The newest jobs that have not been given up on.
    pub fn next_jobs(&self, limit: usize) -> Result<Vec<ConversationKey>> {
        let query = "SELECT session FROM jobs WHERE attempts < ? ORDER BY session DESC LIMIT ?";
        self.rows(query, (MAX_ATTEMPTS, limit as i64), |row| row.get(0))
    }

    pub fn advance_job(&self, conversation: ConversationKey, derived: i64, finished: bool) -> Result<()> {
        self.execute("UPDATE sessions SET derived = ? WHERE id = ?", (derived, conversation))?;
        if finished {
            self.execute("DELETE FROM jobs WHERE session = ?", [conversation])?;
            self.count_up("jobs succeeded")?;
            self.set_counter("jobs that minute", self.finished_jobs()?.this_minute + 1)?;
            self.set_counter("jobs minute", current_minute())?;
        }
        Ok(())
    }

    pub fn fail_job(&self, conversation: ConversationKey, error: &str) -> Result<()> {
        self.execute(
            "UPDATE jobs SET attempts = attempts + 1, error = ? WHERE session = ?",
            (error, conversation),
        )
        .map(drop)
    }

    pub fn retry_jobs(&self) -> Result<()> {
        self.execute("UPDATE jobs SET attempts = 0", []).map(drop)
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.rows("SELECT session, queued_at, attempts, error FROM jobs ORDER BY queued_at", [], |row| {
            let (conversation, queued_at, attempts, error) = row.try_into()?;
            Ok(Job { conversation, queued_at, attempts, error })
        })
    }

    pub fn finished_jobs(&self) -> Result<FinishedJobs> {
        let is_current = self.counter("jobs minute")? == current_minute();
        Ok(FinishedJobs {
            ever: self.counter("jobs succeeded")?,
            this_minute: if is_current { self.counter("jobs that minute")? } else { 0 },
        })
    }
}

fn current_minute() -> i64 {
    clock::now_ms() / 60_000
}
