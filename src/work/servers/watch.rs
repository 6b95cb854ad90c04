//! What is known of the errors of one session's program or long command. It is kept in the session's folder, where
//! every client finds it.

use std::fs;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scan::{Error, Event, Scan, steady};
use crate::recording::Log;
use crate::session::{Outcome, Ports, Session, Status};
use crate::shell_line::{Line, NamedCheck};
use crate::verdict::{Kind, Output, Sample};
use crate::{clock, digest, excerpt, files, task_files};

/// Its first line is JSON. The messages follow as plain lines, so that a purge finds its text in them.
const FILE: &str = "errors.txt";
/// One look takes up this many new errors, the latest ones.
const NEW_PER_LOOK: usize = 5;
/// This many errors are known again when they are repeated.
const REMEMBERED: usize = 200;
/// A host that has not answered is left alone for this long.
const RETRY_MS: i64 = 10_000;
/// The line that the cursor is in ends in one of these if a REPL, a debugger or a pager waits for a key.
const PROMPTS: [&str; 7] = [">", "$", "#", ":", "db)", "(END)", "--More--"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    /// The session's generation at the last look.
    generation: Option<u64>,
    retry_at: i64,
    pub run: Option<Run>,
    pub errors: Vec<Known>,
}

/// The program or the command that was last seen running.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The number of the command, or 0 for the session's program.
    pub number: u32,
    /// A hash of the command's text.
    pub line: String,
    role: Role,
    /// The next look reads from this line of the log.
    from: u64,
    pub end: Option<End>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    Serves,
    /// A check comes first, as in `make && ./server`, so it counts once it listens on a port.
    MayServe,
    /// A check has its verdict when it ends, and the text that a viewer shows is not its own.
    Other,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub at: i64,
    pub was_stopped: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// Hashes of its message and of its innermost frame.
    pub key: (String, Option<String>),
    /// Where and when it was last found.
    pub lines: Range<u64>,
    pub at: i64,
    pub is_told: bool,
    /// The server has taken up changed code since, and has not printed it again.
    pub is_over: bool,
    /// The message is empty for an error that was only one of a flood.
    #[serde(skip)]
    pub message: String,
}

impl Known {
    pub fn kind(&self) -> &'static str {
        if self.key.1.is_some() { "a traceback" } else { "an error" }
    }

    pub fn stands(&self) -> bool {
        !self.is_over && !self.message.is_empty()
    }
}

pub fn hash(text: &str) -> String {
    digest::of([text.trim()])[..12].into()
}

fn is_prompt(line: &str) -> bool {
    let is_zsh = line.strip_suffix('%').is_some_and(|rest| !rest.ends_with(char::is_numeric));
    PROMPTS.iter().any(|prompt| line.ends_with(prompt)) || line.starts_with(">>> ") || line == "..." || is_zsh
}

impl Role {
    fn of(line: &Line) -> Self {
        let last_check = line.checks().filter(|(_, check)| !check.is_doubtful).last().map(|(at, _)| at);
        match last_check {
            Some(check) if line.actions().last().is_some_and(|last| *last > check) => Self::MayServe,
            Some(_) => Self::Other,
            None if line.only_looks() && !line.has_flag(&["-f", "-F", "--follow"]) => Self::Other,
            None => Self::Serves,
        }
    }
}

impl Watch {
    pub fn load(session: &Session) -> Self {
        let text = fs::read_to_string(session.recording.dir.join(FILE)).unwrap_or_default();
        let mut lines = text.lines();
        let mut watch: Self =
            lines.next().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        watch.errors.iter_mut().zip(lines).for_each(|(error, message)| error.message = message.into());
        watch
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let mut text = serde_json::to_string(self)? + "\n";
        text.extend(self.errors.iter().flat_map(|error| [&error.message, "\n"]));
        files::replace(&session.recording.dir.join(FILE), files::PRIVATE, text.as_bytes())
    }

    /// Reads what the session has printed since the last look. Gives its status if it has one to tell, and passes
    /// each error that a running command has not printed before to `store`, with that command.
    pub fn look(
        &mut self,
        session: &Session,
        named: &[NamedCheck],
        mut store: impl FnMut(&str, &Known, &str),
    ) -> Option<Status> {
        if clock::now_ms() < self.retry_at {
            return None;
        }
        let looked = self.catch_up(session, named, &mut store);
        looked.inspect_err(|_| self.retry_at = clock::now_ms() + RETRY_MS).ok()
    }

    fn catch_up(
        &mut self,
        session: &Session,
        named: &[NamedCheck],
        store: &mut dyn FnMut(&str, &Known, &str),
    ) -> Result<Status> {
        let status = session.quick_status()?.map_or_else(|| session.status(), Ok)?;
        let is_running = |status: &Status| status.exit.is_none() && session.runs(status).is_some();
        let is_open = self.run.as_ref().is_some_and(|run| run.end.is_none());
        // A call that waits for its command will show what that prints.
        if status.is_out_of_reach
            || status.attended
            || self.generation == Some(status.generation)
            || !(is_open || is_running(&status))
        {
            return Ok(status);
        }

        let outcome = session.glance()?;
        let (status, log) = (&outcome.status, session.log(&outcome));
        self.generation = Some(status.generation);
        let command = session.runs(status).filter(|_| is_running(status));
        let (number, first) = status.running.as_ref().map_or((0, 1), |own| (own.number, own.lines.start));
        match command {
            None => self.end(session, &log, status.exit.is_some()),
            Some(command) => {
                if self.run.as_ref().is_none_or(|run| run.number != number || run.end.is_some()) {
                    let cwd = status.running.as_ref().map_or(&session.meta().cwd, |own| &own.cwd);
                    let (line, role) = (hash(command), Role::of(&task_files::line(command, cwd, named)));
                    self.run = Some(Run { number, line, role, from: first, end: None });
                    self.errors.clear();
                }
                let events = self.read(session, &outcome, &log);
                for (known, text) in self.take(events) {
                    store(command, &known, &text);
                }
            }
        }
        Ok(outcome.status)
    }

