//! Listing sessions.

use std::cell::LazyCell;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::excerpt;
use crate::period::Period;
use crate::recording::{Conclusion, Exit, SessionId};
use crate::session::{Ports, Session, Status};
use crate::tools::report::BODY_BYTES;
use crate::tools::status_line::StatusLine;
use crate::tools::{State, Toolbox};
use crate::work::endings;

/// How many finished sessions a list shows.
const FINISHED_HERE: usize = 10;
const FINISHED_ANYWHERE: usize = 60;
/// How many of the newest sessions are read to find them.
const SEARCHED: usize = 300;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListArgs {
    /// Other projects and older sessions too
    #[serde(default)]
    pub all: bool,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub sessions: Vec<Listed>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub session: String,
    pub id: SessionId,
    pub state: State,
    pub exit: Option<i32>,
    pub signal: Option<String>,
    /// A session that is running has no ending.
    pub ending: Option<Conclusion>,
    /// This many of its commands have failed. Only a list of sessions counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<usize>,
    pub command: String,
    pub running: Option<String>,
    pid: Option<u32>,
    /// Its processes listen on these TCP ports. Only a list of sessions looks for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<u16>,
    cols: u16,
    rows: u16,
    cwd: PathBuf,
    /// The working tree of whoever started it, to which its name belongs.
    pub worktree: PathBuf,
    is_here: bool,
    pub agent: String,
    pub started_at: i64,
    notes: Vec<String>,
}

impl Toolbox {
    /// Live sessions, then the latest finished ones.
    pub fn list(&self, args: ListArgs) -> Listing {
        let wanted = |session: &Session| args.all || self.sessions.is_ours(session);
        let mut sessions: Vec<Session> = self.sessions.live().into_iter().filter(wanted).collect();
        let finished = self
            .sessions
            .all()
            .take(SEARCHED)
            .filter(|old| wanted(old) && sessions.iter().all(|live| live.meta().id != old.meta().id));
        let finished: Vec<Session> =
            finished.take(if args.all { FINISHED_ANYWHERE } else { FINISHED_HERE }).collect();
        sessions.extend(finished);
        let ports = LazyCell::new(Ports::now);
        Listing {
            sessions: sessions.iter().filter_map(|session| Listed::with_ports(session, &ports)).collect(),
        }
    }

    /// Those that started then, live or not, the newest first.
    pub fn sessions_during(&self, all: bool, period: Period, most: usize) -> Vec<Listed> {
        let wanted = |session: &Session| {
            period.holds(session.meta().started_at) && (all || self.sessions.is_ours(session))
        };
        let ports = LazyCell::new(Ports::now);
        let listed = |session: Session| Listed::with_ports(&session, &ports);
        self.sessions.all().filter(wanted).filter_map(listed).take(most).collect()
    }
}

impl Listed {
    pub fn of(session: &Session) -> Option<Self> {
        Some(Self::with(session, session.status_for_listing().ok()?))
    }

    fn with_ports(session: &Session, ports: &LazyCell<Ports, impl FnOnce() -> Ports>) -> Option<Self> {
        // A program that has exited may have left a server running.
        let ports = if session.is_live() { ports.of(session) } else { Vec::new() };
        let failed = Some(session.recording.failures(&endings::commands(session))).filter(|count| *count > 0);
        Some(Self { ports, failed, ..Self::of(session)? })
    }

    /// Gives its ports with commas between them, if it has any.
    pub fn ports(&self) -> Option<String> {
        let ports: Vec<String> = self.ports.iter().map(u16::to_string).collect();
        (!ports.is_empty()).then(|| excerpt::line(&ports.join(","), 120))
    }

    pub(super) fn with(session: &Session, status: Status) -> Self {
        let meta = session.meta();
        Self {
            session: meta.name.clone(),
            id: meta.id.clone(),
            state: State::of(&status),
            exit: status.exit.as_ref().and_then(Exit::code),
            signal: status.exit.as_ref().and_then(Exit::signal),
            ending: endings::conclusion(session, &status),
            failed: None,
            command: excerpt::line(&session.redact(&meta.command), 80),
            running: status.running.map(|command| excerpt::line(&session.redact(&command.text), 80)),
            pid: status.pid,
            ports: Vec::new(),
            cols: status.size.cols,
            rows: status.size.rows,
            cwd: status.cwd,
            worktree: meta.project.clone(),
            is_here: session.is_here(),
            agent: meta.agent.clone(),
            started_at: meta.started_at,
            notes: status.notes,
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let live = self.sessions.iter().filter(|session| session.state == State::Running).count();
        write!(f, "{}", StatusLine::default().with("sessions", self.sessions.len()).with("running", live))?;
        let mut used = 0;
        for (index, listed) in self.sessions.iter().enumerate() {
            let line = StatusLine::default()
                .with("session", &listed.session)
                .with("state", listed.state)
                .maybe("exit", listed.exit)
                .maybe("signal", listed.signal.as_ref())
                .maybe("ending", listed.ending.as_ref().filter(|ending| ending.corrects_exit))
                .maybe("failed", listed.failed)
                .with("id", &listed.id)
                .maybe("pid", listed.pid)
                .maybe("ports", listed.ports())
                .with("agent", &listed.agent)
                .maybe("worktree", (!listed.is_here).then(|| listed.worktree.display()))
                .maybe("cwd", (listed.state == State::Running).then(|| listed.cwd.display()))
                .with("command", &listed.command)
                .maybe("running", listed.running.as_ref())
                .maybe("note", listed.notes.first())
                .to_string();

            used += line.len() + 1;
            if used > BODY_BYTES {
                return write!(
                    f,
                    "\n[{} more left out; `termkeep list` shows them]",
                    self.sessions.len() - index
                );
            }
            write!(f, "\n{line}")?;
        }
        Ok(())
    }
}
