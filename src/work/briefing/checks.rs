//! What fails, what has passed, and whether that still holds.

use anyhow::Result;

use super::draft::{Draft, Section};
use super::history::History;
use crate::export::markdown::code;
use crate::faults::OrLog;
use crate::memory::Failure;
use crate::memory::model::{Run, Trace};
use crate::store::{Id, Record};
use crate::work::baseline::Against;
use crate::work::runs::Holds;
use crate::work::{TaskView, Work};
use crate::{clock, excerpt};

/// Sorts what is left of a failure by what is known of the base, if some of it was already failing there.
fn against_base(work: &Work, failure: &Failure) -> Result<Option<Against>> {
    let runs = work.memory.store.read(|db| {
        let trace: Option<Record<Trace>> = db.get(failure.trace.number)?;
        trace.map_or(Ok(Vec::new()), |trace| Run::of_trace(db, &trace))
    })?;
    for mut run in runs {
        let errors = &mut run.body.reading.diagnostics;
        errors.retain(|error| failure.diagnostics.iter().any(|open| open.is_same_as(error)));
        if !errors.is_empty() {
            return Ok(work.against_base(&run)?.filter(|against| !against.already_failing.is_empty()));
        }
    }
    Ok(None)
}

pub fn add_failures(lines: &mut Draft, history: &History, work: &Work) {
    for Record { at, body: failure, .. } in &history.failures {
        let Failure { exit, trace, error, workspace, directory, head, .. } = failure;
        let branch = head
            .branch
            .as_ref()
            .filter(|_| head.is_apart_from(&history.head))
            .map(|branch| format!(", on {branch}"));
        let place = history.elsewhere(directory.as_ref().unwrap_or(workspace)) + &branch.unwrap_or_default();
        let error = if error.is_empty() { String::new() } else { format!(": {}", error.join(" | ")) };
        let is_here = *workspace == history.here && !head.is_apart_from(&history.head);
        let against = is_here.then(|| against_base(work, failure).or_log("asking what was failing"));
        let against = against.flatten().flatten().map(|against| format!("; {against}")).unwrap_or_default();
        let command = code(&excerpt::line(&failure.name(), 100));
        let ending = exit.filter(|exit| *exit != 0).map_or("failed".into(), |exit| format!("exit {exit}"));
        lines.add(
            Section::Failures,
            format!("{command} {ending} [{trace}, {}{place}]{error}{against}", clock::age(*at)),
        );
    }
}

/// Adds the checks that have passed outside the task's steps. `holds` has the answer for each of the history's passes.
pub fn add_passes(lines: &mut Draft, history: &History, task: Option<&TaskView>, holds: Vec<Holds>) {
    let steps = task.iter().flat_map(|view| &view.task.body.steps);
    let shown: Vec<Id> = steps.filter_map(|step| step.verification.as_ref()?.trace).collect();

    for ((run, caveats), holds) in history.passes.iter().zip(holds) {
        let Some(trace) = run.body.trace.filter(|trace| !shown.contains(trace) || caveats.is_some()) else {
            continue;
        };
        let place = history.elsewhere(&run.body.folder().to_string_lossy());
        let caveats = caveats.as_ref().map(|caveats| format!(", with {caveats}")).unwrap_or_default();
        let line =
            format!("{} passed{caveats} [{trace}, {}{place}]", code(&run.body.name()), clock::age(run.at));
        match holds {
            Holds::Yes => lines.add(Section::Verified, line),
            Holds::Stale(changed) => lines.add(
                Section::Stale,
                format!("{line}; changed since: {}", excerpt::line(&changed.join(", "), 200)),
            ),
            Holds::Unknown(reason) => {
                lines.add(Section::Stale, format!("{line}; what has changed since is unknown: {reason}"))
            }
        }
    }
}
