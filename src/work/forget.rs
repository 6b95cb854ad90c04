//! Deleting a memory or a trace for good. It is here because handoffs quote both.

use anyhow::{Result, bail};
use serde::Serialize;

use super::Work;
use crate::excerpt;
use crate::memory::model::{Note, Trace};
use crate::memory::{Scope, Search, delete_traces};
use crate::recording::SessionId;
use crate::store::{Db, Id, Kind, Record};

/// How many records with the same words are named.
const NAMED: usize = 8;

#[derive(Serialize)]
pub struct Forgotten {
    pub id: Id,
    /// Always true.
    pub forgotten: bool,
    /// The memories that it had replaced, which have gone with it.
    pub earlier: Vec<Id>,
    /// The records that are closest to its words, among those that have some of them.
    pub remaining: Vec<Id>,
    /// Of a command: the recording that it is still in.
    pub recording: Option<SessionId>,
}

impl Work<'_> {
    /// Deletes it, the lines of stored handoffs that quote it, and every old copy in the files.
    pub fn forget(&self, reference: &str) -> Result<Forgotten> {
        let (mut forgotten, project, text) = self.memory.write_record(reference, Kind::Memory, |db, id| {
            let forgotten = Forgotten { id, forgotten: true, earlier: Vec::new(), remaining: Vec::new(), recording: None };
            db.want_scrub()?;
            match id.kind {
                Kind::Memory => {
                    let record: Record<Note> = db.require(id)?;
                    let earlier = delete_versions(db, &record)?;
                    Ok((Forgotten { earlier, ..forgotten }, record.project, record.body.full_text()))
                }
                Kind::Trace => {
                    let record: Record<Trace> = db.require(id)?;
                    let (project, text) = (record.project, record.body.text());
                    let recording = record.body.run.as_ref().and_then(|run| Some(run.recording.as_ref()?.session.clone()));
                    delete_traces(db, vec![record], "something forgotten")?;
                    Ok((Forgotten { recording, ..forgotten }, project, text))
                }
                _ => bail!("only a memory or a trace can be forgotten; `termkeep purge` masks a text in {id} and everywhere else"),
            }
        })?;
        self.memory.store.scrub()?;

        let query = excerpt::line(&text, 400);
        let hits = self.memory.search(&Search {
            query: &query,
            scope: Scope::Project(project),
            limit: NAMED,
            ..Search::default()
        })?;
        forgotten.remaining = hits.iter().map(|hit| hit.entry.id()).collect();
        Ok(forgotten)
    }
}

/// Gives the earlier ones.
fn delete_versions(db: &Db, latest: &Record<Note>) -> Result<Vec<Id>> {
    let (mut gone, mut due) = (Vec::new(), vec![latest.id]);
    while let Some(id) = due.pop() {
        if let Some(version) = db.get::<Note>(id.number)? {
            db.delete(id)?;
            due.extend(version.body.supersedes);
            gone.push(id);
        }
    }
    if let Some(mut later) =
        latest.body.superseded_by.map(|id| db.get::<Note>(id.number)).transpose()?.flatten()
    {
        later.body.supersedes.retain(|id| !gone.contains(id));
        db.update(&mut later)?;
    }
    db.unquote_in_handoffs(latest.project, &gone)?;
    Ok(gone.split_off(1))
}
