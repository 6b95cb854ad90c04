//! What has happened to the working tree since a checkpoint.

use anyhow::Result;
use serde::Serialize;

use super::Checkpoint;
use crate::excerpt;
use crate::home::Home;
use crate::project::{Change, Project};
use crate::tree::{self, History};

/// How the working tree differs from a checkpoint. The names are Termyte's.
#[derive(Serialize)]
pub struct Drift {
    branch_changed: bool,
    commit_changed: bool,
    working_tree_dirty: bool,
    changed_files: Vec<String>,
    deleted_files: Vec<String>,
    conflicts: Vec<String>,
    branch: Option<String>,
    /// The latest 20 since, one line each.
    commits: Vec<String>,
}

impl Drift {
    pub fn of(checkpoint: &Checkpoint, checkout: &Project, home: &Home) -> Result<Self> {
        let status = checkout.status()?;
        let branch = checkout.head().branch;

        let uncommitted = || status.iter().map(Change::name).collect::<Vec<_>>();
        let changed = match (&checkpoint.snapshot, &checkpoint.tree) {
            (Some(then), _) => {
                let history = History::of(home, checkout).within(checkout.time_left());
                let changes = history.changes(then, &history.snapshot()?.tree);
                // A purge can have taken the checkpoint's tree.
                changes.map_or_else(
                    |_| uncommitted(),
                    |changes| changes.iter().map(tree::Change::name).collect(),
                )
            }
            (None, Some(then)) => then.changes_in(checkout)?,
            (None, None) => uncommitted(),
        };
        let (deleted_files, changed_files) =
            changed.into_iter().partition(|file| checkout.root.join(file).symlink_metadata().is_err());
        let commit_changed = checkpoint.commit != checkout.commit();
        let log = || {
            let range = checkpoint.commit.as_deref().map_or(Ok("HEAD".into()), |commit| {
                checkout.base(Some(commit)).map(|base| format!("{base}..HEAD"))
            });
            checkout.git_text(["log", "--format=%h %s", "-20", &range.ok()?, "--"]).ok()
        };

        Ok(Self {
            branch_changed: checkpoint.branch != branch,
            commit_changed,
            working_tree_dirty: !status.is_empty(),
            changed_files,
            deleted_files,
            conflicts: status.iter().filter(|change| change.is_conflict()).map(Change::name).collect(),
            branch,
            commits: commit_changed.then(log).flatten().unwrap_or_default().lines().map(Into::into).collect(),
        })
    }

    pub fn lines(&self, checkpoint: &Checkpoint) -> Vec<String> {
        let name = |branch: &Option<String>| branch.clone().unwrap_or("a detached head".into());
        let list = |what: &str, items: &[String]| {
            (!items.is_empty())
                .then(|| format!("{what} ({}): {}", items.len(), excerpt::line(&items.join(", "), 400)))
        };
        let lines = [
            self.branch_changed.then(|| {
                format!("The branch changed from {} to {}", name(&checkpoint.branch), name(&self.branch))
            }),
            list("New commits", &self.commits)
                .or(self.commit_changed.then(|| "HEAD is at another commit".into())),
            list("Changed", &self.changed_files),
            list("Deleted", &self.deleted_files),
            list("In conflict", &self.conflicts),
        ];
        lines.into_iter().flatten().collect()
    }
}
