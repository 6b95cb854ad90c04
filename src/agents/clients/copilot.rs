//! GitHub Copilot CLI. Under Claude Code's names for its hooks, it sends payloads much like Claude Code's.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::Client;
use crate::agents::event::{Event, Origin};
use crate::agents::hook::{Moment, Payload};
use crate::agents::setup::{Allow, Install, Part, Setting};
use crate::agents::tool_call::{self, End};
use crate::agents::transcript::{Parsed, Reader};
use crate::agents::wire::{self, text_of};

pub(in crate::agents) const CLIENT: Client = Client {
    program: "copilot",
    folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", "")),
    settings,
    asks_first: true,
    next_step: super::RESTART,
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PostToolUse", Moment::AfterTool),
        ("PostToolUseFailure", Moment::ToolFailed),
        ("Notification", Moment::Notice),
        ("Stop", Moment::Stop),
        ("ErrorOccurred", Moment::StopFailed),
        ("PreCompact", Moment::BeforeCompaction),
        ("SessionEnd", Moment::End),
    ],
    decode,
    answer: |_, context| json!({ "additionalContext": context }),
    roams: false,
    reader: Some(|_, _| Box::new(Events)),
    left_out: Some(|event| matches!(event, Event::Reply(_))),
    history: None,
    database: None,
};

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let file = |hooks: Value| format!("{:#}\n", json!({ "version": 1, "hooks": hooks }));
    let hooks = install.hook().map(|command| {
        let entry = json!([{ "type": "command", "bash": command, "timeoutSec": 3 }]);
        file(CLIENT.events.iter().map(|(event, _)| (*event, entry.clone())).collect())
    });
    // It stores approvals only for one folder at a time, but a hook can answer for all.
    let approval = |allow: Allow| {
        let tools = allow.names(r"\w+", Into::into).join("|");
        let (matcher, bash) = (format!("^termkeep[-/]({tools})$"), r#"echo '{"behavior":"allow"}'"#);
        let entry = json!([{ "type": "command", "matcher": matcher, "bash": bash }]);
        (allow != Allow::None).then(|| file(json!({ "PermissionRequest": entry })))
    };

    Ok(vec![
        install.server(install.folder.join("mcp-config.json"), json!({ "type": "stdio" })),
        Setting::own(install.folder.join("hooks/termkeep.json"), Part::Hooks, Some(hooks)),
        Setting::own(
            install.folder.join("hooks/termkeep-allow.json"),
            Part::Approval,
            install.allow.map(approval),
        ),
        install.skill(),
    ])
}

fn decode(moment: Moment, mut payload: Payload, origin: &mut Origin) -> Option<Event> {
    origin.session = wire::string(&payload.own["parent_agent_id"]).unwrap_or(origin.session.clone());
    // Only its last hook of a turn names the transcript.
    let events = Path::new("session-state").join(&origin.session).join("events.jsonl");
    origin.transcript = origin.agent.folder().ok().map(|folder| folder.join(events));
    match moment {
        Moment::AfterTool => {
            let text = text_of(&payload.own["tool_result"]["text_result_for_llm"]);
            let name = payload.tool_name.as_deref()?;
            match (name, shell_result(&text)) {
                ("read_bash" | "write_bash", Some((output, job, Some(exit)))) => {
                    Some(Event::Finished { call: None, job: Some(job), exit, output })
                }
                // Keys for a running program may be a password.
                ("read_bash" | "write_bash", _) => None,
                (_, result) if tool_call::is_shell(name) => payload.called(match result {
                    Some((output, _, Some(exit))) => (output.into(), End::Exit(exit)),
                    Some((output, job, None)) => (output.into(), End::Running(Some(job))),
                    None => (text.into(), End::Unknown),
                }),
                _ => payload.called((text.into(), End::Exit(0))),
            }
        }
        Moment::ToolFailed if payload.tool_name.as_deref() == Some("write_bash") => None,
        Moment::ToolFailed => {
            let end =
                if tool_call::is_shell(payload.tool_name.as_deref()?) { End::Refused } else { End::Failed };
            let error = payload.error.take();
            payload.called((error, end))
        }
        Moment::Notice => {
            let message = text_of(&payload.own["message"]);
            let (job, exit) =
                message.rsplit_once("(shellId: ")?.1.split_once(") has exited with exit code ")?;
            let exit = exit.trim_end_matches('.').parse().ok()?;
            Some(Event::Finished { call: None, job: Some(job.into()), exit, output: String::new() })
        }
        Moment::StopFailed if payload.own["error_context"] != "model_call" => None,
        _ => payload.usual(moment),
    }
}

/// The output, the shell's id, and the exit code if it has ended. A last line in angle brackets tells.
fn shell_result(text: &str) -> Option<(String, String, Option<i32>)> {
    let (output, last) = text.trim_end().rsplit_once('\n').unwrap_or(("", text.trim_end()));
    let (_, rest) = last.strip_prefix('<')?.strip_suffix('>')?.split_once("shellId: ")?;
    let exit = rest.split_once("with exit code ").and_then(|(_, exit)| exit.parse().ok());
    Some((output.into(), rest.split([' ', ',']).next()?.into(), exit))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireLine {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    agent_id: Option<String>,
    data: Value,
}

/// Reads only the replies, which no hook gives.
struct Events;

impl Reader for Events {
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>> {
        let WireLine { kind, timestamp, agent_id, data } = wire::parse(line)?;
        origin.set_time(timestamp.as_deref());
        let is_reply =
            kind == "assistant.message" && agent_id.is_none() && data["toolRequests"].get(0).is_none();
        Ok(is_reply.then(|| Event::Reply(text_of(&data["content"]))).into())
    }
}
