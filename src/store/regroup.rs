//! Moves records between projects.

use anyhow::Result;

use super::{Db, Id, ProjectId, Share};

impl Db<'_> {
    pub fn merge_projects(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        let doubles = "SELECT row FROM records WHERE project = ? AND global_id IN (SELECT global_id \
            FROM records WHERE project = ?)";
        for row in self.rows(doubles, (from, into), |row| row.get(0))? {
            self.unindex(row)?;
            self.delete_vectors(row)?;
            self.execute("DELETE FROM shares WHERE row = ?", [row])?;
            self.execute("DELETE FROM records WHERE row = ?", [row])?;
        }

        self.join_shares(from, into)?;
        self.execute("UPDATE OR IGNORE shares SET project = ? WHERE project = ?", (into, from))?;
        for row in self.rows("SELECT row FROM records WHERE project = ?", [from], |row| row.get(0))? {
            self.move_row(row, into)?;
        }
        for table in ["sessions", "project_keys", "checkouts"] {
            self.execute(
                &format!("UPDATE OR IGNORE {table} SET project = ? WHERE project = ?"),
                (into, from),
            )?;
        }
        self.execute("DELETE FROM project_keys WHERE project = ?", [from]).map(drop)
    }

    /// Keeps one of each record that both projects have from a team: the one with news, or else the original.
    /// If both have news, the other stays as a private record.
    fn join_shares(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        for one in self.shares(from)? {
            let Some(other) = self.share_by_key(into, &one.key)? else { continue };
            let mut both = [one, other];
            both.sort_by_key(|share| (share.is_due, share.is_own, share.agreed.revision));
            let [double, kept] = both;
            self.execute("DELETE FROM shares WHERE key = ? AND project IN (?, ?)", (&kept.key, from, into))?;
            double.record.filter(|_| !double.is_due).map(|id| self.delete(id)).transpose()?;
            self.save_share(&Share { project: into, is_own: kept.is_own || double.is_own, ..kept })?;
        }
        Ok(())
    }

    /// A new project, with all that is known to have been done in the working tree at `root`.
    pub fn part_checkout(&self, from: ProjectId, root: &str) -> Result<ProjectId> {
        let new = self.new_project()?;
        self.execute(
            "UPDATE sessions SET project = ? WHERE project = ? AND workspace = ?",
            (new, from, root),
        )?;
        let own = "SELECT row FROM records WHERE project = ?1 AND (session IN (SELECT id FROM sessions WHERE project = ?2) \
            OR kind IN ('task', 'checkpoint', 'undo', 'help') AND body ->> 'workspace' = ?3 \
            OR kind = 'handoff' AND body ->> 'checkpoint' IN (SELECT 'checkpoint:' || number FROM records \
                WHERE project = ?1 AND kind = 'checkpoint' AND body ->> 'workspace' = ?3))";
        for row in self.rows(own, (from, new, root), |row| row.get(0))? {
            self.move_row(row, new)?;
        }
        Ok(new)
    }

    pub fn move_record(&self, id: Id, to: ProjectId) -> Result<()> {
        self.move_row(self.row_of(id)?, to)
    }

    fn move_row(&self, row: i64, to: ProjectId) -> Result<()> {
        self.execute("UPDATE records SET project = ? WHERE row = ?", (to, row))?;
        self.execute("UPDATE vectors SET project = ? WHERE row = ?", (to, row))?;
        // It was shared with the team of the project that it leaves.
        self.execute("DELETE FROM shares WHERE row = ? AND project != ?", (row, to))?;
        self.move_document(row, to)
    }
}
