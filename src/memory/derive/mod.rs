//! Episodes, observations and summaries, derived from traces by rule. Nothing here becomes a memory.

mod again;
mod between;
mod checks;
mod delete;
mod diff;
mod failure;
mod fixes;
mod hint;
mod late;
mod talk;
mod witness;

use std::time::Instant;

use anyhow::Result;
pub use delete::delete_traces;
pub use failure::Failure;
pub use fixes::FollowUp;
pub(super) use fixes::follow;
pub use hint::Hint;
pub(super) use late::complete;

use super::Memory;
use super::model::{Episode, EventType, Finding, Observation, Outcome, Summary, Trace};
use crate::store::{ConversationKey, Db, Place, Record, Select};
use crate::verdict::Verdict;
use crate::{digest, excerpt};

/// Traces to a step of a job.
const BATCH: usize = 1000;
/// Traces to a transaction: commits are dear, and other writers wait for them.
const TRANSACTION: usize = 8 * BATCH;

/// Moves `item` to the end of a list that keeps its latest `most`.
fn keep_latest(list: &mut Vec<String>, item: &str, most: usize) {
    list.retain(|old| old != item);
    list.push(item.into());
    list.drain(..list.len().saturating_sub(most));
}

impl Memory {
    /// Works through the job table until it is empty or the time is up.
    pub fn derive(&self, until: Instant) -> Result<()> {
        while self.store.read(|db| db.next_job())?.is_some() {
            let mut current = None;
            let worked = self.store.write_by(until, |db| {
                let mut traces = 0;
                while traces < TRANSACTION
                    && (traces == 0 || Instant::now() < until)
                    && let Some(conversation) = db.next_job()?
                {
                    traces += derive_conversation(db, *current.insert(conversation))? + 1;
                }
                Ok(())
            });

            match (worked, current) {
                (Err(error), Some(conversation)) => {
                    self.store.write(|db| db.fail_job(conversation, &format!("{error:#}")))?
                }
                (worked, _) => worked?,
            }
            if Instant::now() > until {
                break;
            }
        }
        self.derive_again(until)
    }
}

/// Returns how many traces it took in.
fn derive_conversation(db: &Db, key: ConversationKey) -> Result<usize> {
    let conversation = db.conversation(key)?;
    let traces: Vec<Record<Trace>> =
        db.select(Select::ConversationAfter(key, conversation.derived), BATCH)?;
    let stored: Option<Record<Summary>> = db.newest(Select::Conversation(key))?;
    let mut summary = stored.as_ref().map(|record| record.body.clone()).unwrap_or_default();
    talk::date(&mut summary, conversation.started_at, stored.as_ref().map_or(0, |record| record.at));
    let mut open = db.newest(Select::Conversation(key))?.map(|record: Record<Episode>| OpenEpisode {
        place: record.place(),
        episode: record.body.clone(),
        stored: Some(record),
    });

    for trace in &traces {
        summarize(&mut summary, trace);
        if let Some(observation) = checks::observe(trace) {
            db.insert(checks::global_id(trace), trace.place(), observation)?;
        }

        let prompted = trace.body.event_type == EventType::UserPrompt;
        if prompted || (open.is_none() && trace.body.event_type == EventType::ToolUse) {
            let task = excerpt::line(&trace.body.text(), 300);
            let next = OpenEpisode {
                place: trace.place(),
                episode: Episode { task, ..Episode::default() },
                stored: None,
            };
            if let Some(last) = open.replace(next) {
                last.save(db, Some(trace.at))?;
            }
        }
        if let Some(open) = &mut open {
            open.add(trace);
        }
    }

    if let Some(last) = traces.last() {
        if let Some(open) = open {
            open.save(db, conversation.ended_at)?;
        }
        match stored {
            Some(record @ Record { at, .. }) => db.update(&mut record.revised(summary, at.max(last.at)))?,
            None if summary.text().is_empty() => {}
            None => drop(db.insert(digest::ordered_uuid(), last.place(), summary)?),
        }
    }

    db.advance_job(
        key,
        traces.last().map_or(conversation.derived, |last| last.id.number),
        traces.len() < BATCH,
    )?;
    Ok(traces.len())
}

/// The latest episode of a session.
struct OpenEpisode {
    place: Place,
    episode: Episode,
    stored: Option<Record<Episode>>,
}

impl OpenEpisode {
    fn add(&mut self, trace: &Record<Trace>) {
        let episode = &mut self.episode;
        if episode.traces.len() == 20 {
            episode.traces.remove(1);
        }
        episode.traces.push(trace.id);
        for file in &trace.body.files_modified {
            keep_latest(&mut episode.files_modified, file, 50);
        }

        if let Some((run, reading)) = trace.body.local_reading() {
            keep_latest(&mut episode.commands, &excerpt::line(&run.command, 120), 10);
            episode.last_exit = match reading.outcome {
                Verdict::Passed => Some(0),
                Verdict::Failed => run.exit.filter(|exit| *exit != 0).or(Some(1)),
                Verdict::Unknown => episode.last_exit.filter(|_| !reading.is_check),
            };
        }

        if let Some(reply) = trace
            .body
            .final_response
            .as_ref()
            .filter(|_| trace.body.event_type == EventType::AssistantMessage)
        {
            episode.answer = excerpt::line(reply, 300);
            episode.ended_at = Some(trace.at);
        } else if trace.body.event_type == EventType::ToolUse {
            episode.ended_at = None;
        }
    }

    /// `over` is when the next prompt came, or the session ended.
    fn save(self, db: &Db, over: Option<i64>) -> Result<()> {
        let mut episode = self.episode;
        episode.status = match (episode.ended_at.or(over), episode.last_exit) {
            (None, _) => Outcome::Active,
            (_, Some(0)) => Outcome::Succeeded,
            (_, Some(_)) => Outcome::Failed,
            (_, None) if episode.answer.is_empty() => Outcome::Abandoned,
            (_, None) => Outcome::Unknown,
        };
        episode.ended_at = episode.ended_at.or(over);

        let files = episode.files_modified.clone();
        let traces = episode.traces.clone();
        let task = excerpt::line(&episode.task, 80);
        let record = match self.stored {
            Some(record) => {
                let mut record = Record::revised(record, episode, self.place.at);
                db.update(&mut record).map(|()| record)?
            }
            None => db.insert(digest::ordered_uuid(), self.place, episode)?,
        };
        if files.is_empty() {
            return Ok(());
        }

        let title = format!("Changed {} for: {task}", excerpt::count(files.len(), "file"));
        let global_id = digest::within(&record.global_id, ["files", &record.global_id]);
        let changed = Observation {
            finding: Finding::FilesChanged,
            title,
            description: files.join(", "),
            files_modified: files,
            traces,
            ..Observation::default()
        };
        match db.by_global_id(record.project, &global_id)? {
            Some(id) => db.update(&mut Record::revised(db.require(id)?, changed, self.place.at)),
            None => db.insert(global_id, self.place, changed).map(drop),
        }
    }
}

fn summarize(summary: &mut Summary, trace: &Record<Trace>) {
    for file in &trace.body.files_modified {
        keep_latest(&mut summary.files_modified, file, 40);
    }
    talk::summarize(summary, trace);
    checks::summarize(summary, &trace.body);
}
