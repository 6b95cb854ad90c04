//! One event from an agent's hook. It is spooled first, so it never waits for the database.

mod bounds;
pub mod context;
pub mod continued;
mod given;
pub(super) mod launch;
mod limit;
mod payload;
mod remark;
mod servers;
mod shell;
mod state;
mod stop;
mod trees;
mod turn;
mod undo;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, ensure};
use given::Given;
pub use payload::Payload;
pub(super) use payload::{Moment, usual_answer};
use serde_json::{Value, json};
use shell::ShellCall;
use state::HookState;
pub use state::folder_of_call;
use stop::Stop;
pub use turn::read_open_turns;

use super::clients::cursor;
use super::event::Event;
use super::{Agent, setup};
use crate::caller::Caller;
use crate::faults::{self, OrLog, Unavailable};
use crate::home::Home;
use crate::memory::model::EventType;
use crate::memory::{Capture, Identity, Memory};
use crate::redact::PLACEHOLDER;
use crate::session::Sessions;
use crate::store::Timing;
use crate::work::Work;
use crate::{clock, excerpt};

const CATCH_UP: Duration = Duration::from_millis(150);
/// An agent that was cut off may leave much in the spool, and the briefing needs the end of it.
const CATCH_UP_AT_START: Duration = Duration::from_millis(1200);
/// A hook after a call stores the spool once it holds this many events, so that none has much to store.
const SPOOL_LENGTH: usize = 8;

/// When an agent's hook last ran.
pub fn last_heard(home: &Home, agent: Agent) -> Option<i64> {
    std::fs::read_to_string(home.heard().join(agent.to_string())).ok()?.parse().ok()
}

fn note_heard(home: &Home, agent: Agent) -> Result<()> {
    state::write(&home.heard().join(agent.to_string()), clock::now_ms().to_string().as_bytes())
}

/// When a check was last observed in an agent's own shell.
pub fn last_observed(home: &Home, agent: Agent) -> Option<i64> {
    std::fs::read_to_string(home.heard().join(format!("{agent}-check"))).ok()?.parse().ok()
}

fn note_observed(home: &Home, agent: Agent) -> Result<()> {
    state::write(&home.heard().join(format!("{agent}-check")), clock::now_ms().to_string().as_bytes())
}

/// Logs only the outermost message, since a cause may quote the payload or the config.
pub fn log_fault(error: &Error) {
    if error.is::<Unavailable>() {
        faults::log("hook", error)
    } else {
        faults::log("hook", &anyhow!("{error}"))
    }
}

/// Returns what to print for the agent. Trouble is shown to the user once, as a session starts.
pub fn handle(registered_for: Agent, payload: Payload) -> Result<Option<String>> {
    // Cursor also runs the hooks of Claude Code. With its own in place, each event would count twice.
    let agent = if cursor::has_sent(&payload) { Agent::Cursor } else { registered_for };
    if agent != registered_for && setup::has_hooks(agent) {
        return Ok(None);
    }
    let Some(moment) = payload.moment(agent) else { return Ok(None) };
    let name = payload.hook_event_name.clone();
    let mut fields = limit::fields(agent, moment, &payload);

    match respond(agent, moment, payload) {
        Ok(Answer::AtStop(answer)) => Ok(answer.map(|answer| answer.to_string())),
        Ok(Answer::Context(context)) => {
            if !context.is_empty()
                && let Value::Object(answer) = (agent.client().answer)(&name, &context)
            {
                fields.extend(answer);
            }
            Ok((!fields.is_empty()).then(|| Value::Object(fields).to_string()))
        }
        Err(error) => {
            ensure!(moment == Moment::Start, error);
            log_fault(&error);
            // Only the outermost message: the cause of a broken config quotes the file.
            let trouble = excerpt::line(&error.to_string(), 300);
            let message = format!("termkeep is not working: {trouble}. `termkeep doctor` says more.");
            Ok(Some(json!({ "systemMessage": message }).to_string()))
        }
    }
}

enum Answer {
    /// This is added to the agent's context, unless it is empty.
    Context(String),
    AtStop(Option<Value>),
}

