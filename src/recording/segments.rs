//! A stream kept in several files, so that its middle can be dropped and its end found at once.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;

/// The files of one stream: `STEM.EXT`, then `STEM.N.EXT`.
#[derive(Clone, Copy)]
pub struct Series {
    stem: &'static str,
    extension: &'static str,
    /// The number that the first file goes by.
    first: u64,
    segment_bytes: u64,
}

/// Numbered in sequence.
pub const CAST: Series = Series { stem: "session", extension: "cast", first: 0, segment_bytes: 4 << 20 };
/// Numbered by their first line.
pub const LOG: Series = Series { stem: "log", extension: "txt", first: 1, segment_bytes: 1 << 20 };

impl Series {
    pub fn path(self, dir: &Path, number: u64) -> PathBuf {
        let Self { stem, extension, .. } = self;
        dir.join(if number == self.first {
            format!("{stem}.{extension}")
        } else {
            format!("{stem}.{number:06}.{extension}")
        })
    }

    /// The numbers of the files that exist, in order.
    pub fn list(self, dir: &Path) -> Vec<u64> {
        let number = |name: &str| match name.strip_prefix(self.stem)?.strip_suffix(self.extension)? {
            "." => Some(self.first),
            digits => digits.trim_matches('.').parse().ok(),
        };
        let mut numbers: Vec<u64> =
            files::entries(dir).filter_map(|path| number(path.file_name()?.to_str()?)).collect();
        numbers.sort_unstable();
        numbers
    }
}

/// Keeps the first and the last half of `cap` bytes.
pub struct Segments {
    series: Series,
    dir: PathBuf,
    cap: u64,
    file: File,
    number: u64,
    /// Bytes in the open file.
    len: u64,
    start_len: u64,
    /// The file after which the gap comes, until that is marked.
    last_of_start: Option<u64>,
    /// Numbers and lengths of the closed files after the start.
    recent: VecDeque<(u64, u64)>,
    /// What has not been written yet.
    pub buffer: Vec<u8>,
}

impl Segments {
    pub fn create(series: Series, dir: &Path, cap: u64) -> io::Result<Self> {
        Ok(Self {
            series,
            dir: dir.into(),
            cap,
            file: files::append_private(&series.path(dir, series.first))?,
            number: series.first,
            len: 0,
            start_len: 0,
            last_of_start: None,
            recent: VecDeque::new(),
            buffer: Vec::new(),
        })
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    fn segment_bytes(&self) -> u64 {
        self.series.segment_bytes.min(self.cap / 8)
    }

    pub fn is_full(&self) -> bool {
        self.len + self.buffer.len() as u64 >= self.segment_bytes()
    }

    pub fn is_overfull(&self) -> bool {
        self.len + self.buffer.len() as u64 >= self.segment_bytes() / 8 * 9
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.file.write_all(&self.buffer);
        self.len += self.buffer.len() as u64;
        self.buffer.clear();
        written
    }

    /// Goes on in a new file. The first time that one is dropped, `gap` is added to the start.
    pub fn rotate(&mut self, number: u64, gap: &str) -> io::Result<()> {
        self.flush()?;
        self.file = files::append_private(&self.series.path(&self.dir, number))?;
        let closed = (std::mem::replace(&mut self.number, number), std::mem::take(&mut self.len));
        if self.start_len + self.segment_bytes() <= self.cap / 2 {
            self.start_len += closed.1;
            self.last_of_start = Some(closed.0);
            return Ok(());
        }
        self.recent.push_back(closed);

        while self.start_len + self.recent.iter().map(|(_, len)| len).sum::<u64>() + self.segment_bytes()
            > self.cap
            && let Some((oldest, _)) = self.recent.pop_front()
        {
            fs::remove_file(self.series.path(&self.dir, oldest))?;
            if let Some(last) = self.last_of_start.take() {
                files::append_private(&self.series.path(&self.dir, last))?.write_all(gap.as_bytes())?;
            }
        }
        Ok(())
    }
}
