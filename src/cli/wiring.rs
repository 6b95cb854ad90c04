//! Commands that connect termkeep to agents.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::Global;
use super::output::{self, Output};
use crate::agents::{Agent, hook, setup};
use crate::import::{self, Tally};
use crate::tools::Toolbox;
use crate::{executable, home, mcp};

/// An agent waits 3 seconds for its hook, so a hook gives up sooner: on its input, and then on its work.
const HOOK_INPUT_LIMIT: Duration = Duration::from_millis(700);
const HOOK_WORK_LIMIT: Duration = Duration::from_millis(2200);

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP on standard input and output
    #[command(
        after_help = "Example:\n  claude mcp add --scope user termkeep -- \"$(command -v termkeep)\" mcp"
    )]
    Mcp {
        #[command(flatten)]
        options: mcp::Options,
        /// Keep new recordings in this folder
        #[arg(long, value_name = "DIR")]
        root: Option<PathBuf>,
    },
    /// Register the server and the hooks with your agents
    #[command(after_help = "Example:\n  termkeep setup claude-code codex")]
    Setup {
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
    },
    /// Take one event from an agent's hook on standard input. Always exits with 0
    #[command(after_help = "Example:\n  termkeep hook claude-code < event.json")]
    Hook {
        /// claude-code, codex or opencode
        agent: Option<String>,
    },
    /// Bring in agents' transcripts, Rekord's data, or a file of traces
    #[command(after_help = "Example:\n  termkeep import claude-code")]
    Import {
        source: Source,
        /// The file or folder. Default: where that program keeps its data
        #[arg(required_if_eq("source", "traces"))]
        path: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Source {
    ClaudeCode,
    Codex,
    Opencode,
    Rekord,
    Traces,
}

impl Command {
    pub fn run(self, global: &Global, out: Output) -> Result<ExitCode> {
        match self {
            Self::Mcp { options, root } => {
                let tools = Toolbox::for_server(global.caller()?, root);
                mcp::serve(options, tools).map(|()| ExitCode::SUCCESS)
            }
            Self::Setup { agents, yes, dry_run, undo } => run_setup(out, agents, yes, dry_run, undo),
            Self::Hook { agent } => Ok(run_hook(agent.as_deref())),
            Self::Import { source, path } => show_tally(out, &run_import(&global.tools()?, source, path)?),
        }
    }
}

/// Whatever goes wrong, the agent sees a hook that succeeded. Exit code 2 would erase the user's prompt.
pub fn run_hook(agent: Option<&str>) -> ExitCode {
    let named = |name: &str| Agent::from_str(name, true).ok().filter(|agent| agent.has_hooks());
    let attempt = || {
        // Flags that this version does not know may come before the name.
        let agent =
            agent.and_then(named).or_else(|| std::env::args_os().find_map(|word| named(word.to_str()?)));
        let agent = agent.context("name the agent: claude-code, codex or opencode")?;
        let event = within(HOOK_INPUT_LIMIT, || hook::read(io::stdin())).context("no event came")?;
        within(HOOK_WORK_LIMIT, move || hook::handle(agent, event))
    };
    match attempt() {
        Ok(answer) => answer.iter().for_each(|answer| drop(writeln!(io::stdout(), "{answer}"))),
        Err(error) => output::remark(&format!("termkeep hook: {error}")),
    }
    ExitCode::SUCCESS
}

/// Also turns a panic into an error.
fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (answer, answered) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || answer.send(work()))?;
    answered.recv_timeout(limit).context("it did not finish in time")?
}

fn run_import(tools: &Toolbox, source: Source, path: Option<PathBuf>) -> Result<Tally> {
    let (bar, memory) = (output::progress("importing", 1), &tools.memory);
    let progress = &|done, total| bar.update(|state| (state.set_len(total), state.set_pos(done)).0);
    let tally = match source {
        Source::ClaudeCode => import::transcripts(memory, Agent::ClaudeCode, path, progress)?,
        Source::Codex => import::transcripts(memory, Agent::Codex, path, progress)?,
        Source::Opencode => import::transcripts(memory, Agent::Opencode, path, progress)?,
        Source::Traces => import::traces(memory, &path.unwrap_or_default(), progress)?,
        Source::Rekord => {
            let moved = home::variable("REKORD_MEMORY_ROOT").filter(|_| path.is_none());
            let root = path.map_or_else(|| home::user_home().map(|home| home.join(".rekord")), Ok)?;
            import::rekord(tools.work(), &moved.unwrap_or(root.join("projects")), &root.join("sessions"))?
        }
    };
    bar.set_message("deriving");
    memory.derive(Instant::now() + Duration::from_secs(86_400))?;
    Ok(tally)
}

/// Fails only if nothing at all could be read.
pub fn show_tally(out: Output, tally: &Tally) -> Result<ExitCode> {
    out.show(tally)
        .map(|shown| if tally.skipped > 0 && tally.skipped >= tally.read { ExitCode::FAILURE } else { shown })
}

fn run_setup(out: Output, mut agents: Vec<Agent>, yes: bool, dry_run: bool, undo: bool) -> Result<ExitCode> {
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
        writeln!(
            io::stdout(),
            "{}\n{diff}\n",
            output::paint(&change.path.display().to_string(), output::BOLD, &io::stdout())
        )?;
    }
    let apply = !changes.is_empty() && !dry_run && (yes || confirmed()?);
    changes.iter().filter(|_| apply).try_for_each(|change| change.apply(!undo))?;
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
