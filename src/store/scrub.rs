//! Clears what has been deleted from the database's files, without making a copy of them.
//!
//! SQLite leaves old bytes in free pages and in the unused parts of live ones. Its `secure_delete` misses those that
//! were written without it, and the cells that it moves between pages. So the unused bytes are zeroed in the file. No
//! byte that SQLite reads changes, so readers go on, and a crash does no harm.
//!
//! `VACUUM` is not used, because it needs room for a whole copy of the database.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

use super::{Db, Store, begin_write, pages};

/// This counter is not 0 while deleted text may still be read in the files.
const SCRUB: &str = "scrub";

/// The database's file stays open, since closing it would drop the locks of this process's connections.
static FILE: Mutex<Option<File>> = Mutex::new(None);

impl Store {
    /// Leaves nothing that was deleted in the index, the database's file or its write-ahead log.
    pub fn scrub(&self) -> Result<()> {
        let turn = self.turn()?;
        turn.lock()?;
        self.scrub_in_turn()
    }

    /// Scrubs take turns by a lock on the data folder. Otherwise one could hold SQLite's lock for writing and another
    /// that for checkpoints, and each would wait for the other's.
    fn turn(&self) -> Result<File> {
        // A migration takes the same lock, so it comes first.
        self.read(|_| Ok(()))?;
        Ok(File::open(self.path.parent().context("the data folder has no path")?)?)
    }

    fn scrub_in_turn(&self) -> Result<()> {
        let wanted = self.write(|db| {
            // The index keeps the terms of deleted documents until its segments are merged.
            db.execute("INSERT INTO postings (postings) VALUES ('optimize')", [])?;
            db.count_up(SCRUB)
        })?;
        self.zero_unused().map_err(|error| self.explain(error))?;
        self.checkpoint("TRUNCATE")?;
        self.write(|db| {
            db.execute("DELETE FROM counters WHERE name = ? AND value = ?", (SCRUB, wanted + 1)).map(drop)
        })
    }

    /// Does the scrub that a migration or an interrupted call has left, unless this process must not wait.
    pub fn scrub_if_wanted(&self) -> Result<()> {
        if self.busy_timeout.is_zero() || self.read(|db| db.counter(SCRUB))? == 0 {
            return Ok(());
        }
        let turn = self.turn()?;
        // If another scrub misses something, the counter stays for a later call.
        if turn.try_lock().is_ok() { self.scrub_in_turn() } else { Ok(()) }
    }

    /// Gives the room of what was deleted back to the disk. That needs room for a copy of the rest.
    pub fn shrink(&self) -> Result<()> {
        let turn = self.turn()?;
        turn.lock()?;
        self.scrub_in_turn()?;
        self.connected(self.busy_timeout, |sql| {
            Ok(sql.execute_batch("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")?)
        })?;
        self.checkpoint("TRUNCATE")
    }

    /// Moves all of the write-ahead log into the database's file.
    fn checkpoint(&self, mode: &str) -> Result<()> {
        let (pragma, until) = (format!("PRAGMA wal_checkpoint({mode})"), Instant::now() + self.busy_timeout);
        self.connected(self.busy_timeout, |sql| {
            loop {
                let (is_busy, frames, moved): (bool, i64, i64) = sql.query_row(&pragma, [], |row| row.try_into())?;
                if !is_busy && moved == frames {
                    return Ok(());
                }
                ensure!(
                    Instant::now() < until,
                    "it is gone, but another program is reading the database, so old copies stay in its files \
                     until a later call can clear them"
                );
                std::thread::sleep(Duration::from_millis(5));
            }
        })
    }

    fn zero_unused(&self) -> Result<()> {
        // This connection caches the pages as they were, so it is not used again.
        let (sql, inode) = self.open(self.busy_timeout)?;
        begin_write(&sql, self.busy_timeout)?;
        self.finish(&sql, |db| {
            // With the lock held and the log moved, the file is the whole database, and nobody else writes to it.
            self.checkpoint("PASSIVE")?;
            let mut kept = FILE.lock();
            let is_current = |file: &File| file.metadata().is_ok_and(|meta| meta.ino() == inode);
            let file = match kept.take().filter(is_current) {
                Some(file) => kept.insert(file),
                None => kept.insert(File::options().read(true).write(true).open(&self.path)?),
            };
            ensure!(is_current(file), "the database was replaced meanwhile");
            db.zero_unused(file)?;
            // A change makes all other connections drop the pages that they have cached.
            db.want_scrub()
        })
    }
}

impl Db<'_> {
    pub fn want_scrub(&self) -> Result<()> {
        self.count_up(SCRUB).map(drop)
    }

    fn zero_unused(&self, file: &File) -> Result<()> {
        let query = "SELECT rootpage FROM sqlite_schema WHERE rootpage > 0";
        let roots = self.rows(query, [], |row| Ok(row.get::<_, u32>(0)? as usize))?;
        let (size, count) =
            (self.number("PRAGMA page_size", [])? as usize, self.number("PRAGMA page_count", [])? as usize);
        let zeros = vec![0; size];
        for range in pages::leftovers(file, size, count, &roots)? {
            file.write_all_at(&zeros[..range.len()], range.start as u64)?;
        }
        Ok(file.sync_data()?)
    }
}
