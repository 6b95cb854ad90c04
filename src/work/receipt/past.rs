//! The receipt of a tree that a conversation has left, which later work neither helps nor harms.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::selection::{Check, Selection};
use super::{Began, Receipt, Start};
use crate::memory::model::Run;
use crate::project::{Head, Project};
use crate::store::{Body, Id, Position, Record, Seq};
use crate::tree::ObjectId;
use crate::verdict::Verdict;
use crate::work::Work;
use crate::work::runs::{Holds, Present};

/// This many of the runs without a verdict are looked at.
const UNDECIDED_RUNS: usize = 10;

/// The starting tree and this many others are tried as the nearest to that of a conversation.
const NEAR_TREES: usize = 5;

/// Where a run comes from that is not the conversation's own.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Borrowed {
    Earlier,
    Other,
}

/// This is the receipt of the tree that a conversation has left.
#[derive(Serialize)]
pub struct PastReceipt {
    #[serde(flatten)]
    receipt: Receipt,
    /// Tests have run, but only chosen ones, so there may be more.
    are_tests_narrowed: bool,
}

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
    /// These runs are the conversation's own.
    pub own: HashSet<Id>,
    /// If others' commits came in, only runs on these later commits show how many tests the work began with.
    pub heads: Option<Vec<String>>,
    pub edits: Vec<(Position, &'a str)>,
}

impl Past<'_> {
    fn tree(&self) -> Option<&ObjectId> {
        Some(&self.left.as_ref()?.snapshot().ok()?.tree)
    }

    pub(super) fn start(&self) -> Start {
        let is_comparable = |run: &Run| {
            self.heads
                .as_ref()
                .is_none_or(|heads| run.head.commit.as_ref().is_some_and(|on| heads.contains(on)))
        };
        let is_on_first =
            |run: &Run| self.first_tree.is_some() && run.tried.tree() == self.first_tree.as_ref();
        let witnesses = (self.runs.iter())
            .filter(|run| is_comparable(&run.body) && (self.own.contains(&run.id) || is_on_first(&run.body)));
        let conversation = Some(Began {
            own: self.own.clone(),
            witnesses: witnesses.map(|run| run.id).collect(),
            commit: self.first_commit.clone(),
        });
        Start { base: None, tree: self.first_tree.clone(), branch: None, conversation }
    }

    pub(super) fn borrowed(&self, run: &Record<Run>) -> Option<Borrowed> {
        let origin = if run.seq < self.began { Borrowed::Earlier } else { Borrowed::Other };
        (!self.own.contains(&run.id)).then_some(origin)
    }

    /// Finds the run that speaks for the conversation among those of one check. That is its own, unless another's was on
    /// this tree and says something else. Without either, it is the run whose tree is nearest.
    fn speaker(&self, runs: &[Record<Run>]) -> usize {
        let is_here = |run: &Record<Run>| self.tree().is_some() && run.body.tried.tree() == self.tree();
        let is_own = |run: &Record<Run>| self.own.contains(&run.id);
        if let Some(latest) = runs.iter().position(is_here) {
            let agrees = |run: &Record<Run>| run.body.verdict() == runs[latest].body.verdict();
            let own = runs.iter().position(|run| is_here(run) && is_own(run) && agrees(run));
            return own
                .filter(|_| runs.iter().take(latest).all(|run| run.body.tried.start.is_some()))
                .unwrap_or(0);
        }
        if self.holds(&runs[0]) == Holds::Yes {
            return 0;
        }
        let mut trees = HashSet::new();
        let others =
            runs.iter().enumerate().filter(|(_, run)| trees.insert(run.body.tried.tree())).take(NEAR_TREES);
        let on_first =
            runs.iter().enumerate().find(|(_, run)| run.body.tried.tree() == self.first_tree.as_ref());
        let distance = |(at, run): &(usize, &Record<Run>)| match self.holds(run) {
            Holds::Yes => (0, *at),
            Holds::Stale(files) => (files.len(), *at),
            Holds::Unknown(_) => (usize::MAX, *at),
        };
        let nearest = || others.chain(on_first).min_by_key(distance).map(|(at, _)| at);
        runs.iter().position(is_own).or_else(nearest).unwrap_or(0)
    }

    fn holds(&self, run: &Record<Run>) -> Holds {
        if let Some(left) = &self.left {
            return left.holds(run);
        }
        let later = self.edits.iter().filter(|(at, _)| *at > run.position()).map(|(_, file)| *file);
        let files: Vec<String> = later.collect::<BTreeSet<_>>().into_iter().map(Into::into).collect();
        if files.is_empty() { Holds::Yes } else { Holds::Stale(files) }
    }
}

impl Work<'_> {
    /// Gives a receipt without a diff. One without a tree is never verified, since its states are only inferred.
    pub fn past_receipt(&self, past: &Past) -> Result<PastReceipt> {
        let selection = self.select_past_runs(past)?;
        let tests: Vec<&Check> = selection.counted.iter().filter(|check| check.runs_tests()).collect();
        let are_tests_narrowed = !tests.is_empty()
            && tests.iter().all(|check| !check.subjects.is_empty())
            && past.leaves_tests_out(&tests);
        let borrowed: HashMap<Option<Id>, Option<Borrowed>> =
            selection.counted.iter().map(|check| (check.run.body.trace, past.borrowed(&check.run))).collect();
        let mut receipt = self.receipt_from(selection, past.checkout, &past.start(), past.head.clone());
        for check in &mut receipt.checks {
            check.borrowed = borrowed.get(&check.trace).copied().flatten();
        }
        receipt.is_verified &= past.left.is_some();
        receipt.tree = past.tree().cloned();
        Ok(PastReceipt { receipt, are_tests_narrowed })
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
        for mut runs in by_check.into_values() {
            runs.drain(..past.speaker(&runs));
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
        // Another's run on a distant tree adds nothing to a wider one on a nearer tree.
        let distance = |check: &Check| if let Holds::Stale(files) = &check.holds { files.len() } else { 0 };
        let is_idle = |check: &Check| {
            let covers = |other: &Check| check.subjects.iter().all(|own| own.is_covered_by(&other.subjects));
            !past.own.contains(&check.run.id)
                && checks.iter().any(|other| (1..distance(check)).contains(&distance(other)) && covers(other))
        };
        let idle: HashSet<Id> =
            checks.iter().filter(|check| is_idle(check)).map(|check| check.run.id).collect();
        checks.retain(|check| !idle.contains(&check.run.id));
        Ok(self.select(checks))
    }
}
