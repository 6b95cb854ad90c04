//! Private and atomic files, and reading them line by line.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};

use crate::limits;

pub const PRIVATE: u32 = 0o600;
pub const SHARED: u32 = 0o644;

pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {} (TERMKEEP_HOME moves the data folder)", path.display()))
}

pub fn append_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).append(true).create(true).mode(PRIVATE).open(path)
}

/// Writes beside `path` and renames, so that a failure leaves the old file and no partial one.
pub fn replace_with(path: &Path, mode: u32, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    // A link is written through, so that a dotfile manager's link survives.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let write = || {
        let kind = fs::metadata(&target).map(|meta| meta.file_type());
        if kind.is_ok_and(|kind| !kind.is_file()) {
            anyhow::bail!("it is not a regular file");
        }
        let dir = target.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
        anyhow::ensure!(dir.is_dir(), "the directory {} does not exist", dir.display());
        let draft = tempfile::Builder::new().prefix(".termkeep-").tempfile_in(dir)?;
        let mut out = BufWriter::new(draft.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?;
        draft.as_file().set_permissions(Permissions::from_mode(mode))?;
        draft.persist(&target).map_err(|error| error.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn replace(path: &Path, mode: u32, bytes: &[u8]) -> Result<()> {
    replace_with(path, mode, |out| Ok(out.write_all(bytes)?))
}

/// The bytes used by the files in and below `path`.
pub fn size_of(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size_of(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |meta| meta.len()),
    }
}

/// A text file as an editor may have saved it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    open_text(path)?.read_to_string(&mut text)?;
    Ok(text)
}

/// As [`read_text`], as a stream of UTF-8.
pub fn open_text(path: &Path) -> io::Result<Box<dyn BufRead + Send>> {
    let mut reader = io::BufReader::with_capacity(1 << 16, File::open(path)?);
    let unit = match reader.fill_buf()? {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        start => {
            let mark = if start.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            reader.consume(mark);
            return Ok(Box::new(reader));
        }
    };
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    let units: Vec<u16> = bytes.as_chunks().0.iter().skip(1).map(|pair| unit(*pair)).collect();
    Ok(Box::new(io::Cursor::new(String::from_utf16_lossy(&units).into_bytes())))
}

/// How a line of [`read_line`] ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineEnd {
    Newline,
    /// The input ended first, so a writer may have been cut short.
    Torn,
    /// The line passed the message limit. `line` holds its start, and the rest is still unread.
    TooLong,
}

/// Reads one line into `line` with bounded memory. `None` is the end of the input.
pub fn read_line(reader: &mut (impl BufRead + ?Sized), line: &mut Vec<u8>) -> io::Result<Option<LineEnd>> {
    line.clear();
    let read = Read::take(&mut *reader, limits::MESSAGE_BYTES as u64 + 1).read_until(b'\n', line)?;
    Ok(match line.last() {
        None => None,
        Some(b'\n') => Some(LineEnd::Newline),
        Some(_) if read > limits::MESSAGE_BYTES => Some(LineEnd::TooLong),
        Some(_) => Some(LineEnd::Torn),
    })
}

/// Calls `each` with the number, text and ending of every line that is not blank.
pub fn each_line(
    reader: &mut (impl BufRead + ?Sized),
    mut each: impl FnMut(usize, &str, LineEnd) -> Result<()>,
) -> Result<()> {
    let (mut line, mut number) = (Vec::new(), 0);
    while let Some(end) = read_line(reader, &mut line)? {
        number += 1;
        if end == LineEnd::TooLong {
            reader.skip_until(b'\n')?;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() {
            each(number, text, end)?;
        }
    }
    Ok(())
}
