//! Mends what older versions have stored. A migration queues the work, and calls do it in small steps.

mod runs;
mod verdicts;

use std::time::Instant;

use anyhow::Result;

use super::model::{Summary, Trace};
use super::{Memory, delete_traces};
use crate::faults::OrLog;
use crate::store::{ConversationKey, Db, Outdated, Record, Select, Seq};

impl Memory {
    /// Works through the queue of repairs, for as long as there is time.
    pub(super) fn repair_old_data(&self, until: Instant) -> Result<()> {
        let _ = std::fs::remove_dir_all(self.caller.home.before());
        let mend = |db: &Db, outdated| match outdated {
            Outdated::Scripted(conversation) => delete_scripts(db, conversation),
            Outdated::Failures(project) => verdicts::find_failures(db, project),
            Outdated::Runless(project) => runs::add_runs(db, project),
            Outdated::Conversation(conversation, done) => {
                verdicts::renew_conversation(db, conversation, done)
            }
        };
        self.store.in_steps(until, |db| db.next_outdated(), mend)?;
        // It is tried again, and must not keep a call from its work.
        self.store.scrub_if_wanted().or_log("scrubbing the database");
        Ok(())
    }
}

/// Version 1 of the database took the scripts of Codex's code mode for commands. They may hold a password that was
/// typed through termkeep.
fn delete_scripts(db: &Db, key: ConversationKey) -> Result<()> {
    let is_script = |trace: &Record<Trace>| {
        trace.body.tool_name.as_deref() == Some("exec") && trace.body.tool_input.is_string()
    };
    delete_traces(db, db.select_where(Select::Conversation(key), usize::MAX, is_script)?, "a script")?;
    db.finish_scripted(key)
}

/// Gives a summary without times those of its session's start and of its last trace.
pub fn date_summary(summary: &mut Summary, started_at: i64, last: Seq) {
    let (first, times) = (Seq::of_stored_time(started_at), &mut summary.times);
    if times.asked.len() != summary.asked.len() {
        times.asked = [first].into_iter().chain(std::iter::repeat(last)).take(summary.asked.len()).collect();
        times.replied = if summary.unanswered { first } else { last };
    }
}
