//! The order of records. It comes from a counter, since a clock can be set back.
//!
//! The counter never falls, and jumps ahead to the time in milliseconds whenever that is greater. So while the clock is
//! right a record's number is about its time, and older history finds room between the numbers that were handed out.

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use super::{ConversationKey, Db, ProjectId};
use crate::clock;

/// A sequence number says what came later. Only ages and dates are held against a record's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seq(pub(super) i64);

impl Seq {
    pub const MAX: Self = Self(i64::MAX);

    /// Gives the number of something that an older version has stored with only a time.
    pub fn of_stored_time(at: i64) -> Self {
        Self(at)
    }
}

/// The timing of an event decides how it finds its place in the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// The event was handed over as it happened. It comes after all that is stored, whatever its time.
    Live,
    /// The event has waited to be collected. It counts as live, unless a trace of a later time was stored meanwhile.
    Delayed,
    /// The event is history. It goes by its own time, which is never later than now.
    #[default]
    Dated,
}

/// A place says where and when a record belongs.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub project: ProjectId,
    pub conversation: Option<ConversationKey>,
    pub at: i64,
    pub seq: Seq,
}

/// A position also tells apart the records that share a sequence number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub(super) seq: Seq,
    pub(super) row: i64,
}

impl Position {
    pub const END: Self = Self { seq: Seq::MAX, row: i64::MAX };
}

impl Db<'_> {
    /// Hands out the place of something that happens in this write.
    pub fn place_now(&self, project: ProjectId) -> Result<Place> {
        self.place(project, clock::now_ms(), Timing::Live)
    }

    /// Hands out the place of an event that has happened `at` that time. It is in no conversation.
    pub fn place(&self, project: ProjectId, at: i64, timing: Timing) -> Result<Place> {
        let is_last = timing == Timing::Live
            || (timing == Timing::Delayed && self.next_in_time(project, at)?.is_none());
        let at = if is_last { at.max(0) } else { at.min(clock::now_ms()) };
        let last = self.counter("seq")?;
        let seq = if is_last { Seq(at.max(last.saturating_add(1))) } else { self.seq_at(project, at)? };
        self.set_counter("seq", seq.0.max(last))?;
        Ok(Place { project, conversation: None, at, seq })
    }

    /// Finds where a time falls in the order: after the trace before it, and before the trace after it. Where a clock
    /// that was set back makes those disagree, the earlier place wins.
    pub fn seq_at(&self, project: ProjectId, at: i64) -> Result<Seq> {
        let query = "SELECT seq FROM records WHERE project = ? AND kind = 'trace' AND at <= ? \
            ORDER BY at DESC, row DESC LIMIT 1";
        let before: Option<Seq> = self.row(query, (project, at), |row| row.get(0))?;
        let Some(before) = before.filter(|before| before.0 > at) else { return Ok(Seq(at)) };
        Ok(self
            .next_in_time(project, at)?
            .filter(|next| *next < before)
            .map_or(before, |next| Seq(next.0 - 1)))
    }

    /// Finds the first trace after that time, unless the clock has yet to reach it.
    fn next_in_time(&self, project: ProjectId, at: i64) -> Result<Option<Seq>> {
        let query = "SELECT seq FROM records WHERE project = ? AND kind = 'trace' AND at > ? AND at <= ? \
            ORDER BY at, row LIMIT 1";
        self.row(query, (project, at, clock::now_ms()), |row| row.get(0))
    }
}

impl ToSql for Seq {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

impl FromSql for Seq {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
