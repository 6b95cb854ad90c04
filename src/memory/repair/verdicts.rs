//! Derives anew what older versions took from exit codes alone, or from traces in the wrong order.

use std::collections::HashSet;

use anyhow::Result;

use crate::memory::derive::failure::{Failure, signatures};
use crate::memory::derive::{between, checks, fixes};
use crate::memory::model::{Finding, Observation, Summary, Trace};
use crate::shell_line::Line;
use crate::store::{ConversationKey, Db, Id, ProjectId, Record, Select, Seq};
use crate::verdict::Verdict;

/// The traces of one step. The failures that are still open are found among this many of a project's latest.
const STEP: usize = 500;

pub fn find_failures(db: &Db, project: ProjectId) -> Result<()> {
    db.clear_outdated_failures(project)?;
    let traces: Vec<Record<Trace>> = db.select(Select::All(project), STEP)?;
    let since = Select::Range(project, traces.last().map_or(Seq::MAX, |first| first.seq), Seq::MAX);
    let known: Vec<Record<Observation>> = db.select(since, usize::MAX)?;
    for fix in &known {
        if is_pass_before_failure(db, &fix.body)? {
            db.delete(fix.id)?;
        }
    }
    let mended: HashSet<&[Id]> = known.iter().map(|fix| &fix.body.traces[..]).collect();

    for trace in traces.iter().rev() {
        let Some(conversation) = trace.conversation else { continue };
        let workspace = db.conversation(conversation)?.workspace;
        let runs: Vec<_> = trace.body.inferred_runs().into_iter().map(|run| run.within(&workspace)).collect();
        for fixes::Mended { fix, failure, .. } in fixes::follow(db, trace, &runs, &workspace)?.fixes {
            if mended.contains(&[failure.body.trace, trace.id][..]) {
                db.delete(fix)?;
            }
        }
    }
    // They have been followed in their order.
    db.advance_late(project, None)
}

/// Says whether a fix rests on a pass that was dated ahead, and so seemed to follow a later failure.
fn is_pass_before_failure(db: &Db, fix: &Observation) -> Result<bool> {
    let ([failed, passed], false) = (&fix.traces[..], fix.finding == Finding::FilesChanged) else {
        return Ok(false);
    };
    let traces = db.get::<Trace>(failed.number)?.zip(db.get::<Trace>(passed.number)?);
    Ok(traces.is_some_and(|(failed, passed)| passed.position() < failed.position()))
}

pub fn renew_conversation(db: &Db, key: ConversationKey, done: i64) -> Result<()> {
    let conversation = db.conversation(key)?;
    let mut traces: Vec<Record<Trace>> = db.select(Select::ConversationAfter(key, done), STEP)?;
    traces.retain(|trace| trace.id.number <= conversation.derived);
    traces.iter().try_for_each(|trace| checks::renew(db, trace))?;
    if let Some(mut summary) = db.newest::<Summary>(Select::Conversation(key))? {
        if done == 0 {
            (summary.body.passed, summary.body.failed) = Default::default();
        }
        traces.iter().for_each(|trace| checks::summarize(&mut summary.body, &trace.body));
        db.update(&mut summary)?;
    }
    if traces.len() == STEP {
        return db.advance_outdated(key, traces.last().map(|last| last.id.number));
    }

    db.advance_outdated(key, None)?;
    let is_old_fix =
        |seen: &Record<Observation>| seen.body.signature.is_some() && seen.body.errors.is_empty();
    for mut fix in db.select_where(Select::Conversation(key), usize::MAX, is_old_fix)? {
        renew_fix(db, &mut fix.body, &conversation.workspace)?;
        db.update(&mut fix)?;
    }
    Ok(())
}

fn renew_fix(db: &Db, fix: &mut Observation, workspace: &str) -> Result<()> {
    let [failed, passed] = fix.traces[..] else { return Ok(()) };
    let (Some(failed), Some(passed)) = (db.get::<Trace>(failed.number)?, db.get::<Trace>(passed.number)?)
    else {
        return Ok(());
    };
    let Some(((run, before), (_, after))) = failed.body.local_reading().zip(passed.body.local_reading())
    else {
        return Ok(());
    };

    fix.signature = before.diagnostics.iter().find_map(|error| error.signature());
    if before.outcome == Verdict::Failed && after.outcome == Verdict::Passed {
        fix.errors = signatures(&before.diagnostics);
        fix.commands.retain(|command| Line::parse(command).may_mend());
        between::conclude(fix, &Failure::of(failed.id, &run.as_run(&before, workspace)), false);
    } else {
        (fix.finding, fix.signature) = (Finding::Unknown, None);
        fix.title = format!(
            "`{}` ran twice; that it failed and then passed is not known",
            crate::excerpt::line(&run.command, 120)
        );
    }
    Ok(())
}
