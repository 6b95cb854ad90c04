//! A report is what a terminal tool answers: why it returned, then a command's output or the screen.
//!
//! `screen_text` and `emphasis` put a screen into words, `news` keeps only what a client has not been shown, and
//! `imitation` stops a program's output from passing for one of termkeep's remarks.

mod emphasis;
mod imitation;
pub(super) mod news;
mod screen_text;

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;

use screen_text::ScreenText;

use crate::memory::Hint;
use crate::recording::{Command, Excerpt, Exit, Log, SessionId};
use crate::session::{Outcome, Reason, Session, Status};
use crate::store::Id;
use crate::terminal::Screen;
use crate::tools::memory::budget_bytes;
use crate::tools::status_line::StatusLine;
use crate::verdict::Verdict;
use crate::work::runs::{self, Rerun, Shown};
use crate::work::{Account, Recorded};
use crate::{excerpt, limits, redact};

/// What is left of a result for its body, after the status line and the notes.
pub const BODY_BYTES: usize = limits::RESULT_BYTES - 2000;

const WATCHER_ENDED: &str = "it went into watch mode, so the watcher was interrupted after its first run and has \
    ended. The verdict is that run's, and the exit code is the interrupt's. term_start keeps a watcher running";

const DREW_ABOVE: &str =
    "it drew over the lines above its own, so its output lacks that part; term_read view=screen shows it";

/// The same for a `budget` in tokens.
pub fn body_bytes(budget: Option<usize>) -> Result<usize> {
    budget_bytes(budget).map(|bytes| bytes - (bytes / 5).clamp(220, limits::RESULT_BYTES - BODY_BYTES))
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// The name and the id are empty for a command of an agent's own shell.
    pub session: String,
    pub id: SessionId,
    pub state: State,
    pub reason: Option<Reason>,
    pub exit: Option<i32>,
    pub signal: Option<String>,
    /// The status of each stage, if one before the last has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipe: Option<Vec<i32>>,
    /// Of a test, build or lint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip)]
    pub runs: Vec<Rerun>,
    /// The exit as a shell would report it.
    #[serde(skip)]
    pub status: Option<i32>,
    pub input_hidden: bool,
    /// The command that the shell is running.
    pub running: Option<String>,
    /// The machine that the command ran on, if that was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The worktree that the session's name belongs to, if that is not the caller's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The shell's folder, if that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub trace: Option<Id>,
    pub matched: Option<String>,
    /// A command's output, or the lines that were asked for.
    pub output: Option<String>,
    pub screen: Option<ScreenText>,
    pub notes: Vec<String>,
    /// The bytes that the body may take.
    #[serde(skip)]
    pub budget: usize,
    /// The line of the output that stands for those left out.
    #[serde(skip)]
    pub gap: Option<String>,
    /// It leaves out the remarks that only repeat the status line or the body.
    #[serde(skip)]
    pub is_terse: bool,
    /// As in its session's status.
    #[serde(skip)]
    pub has_masked: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Running,
    Exited,
}

impl State {
    pub fn of(status: &Status) -> Self {
        if status.exit.is_some() { Self::Exited } else { Self::Running }
    }
}

impl Report {
    /// The status alone.
    pub fn new(session: &Session, outcome: &Outcome) -> Self {
        let status = &outcome.status;
        let exit =
            status.exit.as_ref().or(outcome.finished.as_ref().and_then(|command| command.exit.as_ref()));
        let watched = outcome.finished.as_ref().and_then(|command| command.first_run_end);
        Self {
            session: session.name().into(),
            id: session.meta().id.clone(),
            state: State::of(status),
            reason: outcome.reason,
            exit: exit.and_then(Exit::code),
            signal: exit.and_then(Exit::signal),
            pipe: outcome
                .finished
                .as_ref()
                .and_then(|command| command.ending().failed_pipe().map(Into::into)),
            status: exit.and_then(Exit::status).filter(|_| watched.is_none()),
            input_hidden: status.hidden_input,
            running: status.running.as_ref().map(|command| excerpt::line(&command.text, 80)),
            host: outcome.finished.as_ref().map_or(&status.host, |command| &command.host).clone(),
            worktree: (!session.is_here()).then(|| session.meta().project.display().to_string()),
            matched: outcome.matched.clone(),
            notes: status.notes.iter().cloned().chain(watched.map(|_| WATCHER_ENDED.into())).collect(),
            has_masked: status.has_masked,
            ..Self::without_session()
        }
    }

