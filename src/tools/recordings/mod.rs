//! The tools that read a session, live or finished, without touching it. This file reads its screen and its log.
//!
//! `args` has their arguments, `frames` describes what changed on the screen, `kept` gathers one command's output, which
//! `trace` reads for an agent and `printed` for the page, `picture` takes screenshots, and `frame_dump` keeps a
//! folder of pictures up to date.

mod args;
mod frame_dump;
mod frames;
mod kept;
mod picture;
mod printed;
mod trace;

use std::ops::Range;

use anyhow::{Result, ensure};

pub use args::{ReadArgs, View};
pub use frame_dump::FrameDump;
pub use picture::{ImageFormat, Shot, Subject, draw};

use crate::recording::{Command, Log, Tail};
use crate::session::{self, Outcome, Session};
use crate::terminal::Terminal;
use crate::tools::report::body_bytes;
use crate::tools::status_line::StatusLine;
use crate::tools::{Report, Toolbox};
use crate::work::endings;
use crate::{clock, excerpt, limits};

impl Toolbox {
    pub fn read(&self, args: ReadArgs) -> Result<Report> {
        let raw = args.raw;
        let report = self.read_view(args)?;
        let mut report = if raw { report } else { self.redacted(report) };
        let holder = report.body().zip(self.sessions.open(&report.id).ok()).and_then(|(body, session)| {
            self.work().port_holder(&session.meta().command, &body, Some(&report.id))
        });
        report.notes.extend(holder);
        Ok(report)
    }

    /// The log is as its host masked it, which may have been with other patterns or with none.
    pub(super) fn redacted(&self, report: Report) -> Report {
        let again = |text: Option<String>| text.map(|text| self.caller.redactor.text(&text).into_owned());
        Report { output: again(report.output), running: again(report.running), ..report }
    }

    fn read_view(&self, args: ReadArgs) -> Result<Report> {
        let budget = body_bytes(args.budget)?;
        let context = args.context.unwrap_or(0);
        ensure!(
            context <= limits::CONTEXT_LINES,
            "context is over the limit of {} lines",
            limits::CONTEXT_LINES
        );
        let pattern = args.grep.as_deref().map(session::regex).transpose()?;
        if let Some(trace) = args.trace() {
            return self.read_trace(trace, &args, pattern.as_ref(), budget);
        }

        let session = self.session(args.session.as_deref())?;
        let outcome = Outcome { finished: None, ..session.view(args.raw)? };
        let report = Report::new(&session, &outcome).within(budget);
        let narrowed = pattern.is_some() || args.has_range();
        match args.view.unwrap_or(if narrowed { View::Log } else { View::Screen }) {
            View::Screen => {
                let rows = args.range(outcome.screen.size.rows.into(), "rows")?;
                if !narrowed && !args.raw {
                    self.visits.show(&session, &outcome);
                }
                let Some(pattern) = pattern else {
                    return Ok(report.with_rows(&outcome.screen, rows.start as usize..rows.end as usize));
                };
                let rows_as_log =
                    Log::new(&session.recording.dir, Tail { first: 1, lines: outcome.screen.lines() });
                Ok(report.with_excerpt(rows_as_log.grep(rows, &pattern, context, budget).0))
            }
            View::Log if args.raw && outcome.status.exit.is_none() => {
                let report = report.note("raw lines count from the start of the last 1 MiB of output");
                read_log(report, raw_log(&session, &outcome)?, None, &args, pattern.as_ref())
            }
            View::Log => read_log(report, session.log(&outcome), None, &args, pattern.as_ref()),
            View::Commands => {
                let mut commands: Vec<Command> =
                    endings::commands(&session).into_iter().chain(outcome.status.running).collect();
                // One that starts a shell ends after those inside it.
                commands.sort_by_key(|command| command.number);
                let range = args.range(commands.last().map_or(0, |last| last.number.into()), "commands")?;
                let wanted = |command: &&Command| {
                    range.contains(&command.number.into())
                        && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&command.text))
                };
                Ok(report.with_page(
                    commands.iter().filter(wanted).map(|command| (command.number.into(), describe(command))),
                    "commands",
                ))
            }
            View::Frames => frames::read(report, &session.source()?, &args, pattern.as_ref()),
        }
    }
}

/// `part` narrows the log to one command's lines.
fn read_log(
    mut report: Report,
    log: Log,
    part: Option<Range<u64>>,
    args: &ReadArgs,
    pattern: Option<&regex::Regex>,
) -> Result<Report> {
    let log = log.numbered();
    let whole = part.clone().unwrap_or(log.range());
    let asked = args.range(whole.end.saturating_sub(1), "lines")?;
    let extent = match part {
        Some(part) if part.is_empty() => "its output, which is empty".into(),
        Some(part) => format!("its output, which is lines {}-{} of the log", part.start, part.end - 1),
        None => "the log".to_owned(),
    };
    ensure!(whole.is_empty() || asked.end > whole.start, "those lines come before {extent}");

    let range = asked.start.max(whole.start)..asked.end;
    let total = whole.end.saturating_sub(whole.start) as usize;
    let (excerpt, note) = match pattern {
        Some(pattern) => {
            report.notes.extend(log.gone(range.clone()).map(|gone| format!("not searched, since {gone}")));
            let (found, count) = log.grep(range, pattern, args.context.unwrap_or(0), report.budget);
            (found, format!("{} of {total}", excerpt::count(count, "matching line")))
        }
        None if args.has_range() => (log.start(range, report.budget), excerpt::count(total, "line")),
        None => {
            let gap = |lines: &Range<u64>| {
                format!("[lines {}-{} left out; ask with from, to or grep]", lines.start, lines.end - 1)
            };
            let excerpt = log.ends(range, report.budget, gap);
            report.notes.extend(excerpt.left_out.clone().and_then(|lines| log.gone(lines)));
            return Ok(report.with_excerpt(excerpt));
        }
    };

    let rest = excerpt.left_out.as_ref();
    let rest = rest
        .map(|lines| format!("; lines {0}-{1} left out, go on with from={0}", lines.start, lines.end - 1));
    report.notes.push(format!("{note} in {extent}{}", rest.unwrap_or_default()));
    Ok(report.with_excerpt(excerpt))
}

/// The unmasked output that the host still has, as lines.
fn raw_log(session: &Session, outcome: &Outcome) -> Result<Log> {
    let mut terminal = Terminal::new(outcome.screen.size);
    let mut lines = Vec::new();
    terminal
        .write(&crate::ansi::Framer::default().text(session.output(limits::RAW_WINDOW, true)?.as_bytes()));
    terminal.take_final_lines(|_, text| lines.extend(text.lines().map(String::from)));
    lines.extend(terminal.log_end());
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    Ok(Log::new(&session.recording.dir, Tail { first: 1, lines }))
}

fn describe(command: &Command) -> String {
    let line = StatusLine::default().with("command", command.number);
    let line = match &command.exit {
        None => line.with("state", "running").with("from", command.lines.start),
        Some(exit) => line
            .maybe("exit", exit.code())
            .maybe("signal", exit.signal())
            .maybe("ending", command.conclusion().filter(|conclusion| conclusion.corrects_exit))
            .maybe(
                "lines",
                (!command.lines.is_empty())
                    .then(|| format!("{}-{}", command.lines.start, command.lines.end - 1)),
            )
            .with("took", clock::duration(command.end_ms.saturating_sub(command.start_ms))),
    };
    let line = line.maybe("host", command.host.as_ref());
    format!("{line} at_ms={} $ {}", command.start_ms, excerpt::line(&command.text, 300))
}
