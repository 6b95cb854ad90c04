//! A conclusion says how a command or a session ended, in the words that every list, export and player uses.

use std::fmt;

use serde::Serialize;

use super::{Command, Exit, Recording};
use crate::verdict::Verdict;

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
    /// The exit code is 0, but the result of a check in the line is not known.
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
    /// Says how the command has ended, by its exit and its verdict. A command that is still running has no conclusion.
    pub fn conclusion(&self) -> Option<Conclusion> {
        let plain = Conclusion::of(self.exit.as_ref()?, self.stopped);
        Some(match self.verdict {
            Some(Verdict::Failed) if self.first_run_end.is_some() => {
                Conclusion::correction(ConclusionKind::Failed, "stopped (check failed)".into())
            }
            _ if self.first_run_end.is_some() => Conclusion::of(self.exit.as_ref()?, true),
            _ if plain.kind != ConclusionKind::Passed => plain,
            Some(Verdict::Passed) => plain,
            Some(Verdict::Failed) => Conclusion::correction(ConclusionKind::Failed, self.hidden_failure()),
            Some(Verdict::Unknown) | None => Conclusion { kind: ConclusionKind::Unknown, ..plain },
        })
    }

    pub fn has_failed(&self) -> bool {
        self.conclusion().is_some_and(|conclusion| conclusion.kind == ConclusionKind::Failed)
    }

    /// Words a failure behind an exit code of 0, with the statuses that the shell's pipe or a check's observer has told.
    fn hidden_failure(&self) -> String {
        if let Some(stages) = self.ending().failed_pipe() {
            let stages: Vec<String> = stages.iter().map(i32::to_string).collect();
            return format!("exit {}", stages.join(" | "));
        }
        let whole = self.observed.iter().filter(|check| !check.is_cut_short);
        match whole.filter_map(|check| check.status).rfind(|status| ![0, BROKEN_PIPE].contains(status)) {
            Some(status) => format!("exit 0 (check: exit {status})"),
            None => "exit 0 (check failed)".into(),
        }
    }
}

impl Recording {
    /// Says how the session has ended, by the exit of its program alone.
    pub fn conclusion(&self, exit: &Exit, was_stopped: bool) -> Conclusion {
        Conclusion::of(exit, was_stopped || (self.meta.shell.is_some() && exit.status() == Some(HUNG_UP)))
    }

    /// Amends the `plain` conclusion of a session that is no shell by the verdict on its program, which is its first command.
    pub fn judged(&self, plain: Conclusion, commands: impl FnOnce() -> Vec<Command>) -> Conclusion {
        if self.meta.shell.is_some() || plain.corrects_exit {
            return plain;
        }
        let program = commands().into_iter().find(|command| command.number == 1);
        program.and_then(|command| command.conclusion()).unwrap_or(plain)
    }

    /// Counts the commands that have failed, apart from the session's own program.
    pub fn failures(&self, commands: &[Command]) -> usize {
        let is_entered = |command: &&Command| self.meta.shell.is_some() || command.number > 1;
        commands.iter().filter(is_entered).filter(|command| command.has_failed()).count()
    }
}
