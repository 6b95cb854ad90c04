//! Works out what a result says of a finished command beyond its output.

use crate::memory::model::Help;
use crate::project::Project;
use crate::recording::Command;
use crate::session::Session;
use crate::tools::{Report, Toolbox};
use crate::verdict::Verdict;
use crate::work::{Account, Recorded};

impl Toolbox {
    /// Adds the evidence and the hints of a command, and notes those as help unless the caller `was_told` before.
    pub(super) fn with_hints(
        &self,
        report: Report,
        session: &Session,
        recorded: Recorded,
        (command, account): (&Command, &Account),
        was_told: bool,
    ) -> Report {
        let is_hidden = report.verdict == Some(Verdict::Failed) && report.exit == Some(0);
        let hidden = is_hidden.then(|| {
            Help::hidden_failure(&self.caller.redactor.text(&command.text), &account.reading, &account.runs)
        });
        let marked = |help| self.work().marked_wrong(&Project::of(&session.meta().project), help);
        if let Some(wrong) = hidden.as_ref().and_then(marked) {
            // Without a verdict, the exit code would read as a pass.
            let report = Report { verdict: Some(Verdict::Unknown), trace: Some(recorded.trace), ..report };
            return report.note(format!("the verdict is unknown, since {wrong} is marked wrong"));
        }
        if !was_told {
            for help in hidden.into_iter().chain(recorded.hint.as_ref().map(Help::fix_returned)) {
                self.note_help(Help { evidence: vec![recorded.trace], ..help });
            }
        }
        report.with_evidence(Some(recorded))
    }
}
