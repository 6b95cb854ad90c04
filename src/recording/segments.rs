//! A stream kept in several files, so that its middle can be dropped and its end found at once.
//!
//! Each segment of a cast starts with a keyframe, so that it can be read without replaying the earlier ones.
//! After a full disk, a stream goes on in a new segment.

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

    /// Removes each of its files that can be removed.
    pub fn remove(self, dir: &Path) {
        self.list(dir).into_iter().for_each(|number| drop(fs::remove_file(self.path(dir, number))));
    }
}

/// Keeps the first and the last half of `cap` bytes.
pub struct Segments {
    series: Series,
    dir: PathBuf,
    cap: u64,
    /// The first flush after a rotation opens it.
    file: Option<File>,
    pub number: u64,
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
            file: Some(files::append_private(&series.path(dir, series.first))?),
            number: series.first,
            len: 0,
            start_len: 0,
            last_of_start: None,
            recent: VecDeque::new(),
            buffer: Vec::new(),
        })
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

    /// After an error the file ends with its last whole line, or is gone if it has none.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let path = self.series.path(&self.dir, self.number);
        let file = self.file.take().map_or_else(|| files::append_private(&path), Ok);
        let written = file.and_then(|file| append_lines(self.file.insert(file), &self.buffer));
        self.len = if written.is_ok() { self.len + self.buffer.len() as u64 } else { files::size_of(&path) };
        self.buffer.clear();
        if self.len == 0 {
            self.file = None;
            let _ = fs::remove_file(path);
        }
        written
    }

    /// Goes on in a new file, once the buffer is empty. The first time that one is dropped, `gap` is added to the start.
    pub fn rotate(&mut self, number: u64, gap: &str) {
        self.file = None;
        let closed = (std::mem::replace(&mut self.number, number), std::mem::take(&mut self.len));
        if closed.1 == 0 {
            return;
        }
        if self.start_len + self.segment_bytes() <= self.cap / 2 {
            self.start_len += closed.1;
            self.last_of_start = Some(closed.0);
            return;
        }
        self.recent.push_back(closed);

        while self.start_len + self.recent.iter().map(|(_, len)| len).sum::<u64>() + self.segment_bytes()
            > self.cap
            && let Some((oldest, _)) = self.recent.pop_front()
        {
            let _ = fs::remove_file(self.series.path(&self.dir, oldest));
            if let Some(last) = self.last_of_start.take() {
                let _ = files::append_private(&self.series.path(&self.dir, last))
                    .and_then(|file| append_lines(&file, gap.as_bytes()));
            }
        }
    }
}

/// Appends whole lines. If the write fails, the line that it has torn is cut off again.
pub fn append_lines(mut file: &File, lines: &[u8]) -> io::Result<()> {
    let start = file.metadata()?.len();
    file.write_all(lines).or_else(|error| {
        let written = (file.metadata()?.len().saturating_sub(start) as usize).min(lines.len());
        file.set_len(start + memchr::memrchr(b'\n', &lines[..written]).map_or(0, |last| last as u64 + 1))?;
        Err(error)
    })
}
