//! The process that owns one session: its PTY, its core and its recording. It has one thread.

mod fault;
mod input_log;
mod observing;
mod outlet;
mod peer;
mod program;
mod serve;
mod side_channel;
mod writer;

use std::fs;
use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context, Result, ensure};
use serve::Host;

use super::protocol::{Launch, Reply};
use super::sys::daemon;

/// Runs a host for the [`Launch`] on standard input, and reports on standard output whether it started.
pub fn run() -> Result<()> {
    ensure!(!io::stdin().is_terminal(), "this command is for termkeep's own use");
    daemon::detach()?;
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let launch: Launch = serde_json::from_slice(&request).context("no launch came")?;

    let host = Host::start(&launch);
    if host.is_err() {
        let _ = fs::remove_file(&launch.socket);
    }
    let reply: Reply<()> = host.as_ref().map(|_| ()).map_err(|error| format!("{error:#}"));
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?);
    let _ = daemon::close_standard_streams();
    drop((request, launch));
    host?.serve();
    Ok(())
}
