//! Codex. Its transcripts are rollout files, in the forms before and after its version 0.147.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

use super::code_mode::{self, PLAN_TOOL, Step};
use super::codex_lineage::{self, Lineage};
use crate::agents::event::{Event, Origin};
use crate::agents::hook::launch::Launch;
use crate::agents::hook::{Moment, Payload, usual_answer};
use crate::agents::observing::{self, Observing, Obstacle, Way};
use crate::agents::setup::{Install, Part, Setting, toml, variables};
use crate::agents::tool_call::{self, Call, End};
use crate::agents::transcript::{Parsed, Reader};
use crate::agents::wire::{self, text_of, unwrapped};
use crate::agents::{Client, plan};

pub(in crate::agents) const CLIENT: Client = Client {
    program: "codex",
    launch: Some(Launch {
        flag: Some("--"),
        takers: &[],
        take_words: Some(take_words),
        attaches: false,
        hooks_inherit: false,
    }),
    folder: ".codex",
    moved_by: Some(("CODEX_HOME", "")),
    settings,
    asks_first: true,
    next_step: "Start Codex, open /hooks and trust termkeep's hooks: until then Codex skips them silently. \
        An older Codex also needs `codex_hooks = true` under [features].",
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeTool),
        ("PostToolUse", Moment::AfterTool),
        ("Stop", Moment::Stop),
        ("PreCompact", Moment::BeforeCompaction),
        ("PostCompact", Moment::AfterCompaction),
        ("SessionEnd", Moment::End),
    ],
    before_tools: "Bash",
    observing: Some(Observing {
        way: Way::Config,
        session: Some("CODEX_THREAD_ID"),
        shells: &["bash", "zsh"],
        temp_dirs: Vec::new,
        obstacle,
    }),
    decode,
    answer: usual_answer,
    answers_stop: true,
    roams: false,
    reader: Some(|_, _| Box::new(Rollout::default())),
    // No hook fires for a command that is never polled, or for a turn that fails.
    left_out: Some(|event| match event {
        Event::Called(call) if [PLAN_TOOL, plan::PROPOSAL].contains(&call.name.as_str()) => call.id.is_some(),
        Event::Called(call) => call.name == ITEM_TOOL || call.name == "request_user_input",
        event => matches!(event, Event::CutOff(_) | Event::Compacted(_)),
    }),
    history: Some(|folder| Ok(vec![folder.join("sessions"), folder.join("archived_sessions")])),
    database: None,
};

/// Types of lines, and of the items in them.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &["world_state", "token_usage_record", "inter_agent_communication",
    "inter_agent_communication_metadata", "dynamic_tools_updated", "security_risk_score", "realtime_item", "message",
    "reasoning", "web_search_call", "ghost_snapshot", "compaction", "context_compaction", "additional_tools",
    "tool_search_call", "tool_search_output", "image_generation_call", "token_count", "agent_reasoning",
    "agent_reasoning_raw_content", "item_started", "context_compacted", "exec_command_begin", "patch_apply_begin",
    "patch_apply_end", "mcp_tool_call_begin", "mcp_tool_call_end", "web_search_begin", "web_search_end",
    "view_image_tool_call", "image_generation_end", "thread_settings_applied", "thread_name_updated", "thread_goal_updated",
    "thread_rolled_back", "guardian_assessment", "entered_review_mode", "exited_review_mode", "turn_diff",
    "sub_agent_activity", "dynamic_tool_call_request", "dynamic_tool_call_response", "collab_agent_spawn_end",
    "collab_agent_interaction_end", "collab_waiting_end", "collab_close_end", "collab_resume_end", "Reasoning", "WebSearch",
    "HookPrompt", "DynamicToolCall", "CollabAgentToolCall", "SubAgentActivity", "ImageView", "ImageGeneration",
    "EnteredReviewMode", "ExitedReviewMode", "ContextCompaction", "FunctionCallOutput", "Extension"];
