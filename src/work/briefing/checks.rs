//! What fails, what has passed, and whether that still holds.

use super::draft::{Draft, Section};
use super::history::History;
use crate::export::markdown::code;
use crate::memory::Failure;
use crate::store::{Id, Record};
use crate::work::TaskView;
use crate::work::runs::Holds;
use crate::{clock, excerpt};

pub fn add_failures(lines: &mut Draft, history: &History) {
    for Record { at, body: failure, .. } in &history.failures {
        let Failure { exit, trace, error, workspace, directory, head, .. } = failure;
        let branch = head
            .branch
            .as_ref()
            .filter(|_| head.is_apart_from(&history.head))
            .map(|branch| format!(", on {branch}"));
        let place = history.elsewhere(directory.as_ref().unwrap_or(workspace)) + &branch.unwrap_or_default();
        let error = if error.is_empty() { String::new() } else { format!(": {}", error.join(" | ")) };
        let command = code(&excerpt::line(&failure.name(), 100));
        let ending = exit.filter(|exit| *exit != 0).map_or("failed".into(), |exit| format!("exit {exit}"));
        lines.add(
            Section::Failures,
            format!("{command} {ending} [{trace}, {}{place}]{error}", clock::age(*at)),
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
