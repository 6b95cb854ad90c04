//! Claude Code. Its transcripts have one line for each block of a message.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::event::{Event, Origin};
use crate::agents::hook::launch::Launch;
use crate::agents::hook::{Moment, Payload, usual_answer};
use crate::agents::observing::{Observing, Way};
use crate::agents::setup::{Allow, Install, Setting, json};
use crate::agents::tool_call::{self, Call, End};
use crate::agents::transcript::{Parsed, Reader};
use crate::agents::turns::{Link, Parent};
use crate::agents::wire::{self, tagged, text_of};
use crate::agents::{Client, prompt};
use crate::{home, limits};

pub(in crate::agents) const CLIENT: Client = Client {
    program: "claude",
    launch: Some(Launch {
        flag: None,
        takers: &["-p", "--print"],
        take_words: None,
        attaches: true,
        hooks_inherit: true,
    }),
    folder: ".claude",
    moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
    settings,
    asks_first: true,
    next_step: super::RESTART,
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::BeforeTool),
        ("PostToolUse", Moment::AfterTool),
        ("PostToolUseFailure", Moment::ToolFailed),
        ("Stop", Moment::Stop),
        ("StopFailure", Moment::StopFailed),
        ("PreCompact", Moment::BeforeCompaction),
        ("PostCompact", Moment::AfterCompaction),
        ("SessionEnd", Moment::End),
    ],
    before_tools: "Bash|mcp__termkeep__.*",
    observing: Some(Observing {
        way: Way::EnvFile("CLAUDE_ENV_FILE"),
        session: Some("CLAUDE_CODE_SESSION_ID"),
        shells: &["bash", "zsh"],
        temp_dirs,
        obstacle: |_, _| None,
    }),
    decode,
    answer: usual_answer,
    answers_stop: true,
    roams: true,
    reader: Some(|_, _| Box::new(Lines::default())),
    // No hook fires for a call that the person rejects.
    left_out: Some(|event| matches!(event, Event::Called(call) if call.end == End::Refused)),
    history: Some(|folder| Ok(vec![folder.join("projects")])),
    database: None,
};

#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &["summary", "system", "attachment", "progress", "file-history-snapshot", "file-history-delta",
    "queue-operation", "last-prompt", "permission-mode", "mode", "repl-mode", "memory-mode", "custom-title", "ai-title",
    "agent-name", "agent-color", "agent-setting", "pr-link", "tag", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "call-started", "declined-call", "tools-used", "cost-state", "worktree-state",
    "bridge-session", "fork-context-ref", "content-replacement", "attribution-snapshot", "hybrid-organization",
    "artifact-comment-monitor", "task-summary", "relocated"];
/// How the result of a command starts that goes on in the background.
const BACKGROUND: [&str; 3] =
    ["Command running in background", "Command did not complete within", "Command was manually backgrounded"];
/// The exit codes of a background command that something has killed.
const KILLED: [i32; 2] = [137, 144];

fn settings(install: &Install) -> Result<Vec<Setting>> {
    let state = home::variable("CLAUDE_CONFIG_DIR").unwrap_or(home::user_home()?).join(".claude.json");
    let rules = |allow: Allow| allow.names("mcp__termkeep", |tool| format!("mcp__termkeep__{tool}"));
    Ok(vec![
        install.server(state, json!({ "type": "stdio" })),
        install.nested_hooks("settings.json", 3),
        install.approval("settings.json", move |text, allow| {
            json::list(text, &["permissions", "allow"], allow, rules)
        }),
        install.skill(),
    ])
}

/// Its sandbox lets a command write to a folder of the user's in one of these.
fn temp_dirs() -> Vec<PathBuf> {
    let name = format!("claude-{}", rustix::process::getuid().as_raw());
    let roots = home::variable("CLAUDE_CODE_TMPDIR").into_iter().chain([std::env::temp_dir(), "/tmp".into()]);
    roots.flat_map(|root| [root.join(&name), root.join("claude"), root]).collect()
}

fn decode(moment: Moment, mut payload: Payload, origin: &mut Origin) -> Option<Event> {
    origin.is_scripted = std::env::var("CLAUDE_CODE_ENTRYPOINT").ok().as_deref().map(is_script);
    let name = payload.tool_name.clone().unwrap_or_default();
    match moment {
        Moment::Prompt => payload.prompt.map(sent),
        Moment::AfterTool => {
            let result = payload.tool_response.take();
            polled(&name, &result).or_else(|| {
                let result = succeeded(&name, &payload.tool_input, result);
                payload.called(result)
            })
        }
        Moment::ToolFailed => {
            let (output, end) = failed(&text_of(&payload.error));
            let end = if payload.is_interrupt == Some(true) { End::Stopped } else { end };
            payload.called((output, end))
        }
        _ => payload.usual(moment),
    }
}

