//! Driving a terminal: run, start, send, wait, resize and stop.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Report, Toolbox, frames, given};
use crate::limits;
use crate::recording::Backend;
use crate::session::{Cancel, Input, Name, Outcome, Program, Reason, Session, Start, Typing, Wait};
use crate::terminal::{Mouse, Size};

const DEFAULT_WAIT_MS: u64 = limits::NATIVE_WAIT.as_millis() as u64;
/// A screen that never stops changing is shown after this long.
const SETTLE_MS: u64 = 2000;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunArgs {
    /// Shell command; several lines are fine
    pub command: String,
    /// Made if missing. Default: your own shell
    pub session: Option<String>,
    /// Change to this directory first
    pub cwd: Option<PathBuf>,
    /// Default and most: 50000
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartArgs {
    /// Shell line. Default: an interactive shell
    pub command: Option<String>,
    /// A name for it
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    /// Added to the environment
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Default 120
    pub cols: Option<i64>,
    /// Default 40
    pub rows: Option<i64>,
    /// Emulator for its text and pictures
    #[serde(default)]
    pub backend: Backend,
    /// Report how many frames were drawn
    #[serde(default)]
    pub frames: bool,
    /// Outlive this client
    #[serde(default)]
    pub keep: bool,
    /// Return once this text shows
    pub wait_for: Option<String>,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendArgs {
    pub session: Option<String>,
    /// Typed as is, with no Enter added
    pub text: Option<String>,
    /// Pressed after text: Enter, Tab, Escape, Up, ctrl-c, alt-x, F5
    #[serde(default)]
    pub keys: Vec<String>,
    /// Pasted, bracketed if the program asks
    pub paste: Option<String>,
    pub mouse: Option<Mouse>,
    /// Return once the program prints this; echo is skipped
    pub wait_for: Option<String>,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitArgs {
    pub session: Option<String>,
    /// In the output since the last input
    pub text: Option<String>,
    pub regex: Option<String>,
    /// No output for this long
    pub idle_ms: Option<u64>,
    /// The session's program ends
    #[serde(default)]
    pub exit: bool,
    /// Default and most: 50000
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResizeArgs {
    pub session: Option<String>,
    pub cols: Option<i64>,
    pub rows: Option<i64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionArgs {
    pub session: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Show {
    /// That of the command, if one has finished.
    Output,
    Screen,
}

impl Toolbox {
    /// The session that a tool is given, or else this client's own shell.
    pub fn session(&self, reference: Option<&str>) -> Result<Session> {
        match reference {
            Some(reference) => self.sessions.find(reference),
            None => self
                .sessions
                .lookup(&self.shell)
                .ok_or_else(|| anyhow::anyhow!("say which session. {}", self.sessions.live_names())),
        }
    }

    pub(super) fn timeout(&self, asked: Option<u64>, default: u64) -> u64 {
        given(asked).unwrap_or(default).min(if self.serves_person {
            u32::MAX.into()
        } else {
            DEFAULT_WAIT_MS
        })
    }

    pub fn run(&self, args: RunArgs, cancel: &Cancel) -> Result<Report> {
        ensure!(!args.command.trim().is_empty(), "command is required");
        let (session, new) =
            self.sessions.shell(args.session.as_deref().unwrap_or(&self.shell), args.cwd.as_deref())?;
        let timeout_ms = self.timeout(args.timeout_ms, u64::MAX);
        let outcome = self.sessions.run(
            &session,
            &args.command,
            args.cwd.as_deref().filter(|_| !new),
            timeout_ms,
            cancel,
        )?;
        Ok(self.report(&session, &outcome, Show::Output))
    }

    pub fn start(&self, args: StartArgs, cancel: &Cancel) -> Result<Report> {
        let program =
            args.command.clone().filter(|line| !line.trim().is_empty()).map_or(Program::Shell, Program::Line);
        self.start_program(program, args, cancel)
    }

    /// As [`Self::start`], with `program` in place of the arguments' `command`.
    pub fn start_program(&self, program: Program, args: StartArgs, cancel: &Cancel) -> Result<Report> {
        let session = self.sessions.start(Start {
            cwd: args.cwd,
            env: args.env,
            size: Size::DEFAULT.with(args.cols, args.rows)?,
            backend: args.backend,
            keep: args.keep,
            ..Start::new(args.session.map_or(Name::OfProgram, Name::Exact), program)
        })?;
        let wait = match session.meta().shell {
            Some(_) if args.wait_for.is_none() => Wait {
                done: true,
                timeout_ms: self.timeout(args.timeout_ms, 5 * SETTLE_MS),
                ..Wait::default()
            },
            _ => self.match_or_settle(args.wait_for, args.timeout_ms),
        };
        let mut outcome = session.wait(wait, cancel)?;
        // A shell at its first prompt has finished nothing.
        outcome.reason =
            outcome.reason.map(|reason| if reason == Reason::Done { Reason::Idle } else { reason });
        let report = self.report(&session, &outcome, Show::Screen);
        if !args.frames {
            return Ok(report);
        }
        // Frames derive from the recording, so every session has them.
        let count = frames::count(&session.source()?)?;
        Ok(report.note(format!("frames so far: {count}; term_read view=frames shows them")))
    }

    fn match_or_settle(&self, text: Option<String>, timeout_ms: Option<u64>) -> Wait {
        let settled = text.is_none();
        let timeout_ms = self.timeout(timeout_ms, if settled { SETTLE_MS } else { DEFAULT_WAIT_MS });
        Wait { text, settled, notice_questions: !settled, timeout_ms, ..Wait::default() }
    }

    pub fn send(&self, args: SendArgs, cancel: &Cancel) -> Result<Report> {
        let session = self.session(args.session.as_deref())?;
        let mut typing = Typing {
            text: args.text.unwrap_or_default(),
            paste: args.paste.unwrap_or_default(),
            keys: args.keys,
            mouse: args.mouse,
        };
        let anything = !typing.text.is_empty()
            || !typing.paste.is_empty()
            || !typing.keys.is_empty()
            || typing.mouse.is_some();
        ensure!(anything, "there is nothing to send; give text, keys, paste or mouse");
        // A final carriage return is the Enter key, and gets its timing.
        if typing.paste.is_empty() && typing.text.ends_with('\r') {
            typing.text.pop();
            typing.keys.insert(0, "Enter".into());
        }
        let wait = self.match_or_settle(args.wait_for, args.timeout_ms);
        let outcome = session.send(Input::Typed(typing), wait, cancel)?;
        Ok(self.report(&session, &outcome, Show::Screen))
    }

    pub fn wait(&self, args: WaitArgs, cancel: &Cancel) -> Result<Report> {
        let session = self.session(args.session.as_deref())?;
        let mut wait = Wait {
            text: args.text,
            regex: args.regex,
            idle_ms: given(args.idle_ms),
            exit: args.exit,
            ..Wait::default()
        };
        wait.done = wait.is_empty();
        wait.notice_questions = true;
        wait.timeout_ms = self.timeout(args.timeout_ms, DEFAULT_WAIT_MS);
        let outcome = session.wait(wait, cancel)?;
        let show = match outcome.reason {
            Some(Reason::Done) => Show::Output,
            Some(Reason::Exited) if outcome.top_line > 1 && !outcome.screen.alternate => Show::Output,
            _ => Show::Screen,
        };
        let seen = (outcome.reason, outcome.screen.clone());
        let before = self.waited.lock().remove(&session.meta().id);
        let mut report = self.report(&session, &outcome, show);
        if outcome.status.exit.is_none() && outcome.reason != Some(Reason::Matched) {
            if before.as_ref() == Some(&seen) && report.screen.take().is_some() {
                report = report.note("screen unchanged");
            }
            self.waited.lock().insert(session.meta().id.clone(), seen);
        }
        Ok(report)
    }

    pub fn resize(&self, args: ResizeArgs, cancel: &Cancel) -> Result<Report> {
        ensure!(args.cols.is_some() || args.rows.is_some(), "give cols, rows or both");
        let session = self.session(args.session.as_deref())?;
        session.resize(session.status()?.size.with(args.cols, args.rows)?)?;
        let outcome = session.wait(self.match_or_settle(None, None), cancel)?;
        Ok(self.report(&session, &Outcome { finished: None, ..outcome }, Show::Screen))
    }

    pub fn stop(&self, args: SessionArgs) -> Result<Report> {
        let session = self.session(args.session.as_deref())?;
        Ok(Report::new(&session, &session.stop()?))
    }

    fn report(&self, session: &Session, outcome: &Outcome, show: Show) -> Report {
        self.waited.lock().remove(&session.meta().id);
        let report = Report::new(session, outcome);
        let finished = outcome.finished.as_ref().filter(|_| self.keeps_evidence);
        let report = match finished.map(|command| self.work().record(session, &session.log(outcome), command))
        {
            Some(Ok(recorded)) => report.with_evidence(recorded),
            Some(Err(error)) => report.note(format!("not in memory yet: {error:#}")),
            None => report,
        };
        self.redacted(match (&outcome.finished, &outcome.status.running) {
            (Some(command), _) if show == Show::Output => report.with_output(&session.log(outcome), command),
            (Some(command), _) | (_, Some(command)) if command.lines.start < outcome.top_line => {
                let earlier = format!("earlier output: term_read view=log from={}", command.lines.start);
                report.with_screen(&outcome.screen).note(earlier)
            }
            _ => report.with_screen(&outcome.screen),
        })
    }
}
