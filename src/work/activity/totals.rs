//! Counts all the events of a day, however few of them a page has loaded.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::ActivityFilter;
use crate::memory::model::Trace;
use crate::period::Period;
use crate::store::{ConversationKey, Record, Select};
use crate::verdict::Verdict;
use crate::work::Work;

/// The totals count the events of a period that pass a filter. They count no files, since no event names those
/// that a shell has changed.
#[derive(Default, Serialize)]
pub struct Totals {
    prompts: usize,
    commands: usize,
    failed: usize,
    /// This map gives the time of each conversation's first event, by its name.
    starts: BTreeMap<String, i64>,
}

#[derive(Default)]
struct Counter {
    totals: Totals,
    starts: HashMap<ConversationKey, i64>,
}

impl Counter {
    /// The traces must come with the latest first.
    fn add(&mut self, Record { at, conversation, body: trace, .. }: &Record<Trace>) {
        match trace.reading() {
            Some(reading) => {
                self.totals.commands += 1;
                self.totals.failed += usize::from(reading.outcome == Verdict::Failed);
            }
            None => {
                self.totals.prompts +=
                    usize::from(trace.user_prompt.is_some() && trace.files_modified.is_empty())
            }
        }
        self.starts.extend(conversation.map(|key| (key, *at)));
    }
}

impl Work<'_> {
    pub fn totals(&self, filter: &ActivityFilter, day: Period) -> Result<Totals> {
        let during = Select::during(self.memory.project()?, day);
        self.memory.store.read(|db| {
            let counter = RefCell::new(Counter::default());
            // No trace is kept, since a day may have any number of them.
            db.select_where(during, 1, |trace: &Record<Trace>| {
                if filter.admits(trace) {
                    counter.borrow_mut().add(trace);
                }
                false
            })?;
            let Counter { totals, starts } = counter.into_inner();
            let starts = starts.into_iter().map(|(key, at)| Ok((db.conversation(key)?.name, at)));
            Ok(Totals { starts: starts.collect::<Result<_>>()?, ..totals })
        })
    }
}
