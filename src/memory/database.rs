//! The database as the services above memory use it. `Store` tells what each of these does.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::{BUSY_TIMEOUT, Memory};
use crate::store::{Body, Db, Id, Kind, Record};

impl Memory {
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.read(work)
    }

    pub fn write<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.write(work)
    }

    pub fn write_if_free<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.write_if_free(work)
    }

    pub fn rehearse<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.rehearse(work)
    }

    pub fn in_batches<T: Body>(
        &self,
        size: usize,
        take: impl FnMut(Vec<Record<T>>) -> Result<()>,
    ) -> Result<()> {
        self.store.in_batches(size, take)
    }

    pub fn write_bulk<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.store.write_bulk(Instant::now() + BUSY_TIMEOUT, work)
    }

    pub fn scrub(&self) -> Result<()> {
        self.store.scrub()
    }

    pub fn scrub_if_wanted(&self) -> Result<()> {
        self.store.scrub_if_wanted()
    }

    pub fn revision(&self) -> Result<String> {
        self.store.revision()
    }

    pub fn back_up(&self, target: &Path) -> Result<()> {
        self.store.back_up(target)
    }

    pub fn restore(&self, source: &Path) -> Result<Option<PathBuf>> {
        self.store.restore(source)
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
