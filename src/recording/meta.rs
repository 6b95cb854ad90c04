//! What a session's folder says about it: `meta.json` and `commands.jsonl`.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::terminal::Size;
use crate::texts::{Field, Texts, Visit, texts};
use crate::verdict::Verdict;
use crate::{clock, digest, files};

/// Unique on every machine, and in the order of time.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionId(String);

impl SessionId {
    pub fn at(epoch_ms: i64, suffix: &str) -> Self {
        Self(format!("{}-{suffix}", clock::timestamp(epoch_ms).strftime("%Y%m%d-%H%M%S")))
    }

    pub fn generate() -> Self {
        Self::at(clock::now_ms(), &digest::random(8))
    }

    /// Accepts only what is safe as a file name.
    pub fn parse(text: &str) -> Option<Self> {
        let valid = text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        valid.then(|| Self(text.into()))
    }

    /// The ids that name the entries of a folder, oldest first.
    pub fn all_in(dir: &Path) -> Vec<Self> {
        let mut ids: Vec<Self> =
            files::entries(dir).filter_map(|path| Self::parse(path.file_stem()?.to_str()?)).collect();
        ids.sort();
        ids
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<Path> for SessionId {
    fn as_ref(&self) -> &Path {
        self.0.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// The host died, so nobody saw how the program ended.
    Unknown,
}

impl Exit {
    /// As a shell would report it.
    pub fn status(&self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(*code),
            Self::Signal(signal) => Some(128 + signal),
            Self::Unknown => None,
        }
    }

    pub fn code(&self) -> Option<i32> {
        self.status().filter(|_| matches!(self, Self::Code(_)))
    }

    /// Without its `SIG`.
    pub fn signal(&self) -> Option<String> {
        let Self::Signal(signal) = *self else { return None };
        let name = signal_hook::low_level::signal_name(signal);
        Some(name.map_or_else(|| signal.to_string(), |name| name.trim_start_matches("SIG").into()))
    }
}

/// What supplies a session's text and pictures.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Backend {
    #[default]
    #[serde(alias = "vterm", alias = "vt100")]
    #[value(aliases = ["vterm", "vt100"])]
    Builtin,
    Xtermjs,
    Ghostty,
    Peekaboo,
}

impl Backend {
    pub fn runs_in_node(self) -> bool {
        matches!(self, Self::Xtermjs | Self::Ghostty)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ShellKind {
    Bash,
    Zsh,
    Fish,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meta {
    pub id: SessionId,
    pub name: String,
    /// The working tree of whoever started it.
    pub project: PathBuf,
    /// That project's keys at the time.
    pub scope: Vec<String>,
    /// The arguments, redacted.
    pub argv: Vec<String>,
    /// The command as a shell line, redacted.
    pub command: String,
    pub cwd: PathBuf,
    /// At the start.
    pub size: Size,
    pub started_at: i64,
    /// The client that started it.
    pub agent: String,
    /// Set if it is a shell with prompt marks.
    #[serde(default)]
    pub shell: Option<ShellKind>,
    #[serde(default)]
    pub backend: Backend,
    /// Its commands never become traces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unremembered: bool,
    /// The process id of its host.
    #[serde(default)]
    pub host: Option<u32>,
    #[serde(default)]
    pub end: Option<End>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct End {
    pub at: i64,
    pub exit: Exit,
    /// The exit came of a stop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    pub size: Size,
    pub lines: u64,
    /// The line of the log at the top of the last screen.
    pub top_line: u64,
    /// The kinds of secret that were masked.
    #[serde(default)]
    pub masked: BTreeSet<String>,
    #[serde(default)]
    pub fresh: Fresh,
    /// What the program last called its window.
    #[serde(default)]
    pub title: Option<String>,
    /// The last of its output could not be written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
}

/// The part of the log that is the program's answer to its last input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fresh {
    pub from_line: u64,
    /// Lines that start with old text or echo, in order, and the length of that start.
    pub stale: Vec<(u64, usize)>,
}

/// A command that ran: one entered at a marked prompt, or the session's program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// From 1.
    pub number: u32,
    pub text: String,
    pub cwd: PathBuf,
    /// Its output in the log.
    pub lines: Range<u64>,
    /// From the start of the recording.
    pub start_ms: u64,
    pub end_ms: u64,
    /// The time of day at its end. `end_ms` cannot tell that once the machine has slept or its clock was set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<i64>,
    /// `None` while it runs.
    pub exit: Option<Exit>,
    #[serde(default)]
    pub branch: Option<String>,
    #[serde(default)]
    pub commit: Option<String>,
    /// The machine that it ran on, if that was another. `cwd` is then a folder there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The status of each stage of its last pipeline, if the shell has told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pipe: Vec<i32>,
    /// It was interrupted, or its session was stopped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// A person entered it on the page.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_person: bool,
    /// The command went into watch mode, and was interrupted when its first run had ended before this line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_run_end: Option<u64>,
    /// The command changed lines above its own, which are no part of its output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drew_above: bool,
    /// The checks of its line that were observed, in the order of their starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<super::Observed>,
    /// The verdict on the command is kept apart from it, and only `work::endings` gives commands that are sure to have one.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
}

impl Texts for Meta {
    fn texts(&mut self, visit: Visit) {
        #[rustfmt::skip]
        let Self {
            argv, command, agent, end, name, cwd,
            id: _, project: _, scope: _, size: _, started_at: _, shell: _, backend: _, is_unremembered: _, host: _,
        } = self;
        visit(Field::Joined(argv.iter_mut().collect(), " "));
        for field in [command as &mut dyn Texts, agent, end] {
            field.texts(visit);
        }
        name.names(visit);
        cwd.names(visit);
    }
}

texts!(End { text: [title], own: [at, exit, stopped, size, lines, top_line, masked, fresh, is_cut_short] });
texts!(Command {
    text: [text, observed],
    names: [cwd, branch, host],
    own: [
        number,
        lines,
        start_ms,
        end_ms,
        ended_at,
        exit,
        commit,
        pipe,
        stopped,
        by_person,
        first_run_end,
        drew_above,
        verdict
    ],
});

impl Command {
    pub fn status(&self) -> Option<i32> {
        self.exit.as_ref().and_then(Exit::status)
    }
}
