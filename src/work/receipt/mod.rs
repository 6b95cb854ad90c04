//! The receipt says what is known of exactly this working tree. It also answers a reply or a commit that its runs contradict.

mod backing;
mod check;
mod claim;
mod diff;
mod dismiss;
mod narrowing;
mod objections;
mod past;
mod selection;
mod text;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use backing::{JudgedClaim, RunReceipt};
pub use check::{CheckReceipt, State};
pub use claim::may_claim;
pub use diff::{Diff, SKIP, count_tests, is_code};
pub use past::{Past, PastReceipt};
pub use selection::LeftOut;
use selection::Selection;
use serde::Serialize;

use super::Work;
use super::baseline::Base;
use super::runs::Present;
use crate::faults::OrLog;
use crate::project::{Head, Project};
use crate::store::Id;
use crate::tree::ObjectId;
use crate::{ansi, excerpt};

/// A receipt that is asked for waits this long for the events in the queue, and then as long for the working tree.
const PATIENCE: Duration = Duration::from_secs(20);
/// A command, a path or the name of a test is cut to this length.
const NAME_BYTES: usize = 120;

/// What is known of a working tree. All its texts are masked.
#[derive(Debug, Serialize)]
pub struct Receipt {
    /// A check has passed on this tree, and none fails or is stale.
    pub is_verified: bool,
    /// The hash of the tree's content, if it could be read in time.
    pub tree: Option<ObjectId>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The checks that fail come first, and those that have passed come last.
    pub checks: Vec<CheckReceipt>,
    /// These checks pass only with the uncommitted changes, and have failed on the tree of the last commit.
    pub failing_at_commit: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// How many snapshots the runners have said that they wrote during this work.
    pub snapshots_written: u32,
    /// There is no diff outside git.
    pub diff: Option<Diff>,
    /// Each of these says what could not be found out.
    pub doubts: Vec<String>,
}

impl Work<'_> {
    pub fn receipt(&self, checkout: &Project) -> Result<Receipt> {
        self.take_in(Instant::now() + PATIENCE).or_log("storing events");
        self.receipt_of(checkout, &Present::of(self.memory, checkout, PATIENCE))
    }

    /// Gives the receipt from the events that are stored, in the time that `checkout` and `present` allow.
    pub fn receipt_of(&self, checkout: &Project, present: &Present) -> Result<Receipt> {
        let selection = self.select_runs(checkout, present)?;
        let start = Start::of(checkout);
        let mut receipt = self.receipt_from(selection, checkout, &start, checkout.head());
        receipt.tree = present.snapshot().ok().map(|snapshot| snapshot.tree.clone());
        match checkout.is_git().then(|| self.diff(checkout, start.base.as_ref())).transpose() {
            Ok(diff) => receipt.diff = diff,
            Err(error) => {
                receipt.doubts.push(format!("The diff is unknown: {}.", self.name(&error.to_string())))
            }
        }
        Ok(receipt)
    }

    /// Gives all of a receipt but its tree and its diff.
    fn receipt_from(&self, selection: Selection, checkout: &Project, start: &Start, head: Head) -> Receipt {
        let mut checks: Vec<CheckReceipt> =
            selection.counted.iter().map(|check| self.check_receipt(check, checkout, start)).collect();
        checks.sort_by_key(|check| check.state);

        let is_behind = !self.memory.waiting().is_empty();
        let doubts = Vec::from_iter(is_behind.then(|| "Some commands are not stored yet.".to_owned()));
        let committed = head.commit.as_deref().and_then(|commit| tree_of(checkout, commit));
        let failing_at_commit = (selection.counted.iter().chain(&selection.covered))
            .filter(|check| committed.as_ref().is_some_and(|tree| check.passes_but_fails_on(tree)))
            .map(|check| self.name(&check.run.body.name()))
            .collect();
        Receipt {
            failing_at_commit,
            is_verified: !is_behind
                && !checks.is_empty()
                && checks.iter().all(|check| check.state == State::Passed),
            tree: None,
            branch: head.branch.map(|branch| self.name(&branch)),
            commit: head.commit,
            checks,
            snapshots_written: (selection.counted.iter().chain(&selection.covered))
                .map(|check| check.snapshots_written(start))
                .fold(0, u32::saturating_add),
            left_out: selection.left_out,
            diff: None,
            doubts,
        }
    }

    /// Gives a user's text as a receipt holds it: masked, short and on one line.
    fn name(&self, text: &str) -> String {
        excerpt::line(&self.memory.caller.redactor.text(&ansi::strip(text)), NAME_BYTES)
    }
}

fn tree_of(checkout: &Project, commit: &str) -> Option<ObjectId> {
    checkout.git_text(["rev-parse", &format!("{commit}^{{tree}}")]).ok()?.try_into().ok()
}

/// Where the work has started.
struct Start {
    base: Option<Base>,
    /// The tree of that commit.
    tree: Option<ObjectId>,
    /// The branch of the work, unless that is the main branch.
    branch: Option<String>,
    /// The work of a conversation is known by its runs, whatever its commits are.
    conversation: Option<Began>,
}

/// The runs of a conversation.
struct Began {
    own: HashSet<Id>,
    /// Only these runs can show how a check stood as the conversation began.
    witnesses: HashSet<Id>,
    commit: Option<String>,
}

impl Start {
    fn of(checkout: &Project) -> Self {
        let base = Base::of(checkout).ok();
        let tree = base.as_ref().and_then(|base| tree_of(checkout, &base.commit));
        let start = Self { base, tree, branch: None, conversation: None };
        Self { branch: checkout.head().branch.filter(|branch| !start.is_main(branch)), ..start }
    }

    fn is_main(&self, branch: &str) -> bool {
        self.base.as_ref().is_none_or(|base| base.branch.rsplit('/').next() == Some(branch))
    }
}
