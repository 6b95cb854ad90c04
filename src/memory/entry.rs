//! Any of the five kinds of record that search covers.

use anyhow::{Context, Result};
use serde::Serialize;

use super::model::{Episode, EventType, Memo, Observation, Standing, Status, Summary, Trace};
use crate::store::{Db, Id, Kind, Place, Record};

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Entry {
    Memory(Record<Memo>),
    Observation(Record<Observation>),
    Trace(Record<Trace>),
    Summary(Record<Summary>),
    Episode(Record<Episode>),
}

/// Evaluates `$value` with `$record` as whichever record an entry holds.
macro_rules! any {
    ($entry:expr, $record:ident => $value:expr) => {
        match $entry {
            Entry::Memory($record) => $value,
            Entry::Observation($record) => $value,
            Entry::Trace($record) => $value,
            Entry::Summary($record) => $value,
            Entry::Episode($record) => $value,
        }
    };
}

impl Entry {
    pub fn load(db: &Db, id: Id) -> Result<Option<Self>> {
        Ok(match id.kind {
            Kind::Memory => db.get(id.number)?.map(Self::Memory),
            Kind::Observation => db.get(id.number)?.map(Self::Observation),
            Kind::Trace => db.get(id.number)?.map(Self::Trace),
            Kind::Summary => db.get(id.number)?.map(Self::Summary),
            Kind::Episode => db.get(id.number)?.map(Self::Episode),
            _ => None,
        })
    }

    pub fn require(db: &Db, id: Id) -> Result<Self> {
        Self::load(db, id)?.with_context(|| format!("{id} does not exist"))
    }

    pub fn id(&self) -> Id {
        any!(self, record => record.id)
    }

    pub fn place(&self) -> Place {
        any!(self, record => record.place())
    }

    pub fn into_memo(self) -> Option<Record<Memo>> {
        if let Self::Memory(record) = self { Some(record) } else { None }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Memory(record) => record.body.full_text(),
            Self::Observation(Record { body, .. }) => {
                format!("{}\n{}", body.title, body.description).trim_end().into()
            }
            Self::Trace(record) => record.body.text(),
            Self::Summary(record) => record.body.text(),
            Self::Episode(Record { body, .. }) => [&body.task, &body.commands.join("; "), &body.answer]
                .into_iter()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }

    pub fn files(&self) -> Vec<String> {
        match self {
            Self::Memory(record) => record.body.files.clone(),
            Self::Observation(record) => record.body.files_modified.clone(),
            Self::Trace(record) => record.body.files().cloned().collect(),
            Self::Summary(record) => record.body.files_modified.clone(),
            Self::Episode(record) => record.body.files_modified.clone(),
        }
    }

    /// The records that it rests on.
    pub fn sources(&self) -> &[Id] {
        match self {
            Self::Memory(record) => &record.body.evidence,
            Self::Observation(record) => &record.body.traces,
            Self::Episode(record) => &record.body.traces,
            Self::Trace(_) | Self::Summary(_) => &[],
        }
    }

    pub fn teammate(&self) -> Option<&str> {
        match self {
            Self::Memory(record) => record.body.teammate.as_deref(),
            Self::Observation(record) => record.body.teammate.as_deref(),
            _ => None,
        }
    }

    pub fn standing(&self) -> Standing {
        if let Self::Memory(record) = self { record.body.standing.clone() } else { Standing::default() }
    }

    /// What feedback and age make of a memory's score: Termyte's multiplier, from 0.75 to 1.25.
    pub(super) fn standing_factor(&self) -> f64 {
        let Self::Memory(Record { body: memo, .. }) = self else { return 1.0 };
        let Standing { importance, confidence, weight, uses, .. } = memo.standing;
        let trust = (importance - 0.5 + confidence - 0.5) * 0.1
            + f64::from(uses.min(5)) * 0.01
            + (weight * 4.0).clamp(-1.0, 1.0) * 0.2;
        (1.0 + trust + (memo.freshness() - 1.0) * 0.05).clamp(0.75, 1.25)
            * if memo.status == Status::Resolved { 0.7 } else { 1.0 }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Memory(Record { body, .. }) if body.status == Status::Open => body.kind.clone(),
            Self::Memory(Record { body, .. }) => format!("{}, {}", body.kind, body.status),

            Self::Observation(Record { body, .. }) if body.marked_wrong.is_some() => "marked wrong".into(),
            Self::Observation(record) => record.body.finding.to_string(),
            Self::Trace(Record { body: trace @ Trace { run: Some(run), .. }, .. }) => {
                let verdict = trace
                    .reading()
                    .and_then(|reading| reading.verdict())
                    .map(|verdict| format!(", verdict {verdict}"));
                let end = match run.exit {
                    Some(exit) => format!(", exit {exit}"),
                    None if run.has_failed => ", failed".into(),
                    None if run.is_unfinished => ", not finished".into(),
                    None => String::new(),
                };
                format!("command{end}{}", verdict.unwrap_or_default())
            }
            Self::Trace(record) => match record.body.event_type {
                EventType::UserPrompt => "prompt".into(),
                EventType::AssistantMessage => "reply".into(),
                EventType::Narration => "last words".into(),
                EventType::Correction => "correction".into(),
                EventType::Choice => "choice".into(),
                EventType::ToolUse => "tool call".into(),
                _ => "session event".into(),
            },
            Self::Summary(_) => "session".into(),
            Self::Episode(record) => record.body.status.to_string(),
        }
    }
}
