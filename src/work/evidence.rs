//! Finished terminal commands become traces: at once if a client is there, and otherwise later.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::runs::{LOOK_TIME, Look, Rerun};
use super::{Account, Work, endings};
use crate::caller::Caller;
use crate::clock;
use crate::faults::OrLog;
use crate::memory::model::{Execution, Moment, Trace, Tried};
use crate::memory::{Added, Capture, Finished, Hint, checkout_of};
use crate::project::Project;
use crate::recording::{Command, Log, SessionId};
use crate::session::{Outcome, Session};
use crate::shell_line::calls_termkeep;
use crate::store::{Id, Timing};
use crate::verdict::{Output, Sample, Verdict};

/// The commands that nobody has waited for share this time for their trees, since a hook may be storing them.
const LATE_LOOKS: Duration = Duration::from_millis(1000);
/// How long a result waits for its command to be stored, behind the events that came before it.
const INTAKE_TIME: Duration = Duration::from_millis(500);

pub struct Recorded {
    pub trace: Id,
    /// What preceded the pass when this error was last seen.
    pub hint: Option<Hint>,
    /// The runs of its checks, each with the one before it.
    pub runs: Vec<Rerun>,
}

/// Tells a command from the others of its session.
pub fn identity(command: &Command) -> String {
    format!("command {}", command.number)
}

/// A command that the caller has read already, with its session and its number.
type Known<'a> = (&'a Session, u32, &'a Account);

