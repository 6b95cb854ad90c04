//! Follows a command from its failure to its pass, and keeps what came between for the next time.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::diff;
use super::failure::{Failure, described, signature, signatures};
use crate::memory::Memory;
use crate::memory::model::{Finding, Observation, Run, Trace};
use crate::store::{Db, Id, Place, ProjectId, Record, Select, label};
use crate::verdict::{Kind, Line, Output, Sample, Verdict};
use crate::{digest, excerpt};

/// How many of the traces before a pass are looked at.
const WINDOW: usize = 200;
/// The clocks of two sessions differ by less than this.
const CLOCK_SLACK_MS: i64 = 250;
const MAX_COMMANDS: usize = 4;

/// What a command has led to, for a look at the working tree to complete.
#[derive(Default)]
pub struct Sequel {
    pub(super) failure: Option<Record<Failure>>,
    /// Each with the failure that it ends.
    pub(super) fixes: Vec<(Id, Record<Failure>)>,
}

/// A command that has passed, or a server that has come up.
pub(super) struct Pass<'a> {
    pub run: &'a Run,
    pub place: Place,
    /// A server has none yet.
    pub trace: Option<&'a Record<Trace>>,
    pub began: i64,
    pub came_up: bool,
}

/// What preceded the pass when an error was last seen.
pub struct Hint {
    pub fix: Record<Observation>,
    /// Which error, if the command has several.
    pub error: Option<String>,
}

impl Memory {
    /// A fix counts for more than a pass that nothing explains.
    pub fn earlier_fix(&self, id: Id) -> Result<Option<Hint>> {
        self.store.read(|db| {
            let trace: Record<Trace> = db.require(id)?;
            let Some((_, reading)) = trace.body.local_reading() else { return Ok(None) };
            let mut hints = Vec::new();
            for error in reading.diagnostics.iter().take(20) {
                let Some(signature) = signature(error) else { continue };
                let name = (reading.diagnostics.len() > 1).then(|| excerpt::line(error.label(), 60));
                hints.extend(
                    known(db, trace.project, &signature)?
                        .into_iter()
                        .map(|fix| Hint { fix, error: name.clone() }),
                );
            }
            hints.retain(|hint| hint.fix.at <= trace.at);
            Ok(hints.into_iter().min_by_key(|hint| hint.fix.body.finding != Finding::Fix))
        })
    }
}

/// The passes that have followed an error, the latest first.
fn known(db: &Db, project: ProjectId, signature: &str) -> Result<Vec<Record<Observation>>> {
    db.labelled(project, &label("error", signature), 10)
}

pub(in crate::memory) fn follow(db: &Db, trace: &Record<Trace>, workspace: &str) -> Result<Sequel> {
    let Some((run, reading)) = trace.body.local_reading() else { return Ok(Sequel::default()) };
    if reading.outcome == Verdict::Failed {
        let failure = Failure::of(trace.id, run, &reading, workspace).store(db, trace)?;
        return Ok(Sequel { failure: Some(failure), fixes: Vec::new() });
    }
    if reading.outcome != Verdict::Passed && !reading.came_up {
        return Ok(Sequel::default());
    }

    let began = trace.at.saturating_sub_unsigned(run.duration_ms());
    let place = Place { at: if reading.came_up { began } else { trace.at }, ..trace.place() };
    follow_pass(db, &Pass { run, place, trace: Some(trace), began, came_up: reading.came_up }, workspace)
}

