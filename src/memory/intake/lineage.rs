//! What only a whole transcript tells of a trace: that it is a copy, or that its turn was taken back.

use anyhow::Result;

use super::arrival::GlobalId;
use super::withdraw;
use crate::memory::model::Trace;
use crate::store::{Db, Id, Record};

/// A retraction says of one capture that its turn was taken back, or that it stands again.
pub struct Retraction {
    pub session: String,
    pub identity: String,
    pub fingerprint: Option<String>,
    pub is_taken_back: bool,
}

impl Retraction {
    /// The trace may be of the conversation that this one was copied from.
    pub fn apply(&self, db: &Db) -> Result<()> {
        let global_id = GlobalId::of(&self.session, &self.identity);
        let mut traces =
            Vec::from_iter(fingerprinted(db, self.fingerprint.as_deref())?.map(|trace| trace.id));
        for project in db.projects_of_conversation(&self.session)? {
            traces.extend(global_id.stored(db, project)?);
        }
        traces.dedup();
        traces
            .into_iter()
            .try_for_each(|id| withdraw::set_taken_back(db, db.require(id)?, self.is_taken_back))
    }
}

pub(super) fn fingerprinted(db: &Db, fingerprint: Option<&str>) -> Result<Option<Record<Trace>>> {
    let Some(fingerprint) = fingerprint else { return Ok(None) };
    db.fingerprinted(fingerprint)?.map_or(Ok(None), |number| db.get(number))
}

/// Of two conversations that both hold an event, the one with the trace `kept` is its only holder from here on.
pub(super) fn merge(db: &Db, kept: Id, copy: &Record<Trace>) -> Result<()> {
    let kept: Record<Trace> = db.require(kept)?;
    match copy.conversation.zip(kept.conversation).filter(|(copy, kept)| copy != kept) {
        Some((its, original)) => {
            db.note_copy(&db.conversation(its)?.name, original).and_then(|()| withdraw::delete_copy(db, copy))
        }
        None => Ok(()),
    }
}
