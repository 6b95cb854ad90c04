//! Which runs a receipt counts: one for each check that still matters in a working tree.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::check::total;
use crate::memory::Failure;
use crate::memory::model::{Run, Trace};
use crate::project::Project;
use crate::shell_line::Subject;
use crate::store::{Body, Db, Record, Select};
use crate::tree::ObjectId;
use crate::verdict::{Kind, Verdict};
use crate::work::Work;
use crate::work::runs::{Holds, Present};

/// This many of the checks that have run last in a working tree are looked at, and this many runs of each.
const CHECKS: usize = 100;
const RUNS: usize = 100;
/// A run on another tree stops counting once other checks have gone on for this long without it.
const RECENT_MS: i64 = 86_400_000;
/// A shell, a runner or a tool refuses a command in these words.
#[rustfmt::skip]
const REFUSALS: [&str; 20] = ["command not found", ": not found", "file or directory not found", "missing script", "script not found",
    "\" not found", "no rule to make target", "don't know how to build task", "does not contain recipe", "no such command",
    "no such option", "no test target named", "did not match any packages", "unrecognized argument", "unrecognized option",
    "unexpected argument", "unknown option", "unknown command", "unknown flag", "flag provided but not defined"];

/// A check that a receipt names and does not count.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub command: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[strum(to_string = "it was dismissed")]
    Dismissed,
    #[strum(to_string = "it could not start")]
    Refused,
    #[strum(to_string = "last run over a day before the others")]
    Old,
}

/// A check with its runs.
pub struct Check {
    /// The last run on this tree, or else the last one of all.
    pub run: Record<Run>,
    /// The runs before that one, the latest first.
    pub earlier: Vec<Record<Run>>,
    pub subjects: Vec<Subject>,
    pub holds: Holds,
    /// What is left of the run's failure. A pass that has run it ends it.
    failure: Option<Failure>,
}

#[derive(Default)]
pub struct Selection {
    /// The latest come first.
    pub counted: Vec<Check>,
    /// Another run has done all that these did.
    pub covered: Vec<Check>,
    pub left_out: Vec<LeftOut>,
}

impl Work<'_> {
    pub(super) fn select_runs(&self, checkout: &Project, present: &Present) -> Result<Selection> {
        let project = self.memory.project_of(checkout)?;
        let is_here = |run: &Record<Run>| checkout.root == *run.body.workspace;
        let last = self.memory.store.read(|db| db.select_where(Select::Open(project), CHECKS, is_here))?;
        let (head, mut checks) = (checkout.head(), Vec::new());
        for last in last.into_iter().filter(|run| run.body.folder().is_dir()) {
            let tree = present.snapshot().ok().map(|snapshot| &snapshot.tree);
            let mut check = self.memory.store.read(|db| Check::load(db, &last, tree))?;
            check.holds = present.holds(&check.run);
            let then = &check.run.body.head;
            let is_ancestor = |commit: &str| {
                checkout.git(["merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD"]).is_ok()
            };
            if check.is_current()
                || !then.is_apart_from(&head)
                || then.commit.as_deref().is_none_or(is_ancestor)
            {
                checks.push(check);
            }
        }
        Ok(self.select(checks))
    }

    /// Sorts checks into those that count and those that do not.
    pub(super) fn select(&self, mut checks: Vec<Check>) -> Selection {
        checks.sort_by_key(|check| Reverse(check.run.position()));

        let mut selection = Selection::default();
        let newest = checks.first().map_or(0, |check| check.run.at);
        let mut rest = Vec::new();
        for check in checks {
            match check.reason_to_leave_out() {
                Some(reason) => selection.left_out.push(self.left_out(&check, reason)),
                None => rest.push(check),
            }
        }
        // The oldest go first, so that of two runs which cover each other the later one stays.
        while let Some(check) = rest.pop() {
            if check.is_covered_by(rest.iter().chain(&selection.counted)) {
                selection.covered.push(check);
            } else if !check.is_current() && newest - check.run.at > RECENT_MS {
                selection.left_out.push(self.left_out(&check, Reason::Old));
            } else {
                selection.counted.insert(0, check);
            }
        }
        selection
    }

    fn left_out(&self, check: &Check, reason: Reason) -> LeftOut {
        LeftOut { command: self.name(&check.run.body.name()), reason }
    }
}

impl Check {
    fn load(db: &Db, last: &Record<Run>, tree: Option<&ObjectId>) -> Result<Self> {
        let key = last.body.key().unwrap_or_default();
        let mut earlier: Vec<Record<Run>> = db.select(Select::Key(last.project, &key), RUNS)?;
        earlier.retain(|run| run.body.workspace == last.body.workspace);
        Self::of(db, last, earlier, tree)
    }

