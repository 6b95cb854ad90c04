//! Gives runs to the checks that were stored before there were any, and finds the recipes among those traces.

use anyhow::Result;

use crate::memory::Failure;
use crate::memory::derive::recipes;
use crate::memory::model::{Run, Trace};
use crate::store::{Db, ProjectId, Record, Select};

/// Only the latest checks of a project bear on its briefing. They are found among this many traces.
const TRACES: usize = 2000;
const FAILURES: usize = 200;

pub fn add_runs(db: &Db, project: ProjectId) -> Result<()> {
    let mut traces: Vec<Record<Trace>> = db.select(Select::All(project), TRACES)?;
    traces.reverse();
    for trace in &traces {
        let runs = trace.body.inferred_runs();
        if let Some(conversation) = trace.conversation
            && !runs.is_empty()
            && Run::of_trace(db, trace)?.is_empty()
        {
            let workspace = db.conversation(conversation)?.workspace;
            for run in runs {
                run.within(&workspace).store(db, trace)?;
            }
        }
    }
    for own in traces.chunk_by(|a, b| a.conversation == b.conversation) {
        let Some(key) = own[0].conversation else { continue };
        let conversation = db.conversation(key)?;
        // A job takes in those that are yet to be derived.
        let derived = own.iter().take_while(|trace| trace.id.number <= conversation.derived).count();
        recipes::add(db, &conversation.workspace, &own[..derived])?;
    }
    // Storing a failure again puts it into the index of those that are open.
    for mut failure in db.select::<Failure>(Select::All(project), FAILURES)? {
        db.update(&mut failure)?;
    }
    db.finish_runless(project)
}
