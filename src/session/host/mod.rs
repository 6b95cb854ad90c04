//! The process that owns one session: its PTY, its emulator and its recording. It has one thread.

mod anchor;
mod call;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod keyboard;
mod last_input;
mod os;
mod peer;
mod processes;
mod prompt;
mod pty;
mod raw_window;
mod serve;
mod signals;
mod standby;
mod state;
#[cfg(target_os = "linux")]
mod syscall;
mod wait;

use std::fs;
use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use serve::Host;
use standby::Standby;

use super::protocol::{Launch, Reply};

/// Holds the session's id in its program's environment.
pub const SESSION_VARIABLE: &str = "TERMKEEP_SESSION";
pub const RAW_FORBIDDEN: &str = "raw output is turned off by `allow_raw = false` in the config";

/// Runs a host for the [`Launch`] on standard input, and reports on standard output whether it started.
pub fn run() -> Result<()> {
    ensure!(!io::stdin().is_terminal(), "this command is for termkeep's own use");
    os::detach()?;
    let standby = Standby::new();
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let launch: Launch = serde_json::from_slice(&request).context("no launch came")?;
    // What failed for a spare host long ago may work now.
    let host = standby.or_else(|_| Standby::new()).and_then(|standby| Host::start(&launch, standby));
    if host.is_err() {
        processes::signal_all(&[Signal::KILL]);
        let _ = fs::remove_file(&launch.socket);
    }
    let reply: Reply<()> = host.as_ref().map(|_| ()).map_err(|error| format!("{error:#}"));
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?);
    let _ = os::close_standard_streams();
    drop((request, launch));
    host?.serve();
    Ok(())
}
