//! The conversation that a trace is shown under.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::memory::model::{Episode, Summary, Trace};
use crate::recording::SessionId;
use crate::session::Sessions;
use crate::store::{Conversation, ConversationKey, Db, ProjectId, Record, Select};

/// No turn of a conversation is taken to last longer.
const LONGEST_TURN_MS: i64 = 12 * 3_600_000;
/// A turn with no reply is taken to go on for this long after the last that was heard of it.
const SILENCE_MS: i64 = 3_600_000;

/// An agent's conversation, or a terminal that belongs to none.
#[derive(Serialize)]
pub struct ConversationCard {
    #[serde(skip)]
    row: Conversation,
    name: String,
    agent: String,
    worktree: String,
    /// Its first prompt.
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
    turns: Vec<Record<Episode>>,
}

impl<'a> Conversations<'a> {
    /// `traces` are the newest first.
    pub fn around(
        db: &Db,
        sessions: &'a Sessions,
        project: ProjectId,
        traces: &[Record<Trace>],
    ) -> Result<Self> {
        let span = traces.last().zip(traces.first());
        let during = span.map(|(oldest, newest)| {
            Select::Between(project, oldest.at.saturating_sub(LONGEST_TURN_MS), newest.at)
        });
        let turns = during.map_or(Ok(Vec::new()), |during| db.select(during, usize::MAX))?;
        Ok(Self { sessions, known: Vec::new(), turns })
    }

    /// A command of a terminal goes under the conversation whose turn it fell in, if only one of its agent had one.
    pub fn place(&mut self, db: &Db, trace: &Record<Trace>) -> Result<Placement> {
        let own = self.index_of(db, trace.conversation.context("a trace has no session")?)?;
        let mut owners = Vec::new();
        if self.known[own].terminal.is_some() {
            for (key, has_ended) in self.turns_at(trace.at) {
                let other = self.index_of(db, key)?;
                if self.known[other].may_own(&self.known[own], trace.at, has_ended)
                    && !owners.contains(&other)
                {
                    owners.push(other);
                }
            }
        }

        let shown = if let [only] = owners[..] { only } else { own };
        let recording = trace.body.run.as_ref().and_then(|run| run.recording.as_ref());
        Ok(Placement {
            conversation: self.known[shown].name.clone(),
            terminal: self.known[own].terminal.clone(),
            has_recording: recording.is_some_and(|moment| self.sessions.open(&moment.session).is_ok()),
        })
    }

    /// The sessions that were in a turn then, and whether that has ended since.
    fn turns_at(&self, at: i64) -> Vec<(ConversationKey, bool)> {
        let holds = |turn: &&Record<Episode>| turn.at <= at && turn.body.ended_at.is_none_or(|end| at <= end);
        self.turns
            .iter()
            .filter(holds)
            .filter_map(|turn| Some((turn.conversation?, turn.body.ended_at.is_some())))
            .collect()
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

impl ConversationCard {
    fn may_own(&self, terminal: &Self, at: i64, has_turn_ended: bool) -> bool {
        self.terminal.is_none()
            && (&self.agent, &self.worktree) == (&terminal.agent, &terminal.worktree)
            && self.row.ended_at.is_none_or(|end| at <= end)
            && (has_turn_ended || at <= self.row.active_at.saturating_add(SILENCE_MS))
    }
}
