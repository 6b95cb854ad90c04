//! The SQLite database: typed records, their search index, and the bookkeeping around them.

mod backup;
mod body;
mod conversations;
mod feedback;
mod global_ids;
mod ids;
mod index;
mod jobs;
mod late;
mod lineage;
mod migrations;
mod open;
mod order;
mod pages;
mod projects;
mod records;
mod regroup;
mod scrub;
mod shares;
pub mod terms;
mod vectors;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
pub use body::{Body, Searchable, label};
pub use conversations::{Conversation, Speaker};
pub use feedback::{Event, FeedbackRow};
pub use global_ids::is_without_words;
pub use ids::{ConversationKey, Id, Kind, ProjectId};
pub use index::{Document, Postings, Totals};
pub use jobs::{FinishedJobs, Job};
pub use migrations::Outdated;
pub use order::{Place, Position, Seq, Timing};
use parking_lot::Mutex;
pub use projects::{Identity, ProjectRow};
pub use records::{Record, Select};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OptionalExtension, Params, Row};
pub use shares::{Agreed, Share};
pub use vectors::Backlog;

use crate::home::Home;
use crate::redact::Redactor;

/// How often a writer tries for the lock. SQLite's own waits grow to 100 ms, and would miss the pauses of an import.
const LOCK_RETRY: Duration = Duration::from_millis(2);

/// Opens the database on first use, and again if the file has been replaced.
pub struct Store {
    path: PathBuf,
    redactor: Redactor,
    /// How long to wait for another writer.
    busy_timeout: Duration,
    /// Each with the inode that it has open.
    idle: Mutex<Vec<(Connection, u64)>>,
    /// One that never writes, and so learns of every write.
    watcher: Mutex<Option<(Connection, u64)>>,
}

/// The database inside a transaction. Every record is redacted on its way in and out.
pub struct Db<'a> {
    sql: &'a Connection,
    redactor: &'a Redactor,
}

impl Store {
    pub fn new(home: &Home, redactor: Redactor, busy_timeout: Duration) -> Self {
        Self {
            path: home.database(),
            redactor,
            busy_timeout,
            idle: Mutex::default(),
            watcher: Mutex::default(),
        }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Whether this process may only read it, as in a sandbox.
    pub fn is_read_only(&self) -> bool {
        self.connected(self.busy_timeout, |sql| Ok(sql.is_readonly(MAIN_DB)?)).unwrap_or(false)
    }

    /// Every record of a kind, oldest first. No read is open while `take` runs, so it may write.
    pub fn in_batches<T: Body>(
        &self,
        size: usize,
        mut take: impl FnMut(Vec<Record<T>>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        loop {
            let batch: Vec<Record<T>> = self.read(|db| db.select(Select::After(done), size))?;
            let Some(last) = batch.last() else { return Ok(()) };
            done = last.id.number;
            // A busy writer would otherwise always be one record ahead.
            let is_last = batch.len() < size;
            take(batch)?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Sees one state of the database, and waits for no writer.
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.connected(self.busy_timeout, |sql| {
            sql.prepare_cached("BEGIN")?.execute([])?;
            self.finish(sql, work)
        })
    }

    /// All of this write happens or none, and it is on the disk when it returns, so it survives a power cut.
    pub fn write<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.connected(self.busy_timeout, |sql| {
            sql.execute_batch("PRAGMA synchronous = FULL")?;
            let written = begin_write(sql, self.busy_timeout).and_then(|()| self.finish(sql, work));
            sql.execute_batch("PRAGMA synchronous = NORMAL")?;
            written
        })
    }

    /// What a write would give. Nothing of it is kept.
    pub fn rehearse<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.write(|db| {
            db.execute("SAVEPOINT rehearsal", [])?;
            let value = work(db)?;
            db.execute("ROLLBACK TO rehearsal", []).map(|_| value)
        })
    }

    /// A write that can be done later, and so should not keep its caller waiting.
    pub fn write_if_free<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.write_by(Instant::now() + Duration::from_millis(300), work)
    }

    /// A write that waits for other writers no longer than `until`.
    pub fn write_by<T>(&self, until: Instant, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let timeout = self.busy_timeout.min(until.saturating_duration_since(Instant::now()));
        self.connected(timeout, |sql| begin_write(sql, timeout).and_then(|()| self.finish(sql, work)))
    }

    /// Does each step that `next` gives in a write of its own, until there is none or the time is up.
    pub fn in_steps<T>(
        &self,
        until: Instant,
        next: impl Fn(&Db) -> Result<Option<T>>,
        step: impl Fn(&Db, T) -> Result<()>,
    ) -> Result<()> {
        while self.read(&next)?.is_some() {
            self.write_by(until, |db| next(db)?.map_or(Ok(()), |work| step(db, work)))?;
            if Instant::now() > until {
                break;
            }
        }
        Ok(())
    }

