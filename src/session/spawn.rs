//! Starts host processes. Loading the binary takes longer than all the rest of a launch, so a
//! server that has started one session keeps the host of the next one ready.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::protocol::{Launch, Reply};
use crate::executable;

/// The hidden subcommand that runs a host.
pub const HOST_COMMAND: &str = "host";
/// The program that has just been started gets the processors first.
const REFILL_AFTER: Duration = Duration::from_millis(20);

/// A host that waits for its [`Launch`]. It leaves when this is dropped or this process dies.
pub struct Unassigned {
    input: ChildStdin,
    output: ChildStdout,
}

impl Unassigned {
    pub fn spawn() -> Result<Self> {
        let mut command = Command::new(same_version()?);
        command.arg0("termkeep").arg(HOST_COMMAND);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut parent = command.spawn().context("cannot start the session's host")?;
        let (input, output) =
            parent.stdin.take().zip(parent.stdout.take()).context("the host has no pipes")?;
        // It forks the host and leaves at once.
        parent.wait()?;
        Ok(Self { input, output })
    }

    /// Returns once the host listens and its program has started.
    pub fn assign(self, launch: &Launch) -> Result<()> {
        let Self { mut input, output } = self;
        let request = serde_json::to_vec(launch).context("a path of the session is not UTF-8")?;
        let _ = input.write_all(&request);
        drop(input);
        let mut reply = String::new();
        let _ = BufReader::new(output).read_line(&mut reply);
        let reply: Reply<()> =
            serde_json::from_str(&reply).context("the session's host ended as it started")?;
        reply.map_err(|message| anyhow!(message))
    }

    /// It says nothing before it is assigned, so any event on its output is its end.
    fn is_waiting(&self) -> bool {
        rustix::event::poll(&mut [PollFd::new(&self.output, PollFlags::IN)], Some(&Timespec::default()))
            == Ok(0)
    }
}

/// After an upgrade, Linux can still run the version that this process speaks for.
fn same_version() -> Result<PathBuf> {
    match std::env::current_exe() {
        Ok(path) if path.exists() => Ok(path),
        _ if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
        _ => executable::own(),
    }
}

#[derive(Default)]
pub struct Spare(Arc<Mutex<Slot>>);

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Filling,
    Ready(Unassigned),
}

impl Spare {
    /// The host that is ready, if there is one. Either way another is on its way.
    pub fn take(&self) -> Option<Unassigned> {
        let taken = std::mem::replace(&mut *self.0.lock(), Slot::Filling);
        if matches!(taken, Slot::Filling) {
            return None;
        }
        let slot = self.0.clone();
        let refill = move || {
            thread::sleep(REFILL_AFTER);
            let filled = Unassigned::spawn().map_or(Slot::Empty, Slot::Ready);
            *slot.lock() = filled;
        };
        if thread::Builder::new().spawn(refill).is_err() {
            *self.0.lock() = Slot::Empty;
        }
        match taken {
            Slot::Ready(host) if host.is_waiting() => Some(host),
            _ => None,
        }
    }
}
