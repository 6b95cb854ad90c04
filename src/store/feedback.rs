//! When each memory was delivered, and what was said of it. Queries are not kept.

use anyhow::Result;
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Db, Id};
use crate::clock;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ValueEnum,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Shown,
    Used,
    Helpful,
    Ignored,
    Downranked,
    Harmful,
    Corrected,
}

#[derive(Clone, Debug, Serialize)]
pub struct FeedbackRow {
    pub event: Event,
    pub delivery: Option<String>,
    agent: String,
    pub at: i64,
}

impl Db<'_> {
    pub fn add_feedback(&self, memory: Id, event: Event, delivery: Option<&str>, agent: &str) -> Result<()> {
        let values = (memory.number, event.to_string(), delivery, agent, clock::now_ms());
        self.execute(
            "INSERT INTO feedback (memory, event, delivery, agent, at) VALUES (?, ?, ?, ?, ?)",
            values,
        )
        .map(drop)
    }

    /// The latest delivery that held a memory. With a name, only that delivery counts.
    pub fn last_delivery(&self, memory: Id, named: Option<&str>) -> Result<Option<String>> {
        let query = "SELECT delivery FROM feedback \
            WHERE memory = ? AND event = 'shown' AND delivery = coalesce(?, delivery) ORDER BY id DESC LIMIT 1";
        self.row(query, (memory.number, named), |row| row.get(0))
    }

    /// Oldest first.
    pub fn feedback(&self, memory: Id) -> Result<Vec<FeedbackRow>> {
        self.rows(
            "SELECT event, delivery, agent, at FROM feedback WHERE memory = ? ORDER BY id",
            [memory.number],
            |row| {
                let event = Event::from_str(row.get_ref(0)?.as_str()?, false).unwrap_or(Event::Shown);
                Ok(FeedbackRow { event, delivery: row.get(1)?, agent: row.get(2)?, at: row.get(3)? })
            },
        )
    }
}
