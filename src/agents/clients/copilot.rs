//! GitHub Copilot CLI. Under Claude Code's names for its hooks, it sends payloads much like Claude Code's.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::Client;
use crate::agents::event::{Event, Origin};
use crate::agents::hook::launch::Launch;
use crate::agents::hook::{Moment, Payload};
use crate::agents::observing::{self, Observing, Obstacle, Way};
use crate::agents::setup::{Allow, Install, Part, Setting, json};
use crate::agents::tool_call::{self, End};
use crate::agents::transcript::{Parsed, Reader};
use crate::agents::wire::{self, text_of};

pub(in crate::agents) const CLIENT: Client = Client {
    program: "copilot",
    launch: Some(Launch {
        flag: Some("-i"),
        takers: &["-p", "--prompt", "-i", "--interactive"],
        take_words: None,
        attaches: true,
        hooks_inherit: true,
    }),
    folder: ".copilot",
    moved_by: Some(("COPILOT_HOME", "")),
    settings,
    asks_first: true,
    next_step: super::RESTART,
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeTool),
        ("PostToolUse", Moment::AfterTool),
        ("PostToolUseFailure", Moment::ToolFailed),
        ("Notification", Moment::Notice),
        ("Stop", Moment::Stop),
        ("ErrorOccurred", Moment::StopFailed),
        ("PreCompact", Moment::BeforeCompaction),
        ("SessionEnd", Moment::End),
    ],
    before_tools: "Bash",
    observing: Some(Observing {
        way: Way::Sourced,
        session: Some("COPILOT_AGENT_SESSION_ID"),
        shells: &["bash"],
        temp_dirs: Vec::new,
        obstacle,
    }),
    decode,
    answer: |_, context| json!({ "additionalContext": context }),
    answers_stop: false,
    roams: false,
    reader: Some(|_, _| Box::new(Events)),
    left_out: Some(|event| matches!(event, Event::Reply(_))),
    history: None,
    database: None,
};

const EXTENSION: &str = include_str!("copilot-extension.mjs");

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let file = |hooks: Value| format!("{:#}\n", json!({ "version": 1, "hooks": hooks }));
    let hooks = install.hook().map(|command| {
        let entry = json!([{ "type": "command", "bash": command, "timeoutSec": 3 }]);
        // It refuses a call whose hook fails, as one does whose binary is gone.
        let bash = format!("{command} || true");
        let before =
            json!([{ "type": "command", "matcher": CLIENT.before_tools, "bash": bash, "timeoutSec": 30 }]);
        let entry_at = |moment| if moment == Moment::BeforeTool { before.clone() } else { entry.clone() };
        file(CLIENT.events.iter().map(|(event, moment)| (*event, entry_at(*moment))).collect())
    });
    let script = json!(observing::script_path(&install.folder).to_string_lossy()).to_string();
    let extension = install.program.is_some().then(|| EXTENSION.replacen("\"startup.sh\"", &script, 1));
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
        install.script()?,
        Setting::own(
            install.folder.join("extensions/termkeep/extension.mjs"),
            Part::Observer,
            Some(extension),
        ),
        install.skill(),
    ])
}

/// Only an extension can give its shells a script, and extensions are among its experimental features.
fn obstacle(folder: &Path, _: &Path) -> Option<Obstacle> {
    let read = |file: &str| json::read(&std::fs::read_to_string(folder.join(file)).ok()?);
    let mut settings = ["settings.json", "config.json"].into_iter().filter_map(read);
    (!settings.any(|settings| settings["experimental"] == true)).then(|| Obstacle {
        what: "it loads extensions only with its experimental features on".into(),
        remedy: "start it with `--experimental`".into(),
    })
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

/// Reads only the agent's words, which no hook gives.
struct Events;

impl Reader for Events {
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>> {
        let WireLine { kind, timestamp, agent_id, data } = wire::parse(line)?;
        origin.set_time(timestamp.as_deref());
        let words = if data["toolRequests"].get(0).is_none() { Event::Reply } else { Event::Narrated };
        let is_own = kind == "assistant.message" && agent_id.is_none();
        Ok(is_own.then(|| words(text_of(&data["content"]))).into())
    }
}
