//! Opens the database file: makes it, migrates it, or says why it cannot be used.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB};

use super::Store;
use crate::faults::Unavailable;
use crate::home::disk;
use crate::{files, sandbox};

/// Added to, and never edited once released.
const MIGRATIONS: [&str; 8] = [
    include_str!("migrations/0001_first.sql"),
    include_str!("migrations/0002_verdicts.sql"),
    include_str!("migrations/0003_clients.sql"),
    include_str!("migrations/0004_meaning.sql"),
    include_str!("migrations/0005_team.sql"),
    include_str!("migrations/0006_order.sql"),
    include_str!("migrations/0007_runs.sql"),
    include_str!("migrations/0008_lineage.sql"),
];
/// "tmkp"
pub(super) const APPLICATION_ID: i32 = 0x746d_6b70;

impl Store {
    pub(super) fn open(&self, busy_timeout: Duration) -> Result<(Connection, u64)> {
        let dir = self.path.parent().context("the data folder has no path")?;
        if !self.exists() {
            files::create_private_dir(dir)?;
            // Closing a file drops this process's SQLite locks on it, so only a new one is touched.
            let mut options = File::options();
            let _ =
                std::os::unix::fs::OpenOptionsExt::mode(options.write(true).create_new(true), files::PRIVATE)
                    .open(&self.path);
        }

        let mut sql = Connection::open(&self.path)?;
        // SQLite cannot make the log's files in a read-only folder.
        if sql.is_readonly(MAIN_DB)? && !self.path.with_extension("db-wal").exists() {
            sql = self.reopen_to_read(sql)?;
        }
        sql.busy_timeout(busy_timeout)?;
        let version = match self.version(&sql) {
            Err(_) if self.exists() && disk::shortage(dir).is_some() => {
                sql = self.reopen_to_read(sql)?;
                self.version(&sql)?
            }
            version => version?,
        };

        sql.set_prepared_statement_cache_capacity(96);
        // Otherwise SQLite compiles a statement again whenever its LIMIT is bound.
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;

        // A plain `fsync` on macOS leaves the data in the drive's cache. Other systems ignore this.
        sql.pragma_update(None, "fullfsync", true)?;

        if version < MIGRATIONS.len() {
            self.migrate(&sql, dir, busy_timeout)?;
        }
        sql.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000; PRAGMA temp_store = MEMORY",
        )?;
        Ok((sql, fs::metadata(&self.path)?.ino()))
    }

    /// Gives a connection that writes no file. Where the log is empty, nobody is writing. Otherwise SQLite keeps the
    /// log's index in memory.
    fn reopen_to_read(&self, old: Connection) -> Result<Connection> {
        drop(old);
        let has_log = files::size_of(&self.path.with_extension("db-wal")) > 0;
        let options = if has_log { "mode=ro&readonly_shm=1" } else { "immutable=1" };
        let path = self.path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        Ok(Connection::open(format!("file:{path}?{options}"))?)
    }

    fn migrate(&self, sql: &Connection, dir: &Path, busy_timeout: Duration) -> Result<()> {
        // SQLite does not wait its turn to change the journal mode, so the first users take turns here.
        let turn = File::open(dir)?;
        if busy_timeout.is_zero() {
            turn.try_lock()?
        } else {
            turn.lock()?
        }
        let began = Instant::now();
        while let Err(error) = sql.pragma_update(None, "journal_mode", "WAL") {
            ensure!(
                error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && began.elapsed() < busy_timeout,
                error
            );
            std::thread::yield_now();
        }

        sql.execute_batch("BEGIN IMMEDIATE")?;
        for migration in MIGRATIONS[self.version(sql)?..].iter() {
            sql.execute_batch(migration)?;
        }
        sql.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}; COMMIT",
            MIGRATIONS.len()
        ))?;
        Ok(())
    }

    fn version(&self, sql: &Connection) -> Result<usize> {
        let query = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) \
            FROM pragma_user_version, pragma_application_id";
        let (version, application, tables): (u32, i32, u32) =
            sql.query_row(query, [], |row| row.try_into())?;
        let path = self.path.display();
        ensure!(
            version as usize <= MIGRATIONS.len(),
            "the database {path} was written by a newer termkeep; upgrade this one. It was left as it is"
        );
        ensure!(
            application == APPLICATION_ID || tables == 0,
            "the database {path} is not termkeep's; move it away. It was left as it is"
        );
        Ok(version as usize)
    }

    /// Words SQLite's errors for the user.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let cause = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error);
        if cause.is_some_and(|cause| cause.extended_code.get() == rusqlite::ffi::SQLITE_CORRUPT_VTAB) {
            return error.context("the search index is damaged; `termkeep doctor --fix` builds it anew");
        }
        let code = cause.map(|cause| cause.code);
        let is_busy = matches!(code, Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked));
        let unavailable = |message| Unavailable { message, is_busy }.into();
        if let Some(
            ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::CannotOpen,
        ) = code
            && let Some(shortage) = self.path.parent().and_then(disk::shortage)
        {
            return unavailable(format!(
                "{shortage}, so the database {} cannot be written. Nothing stored before is lost; free some space, \
                 for example with `termkeep gc`",
                self.path.display()
            ));
        }
        let advice = match code {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                "is corrupt. It was left as it is; `termkeep backup --restore FILE` puts a backup in its place, or move it away to start anew"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "is locked by another writer, such as an import, and can be written once that is done"
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "cannot be written; the disk may be full. Nothing stored before is lost"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                if let Some(advice) = sandbox::advice() {
                    return unavailable(format!(
                        "the database {} cannot be written. {advice}",
                        self.path.display()
                    ));
                }
                "cannot be opened for writing; check its permissions"
            }
            _ => return error,
        };
        unavailable(format!("the database {} {advice} ({error})", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Home;

    #[test]
    fn a_connection_asks_macos_to_flush_the_drives_cache() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::new(&Home::at(dir.path()), Default::default(), Duration::ZERO);
        let (sql, _) = store.open(Duration::ZERO).unwrap();
        assert!(sql.pragma_query_value(None, "fullfsync", |row| row.get::<_, bool>(0)).unwrap());
    }
}
