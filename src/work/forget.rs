//! Deleting a memory for good. It is here because handoffs quote memories.

use anyhow::Result;

use super::{Handoff, Work};
use crate::memory::model::Note;
use crate::store::{Id, Kind, Record, Select};

impl Work<'_> {
    /// Deletes a memory, the lines of stored handoffs that quote it, and every old copy in the files.
    pub fn forget(&self, reference: &str) -> Result<Id> {
        let id = self.memory.write_record(reference, Kind::Memory, |db, id| {
            let project = db.require::<Note>(id)?.project;
            let mention = format!("[{id}]");
            let quotes = |handoff: &Record<Handoff>| handoff.body.briefing.contains(&mention);
            for mut handoff in db.select_where(Select::All(project), usize::MAX, quotes)? {
                let kept: Vec<&str> =
                    handoff.body.briefing.lines().filter(|line| !line.contains(&mention)).collect();
                handoff.body.briefing = kept.join("\n");
                db.update(&mut handoff)?;
            }
            db.delete(id)?;
            Ok(id)
        })?;
        self.memory.store.scrub()?;
        Ok(id)
    }
}