/// The tool's name in the traces of the items that tell of a whole command.
const ITEM_TOOL: &str = "Bash";
/// The id of a call that a script makes starts with this.
const SCRIPTED: &str = "exec-";
/// The item of a command holds its output, of up to a megabyte.
const TAIL_BYTES: [u64; 2] = [64 << 10, 4 << 20];

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let program = install.program.clone();
    let server = move |text: &str| toml::server(text, program.as_deref(), &variables::all());
    let (is_wanted, values) = (install.program.is_some(), observing::values(&install.folder));
    let set_variables = move |text: &str| toml::shell_variables(text, is_wanted.then_some(&values));
    Ok(vec![
        install.script()?,
        install.zshenv(),
        Setting::shared(install.folder.join("config.toml"), Part::Server, server),
        Setting::shared(install.folder.join("config.toml"), Part::Observer, set_variables),
        install.approval("config.toml", toml::approval),
        install.nested_hooks("hooks.json", 3),
        install.skill(),
    ])
}

/// Codex skips each hook that its user has not trusted, and notes the trusted ones in its config.
fn obstacle(folder: &Path, _: &Path) -> Option<Obstacle> {
    let config = std::fs::read_to_string(folder.join("config.toml")).ok()?;
    (!config.contains("hooks.json:pre_tool_use:")).then(|| Obstacle {
        what: "its PreToolUse hook is not trusted".into(),
        remedy: "start Codex, open /hooks and trust termkeep's hooks".into(),
    })
}

/// Its hooks give no exit code, and only the last piece of a slow command's output.
fn decode(moment: Moment, payload: Payload, origin: &mut Origin) -> Option<Event> {
    if moment == Moment::Prompt {
        origin.is_scripted = payload.transcript_path.as_deref().and_then(codex_lineage::is_scripted);
    }
    if moment != Moment::AfterTool {
        return payload.usual(moment);
    }
    let Payload { tool_use_id: id, tool_name, tool_input, tool_response, transcript_path, .. } = payload;
    let mut call = Call::reported(id, tool_name?, tool_input, tool_response);
    if tool_call::is_shell(&call.name)
        && let Some(whole) =
            transcript_path.zip(call.id.as_ref()).and_then(|(path, id)| find(&path, id, origin))
    {
        call.end = whole.end;
        call.output = if text_of(&whole.output).is_empty() { call.output } else { whole.output };
    }
    if call.name == PLAN_TOOL && call.id.as_ref().is_some_and(|id| id.starts_with(SCRIPTED)) {
        call = code_mode::plan_call(&call.input["plan"]);
    }
    is_kept(&call.name).then_some(Event::Called(call))
}

/// A script's own calls come one by one, and keys for a running program may be a password.
fn is_kept(tool: &str) -> bool {
    !["exec", "wait", "write_stdin"].contains(&tool)
}