    /// Scans the new lines of the running command. Those on the screen may change, and are read again next time.
    fn read(&mut self, session: &Session, outcome: &Outcome, log: &Log) -> Vec<Event> {
        let Some(run) = self.run.as_mut().filter(|run| run.role != Role::Other) else { return Vec::new() };
        let (screen, end) = (&outcome.screen, log.range().end);
        let is_in_line = !screen.alternate && screen.cursor.col > 0;
        let last = outcome.tail.lines.last().map_or("", |line| line.trim_end());
        if is_in_line && is_prompt(last) {
            run.from = run.from.max(end.saturating_sub(1));
            return Vec::new();
        }

        let scan = Scan::of(log, run.from..(end - u64::from(is_in_line)).max(run.from));
        let has_errors = scan.events.iter().any(|event| matches!(event, Event::Error(_)));
        if has_errors && run.role == Role::MayServe {
            if Ports::now().of(session).is_empty() {
                run.from = end;
                return Vec::new();
            }
            run.role = Role::Serves;
        }
        let open = log.first_open_line();
        let reaching = scan.events.iter().find_map(|event| match event {
            Event::Error(error) if error.lines.end >= open => Some(error.lines.start),
            _ => None,
        });
        run.from = reaching.into_iter().chain(scan.unfinished).fold(open, u64::min).max(run.from);
        scan.events
    }

    /// Reads the last words of a command that has ended. Its own trace keeps them.
    fn end(&mut self, session: &Session, log: &Log, has_exited: bool) {
        let Some(mut run) = self.run.take_if(|run| run.end.is_none()) else { return };
        let mut commands = session.recording.commands().into_iter();
        let command = commands.rfind(|own| own.number == run.number || (run.number == 0 && has_exited));
        let Some(command) =
            command.filter(|own| run.role == Role::Serves && (own.stopped || own.status() != Some(0)))
        else {
            return self.errors.clear();
        };

        self.take(Scan::of(log, run.from..command.lines.end.max(run.from)).events);
        self.errors.iter_mut().for_each(|error| error.is_told |= command.stopped);
        run.end =
            Some(End { at: command.ended_at.unwrap_or_else(clock::now_ms), was_stopped: command.stopped });
        self.run = Some(run);
    }

    /// Adds the `events` to what is known, and gives the errors that are new, each with its whole text.
    fn take(&mut self, events: Vec<Event>) -> Vec<(Known, String)> {
        let was_over: Vec<bool> = self.errors.iter().map(|known| known.is_over).collect();
        let (mut found, at) = (Vec::new(), clock::now_ms());
        for event in events {
            match event {
                Event::Reload(line) => {
                    self.errors.iter_mut().for_each(|known| known.is_over |= known.lines.start < line);
                }
                Event::Error(error) => {
                    let key = (
                        hash(&steady(&error.message)),
                        error.frame.as_deref().map(|frame| hash(&steady(frame))),
                    );
                    let is_same = |Known { key: (message, frame), .. }: &&mut Known| {
                        *message == key.0 && frame.as_ref().zip(key.1.as_ref()).is_none_or(|(a, b)| a == b)
                    };
                    match self.errors.iter_mut().find(is_same) {
                        Some(known) if error.lines.start >= known.lines.end => {
                            (known.lines, known.at, known.is_over) = (error.lines, at, false);
                        }
                        Some(known) => known.lines.end = known.lines.end.max(error.lines.end),
                        None => {
                            let (lines, message) = (error.lines.clone(), String::new());
                            self.errors.push(Known {
                                key,
                                lines,
                                at,
                                is_told: false,
                                is_over: false,
                                message,
                            });
                            found.push((self.errors.len() - 1, error));
                        }
                    }
                }
            }
        }
        // An error that was taken to be mended is news when it comes back.
        for (known, was_over) in self.errors.iter_mut().zip(was_over) {
            known.is_told &= !was_over || known.is_over;
        }

        let mut new = Vec::new();
        for (index, error) in found.into_iter().rev().take(NEW_PER_LOOK).rev() {
            if let Some(message) = described(&error) {
                self.errors[index].message = message;
                new.push((self.errors[index].clone(), error.text));
            }
        }
        self.errors.sort_by_key(|known| known.lines.start);
        self.errors.drain(..self.errors.len().saturating_sub(REMEMBERED));
        new
    }
}

/// Gives an error's message with its place in the source, unless it is the report of a failing test.
fn described(error: &Error) -> Option<String> {
    let sample = Sample::of_text(&error.text);
    let diagnostics = Output::read(&sample).diagnostics(false);
    if diagnostics.iter().any(|diagnostic| diagnostic.kind == Kind::Test) {
        return None;
    }
    let place = error.place().map(|place| format!(" ({})", excerpt::head(&place, 80)));
    Some(error.message.clone() + &place.unwrap_or_default())
}
