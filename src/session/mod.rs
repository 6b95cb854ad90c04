//! Live terminals. Each has a host process of its own; servers and CLI calls are its clients.

mod cancel;
mod handle;
pub mod host;
mod launch;
mod pattern;
mod protocol;
pub mod shell;
mod socket;
mod window;

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use cancel::Cancel;
pub use handle::Session;
pub use launch::{HOST_COMMAND, Name, NameTaken, Program, Start};
use parking_lot::Mutex;
pub use pattern::regex;
pub use protocol::{Call, Input, Mirror, Outcome, Reason, Typing, Wait};

use crate::backend::Backends;
use crate::caller::Caller;
use crate::recording::{Meta, Recording, SessionId, ShellKind};
use crate::{digest, files};

pub struct Sessions {
    caller: Arc<Caller>,
    backends: Arc<Backends>,
    /// Where new recordings go, if not in the home.
    root: Option<PathBuf>,
    /// A server holds a connection to each session that it has used. A CLI call holds none.
    claims: Option<Mutex<HashMap<SessionId, UnixStream>>>,
}

impl Sessions {
    /// For a short-lived client. What it starts lives until it is stopped.
    pub fn new(caller: Arc<Caller>) -> Self {
        Self { backends: Backends::new(&caller.home).into(), caller, root: None, claims: None }
    }

    /// For a server. What it starts ends with it, unless kept or taken over.
    pub fn claiming(caller: Arc<Caller>, root: Option<PathBuf>) -> Self {
        Self { root: root.map(|root| caller.path(root)), claims: Some(Mutex::default()), ..Self::new(caller) }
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

    fn name_link(&self, key: &str, name: &str) -> PathBuf {
        self.caller.home.names().join(digest::of([key, name]))
    }

    /// The session that last had this name in this project.
    fn named(&self, name: &str) -> Option<Session> {
        let id = |key: &String| SessionId::parse(fs::read_link(self.name_link(key, name)).ok()?.to_str()?);
        let ids = self.caller.project.keys().iter().filter_map(id).collect::<std::collections::BTreeSet<_>>();
        ids.iter().filter_map(|id| self.open(id).ok()).max_by_key(|session| session.meta().started_at)
    }

    fn register(&self, meta: &Meta) -> Result<()> {
        for key in &meta.scope {
            let (link, draft) = (self.name_link(key, &meta.name), self.caller.home.names().join(&meta.id));
            std::os::unix::fs::symlink(meta.id.as_str(), &draft)
                .and_then(|()| fs::rename(draft, link))
                .context("cannot store the session's name")?;
        }
        Ok(())
    }

    /// Lets a session that was recorded elsewhere go by its name, unless a newer one does.
    pub fn offer_name(&self, meta: &Meta) -> Result<()> {
        crate::files::create_private_dir(&self.caller.home.names())?;
        let newer = |key: &String| {
            fs::read_link(self.name_link(key, &meta.name)).is_ok_and(|id| *id.as_os_str() > *meta.id.as_str())
        };
        if meta.scope.iter().any(newer) { Ok(()) } else { self.register(meta) }
    }

    /// By name in this project, or by id in any.
    pub fn lookup(&self, reference: &str) -> Option<Session> {
        let reference = reference.trim();
        let session = self.named(reference).or_else(|| self.open(&SessionId::parse(reference)?).ok())?;
        self.claim(&session);
        Some(session)
    }

    pub fn find(&self, reference: &str) -> Result<Session> {
        self.lookup(reference)
            .ok_or_else(|| anyhow!("session not found: {reference:?}. {}", self.live_names()))
    }

    /// For an error about an unknown session.
    pub fn live_names(&self) -> String {
        let names: Vec<String> = self
            .live()
            .iter()
            .filter(|session| self.is_ours(session))
            .map(|session| session.name().into())
            .collect();
        if names.is_empty() {
            "No session is live in this project".into()
        } else {
            format!("Live sessions: {}", names.join(", "))
        }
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
        sockets
            .filter(|path| {
                socket::connect(path)
                    .is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused)
            })
            .collect()
    }

    pub fn clear_dead_sockets(&self) {
        for path in self.dead_sockets() {
            let _ = fs::remove_file(path);
        }
    }

