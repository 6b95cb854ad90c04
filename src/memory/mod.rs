//! Project memory: traces in, records derived from them, and search, context and feedback out.

mod browse;
pub mod command_line;
mod derive;
mod entry;
mod errors;
mod explain;
mod feedback;
mod fixes;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod health;
mod intake;
mod item;
pub mod model;
mod notes;
mod packet;
mod query;
mod ranking;
mod search;
mod spool;
mod transfer;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use entry::Entry;
pub use errors::error_lines;
pub use explain::{Effect, Explanation};
pub use fixes::{Failure, Witness};
pub use health::Health;
pub use intake::{Capture, DELIVERED, without_delivered};
pub use item::Item;
pub use notes::{Draft, global_id};
pub use packet::{Packet, tokens};
pub use search::{Hit, Scope, Search};
pub use transfer::Portable;

use crate::caller::Caller;
use crate::project::{self, Project};
use crate::store::{Db, Id, Identity, Kind, ProjectId, Store};

/// How long a call waits for other writers.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub struct Memory {
    pub store: Store,
    pub caller: Arc<Caller>,
}

/// The projects of directories, remembered for the length of an import.
#[derive(Default)]
pub struct Places(HashMap<PathBuf, (ProjectId, Project)>);

impl Memory {
    pub fn new(caller: Arc<Caller>, patience: Duration) -> Self {
        Self { store: Store::new(&caller.home, caller.redactor.clone(), patience), caller }
    }

    /// The caller's project.
    pub fn project(&self) -> Result<ProjectId> {
        self.project_of(&self.caller.checkout())
    }

    pub fn project_of(&self, checkout: &Project) -> Result<ProjectId> {
        let identity = Identity {
            root: checkout.main_root().to_string_lossy().into(),
            remote: checkout.remote(),
            folder: checkout.folder_id(),
        };
        if let Some(project) = self.store.read(|db| db.known_project(&identity))? {
            return Ok(project);
        }
        let first_commit = checkout.first_commit();
        self.store.write(|db| db.register_project(&identity, first_commit.as_deref()))
    }

    pub fn place<'a>(&self, places: &'a mut Places, dir: &Path) -> Result<&'a (ProjectId, Project)> {
        if !places.0.contains_key(dir) {
            let checkout = Project::of(dir);
            places.0.insert(dir.into(), (self.project_of(&checkout)?, checkout));
        }
        Ok(&places.0[dir])
    }

    /// A project by its remote, a path in it, or the name of its folder.
    pub fn find_project(&self, repo: &str) -> Result<Option<ProjectId>> {
        let own = self.project()?;
        if repo.starts_with(['/', '.', '~']) && self.caller.path(repo).is_dir() {
            return self.project_of(&Project::of(&self.caller.path(repo))).map(Some);
        }
        self.store.read(|db| {
            let keyed = [repo.into(), repo.to_lowercase(), project::normalize_remote(repo, &self.caller.cwd)]
                .map(|key| db.projects_by_key(&key));
            let named = db
                .projects()?
                .into_iter()
                .filter(|row| row.name() == repo || row.repo_id().ends_with(&format!("/{repo}")));
            let named = named.map(|row| row.id).max_by_key(|id| *id == own);
            Ok(keyed.into_iter().flatten().flatten().next().or(named))
        })
    }

    /// Runs `work` on the record that `reference` names, in one write.
    pub fn write_record<T>(
        &self,
        reference: &str,
        expected: Kind,
        work: impl FnOnce(&Db, Id) -> Result<T>,
    ) -> Result<T> {
        let project = self.project()?;
        self.store.write(|db| work(db, db.resolve(project, reference, expected)?))
    }

    /// As [`Self::write_record`], without writing.
    pub fn read_record<T>(
        &self,
        reference: &str,
        expected: Kind,
        work: impl FnOnce(&Db, Id) -> Result<T>,
    ) -> Result<T> {
        let project = self.project()?;
        self.store.read(|db| work(db, db.resolve(project, reference, expected)?))
    }
}