    /// Makes an empty report.
    pub(super) fn without_session() -> Self {
        Self {
            session: String::new(),
            id: SessionId::default(),
            state: State::Exited,
            reason: None,
            exit: None,
            signal: None,
            pipe: None,
            verdict: None,
            runs: Vec::new(),
            status: None,
            input_hidden: false,
            running: None,
            host: None,
            worktree: None,
            cwd: None,
            trace: None,
            matched: None,
            output: None,
            screen: None,
            notes: Vec::new(),
            budget: BODY_BYTES,
            gap: None,
            is_terse: false,
            has_masked: None,
        }
    }

    /// Gives the status to exit with. A watcher that was interrupted has only its verdict.
    pub fn exit_status(&self) -> Option<i32> {
        self.status.or((self.verdict == Some(Verdict::Passed)).then_some(0))
    }

    pub fn within(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// Gives a finished command's output, and says what that leaves out of its checks.
    pub fn with_output(mut self, log: &Log, command: &Command, account: Option<Account>) -> Self {
        self.notes.extend(command.drew_above.then(|| DREW_ABOVE.into()));
        let (cause, unstored) = account.map(|account| (account.cause, account.runs)).unwrap_or_default();
        self = self.with_cause_or_ends(cause, log, command.lines.clone());

        if self.runs.is_empty() {
            self.runs = unstored.into_iter().map(Rerun::from).collect();
        }
        let shown =
            Shown { output: self.output.as_deref().unwrap_or_default(), has_failed: true, trace: self.trace };
        let remarks = runs::remarks(&self.runs, &shown);
        self.notes.splice(..0, remarks.into_iter().take(self.room_for_remarks()));
        self
    }

    /// A small budget has no room for more than the first line of a remark.
    fn room_for_remarks(&self) -> usize {
        if self.budget < BODY_BYTES / 4 { 1 } else { usize::MAX }
    }

    pub fn with_lines(self, log: &Log, lines: Range<u64>) -> Self {
        let is_failure =
            self.verdict == Some(Verdict::Failed) || self.status.is_some_and(|status| status != 0);
        let cause = log.cause(lines.clone(), self.budget, is_failure);
        self.with_cause_or_ends(cause, log, lines)
    }

    fn with_cause_or_ends(mut self, cause: Option<String>, log: &Log, lines: Range<u64>) -> Self {
        if cause.is_some() {
            self.notes.extend(log.gone(lines));
            return Self { output: cause, ..self }
                .note("term_read view=log, with from and to or with grep, shows the lines left out");
        }
        let gap = |lines: &Range<u64>| {
            let (first, last) = (lines.start, lines.end - 1);
            format!(
                "[lines {first}-{last} left out; term_read view=log from={first} to={last}, or with grep, shows them]"
            )
        };
        let excerpt = log.ends(lines, self.budget, gap);
        self.gap = excerpt.left_out.as_ref().map(gap);
        self.notes.extend(excerpt.left_out.clone().and_then(|lines| log.gone(lines)));
        self.with_excerpt(excerpt)
    }

    pub fn with_excerpt(mut self, excerpt: Excerpt) -> Self {
        self.notes.extend(excerpt.remark.map(Into::into));
        Self { output: Some(excerpt.text), ..self }
    }

    /// As many numbered entries as fit a result.
    pub(super) fn with_page(mut self, entries: impl Iterator<Item = (u64, String)>, what: &str) -> Self {
        let mut text = String::new();
        for (number, entry) in entries {
            if text.len() + entry.len() > self.budget && !text.is_empty() {
                self = self.note(format!("more {what} left out; go on with from={number}"));
                break;
            }
            text += &excerpt::head(&entry, self.budget);
            text.push('\n');
        }
        self.output = Some(text);
        self
    }

    pub fn with_screen(self, screen: &Screen) -> Self {
        self.with_rows(screen, 1..usize::MAX)
    }

    /// Rows count from 1.
    pub fn with_rows(self, screen: &Screen, rows: Range<usize>) -> Self {
        Self { screen: Some(ScreenText::of(screen, rows, self.budget)), ..self }
    }

    /// Names the command's trace, what has changed since its last run, and what preceded the pass if its error
    /// has been seen before.
    pub fn with_evidence(mut self, recorded: Option<Recorded>) -> Self {
        let Some(Recorded { trace, hint, runs }) = recorded else { return self };
        self.trace = Some(trace);
        for rerun in &runs {
            let which = if runs.len() > 1 { format!(" of `{}`", rerun.run.name()) } else { String::new() };
            self.notes.extend(rerun.change().map(|change| format!("since the last run{which}: {change}")));
        }
        self.notes.extend(hint.iter().flat_map(Hint::lines).take(self.room_for_remarks()));
        Self { runs, ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn status_line(&self) -> StatusLine {
        StatusLine::default()
            .maybe("session", Some(&self.session).filter(|name| !name.is_empty()))
            .with("state", self.state)
            .maybe("reason", self.reason)
            .maybe("exit", self.exit)
            .maybe(
                "pipe",
                self.pipe.as_ref().map(|pipe| pipe.iter().map(i32::to_string).collect::<Vec<_>>().join(",")),
            )
            .maybe("verdict", self.verdict)
            .maybe("signal", self.signal.as_ref())
            .maybe("input", self.input_hidden.then_some("hidden"))
            .maybe("host", self.host.as_ref())
            .maybe("id", self.worktree.as_ref().map(|_| &self.id))
            .maybe("worktree", self.worktree.as_ref())
            .maybe("cwd", self.cwd.as_ref())
            .maybe("trace", self.trace.as_ref())
            .maybe("masked", self.masks().map(|(count, _)| count))
    }

    /// Gives the number of masks in the body, and the remark on them.
    fn masks(&self) -> Option<(usize, String)> {
        let body = self.body().filter(|_| self.has_masked != Some(false))?;
        redact::remark_on(&body, self.screen.is_some() && self.has_masked == Some(true))
    }

    /// What follows the body, each line in brackets.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks: Vec<String> = self.screen.iter().flat_map(ScreenText::remarks).collect();
        let is_shown = |line: &str| {
            self.is_terse && self.output.as_ref().is_some_and(|text| text.contains(line.trim_end()))
        };
        remarks.extend(
            self.matched.as_ref().filter(|line| !is_shown(line)).map(|line| format!("matched: {line}")),
        );
        if self.input_hidden {
            remarks.push(format!(
                "input is hidden and is never recorded; a person can type it in `termkeep attach {}`",
                self.id
            ));
        } else if self.reason == Some(Reason::Input) {
            remarks.extend((!self.is_terse).then(|| "waiting for input; answer with term_send".into()));
        } else if let Some(command) =
            self.running.as_ref().filter(|_| matches!(self.reason, Some(Reason::Idle | Reason::Deadline)))
        {
            remarks.push(format!("still running: {command}; term_wait goes on waiting"));
        }
        remarks.extend(self.masks().map(|(_, remark)| remark));
        remarks.iter().chain(&self.notes).map(|remark| format!("[{remark}]")).collect()
    }

    pub fn body(&self) -> Option<String> {
        let body =
            self.output.clone().or_else(|| self.screen.as_ref().map(|screen| screen.lines.join("\n")))?;
        Some(body.strip_suffix('\n').map(Into::into).unwrap_or(body)).filter(|body| !body.is_empty())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let printed = self.body().unwrap_or_default();
        let own = self.gap.as_ref().or(self.screen.as_ref().and_then(|screen| screen.gap.as_ref()));
        let body = imitation::escape(&printed, own.map(String::as_str));
        let mut remarks = self.remarks();
        remarks.extend((body != printed).then(|| format!("[{}]", imitation::ESCAPED)));

        let count = imitation::ends_like_remark(&body).then_some(remarks.len());
        write!(f, "{}", self.status_line().maybe("remarks", count))?;
        let body = Some(body.into_owned()).filter(|body| !body.is_empty());
        body.into_iter().chain(remarks).try_for_each(|part| write!(f, "\n{part}"))
    }
}
