//! What clients and hosts say to each other: one JSON line each way on a connection.
//!
//! A host outlives upgrades, and serves only clients of its own [`VERSION`]. Any version can stop it, and can read
//! its recording.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config;
use crate::recording::{Command, Exit, Meta, Tail};
use crate::shell_line::NamedCheck;
use crate::terminal::{Mouse, Screen, Size};

/// The version is the release, and a number to raise whenever these messages change between releases.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
/// A host's refusal of another version starts with these words, which must never change.
pub const OTHER_VERSION: &str = "this session was started by another version of termkeep";
/// This line is [`Request::Stop`] in every version, and must never change.
const STOP: &[u8] = b"{\"version\":1,\"request\":\"stop\"}\n";
/// How the refusal of a command starts when another one is running.
pub const BUSY: &str = "the shell is still running";
pub const RAW_FORBIDDEN: &str = "raw output is turned off by `allow_raw = false` in the config";

/// What a new host reads on its standard input. Only this carries the command unredacted.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub meta: Meta,
    pub dir: PathBuf,
    pub socket: PathBuf,
    pub program: PathBuf,
    pub argv: Vec<String>,
    /// In place of the host's own environment.
    pub base_env: Option<Variables>,
    pub env: Vec<(String, String)>,
    /// A person's own shell keeps its history, its `!` and its pagers.
    pub personal: bool,
    pub nonce: String,
    pub redact: bool,
    pub patterns: Vec<String>,
    pub allowed: Vec<String>,
    pub allow_raw: bool,
    /// This is the data folder, if checks are to be observed.
    pub observe_in: Option<PathBuf>,
    pub checks: Vec<NamedCheck>,
    pub cap_bytes: u64,
    /// How long it may go unclaimed; `None` keeps it until it is stopped.
    pub orphan_ms: Option<u64>,
    /// Set if it keeps its input, to the variables that it was given.
    pub script: Option<Variables>,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    version: String,
    request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Answered with a [`Status`].
    Status,
    /// Sends the input, waits, and answers with an [`Outcome`].
    Call(Box<Call>),
    /// Answered with an [`Outcome`].
    Resize(Size),
    /// Answered with the end of the output, escapes and all.
    Output { bytes: usize, raw: bool },
    /// Answered with an [`Outcome`] once every process is gone.
    Stop,
    /// The session counts as in use for as long as this connection is open.
    Claim,
    /// Sent on a claim's connection: stop, unless the session is kept or has another claim.
    Release,
    /// Answered with a stream of [`Mirror`] lines.
    Mirror { raw: bool },
    /// Answered with the shell's [`Environment`].
    Environment,
    /// Lets the session outlive its clients.
    Keep,
    /// Masks this from now on, on the screen too.
    Purge(Erasure),
    /// Adds this line of a tape, an assertion that has held, to its script.
    Checked(String),
    /// A person holds the keyboard while this connection is open. It is answered only to say why that has ended.
    Hold,
    /// Answered with the [`Question`] that the program is waiting on, if any.
    Question,
}

/// A purge has a host mask these texts, or take up these rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Erasure {
    Texts(Vec<String>),
    Rules { patterns: Vec<String>, allowed: Vec<String> },
}

impl Erasure {
    pub fn rules(config: &config::Redact) -> Self {
        let [patterns, allowed] = [&config.patterns, &config.allow]
            .map(|list| list.iter().map(|pattern| pattern.0.to_string()).collect());
        Self::Rules { patterns, allowed }
    }
}

/// What a program has stopped to ask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub is_secret: bool,
}

/// This state says how far a person has got with typing a secret.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretEntry {
    Asked,
    /// The host keeps its start until Enter, and drops that if the hold ends first.
    Withheld,
    /// The program reads key by key, and has its start.
    Passed,
}

pub type Variables = BTreeMap<String, String>;

/// Where a shell on this machine stood at its last prompt. It is unmasked, and is never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Environment {
    pub cwd: PathBuf,
    /// `None` if the shell has not told.
    pub exported: Option<Variables>,
    /// What it had at its first prompt, and has no more.
    pub unset: Vec<String>,
    /// Something runs below the shell, if only in the background.
    pub has_jobs: bool,
}

impl Request {
    pub fn send(self, mut stream: &UnixStream) -> io::Result<()> {
        if matches!(self, Self::Stop) {
            return stream.write_all(STOP);
        }
        let mut line = serde_json::to_vec(&Envelope { version: VERSION.into(), request: self })?;
        line.push(b'\n');
        stream.write_all(&line)
    }

