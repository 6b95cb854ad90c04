//! Which working tree a task belongs to.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Task;
use crate::project::Project;
use crate::store::Record;

/// This says where a task is at home, as seen from one working tree. A later variant has the stronger claim to it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskHome {
    Other(PathBuf),
    /// Its working tree is gone, so any other may take it up.
    Nowhere,
    Here,
}

/// Says whether a folder that was another working tree than `checkout` still is one.
pub(in crate::work) fn is_other_worktree(folder: &Path, checkout: &Project) -> bool {
    folder.is_absolute() && folder != checkout.root && folder.join(".git").exists()
}

impl Task {
    /// A task that names no working tree goes by its branch.
    pub(in crate::work) fn home(&self, checkout: &Project) -> TaskHome {
        if self.workspace == checkout.root {
            return TaskHome::Here;
        }
        if is_other_worktree(&self.workspace, checkout) {
            return TaskHome::Other(self.workspace.clone());
        }
        match self.branch.as_ref().filter(|_| self.workspace.as_os_str().is_empty()) {
            Some(branch) if checkout.head().branch.as_ref() == Some(branch) => TaskHome::Here,
            Some(branch) => {
                let is_on_it = |tree: &Project| {
                    tree.root != checkout.root && tree.head().branch.as_ref() == Some(branch)
                };
                let holder = checkout.worktrees().into_iter().find(is_on_it).map(|tree| tree.root);
                holder.map_or(TaskHome::Nowhere, TaskHome::Other)
            }
            None => TaskHome::Nowhere,
        }
    }

    pub(in crate::work) fn move_to(&mut self, checkout: &Project) {
        self.workspace.clone_from(&checkout.root);
    }
}

/// A check that runs here says nothing of another working tree's steps.
pub(in crate::work) fn ensure_verifiable(task: &Record<Task>, checkout: &Project) -> Result<()> {
    let TaskHome::Other(root) = task.body.home(checkout) else { return Ok(()) };
    bail!(
        "{} belongs to the worktree {}; verify it there, or take it up here by setting one of its steps to active",
        task.id,
        root.display()
    )
}
