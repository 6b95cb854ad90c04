//! What happens in a conversation. Hooks and transcripts both make their traces from these, so they agree.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::tool_call::{Call, End};
use super::turns::Link;
use super::{Agent, own_calls, plan, prompt, steering};
use crate::memory::model::{EventType, Execution, Trace, strings};
use crate::memory::{Capture, Identity, Leads, without_delivered};
use crate::{clock, digest};

pub enum Event {
    /// With the way that it started.
    Started(String),
    /// What has come in the user's name.
    Prompt(String),
    Called(Call),
    /// A command that was left running has ended. It goes by its call's id, or by its job's.
    Finished {
        call: Option<String>,
        job: Option<String>,
        exit: i32,
        output: String,
    },
    /// The agent's words, which are its reply only if the turn ends with them.
    Said(String),
    /// The agent has said these words between its calls.
    Narrated(String),
    /// The turn goes on, or is broken off, after what was said.
    Unsaid,
    Reply(String),
    /// The turn has ended with no reply, for this reason.
    CutOff(String),
    Compacting,
    /// With the summary.
    Compacted(String),
    Ended,
}

/// Where events come from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub agent: Agent,
    /// A subagent's is that of the conversation that it works for.
    pub session: String,
    /// Its id, if a subagent is at work. Only its calls are kept: its prompt and its reply are another's call.
    pub subagent: Option<String>,
    pub cwd: PathBuf,
    pub at: i64,
    /// Tells a prompt and all that answers it from the session's others.
    pub turn: Option<String>,
    /// Of a hook: where its conversation is written.
    pub transcript: Option<PathBuf>,
    /// This says whether a script or a person sends the prompts, if that is known.
    #[serde(default)]
    pub is_scripted: Option<bool>,
    /// The copies of a transcript's line share this with it.
    #[serde(skip)]
    pub line: Option<String>,
    #[serde(skip)]
    pub link: Option<Link>,
    #[serde(skip)]
    pub leads: Leads,
}

impl Origin {
    pub fn new(agent: Agent, session: String, cwd: PathBuf) -> Self {
        let (subagent, turn, transcript, is_scripted, line, link, leads) = Default::default();
        Self {
            agent,
            session,
            subagent,
            cwd,
            at: clock::now_ms(),
            turn,
            transcript,
            is_scripted,
            line,
            link,
            leads,
        }
    }

    pub fn set_time(&mut self, timestamp: Option<&str>) {
        self.at = timestamp.and_then(clock::parse_iso).unwrap_or(self.at);
    }

    pub fn capture(&self, event: Event) -> Option<Capture> {
        match event {
            Event::Called(call) => self.call(call),
            Event::Finished { call, job, exit, output } => {
                let run = Some(Execution { exit: Some(exit), job, ..Execution::default() });
                let trace = Trace { run, tool_output: output.into(), ..Trace::default() };
                Some(self.of(call.unwrap_or_default(), Identity::Start, trace))
            }
            _ if self.subagent.is_some() => None,
            Event::Said(_) | Event::Unsaid => None,
            Event::Started(how) => Some(self.milestone(EventType::SessionInit, &how)),
            Event::Compacting => Some(self.milestone(EventType::Compaction, &self.at.to_string())),
            Event::Ended => Some(self.milestone(EventType::SessionEnd, "")),
            Event::Prompt(text) => self.words(EventType::UserPrompt, &prompt::typed(&text)?),
            Event::Narrated(text) => self.words(EventType::Narration, &text),
            Event::Reply(text) => self.words(EventType::AssistantMessage, &text),
            Event::Compacted(summary) => self.words(EventType::Compaction, &summary),
            Event::CutOff(reason) => self.words(EventType::SessionEnd, &reason),
        }
    }

    fn of(&self, identity: String, identifies: Identity, trace: Trace) -> Capture {
        let trace = Trace { agent: self.agent.to_string(), ..trace };
        let mut capture = Capture::new(self.session.clone(), self.cwd.clone(), self.at, identity, trace);
        (capture.identifies, capture.leads) = (identifies, self.leads.clone());
        capture.is_scripted = self.is_scripted;
        let line = self.line.as_ref().filter(|_| identifies != Identity::Start);
        capture.fingerprint = line.map(|line| digest::of([line, &capture.identity]));
        capture
    }

    /// They go by their text, since a hook and a transcript may name their turn differently.
    fn words(&self, event_type: EventType, text: &str) -> Option<Capture> {
        let text = Some(without_delivered(text).trim().to_owned()).filter(|text| !text.is_empty())?;
        let identity = digest::of([&format!("{event_type:?}"), &text]);
        let mut trace = Trace { event_type, platform_event_id: self.turn.clone(), ..Trace::default() };
        trace.planning = match event_type {
            EventType::UserPrompt => plan::of_prompt(&text),
            EventType::AssistantMessage => plan::of_reply(&text),
            _ => None,
        };
        *match event_type {
            EventType::UserPrompt => &mut trace.user_prompt,
            EventType::SessionEnd => &mut trace.cut_off,
            _ => &mut trace.final_response,
        } = Some(text);
        Some(self.of(identity, Identity::Words, trace))
    }

    fn milestone(&self, event_type: EventType, detail: &str) -> Capture {
        let identity = format!("{event_type:?} {}", digest::of([detail]));
        self.of(identity, Identity::Event, Trace { event_type, ..Trace::default() })
    }

    /// Gives nothing for a call that was refused without words, or one to termkeep itself.
    /// One without an id goes by its words.
    fn call(&self, mut call: Call) -> Option<Capture> {
        let steering = steering::of(&call);
        if call.end == End::Refused && steering.is_none() {
            return None;
        }
        let (identity, identifies, occasion) = match &call.id {
            Some(id) => (id.clone(), Identity::Event, id.clone()),
            None => (digest::of([&call.name, &strings(&call.input)]), Identity::Words, self.at.to_string()),
        };
        if let Some((event_type, words)) = steering {
            let (user_prompt, platform_event_id) = (Some(words), Some(occasion));
            let trace = Trace { event_type, user_prompt, platform_event_id, ..Trace::default() };
            return Some(self.of(identity, identifies, trace));
        }
        let planning = plan::of_call(self, &call);
        if planning.as_ref().is_some_and(|planning| planning.plan().is_some()) {
            // The plan is kept whole, so these would only repeat it.
            (call.input, call.output) = Default::default();
        }
        let trace = Trace { platform_event_id: Some(occasion), planning, ..call.trace(&self.cwd) };
        (!own_calls::is_termkeep(&trace)).then(|| self.of(identity, identifies, trace))
    }
}
