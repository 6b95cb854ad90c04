//! Commands that connect termkeep to agents.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::import::Source;
use super::output::Output;
use super::setup::Setup;
use super::{Global, hook, import, setup};
use crate::mcp;
use crate::tools::{Edition, Toolbox};

#[derive(Subcommand)]
pub enum Verb {
    /// Serve MCP on standard input and output
    #[command(
        after_help = "Example:\n  claude mcp add --scope user termkeep -- \"$(command -v termkeep)\" mcp --edition 2"
    )]
    Mcp {
        #[command(flatten)]
        options: mcp::Options,
        /// Keep new recordings in this folder
        #[arg(long, value_name = "DIR")]
        root: Option<PathBuf>,
        /// The defaults of the native tools. Edition 2 shows only what is new, and never guesses
        #[arg(long, default_value = "1")]
        edition: Edition,
    },
    /// Register the server and the hooks with your agents
    #[command(after_help = "Example:\n  termkeep setup claude-code codex")]
    Setup(Setup),
    /// Take one event from an agent's hook on standard input. Always exits with 0
    #[command(after_help = "Example:\n  termkeep hook claude-code < event.json")]
    Hook {
        /// claude-code, codex, opencode, cursor, gemini or copilot
        agent: Option<String>,
    },
    /// Bring in agents' transcripts, Rekord's data, or a file of traces
    #[command(after_help = "Example:\n  termkeep import claude-code")]
    Import {
        source: Source,
        /// The file or folder. Default: where that program keeps its data. `traces` needs one file of JSON lines
        #[arg(required_if_eq("source", "traces"))]
        path: Option<PathBuf>,
    },
}

impl Verb {
    pub fn run(self, global: &Global, out: Output) -> Result<ExitCode> {
        match self {
            Self::Mcp { options, root, edition } => {
                let tools = Toolbox::for_server(global.caller()?, root, edition, options.halves());
                mcp::serve(options, tools).map(|()| ExitCode::SUCCESS)
            }
            Self::Setup(args) => setup::run(args, global, out),
            Self::Hook { .. } => Ok(hook::run()),
            Self::Import { source, path } => {
                import::show_tally(out, &import::run(&global.tools()?, source, path)?)
            }
        }
    }
}
