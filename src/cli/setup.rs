//! Shows the changes to agents' settings, asks, and makes them.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::output::{self, Output, ask};
use super::{Global, import};
use crate::agents::Agent;
use crate::agents::setup::{self, Allow, Binary};
use crate::caller::Caller;
use crate::embedding::{self, State};
use crate::tools::{Import, Toolbox};
use crate::{excerpt, upkeep};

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
    /// Let the agents call these tools without asking, as a headless run needs. Default: change no approval
    #[arg(long, value_name = "TOOLS", conflicts_with = "undo")]
    allow: Option<Allow>,
    /// Also bring in their past conversations, without asking
    #[arg(long, conflicts_with_all = ["undo", "dry_run"])]
    import: bool,
    /// Also download the model that searches by meaning, without asking
    #[arg(long, conflicts_with_all = ["undo", "dry_run"])]
    model: bool,
}

pub fn run(
    Setup { mut agents, yes, dry_run, undo, allow, import, model }: Setup,
    global: &Global,
    out: Output,
) -> Result<ExitCode> {
    if agents.is_empty() {
        agents = Agent::value_variants().iter().copied().filter(|agent| undo || agent.is_present()).collect();
        ensure!(!agents.is_empty(), "no agent was found; name one: {}", Agent::names());
    }

    let binary = (!undo).then(Binary::find).transpose()?;
    let plans = agents
        .iter()
        .map(|agent| Ok((*agent, setup::plan(*agent, binary.as_ref().map(Binary::path), allow)?)))
        .collect::<Result<Vec<_>>>()?;
    let changes: Vec<&setup::Change> = plans.iter().flat_map(|(_, changes)| changes).collect();
    let warnings = warnings(&agents, allow, undo);
    if !out.json {
        show(&changes, &warnings);
    }

    let apply = !changes.is_empty() && !dry_run && (yes || confirmed()?);
    let is_set_up = !undo && !dry_run && (apply || changes.is_empty());
    if let Some(binary) = binary.as_ref().filter(|_| is_set_up) {
        binary.install()?;
    }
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

    let mut summary: Vec<String> = summary.collect();
    if is_set_up {
        summary.extend(binary.and_then(|binary| binary.copy).map(|copy| {
            format!(
                "The agents run {}, a copy that outlives the package cache. Put its folder on your PATH to run it \
                 yourself, and run setup from a newer package to upgrade it.",
                copy.display()
            )
        }));
        let agrees = |question: &str| apply && !yes && ask(question).is_ok_and(|answer| answer == Some(true));
        for agent in agents {
            summary.extend(offer_import(agent, global, |question| import || agrees(question))?);
        }
        summary.extend(offer_model(global, |question| model || agrees(question)));
    }
    if !undo {
        summary.extend(passed_caps(global));
    }

    let result = json!({ "changes": changes, "applied": apply, "summary": summary, "warnings": warnings });
    out.print(&result, |_| summary.join("\n"))
}

fn warnings(agents: &[Agent], allow: Option<Allow>, undo: bool) -> Vec<String> {
    let all =
        "`--allow all` lets the agent run any command through termkeep without asking, outside its sandbox.";
    let cursor = "Cursor takes the list in permissions.json in place of the MCP allowlist in its settings.";
    let is_for_cursor = agents.contains(&Agent::Cursor) && allow.is_some_and(|allow| allow != Allow::None);
    let gemini = "Gemini CLI passes the variables under `environmentVariableRedaction.allowed` to all its servers. \
        Those that termkeep adds hold paths and names, and no secrets. While ~/.gemini/.env exists, it does not read \
        ~/.env, so run setup again if you create that file.";
    let is_for_gemini = agents.contains(&Agent::Gemini) && !undo;
    [(allow == Some(Allow::All), all), (is_for_cursor, cursor), (is_for_gemini, gemini)]
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, text)| text.into())
        .collect()
}

/// Says what came of it, if the agent has past conversations.
fn offer_import(agent: Agent, global: &Global, consent: impl Fn(&str) -> bool) -> Result<Option<String>> {
    let (files, bytes) = crate::import::history(agent);
    if files == 0 {
        return Ok(None);
    }
    let found = format!("past conversations ({}, {})", excerpt::count(files, "file"), upkeep::size(bytes));
    Ok(Some(if consent(&format!("Import {agent}'s {found}?")) {
        format!("{agent}: {}", import::with_progress(&global.tools()?, Import::Transcripts(agent, None))?)
    } else {
        format!("{agent}: has {found}; `termkeep import {agent}` brings in what is new.")
    }))
}

/// Says what came of it, unless the model is there already. The agents are set up whatever happens here.
fn offer_model(global: &Global, consent: impl Fn(&str) -> bool) -> Option<String> {
    let tools = global.tools().ok().filter(|tools| tools.memory.model().state() != State::Ready)?;
    let size = format!("{} MB", embedding::download_bytes() / 1_000_000);
    if !consent(&format!("Download a model ({size}) that finds memories asked for in other words?")) {
        return Some(format!("`termkeep model install` ({size}) finds memories asked for in other words."));
    }
    Some(
        super::model::install(&tools, None)
            .map_or_else(|error| format!("{error:#}"), |()| "The model is installed.".into()),
    )
}

fn confirmed() -> Result<bool> {
    ask("Make these changes?")?
        .context("nobody answered, so nothing was changed; pass --yes to make the changes")
}

fn show(changes: &[&setup::Change], warnings: &[String]) {
    let described = changes.iter().map(|change| {
        let path = output::paint(&change.path.display().to_string(), output::BOLD, &io::stdout());
        format!("{path}\n{}", crate::redact::Redactor::default().text(&change.diff()))
    });
    for text in described.chain(warnings.iter().cloned()) {
        // A reader that has gone, such as `head`, must not keep the changes from being made.
        let _ = writeln!(io::stdout(), "{text}\n");
    }
}

fn passed_caps(global: &Global) -> Vec<String> {
    let Ok(caller) = Caller::new(global.config.as_deref(), global.no_redact) else { return Vec::new() };
    let caps = upkeep::passed_caps(Toolbox::for_person(caller).work()).into_iter();
    caps.map(|(passed, remedy)| format!("termkeep holds {passed}; see `{remedy} --dry-run`.")).collect()
}
