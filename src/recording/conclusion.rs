//! How a command or a session has ended, in the words that every list, export and player uses.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Command, Exit, Recording};
use crate::shell_line::Line;

/// A shell that a hang-up has ended exits with this status, and a stop begins with a hang-up.
const HUNG_UP: i32 = 128 + libc::SIGHUP;
const BROKEN_PIPE: i32 = 128 + libc::SIGPIPE;

#[derive(Clone, Debug, Serialize)]
pub struct Conclusion {
    pub kind: ConclusionKind,
    /// The text is short, such as `exit 0`, `exit 1 | 0` or `stopped`.
    text: String,
    /// The exit code or the signal alone would mislead.
    #[serde(skip)]
    pub corrects_exit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ConclusionKind {
    Passed,
    Failed,
    /// The exit code is 0, but says nothing of a check in the line.
    Unknown,
    Stopped,
    /// The session's host has died.
    Crashed,
}

impl Conclusion {
    fn new(kind: ConclusionKind, text: String) -> Self {
        Self { kind, text, corrects_exit: false }
    }

    fn correction(kind: ConclusionKind, text: String) -> Self {
        Self { kind, text, corrects_exit: true }
    }

    fn of(exit: &Exit, was_stopped: bool) -> Self {
        use ConclusionKind::{Crashed, Failed, Passed, Stopped};
        match exit {
            _ if was_stopped || *exit == Exit::Signal(libc::SIGHUP) => {
                Self::correction(Stopped, "stopped".into())
            }
            Exit::Code(code) => Self::new(if *code == 0 { Passed } else { Failed }, format!("exit {code}")),
            Exit::Signal(_) => Self::new(Failed, format!("killed by {}", exit.signal().unwrap_or_default())),
            Exit::Unknown => Self::correction(Crashed, "crashed".into()),
        }
    }

    /// Words a session's state, which is "running" until it has a conclusion.
    pub fn state(conclusion: Option<&Self>) -> String {
        let Some(Self { text, .. }) = conclusion else { return "running".into() };
        text.strip_prefix("exit ").map_or_else(|| text.clone(), |rest| format!("exited {rest}"))
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Command {
    /// A command that is still running has no conclusion.
    pub fn conclusion(&self) -> Option<Conclusion> {
        let plain = Conclusion::of(self.exit.as_ref()?, self.stopped);
        if plain.kind != ConclusionKind::Passed || !Line::parse(&self.text).hides_check() {
            return Some(plain);
        }
        Some(match self.hidden_failure() {
            Some(text) => Conclusion::correction(ConclusionKind::Failed, text),
            None => Conclusion { kind: ConclusionKind::Unknown, ..plain },
        })
    }

    pub fn has_failed(&self) -> bool {
        // Most commands are ruled out without parsing their lines.
        (self.status() != Some(0) || self.hidden_failure().is_some())
            && self.conclusion().is_some_and(|conclusion| conclusion.kind == ConclusionKind::Failed)
    }

    /// Words a failure that the shell's pipe or a check's observer has told of. A check in a loop counts by its last round.
    fn hidden_failure(&self) -> Option<String> {
        if let Some(stages) = self.ending().failed_pipe() {
            let stages: Vec<String> = stages.iter().map(i32::to_string).collect();
            return Some(format!("exit {}", stages.join(" | ")));
        }
        let whole = self.observed.iter().filter(|check| !check.is_cut_short);
        let last: BTreeMap<usize, i32> =
            whole.filter_map(|check| Some((check.step, check.status?))).collect();
        let status = last.into_values().find(|status| ![0, BROKEN_PIPE].contains(status))?;
        Some(format!("exit 0 (check: exit {status})"))
    }
}

impl Recording {
    /// Says how the session has ended, given the exit of its program.
    pub fn conclusion(&self, exit: &Exit, was_stopped: bool) -> Conclusion {
        let is_shell = self.meta.shell.is_some();
        let plain = Conclusion::of(exit, was_stopped || (is_shell && exit.status() == Some(HUNG_UP)));
        if is_shell || plain.corrects_exit {
            return plain;
        }
        // Any other program is the session's first command.
        let program = self.commands().into_iter().find(|command| command.number == 1);
        program.and_then(|command| command.conclusion()).unwrap_or(plain)
    }

    /// Counts the commands that have failed, apart from the session's own program.
    pub fn failures(&self, commands: &[Command]) -> usize {
        let is_entered = |command: &&Command| self.meta.shell.is_some() || command.number > 1;
        commands.iter().filter(is_entered).filter(|command| command.has_failed()).count()
    }
}
