//! Reads what one command has printed: the whole outputs of its observed checks, and then its lines of a session's log.

use anyhow::{Context, Result, bail, ensure};

use super::{ReadArgs, View, read_log};
use crate::memory::model::{Help, Trace};
use crate::recording::Log;
use crate::store::Kind;
use crate::tools::{Report, Toolbox};
use crate::{excerpt, observe, shell_line};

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

        let mut report = Report::without_session();
        let mut printed = None;
        if let Some(moment) = &run.recording
            && let Ok(session) = self.sessions.open(&moment.session)
        {
            let outcome = session.view(false)?;
            report =
                Report { reason: None, signal: None, input_hidden: false, ..Report::new(&session, &outcome) };
            printed = Some((session.log(&outcome), moment.lines.clone()));
        }
        let mut report =
            Report { trace: Some(id), exit: run.exit, host: run.host.clone(), ..report.within(budget) };

        let (line, mut parts, mut has_aged) = (run.line(), Vec::new(), false);
        for check in &run.observed {
            let is_printed =
                printed.is_some() && line.checks().any(|(at, _)| at == check.step && line.shows_all(at));
            let Some(output) = check.output.as_ref().filter(|_| !is_printed) else { continue };
            let Some(log) = observe::output(&self.caller.home, output) else {
                has_aged = true;
                continue;
            };
            let ending = check.status.map_or("not ended".into(), |status| format!("exit {status}"));
            let ending = if check.is_cut_short { ending + ", cut short by a closed pipe" } else { ending };
            let lines = log.range();
            parts.push((
                format!("`{}` ({ending})", excerpt::line(&shell_line::join(&check.words), 60)),
                log,
                lines,
            ));
        }
        report.notes.extend(has_aged.then(|| "the whole output of a check has aged out".into()));

        let names: Vec<&str> = parts.iter().map(|(name, ..)| name.as_str()).collect();
        let spared = Help::rerun_spared(format!("read the kept output of {}", names.join(", ")), id);
        match printed {
            Some((log, lines)) if parts.is_empty() => {
                return read_log(report, log, Some(lines), args, pattern);
            }
            Some((log, lines)) => parts.push(("what the terminal showed".into(), log, lines)),
            None if parts.is_empty() && has_aged => bail!("the whole output of {id} has aged out; {rest}"),
            None if parts.is_empty() => bail!("{id} has no recording; {rest}"),
            None => {}
        }
        let mut next = 1;
        let mut legend = Vec::new();
        for (name, _, lines) in &parts {
            let count = lines.end.saturating_sub(lines.start);
            legend.push(match count {
                0 => format!("{name}: no lines"),
                _ => format!("{name}: lines {next}-{}", next + count - 1),
            });
            next += count;
        }
        if legend.len() > NAMED {
            legend.splice(NAMED / 2..legend.len() - NAMED / 2, ["…".into()]);
        }
        report.notes.push(legend.join("; "));
        let log = Log::joined(parts.into_iter().map(|(_, log, lines)| (log, lines)).collect());
        read_log(report, log, None, args, pattern).inspect(|_| self.note_help(spared))
    }
}
