//! One recorded session as Markdown for another agent.

use std::fmt::Write;

use anyhow::Result;

use super::{Account, Work};
use crate::caller::Caller;
use crate::export::markdown::{fenced, inline};
use crate::project::Project;
use crate::recording::{Conclusion, Log, Meta, Source};
use crate::{clock, excerpt};

/// What a session's handoff holds besides its commands and errors.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct SessionExtras {
    /// With --session: add the branch, status and diff
    #[arg(long, visible_alias = "diff")]
    include_git: bool,
    /// With --session: add the project's files
    #[arg(long, visible_alias = "tree")]
    include_tree: bool,
    /// With --session: add the whole log
    #[arg(long, visible_alias = "log")]
    include_logs: bool,
}

impl Work<'_> {
    /// One recording as Markdown for another agent.
    pub fn session_handoff(&self, source: &Source, extras: SessionExtras) -> Result<String> {
        let log = source.log()?;
        let meta = source.recording().map(|recording| &recording.meta);
        let mut out = format!("# Handoff of session {}\n\n", inline(&source.title));
        out.extend(meta.map(|meta| facts(meta, source.conclusion.as_ref())));
        writeln!(out, "- Duration: {}\n\n## Commands\n", clock::duration(source.duration_ms()?))?;

        for command in source.commands() {
            let text = fenced("sh", &excerpt::head(&command.text, 2000));
            let ended = command.conclusion().map_or("running".into(), |conclusion| conclusion.to_string());
            writeln!(out, "{}. {ended}\n\n{text}", command.number)?;
        }
        let errors = errors(&self.memory.caller, source, &log)?;
        if !errors.is_empty() {
            writeln!(out, "## Errors\n\n{}", fenced("text", &errors.join("\n")))?;
        }
        let (title, bytes) =
            if extras.include_logs { ("Log", 16 << 20) } else { ("End of the output", 8192) };
        writeln!(out, "## {title}\n\n{}", fenced("text", &log.end(log.range(), bytes).text))?;

        let checkout = meta.map_or_else(|| self.memory.caller.checkout(), |meta| Project::of(&meta.cwd));
        if extras.include_git {
            writeln!(out, "## Git\n\n{}", changes(source, &checkout)?)?;
        }
        if extras.include_tree {
            let files: Vec<String> =
                checkout.walk(4, 500).iter().map(|path| path.display().to_string()).collect();
            writeln!(out, "## Project tree\n\n{}", fenced("text", &files.join("\n")))?;
        }
        Ok(source.redactor.text(out.trim_end()).into_owned() + "\n")
    }
}

fn facts(meta: &Meta, conclusion: Option<&Conclusion>) -> String {
    let state = Conclusion::state(conclusion);
    let (command, folder) = (inline(&meta.command), inline(&meta.cwd.to_string_lossy()));
    format!("- Command: {command}\n- Directory: {folder}\n- Status: {state}\n")
}

/// Why commands have failed, and then other lines that sound like errors.
fn errors(caller: &Caller, source: &Source, log: &Log) -> Result<Vec<String>> {
    let mut errors = Vec::new();
    for command in source.commands() {
        let Account { reading, stored, .. } = Account::of(caller, log, &command, None);
        if command.has_failed() && reading.gist.is_empty() {
            errors.extend(stored.lines().next_back().map(|line| excerpt::line(line, 200)));
        }
        errors.extend(reading.gist);
    }

    let possible = crate::session::regex("(?i)error|fail|panic|fatal")?;
    let numbered = log.grep(log.range(), &possible, 0, 4000).0.text;
    let others = numbered.lines().filter_map(|line| Some(line.split_once(": ")?.1.to_owned()));
    errors.extend(others.filter(|line| !errors.contains(line)).collect::<Vec<_>>());
    errors.truncate(20);
    Ok(errors)
}

fn changes(source: &Source, checkout: &Project) -> Result<String> {
    if !checkout.is_git() {
        return Ok("The session did not run in a git repository.\n".into());
    }

    let status = checkout.git_text([
        "status",
        "--porcelain=v1",
        "--branch",
        "--untracked-files=normal",
        "--ignore-submodules=none",
        "--find-renames=100%",
    ])?;
    let base = checkout.base(checkout.commit().as_deref())?;
    let diff = checkout.git_text(["diff-index", "-p", "--no-ext-diff", &base, "--"])?;
    let diff = source.redactor.text(&diff);
    Ok(format!("{}\n{}", fenced("text", &status), fenced("diff", &excerpt::head(&diff, 20_000))))
}
