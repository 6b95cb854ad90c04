//! What an agent's hooks leave out of a turn is taken from its transcript: as the turn ends, or if no hook tells of
//! that, as when a usage limit has cut it off, before the next briefing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::shell::{self, ShellCall};
use super::state::{self, HookState};
use crate::agents::event::{Event, Origin};
use crate::agents::{Parsed, Transcript, wire};
use crate::digest;
use crate::faults::OrLog;
use crate::memory::model::EventType;
use crate::memory::{Attempts, Capture, Identity, Memory};
use crate::project::Project;

/// Of a longer turn, only the end is read.
const TURN_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
struct Turn {
    origin: Origin,
    transcript: PathBuf,
    /// Where the lines start that have not been read.
    offset: u64,
    /// The transcript had this size when it was last read.
    #[serde(default)]
    size: u64,
}

/// A prompt in the middle of a turn opens a new one.
pub fn open(state: &HookState, origin: &Origin, transcript: PathBuf) -> Result<()> {
    if origin.agent.client().left_out.is_none() || origin.subagent.is_some() {
        return Ok(());
    }
    let offset = transcript.metadata().map_or(0, |meta| meta.len());
    Turn { origin: origin.clone(), transcript, offset, size: offset }.save(&state.turn())
}

/// Gives the turn's reply, if the transcript has it. If neither it nor `event` has one, the turn stays open,
/// since an agent may write its transcript only after its last hook.
pub fn close(memory: &Memory, state: &HookState, event: Option<&Event>) -> Option<String> {
    let has_reply = matches!(event, Some(Event::Reply(_) | Event::Said(_)));
    let awaits_reply = !has_reply && !matches!(event, Some(Event::Prompt(_)));
    let turn = Turn::load(&state.turn())?;
    let read = || {
        let (mut captures, transcript, _) = turn.read();
        captures.extend(transcript.and_then(Transcript::finish).filter(|last| !has_reply || is_reply(last)));
        let reply =
            captures.iter().rfind(|last| is_reply(last)).and_then(|last| last.trace.final_response.clone());
        turn.spool(memory, captures);
        Ok(reply)
    };
    let reply = turn.attempt(memory, read)?;
    if reply.is_some() || !awaits_reply {
        let _ = fs::remove_file(state.turn());
    }
    reply
}

fn is_reply(capture: &Capture) -> bool {
    capture.trace.event_type == EventType::AssistantMessage
}

/// Spools what the turns that no hook has closed have come to.
pub fn read_open_turns(memory: &Memory) {
    for note in state::open_turns(&memory.caller.home) {
        let Some(turn) = Turn::load(&note) else { continue };
        let size = turn.transcript.metadata().map_or(0, |meta| meta.len());
        if size == turn.size {
            continue;
        }
        let read = || {
            let (mut captures, transcript, offset) = turn.read();
            let is_over = captures.last().is_some_and(|last| is_reply(last) || last.trace.cut_off.is_some());
            captures.extend(transcript.and_then(Transcript::last_words));
            turn.spool(memory, captures);
            Ok((is_over, offset))
        };
        // What was said last stays to be read, since it may turn out to be the reply.
        match turn.attempt(memory, read) {
            Some((true, _)) => drop(fs::remove_file(note)),
            Some((false, offset)) => {
                Turn { offset, size, ..turn }.save(&note).or_log("noting a turn");
            }
            None => {}
        }
    }
}

impl Turn {
    fn load(note: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(note).ok()?).ok()
    }

    fn save(&self, note: &Path) -> Result<()> {
        state::write(note, &serde_json::to_vec(self)?)
    }

    /// Does `work` under a mark, since every call reads an open turn again.
    fn attempt<T>(&self, memory: &Memory, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let name = format!("{}-{}.turn", &digest::of([self.origin.session.as_str()])[..12], self.offset);
        let attempts = Attempts::open(&memory.caller.home);
        attempts.and_then(|mut attempts| attempts.attempt(&name, work)).or_log("reading a turn")?
    }

    /// Also gives the offset after the last line that has held something.
    fn read(&self) -> (Vec<Capture>, Option<Transcript>, u64) {
        let size = self.transcript.metadata().map_or(0, |meta| meta.len());
        let start = self.offset.max(size.saturating_sub(TURN_BYTES));
        let lines = wire::end_of(&self.transcript, start, TURN_BYTES).unwrap_or_default();
        let Some(mut transcript) = Transcript::of_turn(&self.origin, &self.transcript) else {
            return (Vec::new(), None, start);
        };

        let (mut captures, mut position, mut done) = (Vec::new(), start, start);
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            position += line.len() as u64;
            if let Ok(Parsed::Events(found)) = transcript.read(line)
                && !found.is_empty()
            {
                captures.extend(found);
                done = position;
            }
        }
        (captures, Some(transcript), done)
    }

    /// Most of a turn's commands have had their hooks, and are not spooled again.
    fn spool(&self, memory: &Memory, captures: Vec<Capture>) {
        let project = (memory.exists() && !captures.is_empty())
            .then(|| memory.project_of(&Project::of(&self.origin.cwd)).ok())
            .flatten();
        for mut capture in captures {
            let stored = project
                .and_then(|project| memory.captured(project, &capture.session, &capture.identity).ok()?);
            if capture.trace.event_type == EventType::Narration {
                // A client may date a message by the start of its request, which can be before the prompt's hook.
                capture.at = capture.at.max(self.origin.at + 1);
            }
            if capture.identifies == Identity::Words {
                capture.trace.platform_event_id.clone_from(&self.origin.turn);
            } else if stored.and_then(|stored| stored.body.run).is_some_and(|run| run.exit.is_some()) {
                continue;
            }
            let call = ShellCall::captured(&capture);
            shell::after(&memory.caller, &self.origin, call.as_ref(), Some(&mut capture));
            super::trees::after(&memory.caller, &self.origin, call.as_ref(), &mut capture, false);
            memory.spool(capture);
        }
    }
}