/// Handles the event. With a broken config nothing is captured, since the user's patterns are then unknown.
fn respond(agent: Agent, moment: Moment, payload: Payload) -> Result<Answer> {
    let mut origin = payload.origin(agent, std::env::current_dir().unwrap_or_default());
    let command = ShellCall::of(&payload);
    if moment == Moment::BeforeTool && command.is_none() {
        return state::note_call(&Home::locate()?, &payload.tool_use_id.unwrap_or_default(), &origin.cwd)
            .map(|()| Answer::Context(String::new()));
    }
    let source = payload.source.clone().unwrap_or_default();
    let was_sent_back = payload.own["stop_hook_active"].as_bool();
    let began = payload.own["duration_ms"].as_u64().map(|ms| clock::now_ms().saturating_sub_unsigned(ms));
    let event = (agent.client().decode)(moment, payload, &mut origin);
    let caller = Arc::new(Caller::at(origin.cwd.clone(), None, false)?);
    caller.identify(|| agent.to_string());
    let command = command.map(|command| command.placed(&origin));
    match (moment, &command, &agent.client().observing) {
        (Moment::BeforeTool, Some(command), _) => {
            undo::before(&caller, &origin, command);
            return shell::before(&caller, &origin, command).map(|()| Answer::Context(String::new()));
        }
        (Moment::Start, _, Some(observing)) => {
            let is_on = caller.config.hooks.observe;
            observing.at_start(&caller.home, &origin.session, is_on).or_log("preparing an agent's shell");
        }
        _ => {}
    }
    let memory = Memory::new(caller.clone(), Duration::ZERO);
    let state = HookState::of(&caller.home, &origin);

    let ends_turn = matches!(moment, Moment::Prompt | Moment::Stop | Moment::End);
    match &event {
        Some(Event::Compacting) => Given::compacted().save(&state),
        Some(Event::Started(how)) => Given::at_start(how, &state).save(&state),
        _ => {}
    }
    let read_reply = ends_turn.then(|| turn::close(&memory, &state, event.as_ref())).flatten();
    let event = event.filter(|event| !(read_reply.is_some() && matches!(event, Event::Said(_))));

    // A capture is masked, and then shows the placeholder for a real secret too. Nobody reads the answer to a notice.
    let writes_mask =
        moment != Moment::Notice && matches!(&event, Some(Event::Called(call)) if call.writes(PLACEHOLDER));
    let mut capture = event.and_then(|event| match event {
        Event::Said(text) => origin.capture(Event::Reply(text)),
        event => origin.capture(event),
    });
    if agent.client().roams {
        let before = state.move_to(&origin.cwd);
        capture
            .iter_mut()
            .filter(|_| moment == Moment::AfterTool)
            .for_each(|capture| rewind(capture, before.clone()));
    }
    shell::after(&caller, &origin, command.as_ref(), capture.as_mut());
    capture.iter_mut().for_each(|capture| trees::after(&caller, &origin, command.as_ref(), capture, true));
    let reply = capture.as_ref().and_then(|capture| capture.trace.final_response.clone()).or(read_reply);
    // Even if the event is lost to a full disk, the agent can still be told what is known.
    let capture = capture.map(|capture| {
        memory.spool(Capture { at: capture.at.min(clock::now_ms()), timing: Timing::Live, ..capture })
    });
    note_heard(&caller.home, agent).or_log("noting a hook");

    let sessions = Sessions::for_command(caller.clone());
    let work = Work { memory: &memory, sessions: &sessions };
    let discarded = undo::after(work, &state, &origin, moment, command.as_ref(), capture.as_ref());
    let context = match moment {
        Moment::Start if origin.subagent.is_none() => {
            state::clear_old(&caller.home);
            crate::work::baseline::sweep(&caller.home, 0);
            read_open_turns(&memory);
            work.catch_up(CATCH_UP_AT_START);
            match continued::take(&caller, &state, agent, &source) {
                Some(memories) => {
                    Given { memories, awaits_briefing: false }.save(&state);
                    Ok(String::new())
                }
                None => context::at_start(work, &state, &origin.session),
            }
        }
        Moment::Prompt => {
            origin
                .transcript
                .clone()
                .map(|path| turn::open(&state, &origin, path))
                .transpose()
                .or_log("opening a turn");
            if let Some(end) = capture.as_ref().filter(|capture| capture.identifies == Identity::Start) {
                return Ok(Answer::Context(remark::on(work, &state, end, false) + &discarded));
            }
            let prompt = capture.and_then(|capture| capture.trace.user_prompt);
            let mut briefing = String::new();
            if origin.subagent.is_none() && Given::load(&state).awaits_briefing {
                work.catch_up(CATCH_UP);
                briefing = context::at_start(work, &state, &origin.session)?;
            }
            let memories =
                prompt.map_or(Ok(String::new()), |prompt| context::for_prompt(&memory, &state, &prompt));
            Ok(briefing + &memories? + &discarded)
        }
        Moment::Stop => {
            work.catch_up(CATCH_UP);
            let answer = stop::answer(work, &state, &origin, Stop { reply, was_sent_back });
            return Ok(Answer::AtStop(answer.or_log("looking at a turn's end").flatten()));
        }
        Moment::StopFailed | Moment::End => {
            bounds::cut_short(&memory, &origin, moment);
            work.catch_up(CATCH_UP);
            Ok(String::new())
        }
        _ => {
            if memory.waiting().len() >= SPOOL_LENGTH {
                work.take_in(Instant::now()).or_log("storing events");
            }
            let call = capture.filter(|capture| capture.trace.event_type == EventType::ToolUse);
            let Some(call) = call else { return Ok(Answer::Context(discarded)) };
            let mut blocks = vec![remark::on(work, &state, &call, writes_mask), discarded];
            blocks.extend((moment != Moment::Notice).then(|| servers::on(work, &call, began)));
            blocks.retain(|block| !block.is_empty());
            Ok(blocks.join("\n"))
        }
    };
    context.map(Answer::Context)
}

/// Goes back from the folder that a command has ended in to one from which its line gets there.
fn rewind(capture: &mut Capture, before: Option<PathBuf>) {
    let Some(run) = capture.trace.run.as_mut() else { return };
    let line = run.line();
    let mut starts = before.into_iter().chain(run.cwd.ancestors().map(PathBuf::from));
    if let Some(start) = starts.find(|start| line.changes_folder() && line.last_folder(start) == run.cwd) {
        run.cwd = start;
    }
}
