//! One check's part of a receipt.

use std::collections::HashSet;

use serde::Serialize;

use super::past::Borrowed;
use super::selection::Check;
use super::{Began, Start};
use crate::faults::OrLog;
use crate::memory::model::Run;
use crate::project::Project;
use crate::shell_line::CheckKind;
use crate::store::{Id, Record};
use crate::verdict::{Diagnostic, Kind, Verdict};
use crate::work::Work;
use crate::work::baseline::Against;
use crate::work::runs::Holds;

/// What a check's run says of this tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Failed,
    /// The run was on another tree.
    Stale,
    /// It is not known which tree the run was on.
    Unknown,
    Passed,
}

#[derive(Debug, Serialize)]
pub struct CheckReceipt {
    pub command: String,
    /// The folder leads from the top of the working tree, and is empty for the top itself.
    pub folder: String,
    pub state: State,
    /// How the run has ended, on whichever tree.
    pub verdict: Verdict,
    pub is_observed: bool,
    pub trace: Option<Id>,
    pub at: i64,
    pub tests_run: Option<u32>,
    pub tests_skipped: Option<u32>,
    /// These two counts compare the run with one from the start of the work.
    pub newly_skipped: u32,
    pub fewer_tests: u32,
    /// The failing tests, or else the errors.
    pub failing: Vec<String>,
    /// A hint of those errors is marked wrong. The check has failed all the same.
    pub is_marked_wrong: bool,
    /// Whether those are new, if the commit that the work started from has been tried.
    pub against: Option<Against>,
    /// The files that make the run stale.
    pub changed: Vec<String>,
    /// Why the state is unknown.
    pub doubt: Option<String>,
    /// Only the receipt of a conversation has runs that are not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub borrowed: Option<Borrowed>,
}

impl Work<'_> {
    pub(super) fn check_receipt(&self, check: &Check, checkout: &Project, start: &Start) -> CheckReceipt {
        let run = &check.run.body;
        let (state, changed, doubt) = match &check.holds {
            Holds::Yes if check.has_passed() => (State::Passed, &[][..], None),
            Holds::Yes => (State::Failed, &[][..], None),
            Holds::Stale(files) => (State::Stale, &files[..], None),
            Holds::Unknown(why) => (State::Unknown, &[][..], Some(self.name(why))),
        };
        let against = (state == State::Failed).then(|| match &start.conversation {
            None => self.against_base(check.fullest()),
            Some(Began { commit: Some(commit), .. }) => self.against_base_of(check.fullest(), Some(commit)),
            Some(_) => Ok(None),
        });
        let mut against = against.and_then(|against| against.or_log("asking what was failing")).flatten();
        if let Some(Against { base, new, already_failing, unknown, because, there }) = &mut against {
            let names = new.iter_mut().chain(already_failing).chain(unknown).chain([&mut base.branch]);
            names.chain(because).chain(there).for_each(|name| *name = self.name(name));
        }
        let folder = run.folder();
        CheckReceipt {
            command: self.name(&run.name()),
            folder: self.name(&folder.strip_prefix(&checkout.root).unwrap_or(&folder).to_string_lossy()),
            state,
            verdict: run.verdict(),
            is_observed: run.is_observed,
            trace: run.trace,
            at: check.run.at,
            tests_run: run.reading.tests_run,
            tests_skipped: run.reading.tests_skipped,
            newly_skipped: check.newly_skipped(start),
            // A run that fails may have stopped early.
            fewer_tests: check.most_lost(start, |then, now| total(then)?.checked_sub(total(now)?))
                * u32::from(check.has_passed()),
            failing: self.failing_in(&check.fullest().body),
            is_marked_wrong: check.is_marked_wrong(),
            against,
            changed: changed.iter().map(|file| self.name(file)).collect(),
            doubt,
            borrowed: None,
        }
    }

    /// Gives the names of a run's failing tests, or else its errors, or else the last line of its cause.
    pub(super) fn failing_in(&self, run: &Run) -> Vec<String> {
        let errors = &run.reading.diagnostics;
        let tests = errors.iter().filter(|error| error.kind == Kind::Test).map(Diagnostic::label);
        let mut names: Vec<String> = tests.map(|test| self.name(test)).collect();
        if names.is_empty() {
            let known = errors.iter().filter(|error| error.kind != Kind::Message);
            names.extend(known.map(|error| self.name(&error.to_string())));
        }
        if names.is_empty() {
            names.extend(run.reading.gist.last().map(|line| self.name(line)));
        }
        let mut seen = HashSet::new();
        names.retain(|name| !name.is_empty() && seen.insert(name.clone()));
        names
    }
}

