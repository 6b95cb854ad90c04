//! Dismisses a trace, so that neither its failures nor its stale runs hold a receipt back.

use std::path::Path;

use anyhow::Result;

use super::PATIENCE;
use crate::memory::model::{Run, Trace};
use crate::project::Project;
use crate::store::{Id, Kind, Record};
use crate::work::Work;
use crate::work::runs::{Holds, Present};

impl Work<'_> {
    /// Gives the trace's id, and the commands that it has dismissed.
    pub fn dismiss_trace(&self, trace: &str) -> Result<(Id, Vec<String>)> {
        let (id, mut stale) = self.memory.read_record(trace, Kind::Trace, |db, id| {
            let trace: Record<Trace> = db.require(id)?;
            Ok((id, Run::of_trace(db, &trace)?))
        })?;
        stale.retain(|run| {
            let checkout = Project::of(Path::new(&run.body.workspace));
            run.body.is_latest
                && !run.body.is_dismissed
                && Present::of(self.memory, &checkout, PATIENCE).holds(run) != Holds::Yes
        });
        let failures = self.dismiss(trace);
        if stale.is_empty() {
            return failures;
        }
        self.memory.store.write(|db| {
            for run in &stale {
                let mut run: Record<Run> = db.require(run.id)?;
                run.body.is_dismissed = true;
                db.update(&mut run)?;
            }
            Ok(())
        })?;
        Ok((id, stale.into_iter().map(|run| run.body.command).collect()))
    }
}
