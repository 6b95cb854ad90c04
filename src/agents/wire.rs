//! JSON, text and files as agents really write them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Also takes a byte-order mark, bytes that are not UTF-8, and the half of an emoji that JavaScript
/// leaves when it cuts a string.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid pattern")
    });
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|error| {
        if !error.is_syntax() {
            return Err(error);
        }
        let mend = |escape: &Captures| escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&ESCAPE.replace_all(text, mend))
    })
}

/// The text of a message's content: a string, or blocks that each have a `text`.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Arguments and results may come as JSON inside a string.
pub fn unwrapped(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(Into::into)
}

pub fn exit_code(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// The words of a provider's error, which may be wrapped in objects and in JSON text.
pub fn error_message(error: &Value) -> String {
    let error = unwrapped(error.clone());
    match ["message", "data", "error"].into_iter().find_map(|key| error.get(key)) {
        Some(inner) => error_message(inner),
        None => text_of(&error),
    }
}

/// What is between the first `<tag>` and its end.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}

/// Without each whole `<tag>…</tag>`.
pub fn without_tag(text: &str, tag: &str) -> String {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once(&open)
        && let Some((_, after)) = inside.split_once(&close)
    {
        kept += before;
        rest = after;
    }
    kept + rest
}

/// A file's text from `offset` on, of at most its last `bytes`. Only a regular file is opened, since a pipe would block.
pub fn end_of(path: &Path, offset: u64, bytes: u64) -> Option<Vec<u8>> {
    let size = path.metadata().ok().filter(|meta| meta.is_file())?.len();
    let (mut file, mut end) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(offset.max(size.saturating_sub(bytes)))).ok()?;
    file.take(bytes).read_to_end(&mut end).ok().map(|_| end)
}
