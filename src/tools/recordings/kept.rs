//! Gathers what is kept of one command's output: the whole outputs of its observed checks, and then what was shown.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use crate::memory::model::Execution;
use crate::recording::{Log, Observed, Tail};
use crate::session::{Outcome, Session};
use crate::tools::Toolbox;
use crate::{ansi, observe};

/// A stretch of kept lines comes from one of these.
pub enum Origin<'a> {
    Check(&'a Observed),
    Terminal,
    /// The trace has stored this text, which may be a part of what was printed.
    Trace,
}

/// The parts of a command's output, numbered through.
#[derive(Default)]
pub struct Kept<'a> {
    /// Each part comes with the numbers that its lines have in [`Self::log`].
    pub parts: Vec<(Origin<'a>, Range<u64>)>,
    /// The outputs of these checks have aged out.
    pub aged: Vec<&'a Observed>,
    logs: Vec<(Log, Range<u64>)>,
}

impl<'a> Kept<'a> {
    /// Adds some `lines` of a log at the end.
    pub fn add(&mut self, origin: Origin<'a>, log: Log, lines: Range<u64>) {
        let first = self.parts.last().map_or(1, |(_, lines)| lines.end);
        self.parts.push((origin, first..first + lines.end.saturating_sub(lines.start)));
        self.logs.push((log, lines));
    }

    /// Adds the text that a trace has stored, as a terminal would show it.
    pub fn add_stored(&mut self, text: &str) {
        let shown = |line: &str| ansi::strip(line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line));
        let log = Log::new(Path::new(""), Tail { first: 1, lines: text.lines().map(shown).collect() });
        let lines = log.range();
        self.add(Origin::Trace, log, lines);
    }

    pub fn log(self) -> Log {
        Log::joined(self.logs)
    }
}

impl Toolbox {
    /// Gives the session that a command has run in, with the command's lines, unless its recording is gone.
    pub(super) fn terminal_of(&self, run: &Execution) -> Result<Option<(Session, Outcome, Range<u64>)>> {
        let Some(moment) = &run.recording else { return Ok(None) };
        let Ok(session) = self.sessions.open(&moment.session) else { return Ok(None) };
        let outcome = session.view(false)?;
        Ok(Some((session, outcome, moment.lines.clone())))
    }

    /// Gathers the outputs of a command's checks, apart from those that its terminal has shown whole.
    pub(super) fn kept_of_checks<'a>(&self, run: &'a Execution, has_terminal: bool) -> Kept<'a> {
        let (line, mut kept) = (run.line(), Kept::default());
        for check in &run.observed {
            let is_shown =
                has_terminal && line.checks().any(|(at, _)| at == check.step && line.hides_nothing(at));
            let Some(output) = check.output.as_ref().filter(|_| !is_shown) else { continue };
            match observe::output(&self.caller.home, output) {
                Some(log) => {
                    let lines = log.range();
                    kept.add(Origin::Check(check), log, lines);
                }
                None => kept.aged.push(check),
            }
        }
        kept
    }
}
