//! Shows the changes to agents' settings, asks, and makes them.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::output::{self, Output};
use crate::agents::{Agent, setup};
use crate::executable;

#[derive(clap::Args)]
pub struct Setup {
    /// Default: the ones that are installed
    agents: Vec<Agent>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Only show the changes
    #[arg(long)]
    dry_run: bool,
    /// Take termkeep out of their settings
    #[arg(long)]
    undo: bool,
}

pub fn run(Setup { mut agents, yes, dry_run, undo }: Setup, out: Output) -> Result<ExitCode> {
    if agents.is_empty() {
        agents = Agent::value_variants().iter().copied().filter(|agent| undo || agent.is_present()).collect();
        ensure!(
            !agents.is_empty(),
            "no agent was found; name one: claude-code, codex, opencode, cursor or gemini"
        );
    }
    let binary = (!undo).then(executable::own).transpose()?;
    let plans = agents
        .iter()
        .map(|agent| Ok((*agent, setup::plan(*agent, binary.as_deref())?)))
        .collect::<Result<Vec<_>>>()?;
    let changes: Vec<&setup::Change> = plans.iter().flat_map(|(_, changes)| changes).collect();
    for change in changes.iter().filter(|_| !out.json) {
        let diff = crate::redact::Redactor::default().text(&change.diff()).into_owned();
        let path = output::paint(&change.path.display().to_string(), output::BOLD, &io::stdout());
        // A reader that has gone, such as `head`, must not keep the changes from being made.
        let _ = writeln!(io::stdout(), "{path}\n{diff}\n");
    }
    let apply = !changes.is_empty() && !dry_run && (yes || confirmed()?);
    if apply {
        for change in &changes {
            change.apply(!undo)?;
        }
    }
    let summary = plans.iter().map(|(agent, changes)| match (changes.is_empty(), apply, undo) {
        (true, _, true) => format!("{agent}: termkeep is not set up; nothing to undo."),
        (true, _, false) => format!("{agent}: already set up; nothing changed."),
        (false, false, _) => format!("{agent}: nothing was changed."),
        (false, true, true) => format!("{agent}: termkeep is removed."),
        (false, true, false) => format!("{agent}: set up. {}", agent.next_step()),
    });
    let summary: Vec<String> = summary.collect();
    out.print(&json!({ "changes": changes, "applied": apply, "summary": summary }), |_| summary.join("\n"))
}

fn confirmed() -> Result<bool> {
    write!(io::stderr(), "Make these changes? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(
        !answer.is_empty() || io::stdin().is_terminal(),
        "nobody answered, so nothing was changed; pass --yes to make the changes"
    );
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