/// `claude -p` has the entry point `sdk-cli`, and the SDKs have `sdk-ts` and `sdk-py`.
fn is_script(entry_point: &str) -> bool {
    entry_point.starts_with("sdk") || ["mcp", "claude-code-github-action"].contains(&entry_point)
}

/// The end of a background command comes in the user's name.
fn sent(text: String) -> Event {
    let notice = || {
        let field = |tag| tagged(&text, tag);
        let (_, code) = field("summary")?.rsplit_once("exit code ")?;
        let exit = code.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let job = field("task-id").filter(|_| !KILLED.contains(&exit))?;
        let file = field("output-file").map(Path::new).filter(|file| file.ends_with(format!("{job}.output")));
        let output = file.and_then(end_of_output).unwrap_or_default();
        let output =
            output.trim_end().trim_end_matches(&format!("[exited with code {exit}]")).trim_end().into();
        Some(Event::Finished {
            call: field("tool-use-id").map(Into::into),
            job: Some(job.into()),
            exit,
            output,
        })
    };
    text.trim_start().starts_with("<task-notification>").then(notice).flatten().unwrap_or(Event::Prompt(text))
}

fn end_of_output(file: &Path) -> Option<String> {
    wire::end_of(file, 0, limits::MESSAGE_BYTES as u64 / 4)
        .map(|bytes| String::from_utf8_lossy(&bytes).into())
}

/// A background command whose end the agent has fetched gets no notice.
fn polled(name: &str, result: &Value) -> Option<Event> {
    let (task, id) = match name {
        "TaskOutput" => (&result["task"], "task_id"),
        "BashOutput" => (result, "shellId"),
        _ => return None,
    };
    let output = task.get("output").map_or_else(|| printed(task), text_of);
    let exit = wire::exit_code(&task["exitCode"]).filter(|exit| !KILLED.contains(exit))?;
    Some(Event::Finished { call: None, job: wire::string(&task[id]), exit, output })
}

/// Of a long output it gives only the start, and keeps the whole in a file.
fn printed(result: &Value) -> String {
    let file = result["persistedOutputPath"].as_str().map(Path::new);
    let file = file.filter(|file| file.parent().is_some_and(|folder| folder.ends_with("tool-results")));
    if let Some(whole) = file.and_then(end_of_output) {
        return whole;
    }
    let both = [&result["stdout"], &result["stderr"]].map(text_of).join("\n");
    both.lines().filter(|line| !line.starts_with("Shell cwd was reset to ")).collect::<Vec<_>>().join("\n")
}

/// `result` has fields, except in a subagent's transcript, which has only the text that the model got.
fn succeeded(name: &str, input: &Value, result: Value) -> (Value, End) {
    if !tool_call::is_shell(name) {
        return (result, End::Exit(0));
    }
    let job = wire::string(&result["backgroundTaskId"]);
    let output = if result.is_object() { printed(&result) } else { text_of(&result) };
    let says_so = !result.is_object() && BACKGROUND.iter().any(|start| output.starts_with(start));
    if job.is_some() || says_so || input["run_in_background"] == true {
        return (Value::Null, End::Running(job));
    }
    let end = match result["interrupted"] == true {
        true => End::Stopped,
        // It takes an exit code of 1 from `grep`, `diff` and `test` for a success, and says what that means.
        false => End::Exit(result["returnCodeInterpretation"].is_string().into()),
    };
    (output.trim_start_matches('\n').into(), end)
}

