//! A recording as text: its log, its commands with their output, or a script that runs them again.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::markdown::{fenced, inline};
use crate::clock;
use crate::recording::{Conclusion, ConclusionKind, Exit, Log, ShellKind, Source};
use crate::redact::{Context, PLACEHOLDER};

/// How much of one command's output Markdown and JSON hold.
const OUTPUT_BYTES: usize = 64 << 10;

fn output(source: &Source, log: &Log, lines: Range<u64>) -> String {
    let gap = |lines: &Range<u64>| {
        let but = log.gone(lines.clone()).map(|gone| format!(", but {gone}")).unwrap_or_default();
        format!("[{} lines left out; the txt export has them{but}]", lines.end - lines.start)
    };
    source.redactor.text(&log.ends(lines, OUTPUT_BYTES, gap).text).into()
}

pub fn plain(source: &Source, out: &mut dyn Write) -> Result<()> {
    let log = source.log()?;
    let mut context = Context::default();
    let mut next = 1;
    for (first, lines) in log.chunks(log.range()).chain([(log.range().end, String::new())]) {
        if first > next {
            writeln!(
                out,
                "[{} lines are gone: the recording reached its size cap or could not be written]",
                first - next
            )?;
        }
        next = first + lines.lines().count() as u64;
        out.write_all(source.redactor.lines(&lines, &mut context).as_bytes())?;
    }
    full_screen(source)?.map_or(Ok(()), |screen| Ok(writeln!(out, "{screen}")?))
}

/// What a full-screen program that has not left its screen shows, which is no part of the log.
fn full_screen(source: &Source) -> Result<Option<String>> {
    let screen = source.screen_at(u64::MAX)?;
    Ok(screen.alternate.then(|| screen.text()))
}

pub fn markdown(source: &Source, out: &mut dyn Write) -> Result<()> {
    let log = source.log()?;
    let commands = source.commands();
    writeln!(out, "# {}\n", inline(&source.title))?;
    if let Some(meta) = source.recording().map(|recording| &recording.meta) {
        writeln!(
            out,
            "- Started: {}\n- Directory: {}\n- Status: {}",
            clock::iso(meta.started_at),
            inline(&meta.cwd.to_string_lossy()),
            Conclusion::state(source.conclusion.as_ref())
        )?;
    }
    writeln!(out, "- Duration: {}", clock::duration(source.duration_ms()?))?;

    for command in &commands {
        let ended = command.conclusion().map_or("running".into(), |conclusion| conclusion.to_string());
        let took = clock::duration(command.end_ms.saturating_sub(command.start_ms));
        write!(out, "\n## Command {}: {ended}, {took}\n\n{}", command.number, fenced("sh", &command.text))?;
        if !command.lines.is_empty() {
            write!(out, "\n{}", fenced("text", &output(source, &log, command.lines.clone())))?;
        }
    }

    // Without prompt marks, the whole log stands for the commands.
    let all = commands.is_empty().then(|| output(source, &log, log.range()));
    for (heading, text) in [("Output", all), ("Screen", full_screen(source)?)] {
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            write!(out, "\n## {heading}\n\n{}", fenced("text", &text))?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Document {
    name: String,
    id: Option<String>,
    command: Option<String>,
    cwd: Option<PathBuf>,
    started_at: Option<String>,
    duration_ms: u64,
    cols: u16,
    rows: u16,
    exit: Option<i32>,
    ending: Option<Conclusion>,
    commands: Vec<Entry>,
    output: String,
    screen: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    number: u32,
    command: String,
    cwd: PathBuf,
    exit: Option<i32>,
    ending: Option<Conclusion>,
    start_ms: u64,
    end_ms: u64,
    output: String,
}

pub fn json(source: &Source, out: &mut dyn Write) -> Result<()> {
    let log = source.log()?;
    let screen = source.screen_at(u64::MAX)?;
    let meta = source.recording().map(|recording| &recording.meta);
    let commands = source.commands().into_iter().map(|command| Entry {
        number: command.number,
        exit: command.status(),
        ending: command.conclusion(),
        output: output(source, &log, command.lines),
        command: command.text,
        cwd: command.cwd,
        start_ms: command.start_ms,
        end_ms: command.end_ms,
    });

    let document = Document {
        name: source.title.clone(),
        id: meta.map(|meta| meta.id.to_string()),
        command: meta.map(|meta| source.redactor.text(&meta.command).into()),
        cwd: meta.map(|meta| meta.cwd.clone()),
        started_at: meta.map(|meta| clock::iso(meta.started_at)),
        duration_ms: source.duration_ms()?,
        cols: screen.size.cols,
        rows: screen.size.rows,
        exit: meta.and_then(|meta| meta.end.as_ref()).map(|end| &end.exit).and_then(Exit::status),
        ending: source.conclusion.clone(),
        commands: commands.collect(),
        output: output(source, &log, log.range()),
        screen: screen.lines(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    Ok(writeln!(out)?)
}

pub fn script(source: &Source, out: &mut dyn Write) -> Result<()> {
    let meta = source.recording().map(|recording| &recording.meta);
    let shell = meta.and_then(|meta| meta.shell).unwrap_or(ShellKind::Bash);
    writeln!(out, "#!/usr/bin/env {shell}")?;
    let Some(meta) = meta else {
        return Ok(writeln!(
            out,
            "# A cast file does not tell commands from printed text, so there are none."
        )?);
    };
    writeln!(out, "# The commands of {:?}, which started in {:?}.", source.title, meta.cwd)?;
    let mut commands: Vec<(String, Option<Conclusion>)> =
        source.commands().into_iter().map(|command| (command.text.clone(), command.conclusion())).collect();
    if commands.is_empty() && meta.shell.is_none() {
        commands.push((source.redactor.text(&meta.command).into(), None));
    }

    for (text, conclusion) in commands {
        match conclusion.as_ref().map(|conclusion| (conclusion.kind, conclusion)) {
            Some((ConclusionKind::Failed, failure)) => writeln!(out, "# This failed ({failure}):")?,
            Some((ConclusionKind::Stopped, _)) => writeln!(out, "# This was stopped:")?,
            _ => {}
        }
        if text.contains(PLACEHOLDER) {
            writeln!(out, "# A secret was removed from this:")?;
        }
        writeln!(out, "{text}")?;
    }
    Ok(())
}
