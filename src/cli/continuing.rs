//! `termkeep continue`, which makes this process the next agent.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::agents::Agent;
use crate::agents::hook::continued;
use crate::descriptors;
use crate::tools::Toolbox;

#[derive(clap::Args)]
pub struct Args {
    /// The agent to start. Cursor cannot be started
    agent: Agent,
    /// The conversation to go on from: its id or the start of it, its summary:N, or an agent for that one's latest
    #[arg(long, value_name = "CONVERSATION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    from: Option<String>,
    /// Arguments for the agent
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Args {
    /// Returns only if the agent could not be started.
    pub fn run(self, tools: &Toolbox) -> Result<ExitCode> {
        let Self { agent, from, arguments } = self;
        let program = agent.program(&tools.caller.cwd)?;
        let (briefing, memories) = tools.briefing_to_continue(from.as_deref())?;

        let mut command = descriptors::command(&program);
        command.args(agent.arguments(&briefing, arguments)?);
        command.env(continued::VARIABLE, continued::announce(&tools.caller, agent, memories)?);
        Err(command.exec()).with_context(|| format!("cannot start {}", program.display()))
    }
}
