//! The receipt of a tree that a conversation has left, which later work neither helps nor harms.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::selection::{Check, Selection};
use super::{Receipt, Start};
use crate::memory::model::Run;
use crate::project::{Head, Project};
use crate::store::{Body, Position, Record, Seq};
use crate::tree::ObjectId;
use crate::verdict::Verdict;
use crate::work::Work;
use crate::work::runs::{Holds, Present};

/// This many of the runs without a verdict are looked at.
const UNDECIDED_RUNS: usize = 10;

/// The end of a turn, and what had happened by then.
pub struct Past<'a> {
    pub checkout: &'a Project,
    /// Without the tree that was left, a run holds unless one of the `edits` has followed it.
    pub left: Option<Present<'a>>,
    pub head: Head,
    /// The work has begun at this number, on this tree and this commit.
    pub began: Seq,
    pub first_tree: Option<ObjectId>,
    pub first_commit: Option<String>,
    /// Only these runs count. The latest comes first.
    pub runs: Vec<&'a Record<Run>>,
    pub edits: Vec<(Position, &'a str)>,
}

impl Past<'_> {
    fn tree(&self) -> Option<&ObjectId> {
        Some(&self.left.as_ref()?.snapshot().ok()?.tree)
    }

    pub(super) fn start(&self) -> Start {
        Start { base: None, tree: self.first_tree.clone(), branch: None, seq: Some(self.began) }
    }

    fn holds(&self, run: &Record<Run>) -> Holds {
        if let Some(left) = &self.left {
            return left.holds(run);
        }
        let later = self.edits.iter().filter(|(at, _)| *at > run.position()).map(|(_, file)| *file);
        let files: Vec<String> = later.collect::<BTreeSet<_>>().into_iter().map(Into::into).collect();
        if files.is_empty() { Holds::Yes } else { Holds::Stale(files) }
    }

    /// Says whether the work has begun on `commit` or after it. A later base may hold the work itself.
    fn follows(&self, commit: &str) -> bool {
        self.first_commit.as_deref().is_some_and(|first| {
            self.checkout.git(["merge-base", "--is-ancestor", "--end-of-options", commit, first]).is_ok()
        })
    }
}

impl Work<'_> {
    /// Gives a receipt without a diff. One without a tree is never verified, since its states are only inferred.
    pub fn past_receipt(&self, past: &Past) -> Result<Receipt> {
        let selection = self.select_past_runs(past)?;
        let mut receipt = self.receipt_from(selection, past.checkout, &past.start(), past.head.clone());
        for check in &mut receipt.checks {
            check.against.take_if(|against| !past.follows(&against.base.commit));
        }
        Ok(Receipt {
            is_verified: receipt.is_verified && past.left.is_some(),
            tree: past.tree().cloned(),
            ..receipt
        })
    }

    /// Gives the latest runs on the tree that have neither passed nor failed, as when their output was cut.
    pub(super) fn undecided_checks(&self, past: &Past) -> Result<Vec<Check>> {
        let is_undecided =
            |run: &&&Record<Run>| run.seq >= past.began && run.body.verdict() == Verdict::Unknown;
        let latest = past.runs.iter().filter(is_undecided).take(UNDECIDED_RUNS);
        let current: Vec<_> = latest.filter(|run| past.holds(run) == Holds::Yes).collect();
        self.memory.store.read(|db| current.iter().map(|run| Check::of(db, run, Vec::new(), None)).collect())
    }

    pub(super) fn select_past_runs(&self, past: &Past) -> Result<Selection> {
        let mut by_check = HashMap::<String, Vec<Record<Run>>>::new();
        for run in &past.runs {
            run.body.key().into_iter().for_each(|key| by_check.entry(key).or_default().push((*run).clone()));
        }
        let mut checks = Vec::new();
        for runs in by_check.into_values() {
            let last = runs[0].clone();
            let mut check = self.memory.store.read(|db| Check::of(db, &last, runs, past.tree()))?;
            check.holds = past.holds(&check.run);
            if check.is_current()
                || check.run.seq >= past.began
                || !check.run.body.head.is_apart_from(&past.head)
            {
                checks.push(check);
            }
        }
        Ok(self.select(checks))
    }
}
