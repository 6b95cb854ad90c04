//! What fails, what has passed, and whether that still holds.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::draft::{Draft, Section};
use super::history::History;
use crate::export::markdown::code;
use crate::memory::Failure;
use crate::memory::model::Run;
use crate::project::{Project, TreeState, changed_at};
use crate::store::{Id, Record};
use crate::work::TaskView;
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

/// Checks that passed outside the task's steps. No tree was stored with them, so file times show what changed.
pub fn add_passes(
    lines: &mut Draft,
    history: &History,
    task: Option<&TaskView>,
    touched: &[String],
    checkout: &Project,
) {
    let steps = task.iter().flat_map(|view| &view.task.body.steps);
    let shown: Vec<Id> = steps.filter_map(|step| step.verification.as_ref()?.trace).collect();
    // An edit may have been undone, which git does not show.
    let tracked =
        LazyCell::new(|| if checkout.is_large() { Ok(Vec::new()) } else { checkout.tracked_files() });

    for (run, caveats) in &history.passes {
        let Some(trace) = run.body.trace.filter(|trace| !shown.contains(trace) || caveats.is_some()) else {
            continue;
        };
        let place = history.elsewhere(&run.body.folder().to_string_lossy());
        let caveats = caveats.as_ref().map(|caveats| format!(", with {caveats}")).unwrap_or_default();
        let line =
            format!("{} passed{caveats} [{trace}, {}{place}]", code(&run.body.name()), clock::age(run.at));
        let changed = match history.before_setback.contains(&run.id) {
            true => Err(anyhow!("the clock has been set back")),
            false => changed_since(run, touched, &tracked, checkout),
        };
        match changed {
            Ok(changed) if changed.is_empty() => lines.add(Section::Verified, line),
            Ok(changed) => lines.add(
                Section::Stale,
                format!("{line}; changed since: {}", excerpt::line(&changed.join(", "), 200)),
            ),
            Err(error) => {
                lines.add(Section::Stale, format!("{line}; what has changed since is unknown: {error}"))
            }
        }
    }
}

/// Among the `touched` files, and those that a commit, a pull or a switch of branch has brought.
fn changed_since(
    pass: &Record<Run>,
    touched: &[String],
    tracked: &Result<Vec<String>>,
    checkout: &Project,
) -> Result<Vec<String>> {
    checkout.status()?;
    let committed = match pass.body.head.commit.clone() {
        Some(then) => {
            checkout.changes(&TreeState::at_commit(Some(then)), &TreeState::at_commit(checkout.commit()))
        }
        None if checkout.commit().is_some() => checkout.committed_since(pass.at)?,
        None => checkout.walk(usize::MAX, 2000).iter().map(|path| path.to_string_lossy().into()).collect(),
    };
    let tracked = tracked.as_ref().map_err(|error| anyhow!("{error}"))?;
    let files: BTreeSet<&String> = touched.iter().chain(&committed).chain(tracked).collect();
    Ok(files.into_iter().filter(|file| changed_at(&checkout.root.join(file)) > pass.at).cloned().collect())
}
