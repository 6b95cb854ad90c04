//! Commands that play tapes, and that make their assertions on any session.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Which;
use super::output::{self, Output};
use crate::files;
use crate::play::{self, Judge, Report, Run, Show, Snapshot};
use crate::recording::Backend;
use crate::tape::{Assertion, Caret, Claim, Fact, Needle, Styling, Target};
use crate::tools::Toolbox;

#[derive(Subcommand)]
pub enum Verb {
    /// Run tapes, which are scripted tests and demos. A tape runs commands with your rights, and may use the language
    /// of VHS
    #[command(after_help = "Example:\n  termkeep play tests/*.tape --junit report.xml")]
    Play(Play),
    /// Assert what a session shows. This waits until all conditions hold, or fails with what stands there instead
    #[command(after_help = "Example:\n  termkeep expect editor --text Saved --absent Error --cursor 3,1")]
    Expect(Box<Expect>),
}

#[derive(Args)]
pub struct Play {
    /// The tapes
    #[arg(required = true, value_name = "FILE")]
    tapes: Vec<PathBuf>,
    /// Only read them, and run nothing
    #[arg(long, conflicts_with = "update")]
    check: bool,
    /// Save each snapshot in place of comparing it
    #[arg(long)]
    update: bool,
    /// Write this in place of the tape's own outputs
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Run each tape on each of these emulators
    #[arg(short, long, value_delimiter = ',', value_name = "A,B")]
    backend: Vec<Backend>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("assertion").required(true).multiple(true)))]
pub struct Expect {
    #[command(flatten)]
    which: Which,
    /// The same as --text
    #[arg(value_name = "TEXT", group = "assertion")]
    shown: Option<String>,
    /// Text on the screen, or printed since the last input
    #[arg(long, allow_hyphen_values = true, group = "assertion")]
    text: Vec<String>,
    /// A pattern there
    #[arg(long, allow_hyphen_values = true, value_parser = Needle::regex, group = "assertion")]
    regex: Vec<Needle>,
    /// Only what was printed since the last input counts for those
    #[arg(long)]
    new: bool,
    /// Text that is not on the screen
    #[arg(long, allow_hyphen_values = true, value_parser = Needle::text, value_name = "TEXT", group = "assertion")]
    absent: Vec<Needle>,
    /// A pattern that is not
    #[arg(long, allow_hyphen_values = true, value_parser = Needle::regex, value_name = "REGEX", group = "assertion")]
    absent_regex: Vec<Needle>,
    /// The style of --cell, or else of the text, as in 'bold fg=red'
    #[arg(long, value_name = "WORDS", group = "assertion")]
    style: Option<Styling>,
    /// A cell, counted from 1
    #[arg(long, value_name = "ROW,COL", value_parser = cell, requires = "style")]
    cell: Option<(u16, u16)>,
    /// ROW,COL, visible or hidden
    #[arg(long, value_name = "PLACE", group = "assertion")]
    cursor: Vec<Caret>,
    /// The window's whole title
    #[arg(long, allow_hyphen_values = true, value_parser = Needle::text, group = "assertion")]
    title: Option<Needle>,
    /// The exit code of the last command, or of the program
    #[arg(long, value_name = "CODE", group = "assertion")]
    exit: Option<u8>,
    /// The screen with its styles, as this file has it
    #[arg(long, value_name = "FILE", group = "assertion")]
    snapshot: Option<PathBuf>,
    /// What may vary in the snapshot
    #[arg(long, allow_hyphen_values = true, value_parser = Needle::regex, value_name = "REGEX", requires = "snapshot")]
    mask: Vec<Needle>,
    /// Save the snapshot in place of comparing it
    #[arg(long, requires = "snapshot")]
    update: bool,
    /// How long each may take to come true
    #[arg(long, value_name = "MS", default_value_t = 5000)]
    timeout_ms: u32,
}

fn cell(text: &str) -> Result<(u16, u16)> {
    match text.parse() {
        Ok(Caret::At { row, col }) => Ok((row, col)),
        _ => bail!("write ROW,COL, which count from 1"),
    }
}

impl Verb {
    pub fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        match self {
            Self::Play(play) => play.run(tools, out),
            Self::Expect(expect) => expect.run(tools, out),
        }
    }
}

impl Play {
    fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        ensure!(
            self.output.is_empty() || self.tapes.len() == 1,
            "--output takes one tape, or each would overwrite the last"
        );
        ensure!(
            !self.backend.contains(&Backend::Peekaboo),
            "peekaboo has no cells to check; use builtin, xtermjs or ghostty"
        );
        self.backend.iter().try_for_each(|backend| tools.sessions.backends().check(*backend))?;
        let tools = own_sessions(tools)?;
        let backends: Vec<_> = if self.backend.is_empty() {
            vec![None]
        } else {
            self.backend.iter().copied().map(Some).collect()
        };

