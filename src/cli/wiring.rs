//! Commands that connect termkeep to agents and keep it in order.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Global;
use crate::mcp;
use crate::tools::Toolbox;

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
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Mcp { options, root } => mcp::serve(options, Toolbox::for_server(global.caller()?, root))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