    /// Picks the run that speaks for `tree` from the runs of one check, which start with the `last`.
    pub(super) fn of(
        db: &Db,
        last: &Record<Run>,
        mut earlier: Vec<Record<Run>>,
        tree: Option<&ObjectId>,
    ) -> Result<Self> {
        // A run whose tree is unknown may have been on this one.
        let known = earlier.iter().take_while(|run| run.body.tried.start.is_some());
        let at =
            known.into_iter().position(|run| tree.is_some() && run.body.tried.tree() == tree).unwrap_or(0);
        let run = earlier.drain(..earlier.len().min(at + 1)).next_back().unwrap_or_else(|| last.clone());

        let trace = run.body.trace.filter(|_| run.body.verdict() == Verdict::Failed);
        let trace: Option<Record<Trace>> = trace.map(|trace| db.get(trace.number)).transpose()?.flatten();
        let failures = trace.map(|trace| Failure::of_trace(db, &trace)).transpose()?.unwrap_or_default();
        let failure =
            failures.into_iter().map(|failure| failure.body).find(|own| own.command == run.body.command);
        let holds = Holds::Unknown(String::new());
        Ok(Self { subjects: run.body.subjects(), run, earlier, holds, failure })
    }

    /// Says whether its run was on this very tree.
    pub fn is_current(&self) -> bool {
        matches!(self.holds, Holds::Yes)
    }

    pub fn has_passed(&self) -> bool {
        self.run.body.verdict() == Verdict::Passed
    }

    /// Says whether its run has failed with errors whose hint is marked wrong.
    pub fn is_marked_wrong(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.is_wrong)
    }

    /// Says whether it has passed here, although its last run on that other `tree` has failed.
    pub fn passes_but_fails_on(&self, tree: &ObjectId) -> bool {
        let there =
            [&self.run].into_iter().chain(&self.earlier).find(|run| run.body.tried.tree() == Some(tree));
        self.is_current()
            && self.has_passed()
            && there.is_some_and(|run| run.body.verdict() == Verdict::Failed)
    }

    fn reason_to_leave_out(&self) -> Option<Reason> {
        if self.failure.as_ref().is_some_and(|failure| failure.is_dismissed && !failure.is_wrong)
            || (self.run.body.is_dismissed && !self.is_current())
        {
            return Some(Reason::Dismissed);
        }
        let is_mistyped =
            was_refused(&self.run.body) && self.earlier.iter().all(|run| was_refused(&run.body));
        is_mistyped.then_some(Reason::Refused)
    }

    fn is_covered_by<'a>(&self, others: impl Iterator<Item = &'a Self>) -> bool {
        let is_later = |other: &Self| other.run.position() > self.run.position();
        let is_open = self.failure.as_ref().is_some_and(Failure::is_standing);
        let stands_in = |other: &&Self| match (self.is_current(), self.has_passed()) {
            (false, _) if other.has_passed() && is_open => other.is_current() && !is_later(other),
            (false, _) => other.is_current() || is_later(other),
            (true, true) => other.is_current() && other.has_passed(),
            (true, false) => other.is_current() && is_later(other) && !is_open,
        };
        let others: Vec<&Self> = others.filter(stands_in).collect();
        let tried: Vec<Subject> = others.iter().flat_map(|other| other.subjects.clone()).collect();
        let counts_more = |other: &&&Self| total(&other.run.body) > total(&self.run.body);
        let larger = || others.iter().filter(counts_more).flat_map(|other| &other.subjects);
        // Nobody repeats a run that was there to write snapshots.
        let has_written = self.has_passed() && self.run.body.reading.snapshots_written > Some(0);
        let is_tried = |own: &Subject| {
            own.is_covered_by(&tried)
                || (self.has_passed() && own.without_coverage().is_covered_by(&tried))
                || (self.has_passed() && larger().any(|other| other.searches_around(own)))
                || (has_written && tried.iter().any(|other| other.family() == own.family()))
        };
        self.subjects.iter().all(is_tried)
    }
}

/// Says whether a run has failed before it checked anything, as a mistyped command does.
fn was_refused(run: &Run) -> bool {
    let reading = &run.reading;
    let is_refusal = |line: &String| {
        let line = line.to_lowercase();
        REFUSALS.iter().any(|words| line.contains(words)) && !line.contains("needed by")
    };
    let messages = reading.diagnostics.iter().map(|error| &error.message);
    run.verdict() == Verdict::Failed
        && reading.tests_run.unwrap_or(0) == 0
        && reading.diagnostics.iter().all(|error| error.kind != Kind::Test && error.line.is_none())
        && (run.exit == Some(127) || reading.gist.iter().chain(messages).any(is_refusal))
}