        let mut reports = Vec::new();
        let mut tell = |report: Report| {
            match report.explanation() {
                Some(faults) if !out.json && !report.was_played() => output::error(&faults),
                _ if !out.json => drop(out.show(&report)),
                _ => {}
            }
            reports.push(report);
        };

        for path in &self.tapes {
            let show = Show::load(path, &self.output, &tools.caller);
            show.iter().flat_map(Show::notes).for_each(|note| output::remark(&format!("note: {note}")));
            match show {
                Ok(show) if !self.check => {
                    for (index, backend) in backends.iter().enumerate() {
                        let run =
                            Run { backend: *backend, writes: index == 0, updates: self.update && index == 0 };
                        tell(show.play(&tools, run));
                    }
                }
                show => tell(Report::unplayed(path, show.err())),
            }
        }

        if let Some(path) = &self.junit {
            files::create_folder_of(path)?;
            files::replace(path, files::SHARED, play::junit(&reports).as_bytes())?;
        }
        let failed = reports.iter().filter(|report| !report.passed).count();
        let total =
            (reports.len() > 1).then(|| format!("{} passed, {failed} failed", reports.len() - failed));
        out.print(&json!({ "passed": failed == 0, "tapes": reports }), |_| total.unwrap_or_default())?;
        Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Tools whose sessions end with this process, also at a signal.
fn own_sessions(tools: &Toolbox) -> Result<Arc<Toolbox>> {
    let tools = Arc::new(tools.for_tapes());
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let claimed = tools.clone();
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // The tape's own failure, which the stop causes, is not worth telling.
            let _silence = std::io::stdout().lock();
            claimed.sessions.release();
            std::process::exit(128 + signal);
        }
    });
    Ok(tools)
}

impl Expect {
    fn run(self, tools: &Toolbox, out: Output) -> Result<ExitCode> {
        let assertions = self.assertions()?;
        let session = tools.sessions.find(&self.which.reference())?;
        let timeout = Duration::from_millis(self.timeout_ms.into());
        let mut judge = Judge::new(&session);
        let snapshot = self.snapshot.map(|path| Snapshot { path, masks: &self.mask, is_repeat: false });
        let held =
            assertions.iter().try_for_each(|assertion| judge.expect(assertion, timeout)).and_then(|()| {
                match &snapshot {
                    Some(snapshot) if self.update => judge.update(snapshot).map(drop),
                    Some(snapshot) => judge.compare(snapshot, timeout),
                    None => Ok(()),
                }
            });

        if let (Ok(()), Some(snapshot)) = (&held, &snapshot) {
            session.note_check(snapshot.as_comment())?;
        }

        let recording = session.recording.first_cast();
        let failure = match held {
            Err(error) if !error.is::<play::Mismatch>() => return Err(error),
            held => held.err().map(|mismatch| mismatch.to_string()),
        };
        out.print(
            &json!({ "passed": failure.is_none(), "failure": failure, "recording": recording }),
            |_| {
                failure.as_ref().map_or("ok".into(), |failure| {
                    format!("FAILED: {failure}\nrecording: {}", recording.display())
                })
            },
        )?;
        Ok(if failure.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// What waits for the program comes first, so that an absence is judged on the screen that follows.
    fn assertions(&self) -> Result<Vec<Assertion>> {
        let texts: Vec<&String> = self.shown.iter().chain(&self.text).collect();
        let needles = texts.iter().map(|text| Needle::text(text)).collect::<Result<Vec<_>>>()?;
        let mut facts: Vec<Fact> = needles
            .into_iter()
            .chain(self.regex.clone())
            .map(|needle| Fact::Text { needle, is_new: self.new })
            .collect();
        if let Some(styling) = &self.style {
            let text = texts.first().map(|text| Target::Text(text.to_string()));
            let target = self.cell.map(|(row, col)| Target::Cell { row, col }).or(text);
            facts.push(Fact::Style(target.context("--style needs --cell or --text")?, styling.clone()));
        }
        facts
            .extend(self.cursor.iter().copied().map(Fact::Cursor).chain(self.title.clone().map(Fact::Title)));

        let held = self
            .exit
            .map(|code| Claim::Exit(code.into()))
            .into_iter()
            .chain(facts.into_iter().map(Claim::Fact));
        let absent = self.absent.iter().chain(&self.absent_regex);
        let absent = absent.map(|needle| Claim::Fact(Fact::Text { needle: needle.clone(), is_new: false }));
        let assertion = |is_negated| move |claim| Assertion { claim, is_negated };
        Ok(held.map(assertion(false)).chain(absent.map(assertion(true))).collect())
    }
}
