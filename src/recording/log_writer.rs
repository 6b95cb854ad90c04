//! Writes a log that belongs to no recording, from lines that are ready.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::segments::{LOG, append_lines};
use crate::files;

const FILE_BYTES: usize = 1 << 20;

pub struct LogWriter {
    dir: PathBuf,
    file: File,
    len: usize,
    next_line: u64,
}

impl LogWriter {
    pub fn create(dir: &Path) -> io::Result<Self> {
        Self::starting_at(dir, 1)
    }

    fn starting_at(dir: &Path, next_line: u64) -> io::Result<Self> {
        Ok(Self {
            dir: dir.into(),
            file: files::append_private(&LOG.path(dir, next_line))?,
            len: 0,
            next_line,
        })
    }

    /// Lists the files of the log in `dir`, in order.
    pub fn files(dir: &Path) -> Vec<PathBuf> {
        LOG.list(dir).into_iter().map(|number| LOG.path(dir, number)).collect()
    }

    /// Appends whole lines, each with its newline.
    pub fn push(&mut self, lines: &str) -> io::Result<()> {
        if self.len >= FILE_BYTES {
            self.skip(0)?;
        }
        append_lines(&self.file, lines.as_bytes())?;
        self.len += lines.len();
        self.next_line += memchr::memchr_iter(b'\n', lines.as_bytes()).count() as u64;
        Ok(())
    }

    /// Leaves a gap of that many lines, which a reader is told of.
    pub fn skip(&mut self, lines: u64) -> io::Result<()> {
        *self = Self::starting_at(&self.dir, self.next_line + lines)?;
        Ok(())
    }
}
