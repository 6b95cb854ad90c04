//! The conversation that a trace is shown under.

use anyhow::{Context, Result};
use serde::Serialize;

use super::Owners;
use crate::memory::model::{Summary, Trace};
use crate::recording::SessionId;
use crate::session::Sessions;
use crate::store::{Conversation, ConversationKey, Db, ProjectId, Record, Select, Seq};

/// An agent's conversation, or a terminal that belongs to none.
#[derive(Serialize)]
pub struct ConversationCard {
    #[serde(skip)]
    row: Conversation,
    name: String,
    agent: String,
    worktree: String,
    /// The revision grows with each of the conversation's traces.
    revision: Seq,
    /// The title is the first prompt.
    title: Option<String>,
    /// The name of the terminal that it is.
    terminal: Option<String>,
}

/// A placement says under which conversation a trace is shown, and where it ran.
pub struct Placement {
    pub conversation: String,
    /// The name of the terminal that it ran in.
    pub terminal: Option<String>,
    pub has_recording: bool,
}

pub struct Conversations<'a> {
    sessions: &'a Sessions,
    known: Vec<ConversationCard>,
    owners: Owners,
}

impl<'a> Conversations<'a> {
    /// `traces` are the newest first.
    pub fn around(
        db: &Db,
        sessions: &'a Sessions,
        project: ProjectId,
        traces: &[Record<Trace>],
    ) -> Result<Self> {
        let [since, until] = [traces.last(), traces.first()].map(|end| end.map_or(0, |trace| trace.at));
        Ok(Self { sessions, known: Vec::new(), owners: Owners::during(db, project, since, until)? })
    }

    /// A command of a terminal goes under a conversation if no other may have given it.
    pub fn place(&mut self, db: &Db, trace: &Record<Trace>) -> Result<Placement> {
        let own = self.index_of(db, trace.conversation.context("a trace has no session")?)?;
        let owners = match self.known[own].terminal {
            Some(_) => self.owners.of(db, &self.known[own].row, trace.at)?,
            None => Vec::new(),
        };
        let shown = if let [only] = owners[..] { self.index_of(db, only)? } else { own };
        let recording = trace.body.run.as_ref().and_then(|run| run.recording.as_ref());
        Ok(Placement {
            conversation: self.known[shown].name.clone(),
            terminal: self.known[own].terminal.clone(),
            has_recording: recording.is_some_and(|moment| self.sessions.open(&moment.session).is_ok()),
        })
    }

    fn index_of(&mut self, db: &Db, key: ConversationKey) -> Result<usize> {
        if let Some(index) = self.known.iter().position(|known| known.row.key == key) {
            return Ok(index);
        }
        let row = db.conversation(key)?;
        let summary: Option<Record<Summary>> = db.newest(Select::Conversation(key))?;
        let name_of =
            |id: SessionId| self.sessions.open(&id).map_or(id.to_string(), |open| open.redact(open.name()));
        self.known.push(ConversationCard {
            name: row.name.clone(),
            agent: row.agent.clone(),
            worktree: row.workspace.clone(),
            revision: row.seq,
            title: summary.and_then(|summary| summary.body.asked.into_iter().next()),
            terminal: SessionId::parse(&row.name).map(name_of),
            row,
        });
        Ok(self.known.len() - 1)
    }

    pub fn into_list(self) -> Vec<ConversationCard> {
        self.known
    }
}
