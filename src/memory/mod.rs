//! Project memory: traces in, records derived from them, and search, context and feedback out.

mod capture;
mod derive;
mod embed;
mod entry;
mod health;
pub mod model;
mod notes;
mod places;
mod projects;
mod search;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use capture::{Capture, DELIVERED, Identity, checkout_of, without_delivered};
pub use derive::{Failure, Hint, delete_traces};
pub use embed::{Embedder, ModelStatus};
pub use entry::Entry;
pub use health::Health;
pub use notes::{Draft, Effect, Explanation, MAX_ITEMS, Portable, add_new, global_id, link};
pub use places::{Leads, Places};
pub use projects::Overview;
#[cfg(any(test, fuzzing))]
pub use search::fuzz;
pub use search::{Hit, Item, MEANT, Packet, Query, Scope, Search, tokens};

use crate::caller::Caller;
use crate::store::{Db, Id, Kind, Store};

/// How long a call waits for other writers.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub struct Memory {
    pub store: Store,
    pub caller: Arc<Caller>,
    /// Without one, it searches by words and never loads the model.
    pub embedder: Option<Embedder>,
}

impl Memory {
    pub fn new(caller: Arc<Caller>, patience: Duration) -> Self {
        Self { store: Store::new(&caller.home, caller.redactor.clone(), patience), caller, embedder: None }
    }

    /// Until its next use.
    pub fn close(&self) {
        self.store.close();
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
