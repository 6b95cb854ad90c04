//! Finds what tasks and handoffs say. They are few, so they are read through and need no index.

use anyhow::Result;

use super::{Handoff, Task, Work};
use crate::memory::{Item, Query, Scope};
use crate::period::Period;
use crate::store::{Record, Select};

impl Work<'_> {
    /// Those that have most of the question's words, the latest first.
    pub fn notes_on(&self, question: &str, scope: Scope, period: Period, limit: usize) -> Result<Vec<Item>> {
        let (query, own) = (Query::parse(question), self.memory.project()?);
        let mut found = Vec::new();
        let mut offer = |id, label: String, at: i64, by: &str, text: String| {
            if period.holds(at) && query.is_close_to(&text) {
                found.push(Item::plain(id, label, at, by, &text, question));
            }
        };
        self.memory.store.read(|db| {
            for project in scope.projects(db, own)? {
                for Record { id, at, body: task, .. } in
                    db.select::<Task>(Select::All(project), usize::MAX)?
                {
                    let goal = [task.title.as_str(), &task.objective].join(if task.objective.is_empty() {
                        ""
                    } else {
                        ": "
                    });
                    offer(id, format!("task, {}", task.status), at, "", goal);
                    for note in task.notes {
                        offer(id, format!("{} of a task", note.kind), note.at, &note.agent, note.text);
                    }
                }
                for Record { id, at, body: handoff, .. } in
                    db.select::<Handoff>(Select::All(project), usize::MAX)?
                {
                    offer(id, "handoff".into(), at, &handoff.from, handoff.note.unwrap_or_default());
                }
            }
            Ok(())
        })?;
        found.sort_by_key(|item| std::cmp::Reverse(item.at));
        found.truncate(limit);
        Ok(found)
    }
}
