//! Finds the conversation that has given a command to a terminal. A terminal knows only the name of its agent.

use anyhow::Result;

use crate::memory::model::{Episode, Trace};
use crate::recording::SessionId;
use crate::store::{Conversation, ConversationKey, Db, ProjectId, Record, Select};

/// No turn of a conversation is taken to last longer.
pub const LONGEST_TURN_MS: i64 = 12 * 3_600_000;
/// A turn with no reply is taken to go on for this long after the last that was heard of it.
pub const SILENCE_MS: i64 = 3_600_000;

/// The owners are the turns that may have given commands during a stretch of time.
pub struct Owners(Vec<Record<Episode>>);

impl Owners {
    pub fn during(db: &Db, project: ProjectId, since: i64, until: i64) -> Result<Self> {
        let during = Select::Between(project, since.saturating_sub(LONGEST_TURN_MS), until);
        db.select(during, usize::MAX).map(Self)
    }

    /// Gives the conversations that may have given a command to `terminal` at that time.
    ///
    /// No hook tells of an interrupt, so a turn may look open long after it has stopped. The turns that went on after
    /// the command therefore come first. Without any, the command belongs to the turn that was heard of last.
    pub fn of(&self, db: &Db, terminal: &Conversation, at: i64) -> Result<Vec<ConversationKey>> {
        let mut heard = Vec::new();
        for turn in
            self.0.iter().filter(|turn| turn.at <= at && turn.body.ended_at.is_none_or(|end| at <= end))
        {
            let Some(row) = turn.conversation.map(|key| db.conversation(key)).transpose()? else { continue };
            if !may_own(&row, terminal, at) {
                continue;
            }
            let heard_at = last_heard(db, turn)?;
            if turn.body.ended_at.is_some() || at <= heard_at.saturating_add(SILENCE_MS) {
                heard.push((row.key, heard_at.min(at)));
            }
        }

        let latest = heard.iter().map(|(_, at)| *at).max();
        let mut owners = Vec::new();
        for (key, at) in heard {
            if Some(at) == latest && !owners.contains(&key) {
                owners.push(key);
            }
        }
        Ok(owners)
    }
}

/// Gives the time at which a turn was last at work. Closing or resuming its conversation is no work.
fn last_heard(db: &Db, turn: &Record<Episode>) -> Result<i64> {
    for id in turn.body.traces.iter().rev() {
        if let Some(trace) = db.get::<Trace>(id.number)?
            && trace.body.event_type.is_of_turn()
        {
            return Ok(trace.at);
        }
    }
    Ok(turn.at)
}

/// Says whether the row holds a terminal's commands, and not an agent's conversation.
pub fn is_terminal(row: &Conversation) -> bool {
    SessionId::parse(&row.name).is_some()
}

fn may_own(row: &Conversation, terminal: &Conversation, at: i64) -> bool {
    !is_terminal(row)
        && row.agent == terminal.agent
        && [&row.workspace, &row.last_workspace].contains(&&terminal.workspace)
        && row.ended_at.is_none_or(|end| at <= end)
}
