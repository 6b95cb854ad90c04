//! One id for a repository, however it is reached.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Db, ProjectId};

/// What can be told of a checkout without running git.
pub struct Identity {
    pub root: String,
    pub remote: Option<String>,
    /// Tells its `.git` folder from every other, and survives a move.
    pub folder: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: ProjectId,
    /// Where it was last seen.
    pub root: PathBuf,
    remote: Option<String>,
}

impl ProjectRow {
    /// The name that is the same in every clone, if there is one.
    pub fn repo_id(&self) -> String {
        self.remote.clone().unwrap_or_else(|| self.root.to_string_lossy().into())
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or(self.root.as_os_str()).to_string_lossy().into()
    }
}

impl Identity {
    fn keys(&self) -> impl Iterator<Item = &String> {
        self.remote.iter().chain(&self.folder).chain([&self.root])
    }
}

impl Db<'_> {
    pub fn projects_by_key(&self, key: &str) -> Result<Vec<ProjectId>> {
        self.rows("SELECT project FROM project_keys WHERE key = ?", [key], |row| row.get(0))
    }

    /// The project, if it is already known by all that `identity` says.
    pub fn known_project(&self, identity: &Identity) -> Result<Option<ProjectId>> {
        let found =
            identity.keys().map(|key| Ok(self.projects_by_key(key)?.pop())).collect::<Result<Vec<_>>>()?;
        Ok(found[0].filter(|_| found.iter().all(|project| *project == found[0])))
    }

    /// Finds or makes the project, and remembers it by everything that is known of it now.
    pub fn register_project(&self, identity: &Identity, first_commit: Option<&str>) -> Result<ProjectId> {
        let by =
            |key: Option<&String>| key.map_or(Ok(None), |key| anyhow::Ok(self.projects_by_key(key)?.pop()));
        let history = first_commit.map(|commit| format!("commit:{commit}"));
        let related = history.as_deref().map_or(Ok(Vec::new()), |key| self.projects_by_key(key))?;
        // The same path is another project if another repository has taken its place.
        let still_there = |id: &ProjectId| {
            let had_history = self
                .number("SELECT 1 FROM project_keys WHERE project = ? AND key LIKE 'commit:%'", [id])
                .is_ok_and(|had| had == 1);
            let other_remote = self.project(*id).is_ok_and(|old| {
                old.remote.zip(identity.remote.as_ref()).is_some_and(|(old, new)| old != *new)
            });
            related.contains(id) || identity.folder.is_none() || !(had_history || other_remote)
        };
        // Forks and templates share a first commit, so that tells only of a checkout that has gone.
        let moved = || {
            related.iter().copied().find(|id| {
                self.project(*id).is_ok_and(|old| !old.root.exists() && old.remote == identity.remote)
            })
        };
        let local =
            by(identity.folder.as_ref())?.or(by(Some(&identity.root))?.filter(still_there)).or_else(moved);
        let id = match (by(identity.remote.as_ref())?, local) {
            (Some(shared), Some(local)) if shared != local => {
                self.merge_projects(local, shared).map(|()| shared)?
            }
            (Some(id), _) | (_, Some(id)) => id,
            (None, None) => self
                .execute("INSERT INTO projects (root) VALUES ('')", [])
                .map(|_| ProjectId(self.sql.last_insert_rowid()))?,
        };
        self.execute(
            "UPDATE projects SET root = ?, remote = coalesce(?, remote) WHERE id = ?",
            (&identity.root, &identity.remote, id),
        )?;
        for key in identity.keys() {
            self.execute("DELETE FROM project_keys WHERE key = ?", [key])?;
        }
        for key in identity.keys().chain(&history) {
            self.execute("REPLACE INTO project_keys VALUES (?, ?)", (key, id))?;
        }
        Ok(id)
    }

    /// Two checkouts turn out to be one project when the second gets the first's remote.
    fn merge_projects(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        let doubles = "SELECT row FROM records WHERE project = ? AND global_id IN (SELECT global_id \
            FROM records WHERE project = ?)";
        for row in self.rows(doubles, (from, into), |row| row.get(0))? {
            self.unindex(row)?;
            self.execute("DELETE FROM records WHERE row = ?", [row])?;
        }
        for table in ["records", "sessions", "project_keys"] {
            self.execute(
                &format!("UPDATE OR IGNORE {table} SET project = ? WHERE project = ?"),
                (into, from),
            )?;
        }
        self.move_documents(from, into)?;
        self.execute("DELETE FROM project_keys WHERE project = ?", [from]).map(drop)
    }

    pub fn project(&self, id: ProjectId) -> Result<ProjectRow> {
        self.row("SELECT id, root, remote FROM projects WHERE id = ?", [id], read)?
            .ok_or_else(|| anyhow::anyhow!("project {id} does not exist"))
    }

    pub fn projects(&self) -> Result<Vec<ProjectRow>> {
        let query = "SELECT id, root, remote FROM projects \
            WHERE id IN (SELECT project FROM project_keys) ORDER BY root";
        self.rows(query, [], read)
    }
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<ProjectRow> {
    Ok(ProjectRow { id: row.get(0)?, root: Path::new(row.get_ref(1)?.as_str()?).into(), remote: row.get(2)? })
}
