//! Watches what keeps running in a terminal for errors, with no worker of its own: each call and hook reads what its
//! worktree's sessions have printed since the last one.
//!
//! `scan` finds the errors in a log, `watch` keeps what is known of one session, and `port_in_use` names the session
//! that holds a port.
//!
//! The host does not do this work, because it has no time to spare in a flood of output.

mod port_in_use;
mod scan;
mod watch;

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use scan::Scan;
use watch::{Known, Watch};

use super::Work;
use crate::faults::OrLog;
use crate::memory::model::Trace;
use crate::memory::{Attempts, Capture, Finished};
use crate::recording::{Log, SessionId};
use crate::session::{Session, Status};
use crate::store::Timing;
use crate::{clock, excerpt};

/// A server's errors matter for this long after its end.
const KEPT_MS: i64 = 3_600_000;
/// One remark or briefing quotes this many errors of a session, the latest ones.
const QUOTED: usize = 2;
/// One result has remarks on this many sessions. The others follow with the next.
const SESSIONS_PER_RESULT: usize = 2;
/// A look waits this long for another client's look at the same session.
const LOCK_TIME: Duration = Duration::from_millis(200);
/// An error counts as shown if a result holds this many of the first letters and digits of its message.
const SHOWN_LETTERS: usize = 48;

/// A call whose result is about to be given.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    /// The text that the result has so far.
    pub shown: &'a str,
    /// When its command began, if it has run one and that time is known.
    pub began: Option<i64>,
}

/// Says whether a log holds nothing that a watch would note, from line `first` on.
pub fn is_calm(log: &Log, first: u64) -> bool {
    let scan = Scan::of(log, first..log.range().end.max(first));
    scan.events.is_empty() && scan.unfinished.is_none()
}

/// Reduces a text to what survives the wrapping of lines and the escapes of JSON.
fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

impl Known {
    /// Says whether its message is in a text that has been reduced to its [`letters`].
    fn is_in(&self, text: &str) -> bool {
        let message = match self.message.rsplit_once(" (") {
            Some((message, place)) if place.contains(':') && !place.contains(' ') => message,
            _ => &self.message,
        };
        text.contains(&letters(message).take(SHOWN_LETTERS).collect::<String>())
    }

    fn how_to_read(&self, session: &Session) -> String {
        let (first, last) = (self.lines.start, self.lines.end - 1);
        format!("term_read session={} from={first} to={last}", session.reference())
    }
}

