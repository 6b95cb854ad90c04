//! The line that names `termkeep continue` when Claude Code meets a usage limit.
//!
//! Of the answer to a failed turn it passes on only a terminal's notification, which not every terminal shows. So the
//! line also stands in the conversation, once, if the person tries again soon.

use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::state::{self, HookState};
use super::{Moment, Payload};
use crate::agents::Agent;
use crate::clock;
use crate::faults::OrLog;
use crate::home::Home;
use crate::project::changed_at;

/// After this time the limit may well be over.
const SOON_MS: i64 = 15 * 60_000;

/// Gives the fields that the hook's answer needs to show the line, which are none as a rule.
pub fn fields(agent: Agent, moment: Moment, payload: &Payload) -> Map<String, Value> {
    let note = || {
        let (home, origin) = (Home::locate().ok()?, payload.origin(agent, PathBuf::new()));
        Some(HookState::of(&home, &origin).limit())
    };
    let mut fields = Map::new();
    match moment {
        _ if agent != Agent::ClaudeCode || payload.agent_id.is_some() => {}
        Moment::StopFailed if is_usage_limit(payload) => {
            note().map(|note| state::write(&note, b"")).transpose().or_log("noting a usage limit");
            let line = line(agent);
            fields.insert("terminalSequence".into(), format!("\x1b]9;{line}\x07").into());
        }
        Moment::Prompt => {
            let met_at =
                note().and_then(|note| Some(changed_at(&note)).filter(|_| fs::remove_file(&note).is_ok()));
            if met_at.is_some_and(|at| clock::now_ms() - at < SOON_MS) {
                fields.insert("systemMessage".into(), line(agent).into());
            }
        }
        _ => {}
    }
    fields
}

/// Claude Code gives a server that is briefly too busy the same type of error, and says so in its words.
fn is_usage_limit(payload: &Payload) -> bool {
    payload.error == "rate_limit"
        && !payload
            .last_assistant_message
            .as_ref()
            .is_some_and(|words| words.contains("not your usage limit"))
}

fn line(agent: Agent) -> String {
    match Agent::launchable().find(|other| *other != agent) {
        Some(other) => format!("termkeep: at a usage limit, `termkeep continue {other}` goes on with this work"),
        None => "termkeep: at a usage limit, install another agent, and `termkeep continue AGENT` goes on with this work"
            .into(),
    }
}
