//! One event, as it was captured.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Planning, Tried, file_labels, lines, passages};
use crate::digest;
use crate::project::Head;
use crate::recording::{Command, Observed, SessionId};
use crate::shell_line::{KeptLine, Line};
use crate::store::{Body, Kind, Searchable};
use crate::texts::{Texts, Visit, texts};
use crate::verdict::{Cause, Ending, Output, Reading, Sample};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    SessionInit,
    UserPrompt,
    #[default]
    ToolUse,
    AssistantMessage,
    /// The agent's last words in a turn that has no reply are in `final_response`.
    Narration,
    /// The words with which the person has rejected a call are in `user_prompt`.
    Correction,
    /// The agent's questions are in `user_prompt`, one to a line, each with [`Trace::CHOSE`] and the person's answer.
    Choice,
    Compaction,
    SessionEnd,
}

impl EventType {
    /// Says whether the event belongs to a turn. Starting, compacting or closing a conversation does not.
    pub fn is_of_turn(self) -> bool {
        !matches!(self, Self::SessionInit | Self::Compaction | Self::SessionEnd)
    }

    /// A turn of the conversation, by the person or the agent.
    pub fn is_spoken(self) -> bool {
        matches!(self, Self::UserPrompt | Self::AssistantMessage)
    }
}

/// One event. It changes only when the end of its command becomes known. The names of its fields are Termyte's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub event_type: EventType,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform_event_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub tool_input: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub tool_output: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files_read: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files_modified: Vec<String>,
    /// Set if the tool ran a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Execution>,
    /// Why a turn has ended with no reply, such as a usage limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_off: Option<String>,
    /// Its turn was rewound or rolled back, so nothing is derived from it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_taken_back: bool,
    /// This is what the event does to the agent's own to-do list or plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planning: Option<Planning>,
    pub ingested_at: i64,
    /// Its place in its session, from 0.
    pub turn: i64,
}

/// One shell line that was run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    pub command: String,
    #[serde(skip_serializing_if = "KeptLine::is_empty")]
    pub parsed: KeptLine,
    /// Unknown for the agents that do not report it.
    pub exit: Option<i32>,
    /// Its agent says that it has failed, and gives no exit code.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
    /// It was stopped or left running, so its output is only a part.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unfinished: bool,
    /// Its agent's name for it, if it was left running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The machine that it ran on, if that was another. `cwd` is then a folder there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub recording: Option<Moment>,
    /// The checks of its line that were observed, in the order of their starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<Observed>,
    /// The trees of its checks, each with the index of its step. A line that is no check has one at most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<(usize, Tried)>,
    /// The reading is stored because the whole output and the statuses of a pipe exist only when the command
    /// ends. A trace from version 1 has none, and is read when it is needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
}

impl Execution {
    /// Gives that of a command in a terminal, without its place in the recording.
    pub fn of(command: &Command) -> Self {
        let (exit, is_unfinished) = (command.status(), command.stopped);
        let Command { text, cwd, branch, commit, host, observed, .. } = command.clone();
        Self { command: text, exit, is_unfinished, cwd, branch, commit, host, observed, ..Self::default() }
    }

    pub fn line(&self) -> Cow<'_, Line> {
        self.parsed.of(&self.command)
    }

    /// Gives the trees of the check at `step`, or else those of its last one.
    pub fn tried_at(&self, step: usize) -> Tried {
        let own = self.tried.iter().find(|(at, _)| *at == step).or(self.tried.last());
        own.map(|(_, tried)| tried.clone()).unwrap_or_default()
    }

    /// 0 if it is unknown.
    pub fn duration_ms(&self) -> u64 {
        self.recording.as_ref().map_or(0, |moment| moment.end_ms.saturating_sub(moment.start_ms))
    }

    /// Gives its real folder. One that is unknown is the top of its `workspace`.
    pub fn start(&self, workspace: &Path) -> PathBuf {
        real_start(&self.cwd, workspace)
    }

    /// Gives how it has ended, as far as its agent has told.
    pub fn ending(&self) -> Ending {
        let exit = self.exit.or(self.has_failed.then_some(1));
        Ending { exit, was_stopped: self.is_unfinished, ..Ending::default() }
    }

    pub fn head(&self) -> Head {
        Head { branch: self.branch.clone(), commit: self.commit.clone() }
    }

    /// What it is found by until it has ended.
    pub fn job_key(job: &str) -> String {
        digest::of(["job", job])
    }
}

