//! Finds the commit that the work in a checkout has started from.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::project::Project;

/// Where no remote says which branch is the main one, it is the first of these that exists.
const MAIN_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// The base is the merge base with the main branch, or the last commit if that branch is checked out.
#[derive(Clone, Debug, Serialize)]
pub struct Base {
    /// This is the main branch's name.
    pub branch: String,
    pub commit: String,
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {:.7}", self.branch, self.commit)
    }
}

impl Base {
    /// The error says why a checkout has none.
    pub fn of(checkout: &Project) -> Result<Self> {
        ensure!(checkout.is_git(), "this folder is not in a git repository");
        let head = checkout.head();
        let commit = head.commit.context("the repository has no commit")?;
        let listing = checkout.git_text([
            "for-each-ref",
            "--format=%(refname) %(symref)",
            "refs/heads",
            "refs/remotes",
        ])?;
        let refs: Vec<(&str, &str)> =
            listing.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
        let of_branch = |branch: &str| -> Vec<&str> {
            refs.iter().map(|(name, _)| *name).filter(|name| branch_of(name) == Some(branch)).collect()
        };

        let default = ["refs/remotes/upstream/HEAD", "refs/remotes/origin/HEAD"]
            .iter()
            .find_map(|wanted| branch_of(refs.iter().find(|(name, _)| name == wanted)?.1));
        let main = default.or_else(|| MAIN_BRANCHES.into_iter().find(|name| !of_branch(name).is_empty()));
        let is_alone = |own: &&str| refs.iter().all(|(name, _)| branch_of(name) == Some(own));
        let branch = main
            .or(head.branch.as_deref().filter(is_alone))
            .context("no branch is known as the main one; `git remote set-head origin NAME` names it")?
            .to_owned();
        if head.branch.as_ref() == Some(&branch) {
            return Ok(Self { branch, commit });
        }

        // With several copies of the branch, git gives the latest commit that any of them shares with this one.
        let shared = checkout.git_text(["merge-base", commit.as_str()].into_iter().chain(of_branch(&branch)));
        let commit =
            shared.with_context(|| format!("no commit is known that this branch shares with {branch}"))?;
        Ok(Self { branch, commit })
    }

    /// Goes back to the latest commit that it shares with `other`, if that is given.
    pub fn before(self, checkout: &Project, other: Option<&str>) -> Result<Self> {
        let Some(other) = other else { return Ok(self) };
        Ok(Self {
            commit: checkout.git_text(["merge-base", "--end-of-options", &self.commit, other])?,
            ..self
        })
    }
}

/// Gives the branch that a ref stands for, if it is local or of a usual remote. A fork's may hold the work itself.
fn branch_of(name: &str) -> Option<&str> {
    ["refs/heads/", "refs/remotes/origin/", "refs/remotes/upstream/"]
        .iter()
        .find_map(|start| name.strip_prefix(start))
}
