//! Why a memory is there: what it rests on, when it was delivered, and what followed.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::memory::model::{Finding, Memo, Observation};
use crate::memory::search::Focus;
use crate::memory::{Entry, Item, Memory};
use crate::store::{Db, Event, FeedbackRow, Id, Kind, Record, Select};

/// How long after a delivery a check still counts as having followed it.
const AFTERMATH_MS: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Helped,
    Hurt,
    Unused,
    Unknown,
}

/// What came after one delivery. That it came after does not show that the memory caused it.
#[derive(Serialize)]
pub struct Effect {
    delivery: String,
    at: i64,
    verdict: Verdict,
    /// Whether the last test or build of the next hour passed.
    check_passed: Option<bool>,
}

#[derive(Serialize)]
pub struct Explanation {
    pub memory: Record<Memo>,
    item: Item,
    pub sources: Vec<Entry>,
    /// Evidence that has been forgotten since.
    pub missing: Vec<Id>,
    pub feedback: Vec<FeedbackRow>,
    /// Of the latest 50 deliveries.
    pub effects: Vec<Effect>,
}

impl Memory {
    pub fn explain(&self, reference: &str) -> Result<Explanation> {
        let own = self.project()?;
        self.read_record(reference, Kind::Memory, |db, id| {
            let memory: Record<Memo> = db.require(id)?;
            let feedback = db.feedback(id)?;
            let sources: Vec<Entry> = memory
                .body
                .evidence
                .iter()
                .filter_map(|id| Entry::load(db, *id).transpose())
                .collect::<Result<_>>()?;
            let shown = feedback.iter().rev().filter(|row| row.event == Event::Shown).take(50);

            Ok(Explanation {
                item: self.item(
                    db,
                    &Entry::Memory(memory.clone()),
                    Focus { own, query: "", bytes: 2000, evidence: 20, in_own_worktree: false },
                )?,
                missing: memory
                    .body
                    .evidence
                    .iter()
                    .copied()
                    .filter(|id| !db.exists(*id).unwrap_or(false))
                    .collect(),
                effects: shown.map(|shown| effect(db, &memory, shown, &feedback)).collect::<Result<_>>()?,
                memory,
                sources,
                feedback,
            })
        })
    }
}

fn effect(db: &Db, memory: &Record<Memo>, shown: &FeedbackRow, feedback: &[FeedbackRow]) -> Result<Effect> {
    let said = |events: &[Event]| {
        feedback.iter().any(|row| row.delivery == shown.delivery && events.contains(&row.event))
    };
    let after: Vec<Record<Observation>> =
        db.select(Select::Between(memory.project, shown.at, shown.at + AFTERMATH_MS), 20)?;
    let check_passed = after
        .iter()
        .map(|seen| seen.body.finding)
        .find(|finding| matches!(finding, Finding::Passed | Finding::Failed))
        .map(|finding| finding == Finding::Passed);
    let verdict = if said(&[Event::Harmful, Event::Corrected]) {
        Verdict::Hurt
    } else if said(&[Event::Helpful]) || (said(&[Event::Used]) && check_passed == Some(true)) {
        Verdict::Helped
    } else if said(&[Event::Ignored, Event::Downranked]) {
        Verdict::Unused
    } else {
        Verdict::Unknown
    };
    Ok(Effect { delivery: shown.delivery.clone().unwrap_or_default(), at: shown.at, verdict, check_passed })
}

fn tally<K: Ord + fmt::Display>(keys: impl Iterator<Item = K>) -> String {
    let mut counts = BTreeMap::new();
    for key in keys {
        *counts.entry(key).or_insert(0) += 1;
    }
    counts.iter().map(|(key, count)| format!("{key} {count}")).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let memo = &self.memory.body;
        let list = |ids: &[Id]| ids.iter().map(Id::to_string).collect::<Vec<_>>().join(", ");
        writeln!(f, "{}\n", self.item.block())?;
        if memo.evidence.is_empty() && memo.excerpts.is_empty() {
            writeln!(f, "Evidence: none; this is its writer's word.")?;
        }
        for (name, ids) in [("Evidence that is gone", &self.missing), ("Replaces", &memo.supersedes)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty())
        {
            writeln!(f, "{name}: {}", list(ids))?;
        }

        writeln!(
            f,
            "Importance {:.2}, confidence {:.2}.",
            memo.standing.importance, memo.standing.confidence
        )?;
        if self.feedback.is_empty() {
            return write!(f, "It has not been delivered yet.");
        }

        writeln!(f, "Feedback: {}.", tally(self.feedback.iter().map(|row| row.event)))?;
        let checks =
            |passed| self.effects.iter().filter(|effect| effect.check_passed == Some(passed)).count();
        let verdicts = tally(self.effects.iter().map(|effect| effect.verdict));
        write!(
            f,
            "After {}: {verdicts}; the next hour's last check passed {} and failed {} times. ",
            crate::excerpt::count(self.effects.len(), "delivery"),
            checks(true),
            checks(false)
        )?;
        write!(f, "This is correlation, not cause.")
    }
}
