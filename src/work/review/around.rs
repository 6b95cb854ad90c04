//! Reads what the store knows around a conversation's traces: runs, discarded work, its plan, and other conversations.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::turns::{Reviewed, Turn};
use crate::excerpt;
use crate::memory::model::{Episode, Help, HelpKind, Run, Summary, Todo, Trace, Wording};
use crate::store::{Conversation, ConversationKey, Db, Record, Select, Seq};
use crate::work::activity::{LONGEST_TURN_MS, Owners, is_terminal};
use crate::work::undo::Discard;

/// This many runs from before a conversation, and as many from after it, can bear on its tree.
const NEARBY_RUNS: usize = 200;
/// A hook answers a reply within this time.
pub const HOOK_MS: i64 = 10_000;
const TASK_BYTES: usize = 60;

/// Another conversation that was at work in the same working tree during a turn.
#[derive(Serialize)]
pub struct Neighbour {
    name: String,
    agent: String,
    /// The task is the start of its prompt at that time.
    task: String,
}

#[derive(Default, Serialize)]
pub struct Plan {
    title: Option<String>,
    text: Option<String>,
    todos: Vec<Todo>,
}

pub struct Around {
    /// These runs are the conversation's own, also from its agent's terminals. The latest comes first.
    pub own_runs: Vec<Record<Run>>,
    /// These are all the runs in its working tree, from a while before it until a while after.
    pub runs: Vec<Record<Run>>,
    pub discards: Vec<Discard>,
    /// Each turn has one list.
    pub neighbours: Vec<Vec<Neighbour>>,
    pub plan: Plan,
    /// A hook has sent its agent back for these claims.
    pub sent_back: Vec<Record<Help>>,
}

struct Reader<'a> {
    db: &'a Db<'a>,
    reviewed: &'a Reviewed<'a>,
    rows: HashMap<ConversationKey, Conversation>,
    owners: Owners,
}

impl Around {
    /// Reads it, and keeps those of the `discards` that are the conversation's own.
    pub fn read(
        db: &Db,
        reviewed: &Reviewed,
        (from, until): (Seq, Seq),
        discards: Vec<Discard>,
    ) -> Result<Self> {
        let Conversation { project, started_at, active_at, .. } = reviewed.row;
        let owners =
            Owners::during(db, project, started_at, if until == Seq::MAX { i64::MAX } else { active_at })?;
        let mut reader = Reader { db, reviewed, rows: HashMap::new(), owners };
        let mut runs: Vec<Record<Run>> = db.select(Select::Range(project, from, until), usize::MAX)?;
        let mut own_runs = Vec::new();
        for run in &runs {
            own_runs.extend(reader.owns(run)?.then(|| run.clone()));
        }
        if let Some(last) = reviewed.turns.last().filter(|last| last.seen.is_some()) {
            runs.extend(db.select(Select::Range(project, Seq::default(), from), NEARBY_RUNS)?);
            runs.extend(db.select(Select::Since(project, last.last().position()), NEARBY_RUNS)?);
        }
        runs.retain(|run| reviewed.checkout.root == *run.body.workspace);
        runs.sort_by_key(|run| std::cmp::Reverse(run.position()));
        runs.dedup_by_key(|run| run.id);
        let during = Select::Between(project, started_at.saturating_sub(1), active_at + HOOK_MS);
        let is_sent_back = |Record { body, .. }: &Record<Help>| {
            body.kind == HelpKind::ClaimSentBack && body.session.as_ref() == Some(&reviewed.row.name)
        };
        Ok(Self {
            sent_back: db.select_where(during, usize::MAX, is_sent_back)?,
            own_runs,
            runs,
            discards: reader.own_discards(discards)?,
            neighbours: reader.neighbours()?,
            plan: reader.plan()?,
        })
    }
}

impl Reader<'_> {
    fn row(&mut self, key: ConversationKey) -> Result<Conversation> {
        if let Some(row) = self.rows.get(&key) {
            return Ok(row.clone());
        }
        Ok(self.rows.entry(key).or_insert(self.db.conversation(key)?).clone())
    }

    fn is_here(&self, row: &Conversation) -> bool {
        self.reviewed.checkout.root == *row.workspace || self.reviewed.checkout.root == *row.last_workspace
    }

    /// A command in a terminal is the conversation's if its agent has given it there during a turn, and no other
    /// conversation is more likely to have.
    fn owns<T>(&mut self, record: &Record<T>) -> Result<bool> {
        let Reviewed { row: own, turns, .. } = self.reviewed;
        let Some(row) = record.conversation.map(|key| self.row(key)).transpose()? else { return Ok(false) };
        let is_its_terminal = is_terminal(&row) && row.agent == own.agent && self.is_here(&row);
        if !is_its_terminal || !turns.iter().any(|turn| turn.holds(record.seq)) {
            return Ok(row.key == own.key);
        }
        let owners = self.owners.of(self.db, &row, record.at)?;
        Ok(owners.is_empty() || owners.contains(&own.key))
    }

    fn own_discards(&mut self, discards: Vec<Discard>) -> Result<Vec<Discard>> {
        let mut own = Vec::new();
        for discard in discards {
            let trace = discard.trace.map(|trace| self.db.get::<Trace>(trace.number)).transpose()?.flatten();
            if let Some(trace) = trace
                && self.owns(&trace)?
            {
                own.push(discard);
            }
        }
        Ok(own)
    }

    /// Only a snapshot can hold another's edits, so a turn without one has no neighbours.
    fn neighbours(&mut self) -> Result<Vec<Vec<Neighbour>>> {
        let Reviewed { row: own, turns, .. } = self.reviewed;
        let until = turns.iter().filter(|turn| turn.seen.is_some()).map(Turn::ended_at).max().unwrap_or(0);
        let during = Select::Between(own.project, own.started_at.saturating_sub(LONGEST_TURN_MS), until);
        let has_worked = |other: &Record<Episode>| {
            other.conversation != Some(own.key)
                && other.body.commands.len() + other.body.files_modified.len() > 0
        };
        let mut lists: Vec<Vec<Neighbour>> = turns.iter().map(|_| Vec::new()).collect();
        for other in self.db.select_where(during, usize::MAX, has_worked)? {
            let row = other.conversation.map(|key| self.row(key)).transpose()?;
            let Some(row) = row.filter(|row| !is_terminal(row) && self.is_here(row)) else { continue };
            let end = other.body.ended_at.unwrap_or(row.active_at);
            for (turn, list) in turns.iter().zip(&mut lists).filter(|(turn, _)| turn.seen.is_some()) {
                let is_new = list.iter().all(|known| known.name != row.name);
                if other.at < turn.ended_at() && turn.first().at < end && is_new {
                    let task = excerpt::line(Wording::request(&other.body.task), TASK_BYTES);
                    list.push(Neighbour { name: row.name.clone(), agent: row.agent.clone(), task });
                }
            }
        }
        Ok(lists)
    }

    fn plan(&self) -> Result<Plan> {
        let summary: Option<Record<Summary>> = self.db.newest(Select::Conversation(self.reviewed.row.key))?;
        let Some(agenda) = summary.map(|summary| summary.body.agenda) else { return Ok(Plan::default()) };
        let trace =
            agenda.plan.as_ref().map(|plan| self.db.get::<Trace>(plan.trace.number)).transpose()?.flatten();
        let text = trace.and_then(|Record { body, .. }| {
            body.planning.as_ref().and_then(|planning| planning.plan().cloned()).or(body.user_prompt)
        });
        Ok(Plan { title: agenda.plan.map(|plan| plan.title), text, todos: agenda.todos })
    }
}
