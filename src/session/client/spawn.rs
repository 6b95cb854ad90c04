//! Starts host processes. Loading the binary takes longer than all the rest of a launch, so a
//! server that has started one session keeps the host of the next one ready.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::executable;
use crate::session::protocol::{Launch, Reply};
use crate::session::sys;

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

/// After an upgrade, some systems can still run the version that this process speaks for.
fn same_version() -> Result<PathBuf> {
    match std::env::current_exe() {
        Ok(path) if path.exists() => Ok(path),
        _ => sys::OWN_BINARY.map_or_else(executable::own, |path| Ok(path.into())),
    }
}

#[derive(Default)]
pub struct Spare {
    ready: Arc<Mutex<Option<Unassigned>>>,
    /// Asks a thread of its own for another host.
    refill: OnceLock<SyncSender<()>>,
}

impl Spare {
    /// The host that is ready, if there is one. Either way another is on its way.
    pub fn take(&self) -> Option<Unassigned> {
        let taken = self.ready.lock().take();
        let _ = self.refill.get_or_init(|| self.start_refilling()).try_send(());
        taken.filter(Unassigned::is_waiting)
    }

    /// If no thread can be had, each launch starts its own host.
    fn start_refilling(&self) -> SyncSender<()> {
        let (sender, requests) = mpsc::sync_channel(1);
        let ready = self.ready.clone();
        let _ = thread::Builder::new().spawn(move || {
            for () in requests {
                thread::sleep(REFILL_AFTER);
                if ready.lock().is_none() {
                    let host = Unassigned::spawn().ok();
                    *ready.lock() = host;
                }
            }
        });
        sender
    }
}
