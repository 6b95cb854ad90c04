//! Gives lists, players and exports the judgement that a command's trace has. Each command is judged once.

use std::cell::LazyCell;

use anyhow::Result;

use super::Account;
use crate::recording::{Command, Conclusion, Log, Source};
use crate::session::{Session, Status};
use crate::task_files;
use crate::verdict::{Reading, Verdict};

/// Gives the session's finished commands with their verdicts, and judges those that have none yet.
pub fn commands(session: &Session) -> Vec<Command> {
    let mut commands = session.recording.commands_with_verdicts();
    let log = LazyCell::new(|| log_of(session).ok());
    let caller = session.caller();
    for command in commands.iter_mut().filter(|command| command.lacks_verdict()) {
        // Only a check or a pipe can hide a failure, so most commands are judged without their output.
        let line = task_files::line(&command.text, &command.cwd, &caller.config.checks);
        let reading = if line.checks().next().is_none() && command.ending().failed_pipe().is_none() {
            Reading::default()
        } else {
            let Some(log) = &*log else { continue };
            Account::of(caller, log, command, None).reading
        };
        command.verdict = Some(keep(session, command, &reading));
    }
    commands
}

/// Gives the session's recording as it stands, with the verdicts on its commands.
pub fn source(session: &Session) -> Result<Source> {
    Ok(session.source()?.judged(commands(session)))
}

/// Says how the session has ended, if `status` says that it has.
pub fn conclusion(session: &Session, status: &Status) -> Option<Conclusion> {
    Some(session.recording.judged(session.conclusion(status)?, || commands(session)))
}

/// Keeps the verdict of a `reading`. A line without a check has passed unless it is known to have failed.
pub(super) fn keep(session: &Session, command: &Command, reading: &Reading) -> Verdict {
    let is_plain = !reading.is_check && reading.outcome == Verdict::Unknown;
    let verdict = if is_plain { Verdict::Passed } else { reading.outcome };
    session.recording.keep_verdict(command.number, verdict);
    verdict
}

/// Opens the session's log. A host that is stuck must not hold up the caller, so its recording alone is then read.
pub(super) fn log_of(session: &Session) -> Result<Log> {
    if session.quick_status().is_ok() {
        return session.source()?.log();
    }
    let (_, tail) = session.recording.last_view(&session.caller().redactor)?;
    Ok(Log::new(&session.recording.dir, tail))
}
