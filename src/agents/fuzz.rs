//! Fuzz targets: hook payloads, and the transcripts of each agent.

use std::path::Path;
use std::sync::LazyLock;

use clap::ValueEnum;
use serde_json::json;

use super::clients::opencode;
use super::event::Origin;
use super::hook::Payload;
use super::{Agent, Parsed, Transcript, wire};
use crate::caller::Caller;
use crate::memory::Capture;
use crate::memory::model::Trace;

/// Nothing is stored, so nothing has to be there.
const NOWHERE: &str = "/nonexistent";

pub fn hook(data: &[u8]) {
    for agent in Agent::value_variants().iter().copied() {
        let Ok(mut payload) = Payload::read(data) else { return };
        // It would be opened.
        payload.transcript_path = None;
        let mut origin = payload.origin(agent, NOWHERE.into());
        let event =
            payload.moment(agent).and_then(|moment| (agent.client().decode)(moment, payload, &mut origin));
        event.and_then(|event| origin.capture(event)).into_iter().for_each(assert_storable);
    }
}

pub fn transcript(data: &[u8]) {
    let lines = || data.split(|byte| *byte == b'\n');
    let mut parsed = Vec::new();
    for agent in Agent::value_variants() {
        let Ok(mut transcript) = Transcript::new(*agent, Path::new("s.jsonl"), Path::new(NOWHERE)) else {
            continue;
        };
        parsed.extend(lines().filter_map(|line| transcript.read(line).ok()));
        parsed.push(transcript.finish().into());
    }

    let origin = Origin::new(Agent::Opencode, "s".into(), NOWHERE.into());
    for row in lines().filter_map(|line| wire::parse(line).ok()) {
        for (role, is_part) in [("user", true), ("user", false), ("assistant", false), ("synthetic", false)] {
            parsed.push(opencode::record(&origin, &json!({ "role": role }), &row, is_part));
        }
    }
    for events in parsed {
        if let Parsed::Events(captures) = events {
            captures.into_iter().for_each(assert_storable);
        }
    }
}

/// It can be read back, even from inside the lines of an export.
fn assert_storable(mut capture: Capture) {
    static CALLER: LazyLock<Caller> = LazyLock::new(|| Caller::scratch(Path::new(NOWHERE)));
    capture.tidy(&CALLER);
    let trace = capture.trace;
    let nested = serde_json::to_string(&[[[&trace]]]).unwrap();
    let [[[read]]]: [[[Trace; 1]; 1]; 1] = serde_json::from_str(&nested).unwrap();
    assert_eq!(read.text(), trace.text());
    assert!(trace.reading().is_none_or(|reading| reading.gist.len() <= 6));
}
