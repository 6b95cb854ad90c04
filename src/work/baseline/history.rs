//! What the stored runs and the kept results say of a check at the base, without running anything.

use std::path::Path;

use anyhow::Result;

use super::compare::Then;
use super::kept::{Kept, results_of};
use super::{Against, Base};
use crate::clock;
use crate::memory::model::{Run, Trace};
use crate::project::Project;
use crate::shell_line::{CheckKind, Line, Subject};
use crate::store::{Body, Record, Select};
use crate::verdict::Verdict;
use crate::work::Work;

/// This many of the latest runs are looked at, beside those of the same check.
const RUNS: usize = 100;
/// An agent's commit counts as part of this work for a day. Its command ends within half an hour of it.
pub const WORK_MS: i64 = 86_400_000;
const COMMAND_MS: i64 = 1_800_000;

/// These are the facts about a base's commit that the runs are compared with.
struct Commit {
    tree: String,
    at: i64,
}

fn is_related(one: &[Subject], other: &[Subject]) -> bool {
    one.iter().any(|one| other.iter().any(|other| one.folder == other.folder))
}

impl Work<'_> {
    /// Sorts the failures of a run by what is known of its base. It gives nothing if no run there is known.
    pub fn against_base(&self, run: &Record<Run>) -> Result<Option<Against>> {
        self.against_base_of(run, None)
    }

    /// Does the same for work that has begun on `commit`. Today's base may be later, and hold the work itself.
    pub fn against_base_of(&self, run: &Record<Run>, commit: Option<&str>) -> Result<Option<Against>> {
        let earlier = self.runs_before(run)?;
        let has_results = results_of(&self.memory.caller.home, &run.body.workspace).exists();
        if !has_results && earlier.iter().all(|other| other.body.tried.tree().is_none()) {
            return Ok(None);
        }
        let checkout = Project::of(Path::new(&run.body.workspace)).hurried();
        let Ok(base) = Base::of(&checkout).and_then(|base| base.before(&checkout, commit)) else {
            return Ok(None);
        };
        match self.against_kept(&base, run)? {
            Some(kept) if kept.because.is_none() => Ok(Some(kept)),
            kept => {
                let found = self.against_others(&checkout, &base, run, &earlier)?;
                let says_more = |found: &Against| kept.is_none() || found.because.is_none();
                Ok(found.filter(says_more).or(kept))
            }
        }
    }

    /// Compares a run with the kept result of the same check.
    pub(super) fn against_kept(&self, base: &Base, run: &Record<Run>) -> Result<Option<Against>> {
        let Some(kept) = Kept::of(&self.memory.caller.home, &run.body, &base.commit) else { return Ok(None) };
        let reading = match &kept.reading {
            Ok(reading) => reading,
            Err(because) => return Ok(Some(Against::unknown(base, because))),
        };
        let checkout = Project::of(Path::new(&run.body.workspace));
        let (commit, earlier) = (Commit::of(&checkout, base)?, self.runs_before(run)?);
        let mut doubt =
            self.doubt_of_commit(&checkout, base, &commit, run, &earlier)?.or(kept.doubt.as_deref());
        // The copy has today's surroundings, which may be what the work has broken.
        for other in earlier.iter().filter(|other| other.body.verdict() == Verdict::Passed) {
            let passed = other.body.subjects();
            if self.is_on(&commit, other, &earlier)?
                && run.body.subjects().iter().all(|own| own.is_covered_by(&passed))
            {
                doubt = Some("the check has passed on that commit before");
            }
        }
        let then = Then { reading, covers: true, doubt };
        Ok(Some(Against::of(base, &run.body, &then)))
    }

    /// Compares a run with those on the clean tree of the base, and with the kept results of other checks.
    fn against_others(
        &self,
        checkout: &Project,
        base: &Base,
        run: &Record<Run>,
        earlier: &[Record<Run>],
    ) -> Result<Option<Against>> {
        let (commit, subjects) = (Commit::of(checkout, base)?, run.body.subjects());
        let covers = |other: &[Subject]| subjects.iter().all(|subject| subject.is_covered_by(other));
        let kept = Kept::all(&self.memory.caller.home, &run.body.workspace, &base.commit);
        let mut known: Vec<(Vec<Subject>, _, Option<&str>)> = Vec::new();
        for other in earlier {
            if self.is_on(&commit, other, earlier)? {
                known.push((other.body.subjects(), &other.body.reading, None));
            }
        }
        known.extend(kept.iter().filter_map(|kept| {
            Some((
                Line::parse(&kept.command).subjects(&kept.start),
                kept.reading.as_ref().ok()?,
                kept.doubt.as_deref(),
            ))
        }));
        let shares_failure = |then: &Then| {
            then.reading
                .diagnostics
                .iter()
                .any(|old| run.body.reading.diagnostics.iter().any(|now| now.is_same_as(old)))
        };
        let related = known.iter().filter(|(other, ..)| covers(other) || is_related(other, &subjects));
        let mut thens: Vec<Then> = related
            .map(|(other, reading, doubt)| Then { reading, covers: covers(other), doubt: *doubt })
            .collect();
        thens
            .retain(|then| then.reading.outcome != Verdict::Unknown && (then.covers || shares_failure(then)));
        thens.sort_by_key(|then| !then.covers);

        let Some(then) = thens.first() else { return Ok(None) };
        let has = |verdict| {
            thens.iter().any(|then| {
                then.reading.outcome == verdict && (verdict == Verdict::Passed || shares_failure(then))
            })
        };
        if has(Verdict::Passed) && has(Verdict::Failed) {
            return Ok(Some(Against::unknown(base, "the check has both passed and failed there")));
        }
        let doubt = self.doubt_of_commit(checkout, base, &commit, run, earlier)?.or(then.doubt);
        Ok(Some(Against::of(base, &run.body, &Then { doubt, ..*then })))
    }

    /// Gives the latest runs of the working tree before this one's line, and the older ones of its check.
    fn runs_before(&self, run: &Record<Run>) -> Result<Vec<Record<Run>>> {
        let key = run.body.key().unwrap_or_default();
        let mut runs: Vec<Record<Run>> = self.memory.store.read(|db| {
            let mut runs = db.select(Select::All(run.project), RUNS)?;
            runs.extend(db.select(Select::Key(run.project, &key), RUNS)?);
            Ok(runs)
        })?;
        runs.retain(|other| {
            other.seq <= run.seq
                && other.body.trace != run.body.trace
                && other.body.workspace == run.body.workspace
        });
        runs.sort_by_key(|other| std::cmp::Reverse(other.position()));
        runs.dedup_by_key(|other| other.id);
        Ok(runs)
    }

    /// Says whether a run has tried the commit's files, and nothing that was built from others.
    fn is_on(&self, commit: &Commit, run: &Record<Run>, runs: &[Record<Run>]) -> Result<bool> {
        let is_clean = |run: &Run| run.tried.tree().is_some_and(|tree| tree.to_string() == commit.tree);
        if !is_clean(&run.body) {
            return Ok(false);
        }
        let builds = |other: &&Record<Run>| {
            other.position() <= run.position()
                && other.body.line().checks().any(|(_, check)| check.kind == CheckKind::Build)
        };
        if runs.iter().find(builds).is_some_and(|build| build.at >= commit.at && !is_clean(&build.body)) {
            return Ok(false);
        }
        // A line that swaps the tree around its check has tried another than the one that it started with.
        let Some(trace) = run.body.trace.filter(|_| run.body.reading.is_aside) else { return Ok(true) };
        let trace: Option<Record<Trace>> = self.memory.store.read(|db| db.get(trace.number))?;
        Ok(trace.and_then(|trace| trace.body.run).is_some_and(|ran| !ran.line().borrows_tree()))
    }

    /// Says why the base may itself hold some of the work, as it does once an agent commits on the main branch.
    fn doubt_of_commit(
        &self,
        checkout: &Project,
        base: &Base,
        commit: &Commit,
        run: &Record<Run>,
        earlier: &[Record<Run>],
    ) -> Result<Option<&'static str>> {
        let has_made_it = |trace: &Record<Trace>| {
            trace.body.local_run().is_some_and(|ran| {
                ran.commit.as_ref() == Some(&base.commit)
                    && ran.exit.is_none_or(|exit| exit == 0)
                    && ran.line().runs_git("commit")
            })
        };
        let around = Select::Between(run.project, commit.at - 1, commit.at + COMMAND_MS);
        if clock::now_ms() - commit.at < WORK_MS
            && !self.memory.store.read(|db| db.select_where(around, 1, has_made_it))?.is_empty()
        {
            return Ok(Some("that commit was made during this work"));
        }
        let first = earlier.iter().rfind(|other| other.conversation == run.conversation);
        let began =
            first.and_then(|first| first.body.head.commit.as_ref()).filter(|began| **began != base.commit);
        let is_behind = |began: &String| {
            checkout.git(["merge-base", "--is-ancestor", "--end-of-options", began, &base.commit]).is_ok()
        };
        let is_on_main = run.body.head.commit.as_ref() == Some(&base.commit);
        Ok((is_on_main && began.is_some_and(is_behind)).then_some("that commit has come in during this work"))
    }
}

impl Commit {
    fn of(checkout: &Project, base: &Base) -> Result<Self> {
        let text = checkout.git_text(["log", "-1", "--format=%T %ct", &base.commit, "--"])?;
        let (tree, seconds) = text.split_once(' ').unwrap_or_default();
        Ok(Self { tree: tree.into(), at: seconds.parse::<i64>()?.saturating_mul(1000) })
    }
}
