//! Finished terminal commands become traces: at once if a client is there, and otherwise later.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Work;
use crate::clock;
use crate::memory::command_line::runs_termkeep;
use crate::memory::model::{Moment, Observation, Run, Trace};
use crate::memory::{Capture, Witness};
use crate::project::Project;
use crate::recording::{Command, Log, SessionId};
use crate::session::Session;
use crate::store::{Id, Record};

const OUTPUT_BYTES: usize = 6000;
/// After this long, the working tree may no longer be as a command left it.
const FRESH_MS: i64 = 2000;

pub struct Recorded {
    pub trace: Id,
    /// What preceded the pass when this error was last seen.
    pub fix: Option<Record<Observation>>,
}

fn identity(command: &Command) -> String {
    format!("command {}", command.number)
}

fn cursor_name(id: &SessionId) -> String {
    format!("terminal {id}")
}

impl Work<'_> {
    /// Stores the session's commands up to `command`, and says which trace that is.
    pub fn record(&self, session: &Session, log: &Log, command: &Command) -> Result<Option<Recorded>> {
        let stored = self.collect(session, Some(log))?;
        let trace = match stored.iter().find(|(number, _)| *number == command.number) {
            Some((_, id)) => Some(*id),
            None => {
                let project = self.memory.project_of(&Project::of(&session.meta().project))?;
                self.memory
                    .captured(project, session.meta().id.as_str(), &identity(command))?
                    .map(|trace| trace.id)
            }
        };
        let Some(trace) = trace else { return Ok(None) };
        Ok(Some(Recorded {
            trace,
            fix: if command.status() == Some(0) { None } else { self.memory.earlier_fix(trace)? },
        }))
    }

    /// Stores the commands that are not stored yet, and returns their numbers and traces.
    fn collect(&self, session: &Session, log: Option<&Log>) -> Result<Vec<(u32, Id)>> {
        let meta = session.meta();
        let store = &self.memory.store;
        let (commands, end) =
            session.recording.commands_after(store.read(|db| db.cursor(&cursor_name(&meta.id)))?);
        let Some(last) = commands.last().map(|command| command.number) else { return Ok(Vec::new()) };
        let checkout = Project::of(&meta.project);
        let mut read = None;
        let log = match log {
            Some(log) => log,
            None => read.insert(session.source()?.log()?),
        };
        let project = self.memory.project_of(&checkout)?;
        let mut captures = Vec::new();
        for command in commands.iter().filter(|command| !runs_termkeep(&command.text)) {
            let capture = capture(session, log, command);
            let fresh = command.number == last && clock::now_ms() - capture.at < FRESH_MS;
            let witness = if fresh {
                self.memory.witness(project, &checkout, &capture.trace)?
            } else {
                Witness::default()
            };
            captures.push((command.number, capture, witness));
        }
        store.write_if_free(|db| {
            db.set_cursor(&cursor_name(&meta.id), end)?;
            let add = |(number, capture, witness)| {
                Ok((number, self.memory.add_trace(db, (project, &checkout), capture, &witness)?.0))
            };
            captures.into_iter().map(add).collect()
        })
    }

    /// Brings memory up to date with what hooks have spooled and terminals have run, within about `time`.
    /// What fails or does not fit is done by a later call.
    pub fn catch_up(&self, time: Duration) {
        let until = Instant::now() + time;
        let pending = self.memory.caller.home.pending();
        let _ = self.memory.drain_spool(until);
        for id in SessionId::all_in(&pending).into_iter().take_while(|_| Instant::now() < until) {
            let folder = self.memory.caller.home.sessions().join(&id);
            let finished = match self.sessions.open(&id) {
                Ok(session) => self.collect_rest(&session).unwrap_or(false),
                Err(_) => !folder.exists(),
            };
            if finished {
                let _ = std::fs::remove_file(pending.join(&id));
            }
        }
        let _ = self.memory.derive(until);
    }

    /// Returns whether the session can have no more commands.
    fn collect_rest(&self, session: &Session) -> Result<bool> {
        let meta = session.meta();
        let over = !session.is_live();
        self.collect(session, None)?;
        if over {
            self.memory.store.write_if_free(|db| {
                db.end_session(meta.id.as_str(), meta.end.as_ref().map_or_else(clock::now_ms, |end| end.at))
            })?;
        }
        Ok(over)
    }
}

fn capture(session: &Session, log: &Log, command: &Command) -> Capture {
    let meta = session.meta();
    let Command { text, cwd, lines, start_ms, end_ms, branch, commit, host, .. } = command.clone();
    let output = log
        .ends(lines.clone(), OUTPUT_BYTES, |gap| {
            format!("[lines {}-{} are in the recording]", gap.start, gap.end - 1)
        })
        .text;
    let recording = Some(Moment { session: meta.id.clone(), start_ms, end_ms, lines });
    let trace = Trace {
        agent: meta.agent.clone(),
        tool_name: Some("terminal".into()),
        tool_input: serde_json::json!({ "command": text }),
        tool_output: output.trim_end().into(),
        run: Some(Run { command: text, exit: command.status(), cwd, branch, commit, host, recording }),
        ..Trace::default()
    };
    Capture {
        analysis: None,
        session: meta.id.to_string(),
        cwd: meta.project.clone(),
        at: meta.started_at.saturating_add_unsigned(end_ms),
        identity: identity(command),
        trace,
    }
}
