//! Writes of thousands of records, which trade memory, a longer write-ahead log and a second thread for speed.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Db, LOCK_RETRY, Store, begin_write};

const BEFORE: &str =
    "PRAGMA cache_size = -128000; PRAGMA wal_autocheckpoint = 32000; PRAGMA journal_size_limit = 0";
/// SQLite's default. The cache stays for the next write.
const AFTER: &str = "PRAGMA wal_autocheckpoint = 1000";

impl Store {
    /// As [`Self::write_by`]. Meanwhile the writes before it are moved from the log into the database.
    pub fn write_bulk<T>(&self, until: Instant, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        // Lets in the writers that have waited for the last one.
        thread::sleep(2 * LOCK_RETRY);
        let timeout = self.timeout_until(until);
        self.connected(timeout, |sql| {
            sql.execute_batch(BEFORE)?;
            let result = thread::scope(|scope| {
                // What it leaves is moved by a later one.
                scope.spawn(|| drop(self.checkpoint()));
                begin_write(sql, timeout).and_then(|()| self.finish(sql, work))
            });
            sql.execute_batch(AFTER)?;
            result
        })
    }

    fn checkpoint(&self) -> Result<()> {
        self.connected(Duration::ZERO, |sql| Ok(sql.query_row("PRAGMA wal_checkpoint", [], |_| Ok(()))?))
    }
}
