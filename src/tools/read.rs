//! Reading a session without touching it.

use std::ops::Range;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::report::BODY_BYTES;
use super::status_line::StatusLine;
use super::{Report, Toolbox, frames, given};
use crate::recording::{Command, Log, Tail};
use crate::session::{self, Outcome, Session};
use crate::terminal::Terminal;
use crate::{clock, excerpt, limits};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum View {
    Screen,
    Log,
    Commands,
    Frames,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadArgs {
    pub session: Option<String>,
    /// Default: screen, or log with grep, from or to
    pub view: Option<View>,
    /// Regex; only what matches
    pub grep: Option<String>,
    /// First line, row, command or frame, from 1; negative counts from the end
    pub from: Option<i64>,
    pub to: Option<i64>,
    /// Do not mask secrets; live sessions only
    #[serde(default)]
    pub raw: bool,
}

impl ReadArgs {
    /// The numbers asked for, of `count` things that are numbered from 1.
    pub(super) fn range(&self, count: u64, what: &str) -> Result<Range<u64>> {
        let place = |n: i64| {
            if n < 0 { (count + 1).saturating_sub(n.unsigned_abs()).max(1) } else { n.unsigned_abs() }
        };
        let (from, to) = (given(self.from).map_or(1, place), given(self.to).map_or(count, place));
        ensure!(from <= count.max(1), "from={from} is past the end: there are {count} {what}");
        ensure!(from <= to || count == 0, "from={from} comes after to={to}");
        Ok(from..to.min(count) + 1)
    }
}

impl Toolbox {
    pub fn read(&self, args: ReadArgs) -> Result<Report> {
        let raw = args.raw;
        let report = self.read_view(args)?;
        Ok(if raw { report } else { self.redacted(report) })
    }

    /// The log is as its host masked it, which may have been with other patterns or with none.
    pub(super) fn redacted(&self, report: Report) -> Report {
        let again = |text: Option<String>| text.map(|text| self.caller.redactor.text(&text).into_owned());
        Report { output: again(report.output), running: again(report.running), ..report }
    }

    fn read_view(&self, args: ReadArgs) -> Result<Report> {
        let session = self.session(args.session.as_deref())?;
        let pattern = args.grep.as_deref().map(session::regex).transpose()?;
        let outcome = Outcome { finished: None, ..session.view(args.raw)? };
        let mut report = Report::new(&session, &outcome);
        let narrowed = pattern.is_some() || given(args.from).or(given(args.to)).is_some();
        match args.view.unwrap_or(if narrowed { View::Log } else { View::Screen }) {
            View::Screen => {
                let rows = args.range(outcome.screen.size.rows.into(), "rows")?;
                let Some(pattern) = pattern else {
                    return Ok(report.with_rows(&outcome.screen, rows.start as usize..rows.end as usize));
                };
                let rows_as_log =
                    Log::new(&session.recording.dir, Tail { first: 1, lines: outcome.screen.lines() });
                report.output = Some(rows_as_log.grep(rows, &pattern, BODY_BYTES).0.text);
                Ok(report)
            }
            View::Log if args.raw && outcome.status.exit.is_none() => {
                let report = report.note("raw lines count from the start of the last 1 MiB of output");
                read_log(report, raw_log(&session, &outcome)?, &args, pattern.as_ref())
            }
            View::Log => read_log(report, session.log(&outcome), &args, pattern.as_ref()),
            View::Commands => {
                let commands: Vec<Command> =
                    session.recording.commands().into_iter().chain(outcome.status.running).collect();
                let range = args.range(commands.len() as u64, "commands")?;
                let wanted = |command: &&Command| {
                    range.contains(&command.number.into())
                        && pattern.as_ref().is_none_or(|pattern| pattern.is_match(&command.text))
                };
                Ok(page(
                    report,
                    commands.iter().filter(wanted).map(|command| (command.number.into(), describe(command))),
                    "commands",
                ))
            }
            View::Frames => frames::read(report, &session.source()?, &args, pattern.as_ref()),
        }
    }
}

fn read_log(mut report: Report, log: Log, args: &ReadArgs, pattern: Option<&regex::Regex>) -> Result<Report> {
    let log = log.numbered();
    let total = log.range().end - 1;
    let range = args.range(total, "lines")?;
    let (excerpt, note) = match pattern {
        Some(pattern) => {
            let (found, count) = log.grep(range, pattern, BODY_BYTES);
            (found, format!("{} of {total}", excerpt::count(count, "matching line")))
        }
        None if given(args.from).or(given(args.to)).is_some() => {
            (log.start(range, BODY_BYTES), excerpt::count(total as usize, "line"))
        }
        None => {
            let gap = |lines: &Range<u64>| {
                format!("[lines {}-{} left out; ask with from, to or grep]", lines.start, lines.end - 1)
            };
            report.output = Some(log.ends(range, BODY_BYTES, gap).text);
            return Ok(report);
        }
    };
    report.output = Some(excerpt.text);
    let rest = excerpt
        .left_out
        .map(|lines| format!("; lines {0}-{1} left out, go on with from={0}", lines.start, lines.end - 1));
    Ok(report.note(format!("{note} in the log{}", rest.unwrap_or_default())))
}

/// The unmasked output that the host still has, as lines.
fn raw_log(session: &Session, outcome: &Outcome) -> Result<Log> {
    let mut terminal = Terminal::new(outcome.screen.size);
    let mut lines = Vec::new();
    terminal
        .write(&crate::ansi::Framer::default().text(session.output(limits::RAW_WINDOW, true)?.as_bytes()));
    terminal.take_final_lines(|_, text| lines.extend(text.lines().map(String::from)));
    lines.extend(terminal.open_lines().lines);
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    Ok(Log::new(&session.recording.dir, Tail { first: 1, lines }))
}

/// As many numbered entries as fit a result.
pub(super) fn page(mut report: Report, entries: impl Iterator<Item = (u64, String)>, what: &str) -> Report {
    let mut text = String::new();
    for (number, entry) in entries {
        if text.len() + entry.len() > BODY_BYTES && !text.is_empty() {
            report = report.note(format!("more {what} left out; go on with from={number}"));
            break;
        }
        text += &excerpt::head(&entry, BODY_BYTES);
        text.push('\n');
    }
    report.output = Some(text);
    report
}

fn describe(command: &Command) -> String {
    let line = StatusLine::default().with("command", command.number);
    let line = match &command.exit {
        None => line.with("state", "running").with("from", command.lines.start),
        Some(exit) => line
            .maybe("exit", exit.code())
            .maybe("signal", exit.signal())
            .maybe(
                "lines",
                (!command.lines.is_empty())
                    .then(|| format!("{}-{}", command.lines.start, command.lines.end - 1)),
            )
            .with("took", clock::duration(command.end_ms.saturating_sub(command.start_ms))),
    };
    format!("{line} at_ms={} $ {}", command.start_ms, excerpt::line(&command.text, 300))
}
