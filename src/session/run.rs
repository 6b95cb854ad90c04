//! Commands in a shell with prompt marks.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

use super::names::NameTaken;
use super::{Cancel, Input, Name, Outcome, Program, Session, Sessions, Start, Wait, shell};
use crate::recording::ShellKind;
use crate::{digest, excerpt};

impl Sessions {
    /// The live shell of that name, started in `cwd` if there is none. Says whether it is new.
    pub fn shell(&self, name: &str, cwd: Option<&Path>) -> Result<(Session, bool)> {
        let running =
            || self.lookup(name).filter(|session| session.status().is_ok_and(|status| status.exit.is_none()));
        if let Some(session) = running() {
            return Ok((session, false));
        }
        match self
            .start(Start { cwd: cwd.map(Into::into), ..Start::new(Name::Exact(name.into()), Program::Shell) })
        {
            Err(error) if error.is::<NameTaken>() => Ok((running().ok_or(error)?, false)),
            started => Ok((started?, true)),
        }
    }

    /// Runs a command in a shell with prompt marks, in `cwd` if one is given.
    pub fn run(
        &self,
        session: &Session,
        command: &str,
        cwd: Option<&Path>,
        timeout_ms: u64,
        cancel: &Cancel,
    ) -> Result<Outcome> {
        let command = command.replace("\r\n", "\n");
        ensure!(!command.trim().is_empty(), "command is required");
        ensure!(!command.contains('\0'), "a command cannot hold a NUL character");
        match session.meta().shell {
            None => bail!(
                "session {:?} runs `{}`, not bash, zsh or fish with prompt marks. Type into it with send, \
                    or run the command in another session",
                session.name(),
                excerpt::line(&session.meta().command, 80)
            ),
            Some(ShellKind::Fish) => shell::check_fish_syntax(
                session.meta().argv.first().map_or("fish", String::as_str),
                &command,
            )?,
            Some(_) => {}
        }
        let enter = |command: &str| {
            let wait = Wait { done: true, timeout_ms, ..Wait::default() };
            session.send(Input::Command(command.into()), wait, cancel)
        };
        if cwd.is_some() {
            let dir = self.directory(cwd)?;
            if session.status()?.cwd != dir {
                let moved = enter(&format!("cd {}", shell::quote(&dir.to_string_lossy())))?;
                ensure!(
                    moved.finished.is_some_and(|cd| cd.status() == Some(0)),
                    "the shell could not change to {}",
                    dir.display()
                );
            }
        }
        enter(command.trim_matches('\n')).map_err(|error| match session.view(false) {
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
        let outcome = self.run(&session, "sh -c 'exit 7'", None, 10_000, &Cancel::default());
        session.stop()?;
        fs::remove_dir_all(&session.recording.dir)?;
        self.clear_dead_names();
        ensure!(
            outcome?.finished.is_some_and(|command| command.status() == Some(7)),
            "it did not report a command's exit code"
        );
        Ok(())
    }
}
