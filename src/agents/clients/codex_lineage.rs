//! What a Codex rollout says of its own history: who has started it, what it was forked from, and what was rolled back.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::agents::event::Origin;
use crate::agents::turns::Link;
use crate::agents::wire::{self, text_of};
use crate::digest;

/// The first line holds the model's instructions too.
const HEAD_BYTES: u64 = 1 << 20;
/// An id of this length is a UUID, which no other conversation has by chance.
const UUID_BYTES: usize = 36;

#[derive(Default)]
pub struct Lineage {
    /// This is the id of the oldest conversation that the rollout is known to descend from.
    root: Option<String>,
    /// This is a hash of the replies so far, which tells turns without ids apart.
    replies: String,
}

impl Lineage {
    /// A fork holds a copy of its parent's lines under new times, and the ids of their turns stay.
    pub fn read(&mut self, origin: &mut Origin, kind: &str, payload: &Value) {
        if kind == "session_meta" {
            if self.root.is_none() {
                origin.is_scripted = Some(is_script(payload));
            }
            self.root = wire::string(&payload["forked_from_id"]).or(wire::string(&payload["id"]));
        }
        origin.line = match (&origin.turn, &self.root) {
            (Some(turn), _) if turn.len() >= UUID_BYTES => Some(turn.clone()),
            (Some(turn), Some(root)) => Some(format!("{root} {turn}")),
            (None, Some(root)) => Some(format!("{root} {}", self.replies)),
            (_, None) => None,
        };
        match payload["type"].as_str() {
            Some("agent_message") => {
                self.replies = digest::of([&self.replies, &text_of(&payload["message"])])
            }
            Some("thread_rolled_back") => {
                origin.link = payload["num_turns"].as_u64().map(|count| Link::Back(count as usize));
            }
            _ => {}
        }
    }
}

fn is_script(head: &Value) -> bool {
    let originator = text_of(&head["originator"]);
    head["source"] == "exec" || originator == "codex_exec" || originator.starts_with("codex_sdk")
}

/// A hook is told nothing of this, so it reads the rollout's first line.
pub fn is_scripted(rollout: &Path) -> Option<bool> {
    let file = rollout.is_file().then(|| File::open(rollout).ok())??;
    let mut line = Vec::new();
    BufReader::new(file.take(HEAD_BYTES)).read_until(b'\n', &mut line).ok()?;
    let head: Value = wire::parse(&line).ok()?;
    (head["type"] == "session_meta").then(|| is_script(&head["payload"]))
}