impl Work<'_> {
    /// Stores the session's commands up to `command`, and says which trace that is.
    pub fn record(
        &self,
        session: &Session,
        command: &Command,
        account: &Account,
    ) -> Result<Option<Recorded>> {
        self.spool_commands(session)?;
        let trace =
            match self.store(Instant::now() + INTAKE_TIME, Some((session, command.number, account)))? {
                Some(id) => Some(id),
                None => {
                    let project = self.memory.project_of(&checkout(session, &run(session, command)))?;
                    self.memory
                        .captured(project, session.meta().id.as_str(), &identity(command))?
                        .map(|trace| trace.id)
                }
            };
        let Some(trace) = trace else {
            let waiting = self.memory.waiting();
            ensure!(Finished::among(&waiting, &session.meta().id).count() == 0, "it is waiting in the queue");
            return Ok(None);
        };

        let has_failed = account.reading.outcome == Verdict::Failed;
        Ok(Some(Recorded {
            trace,
            hint: if has_failed { self.memory.earlier_fix(trace)? } else { None },
            runs: match account.runs.is_empty() {
                true => Vec::new(),
                false => self.memory.store.read(|db| Rerun::of_trace(db, trace))?,
            },
        }))
    }

    /// A running program with no complaint no longer fails to start, once it has printed what `was_awaited` or
    /// says that it is ready.
    pub fn note_up(&self, session: &Session, outcome: &Outcome, was_awaited: bool) -> Result<()> {
        let (status, log) = (&outcome.status, session.log(outcome));
        let meta = session.meta();
        let Some(text) = session.runs(status).filter(|_| status.host.is_none() && self.memory.exists())
        else {
            return Ok(());
        };
        let (cwd, first, start_ms) = status
            .running
            .as_ref()
            .map_or((&meta.cwd, 1, 0), |own| (&own.cwd, own.lines.start, own.start_ms));
        let (lines, end_ms) = (first..log.range().end, (clock::now_ms() - meta.started_at).unsigned_abs());

        let recording = Some(Moment { session: meta.id.clone(), start_ms, end_ms, lines: lines.clone() });
        let mut run = Execution { command: text.into(), cwd: cwd.clone(), recording, ..Execution::default() };
        let checkout = checkout(session, &run);
        let look = Look::just_before(session, meta.started_at.saturating_add_unsigned(start_ms));
        let tree = look.filter(|look| look.root == checkout.root).and_then(|look| look.tree.ok());
        run.tried.extend(tree.map(|tree| (0, Tried::on(tree))));
        self.memory.note_up(&checkout, &run, || {
            let sample = Sample::of_blocks(log.chunks(lines));
            let output = Output::read(&sample);
            output.is_calm() && (was_awaited || output.says_ready())
        })
    }

    fn spool_commands(&self, session: &Session) -> Result<()> {
        if session.meta().is_unremembered { Ok(()) } else { self.memory.spool_commands(&session.recording) }
    }

    /// Stores the events that are in the queue, for as long as there is time.
    pub fn take_in(&self, until: Instant) -> Result<()> {
        self.store(until, None).map(drop)
    }

    /// As [`Self::take_in`]. Gives the trace of the `known` command, if that was among the events.
    fn store(&self, until: Instant, known: Option<Known>) -> Result<Option<Id>> {
        let caller = &self.memory.caller;
        let mut logs: HashMap<SessionId, Log> = HashMap::new();
        let late = std::cell::LazyCell::new(|| Instant::now() + LATE_LOOKS);
        let stored = self.memory.take_in(until, |Finished { session: id, bytes }| {
            let known = known.filter(|(session, ..)| session.meta().id == *id);
            let session = match known {
                Some((session, ..)) => session,
                None if !self.memory.caller.home.sessions().join(id).exists() => return Ok(None),
                None => &self.sessions.open(id)?,
            };
            let (_, command) = session
                .recording
                .commands_after(bytes.start)
                .next()
                .context("its recording has no such command")?;
            if calls_termkeep(&command.text) {
                return Ok(None);
            }

            let known = known.filter(|(_, number, _)| *number == command.number);
            let account = match (known, logs.entry(id.clone())) {
                (Some((.., account)), _) => account,
                (None, Entry::Occupied(log)) => &Account::of(caller, log.get(), &command, None),
                (None, Entry::Vacant(log)) => {
                    &Account::of(caller, log.insert(endings::log_of(session)?), &command, None)
                }
            };
            if command.lacks_verdict() {
                endings::keep(session, &command, &account.reading);
            }
            let mut capture = capture(session, &command, account);
            let checkout = checkout(session, &run(session, &command));
            if let Some(run) = &mut capture.trace.run {
                let time =
                    if known.is_some() { LOOK_TIME } else { late.saturating_duration_since(Instant::now()) };
                run.tried =
                    self.tried_by((session, &command), (&checkout, run), Some(&account.reading), time);
            }
            Ok(Some((self.memory.prepare_in(&checkout, capture)?, known.is_some())))
        })?;

        Ok(stored.into_iter().find_map(|stored| match stored {
            (true, Added::News(id, _) | Added::Known(id)) => Some(id),
            _ => None,
        }))
    }

    /// Brings memory up to date with what hooks have queued and terminals have run, within about `time`. What does
    /// not fit is done by a later call. Says whether it has met no fault.
    pub fn catch_up(&self, time: Duration) -> bool {
        let until = Instant::now() + time;
        let home = &self.memory.caller.home;
        let mut over = Vec::new();
        for id in SessionId::all_in(&home.pending()).into_iter().take_while(|_| Instant::now() < until) {
            match self.sessions.open(&id) {
                Ok(session) => {
                    let is_over = !session.is_live();
                    if self.spool_commands(&session).or_log("queueing commands").is_some() && is_over {
                        over.push(session);
                    }
                }
                Err(_) if !home.sessions().join(&id).exists() => {
                    drop(fs::remove_file(home.pending().join(&id)))
                }
                // It is still starting.
                Err(_) => {}
            }
        }
        let stored = self.take_in(until).and_then(|()| self.watch_servers(until));
        let stored = stored.and_then(|()| self.end_sessions(&over)).or_log("storing events");
        let derived = self.memory.derive(until).or_log("deriving");
        self.store_help(until).or_log("storing what agents were told");
        derived.and(stored).is_some()
    }

    /// Ends the conversations of the sessions that are `over` and stored. One with a command that is set aside stays
    /// pending, so that `gc` keeps its recording.
    fn end_sessions(&self, over: &[Session]) -> Result<()> {
        for meta in over.iter().map(Session::meta) {
            if Finished::among(&self.memory.waiting(), &meta.id).count() > 0 {
                continue;
            }
            let at = meta.end.as_ref().map_or_else(clock::now_ms, |end| end.at);
            self.memory.store.write_if_free(|db| db.end_conversation(meta.id.as_str(), at))?;
            if Finished::among(&self.memory.queued(), &meta.id).count() == 0 {
                let _ = fs::remove_file(self.memory.caller.home.pending().join(&meta.id));
            }
        }
        Ok(())
    }
}

pub(super) fn run(session: &Session, command: &Command) -> Execution {
    let Command { lines, start_ms, end_ms, .. } = command.clone();
    let recording = Some(Moment { session: session.meta().id.clone(), start_ms, end_ms, lines });
    Execution { recording, ..Execution::of(command) }
}

/// The repository that it ran in, or else its session's.
fn checkout(session: &Session, run: &Execution) -> Project {
    let usual = &session.meta().project;
    checkout_of(run, usual).unwrap_or_else(|| Project::of(usual))
}

fn capture(session: &Session, command: &Command, account: &Account) -> Capture {
    let meta = session.meta();
    let trace = Trace {
        agent: if command.by_person { Caller::WEB.into() } else { meta.agent.clone() },
        tool_name: Some("terminal".into()),
        tool_input: serde_json::json!({ "command": command.text }),
        tool_output: account.stored.trim_end().into(),
        run: Some(Execution {
            parsed: account.parsed.clone(),
            reading: Some(account.reading.clone()),
            ..run(session, command)
        }),
        ..Trace::default()
    };
    let at = command.ended_at.unwrap_or(meta.started_at.saturating_add_unsigned(command.end_ms));
    let capture = Capture::new(meta.id.to_string(), meta.project.clone(), at, identity(command), trace);
    Capture { timing: Timing::Delayed, runs: account.runs.clone(), ..capture }
}
