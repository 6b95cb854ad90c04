//! Which checks have passed in a working tree, and have not failed since.

use anyhow::Result;

use super::Rerun;
use crate::memory::Failure;
use crate::memory::model::Run;
use crate::project::Project;
use crate::store::{Db, ProjectId, Record, Select, Seq};
use crate::verdict::Verdict;

/// This many of the checks that have run last are looked at, in all working trees together.
const CHECKS: usize = 60;

/// Gives the last run of each such check from `since` on with its caveats, the latest first. A pass is left out while a part of its
/// check, or another check of its line, is among the `failures`, and once a later pass has run all of it too, unless
/// that one would hide what lessens its worth.
pub fn passing(
    db: &Db,
    project: ProjectId,
    checkout: &Project,
    since: Seq,
    failures: &[Record<Failure>],
) -> Result<Vec<(Record<Run>, Option<String>)>> {
    let (mut passes, mut covered) = (Vec::new(), Vec::new());
    for run in db.select::<Run>(Select::Open(project), CHECKS)? {
        let Run { workspace, head, reading, .. } = &run.body;
        if run.seq < since || run.body.verdict() != Verdict::Passed || checkout.root != *workspace {
            continue;
        }
        let subjects = run.body.subjects();
        let has_failed = failures.iter().any(|failure| {
            (failure.seq >= run.seq || failure.body.is_missed_by(&run.body.reading))
                && !failure.body.head.is_apart_from(head)
                && (run.body.trace == Some(failure.body.trace) || failure.body.is_covered_by(&subjects))
        });
        let may_have_caveats =
            reading.tests_skipped.into_iter().chain(reading.snapshots_written).any(|count| count > 0);
        let caveats = if may_have_caveats { Rerun::of(db, &run)?.caveats() } else { None };
        let is_repeat = caveats.is_none() && subjects.iter().all(|subject| subject.is_covered_by(&covered));
        if !has_failed && !is_repeat {
            covered.extend(subjects);
            passes.push((run, caveats));
        }
    }
    Ok(passes)
}