/// The call of that id, if the end of the rollout holds it already.
fn find(rollout: &Path, id: &str, origin: &Origin) -> Option<Call> {
    TAIL_BYTES.into_iter().find_map(|bytes| {
        let tail = wire::end_of(rollout, 0, bytes)?;
        let mut reader = Rollout::default();
        let lines = tail
            .split(|byte| *byte == b'\n')
            .filter(|line| memchr::memmem::find(line, id.as_bytes()).is_some());
        let mut events = lines.flat_map(|line| match reader.read(&mut origin.clone(), line) {
            Ok(Parsed::Events(events)) => events,
            _ => Vec::new(),
        });
        events.find_map(|event| match event {
            Event::Called(call) if call.id.as_deref() == Some(id) && matches!(call.end, End::Exit(_)) => {
                Some(call)
            }
            _ => None,
        })
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireLine {
    timestamp: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    payload: Value,
    metadata: Value,
}

#[derive(Default)]
struct Rollout {
    /// A subagent's or a fork's goes on with a copy of its parent's.
    has_head: bool,
    lineage: Lineage,
    is_in_turn: bool,
    /// It has an item for each command, so that scripts need no reading.
    has_items: bool,
    /// The name and input of each call that has no result yet.
    calls: HashMap<String, (String, Value)>,
    /// Each command that has outlasted its call, with its output so far.
    jobs: HashMap<String, (Option<String>, String)>,
    /// Each script that has outlasted its call, with its id and what it has printed so far.
    cells: HashMap<String, (String, String, Vec<String>)>,
}

impl Reader for Rollout {
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>> {
        let WireLine { timestamp, kind, mut payload, metadata } = wire::parse(line)?;
        origin.set_time(timestamp.as_deref());
        origin.turn = wire::string(&payload["turn_id"]).or(origin.turn.take());
        self.lineage.read(origin, &kind, &payload);
        Ok(match kind.as_str() {
            "session_meta" if self.has_head => None.into(),
            "session_meta" | "turn_context" => {
                origin.cwd = payload["cwd"].as_str().map_or(origin.cwd.clone(), Into::into);
                if kind == "session_meta" {
                    self.read_head(origin, &payload);
                }
                None.into()
            }
            "compacted" => {
                Parsed::Events(vec![Event::Unsaid, Event::Compacted(text_of(&payload["message"]))])
            }
            "response_item"
                if metadata["inherited_user_message"] == true || metadata["compaction_output"] == true =>
            {
                None.into()
            }
            // What one agent sends to another.
            "response_item" if payload["type"] == "agent_message" => None.into(),
            "response_item" | "event_msg" => {
                let item = if payload["type"] == "item_completed" { payload["item"].take() } else { payload };
                let name = text_of(&item["type"]);
                match self.item(&name, item) {
                    Some(events) => Parsed::Events(events),
                    None if BOOKKEEPING.contains(&name.as_str()) => None.into(),
                    None => Parsed::Unknown(format!("{kind}/{name}")),
                }
            }
            kind if BOOKKEEPING.contains(&kind) => None.into(),
            _ => Parsed::Unknown(kind),
        })
    }

    fn is_in_turn(&self) -> bool {
        self.is_in_turn
    }
}

impl Rollout {
    fn read_head(&mut self, origin: &mut Origin, head: &Value) {
        self.has_head = true;
        self.has_items = head["history_mode"] == "paginated";
        let spawned = &head["source"]["subagent"];
        let is_subagent = !spawned.is_null() || head["thread_source"] == "subagent";
        let parents =
            [&head["session_id"], &head["parent_thread_id"], &spawned["thread_spawn"]["parent_thread_id"]];
        let parent = parents.into_iter().find_map(wire::string).filter(|_| is_subagent);
        origin.subagent = is_subagent.then(|| text_of(&head["id"]));
        origin.session = parent.or(wire::string(&head["id"])).unwrap_or(origin.session.clone());
        origin.leads.remote = wire::string(&head["git"]["repository_url"]);
        origin.leads.branch = wire::string(&head["git"]["branch"]);
    }

    /// `None` if it is of no type that tells of something.
    fn item(&mut self, kind: &str, mut item: Value) -> Option<Vec<Event>> {
        let id = wire::string(&item["call_id"]).or(wire::string(&item["id"]));
        let texts = ["message", "content", "text"].map(|key| text_of(&item[key]));
        let text = texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
        let role = if kind == "message" { text_of(&item["role"]) } else { String::new() };

        let event = match (kind, role.as_str()) {
            ("user_message" | "UserMessage", _) => Event::Prompt(text),
            (_, "user") => return Some(typed(&item["content"]).map(Event::Prompt).into_iter().collect()),
            ("agent_message" | "AgentMessage", _) | (_, "assistant") if item["phase"] == "commentary" => {
                Event::Narrated(text)
            }
            ("agent_message" | "AgentMessage", _) | (_, "assistant") => Event::Said(text),
            ("task_started" | "turn_aborted", _) => {
                self.is_in_turn = kind == "task_started";
                Event::Unsaid
            }
            ("task_complete", _) => {
                self.is_in_turn = false;
                match wire::string(&item["last_agent_message"]) {
                    _ if !item["error"].is_null() => Event::CutOff(wire::error_message(&item["error"])),
                    reply => reply.map_or(Event::Unsaid, Event::Reply),
                }
            }
            ("error", _) => Event::CutOff(text),
            ("function_call" | "custom_tool_call" | "local_shell_call", _) => {
                self.calls.extend(id.map(|id| (id, name_and_input(&item))));
                Event::Unsaid
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                return Some(id.map(|id| self.result(id, item["output"].take())).unwrap_or_default());
            }
            ("CommandExecution" | "exec_command_end", _) => {
                self.has_items |= kind == "CommandExecution";
                self.jobs.remove(&text_of(&item["process_id"]));
                return Some(vec![Event::Unsaid, Event::Called(command(id, &item))]);
            }
            ("Plan", _) => {
                Event::Called(Call::reported(id, plan::PROPOSAL.into(), json!({ "plan": text }), Value::Null))
            }
            ("FileChange", _) => Event::Called(patch(id, &item)),
            ("McpToolCall", _) => {
                let name = format!("mcp__{}__{}", text_of(&item["server"]), text_of(&item["tool"]));
                let output = text_of(&item["result"]["content"]).into();
                Event::Called(Call { id, name, input: item["arguments"].take(), output, end: End::Unknown })
            }
            _ => return None,
        };
        Some(vec![event])
    }

    fn result(&mut self, id: String, output: Value) -> Vec<Event> {
        let Some((name, input)) = self.calls.remove(&id) else { return Vec::new() };
        let plans =
            if name == "exec" { code_mode::plans(&text_of(&input), &text_of(&output)) } else { Vec::new() };
        let steps = match name.as_str() {
            "exec" | "wait" if self.has_items => Vec::new(),
            "exec" => self.script((id, text_of(&input), Vec::new()), &output),
            "wait" => {
                let cell = self.cells.remove(input["cell_id"].to_string().trim_matches('"'));
                cell.map(|cell| self.script(cell, &output)).unwrap_or_default()
            }
            "write_stdin" => {
                let (output, end) = tool_call::without_heading(&text_of(&output));
                vec![Step::Poll(input["session_id"].to_string().trim_matches('"').into(), output, end)]
            }
            _ => {
                let output = if output.is_array() { text_of(&output).into() } else { unwrapped(output) };
                vec![Step::Call(Call::reported(Some(id), name, input, output))]
            }
        };
        plans.into_iter().chain(steps).filter_map(|step| self.follow(step)).collect()
    }

    /// Nothing until it has ended.
    fn script(
        &mut self,
        (id, script, mut printed): (String, String, Vec<String>),
        output: &Value,
    ) -> Vec<Step> {
        let text = text_of(output);
        let (heading, body) = text.split_once("Output:\n").unwrap_or(("", &text));
        printed.extend(body.trim().lines().map(Into::into));
        match heading.lines().next().unwrap_or_default().split_once("running with cell ID ") {
            Some((_, cell)) => {
                self.cells.insert(cell.trim().into(), (id, script, printed));
                Vec::new()
            }
            None => code_mode::steps(&id, &script, &printed),
        }
    }

    fn follow(&mut self, step: Step) -> Option<Event> {
        match step {
            Step::Call(call) => {
                if let End::Running(Some(job)) = &call.end {
                    self.jobs.insert(job.clone(), (call.id.clone(), text_of(&call.output)));
                }
                Some(Event::Called(call))
            }
            Step::Poll(job, more, end) => {
                self.jobs.get_mut(&job)?.1.push_str(&more);
                let End::Exit(exit) = end else { return None };
                self.jobs.remove(&job).map(|(call, output)| Event::Finished { call, job: None, exit, output })
            }
        }
    }
}

fn command(id: Option<String>, item: &Value) -> Call {
    let folder = item["cwd"].as_str().map(|text| match text.strip_prefix("file://") {
        Some(path) => percent_decode_str(path).decode_utf8_lossy(),
        None => text.into(),
    });
    let input = json!({ "command": tool_call::command(item), "workdir": folder });
    let output =
        ["aggregated_output", "output", "stdout"].into_iter().find_map(|key| wire::string(&item[key]));
    let end = match wire::exit_code(&item["exit_code"]) {
        _ if item["status"] == "declined" => End::Refused,
        // It has ended the command itself, as the turn or the session ended.
        Some(..0) => End::Stopped,
        exit => End::of(exit),
    };
    Call { id, name: ITEM_TOOL.into(), input, output: output.into(), end }
}

/// In the form in which its hook gets it.
fn patch(id: Option<String>, item: &Value) -> Call {
    let part = |(file, change): (&String, &Value)| {
        let added = text_of(&change["content"]).lines().map(|line| format!("+{line}\n")).collect::<String>();
        match change["type"].as_str() {
            Some("add") => format!("*** Add File: {file}\n{added}"),
            Some("delete") => format!("*** Delete File: {file}\n"),
            _ => format!("*** Update File: {file}\n{}\n", text_of(&change["unified_diff"]).trim_end()),
        }
    };

    let parts: String = item["changes"].as_object().into_iter().flatten().map(part).collect();
    let end = match item["status"].as_str() {
        Some("declined") => End::Refused,
        Some("failed") => End::Failed,
        _ => End::Exit(0),
    };
    let input = json!({ "command": format!("*** Begin Patch\n{parts}*** End Patch\n") });
    Call { id, name: "apply_patch".into(), input, output: item["stderr"].clone(), end }
}

/// Codex also sends its instructions, its environment and its pictures in the user's name, each in a tag.
fn typed(content: &Value) -> Option<String> {
    let blocks = content.as_array()?.iter().filter_map(|block| block["text"].as_str());
    let typed: Vec<&str> = blocks.filter(|text| !text.trim_start().starts_with('<')).collect();
    (!typed.is_empty()).then(|| typed.join("\n"))
}

fn name_and_input(call: &Value) -> (String, Value) {
    let parts = ["namespace", "name"].into_iter().filter_map(|key| call[key].as_str());
    let parts: Vec<&str> =
        parts.filter(|part| *part != "functions").map(|part| part.trim_end_matches('_')).collect();
    let name = Some(parts.join("__")).filter(|name| !name.is_empty());

    let input = ["arguments", "input", "action"].into_iter().find_map(|key| call.get(key).cloned());
    (name.unwrap_or("shell".into()), unwrapped(input.unwrap_or_default()))
}

/// These flags take no value. Any other is taken to have one, so that no value is mistaken for a prompt.
#[rustfmt::skip]
const SWITCHES: [&str; 20] = ["--json", "--full-auto", "--oss", "--search", "--last", "--all", "--ephemeral", "--yolo",
    "--strict-config", "--cloud", "--approve-for-me", "--worktree", "--no-daemon", "--trust",
    "--skip-git-repo-check", "--no-alt-screen", "--ignore-user-config", "--ignore-rules",
    "--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"];

/// Takes the prompt, and any `--` before it, out of the arguments, since Codex refuses a second one.
fn take_words(arguments: &mut Vec<OsString>) -> Option<OsString> {
    let end = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    if end < arguments.len() {
        arguments.remove(end);
    }
    let (mut values, mut needs_id) = (0_usize, false);
    let has_last = arguments.iter().any(|word| word == "--last");
    let at = arguments.iter().enumerate().position(|(at, word)| {
        let word = word.to_string_lossy();
        match &*word {
            _ if at >= end => return !std::mem::take(&mut needs_id),
            "-i" | "--image" => values = usize::MAX,
            flag if flag.starts_with('-') => {
                let is_bare = if flag.starts_with("--") { !flag.contains('=') } else { flag.len() == 2 };
                values = usize::from(is_bare && !SWITCHES.contains(&flag));
            }
            _ if values > 0 => values -= 1,
            "exec" | "e" | "review" => {}
            "resume" | "fork" => needs_id = !has_last,
            _ => return !std::mem::take(&mut needs_id),
        }
        false
    })?;
    Some(arguments.remove(at))
}
