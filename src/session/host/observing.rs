//! Has the checks of an agent's commands observed in the session's own shell.

use std::fs;
use std::path::{Path, PathBuf};

use crate::files;
use crate::home::Home;
use crate::observe::{self, ShellCall};
use crate::recording::{Eraser, Observed, ShellKind};
use crate::redact::Redactor;
use crate::session::protocol::Launch;
use crate::session::shell::{CLEAR_LINE, FUNCTIONS_FILE, LOAD_FUNCTIONS};
use crate::shell_line::NamedCheck;
use crate::task_files;

/// This file in the session's folder tells the observers to keep only statuses.
const VETO_FILE: &str = "status-only";

pub struct Observing {
    home: Home,
    session: String,
    /// The shell reads this file before a command, if it is there.
    script: PathBuf,
    is_bash: bool,
    checks: Vec<NamedCheck>,
    /// This is the text of the command that is armed.
    armed: Option<String>,
    veto: PathBuf,
    /// The host has learnt this much from its environment, which the observers have too.
    shared_count: usize,
}

impl Observing {
    /// fish is left out, since it runs the functions of a pipe one after the other.
    pub fn of(launch: &Launch, redactor: &Redactor) -> Option<Self> {
        let kind = launch.meta.shell.filter(|kind| *kind != ShellKind::Fish && !launch.personal)?;
        Some(Self {
            home: Home::at(launch.observe_in.as_ref()?),
            session: launch.meta.id.to_string(),
            script: launch.dir.join(FUNCTIONS_FILE),
            is_bash: kind == ShellKind::Bash,
            checks: launch.checks.clone(),
            armed: None,
            veto: launch.dir.join(VETO_FILE),
            shared_count: redactor.private_count(),
        })
    }

    /// Arms a command that is about to be entered, and gives the keys that must go before it, if any.
    pub fn arm(&mut self, text: &str, cwd: &Path, redactor: &Redactor) -> Option<String> {
        self.collect(redactor);
        let line = task_files::line(text, cwd, &self.checks);
        // The exit and the recording say all of a check that is alone.
        let is_told = |(at, _)| line.does_one_thing() && line.decides_exit(at) && !text.contains('>');
        if line.checks().all(is_told) {
            return None;
        }

        self.armed = Some(text.into());
        let call = ShellCall { session: &self.session, id: "", text };
        self.guard(redactor).ok()?;
        observe::arm(&self.home, &call, &line, cwd, redactor, Some(self.veto.clone())).ok()?;
        let script = observe::functions_of(&self.home, &call, cwd)?;
        files::replace(&self.script, files::PRIVATE, script.as_bytes()).ok()?;
        self.is_bash.then(|| format!("{CLEAR_LINE}{LOAD_FUNCTIONS}{CLEAR_LINE}"))
    }

    /// Stops the observers from keeping text if the host knows a secret that they may not. It cannot be handed to them,
    /// since all that they are told is in a file.
    pub fn guard(&self, redactor: &Redactor) -> std::io::Result<()> {
        if redactor.private_count() > self.shared_count { self.veto() } else { Ok(()) }
    }

    /// Stops the observers of the armed command from keeping text.
    pub fn veto(&self) -> std::io::Result<()> {
        if self.armed.is_some() { fs::write(&self.veto, "") } else { Ok(()) }
    }

    /// Gives the checks of the command that has ended. The host may have been given patterns since they began.
    pub fn collect(&mut self, redactor: &Redactor) -> Vec<Observed> {
        let Some(text) = self.armed.take() else { return Vec::new() };
        let _ = fs::remove_file(&self.script);
        let _ = fs::remove_file(&self.veto);
        let observed =
            observe::collect(&self.home, &ShellCall { session: &self.session, id: "", text: &text }, &[]);
        for dir in observed.iter().filter_map(|check| observe::folder(&self.home, check.output.as_ref()?)) {
            let _ = Eraser { redactor, writes: true }.recording(&dir);
        }
        observed
    }
}