pub fn real_start(cwd: &Path, workspace: &Path) -> PathBuf {
    if cwd.is_absolute() && cwd != workspace {
        std::fs::canonicalize(cwd).unwrap_or_else(|_| cwd.into())
    } else {
        workspace.into()
    }
}

/// Where a command is in a recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    pub session: SessionId,
    pub start_ms: u64,
    pub end_ms: u64,
    pub lines: Range<u64>,
}

/// The strings in a JSON value, one to a line.
pub fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            items.iter().map(strings).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        Value::Object(fields) => {
            fields.values().map(strings).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

impl Trace {
    /// This stands between a question and the answer that the person has chosen.
    pub const CHOSE: &str = " → ";

    pub fn output(&self) -> String {
        strings(&self.tool_output)
    }

    /// Gives the agent's reply, if the trace is one.
    pub fn reply(&self) -> Option<&String> {
        self.final_response.as_ref().filter(|_| self.event_type == EventType::AssistantMessage)
    }

    /// Its command, unless that ran on another machine and so says nothing about the project's tree.
    pub fn local_run(&self) -> Option<&Execution> {
        self.run.as_ref().filter(|run| run.host.is_none())
    }

    /// What its command and its output say.
    pub fn reading(&self) -> Option<Cow<'_, Reading>> {
        let run = self.run.as_ref()?;
        let read =
            || Cow::Owned(Output::read(&Sample::of_text(&self.output())).judge(&run.line(), &run.ending()));
        Some(run.reading.as_ref().map_or_else(read, Cow::Borrowed))
    }

    /// Gives the cause of the command's failure, as a person is shown it.
    pub fn cause(&self) -> Cause {
        self.reading().map(|reading| reading.cause(|| self.output())).unwrap_or_default()
    }

    /// Unless it says nothing about the project's tree.
    pub fn local_reading(&self) -> Option<(&Execution, Cow<'_, Reading>)> {
        Some((self.local_run()?, self.reading().filter(|reading| !reading.is_aside)?))
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.files_modified.iter().chain(&self.files_read)
    }

    /// The event in one piece of text.
    pub fn text(&self) -> String {
        let call = match (&self.run, &self.tool_name) {
            (Some(Execution { host: Some(host), command, .. }), _) => Some(format!("on {host} $ {command}")),
            (Some(run), _) => Some(format!("$ {}", run.command)),
            (None, Some(_)) if let Some(plan) = self.planning.as_ref().and_then(Planning::plan) => {
                Some(plan.clone())
            }
            (None, Some(tool)) => Some(format!("{tool} {}", strings(&self.tool_input))),
            (None, None) => None,
        };
        let parts = [
            self.user_prompt.clone(),
            call,
            Some(self.output()),
            self.final_response.clone(),
            self.cut_off.clone(),
        ];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

texts!(Trace {
    text: [
        agent,
        platform_event_id,
        user_prompt,
        final_response,
        tool_name,
        tool_input,
        tool_output,
        files_read,
        files_modified,
        run,
        planning,
        cut_off
    ],
    own: [event_type, is_taken_back, ingested_at, turn],
});

impl Texts for Execution {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            command, parsed, observed, tried, reading, job, cwd, branch, host,
            exit: _, has_failed: _, is_unfinished: _, commit: _, recording: _,
        } = self;
        parsed.texts_with(command, visit);
        observed.texts(visit);
        tried.iter_mut().for_each(|(_, tried)| tried.texts(visit));
        reading.texts(visit);
        for field in [job as &mut dyn Texts, cwd, branch, host] {
            field.names(visit);
        }
    }
}

impl Body for Trace {
    const KIND: Kind = Kind::Trace;

    fn key(&self) -> Option<String> {
        let unfinished = self.run.as_ref().filter(|run| run.exit.is_none())?;
        unfinished.job.as_deref().map(Execution::job_key)
    }

    fn searchable(&self) -> Option<Searchable> {
        Some(Searchable {
            text: self.text() + "\n" + &lines(self.files()),
            labels: file_labels(self.files()),
        })
    }

    fn turn(&self) -> Option<i64> {
        self.event_type.is_spoken().then_some(self.turn)
    }

    fn passages(&self) -> Vec<String> {
        if self.event_type.is_spoken() { passages(&self.text(), 1) } else { Vec::new() }
    }
}