fn locked(mark: &Path) -> Option<File> {
    let (file, until) = (File::open(mark).ok()?, Instant::now() + LOCK_TIME);
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if Instant::now() > until {
            return None;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Some(file)
}

impl Work<'_> {
    /// Stores the new errors of the project's sessions as traces, for as long as there is time.
    pub fn watch_servers(&self, until: Instant) -> Result<()> {
        let watched = self.sessions.watched(false);
        for (session, mark) in watched.iter().take_while(|_| Instant::now() < until) {
            if session.meta().end.as_ref().is_some_and(|end| clock::now_ms() - end.at > KEPT_MS) {
                let _ = fs::remove_file(mark);
            } else if session.is_here() || self.sessions.is_ours(session) {
                self.look(session, mark, |_, _| None::<()>);
            }
        }
        if watched.is_empty() { Ok(()) } else { self.take_in(until) }
    }

    /// Gives the remarks on the errors of this worktree's sessions that no result has told or shown yet. The
    /// session that the caller knows to be `calm` is passed over.
    pub fn server_news(&self, occasion: Occasion, calm: Option<&SessionId>) -> Vec<String> {
        let shown = std::cell::LazyCell::new(|| letters(occasion.shown).collect::<String>());
        let mut remarks = Vec::new();
        for (session, mark) in self.sessions.watched(true) {
            if calm == Some(&session.meta().id) {
                continue;
            }
            let has_room = remarks.len() < SESSIONS_PER_RESULT;
            remarks.extend(self.look(&session, &mark, |watch, printed_at| {
                let end = watch.run.as_ref()?.end;
                let mut untold = Vec::new();
                for error in watch.errors.iter_mut().filter(|error| error.stands() && !error.is_told) {
                    let is_moot =
                        error.is_in(&shown) || end.is_some_and(|end| clock::now_ms() - end.at > KEPT_MS);
                    error.is_told = is_moot || has_room;
                    untold.extend((!is_moot && has_room).then_some(&*error));
                }
                // Output in the very millisecond in which the command began may have come before it.
                let began = occasion.began.filter(|began| *began < printed_at);
                let span_ms = began.map(|began| printed_at.abs_diff(began));
                let remark = remark(&session, &untold, end.is_some(), span_ms)?;
                let messages: String = untold.iter().flat_map(|error| [&error.message, "\n"]).collect();
                let holder = self.port_holder(&session.meta().command, &messages, Some(&session.meta().id));
                Some(remark + &holder.map(|holder| format!("; {holder}")).unwrap_or_default())
            }));
        }
        remarks
    }

    /// Gives the briefing's lines on the errors that still matter, the latest first.
    pub(super) fn standing_errors(&self, terminals: &[(Session, Status)]) -> Vec<String> {
        let mut lines = Vec::new();
        for (session, _) in self.sessions.watched(false).iter().filter(|(own, _)| self.sessions.is_ours(own))
        {
            let watch = Watch::load(session);
            let Some(run) = watch.run.as_ref().filter(|_| watch.errors.iter().any(Known::stands)) else {
                continue;
            };
            let is_restarted = || {
                let meta = session.meta();
                let runs_again = |(other, status): &(Session, Status)| {
                    other.meta().project == meta.project
                        && other.runs(status).map(watch::hash).as_ref() == Some(&run.line)
                };
                let replaces = |other: Session| {
                    let other = other.meta();
                    (other.project == meta.project && other.started_at > meta.started_at)
                        && (other.name == meta.name || watch::hash(&other.command) == run.line)
                };
                terminals.iter().any(runs_again)
                    || self
                        .sessions
                        .all()
                        .take_while(|other| other.meta().started_at + 1000 >= meta.started_at)
                        .any(replaces)
            };
            // A command that has failed by itself stands among the failures.
            let state = match run.end {
                None => "",
                Some(end) if end.was_stopped && clock::now_ms() - end.at < KEPT_MS && !is_restarted() => {
                    ", and has been stopped since"
                }
                Some(_) => continue,
            };

            let standing: Vec<&Known> = watch.errors.iter().rev().filter(|error| error.stands()).collect();
            for error in standing.iter().take(QUOTED) {
                let (name, kind, age) = (session.name(), error.kind(), clock::age(error.at));
                let read = error.how_to_read(session);
                lines.push((
                    error.at,
                    format!("{name} printed {kind} {age}{state}: {} [{read}]", error.message),
                ));
            }
        }
        lines.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        lines.into_iter().map(|(_, line)| line).collect()
    }

    /// Brings what is known of a session up to date, and lets `tell` mark its errors as told. That gets a time which
    /// is no later than the session's last output.
    fn look<T>(
        &self,
        session: &Session,
        mark: &Path,
        tell: impl FnOnce(&mut Watch, i64) -> Option<T>,
    ) -> Option<T> {
        let (_lock, id) = (locked(mark)?, &session.meta().id);
        // A log that has crashed the reading of its command would do the same here.
        if Finished::among(&self.memory.set_aside(), id).next().is_some() {
            return None;
        }
        let before = Watch::load(session);
        let (mut watch, asked_at) = (before.clone(), clock::now_ms());
        let read = || {
            let checks = &self.memory.caller.config.checks;
            Ok(watch.look(session, checks, |command, error, text| {
                self.store_error(session, command, error, text)
            }))
        };
        let attempts = Attempts::open(&self.memory.caller.home);
        let read = attempts.and_then(|mut attempts| attempts.attempt(&format!("{id}.log"), read));
        let status = read.or_log("reading a session's errors")??;
        // The host rounds its quiet time down, which would make the output seem later than it was.
        let printed_at = status.as_ref().map(|status| asked_at.saturating_sub_unsigned(status.quiet_ms + 1));
        let told = printed_at.and_then(|at| tell(&mut watch, at));
        if watch != before {
            // What cannot be marked as told would be told with every result.
            watch.save(session).or_log("noting a session's errors")?;
        }

        let was_stopped = watch.run.as_ref().and_then(|run| run.end).is_some_and(|end| end.was_stopped);
        let matters = |error: &Known| error.stands() && (was_stopped || !error.is_told);
        if status.is_some_and(|status| status.exit.is_some()) && !watch.errors.iter().any(matters) {
            let _ = fs::remove_file(mark);
        }
        told
    }

    /// Queues a trace that holds no command, so that the error becomes no failure of the line that is running.
    fn store_error(&self, session: &Session, command: &str, error: &Known, text: &str) {
        let meta = session.meta();
        if meta.is_unremembered {
            return;
        }
        let (kind, command, first) =
            (error.kind(), excerpt::line(&session.redact(command), 200), error.lines.start);
        let trace = Trace {
            agent: meta.agent.clone(),
            tool_name: Some("terminal".into()),
            tool_input: format!(
                "{} printed {kind} while it ran `{command}` (session={} from={first})",
                meta.name, meta.id
            )
            .into(),
            tool_output: text.into(),
            ..Trace::default()
        };
        let identity = format!("error {} {}", error.key.0, error.key.1.as_deref().unwrap_or_default());
        let capture = Capture::new(meta.id.to_string(), meta.project.clone(), error.at, identity, trace);
        self.memory.spool(Capture { timing: Timing::Delayed, ..capture });
    }
}

/// Words the remark on `errors`. The call's command has overlapped the last `span_ms` of the session's output.
fn remark(session: &Session, errors: &[&Known], has_ended: bool, span_ms: Option<u64>) -> Option<String> {
    let (earlier, quoted) = errors.split_at(errors.len().saturating_sub(QUOTED));
    let (first, last) = (errors.first()?, errors.last()?);
    let printed = span_ms.and_then(|span| session.recording.latest_output(span));
    let printed: Option<String> = printed.map(|text| letters(&text).collect());
    let is_during = printed.is_some_and(|text| errors.iter().all(|error| error.is_in(&text)));

    let what = if errors.len() == 1 { last.kind().into() } else { excerpt::count(errors.len(), "error") };
    let when = if is_during { " during this command" } else { "" };
    let end = if has_ended { ", and has ended" } else { "" };
    let lead = if earlier.is_empty() { "" } else { "… | " };
    let messages: Vec<&str> = quoted.iter().map(|error| error.message.as_str()).collect();
    let read = Known { lines: first.lines.start..last.lines.end, ..(*last).clone() }.how_to_read(session);
    let (name, messages) = (session.name(), session.redact(&messages.join(" | ")));
    Some(format!("{name} printed {what}{when}{end}: {lead}{messages}; {read} shows the lines"))
}
