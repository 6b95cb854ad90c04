//! The five kinds of record that search covers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::recording::SessionId;
use crate::redact::Redactor;
use crate::store::{Body, Id, Kind, Searchable, label};
use crate::{digest, excerpt};

/// Redacts each text in place.
pub fn redact_all<'a>(redactor: &Redactor, texts: impl IntoIterator<Item = &'a mut String>) {
    for text in texts {
        if let std::borrow::Cow::Owned(redacted) = redactor.text(text) {
            *text = redacted;
        }
    }
}

/// A file is found by its path, by any end of that, and by any folder that it is in.
fn file_labels<'a>(files: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let spellings = |file: &'a String| {
        let cuts = file.match_indices('/').flat_map(|(at, _)| [&file[..at], &file[at + 1..]]);
        cuts.chain([file.as_str()]).filter(|part| !part.is_empty()).map(|part| label("file", part))
    };
    files.into_iter().take(200).flat_map(spellings).collect()
}

fn lines<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    parts.into_iter().flat_map(|part| [part.as_str(), "\n"]).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    SessionInit,
    UserPrompt,
    #[default]
    ToolUse,
    AssistantMessage,
    Compaction,
    SessionEnd,
}

/// One event, never changed. The names of its fields are Termyte's.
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
    pub run: Option<Run>,
    pub ingested_at: i64,
    /// Its place in its session, from 0.
    pub turn: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub command: String,
    /// Unknown for the agents that do not report it.
    pub exit: Option<i32>,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub recording: Option<Moment>,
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
    pub fn output(&self) -> String {
        strings(&self.tool_output)
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.files_modified.iter().chain(&self.files_read)
    }

    /// The event in one piece of text.
    pub fn text(&self) -> String {
        let call = match (&self.run, &self.tool_name) {
            (Some(run), _) => Some(format!("$ {}", run.command)),
            (None, Some(tool)) => Some(format!("{tool} {}", strings(&self.tool_input))),
            (None, None) => None,
        };
        let parts = [self.user_prompt.clone(), call, Some(self.output()), self.final_response.clone()];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl Body for Trace {
    const KIND: Kind = Kind::Trace;

    fn redact(&mut self, redactor: &Redactor) {
        let texts = [
            &mut self.user_prompt,
            &mut self.final_response,
            &mut self.tool_name,
            &mut self.platform_event_id,
        ]
        .into_iter()
        .flatten();
        let command = self.run.as_mut().map(|run| &mut run.command);
        redact_all(
            redactor,
            texts
                .chain(command)
                .chain([&mut self.agent])
                .chain(&mut self.files_read)
                .chain(&mut self.files_modified),
        );
        redactor.json(&mut self.tool_input);
        redactor.json(&mut self.tool_output);
    }

    fn searchable(&self) -> Option<Searchable> {
        let spoken = matches!(self.event_type, EventType::UserPrompt | EventType::AssistantMessage);
        Some(Searchable {
            text: self.text() + "\n" + &lines(self.files()),
            labels: file_labels(self.files()),
            turn: spoken.then_some(self.turn),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    #[default]
    Active,
    Succeeded,
    Failed,
    Abandoned,
    Unknown,
}

/// The traces from a prompt to its answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Episode {
    pub task: String,
    pub answer: String,
    pub status: Outcome,
    pub last_exit: Option<i32>,
    pub commands: Vec<String>,
    pub files_modified: Vec<String>,
    /// The first and the latest.
    pub traces: Vec<Id>,
    pub ended_at: Option<i64>,
}

impl Body for Episode {
    const KIND: Kind = Kind::Episode;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(redactor, [&mut self.task, &mut self.answer].into_iter().chain(&mut self.commands));
    }

    fn searchable(&self) -> Option<Searchable> {
        let text =
            lines([&self.task, &self.answer].into_iter().chain(&self.commands).chain(&self.files_modified));
        Some(Searchable { text, labels: file_labels(&self.files_modified), turn: None })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    /// A test, build or lint that exited with 0.
    #[default]
    Passed,
    Failed,
    #[strum(to_string = "files changed")]
    FilesChanged,
    /// What came between a failure and its pass.
    Fix,
    /// A pass after a failure, with nothing between.
    Flaky,
}

/// What a rule saw in the traces.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    pub finding: Finding,
    pub title: String,
    pub description: String,
    pub commands: Vec<String>,
    pub files_modified: Vec<String>,
    pub traces: Vec<Id>,
    /// The signature of the error, for a fix or a flaky pass.
    pub signature: Option<String>,
}

impl Body for Observation {
    const KIND: Kind = Kind::Observation;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(
            redactor,
            [&mut self.title, &mut self.description]
                .into_iter()
                .chain(&mut self.commands)
                .chain(&mut self.signature),
        );
    }

    fn key(&self) -> Option<String> {
        self.signature.as_ref().map(|signature| digest::of([signature]))
    }

    fn searchable(&self) -> Option<Searchable> {
        Some(Searchable {
            text: lines([&self.title, &self.description]),
            labels: file_labels(&self.files_modified),
            turn: None,
        })
    }
}

/// One for each session, made of pieces of its traces.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// The first prompt, then the latest ones.
    pub asked: Vec<String>,
    pub passed: Vec<String>,
    /// The commands whose last run failed.
    pub failed: Vec<String>,
    pub files_modified: Vec<String>,
    pub last_reply: String,
    /// The last prompt has no reply.
    pub unanswered: bool,
}

