//! One step of a job adds a session's next traces to its episodes, observations and summary.

use anyhow::Result;

use super::episode::OpenEpisode;
use super::{agenda, checks, keep_latest, talk};
use crate::digest;
use crate::memory::model::{EventType, Summary, Trace};
use crate::memory::repair;
use crate::store::{Conversation, ConversationKey, Db, Place, Record, Select};

/// Traces to a step of a job.
const STEP: usize = 1000;

/// Takes the next step of a job, and returns how many traces it took in.
pub fn take(db: &Db, key: ConversationKey) -> Result<usize> {
    let conversation = db.conversation(key)?;
    let after = Select::ConversationAfter(key, conversation.derived);
    let traces = db.select_where(after, STEP, |trace: &Record<Trace>| !trace.body.is_taken_back)?;
    if let Some(last) = traces.last() {
        add_episodes_and_checks(db, &conversation, &traces)?;
        super::recipes::add(db, &conversation.workspace, &traces)?;
        add_summary(db, &conversation, &traces, last.place())?;
    }

    let derived = traces.last().map_or(conversation.derived, |last| last.id.number);
    db.advance_job(key, derived, traces.len() < STEP)?;
    Ok(traces.len())
}

fn add_episodes_and_checks(db: &Db, conversation: &Conversation, traces: &[Record<Trace>]) -> Result<()> {
    let mut open = db.newest(Select::Conversation(conversation.key))?.map(OpenEpisode::of_stored);
    for trace in traces {
        if let Some(observation) = checks::observe(trace)
            && db.by_global_id(trace.project, &checks::global_id(trace))?.is_none()
        {
            db.insert(checks::global_id(trace), trace.place(), observation)?;
        }

        let event = trace.body.event_type;
        let begins = event == EventType::UserPrompt || (open.is_none() && event == EventType::ToolUse);
        if begins && let Some(last) = open.replace(OpenEpisode::begun_by(trace)) {
            add_episode(db, last, Some(trace.at))?;
        }
        if let Some(open) = &mut open {
            open.add(trace);
        }
    }
    open.map_or(Ok(()), |open| add_episode(db, open, conversation.ended_at))
}

fn add_episode(db: &Db, mut open: OpenEpisode, over: Option<i64>) -> Result<()> {
    open.conclude(over);
    let changed = open.changed_files();
    let OpenEpisode { place, episode, stored } = open;
    let global_id = stored.as_ref().map_or_else(digest::ordered_uuid, |record| record.global_id.clone());
    let files_id = digest::within(&global_id, ["files", &global_id]);

    let mut stored_files = None;
    match stored {
        Some(record) => {
            stored_files = db.by_global_id(record.project, &files_id)?;
            db.update(&mut record.revised(episode, place))?;
        }
        None => drop(db.insert(global_id, place, episode)?),
    }
    match (changed, stored_files) {
        (Some(changed), Some(id)) => db.update(&mut Record::revised(db.require(id)?, changed, place))?,
        (Some(changed), None) => drop(db.insert(files_id, place, changed)?),
        (None, _) => {}
    }
    Ok(())
}

/// `place` is that of the last trace.
fn add_summary(db: &Db, conversation: &Conversation, traces: &[Record<Trace>], place: Place) -> Result<()> {
    let stored: Option<Record<Summary>> = db.newest(Select::Conversation(conversation.key))?;
    let mut summary = stored.as_ref().map(|record| record.body.clone()).unwrap_or_default();
    repair::date_summary(
        &mut summary,
        conversation.started_at,
        stored.as_ref().map_or(place.seq, |record| record.seq),
    );
    for trace in traces {
        for file in &trace.body.files_modified {
            keep_latest(&mut summary.files_modified, file, 40);
        }
        talk::summarize(&mut summary, trace);
        checks::summarize(&mut summary, &trace.body);
    }
    agenda::follow(db, conversation.key, &mut summary.agenda, traces)?;

    match stored {
        Some(record) => {
            let last = if record.seq > place.seq { record.place() } else { place };
            db.update(&mut record.revised(summary, last))?;
        }
        None if summary.text().is_empty() && summary.agenda == Default::default() => {}
        None => drop(db.insert(digest::ordered_uuid(), place, summary)?),
    }
    Ok(())
}
