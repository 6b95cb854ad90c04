//! Commands in a shell.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::names::NameTaken;
use super::{Name, Program, Session, Sessions, Start, Ticket};
use crate::digest;
use crate::recording::ShellKind;
use crate::session::protocol::{BUSY, Call, Input, Outcome, Reason, Status, Wait};
use crate::session::{shell, sys};

/// A command, and how it is to be run.
pub struct Order<'a> {
    pub command: &'a str,
    pub cwd: Option<&'a Path>,
    /// The session is at the prompt of a shell that its host cannot see.
    pub nested: bool,
    pub timeout_ms: u64,
}

/// Whether a command was refused because another was running.
pub fn is_busy(error: &anyhow::Error) -> bool {
    error.to_string().starts_with(BUSY)
}

impl Sessions {
    /// The live shell of that name, started in `cwd` if there is none. Says whether it is new.
    pub fn shell(&self, name: &str, cwd: Option<&Path>, ticket: &Ticket) -> Result<(Session, Status, bool)> {
        let running = || {
            let Some(session) = self.lookup(name) else { return anyhow::Ok(None) };
            ticket.aim(&session.meta().id);
            let status = session.status()?;
            // A new shell would start in the caller's worktree, which is not the one that the id stands for.
            ensure!(
                status.exit.is_none() || session.is_here() || session.name() == name.trim(),
                "the session {}, has ended, so nothing was run",
                session.origin()
            );
            Ok(status.exit.is_none().then_some((session, status, false)))
        };
        if let Some(found) = running()? {
            return Ok(found);
        }

        let start =
            Start { cwd: cwd.map(Into::into), ..Start::new(Name::Exact(name.into()), Program::Shell) };
        match self.start(start) {
            Err(error) if error.is::<NameTaken>() => running()?.ok_or(error),
            started => started.and_then(|session| session.status().map(|status| (session, status, true))),
        }
    }

    /// Changes folder and runs the command as one step. `status` is the shell's, from just before.
    pub fn run(&self, session: &Session, status: &Status, order: &Order, ticket: &Ticket) -> Result<Outcome> {
        let command = order.command.replace("\r\n", "\n");
        ensure!(!command.trim().is_empty(), "command is required");
        ensure!(!command.contains('\0'), "a command cannot hold a NUL character");
        let meta = session.meta();
        if meta.shell == Some(ShellKind::Fish)
            && !status.nested
            && (status.running.is_none() || status.attended)
        {
            shell::check_fish_syntax(meta.argv.first().map_or("fish", String::as_str), &command)?;
        }

        let cwd = match order.cwd {
            Some(far) if order.nested || status.host.is_some() => Some(far.into()),
            cwd => cwd.map(|cwd| self.directory(Some(cwd))).transpose()?,
        };
        let wait = Wait { done: true, timeout_ms: order.timeout_ms, ..Wait::default() };
        let input = Some(Input::Command(command.trim_matches('\n').into()));
        let call = Call { input, wait, cwd, nested: order.nested, ..Call::default() };
        session.call(call, ticket).map(with_doubt).map_err(|error| match session.view(false) {
            Ok(last) if last.status.exit.is_some() && session.recording.commands().is_empty() => {
                anyhow!(
                    "the shell ended before its first prompt; check its rc file. Its screen:\n{}",
                    last.screen.text()
                )
            }
            _ => error,
        })
    }

    /// Starts the default shell and runs a command in it, and leaves no trace of either.
    pub fn try_prompt_marks(&self) -> Result<()> {
        let session =
            self.start(Start::new(Name::Like(format!("doctor-{}", digest::random(6))), Program::Shell))?;
        let _ = fs::remove_file(self.caller.home.pending().join(&session.meta().id));
        let order = Order { command: "sh -c 'exit 7'", cwd: None, nested: false, timeout_ms: 10_000 };
        let outcome =
            session.status().and_then(|status| self.run(&session, &status, &order, &Ticket::default()));
        session.stop()?;
        fs::remove_dir_all(&session.recording.dir)?;
        self.clear_dead_names();
        // Listing the watched sessions takes this one off their list.
        self.watched(true);
        ensure!(
            outcome?.finished.is_some_and(|command| command.status() == Some(7)),
            "it did not report a command's exit code"
        );
        Ok(())
    }
}

/// Calls a command idle if its time has run out in the middle of a line, on a system that cannot tell why it stopped.
fn with_doubt(mut outcome: Outcome) -> Outcome {
    const QUIET_MS: u64 = 500;

    let Outcome { reason, screen, status, .. } = &mut outcome;
    let has_stopped = status.quiet_ms >= QUIET_MS && screen.cursor.col > 0 && !screen.alternate;
    if *reason == Some(Reason::Deadline) && status.running.is_some() && has_stopped && sys::is_portable() {
        *reason = Some(Reason::Idle);
        status.notes.push(
            "its last line may be a question; the system cannot tell whether it reads the terminal".into(),
        );
    }
    outcome
}
