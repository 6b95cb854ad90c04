//! Reads text as people and programs write it, a line at a time and with bounded memory.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits;

/// A text file as an editor may have saved it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn read(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    open(path)?.read_to_string(&mut text)?;
    Ok(text)
}

/// As [`read`], as a stream of UTF-8.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead + Send>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?);
    Ok(Box::new(io::BufReader::with_capacity(1 << 16, text)))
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
    let mut line = Vec::new();
    let mut number = 0;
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