    /// Gives `None` for a line that a client of another version has sent.
    pub fn parse(line: &[u8]) -> Option<Self> {
        if line == STOP {
            return Some(Self::Stop);
        }
        let Envelope { version, request } = serde_json::from_slice(line).ok()?;
        (version == VERSION).then_some(request)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub input: Option<Input>,
    pub wait: Wait,
    pub raw: bool,
    /// Where a command is to run.
    pub cwd: Option<PathBuf>,
    /// The command is for a shell that the host cannot see, as behind `ssh`.
    pub nested: bool,
    /// What its wait matches does not go into the session's script.
    pub off_script: bool,
    /// The call only looks for errors, which does not count as using the session.
    #[serde(default)]
    pub is_passing: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Typed(Typing),
    /// A command for a shell with prompt marks, entered once it is at its prompt.
    Command(String),
    /// Keystrokes from a person's own terminal.
    Bytes(Vec<u8>),
    /// From the person who holds the keyboard.
    Held(Typing),
}

impl Input {
    /// In bytes.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Typed(Typing { text, paste, keys, .. }) | Self::Held(Typing { text, paste, keys, .. }) => {
                text.len() + paste.len() + keys.iter().map(String::len).sum::<usize>()
            }
            Self::Command(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
        }
    }
}

/// The fields are sent in their order. The page gives only those that it needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Typing {
    pub text: String,
    pub paste: String,
    pub keys: Vec<String>,
    pub mouse: Option<Mouse>,
}

/// The first condition that holds ends the wait; so does the program's exit. With none, a call
/// returns as soon as its input is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub text: Option<String>,
    pub regex: Option<String>,
    /// Old text and echo match too, once the program is waiting and nothing else can come.
    pub lenient: bool,
    pub idle_ms: Option<u64>,
    pub exit: bool,
    /// The running command has finished, or wants input.
    pub done: bool,
    /// The program has reacted and gone quiet.
    pub settled: bool,
    /// [`Status::generation`] has passed this.
    pub changed_after: Option<u64>,
    /// A question that the program asks ends a wait for text or exit, once.
    pub notice_questions: bool,
    /// A program that has settled to wait for keys counts as asking.
    pub notice_prompts: bool,
    /// Lines that do not match again.
    pub spent: Vec<Spot>,
    pub timeout_ms: u64,
}

/// A line as it stood when it matched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    /// Its number in the log, or its row on the alternate screen.
    pub line: u64,
    pub len: usize,
    pub digest: String,
}

impl Wait {
    pub fn is_empty(&self) -> bool {
        *self == Self { timeout_ms: self.timeout_ms, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    Matched,
    Idle,
    Done,
    Exited,
    Input,
    Deadline,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub size: Size,
    pub exit: Option<Exit>,
    pub pid: Option<u32>,
    /// Where the shell is, or where the program started.
    pub cwd: PathBuf,
    /// The command that a shell is running.
    pub running: Option<Command>,
    /// What is typed now would not be shown.
    pub hidden_input: bool,
    /// Grows with every change.
    pub generation: u64,
    pub quiet_ms: u64,
    /// What has gone wrong, in words for the caller.
    pub notes: Vec<String>,
    /// The host is live but could not be asked, so this status comes from the recording.
    pub is_out_of_reach: bool,
    /// A call is waiting for its own command, or for the shell to take it.
    pub attended: bool,
    /// Commands go to a shell inside the session's program.
    pub nested: bool,
    /// The machine of that shell, if it is another.
    pub host: Option<String>,
    /// True once it has masked something, and false if it has not and a program has printed a mask of its own.
    pub has_masked: Option<bool>,
    /// What the program has called its window.
    pub title: Option<String>,
    /// The time in the recording.
    pub at_ms: u64,
    /// A person holds the keyboard.
    pub is_held: bool,
    /// The keyboard's holder is at a prompt for a secret.
    pub secret: Option<SecretEntry>,
    /// The program has turned the mouse on.
    pub wants_mouse: bool,
    /// Its exit came of a stop.
    pub was_stopped: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// `None` if there was nothing to wait for.
    pub reason: Option<Reason>,
    /// The line that matched.
    pub matched: Option<String>,
    pub matched_at: Option<Spot>,
    /// The command whose end this reports.
    pub finished: Option<Command>,
    /// Bytes of input written.
    pub sent: usize,
    pub screen: Screen,
    /// The line of the log that the top of the main screen shows.
    pub top_line: u64,
    pub tail: Tail,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mirror {
    Output(String),
    Exit(Exit),
}

pub type Reply<T> = Result<T, String>;
