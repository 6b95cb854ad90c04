//! The questions that the runs of checks answer: what has passed, what fails, and what an agent has to be shown.

mod failing;
mod look;
mod made;
mod passing;
mod present;
mod remarks;
mod settle;
mod terminal;

use anyhow::Result;
pub use failing::failing;
pub use look::{Ended, Look};
pub use passing::passing;
pub use present::{Holds, Present};
pub use remarks::{Shown, remarks};
pub use terminal::LOOK_TIME;

use crate::memory::model::{Run, Trace};
use crate::store::{Db, Id, Record};
use crate::verdict::Verdict;

/// A run, with the one before it of the same check on the same branch.
#[derive(Debug)]
pub struct Rerun {
    pub run: Run,
    pub earlier: Option<Run>,
}

impl From<Run> for Rerun {
    fn from(run: Run) -> Self {
        Self { run, earlier: None }
    }
}

impl Rerun {
    pub fn of(db: &Db, run: &Record<Run>) -> Result<Self> {
        let is_earlier = |other: &Record<Run>| {
            other.position() < run.position() && !other.body.head.is_apart_from(&run.body.head)
        };
        let earlier = run.body.last_of_check(db, run.project, is_earlier)?;
        Ok(Self {
            run: run.body.clone(),
            earlier: earlier.filter(|_| run.body.is_decided()).map(|earlier| earlier.body),
        })
    }

    /// Gives those of a stored command, in the order of its line.
    pub fn of_trace(db: &Db, trace: Id) -> Result<Vec<Self>> {
        let trace: Record<Trace> = db.require(trace)?;
        Run::of_trace(db, &trace)?.iter().map(|run| Self::of(db, run)).collect()
    }

    /// Says which errors have come and gone since the earlier run.
    pub fn change(&self) -> Option<String> {
        self.run.reading.change_since(&self.earlier.as_ref()?.reading)
    }

    /// Says what makes a pass worth less than it looks: newly skipped tests, and snapshots that it has rewritten.
    pub fn caveats(&self) -> Option<String> {
        let now = &self.run.reading;
        let then = self.earlier.as_ref().map(|earlier| &earlier.reading);
        let skipped_then = then.and_then(|then| then.tests_skipped.or(then.tests_run.map(|_| 0)));
        let skipped = now.tests_skipped.zip(skipped_then).map_or(0, |(now, then)| now.saturating_sub(then));
        let written = now.snapshots_written.unwrap_or(0) as usize;

        let parts = [
            (skipped > 0).then(|| format!("{skipped} newly skipped")),
            (written > 0).then(|| format!("{} rewritten", crate::excerpt::count(written, "snapshot"))),
        ];
        let caveats = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        (self.run.verdict() == Verdict::Passed && !caveats.is_empty()).then_some(caveats)
    }
}
