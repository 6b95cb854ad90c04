//! The top-level help, which lists the commands by job. clap itself can only give one flat list.

use std::fmt::Write;

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use super::Cli;

/// Each job has a heading and its commands. A test checks that no command is left out.
const JOBS: [(&str, &[&str]); 8] = [
    ("Get started", &["setup", "doctor", "import"]),
    ("Review an agent's work", &["ui", "receipt", "history", "undo", "dismiss"]),
    ("Hand work on", &["continue", "resume", "handoff", "task", "checkpoint"]),
    ("Remember and search", &["remember", "recall", "memory", "feedback", "sync", "model"]),
    (
        "Drive a terminal",
        &["run", "start", "send", "wait", "expect", "read", "resize", "attach", "list", "stop"],
    ),
    ("Record and replay", &["record", "replay", "screenshot", "export", "play", "compare", "backends"]),
    ("Look after the data", &["gc", "backup", "project", "scan", "mask", "purge"]),
    ("Connect other programs", &["mcp", "hook", "completions", "man"]),
];

/// Gives the command line with that help. Building the list takes time, so only a call that fails to parse does it.
pub fn command() -> Command {
    let cli = Cli::command();
    let (header, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let width = JOBS.iter().flat_map(|(_, names)| *names).map(|name| name.len()).max().unwrap_or(0);

    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in JOBS {
        let _ = writeln!(template, "\n{header}{job}:{header:#}");
        for verb in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = verb.get_about().map(ToString::to_string).unwrap_or_default();
            let summary = about.split(". ").next().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:width$}{literal:#}  {summary}", verb.get_name());
        }
    }
    let _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}
