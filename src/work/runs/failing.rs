//! Which failures still matter, and dismissing one that does not.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::memory::Failure;
use crate::memory::model::{Run, Trace};
use crate::project::Head;
use crate::store::{Db, Id, Kind, ProjectId, Record, Select, Seq};
use crate::verdict::{self, Diagnostic, Verdict};
use crate::work::Work;

/// This many of the latest failures are looked at.
const FAILURES: usize = 40;
/// The failure of a one-off is left behind after this many more commands.
const COMMANDS_AFTER: usize = 5;

/// Gives the failures from `since` on that no pass has ended, the latest first. A test or a diagnostic that has failed
/// under several commands is given once.
pub fn failing(db: &Db, project: ProjectId, since: Seq) -> Result<Vec<Record<Failure>>> {
    let recent = Select::Range(project, since, Seq::MAX);
    let (mut failures, mut shown) = (Vec::new(), HashMap::<_, Vec<Head>>::new());
    for failure in db.select_where(recent, FAILURES, |failure: &Record<Failure>| failure.body.is_current())? {
        let place = |error: &Diagnostic| {
            let is_named = ![verdict::Kind::Message, verdict::Kind::Exception].contains(&error.kind);
            is_named.then(|| (failure.body.workspace.clone(), error.identity()))
        };
        let errors: Option<Vec<_>> = failure.body.diagnostics.iter().map(place).collect();
        let errors = errors.unwrap_or_default();
        let head = &failure.body.head;
        let is_beside = |heads: &Vec<Head>| heads.iter().any(|other| !other.is_apart_from(head));
        let is_repeat =
            !errors.is_empty() && errors.iter().all(|error| shown.get(error).is_some_and(is_beside));
        if !is_repeat && !is_left_behind(db, &failure)? {
            errors.into_iter().for_each(|error| shown.entry(error).or_default().push(head.clone()));
            failures.push(failure);
        }
    }
    Ok(failures)
}

/// A one-off is a command that is no check, and whose failure points to no place in the code. Nobody runs it again, so
/// no pass would ever end its failure.
fn is_left_behind(db: &Db, failure: &Record<Failure>) -> Result<bool> {
    let line = failure.body.line();
    if line.checks().next().is_some() {
        return Ok(false);
    }
    if line.only_probes() {
        return Ok(true);
    }
    if failure.body.diagnostics.iter().any(|error| error.kind != verdict::Kind::Message) {
        return Ok(false);
    }
    let after = Select::Range(failure.project, failure.seq, Seq::MAX);
    let is_command = |trace: &Record<Trace>| trace.body.run.is_some() && trace.id != failure.body.trace;
    let has_passed = |run: &Record<Run>| {
        run.body.verdict() == Verdict::Passed && run.body.workspace == failure.body.workspace
    };
    Ok(db.select_where(after, COMMANDS_AFTER, is_command)?.len() == COMMANDS_AFTER
        || !db.select_where(after, 1, has_passed)?.is_empty())
}

impl Work<'_> {
    /// Takes the failures of a trace out of the briefing, and gives their commands. A later pass still brings their fix.
    pub fn dismiss(&self, trace: &str) -> Result<(Id, Vec<String>)> {
        self.memory.write_record(trace, Kind::Trace, |db, id| {
            let trace: Record<Trace> = db.require(id)?;
            let mut failures = Failure::of_trace(db, &trace)?;
            failures.retain(|failure| failure.body.is_standing());
            ensure!(
                !failures.is_empty(),
                "{id} has no failure that is still open; `termkeep resume` lists those that are"
            );
            for failure in &mut failures {
                (failure.body.is_dismissed, failure.body.is_wrong) = (true, false);
                db.update(failure)?;
            }
            Ok((id, failures.into_iter().map(|failure| failure.body.command).collect()))
        })
    }
}
