//! Which old traces and checkpoints nothing needs any more.

use std::collections::HashSet;

use anyhow::Result;

use crate::memory::model::{Episode, Help, Memo, Observation, Run, Trace};
use crate::memory::{Failure, Memory};
use crate::store::{Body, Id, Record};
use crate::work::undo::Undo;
use crate::work::{Checkpoint, Handoff, Task, TaskStatus};

const BATCH: usize = 2000;

fn each<T: Body>(memory: &Memory, mut take: impl FnMut(Record<T>)) -> Result<()> {
    memory.store.in_batches(BATCH, |batch| {
        batch.into_iter().for_each(&mut take);
        Ok(())
    })
}

/// The ids that stand anywhere in the records of a kind, in their fields or in their words.
fn mentioned<T: Body>(memory: &Memory, ids: &mut HashSet<Id>) -> Result<()> {
    each(memory, |record: Record<T>| {
        let text = serde_json::to_string(&record.body).unwrap_or_default().replace("\\n", " ");
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':');
        ids.extend(
            words
                .filter(|word| word.contains(':'))
                .filter_map(|word| word.trim_matches(':').parse::<Id>().ok()),
        );
    })
}

/// The traces from before that time which no memory, task, handoff, fix or open failure cites. With them go the
/// runs, episodes and routine observations that were derived from them, and the records of undo and of help from that time,
/// apart from the hints that are marked wrong.
pub fn traces(memory: &Memory, before: i64) -> Result<Vec<Id>> {
    let (mut cited, mut old) = (HashSet::new(), Vec::new());
    for kind in [mentioned::<Memo>, mentioned::<Task>, mentioned::<Handoff>, mentioned::<Checkpoint>] {
        kind(memory, &mut cited)?;
    }
    each(memory, |failure: Record<Failure>| cited.extend([failure.body.trace]))?;

    let mut derived = |id: Id, may_go: bool, traces: Vec<Id>| match may_go && !cited.contains(&id) {
        true => old.push(id),
        false => cited.extend(traces),
    };
    each(memory, |Record { id, at, body, .. }: Record<Observation>| {
        derived(id, !body.finding.follows_failure() && at < before, body.traces);
    })?;
    each(memory, |Record { id, at, body, .. }: Record<Episode>| {
        derived(id, body.ended_at.unwrap_or(at).max(at) < before, body.traces);
    })?;
    let goes = |trace: Id, at: i64| at < before && !cited.contains(&trace);
    each(memory, |Record { id, at, body, .. }: Record<Run>| {
        old.extend(body.trace.is_some_and(|trace| goes(trace, at)).then_some(id))
    })?;
    each(memory, |Record { id, at, body, .. }: Record<Help>| {
        old.extend((at < before && !body.is_wrong).then_some(id))
    })?;
    each(memory, |Record { id, at, .. }: Record<Undo>| old.extend((at < before).then_some(id)))?;
    each(memory, |Record { id, at, .. }: Record<Trace>| old.extend(goes(id, at).then_some(id)))?;
    Ok(old)
}

/// Those from before that time, but for the latest of each working tree and those of tasks that are not closed.
pub fn checkpoints(memory: &Memory, before: i64) -> Result<Vec<Id>> {
    let (mut open, mut all) = (HashSet::new(), Vec::new());
    each(memory, |task: Record<Task>| {
        open.extend(matches!(task.body.status, TaskStatus::Active | TaskStatus::Paused).then_some(task.id))
    })?;
    each(memory, |Record { id, at, seq, body, .. }: Record<Checkpoint>| {
        // One without files does not replace one that has them.
        all.push((seq, id, at, (body.workspace, body.unsaved.is_some()), body.task))
    })?;
    all.sort();

    let mut trees = HashSet::new();
    let replaced = all.into_iter().rev().filter(|(.., workspace, _)| !trees.insert(workspace.clone()));
    Ok(replaced
        .filter(|(.., at, _, task)| *at < before && !task.is_some_and(|task| open.contains(&task)))
        .map(|(_, id, ..)| id)
        .collect())
}