impl Summary {
    pub fn text(&self) -> String {
        let part = |name: &str, items: &[String]| {
            (!items.is_empty()).then(|| format!("{name}: {}", items.join("; ")))
        };
        let open = self
            .asked
            .last()
            .filter(|_| self.unanswered)
            .map(|prompt| format!("Left open: {}", excerpt::line(prompt, 120)));
        let reply = (!self.last_reply.is_empty()).then(|| format!("Last reply: {}", self.last_reply));
        let parts = [
            part("Asked", &self.asked),
            part("Changed", &self.files_modified),
            part("Passed", &self.passed),
            part("Failed", &self.failed),
        ];
        parts.into_iter().chain([reply, open]).flatten().collect::<Vec<_>>().join("\n")
    }
}

impl Body for Summary {
    const KIND: Kind = Kind::Summary;

    fn redact(&mut self, redactor: &Redactor) {
        redact_all(
            redactor,
            self.asked
                .iter_mut()
                .chain(&mut self.passed)
                .chain(&mut self.failed)
                .chain([&mut self.last_reply]),
        );
    }

    fn searchable(&self) -> Option<Searchable> {
        let text = lines(
            self.asked
                .iter()
                .chain(&self.passed)
                .chain(&self.failed)
                .chain(&self.files_modified)
                .chain([&self.last_reply]),
        );
        Some(Searchable { text, labels: file_labels(&self.files_modified), turn: None })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Open,
    Resolved,
    /// Another memory has taken its place. Search leaves it out.
    Superseded,
    /// It was called harmful. Search leaves it out until it is reopened.
    Conflicted,
}

/// Who wrote something, and from where.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Author {
    pub agent: String,
    /// `agent` or `user`, unless a Rekord client says otherwise.
    pub actor: String,
    /// `mcp`, `cli` or `web`.
    pub source: String,
    /// A name that the writer gave its session.
    pub session: Option<String>,
}

impl Author {
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.agent, &mut self.actor].into_iter().chain(&mut self.session)
    }
}

/// What feedback has made of a memory, on Termyte's scales.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub importance: f64,
    pub confidence: f64,
    pub weight: f64,
    pub uses: u32,
    pub used_at: Option<i64>,
    pub reinforced_at: Option<i64>,
}

impl Default for Standing {
    fn default() -> Self {
        Self { importance: 0.5, confidence: 0.5, weight: 0.0, uses: 0, used_at: None, reinforced_at: None }
    }
}

/// A deliberate write by an agent or a person.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub title: Option<String>,
    pub text: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub status: Status,
    pub tags: Vec<String>,
    pub files: Vec<String>,
    /// Of those files, when it was written.
    pub fingerprints: BTreeMap<String, String>,
    pub evidence: Vec<Id>,
    #[serde(flatten)]
    pub author: Author,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub updated_at: i64,
    pub supersedes: Vec<Id>,
    pub superseded_by: Option<Id>,
    pub standing: Standing,
}

impl Note {
    /// The title, if it says something of its own, and the text.
    pub fn full_text(&self) -> String {
        match &self.title {
            Some(title) if self.text.is_empty() => title.clone(),
            Some(title) if *title != self.text => format!("{title}: {}", self.text),
            _ => self.text.clone(),
        }
    }

    pub fn is_current(&self) -> bool {
        matches!(self.status, Status::Open | Status::Resolved)
    }
}

impl Body for Note {
    const KIND: Kind = Kind::Memory;

    fn redact(&mut self, redactor: &Redactor) {
        let texts = [&mut self.text, &mut self.kind]
            .into_iter()
            .chain(&mut self.title)
            .chain(&mut self.tags)
            .chain(&mut self.files);
        redact_all(redactor, texts.chain(self.author.texts()));
        self.fingerprints.retain(|file, _| self.files.contains(file));
    }

    /// The same for the same sentence, whatever its case, spacing or full stop.
    fn key(&self) -> Option<String> {
        Some(digest::of(
            self.full_text().to_lowercase().trim_end().trim_end_matches(['.', '!']).split_whitespace(),
        ))
    }

    fn is_open(&self) -> bool {
        self.status == Status::Open
    }

    fn searchable(&self) -> Option<Searchable> {
        let mut labels = file_labels(&self.files);
        labels.push(label("type", &self.kind));
        labels.extend(self.author.session.as_ref().map(|session| label("session", session)));
        let text = self.full_text() + "\n" + &lines(self.tags.iter().chain(&self.files));
        self.is_current().then_some(Searchable { text, labels, turn: None })
    }
}
