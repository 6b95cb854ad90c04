//! Looks at sessions in passing, on behalf of a call that is about something else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::process::Pid;

use super::handle::LISTING_TIMEOUT;
use super::{Session, Sessions, Ticket};
use crate::recording::{Meta, SessionId};
use crate::session::protocol::{Call, Outcome, Request};
use crate::{digest, files, ps};

fn worktree_tag(root: &Path) -> String {
    digest::of([root.as_os_str().as_encoded_bytes()])[..16].into()
}

impl Session {
    /// Gives the screen and the end of the log. It waits little for a stuck host, and keeps no orphan alive.
    pub fn glance(&self) -> Result<Outcome> {
        let request = Request::Call(Call { is_passing: true, ..Call::default() }.into());
        self.ask_within(request, LISTING_TIMEOUT, &Ticket::default())?.map_or_else(|| self.view(false), Ok)
    }
}

impl Sessions {
    /// Puts a new session among those that are watched for errors.
    pub(super) fn watch(&self, meta: &Meta) -> Result<()> {
        let dir = self.caller.home.watched();
        files::create_private_dir(&dir)?;
        files::append_private(&dir.join(format!("{}.{}", meta.id, worktree_tag(&meta.project))))?;
        Ok(())
    }

    /// Lists the watched sessions, oldest first, each with the empty file that keeps it on the list. Those of other
    /// worktrees cost nothing if `only_here` leaves them out.
    pub fn watched(&self, only_here: bool) -> Vec<(Session, PathBuf)> {
        let (home, tag) = (&self.caller.home, worktree_tag(&self.caller.project.root));
        let is_wanted = |mark: &PathBuf| !only_here || mark.extension().is_some_and(|own| *own == *tag);
        let marks: BTreeSet<PathBuf> = files::entries(home.watched()).filter(is_wanted).collect();
        let open = |mark: PathBuf| {
            let id = SessionId::parse(mark.file_stem()?.to_str()?)?;
            if !home.sessions().join(&id).exists() {
                let _ = fs::remove_file(&mark);
            }
            Some((self.open(&id).ok()?, mark))
        };
        marks.into_iter().filter_map(open).collect()
    }
}

/// The TCP ports on which this machine's processes were listening at one moment. They come from the
/// `listeners` crate, which reads `/proc` on Linux and calls libproc on macOS without needing bindgen.
pub struct Ports {
    listening: Vec<(Pid, u16)>,
    processes: Vec<ps::Process>,
}

impl Ports {
    pub fn now() -> Self {
        let open = listeners::get_all().unwrap_or_default().into_iter();
        let listening = open
            .filter(|socket| socket.state == listeners::SocketState::Listen)
            .filter_map(|socket| Some((pid(socket.process.pid)?, socket.socket.port())));
        Self { listening: listening.collect(), processes: ps::all() }
    }

    /// Lists the ports of a live session's processes, in order.
    pub fn of(&self, session: &Session) -> Vec<u16> {
        let Some(host) = session.meta().host.and_then(pid) else { return Vec::new() };
        let parent = |child: &Pid| self.processes.iter().find(|row| row.pid == *child)?.parent;
        let descends = |process: Pid| {
            std::iter::successors(Some(process), parent).take(self.processes.len()).any(|above| above == host)
        };
        // Where orphans do not come to the host, they are still in the Unix session that its program leads.
        let is_member = |process: Pid| descends(process) || ps::session(process).is_some_and(descends);
        let own = self.listening.iter().filter(|(process, _)| is_member(*process));
        Vec::from_iter(own.map(|(_, port)| *port).collect::<BTreeSet<u16>>())
    }
}

fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}