fn failed(error: &str) -> (Value, End) {
    let (output, end) = tool_call::without_heading(error);
    let end = match end {
        _ if tool_call::is_refusal(error) => End::Refused,
        _ if output.starts_with("Command timed out") || output.starts_with("[Request interrupted") => {
            End::Stopped
        }
        End::Unknown => End::Failed,
        end => end,
    };
    (output.into(), end)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireLine {
    #[serde(rename = "type")]
    kind: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    git_branch: Option<String>,
    timestamp: Option<String>,
    prompt_id: Option<String>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    /// A compaction starts a new chain, and names the old one's end here.
    logical_parent_uuid: Option<String>,
    entrypoint: Option<String>,
    is_api_error_message: Option<bool>,
    is_meta: Option<bool>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    tool_denial_kind: Option<String>,
    tool_use_result: Value,
    worktree_session: Value,
    attachment: Value,
    message: Value,
}

#[derive(Default)]
struct Lines {
    /// The name and input of each call that has no result yet.
    calls: HashMap<String, (String, Value)>,
    /// Where the last line has left its shell.
    cwd: Option<PathBuf>,
}

impl Reader for Lines {
    fn read(&mut self, origin: &mut Origin, line: &[u8]) -> Result<Parsed<Event>> {
        let mut line: WireLine = wire::parse(line)?;
        origin.set_time(line.timestamp.as_deref());
        origin.session = line.session_id.take().unwrap_or(origin.session.clone());
        origin.subagent = (line.is_sidechain == Some(true)).then(String::new);
        origin.turn = line.prompt_id.take().or(origin.turn.take());
        origin.is_scripted = line.entrypoint.as_deref().map(is_script).or(origin.is_scripted);
        (origin.line, origin.link) = (line.uuid.clone(), link(&mut line));
        origin.leads.branch = line.git_branch.take().or(origin.leads.branch.take());
        origin.leads.folder =
            line.worktree_session["originalCwd"].as_str().map(Into::into).or(origin.leads.folder.take());

        let blocks = line.message["content"].as_array().cloned().unwrap_or_default();
        // The line of a result names the folder that its command has ended in.
        let before = self.cwd.clone().filter(|_| blocks.iter().any(|block| block["type"] == "tool_result"));
        self.cwd = line.cwd.take().or(self.cwd.take());
        origin.cwd = before.or(self.cwd.clone()).unwrap_or(origin.cwd.clone());

        let said = match line.kind.as_str() {
            "user" => by_user(&line),
            "assistant" => by_agent(&line),
            "attachment"
                if line.attachment["type"] == "queued_command" && line.attachment["isMeta"] != true =>
            {
                Some(sent(text_of(&line.attachment["prompt"])))
            }
            kind if BOOKKEEPING.contains(&kind) => None,
            _ => return Ok(Parsed::Unknown(line.kind)),
        };
        let calls = blocks.into_iter().filter_map(|block| self.tool_block(block, &mut line));
        Ok(Parsed::Events(said.into_iter().chain(calls).collect()))
    }
}

/// A rewind or an edit shows as a prompt whose parent is a line of an earlier turn.
fn link(line: &mut WireLine) -> Option<Link> {
    let parent = line.parent_uuid.take().or(line.logical_parent_uuid.take());
    let parent = match parent {
        _ if line.is_sidechain == Some(true) => Parent::Latest,
        _ if line.kind != "user" || line.is_compact_summary == Some(true) => Parent::Within(parent),
        parent => parent.map_or(Parent::None, Parent::Line),
    };
    Some(Link::Line { id: line.uuid.take()?, parent })
}

fn by_user(line: &WireLine) -> Option<Event> {
    let text = text_of(&line.message["content"]);
    match sent(text) {
        Event::Prompt(text) if line.is_compact_summary == Some(true) => Some(Event::Compacted(text)),
        Event::Prompt(text) if text.starts_with("[Request interrupted") => Some(Event::Unsaid),
        Event::Prompt(text) => {
            (line.is_meta != Some(true) && prompt::typed(&text).is_some()).then_some(Event::Prompt(text))
        }
        finished => Some(finished),
    }
}

fn by_agent(line: &WireLine) -> Option<Event> {
    let text = Some(text_of(&line.message["content"])).filter(|text| !text.trim().is_empty())?;
    match line.message["stop_reason"].as_str() {
        _ if line.is_api_error_message == Some(true) => Some(Event::CutOff(text)),
        // It puts "No response requested." in the model's mouth when it resumes a conversation.
        _ if line.message["model"] == "<synthetic>" => None,
        Some("tool_use") => Some(Event::Narrated(text)),
        Some("end_turn") => Some(Event::Reply(text)),
        _ => Some(Event::Said(text)),
    }
}

impl Lines {
    fn tool_block(&mut self, mut block: Value, line: &mut WireLine) -> Option<Event> {
        if block["type"] == "tool_use" {
            self.calls
                .insert(wire::string(&block["id"])?, (wire::string(&block["name"])?, block["input"].take()));
            return (line.is_sidechain != Some(true)).then_some(Event::Unsaid);
        }
        let id = wire::string(&block["tool_use_id"])?;
        let (name, input) = self.calls.remove(&id)?;
        let (text, fields) = (text_of(&block["content"]), line.tool_use_result.take());
        if let Some(finished) = polled(&name, &fields) {
            return Some(finished);
        }

        let is_shell = tool_call::is_shell(&name);
        let (output, end) = match failed(&text) {
            _ if block["is_error"] != true => {
                succeeded(&name, &input, if is_shell && fields.is_object() { fields } else { text.into() })
            }
            // A command that has run has an exit code, and a refusal may be worded in any way.
            (_, end) if line.tool_denial_kind.is_some() || (is_shell && end == End::Failed) => {
                (text.into(), End::Refused)
            }
            result => result,
        };
        Some(Event::Called(Call { id: Some(id), name, input, output, end }))
    }
}
