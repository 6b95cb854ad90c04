//! Sets aside the runs that were made while the work was in git's stash, since they say nothing of the work.

use std::path::Path;

use anyhow::Result;

use crate::memory::model::{EventType, Run, Trace};
use crate::project::Project;
use crate::store::{Db, Place, Select, Seq};

/// A stash that is further back than this many events has been left there.
const EVENTS: usize = 12;
const NOTHING_STASHED: &str = "No local changes to save";

pub fn set_aside(db: &Db, place: Place, workspace: &str, trace: &mut Trace, runs: &mut [Run]) -> Result<()> {
    let Some(ran) = trace.local_run().filter(|_| !runs.is_empty()) else { return Ok(()) };
    let leaves_stashed = |earlier: &Trace| match earlier.local_run() {
        Some(ran) if Project::of(&ran.cwd).root == Path::new(workspace) => {
            let has_worked = ran.exit.is_none_or(|exit| exit == 0) || ran.line().has_check();
            Some(ran.line().leaves_stashed()? && has_worked && !earlier.output().contains(NOTHING_STASHED))
        }
        Some(_) => None,
        None => (earlier.event_type == EventType::UserPrompt || !earlier.files_modified.is_empty())
            .then_some(false),
    };
    let is_stashed = match ran.line().stashed_at_checks().min() {
        Some(is_stashed) => is_stashed && !trace.output().contains(NOTHING_STASHED),
        None => {
            let earlier =
                db.select::<Trace>(Select::Range(place.project, Seq::default(), place.seq), EVENTS)?;
            earlier.iter().find_map(|earlier| leaves_stashed(&earlier.body)) == Some(true)
        }
    };
    if is_stashed {
        let of_line = trace.run.as_mut().and_then(|ran| ran.reading.as_mut());
        runs.iter_mut()
            .map(|run| &mut run.reading)
            .chain(of_line)
            .for_each(|reading| reading.is_aside = true);
    }
    Ok(())
}
