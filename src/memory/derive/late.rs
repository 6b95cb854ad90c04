//! What comes out of order: a failure that is older than stored traces, and the end of a stored command.

use std::time::Instant;

use anyhow::Result;

use super::checks;
use super::failure::Failure;
use super::fixes::{self, FollowUp};
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::model::{Run, Summary, Trace};
use crate::store::{Db, Position, ProjectId, Record, Select};
use crate::verdict::Verdict;

const STEP: usize = 500;

impl Memory {
    /// Holds newer traces against the failures that were stored late, for as long as there is time.
    pub(super) fn follow_late(&self, until: Instant) -> Result<()> {
        self.store.in_steps(until, |db| db.next_late(), |db, (project, done)| follow_newer(db, project, done))
    }
}

/// Lets the next traces after `done` end or overtake the failures before them.
fn follow_newer(db: &Db, project: ProjectId, done: Position) -> Result<()> {
    let traces: Vec<Record<Trace>> = db.select(Select::Since(project, done), STEP)?;
    for trace in &traces {
        let Some(conversation) = trace.conversation.filter(|_| trace.body.run.is_some()) else { continue };
        let runs: Vec<Run> = Run::of_trace(db, trace)?.into_iter().map(|run| run.body).collect();
        let attempts = fixes::attempts(&trace.body, &runs, &db.conversation(conversation)?.workspace);
        for (at, run) in attempts.iter().enumerate() {
            if run.verdict() == Verdict::Failed {
                Failure::overtake(db, trace, run)?;
            } else {
                fixes::follow_run(db, trace, run, &attempts[..at])?;
            }
        }
    }
    db.advance_late(project, traces.last().filter(|_| traces.len() == STEP).map(Record::position))
}

/// Gives the command of `stored` the exit and the output of `ended`. It keeps its id and its time, since it has
/// tried the working tree as that was at its start.
pub(in crate::memory) fn complete(
    db: &Db,
    home: &Home,
    mut stored: Record<Trace>,
    (ended, ended_runs): (Trace, Vec<Run>),
    workspace: &str,
) -> Result<FollowUp> {
    let failures = Failure::of_trace(db, &stored)?.into_iter().map(|failure| failure.id);
    for id in failures.chain(Run::of_trace(db, &stored)?.into_iter().map(|run| run.id)) {
        db.delete(id)?;
    }

    if !ended.output().is_empty() {
        stored.body.tool_output = ended.tool_output;
    }
    let mut is_judged = false;
    if let Some((run, end)) = stored.body.run.as_mut().zip(ended.run) {
        (run.exit, run.is_unfinished) = (end.exit, false);
        is_judged = end.command == run.command && end.reading.is_some();
        (run.reading, run.tried) = (end.reading, end.tried);
        if !end.observed.is_empty() {
            run.observed = end.observed;
        }
    }
    let runs = if is_judged { ended_runs } else { stored.body.judge(home) };
    db.update(&mut stored)?;

    let follow_up = super::add_runs(db, &stored, runs, workspace)?;
    if let Some(conversation) = stored.conversation
        && db.conversation(conversation)?.derived >= stored.id.number
    {
        checks::renew(db, &stored)?;
        super::recipes::add(db, workspace, std::slice::from_ref(&stored))?;
        if let Some(mut summary) = db.newest::<Summary>(Select::Conversation(conversation))? {
            checks::summarize(&mut summary.body, &stored.body);
            db.update(&mut summary)?;
        }
    }
    Ok(follow_up)
}