    fn claim(&self, session: &Session) {
        let Some(mut claims) = self.claims.as_ref().map(|claims| claims.lock()) else {
            return;
        };
        if !claims.contains_key(&session.meta().id)
            && let Some(stream) = session.connect()
            && handle::send(&stream, protocol::Request::Claim).and(stream.set_nonblocking(true)).is_ok()
        {
            // A host says nothing on a claim, so anything but "would block" means that it has left.
            claims.retain(|_, stream| {
                stream.read(&mut [0]).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
            });
            claims.insert(session.meta().id.clone(), stream);
        }
    }

    /// Gives up every claim, and waits for the sessions that this ends.
    pub fn release(&self) {
        let Some(claims) = &self.claims else { return };
        let mut claims = claims.lock();
        claims.retain(|_, stream| {
            stream.set_nonblocking(false).and(handle::send(stream, protocol::Request::Release)).is_ok()
        });
        for (_, mut stream) in claims.drain() {
            let _ = stream
                .set_read_timeout(Some(Duration::from_secs(4)))
                .and(stream.read_to_end(&mut Vec::new()));
        }
    }

    /// The live shell of that name, started in `cwd` if there is none. Says whether it is new.
    pub fn shell(&self, name: &str, cwd: Option<&Path>) -> Result<(Session, bool)> {
        let running =
            || self.lookup(name).filter(|session| session.status().is_ok_and(|status| status.exit.is_none()));
        if let Some(session) = running() {
            return Ok((session, false));
        }
        match self
            .start(Start { cwd: cwd.map(Into::into), ..Start::new(Name::Exact(name.into()), Program::Shell) })
        {
            Err(error) if error.is::<NameTaken>() => Ok((running().ok_or(error)?, false)),
            started => Ok((started?, true)),
        }
    }

    /// Runs a command in a shell with prompt marks, in `cwd` if one is given.
    pub fn run(
        &self,
        session: &Session,
        command: &str,
        cwd: Option<&Path>,
        timeout_ms: u64,
        cancel: &Cancel,
    ) -> Result<Outcome> {
        let command = command.replace("\r\n", "\n");
        ensure!(!command.trim().is_empty(), "command is required");
        ensure!(!command.contains('\0'), "a command cannot hold a NUL character");
        match session.meta().shell {
            None => bail!(
                "session {:?} runs `{}`, not bash, zsh or fish with prompt marks. Type into it with send, or run the command in another session",
                session.name(),
                crate::excerpt::line(&session.meta().command, 80)
            ),
            Some(ShellKind::Fish) => shell::check_fish_syntax(
                session.meta().argv.first().map_or("fish", String::as_str),
                &command,
            )?,
            Some(_) => {}
        }
        let enter = |command: &str| {
            let wait = Wait { done: true, timeout_ms, ..Wait::default() };
            session.call(Call { input: Some(Input::Command(command.into())), wait, raw: false }, cancel)
        };
        if cwd.is_some() {
            let dir = self.directory(cwd)?;
            if session.status()?.cwd != dir {
                let moved = enter(&format!("cd {}", shell::quote(&dir.to_string_lossy())))?;
                ensure!(
                    moved.finished.is_some_and(|cd| cd.status() == Some(0)),
                    "the shell could not change to {}",
                    dir.display()
                );
            }
        }
        enter(command.trim_matches('\n')).map_err(|error| match session.view(false) {
            Ok(last) if last.status.exit.is_some() && session.recording.commands().is_empty() => {
                anyhow!(
                    "the shell ended before its first prompt; check its rc file. Its screen:\n{}",
                    last.screen.text()
                )
            }
            _ => error,
        })
    }

    /// Starts the default shell and runs a command in it, and leaves no trace of either.
    pub fn try_prompt_marks(&self) -> Result<()> {
        let session = self.start(Start::new(Name::Like("doctor".into()), Program::Shell))?;
        let _ = fs::remove_file(self.caller.home.pending().join(&session.meta().id));
        let outcome = self.run(&session, "sh -c 'exit 7'", None, 10_000, &Cancel::default());
        session.stop()?;
        fs::remove_dir_all(&session.recording.dir)?;
        ensure!(
            outcome?.finished.is_some_and(|command| command.status() == Some(7)),
            "it did not report a command's exit code"
        );
        Ok(())
    }
}
