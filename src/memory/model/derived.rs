//! What rules make of traces.

use serde::{Deserialize, Serialize};

use super::{Agenda, Thread, file_labels, lines, passages};
use crate::excerpt;
use crate::store::{Body, Id, Kind, Searchable, Seq, label};
use crate::texts::texts;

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

texts!(Episode {
    text: [task, answer, commands, files_modified],
    own: [status, last_exit, traces, ended_at]
});

impl Body for Episode {
    const KIND: Kind = Kind::Episode;

    fn searchable(&self) -> Option<Searchable> {
        let text =
            lines([&self.task, &self.answer].into_iter().chain(&self.commands).chain(&self.files_modified));
        Some(Searchable { text, labels: file_labels(&self.files_modified) })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    /// A test, build or lint whose verdict is `passed`.
    #[default]
    Passed,
    Failed,
    #[strum(to_string = "files changed")]
    FilesChanged,
    /// What came between a failure and its pass.
    Fix,
    /// A pass after a failure, with nothing seen between.
    Unexplained,
    /// The same, more than once and with the working tree unchanged.
    Flaky,
    /// What version 1 of the database took for one of the others, without the evidence.
    Unknown,
}

impl Finding {
    /// Says whether this is what became of a failure.
    pub fn follows_failure(self) -> bool {
        matches!(self, Self::Fix | Self::Flaky | Self::Unexplained)
    }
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
    /// The signature of the first error, for a pass after a failure.
    pub signature: Option<String>,
    /// The hashes of all their signatures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// A few of the lines that were changed before the pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    /// The pass is that of a server.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub came_up: bool,
    /// The working tree was seen at the failure and at the pass, and was the same.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_tree_unchanged: bool,
    /// Who shared it, if it came by a sync.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teammate: Option<String>,
    /// A fix that is wrong is no hint, and no search finds it. It names the first with its remedy that was marked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked_wrong: Option<Id>,
}

impl Observation {
    /// The fixes that are marked wrong have this key.
    pub const WRONG: &str = "wrong";

    /// Describes a pass by the lines of the `error` before it, and by what came between.
    pub fn describe(&mut self, error: &[String]) {
        let part = |name: &str, items: &[String], separator| {
            (!items.is_empty()).then(|| format!("{name}: {}", items.join(separator)))
        };
        let parts = [
            part("Error", error, " | "),
            part("Ran", &self.commands, "; "),
            part("Changed", &self.files_modified, ", "),
            part("Diff", &self.diff, "\n"),
        ];
        self.description = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    }

    /// Gives the lines of the error that a pass was described by.
    pub fn error(&self) -> Option<Vec<String>> {
        let error = self.description.lines().next()?.strip_prefix("Error: ")?;
        Some(error.split(" | ").map(Into::into).collect())
    }
}

texts!(Observation {
    text: [title, description, commands, files_modified, signature, diff, teammate],
    own: [finding, traces, errors, came_up, is_tree_unchanged, marked_wrong],
});

impl Body for Observation {
    const KIND: Kind = Kind::Observation;

    fn key(&self) -> Option<String> {
        self.marked_wrong.map(|_| Self::WRONG.into())
    }

    fn is_open(&self) -> bool {
        !self.errors.is_empty()
    }

    fn searchable(&self) -> Option<Searchable> {
        self.marked_wrong.is_none().then(|| Searchable {
            text: lines([&self.title, &self.description]),
            labels: self
                .errors
                .iter()
                .map(|error| label("error", error))
                .chain(file_labels(&self.files_modified))
                .collect(),
        })
    }

    fn passages(&self) -> Vec<String> {
        if self.finding == Finding::Fix && self.marked_wrong.is_none() {
            passages(&lines([&self.title, &self.description]), 1)
        } else {
            Vec::new()
        }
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
    /// Why it has stopped, if that is the last that happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_off: Option<String>,
    pub thread: Thread,
    pub agenda: Agenda,
    pub times: Times,
}

/// These sequence numbers say in what order the parts of a [`Summary`] were said.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Times {
    pub asked: Vec<Seq>,
    pub replied: Seq,
    /// The number of the last prompt, reply, call or cut.
    pub latest: Seq,
    /// This is the number of the first reply or call, if no prompt came before it, as after `termkeep continue`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unprompted: Option<Seq>,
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
        let cut_off = self.cut_off.as_ref().map(|reason| format!("Cut off: {reason}"));
        parts
            .into_iter()
            .chain([self.agenda.text(), reply, open, cut_off])
            .flatten()
            .collect::<Vec<_>>()
            .join("\n")
    }
}

texts!(Summary {
    text: [agenda, asked, passed, failed, files_modified, last_reply, thread, cut_off],
    own: [unanswered, times]
});

impl Body for Summary {
    const KIND: Kind = Kind::Summary;

    fn searchable(&self) -> Option<Searchable> {
        let text = lines(
            self.asked
                .iter()
                .chain(&self.passed)
                .chain(&self.failed)
                .chain(&self.files_modified)
                .chain([&self.last_reply]),
        );
        Some(Searchable { text, labels: file_labels(&self.files_modified) })
    }

    fn passages(&self) -> Vec<String> {
        passages(&lines(self.asked.iter().chain([&self.last_reply])), 1)
    }
}
