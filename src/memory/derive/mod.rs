//! Episodes, observations and summaries, derived from traces by rule. Nothing here becomes a memory.

mod agenda;
pub(super) mod between;
pub(super) mod checks;
mod contents;
mod delete;
mod diff;
mod episode;
pub(super) mod failure;
pub(super) mod fixes;
mod hint;
mod jobs;
mod late;
pub(super) mod recipes;
mod step;
mod talk;
mod thread;
mod wrong;

use anyhow::Result;
pub use delete::delete_traces;
pub use failure::Failure;
pub use fixes::FollowUp;
pub use hint::Hint;
pub(super) use late::complete;

use super::model::{Run, Trace};
use crate::store::{Db, Record};

/// Stores the runs of a trace whose command has ended, and follows its failures and its passes.
pub(super) fn add_runs(db: &Db, trace: &Record<Trace>, runs: Vec<Run>, workspace: &str) -> Result<FollowUp> {
    let Some(line) = trace.body.local_run() else { return Ok(FollowUp::default()) };
    let placed = runs.into_iter().map(|run| Run {
        head: line.head(),
        tried: line.tried_at(run.step),
        ..run.within(workspace)
    });
    let stored = placed.map(|run| Ok(run.store(db, trace)?.body));
    fixes::follow(db, trace, &stored.collect::<Result<Vec<_>>>()?, workspace)
}

/// Moves `item` to the end of a list that keeps its latest `most`.
fn keep_latest(list: &mut Vec<String>, item: &str, most: usize) {
    list.retain(|old| old != item);
    list.push(item.into());
    list.drain(..list.len().saturating_sub(most));
}
