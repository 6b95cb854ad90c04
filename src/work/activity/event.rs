//! One trace as a line of the activity.

use serde::Serialize;

use super::conversation::Placement;
use crate::excerpt;
use crate::memory::Failure;
use crate::memory::model::{Finding, Moment, Observation, Trace, Wording};
use crate::store::{Id, Record};
use crate::verdict::{Cause, Verdict};

const TEXT_BYTES: usize = 600;

#[derive(Serialize)]
pub struct Event {
    trace: Id,
    at: i64,
    conversation: String,
    text: String,
    /// Those that it has changed.
    files: Vec<String>,
    #[serde(flatten)]
    what: What,
}

#[derive(Serialize)]
#[serde(tag = "what", rename_all = "snake_case")]
enum What {
    Asked,
    Said,
    CutOff,
    Changed,
    Ran(Box<Ran>),
}

#[derive(Serialize)]
struct Ran {
    verdict: Verdict,
    is_check: bool,
    exit: Option<i32>,
    is_unfinished: bool,
    by_person: bool,
    host: Option<String>,
    #[serde(flatten)]
    cause: Cause,
    terminal: Option<String>,
    recording: Option<Moment>,
    /// No pass has followed yet.
    is_open: bool,
    /// Of a failure: the pass that has followed.
    mended: Option<Mended>,
}

#[derive(Serialize)]
struct Mended {
    id: Id,
    at: i64,
    finding: Finding,
    commands: Vec<String>,
    files: Vec<String>,
}

/// Reading a file or searching is not.
pub fn is_worth_telling(trace: &Trace) -> bool {
    trace.run.is_some()
        || !trace.files_modified.is_empty()
        || trace.user_prompt.as_ref().or(trace.reply()).or(trace.cut_off.as_ref()).is_some()
}

impl Event {
    pub fn of(
        record: &Record<Trace>,
        placement: Placement,
        passes: &[Record<Observation>],
        failures: &[Record<Failure>],
    ) -> Option<Self> {
        let (id, trace) = (record.id, &record.body);
        let (what, text) = if let Some((run, reading)) = trace.run.as_ref().zip(trace.reading()) {
            let ran = Ran {
                verdict: reading.outcome,
                is_check: reading.is_check,
                exit: run.exit,
                is_unfinished: run.is_unfinished,
                by_person: trace.agent == crate::caller::Caller::WEB,
                host: run.host.clone(),
                cause: trace.cause(),
                terminal: placement.terminal,
                recording: run.recording.clone().filter(|_| placement.has_recording),
                is_open: failures.iter().any(|failure| failure.body.trace == id),
                mended: passes.iter().rfind(|pass| pass.body.traces.first() == Some(&id)).map(Mended::of),
            };
            (What::Ran(ran.into()), run.command.as_str())
        } else if !trace.files_modified.is_empty() {
            (What::Changed, "")
        } else {
            let said = [
                (What::Asked, trace.user_prompt.as_deref().map(Wording::request)),
                (What::Said, trace.reply().map(String::as_str)),
                (What::CutOff, trace.cut_off.as_deref()),
            ];
            said.into_iter().find_map(|(what, text)| Some((what, text?)))?
        };

        Some(Self {
            trace: id,
            at: record.at,
            conversation: placement.conversation,
            text: excerpt::head(text.trim(), TEXT_BYTES).into(),
            files: trace.files_modified.clone(),
            what,
        })
    }
}

impl Mended {
    fn of(Record { id, at, body: pass, .. }: &Record<Observation>) -> Self {
        Self {
            id: *id,
            at: *at,
            finding: pass.finding,
            commands: pass.commands.clone(),
            files: pass.files_modified.clone(),
        }
    }
}
