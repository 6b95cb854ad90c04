//! What the agents did in a project, the latest first and a page at a time.

mod conversation;
mod event;
mod owners;
mod totals;

use anyhow::Result;
use conversation::{ConversationCard, Conversations};
use event::Event;
pub use owners::is_terminal;
pub(super) use owners::{LONGEST_TURN_MS, Owners, SILENCE_MS};
use serde::{Deserialize, Serialize};

use super::Work;
use crate::memory::model::{Observation, Trace};
use crate::memory::{Failure, Request};
use crate::period::Period;
use crate::store::{Db, Id, Position, ProjectId, Record, Select, Seq};
use crate::verdict::{self, Verdict};

const PAGE: usize = 200;
/// How many traces are read for one page, however few of them are wanted.
const SEARCHED: usize = 25 * PAGE;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    #[default]
    All,
    Failed,
    Checks,
    Talk,
    Files,
}

pub struct ActivityFilter<'a> {
    pub request: Request,
    pub agent: Option<&'a str>,
    pub showing: Showing,
    pub period: Period,
}

#[derive(Serialize)]
pub struct Activity {
    events: Vec<Event>,
    conversations: Vec<ConversationCard>,
    /// Where older ones go on.
    next: Option<Position>,
}

/// A check whose last run has failed.
#[derive(Serialize)]
pub struct Failing {
    trace: Id,
    at: i64,
    command: String,
    cause: Vec<String>,
    branch: Option<String>,
    worktree: String,
}

impl ActivityFilter<'_> {
    fn admits(&self, record: &Record<Trace>) -> bool {
        let trace = &record.body;
        let is_shown = match self.showing {
            Showing::All => true,
            Showing::Failed => {
                trace.cut_off.is_some() || trace.reading().is_some_and(|read| read.outcome == Verdict::Failed)
            }
            Showing::Checks => trace.reading().is_some_and(|read| read.is_check),
            Showing::Talk => trace.event_type.is_spoken(),
            Showing::Files => !trace.files_modified.is_empty(),
        };
        is_shown
            && event::is_worth_telling(trace)
            && self.agent.is_none_or(|agent| agent == trace.agent)
            && self.is_asked_for(record)
    }

    fn is_asked_for(&self, Record { id, at, body: trace, .. }: &Record<Trace>) -> bool {
        // A failure is also found by the word that it is labelled with, and by the errors that a pipe has dropped.
        let text = || {
            let mut parts = vec![trace.text(), trace.files_modified.join("\n")];
            if let Some(failure) = trace.reading().filter(|read| read.outcome == Verdict::Failed) {
                parts.extend(["failed".into(), failure.gist.join("\n")]);
                parts.extend(failure.diagnostics.iter().map(ToString::to_string));
            }
            parts.join("\n")
        };
        self.request.id.map_or_else(|| self.request.finds(*at, &trace.agent, text), |named| named == *id)
    }
}

impl Work<'_> {
    /// Gives a page of events, from the newest on or from `before`, where an earlier page has ended. A page that is
    /// read again goes on to its former end, `after`, so that the pages behind it still follow it.
    pub fn activity(
        &self,
        filter: &ActivityFilter,
        before: Option<Position>,
        after: Option<Position>,
    ) -> Result<Activity> {
        let project = self.memory.project()?;
        self.memory.store.read(|db| {
            let (traces, next) = match filter.request.id {
                Some(id) => (Vec::from_iter(named_trace(db, project, filter, id)?), None),
                None => wanted_traces(db, project, filter, before.unwrap_or(Position::END), after)?,
            };
            let oldest = traces.last().map_or(Seq::MAX, |trace| trace.seq);

            let since = Select::Range(project, oldest, Seq::MAX);
            let passes = db.select_where(since, usize::MAX, |seen: &Record<Observation>| {
                seen.body.finding.follows_failure()
            })?;
            let failures =
                db.select_where(since, usize::MAX, |open: &Record<Failure>| open.body.is_current())?;
            let mut conversations = Conversations::around(db, self.sessions, project, &traces)?;

            let mut events = Vec::new();
            for trace in &traces {
                events.extend(Event::of(trace, conversations.place(db, trace)?, &passes, &failures));
            }
            Ok(Activity { events, conversations: conversations.into_list(), next })
        })
    }

    /// The latest first.
    pub fn failing_checks(&self) -> Result<Vec<Failing>> {
        let is_wanted = |failure: &Failure| failure.is_current() && failure.line().checks().next().is_some();
        let failures = self.memory.newest(self.memory.project()?, usize::MAX, is_wanted)?;
        self.memory.store.read(|db| {
            let failing = |Record { at, body, .. }: Record<Failure>| {
                let trace = db.get::<Trace>(body.trace.number)?;
                let is_lost = trace.is_some_and(|trace| trace.body.cause().is_lost);
                Ok(Failing {
                    trace: body.trace,
                    at,
                    command: crate::excerpt::line(&body.name(), 300),
                    cause: if is_lost { Vec::new() } else { verdict::without_routine(&body.error) },
                    branch: body.head.branch,
                    worktree: body.workspace,
                })
            };
            failures.into_iter().map(failing).collect()
        })
    }
}

fn named_trace(
    db: &Db,
    project: ProjectId,
    filter: &ActivityFilter,
    id: Id,
) -> Result<Option<Record<Trace>>> {
    let is_wanted = |trace: &Record<Trace>| {
        trace.project == project && filter.period.holds(trace.at) && filter.admits(trace)
    };
    Ok(db.get(id.number)?.filter(is_wanted))
}

fn wanted_traces(
    db: &Db,
    project: ProjectId,
    filter: &ActivityFilter,
    mut before: Position,
    after: Option<Position>,
) -> Result<(Vec<Record<Trace>>, Option<Position>)> {
    let mut wanted = Vec::new();
    // A page that is read again may have grown.
    for _ in 0..SEARCHED / PAGE * if after.is_some() { 2 } else { 1 } {
        let batch: Vec<Record<Trace>> = db.select(Select::Before(project, filter.period, before), PAGE)?;
        let is_last = batch.len() < PAGE;
        for trace in batch {
            if after.map_or(wanted.len() == PAGE, |end| trace.position() < end) {
                return Ok((wanted, after.or(Some(before))));
            }
            before = trace.position();
            wanted.extend(filter.admits(&trace).then_some(trace));
        }
        if is_last {
            return Ok((wanted, None));
        }
    }
    Ok((wanted, Some(before)))
}
