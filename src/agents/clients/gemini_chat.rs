//! Gemini CLI's older chats, each of which is one JSON document.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use crate::agents::wire;
use crate::digest;

const MAX_BYTES: u64 = 256 << 20;

pub fn is_chat(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("session-") && name.ends_with(".json")
}

/// Gives a chat as the lines of a newer one: its head, then each message.
pub fn lines(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is over the limit of 256 MiB");
    let bytes = std::fs::read(path)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut head: Map<String, Value> = wire::parse(bytes).context("it is not a Gemini CLI chat")?;
    let Some(Value::Array(messages)) = head.remove("messages") else {
        anyhow::bail!("it is not a Gemini CLI chat, since it has no messages");
    };
    let lines = [Value::Object(head)].into_iter().chain(messages);
    Ok(lines.flat_map(|line| format!("{line}\n").into_bytes()).collect())
}

/// The folder of the oldest chats is named by the hash of their project's path, which must then be `cwd` or above it.
pub fn folder(path: &Path, cwd: &Path) -> Result<PathBuf> {
    let unnamed = path.ancestors().nth(2).filter(|dir| !dir.join(".project_root").exists());
    let name = unnamed.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    if name.len() != 64 || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(cwd.into());
    }
    let root = cwd.ancestors().find(|dir| digest::sha256(dir.as_os_str().as_encoded_bytes()) == name);
    root.map(Into::into).context("it is of another folder, which it does not name; run the import there")
}
