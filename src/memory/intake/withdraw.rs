//! Withdraws what was derived from traces that do not count: those of a turn that was taken back, and copies.

use anyhow::Result;

use crate::memory::derive::{Failure, checks};
use crate::memory::model::{Episode, Finding, Observation, Run, Summary, Trace};
use crate::store::{ConversationKey, Db, Record, Select};

/// The trace stays as evidence, since its command has run all the same.
pub(super) fn set_taken_back(db: &Db, mut trace: Record<Trace>, is_taken_back: bool) -> Result<()> {
    if trace.body.is_taken_back == is_taken_back {
        return Ok(());
    }
    trace.body.is_taken_back = is_taken_back;
    db.update(&mut trace)?;
    withdraw(db, &trace)
}

/// Deletes a trace that another conversation holds too.
pub(super) fn delete_copy(db: &Db, trace: &Record<Trace>) -> Result<()> {
    let runs = Run::of_trace(db, trace)?.into_iter().map(|run| run.id);
    for id in runs.chain(db.by_global_id(trace.project, &checks::global_id(trace))?) {
        db.delete(id)?;
    }
    withdraw(db, trace)?;
    db.delete(trace.id).map(drop)
}

fn withdraw(db: &Db, trace: &Record<Trace>) -> Result<()> {
    for failure in Failure::of_trace(db, trace)? {
        db.delete(failure.id)?;
    }
    match trace.conversation {
        Some(key) if db.conversation(key)?.derived > 0 => derive_again(db, key),
        Some(key) => db.restart_job(key),
        None => Ok(()),
    }
}

/// The summary keeps its id, and so do the observations of checks.
fn derive_again(db: &Db, key: ConversationKey) -> Result<()> {
    let own = Select::Conversation(key);
    let is_of_episode = |seen: &Record<Observation>| seen.body.finding == Finding::FilesChanged;
    let changes = db.select_where(own, usize::MAX, is_of_episode)?.into_iter().map(|seen| seen.id);
    for id in changes.chain(db.select::<Episode>(own, usize::MAX)?.into_iter().map(|episode| episode.id)) {
        db.delete(id)?;
    }
    if let Some(mut summary) = db.newest::<Summary>(own)? {
        summary.body = Summary::default();
        db.update(&mut summary)?;
    }
    db.restart_job(key)
}
