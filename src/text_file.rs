//! Reads text as people and programs write it, a line at a time and with bounded memory.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::Result;

use crate::limits;

/// A text file as an editor may have saved it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn read(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    open(path)?.read_to_string(&mut text)?;
    Ok(text)
}

/// As [`read`], as a stream of UTF-8.
pub fn open(path: &Path) -> io::Result<Box<dyn BufRead + Send>> {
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
