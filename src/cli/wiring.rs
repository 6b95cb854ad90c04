//! Commands that connect termkeep to agents.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Subcommand;

use super::import::Source;
use super::output::Output;
use super::setup::Setup;
use super::{Global, hook, import, setup, with_warnings};
use crate::caller::{self, Caller};
use crate::config::Config;
use crate::home::{self, Home};
use crate::mcp;
use crate::tools::Toolbox;

#[derive(Subcommand)]
pub enum Verb {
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
        // Registrations that 0.2.0 wrote pass `--edition 2`.
        #[arg(long, hide = true, value_parser = check_edition)]
        edition: Option<()>,
    },
    /// Register the server and the hooks with your agents
    #[command(after_help = "Example:\n  termkeep setup claude-code codex")]
    Setup(Setup),
    /// Start another agent here, with the briefing as its first prompt
    #[command(
        after_help = "Example:\n  termkeep continue codex\n  termkeep continue claude --from codex -- --model opus"
    )]
    Continue(super::continuing::Args),
    /// Take an event from an agent's hook on standard input. This always exits with 0
    #[command(after_help = "Example:\n  termkeep hook claude-code < event.json")]
    Hook {
        /// claude-code, codex, opencode, cursor, gemini or copilot
        agent: Option<String>,
    },
    /// Bring in your agents' earlier conversations. This also reads Rekord's data, or a file of traces
    #[command(after_help = "Example:\n  termkeep import claude-code")]
    Import {
        source: Source,
        /// The file or folder. Default: where that program keeps its data. `traces` needs one file of JSON lines
        #[arg(required_if_eq("source", "traces"))]
        path: Option<PathBuf>,
    },
}

fn check_edition(edition: &str) -> Result<()> {
    ensure!(
        edition == "2",
        "termkeep has no editions, so leave this flag out. For whole screens, as edition 1 showed them, \
         pass view=screen to the terminal tools"
    );
    Ok(())
}

impl Verb {
    pub fn run(self, global: &Global, out: Output) -> Result<ExitCode> {
        match self {
            Self::Mcp { options, root, .. } => {
                // Relative paths in flags start where the server was started, and not in its workspace.
                let start = caller::current_dir()?;
                let [root, file] =
                    [&root, &global.config].map(|path| Some(home::resolve(&start, path.as_ref()?)));
                let (home, cwd) = (Home::locate()?, mcp::named_workspace().unwrap_or(start));
                let mut config = Config::load(&home, file.as_deref())?;
                if options.lists(mcp::Set::Rekord) {
                    config.add_rekords_patterns(&cwd, file.as_deref())?;
                }
                let caller = with_warnings(Caller::configured(home, config, cwd, global.no_redact));
                let tools = Toolbox::for_server(caller, root, options.halves());
                mcp::serve(options, tools).map(|()| ExitCode::SUCCESS)
            }
            Self::Setup(args) => setup::run(args, global, out),
            Self::Continue(args) => args.run(&global.tools()?),
            Self::Hook { .. } => Ok(hook::run()),
            Self::Import { source, path } => {
                import::show_tally(out, &import::run(&global.tools()?, source, path)?)
            }
        }
    }
}
