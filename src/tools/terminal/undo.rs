//! The snapshots around a terminal's commands that can discard work.

use std::path::Path;
use std::time::Duration;

use crate::project::Project;
use crate::session::{Outcome, Program, Session, Status};
use crate::tools::Toolbox;
use crate::work::undo::{Pending, Ran};

const SNAPSHOT_TIME: Duration = Duration::from_secs(10);

impl Toolbox {
    /// Takes the snapshot before a line that starts in `cwd`, if it can discard work.
    fn before_discard(&self, workspace: &Project, line: &str, cwd: &Path) -> Option<Pending> {
        self.halves.memory.then(|| Pending::before(&self.caller, workspace, line, cwd, SNAPSHOT_TIME))?
    }

    /// Does the same for the line that a new session is to run.
    pub(super) fn before_program(&self, program: &Program, cwd: Option<&Path>) -> Option<Pending> {
        let Program::Line(line) = program else { return None };
        self.before_discard(&self.caller.checkout(), line, &self.sessions.directory(cwd).ok()?)
    }

    /// Does the same for a line that a shell on this machine is about to be given, and keeps that until its end.
    pub(super) fn guard(
        &self,
        session: &Session,
        status: &Status,
        line: &str,
        cwd: Option<&Path>,
    ) -> Option<Pending> {
        let cwd = cwd.map_or_else(|| status.cwd.clone(), |cwd| self.caller.path(cwd));
        let workspace = Project::of(&session.meta().project);
        let pending = status.host.is_none().then(|| self.before_discard(&workspace, line, &cwd))??;
        self.await_discard(session, line, Some(&pending));
        Some(pending)
    }

    /// Keeps a snapshot until the session reports the end of `line`. Without one, it drops what was kept.
    pub(super) fn await_discard(&self, session: &Session, line: &str, pending: Option<&Pending>) {
        let ran = Ran { owner: session.meta().id.as_str(), call: &self.name_of_line(session, line) };
        match pending {
            Some(pending) => pending.save(&self.caller.home, ran),
            None => Pending::cancel(&self.caller.home, ran),
        }
    }

    /// Gives the remarks on what the command that has finished has discarded.
    pub(super) fn discarded(&self, session: &Session, outcome: &Outcome) -> Vec<String> {
        let Some(command) = outcome.finished.as_ref().filter(|_| self.halves.memory) else {
            return Vec::new();
        };
        let ran = Ran { owner: session.meta().id.as_str(), call: &self.name_of_line(session, &command.text) };
        let captured = (ran.owner.to_owned(), crate::work::identity_of(command));
        self.work().after_command(ran, Some(captured), SNAPSHOT_TIME)
    }

    /// A host reports a line masked, and a shell may space it otherwise. A session that is no shell has only one.
    fn name_of_line(&self, session: &Session, line: &str) -> String {
        let line = if session.meta().shell.is_some() { line } else { "" };
        self.caller.redactor.text(line).split_whitespace().collect()
    }
}