fn skipped(run: &Run) -> Option<u32> {
    run.reading.tests_skipped.or(run.reading.tests_run.map(|_| 0))
}

/// Counts a run's tests with the skipped ones.
pub(super) fn total(run: &Run) -> Option<u32> {
    Some(run.reading.tests_run?.saturating_add(skipped(run)?))
}

impl Check {
    /// Gives the run that says most of its failure. An earlier one on the same tree may name what a cut output does not.
    pub(super) fn fullest(&self) -> &Record<Run> {
        let (run, tree) = (&self.run.body, self.run.body.tried.tree());
        let named =
            |run: &Run| run.reading.diagnostics.iter().filter(|error| error.kind != Kind::Message).count();
        if tree.is_none() || self.has_passed() || (run.is_observed && named(run) > 0) {
            return &self.run;
        }
        let same = self.earlier.iter().filter(|other| other.body.tried.tree() == tree);
        let failed = same.take_while(|other| other.body.verdict() == Verdict::Failed);
        failed
            .fold(&self.run, |best, other| if named(&other.body) > named(&best.body) { other } else { best })
    }

    pub(super) fn runs_tests(&self) -> bool {
        self.run.body.reading.tests_run.is_some()
            || self.subjects.iter().any(|own| own.kind == Some(CheckKind::Test))
    }

    /// Counts the tests that it skips, and did not skip as the work began.
    pub(super) fn newly_skipped(&self, start: &Start) -> u32 {
        self.most_lost(start, |then, now| skipped(now)?.checked_sub(skipped(then)?))
    }

    fn most_lost(&self, start: &Start, lost: fn(&Run, &Run) -> Option<u32>) -> u32 {
        self.runs_at_start(start).iter().filter_map(|then| lost(then, &self.run.body)).max().unwrap_or(0)
    }

    fn is_of_work(&self, Record { body: run, id, .. }: &Record<Run>, start: &Start) -> bool {
        if let Some(began) = &start.conversation {
            return began.own.contains(id);
        }
        let is_at_base =
            start.base.as_ref().is_none_or(|base| run.head.commit.as_ref() == Some(&base.commit));
        is_at_base
            || run.head.commit == self.run.body.head.commit
            || (start.branch.is_some() && run.head.branch == start.branch)
    }

    /// Gives the runs that show how the check stood as the work began. That is the last one on the tree that the work
    /// started from, or else the first one of the work and the last one before it.
    fn runs_at_start(&self, start: &Start) -> Vec<&Run> {
        let own_tree = self.run.body.tried.tree();
        let began = start.conversation.as_ref();
        // A run says nothing of a conversation's work if it was on the starting tree, or was another's on another tree.
        let is_untouched = own_tree.is_some() && own_tree == start.tree.as_ref();
        if began.is_some_and(|began| is_untouched || !(self.is_current() || began.own.contains(&self.run.id)))
        {
            return Vec::new();
        }
        let is_witness = |run: &&Record<Run>| began.is_none_or(|began| began.witnesses.contains(&run.id));
        let counting =
            || self.earlier.iter().filter(is_witness).filter(|run| run.body.reading.tests_run.is_some());
        let on_others = || counting().filter(|run| own_tree.is_none() || run.body.tried.tree() != own_tree);
        let first = counting().rfind(|run| self.is_of_work(run, start));
        if let Some(clean) =
            on_others().find(|run| start.tree.is_some() && run.body.tried.tree() == start.tree.as_ref())
        {
            return vec![&clean.body];
        }
        let is_before = |run: &&Record<Run>| {
            !self.is_of_work(run, start)
                && run.body.head.branch.as_ref().is_none_or(|branch| start.is_main(branch))
        };
        first.into_iter().chain(on_others().find(is_before)).map(|run| &run.body).collect()
    }

    /// Gives the most snapshots that one of its runs has written during the work.
    pub(super) fn snapshots_written(&self, start: &Start) -> u32 {
        let runs = [&self.run].into_iter().chain(&self.earlier);
        runs.filter(|run| self.is_of_work(run, start))
            .filter_map(|run| run.body.reading.snapshots_written)
            .max()
            .unwrap_or(0)
    }
}
