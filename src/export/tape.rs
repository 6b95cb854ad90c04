//! A session that kept its input, as a tape that does the same and expects the same.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::recording::script::{Entry, Stroke};
use crate::recording::{Command, Meta, Source};
use crate::redact::{PLACEHOLDER, Redactor};
use crate::tape::{quoted, slashed};

/// What a tape gives a program at least, in seconds: to be ready for keys, and to show what is expected.
const KEYS_WAIT: u64 = 3;
const TIMEOUT: u64 = 15;

pub fn write(source: &Source, out: &mut dyn Write) -> Result<()> {
    let recording = source.recording().context("a cast file has no input, so it makes no tape")?;
    let entries = recording.script()?;
    let mut writer = Writer { redactor: &source.redactor, variables: Vec::new(), keys_wait: KEYS_WAIT };
    let mut settings = writer.settings(&recording.meta, &entries);
    let mut steps = Vec::new();
    let commands = source.commands();
    for entry in &entries {
        match entry {
            Entry::AgentShell => settings.push("Set AgentShell true".into()),
            Entry::Env { name, value } => settings.extend(writer.variable(name, value)),
            Entry::Input { strokes, busy_ms } => {
                let is_awaited = steps.last().is_some_and(|line: &String| line.starts_with("Expect"));
                steps.extend(writer.pause(if is_awaited { 0 } else { *busy_ms }));
                steps.extend(Some(writer.input(strokes)).filter(|line| !line.is_empty()));
            }
            Entry::Saw { pattern, is_regex, was_there, .. } => {
                steps.push(writer.expect(pattern, *is_regex, *was_there))
            }
            Entry::Checked { line, .. } => {
                let line = source.redactor.text(line);
                let why = if line.contains(PLACEHOLDER) { "# This had a secret: " } else { "" };
                steps.push(format!("{why}{line}"));
            }
            Entry::Ended { status, command, .. } => {
                // Of several commands that were sent together, a tape sees how the last ends.
                steps.pop_if(|line| line.starts_with("Expect Exit"));
                let ended = commands.iter().find(|ended| Some(ended.number) == *command);
                let correction =
                    ended.and_then(Command::conclusion).filter(|conclusion| conclusion.corrects_exit);
                let remark = correction.map(|conclusion| format!(" # {conclusion}")).unwrap_or_default();
                steps.push(format!("Expect Exit {status}{remark}"));
            }
            Entry::Resize(size) => steps.push(format!("Resize {} {}", size.cols, size.rows)),
            Entry::Full => bail!("the session was given more than a tape can hold, which is 16 MiB"),
        }
    }
    let stop = recording.meta.end.as_ref().filter(|end| end.stopped);
    if commands
        .last()
        .zip(stop)
        .is_some_and(|(last, end)| last.stopped && last.exit.as_ref() == Some(&end.exit))
    {
        steps.push("# The session was stopped here.".into());
    }
    steps.dedup_by(|line, before| line == before && line.starts_with("Expect"));

    writeln!(out, "# `termkeep play` runs this file, and fails if a line with Expect does not come true.")?;
    if !writer.variables.is_empty() {
        writeln!(out, "# It was given secrets, which were not kept. Supply them in the environment.")?;
    }
    let needs = writer.variables.iter().map(|name| format!("Require ${name}"));
    let lines = needs.chain(settings).chain([String::new()]).chain(steps);
    Ok(lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))?)
}

struct Writer<'a> {
    redactor: &'a Redactor,
    /// Those that stand for secrets.
    variables: Vec<String>,
    keys_wait: u64,
}

