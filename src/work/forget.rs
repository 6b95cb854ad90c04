//! Deleting a memory for good. It is here because handoffs quote memories.

use anyhow::Result;

use super::Work;
use crate::memory::model::Note;
use crate::store::{Id, Kind};

impl Work<'_> {
    /// Deletes a memory, the lines of stored handoffs that quote it, and every old copy in the files.
    pub fn forget(&self, reference: &str) -> Result<Id> {
        let id = self.memory.write_record(reference, Kind::Memory, |db, id| {
            let project = db.require::<Note>(id)?.project;
            db.unquote_in_handoffs(project, &[format!("[{id}]")])?;
            db.delete(id)?;
            Ok(id)
        })?;
        self.memory.store.scrub()?;
        Ok(id)
    }
}
