//! The handoff note and the checkpoint, which belong to the working tree that they were saved in.

use super::draft::{Draft, Section};
use super::history::History;
use crate::home::Home;
use crate::project::Project;
use crate::store::Record;
use crate::work::task::home::is_other_worktree;
use crate::work::{Checkpoint, Drift, TaskView};
use crate::{clock, excerpt};

/// Adds the note of the latest handoff, unless that was for another task or for another working tree than `tree`.
pub fn add_handoff_note(lines: &mut Draft, history: &History, task: Option<&TaskView>, tree: &Project) {
    let is_for_this = |saved: &&Record<Checkpoint>| match saved.body.task {
        Some(id) => task.is_some_and(|view| view.task.id == id),
        None => !is_other_worktree(&saved.body.workspace, tree),
    };
    let is_orphan = |saved: &&Record<Checkpoint>| saved.body.task.is_none() && !is_of(&saved.body, tree);
    let latest = history.handoffs.iter().filter(is_for_this).min_by_key(is_orphan);
    let Some(Record { at, body, .. }) = latest else { return };
    if let Some(note) = body.note.as_ref().and_then(|note| note.strip_prefix(&body.title)?.strip_prefix(": "))
    {
        let place = history.worktree(&body.workspace);
        lines.add(Section::Note, format!("{note} [{}, {}{place}]", body.author.agent, clock::age(*at)));
    }
}

/// Names a checkpoint, and says what has changed since if it was taken in `tree`.
pub fn add_checkpoint(
    lines: &mut Draft,
    history: &History,
    Record { id, at, body, .. }: &Record<Checkpoint>,
    tree: &Project,
    home: &Home,
) {
    let drift = (is_of(body, tree) && tree.root.exists()).then(|| match Drift::of(body, tree, home) {
        Ok(drift) => drift.lines(body),
        Err(error) => vec![format!("Drift is unknown: {error}")],
    });
    let note =
        excerpt::line(body.note.as_ref().unwrap_or(&body.title), if body.is_handoff() { 80 } else { 600 });
    let unchanged =
        if drift.as_ref().is_some_and(Vec::is_empty) { "; nothing has changed since" } else { "" };
    let place = history.worktree(&body.workspace);
    lines.add(
        Section::Drift,
        format!("{id} by {}, {}{place}: {note}{unchanged}", body.author.agent, clock::age(*at)),
    );
    for line in drift.into_iter().flatten() {
        lines.add(Section::Drift, line);
    }
}

/// A checkpoint that names no working tree counts as that of any.
fn is_of(checkpoint: &Checkpoint, tree: &Project) -> bool {
    checkpoint.workspace == tree.root || !checkpoint.workspace.is_absolute()
}
