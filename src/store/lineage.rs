//! Where conversations come from: who has prompted them, where they have moved to, and what they are copies of.

use anyhow::Result;

use super::{ConversationKey, Db, ProjectId, Seq};

impl Db<'_> {
    /// One prompt by a person makes a conversation a person's for good.
    pub fn note_prompter(&self, key: ConversationKey, is_script: bool) -> Result<()> {
        let update = "UPDATE sessions SET scripted = min(coalesce(scripted, 1), ?) WHERE id = ?";
        self.execute(update, (is_script, key)).map(drop)
    }

    /// A conversation moves only with its latest trace.
    pub fn note_workspace(&self, key: ConversationKey, workspace: &str, seq: Seq) -> Result<()> {
        let update = "UPDATE sessions SET last_workspace = ?1 \
            WHERE id = ?2 AND seq <= ?3 AND coalesce(last_workspace, workspace) != ?1";
        self.execute(update, (workspace, key, seq)).map(drop)
    }

    pub fn note_copy(&self, copy: &str, original: ConversationKey) -> Result<()> {
        self.execute("UPDATE sessions SET copy_of = ?2 WHERE name = ?1 AND id != ?2", (copy, original))
            .map(drop)
    }

    pub fn projects_of_conversation(&self, name: &str) -> Result<Vec<ProjectId>> {
        self.rows("SELECT project FROM sessions WHERE name = ?", [name], |row| row.get(0))
    }

    /// Gives the number of a trace, which may have been deleted since.
    pub fn fingerprinted(&self, fingerprint: &str) -> Result<Option<i64>> {
        self.row("SELECT trace FROM fingerprints WHERE fingerprint = ?", [fingerprint], |row| row.get(0))
    }

    pub fn set_fingerprint(&self, fingerprint: &str, trace: i64) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO fingerprints VALUES (?, ?)", (fingerprint, trace)).map(drop)
    }

    /// Queues all of a conversation's traces to be derived from once more.
    pub fn restart_job(&self, key: ConversationKey) -> Result<()> {
        self.execute("UPDATE sessions SET derived = 0 WHERE id = ?", [key])?;
        self.queue_job(key)
    }
}