pub(super) fn follow_pass(db: &Db, pass: &Pass, workspace: &str) -> Result<Sequel> {
    let subjects = Line::parse(&pass.run.command).subjects(&pass.run.start(Path::new(workspace)));
    let mut sequel = Sequel::default();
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
    for mut failure in Failure::near(db, pass.place.project, &subjects)? {
        if failure.at > pass.place.at || failure.body.head.is_apart_from(&pass.run.head()) {
            continue;
        }
        let mut mended = failure.clone();
        let is_over = failure.body.is_covered_by(&subjects);
        if !is_over {
            mended.body.diagnostics = failure.body.take_cleared(&subjects);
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
        let is_latest = sequel.fixes.is_empty();
        mended.body.diagnostics.retain(|error| {
            signature(error)
                .map_or(is_latest, |known| !explained.contains(&known) && !still_printed.contains(&known))
        });
        explained.extend(signatures(&mended.body.diagnostics));
        let tests_run = pass.run.reading.as_ref().and_then(|reading| reading.tests_run);
        let skips_tests =
            is_over && tests_run.zip(mended.body.tests_run).is_some_and(|(now, then)| now < then);
        if skips_tests || (!is_latest && mended.body.diagnostics.is_empty()) {
            continue;
        }

        let between = traces_between(db, &mended, pass)?;
        let last_stash =
            between.iter().rev().find_map(|other| Line::parse(&other.body.local_run()?.command).stashes());
        if Line::parse(&pass.run.command).stashes().or(last_stash) != Some(true) {
            let is_variant =
                mended.body.tried().iter().any(|failed| subjects.iter().any(|own| own.is_variant_of(failed)));
            let fix = what_came_between(&between, &mended, pass, is_variant);
            sequel.fixes.push((db.insert(digest::ordered_uuid(), pass.place, fix)?.id, mended));
        }
    }
    Ok(sequel)
}

/// Oldest first.
fn traces_between(db: &Db, failure: &Record<Failure>, pass: &Pass) -> Result<Vec<Record<Trace>>> {
    let Failure { trace, workspace, .. } = &failure.body;
    let window =
        Select::Between(pass.place.project, failure.at - 1, pass.place.at.min(pass.began + CLOCK_SLACK_MS));
    let mut between: Vec<Record<Trace>> = db.select(window, WINDOW)?;
    between.retain(|other| {
        (other.at, other.id) > (failure.at, *trace) && pass.trace.is_none_or(|own| own.id != other.id)
    });
    // What was done in another worktree has not touched this one.
    between.retain(|other| {
        other.session.is_none_or(|key| db.session(key).is_ok_and(|session| session.workspace == *workspace))
            || other.session == pass.place.session
    });
    between.reverse();
    Ok(between)
}

fn what_came_between(
    between: &[Record<Trace>],
    failure: &Record<Failure>,
    pass: &Pass,
    is_variant: bool,
) -> Observation {
    let Failure { command, trace, .. } = &failure.body;
    let runs = between.iter().filter_map(|other| other.body.local_reading());
    let acted = runs.filter(|(run, reading)| {
        reading.outcome != Verdict::Failed && run.command != *command && Line::parse(&run.command).may_mend()
    });
    let mut commands: Vec<String> = acted.map(|(run, _)| excerpt::line(&run.command, 160)).collect();
    let line = Line::parse(&pass.run.command);
    if is_variant || (pass.run.command != *command && line.has_check() && line.may_mend()) {
        commands.push(excerpt::line(&pass.run.command, 160));
    }
    commands.dedup();
    // The error of a failure that another has overtaken went early.
    if failure.body.is_overtaken {
        commands.truncate(MAX_COMMANDS);
    }
    commands.drain(..commands.len().saturating_sub(MAX_COMMANDS));

    let files: BTreeSet<&String> = between.iter().flat_map(|other| &other.body.files_modified).collect();
    let mut fix = Observation {
        commands,
        files_modified: files.into_iter().take(50).cloned().collect(),
        diff: diff::shortened(between.iter().rev().map(|other| diff::of_edit(&other.body))),
        traces: [*trace].into_iter().chain(pass.trace.map(|own| own.id)).collect(),
        signature: failure.body.diagnostics.iter().find_map(|error| error.signature()),
        errors: signatures(&failure.body.diagnostics),
        came_up: pass.came_up,
        ..Observation::default()
    };
    conclude(&mut fix, &failure.body, false);
    fix
}

/// Whether this error has gone before with the working tree unchanged.
pub(super) fn has_vanished_before(db: &Db, fix: &Record<Observation>) -> Result<bool> {
    let Some(error) = fix.body.errors.first() else { return Ok(false) };
    Ok(known(db, fix.project, error)?.iter().any(|other| other.id != fix.id && other.body.is_tree_unchanged))
}

/// Words a fix by what is known to have come between.
pub(super) fn conclude(fix: &mut Observation, failure: &Failure, has_vanished_before: bool) {
    let command = excerpt::line(&failure.command, 120);
    let passed = if fix.came_up { "came up" } else { "passed" };
    (fix.finding, fix.title) = if !fix.commands.is_empty() || !fix.files_modified.is_empty() {
        (Finding::Fix, format!("`{command}` failed, then {passed}"))
    } else if fix.is_tree_unchanged && has_vanished_before {
        (
            Finding::Flaky,
            format!(
                "`{command}` is flaky: more than once it failed, then {passed} with no change seen between"
            ),
        )
    } else {
        (Finding::Unexplained, format!("`{command}` failed, then {passed}; what changed is unknown"))
    };

    let part = |name: &str, items: &[String], separator| {
        (!items.is_empty()).then(|| format!("{name}: {}", items.join(separator)))
    };
    let parts = [
        part("Error", &failure.error, " | "),
        part("Ran", &fix.commands, "; "),
        part("Changed", &fix.files_modified, ", "),
        part("Diff", &fix.diff, "\n"),
    ];
    fix.description = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
}
