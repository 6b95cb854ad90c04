//! What a project's files or the config say that a step does. It is stored with the step, since those files change.

use std::ops::Not;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::steps::Step;
use super::{Call, CheckKind, Line, Role};
use crate::texts::{Field, Texts, Visit};

/// What a step runs in its turn. It is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// The step is a check of this kind, whatever it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<CheckKind>,
    /// These are its checks, with folders relative to the step's. The task may pass even if a hidden one does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) checks: Vec<Step>,
    /// It also runs something that is not known to be a check, and that may fail.
    #[serde(skip_serializing_if = "Not::not")]
    pub does_more: bool,
    /// It starts a server, and so does not end.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) serves: bool,
    /// Some of its commands are made up only as it runs.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_obscure: bool,
}

impl Texts for Task {
    fn texts(&mut self, visit: Visit) {
        let Self { checks, kind: _, does_more: _, serves: _, is_obscure: _ } = self;
        for Step { words, folder, task, .. } in checks {
            // No line holds these words together, and a secret may be known only by the flag before it.
            visit(Field::Joined(words.iter_mut().collect(), " "));
            folder.names(visit);
            task.texts(visit);
        }
    }
}

impl Task {
    pub fn of_kind(kind: CheckKind) -> Self {
        Self { kind: Some(kind), does_more: true, ..Self::default() }
    }

    /// Adds a line that the task runs in `folder`. The task may pass without the pass of an optional line.
    pub fn add(&mut self, line: &Line, folder: &Path, is_optional: bool) {
        for (at, step) in line.steps.iter().enumerate() {
            let call = line.call(at);
            if line.check(at).is_some() {
                self.checks.push(Step {
                    words: step.words.clone(),
                    folder: folder.join(&step.folder).to_string_lossy().trim_end_matches('/').into(),
                    is_hidden: is_optional || !line.decides_exit(at),
                    task: step.task.clone(),
                    ..Step::default()
                });
            } else if let Some(inner) = &step.task {
                self.does_more |= inner.does_more || !inner.checks.is_empty();
                self.serves |= inner.serves && !line.is_in_background(at);
                self.is_obscure |= inner.is_obscure;
            } else if call.has(Role::Serves) {
                // A server in the background is there for what follows it.
                self.serves |= !line.is_in_background(at);
            } else {
                let is_idle = call.prepares() || call.has(Role::Idles) || call.0 == ["exit", "0"];
                self.does_more |= !is_idle || step.writes_file;
                self.is_obscure |= call.program().contains(['$', '{']);
            }
        }
    }

    /// Says whether one of its checks, at any depth, is given one of these words.
    pub(super) fn has_word(&self, words: super::Words) -> bool {
        self.checks.iter().any(|step| {
            Call(&step.words).has_word(words) || step.task.as_ref().is_some_and(|task| task.has_word(words))
        })
    }
}

/// A command that the config names as a check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedCheck {
    command: Start,
    pub kind: CheckKind,
}

/// The words that a command starts with, behind its wrappers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Start(Vec<String>);

impl From<Start> for String {
    fn from(start: Start) -> Self {
        super::join(&start.0)
    }
}

impl TryFrom<String> for Start {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let line = Line::parse(&text);
        match &line.steps[..] {
            [step] if !step.is_hidden && !step.writes_file && !line.call(0).prepares() => {
                Ok(Self(line.call(0).0.to_vec()))
            }
            _ => Err(
                "a check's `command` must be one program with its first arguments, such as \"bin/audit --strict\", \
                      with no pipe, `&&`, `cd` or redirection",
            ),
        }
    }
}

impl NamedCheck {
    /// Says whether an unwrapped call starts with this command. A program without a folder is found in any.
    pub fn names(&self, call: Call) -> bool {
        let (Some((program, own)), Some((given, rest))) =
            (self.command.0.split_first(), call.0.split_first())
        else {
            return false;
        };
        let is_program = Path::new(given).ends_with(program.trim_start_matches("./"));
        is_program && rest.starts_with(own)
    }
}
