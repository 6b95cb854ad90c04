//! Hooks and transcripts both build their traces here, so they agree on what is a duplicate.

use std::path::PathBuf;

use serde_json::Value;

use super::{Agent, own_calls, tool_call};
use crate::memory::model::{EventType, Trace};
use crate::memory::{Capture, without_delivered};
use crate::{clock, digest};

/// How the messages start that agents write in the user's name.
const NOT_TYPED: [&str; 5] =
    ["<command-", "<local-command-", "<system-reminder>", "<task-notification>", "[Request interrupted"];

/// Where events come from.
#[derive(Clone)]
pub struct Origin {
    pub agent: Agent,
    pub session: String,
    pub cwd: PathBuf,
    pub at: i64,
    /// The agent's id for a prompt and all that answers it.
    pub turn: Option<String>,
}

impl Origin {
    fn capture(&self, identity: String, trace: Trace) -> Capture {
        Capture {
            analysis: None,
            session: self.session.clone(),
            cwd: self.cwd.clone(),
            at: self.at,
            identity,
            trace: Trace { agent: self.agent.to_string(), ..trace },
        }
    }

    /// A prompt or a reply goes by its text, since not every source knows its turn. See [`repeated`].
    pub fn message(&self, event_type: EventType, text: &str) -> Option<Capture> {
        let text = Some(without_delivered(text).trim().to_owned())
            .filter(|text| !text.is_empty() && is_typed(text))?;
        let identity = digest::of([&format!("{event_type:?}"), &text]);
        let (user_prompt, final_response) =
            if event_type == EventType::UserPrompt { (Some(text), None) } else { (None, Some(text)) };
        let platform_event_id = self.turn.clone();
        Some(self.capture(
            identity,
            Trace { event_type, platform_event_id, user_prompt, final_response, ..Trace::default() },
        ))
    }

    pub fn milestone(&self, event_type: EventType, detail: &str) -> Capture {
        self.capture(
            format!("{event_type:?} {}", digest::of([detail])),
            Trace { event_type, ..Trace::default() },
        )
    }

    /// Nothing for a call to termkeep itself.
    pub fn tool(
        &self,
        id: Option<&str>,
        name: &str,
        input: Value,
        output: Value,
        exit: Option<i32>,
    ) -> Option<Capture> {
        let trace = Trace {
            platform_event_id: id.map(Into::into),
            ..tool_call::trace(name, input, output, exit, &self.cwd)
        };
        let identity = id.map_or_else(|| digest::of([self.at.to_string(), trace.text()]), Into::into);
        (!own_calls::is_termkeep(&trace)).then(|| self.capture(identity, trace))
    }

    pub fn set_time(&mut self, timestamp: Option<&str>) {
        self.at = timestamp.and_then(clock::parse_iso).unwrap_or(self.at);
    }
}

pub fn is_typed(text: &str) -> bool {
    !NOT_TYPED.iter().any(|start| text.trim_start().starts_with(start))
}

/// The turn of a prompt or a reply, if that is known.
pub fn turn_of(trace: &Trace) -> Option<&str> {
    let spoken = trace.event_type.is_spoken();
    trace.platform_event_id.as_deref().filter(|_| spoken)
}

/// The identity of a message that `earlier` other turns of its session hold word for word.
pub fn repeated(identity: &str, earlier: usize) -> String {
    if earlier == 0 { identity.into() } else { format!("{identity} {earlier}") }
}