    /// Pauses between two long writes, so that the writers that have waited get their turn.
    pub fn make_way(&self) {
        std::thread::sleep(2 * LOCK_RETRY);
    }

    /// Does `work` in the transaction that has begun, and ends that.
    fn finish<T>(&self, sql: &Connection, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let db = Db { sql, redactor: &self.redactor };
        let result = work(&db).and_then(|value| db.execute("COMMIT", []).map(|_| value));
        if !sql.is_autocommit() {
            sql.execute_batch("ROLLBACK")?;
        }
        result
    }

    /// The last connection that closes takes the write-ahead log with it.
    pub fn close(&self) {
        self.idle.lock().clear();
        self.watcher.lock().take();
    }

    /// A text that changes whenever anyone has written.
    pub fn revision(&self) -> Result<String> {
        let Ok(inode) = fs::metadata(&self.path).map(|meta| meta.ino()) else { return Ok(String::new()) };
        let mut watcher = self.watcher.lock();
        let open = watcher.take().filter(|(sql, open)| *open == inode && can_write(sql));
        let (sql, _) = watcher.insert(open.map_or_else(|| self.open(self.busy_timeout), Ok)?);
        let version: i64 = sql.query_row("PRAGMA data_version", [], |row| row.get(0))?;
        Ok(format!("{inode}.{version}.{}", can_write(sql)))
    }

    fn connected<T>(&self, busy_timeout: Duration, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let inode = fs::metadata(&self.path).map(|meta| meta.ino()).ok();
        let idle = self.idle.lock().pop().filter(|(_, open)| Some(*open) == inode);
        let (sql, inode) =
            idle.map_or_else(|| self.open(busy_timeout), Ok).map_err(|error| self.explain(error))?;
        let result = sql.busy_timeout(busy_timeout).map_err(Into::into).and_then(|()| work(&sql));
        // One that SQLite has failed may share the read-only log index of a connection that a full disk made.
        let has_failed = result.as_ref().is_err_and(|error| error.is::<rusqlite::Error>());
        if sql.is_autocommit() && can_write(&sql) && !has_failed {
            self.idle.lock().push((sql, inode));
        }
        result.map_err(|error| self.explain(error))
    }
}

/// A connection that only reads may take the file for unchanging, so it is not used again.
fn can_write(sql: &Connection) -> bool {
    sql.is_readonly(MAIN_DB).is_ok_and(|only| !only)
}

fn begin_write(sql: &Connection, timeout: Duration) -> Result<()> {
    let until = Instant::now() + timeout;
    let mut begin = sql.prepare_cached("BEGIN IMMEDIATE")?;
    sql.busy_timeout(Duration::ZERO)?;
    while let Err(error) = begin.execute([]) {
        ensure!(error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < until, error);
        std::thread::sleep(LOCK_RETRY);
    }
    Ok(sql.busy_timeout(timeout)?)
}

impl Db<'_> {
    fn execute(&self, statement: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(parameters)?)
    }

    fn rows<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.sql.prepare_cached(query)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }

    fn row<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.sql.prepare_cached(query)?.query_row(parameters, read).optional()?)
    }

    fn number(&self, query: &str, parameters: impl Params) -> Result<i64> {
        Ok(self.row(query, parameters, |row| row.get::<_, Option<i64>>(0))?.flatten().unwrap_or(0))
    }

    fn counter(&self, name: &str) -> Result<i64> {
        self.number("SELECT value FROM counters WHERE name = ?", [name])
    }

    fn set_counter(&self, name: &str, value: i64) -> Result<()> {
        self.execute("REPLACE INTO counters VALUES (?, ?)", (name, value)).map(drop)
    }

    fn count_up(&self, name: &str) -> Result<i64> {
        let next = self.counter(name)? + 1;
        self.set_counter(name, next).map(|()| next)
    }

    /// How far a source of traces has been read.
    pub fn cursor(&self, source: &str) -> Result<u64> {
        self.number("SELECT position FROM cursors WHERE source = ?", [source]).map(i64::cast_unsigned)
    }

    pub fn set_cursor(&self, source: &str, position: u64) -> Result<()> {
        self.execute("REPLACE INTO cursors VALUES (?, ?)", (source, position.cast_signed())).map(drop)
    }

    /// What SQLite finds wrong with the file.
    pub fn damage(&self, thorough: bool) -> Result<Vec<String>> {
        let check = if thorough { "PRAGMA integrity_check(5)" } else { "PRAGMA quick_check(5)" };
        Ok(self
            .rows(check, [], |row| row.get::<_, String>(0))?
            .into_iter()
            .filter(|line| line != "ok")
            .collect())
    }
}
