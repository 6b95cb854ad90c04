//! Project memory: traces in, records derived from them, and search, context and feedback out.
//!
//! `intake` is the only way in for traces, and `judging` makes the runs of their checks. `derive` builds
//! observations, episodes, summaries, failures and fixes from them. `memos` holds what is written on purpose,
//! `search` answers queries, and `repair` mends what older versions have stored.

mod derive;
mod embed;
mod entry;
mod health;
mod intake;
mod judging;
mod memos;
pub mod model;
mod places;
mod projects;
mod repair;
mod search;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use derive::{Failure, Hint, delete_traces};
pub use embed::{Embedder, ModelStatus};
pub use entry::Entry;
pub use health::Health;
pub use intake::{
    Added, Arrival, Attempts, Capture, DELIVERED, Finished, Identity, RETRY_COMMAND, Retraction, checkout_at,
    checkout_of, without_delivered,
};
pub use judging::Judgement;
pub use memos::{Draft, Effect, Explanation, MAX_ITEMS, Portable, add_new, global_id, link};
pub use places::{Leads, Places};
pub use projects::Overview;
#[cfg(any(test, fuzzing))]
pub use search::fuzz;
pub use search::{Answer, Hit, Item, MEANT, MemoFilter, Packet, Query, Request, Scope, Search, tokens};

use crate::caller::Caller;
use crate::store::{Db, Id, Kind, ProjectId, Store};

/// How long a call waits for other writers.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Memory {
    pub store: Store,
    pub caller: Arc<Caller>,
    /// Without one, it searches by words and never loads the model.
    embedder: Option<Embedder>,
    /// The caller's project, if its folder can no longer tell.
    former: Option<ProjectId>,
}

impl Memory {
    pub fn new(caller: Arc<Caller>, busy_timeout: Duration) -> Self {
        Self {
            store: Store::new(&caller.home, caller.redactor.clone(), busy_timeout),
            caller,
            embedder: None,
            former: None,
        }
    }

    pub fn of_former(self, project: ProjectId) -> Self {
        Self { former: Some(project), ..self }
    }

    pub fn with_embedder(self, embedder: Embedder) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    /// Runs `work` on the record that `reference` names, in one write.
    pub fn write_record<T>(
        &self,
        reference: &str,
        expected: Kind,
        work: impl FnOnce(&Db, Id) -> Result<T>,
    ) -> Result<T> {
        let project = self.project()?;
        self.store.write(|db| work(db, db.resolve(project, reference, expected)?))
    }

    /// As [`Self::write_record`], without writing.
    pub fn read_record<T>(
        &self,
        reference: &str,
        expected: Kind,
        work: impl FnOnce(&Db, Id) -> Result<T>,
    ) -> Result<T> {
        let project = self.project()?;
        self.store.read(|db| work(db, db.resolve(project, reference, expected)?))
    }
}
