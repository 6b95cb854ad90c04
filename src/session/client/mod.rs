//! Finding, launching and calling hosts.

mod claims;
mod glance;
mod handle;
mod keyboard;
mod launch;
mod names;
mod run;
mod spawn;
mod ticket;
mod window;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use claims::Claims;
pub use glance::Ports;
pub use handle::Session;
pub use keyboard::Keyboard;
pub use launch::{Program, Start};
pub use names::Name;
pub use run::{Order, is_busy};
pub use spawn::HOST_COMMAND;
pub use ticket::{Queue, Ticket};

use super::sys::socket;
use crate::backend::Backends;
use crate::caller::Caller;
use crate::files;
use crate::recording::{Recording, SessionId};

pub struct Sessions {
    caller: Arc<Caller>,
    backends: Arc<Backends>,
    /// Where new recordings go, if not in the home.
    root: Option<PathBuf>,
    /// The sessions that a server is using. A CLI call claims none.
    claims: Option<Arc<Claims>>,
    /// The commands of the sessions that it starts never become traces.
    pub is_unremembered: bool,
}

impl Sessions {
    /// For a short-lived client. What it starts lives until it is stopped.
    pub fn for_command(caller: Arc<Caller>) -> Self {
        Self {
            backends: Backends::new(&caller.home).into(),
            caller,
            root: None,
            claims: None,
            is_unremembered: false,
        }
    }

    /// For a server. What it starts ends with it, unless kept or taken over.
    pub fn for_server(caller: Arc<Caller>, root: Option<PathBuf>) -> Self {
        Self {
            root: root.map(|root| caller.path(root)),
            claims: Some(Arc::default()),
            ..Self::for_command(caller)
        }
    }

    /// The same client in another folder.
    pub fn moved_to(&self, caller: Arc<Caller>) -> Self {
        Self {
            caller,
            backends: self.backends.clone(),
            root: self.root.clone(),
            claims: self.claims.clone(),
            ..*self
        }
    }

    pub fn open(&self, id: &SessionId) -> Result<Session> {
        Recording::open(&self.caller.home.sessions().join(id)).map(|recording| self.session(recording))
    }

    fn session(&self, recording: Recording) -> Session {
        Session { recording, caller: self.caller.clone(), backends: self.backends.clone() }
    }

    pub fn backends(&self) -> &Backends {
        &self.backends
    }

    /// Whether it belongs to the caller's project.
    pub fn is_ours(&self, session: &Session) -> bool {
        session.meta().project == self.caller.project.root
            || self.caller.project.keys().iter().any(|key| session.meta().scope.contains(key))
    }

    /// The sessions of every project that have a host, oldest first.
    pub fn live(&self) -> Vec<Session> {
        let mut live: Vec<Session> = SessionId::all_in(&self.caller.home.run())
            .iter()
            .filter_map(|id| self.open(id).ok())
            .filter(Session::is_live)
            .collect();
        live.sort_by_key(|session| session.meta().started_at);
        live
    }

    /// Every session of every project, newest first. Each is read only when it is reached.
    pub fn all(&self) -> impl Iterator<Item = Session> {
        SessionId::all_in(&self.caller.home.sessions()).into_iter().rev().filter_map(|id| self.open(&id).ok())
    }

    /// The sockets that hosts have left behind by dying.
    pub fn dead_sockets(&self) -> Vec<PathBuf> {
        let sockets = files::entries(self.caller.home.run());
        let has_host = |path: &PathBuf| {
            let id = path.file_stem().and_then(|stem| SessionId::parse(stem.to_str()?));
            id.is_some_and(|id| self.open(&id).is_ok_and(|session| session.has_host_process()))
        };
        sockets
            .filter(|path| {
                socket::connect(path)
                    .is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused)
                    && !has_host(path)
            })
            .collect()
    }

    pub fn clear_dead_sockets(&self) {
        for path in self.dead_sockets() {
            let _ = fs::remove_file(path);
        }
    }

    fn claim(&self, session: &Session) {
        if let Some(claims) = &self.claims {
            claims.add(session);
        }
    }

    /// Stops the sessions that only this server is using.
    pub fn release(&self) {
        if let Some(claims) = &self.claims {
            claims.release();
        }
    }
}
