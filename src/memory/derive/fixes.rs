//! Follows a command from its failure to its pass, and keeps what came between for the next time.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::between::{Pass, traces_between, what_came_between};
use super::failure::{Failure, described, signature, signatures};
use crate::digest;
use crate::memory::model::{Execution, Observation, Trace};
use crate::store::{Db, Id, Place, ProjectId, Record, label};
use crate::verdict::{Kind, Output, Sample, Verdict};

/// How runners speak of the tests that they have not run.
const SKIPS: [&str; 4] = ["skipped", "ignored", "pending", "Skipped"];

/// What a command has led to, for a look at the working tree to complete.
#[derive(Default)]
pub struct FollowUp {
    pub(super) failure: Option<Record<Failure>>,
    /// Each with the failure that it ends.
    pub(in crate::memory) fixes: Vec<(Id, Record<Failure>)>,
}

/// The passes that have followed an error, the latest first.
pub(super) fn known(db: &Db, project: ProjectId, signature: &str) -> Result<Vec<Record<Observation>>> {
    db.labelled(project, &label("error", signature), 10)
}

pub fn follow(db: &Db, trace: &Record<Trace>, workspace: &str) -> Result<FollowUp> {
    let Some((run, reading)) = trace.body.local_reading() else { return Ok(FollowUp::default()) };
    if reading.outcome == Verdict::Failed {
        let failure = Failure::of(trace.id, run, &reading, workspace).store(db, trace)?;
        db.note_if_late(trace.project, trace.position())?;
        return Ok(FollowUp { failure: Some(failure), fixes: Vec::new() });
    }
    if reading.outcome != Verdict::Passed && !reading.came_up {
        return Ok(FollowUp::default());
    }

    let subjects = &run.subjects(Path::new(workspace));
    let began = trace.at.saturating_sub_unsigned(run.duration_ms());
    let place = Place { at: if reading.came_up { began } else { trace.at }, ..trace.place() };
    follow_pass(db, &Pass { run, subjects, place, trace: Some(trace), began, came_up: reading.came_up })
}

pub(super) fn follow_pass(db: &Db, pass: &Pass) -> Result<FollowUp> {
    let subjects = pass.subjects;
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
        let is_later = failure.seq > pass.place.seq || (pass.came_up && pass.was_running(failure.at, 0));
        if is_later || failure.body.head.is_apart_from(&pass.run.head()) {
            continue;
        }

        let mut mended = failure.clone();
        let is_over = failure.body.is_covered_by(subjects);
        if !is_over {
            mended.body.diagnostics = failure.body.take_cleared(subjects);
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
        let tests_run = pass.run.reading.as_ref().and_then(|reading| reading.tests_run);
        let has_fewer_tests = tests_run.zip(mended.body.tests_run).is_some_and(|(now, then)| now < then);
        let tells_of_skips = |own: &Record<Trace>| SKIPS.iter().any(|word| own.body.output().contains(word));
        let skips_tests = is_over && has_fewer_tests && pass.trace.is_some_and(tells_of_skips);
        if skips_tests || (!is_latest && mended.body.diagnostics.is_empty()) {
            continue;
        }

        let between = traces_between(db, &mended, pass)?;
        if !is_stashed(&between, pass.run) {
            let is_variant =
                mended.body.tried().iter().any(|failed| subjects.iter().any(|own| own.is_variant_of(failed)));
            let fix = what_came_between(&between, &mended, pass, is_variant);
            follow_up.fixes.push((db.insert(digest::ordered_uuid(), pass.place, fix)?.id, mended));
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
