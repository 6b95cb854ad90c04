//! Fuzz targets: hook payloads, and the transcripts of each agent.

use std::path::Path;
use std::sync::LazyLock;

use super::origin::Origin;
use super::{Agent, Parsed, Transcript, hook, opencode, wire};
use crate::caller::Caller;
use crate::memory::Capture;
use crate::memory::model::Trace;

/// Nothing is stored, so nothing has to be there.
const NOWHERE: &str = "/nonexistent";

fn origin(agent: Agent) -> Origin {
    Origin { agent, session: "s".into(), cwd: NOWHERE.into(), at: 0, turn: None }
}

pub fn hook(data: &[u8]) {
    for agent in [Agent::ClaudeCode, Agent::Codex] {
        let Ok(mut event) = hook::read(data) else { return };
        // It would be opened.
        event.transcript_path = None;
        if let Some(capture) = hook::capture(&origin(agent), event) {
            assert_storable(capture);
        }
    }
}

pub fn transcript(data: &[u8]) {
    let lines = || data.split(|byte| *byte == b'\n');
    let mut parsed = Vec::new();
    for agent in [Agent::ClaudeCode, Agent::Codex] {
        let mut transcript = Transcript::new(agent, Path::new("s.jsonl"), Path::new(NOWHERE));
        parsed.extend(lines().filter_map(|line| transcript.read(line).ok()));
    }
    for row in lines().filter_map(|line| wire::parse(line).ok()) {
        for (role, is_part) in [("user", true), ("user", false), ("assistant", false)] {
            parsed.push(opencode::record(&origin(Agent::Opencode), role, &row, is_part));
        }
    }
    for events in parsed {
        if let Parsed::Events(captures) = events {
            captures.into_iter().for_each(assert_storable);
        }
    }
}

/// It can be read back, even from inside the lines of an export.
fn assert_storable(capture: Capture) {
    static CALLER: LazyLock<Caller> = LazyLock::new(|| Caller::scratch(Path::new(NOWHERE)));
    let trace = capture.prepare(&CALLER).trace;
    let nested = serde_json::to_string(&[[[&trace]]]).unwrap();
    let [[[read]]]: [[[Trace; 1]; 1]; 1] = serde_json::from_str(&nested).unwrap();
    assert_eq!(read.text(), trace.text());
    assert!(trace.reading().is_none_or(|reading| reading.gist.len() <= 6));
}
