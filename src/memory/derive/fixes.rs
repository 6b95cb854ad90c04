//! Follows a command from its failure to its pass, and keeps what came between for the next time.

use std::collections::BTreeSet;

use anyhow::Result;

use super::between::{Pass, disables_test, traces_between, what_came_between};
use super::failure::{Failure, described, signature, signatures};
use crate::digest;
use crate::memory::Memory;
use crate::memory::model::{Execution, Observation, Run, Trace, Tried};
use crate::project::Project;
use crate::shell_line::Subject;
use crate::store::{Db, Id, Place, ProjectId, Record, label};
use crate::verdict::{Kind, Output, Reading, Sample, Verdict};

/// The fixes that a command has led to, which the working trees are to complete once the write has ended.
#[derive(Default)]
pub struct FollowUp {
    pub(in crate::memory) fixes: Vec<Mended>,
}

/// A fix, with the failure that it ends and the trees of its pass.
pub(in crate::memory) struct Mended {
    pub fix: Id,
    pub failure: Record<Failure>,
    pub tried: Tried,
    /// What was changed after this time has had no part in the pass.
    pub began: i64,
}

impl Memory {
    /// Ends the failures of a server that is running, if `is_up` agrees.
    pub fn note_up(&self, checkout: &Project, run: &Execution, is_up: impl FnOnce() -> bool) -> Result<()> {
        let (project, line) = (self.project_of(checkout)?, run.line());
        let subjects = line.subjects(&run.start(&checkout.root));
        if line.has_check()
            || self.store.read(|db| Failure::near(db, project, &subjects))?.is_empty()
            || !is_up()
        {
            return Ok(());
        }

        let follow_up = self.store.write_if_free(|db| {
            let place = db.place_now(project)?;
            let began = place.at.saturating_sub_unsigned(run.duration_ms());
            let (reading, tried) = (&Reading { came_up: true, ..Reading::default() }, &run.tried_at(0));
            follow_pass(
                db,
                &Pass { run, subjects: &subjects, reading, place, trace: None, began, tried },
                &[],
            )
        })?;
        self.complete_fixes(&follow_up);
        Ok(())
    }
}

/// The passes that have followed an error, the latest first.
pub(super) fn known(db: &Db, project: ProjectId, signature: &str) -> Result<Vec<Record<Observation>>> {
    db.labelled(project, &label("error", signature), 10)
}

/// Gives what a trace has tried: its `runs`, or its whole line if that is no check.
pub(super) fn attempts(trace: &Trace, runs: &[Run], workspace: &str) -> Vec<Run> {
    match trace.local_reading() {
        Some((_, reading)) if reading.is_check => runs.to_vec(),
        Some((execution, reading)) => vec![execution.as_run(&reading, workspace)],
        None => Vec::new(),
    }
}

/// Keeps the failures of a new trace, and ends those that its passes cover.
pub fn follow(db: &Db, trace: &Record<Trace>, runs: &[Run], workspace: &str) -> Result<FollowUp> {
    let mut follow_up = FollowUp::default();
    let attempts = attempts(&trace.body, runs, workspace);
    for (at, run) in attempts.iter().enumerate() {
        if run.verdict() == Verdict::Failed {
            Failure::store(db, trace, run)?;
            db.note_if_late(trace.project, trace.position())?;
        } else {
            follow_up.fixes.extend(follow_run(db, trace, run, &attempts[..at])?.fixes);
        }
    }
    Ok(follow_up)
}

/// Ends the failures that a run covers, if it has passed or is a server that has come up. The passes right `before`
/// it on its line count with it.
pub(super) fn follow_run(db: &Db, trace: &Record<Trace>, run: &Run, before: &[Run]) -> Result<FollowUp> {
    let came_up = run.reading.came_up;
    let Some(execution) = trace.body.run.as_ref().filter(|_| run.verdict() == Verdict::Passed || came_up)
    else {
        return Ok(FollowUp::default());
    };
    let began = trace.at.saturating_sub_unsigned(execution.duration_ms());
    let place = Place { at: if came_up { began } else { trace.at }, ..trace.place() };
    let (subjects, reading, tried) = (&run.subjects(), &run.reading, &run.tried);
    let passes = before.iter().rev().take_while(|run| run.verdict() == Verdict::Passed);
    let earlier: Vec<Subject> = passes.flat_map(Run::subjects).collect();
    follow_pass(
        db,
        &Pass { run: execution, subjects, reading, place, trace: Some(trace), began, tried },
        &earlier,
    )
}

