//! What a migration has left to be derived again.

use anyhow::Result;

use super::{Db, ProjectId, SessionKey};

#[derive(Clone, Copy)]
pub enum Outdated {
    Failures(ProjectId),
    /// With the number of the last trace that is done.
    Session(SessionKey, i64),
}

impl Db<'_> {
    /// The failures first, and the newest first of each.
    pub fn next_outdated(&self) -> Result<Option<Outdated>> {
        let projects = "SELECT project FROM outdated_projects ORDER BY project DESC LIMIT 1";
        let sessions = "SELECT session, done FROM outdated_sessions ORDER BY session DESC LIMIT 1";
        match self.row(projects, [], |row| row.get(0))? {
            Some(project) => Ok(Some(Outdated::Failures(project))),
            None => self.row(sessions, [], |row| Ok(Outdated::Session(row.get(0)?, row.get(1)?))),
        }
    }

    /// Deletes a project's open failures, for the caller to find again.
    pub fn clear_outdated_failures(&self, project: ProjectId) -> Result<()> {
        self.execute("DELETE FROM records WHERE project = ? AND kind = 'failure'", [project])?;
        self.execute("DELETE FROM outdated_projects WHERE project = ?", [project]).map(drop)
    }

    /// `None` ends the session's turn.
    pub fn advance_outdated(&self, session: SessionKey, done: Option<i64>) -> Result<()> {
        match done {
            Some(done) => {
                self.execute("UPDATE outdated_sessions SET done = ? WHERE session = ?", (done, session))
            }
            None => self.execute("DELETE FROM outdated_sessions WHERE session = ?", [session]),
        }
        .map(drop)
    }
}
