//! The project of each folder that traces come from, also of one that is gone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Memory;
use crate::project::{self, Project};
use crate::store::{Identity, ProjectId};

/// Branches that say nothing about which repository they are in.
const COMMON_BRANCHES: [&str; 6] = ["HEAD", "main", "master", "trunk", "dev", "develop"];

/// Remembered for the length of an import.
#[derive(Default)]
pub struct Places(HashMap<PathBuf, (ProjectId, Project)>);

/// What a transcript says of the repository of a folder.
#[derive(Clone, Debug, Default)]
pub struct Leads {
    /// Its URL.
    pub remote: Option<String>,
    /// Another folder of it.
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
}

impl Memory {
    pub fn place<'a>(
        &self,
        places: &'a mut Places,
        dir: &Path,
        leads: &Leads,
    ) -> Result<&'a (ProjectId, Project)> {
        if !places.0.contains_key(dir) {
            let checkout = Project::of(dir);
            let place = if dir.exists() {
                (self.project_of(&checkout)?, checkout)
            } else if checkout.is_git() {
                (self.project_of(&checkout)?, checkout.gone_worktree(dir).unwrap_or(checkout))
            } else {
                (self.traced(dir, leads)?.map_or_else(|| self.project_of(&checkout), Ok)?, checkout)
            };
            places.0.insert(dir.into(), place);
        }
        Ok(&places.0[dir])
    }

    /// The project of a folder that is gone, and was in no repository that is still there.
    fn traced(&self, dir: &Path, leads: &Leads) -> Result<Option<ProjectId>> {
        let root = dir.to_string_lossy().into_owned();
        if let Some(other) = leads.folder.as_deref().map(Project::of).filter(Project::is_git) {
            return self.project_of(&other).map(Some);
        }

        if let Some(url) = &leads.remote {
            let remote = project::normalize_remote(url, dir);
            return self.store.write(|db| match db.projects_by_key(&remote)?.pop() {
                Some(known) => Ok(Some(known)),
                None => Ok(Some(
                    db.register_project(&Identity { root, remote: Some(remote), folder: None }, None)?.0,
                )),
            });
        }
        if let Some(seen) = self.store.read(|db| db.project_of_workspace(&root))? {
            return Ok(Some(seen));
        }

        // A worktree's branch outlives it, and its folder is as a rule beside the repository or named after it.
        let Some(branch) = leads.branch.as_deref().filter(|branch| !COMMON_BRANCHES.contains(branch)) else {
            return Ok(None);
        };
        let known = self.store.read(|db| db.projects())?.into_iter().map(|row| row.root);
        let mut owners: Vec<Project> =
            known.chain([self.caller.project.main_root().into()]).map(|root| Project::of(&root)).collect();
        owners.retain(|owner| {
            let name = owner.root.file_name().unwrap_or_default().to_string_lossy();
            (owner.root.parent() == dir.parent() || root.contains(&*name)) && owner.has_branch(branch)
        });
        let only = owners.first().filter(|first| owners.iter().all(|other| other.root == first.root));
        only.map(|owner| self.project_of(owner)).transpose()
    }
}