pub(super) fn follow_pass(db: &Db, pass: &Pass, earlier: &[Subject]) -> Result<FollowUp> {
    let subjects = pass.subjects;
    let together = [earlier, subjects].concat();
    let mut follow_up = FollowUp::default();
    let mut explained = BTreeSet::new();
    // An error that the pass still prints has not been mended, and was not why it failed.
    let still_printed = std::cell::LazyCell::new(|| {
        let sample = Sample::of_text(&pass.trace.map(|trace| trace.body.output()).unwrap_or_default());
        Output::read(&sample)
            .diagnostics(true)
            .iter()
            .filter(|error| error.kind != Kind::Message)
            .filter_map(signature)
            .collect::<Vec<_>>()
    });

    for mut failure in Failure::near(db, pass.place.project, subjects)? {
        // A second server may have failed because this one runs.
        let is_later =
            failure.seq > pass.place.seq || (pass.reading.came_up && pass.was_running(failure.at, 0));
        if is_later || failure.body.head.is_apart_from(&pass.run.head()) {
            continue;
        }

        let mut mended = failure.clone();
        let is_rerun = failure.body.is_covered_by(subjects);
        if is_rerun && failure.body.is_missed_by(pass.reading) {
            continue;
        }
        let is_over = is_rerun
            || !earlier.is_empty()
                && failure.body.is_covered_by(&together)
                && !failure.body.is_covered_by(earlier);
        if !is_over {
            mended.body.diagnostics = failure.body.take_cleared(subjects, &[]);
            mended.body.error = described(&mended.body.diagnostics);
            if mended.body.diagnostics.is_empty() {
                continue;
            }
        }
        if is_over || failure.body.diagnostics.is_empty() {
            db.delete(failure.id)?;
        } else {
            db.update(&mut failure)?;
        }

        // An error that a later failure still had was not mended before that one.
        let is_latest = follow_up.fixes.is_empty();
        mended.body.diagnostics.retain(|error| {
            signature(error)
                .map_or(is_latest, |known| !explained.contains(&known) && !still_printed.contains(&known))
        });
        explained.extend(signatures(&mended.body.diagnostics));
        let has_fewer_tests =
            pass.reading.tests_run.zip(mended.body.tests_run).is_some_and(|(now, then)| now < then);
        let skips_tests =
            is_over && has_fewer_tests && pass.reading.tests_skipped.is_some_and(|count| count > 0);
        if skips_tests || (!is_latest && mended.body.diagnostics.is_empty()) {
            continue;
        }

        let between = traces_between(db, &mended, pass)?;
        if !is_stashed(&between, pass.run) {
            let is_variant =
                mended.body.tried().iter().any(|failed| subjects.iter().any(|own| own.is_variant_of(failed)));
            let fix = what_came_between(db, &between, &mended, pass, is_variant)?
                .with_mark(db, pass.place.project)?;
            // Where both trees are known, they have the last word on what was changed.
            if (mended.body.left.is_none() || pass.tried.start.is_none()) && disables_test(&fix, &mended.body)
            {
                continue;
            }
            let (fix, line) = (db.insert(digest::ordered_uuid(), pass.place, fix)?.id, pass.run.line());
            let began = if line.has_check() && line.may_mend() { pass.place.at } else { pass.began };
            follow_up.fixes.push(Mended { fix, failure: mended, tried: pass.tried.clone(), began });
        }
    }
    Ok(follow_up)
}

/// Whether the changes were put away in a stash when `pass` ran.
fn is_stashed(between: &[Record<Trace>], pass: &Execution) -> bool {
    let runs = between.iter().filter_map(|other| other.body.local_run()).chain([pass]);
    runs.rev().find_map(|run| run.line().stashes()) == Some(true)
}

/// Whether this error has gone before with the working tree unchanged.
pub(super) fn has_vanished_before(db: &Db, fix: &Record<Observation>) -> Result<bool> {
    let Some(error) = fix.body.errors.first() else { return Ok(false) };
    Ok(known(db, fix.project, error)?.iter().any(|other| other.id != fix.id && other.body.is_tree_unchanged))
}
