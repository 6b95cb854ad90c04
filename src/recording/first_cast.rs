//! Version 1 of asciicast, which is one JSON document.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::json;

use crate::text_file;

#[derive(Deserialize)]
struct Document {
    version: u8,
    width: i64,
    height: i64,
    title: Option<String>,
    command: Option<String>,
    /// Each with the seconds since the one before.
    stdout: Vec<(f64, String)>,
}

/// The same recording in version 3, or `None` if the file is not of version 1.
pub(super) fn as_lines(path: &Path) -> Result<Option<String>> {
    let document = match serde_json::from_reader::<_, Document>(text_file::open(path)?) {
        Ok(document) if document.version == 1 => document,
        Err(error) if says_version_1(path)? => {
            bail!("{} line {}: a cast of version 1 is damaged: {error}", path.display(), error.line())
        }
        _ => return Ok(None),
    };
    let Document { width, height, title, command, stdout, .. } = document;
    let [title, command] = [title, command].map(|text| text.filter(|text| !text.is_empty()));
    let header = json!({ "version": 3, "term": { "cols": width, "rows": height }, "title": title, "command": command });
    let events = stdout.into_iter().map(|(delay, text)| json!([delay.max(0.0), "o", text]));
    Ok(Some(std::iter::once(header).chain(events).map(|line| format!("{line}\n")).collect()))
}

fn says_version_1(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    text_file::open(path)?.take(200).read_to_end(&mut start)?;
    start.retain(|byte| !byte.is_ascii_whitespace());
    Ok(start.starts_with(b"{\"version\":1,"))
}