impl Writer<'_> {
    fn settings(&mut self, meta: &Meta, entries: &[Entry]) -> Vec<String> {
        let folder = meta.cwd.strip_prefix(&meta.project).unwrap_or(&meta.cwd);
        let folder = if folder == Path::new("") { ".".into() } else { folder.to_string_lossy() };
        let waits = entries.iter().map(|entry| match entry {
            Entry::Saw { after_ms, .. } | Entry::Checked { after_ms, .. } | Entry::Ended { after_ms, .. } => {
                *after_ms
            }
            _ => 0,
        });

        let timeout = (3 * waits.max().unwrap_or(0)).div_ceil(1000).clamp(TIMEOUT, 3600);
        let shell =
            meta.shell.map_or_else(|| quoted(&self.shell_line(&meta.command)), |kind| kind.to_string());
        vec![
            format!("Set Shell {shell}"),
            format!("Set Cwd {}", quoted(&folder)),
            format!("Set Cols {}", meta.size.cols),
            format!("Set Rows {}", meta.size.rows),
            format!("Set WaitForKeys {KEYS_WAIT}s"),
            format!("Set WaitTimeout {timeout}s"),
        ]
    }

    /// The text between the masks.
    fn pieces(&self, text: &str) -> Vec<String> {
        let text = self.redactor.text(text);
        let mut pieces = text.split(PLACEHOLDER);
        // A purge fills its mask up with stars.
        pieces
            .next()
            .into_iter()
            .chain(pieces.map(|piece| piece.trim_start_matches('*')))
            .map(Into::into)
            .collect()
    }

    fn secret(&mut self) -> String {
        let name = format!(
            "SECRET_{}",
            self.variables.iter().filter(|name| name.starts_with("SECRET_")).count() + 1
        );
        self.variables.push(name.clone());
        format!("${name}")
    }

    fn shell_line(&mut self, command: &str) -> String {
        let joined = self.pieces(command).into_iter().reduce(|line, piece| {
            let is_in = |quote: char| line.matches(quote).count() % 2 == 1;
            let (open, close) = match (is_in('\''), is_in('"')) {
                (true, _) => ("'\"", "\"'"),
                (_, true) => ("", "\"\""),
                _ => ("\"", "\""),
            };
            format!("{line}{open}{}{close}{piece}", self.secret())
        });
        joined.unwrap_or_default()
    }

    fn variable(&mut self, name: &str, value: &str) -> Option<String> {
        if self.redactor.text(&format!("{name}={value}")).contains(PLACEHOLDER) {
            self.variables.push(name.into());
            return None;
        }
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        Some(format!("Env {} {}", if is_word { name.into() } else { quoted(name) }, quoted(value)))
    }

    /// The setting that gives a program twice the time that it took, if the current one is another.
    fn pause(&mut self, busy_ms: u64) -> Option<String> {
        let seconds = (2 * busy_ms).div_ceil(1000).clamp(KEYS_WAIT, 60);
        (std::mem::replace(&mut self.keys_wait, seconds) != seconds)
            .then(|| format!("Set WaitForKeys {seconds}s"))
    }

    fn input(&mut self, strokes: &[Stroke]) -> String {
        let mut commands = Vec::new();
        for run in strokes.chunk_by(|a, b| a == b && matches!(a, Stroke::Key(_))) {
            let times = |count: usize| if count > 1 { format!(" {count}") } else { String::new() };
            match &run[0] {
                Stroke::Text(text) => self.text("Type", text, &mut commands),
                Stroke::Paste(text) => self.text("Paste", text, &mut commands),
                Stroke::Key(name) if name.ends_with(|c: char| c.is_ascii_alphanumeric()) => {
                    commands.push(name.clone() + &times(run.len()))
                }
                Stroke::Key(name) => commands.push(format!("Key {}{}", quoted(name), times(run.len()))),
                Stroke::Mouse(mouse) => commands.push(format!("Mouse \"{mouse}\"{}", times(mouse.count()))),
                Stroke::Hidden => commands.push(format!("Type {}", self.secret())),
            }
        }
        commands.join(" ")
    }

    fn text(&mut self, command: &str, text: &str, commands: &mut Vec<String>) {
        for (index, piece) in self.pieces(text).iter().enumerate() {
            commands.extend((index > 0).then(|| format!("{command} {}", self.secret())));
            commands.extend((!piece.is_empty()).then(|| format!("{command} {}", quoted(piece))));
        }
    }

    fn expect(&self, pattern: &str, is_regex: bool, was_there: bool) -> String {
        let pattern = match &self.pieces(pattern)[..] {
            [text] if !is_regex => quoted(text),
            pieces if is_regex => slashed(&pieces.join(".+")),
            pieces => {
                slashed(&pieces.iter().map(|piece| regex::escape(piece)).collect::<Vec<_>>().join(".+"))
            }
        };
        format!("Expect{} {pattern}", if was_there { "+New" } else { "" })
    }
}
