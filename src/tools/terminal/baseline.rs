//! Adds to a command's result what is known of its checks at the commit that the work started from.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::faults::OrLog;
use crate::session::{Outcome, Session, Ticket};
use crate::shell_line::Line;
use crate::tools::Toolbox;
use crate::tools::report::Report;
use crate::verdict::Verdict;
use crate::work::baseline::Note;

/// A call that may ask for a baseline began at this time, and may take this long.
pub struct Asking<'a> {
    pub is_asked: bool,
    pub began: Instant,
    pub timeout_ms: u64,
    pub ticket: &'a Ticket,
}

impl Toolbox {
    /// Names who is told. Each call from the command line is a new client, so there it is the project on that day.
    fn listener(&self) -> String {
        match self.serves_person {
            true => format!("{} {}", self.caller.project.root.display(), crate::clock::now_ms() / 86_400_000),
            false => self.shells.own.clone(),
        }
    }

    /// Gives the remarks on the base. For a command that outlasts its call, they come with the wait that sees it end.
    pub(super) fn on_base(
        &self,
        session: &Session,
        outcome: &Outcome,
        report: &Report,
        asking: Asking,
    ) -> Vec<String> {
        let Some(command) = outcome.finished.as_ref().or(outcome.status.running.as_ref()) else {
            return Vec::new();
        };
        let asked = Note::of(&self.caller.home, &[session.meta().id.as_str(), &command.number.to_string()]);
        if outcome.finished.is_none() {
            let is_noted = asking.is_asked && asked.make();
            return Vec::from_iter(
                is_noted.then(|| "the baseline follows with the wait that sees this command end".into()),
            );
        }

        let (work, listener) = (self.work(), self.listener());
        let mut remarks = Vec::new();
        if asking.is_asked || asked.take() {
            let left = asking.timeout_ms.saturating_sub(asking.began.elapsed().as_millis() as u64).max(1);
            let answer = || -> Result<_> {
                let trace = report.trace.context("the command is not in memory")?;
                work.baseline(trace, session.environment(), &listener, left, asking.ticket)
            };
            remarks = answer()
                .unwrap_or_else(|error| vec![format!("against the base: unknown, because {error:#}")]);
        } else if let Some(trace) = report.trace.filter(|_| report.verdict == Some(Verdict::Failed)) {
            remarks = work
                .already_failing(trace, &listener)
                .or_log("looking for older failures")
                .unwrap_or_default();
        }
        let line = report.trace.map(|_| Line::parse(&command.text));
        remarks.extend(line.and_then(|line| work.stash_hint(&line, &listener)));
        remarks.iter().map(|remark| self.caller.redactor.text(remark).into()).collect()
    }
}
