//! The work that goes on in the project's other working trees, which gets one line for each of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::draft::{Draft, Section};
use super::history::History;
use crate::project::Project;
use crate::store::Record;
use crate::work::task::home::TaskHome;
use crate::work::{Task, TaskView};
use crate::{clock, excerpt};

/// Adds those lines, and gives back the tasks that are no other working tree's.
pub fn add_other_worktrees(
    lines: &mut Draft,
    history: &History,
    mut active: Vec<Record<Task>>,
    shown: Option<&TaskView>,
    checkout: &Project,
) -> Vec<Record<Task>> {
    let mut trees: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    active.retain(|task| {
        let TaskHome::Other(root) = task.body.home(checkout) else { return true };
        if shown.is_none_or(|shown| shown.task.id != task.id) {
            let latest = format!("the task {} [{}]", excerpt::line(&task.body.title, 80), task.id);
            trees.entry(root).or_insert_with(|| vec![latest]);
        }
        false
    });
    for (session, Record { id, body: summary, .. }) in &history.neighbours {
        let Some(prompt) = summary.asked.first() else { continue };
        trees.entry(session.last_workspace.clone().into()).or_default().push(format!(
            "asked{}: {} [{id}, {}, {}]",
            history.open_state(session, summary),
            excerpt::line(prompt, 100),
            session.agent,
            clock::age(session.active_at)
        ));
    }
    for (root, work) in trees {
        lines.add(Section::Worktrees, format!("In the worktree {}: {}", root.display(), work.join("; ")));
    }
    active
}
