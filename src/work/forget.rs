//! Deleting a memory, a fix or a trace for good. It is here because handoffs quote them.

use anyhow::{Result, bail};
use serde::Serialize;

use super::Work;
use crate::excerpt;
use crate::memory::model::{Finding, Help, Memo, Observation, Trace};
use crate::memory::{Scope, Search, delete_traces};
use crate::observe;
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
    /// These records hold its text, or are closest to its words.
    pub remaining: Vec<Id>,
    /// Of a command: the recording that it is still in.
    pub recording: Option<SessionId>,
    /// It or an earlier version has been on the team's remote, whose history still holds it.
    pub was_shared: bool,
    /// These are the texts that have gone with it.
    #[serde(skip)]
    pub texts: Vec<String>,
}

impl Work<'_> {
    /// Deletes it, the lines of stored handoffs that quote it, and every old copy in the files. A memory has to pass the
    /// `check` within that write.
    pub fn forget(
        &self,
        reference: &str,
        check: impl FnOnce(&Record<Memo>) -> Result<()>,
    ) -> Result<Forgotten> {
        self.store_undos()?;
        self.store_help(std::time::Instant::now() + crate::memory::BUSY_TIMEOUT)?;
        let mut outputs = Vec::new();
        let (mut forgotten, project, text) = self.memory.write_record(reference, Kind::Memory, |db, id| {
            let forgotten = Forgotten { id, forgotten: true, earlier: Vec::new(), remaining: Vec::new(), recording: None, was_shared: false, texts: Vec::new() };
            db.want_scrub()?;
            match id.kind {
                Kind::Memory => {
                    let record: Record<Memo> = db.require(id)?;
                    check(&record)?;
                    Ok((delete_versions(db, &record, forgotten)?, record.project, record.body.full_text()))
                }
                Kind::Trace => {
                    let record: Record<Trace> = db.require(id)?;
                    let (project, text) = (record.project, record.body.text());
                    let recording = record.body.run.as_ref().and_then(|run| Some(run.recording.as_ref()?.session.clone()));
                    let Trace { user_prompt, final_response, run, .. } = record.body.clone();
                    outputs.extend(run.iter().flat_map(|run| &run.observed).filter_map(|check| check.output.clone()));
                    run.iter().try_for_each(|run| Self::forget_in_undos(db, project, id, &run.command))?;
                    let texts = [user_prompt, final_response, run.map(|run| run.command), Some(record.body.output())];
                    let texts = texts.into_iter().flatten().collect();
                    delete_traces(db, vec![record], "something forgotten")?;
                    db.recheck_shares()?;
                    Ok((Forgotten { recording, texts, ..forgotten }, project, text))
                }
                Kind::Observation if let record = db.require::<Observation>(id)? && record.body.finding == Finding::Fix => {
                    let was_shared = has_left(db, id)?;
                    db.delete(id)?;
                    db.unquote_in_handoffs(record.project, &[id])?;
                    Help::forget(db, record.project, &[id], &[])?;
                    let texts = vec![record.body.description.clone()];
                    Ok((Forgotten { was_shared, texts, ..forgotten }, record.project, record.body.description))
                }
                _ => bail!("only a memory, a fix or a trace can be forgotten; `termkeep purge` masks a text in {id} and everywhere else"),
            }
        })?;
        outputs.iter().try_for_each(|output| observe::remove(&self.memory.caller.home, output))?;
        self.memory.store.scrub()?;

        let query = excerpt::line(&text, 400);
        let hits = self.memory.search(&Search {
            query: &query,
            scope: Scope::Project(project),
            limit: NAMED,
            is_literal: true,
            ..Search::default()
        })?;
        let has_close = hits.iter().any(|hit| hit.is_close);
        let closest = hits.iter().filter(|hit| if has_close { hit.is_close } else { hit.is_related });
        forgotten.remaining = closest.map(|hit| hit.entry.id()).collect();
        Ok(forgotten)
    }
}

fn has_left(db: &Db, id: Id) -> Result<bool> {
    Ok(db.share_of(id)?.is_some_and(|share| share.agreed.revision > 0))
}

/// Deletes a memory with its earlier versions, and notes them in `forgotten`.
fn delete_versions(db: &Db, latest: &Record<Memo>, mut forgotten: Forgotten) -> Result<Forgotten> {
    let (mut gone, mut due) = (Vec::new(), vec![latest.id]);
    while let Some(id) = due.pop() {
        if let Some(version) = db.get::<Memo>(id.number)? {
            forgotten.was_shared |= has_left(db, id)?;
            forgotten.texts.extend(version.body.title.into_iter().chain([version.body.text]));
            db.delete(id)?;
            due.extend(version.body.supersedes);
            gone.push(id);
        }
    }

    if let Some(mut later) =
        latest.body.superseded_by.map(|id| db.get::<Memo>(id.number)).transpose()?.flatten()
    {
        later.body.supersedes.retain(|id| !gone.contains(id));
        db.update(&mut later)?;
    }
    db.unquote_in_handoffs(latest.project, &gone)?;
    Ok(Forgotten { earlier: gone.split_off(1), ..forgotten })
}
