//! Finds what tasks and handoffs say. They are few, so they are read through and need no index.

use anyhow::Result;

use super::task::NOTE_PASSAGES;
use super::undo::Undo;
use super::{Checkpoint, Handoff, Task, Work};
use crate::memory::model::{Help, Memo, Observation, Recipes, Run, Summary, Trace, passages};
use crate::memory::{Failure, Item, MEANT, Query, Scope};
use crate::period::Period;
use crate::store::{Body, Db, Id, Kind, Record, Select};

/// Those of any record. It is here because this is the lowest module that knows every kind.
pub fn passages_of(db: &Db, id: Id) -> Result<Vec<String>> {
    fn of<T: Body>(db: &Db, id: Id) -> Result<Vec<String>> {
        Ok(db.get::<T>(id.number)?.map(|record| record.body.passages()).unwrap_or_default())
    }
    match id.kind {
        Kind::Memory => of::<Memo>(db, id),
        Kind::Observation => of::<Observation>(db, id),
        Kind::Trace => of::<Trace>(db, id),
        Kind::Summary => of::<Summary>(db, id),
        Kind::Task => of::<Task>(db, id),
        Kind::Handoff => of::<Handoff>(db, id),
        Kind::Episode
        | Kind::Checkpoint
        | Kind::Failure
        | Kind::Run
        | Kind::Undo
        | Kind::Recipes
        | Kind::Help => Ok(Vec::new()),
    }
}

impl Work<'_> {
    /// Gives a short form of a record of any kind.
    pub fn outline(&self, id: Id) -> Result<Item> {
        fn of<T: Body>(work: &Work, id: Id, text: fn(T) -> [String; 2]) -> Result<Item> {
            let record = work.memory.require::<T>(id)?;
            Ok(Item::plain(id, id.kind.to_string(), record.at, "", text(record.body).join("\n").trim(), ""))
        }
        match id.kind {
            Kind::Task => of(self, id, |task: Task| [task.goal(), String::new()]),
            Kind::Handoff => {
                of(self, id, |handoff: Handoff| [handoff.note.unwrap_or_default(), handoff.briefing])
            }
            Kind::Checkpoint => {
                of(self, id, |saved: Checkpoint| [saved.title, saved.changed_files.join(", ")])
            }
            Kind::Failure => of(self, id, |failure: Failure| [failure.name(), failure.error.join("\n")]),
            Kind::Run => of(self, id, |run: Run| {
                [format!("{}: {}", run.name(), run.verdict()), run.reading.gist.join("\n")]
            }),
            Kind::Undo => of(self, id, |undo: Undo| [undo.command, undo.files.join(", ")]),
            Kind::Help => of(self, id, |help: Help| [help.kind.to_string(), help.text]),
            Kind::Recipes => {
                of(self, id, |_: Recipes| ["The commands that work in this project".into(), String::new()])
            }
            Kind::Memory | Kind::Observation | Kind::Trace | Kind::Summary | Kind::Episode => {
                Ok(self.memory.whole(id)?.1)
            }
        }
    }

    /// Those that have most of the question's words, the latest first, and then those that are closest in meaning.
    pub fn notes_on(&self, question: &str, scope: Scope, period: Period, limit: usize) -> Result<Vec<Item>> {
        let (query, own) = (Query::parse(question), self.memory.project()?);
        let meaning = self.memory.meaning_of(question);
        let mut found = Vec::new();
        self.memory.store.read(|db| {
            let mut offer = |id, label: String, at: i64, by: &str, text: String| -> Result<()> {
                let mut closeness = if query.is_close_to(&text) { 1.0 } else { 0.0 };
                if let Some(meaning) = &meaning {
                    for passage in passages(&text, NOTE_PASSAGES) {
                        let vector = db.passage_vector(id, &passage)?;
                        closeness = vector.map_or(0.0, |vector| vector.cosine(meaning)).max(closeness);
                    }
                }
                if period.holds(at) && closeness >= MEANT {
                    found.push((closeness, Item::plain(id, label, at, by, &text, question)));
                }
                Ok(())
            };

            for project in scope.projects(db, own)? {
                for Record { id, at, body: task, .. } in
                    db.select::<Task>(Select::All(project), usize::MAX)?
                {
                    offer(id, format!("task, {}", task.status), at, "", task.goal())?;
                    for note in task.notes {
                        offer(id, format!("{} of a task", note.kind), note.at, &note.agent, note.text)?;
                    }
                }
                for Record { id, at, body: handoff, .. } in
                    db.select::<Handoff>(Select::All(project), usize::MAX)?
                {
                    offer(id, "handoff".into(), at, &handoff.from, handoff.note.unwrap_or_default())?;
                }
            }
            Ok(())
        })?;
        found.sort_by(|(a, first), (b, second)| b.total_cmp(a).then(second.at.cmp(&first.at)));
        Ok(found.into_iter().take(limit).map(|(_, item)| item).collect())
    }
}
