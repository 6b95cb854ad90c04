//! Cursor, by its documents and other people's captures. It cannot be run without an account.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::Client;
use crate::agents::event::{Event, Origin};
use crate::agents::hook::{Moment, Payload};
use crate::agents::setup::{Allow, Install, Part, Setting, json};
use crate::agents::tool_call::{Call, End};
use crate::agents::wire::{self, unwrapped};
use crate::caller::WORKSPACE_VARIABLE;
use crate::home;

pub(in crate::agents) const CLIENT: Client = Client {
    program: "cursor",
    launch: None,
    folder: ".cursor",
    moved_by: None,
    settings,
    asks_first: true,
    next_step: "Restart it to load the server and the hooks. termkeep has not been run with Cursor; \
        `termkeep doctor` shows whether its hooks are heard from.",
    // afterShellExecution would give each command a second time.
    events: &[
        ("sessionStart", Moment::Start),
        ("beforeSubmitPrompt", Moment::Prompt),
        ("postToolUse", Moment::AfterTool),
        ("postToolUseFailure", Moment::ToolFailed),
        ("afterFileEdit", Moment::Notice),
        ("afterAgentResponse", Moment::Stop),
        ("stop", Moment::StopFailed),
        ("preCompact", Moment::BeforeCompaction),
        ("sessionEnd", Moment::End),
    ],
    before_tools: "",
    observing: None,
    decode,
    answer: |event, context| match event {
        "beforeSubmitPrompt" => json!({ "continue": true, "additional_context": context }),
        _ => json!({ "additional_context": context }),
    },
    answers_stop: false,
    roams: false,
    reader: None,
    left_out: None,
    history: None,
    database: None,
};

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let rules = |allow: Allow| allow.names("termkeep:*", |tool| format!("termkeep:{tool}"));
    Ok(vec![
        install.server(install.folder.join("mcp.json"), json!({ "type": "stdio" })),
        // Cursor starts a user's servers in the home folder.
        Setting::shared(install.folder.join("mcp.json"), Part::Server, |text| {
            json::server_variable(text, WORKSPACE_VARIABLE, "${workspaceFolder}")
        }),
        install.flat_hooks("hooks.json", 3),
        install.approval("permissions.json", move |text, allow| {
            json::list(text, &["mcpAllowlist"], allow, rules)
        }),
        install.skill(),
    ])
}

pub fn has_sent(payload: &Payload) -> bool {
    ["cursor_version", "workspace_roots"].iter().any(|field| payload.own.get(field).is_some())
}

fn decode(moment: Moment, mut payload: Payload, origin: &mut Origin) -> Option<Event> {
    let mut own = payload.own.take();
    // A user's hooks run in its own folder, and `cwd` may be empty.
    let root = own["workspace_roots"][0]
        .as_str()
        .map(PathBuf::from)
        .or_else(|| home::variable("CURSOR_PROJECT_DIR"));
    origin.cwd = payload.cwd.clone().filter(|cwd| cwd.is_absolute()).or(root).unwrap_or(origin.cwd.clone());
    origin.session = wire::string(&own["conversation_id"]).unwrap_or(origin.session.clone());
    origin.turn = wire::string(&own["generation_id"]);
    payload.tool_input = unwrapped(payload.tool_input);

    match moment {
        Moment::AfterTool => {
            let result = unwrapped(own["tool_output"].take());
            Some(Event::Called(Call::reported(
                payload.tool_use_id,
                payload.tool_name?,
                payload.tool_input,
                result,
            )))
        }
        Moment::ToolFailed => {
            let end = match own["failure_type"].as_str() {
                Some("permission_denied") => End::Refused,
                kind if kind == Some("timeout") || payload.is_interrupt == Some(true) => End::Stopped,
                _ => End::Failed,
            };
            payload.called((own["error_message"].take(), end))
        }
        Moment::Notice => {
            let edit = &own["edits"][0];
            let input = json!({ "file_path": own["file_path"], "old_string": edit["old_string"], "new_string": edit["new_string"] });
            Some(Event::Called(Call {
                id: None,
                name: "Edit".into(),
                input,
                output: Value::Null,
                end: End::Exit(0),
            }))
        }
        Moment::Stop => wire::string(&own["text"]).map(Event::Reply),
        Moment::StopFailed => {
            (own["status"] == "error").then(|| Event::CutOff("Cursor has stopped with an error".into()))
        }
        _ => payload.usual(moment),
    }
}
