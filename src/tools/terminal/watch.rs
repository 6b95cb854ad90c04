//! Sessions as a person watches them: how each stands, and what it is waiting for.

use std::cell::LazyCell;
use std::collections::HashMap;

use serde::Serialize;

use crate::memory::Request;
use crate::recording::SessionId;
use crate::session::{Ports, Question, Session, Status};
use crate::tools::{Listed, Page, Span, Toolbox};
use crate::work::endings;

#[derive(Serialize)]
pub struct Watched {
    #[serde(flatten)]
    listed: Listed,
    is_ours: bool,
    /// It has no command running, and waits for the next.
    is_idle: bool,
    question: Option<Question>,
}

#[derive(Serialize)]
pub struct Recorded {
    about: Watched,
    commands: usize,
    failed: usize,
    last_command: Option<String>,
    duration: Option<i64>,
}

impl Toolbox {
    pub fn watched(&self, session: &Session, status: Status) -> Watched {
        Watched {
            is_ours: self.sessions.is_ours(session),
            is_idle: session.runs(&status).is_none(),
            question: status.exit.is_none().then(|| session.question()).flatten(),
            listed: Listed::with(session, status),
        }
    }

    /// The live sessions of every project, oldest first.
    pub fn terminals(&self) -> Vec<Watched> {
        self.sessions
            .live()
            .iter()
            .filter_map(|session| Some(self.watched(session, session.status_for_listing().ok()?)))
            .collect()
    }

    /// Gives the TCP ports on which each live session's processes listen.
    pub fn ports(&self) -> HashMap<SessionId, Vec<u16>> {
        let ports = LazyCell::new(Ports::now);
        self.sessions.live().iter().map(|session| (session.meta().id.clone(), ports.of(session))).collect()
    }

    /// Lists this project's recordings that `request` finds by their names or commands, the newest first.
    pub fn recordings(&self, request: &Request, span: Span) -> Page<Recorded> {
        let text_of = |session: &Session| {
            let commands = session.recording.commands().into_iter().map(|command| command.text);
            let texts = [session.name().into(), session.meta().command.clone()].into_iter().chain(commands);
            session.redact(&texts.collect::<Vec<String>>().join("\n"))
        };
        let is_wanted = |session: &Session| {
            let meta = session.meta();
            self.sessions.is_ours(session) && request.finds(meta.started_at, &meta.agent, || text_of(session))
        };

        let mut sessions: Vec<Session> = self.sessions.all().filter(is_wanted).collect();
        sessions.sort_by_key(|session| std::cmp::Reverse(session.meta().started_at));
        let Page { items, total } = span.of(sessions);
        Page { items: items.iter().filter_map(|session| self.recorded(session)).collect(), total }
    }

    fn recorded(&self, session: &Session) -> Option<Recorded> {
        let (meta, commands) = (session.meta(), endings::commands(session));
        Some(Recorded {
            about: self.watched(session, session.status_for_listing().ok()?),
            commands: commands.len(),
            failed: session.recording.failures(&commands),
            last_command: commands.last().map(|last| crate::excerpt::line(&session.redact(&last.text), 200)),
            duration: meta.end.as_ref().map(|end| end.at - meta.started_at),
        })
    }
}
