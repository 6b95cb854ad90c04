//! Runs a check on the base so that it prints where it has printed in the checkout. Some runners word their failures
//! differently for a terminal.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::memory::model::{Execution, Run};
use crate::recording::SessionId;
use crate::session::{SESSION_VARIABLE, Sessions, Ticket, Wait};
use crate::{ansi, digest, limits};

/// The host has this long to take in what a check has printed.
const HOST_MS: u64 = 30_000;

/// This is how a check has ended, and what it has printed. It has no exit code if a signal has ended it.
pub struct Printed {
    pub exit: Option<i32>,
    pub text: String,
}

pub fn was_on_terminal(run: &Run, line: &Execution) -> bool {
    let was_piped = line.observed.iter().any(|seen| seen.step == run.step && seen.output.is_some());
    let parsed = line.line();
    line.recording.is_some() && !was_piped && parsed.check(run.step).is_some() && parsed.shows_all(run.step)
}

pub fn into_file(mut check: Command, file: &Path) -> Result<Printed> {
    let output = File::create(file)?;
    // pytest cuts its messages to the width.
    check.env("COLUMNS", "400").stdout(output.try_clone()?).stderr(output);
    let exit = check.status().context("bash cannot be run")?.code();
    let most = limits::BASELINE_OUTPUT_BYTES;
    ensure!(fs::metadata(file)?.len() <= most, "its output there is over the limit of {} MiB", most >> 20);
    let printed = fs::read(file)?;
    std::io::stdout().write_all(&printed)?;
    Ok(Printed { exit, text: ansi::strip(&String::from_utf8_lossy(&printed)).to_string() })
}

/// Lets the check print to this process's own session, and reads that one's log between two marks.
pub fn on_terminal(mut check: Command, sessions: &Sessions) -> Result<Printed> {
    let id = std::env::var(SESSION_VARIABLE).ok().and_then(|id| SessionId::parse(&id));
    let session = sessions.open(&id.context("the run there has no terminal")?)?;
    let tag = digest::random(6);
    let (start, end) = (format!("(start of run {tag})"), format!("(end of run {tag})"));
    println!("{start}");
    let exit =
        check.envs([("PAGER", "cat"), ("GIT_PAGER", "cat")]).status().context("bash cannot be run")?.code();
    println!("\n{end}");

    let wait = Wait { text: Some(end.clone()), timeout_ms: HOST_MS, ..Wait::default() };
    let log = session.log(&session.wait(wait, &Ticket::default())?);
    let mut whole = String::new();
    for (_, chunk) in log.chunks(log.range()) {
        whole += &chunk;
        ensure!(whole.len() as u64 <= limits::BASELINE_OUTPUT_BYTES, "its output there is over the limit");
    }
    let own = whole.split_once(&start).and_then(|(_, rest)| rest.split_once(&end));
    let (text, _) =
        own.filter(|_| log.gone(log.range()).is_none()).context("a part of its output there is lost")?;
    Ok(Printed { exit, text: text.trim_matches('\n').into() })
}
