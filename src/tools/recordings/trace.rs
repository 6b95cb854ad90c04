//! Reads what one command has printed: the whole outputs of its observed checks, and then its lines of a session's log.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::kept::Origin;
use super::{ReadArgs, View, read_log};
use crate::memory::model::{Help, Trace};
use crate::store::Kind;
use crate::tools::{Report, Toolbox};
use crate::{excerpt, shell_line};

/// A result says of this many parts which lines they are.
const NAMED: usize = 8;

impl Toolbox {
    pub(super) fn read_trace(
        &self,
        reference: &str,
        args: &ReadArgs,
        pattern: Option<&regex::Regex>,
        budget: usize,
    ) -> Result<Report> {
        ensure!(self.halves.memory, "a trace is in memory, and this server's memory tools are disabled");
        ensure!(
            !args.raw && args.view.is_none_or(|view| view == View::Log),
            "a trace is read as masked lines of the log"
        );
        self.catch_up();
        let id = self.memory.id_of(reference, Kind::Trace)?;
        let rest = format!("recall id={id} shows what was kept of it");
        let run = self
            .memory
            .require::<Trace>(id)?
            .body
            .run
            .with_context(|| format!("{id} has no recording; {rest}"))?;

        let terminal = self.terminal_of(&run)?;
        let report = terminal.as_ref().map_or_else(Report::without_session, |(session, outcome, _)| Report {
            reason: None,
            signal: None,
            input_hidden: false,
            ..Report::new(session, outcome)
        });
        let mut report =
            Report { trace: Some(id), exit: run.exit, host: run.host.clone(), ..report.within(budget) };

        let mut kept = self.kept_of_checks(&run, terminal.is_some());
        let has_aged = !kept.aged.is_empty();
        report.notes.extend(has_aged.then(|| "the whole output of a check has aged out".into()));
        let names: Vec<String> = kept.parts.iter().map(|(origin, _)| name(origin)).collect();
        let spared = Help::rerun_spared(format!("read the kept output of {}", names.join(", ")), id);
        match terminal {
            Some((session, outcome, lines)) if names.is_empty() => {
                return read_log(report, session.log(&outcome), Some(lines), args, pattern);
            }
            Some((session, outcome, lines)) => kept.add(Origin::Terminal, session.log(&outcome), lines),
            None if names.is_empty() && has_aged => bail!("the whole output of {id} has aged out; {rest}"),
            None if names.is_empty() => bail!("{id} has no recording; {rest}"),
            None => {}
        }
        let describe = |(origin, lines): &(Origin, Range<u64>)| match lines.is_empty() {
            true => format!("{}: no lines", name(origin)),
            false => format!("{}: lines {}-{}", name(origin), lines.start, lines.end - 1),
        };
        let mut legend: Vec<String> = kept.parts.iter().map(describe).collect();
        if legend.len() > NAMED {
            legend.splice(NAMED / 2..legend.len() - NAMED / 2, ["…".into()]);
        }
        report.notes.push(legend.join("; "));
        read_log(report, kept.log(), None, args, pattern).inspect(|_| self.note_help(spared))
    }
}

fn name(origin: &Origin) -> String {
    let Origin::Check(check) = origin else { return "what the terminal showed".into() };
    let ending = check.status.map_or("not ended".into(), |status| format!("exit {status}"));
    let ending = if check.is_cut_short { ending + ", cut short by a closed pipe" } else { ending };
    format!("`{}` ({ending})", excerpt::line(&shell_line::join(&check.words), 60))
}
