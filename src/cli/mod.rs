//! The command line: parse, call, print.

mod attach;
mod continuing;
mod help;
mod hook;
mod import;
mod memory;
mod model;
mod output;
mod project;
mod purge;
mod raw_mode;
mod recordings;
mod replay;
mod setup;
mod tapes;
mod team;
mod terminal;
mod undo;
mod upkeep;
mod window;
mod wiring;
mod work;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use output::Output;

use crate::caller::Caller;
use crate::faults::{self, OrLog};
use crate::home::Home;
use crate::memory::RETRY_COMMAND;
use crate::observe;
use crate::project::Project;
use crate::session;
use crate::tools::Toolbox;
use crate::tree::{self, History, SWEEP_COMMAND, WARM_COMMAND};
use crate::work::baseline::TRIAL_COMMAND;

/// A real terminal and a memory for coding agents
#[derive(Parser)]
#[command(name = "termkeep", version)]
#[command(
    after_help = "`termkeep help COMMAND` explains one command.\n\nExample:\n  termkeep setup\n  termkeep receipt"
)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Verb,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Read this config (TOML, or a rekord.yaml) in place of ~/.termkeep/config.toml
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not mask secrets, on disk or in results
    #[arg(long, global = true)]
    no_redact: bool,
}

#[derive(Subcommand)]
enum Verb {
    #[command(flatten)]
    Terminal(terminal::Verb),
    #[command(flatten)]
    Recordings(recordings::Verb),
    #[command(flatten)]
    Tapes(tapes::Verb),
    #[command(flatten)]
    Memory(memory::Verb),
    #[command(flatten)]
    Work(work::Verb),
    #[command(flatten)]
    Wiring(wiring::Verb),
    #[command(flatten)]
    Upkeep(upkeep::Verb),
}

impl Global {
    fn caller(&self) -> Result<Caller> {
        Caller::new(self.config.as_deref(), self.no_redact).map(with_warnings)
    }

    fn tools(&self) -> Result<Toolbox> {
        self.caller().map(Toolbox::for_person)
    }
}

/// Prints what is amiss in the caller's config.
fn with_warnings(caller: Caller) -> Caller {
    for warning in &caller.config.warnings {
        output::remark(&format!("warning: {warning}"));
    }
    caller
}

/// A session as a positional argument or as `--session`, but never both.
#[derive(Args)]
#[group(required = true, multiple = false)]
struct Which {
    /// The session's name or id
    #[arg(value_name = "SESSION")]
    name: Option<String>,
    /// The same, as an option
    #[arg(short, long)]
    session: Option<String>,
}

impl Which {
    fn reference(self) -> String {
        self.name.or(self.session).unwrap_or_default()
    }
}

/// Runs the `termkeep` command with this process's arguments.
pub fn main() -> ExitCode {
    // An observer hands its limits and all its arguments on to a check as they are.
    if std::env::args_os().nth(1).is_some_and(|word| word == observe::COMMAND) {
        return observe::main(&std::env::args_os().skip(2).collect::<Vec<_>>());
    }
    crate::descriptors::raise_limit();
    // A host parses no command line, which keeps it small and quick to start.
    if std::env::args_os().nth(1).is_some_and(|word| word == session::HOST_COMMAND) {
        return Output { json: false }.finish(session::host::run().map(|()| ExitCode::SUCCESS));
    }

    if let Ok(home) = Home::locate() {
        faults::start(home);
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == RETRY_COMMAND) {
        let retried = Caller::new(None, false).and_then(|caller| Toolbox::for_person(caller).retry());
        return retried.or_log("a second attempt").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == TRIAL_COMMAND) {
        let arguments: Vec<String> =
            std::env::args_os().skip(2).map(|word| word.to_string_lossy().into()).collect();
        let ran = Caller::new(None, false)
            .and_then(|caller| Toolbox::for_person(caller).work().run_on_base(&arguments));
        return Output { json: false }.finish(ran.map(|()| ExitCode::SUCCESS));
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == WARM_COMMAND) {
        let warmed = Home::locate().and_then(|home| History::of(&home, &Project::of(Path::new("."))).warm());
        return warmed.or_log("reading a working tree").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == SWEEP_COMMAND) {
        let time = std::time::Duration::from_secs(600);
        let swept = Caller::new(None, false)
            .and_then(|caller| tree::sweep(&caller.home, &caller.config.storage, time));
        return swept.or_log("sweeping old snapshots").map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS);
    }

    let Cli { global, command } = match Cli::try_parse() {
        // A usage error exits with 2, which from a hook would block the user's prompt.
        Err(error) if error.use_stderr() && hook::is_meant() => return hook::run(),
        Err(error) => help::command().try_get_matches().err().unwrap_or(error).exit(),
        Ok(cli) => cli,
    };
    let out = Output { json: global.json };

    out.finish(match command {
        Verb::Terminal(command) => global.tools().and_then(|tools| command.run(&tools, out)),
        Verb::Recordings(command) => global.tools().and_then(|tools| command.run(&tools, out)),
        Verb::Tapes(command) => global.tools().and_then(|tools| command.run(&tools, out)),
        Verb::Memory(command) => {
            global.tools().inspect(Toolbox::catch_up).and_then(|tools| command.run(&tools, out))
        }
        Verb::Work(command) => {
            global.tools().inspect(Toolbox::catch_up).and_then(|tools| command.run(&tools, out))
        }
        Verb::Upkeep(command) => command.run(&global, out),
        Verb::Wiring(command) => command.run(&global, out),
    })
}
